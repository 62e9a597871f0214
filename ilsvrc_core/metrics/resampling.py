"""Average precision under the bootstrap, which draws images or videos with replacement."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.metrics.interpolation import Interpolation, envelope
from ilsvrc_core.metrics.precision import Ranked, mean_of_scored
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, stable_order
from ilsvrc_core.support.progress import report_again


class RowOutcomes(NamedTuple):
    """Which rows are true positives, and which are ignored, at one IoU threshold. Shape (rows,)."""

    correct: Flags
    ignored: Flags | None = None


class _MarkedRows(NamedTuple):
    """One class's marked rows, which are true positives or ignored at some IoU threshold."""

    units: Ints
    """The image or video of each marked row, shape (marked,)."""
    rows_up_to: Any
    """Sparse (marked + 1, units): the number of rows after the previous marked row, up to this one.
    The last entry has the remaining rows, if the interpolation depends on them."""
    hits: list[Ints]
    """For each IoU threshold, the positions of the true positives among the marked rows."""
    last_hits: list[Ints]
    """The positions among `hits` of those that no other hit follows at once. Precision rises along
    consecutive hits, so only these can be on the envelope."""
    ignored: list[Ints]


class Resampler:
    """Computes AP for many resamples of the units (images or videos) at once.

    AP depends only on the weights of the true positives and on the weight of the false positives
    between them, which is a sparse matrix product. It is averaged over the IoU thresholds, of
    which `outcomes` has one item each. Without `outcomes`, `ranked.correct` is used.
    """

    def __init__(
        self, ranked: Ranked, unit_count: int, outcomes: Sequence[RowOutcomes] = ()
    ) -> None:
        from scipy.sparse import csr_array

        def counts(units: Ints, ends: Ints) -> Any:
            """Count the units in each group of consecutive `units`, given where the groups end."""
            # A unit that repeats stays as several entries, which a matrix product adds up.
            ones, bounds = np.ones(len(units), np.float32), np.append(0, ends).astype(np.int32)
            return csr_array((ones, units.astype(np.int32), bounds), (len(ends), unit_count))

        outcomes = outcomes or [RowOutcomes(ranked.correct)]
        is_marked = np.zeros_like(ranked.correct)
        for correct, ignored in outcomes:
            is_marked |= correct if ignored is None else correct | ignored
        self._interpolation = ranked.interpolation
        self._gt_objects = counts(
            ranked.gt_unit[stable_order(ranked.gt_label)], np.cumsum(ranked.positives)
        )
        self._classes: dict[int, _MarkedRows] = {}
        for label, rows in enumerate(ranked.ranking):
            if len(places := np.flatnonzero(is_marked[rows])):
                end = len(rows) if self._interpolation.slopes_to_zero else places[-1] + 1
                units, marked = ranked.unit[rows[:end]], rows[places]
                hits: list[Ints] = [np.flatnonzero(each.correct[marked]) for each in outcomes]
                self._classes[label] = _MarkedRows(
                    units[places],
                    counts(units, np.append(places + 1, end)),
                    hits,
                    [_last_of_consecutive(places[each]) for each in hits],
                    [np.flatnonzero(e is not None and e[marked]) for _, e in outcomes],
                )

    def __call__(self, draws: Array) -> tuple[Floats, Floats]:
        """Return the mAP, shape (resamples,), and each class's AP, shape (classes, resamples).

        Each unit is drawn `draws[unit, resample]` times.
        """
        weights = draws.astype(np.float32, copy=False)
        positives = (self._gt_objects @ weights).astype(np.int64)
        scores = np.zeros(positives.shape)
        for label, class_rows in self._classes.items():
            report_again()
            scores[label] = self._scores_of(
                class_rows, draws, weights, np.maximum(positives[label], 1)
            )
        scores[positives == 0] = np.nan
        return np.array([mean_of_scored(column) for column in scores.T]), scores

    def _scores_of(
        self, class_rows: _MarkedRows, draws: Array, weights: Array, positives: Ints
    ) -> Floats:
        # Integers of shape (resamples, marked), for which cumulative sums are fastest.
        weight = draws[class_rows.units].T.astype(np.int32, order="C")
        seen_up_to = _running((class_rows.rows_up_to @ weights).T.astype(np.int32, order="C"))
        interpolation = self._interpolation
        sampled = _weight_of_steps(interpolation, positives) if interpolation.recalls else None
        total = np.zeros(len(positives))
        for hits, last, ignored in zip(
            class_rows.hits, class_rows.last_hits, class_rows.ignored, strict=True
        ):
            if not len(hits):
                continue
            found, hits = _running(weight.take(hits, 1)).take(last, 1), hits[last]
            seen, ranked_count = seen_up_to.take(hits, 1), seen_up_to[:, -1]
            if len(ignored):
                excused = np.pad(_running(weight.take(ignored, 1)), [(0, 0), (1, 0)])
                seen -= excused.take(np.searchsorted(ignored, hits), 1)
                ranked_count = ranked_count - excused[:, -1]
            precision = found.astype(np.float32) / np.maximum(seen, 1).astype(np.float32)
            # Positive floats sort like their bit patterns, and integers are compared faster.
            best = envelope(precision.view(np.int32)).view(np.float32)
            if sampled is None:
                gained = np.diff(found, axis=1, prepend=np.int32(0)).astype(np.float32)
                total += np.einsum("rh,rh->r", best, gained) / positives
            else:
                total += np.einsum("rh,rh->r", best, sampled(found))
                total += interpolation.slope_area(found[:, -1], positives, ranked_count)
        return total / len(class_rows.hits)


def _last_of_consecutive(places: Ints) -> Ints:
    """Return the positions of the rising `places` that the next integer does not follow."""
    is_last = np.ones(len(places), bool)
    is_last[:-1] = places[1:] - places[:-1] != 1
    return np.flatnonzero(is_last)


def _running(counts: Ints) -> Ints:
    return np.cumsum(counts, axis=1, dtype=np.int32)


def _weight_of_steps(interpolation: Interpolation, positives: Ints) -> Callable[[Ints], Array]:
    """Return a function that gives the weight of the samples on each true positive's step.

    The function takes the cumulative number of true positives, shape (resamples, hits).
    """
    distinct, row = np.unique(positives, return_inverse=True)
    reached = interpolation.weight_up_to(np.arange(distinct[-1] + 1) / distinct[:, None])
    table, row_start = reached.astype(np.float32).ravel(), row[:, None] * reached.shape[1]

    def newly(found: Ints) -> Array:
        so_far = table.take(found + row_start)
        so_far[:, 1:] -= so_far[:, :-1]
        return so_far

    return newly
