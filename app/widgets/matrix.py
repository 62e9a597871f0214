"""A zoomable confusion matrix, drawn as one image so that it stays fast with 1,000 classes."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPaintEvent, QPen

from app import theme
from app.widgets.images import indexed_image
from app.widgets.tables import LEFT, RIGHT
from app.widgets.zooming import ZoomingView
from ilsvrc_core.api import Ints, Tone, format_value, query, ratio, when

_LEVELS = 127
_MARGIN = 86
_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}


class Matrix(ZoomingView):
    """Ground truth in rows and predictions in columns. `linked` emits a clicked cell's query."""

    linked = Signal(object)
    pointed = Signal(str)

    def __init__(self) -> None:
        super().__init__("Confusion matrix")
        self.setMinimumSize(260, 220)
        self._counts: Ints = np.zeros((1, 1), np.int64)
        self._totals: Ints = self._counts[0]
        self._names: Sequence[str] = [""]
        self._levels: Ints = np.zeros((1, 1), np.uint8)
        self._images: dict[tuple[int, str], QImage] = {}
        self.cell = 0, 0

    def set_counts(self, counts: Ints, totals: Ints, names: Sequence[str]) -> None:
        """Show `counts` of shape (names, names), indexed by [ground truth, predicted class].

        `totals` has shape (names,), and is the denominator of the rates in each row.
        """
        if len(counts) != len(self._counts):
            self.cell = 0, 0
            self.viewport.fit()
        self._counts, self._totals, self._names = counts, totals, names
        rows, columns = np.nonzero(counts)
        filled, is_right = np.log1p(counts[rows, columns]), rows == columns
        # Errors have their own colour and scale, or the diagonal would make them invisible.
        top = np.where(is_right, filled[is_right].max(initial=1), filled[~is_right].max(initial=1))
        self._levels = np.zeros(counts.shape, np.uint8)
        self._levels[rows, columns] = np.ceil(filled / top * _LEVELS) + _LEVELS * ~is_right
        self._images, self.content = {}, QSizeF(len(counts), len(counts))
        self.update()

    @property
    def area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(_MARGIN, _MARGIN - 16, -2, -2)

    def cell_rect(self, row: int, column: int) -> QRectF:
        """Return the rectangle of a cell at the current zoom, in widget pixels."""
        target = self.target
        side = target.width() / len(self._counts)
        return QRectF(target.left() + column * side, target.top() + row * side, side, side)

    def _image(self, pooling: int) -> QImage:
        """Render the matrix, max-pooled over `pooling` cells a side so that no error vanishes."""
        key = pooling, theme.colours().surface
        if key not in self._images:
            starts = np.arange(0, len(self._levels), pooling)
            pooled = np.maximum.reduceat(np.maximum.reduceat(self._levels, starts), starts, axis=1)
            table = [QColor(theme.colours().surface).rgba()]
            for hue in (theme.colours().accent, Tone.WRONG.value):
                rgb = QColor(hue).rgb() & 0xFFFFFF
                table += [
                    rgb | (50 + 205 * level // _LEVELS) << 24 for level in range(1, _LEVELS + 1)
                ]
            self._images[key] = indexed_image(pooled, table)
        return self._images[key]

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, target, side = theme.colours(), self.target, self.cell_rect(0, 0).width()
        shown = target.intersected(self.area)
        first, last = self.in_content(shown.topLeft()), self.in_content(shown.bottomRight())
        rows = range(max(int(first.y()), 0), min(math.ceil(last.y()), len(self._counts)))
        columns = range(max(int(first.x()), 0), min(math.ceil(last.x()), len(self._counts)))
        with QPainter(self) as painter:
            painter.setFont(theme.font(11))
            painter.setPen(QColor(colours.quiet))
            self._draw_axes(
                painter, shown, rows if side >= 11 else (), columns if side >= 11 else ()
            )
            painter.setClipRect(shown.adjusted(-1, -1, 1, 1))
            painter.fillRect(shown, QColor(colours.surface))
            painter.drawImage(target, self._image(max(math.ceil(1.5 / max(side, 0.01)), 1)))
            painter.setPen(QColor(colours.text))
            for row in rows if side >= 20 else ():
                for column in columns:
                    if 0 < (count := self._counts[row, column]) < 10 ** (side // 8):
                        painter.drawText(
                            self.cell_rect(row, column), Qt.AlignmentFlag.AlignCenter, str(count)
                        )
            painter.setPen(QColor(colours.link if self.hasFocus() else colours.strong_border))
            painter.drawRect(shown)
            painter.setPen(QPen(QColor(colours.text), 1.5))
            painter.drawRect(self.cell_rect(*self.cell))

    def _draw_axes(
        self, painter: QPainter, shown: QRectF, rows: Sequence[int], columns: Sequence[int]
    ) -> None:
        def short(place: int, room: int) -> str:
            return painter.fontMetrics().elidedText(
                self._names[place], Qt.TextElideMode.ElideRight, room
            )

        for row in rows:
            if shown.top() <= (y := self.cell_rect(row, 0).center().y()) <= shown.bottom():
                painter.drawText(
                    QRectF(shown.left() - _MARGIN, y - 8, _MARGIN - 5, 16),
                    RIGHT,
                    short(row, _MARGIN - 6),
                )
        if not rows:
            painter.drawText(
                QRectF(shown.left() - _MARGIN, shown.top(), _MARGIN - 6, shown.height()),
                RIGHT,
                "Ground truth",
            )
            painter.drawText(
                QRectF(shown.left(), shown.top() - 22, shown.width(), 20),
                Qt.AlignmentFlag.AlignCenter,
                "Predicted (zoom in for names)",
            )
        painter.save()
        painter.rotate(-90)
        for column in columns:
            if shown.left() <= (x := self.cell_rect(0, column).center().x()) <= shown.right():
                painter.drawText(
                    QRectF(4 - shown.top(), x - 8, _MARGIN, 16), LEFT, short(column, _MARGIN - 22)
                )
        painter.restore()

    def hover(self, position: QPointF) -> None:
        if not self.target.intersected(self.area).contains(position):
            return
        at, last = self.in_content(position), len(self._counts) - 1
        row, column = min(int(at.y()), last), min(int(at.x()), last)
        # When cells are too small to point at, snap to the largest count within a few pixels.
        reach = int(3 / self.cell_rect(0, 0).width())
        top, left = max(row - reach, 0), max(column - reach, 0)
        near = self._counts[top : row + reach + 1, left : column + reach + 1]
        down, across = divmod(int(near.argmax()), near.shape[1])
        self._highlight(*((top + down, left + across) if near.any() else (row, column)))

    def _highlight(self, row: int, column: int) -> None:
        self.cell = row, column
        rate = format_value(float(ratio(self._counts[row, column], self._totals[row])), ".1%")
        # The last row holds the predictions that have no ground-truth object.
        row_share = when(row < len(self._counts) - 1, f" ({rate} of this row)")
        self.pointed.emit(
            f"{self._names[row]}, predicted as {self._names[column]}: "
            f"{self._counts[row, column]:,}{row_share}"
        )
        self.update()

    def click(self, position: QPointF) -> None:
        if self.target.intersected(self.area).contains(position):
            self.hover(position)
            self.linked.emit(query(true=self.cell[0], predicted=self.cell[1]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, size = Qt.Key(event.key()), len(self._counts)
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.linked.emit(query(true=self.cell[0], predicted=self.cell[1]))
        elif key in _STEPS and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            row, column = (
                min(max(at + by, 0), size - 1)
                for at, by in zip(self.cell, _STEPS[key], strict=True)
            )
            self._highlight(row, column)
            if not self.area.contains(self.cell_rect(row, column).center()):
                self.viewport.move(self.viewport.zoom, QPointF(column + 0.5, row + 0.5) / size)
        else:
            super().keyPressEvent(event)
