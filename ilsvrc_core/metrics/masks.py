"""The IoU of instance masks, computed from their run-length encoding."""

import numpy as np

from ilsvrc_core.data.run_lengths import CHARACTERS_AT_ONCE, RunLengths, Spans
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints, batches_by_size, starts_of


def mask_overlap(
    predicted: RunLengths, gt_masks: RunLengths, gt_image: Ints, crowd: Flags, min_iou: float = 0
) -> Overlap:
    """Return a function that gives the IoU of masks, or 0 for masks of different image sizes.

    Against a crowd region, the intersection is divided by the predicted mask's area. Pairs that
    cannot reach `min_iou` get 0.
    """

    def iou(shared: Floats | Ints, rows: Ints, gt_rows: Ints) -> Floats:
        area = predicted.area[rows]
        return shared / np.where(crowd[gt_rows], area, area + gt_masks.area[gt_rows] - shared)

    def overlap(rows: Ints, gt_rows: Ints) -> Floats:
        smaller = np.minimum(predicted.area[rows], gt_masks.area[gt_rows])
        pairs = np.flatnonzero(
            (smaller > 0)
            & (predicted.height[rows] == gt_masks.height[gt_rows])
            & (predicted.width[rows] == gt_masks.width[gt_rows])
        )
        pairs = pairs[iou(smaller[pairs], rows[pairs], gt_rows[pairs]) >= min_iou]
        # Sort by image: its pairs share masks, which are then decoded only once.
        pairs = pairs[np.argsort(gt_image[gt_rows[pairs]], kind="stable")]
        characters = predicted.end[rows[pairs]] - predicted.start[rows[pairs]]
        overlaps = np.zeros(len(rows))
        for part in batches_by_size(characters, CHARACTERS_AT_ONCE):
            overlaps[pairs[part]] = exact_iou(rows[pairs[part]], gt_rows[pairs[part]])
        return overlaps

    def exact_iou(rows: Ints, gt_rows: Ints) -> Floats:
        distinct, mask = np.unique(rows, return_inverse=True)
        distinct_gt, gt_mask = np.unique(gt_rows, return_inverse=True)
        spans, gt_spans = predicted.spans(distinct), gt_masks.spans(distinct_gt)
        gt = _Coverage(gt_spans)
        # The shift aligns each predicted mask with its ground-truth mask.
        shift = gt_spans.origin[gt_mask] - spans.origin[mask]
        first, end = spans.bounds[mask], spans.bounds[mask + 1]

        # The ground-truth pixels between a prediction's first and last pixel bound the
        # intersection, which rules out most pairs.
        extent = np.column_stack([spans.edges[first], spans.edges[end - 1]]) + shift[:, None]
        at_most = gt.within(extent.ravel())
        near = np.flatnonzero((at_most > 0) & (iou(at_most, rows, gt_rows) >= min_iou))

        # Like `expand_ranges`, but without its array of owners, which would double the cost.
        counts = (end - first)[near]
        starts = starts_of(counts)
        edges = spans.edges.take(np.repeat(first[near] - starts, counts) + np.arange(counts.sum()))
        edges += np.repeat(shift[near], counts)
        shared = np.zeros(len(rows))
        shared[near] = np.add.reduceat(gt.within(edges), starts // 2)
        return iou(shared, rows, gt_rows)

    return overlap


class _Coverage:
    """Counts the foreground pixels of some masks within arbitrary spans of pixels."""

    def __init__(self, spans: Spans) -> None:
        self._edges = spans.edges.astype(np.float64)
        covered = np.cumsum(spans.edges[1::2] - spans.edges[::2])
        self._covered_before = np.zeros(len(self._edges))
        self._covered_before[1::2], self._covered_before[2::2] = covered, covered[:-1]

    def within(self, edges: Ints) -> Floats:
        """Count the foreground pixels in each span. `edges` alternates starts and ends."""
        # The count rises by 1 or 0 with each pixel between two edges, so this is exact.
        before = np.interp(edges, self._edges, self._covered_before)
        return before[1::2] - before[::2]
