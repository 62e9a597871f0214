"""Pixel accuracy and class IoU, as the MIT Scene Parsing (ADE20K) benchmark defines them."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Array, Floats, Ints, ratio
from ilsvrc_core.tasks.segmentation.rows import PixelCounts


def count_pairs(gt: Array, predicted: Array) -> tuple[Ints, Ints, Ints]:
    """Count the pixels of each (ground truth, predicted) pair of values in two uint8 masks.

    Return the ground-truth values, the predicted values and the counts, each (distinct pairs,).
    """
    gt, predicted = gt.ravel(), predicted.ravel()
    # Masks are long runs of one value, and counting runs is several times faster than pixels.
    edges = np.empty(len(gt) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(gt[1:], gt[:-1], out=edges[1:-1])
    edges[1:-1] |= predicted[1:] != predicted[:-1]
    (bounds,) = edges.nonzero()
    starts = bounds[:-1]
    codes = gt.take(starts) * np.intp(256) + predicted.take(starts)
    totals = np.bincount(codes, bounds[1:] - starts)
    (pairs,) = (totals != 0).nonzero()
    gt_value, predicted_value = np.divmod(pairs, 256)
    return gt_value, predicted_value, totals[pairs].astype(np.int64)


class ClassAreas(NamedTuple):
    """Pixel counts of shape (images, classes): correct, in the ground truth, and predicted.

    Every segmentation metric is computed from them. Pixels that are unlabelled in the ground truth
    are not counted.
    """

    correct: Floats
    labelled: Floats
    predicted: Floats

    @classmethod
    def of(cls, counts: PixelCounts, dataset: Dataset) -> "ClassAreas":
        """Sum the counts of pairs of mask values by image and class."""
        image_count, class_count = len(dataset.images), len(dataset.classes)
        counts = counts.where(counts.gt_value > 0)

        def summed(value: Ints, keep: Array) -> Array:
            cell = pair_keys(counts.image[keep], value[keep] - 1, class_count)
            total = np.bincount(cell, counts.pixels[keep], image_count * class_count)
            return total.reshape(image_count, class_count)

        return cls(
            summed(counts.gt_value, counts.gt_value == counts.predicted),
            summed(counts.gt_value, counts.gt_value > 0),
            summed(counts.predicted, (counts.predicted > 0) & (counts.predicted <= class_count)),
        )

    def image_scores(self) -> list[ImageScore]:
        """Return each image's pixel accuracy, and its mean IoU over the classes in either mask."""
        accuracy, class_iou = accuracy_and_iou(*(area.T for area in self))
        classes_present = np.count_nonzero(self.labelled + self.predicted, axis=1)
        return [
            ImageScore("pixel_accuracy", "Pixel accuracy", accuracy),
            ImageScore("mean_iou", "Mean IoU", ratio(class_iou.sum(axis=0), classes_present)),
        ]

    def scores(self) -> tuple[Floats, Floats]:
        """Return the pixel accuracy over all images, a scalar, and the IoUs of shape (classes,)."""
        return accuracy_and_iou(*(area.sum(axis=0) for area in self))


def pixel_iou(correct: Floats, labelled: Floats, predicted: Floats) -> Floats:
    """Return the IoU from pixel counts of any one shape, or NaN where the union is empty."""
    return ratio(correct, labelled + predicted - correct)


def accuracy_and_iou(correct: Floats, labelled: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Return pixel accuracy and class IoUs from pixel counts whose first axis is the class.

    A class that is in neither the ground truth nor the predictions has IoU 0.
    """
    class_iou = np.nan_to_num(pixel_iou(correct, labelled, predicted))
    return ratio(correct.sum(axis=0), labelled.sum(axis=0)), class_iou


def final_score(accuracy: Floats, class_iou: Floats) -> Floats:
    """Return the mean of pixel accuracy and mean IoU. `class_iou` has the class as first axis."""
    return (accuracy + class_iou.mean(axis=0)) / 2
