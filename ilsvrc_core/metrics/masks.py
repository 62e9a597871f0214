"""How much instance masks overlap."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pycocotools import mask as coco_mask

from ilsvrc_core.formats.run_lengths import RunLengths
from ilsvrc_core.metrics.pairing import Overlap, pair_keys
from ilsvrc_core.support.arrays import Flags, Floats, Ints, first_of_runs

# pycocotools needs a Python object for each mask, and making many at once stalls a window.
_PAIRS_AT_ONCE = 1 << 13


def mask_overlap(
    predicted: RunLengths, true: RunLengths, true_image: Ints, crowd: Flags, least: float = 0
) -> Overlap:
    """The measure that gives pycocotools' IoU of masks of one image.

    Against a crowd it is over the predicted mask's area. Pairs whose areas alone keep them under
    `least` get 0, and are not decoded.
    """

    def overlap(rows: Ints, true_rows: Ints) -> Floats:
        area, true_area = predicted.area[rows], true.area[true_rows]
        larger = np.where(crowd[true_rows], area, np.maximum(area, true_area))
        smaller = np.minimum(area, true_area)
        pairs = np.flatnonzero((smaller > 0) & (smaller >= least * larger))
        pairs = pairs[np.argsort(true_image[true_rows[pairs]], kind="stable")]
        overlaps = np.zeros(len(rows))
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = pairs[start : start + _PAIRS_AT_ONCE]
            overlaps[part] = measured(rows[part], true_rows[part])
        return overlaps

    def measured(rows: Ints, true_rows: Ints) -> Floats:
        # One call for each image measures all of its masks against each other.
        overlaps, image = np.empty(len(rows)), true_image[true_rows]
        starts = np.flatnonzero(first_of_runs(image))
        ours, our_place, our_bounds = _distinct_by_image(rows, image, starts)
        theirs, their_place, their_bounds = _distinct_by_image(true_rows, image, starts)
        our_masks, their_masks, is_crowd = predicted.rles(ours), true.rles(theirs), crowd[theirs]
        for own, (a, b), (c, d) in zip(
            map(slice, starts, [*starts[1:], None]), our_bounds, their_bounds, strict=True
        ):
            table = coco_mask.iou(our_masks[a:b], their_masks[c:d], is_crowd[c:d].view(np.uint8))
            overlaps[own] = table[our_place[own] - a, their_place[own] - c]
        # Masks of unequal size give -1.
        return np.maximum(overlaps, 0)

    return overlap


def _distinct_by_image(
    rows: Ints, image: Ints, starts: Ints
) -> tuple[Ints, Ints, Iterator[tuple[int, int]]]:
    """The distinct rows by image, each pair's place among them, and each image's span of them."""
    span = int(rows.max()) + 1
    keys, place = np.unique(pair_keys(image, rows, span), return_inverse=True)
    bounds = [*np.minimum.reduceat(place, starts).tolist(), len(keys)]
    return keys % span, place, pairwise(bounds)
