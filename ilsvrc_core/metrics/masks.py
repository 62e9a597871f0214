"""How much instance masks overlap, from their runs of pixels."""

import numpy as np

from ilsvrc_core.data.run_lengths import CHARACTERS_AT_ONCE, RunLengths, Spans
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints, batches_by_size


def mask_overlap(
    predicted: RunLengths, true: RunLengths, gt_image: Ints, crowd: Flags, min_iou: float = 0
) -> Overlap:
    """The measure that gives the IoU of masks' pixels, or 0 for masks of unequal size.

    Against a crowd it is over the predicted mask's area. Pairs that cannot reach `min_iou` get 0.
    """

    def iou(shared: Floats | Ints, rows: Ints, gt_rows: Ints) -> Floats:
        area = predicted.area[rows]
        return shared / np.where(crowd[gt_rows], area, area + true.area[gt_rows] - shared)

    def overlap(rows: Ints, gt_rows: Ints) -> Floats:
        smaller = np.minimum(predicted.area[rows], true.area[gt_rows])
        pairs = np.flatnonzero(
            (smaller > 0)
            & (predicted.height[rows] == true.height[gt_rows])
            & (predicted.width[rows] == true.width[gt_rows])
        )
        pairs = pairs[iou(smaller[pairs], rows[pairs], gt_rows[pairs]) >= min_iou]
        # An image's pairs share their masks, which are then decoded once.
        pairs = pairs[np.argsort(gt_image[gt_rows[pairs]], kind="stable")]
        characters = predicted.end[rows[pairs]] - predicted.start[rows[pairs]]
        overlaps = np.zeros(len(rows))
        for part in batches_by_size(characters, CHARACTERS_AT_ONCE):
            overlaps[pairs[part]] = exact_iou(rows[pairs[part]], gt_rows[pairs[part]])
        return overlaps

    def exact_iou(rows: Ints, gt_rows: Ints) -> Floats:
        distinct, mask = np.unique(rows, return_inverse=True)
        distinct_gt, gt_mask = np.unique(gt_rows, return_inverse=True)
        spans, gt_spans = predicted.spans(distinct), true.spans(distinct_gt)
        gt = _Coverage(gt_spans)
        # This lays each predicted mask over its true one.
        shift = gt_spans.origin[gt_mask] - spans.origin[mask]
        first, end = spans.bounds[mask], spans.bounds[mask + 1]

        # The true pixels from a prediction's first pixel to its last rule out most pairs.
        extent = np.column_stack([spans.edges[first], spans.edges[end - 1]]) + shift[:, None]
        at_most = gt.within(extent.ravel())
        near = np.flatnonzero((at_most > 0) & (iou(at_most, rows, gt_rows) >= min_iou))

        # As `expand_ranges` does, but without its array of owners, which would cost as much again.
        counts = (end - first)[near]
        starts = np.cumsum(counts) - counts
        edges = spans.edges.take(np.repeat(first[near] - starts, counts) + np.arange(counts.sum()))
        edges += np.repeat(shift[near], counts)
        shared = np.zeros(len(rows))
        shared[near] = np.add.reduceat(gt.within(edges), starts // 2)
        return iou(shared, rows, gt_rows)

    return overlap


class _Coverage:
    """Counts the foreground of some masks within any spans of their pixels."""

    def __init__(self, spans: Spans) -> None:
        self._edges = spans.edges.astype(np.float64)
        covered = np.cumsum(spans.edges[1::2] - spans.edges[::2])
        self._covered_before = np.zeros(len(self._edges))
        self._covered_before[1::2], self._covered_before[2::2] = covered, covered[:-1]

    def within(self, edges: Ints) -> Floats:
        """(spans,), for `edges` as `Spans` has them."""
        # The count rises by 1 or 0 with each pixel between two edges, so this is exact.
        before = np.interp(edges, self._edges, self._covered_before)
        return before[1::2] - before[::2]
