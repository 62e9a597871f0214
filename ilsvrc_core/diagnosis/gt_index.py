"""Looking up the ground-truth boxes that sampled predictions could match."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.diagnosis.parameters import FEW_ROWS, POOL_ROWS, UNLISTED_VIDEO_FRAMES
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.metrics.pairing import GroundTruthByKey, pair_keys
from ilsvrc_core.support.arrays import (
    NONE,
    Floats,
    Ints,
    batches_by_size,
    best_of_groups,
    first_of_runs,
)
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy


def independent_units(image: Ints, dataset: Dataset) -> Ints:
    """Return each image's unit: itself, or its video. Rows of different units are independent."""
    videos = dataset.images.videos
    if videos is None:
        return image
    is_listed = len(videos.names) > 1
    return videos.of_image[image] if is_listed else image // UNLISTED_VIDEO_FRAMES


def trials_per_unit(unit: Ints) -> float:
    """Return how many trials a unit's rows are worth. They are neither alike nor independent."""
    return float(np.sqrt(np.bincount(unit)).mean())


def validation_gt(dataset: Dataset) -> PlacedBoxes | None:
    """Return the validation split's ground-truth boxes, else the dataset's own. None if missing."""
    try:
        gt = (dataset.validation or dataset).gt_as_written()
    except MissingGroundTruthError:
        return None
    return gt if len(gt) else None


@dataclass(frozen=True, eq=False)
class GroundTruthPairs:
    """Pairs of a predicted row and a ground-truth box that it could match. Every row has a pair."""

    row: Ints
    """The predicted row of each pair, in ascending order. Shape (pairs,)."""
    gt_row: Ints
    gt_boxes: Boxes

    @lazy
    def _starts(self) -> Ints:
        return np.flatnonzero(first_of_runs(self.row))

    def _overlaps(self, boxes: Boxes) -> Floats:
        overlaps = iou(boxes.take((..., self.row)), self.gt_boxes)
        # Inverted boxes can give any number.
        return np.where((overlaps > 0) & (overlaps <= 1), overlaps, 0)

    def best_overlaps(self, boxes: Boxes) -> Floats:
        """Return each row's highest IoU, for boxes of shape (rows,) or (layouts, rows)."""
        return np.maximum.reduceat(self._overlaps(boxes), self._starts, axis=-1)

    def nearest(self, boxes: Boxes) -> Ints:
        """Return the index of the pair in which each row's box has its highest IoU."""
        return best_of_groups(self.row, self._overlaps(boxes))


class GroundTruthIndex:
    """A dataset's ground-truth boxes, except crowds, indexed by image and class.

    The constructor raises MissingGroundTruthError if the dataset has no ground truth. In the
    methods, a `label` of None means any class.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.gt = dataset.gt_as_written().where(~dataset.load(GT_BOXES).is_crowd)
        keys = pair_keys(self.gt.image, self.gt.label, len(dataset.classes))
        self._by_image_and_class = GroundTruthByKey(keys)

    @lazy
    def _by_image(self) -> GroundTruthByKey:
        return GroundTruthByKey(self.gt.image)

    def _groups(self, image: Ints, label: Ints | None) -> tuple[GroundTruthByKey, Ints]:
        """Return the lookup to use, and each row's group in it. A `label` of None is any class."""
        if label is None:
            return self._by_image, self._by_image.groups(image)
        keys = pair_keys(image, label, len(self.dataset.classes))
        keys[(image == NONE) | (label == NONE)] = NONE
        return self._by_image_and_class, self._by_image_and_class.groups(keys)

    def counts(self, image: Ints, label: Ints | None) -> Ints:
        """Return the number of ground-truth boxes of each row's image and class."""
        gt_objects, groups = self._groups(image, label)
        return gt_objects.counts(groups)

    def affordable(self, most: int) -> int:
        """Return how many rows to compare, up to `most`. In crowded images each row costs more."""
        crowding = len(self.gt) / len(self.dataset.images)
        return min(most, max(int(POOL_ROWS / max(crowding, 1)), FEW_ROWS))

    def pairs(self, image: Ints, label: Ints | None) -> GroundTruthPairs:
        """Pair each row with its ground-truth boxes. Every row must have at least one."""
        gt_objects, groups = self._groups(image, label)
        row, box = gt_objects.members(groups)
        return GroundTruthPairs(row, box, self.gt.boxes.take(box))

    def overlaps(self, image: Ints, label: Ints | None, boxes: Boxes) -> Floats:
        """Return each row's highest IoU with a ground-truth box of its class, or 0 if unpaired."""
        best, counts = np.zeros(len(image)), self.counts(image, label)
        paired = np.flatnonzero(counts)
        for rows in (paired[each] for each in batches_by_size(counts[paired], POOL_ROWS)):
            pairs = self.pairs(image[rows], None if label is None else label[rows])
            best[rows] = pairs.best_overlaps(boxes.take(rows))
        return best

    @lazy
    def _subjects(self) -> tuple[Ints, Ints]:
        """The distinct pairs of unit (image or video) and class in the ground truth, by unit."""
        class_count = len(self.dataset.classes)
        image, label = np.divmod(self._by_image_and_class.keys, class_count)
        if not self.dataset.images.is_video:
            return image, label
        keys = pair_keys(independent_units(image, self.dataset), label, class_count)
        return np.divmod(np.flatnonzero(np.bincount(keys)), class_count)

    def class_shares(self, images: Ints | None = None) -> Floats:
        """Return the fraction of images or videos that contain each class, shape (classes,).

        With `images`, only the range from the first to the last of `images` is counted.
        """
        unit, label = self._subjects
        bounds = np.array([0, len(self.dataset.images) - 1]) if images is None else images
        units = independent_units(bounds, self.dataset)
        first, last = units.min(), units.max()
        inside = slice(*np.searchsorted(unit, [first, last + 1]))
        return np.bincount(label[inside], minlength=len(self.dataset.classes)) / (last - first + 1)
