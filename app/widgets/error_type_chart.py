"""A bar chart of the error types. Clicking a bar opens its examples."""

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.focus import paint_focus_ring
from app.widgets.tables import LEFT, RIGHT
from ilsvrc_core.api import AMOUNT, EMPTY_TABLE, EXPLAINS, GAIN, MEANING, NAME, NONE, Table


class ErrorTypeChart(QWidget):
    """One bar for each error type, with its count, its meaning and the gain from fixing it."""

    linked = Signal(object)

    _ONE_LINE, _TWO_LINES, _MOST_ROW = 58, 73, 84

    def __init__(self) -> None:
        super().__init__(accessibleName="Error types", focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.table = EMPTY_TABLE
        self.current = NONE

    def set_table(self, table: Table | None, current: int = NONE) -> None:
        """Show an `Analysis.error_type_table`, with the row `current` highlighted."""
        self.table, self.current = table or EMPTY_TABLE, current
        self.updateGeometry()
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(300, sum(self._least_heights))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.updateGeometry()

    @property
    def _least_heights(self) -> list[int]:
        """Each row's height, with a second line for a meaning that needs it."""
        measure, room = QFontMetrics(theme.font(12)).horizontalAdvance, self.width() - 20
        meanings = self.table.cells(MEANING) if self.table.rows else []
        return [self._TWO_LINES if measure(each) > room else self._ONE_LINE for each in meanings]

    def row_rect(self, row: int) -> QRectF:
        """Return the rectangle of an error type's row, in widget pixels."""
        least = self._least_heights
        spare = min(
            max(self.height() - sum(least), 0) // len(least), self._MOST_ROW - self._TWO_LINES
        )
        return QRectF(0, sum(least[:row]) + row * spare, self.width(), least[row] + spare - 2)

    def explained_rect(self, row: int) -> QRectF:
        """Return the rectangle of a row's "explains N missed" link, which is empty without one."""
        if not self.table.record(row).get(EXPLAINS):
            return QRectF()
        area = self.row_rect(row)
        return QRectF(area.right() - 200, area.top() + 5, 135, 19)

    def paintEvent(self, event: QPaintEvent) -> None:
        records = self.table.records()
        has_gains = any(record[GAIN] is not None for record in records)
        gains = [record[GAIN if has_gains else AMOUNT] or 0 for record in records]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, gain in enumerate(gains):
                self._draw_row(painter, row, max(gain, 0) / max(*gains, 1e-12))
            if self.current == NONE:
                paint_focus_ring(self, painter)

    def _draw_row(self, painter: QPainter, row: int, share: float) -> None:
        colours = theme.colours()
        texts = dict(zip(self.table.keys, self.table.texts(row), strict=True))
        title, count, gain = texts[NAME], texts[AMOUNT], texts[GAIN]
        painter.setPen(
            QColor(colours.link)
            if self.hasFocus() and row == self.current
            else Qt.GlobalColor.transparent
        )
        painter.setBrush(
            QColor(colours.accent_soft) if row == self.current else Qt.GlobalColor.transparent
        )
        painter.drawRoundedRect(self.row_rect(row).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)
        area, explained = self.row_rect(row).adjusted(10, 5, -10, 0), self.explained_rect(row)
        top = QRectF(area.left(), area.top(), area.width(), 19)
        painter.setFont(theme.font(bold=True))
        after_title = top.adjusted(painter.fontMetrics().horizontalAdvance(title) + 10, 0, 0, 0)
        painter.setPen(QColor(colours.text))
        painter.drawText(top, LEFT, title)
        painter.drawText(top, RIGHT, gain)
        painter.setPen(QColor(colours.link))
        painter.drawText(after_title, LEFT, count)
        painter.setFont(theme.font(12))
        if not explained.isEmpty():
            painter.drawText(explained, RIGHT, f"explains {texts[EXPLAINS]} missed")
        painter.setPen(QColor(colours.quiet))
        painter.drawText(area.adjusted(0, 32, 0, 0), Qt.TextFlag.TextWordWrap, texts[MEANING])
        painter.setPen(Qt.PenStyle.NoPen)
        for part, colour in ((1, colours.border), (share, colours.accent)):
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(
                QRectF(area.left(), area.top() + 22, area.width() * part, 6), 3, 3
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        rows = range(len(self.table.rows))
        row = next((each for each in rows if self.row_rect(each).contains(event.position())), NONE)
        if event.button() != Qt.MouseButton.LeftButton or row == NONE:
            event.ignore()
            return
        to_misses = self.explained_rect(row).contains(event.position())
        self.linked.emit(self.table.link(row, EXPLAINS if to_misses else AMOUNT))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_Left: 0, Qt.Key.Key_Right: 0}.get(
            Qt.Key(event.key())
        )
        if step is None or not self.table.rows:
            super().keyPressEvent(event)
            return
        row = min(max(self.current + step, 0), len(self.table.rows) - 1)
        to_misses = event.key() == Qt.Key.Key_Right and not self.explained_rect(row).isEmpty()
        self.linked.emit(self.table.link(row, EXPLAINS if to_misses else AMOUNT))
