"""The official figures, the class table and the curves."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QGridLayout, QWidget

from app.context import Context
from app.menus import export_report
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.pages.threshold import ThresholdPanel
from app.widgets.basics import (
    Elided,
    button,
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
from app.widgets.confidence import ConfidenceSlider
from app.widgets.focus import tab_in_layout_order
from app.widgets.profile_charts import ProfileCharts
from app.widgets.selection_bar import SelectionBar
from app.widgets.sheet_view import SheetView
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.metrics.thresholds import OperatingPoint
from ilsvrc_core.model.ledger import CLASS, EVERYTHING, OUTCOME, PROBABILITY, Query
from ilsvrc_core.model.score_sheets import CLASSES, score_sheets
from ilsvrc_core.model.sheet import CUT_PATTERN, Sheet
from ilsvrc_core.model.unofficial import unofficial_sheet
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.wording import figure, when
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.workflows.evaluation import Evaluation

_MOST_SHEETS = 2
_MOST_CARDS = 8
_ONLY_COUNTS = "The counts are of the selection, but the scores are of all images."


class ScoresPage(Page):
    """Scores, which no confidence cut changes, beside counts of outcomes, which follow it."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        jobs = self.workspace.jobs
        self._curving, self._measuring = jobs.lane(), jobs.lane(shows_progress=True)
        self._counting = jobs.lane()
        self._slicing = jobs.lane(shows_progress=True)
        self._counted = EVERYTHING, -math.inf
        """The selection and the confidence cut of the counts on show."""
        self._selected = 0
        """The amount that fits the whole selection, with its outcome and cause."""
        self.selection = SelectionBar(context)
        self.figures, self.notes = row(spacing=10), label("", "quiet", wrap=True)
        self.sheets = [
            SheetView(context.files, "Scores", names_wait=True) for _ in range(_MOST_SHEETS)
        ]
        self.unofficial_metrics = SheetView(context.files, "Other metrics", searchable=False)
        self.tabs = tab_widget("Tables")
        self.threshold = ThresholdPanel(context)
        self.slices = SheetView(context.files, "Scores by slice", searchable=False, names_wait=True)
        self.attribute = combo("Attribute", self._show_slices)
        self.slices.bar.insertWidget(2, self.attribute)
        for view in self.sheets:
            self.tabs.addTab(view, "")
        self.tabs.addTab(self.slices, "Your slices")
        self.tabs.addTab(self.threshold, "Threshold")
        self.tabs.addTab(self.unofficial_metrics, "Other metrics (not official)")
        for view in (*self.sheets, self.slices, self.threshold.table):
            view.linked.connect(self._open)
            view.row_clicked.connect(partial(self._select_row, view))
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
        self.profile = ProfileCharts(self.workspace)
        self.profile.hide()
        report = button("Export report…", lambda: export_report(context))
        panes = split("scores", (self.tabs, 780), (column(self._charts, self.profile), 460))
        self.setLayout(
            column(
                row(self.selection, None, report),
                row(self.figures, None),
                self.notes,
                (panes, 1),
                margin=MARGIN - 2,
            )
        )
        self.first_focus = self.sheets[0].table

        self.sheets[0].row_chosen.connect(self._show_class)
        self.spread.chosen.connect(
            lambda label: self.navigator.select(self.navigator.selection.where(CLASS, label))
        )
        self.threshold.measured.connect(self._show_pooled)
        context.notes.scored.connect(self._show_corrected)
        self.reliability.chosen.connect(
            lambda place: self._open(Query().where(PROBABILITY, place), True)
        )
        self.curve.confidence_picked.connect(
            lambda cut: self.workspace.set_min_confidence(float(f"{cut:.6g}"))
        )
        self.workspace.confidence_changed.connect(self._mark_cut)
        self.workspace.confidence_changed.connect(self._recount)
        self.tabs.currentChanged.connect(self._follow_tab)

    def forget(self) -> None:
        self._curving.cancel()
        self._measuring.cancel()
        self._counting.cancel()
        self._slicing.cancel()
        self.threshold.forget()
        for view in (*self.sheets, self.slices, self.unofficial_metrics):
            view.set_sheet(None)
        self.curve.set_curve(None)
        self.spread.set_current(NONE)
        clear(self.figures)

    def refresh(self) -> None:
        if (entry := self.workspace.entry) is None:
            return
        evaluation, result = entry.evaluation, entry.evaluation.result
        self._counted = EVERYTHING, -math.inf
        self._show_cards(evaluation, result.ledger.outcome_totals)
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
        attributes = when(evaluation.metrics, [each.name for each in evaluation.attributes.columns])
        refill(self.attribute, attributes)
        self.attribute.setVisible(len(attributes) > 1)
        self.tabs.setTabVisible(self.tabs.indexOf(self.slices), bool(attributes))
        can_cut = bool(evaluation.metrics) and entry.confidence_range is not None
        self.tabs.setTabVisible(self.tabs.indexOf(self.threshold), can_cut)
        self.tabs.setCurrentIndex(0)
        self.profile.setVisible(not evaluation.metrics)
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
        """Catch up with the selection, and with a cut that was moved on another page."""
        if labels := self.navigator.selection.codes(CLASS):
            self.sheets[0].select(labels[0])
        self._recount()

    def _recount(self) -> None:
        evaluation = self.workspace.evaluation
        wanted = selection, cut = self.navigator.selection, self.workspace.min_confidence
        scope = selection.scope
        self._counting.cancel()
        if (
            evaluation is None
            or wanted == self._counted
            or self.navigator.place.page is not PageName.SCORES
        ):
            return

        def count() -> tuple[int, Ints, list[Sheet]]:
            ledger = evaluation.counting(selection, cut).ledger
            selected = ledger.amount(ledger.select(selection))
            return (
                selected,
                ledger.totals_within(scope),
                score_sheets(evaluation.result, ledger, scope),
            )

        def show(counts: tuple[int, Ints, list[Sheet]]) -> None:
            self._counted, (self._selected, totals, sheets) = wanted, counts
            self._show_cards(evaluation, totals)
            for view, sheet in zip(self.sheets, sheets, strict=False):
                view.update_sheet(sheet)
            if labels := selection.codes(CLASS):
                self.sheets[0].select(labels[0])
            notes = self.workspace.entry.notes if self.workspace.entry else []
            say(self.notes, " ".join([*when(scope.without(CLASS).terms, [_ONLY_COUNTS]), *notes]))
            tab_in_layout_order(self)

        self._counting.submit(count, show)

    def _select_row(self, view: SheetView, row: int) -> None:
        """A click on a class, snippet or slice puts it into the selection."""
        if own := view.sheet.link(row, ""):
            self.navigator.select(self.navigator.selection & own)

    def _show_corrected(self) -> None:
        if (evaluation := self.workspace.evaluation) and self.figures.count():
            self._show_cards(evaluation, self._totals)

    def _show_cards(self, evaluation: Evaluation, totals: Ints) -> None:
        ledger, self._totals = self.workspace.ledger or evaluation.result.ledger, totals
        selection, confidence = self._counted
        scope = selection.scope
        clear(self.figures)
        for metric, value in (each for each in evaluation.figures if not each[0].is_minor):
            is_official = (
                metric is evaluation.task_definition.metrics[0] and evaluation.dataset.has_server
            )
            title = metric.title + when(is_official and not evaluation.caveat, " · official")
            self.figures.addWidget(
                self._card(figure(value, metric.pattern), title, metric.examples, evaluation.caveat)
            )
            if metric is evaluation.figures[0][0] and (corrected := self.context.notes.corrected):
                self.figures.addWidget(
                    self._card(
                        corrected.headline, corrected.caption.capitalize(), None, "not official"
                    )
                )
        if minor := [each for each in evaluation.figures if each[0].is_minor]:
            self.figures.addWidget(_small_figures(minor))
        cut = when(confidence > -math.inf, f" at ≥ {confidence:{CUT_PATTERN}}")
        if selection != scope:
            self.figures.addWidget(self._card(f"{self._selected:,}", "Selected", selection))
        within = (ledger.describe_values(*e) for e in scope.terms if e[0] in ledger.facets)
        lead = ", ".join(within) or f"{ledger.unit.capitalize()}s"
        outcomes = zip(ledger.facets[OUTCOME].values, totals.tolist(), strict=True)
        for code, (title, amount) in enumerate(outcomes):
            if amount and self.figures.count() < _MOST_CARDS:
                self.figures.addWidget(
                    self._card(
                        f"{amount:,}",
                        f"{lead}: {title.lower()}{cut}",
                        scope.where(OUTCOME, code),
                        # The chips say the rest, for which the cards have no room.
                        short_title=when(cut or scope.terms, title),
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
            configured(Elided("quiet"), text=short_title or title),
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
        """A count leads to what it counts, and a name to its images."""
        selection = examples if is_count else self.navigator.selection & examples
        self.navigator.go(Place(PageName.FAILURES if is_count else PageName.INSPECT, selection))

    def _show_class(self, label: int) -> None:
        if (evaluation := self.workspace.evaluation) is None:
            return
        self.spread.set_current(label)
        if self.threshold.isVisible():
            return
        name = evaluation.dataset.classes.names[label]

        def show(curve: Curve | None) -> None:
            self.curve_title.setText(f"Precision against recall: {name}")
            self.curve.set_curve(curve)
            self._mark_cut()

        self._curving.submit(lambda: evaluation.result.curve(label), show)

    def _show_pooled(self, curve: Curve, point: OperatingPoint) -> None:
        self._curving.cancel()
        self.curve_title.setText("Precision against recall: all classes")
        self.curve.set_curve(curve)
        self.curve.operating_point = (point.recall, point.precision) if point.correct else None
        self.point.setText(
            f"{point.correct:,} correct, {point.false:,} false, {point.missed:,} missed"
        )

    def _mark_cut(self) -> None:
        cut = self.workspace.min_confidence
        if self.threshold.isVisible():
            return
        self.curve.set_cut(cut)
        if point := self.curve.operating_point:
            lead = "With every detection" if cut == -math.inf else "At this cut"
            self.point.setText(f"{lead}: precision {point[1]:.1%}, recall {point[0]:.1%}")
        elif self.curve.curve:
            self.point.setText(
                "This class has no detection" + when(cut > -math.inf, " at this cut")
            )
        else:
            self.point.setText("This class has no truth")

    def _follow_tab(self) -> None:
        if self.spread.current != NONE and self.sheets[0].sheet.rows:
            self._show_class(self.spread.current)
        self._show_slices()
        self._measure_extras()

    def _show_slices(self) -> None:
        if (evaluation := self.workspace.evaluation) and self.tabs.currentWidget() is self.slices:
            self._slicing.submit(
                lambda: evaluation.slice_sheets,
                lambda sheets: self.slices.set_sheet(sheets[self.attribute.currentIndex()]),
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
