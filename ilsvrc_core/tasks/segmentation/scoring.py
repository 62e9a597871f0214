"""Pixel accuracy and class IoU, as the MIT Scene Parsing (ADE20K) benchmark defines them."""

import numpy as np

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


def class_areas(counts: PixelCounts, image_count: int, class_count: int) -> tuple[Floats, ...]:
    """Return the correct, ground-truth and predicted pixel counts, each (images, classes)."""
    counts = counts.where(counts.gt_value > 0)

    def summed(value: Ints, keep: Array) -> Array:
        cell = counts.image[keep].astype(np.intp) * class_count + value[keep] - 1
        total = np.bincount(cell, counts.pixels[keep], image_count * class_count)
        return total.reshape(image_count, class_count)

    return (
        summed(counts.gt_value, counts.gt_value == counts.predicted),
        summed(counts.gt_value, counts.gt_value > 0),
        summed(counts.predicted, (counts.predicted > 0) & (counts.predicted <= class_count)),
    )


def parsing_scores(correct: Floats, labelled: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Return pixel accuracy and class IoUs from pixel counts whose first axis is the class.

    A class that is in neither the ground truth nor the predictions has IoU 0.
    """
    overlap = np.nan_to_num(ratio(correct, labelled + predicted - correct))
    return ratio(correct.sum(axis=0), labelled.sum(axis=0)), overlap
