"""Several entries for one task, side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.metrics.boxes import Corners
from ilsvrc_core.model.facets import Facet, Outcome, outcome_facet
from ilsvrc_core.model.ledger import CLASS, OUTCOME, Ledger, Query, query
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.model.sheet import COUNT, Column, FilledColumn, Sheet
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.support.errors import InspectorError, MissingTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import counted, figure, finite_or_none, when
from ilsvrc_core.workflows.evaluation import Evaluation

RESAMPLES = 1000
FIXED, BROKEN = range(2)

_OUTCOMES = (Outcome("fixed", "Fixed", Tone.CORRECT), Outcome("broken", "Broken", Tone.FALSE))
_RESAMPLES_AT_ONCE = 25
_NOTICEABLE = 0.01
_FEW_UNITS = 20


class Interval(NamedTuple):
    """A difference, and the range that holds the middle 95% of its resamples."""

    difference: float
    low: float
    high: float

    @classmethod
    def of(cls, difference: float, resampled: Floats) -> "Interval":
        """From `resampled` differences of shape (resamples,). Too many NaNs give NaN bounds."""
        known = resampled[~np.isnan(resampled)]
        # A class that resamples often miss is in under five images or snippets: too few to judge.
        is_enough = len(known) > 0.99 * len(resampled)
        low, high = np.quantile(known, [0.025, 0.975]) if is_enough else (np.nan, np.nan)
        return cls(float(difference), float(low), float(high))

    @property
    def is_real(self) -> bool:
        """Whether the interval lies wholly on one side of zero."""
        return self.low > 1e-12 or self.high < -1e-12

    def to_json(self) -> dict[str, Any]:
        """The difference, its bounds and `real`, with null for NaN."""
        return {key: finite_or_none(value) for key, value in self._asdict().items()} | {
            "real": self.is_real
        }


@dataclass(frozen=True, eq=False)
class Difference:
    """What changes from one entry to another."""

    overall: Interval
    classes: list[Interval]
    words: str
    changes: Ledger
    """The truths that were fixed or broken."""
    sheet: Sheet
    """The classes, those that moved most first."""


def _scored_images(entry: Evaluation) -> Flags:
    """(images,): those on which an entry's score rests."""
    image_count = len(entry.dataset.images)
    if entry.lacks_images:
        return np.bincount(entry.result.covered(), minlength=image_count) > 0
    return entry.only.kept if entry.only else np.ones(image_count, bool)


class Comparison:
    """Two or more scored entries of one task: their ranks, and their differences by bootstrap."""

    def __init__(
        self, entries: Sequence[Evaluation], seed: int = 0, resamples: int = RESAMPLES
    ) -> None:
        if len(entries) < 2:
            raise InspectorError("A comparison needs at least two submissions.")
        first, self.names = entries[0], entry_names(entries)
        for name, entry in zip(self.names, entries, strict=True):
            if not entry.has_score:
                raise MissingTruthError(f"{name} cannot be scored. {entry.result.missing_truth}")
            if entry.task_definition is not first.task_definition:
                raise InspectorError(
                    f"{name} is a {entry.task} file, but {self.names[0]} is {first.task}."
                )
            if (
                entry.dataset is not first.dataset
                and entry.dataset.images.keys != first.dataset.images.keys
            ):
                raise InspectorError(f"{name} and {self.names[0]} are for different images.")
        self.entries, self._seed, self._resamples = entries, seed, resamples
        self.metric = first.figures[0][0]
        snippets = first.dataset.images.snippets
        self._unit, self._unit_count = (
            ("snippet", len(snippets.names)) if snippets else ("image", len(first.dataset.images))
        )

    @lazy
    def comparable(self) -> list[bool]:
        """For each entry, whether it can be ranked: not if it is scored on fewer images.

        Entries that are all scored on the very same part of the list can be.
        """
        scored = list(map(_scored_images, self.entries))
        in_any = np.logical_or.reduce(scored)
        return [
            math.isfinite(entry.metrics[self.metric.key]) and np.array_equal(images, in_any)
            for entry, images in zip(self.entries, scored, strict=True)
        ]

    @lazy
    def classes_won(self) -> list[int]:
        """For each entry, the classes in which none beats it. A tie counts for all in it."""
        scores = np.nan_to_num([entry.result.class_scores for entry in self.entries], nan=-1)
        scores[np.logical_not(self.comparable)] = -1
        return ((scores >= scores.max(axis=0) - 1e-12) & (scores >= 0)).sum(axis=1).tolist()

    @lazy
    def ranks(self) -> list[int | None]:
        """Each entry's rank from 1, shared on a tie; None if it is not comparable."""
        sign = -1 if self.metric.is_error else 1
        by_score = [sign * entry.metrics[self.metric.key] for entry in self.entries]
        standings = self.classes_won if self.entries[0].task_definition.won_by_classes else by_score
        rivals = list(compress(standings, self.comparable))
        return [
            1 + sum(other > standing for other in rivals) if is_comparable else None
            for standing, is_comparable in zip(standings, self.comparable, strict=True)
        ]

    @property
    def sheet(self) -> Sheet:
        """A row for each entry, with its rank, figures, classes won and verdict."""
        metrics = [metric for metric, _ in self.entries[0].figures if not metric.is_minor]
        columns = [
            Column("entry", "Entry"),
            Column("rank", "Rank", "d"),
            *(Column(m.key, m.title, m.pattern) for m in metrics),
        ]
        rows = [
            [
                name,
                rank,
                *(entry.metrics.get(each.key) for each in metrics),
                won,
                entry.verdict + when(entry.caveat, f" (score: {entry.caveat})"),
            ]
            for name, rank, entry, won in zip(
                self.names, self.ranks, self.entries, self.classes_won, strict=True
            )
        ]
        basis = (
            "classes won" if self.entries[0].task_definition.won_by_classes else self.metric.title
        )
        return Sheet(
            "entries",
            f"Entries, ranked by {basis}",
            [*columns, Column("classes_won", "Classes won", COUNT), Column("verdict", "Verdict")],
            rows,
        )

    @lazy
    def _resampled(self) -> list[tuple[Floats, Floats]]:
        """Each entry's `Result.resampled`. All are on the same draws, which pairs them."""

        def batch(start: int) -> list[tuple[Floats, Floats]]:
            random, units = np.random.default_rng([self._seed, start]), self._unit_count
            count = min(_RESAMPLES_AT_ONCE, self._resamples - start)
            drawn = [
                np.bincount(random.integers(units, size=units), minlength=units)
                for _ in range(count)
            ]
            draws: Ints = np.stack(drawn, axis=1, dtype=np.int16)
            return [entry.result.resampled(draws) for entry in self.entries]

        batches = []
        for each in thread_map(batch, range(0, self._resamples, _RESAMPLES_AT_ONCE)):
            batches.append(each)
            report("Resampling", len(batches) * _RESAMPLES_AT_ONCE / self._resamples)
        return [
            (
                np.hstack([overall for overall, _ in parts]),
                np.hstack([classes for _, classes in parts]),
            )
            for parts in zip(*batches, strict=True)
        ]

    @lazy
    def differences(self) -> list[Difference]:
        """The differences from the first entry to each of the others."""
        return [self.difference(0, second) for second in range(1, len(self.entries))]

    def difference(self, first: int, second: int) -> Difference:
        """What changes from one entry to another, given by their positions."""
        old, new = self.entries[first], self.entries[second]
        (old_overall, old_classes), (new_overall, new_classes) = (
            self._resampled[first],
            self._resampled[second],
        )
        if not self.comparable[first] or not self.comparable[second]:
            old_overall, old_classes = old_overall * np.nan, old_classes * np.nan
        overall = Interval.of(
            new.metrics[self.metric.key] - old.metrics[self.metric.key], new_overall - old_overall
        )
        moves = new.result.class_scores - old.result.class_scores
        classes = list(map(Interval.of, moves, new_classes - old_classes))
        changes = _changes(old, new)
        sheet = _class_sheet(old, new, classes, changes)
        order = np.argsort(-np.abs(moves), kind="stable").tolist()
        words = self._in_words(overall, first, second)
        return Difference(overall, classes, words, changes, sheet.take(order))

    def _in_words(self, interval: Interval, first: int, second: int) -> str:
        difference, low, high = (figure(each, f"+{self.metric.pattern}") for each in interval)
        old, new = self.names[first], self.names[second]
        if not self.comparable[first] or not self.comparable[second]:
            partial = new if self.comparable[first] else old
            return f"{partial} does not answer every image, so the two cannot be compared fairly."
        if not interval.is_real:
            verdict = f"The difference between {new} and {old} could be chance."
        else:
            better = (interval.difference < 0) == self.metric.is_error
            verdict = (
                f"{new} is {'better' if better else 'worse'} than {old}, and the difference is "
                "real."
            )
        for place in (first, second):
            entry = self.entries[place]
            mistakes = [each for each in entry.conventions if not each.is_optional]
            if mistakes and not entry.converted:
                verdict = (
                    f"Repair {self.names[place]} first. {mistakes[0].statement} As written: "
                    f"{verdict}"
                )
        units = counted(self._unit_count, self._unit)
        caution = when(self._unit_count < _FEW_UNITS, f" So few {self._unit}s make it rough.")
        return (
            f"{verdict} {self.metric.title} changes by {difference}, with a 95% interval from "
            f"{low} to {high} over {self._resamples:,} resamples of {units}.{caution}"
        )

    def to_json(self) -> dict[str, Any]:
        """What `ilsvrc compare --json` prints."""
        entries = [
            {"file": str(entry.path), **entry.to_json(), "classes_won": won, "rank": rank}
            for entry, won, rank in zip(self.entries, self.classes_won, self.ranks, strict=True)
        ]
        differences = []
        for second, each in enumerate(self.differences, 1):
            fixed, broken = each.changes.outcome_totals.tolist()
            differences.append(
                {"from": 0, "to": second, "metric": self.metric.key, **each.overall.to_json()}
                | {"message": each.words, "fixed": fixed, "broken": broken}
                | {"classes": [interval.to_json() for interval in each.classes]}
            )
        return {
            "task": self.entries[0].task,
            "split": self.entries[0].split,
            "entries": entries,
            "differences": differences,
        }


def entry_names(entries: Sequence[Evaluation]) -> list[str]:
    """A name for each entry that no other has: its file's, with folders or a number if need be."""
    return distinct_names([entry.path for entry in entries])


def _changes(old: Evaluation, new: Evaluation) -> Ledger:
    """The truths that the new entry does noticeably better or worse on, the most moved first."""
    before, after = old.result.truth_scores(), new.result.truth_scores()
    change = after.score - before.score
    moved = np.flatnonzero(np.abs(change) >= _NOTICEABLE)
    moved = moved[np.argsort(-np.abs(change[moved]), kind="stable")]

    def box(item: int) -> Corners | None:
        return before.boxes.corners(moved[item]) if before.boxes else None

    return Ledger(
        noun=before.noun,
        is_of_images=before.is_of_images,
        image=before.image[moved],
        # The two entries' scenes number their marks differently.
        mark_id=np.full(len(moved), NONE),
        facets={
            CLASS: Facet.of_names("Class", old.dataset.classes.names, before.label[moved]),
            OUTCOME: outcome_facet(_OUTCOMES, np.where(change[moved] > 0, FIXED, BROKEN)),
        },
        box=box,
    )


def _class_sheet(old: Evaluation, new: Evaluation, moves: list[Interval], changes: Ledger) -> Sheet:
    title, pattern = old.result.class_score_title, old.result.class_score_pattern
    outcome_of_key = {outcome.key: code for code, outcome in enumerate(_OUTCOMES)}
    counts: list[FilledColumn] = [
        (Column(outcome.key, outcome.title, COUNT), changes.outcome_counts[:, code].tolist())
        for code, outcome in enumerate(_OUTCOMES)
    ]
    columns: list[FilledColumn] = [
        (Column("class", "Class"), old.dataset.classes.names),
        (Column("change", "Change", f"+{pattern}"), [each.difference for each in moves]),
        (Column("real", "Real"), list(map(_is_real_in_words, moves))),
        *counts,
        (Column("low", "95% from", f"+{pattern}"), [each.low for each in moves]),
        (Column("high", "95% to", f"+{pattern}"), [each.high for each in moves]),
        (Column("old", f"A: {title}", pattern), old.result.class_scores.tolist()),
        (Column("new", f"B: {title}", pattern), new.result.class_scores.tolist()),
    ]

    def link(row: int, key: str) -> Query:
        return query(label=row, outcome=outcome_of_key.get(key))

    return Sheet.from_columns("classes_that_moved_most", "Classes that moved most", columns, link)


def _is_real_in_words(interval: Interval) -> str:
    if math.isnan(interval.low):
        return "–"
    return "yes" if interval.is_real else "no"
