"""The panel of the Scores page for choosing the confidence threshold."""

import math

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSpinBox, QWidget

from app.context import Context
from app.widgets.basics import button, column, combo, configured, label, row
from app.widgets.table_view import TableView
from ilsvrc_core.api import THRESHOLD_PATTERN, Goal, OperatingPoint, Table, format_value

_GOALS = "Best F1", "Precision of", "Recall of"


class ThresholdPanel(QWidget):
    """Shows overall and per-class metrics at the confidence threshold, and can choose one.

    The goal for choosing it is the best F1, a given precision or a given recall.
    """

    measured = Signal(object, object)
    """Emitted with the precision-recall curve of all classes and the threshold's point on it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = workspace = context.workspace
        self._lane, self._seeking = workspace.jobs.lane(), workspace.jobs.lane()
        self.goal = combo("Goal", self.seek, _GOALS)
        self.percent = configured(
            QSpinBox(), minimum=1, maximum=100, value=90, suffix="%", keyboardTracking=False
        )
        configured(self.percent, accessibleName="Goal in percent", visible=False)
        self.percent.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.set_threshold = button("Set the threshold", self.seek, "primary")
        self.metric_values, self.outcome = (
            label("", "heading", wrap=True),
            label("", "quiet", wrap=True),
        )
        self.grid = TableView(context.files, "Thresholds by class", open_on_double_click=True)
        self.setLayout(
            column(
                row(
                    label("Aim for", "quiet"),
                    self.goal,
                    self.percent,
                    self.set_threshold,
                    (self.outcome, 1),
                ),
                self.metric_values,
                (self.grid, 1),
            )
        )
        self.percent.valueChanged.connect(self.seek)
        workspace.confidence_changed.connect(self._count)

    def forget(self) -> None:
        """Cancel the panel's jobs and clear its contents."""
        self._lane.cancel()
        self._seeking.cancel()
        self.grid.set_table(None)
        self.metric_values.clear()
        self.outcome.clear()

    def showEvent(self, event: QShowEvent) -> None:
        self._count()

    @property
    def _goal(self) -> Goal:
        share = self.percent.value() / 100
        return (Goal(), Goal(precision=share), Goal(recall=share))[self.goal.currentIndex()]

    def seek(self) -> None:
        """Set the confidence threshold to the value that meets the chosen goal, if there is one."""
        evaluation, goal = self._workspace.evaluation, self._goal
        self.percent.setVisible(goal != Goal())

        def found(point: OperatingPoint | None) -> None:
            if point:
                self._workspace.set_min_confidence(point.confidence)
            self._count()

        def search() -> OperatingPoint | None:
            thresholds = evaluation.thresholds if evaluation else None
            return goal.point_of(thresholds.overall) if thresholds else None

        if evaluation:
            self._seeking.submit(search, found)

    def _count(self) -> None:
        evaluation = self._workspace.evaluation
        threshold = self._workspace.min_confidence
        goal = self._goal
        if evaluation is None or not self.isVisible():
            return

        def work() -> Table | None:
            thresholds = evaluation.thresholds
            return thresholds.class_table(threshold, goal) if thresholds else None

        def show(table: Table | None) -> None:
            if table is None or (thresholds := evaluation.thresholds) is None:
                return
            sweep = thresholds.overall
            point, goal_point = sweep.at(threshold), goal.point_of(sweep)
            prefix = (
                "All predictions"
                if threshold == -math.inf
                else f"Confidence ≥ {threshold:{THRESHOLD_PATTERN}}"
            )
            facts = (
                f"{each.title} {format_value(each.value, each.pattern)}"
                for each in thresholds.metric_values(point)
            )
            self.metric_values.setText(f"{prefix}:   " + "   ·   ".join(facts))
            self.outcome.setText(
                f"Threshold {goal_point.confidence:{THRESHOLD_PATTERN}} gives "
                f"F1 {goal_point.f1:.3f} and recall {goal_point.recall:.1%}"
                if goal_point
                else f"No threshold gives {goal.title}"
            )
            self.grid.update_table(table)
            self.measured.emit(thresholds.overall_curve, point)

        self._lane.submit(work, show)
