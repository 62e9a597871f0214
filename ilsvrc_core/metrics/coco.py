"""AP at many IoU thresholds at once, and COCO's twelve metrics as pycocotools computes them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.matching import rows_with_gt
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.precision import ClassAps, LimitedRanking, mean_of_scored
from ilsvrc_core.metrics.protocols import HIGHEST_IOU, SIZE_RANGES, Protocol, is_within
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    RunningCount,
    inverse_of,
    is_alone,
    looked_up,
    ratio,
    stable_order,
)
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_STAGE = "Computing average precision"
_ROWS_AT_ONCE = 1 << 14


class RankedPairs:
    """Ranked detections that are paired once, and can then be matched at each of `ious`.

    `required_ious(iou)` returns the IoU that a match needs with each object, shape (objects,). The
    pairs identify a detection by its rank, which is its position in `rows`.
    """

    def __init__(
        self,
        detections: Objects,
        gt: Objects,
        protocol: Protocol,
        ranking: LimitedRanking,
        ious: tuple[float, ...],
        required_ious: Callable[[float], Floats],
    ) -> None:
        self.detections, self.gt, self.protocol, self._ious = detections, gt, protocol, ious
        self.rows, self.place_in_image, self.class_starts = ranking

        pairs = self._paired(required_ious(ious[0]), len(self.class_starts) - 1)
        reached = np.searchsorted(np.minimum(ious, HIGHEST_IOU), pairs.overlap, "right")
        # A small object may need less than any threshold.
        reached[pairs.overlap >= required_ious(ious[-1])[pairs.gt]] = len(ious)
        can_match = self._can_match(pairs, reached)
        self._pairs, self._thresholds_reached = pairs.where(can_match), reached[can_match]

    def _paired(self, required: Floats, class_count: int) -> Pairs:
        detections, gt = self.detections, self.gt
        overlap = self.protocol.overlap(detections, gt, np.fmin.reduce(required, initial=1))
        pairing = Pairing(pair_keys(gt.image, gt.label, class_count), overlap, required)
        candidates = rows_with_gt(detections, gt, class_count)
        rank = inverse_of(self.rows, len(detections))

        # Work in file order, which keeps an image's rows together.
        def pair_part(start: int) -> Pairs:
            rows = candidates[start : start + _ROWS_AT_ONCE]
            rows = rows[rank[rows] != NONE]
            keys = pair_keys(detections.image[rows], detections.label[rows], class_count)
            done = start / len(candidates)
            return Pairs.joined(
                pairing.batches(keys, rows, progress=lambda _: report(_STAGE, done))
            )

        pairs = Pairs.joined(thread_map(pair_part, range(0, len(candidates), _ROWS_AT_ONCE)))
        pairs = replace(pairs, prediction=rank[pairs.prediction])
        return pairs.take(stable_order(pairs.prediction))

    def _can_match(self, pairs: Pairs, reached: Ints) -> Flags:
        """Flag the pairs that could be matches. `reached` counts the thresholds that each passes.

        An object is never left for a detection if a more confident detection, which has no other
        object to choose, reaches the same IoU thresholds with it.
        """
        by_gt = stable_order(pairs.gt)
        # The offset makes a single running maximum restart at each ground-truth object.
        offset = pairs.gt[by_gt] * (len(self._ious) + 1)
        surely_taken = np.maximum.accumulate(offset + (reached * is_alone(pairs.prediction))[by_gt])
        is_unmatchable = np.zeros(len(pairs), bool)
        is_unmatchable[by_gt[1:]] = (offset + reached[by_gt])[1:] <= surely_taken[:-1]
        if not self.protocol.tries_next_best:
            # A taken object still keeps a detection from its other objects.
            is_unmatchable &= is_alone(pairs.prediction)
        return ~is_unmatchable | self.gt.is_optional[pairs.gt]

    def matches(self, iou: float, ignored: Sequence[Flags]) -> list[Pairs]:
        """Return the matches at one of the IoU thresholds, by rank, for each array in `ignored`.

        Each array has shape (objects,), and flags the ground-truth objects to ignore.
        """
        close = self._pairs.where(self._thresholds_reached > self._ious.index(iou))

        def assign(pairs: Pairs, flags: Flags | None) -> Pairs:
            return self.protocol.matcher(self.gt, flags).assign(pairs)

        # Ignoring objects changes the matching only where a detection has several to choose from.
        is_contested = np.zeros(len(self.gt), bool)
        is_contested[close.gt[~is_alone(close.prediction)]] = True
        plain = assign(close.where(~is_contested[close.gt]), None)
        contested = close.where(is_contested[close.gt])
        joined = (Pairs.joined([plain, assign(contested, each)]) for each in ignored)
        return [each.take(np.argsort(each.prediction, kind="stable")) for each in joined]


def aps_at_each_iou(pairs: RankedPairs, is_counted: Flags, counts_if_unmatched: Flags) -> Floats:
    """Return AP, shape (thresholds, classes). The parameters are those of `coco_scores`."""
    ious, all_sizes = (
        pairs.protocol.iou_thresholds,
        _SizeRange(pairs, is_counted, counts_if_unmatched),
    )

    def at_threshold(step: int) -> Floats:
        report(_STAGE, step / len(ious))
        return all_sizes.scores(*pairs.matches(ious[step], [all_sizes.ignored]))[0]

    return np.array(list(thread_map(at_threshold, range(len(ious)))))


def coco_scores(
    pairs: RankedPairs, is_counted: Flags, counts_if_unmatched: Flags, uncredited: Flags | None
) -> tuple[dict[str, float], Floats]:
    """Return COCO's metrics by their JSON keys, and each class's AP (NaN without objects).

    `is_counted` flags the objects that must be found, and `counts_if_unmatched` the detections that
    can be false positives. A match to an object that `uncredited` flags counts as no match.
    """
    ious = pairs.protocol.iou_thresholds
    gt_area, area = pairs.gt.area, pairs.detections.area

    def size_range(bounds: tuple[float, float] | None) -> _SizeRange:
        if bounds is None:
            return _SizeRange(pairs, is_counted, counts_if_unmatched)
        return _SizeRange(
            pairs,
            is_counted & is_within(gt_area, bounds),
            counts_if_unmatched & is_within(area, bounds),
        )

    sizes = list(thread_map(size_range, [None, *SIZE_RANGES.values()]))

    def at_threshold(step: int) -> list[tuple[Floats, Floats]]:
        report(_STAGE, step / len(ious))
        matches = pairs.matches(ious[step], [size.ignored for size in sizes])
        if uncredited is not None:
            matches = [
                each.where((size.ignored | ~uncredited)[each.gt])
                for each, size in zip(matches, sizes, strict=True)
            ]
        return [size.scores(each) for each, size in zip(matches, sizes, strict=True)]

    steps = list(thread_map(at_threshold, range(len(ious))))
    # (sizes, thresholds, classes), and for recall (sizes, thresholds, limits + 1, classes)
    precision, recall = (
        np.array([[each[part] for each in step] for step in steps]).swapaxes(0, 1)
        for part in (0, 1)
    )
    values = [
        precision[0],
        *(precision[0, np.equal(ious, iou)] for iou in (0.5, 0.75)),
        *precision[1:],
        *recall[0, :, :-1].swapaxes(0, 1),
        *recall[1:, :, -1],
    ]
    metrics = dict(zip(pairs.protocol.metric_titles, map(mean_of_scored, values), strict=True))
    return metrics, precision[0].mean(axis=0)


class _SizeRange:
    """Computes AP and recall for one range of object sizes, for all classes at once.

    `is_counted` flags the objects in the range, and `has_size` the detections.
    """

    def __init__(self, pairs: RankedPairs, is_counted: Flags, has_size: Flags) -> None:
        self._limits = pairs.protocol.recall_limits
        self._class_starts, self._place_in_image = pairs.class_starts, pairs.place_in_image
        self.ignored = ~is_counted
        self._has_size = looked_up(has_size, pairs.rows)
        self._of_size = RunningCount(self._has_size)
        class_count = len(self._class_starts) - 1
        self._positives = np.bincount(pairs.gt.label[is_counted], minlength=class_count)
        self._class_aps = ClassAps(pairs.protocol.interpolation, self._positives)

    def scores(self, matches: Pairs) -> tuple[Floats, Floats]:
        """Return AP, (classes,), and recall at each limit and overall, (limits + 1, classes)."""
        is_hit = ~self.ignored[matches.gt]
        hits = matches.prediction[is_hit]
        first_hit = np.searchsorted(hits, self._class_starts)
        found = np.diff(first_hit)
        label = np.repeat(np.arange(len(found)), found)

        # A detection is a false positive if it is in the size range and matches no object at all.
        excused_before = np.append(0, np.cumsum(self._has_size[matches.prediction]))
        false_before = self._of_size.before(hits) - excused_before[:-1][is_hit]
        before_class = self._of_size.before(self._class_starts)
        before_class = (
            before_class - excused_before[np.searchsorted(matches.prediction, self._class_starts)]
        )
        class_aps, _ = self._class_aps(
            label, false_before - before_class[label], np.diff(before_class)
        )
        places = self._place_in_image[hits].astype(np.int64)
        within = [
            np.bincount(label[places < limit], minlength=len(found)) for limit in self._limits
        ]
        return class_aps, ratio(np.array([*within, found]), self._positives)
