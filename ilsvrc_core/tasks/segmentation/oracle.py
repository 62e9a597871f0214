"""The oracle of segmentation masks, which gives wrong pixels their ground-truth class."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.oracle import Losses, Oracle, ScoredObjects, clusters_in_time
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.segmentation.result import SegmentationResult
from ilsvrc_core.tasks.segmentation.rows import PixelCounts
from ilsvrc_core.tasks.segmentation.scoring import ClassAreas


@dataclass(frozen=True, eq=False)
class PixelOracle(Oracle):
    """Gains in mean IoU or in ADE20K's score. Each item is a row of `counts`."""

    result: SegmentationResult
    counts: PixelCounts
    success = "correct"

    @lazy
    def _pooled(self) -> ClassAreas:
        return self.result.areas.pooled()

    @lazy
    def _predicted(self) -> Ints:
        return self.result.dataset.classes.positions(self.counts.predicted)

    @lazy
    def _wrong_pixels(self) -> Ints:
        """(items,): the number of each item's pixels if they are wrong, or else 0."""
        gt = self.counts.gt
        return np.where((gt != NONE) & (gt != self._predicted), self.counts.pixels, 0)

    @lazy
    def object_of_item(self) -> Ints:
        """See `Oracle.object_of_item`."""
        counts, labelled = self.counts, self.result.areas.labelled
        cell = pair_keys(counts.image, counts.gt, labelled.shape[1])
        return np.where(counts.gt == NONE, NONE, np.searchsorted(np.flatnonzero(labelled), cell))

    @lazy
    def objects(self) -> ScoredObjects:
        """The pixels of each ground-truth class in each image."""
        areas, of_class = self.result.areas, self._pooled.labelled
        image, label = np.nonzero(areas.labelled)
        amount = areas.labelled[image, label]
        # The added last element takes the ignored pixels.
        item = np.zeros(len(image) + 1, np.intp)
        item[self.object_of_item] = np.arange(len(self.counts))
        return ScoredObjects(
            image,
            item[:-1],
            clusters_in_time(self.result.dataset.images, image),
            amount,
            amount - areas.correct[image, label],
            amount / of_class[label] / np.count_nonzero(of_class),
        )

    def table_gains(self, items: Ints) -> tuple[float, Floats]:
        return self._gains(items, self._wrong_pixels[items])

    def gain_if_like(self, objects: Ints, others: Ints) -> float:
        rate = self.failure_rate(objects)
        share = max(1 - self.failure_rate(others) / rate, 0) if rate else 0
        items = np.flatnonzero(np.isin(self.object_of_item, objects))
        return self._gains(items, share * self._wrong_pixels[items])[0]

    def _gains(self, items: Ints, pixels: Array) -> tuple[float, Floats]:
        """Return the gain, and each class's, from correcting so many pixels of each item."""
        correct, labelled, predicted = self._pooled
        # Adding 1 gives NONE a first element, which is dropped.
        given, taken = (
            np.bincount(label[items].astype(np.intp) + 1, pixels, len(correct) + 1)[1:]
            for label in (self.counts.gt, self._predicted)
        )
        fixed = ClassAreas(correct + given, labelled, predicted + given - taken)
        (before, _), (after, class_iou) = map(self.result.headline_and_iou, (self._pooled, fixed))
        return float(after - before), class_iou - self.result.class_scores

    def losses(self) -> Losses:
        as_missed, as_false = self.result.pixel_losses(self._pooled)
        per_pixel = as_missed[self.counts.gt] + np.append(as_false, 0)[self._predicted]
        losses, objects = per_pixel * self._wrong_pixels, self.objects
        of_object = np.bincount(self.object_of_item + 1, losses, len(objects) + 1)[1:]
        return Losses(1 - of_object / objects.weight, None, losses)
