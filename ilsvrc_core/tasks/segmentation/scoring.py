"""The scene parsing rule."""

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints, ratio
from ilsvrc_core.tasks.segmentation.rows import PixelCounts


def count_pairs(true: Array, predicted: Array) -> tuple[Ints, Ints, Ints]:
    """The true and predicted values that meet in two masks of bytes, and in how many pixels.

    Each of the three arrays is (distinct pairs,).
    """
    true, predicted = true.ravel(), predicted.ravel()
    # Masks are long runs of one value, and counting runs is several times faster than pixels.
    edges = np.empty(len(true) + 1, bool)
    edges[0] = edges[-1] = True
    np.not_equal(true[1:], true[:-1], out=edges[1:-1])
    edges[1:-1] |= predicted[1:] != predicted[:-1]
    (bounds,) = edges.nonzero()
    starts = bounds[:-1]
    codes = true.take(starts) * np.intp(256) + predicted.take(starts)
    totals = np.bincount(codes, bounds[1:] - starts)
    (pairs,) = (totals != 0).nonzero()
    gt_value, predicted_value = np.divmod(pairs, 256)
    return gt_value, predicted_value, totals[pairs].astype(np.int64)


def class_areas(counts: PixelCounts, image_count: int, class_count: int) -> tuple[Floats, ...]:
    """(images, classes) each: pixels that are right, labelled so, and predicted so."""
    counts = counts.where(counts.true > 0)

    def summed(value: Ints, keep: Array) -> Array:
        cell = counts.image[keep].astype(np.intp) * class_count + value[keep] - 1
        total = np.bincount(cell, counts.pixels[keep], image_count * class_count)
        return total.reshape(image_count, class_count)

    return (
        summed(counts.true, counts.true == counts.predicted),
        summed(counts.true, counts.true > 0),
        summed(counts.predicted, (counts.predicted > 0) & (counts.predicted <= class_count)),
    )


def parsing_scores(right: Floats, labelled: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Pixel accuracy and class IoUs, from areas whose first axis is the class."""
    overlap = np.nan_to_num(ratio(right, labelled + predicted - right))
    return ratio(right.sum(axis=0), labelled.sum(axis=0)), overlap
