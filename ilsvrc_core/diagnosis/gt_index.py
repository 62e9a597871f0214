"""Looking up the true boxes that sampled rows could be about."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.metrics.pairing import GroundTruthByKey, pair_keys
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    best_of_groups,
    renumber,
)
from ilsvrc_core.support.lazy import lazy

# In a larger crowd, nearly any box overlaps some true one.
_MOST_BOXES = 30
_FRAMES_OF_AN_UNLISTED_VIDEO = 300


def independent_units(image: Ints, dataset: Dataset) -> Ints:
    """Each image itself, or a frame's snippet: rows of different units are independent."""
    videos = dataset.images.videos
    if videos is None:
        return image
    is_listed = len(videos.names) > 1
    return videos.of_image[image] if is_listed else image // _FRAMES_OF_AN_UNLISTED_VIDEO


def subjects_of(rows: PlacedBoxes, dataset: Dataset) -> Ints:
    """Numbers from 0 for the (unit, class) pairs of rows that hold positions.

    A model is right or wrong about a subject in most of its rows at once, so tests count these.
    """
    return renumber(
        pair_keys(independent_units(rows.image, dataset), rows.label, len(dataset.classes))
    )


@dataclass(frozen=True, eq=False)
class Counterparts:
    """Each of some rows with each true box that it could be about. Every row has a pair."""

    row: Ints
    """(pairs,), rising."""
    true: Boxes
    gt_label: Ints

    def _overlaps(self, boxes: Boxes) -> Floats:
        overlaps = iou(boxes.take((..., self.row)), self.true)
        # Inverted boxes can give any number.
        return np.where((overlaps > 0) & (overlaps <= 1), overlaps, 0)

    def best_overlaps(self, boxes: Boxes) -> Floats:
        """Each row's highest IoU, for boxes of shape (rows,) or (readings, rows)."""
        starts = np.flatnonzero(np.diff(self.row, prepend=NONE))
        return np.maximum.reduceat(self._overlaps(boxes), starts, axis=-1)

    def nearest(self, boxes: Boxes) -> Ints:
        """The pair in which each row's box has its highest IoU."""
        return best_of_groups(self.row, self._overlaps(boxes))


class GroundTruthIndex:
    """A data set's true boxes by image and class. Making it raises MissingGroundTruthError."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.gt = dataset, dataset.gt_as_written()
        keys = pair_keys(self.gt.image, self.gt.label, len(dataset.classes))
        self._by_image_and_class = GroundTruthByKey(keys)

    @lazy
    def _by_image(self) -> GroundTruthByKey:
        return GroundTruthByKey(self.gt.image)

    def _groups(self, image: Ints, label: Ints | None) -> tuple[GroundTruthByKey, Ints]:
        """The lookup to use, and each row's group in it. No label means any class."""
        if label is None:
            return self._by_image, self._by_image.groups(image)
        keys = pair_keys(image, label, len(self.dataset.classes))
        keys[(image == NONE) | (label == NONE)] = NONE
        return self._by_image_and_class, self._by_image_and_class.groups(keys)

    def counts(self, image: Ints, label: Ints | None) -> Ints:
        """How many true boxes of that class each of these images has."""
        gt_objects, groups = self._groups(image, label)
        return gt_objects.counts(groups)

    def can_pair(self, image: Ints, label: Ints | None) -> Flags:
        """Which rows have true boxes to be compared with, and no whole crowd of them."""
        counts = self.counts(image, label)
        return (counts > 0) & (counts <= _MOST_BOXES)

    def pairs(self, image: Ints, label: Ints | None) -> Counterparts:
        """For rows that `can_pair`."""
        gt_objects, groups = self._groups(image, label)
        row, box = gt_objects.members(groups)
        return Counterparts(row, self.gt.boxes.take(box), self.gt.label[box])

    def overlaps(self, image: Ints, label: Ints, boxes: Boxes) -> Floats:
        """Each row's highest IoU with a true box of its class, and 0 where there is none."""
        best, paired = np.zeros(len(image)), np.flatnonzero(self.can_pair(image, label))
        if len(paired):
            pairs = self.pairs(image[paired], label[paired])
            best[paired] = pairs.best_overlaps(boxes.take(paired))
        return best

    @lazy
    def _subjects(self) -> tuple[Ints, Ints]:
        """The unit and class of each true subject, by unit."""
        class_count = len(self.dataset.classes)
        image, label = np.divmod(self._by_image_and_class.keys, class_count)
        if not self.dataset.images.is_video:
            return image, label
        keys = pair_keys(independent_units(image, self.dataset), label, class_count)
        return np.divmod(np.flatnonzero(np.bincount(keys)), class_count)

    def class_shares(self, images: Ints | None = None) -> Floats:
        """For each class, the share of units with it: of all, or of these images' span."""
        unit, label = self._subjects
        bounds = np.array([0, len(self.dataset.images) - 1]) if images is None else images
        units = independent_units(bounds, self.dataset)
        first, last = units.min(), units.max()
        inside = slice(*np.searchsorted(unit, [first, last + 1]))
        return np.bincount(label[inside], minlength=len(self.dataset.classes)) / (last - first + 1)
