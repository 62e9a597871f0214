"""Counting pixels by class, and the accuracies, IoUs and Dice coefficients that follow."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, ratio
from ilsvrc_core.tasks.segmentation.rows import PixelCounts


class ClassAreas(NamedTuple):
    """Pixel counts of shape (images, classes): correct, in the ground truth, and predicted.

    Every segmentation metric is computed from them. Pixels that are ignored in the ground truth
    are not counted.
    """

    correct: Floats
    labelled: Floats
    predicted: Floats

    @classmethod
    def of(cls, counts: PixelCounts, dataset: Dataset) -> "ClassAreas":
        """Sum the counts of pairs of mask values by image and class."""
        image_count, class_count = len(dataset.images), len(dataset.classes)
        counts = counts.where(counts.gt != NONE)
        predicted = dataset.classes.positions(counts.predicted)

        def summed(label: Ints, keep: Array) -> Array:
            cell = pair_keys(counts.image[keep], label[keep], class_count)
            total = np.bincount(cell, counts.pixels[keep], image_count * class_count)
            return total.reshape(image_count, class_count)

        return cls(
            summed(counts.gt, counts.gt == predicted),
            summed(counts.gt, counts.gt != NONE),
            summed(predicted, predicted != NONE),
        )

    def image_scores(self) -> list[ImageScore]:
        """Return each image's pixel accuracy, and its mean IoU over the classes in either mask."""
        by_image = ClassAreas(*(area.T for area in self))
        return [
            ImageScore("pixel_accuracy", "Pixel accuracy", by_image.pixel_accuracy()),
            ImageScore("mean_iou", "Mean IoU", class_mean(pixel_iou(*by_image))),
        ]

    def pooled(self, weights: Array | None = None) -> "ClassAreas":
        """Sum over the images, to (classes,). With (images, n) `weights`, to (classes, n)."""
        return ClassAreas(*(e.sum(axis=0) if weights is None else e.T @ weights for e in self))

    def pixel_accuracy(self) -> Floats:
        """Return the share of correct pixels, from counts whose first axis is the class."""
        return ratio(self.correct.sum(axis=0), self.labelled.sum(axis=0))

    def class_accuracy(self) -> Floats:
        """Return TP / (TP + FN), or NaN for a class without ground truth."""
        return ratio(self.correct, self.labelled)

    def dice(self) -> Floats:
        """Return 2 TP / (2 TP + FP + FN), or NaN for a class that does not occur."""
        return ratio(2 * self.correct, self.labelled + self.predicted)


def pixel_iou(correct: Floats, labelled: Floats, predicted: Floats) -> Floats:
    """Return the IoU from pixel counts of any one shape, or NaN where the union is empty."""
    return ratio(correct, labelled + predicted - correct)


def class_mean(scores: Floats) -> Floats:
    """Return the mean along the first axis, which is the class, without the NaNs."""
    return ratio(np.nansum(scores, axis=0), np.count_nonzero(~np.isnan(scores), axis=0))
