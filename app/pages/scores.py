"""The Scores page, which shows the official metrics, per-class tables and curves."""

import math
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from app.context import Context
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.pages.protocols import ProtocolsPanel
from app.pages.threshold import ThresholdPanel
from app.widgets.basics import (
    card_button,
    clear,
    column,
    combo,
    configured,
    holding,
    label,
    refill,
    row,
    say,
    split,
    tab_widget,
)
from app.widgets.charts import CurveChart, ReliabilityChart, SpreadChart
from app.widgets.flow import Flow
from app.widgets.focus import tab_in_layout_order
from app.widgets.profile_charts import ProfileCharts
from app.widgets.selection_bar import SelectionBar
from app.widgets.table_view import TableView
from app.wording import with_control_names
from ilsvrc_core.api import (
    CLASS,
    CLASSES,
    EVERYTHING,
    NONE,
    OUTCOME,
    PROBABILITY,
    THRESHOLD_PATTERN,
    Curve,
    Evaluation,
    Ints,
    OperatingPoint,
    Query,
    Table,
    format_value,
    unofficial_table,
    unofficial_title,
    when,
)

_MOST_TABLES = 2
_ONLY_COUNTS = "The counts cover only the selection, but the scores cover all images."


class ScoresPage(Page):
    """Shows the metrics and the outcome counts. Only counts follow the confidence threshold."""

    obeys_filter = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        jobs = self.workspace.jobs
        self._curving, self._measuring = jobs.lane(), jobs.lane(shows_progress=True)
        self._counting = jobs.lane()
        self._slicing = jobs.lane(shows_progress=True)
        self._counted = EVERYTHING, -math.inf
        """The selection and confidence threshold for which the displayed counts were computed."""
        self._has_charts = False
        self._selected = 0
        """The count that matches the full selection, including outcome and error type filters."""
        self.selection = SelectionBar(context)
        self.metric_values, self.notes = Flow(spacing=8), label("", "quiet", wrap=True)
        self.tables = [
            TableView(context.files, "Scores", open_on_double_click=True)
            for _ in range(_MOST_TABLES)
        ]
        self.unofficial_metrics = TableView(context.files, "Other metrics", searchable=False)
        self.tabs = tab_widget("Tables")
        self.tabs.setMinimumWidth(720)
        self.threshold, self.protocols = ThresholdPanel(context), ProtocolsPanel(context)
        self.slices = TableView(
            context.files, "Scores by slice", searchable=False, open_on_double_click=True
        )
        self.attribute = combo("Attribute", self._show_slices)
        self.slices.bar.insertWidget(2, self.attribute)
        for view in self.tables:
            self.tabs.addTab(view, "")
        self.tabs.addTab(self.slices, "Your slices")
        self.tabs.addTab(self.threshold, "Threshold")
        self.tabs.addTab(self.protocols, "Why mAP differs")
        self.tabs.addTab(self.unofficial_metrics, "")
        for view in (*self.tables, self.slices, self.threshold.grid):
            view.linked.connect(self._open)
            view.row_clicked.connect(partial(self._select_row, view))
        self.unofficial_metrics.linked.connect(lambda examples: self._open(examples, True))
        self.curve, self.spread = CurveChart(), SpreadChart()
        self.curve_title, self.point = (
            label("", "heading", wrap=True),
            label("", "quiet", wrap=True),
        )
        self._curve_card = holding(
            column(self.curve_title, (self.curve, 1), self.point, margin=12, spacing=4),
            "card",
        )
        self.reliability, self.reliability_title = (
            ReliabilityChart(),
            label("", "heading", wrap=True),
        )
        self._reliability_card = holding(
            column(self.reliability_title, (self.reliability, 1), margin=12, spacing=4), "card"
        )
        self._reliability_card.hide()
        self.spread_title = label("", "heading", wrap=True)
        self._spread_card = holding(
            column(self.spread_title, (self.spread, 1), margin=12, spacing=4), "card"
        )
        self._charts = holding(
            column(
                (self._curve_card, 2),
                (self._reliability_card, 2),
                (self._spread_card, 1),
                spacing=10,
            )
        )
        self.profile = ProfileCharts(self.workspace)
        self.profile.hide()
        self._beside = holding(column(self._charts, self.profile, self.protocols.scores))
        self.protocols.scores.hide()
        panes = split("scores", (self.tabs, 780), (self._beside, 460))
        self.setLayout(
            column(
                row(self.selection, None),
                self.metric_values,
                self.notes,
                (panes, 1),
                margin=MARGIN - 2,
            )
        )
        self.first_focus = self.tables[0].grid

        self.tables[0].row_chosen.connect(self._show_class)
        self.spread.chosen.connect(
            lambda label: self.navigator.select(self.navigator.selection.where(CLASS, label))
        )
        self.threshold.measured.connect(self._show_pooled)
        context.notes.scored.connect(self._show_corrected)
        self.reliability.chosen.connect(
            lambda bin_index: self._open(Query().where(PROBABILITY, bin_index), True)
        )
        self.curve.confidence_picked.connect(
            lambda threshold: self.workspace.set_min_confidence(float(f"{threshold:.6g}"))
        )
        self.workspace.confidence_changed.connect(self._mark_threshold)
        self.workspace.confidence_changed.connect(self._recount)
        self.tabs.currentChanged.connect(self._follow_tab)

    def forget(self) -> None:
        self._curving.cancel()
        self._measuring.cancel()
        self._counting.cancel()
        self._slicing.cancel()
        self.threshold.forget()
        self.protocols.forget()
        for view in (*self.tables, self.slices, self.unofficial_metrics):
            view.set_table(None)
        self.curve.set_curve(None)
        self.spread.set_current(NONE)
        clear(self.metric_values)

    def refresh(self) -> None:
        if (run := self.workspace.run) is None:
            return
        evaluation, result = run.evaluation, run.evaluation.result
        self._counted = EVERYTHING, -math.inf
        self._show_cards(evaluation, result.outcome_table.outcome_totals)
        say(self.notes, with_control_names(" ".join(run.notes)))
        for index, view in enumerate(self.tables):
            table = run.tables[index] if index < len(run.tables) else None
            self.tabs.setTabVisible(index, table is not None)
            self.tabs.setTabText(index, table.title if table else "")
            is_ranked = table is not None and table.key == CLASSES and bool(evaluation.metrics)
            view.set_table(table, result.telling_first().tolist() if is_ranked else None)
        other_metrics = self.tabs.indexOf(self.unofficial_metrics)
        self.tabs.setTabVisible(other_metrics, bool(evaluation.metrics))
        self.tabs.setTabText(other_metrics, unofficial_title(evaluation.dataset))
        self.tabs.setTabVisible(self.tabs.indexOf(self.protocols), evaluation.has_protocol_gap)
        attributes = when(evaluation.metrics, [each.name for each in evaluation.attributes.columns])
        refill(self.attribute, attributes)
        self.attribute.setVisible(len(attributes) > 1)
        self.tabs.setTabVisible(self.tabs.indexOf(self.slices), bool(attributes))
        has_confidences = bool(evaluation.metrics) and run.confidence_range is not None
        self.tabs.setTabVisible(self.tabs.indexOf(self.threshold), has_confidences)
        # The table of a single class only repeats the headline.
        is_one_class = len(evaluation.dataset.classes) == 1 and evaluation.dataset.images.is_video
        self._has_charts = bool(evaluation.metrics) and (has_confidences or not is_one_class)
        self.tabs.setTabVisible(0, not is_one_class)
        self.tabs.setCurrentIndex(int(is_one_class))
        self.first_focus = self.tables[is_one_class].grid
        self.profile.setVisible(not evaluation.metrics)
        self._charts.setVisible(self._has_charts)
        self._spread_card.setVisible(not is_one_class)
        self._beside.setVisible(self._has_charts or not evaluation.metrics)
        self._curve_card.setVisible(run.confidence_range is not None)
        reliability = result.reliability()
        self.reliability.set_reliability(reliability)
        self._reliability_card.setVisible(reliability is not None)
        if reliability:
            self.reliability_title.setText(
                f"Reliability diagram: ECE {reliability.expected_error:.1%}"
            )
        self.spread_title.setText(f"{result.class_score_title} per class")
        self.spread.set_scores(result.class_scores, evaluation.dataset.classes.names)

    def arrive(self, place: Place) -> None:
        """Update the page for the current selection and confidence threshold."""
        if labels := self.navigator.selection.codes(CLASS):
            self.tables[0].select(labels[0])
        else:
            self.tables[0].grid.clearSelection()
            self._show_class(NONE)
        self._recount()

    def _recount(self) -> None:
        run = self.workspace.run
        wanted = selection, threshold = self.navigator.selection, self.workspace.min_confidence
        self._counting.cancel()
        is_shown = self.navigator.place.page is PageName.SCORES
        if run is None or wanted == self._counted or not is_shown:
            return

        def show(counts: tuple[int, Ints, list[Table]]) -> None:
            self._counted, (self._selected, totals, tables) = wanted, counts
            self._show_cards(run.evaluation, totals)
            for view, table in zip(self.tables, tables, strict=False):
                view.update_table(table)
            if labels := selection.codes(CLASS):
                self.tables[0].select(labels[0])
            is_sliced = selection.scope.without(CLASS).terms
            notes = " ".join([*when(is_sliced, [_ONLY_COUNTS]), *run.notes])
            say(self.notes, with_control_names(notes))
            tab_in_layout_order(self)

        self._counting.submit(lambda: run.count(selection, threshold), show)

    def _select_row(self, view: TableView, row: int) -> None:
        """Add the class, video or slice of the clicked table row to the selection."""
        if row_query := view.table.link(row, ""):
            self.navigator.select(self.navigator.selection & row_query)

    def _show_corrected(self) -> None:
        if (evaluation := self.workspace.evaluation) and self.metric_values.count():
            self._show_cards(evaluation, self._totals)

    def _show_cards(self, evaluation: Evaluation, totals: Ints) -> None:
        outcome_table = self.workspace.outcome_table or evaluation.result.outcome_table
        self._totals = totals
        selection, confidence = self._counted
        scope = selection.scope
        clear(self.metric_values)
        metrics = evaluation.task_definition.overview(evaluation.result) or evaluation.metric_values
        for metric, value in (each for each in metrics if not each[0].is_minor):
            is_official = (
                metric is evaluation.task_definition.metrics[0] and evaluation.dataset.has_server
            )
            title = metric.title + when(
                is_official and not evaluation.summary.caveat, " · official"
            )
            self.metric_values.addWidget(
                self._card(
                    format_value(value, metric.pattern),
                    title,
                    metric.examples,
                    evaluation.summary.caveat,
                )
            )
            if metric is metrics[0][0] and (corrected := self.context.notes.corrected):
                self.metric_values.addWidget(
                    self._card(
                        corrected.headline, corrected.caption.capitalize(), None, "not official"
                    )
                )
        if any(metric.is_minor for metric, _ in evaluation.metric_values):
            self.metric_values.addWidget(_minor_metrics_card(evaluation))
        at_threshold = when(confidence > -math.inf, f" at ≥ {confidence:{THRESHOLD_PATTERN}}")
        if selection != scope:
            self.metric_values.addWidget(self._card(f"{self._selected:,}", "Selected", selection))
        within = (
            outcome_table.describe_values(*e) for e in scope.terms if e[0] in outcome_table.facets
        )
        # A false positive is not an object, so the counts of objects need no unit.
        unit = when(outcome_table.unit != "object", f"{outcome_table.unit.capitalize()}s")
        scope_title = ", ".join(within)
        has_events = any(each.is_event for each in outcome_table.facets[OUTCOME].outcomes)
        outcomes = list(enumerate(outcome_table.facets[OUTCOME].outcomes))
        merged = evaluation.result.merged_outcomes
        for code, outcome in sorted(outcomes, key=lambda each: not each[1].is_event):
            codes = [each for each in range(len(totals)) if merged.get(each, each) == code]
            title, amount = outcome.plural or outcome.title, int(totals[codes].sum())
            prefix = scope_title or when(not outcome.is_event, unit)
            brief = when(has_events and prefix, f"{prefix}: {outcome.short_title or title.lower()}")
            if amount:
                self.metric_values.addWidget(
                    self._card(
                        f"{amount:,}",
                        (f"{prefix}: {title.lower()}" if prefix else title) + at_threshold,
                        scope.where(OUTCOME, codes),
                        # The cards are narrow, and the filter chips already show the rest.
                        short_title=when(at_threshold or scope.terms, title) or brief,
                    )
                )

    def _card(
        self,
        value: str,
        title: str,
        examples: Query | None,
        caveat: str = "",
        short_title: str = "",
    ) -> QWidget:
        layout = column(
            label(value, "figure"),
            label(short_title or title, "quiet"),
            spacing=0,
        )
        if caveat:
            layout.addWidget(label(caveat, "caveat"))
        layout.addStretch()
        layout.setContentsMargins(14, 8, 16, 9)
        if examples is None:
            return holding(layout, "card")
        card = card_button(layout, f"{title}: {value}", partial(self._open, examples, True))
        card.setToolTip("Show these examples")
        return card

    def _open(self, examples: Query, is_count: bool) -> None:
        """Open the examples behind a count on Failures, or the images behind a name on Inspect."""
        selection = examples if is_count else self.navigator.selection & examples
        self.navigator.go(Place(PageName.FAILURES if is_count else PageName.INSPECT, selection))

    def _show_class(self, label: int) -> None:
        """Show the curve of one class, or of all classes together for NONE."""
        if (evaluation := self.workspace.evaluation) is None:
            return
        self.spread.set_current(label)
        if self.threshold.isVisible():
            return
        name = "all classes" if label == NONE else evaluation.dataset.classes.names[label]

        def work() -> Curve | None:
            if label != NONE:
                return evaluation.result.curve(label)
            return evaluation.thresholds.overall_curve if evaluation.thresholds else None

        def show(curve: Curve | None) -> None:
            self.curve_title.setText(f"Precision-recall curve: {name}")
            self.curve.set_curve(curve)
            self._mark_threshold()

        if not self._curve_card.isHidden():
            self._curving.submit(work, show)

    def _show_pooled(self, curve: Curve, point: OperatingPoint) -> None:
        self._curving.cancel()
        self.curve_title.setText("Precision-recall curve: all classes")
        self.curve.set_curve(curve)
        self.curve.operating_point = (point.recall, point.precision) if point.correct else None
        self.point.setText(f"{point.correct:,} TP, {point.false:,} FP, {point.missed:,} missed")

    def _mark_threshold(self) -> None:
        threshold = self.workspace.min_confidence
        if self.threshold.isVisible():
            return
        self.curve.set_threshold(threshold)
        if point := self.curve.operating_point:
            prefix = "All detections" if threshold == -math.inf else "At this threshold"
            self.point.setText(f"{prefix}: precision {point[1]:.1%}, recall {point[0]:.1%}")
        elif self.curve.curve:
            self.point.setText(
                "There are no detections" + when(threshold > -math.inf, " at this threshold")
            )
        else:
            self.point.setText("This class has no ground truth")

    def _follow_tab(self) -> None:
        is_comparing = self.tabs.currentWidget() is self.protocols
        self.protocols.scores.setVisible(is_comparing)
        self._charts.setVisible(self._has_charts and not is_comparing)
        if self.tables[0].table.rows:
            self._show_class(self.spread.current)
        self._show_slices()
        self._compute_unofficial_metrics()

    def _show_slices(self) -> None:
        if (evaluation := self.workspace.evaluation) and self.tabs.currentWidget() is self.slices:
            self._slicing.submit(
                lambda: evaluation.slice_tables,
                lambda tables: self.slices.set_table(tables[self.attribute.currentIndex()]),
            )

    def _compute_unofficial_metrics(self) -> None:
        evaluation = self.workspace.evaluation
        if (
            evaluation
            and evaluation.metrics
            and self.tabs.currentWidget() is self.unofficial_metrics
            and not self.unofficial_metrics.shown.rows
        ):
            self.unofficial_metrics.title.setText("Computing…")
            self._measuring.submit(
                lambda: unofficial_table(evaluation.unofficial_metrics, evaluation.dataset),
                self.unofficial_metrics.set_table,
                stopped=lambda: self.unofficial_metrics.title.setText("Cancelled"),
            )


def _minor_metrics_card(evaluation: Evaluation) -> QWidget:
    """Return one card that lists the minor metrics, three per column."""
    grid = configured(QGridLayout(), verticalSpacing=0, horizontalSpacing=8)
    grid.setContentsMargins(14, 6, 14, 6)
    # A count of examples has a card of its own, which opens them.
    minor = [(e, value) for e, value in evaluation.metric_values if e.is_minor and not e.examples]
    for index, (metric, value) in enumerate(minor):
        across, down = divmod(index, 3)
        grid.addWidget(label(metric.title, "quiet"), down, 2 * across)
        grid.addWidget(
            label(format_value(value, metric.pattern) + " ", "heading"), down, 2 * across + 1
        )
    return holding(grid, "card")
