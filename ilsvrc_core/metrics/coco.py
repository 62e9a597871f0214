"""COCO's twelve figures, as pycocotools computes them, for boxes or any other shapes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.matching import GreedyMatcher
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.precision import (
    envelope,
    hits_that_reach,
    mean_of_scored,
    ranked_within_limit,
)
from ilsvrc_core.metrics.protocols import HIGHEST_IOU, SIZE_RANGES, Protocol
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    is_alone,
    looked_up,
    ratio,
    stable_order,
)
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_STAGE = "Computing COCO's figures"
_AREAS = {"all": (0, 1e10), **SIZE_RANGES}
_ROWS_AT_ONCE = 1 << 16


class CocoMatching:
    """Detections ranked once, and paired with the objects that they could match at any of `ious`.

    Inside this class a detection is known by its rank, which is its position in `rows`.
    """

    def __init__(
        self,
        detections: Objects,
        gt: Objects,
        protocol: Protocol,
        class_count: int,
        tie_break: Ints,
        ious: Sequence[float],
    ) -> None:
        self._gt, self._protocol, self._crowd, self._area = (
            gt,
            protocol,
            gt.is_crowd,
            detections.area,
        )
        self._ious = np.minimum(ious, HIGHEST_IOU)
        limit = protocol.max_detections or len(detections)
        ranking = ranked_within_limit(detections, tie_break, class_count, limit)
        self.rows: Ints = np.concatenate([rows for rows, _ in ranking])
        """The rows that are scored, by class and then by falling confidence."""
        self._place_in_image = np.concatenate([places for _, places in ranking])
        self.class_starts = np.cumsum([0, *(len(rows) for rows, _ in ranking)])
        self._pairs = self._without_hopeless(self._paired(detections, class_count))

    def _paired(self, detections: Objects, class_count: int) -> Pairs:
        gt_keys = pair_keys(self._gt.image, self._gt.label, class_count)
        least = float(self._ious[0])
        pairing = Pairing(gt_keys, self._protocol.overlap(detections, self._gt, least), least)
        rank = np.full(len(detections), NONE, np.int32)
        rank[self.rows] = np.arange(len(self.rows), dtype=np.int32)

        # In the file's order, which keeps an image's rows together.
        def pair_part(start: int) -> Pairs:
            rows = np.flatnonzero(rank[start : start + _ROWS_AT_ONCE] != NONE) + start
            keys = pair_keys(detections.image[rows], detections.label[rows], class_count)
            done = start / len(detections)
            return Pairs.joined(
                pairing.batches(keys, rows, progress=lambda _: report(_STAGE, done))
            )

        pairs = Pairs.joined(thread_map(pair_part, range(0, len(detections), _ROWS_AT_ONCE)))
        pairs = replace(pairs, prediction=rank[pairs.prediction])
        return pairs.take(stable_order(pairs.prediction))

    def _without_hopeless(self, pairs: Pairs) -> Pairs:
        """A truth is never left to a detection if an earlier one, with no other choice, reaches
        the same thresholds.
        """
        reached = np.searchsorted(self._ious, pairs.overlap, "right")
        by_gt = stable_order(pairs.gt)
        # The offset lets one running maximum start afresh with each truth.
        offset = pairs.gt[by_gt] * (len(self._ious) + 1)
        surely_taken = np.maximum.accumulate(offset + (reached * is_alone(pairs.prediction))[by_gt])
        is_hopeless = np.zeros(len(pairs), bool)
        is_hopeless[by_gt[1:]] = (offset + reached[by_gt])[1:] <= surely_taken[:-1]
        return pairs.where(~is_hopeless | self._crowd[pairs.gt])

    def ignored(self, size: str = "all") -> Flags:
        """(truths,): the crowds, and those of another size."""
        return self._crowd | ~_has_size(self._gt.area, size)

    def counts_if_unmatched(self, size: str = "all") -> Flags:
        """(ranks,): a detection that matches nothing is false only if it has the size."""
        return looked_up(_has_size(self._area, size), self.rows)

    def matches(self, threshold: float, ignored: Sequence[Flags]) -> list[Pairs]:
        """The ranks and truths that match, by rank, under each of some sets of ignored truths."""
        close = self._pairs.where(self._pairs.overlap >= min(threshold, HIGHEST_IOU))

        def assign(pairs: Pairs, flags: Flags | None) -> Pairs:
            count, ties = len(self._gt), self._protocol.ties
            return GreedyMatcher(count, ties=ties, ignored=flags, crowd=self._crowd).assign(pairs)

        # What is ignored matters only around detections that have a choice.
        is_contested = np.zeros(len(self._gt), bool)
        is_contested[close.gt[~is_alone(close.prediction)]] = True
        plain = assign(close.where(~is_contested[close.gt]), None)
        contested = close.where(is_contested[close.gt])
        joined = (Pairs.joined(iter([plain, assign(contested, each)])) for each in ignored)
        return [each.take(np.argsort(each.prediction, kind="stable")) for each in joined]

    def scores(self, uncredited: Flags | None = None) -> tuple[dict[str, float], Floats]:
        """The figures. A match to one of the `uncredited` truths is counted as no match."""
        sizes = list(
            thread_map(lambda size: _SizeRange(self, size, self._gt.label, self._protocol), _AREAS)
        )

        def at_threshold(step: int) -> list[tuple[Floats, Floats]]:
            report(_STAGE, step / len(self._ious))
            matches = self.matches(self._ious[step], [size.ignored for size in sizes])
            if uncredited is not None:
                matches = [
                    each.where((size.ignored | ~uncredited)[each.gt])
                    for each, size in zip(matches, sizes, strict=True)
                ]
            return [
                size.scores(each, self._place_in_image)
                for each, size in zip(matches, sizes, strict=True)
            ]

        steps = list(thread_map(at_threshold, range(len(self._ious))))
        # (sizes, thresholds, classes), and for recall (sizes, thresholds, limits, classes)
        precision, recall = (
            np.array([[each[part] for each in step] for step in steps]).swapaxes(0, 1)
            for part in (0, 1)
        )
        values = [
            precision[0],
            *(precision[0, self._ious == e] for e in (0.5, 0.75)),
            *precision[1:],
        ]
        values += [*recall[0].swapaxes(0, 1), *recall[1:, :, -1]]
        metrics = dict(zip(self._protocol.metric_titles, map(mean_of_scored, values), strict=True))
        return metrics, precision[0].mean(axis=0)


def _has_size(area: Floats, size: str) -> Flags:
    least, most = _AREAS[size]
    return (area >= least) & (area <= most)


class _SizeRange:
    """What scoring one range of sizes needs at every threshold."""

    def __init__(
        self, matching: CocoMatching, size: str, gt_label: Ints, protocol: Protocol
    ) -> None:
        self._limits, recalls = protocol.recall_limits, np.array(protocol.recall_points)
        self._class_starts = matching.class_starts
        self.ignored = matching.ignored(size)
        self._has_size = matching.counts_if_unmatched(size)
        self._of_size_before = np.zeros(len(self._has_size) + 1, np.int32)
        np.cumsum(self._has_size.astype(np.int32), dtype=np.int32, out=self._of_size_before[1:])
        class_count = len(self._class_starts) - 1
        self._positives = np.bincount(gt_label[~self.ignored], minlength=class_count)
        self._reaching_hit = np.array([hits_that_reach(recalls, each) for each in self._positives])

    def scores(self, matches: Pairs, place_in_image: Ints) -> tuple[Floats, Floats]:
        """AP, (classes,), and recall under each limit, (limits, classes)."""
        is_hit = ~self.ignored[matches.gt]
        hits = matches.prediction[is_hit]
        first_hit = np.searchsorted(hits, self._class_starts)
        found = np.diff(first_hit)
        label = np.repeat(np.arange(len(found)), found)

        # A detection is false if it has the size in question and matches no truth at all.
        excused_before = np.append(0, np.cumsum(self._has_size[matches.prediction]))
        false_before = self._of_size_before[hits] - excused_before[:-1][is_hit]
        before_class = self._of_size_before[self._class_starts]
        before_class = (
            before_class - excused_before[np.searchsorted(matches.prediction, self._class_starts)]
        )
        so_far = np.arange(1, len(hits) + 1) - first_hit[label]
        precision = so_far / (so_far + false_before - before_class[label])

        # The offset lets one envelope end with each class. A recall that is never reached gives 0.
        best = np.append(envelope(precision - 2 * label) + 2 * label, 0)
        is_reached = self._reaching_hit < found[:, None]
        sampled = best[np.where(is_reached, first_hit[:-1, None] + self._reaching_hit, -1)]
        places = place_in_image[hits].astype(np.int64)
        within = [
            np.bincount(label[places < limit], minlength=len(found)) for limit in self._limits
        ]
        return (
            np.where(self._positives > 0, sampled.mean(axis=1), np.nan),
            ratio(np.array(within), self._positives),
        )
