"""Choosing a confidence threshold: over all classes, and for each."""

from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    OUTCOME,
    OutcomeTable,
    Query,
    query,
)
from ilsvrc_core.analysis.table import COUNT, THRESHOLD_PATTERN, Column, Table
from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.metrics.precision import for_each_class
from ilsvrc_core.metrics.thresholds import OperatingPoint, Sweep
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import finite_or_none


class Goal(NamedTuple):
    """What a threshold is chosen for: the best F1, unless a precision or a recall is given."""

    precision: float | None = None
    recall: float | None = None

    def point_of(self, sweep: Sweep) -> OperatingPoint | None:
        """The cut that meets it, if any does."""
        if self.precision is not None:
            return sweep.for_precision(self.precision)
        return sweep.best_f1() if self.recall is None else sweep.for_recall(self.recall)

    @property
    def title(self) -> str:
        """Such as "90% precision"."""
        if self.precision is not None:
            return f"{self.precision * 100:g}% precision"
        return "the best F1" if self.recall is None else f"{self.recall * 100:g}% recall"


class Thresholds:
    """The cuts of a ledger. Ignored predictions count neither way."""

    def __init__(self, outcome_table: OutcomeTable, image_count: int) -> None:
        self._outcome_table, self._image_count = outcome_table, image_count
        outcome = outcome_table.facets[OUTCOME]
        self._is_correct, self._is_false, is_missed = (
            outcome.codes == outcome.tones.index(each)
            for each in (Tone.CORRECT, Tone.WRONG, Tone.MISSED)
        )
        self._is_gt = self._is_correct | is_missed
        self.overall = self._sweep(slice(None))

    def _sweep(self, items: Ints | slice) -> Sweep:
        confidence = self._outcome_table.measures[CONFIDENCE][items]
        correct, false = (confidence[each[items]] for each in (self._is_correct, self._is_false))
        return Sweep(correct, false, int(self._is_gt[items].sum()))

    @lazy
    def _by_class(self) -> list[Sweep]:
        classes = self._outcome_table.facets[CLASS]
        return for_each_class(
            self._sweep, classes.codes, classes.codes != NONE, len(classes.values)
        )

    def metric_values(self, point: OperatingPoint) -> list[MetricValue]:
        """What to say of one cut over all classes."""
        false_rate = point.false / max(self._image_count, 1)
        return [
            MetricValue("precision", "Precision", point.precision, ".1%"),
            MetricValue("recall", "Recall", point.recall, ".1%"),
            MetricValue("f1", "F1", point.f1),
            MetricValue("false_per_image", "False per image", false_rate, ".3g"),
        ]

    def point_json(self, point: OperatingPoint | None) -> dict[str, Any] | None:
        """A cut with its counts and figures."""
        if point is None:
            return None
        values = point._asdict() | {each.key: each.value for each in self.metric_values(point)}
        return {key: finite_or_none(v) if isinstance(v, float) else v for key, v in values.items()}

    def class_table(self, confidence: float, goal: Goal) -> Table:
        """Each class at the common cut, and the cut that would meet the goal for it alone."""
        rows, common = [], finite_or_none(confidence)
        for name, sweep in zip(
            self._outcome_table.facets[CLASS].values, self._by_class, strict=True
        ):
            at, own = sweep.at(confidence), goal.point_of(sweep)
            alone = [own.confidence, own.precision, own.recall, own.f1] if own else [None] * 4
            rows.append([name, at.precision, at.recall, at.f1, *at[1:], *alone, common])
        columns = [
            Column("name", "Class"),
            Column("precision", "Precision", ".1%"),
            Column("recall", "Recall", ".1%"),
            Column("f1", "F1", ".3f"),
            *(Column(key, key.capitalize(), COUNT) for key in OperatingPoint._fields[1:]),
            Column("own_confidence", "Own threshold", THRESHOLD_PATTERN),
            Column("own_precision", "Its precision", ".1%", is_minor=True),
            Column("own_recall", "Its recall", ".1%", is_minor=True),
            Column("own_f1", "Its F1", ".3f", is_minor=True),
            Column("confidence", "Common threshold", THRESHOLD_PATTERN, is_minor=True),
        ]
        outcomes = self._outcome_table.facets[OUTCOME].keys

        def link(row: int, key: str) -> Query:
            return query(label=row, outcome=outcomes.index(key) if key in outcomes else None)

        where = (
            "with every prediction"
            if confidence == -np.inf
            else f"from {confidence:{THRESHOLD_PATTERN}}"
        )
        title = f"Classes {where}, and their own thresholds for {goal.title}"
        return Table("thresholds", title, columns, rows, link)

    @property
    def unofficial_metric(self) -> UnofficialMetric:
        """The best F1 and its cut."""
        best = self.overall.best_f1()
        return UnofficialMetric(
            key="best-f1",
            title="Best F1",
            why="At the one best confidence threshold, with all classes pooled.",
            metric_values=[
                MetricValue("best_f1", "Best F1", best.f1 if best else 0.0),
                MetricValue(
                    "best_f1_confidence",
                    "Its threshold",
                    best.confidence if best else np.nan,
                    THRESHOLD_PATTERN,
                ),
            ],
        )
