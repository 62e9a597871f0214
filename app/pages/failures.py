"""The Failures page, which breaks errors down by type and shows examples of each type."""

from functools import partial
from itertools import zip_longest

from app.context import Context
from app.exporting import export_corrections
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.viewer.examples import Examples
from app.widgets.basics import (
    button,
    column,
    holding,
    label,
    row,
    say,
    scrolling,
    shortcut,
    split,
    tab_widget,
)
from app.widgets.class_tree import ClassTree
from app.widgets.error_type_chart import ErrorTypeChart
from app.widgets.export_dialog import export_dataset
from app.widgets.focus import tab_in_layout_order
from app.widgets.matrix import Matrix
from app.widgets.selection_bar import SelectionBar
from app.widgets.table_view import TableView, export_tool
from app.wording import with_control_names
from ilsvrc_core.api import (
    AMOUNT,
    EVERYTHING,
    GT_CLASS,
    NONE,
    Analysis,
    Evaluation,
    OutcomeTable,
    Query,
    can_have_suspects,
    describe_gains,
    suspicion_table,
    when,
)

_TABLE_WIDTH = 670
_ABOUT_SUSPECTS = (
    "Suspects are likely ground-truth errors: the runs confidently agree on a different answer. "
    "The most likely come first. Models can share a mistake, so check before you correct."
)


def _count(
    evaluation: Evaluation, selection: Query, threshold: float
) -> tuple[OutcomeTable, Analysis | None]:
    """Return the outcome table and error analysis for a selection and confidence threshold.

    The analysis is None without ground truth. This is slow, so call it on a worker thread.
    """
    if not evaluation.metrics:
        return evaluation.result.above(threshold).outcome_table, None
    analysis = evaluation.analysis.above(threshold).within(selection)
    analysis.prepare()
    return analysis.outcome_table, analysis


class FailuresPage(Page):
    """Shows the error types, confusions and slices of the selection, next to their examples."""

    obeys_filter = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        files, jobs = context.files, self.workspace.jobs
        self._counting, self._suspecting = jobs.lane(), jobs.lane(shows_progress=True)
        self._counted: tuple[Query, float] | None = None
        self._outcome_table: OutcomeTable | None = None
        self._analysis: Analysis | None = None
        self._counted_from: Analysis | None = None
        """The workspace's analysis at the latest count. Measuring the images replaces it."""
        self._suspects: OutcomeTable | None = None

        self.selection = SelectionBar(context, most_chips=7)
        self.insight = label(wrap=True)
        self.gain = label("", "quiet", wrap=True)
        self.error_types, self.matrix, self.tree = ErrorTypeChart(), Matrix(), ClassTree()
        self.cell, self.hint = (label("", "quiet", wrap=True) for _ in range(2))
        self.cell.setMinimumHeight(34)
        self.pairs = TableView(files, "Confused pairs", searchable=False)
        self.by_class = TableView(files, "Error types by class")
        self.notes = TableView(files, "Review notes")
        self.notes.bar.insertWidget(
            2, button("Export corrections…", partial(export_corrections, context))
        )
        self.notes.bar.insertWidget(
            3, button("Export dataset…", partial(export_dataset, self, context), "primary")
        )
        self.suspects = TableView(files, "Suspects", searchable=False)
        self.about_suspects = label("", "quiet", wrap=True)
        self._suspect_query = EVERYTHING
        self.slices: list[TableView] = []
        self._slice_column = column(spacing=12)
        add_slices = button("Add your own slices…", lambda: files.choose_companion("slices"))
        add_slices.setToolTip("A CSV file with a column of image names and a column per attribute")
        self.examples = Examples(context)
        self.unscored = label("", "lacking", wrap=True)

        export = export_tool(files, lambda: self.error_types.table)
        chart = holding(column(scrolling(column(self.error_types)), margin=6), "card")
        self._suspect_tab = holding(column(self.about_suspects, (self.suspects, 1)))
        self._confusion_tab = holding(
            column((self.matrix, 2), self.cell, (self.pairs, 1), spacing=0)
        )
        self._slice_tab = scrolling(
            column(self._slice_column, self.hint, row(add_slices, None), None)
        )
        self.tabs = tab_widget("Analyses")
        for title, tab in (
            ("Error types", holding(column(row((self.gain, 1), export), chart))),
            ("Classes", self.by_class),
            ("Confusion", self._confusion_tab),
            ("Slices", self._slice_tab),
            ("WordNet", self.tree),
            ("Suspects", self._suspect_tab),
            ("Notes", self.notes),
        ):
            self.tabs.addTab(tab, title)
        self.setLayout(
            column(
                row(self.selection, None),
                self.insight,
                self.unscored,
                (split("failures", (self.tabs, 470), (self.examples, 770)), 1),
                margin=MARGIN - 2,
            )
        )
        self.first_focus = self.error_types

        for source in (self.error_types, self.pairs, self.by_class):
            source.linked.connect(lambda examples: self.navigator.select(examples))
        self.matrix.linked.connect(
            lambda cell: self.navigator.select(self.navigator.selection & cell)
        )
        self.tree.linked.connect(
            lambda node: self.navigator.select(self.navigator.selection.scope & node)
        )
        self.matrix.pointed.connect(self.cell.setText)
        self.notes.row_opened.connect(self._open_note)
        self.suspects.linked.connect(lambda wanted: self._narrow_suspects(wanted))
        self.tabs.currentChanged.connect(self._show_examples)
        self.tabs.currentChanged.connect(self._lay_out)
        self.examples.wide.clicked.connect(self._lay_out)
        self.examples.wide.clicked.connect(lambda: self.examples.gallery.setFocus())
        shortcut(self, "G", self.examples.wide.click)
        shortcut(self, "N", partial(self.examples.step, 1))
        shortcut(self, "Shift+N", partial(self.examples.step, -1))
        context.notes.changed.connect(self._list_notes)
        self.workspace.analysed.connect(self._update)
        self.workspace.confidence_changed.connect(self._update)
        self.workspace.analysis_stopped.connect(self._follow_cancellation)

    def forget(self) -> None:
        self._counting.cancel()
        self._suspecting.cancel()
        self._counted = self._analysis = self._outcome_table = self._suspects = None
        self._counted_from, self._suspect_query = None, EVERYTHING
        self.examples.clear()
        self.tree.set_analysis(None, Query())
        self.error_types.set_table(None)
        for view in (self.pairs, self.by_class, self.suspects, *self.slices):
            view.set_table(None)

    def arrive(self, place: Place) -> None:
        has_own_examples = self.tabs.currentWidget() in (self._suspect_tab, self.notes)
        if has_own_examples and self.navigator.left.page is PageName.OVERVIEW:
            self.tabs.setCurrentIndex(0)
        say(self.insight, place.insight)
        self.workspace.analyse()
        self._list_notes()
        self._update()

    def _lay_out(self) -> None:
        self.tabs.setVisible(
            self.workspace.analysis is not None and not self.examples.wide.isChecked()
        )
        is_table = self.tabs.currentWidget() in (self.by_class, self._slice_tab)
        self.tabs.setMinimumWidth(
            _TABLE_WIDTH if is_table else self.tabs.tabBar().sizeHint().width()
        )
        # The notes have no gallery of their own, and need the width.
        self.examples.setHidden(
            self.tabs.isVisibleTo(self) and self.tabs.currentWidget() is self.notes
        )

    def _update(self) -> None:
        evaluation = self.workspace.evaluation
        if evaluation is None or self.navigator.place.page is not PageName.FAILURES:
            return
        self._lay_out()
        no_gt = "There is no ground truth, so only the predictions are shown. "
        say(
            self.unscored,
            when(not evaluation.metrics, no_gt + with_control_names(evaluation.result.missing_gt)),
        )
        self._counting.cancel()
        wanted = self.navigator.selection, self.workspace.min_confidence
        source = self.workspace.analysis

        def show(counts: tuple[OutcomeTable, Analysis | None]) -> None:
            # If only slices were added, the gallery keeps its examples and its position.
            if wanted != self._counted:
                self._outcome_table = counts[0]
            self._counted, self._counted_from, self._analysis = wanted, source, counts[1]
            self._fill()
            self._lay_out()
            self._show_examples()

        if source is None and evaluation.metrics:
            self.examples.clear("Analysing errors…")
        elif wanted != self._counted or source is not self._counted_from:
            self._counting.submit(lambda: _count(evaluation, *wanted), show)

    def _show_examples(self) -> None:
        evaluation = self.workspace.evaluation
        if evaluation is None or self._outcome_table is None or self._counted is None:
            return
        result, selection = evaluation.result, self._counted[0]
        if self._analysis and self.tabs.currentWidget() is self._suspect_tab:
            self._show_suspects(evaluation, selection)
        else:
            wanted = result.selected(selection) if evaluation.metrics else selection
            self.examples.show_examples(result, self._outcome_table, wanted)

    def _show_suspects(self, evaluation: Evaluation, selection: Query) -> None:
        runs, run_index = self.workspace.runs, self.workspace.run_index

        def keep(found: tuple[OutcomeTable, int]) -> None:
            self._suspects, count = found
            if count == 1:
                basis = "Only one run is open. Add more on Compare for a more reliable list."
            else:
                agree = "the other run agrees" if count == 2 else f"most of the {count} runs agree"
                basis = f"Each suspect comes from the selected run, and {agree}."
            self.about_suspects.setText(f"{_ABOUT_SUSPECTS} {basis}")
            self._show_examples()

        if self._suspects is not None:
            scope = selection.scope
            self.examples.show_examples(
                evaluation.result, self._suspects, scope & self._suspect_query
            )
            self.suspects.update_table(suspicion_table(self._suspects, scope))
        elif runs and not self._suspecting.progress:
            self.about_suspects.setText(_ABOUT_SUSPECTS)
            self.examples.clear("Looking for suspects…")
            self._suspecting.submit(
                lambda: runs.suspects(run_index),
                keep,
                lambda error: self.examples.clear(str(error)),
                partial(self._say_cancelled, "Suspects"),
            )

    def _narrow_suspects(self, wanted: Query) -> None:
        self._suspect_query = wanted
        self._show_examples()

    def _fill(self) -> None:
        evaluation, analysis = self.workspace.evaluation, self._analysis
        if evaluation is None or analysis is None:
            return
        table = analysis.error_type_table
        table = table.take([row for row, amount in enumerate(table.cells(AMOUNT)) if amount])
        opened = (
            e
            for e in range(len(table.rows))
            for key in table.keys
            if table.link(e, key) == analysis.selection
        )
        self.error_types.set_table(table, next(opened, NONE))
        outcome_table = analysis.outcome_table
        at_threshold = describe_gains(outcome_table.min_confidence)
        self.gain.setText(f"Bars show the {analysis.gain_title} if fixed. {at_threshold}")
        self.by_class.update_table(analysis.failing_class_table)
        self.pairs.update_table(analysis.pair_table)
        self.pairs.setVisible(bool(analysis.pair_table.rows))
        *names, nothing = outcome_table.facets[GT_CLASS].values
        has_background = not outcome_table.is_of_images and outcome_table.pixels is None
        names.append("background" if has_background else nothing)
        self.matrix.set_counts(analysis.confusion, analysis.gt_totals, names)
        for tab in (self.by_class, self._confusion_tab):
            self.tabs.setTabVisible(self.tabs.indexOf(tab), len(evaluation.dataset.classes) > 1)
        self.cell.setText(
            "The most confused classes. Rows are the ground truth, and columns are predictions."
            if analysis.pair_table.rows
            else "No classes are confused in this selection."
        )
        self.tree.set_analysis(analysis, evaluation.result.failures)
        self.tabs.setTabVisible(self.tabs.indexOf(self.tree), analysis.hierarchy is not None)
        self.tabs.setTabVisible(self.tabs.indexOf(self._suspect_tab), can_have_suspects(evaluation))
        say(self.hint, with_control_names(analysis.hint))
        while len(self.slices) < len(analysis.slice_tables):
            self.slices.append(TableView(self.context.files, "Slice", searchable=False))
            self.slices[-1].linked.connect(lambda examples: self.navigator.select(examples))
            self._slice_column.addWidget(self.slices[-1])
            tab_in_layout_order(self)
        for view, slice_table in zip_longest(self.slices, analysis.slice_tables):
            view.setVisible(slice_table is not None)
            if slice_table:
                view.update_table(slice_table)
                view.fit_height(8)

    def _follow_cancellation(self) -> None:
        if self.workspace.analysis is None:
            self._say_cancelled("Failures")

    def _say_cancelled(self, what: str) -> None:
        self.examples.clear(f"The search was cancelled. Choose {what} again to restart it.")

    def _list_notes(self) -> None:
        if self.isVisible() and (review := self.context.notes.review):
            self.notes.set_table(table := review.note_table())
            self.tabs.setTabVisible(self.tabs.indexOf(self.notes), bool(table.rows))

    def _open_note(self, index: int) -> None:
        if evaluation := self.workspace.evaluation:
            key = self.context.notes.all[index].subject.image
            image = evaluation.dataset.images.position_of_key.get(key, NONE)
            self.navigator.go(Place(PageName.INSPECT, None, image))
