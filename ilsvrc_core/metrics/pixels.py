"""Counts the pixels that two segmentation masks give each pair of values."""

import numpy as np

from ilsvrc_core.files.masks import as_mask_values
from ilsvrc_core.support.arrays import Array, Ints

_MOST_BINS = 1 << 16


def count_pairs(gt: Array, predicted: Array) -> tuple[Ints, Ints, Ints]:
    """Count the pixels of each (ground truth, predicted) pair of values in two masks.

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
    gt, predicted = as_mask_values(gt.take(starts)), as_mask_values(predicted.take(starts))
    width = int(predicted.max(initial=0)) + 1
    codes, lengths = gt * np.int64(width) + predicted, bounds[1:] - starts
    if codes.max(initial=0) < _MOST_BINS:
        totals = np.bincount(codes, lengths)
        (pairs,) = (totals != 0).nonzero()
        totals = totals[pairs]
    else:
        pairs, pair_of_run = np.unique(codes, return_inverse=True)
        totals = np.bincount(pair_of_run, lengths)
    gt_value, predicted_value = np.divmod(pairs, width)
    return gt_value, predicted_value, totals.astype(np.int64)
