"""The difference between two runs, and whether it is statistically significant."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import Facet, outcome_facet
from ilsvrc_core.analysis.insights.change_examples import BROKEN, CHANGES, FIXED, NOTICEABLE
from ilsvrc_core.analysis.insights.changes import explain_change
from ilsvrc_core.analysis.insights.insight import Insights
from ilsvrc_core.analysis.outcome_table import CLASS, OUTCOME, OutcomeTable, Query, query
from ilsvrc_core.analysis.table import COUNT, Column, FilledColumn, Table
from ilsvrc_core.data.boxes import corners_of
from ilsvrc_core.metrics.significance import (
    ERROR_RATE,
    Test,
    accuracy_test,
    jackknife_test,
    least_p_value,
)
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, finite_or_none, when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.run_summary import Jackknife, RunSummary


class Change(NamedTuple):
    """A difference between two runs, with its 95% confidence interval and significance test."""

    value: float
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    """The p-value of this difference alone, not corrected for multiple comparisons."""
    is_real: bool = False
    """Whether the difference is significant, after correcting for multiple comparisons."""
    is_too_few: bool = False
    """Whether the runs differ on too few images or videos for the test to be significant."""
    differing: float = 0
    """The number of images or videos on which the runs differ. The jackknife estimates it."""

    def as_gain(self, metric: Metric) -> "Change":
        """Return this change with its sign set so that a positive value is an improvement."""
        if not metric.is_error:
            return self
        # Subtracting from 0 gives no negative zero.
        return self._replace(value=0 - self.value, low=0 - self.high, high=0 - self.low)

    @property
    def shown(self) -> tuple[float, float, float]:
        """The difference and its interval, for a table. The bounds are NaN if `is_too_few`."""
        return (self.value, math.nan, math.nan) if self.is_too_few else self[:3]

    @property
    def in_words(self) -> str:
        """Whether the difference is significant, as a word or two for a table cell."""
        if math.isnan(self.p_value) or not self.differing:
            return "–"
        return "too few" if self.is_too_few else "yes" if self.is_real else "unsure"

    def to_json(self) -> dict[str, Any]:
        """Return the difference, its interval and its test, with None in place of NaN."""
        keys = "difference", "low", "high", "p_value"
        numbers = dict(zip(keys, map(finite_or_none, self[:4]), strict=True))
        return numbers | {"real": self.is_real, "too_few": self.is_too_few}


def _changes(values: Array, test: Test, level: float) -> list[Change]:
    is_real = test.p_value <= level
    is_too_few = ~is_real & (test.differing > 0) & (least_p_value(test.differing) > level)
    columns = (values, test.low, test.high, test.p_value, is_real, is_too_few, test.differing)
    rows = zip(*(np.atleast_1d(each).tolist() for each in columns), strict=True)
    return [Change(*row) if math.isfinite(row[0]) else Change(row[0]) for row in rows]


def _class_differences(old: Jackknife, new: Jackknife) -> Array:
    """(classes, groups): each class's change with each group left out, or 0 if nothing is left."""
    return np.nan_to_num(new.classes - old.classes)


@dataclass(frozen=True, eq=False)
class Difference:
    """The difference from the old run, A, to the new run, B."""

    old: RunSummary
    new: RunSummary
    old_name: str
    new_name: str
    handicap: str
    """A clause on why one of the runs cannot be compared fairly, or "" if both can."""
    run_count: int = 2
    """The number of runs compared in all. The Bonferroni correction counts every pair of them."""

    @lazy
    def overall(self) -> Change:
        """The change in the main metric, B minus A. For an error rate, negative is better."""
        old, new = self.old, self.new
        value = new.headline - old.headline
        if self.handicap:
            return Change(value)
        level = ERROR_RATE / max(math.comb(self.run_count, 2), 1)
        if old.jackknife and new.jackknife:
            left_out = np.nan_to_num(new.jackknife.headline - old.jackknife.headline)
            is_scored = np.isfinite(old.class_scores)
            if is_scored.any() and math.isclose(old.headline, old.class_scores[is_scored].mean()):
                # A class that is left out keeps its place in the mean, and adds nothing to it.
                left_out = _class_differences(old.jackknife, new.jackknife)[is_scored].mean(axis=0)
            test = jackknife_test(np.array(value), left_out, np.array(old.unit_count), level)
        else:
            fixed, broken, total = self._images_by_class.sum(axis=1)
            # An error rate rises with each image that B gets wrong and A got right.
            rises, falls = (broken, fixed) if old.metric.is_error else (fixed, broken)
            test = accuracy_test(rises, falls, total, level)
        return _changes(np.array(value), test, level)[0]

    @lazy
    def classes(self) -> list[Change]:
        """The change in each class's score, with a Bonferroni correction for the class count."""
        old, new = self.old, self.new
        values = new.class_scores - old.class_scores
        if self.handicap:
            return list(map(Change, values.tolist()))
        level = ERROR_RATE / max(int(np.isfinite(values).sum()), 1)
        if old.jackknife and new.jackknife:
            left_out = _class_differences(old.jackknife, new.jackknife)
            test = jackknife_test(values, left_out, old.jackknife.units_by_class, level)
        else:
            fixed, broken, total = self._images_by_class
            test = accuracy_test(fixed, broken, total, level)
        return _changes(values, test, level)

    @lazy
    def _images_by_class(self) -> Ints:
        """(3, classes): for an accuracy, the images that B fixed, that B broke, and in all."""
        change = self.new.gt_objects.score - self.old.gt_objects.score
        label = self.old.gt_objects.label
        kinds, class_count = (change > 0, change < 0, ~np.isnan(change)), len(self.old.class_scores)
        return np.array([np.bincount(label[each], minlength=class_count) for each in kinds])

    @lazy
    def words(self) -> str:
        """Sentences on which run is better, by how much, and whether that is significant."""
        if self.handicap:
            return f"{self.handicap}, so the two runs cannot be compared fairly."
        sentences = f"{self._verdict} {self._size}"
        for name, run in ((self.old_name, self.old), (self.new_name, self.new)):
            if run.unrepaired:
                sentences = f"Repair {name} first. {run.unrepaired} As written: {sentences}"
        return sentences

    @property
    def _scored(self) -> str:
        return counted(
            self.old.unit_count, "video" if self.old.dataset.images.is_video else "image"
        )

    @property
    def _verdict(self) -> str:
        gain, old, new = self.overall.as_gain(self.old.metric), self.old_name, self.new_name
        if gain.is_real:
            how = "better" if gain.value > 0 else "worse"
            return f"{new} is {how} than {old}, and the difference is significant."
        if gain.is_too_few:
            few = f"{gain.differing:,.0f} of {self._scored}"
            few += ", which is too few to tell which is better."
            # The jackknife counts how many units carry the difference, not how many differ at all.
            if self.old.jackknife and self.old.unit_count > 1:
                return f"Most of the difference between {new} and {old} comes from about {few}"
            return f"{new} and {old} differ on {few}"
        return f"The difference between {new} and {old} could be due to chance."

    @property
    def _size(self) -> str:
        change, metric = self.overall, self.old.metric
        if not change.value:
            return f"{metric.title} is the same on the {self._scored}."
        moved, amount = metric.wording.moved(change.as_gain(metric).value), metric.wording.number
        if change.is_too_few or math.isnan(change.low):
            return f"{moved}."
        among = when(self.run_count > 2, f", corrected for {self.run_count:,} runs")
        return (
            f"{moved} on {self._scored}. The 95% interval of the change is "
            f"{amount(change.low, '+')} to {amount(change.high, '+')}{among}."
        )

    @lazy
    def insights(self) -> Insights:
        """The parts of the change in the main metric, the largest first."""
        if self.handicap or not math.isfinite(self.overall.value):
            return Insights()
        old, new, metric = self.old.find_errors(), self.new.find_errors(), self.old.metric
        if not old or not new:
            return Insights()
        change = self.overall.as_gain(metric)
        return explain_change(old, new, change.value, metric.wording, is_real=change.is_real)

    @lazy
    def changes(self) -> OutcomeTable:
        """The ground-truth items on which B is noticeably better or worse, largest change first."""
        before, after = self.old.gt_objects, self.new.gt_objects
        # Runs that are scored on different images may list different objects.
        is_same_list = np.array_equal(before.image, after.image)
        change = after.score - before.score if is_same_list else np.zeros(len(before.image))
        moved = np.flatnonzero(np.abs(change) >= NOTICEABLE)
        moved = moved[np.argsort(-np.abs(change[moved]), kind="stable")]
        return OutcomeTable(
            noun=before.noun,
            is_of_images=before.is_of_images,
            spans_frames=before.spans_frames,
            image=before.image[moved],
            # The two runs' scenes number their marks differently.
            mark_id=np.full(len(moved), NONE),
            facets={
                CLASS: Facet.of_names("Class", self.old.dataset.classes.names, before.label[moved]),
                OUTCOME: outcome_facet(CHANGES, np.where(change[moved] > 0, FIXED, BROKEN)),
            },
            boxes=lambda items: corners_of(before.boxes, moved[items]),
        )

    @lazy
    def table(self) -> Table:
        """A table of each class's change in score, largest first."""
        title, pattern = self.old.class_score.title, self.old.class_score.pattern
        gains, lows, highs = ([each.shown[at] for each in self.classes] for at in range(3))
        columns: list[FilledColumn] = [
            (Column("class", "Class"), self.old.dataset.classes.names),
            (Column("change", "Change", f"+{pattern}", is_gain=True), gains),
            (
                Column("real", "Significant", short_title="Signif."),
                [each.in_words for each in self.classes],
            ),
            *(
                (Column(each.key, each.title, COUNT), self.changes.outcome_counts[:, code].tolist())
                for code, each in enumerate(CHANGES)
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
        outcome_of_key = {outcome.key: code for code, outcome in enumerate(CHANGES)}

        def link(row: int, key: str) -> Query:
            return query(label=row, outcome=outcome_of_key.get(key))

        heading = f"Classes that changed most: {title}"
        table = Table.from_columns("classes_that_moved_most", heading, columns, link)
        return table.take(np.argsort(-np.abs(gains), kind="stable").tolist())

    def to_json(self) -> dict[str, Any]:
        """Return an item of `differences` in `ilsvrc compare --json`, without `from` and `to`."""
        fixed, broken = self.changes.outcome_totals.tolist()
        return {
            "metric": self.old.metric.key,
            **self.overall.to_json(),
            "message": self.words,
            "insights": self.insights.to_json(),
            "fixed": fixed,
            "broken": broken,
            "classes": [each.to_json() for each in self.classes],
        }
