"""Ranking detections, and average precision."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.interpolation import AREA, Interpolation, envelope
from ilsvrc_core.support.arrays import (
    Array,
    Flags,
    Floats,
    Ints,
    first_of_runs,
    is_alone,
    is_among,
    ratio,
    stable_order,
)
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import Answer, thread_map
from ilsvrc_core.support.progress import report

_ROWS_AT_ONCE = 1 << 18


def for_each_class(
    work: Callable[[Ints], Answer], label: Ints, counted: Flags, class_count: int
) -> list[Answer]:
    """Call `work` on the `counted` rows of each class, in parallel, and return the results."""

    def grouped(start: int) -> tuple[Ints, list[int]]:
        part = slice(start, start + _ROWS_AT_ONCE)
        # Narrow keys get NumPy's radix sort.
        keys = label[part].astype(np.min_scalar_type(class_count))
        keys[~counted[part]] = class_count
        order = np.argsort(keys, kind="stable")
        bounds = np.searchsorted(keys, np.arange(class_count + 1, dtype=keys.dtype), sorter=order)
        return np.add(order, start, dtype=np.int32), bounds.tolist()

    parts = list(thread_map(grouped, range(0, len(label) + 1, _ROWS_AT_ONCE)))

    def rows_of(each: int) -> Ints:
        return np.concatenate([rows[at[each] : at[each + 1]] for rows, at in parts], dtype=np.intp)

    def for_some(classes: Ints) -> list[Answer]:
        return [work(rows_of(each)) for each in classes.tolist()]

    answers: list[Answer] = []
    for part in thread_map(for_some, np.array_split(np.arange(class_count), 16)):
        report("Ranking detections", len(answers) / class_count)
        answers += part
    return answers


def rank_by_class(
    label: Ints, confidence: Floats, tie_break: Ints, counted: Flags, class_count: int
) -> list[Ints]:
    """Return each class's `counted` rows, sorted by descending confidence, `tie_break` and row."""
    return for_each_class(
        lambda rows: ranked_rows(rows, confidence, tie_break), label, counted, class_count
    )


def ranked_rows(rows: Ints, confidence: Floats, tie_break: Ints) -> Ints:
    """Sort `rows` by descending confidence, then by ascending `tie_break`, then by row.

    `confidence` and `tie_break` are whole columns, which `rows` index.
    """
    # The unstable sort is several times faster, and only ties need a second look.
    falling = -confidence[rows]
    order = np.argsort(falling)
    rows, falling = rows[order].astype(np.int32), falling[order]
    tied = np.flatnonzero(~is_alone(falling))
    if len(tied):
        run = np.cumsum(first_of_runs(falling[tied]), dtype=np.int64)
        ties = rows[tied]
        order = np.argsort((tie_break[ties].astype(np.int64) << 32) + ties)
        rows[tied] = ties[order[stable_order(run[order])]]
    return rows


class LimitedRanking(NamedTuple):
    """The detections that are scored, by class and then by descending confidence."""

    rows: Ints
    place_in_image: Ints
    """The place, from 0, of each of `rows` among the detections of its class and image."""
    class_starts: Ints
    """(classes + 1,): the position in `rows` at which each class begins."""


def ranked_within_limit(
    detections: Objects, tie_break: Ints, class_count: int, limit: int
) -> LimitedRanking:
    """Rank each class's detections, keeping only the `limit` most confident of each image."""
    # Narrow keys get NumPy's radix sort.
    narrow = np.min_scalar_type(int(detections.image.max(initial=0)))

    def rank(class_rows: Ints) -> tuple[Ints, Ints]:
        rows = ranked_rows(class_rows, detections.confidence, tie_break)
        image = detections.image[rows].astype(narrow)
        order = np.argsort(image, kind="stable")
        position, place = np.arange(len(rows), dtype=np.int32), np.empty(len(rows), np.int32)
        place[order] = position - np.maximum.accumulate(position * first_of_runs(image[order]))
        is_within = place < min(limit, len(rows))
        return rows[is_within], place[is_within].astype(np.min_scalar_type(min(limit, 1 << 30)))

    by_class = for_each_class(rank, detections.label, np.ones(len(detections), bool), class_count)
    rows, places = zip(*by_class, strict=True)
    class_starts = np.cumsum([0, *map(len, rows)])
    return LimitedRanking(np.concatenate(rows), np.concatenate(places), class_starts)


def ranks_of_correct(
    label: Ints,
    confidence: Floats,
    tie_break: Ints,
    counted: Flags,
    correct: Flags,
    class_count: int,
) -> list[tuple[Ints, int]]:
    """Return the ranks, from 1, of each class's true positives, and its number of `counted` rows.

    AP needs only these, and searching sorted confidences is much faster than ranking all rows.
    """

    def ranks(rows: Ints) -> tuple[Ints, int]:
        falling = -confidence[rows]
        ordered, of_tp = np.sort(falling), np.sort(falling[correct[rows]])
        ahead = np.searchsorted(ordered, of_tp)
        is_tied = np.searchsorted(ordered, of_tp, "right") > ahead + 1
        if is_tied.any():
            ties = ranked_rows(rows[is_among(falling, of_tp[is_tied])], confidence, tie_break)
            places = np.flatnonzero(correct[ties])
            ahead[is_tied] += places - np.searchsorted(-confidence[ties], of_tp[is_tied])
        return ahead + 1, len(rows)

    return for_each_class(ranks, label, counted, class_count)


def average_precision(correct: Flags, positives: int, interpolation: Interpolation = AREA) -> float:
    """Return one class's AP. `correct` flags the true positives among its ranked detections.

    `positives` counts the ground-truth objects. Without any, AP is NaN.
    """
    return interpolation.average_precision(np.flatnonzero(correct) + 1, positives, len(correct))


def class_precisions(
    ranking: list[Ints], correct: Flags, positives: Array, interpolation: Interpolation = AREA
) -> Floats:
    """Return each class's AP, from its rows in `ranking`, which has the most confident first.

    `correct` flags the rows that are true positives, and `positives` counts each class's objects.
    """
    pairs = zip(ranking, positives, strict=True)
    return np.array([average_precision(correct[rows], n, interpolation) for rows, n in pairs])


class ClassAps:
    """Computes the AP of all classes at once. `positives` counts each class's objects."""

    def __init__(self, rule: Interpolation, positives: Ints) -> None:
        self._rule, self._positives = rule, positives
        self._sampled_hit = np.array([rule.sampled_hits(e) for e in positives if rule.recalls])

    def __call__(self, label: Ints, false_before: Ints, false_count: Ints) -> tuple[Floats, Floats]:
        """Return each class's AP (NaN without objects), and each hit's interpolated precision.

        `label` and `false_before` are (true positives,), sorted by class and rank: the class, and
        how many of its false positives rank higher. `false_count` counts each class's in all.
        """
        rule, positives = self._rule, self._positives
        first_hit = np.searchsorted(label, np.arange(len(positives) + 1))
        found, so_far = np.diff(first_hit), np.arange(1, len(label) + 1) - first_hit[label]
        # The offset keeps the classes apart in one envelope.
        best: Array = envelope(so_far / (so_far + false_before) - 2 * label) + 2 * label
        if not rule.recalls:
            return ratio(np.bincount(label, best, len(found)), positives), best
        # A recall that is never reached takes the appended 0.
        is_reached = self._sampled_hit < found[:, None]
        points = np.where(is_reached, first_hit[:-1, None] + self._sampled_hit, -1)
        aps = rule.integral(np.append(best, 0)[points])
        aps += rule.slope_area(found, positives, found + false_count)
        aps[positives == 0] = np.nan
        return aps, best


def mean_of_scored(scores: Floats) -> float:
    """Return the mean without the NaNs of classes that lack ground truth. NaN if all are NaN."""
    scored = scores[~np.isnan(scores)]
    return float(scored.mean()) if len(scored) else float("nan")


@dataclass(frozen=True, eq=False)
class Curve:
    """A precision-recall curve, with one point after each ranked detection."""

    recall: Floats
    precision: Floats
    confidence: Floats

    @classmethod
    def of(cls, correct: Flags, confidence: Floats, positives: int) -> "Curve":
        """Build one class's curve from its ranked detections and its number of objects."""
        found = np.cumsum(correct)
        return cls(found / max(positives, 1), found / np.arange(1, len(found) + 1), confidence)

    def at(self, confidence: float) -> tuple[float, float] | None:
        """Return recall and precision at a confidence threshold, or None if it keeps nothing."""
        count = len(self.confidence) - int(np.searchsorted(self.confidence[::-1], confidence))
        if not count:
            return None
        return float(self.recall[count - 1]), float(self.precision[count - 1])

    def outline(self, points: int = 400) -> tuple[Floats, Floats]:
        """Return up to `points` recalls and the interpolated precision at each, for drawing."""
        steps = np.flatnonzero(first_of_runs(self.recall))
        if len(steps) > points:
            steps = steps[np.linspace(0, len(steps) - 1, points).astype(int)]
        return self.recall[steps], envelope(self.precision)[steps]


@dataclass(frozen=True, eq=False)
class Ranked:
    """Ranked detections or tracks, with the unit (image or video) that each belongs to."""

    ranking: list[Ints]
    """For each class, its rows from the most confident down."""
    correct: Flags
    """Whether each row is a true positive, shape (rows,)."""
    unit: Ints
    """Each row's image or video, shape (rows,)."""
    gt_unit: Ints
    """Each ground-truth object's image or video, shape (objects,)."""
    gt_label: Ints
    """Each ground-truth object's class, shape (objects,)."""
    interpolation: Interpolation = AREA

    @lazy
    def positives(self) -> Ints:
        """The number of ground-truth objects of each class, shape (classes,)."""
        return np.bincount(self.gt_label, minlength=len(self.ranking))

    def precisions(self) -> Floats:
        """Return each class's AP, shape (classes,), with NaN for a class without ground truth."""
        return class_precisions(self.ranking, self.correct, self.positives, self.interpolation)

    def with_outcomes(self, correct: Flags, ignored: Flags | None) -> "Ranked":
        """Return a copy with the true positives `correct`, and without the `ignored` rows."""
        ranking = [rows if ignored is None else rows[~ignored[rows]] for rows in self.ranking]
        return replace(self, ranking=ranking, correct=correct)

    def by_unit(self, unit_count: int) -> Floats:
        """Return each image's or video's mAP over its ground-truth classes, or NaN if none."""
        scores = np.full((unit_count, len(self.ranking)), np.nan)
        for label, rows in enumerate(self.ranking):
            rows = rows[stable_order(self.unit[rows])]
            bounds = np.searchsorted(self.unit[rows], np.arange(unit_count + 1))
            positives = np.bincount(self.gt_unit[self.gt_label == label])
            for unit in np.flatnonzero(positives):
                correct = self.correct[rows[bounds[unit] : bounds[unit + 1]]]
                scores[unit, label] = average_precision(
                    correct, positives[unit], self.interpolation
                )
        return np.array([mean_of_scored(row) for row in scores])
