"""Scoring protocols for object detection. Any of them scores any dataset of boxes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.interpolation import (
    AREA,
    ELEVEN_POINTS,
    HUNDRED_AND_ONE_POINTS,
    SLOPING_TRAPEZOID,
    TRAPEZOID,
    Interpolation,
)
from ilsvrc_core.metrics.masks import mask_overlap
from ilsvrc_core.metrics.matching import GreedyMatcher, Ties
from ilsvrc_core.metrics.overlap import DEFAULT_IOU, coco_overlap, ilsvrc_overlap
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

SIZE_RANGES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
"""COCO's object sizes, as closed ranges of area in square pixels."""

HIGHEST_IOU = 1 - 1e-10
"""As in pycocotools, rounding must not keep a perfect box from matching at IoU 1."""


class OptionalObjects(Enum):
    """How a protocol treats crowds and difficult objects. They never count as missed."""

    LAST_RESORT = auto()
    """As in COCO, a detection that has no other match may match one, and is then ignored. The IoU
    with it is the share of the detection that lies inside it."""
    COMPETING = auto()
    """As in Pascal VOC, one competes with the other objects by its plain IoU, and a detection that
    matches it is ignored."""
    REMOVED = auto()
    """As in Ultralytics, whose converters drop them, a detection on one is a false positive."""


class Reported(Enum):
    """The set of metrics that a protocol reports."""

    MEAN = auto()
    MEAN_AND_MEDIAN = auto()
    MEAN_AND_AP50 = auto()
    BY_SIZE = auto()
    """COCO's AP and AR, overall and by object size."""


_METRIC_TITLES = {
    Reported.MEAN: {"map": "mAP"},
    Reported.MEAN_AND_MEDIAN: {"map": "mAP", "median_ap": "Median AP"},
    Reported.MEAN_AND_AP50: {"map50_95": "mAP50-95", "map50": "mAP50"},
}


@dataclass(frozen=True)
class Protocol:
    """The rules by which detections are matched to the ground truth and turned into AP.

    Under every protocol, detections are matched greedily from the most confident down. Each rule
    can be changed on its own.
    """

    name: str
    """The name that `--protocol` takes."""
    title: str
    box_overlap: Callable[[Objects, Objects], Overlap]
    iou_thresholds: tuple[float, ...] = (DEFAULT_IOU,)
    """AP is the mean over these rising IoU thresholds."""
    small_object_margin: float = 0
    """A box this many pixels wider and taller than an object matches it, even below IoU 0.5."""
    ties: Ties = "first"
    """Which ground-truth object a detection matches if it overlaps several equally."""
    ranks_ties_by_image: bool = True
    """Whether detections of equal confidence are ordered by image first, or only as in the file."""
    tries_next_best: bool = True
    """Whether a detection whose best object is taken may match another one."""
    optional_objects: OptionalObjects = OptionalObjects.LAST_RESORT
    uses_blacklist: bool = False
    """Whether the dataset's blacklisted pairs of image and class are ignored."""
    max_detections: int | None = None
    """How many of the most confident detections of one class in one image are scored."""
    area_range: tuple[float, float] | None = None
    """Objects and unmatched detections are ignored outside this closed range of square pixels."""
    interpolation: Interpolation = AREA
    reported: Reported = Reported.MEAN_AND_MEDIAN
    allows_masks: bool = False
    """Whether the protocol's own evaluator scores instance masks as well as boxes."""
    scores_masks: bool = False
    """Whether IoU is computed on instance masks instead of boxes."""

    def overlap(self, predictions: Objects, gt: Objects, least: float = 0) -> Overlap:
        """Return a function from pairs of rows to IoUs. It may give 0 for an IoU below `least`."""
        if self.optional_objects is not OptionalObjects.LAST_RESORT:
            gt = replace(gt, crowd=None)
        elif gt.difficult is not None:
            # pycocotools can ignore only crowds, so converters mark difficult objects as such.
            gt = replace(gt, crowd=gt.is_optional)
        if not self.scores_masks:
            return self.box_overlap(predictions, gt)
        assert predictions.masks is not None and gt.masks is not None
        return mask_overlap(predictions.masks, gt.masks, gt.image, gt.is_crowd, least)

    def matcher(self, gt: Objects, ignored: Flags | None) -> GreedyMatcher:
        """Return a new matcher. `ignored`, shape (objects,), flags objects that do not count."""
        return GreedyMatcher(
            len(gt),
            ties=self.ties,
            ignored=ignored if self.optional_objects is OptionalObjects.LAST_RESORT else None,
            reusable=gt.is_optional if gt.is_optional.any() else None,
            tries_next_best=self.tries_next_best,
        )

    def tie_break(self, image_rank: Ints) -> Ints:
        """Return the key that orders equal confidences, from the rank of each detection's image."""
        return image_rank if self.ranks_ties_by_image else np.broadcast_to(0, len(image_rank))

    def required_ious(self, gt: Objects, iou: float = DEFAULT_IOU) -> Floats:
        """Return the IoU that a match needs with each object: `iou`, or less for a small one."""
        required = np.full(len(gt), min(iou, HIGHEST_IOU))
        if margin := self.small_object_margin:
            with np.errstate(all="ignore"):
                lowered = gt.boxes.area / ((gt.boxes.width + margin) * (gt.boxes.height + margin))
            # An object without area overlaps nothing, and must not get a threshold of 0.
            is_small = (lowered > 0) & (lowered < DEFAULT_IOU) & ~gt.is_crowd
            required = np.where(is_small, np.minimum(required, lowered), required)
        return required

    @property
    def recall_limits(self) -> tuple[int, ...]:
        """The numbers of detections per image and class at which average recall is reported."""
        usual, most = (1, 10, 100), self.max_detections
        return usual if most is None else (*(limit for limit in usual if limit < most), most)

    @property
    def metric_titles(self) -> dict[str, str]:
        """The title of each metric by its JSON key, with the headline metric first."""
        if self.reported is not Reported.BY_SIZE:
            return _METRIC_TITLES[self.reported]
        return {
            **{"coco_ap": "AP", "coco_ap50": "AP50", "coco_ap75": "AP75"},
            **{f"coco_ap_{size}": f"AP {size}" for size in SIZE_RANGES},
            **{f"coco_ar{limit}": f"AR{limit}" for limit in self.recall_limits},
            **{f"coco_ar_{size}": f"AR {size}" for size in SIZE_RANGES},
        }

    def with_max_detections(self, limit: int) -> "Protocol":
        """Return the protocol with another limit on detections, or raise InspectorError."""
        if self.max_detections is None:
            raise InspectorError(
                f"The {self.title} protocol scores every detection, so it has no limit to change. "
                "Leave the limit out, or choose the COCO protocol."
            )
        if isinstance(limit, bool) or not isinstance(limit, int | np.integer) or limit < 1:
            raise InspectorError(
                f"The limit on detections is {limit!r}, but must be a whole number of at least 1."
            )
        return replace(self, max_detections=int(limit))


ILSVRC = Protocol("ilsvrc", "ILSVRC", ilsvrc_overlap, small_object_margin=10, uses_blacklist=True)
"""The rules of ILSVRC's devkit (Russakovsky et al., 2015)."""

COCO = Protocol(
    "coco",
    "COCO",
    coco_overlap,
    # The rounding of linspace decides exact ties, so these must not be written as decimals.
    iou_thresholds=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    interpolation=HUNDRED_AND_ONE_POINTS,
    ties="last",
    max_detections=100,
    area_range=(0, 1e10),
    reported=Reported.BY_SIZE,
    allows_masks=True,
)
"""The rules of pycocotools' COCOeval (Lin et al., 2014)."""

VOC12 = Protocol(
    "voc12",
    "VOC 2012",
    ilsvrc_overlap,
    ranks_ties_by_image=False,
    tries_next_best=False,
    optional_objects=OptionalObjects.COMPETING,
    reported=Reported.MEAN,
)
"""The rules of Pascal VOC's devkit from 2010 on (Everingham et al., 2015)."""

VOC07 = replace(VOC12, name="voc07", title="VOC 2007", interpolation=ELEVEN_POINTS)

ULTRALYTICS = Protocol(
    "ultralytics",
    "Ultralytics",
    # Ultralytics adds 1e-7 to the union, but in float32, where that changes no union of 2 pixels
    # or more. Adding it here would fail an IoU that equals its threshold.
    coco_overlap,
    iou_thresholds=COCO.iou_thresholds,
    optional_objects=OptionalObjects.REMOVED,
    interpolation=TRAPEZOID,
    reported=Reported.MEAN_AND_AP50,
    allows_masks=True,
)
"""The rules of Ultralytics' `val` from version 8.4.176 on."""

ULTRALYTICS_8_4_175 = replace(
    ULTRALYTICS, name="ultralytics-8.4.175", title="Ultralytics 8.4.175", tries_next_best=False
)
"""Its rules from 8.4.37 to 8.4.175."""

ULTRALYTICS_8_4_36 = replace(
    ULTRALYTICS_8_4_175,
    name="ultralytics-8.4.36",
    title="Ultralytics 8.4.36",
    interpolation=SLOPING_TRAPEZOID,
)
"""Its rules up to 8.4.36."""

PROTOCOLS = {
    each.name: each
    for each in (ILSVRC, COCO, VOC07, VOC12, ULTRALYTICS, ULTRALYTICS_8_4_175, ULTRALYTICS_8_4_36)
}


def is_within(area: Floats, area_range: tuple[float, float]) -> Flags:
    """Flag the areas that lie in a closed range, such as one of SIZE_RANGES."""
    least, most = area_range
    return (area >= least) & (area <= most)


def protocol_named(name: str) -> Protocol:
    """Return the protocol that `--protocol` calls `name`, or raise InspectorError."""
    if name not in PROTOCOLS:
        choices = listed(list(PROTOCOLS), "or", len(PROTOCOLS))
        raise InspectorError(f"There is no protocol called {name!r}. Choose {choices}.")
    return PROTOCOLS[name]
