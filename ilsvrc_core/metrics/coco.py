"""COCO's twelve figures, as pycocotools computes them, for boxes or any other shapes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Detections, TrueBoxes
from ilsvrc_core.metrics.matching import GreedyMatcher
from ilsvrc_core.metrics.overlap import box_overlap
from ilsvrc_core.metrics.pairing import Overlap, Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.precision import (
    envelope,
    for_each_class,
    hits_that_reach,
    mean_of_scored,
    ranked_rows,
)
from ilsvrc_core.support.arrays import (
    NONE,
    Flags,
    Floats,
    Ints,
    first_of_runs,
    is_alone,
    looked_up,
    ratio,
    stable_order,
)
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_STAGE = "Computing COCO's figures"
# The rounding of linspace decides exact ties, so these must not be written as decimals.
COCO_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
MOST_DETECTIONS = 100
"""Of one class in one image. The less confident ones are left out."""
_LIMITS = (1, 10, MOST_DETECTIONS)
_AREAS = {"all": (0, 1e10), "small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, 1e10)}
_ROWS_AT_ONCE = 1 << 16

COCO_TITLES = {
    "coco_ap": "AP",
    "coco_ap50": "AP50",
    "coco_ap75": "AP75",
    **{f"coco_ap_{size}": f"AP {size}" for size in list(_AREAS)[1:]},
    **{f"coco_ar{limit}": f"AR{limit}" for limit in _LIMITS},
    **{f"coco_ar_{size}": f"AR {size}" for size in list(_AREAS)[1:]},
}


class Shapes(NamedTuple):
    """All that COCO's rule needs to know of the shapes that it scores, be they boxes or masks."""

    overlap: Overlap
    area: Floats
    """(detections,), in square pixels."""
    gt_area: Floats
    """(truths,), in square pixels."""
    crowd: Flags | None = None
    """(truths,): those that need not be found, and that excuse any number of detections."""


class CocoScores(NamedTuple):
    """The twelve figures, from 0 to 1, with NaN where there is no truth of that size."""

    metrics: dict[str, float]
    class_precisions: Floats
    """(classes,): AP over all thresholds."""


def coco_metrics(
    detections: Detections, gt: TrueBoxes, class_count: int, shapes: Shapes | None = None
) -> dict[str, float]:
    """COCO's figures. Without `shapes`, of the rows' own boxes, whose corners are inclusive."""
    if shapes is None:
        with np.errstate(all="ignore"):
            areas = detections.boxes.area, gt.boxes.area
        shapes = Shapes(box_overlap(detections.boxes, gt.boxes), *areas)
    return CocoMatching(detections, gt, class_count, shapes).scores().metrics


class CocoMatching:
    """Detections ranked, and paired with the truths that they could claim at any threshold.

    Within it a detection is known by its rank: its position in `rows`.
    """

    def __init__(
        self, detections: Detections, gt: TrueBoxes, class_count: int, shapes: Shapes
    ) -> None:
        self._gt, self._shapes = gt, shapes
        self._crowd = np.zeros(len(gt), bool) if shapes.crowd is None else shapes.crowd
        ranking = _ranked_within_limit(detections, class_count)
        self.rows: Ints = np.concatenate([rows for rows, _ in ranking])
        """The rows that count, by class and then by falling confidence."""
        self._place_in_image = np.concatenate([places for _, places in ranking])
        self.class_starts = np.cumsum([0, *(len(rows) for rows, _ in ranking)])
        self._pairs = self._without_hopeless(self._paired(detections, class_count))

    def _paired(self, detections: Detections, class_count: int) -> Pairs:
        gt_keys = pair_keys(self._gt.image, self._gt.label, class_count)
        pairing = Pairing(gt_keys, self._shapes.overlap, COCO_THRESHOLDS[0])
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
        reached = np.searchsorted(COCO_THRESHOLDS, pairs.overlap, "right")
        by_gt = stable_order(pairs.gt)
        # The offset lets one running maximum start afresh with each truth.
        offset = pairs.gt[by_gt] * (len(COCO_THRESHOLDS) + 1)
        surely_taken = np.maximum.accumulate(offset + (reached * is_alone(pairs.prediction))[by_gt])
        is_hopeless = np.zeros(len(pairs), bool)
        is_hopeless[by_gt[1:]] = (offset + reached[by_gt])[1:] <= surely_taken[:-1]
        return pairs.where(~is_hopeless | self._crowd[pairs.gt])

    def ignored(self, size: str = "all") -> Flags:
        """(truths,): the crowds, and those of another size."""
        return self._crowd | ~_has_size(self._shapes.gt_area, size)

    def counts_if_unmatched(self, size: str = "all") -> Flags:
        """(ranks,): a detection that matches nothing is false only if it has the size."""
        return looked_up(_has_size(self._shapes.area, size), self.rows)

    def matches(self, threshold: float, ignored: Sequence[Flags]) -> list[Pairs]:
        """The ranks and truths that match, by rank, under each of some sets of ignored truths."""
        close = self._pairs.where(self._pairs.overlap >= threshold)

        def claim(pairs: Pairs, flags: Flags | None) -> Pairs:
            count = len(self._gt)
            return GreedyMatcher(count, ties="last", ignored=flags, crowd=self._crowd).claim(pairs)

        # What is ignored matters only around detections that have a choice.
        is_contested = np.zeros(len(self._gt), bool)
        is_contested[close.gt[~is_alone(close.prediction)]] = True
        plain = claim(close.where(~is_contested[close.gt]), None)
        contested = close.where(is_contested[close.gt])
        joined = (Pairs.joined(iter([plain, claim(contested, each)])) for each in ignored)
        return [each.take(np.argsort(each.prediction, kind="stable")) for each in joined]

    def scores(self, uncredited: Flags | None = None) -> CocoScores:
        """The figures. A match to one of the `uncredited` truths is counted as no match."""
        sizes = list(thread_map(lambda size: _SizeRange(self, size, self._gt.label), _AREAS))

        def at_threshold(step: int) -> list[tuple[Floats, Floats]]:
            report(_STAGE, step / len(COCO_THRESHOLDS))
            matches = self.matches(COCO_THRESHOLDS[step], [size.ignored for size in sizes])
            if uncredited is not None:
                matches = [
                    each.where((size.ignored | ~uncredited)[each.gt])
                    for each, size in zip(matches, sizes, strict=True)
                ]
            return [
                size.scores(each, self._place_in_image)
                for each, size in zip(matches, sizes, strict=True)
            ]

        steps = list(thread_map(at_threshold, range(len(COCO_THRESHOLDS))))
        # (sizes, thresholds, classes), and for recall (sizes, thresholds, limits, classes)
        precision, recall = (
            np.array([[each[part] for each in step] for step in steps]).swapaxes(0, 1)
            for part in (0, 1)
        )
        values = [precision[0], precision[0, 0], precision[0, 5], *precision[1:]]
        values += [*recall[0].swapaxes(0, 1), *recall[1:, :, -1]]
        metrics = dict(zip(COCO_TITLES, map(mean_of_scored, values), strict=True))
        return CocoScores(metrics, precision[0].mean(axis=0))


def _has_size(area: Floats, size: str) -> Flags:
    least, most = _AREAS[size]
    return (area >= least) & (area <= most)


class _SizeRange:
    """What scoring one range of sizes needs at every threshold."""

    def __init__(self, matching: CocoMatching, size: str, gt_label: Ints) -> None:
        self._class_starts = matching.class_starts
        self.ignored = matching.ignored(size)
        self._has_size = matching.counts_if_unmatched(size)
        self._of_size_before = np.zeros(len(self._has_size) + 1, np.int32)
        np.cumsum(self._has_size.astype(np.int32), dtype=np.int32, out=self._of_size_before[1:])
        class_count = len(self._class_starts) - 1
        self._positives = np.bincount(gt_label[~self.ignored], minlength=class_count)
        self._reaching_hit = np.array([hits_that_reach(RECALLS, each) for each in self._positives])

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
        places = place_in_image[hits]
        within = [np.bincount(label[places < limit], minlength=len(found)) for limit in _LIMITS]
        return (
            np.where(self._positives > 0, sampled.mean(axis=1), np.nan),
            ratio(np.array(within), self._positives),
        )


def _ranked_within_limit(detections: Detections, class_count: int) -> list[tuple[Ints, Ints]]:
    """For each class, the ranked rows that count, and each one's place among its image's."""
    # Narrow keys get NumPy's radix sort.
    narrow = np.min_scalar_type(int(detections.image.max(initial=0)))

    def rank(own: Ints) -> tuple[Ints, Ints]:
        rows = ranked_rows(own, detections.confidence, detections.image)
        image = detections.image[rows].astype(narrow)
        order = np.argsort(image, kind="stable")
        position, place = np.arange(len(rows), dtype=np.int32), np.empty(len(rows), np.int32)
        place[order] = position - np.maximum.accumulate(position * first_of_runs(image[order]))
        is_within = place < MOST_DETECTIONS
        return rows[is_within], place[is_within].astype(np.uint8)

    return for_each_class(rank, detections.label, np.ones(len(detections), bool), class_count)
