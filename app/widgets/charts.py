"""The precision-recall curve, the spread of class scores and the bars of the causes."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.basics import tooltip
from app.widgets.focus import paint_focus_ring
from app.widgets.tables import LEFT, RIGHT
from ilsvrc_core.columns import NONE, Floats
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.results.sheet import EMPTY_SHEET, Sheet, is_gap

_CENTRE = Qt.AlignmentFlag.AlignCenter


def _faded(colour: str, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded


class _UnitChart(QWidget):
    """Both axes run from 0 to 1."""

    def __init__(self, name: str, across: str, *, numbered: bool) -> None:
        super().__init__(accessibleName=name, mouseTracking=True, minimumHeight=110)
        self._across, self._numbered = across, numbered

    @property
    def plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(30, 8, -10, -34 if self._numbered else -20)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(
            self.plot.left() + x * self.plot.width(), self.plot.bottom() - y * self.plot.height()
        )

    def share_across(self, event: QMouseEvent) -> float:
        return min(max((event.position().x() - self.plot.left()) / self.plot.width(), 0), 1)

    def draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        with QPainter(self) as painter:
            painter.setFont(theme.font(11))
            for tick in (0, 0.25, 0.5, 0.75, 1):
                painter.setPen(QColor(colours.border))
                painter.drawLine(self.point(0, tick), self.point(1, tick))
                painter.setPen(QColor(colours.quiet))
                if tick in (0, 0.5, 1):
                    painter.drawText(
                        QRectF(0, self.point(0, tick).y() - 8, 24, 16), RIGHT, f"{tick:g}"
                    )
                    if self._numbered:
                        painter.drawText(
                            QRectF(self.point(tick, 0).x() - 15, self.plot.bottom() + 3, 30, 14),
                            _CENTRE,
                            f"{tick:g}",
                        )
            painter.drawText(
                QRectF(self.plot.left(), self.height() - 16, self.plot.width(), 16),
                _CENTRE,
                self._across,
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter)


class CurveChart(_UnitChart):
    confidence_picked = Signal(float)

    def __init__(self) -> None:
        super().__init__("Precision against recall", "Recall", numbered=True)
        self.curve: Curve | None = None
        self.operating_point: tuple[float, float] | None = None
        self._steps: list[tuple[float, float]] = []

    def set_curve(self, curve: Curve | None) -> None:
        self.curve, self._steps, reached = curve, [], 0.0
        for recall, precision in zip(*curve.outline(), strict=True) if curve else ():
            self._steps += [(reached, precision), (recall, precision)]
            reached = recall
        self.update()

    def set_cut(self, confidence: float) -> None:
        self.operating_point = self.curve.at(confidence) if self.curve else None
        self.update()

    def draw(self, painter: QPainter) -> None:
        colours, line = theme.colours(), [self.point(*step) for step in self._steps]
        if line:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_faded(colours.accent, 40))
            painter.drawPolygon(
                QPolygonF([self.point(0, 0), *line, self.point(self._steps[-1][0], 0)])
            )
            painter.setPen(QPen(QColor(colours.accent), 2))
            painter.drawPolyline(line)
        if self.operating_point:
            recall, precision = self.operating_point
            at = self.point(recall, precision)
            painter.setPen(QPen(QColor(colours.quiet), 1, Qt.PenStyle.DotLine))
            painter.drawLines(
                [QLineF(self.point(0, precision), at), QLineF(self.point(recall, 0), at)]
            )
            painter.setPen(QPen(QColor(colours.accent), 2))
            painter.setBrush(QColor(colours.surface))
            painter.drawEllipse(at, 5, 5)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton and self.curve and len(self.curve.recall):
            place = min(
                int(np.searchsorted(self.curve.recall, self.share_across(event))),
                len(self.curve.recall) - 1,
            )
            self.confidence_picked.emit(float(self.curve.confidence[place]))

    mousePressEvent = mouseMoveEvent


class SpreadChart(_UnitChart):
    """One bar for each class."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Scores of all classes", "Classes, weakest first", numbered=False)
        self.current = NONE
        self._order: list[int] = []
        self._scores: list[float] = []
        self._names: Sequence[str] = ()

    def set_scores(self, scores: Floats, names: Sequence[str]) -> None:
        self._scores, self._names = scores.tolist(), names
        self._order = [
            each
            for each in np.argsort(scores, kind="stable").tolist()
            if not math.isnan(scores[each])
        ]
        self.update()

    def set_current(self, label: int) -> None:
        self.current = label
        self.update()

    def draw(self, painter: QPainter) -> None:
        plot, accent = self.plot, theme.colours().accent
        width = plot.width() / max(len(self._order), 1)
        gap = min(width / 6, 3) if width > 4 else 0

        def bar(place: int) -> QRectF:
            height = max(self._scores[self._order[place]] * plot.height(), 1)
            return QRectF(
                plot.left() + place * width + gap, plot.bottom() - height, width - 2 * gap, height
            )

        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_faded(accent, 110))
        painter.drawRects([bar(place) for place in range(len(self._order))])
        if self.current in self._order:
            painter.fillRect(
                bar(self._order.index(self.current)).adjusted(-1, 0, 1, 0),
                QColor(theme.colours().link),
            )

    def _class_at(self, event: QMouseEvent) -> int:
        return self._order[
            min(int(self.share_across(event) * len(self._order)), len(self._order) - 1)
        ]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._order:
            label = self._class_at(event)
            self.setToolTip(tooltip(f"{self._names[label]}: {self._scores[label]:.3f}"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._order:
            self.chosen.emit(self._class_at(event))


class CauseChart(QWidget):
    """A cause sheet as bars: each cause's gain, its count and what it means."""

    linked = Signal(object)

    _ROW = 62

    def __init__(self) -> None:
        super().__init__(accessibleName="Causes", focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.sheet = EMPTY_SHEET
        self.current = NONE

    def set_sheet(self, sheet: Sheet | None, current: int = NONE) -> None:
        self.sheet, self.current = sheet or EMPTY_SHEET, current
        self.updateGeometry()
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(300, self._ROW * len(self.sheet.rows))

    def row_rect(self, row: int) -> QRectF:
        return QRectF(0, row * self._ROW, self.width(), self._ROW - 2)

    def explained_rect(self, row: int) -> QRectF:
        """Where the count of explained misses stands; empty if there is none."""
        cells, area = self.sheet.rows[row], self.row_rect(row)
        return (
            QRectF(area.right() - 170, area.top() + 24, 160, 18)
            if len(cells) > 4 and cells[3]
            else QRectF()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        gains = [0 if is_gap(cells[2]) else cells[2] for cells in self.sheet.rows]
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, gain in enumerate(gains):
                self._draw_row(painter, row, max(gain, 0) / max(*gains, 1e-12))
            if self.current == NONE:
                paint_focus_ring(self, painter)

    def _draw_row(self, painter: QPainter, row: int, share: float) -> None:
        colours, (title, count, gain, *rest) = theme.colours(), self.sheet.texts(row)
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
            painter.drawText(explained, RIGHT, f"explains {rest[0]} missed")
        painter.setPen(QColor(colours.quiet))
        room = area.width() - (
            painter.fontMetrics().horizontalAdvance(f"explains {rest[0]} missed") + 10
        ) * (not explained.isEmpty())
        meaning = painter.fontMetrics().elidedText(rest[-1], Qt.TextElideMode.ElideRight, int(room))
        painter.drawText(top.translated(0, 18), LEFT, meaning)
        painter.setPen(Qt.PenStyle.NoPen)
        for part, colour in ((1, colours.border), (share, colours.accent)):
            painter.setBrush(QColor(colour))
            painter.drawRoundedRect(
                QRectF(area.left(), area.top() + 42, area.width() * part, 6), 3, 3
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = int(event.position().y() // self._ROW)
        if event.button() != Qt.MouseButton.LeftButton or row >= len(self.sheet.rows):
            event.ignore()
            return
        self.linked.emit(
            self.sheet.link(row, 3 if self.explained_rect(row).contains(event.position()) else 1)
        )

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1, Qt.Key.Key_Left: 0, Qt.Key.Key_Right: 0}.get(
            Qt.Key(event.key())
        )
        if step is None or not self.sheet.rows:
            super().keyPressEvent(event)
            return
        row = min(max(self.current + step, 0), len(self.sheet.rows) - 1)
        to_misses = event.key() == Qt.Key.Key_Right and not self.explained_rect(row).isEmpty()
        self.linked.emit(self.sheet.link(row, 3 if to_misses else 1))
