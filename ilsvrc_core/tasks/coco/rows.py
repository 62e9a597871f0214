"""The rows of COCO results."""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.formats.run_lengths import RunLengths
from ilsvrc_core.metrics.boxes import Boxes, Detections
from ilsvrc_core.support.arrays import Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Instances(Detections):
    """Detections whose second corner is x + width and y + height, perhaps with masks."""

    box_area: Floats
    masks: RunLengths | None = None
    has_own_boxes: bool = True
    """False where the boxes are only the tight ones of the masks."""

    @property
    def area(self) -> Floats:
        """What decides their size. As in pycocotools, a written box goes before the mask."""
        if self.has_own_boxes or self.masks is None:
            return self.box_area
        return self.masks.area.astype(np.float64)

    def with_masks(self, masks: RunLengths) -> "Instances":
        """The same with other masks, and their tight boxes unless it has its own."""
        if self.has_own_boxes:
            return replace(self, masks=masks)
        x, y, width, height = masks.tight_boxes().T.copy()
        boxes = Boxes(x, y, x + width, y + height)
        return replace(self, masks=masks, boxes=boxes, box_area=width * height)
