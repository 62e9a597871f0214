"""A chart of the runs' scores in the order given, each with its confidence interval."""

import math

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.basics import tooltip
from app.widgets.tables import LEFT, RIGHT
from ilsvrc_core.api import NONE, Comparison, format_value


class RunChart(QWidget):
    """Plots one point for each run. The best run has a ring, and runs tied with it are filled."""

    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__(accessibleName="Score by run", mouseTracking=True, minimumHeight=90)
        self.comparison: Comparison | None = None
        self._marked: dict[int, str] = {}

    def set_comparison(self, comparison: Comparison | None, marked: dict[int, str]) -> None:
        """Show a comparison's runs. `marked` maps a run's index to a letter drawn above it."""
        self.comparison, self._marked = comparison, marked
        self.update()

    @property
    def _plot(self) -> QRectF:
        return QRectF(self.rect()).adjusted(54, 16, -4, -20)

    def x_of(self, place: int) -> float:
        """Return the x coordinate of the run at index `place`, in widget pixels."""
        count = len(self.comparison.runs) if self.comparison else 1
        return self._plot.left() + self._plot.width() * (place + 0.5) / count

    def paintEvent(self, event: QPaintEvent) -> None:
        if (comparison := self.comparison) is None:
            return
        intervals = {at: e for at, e in comparison.intervals.items() if math.isfinite(e.value)}
        values = [
            each for interval in intervals.values() for each in interval if math.isfinite(each)
        ]
        low = min(values, default=0)
        high = max(values, default=1)
        plot = self._plot
        colours = theme.colours()

        def y_of(value: float) -> float:
            return plot.bottom() - plot.height() * (
                (value - low) / (high - low) if high > low else 0.5
            )

        with QPainter(self) as painter:
            painter.setFont(theme.font(11))
            for value in (low, (low + high) / 2, high):
                painter.setPen(QColor(colours.border))
                painter.drawLine(QLineF(plot.left(), y_of(value), plot.right(), y_of(value)))
                painter.setPen(QColor(colours.quiet))
                painter.drawText(
                    QRectF(0, y_of(value) - 8, 48, 16),
                    RIGHT,
                    format_value(value, comparison.metric.pattern),
                )
            under = QRectF(plot.left(), plot.bottom() + 5, plot.width(), 15)
            for name, side in ((comparison.names[0], LEFT), (comparison.names[-1], RIGHT)):
                room = int(plot.width() / 2 - 6)
                painter.drawText(
                    under,
                    side,
                    painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, room),
                )

            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            points = {
                at: QPointF(self.x_of(at), y_of(each.value)) for at, each in intervals.items()
            }
            painter.setPen(QPen(QColor(colours.strong_border), 1.5))
            painter.drawPolyline(list(points.values()))
            for place, point in points.items():
                is_tied, (_, bottom, top) = comparison.tied_with_best[place], intervals[place]
                painter.setPen(QPen(QColor(colours.accent if is_tied else colours.quiet), 1.2))
                if math.isfinite(bottom):
                    painter.drawLine(QLineF(point.x(), y_of(bottom), point.x(), y_of(top)))
                painter.setBrush(QColor(colours.surface))
                if place == comparison.best:
                    painter.drawEllipse(point, 6.5, 6.5)
                painter.setBrush(QColor(colours.accent if is_tied else colours.surface))
                painter.drawEllipse(point, 3.5, 3.5)
            painter.setFont(theme.font(11, bold=True))
            painter.setPen(QColor(colours.text))
            for place, letter in self._marked.items():
                painter.drawText(
                    QRectF(self.x_of(place) - 8, 0, 16, 14), Qt.AlignmentFlag.AlignCenter, letter
                )

    def _place_at(self, event: QMouseEvent) -> int:
        places = self.comparison.scored if self.comparison else ()
        return min(
            places, key=lambda each: abs(self.x_of(each) - event.position().x()), default=NONE
        )

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if comparison := self.comparison:
            place = self._place_at(event)
            value, low, high = (
                format_value(each, comparison.metric.pattern)
                for each in comparison.intervals[place]
            )
            self.setToolTip(
                tooltip(f"{comparison.names[place]}: {value} (interval {low} to {high})")
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.comparison:
            self.chosen.emit(self._place_at(event))
