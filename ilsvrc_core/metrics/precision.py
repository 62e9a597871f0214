"""Ranking detections, and average precision."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.columns import Array, Flags, Floats, Ints, first_of_runs, ratio
from ilsvrc_core.parallel import thread_map
from ilsvrc_core.progress import report


def rank_by_class(
    label: Ints, confidence: Floats, tie_break: Ints, counted: Flags, class_count: int
) -> list[Ints]:
    """Each class's counted rows by falling confidence, then `tie_break`, then row."""
    # Narrow keys get NumPy's radix sort.
    keys = label.astype(np.min_scalar_type(class_count))
    keys[~counted] = class_count
    grouped = np.argsort(keys, kind="stable")
    ends = np.cumsum(np.bincount(keys, minlength=class_count + 1))

    def rank(classes: Ints) -> list[Ints]:
        groups = (grouped[ends[each - 1] if each else 0 : ends[each]] for each in classes)
        return [_ranked(rows, confidence, tie_break) for rows in groups]

    ranking: list[Ints] = []
    for part in thread_map(rank, np.array_split(np.arange(class_count), 32)):
        report("Ranking detections", len(ranking) / class_count)
        ranking += part
    return ranking


def _ranked(rows: Ints, confidence: Floats, tie_break: Ints) -> Ints:
    # The unstable sort is several times faster, and only ties need a second look.
    falling = -confidence[rows]
    order = np.argsort(falling)
    rows = rows[order].astype(np.int32)
    first = first_of_runs(falling[order])
    tied = np.flatnonzero(~(first & np.append(first[1:], True)))
    if len(tied):
        run = np.cumsum(first[tied])
        by_row = np.argsort(rows[tied])
        ties = rows[tied][by_row]
        rows[tied] = ties[np.argsort((run[by_row] << 32) + tie_break[ties], kind="stable")]
    return rows


def envelope(precision: Floats) -> Floats:
    """The best precision at each point or beyond, along the last axis."""
    return np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]


def average_precision(correct: Flags, positives: int) -> float:
    """The area under the whole precision envelope of ranked detections; NaN without truth."""
    if not positives:
        return float("nan")
    rank = np.flatnonzero(correct) + 1
    return float(envelope(np.arange(1, len(rank) + 1) / rank).sum() / positives)


def eleven_point_precision(correct: Flags, positives: int) -> float:
    if not positives:
        return float("nan")
    rank = np.flatnonzero(correct) + 1
    found = np.arange(1, len(rank) + 1)
    # In whole numbers, since 0.1 * 3 is more than 3 / 10.
    reached = np.searchsorted(10 * found, np.arange(11) * positives)
    return float(np.append(envelope(found / rank), 0)[reached].mean())


def class_precisions(ranking: list[Ints], correct: Flags, positives: Array) -> Floats:
    pairs = zip(ranking, positives, strict=True)
    return np.array([average_precision(correct[rows], count) for rows, count in pairs])


def mean_of_scored(scores: Floats) -> float:
    """A class without truth has no score, and is left out."""
    scored = scores[~np.isnan(scores)]
    return float(scored.mean()) if len(scored) else float("nan")


@dataclass(frozen=True, eq=False)
class Curve:
    """Precision and recall after each ranked detection."""

    recall: Floats
    precision: Floats
    confidence: Floats

    @classmethod
    def of(cls, correct: Flags, confidence: Floats, positives: int) -> "Curve":
        found = np.cumsum(correct)
        return cls(found / max(positives, 1), found / np.arange(1, len(found) + 1), confidence)

    def at(self, confidence: float) -> tuple[float, float] | None:
        """Recall and precision of the detections at or above a confidence."""
        count = len(self.confidence) - int(np.searchsorted(self.confidence[::-1], confidence))
        return (float(self.recall[count - 1]), float(self.precision[count - 1])) if count else None

    def outline(self, points: int = 400) -> tuple[Floats, Floats]:
        """The envelope at no more than `points` recalls, for drawing."""
        steps = np.flatnonzero(first_of_runs(self.recall))
        if len(steps) > points:
            steps = steps[np.linspace(0, len(steps) - 1, points).astype(int)]
        return self.recall[steps], envelope(self.precision)[steps]


@dataclass(frozen=True, eq=False)
class Ranked:
    """Ranked detections or tracks, with the unit (image or snippet) that each belongs to."""

    ranking: list[Ints]
    correct: Flags
    unit: Ints
    true_unit: Ints
    true_label: Ints

    @property
    def positives(self) -> Ints:
        return np.bincount(self.true_label, minlength=len(self.ranking))

    def precisions(self) -> Floats:
        return class_precisions(self.ranking, self.correct, self.positives)

    def by_unit(self, unit_count: int) -> Floats:
        """Each unit's mean AP over the classes that it holds."""
        scores = np.full((unit_count, len(self.ranking)), np.nan)
        for label, rows in enumerate(self.ranking):
            rows = rows[np.argsort(self.unit[rows], kind="stable")]
            bounds = np.searchsorted(self.unit[rows], np.arange(unit_count + 1))
            positives = np.bincount(self.true_unit[self.true_label == label])
            for unit in np.flatnonzero(positives):
                correct = self.correct[rows[bounds[unit] : bounds[unit + 1]]]
                scores[unit, label] = average_precision(correct, positives[unit])
        return np.array([mean_of_scored(row) for row in scores])

    def resampled(self, draws: Ints) -> Floats:
        """(classes, resamples): the APs when each unit is drawn `draws[unit, resample]` times."""
        scores = np.zeros((len(self.ranking), draws.shape[1]))
        positives = np.zeros_like(scores)
        for label, rows in enumerate(self.ranking):
            positives[label] = draws[self.true_unit[self.true_label == label]].sum(axis=0)
            hits = np.flatnonzero(self.correct[rows])
            if len(hits):
                weights = draws[self.unit[rows[: hits[-1] + 1]]]
                seen = np.cumsum(weights, axis=0, dtype=np.int32)[hits]
                found = weights[hits]
                precision = np.cumsum(found, axis=0, dtype=np.int32) / np.maximum(seen, 1)
                scores[label] = (envelope(precision.T) * found.T).sum(axis=1)
        return ratio(scores, positives)
