"""Average precision when images or snippets are drawn with replacement."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.metrics.precision import Ranked, envelope, mean_of_scored
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.progress import report_again


class Verdicts(NamedTuple):
    """How ranked rows fare at one threshold of overlap. The arrays are (rows,)."""

    correct: Flags
    ignored: Flags | None = None


class _Class(NamedTuple):
    """A class's marked rows: those that are correct or ignored at some threshold."""

    units: Ints
    """(marked,)."""
    rows_up_to: Any
    """Sparse (marked, units): how many rows follow the marked one before, up to and with each."""
    hits: list[Ints]
    """For each threshold, places among the marked rows."""
    ignored: list[Ints]


class Resampler:
    """Only the hits' weights and the false weight between them matter: a sparse product.

    AP is the mean over `verdicts`, or else that of `ranked` itself.
    """

    def __init__(self, ranked: Ranked, unit_count: int, verdicts: Sequence[Verdicts] = ()) -> None:
        from scipy.sparse import csr_array

        def counts(rows: Ints, units: Ints, row_count: int) -> Any:
            ones = np.ones(len(rows), np.float32)
            return csr_array((ones, (rows, units)), (row_count, unit_count))

        verdicts = verdicts or [Verdicts(ranked.correct)]
        is_marked = np.zeros_like(ranked.correct)
        for correct, ignored in verdicts:
            is_marked |= correct if ignored is None else correct | ignored
        self._recalls = ranked.recalls
        self._gt_objects = counts(ranked.gt_label, ranked.gt_unit, len(ranked.ranking))
        self._classes: dict[int, _Class] = {}
        for label, rows in enumerate(ranked.ranking):
            if len(places := np.flatnonzero(is_marked[rows])):
                units, marked = ranked.unit[rows[: places[-1] + 1]], rows[places]
                next_marked = np.repeat(np.arange(len(places)), np.diff(places, prepend=-1))
                self._classes[label] = _Class(
                    units[places],
                    counts(next_marked, units, len(places)),
                    [np.flatnonzero(each.correct[marked]) for each in verdicts],
                    [np.flatnonzero(e is not None and e[marked]) for _, e in verdicts],
                )

    def __call__(self, draws: Array) -> tuple[Floats, Floats]:
        """The mean APs, (resamples,), and the classes', (classes, resamples).

        Each unit is drawn `draws[unit, resample]` times.
        """
        weights = draws.astype(np.float32, copy=False)
        positives = (self._gt_objects @ weights).astype(np.int64)
        scores = np.zeros(positives.shape)
        for label, own in self._classes.items():
            report_again()
            scores[label] = self._scores_of(own, draws, weights, np.maximum(positives[label], 1))
        scores[positives == 0] = np.nan
        return np.array([mean_of_scored(column) for column in scores.T]), scores

    def _scores_of(self, own: _Class, draws: Array, weights: Array, positives: Ints) -> Floats:
        # (resamples, marked), in whole numbers, along which sums run fastest.
        weight = draws[own.units].T.astype(np.int32, order="C")
        seen_up_to = _running((own.rows_up_to @ weights).T.astype(np.int32, order="C"))
        reached = None if self._recalls is None else _recalls_reached(self._recalls, positives)
        total = np.zeros(len(positives))
        for hits, ignored in zip(own.hits, own.ignored, strict=True):
            if not len(hits):
                continue
            gained, seen = weight.take(hits, 1), seen_up_to.take(hits, 1)
            if len(ignored):
                excused = np.pad(_running(weight.take(ignored, 1)), [(0, 0), (1, 0)])
                seen -= excused.take(np.searchsorted(ignored, hits), 1)
            found = _running(gained)
            precision = found.astype(np.float32) / np.maximum(seen, 1).astype(np.float32)
            # Positive floats order as their bits do, and whole numbers are compared faster.
            best = envelope(precision.view(np.int32)).view(np.float32)
            steps = gained.astype(np.float32) if reached is None else reached(found)
            total += np.einsum("rh,rh->r", best, steps)
        return total / len(own.hits) / (positives if self._recalls is None else len(self._recalls))


def _running(counts: Ints) -> Ints:
    return np.cumsum(counts, axis=1, dtype=np.int32)


def _recalls_reached(recalls: Sequence[float], positives: Ints) -> Callable[[Ints], Array]:
    """For hits found so far, (resamples, hits): how many more of the recalls each one reaches."""
    distinct, row = np.unique(positives, return_inverse=True)
    reached = np.searchsorted(recalls, np.arange(distinct[-1] + 1) / distinct[:, None], "right")
    reached[:, 0] = 0
    table, row_start = reached.astype(np.float32).ravel(), row[:, None] * reached.shape[1]

    def newly(found: Ints) -> Array:
        so_far = table.take(found + row_start)
        so_far[:, 1:] -= so_far[:, :-1]
        return so_far

    return newly
