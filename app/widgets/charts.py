"""The precision-recall curve, the reliability diagram and the chart of per-class scores."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.basics import tooltip
from app.widgets.tables import RIGHT
from ilsvrc_core.api import NONE, Curve, Floats, Reliability, counted

_CENTRE = Qt.AlignmentFlag.AlignCenter


def _faded(colour: str, alpha: int) -> QColor:
    faded = QColor(colour)
    faded.setAlpha(alpha)
    return faded


class _UnitChart(QWidget):
    """The base class for charts whose axes both run from 0 to 1."""

    def __init__(self, name: str, x_title: str, *, numbered: bool) -> None:
        super().__init__(accessibleName=name, mouseTracking=True, minimumHeight=90)
        self._x_title, self._numbered = x_title, numbered

    @property
    def plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(30, 8, -10, -34 if self._numbered else -20)

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(
            self.plot.left() + x * self.plot.width(), self.plot.bottom() - y * self.plot.height()
        )

    def x_fraction(self, event: QMouseEvent) -> float:
        return min(max((event.position().x() - self.plot.left()) / self.plot.width(), 0), 1)

    def bar_at(self, event: QMouseEvent, count: int) -> int:
        """Return the index of the bar under the pointer, among `count` bars of equal width."""
        return min(int(self.x_fraction(event) * count), count - 1)

    def draw(self, painter: QPainter) -> None:
        """Paint the data over the axes."""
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
                self._x_title,
            )
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.draw(painter)


class CurveChart(_UnitChart):
    """One class's precision-recall curve. Dragging along it picks a confidence threshold."""

    confidence_picked = Signal(float)

    def __init__(self) -> None:
        super().__init__("Precision-recall curve", "Recall", numbered=True)
        self.curve: Curve | None = None
        self.operating_point: tuple[float, float] | None = None
        self._steps: list[tuple[float, float]] = []

    def set_curve(self, curve: Curve | None) -> None:
        """Show a precision-recall curve. None clears the chart."""
        self.curve, self._steps, reached = curve, [], 0.0
        for recall, precision in zip(*curve.outline(), strict=True) if curve else ():
            self._steps += [(reached, precision), (recall, precision)]
            reached = recall
        self.update()

    def set_threshold(self, confidence: float) -> None:
        """Mark the curve's operating point at a confidence threshold."""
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
                int(np.searchsorted(self.curve.recall, self.x_fraction(event))),
                len(self.curve.recall) - 1,
            )
            self.confidence_picked.emit(float(self.curve.confidence[place]))

    mousePressEvent = mouseMoveEvent


class ReliabilityChart(_UnitChart):
    """A reliability diagram: accuracy per confidence bin. The diagonal is perfect calibration."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Reliability diagram", "Top-1 confidence", numbered=True)
        self.reliability: Reliability | None = None

    def set_reliability(self, reliability: Reliability | None) -> None:
        """Show the bins of a reliability diagram. None clears the chart."""
        self.reliability = reliability
        self.update()

    def draw(self, painter: QPainter) -> None:
        if self.reliability is None:
            return
        colours, counts = theme.colours(), self.reliability.counts
        for place in np.flatnonzero(counts):
            top_left = self.point(place / len(counts), max(self.reliability.accuracy[place], 0.01))
            bar = QRectF(top_left, self.point((place + 1) / len(counts), 0)).adjusted(1, 0, -1, 0)
            # A bin with few predictions is less reliable, so it is drawn fainter.
            strength = math.sqrt(counts[place] / counts.max())
            painter.fillRect(bar, _faded(colours.accent, round(60 + 170 * strength)))
        painter.setPen(QPen(QColor(colours.text), 1, Qt.PenStyle.DashLine))
        painter.drawLine(self.point(0, 0), self.point(1, 1))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.reliability:
            index = self.bar_at(event, len(self.reliability.counts))
            count, confidence, accuracy = (each[index] for each in self.reliability)
            facts = f"mean confidence {confidence:.0%}, accuracy {accuracy:.0%}"
            self.setToolTip(f"{counted(count, 'image')}: {facts}" if count else "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.reliability:
            index = self.bar_at(event, len(self.reliability.counts))
            if self.reliability.counts[index]:
                self.chosen.emit(index)


class SpreadChart(_UnitChart):
    """A bar chart of per-class scores, lowest first. `chosen` emits a clicked bar's class."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__("Scores of all classes", "Classes, lowest score first", numbered=False)
        self.current = NONE
        self._order: list[int] = []
        self._scores: list[float] = []
        self._names: Sequence[str] = ()

    def set_scores(self, scores: Floats, names: Sequence[str]) -> None:
        """Show `scores` of shape (classes,), from 0 to 1. A class with NaN has no bar."""
        self._scores, self._names = scores.tolist(), names
        self._order = [
            each
            for each in np.argsort(scores, kind="stable").tolist()
            if not math.isnan(scores[each])
        ]
        self.update()

    def set_current(self, label: int) -> None:
        """Highlight a class's bar."""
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
        return self._order[self.bar_at(event, len(self._order))]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._order:
            label = self._class_at(event)
            self.setToolTip(tooltip(f"{self._names[label]}: {self._scores[label]:.3f}"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._order:
            self.chosen.emit(self._class_at(event))
