"""The tab of the Scores page that says why two protocols give different scores."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QProgressBar, QWidget

from app.context import Context
from app.widgets.basics import (
    Elided,
    clear,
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
)
from app.widgets.table_view import TableView, export_choices
from ilsvrc_core.api import EMPTY_TABLE, ProtocolGap

_BAR_STEPS = 1000


class ProtocolsPanel(QWidget):
    """Shows the causes of the gap to a chosen protocol. The page places `scores` beside it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._lane = context.workspace.jobs.lane(shows_progress=True)
        self.gap: ProtocolGap | None = None
        self.question, self.answer = Elided("title"), label(wrap=True)
        self.notes = label("", "quiet", wrap=True)
        self.against = combo("Protocol to compare with", self._choose_from_list)
        export = menu_button(
            "Export",
            export_choices(
                context.files, lambda: self.gap.cause_table if self.gap else EMPTY_TABLE
            ),
        )
        self._controls = holding(row(label("Compare with", "quiet"), self.against, None, export))
        self._causes = column(spacing=6)
        self.scores = TableView(context.files, "Scores by protocol", searchable=False)
        self.scores.row_opened.connect(self._choose_row)
        content = column(self.question, self.answer, self._causes, self.notes, None)
        self.setLayout(column(self._controls, (scrolling(content), 1)))
        self.forget()

    def forget(self) -> None:
        """Cancel the panel's job and clear its contents."""
        self._lane.cancel()
        self.gap = None
        self.scores.set_table(None)
        self._controls.hide()
        self._show_status("")

    def showEvent(self, event: QShowEvent) -> None:
        if self.gap is None:
            self._compare(None)

    def _choose_from_list(self) -> None:
        self._compare(self.against.currentData())

    def _choose_row(self, index: int) -> None:
        if self.gap and (chosen := self.gap.scores[index]) is not self.gap.in_use:
            self._compare(chosen.protocol.name)

    def _compare(self, against: str | None) -> None:
        if (evaluation := self._workspace.evaluation) is None:
            return
        self._show_status("Scoring under the other protocols…")
        self._lane.submit(
            lambda: evaluation.protocol_gap(against),
            self._show,
            lambda error: self._show_status(str(error)),
            lambda: self._show_status("Cancelled"),
        )

    def _show_status(self, text: str) -> None:
        self.question.hide()
        self.notes.hide()
        self.answer.setText(text)
        clear(self._causes)

    def _show(self, gap: ProtocolGap) -> None:
        if self.gap is None:
            self.scores.set_table(gap.score_table)
        self.gap = gap
        self.scores.select([each.protocol for each in gap.scores].index(gap.against.protocol))
        refill(self.against, [])
        for each in (each for each in gap.scores if each is not gap.in_use):
            self.against.addItem(each.title, each.protocol.name)
        self.against.setCurrentIndex(self.against.findData(gap.against.protocol.name))
        self._controls.show()
        say(self.question, gap.question)
        say(self.answer, gap.answer)
        say(self.notes, " ".join(gap.notes))
        table = gap.cause_table
        for index, cause in enumerate(gap.causes):
            share = abs(cause.change / gap.causes[0].change)
            self._causes.addWidget(_cause_card(table.texts(index), share))


def _cause_card(texts: list[str], share: float) -> QWidget:
    """Return a card for a row of the table of causes. `share` is the length of its bar, 0 to 1."""
    title, change, explanation = texts
    bar = configured(QProgressBar(), textVisible=False, maximum=_BAR_STEPS, fixedWidth=180)
    configured(bar, value=round(share * _BAR_STEPS), accessibleName=f"Size of the change: {title}")
    value = configured(label(change, "heading"), minimumWidth=76)
    value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    heading = row(label(title, "heading"), None, bar, value)
    layout = column(heading, label(explanation, "quiet", wrap=True), spacing=2)
    layout.setContentsMargins(12, 7, 12, 8)
    return holding(layout, "card")
