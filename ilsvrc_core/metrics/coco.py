"""COCO's twelve AP and AR metrics, as pycocotools computes them, for boxes or masks."""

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

_STAGE = "Computing COCO metrics"
_AREAS = {"all": (0, 1e10), **SIZE_RANGES}
_ROWS_AT_ONCE = 1 << 16


class CocoMatching:
    """Matches detections by COCO's rules at several IoU thresholds, ranking and pairing only once.

    The methods identify a detection by its rank, which is its position in `rows`.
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
        """The detection rows that are scored, by class and then by descending confidence."""
        self._place_in_image = np.concatenate([places for _, places in ranking])
        self.class_starts = np.cumsum([0, *(len(rows) for rows, _ in ranking)])
        self._pairs = self._without_unmatchable(self._paired(detections, class_count))

    def _paired(self, detections: Objects, class_count: int) -> Pairs:
        gt_keys = pair_keys(self._gt.image, self._gt.label, class_count)
        least = float(self._ious[0])
        pairing = Pairing(gt_keys, self._protocol.overlap(detections, self._gt, least), least)
        rank = np.full(len(detections), NONE, np.int32)
        rank[self.rows] = np.arange(len(self.rows), dtype=np.int32)

        # Work in file order, which keeps an image's rows together.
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

    def _without_unmatchable(self, pairs: Pairs) -> Pairs:
        """Drop the pairs that can never be matches.

        An object is never left for a detection if a more confident detection, which has no other
        object to choose, reaches the same IoU thresholds with it.
        """
        reached = np.searchsorted(self._ious, pairs.overlap, "right")
        by_gt = stable_order(pairs.gt)
        # The offset makes a single running maximum restart at each ground-truth object.
        offset = pairs.gt[by_gt] * (len(self._ious) + 1)
        surely_taken = np.maximum.accumulate(offset + (reached * is_alone(pairs.prediction))[by_gt])
        is_unmatchable = np.zeros(len(pairs), bool)
        is_unmatchable[by_gt[1:]] = (offset + reached[by_gt])[1:] <= surely_taken[:-1]
        return pairs.where(~is_unmatchable | self._crowd[pairs.gt])

    def ignored(self, size: str = "all") -> Flags:
        """Flag the ignored ground truth, shape (objects,): crowds, and objects of another size."""
        return self._crowd | ~_has_size(self._gt.area, size)

    def counts_if_unmatched(self, size: str = "all") -> Flags:
        """Flag the ranked detections of this size. Only these are false positives if unmatched."""
        return looked_up(_has_size(self._area, size), self.rows)

    def matches(self, threshold: float, ignored: Sequence[Flags]) -> list[Pairs]:
        """Return the matches at an IoU threshold, sorted by rank, for each mask in `ignored`.

        Each mask has shape (objects,), and flags the ground-truth objects to ignore.
        """
        close = self._pairs.where(self._pairs.overlap >= min(threshold, HIGHEST_IOU))

        def assign(pairs: Pairs, flags: Flags | None) -> Pairs:
            count, ties = len(self._gt), self._protocol.ties
            return GreedyMatcher(count, ties=ties, ignored=flags, crowd=self._crowd).assign(pairs)

        # Ignoring objects changes the matching only where a detection has several to choose from.
        is_contested = np.zeros(len(self._gt), bool)
        is_contested[close.gt[~is_alone(close.prediction)]] = True
        plain = assign(close.where(~is_contested[close.gt]), None)
        contested = close.where(is_contested[close.gt])
        joined = (Pairs.joined(iter([plain, assign(contested, each)])) for each in ignored)
        return [each.take(np.argsort(each.prediction, kind="stable")) for each in joined]

    def scores(self, uncredited: Flags | None = None) -> tuple[dict[str, float], Floats]:
        """Return the metrics by their JSON keys, and each class's AP (NaN without objects).

        A match to an object that `uncredited` flags counts as no match.
        """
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
    """Computes AP and recall for one range of object sizes, at any IoU threshold."""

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
        """Return AP, shape (classes,), and recall at each detection limit, (limits, classes)."""
        is_hit = ~self.ignored[matches.gt]
        hits = matches.prediction[is_hit]
        first_hit = np.searchsorted(hits, self._class_starts)
        found = np.diff(first_hit)
        label = np.repeat(np.arange(len(found)), found)

        # A detection is a false positive if it is in the size range and matches no object at all.
        excused_before = np.append(0, np.cumsum(self._has_size[matches.prediction]))
        false_before = self._of_size_before[hits] - excused_before[:-1][is_hit]
        before_class = self._of_size_before[self._class_starts]
        before_class = (
            before_class - excused_before[np.searchsorted(matches.prediction, self._class_starts)]
        )
        so_far = np.arange(1, len(hits) + 1) - first_hit[label]
        precision = so_far / (so_far + false_before - before_class[label])

        # The offset keeps the classes apart in one envelope. A recall never reached gives 0.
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
