"""The Compare page, which ranks runs and shows the differences between two of them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from PySide6.QtWidgets import QPushButton

from app.context import Context
from app.navigation import Place
from app.pages.page import MARGIN, Page
from app.tiles import Tiles
from app.viewer.gallery import Gallery
from app.viewer.pair import CanvasPair
from app.widgets.basics import (
    Elided,
    button,
    column,
    combo,
    configured,
    holding,
    label,
    menu_button,
    refill,
    row,
    say,
    scrolling,
    set_state,
    split,
    tab_widget,
)
from app.widgets.insight_card import InsightCard
from app.widgets.run_chart import RunChart
from app.widgets.table_view import TableView
from app.wording import with_control_names
from ilsvrc_core.api import (
    BROKEN,
    FIXED,
    MOST_INSIGHTS,
    Comparison,
    Difference,
    Evaluation,
    FailedRun,
    Insight,
    Insights,
    InspectorError,
    Query,
    UnclearColumnsError,
    format_value,
    query,
    when,
    with_files_first,
)

_TABLE_WIDTH = 520
_INVITATION = (
    "Add or drop more prediction files for the same task, or a folder of checkpoints. You will "
    "see which run is best, which runs are tied with it, and what each run fixed and broke."
)


class ComparePage(Page):
    """Shows the ranking of the runs, and the classes and examples in which two runs differ."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        jobs, files = self.workspace.jobs, context.files
        self._ranking, self._differing = (jobs.lane(shows_progress=True) for _ in range(2))
        self._selecting = jobs.lane()
        self.comparison: Comparison | None = None
        self.difference: Difference | None = None
        self._pair: list[Evaluation] = []
        self._indices = 0, 1
        self._wanted: Query | Insight = query(outcome=FIXED)
        """The examples in the gallery: a query of the changes, or an insight."""

        self.runs = TableView(files, "Runs", searchable=False)
        self.plot, self.plot_title = RunChart(), Elided("heading")
        self.first, self.second = (combo(f"Run {name}", self._compare, letters=20) for name in "AB")
        self.first.setToolTip("The baseline run. Gains are measured relative to it.")
        self.add = self._add_button()
        self.add.menu().addSeparator()
        self.remove = self.add.menu().addAction("Remove run B", self._remove)
        self.scores = [label("", "title") for _ in "AB"]
        self.words = label(wrap=True)
        self.lead, self.note = label("", "subtitle", wrap=True), label("", "quiet", wrap=True)
        self.cards = [InsightCard() for _ in range(MOST_INSIGHTS)]
        self.classes = TableView(files, "Classes that changed most", searchable=False)
        self.tabs = tab_widget("Differences")
        insights = scrolling(column(self.lead, *self.cards, self.note, None, spacing=6))
        self.tabs.addTab(insights, "What changed")
        self.tabs.addTab(self.classes, "Classes")
        self.changes = {
            code: button("", partial(self._open, query(outcome=code)), checkable=True)
            for code in (FIXED, BROKEN)
        }
        self.summary = Elided("quiet")
        self.gallery = Gallery(context, "Changed examples", 120)
        self.pair = CanvasPair(jobs.lane())

        self._plot_card = holding(
            column(self.plot_title, (self.plot, 1), margin=10, spacing=0), "card"
        )
        examples = column(
            row(*self.changes.values(), (self.summary, 1)),
            (split("compare-examples", (self.gallery, 150), (self.pair, 600), growing=1), 1),
            spacing=6,
        )
        chooser = row(
            label("A", "heading"),
            self.first,
            self.scores[0],
            label("   B", "heading"),
            self.second,
            self.scores[1],
            None,
            self.add,
        )
        self._ranking_panes = split("compare-ranking", (self.runs, 830), (self._plot_card, 410))
        self._parts = column(
            (self._ranking_panes, 2),
            chooser,
            self.words,
            (split("compare", (self.tabs, 400), (examples, 850)), 4),
            spacing=6,
        )
        self._body = configured(holding(self._parts), hidden=True)
        self.invitation = label("", "quiet", wrap=True)
        offer = column(
            label("Compare runs", "title"),
            self.invitation,
            row(self._add_button(), None),
            margin=24,
            spacing=12,
        )
        card = holding(offer, "card")
        card.setFixedWidth(520)
        self._empty = holding(column(None, row(None, card, None), None))
        self.setLayout(column(self._body, self._empty, margin=MARGIN - 2))

        self.runs.row_clicked.connect(
            lambda row: self._choose(self.comparison.order[row] if self.comparison else 0)
        )
        self.tabs.currentChanged.connect(lambda tab: self.tabs.setMinimumWidth(tab * _TABLE_WIDTH))
        self.plot.chosen.connect(self._choose)
        self.classes.linked.connect(lambda examples: self._open(examples))
        for card in self.cards:
            card.opened.connect(lambda card=card: self._open(card.insight))
        self.gallery.chosen.connect(self._show_pair)
        for canvas in self.pair.canvases:
            canvas.stepped.connect(lambda by: self.gallery.choose(self.gallery.current + by))

    def _add_button(self) -> QPushButton:
        add = self.context.files.add_any
        return menu_button(
            "Add runs",
            [("Add files…", add), ("Add a folder of checkpoints…", partial(add, folder=True))],
        )

    def forget(self) -> None:
        self._ranking.cancel()
        self._wanted = query(outcome=FIXED)
        self._pair = []
        self._show_comparison(None, _INVITATION)

    def arrive(self, place: Place) -> None:
        runs = self.workspace.runs
        if self.comparison and not self.difference and not self._differing.progress:
            self._compare()
        if self.comparison or self._ranking.progress:
            return
        if runs is None or len(runs.paths) < 2:
            self._show_comparison(None, _INVITATION)
            return

        def work() -> Comparison:
            comparison = runs.comparison()
            _ = (
                comparison.ranks,
                comparison.classes_won,
                comparison.tied_with_best,
                comparison.intervals,
            )
            return comparison

        def ask_about_unclear(errors: Iterable[InspectorError]) -> None:
            if unclear := [each for each in errors if isinstance(each, UnclearColumnsError)]:
                self.workspace.ask_or_tell(runs.request, unclear[0])

        def done(comparison: Comparison) -> None:
            self._show_comparison(comparison)
            ask_about_unclear(e.error for e in comparison.runs if isinstance(e, FailedRun))

        def failed(error: InspectorError) -> None:
            is_question = isinstance(error, UnclearColumnsError)
            self._show_comparison(
                None,
                "The columns of one run could not be identified." if is_question else str(error),
            )
            ask_about_unclear([error])

        self._show_comparison(None, f"Scoring {len(runs.paths):,} runs…")
        self._ranking.submit(
            work,
            done,
            failed,
            lambda: self._show_comparison(None, "Cancelled. Choose Compare again to continue."),
        )

    def _show_comparison(self, comparison: Comparison | None, message: str = "") -> None:
        self.comparison = comparison
        self._clear_difference()
        self.invitation.setText(with_control_names(message))
        self._body.setVisible(comparison is not None)
        self._empty.setVisible(comparison is None)
        self.runs.set_table(None)
        self.plot.set_comparison(comparison, {})
        if comparison:
            # Two runs need no ranking, and leave the room to the insights.
            count = len(comparison.runs)
            self._ranking_panes.setVisible(count > 2)
            self._parts.setStretch(0, 2 if count <= 5 else 3)
            has_intervals = any(math.isfinite(each.low) for each in comparison.intervals.values())
            bars = when(has_intervals, ", with 95% intervals")
            self.plot_title.setText(f"{comparison.metric.title} by run{bars}")
            baseline = comparison.default_baseline
            refill(self.first, comparison.names, baseline)
            refill(
                self.second, comparison.names, next(e for e in comparison.order if e != baseline)
            )
            self._compare()

    def _clear_difference(self) -> None:
        self._differing.cancel()
        self._selecting.cancel()
        self.difference = None
        self._show_insights(Insights())
        self.classes.set_table(None)
        self.gallery.clear()
        self.pair.clear()
        self.summary.clear()
        for toggle in self.changes.values():
            toggle.hide()

    def _choose(self, index: int) -> None:
        if index != self.first.currentIndex():
            self.second.setCurrentIndex(index)
            self._compare()

    def _compare(self) -> None:
        comparison, runs = self.comparison, self.workspace.runs
        if comparison is None or runs is None:
            return
        first, second = self.first.currentIndex(), self.second.currentIndex()
        if first == second:
            # Choosing the same run for A and B swaps the two.
            second, first = self._indices
            self.first.setCurrentIndex(first)
            self.second.setCurrentIndex(second)
        self._indices = indices = first, second
        self._clear_difference()
        self.plot.set_comparison(comparison, {second: "B", first: "A"})
        if first in comparison.scored:
            self.runs.update_table(comparison.table(first))
            self.runs.select(comparison.order.index(second))
        for score, run in zip(self.scores, map(comparison.runs.__getitem__, indices), strict=True):
            metric = comparison.metric
            score.setText(
                f"{metric.title} {format_value(run.headline, metric.pattern)}"
                if not isinstance(run, FailedRun)
                else ""
            )
        self.pair.set_titles(f"A: {comparison.names[first]}", f"B: {comparison.names[second]}")
        if failed_runs := [
            e for e in map(comparison.runs.__getitem__, indices) if isinstance(e, FailedRun)
        ]:
            self.words.setText(with_control_names(str(failed_runs[0].error)))
            return
        paths = [runs.paths[each] for each in indices]
        loaded = {each.path: each for each in self._pair}
        self._pair = [loaded[path] for path in paths if path in loaded]

        def work() -> Difference:
            difference = comparison.difference(first, second)
            _ = difference.words, difference.table, difference.insights
            return difference

        def read_pair() -> list[Evaluation]:
            pair = list(map(runs.evaluation, paths))
            _ = [each.opening_confidence for each in pair]
            return pair

        def show(difference: Difference) -> None:
            self.difference = difference
            self._show_insights(difference.insights)
            self.words.setText(difference.words)
            has_parts = bool(difference.insights or difference.insights.lead)
            self.tabs.setTabVisible(0, has_parts)
            self.tabs.setCurrentIndex(0 if has_parts else 1)
            self.classes.set_table(difference.table)
            for code, verb in ((FIXED, "fixed"), (BROKEN, "broke")):
                self.changes[code].setText(f"B {verb} {difference.changes.outcome_totals[code]:,}")
                self.changes[code].show()
            totals = difference.changes.outcome_totals
            most = query(outcome=FIXED if totals[FIXED] >= totals[BROKEN] else BROKEN)
            self._wanted = next(iter(difference.insights), most)
            self.gallery.clear("Reading the two runs…")
            self._differing.submit(read_pair, self._keep_pair, stopped=stopped)

        def stopped() -> None:
            self._clear_difference()
            self.words.setText("Cancelled. Choose Compare again to restart.")

        self.words.setText("Comparing…")
        self._differing.submit(work, show, stopped=stopped)

    def _keep_pair(self, pair: list[Evaluation]) -> None:
        self._pair = pair
        for side, box, run, title in zip(
            "AB", (self.first, self.second), pair, self.pair.titles, strict=True
        ):
            threshold = run.opening_confidence
            at = when(threshold > -math.inf, f" at ≥ {threshold:.3g}")
            title.setText(f"{side}: {box.currentText()}{at}")
        self._open(self._wanted)

    def _show_insights(self, insights: Insights) -> None:
        say(self.lead, insights.lead)
        say(self.note, insights.note)
        for card, insight in zip_longest(self.cards, insights):
            card.show_insight(insight, insight.count if insight else 0)

    def _open(self, examples: Query | Insight) -> None:
        self._wanted = examples
        for card in self.cards:
            set_state(card, when(card.insight is examples, "chosen"))
        for code, toggle in self.changes.items():
            toggle.setChecked(examples == query(outcome=code))
        if self.difference is None or self._differing.progress or len(self._pair) < 2:
            return
        changes, new = self.difference.changes, self._pair[1]
        title = examples.title if isinstance(examples, Insight) else changes.describe(examples)

        def work() -> Tiles:
            if isinstance(examples, Insight):
                table, items = examples.examples()
            else:
                table, items = changes, changes.select(examples)
            tiles = Tiles.of_items(new.result, *with_files_first(new.dataset, table, items))
            return replace(tiles, min_confidence=new.opening_confidence)

        def show(tiles: Tiles) -> None:
            self.summary.setText(f"{tiles.summary}  ·  {title}")
            self.gallery.set_tiles(tiles, "There are no such examples.")
            self.pair.clear()
            self.gallery.choose(0)

        self._selecting.submit(work, show)

    def _show_pair(self, index: int) -> None:
        if self.gallery.tiles:
            tile = self.gallery.tiles.tile(index)
            results = [each.result for each in self._pair]
            thresholds = [each.opening_confidence for each in self._pair]
            self.pair.show_image(results, tile.image, tile.box, thresholds)

    def _remove(self) -> None:
        paths, removed = self.workspace.request.prediction_paths, self.second.currentIndex()
        self.workspace.change(prediction_paths=paths[:removed] + paths[removed + 1 :])
