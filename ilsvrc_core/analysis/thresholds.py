"""Choosing a confidence threshold, for all classes together and for each class."""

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
from ilsvrc_core.metrics.precision import Curve, for_each_class
from ilsvrc_core.metrics.thresholds import OperatingPoint, Sweep
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import finite_or_none


class Goal(NamedTuple):
    """What a threshold is chosen for: the best F1, unless a precision or a recall is given."""

    precision: float | None = None
    recall: float | None = None

    def point_of(self, sweep: Sweep) -> OperatingPoint | None:
        """Return the operating point that meets the goal, or None if there is none."""
        if self.precision is not None:
            return sweep.for_precision(self.precision)
        return sweep.best_f1() if self.recall is None else sweep.for_recall(self.recall)

    @property
    def title(self) -> str:
        """The goal in words, such as "90% precision"."""
        if self.precision is not None:
            return f"{self.precision * 100:g}% precision"
        return "the best F1" if self.recall is None else f"{self.recall * 100:g}% recall"


class Thresholds:
    """Precision and recall at each confidence threshold. Ignored predictions are not counted."""

    def __init__(self, outcome_table: OutcomeTable, meaning: str, image_count: int) -> None:
        self.meaning = meaning
        """A sentence on what the threshold decides, or "" if it just drops weak predictions."""
        self._outcome_table, self._image_count = outcome_table, image_count
        outcome = outcome_table.facets[OUTCOME]
        self._is_tp, self._is_fp, is_missed = (
            outcome.codes == outcome.tones.index(each)
            for each in (Tone.CORRECT, Tone.WRONG, Tone.MISSED)
        )
        self._is_gt = self._is_tp | is_missed
        self.overall = self._sweep(slice(None))

    def _sweep(self, items: Ints | slice) -> Sweep:
        confidence = self._outcome_table.measures[CONFIDENCE][items]
        tp, fp = (confidence[each[items]] for each in (self._is_tp, self._is_fp))
        return Sweep(tp, fp, int(self._is_gt[items].sum()))

    @lazy
    def _by_class(self) -> list[Sweep]:
        classes = self._outcome_table.facets[CLASS]
        return for_each_class(
            self._sweep, classes.codes, classes.codes != NONE, len(classes.values)
        )

    @lazy
    def overall_curve(self) -> Curve:
        """The precision-recall curve of all classes together."""
        return Curve(
            self.overall.recall, self.overall.precision, self.overall.confidence_thresholds
        )

    def metric_values(self, point: OperatingPoint) -> list[MetricValue]:
        """Return the precision, recall, F1 and false positives per image of an operating point."""
        fp_per_image = point.false / max(self._image_count, 1)
        return [
            MetricValue("precision", "Precision", point.precision, ".1%"),
            MetricValue("recall", "Recall", point.recall, ".1%"),
            MetricValue("f1", "F1", point.f1),
            MetricValue("false_per_image", "FP per image", fp_per_image, ".3g"),
        ]

    def point_json(self, point: OperatingPoint | None) -> dict[str, Any] | None:
        """Return an operating point's threshold, counts and metrics for JSON. None gives None."""
        if point is None:
            return None
        values = point._asdict() | {each.key: each.value for each in self.metric_values(point)}
        return {key: finite_or_none(v) if isinstance(v, float) else v for key, v in values.items()}

    def class_table(self, confidence: float, goal: Goal) -> Table:
        """Return a table of each class's metrics at `confidence`, and at its own threshold.

        A class's own threshold is the one that meets `goal` for that class alone.
        """
        rows, common = [], finite_or_none(confidence)
        for name, sweep in zip(
            self._outcome_table.facets[CLASS].values, self._by_class, strict=True
        ):
            at, best = sweep.at(confidence), goal.point_of(sweep)
            alone = [best.confidence, best.precision, best.recall, best.f1] if best else [None] * 4
            rows.append([name, at.precision, at.recall, at.f1, *at[1:], *alone, common])
        columns = [
            Column("name", "Class"),
            Column("precision", "Precision", ".1%"),
            Column("recall", "Recall", ".1%"),
            Column("f1", "F1", ".3f"),
            Column("correct", "TP", COUNT),
            Column("false", "FP", COUNT),
            Column("missed", "Missed", COUNT),
            Column("own_confidence", "Class threshold", THRESHOLD_PATTERN),
            Column("own_precision", "Precision there", ".1%", is_minor=True),
            Column("own_recall", "Recall there", ".1%", is_minor=True),
            Column("own_f1", "F1 there", ".3f", is_minor=True),
            Column("confidence", "Common threshold", THRESHOLD_PATTERN, is_minor=True),
        ]
        outcomes = self._outcome_table.facets[OUTCOME].keys

        def link(row: int, key: str) -> Query:
            return query(label=row, outcome=outcomes.index(key) if key in outcomes else None)

        where = (
            "without a threshold"
            if confidence == -np.inf
            else f"at threshold {confidence:{THRESHOLD_PATTERN}}"
        )
        title = f"Classes {where}, and each class's threshold for {goal.title}"
        return Table("thresholds", title, columns, rows, link)

    @property
    def unofficial_metric(self) -> UnofficialMetric:
        """The best F1 and the confidence threshold that gives it."""
        best = self.overall.best_f1()
        return UnofficialMetric(
            key="best-f1",
            title="Best F1",
            why="Computed over all classes together, at the confidence threshold with the best F1.",
            metric_values=[
                MetricValue("best_f1", "Best F1", best.f1 if best else 0.0),
                MetricValue(
                    "best_f1_confidence",
                    "Best-F1 threshold",
                    best.confidence if best else np.nan,
                    THRESHOLD_PATTERN,
                ),
            ],
        )
