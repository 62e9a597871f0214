"""The official figures, the class table and the curves."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from app.context import Context
from app.menus import export_report
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.widgets.basics import (
    Elided,
    button,
    clear,
    column,
    configured,
    holding,
    label,
    row,
    say,
    split,
    tab_widget,
)
from app.widgets.charts import CurveChart, ReliabilityChart, SpreadChart
from app.widgets.confidence import ConfidenceSlider
from app.widgets.focus import tab_in_layout_order
from app.widgets.sheet_view import SheetView
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.model.ledger import OUTCOME, PROBABILITY, Ledger, Query, query
from ilsvrc_core.model.score_sheets import CLASSES, score_sheets
from ilsvrc_core.model.sheet import Sheet
from ilsvrc_core.model.unofficial import unofficial_sheet
from ilsvrc_core.support.wording import figure, when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.evaluation import Evaluation

_MOST_SHEETS = 2
_MOST_CARDS = 7


class ScoresPage(Page):
    """Scores, which no confidence cut changes, beside counts of outcomes, which follow it."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        jobs = self.workspace.jobs
        self._curving, self._measuring = jobs.lane(), jobs.lane(shows_progress=True)
        self._counting = jobs.lane()
        self._cut = -math.inf
        """The confidence cut of the counts on show."""
        self.figures, self.notes = row(spacing=10), label("", "quiet", wrap=True)
        self.sheets = [SheetView(context.files, "Scores") for _ in range(_MOST_SHEETS)]
        self.unofficial_metrics = SheetView(context.files, "Other metrics", searchable=False)
        self.tabs = tab_widget("Tables")
        for view in (*self.sheets, self.unofficial_metrics):
            self.tabs.addTab(view, "Other metrics (not official)")
            view.linked.connect(self._open)
        self.curve, self.spread = CurveChart(), SpreadChart()
        self.curve_title, self.point = Elided("heading"), Elided("quiet")
        self.confidence = ConfidenceSlider(self.workspace)
        self._curve_card = holding(
            column(
                self.curve_title, (self.curve, 1), self.confidence, self.point, margin=12, spacing=4
            ),
            "card",
        )
        self.reliability, self.reliability_title = ReliabilityChart(), Elided("heading")
        self._reliability_card = holding(
            column(self.reliability_title, (self.reliability, 1), margin=12, spacing=4), "card"
        )
        self._reliability_card.hide()
        self.spread_title = Elided("heading")
        spread_card = holding(
            column(self.spread_title, (self.spread, 1), margin=12, spacing=4), "card"
        )
        self._charts = holding(
            column((self._curve_card, 2), (self._reliability_card, 2), (spread_card, 1), spacing=10)
        )
        report = column(button("Export report…", lambda: export_report(context)), None)
        panes = split("scores", (self.tabs, 780), (self._charts, 460))
        self.setLayout(
            column(
                row(self.figures, None, report), self.notes, (panes, 1), margin=MARGIN, spacing=10
            )
        )
        self.first_focus = self.sheets[0].table

        self.sheets[0].row_chosen.connect(self._show_class)
        self.spread.chosen.connect(self.sheets[0].select)
        self.reliability.chosen.connect(
            lambda place: self._open(Query().where(PROBABILITY, place), True)
        )
        self.curve.confidence_picked.connect(self.workspace.set_min_confidence)
        self.workspace.confidence_changed.connect(self._mark_cut)
        self.workspace.confidence_changed.connect(self._recount)
        self.tabs.currentChanged.connect(self._measure_extras)

    def forget(self) -> None:
        self._curving.cancel()
        self._measuring.cancel()
        self._counting.cancel()
        for view in (*self.sheets, self.unofficial_metrics):
            view.set_sheet(None)
        self.curve.set_curve(None)
        clear(self.figures)

    def refresh(self) -> None:
        if (entry := self.workspace.entry) is None:
            return
        evaluation, result = entry.evaluation, entry.evaluation.result
        self._show_cards(evaluation, result.ledger)
        say(self.notes, " ".join(entry.notes))
        for place, view in enumerate(self.sheets):
            sheet = entry.sheets[place] if place < len(entry.sheets) else None
            self.tabs.setTabVisible(place, sheet is not None)
            self.tabs.setTabText(place, sheet.title if sheet else "")
            is_ranked = sheet is not None and sheet.key == CLASSES and bool(evaluation.metrics)
            view.set_sheet(sheet, result.weakest_first().tolist() if is_ranked else None)
        self.tabs.setTabVisible(
            self.tabs.indexOf(self.unofficial_metrics), bool(evaluation.metrics)
        )
        self.tabs.setCurrentIndex(0)
        self._charts.setVisible(bool(evaluation.metrics))
        self._curve_card.setVisible(entry.confidence_range is not None)
        self.confidence.refresh()
        reliability = result.reliability()
        self.reliability.set_reliability(reliability)
        self._reliability_card.setVisible(reliability is not None)
        if reliability:
            self.reliability_title.setText(
                f"Accuracy against probability: ECE {reliability.expected_error:.1%}"
            )
        self.spread_title.setText(f"{result.class_score_title} of every class")
        self.spread.set_scores(result.class_scores, evaluation.dataset.classes.names)
        self.sheets[0].table.selectRow(0)

    def arrive(self, place: Place) -> None:
        """Catch up with a cut that was moved on another page."""
        self._recount()

    def _recount(self) -> None:
        evaluation, cut = self.workspace.evaluation, self.workspace.min_confidence
        self._counting.cancel()
        if (
            evaluation is None
            or cut == self._cut
            or self.navigator.place.page is not PageName.SCORES
        ):
            return
        result = evaluation.result

        def show(counts: tuple[Ledger, list[Sheet]]) -> None:
            ledger, sheets = counts
            self._show_cards(evaluation, ledger)
            for view, sheet in zip(self.sheets, sheets, strict=False):
                view.update_sheet(sheet)
            tab_in_layout_order(self)

        self._counting.submit(lambda: (result.above(cut).ledger, score_sheets(result, cut)), show)

    def _show_cards(self, evaluation: Evaluation, ledger: Ledger) -> None:
        self._cut = ledger.min_confidence
        clear(self.figures)
        for metric, value in (each for each in evaluation.figures if not each[0].is_minor):
            is_official = (
                metric is evaluation.task_definition.metrics[0] and evaluation.dataset.has_server
            )
            title = metric.title + when(is_official and not evaluation.caveat, " · official")
            self.figures.addWidget(
                self._card(figure(value, metric.pattern), title, metric.examples, evaluation.caveat)
            )
        if minor := [each for each in evaluation.figures if each[0].is_minor]:
            self.figures.addWidget(_small_figures(minor))
        cut = when(self._cut > -math.inf, f" at ≥ {self._cut:.3g}")
        outcomes = zip(ledger.facets[OUTCOME].values, ledger.outcome_totals.tolist(), strict=True)
        for code, (title, amount) in enumerate(outcomes):
            if amount and self.figures.count() < _MOST_CARDS:
                self.figures.addWidget(
                    self._card(
                        f"{amount:,}",
                        f"{ledger.unit.capitalize()}s: {title.lower()}{cut}",
                        query(outcome=code),
                    )
                )

    def _card(self, value: str, title: str, examples: Query | None, caveat: str = "") -> QWidget:
        layout = column(label(value, "figure"), label(title, "quiet"), spacing=0)
        if caveat:
            layout.addWidget(label(caveat, "caveat"))
        layout.addStretch()
        layout.setContentsMargins(14, 8, 16, 9)
        if examples is None:
            return holding(layout, "card")
        card = button("", partial(self._open, examples, True), "card")
        card.setLayout(layout)
        card.setAccessibleName(f"{title}: {value}")
        card.setToolTip("Show these examples")
        card.setCursor(Qt.CursorShape.PointingHandCursor)
        card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        card.setMinimumSize(layout.sizeHint())
        return card

    def _open(self, examples: Query, is_count: bool) -> None:
        """A count leads to what it counts, and a name to its images."""
        self.navigator.go(Place(PageName.FAILURES if is_count else PageName.INSPECT, examples))

    def _show_class(self, label: int) -> None:
        if (evaluation := self.workspace.evaluation) is None:
            return
        self.spread.set_current(label)
        name = evaluation.dataset.classes.names[label]

        def show(curve: Curve | None) -> None:
            self.curve_title.setText(f"Precision against recall: {name}")
            self.curve.set_curve(curve)
            self._mark_cut()

        self._curving.submit(lambda: evaluation.result.curve(label), show)

    def _mark_cut(self) -> None:
        cut = self.workspace.min_confidence
        self.curve.set_cut(cut)
        if point := self.curve.operating_point:
            lead = "With every detection" if cut == -math.inf else "At this cut"
            self.point.setText(f"{lead}: precision {point[1]:.1%}, recall {point[0]:.1%}")
        else:
            self.point.setText(
                "No detection of this class is left"
                if self.curve.curve
                else "This class has no truth"
            )

    def _measure_extras(self) -> None:
        evaluation = self.workspace.evaluation
        if (
            evaluation
            and evaluation.metrics
            and self.tabs.currentWidget() is self.unofficial_metrics
            and not self.unofficial_metrics.shown.rows
        ):
            self.unofficial_metrics.title.setText("Measuring…")
            self._measuring.submit(
                lambda: unofficial_sheet(evaluation.unofficial_metrics),
                self.unofficial_metrics.set_sheet,
                stopped=lambda: self.unofficial_metrics.title.setText("Cancelled"),
            )


def _small_figures(figures: Sequence[tuple[Metric, float]]) -> QWidget:
    """One card for many figures, three to a column."""
    grid = configured(QGridLayout(), verticalSpacing=0, horizontalSpacing=8)
    grid.setContentsMargins(14, 6, 14, 6)
    for place, (metric, value) in enumerate(figures):
        across, down = divmod(place, 3)
        grid.addWidget(label(metric.title, "quiet"), down, 2 * across)
        grid.addWidget(label(figure(value, metric.pattern) + " ", "heading"), down, 2 * across + 1)
    return holding(grid, "card")
