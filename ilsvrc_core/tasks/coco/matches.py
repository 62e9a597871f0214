"""The records of COCO's matching at one IoU."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ilsvrc_core.analysis.facets import ErrorType
from ilsvrc_core.datasets.instances import TrueInstances
from ilsvrc_core.metrics.error_types import BoxError
from ilsvrc_core.metrics.masks import mask_overlap
from ilsvrc_core.metrics.overlap import coco_box_overlap
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.tasks.coco.rows import Instances
from ilsvrc_core.tasks.detection.matches import ERROR_TYPES, Matches

_MASK_ERROR_TYPES = (
    replace(ERROR_TYPES[BoxError.LOCALIZATION], key="poor-mask", title="Poor mask"),
    replace(
        ERROR_TYPES[BoxError.CLASSIFICATION],
        description="A good mask on an object of another class.",
    ),
    replace(ERROR_TYPES[BoxError.BOTH], key="class-and-mask", title="Class and mask"),
    replace(
        ERROR_TYPES[BoxError.DUPLICATE], description="A good mask on an object that was claimed."
    ),
    replace(ERROR_TYPES[BoxError.BACKGROUND], description="No true mask is near."),
    ErrorType("empty-mask", "Empty mask", "It has no pixel, so it matches nothing."),
    ERROR_TYPES[BoxError.MISSED],
)


def coco_measure(rows: Instances, gt: TrueInstances, least: float, *, of_masks: bool) -> Overlap:
    """COCO's IoU of rows with true objects. Under `least` it may give 0."""
    if not of_masks:
        return coco_box_overlap(rows.boxes, rows.box_area, gt.boxes, gt.box_area, gt.crowd)
    assert rows.masks is not None and gt.masks is not None
    return mask_overlap(rows.masks, gt.masks, gt.image, gt.crowd, least)


@dataclass(frozen=True, eq=False, kw_only=True)
class CocoMatches(Matches):
    """Matches under COCO's rule. A detection that is ignored may have claimed a crowd."""

    detections: Instances = field(kw_only=False)
    gt: TrueInstances = field(kw_only=False)
    threshold: float
    of_masks: bool

    @property
    def error_types(self) -> Sequence[ErrorType]:
        return _MASK_ERROR_TYPES if self.of_masks else ERROR_TYPES

    @property
    def shape_noun(self) -> str:
        return "mask" if self.of_masks else "box"

    def measure(self, least: float = 0) -> Overlap:
        return coco_measure(self.detections, self.gt, least, of_masks=self.of_masks)

    def thresholds(self, boxes: Ints) -> Floats:
        return np.full(len(boxes), self.threshold)

    def areas(self) -> tuple[Floats, Floats]:
        return self.detections.area, self.gt.area

    def are_inverted(self, rows: Ints | slice) -> Flags:
        if self.of_masks and self.detections.masks is not None:
            return self.detections.masks.area[rows] == 0
        return super().are_inverted(rows)

    @property
    def reach(self) -> int:
        return 1

    def why_ignored(self, row: int, *, is_gt: bool) -> str:
        if is_gt:
            return "A crowd. It need not be found, and detections inside it do not count."
        if self.matched_gt[row] != NONE:
            return "It lies inside a crowd of its class, so it is neither right nor wrong."
        if self.detections.area[row] < 0:
            return "Its area is negative, so it belongs to no size and does not count."
        return "It is past the 100 most confident of its class in this image."
