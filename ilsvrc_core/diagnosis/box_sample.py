"""The measure of agreement for boxes: confident rows, paired with the objects that they may fit."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import likely_confidence
from ilsvrc_core.diagnosis.box_scales import is_subpixel
from ilsvrc_core.diagnosis.gt_index import (
    GroundTruthIndex,
    GroundTruthPairs,
    independent_units,
    trials_per_unit,
)
from ilsvrc_core.diagnosis.parameters import (
    BULK,
    LUCKY_HIT,
    OVERHANG,
    POOL_ROWS,
    SAMPLE_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.selector import Agreement
from ilsvrc_core.diagnosis.statistics import highest, scrambled, spread_runs
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Flags, Floats, Ints, renumber, share
from ilsvrc_core.support.lazy import lazy


def credit(overlaps: Floats) -> Floats:
    """Return the share of COCO's ten IoU thresholds that each IoU passes, made continuous.

    A mean of these moves with AP, so a gain in it says how much of the score is at stake.
    """
    return np.clip((overlaps - 0.45) / 0.5, 0, 1)


def are_impossible(boxes: Boxes, image: Ints, dataset: Dataset) -> Flags:
    """Flag the boxes that are inverted, lie within one pixel, or reach far outside their image."""
    width, height = (1 + OVERHANG) * dataset.sizes[image].T
    is_outside = (width > 0) & ((boxes.xmax > width) | (boxes.ymax > height))
    return is_inverted(boxes) | is_subpixel(boxes) | is_outside


@dataclass(frozen=True, eq=False)
class BoxSample:
    """Predicted rows in the order of their images, each with the objects that it could match."""

    rows: PlacedBoxes
    index: GroundTruthIndex
    is_by_class: bool
    """Whether a row is paired only with the objects of its class, and not with all in its image."""

    @classmethod
    def of(
        cls, rows: PlacedBoxes, index: GroundTruthIndex, *, is_by_class: bool, has_confidence: bool
    ) -> "BoxSample":
        """Sample the rows that are the likeliest to be true positives. There may be none."""
        confidence = likely_confidence(rows) if has_confidence else rows.confidence
        if not is_by_class:
            # Nearly every row can then be paired, so the less confident ones are not needed.
            confident = highest(confidence, 2 * SAMPLE_ROWS)
            rows, confidence = rows.take(confident), confidence[confident]
        counts = index.counts(rows.image, rows.label if is_by_class else None)
        key = pair_keys(rows.image, rows.label * is_by_class, len(index.dataset.classes))
        # Three objects can have only three true positives. Further rows would hide any gain.
        order = np.flatnonzero(counts)
        order = order[np.lexsort((-confidence[order], key[order]))]
        order = order[
            np.arange(len(order)) - np.searchsorted(key[order], key[order]) < counts[order]
        ]
        order = order[highest(confidence[order], max(len(order) // 2, SAMPLE_ROWS))]
        # In crowded scenes, it is the number of pairs that sets the time.
        most = min(SAMPLE_ROWS, POOL_ROWS * len(order) // max(counts[order].sum(), 1) + 1)
        return cls(rows.take(order[spread_runs(len(order), most)]), index, is_by_class)

    def __len__(self) -> int:
        return len(self.rows)

    @lazy
    def pairs(self) -> GroundTruthPairs:
        """Each row with each ground-truth box that it could match."""
        return self.index.pairs(self.rows.image, self.rows.label if self.is_by_class else None)

    @lazy
    def unit(self) -> Ints:
        """(rows,): each row's image or video, numbered from 0."""
        return renumber(independent_units(self.rows.image, self.index.dataset))

    @property
    def unit_count(self) -> int:
        """The number of images or videos in the sample."""
        return int(self.unit.max()) + 1

    @lazy
    def has_sizes(self) -> bool:
        """Whether the sizes of nearly all the images are known."""
        return share(self.index.dataset.sizes[self.rows.image] == 0) < STRAY_SHARE

    @lazy
    def sizes(self) -> Floats:
        """(2, rows): each image's width and height, or else how far the ground truth reaches."""
        sizes = self.index.dataset.sizes[self.rows.image]
        reach = np.quantile(self.pairs.gt_boxes[2:], BULK, axis=1).clip(1)
        return np.where(sizes > 0, sizes, reach).T.astype(np.float64)

    def credits(self, boxes: Boxes) -> Floats:
        """Return the `credit` of each row's best IoU, for boxes of shape (rows,) or (n, rows)."""
        return credit(self.pairs.best_overlaps(boxes))

    def agreement(self, boxes: Boxes) -> Agreement:
        """Return how well `boxes`, one for each row, fit the objects of each image or video."""
        # The control puts each box at the same relative place in another image, since the size of
        # an image alone says something about where its objects are.
        other = scrambled(len(self))
        zoom = np.tile(self.sizes / self.sizes[:, other], (2, 1))
        by_luck = self.credits(Boxes(*np.array(boxes)[:, other] * zoom))
        by_luck = by_luck[self.unit != self.unit[other]]
        return Agreement.of_rows(
            self.credits(boxes),
            self.unit,
            self.unit_count,
            float(by_luck.sum() + LUCKY_HIT) / (len(by_luck) + 1),
            share(are_impossible(boxes, self.rows.image, self.index.dataset)),
            trials_per_unit(self.unit),
        )
