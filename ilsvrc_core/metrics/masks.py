"""The IoU of instance masks, computed from their run-length encoding."""

import numpy as np

from ilsvrc_core.data.run_characters import Runs
from ilsvrc_core.data.run_lengths import CHARACTERS_AT_ONCE, RunLengths
from ilsvrc_core.metrics.pairing import Overlap
from ilsvrc_core.support.arrays import Flags, Floats, Ints, batches_by_size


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
        # Sort by image: its pairs share ground-truth masks, which are then decoded only once.
        pairs = pairs[np.argsort(gt_image[gt_rows[pairs]], kind="stable")]
        characters = predicted.end[rows[pairs]] - predicted.start[rows[pairs]]
        overlaps = np.zeros(len(rows))
        for part in batches_by_size(characters, CHARACTERS_AT_ONCE):
            overlaps[pairs[part]] = exact_iou(rows[pairs[part]], gt_rows[pairs[part]])
        return overlaps

    def exact_iou(rows: Ints, gt_rows: Ints) -> Floats:
        distinct_gt, gt_mask = np.unique(gt_rows, return_inverse=True)
        gt = _Coverage(gt_masks.runs(distinct_gt))
        origin, end = gt.origins[gt_mask], gt.origins[gt_mask + 1]
        # The ground-truth pixels between a prediction's margins bound the intersection, which
        # rules out most pairs before the prediction is decoded.
        at_most = gt.before(end - predicted.margin_after[rows])
        at_most -= gt.before(origin + predicted.margin_before[rows])
        near = np.flatnonzero((at_most > 0) & (iou(at_most, rows, gt_rows) >= min_iou))
        shared = np.zeros(len(rows))
        if len(near):
            shared[near] = gt.shared_with(predicted.runs(rows[near]), gt_mask[near])
        return iou(shared, rows, gt_rows)

    return overlap


class _Coverage:
    """Counts the foreground pixels of some masks, with pixels numbered on from mask to mask."""

    def __init__(self, runs: Runs) -> None:
        lengths = runs.lengths.astype(np.int64)
        edges = np.append(0, np.cumsum(lengths))
        self.origins = edges[runs.bounds]
        """(masks + 1,): the number of each mask's first pixel."""
        place_in_mask = np.arange(len(lengths)) - np.repeat(runs.bounds[:-1], np.diff(runs.bounds))
        self._edges = edges.astype(np.float64)
        self._covered = np.append(0.0, np.cumsum(lengths * (place_in_mask & 1)))

    def before(self, pixels: Ints) -> Floats:
        """Count the foreground pixels that have a lower number than each of `pixels`."""
        # The count rises by 1 or 0 with each pixel between two edges, so this is exact.
        return np.interp(pixels, self._edges, self._covered)

    def shared_with(self, others: Runs, own_mask: Ints) -> Floats:
        """Count the foreground pixels that each of `others` shares with one of these masks."""
        origin, end = self.origins[own_mask], self.origins[own_mask + 1]
        edges = others.lengths.astype(np.int64)
        # Each mask's first run, which is background, also leads to the pixels of its partner.
        edges[others.bounds[:-1]] += origin - np.append(0, end[:-1])
        covered = self.before(np.cumsum(edges, out=edges))
        in_run = np.zeros_like(covered)
        np.subtract(covered[1:], covered[:-1], out=in_run[1:])
        return others.totals(in_run)[1]
