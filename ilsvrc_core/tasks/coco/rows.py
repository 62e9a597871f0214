"""The rows of COCO results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ilsvrc_core.data.objects import Boxes, Detections
from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.support.arrays import Floats
from ilsvrc_core.support.lazy import lazy


@dataclass(frozen=True, eq=False, kw_only=True)
class Instances(Detections):
    """Detections whose second corner is x + width and y + height, perhaps with masks."""

    written_area: Floats | None
    """Width times height. None where the boxes are only the tight ones of the masks."""
    masks: RunLengths | None = None

    @property
    def has_own_boxes(self) -> bool:
        """Whether the file gave them."""
        return self.written_area is not None

    @property
    def box_area(self) -> Floats:
        """(rows,), in square pixels."""
        return box_areas(self.boxes) if self.written_area is None else self.written_area

    @property
    def area(self) -> Floats:
        """What decides their size. As in pycocotools, a written box goes before the mask."""
        if self.has_own_boxes or self.masks is None:
            return self.box_area
        return self.masks.area.astype(np.float64)

    def with_masks(self, masks: RunLengths) -> "Instances":
        """The same with other masks, and their tight boxes unless it has its own."""
        boxes = self.boxes if self.has_own_boxes else cast(Boxes, _TightBoxes(masks))
        return replace(self, masks=masks, boxes=boxes)


def box_areas(boxes: Boxes) -> Floats:
    """Width times height, without ILSVRC's extra pixel."""
    with np.errstate(all="ignore"):
        return (boxes.xmax - boxes.xmin) * (boxes.ymax - boxes.ymin)


class _TightBoxes(Sequence[Floats]):
    """Stands in for the `Boxes` around masks until they are used.

    Measuring means decoding, and to score masks only the boxes of a sample are needed.
    """

    def __init__(self, masks: RunLengths) -> None:
        self._masks = masks

    @lazy
    def _measured(self) -> Boxes:
        x, y, width, height = self._masks.tight_boxes().T.copy()
        return Boxes(x, y, x + width, y + height)

    def take(self, which: Any) -> "Boxes | _TightBoxes":
        if "_measured" in vars(self):
            return self._measured.take(which)
        return _TightBoxes(self._masks.take(which))

    def __len__(self) -> int:
        return len(Boxes._fields)

    def __getitem__(self, side: Any) -> Any:
        return self._measured[side]

    def __getattr__(self, name: str) -> Any:
        if not hasattr(Boxes, name):
            raise AttributeError(name)
        return getattr(self._measured, name)
