"""What changes from one entry to another, and whether that is more than chance."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.metrics.boxes import corners_of
from ilsvrc_core.model.facets import Facet, Outcome, outcome_facet
from ilsvrc_core.model.ledger import CLASS, OUTCOME, Ledger, Query, query
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.model.sheet import COUNT, Column, FilledColumn, Sheet
from ilsvrc_core.support.arrays import NONE, Array
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, figure, finite_or_none, when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.standing import Standing

FIXED, BROKEN = range(2)
_OUTCOMES = (Outcome("fixed", "Fixed", Tone.CORRECT), Outcome("broken", "Broken", Tone.FALSE))
_NOTICEABLE = 0.01
_FEW_UNITS = 20


class Interval(NamedTuple):
    """A value or a difference, and the range that holds the middle 95% of its resamples."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: Array) -> "Interval":
        """From `resampled` values of shape (resamples,). Too many NaNs give NaN bounds."""
        known = resampled[~np.isnan(resampled)]
        # A class that resamples often miss is in under five images or snippets: too few to judge.
        is_enough = len(known) > 0.99 * len(resampled)
        low, high = np.quantile(known, [0.025, 0.975]) if is_enough else (np.nan, np.nan)
        return cls(float(value), float(low), float(high))

    @property
    def is_real(self) -> bool:
        """Whether the interval lies wholly on one side of zero."""
        return self.low > 1e-12 or self.high < -1e-12

    def as_gain(self, metric: Metric) -> "Interval":
        """A difference in this metric, with the sign under which more is better."""
        # Subtracting from 0 gives no negative zero.
        return Interval(0 - self.value, 0 - self.high, 0 - self.low) if metric.is_error else self

    def to_json(self) -> dict[str, Any]:
        """The difference, its bounds and `real`, with null for NaN."""
        bounds = dict(zip(("difference", "low", "high"), map(finite_or_none, self), strict=True))
        return bounds | {"real": self.is_real}


@dataclass(frozen=True, eq=False)
class Difference:
    """From the old entry, A, to the new one, B."""

    old: Standing
    new: Standing
    old_name: str
    new_name: str
    partial_name: str
    """That of the one which is scored on fewer images, if either is."""

    @lazy
    def overall(self) -> Interval:
        """Of the headline figure, as it is: for an error, less is better."""
        old, new = self.old, self.new
        return self._interval(new.headline - old.headline, new.resampled - old.resampled)

    @lazy
    def classes(self) -> list[Interval]:
        """Of each class's score."""
        old, new = self.old, self.new
        resampled = new.resampled_classes - old.resampled_classes
        return list(map(self._interval, new.class_scores - old.class_scores, resampled))

    def _interval(self, difference: float, resampled: Array) -> Interval:
        return Interval.of(difference, resampled * np.nan if self.partial_name else resampled)

    @lazy
    def words(self) -> str:
        """Which is better, by how much, and how surely."""
        if self.partial_name:
            return (
                f"{self.partial_name} does not answer every image, so the two cannot be "
                "compared fairly."
            )
        metric, old, new = self.old.figures[0][0], self.old_name, self.new_name
        interval = self.overall.as_gain(metric)
        if interval.is_real:
            how = "better" if interval.value > 0 else "worse"
            verdict = f"{new} is {how} than {old}, and the difference is real."
        else:
            verdict = f"The difference between {new} and {old} could be chance."
        for name, entry in ((old, self.old), (new, self.new)):
            if entry.unrepaired:
                verdict = f"Repair {name} first. {entry.unrepaired} As written: {verdict}"

        images = self.old.dataset.images
        unit = "snippet" if images.is_video else "image"
        gain, low, high = (figure(each, f"+{metric.pattern}") for each in interval)
        caution = when(images.unit_count < _FEW_UNITS, f" So few {unit}s make it rough.")
        measured_as = (
            f", as a fall in {metric.title}," if metric.is_error else f" in {metric.title}"
        )
        return (
            f"{verdict} The gain{measured_as} is {gain}, with a 95% interval from "
            f"{low} to {high} "
            f"over {len(self.old.resampled):,} resamples of "
            f"{counted(images.unit_count, unit)}.{caution}"
        )

    @lazy
    def changes(self) -> Ledger:
        """The truths that B does noticeably better or worse on, the most moved first."""
        before = self.old.truths
        change = self.new.truths.score - before.score
        moved = np.flatnonzero(np.abs(change) >= _NOTICEABLE)
        moved = moved[np.argsort(-np.abs(change[moved]), kind="stable")]
        return Ledger(
            noun=before.noun,
            is_of_images=before.is_of_images,
            spans_frames=before.spans_frames,
            image=before.image[moved],
            # The two entries' scenes number their marks differently.
            mark_id=np.full(len(moved), NONE),
            facets={
                CLASS: Facet.of_names("Class", self.old.dataset.classes.names, before.label[moved]),
                OUTCOME: outcome_facet(_OUTCOMES, np.where(change[moved] > 0, FIXED, BROKEN)),
            },
            boxes=lambda items: corners_of(before.boxes, moved[items]),
        )

    @lazy
    def sheet(self) -> Sheet:
        """The classes, those that moved most first."""
        title, pattern = self.old.class_score.title, self.old.class_score.pattern
        gains, lows, highs = map(list, zip(*self.classes, strict=True))
        columns: list[FilledColumn] = [
            (Column("class", "Class"), self.old.dataset.classes.names),
            (Column("change", "Change", f"+{pattern}", is_gain=True), gains),
            (Column("real", "Real"), list(map(is_real_in_words, self.classes))),
            *(
                (Column(each.key, each.title, COUNT), self.changes.outcome_counts[:, code].tolist())
                for code, each in enumerate(_OUTCOMES)
            ),
            (Column("low", "95% from", f"+{pattern}", is_minor=True, is_gain=True), lows),
            (Column("high", "95% to", f"+{pattern}", is_minor=True, is_gain=True), highs),
            (
                Column("old", f"A: {title}", pattern, short_title="A"),
                self.old.class_scores.tolist(),
            ),
            (
                Column("new", f"B: {title}", pattern, short_title="B"),
                self.new.class_scores.tolist(),
            ),
        ]
        outcome_of_key = {outcome.key: code for code, outcome in enumerate(_OUTCOMES)}

        def link(row: int, key: str) -> Query:
            return query(label=row, outcome=outcome_of_key.get(key))

        sheet = Sheet.from_columns(
            "classes_that_moved_most", f"Classes that moved most: {title}", columns, link
        )
        return sheet.take(np.argsort(-np.abs(gains), kind="stable").tolist())

    def to_json(self) -> dict[str, Any]:
        """One of the `differences` of `ilsvrc compare --json`, but for the entries' places."""
        fixed, broken = self.changes.outcome_totals.tolist()
        return {
            "metric": self.old.figures[0][0].key,
            **self.overall.to_json(),
            "message": self.words,
            "fixed": fixed,
            "broken": broken,
            "classes": [interval.to_json() for interval in self.classes],
        }


def is_real_in_words(interval: Interval) -> str:
    """Yes, no, or a dash where there is no interval."""
    if math.isnan(interval.low):
        return "–"
    return "yes" if interval.is_real else "no"
