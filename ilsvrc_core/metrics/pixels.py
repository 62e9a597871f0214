"""Counts the pixels that two segmentation masks give each pair of values."""

import numpy as np

from ilsvrc_core.files.masks import as_mask_values
from ilsvrc_core.support.arrays import Array, Flags, Ints

BOUNDARY_PIXELS = 4
_MOST_BINS = 1 << 17


def count_pairs(gt: Array, predicted: Array) -> tuple[Ints, Ints, Ints]:
    """Count the pixels of each (ground truth, predicted) pair of values in two masks.

    Return the ground-truth values, the predicted values and the counts, each (distinct pairs,).
    """
    starts, lengths = _runs(gt, predicted)
    return _totals(as_mask_values(gt.ravel().take(starts)), predicted, starts, lengths)


def count_pairs_by_boundary(
    gt: Array, predicted: Array, gt_classes: Array
) -> tuple[Ints, Ints, Ints, Flags]:
    """Like `count_pairs`, but count apart the pixels within BOUNDARY_PIXELS of a class boundary.

    `gt_classes` is a uint8 mask like `gt`, with one value for each class. A fourth array says
    whether each count is of pixels near a boundary.
    """
    import cv2

    kernel = np.ones((2 * BOUNDARY_PIXELS + 1,) * 2, np.uint8)
    is_near = cv2.dilate(gt_classes, kernel) != cv2.erode(gt_classes, kernel)
    starts, lengths = _runs(gt, predicted, is_near)
    gt_value = as_mask_values(gt.ravel().take(starts)).astype(np.int64)
    doubled, value, pixels = _totals(
        2 * gt_value + is_near.ravel().take(starts), predicted, starts, lengths
    )
    return doubled // 2, value, pixels, doubled % 2 == 1


def _runs(first: Array, *others: Array) -> tuple[Ints, Ints]:
    """Return the starts and the lengths of the runs of pixels in which no mask changes."""
    # Masks are long runs of one value, and counting runs is several times faster than pixels.
    edges = np.empty(first.size + 1, bool)
    edges[0] = edges[-1] = True
    pixels = first.ravel()
    np.not_equal(pixels[1:], pixels[:-1], out=edges[1:-1])
    for pixels in map(np.ravel, others):
        edges[1:-1] |= pixels[1:] != pixels[:-1]
    (bounds,) = edges.nonzero()
    return bounds[:-1], np.diff(bounds)


def _totals(key: Array, predicted: Array, starts: Ints, lengths: Ints) -> tuple[Ints, Ints, Ints]:
    """Add up the lengths of the runs that have the same `key` and the same predicted value."""
    value = as_mask_values(predicted.ravel().take(starts))
    width = int(value.max(initial=0)) + 1
    codes = key * np.int64(width) + value
    if codes.max(initial=0) < _MOST_BINS:
        totals = np.bincount(codes, lengths)
        (pairs,) = (totals != 0).nonzero()
        totals = totals[pairs]
    else:
        pairs, pair_of_run = np.unique(codes, return_inverse=True)
        totals = np.bincount(pair_of_run, lengths)
    keys, values = np.divmod(pairs, width)
    return keys, values, totals.astype(np.int64)
