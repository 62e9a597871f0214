"""A card that shows one insight, and opens its examples when it is clicked."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from app.widgets.basics import button, column, configured, label, row, say, set_state, shortcut
from ilsvrc_core.api import Insight, counted, when

_GAIN_WIDTH = 96


class InsightCard(QFrame):
    """An insight's gain, sentences and a button for its examples, with any widget `beside`."""

    opened = Signal()

    def __init__(self, beside: QWidget | None = None) -> None:
        super().__init__()
        configured(self, cursor=Qt.CursorShape.PointingHandCursor, hidden=True)
        self.setProperty("role", "insight")
        self.insight: Insight | None = None
        self.gain, self.unit = label("", "gain"), label("", "quiet")
        self.title, self.evidence = label("", "subtitle", wrap=True), label(wrap=True)
        self.next_step = label("", "quiet", wrap=True)
        for each in (self.title, self.evidence, self.next_step):
            # Selectable text would take the clicks that are meant for the card.
            each.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.examples = button("", self.opened.emit, "row")
        shortcut(self.examples, "Return Enter", self.opened.emit)
        self.gain.setMinimumWidth(_GAIN_WIDTH if beside else _GAIN_WIDTH * 3 // 4)
        heading = row((self.title, 1), self.examples)
        heading.setAlignment(self.examples, Qt.AlignmentFlag.AlignTop)
        layout = row(
            column(self.gain, self.unit, None, spacing=0),
            (column(heading, self.evidence, self.next_step, None, spacing=3), 1),
            *([beside] if beside else []),
            spacing=12,
        )
        layout.setContentsMargins(14, 9, 10, 9)
        self.setLayout(layout)

    def show_insight(self, insight: Insight | None, count: int = 0) -> None:
        """Show an insight that has `count` examples, or hide the card."""
        self.insight = insight
        self.setVisible(insight is not None)
        if insight is None:
            return
        number, unit = insight.figure
        self.gain.setText(number)
        set_state(self.gain, when(insight.gain < 0, "worse"))
        say(self.unit, unit)
        self.title.setText(insight.title)
        self.evidence.setText(insight.body)
        say(self.next_step, when(insight.next_step, f"Next: {insight.next_step}"))
        examples = counted(count, "example")
        configured(
            self.examples,
            text=f"{examples}  ›",
            accessibleName=f"{insight.title}: show {examples}",
            accessibleDescription=self.evidence.text(),
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.opened.emit()
        else:
            event.ignore()
