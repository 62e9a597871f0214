"""The Overview page: the headline metric, and the insights on what costs it most."""

from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from PySide6.QtGui import QResizeEvent

from app.context import Context
from app.exporting import export_report
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.tiles import Tiles
from app.viewer.example_row import ExampleRow
from app.widgets.basics import button, clear, column, holding, label, row, say, scrolling
from app.widgets.insight_card import InsightCard
from app.wording import with_control_names
from ilsvrc_core.api import (
    BOX_LEGEND,
    EVERYTHING,
    MOST_INSIGHTS,
    Evaluation,
    Insight,
    Insights,
    describe_interval,
    leading_metrics,
    pick_thumbnails,
    report,
    when,
    with_files_first,
)

_WIDEST = 1640
_SEARCHING = "Searching for what costs the score most…"
_MEASURING = "Measuring the images' brightness, contrast, blur and resolution…"
_NOT_MEASURED = "The images were not measured. Choose Overview again to include them."
_CANCELLED = "The search was cancelled. Choose Overview again to restart it."
_NO_IMAGES = "No image files were found. To see the examples, drop their folder on the window."


class _Illustrated(NamedTuple):
    insight: Insight
    example_count: int
    tiles: Tiles
    thumbnails: list[int]
    """The indices of the tiles to show on the card."""


def _selection(insight: Insight) -> tuple[object, ...]:
    return insight.query, insight.min_confidence, insight.count


def _search(
    evaluation: Evaluation, shown: list[_Illustrated]
) -> tuple[Insights, list[_Illustrated]]:
    """Find the insights and their examples. This is slow, so call it on a worker thread.

    `shown` is what an earlier search of this evaluation found, before the images were measured.
    """
    report("Searching for insights")
    insights, dataset, illustrated = evaluation.find_insights(), evaluation.dataset, []
    for insight in insights:
        if same := next((e for e in shown if _selection(e.insight) == _selection(insight)), None):
            illustrated.append(same._replace(insight=insight))
            continue
        outcome_table, items = with_files_first(dataset, *insight.examples())
        tiles = Tiles.of_items(evaluation.result, outcome_table, items)
        thumbnails = pick_thumbnails(dataset, tiles.images).tolist()
        illustrated.append(_Illustrated(insight, len(items), tiles, thumbnails))
    return insights, illustrated


class OverviewPage(Page):
    """Shows the headline with its interval, and each insight with a few of its examples."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        jobs = self.workspace.jobs
        self._searching, self._estimating = jobs.lane(shows_progress=True), jobs.lane()
        self.insights: Insights | None = None
        self._illustrated: list[_Illustrated] = []
        self.headline, self.metric_title = label("", "headline"), label("", "title")
        self.interval, self.caveat = label("", "quiet"), label("", "lacking")
        self.others = row(spacing=32)
        self.heading = label("What to fix first", "title")
        self.status, self.lead = label("", "quiet", wrap=True), label(wrap=True)
        self.legend = label(BOX_LEGEND, "caption")
        self.note = label("", "quiet", wrap=True)
        self.inspect = button(
            "Inspect the predictions", lambda: self.navigator.go(Place(PageName.INSPECT))
        )
        self.failures = button(
            "Show all failures", lambda: self.navigator.go(Place(PageName.FAILURES, EVERYTHING))
        )
        self.corrected = label("", "corrected")
        self.rows = [ExampleRow(jobs) for _ in range(MOST_INSIGHTS)]
        self.cards = [InsightCard(each) for each in self.rows]
        for card, examples in zip(self.cards, self.rows, strict=True):
            card.opened.connect(partial(self._open_insight, card))
            examples.opened.connect(partial(self._open_example, examples))

        about = column(
            None,
            row(self.metric_title, self.caveat, self.corrected, None),
            self.interval,
            None,
            spacing=0,
        )
        self.export = button("Export report…", lambda: export_report(context))
        metrics = row(self.headline, about, None, self.others, self.export, spacing=20)
        metrics.setContentsMargins(14, 0, 16, 0)
        heading = row(self.heading, (self.status, 1), self.legend, spacing=16)
        heading.setContentsMargins(14, 4, 16, 0)
        for each in (self.lead, self.note):
            each.setContentsMargins(14, 0, 14, 0)
        content = holding(
            column(
                metrics,
                heading,
                self.lead,
                *self.cards,
                self.note,
                row(self.inspect, self.failures, None),
                None,
            )
        )
        content.setMaximumWidth(_WIDEST)
        self.area = scrolling(row((content, 1), margin=MARGIN - 2))
        self.setLayout(column(self.area))
        self.workspace.analysed.connect(self._follow_analysis)
        self.workspace.analysis_stopped.connect(self._say_cancelled)
        context.notes.scored.connect(self._show_corrected)
        self.forget()

    def _show_corrected(self) -> None:
        corrected = self.context.notes.corrected
        say(self.corrected, f"{corrected.headline} {corrected.caption}" if corrected else "")

    def resizeEvent(self, event: QResizeEvent) -> None:
        for each in self.rows:
            # Steps keep the thumbnails from being drawn again at every pixel of a drag.
            each.set_tile_width(min(self.width(), _WIDEST) // 160 * 16)

    def forget(self) -> None:
        self._searching.cancel()
        self._estimating.cancel()
        self._show_insights(None, [])

    def refresh(self) -> None:
        if (evaluation := self.workspace.evaluation) is None:
            return
        is_scored = bool(evaluation.metrics)
        (title, value), *others = leading_metrics(evaluation) if is_scored else [("", "No score")]
        self.headline.setText(value)
        self.metric_title.setText(title)
        self.caveat.setText(evaluation.summary.caveat)
        clear(self.others)
        for title, value in others:
            metric = column(None, label(value, "title"), label(title, "quiet"), None, spacing=0)
            self.others.addWidget(holding(metric))
        self.heading.setVisible(is_scored)
        self.inspect.setVisible(not is_scored)
        self.failures.setVisible(is_scored)
        self._show_corrected()
        self.interval.setText(when(is_scored, "Computing the 95% interval…"))
        self.status.clear()
        self.area.verticalScrollBar().setValue(0)
        if is_scored:
            self._estimating.submit(lambda: describe_interval(evaluation), self.interval.setText)
        else:
            missing = with_control_names(evaluation.result.missing_gt)
            say(self.lead, f"Insights need ground truth. {missing}")

    def arrive(self, place: Place) -> None:
        evaluation = self.workspace.evaluation
        if evaluation is None or not evaluation.metrics or self._searching.progress:
            return
        if self.insights is not None:
            self._measure_images()
        elif self.workspace.analysis:
            self._search(evaluation)
        else:
            self.status.setText(_SEARCHING)
            self.workspace.analyse()

    def _follow_analysis(self) -> None:
        """Search again, since the analysis is ready or has gained the image measurements."""
        evaluation = self.workspace.evaluation
        is_shown = self.navigator.place.page is PageName.OVERVIEW
        if evaluation and (is_shown or self.insights is not None):
            self._search(evaluation)

    def _search(self, evaluation: Evaluation) -> None:
        def show(found: tuple[Insights, list[_Illustrated]]) -> None:
            self._show_insights(*found)
            self._measure_images()

        def stopped() -> None:
            self._show_insights(None, [])
            self._say_cancelled()

        self.status.setText(_SEARCHING)
        self._searching.submit(
            partial(_search, evaluation, self._illustrated), show, stopped=stopped
        )

    def _measure_images(self) -> None:
        evaluation = self.workspace.evaluation
        if evaluation and not evaluation.dataset.image_files.present.any():
            self.status.setText(_NO_IMAGES)
        else:
            is_running = self.workspace.measure_images(self.status.clear)
            self.status.setText(when(is_running, _MEASURING))

    def _say_cancelled(self) -> None:
        self.status.setText(_CANCELLED if self.insights is None else _NOT_MEASURED)

    def _show_insights(self, insights: Insights | None, found: list[_Illustrated]) -> None:
        self.insights, self._illustrated = insights, found
        say(self.lead, "" if insights is None else insights.lead)
        say(self.note, "" if insights is None else insights.note)
        for card, examples, each in zip_longest(self.cards, self.rows, found):
            insight, count, tiles, thumbnails = each or (None, 0, None, [])
            card.show_insight(insight, count)
            examples.set_tiles(tiles, thumbnails)
        self.legend.setVisible(any(e.tiles.tile(at).box for e in found for at in e.thumbnails))

    def _open_insight(self, card: InsightCard) -> None:
        if card.insight:
            self.workspace.set_min_confidence(card.insight.min_confidence)
            self.navigator.go(
                Place(PageName.FAILURES, card.insight.query, insight=card.insight.text)
            )

    def _open_example(self, examples: ExampleRow, place: int) -> None:
        if tiles := examples.tiles:
            self.workspace.set_min_confidence(tiles.min_confidence)
            self.navigator.go(Place(PageName.INSPECT, queue=tiles, position=place))
