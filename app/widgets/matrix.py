"""A confusion matrix of the most confused classes, as many as can be read."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.basics import configured
from app.widgets.tables import LEFT, RIGHT
from ilsvrc_core.api import Ints, Tone, format_value, query, ratio, when

_LEAST_ROW, _MOST_ROW = 21, 44
_LEAST_COLUMN, _MOST_COLUMN = 30, 64
_LONGEST_NAME = 170
_SLANT = 45
_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}
_UNITS = (1e3, "k"), (1e6, "M"), (1e9, "G"), (1e12, "T")


def _most_confused_first(counts: Ints) -> list[int]:
    """Return the classes that occur: those of the commonest confusions, then by their errors."""
    errors = counts - np.diag(counts.diagonal())
    gt, predicted = np.nonzero(errors[:-1, :-1])
    commonest = np.argsort(-errors[gt, predicted], kind="stable")[:50]
    by_errors = np.argsort(-(errors.sum(axis=0) + errors.sum(axis=1))[:-1], kind="stable")
    occurs = counts.sum(axis=0) + counts.sum(axis=1) > 0
    of_pairs = np.column_stack([gt[commonest], predicted[commonest]]).ravel()
    return list(dict.fromkeys([*of_pairs.tolist(), *by_errors[occurs[by_errors]][:50].tolist()]))


def _brief(count: int) -> str:
    if count < 10_000:
        return str(count)
    size, unit = next(each for each in _UNITS if count < 999.5 * each[0])
    return f"{count / size:.{int(count < 9.95 * size)}f}{unit}"


class Matrix(QWidget):
    """Ground truth in rows and predictions in columns. `linked` emits a clicked cell's query."""

    linked = Signal(object)
    pointed = Signal(str)

    def __init__(self) -> None:
        super().__init__(accessibleName="Confusion matrix", mouseTracking=True)
        configured(self, focusPolicy=Qt.FocusPolicy.StrongFocus, minimumHeight=220)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.set_counts(np.zeros((1, 1), np.int64), np.zeros(1, np.int64), [""])

    def set_counts(self, counts: Ints, totals: Ints, names: Sequence[str]) -> None:
        """Show `counts` of shape (names, names), indexed by [ground truth, predicted class].

        The last name is that of the background. `totals` has shape (names,), and is the
        denominator of the rates in each row.
        """
        self._counts, self._totals, self._names = counts, totals, names
        self._candidates = _most_confused_first(counts)
        self._background = when(counts[-1].any() or counts[:, -1].any(), [len(counts) - 1])
        self.cell: tuple[int, int] | None = None
        """The ground-truth and the predicted class of the current cell."""
        self.update()

    @property
    def classes(self) -> list[int]:
        """The classes that there is room for, followed by the background if it has any counts."""
        for count in range(min(len(self._candidates), 30), 2, -1):
            classes = [*self._candidates[:count], *self._background]
            grid = self._room(classes)
            if len(classes) <= min(grid.height() / _LEAST_ROW, grid.width() / _LEAST_COLUMN):
                return classes
        return [*self._candidates[:2], *self._background]

    def _room(self, classes: list[int]) -> QRectF:
        """Return the area that the names leave. Those of the columns slant up to the right."""
        measure = QFontMetrics(theme.font(12)).horizontalAdvance
        widths = [min(measure(self._names[each]), _LONGEST_NAME) for each in classes] or [0]
        overhang = max(0.71 * e - _LEAST_COLUMN * at for at, e in enumerate(widths[::-1]))
        return QRectF(self.rect()).adjusted(max(widths) + 8, 0.71 * max(widths) + 14, -overhang, -1)

    def _first_cell(self, classes: list[int]) -> QRectF:
        room, count = self._room(classes), max(len(classes), 1)
        width, height = room.width() / count, room.height() / count
        return QRectF(room.left(), room.top(), min(width, _MOST_COLUMN), min(height, _MOST_ROW))

    def cell_rect(self, gt: int, predicted: int) -> QRectF:
        """Return the rectangle of the cell of two classes, which must be among `classes`."""
        classes = self.classes
        return _moved(self._first_cell(classes), classes.index(gt), classes.index(predicted))

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, classes = theme.colours(), self.classes
        first, counts = self._first_cell(classes), self._counts[np.ix_(classes, classes)]
        is_right = np.eye(len(classes), dtype=bool)
        # Errors have their own colour and scale, or the diagonal would make them invisible.
        tops = [np.log1p(counts[each].max(initial=1)) for each in (~is_right, is_right)]
        with QPainter(self) as painter:
            self._draw_names(painter, classes, first)
            painter.setFont(theme.font(11))
            for (row, column), count in np.ndenumerate(counts):
                cell = _moved(first, row, column).adjusted(0, 0, -1, -1)
                painter.fillRect(cell, QColor(colours.surface))
                if count:
                    fill = QColor(colours.accent if row == column else Tone.WRONG.value)
                    fill.setAlpha(int(30 + 140 * np.log1p(count) / tops[row == column]))
                    painter.fillRect(cell, fill)
                    painter.drawText(cell, Qt.AlignmentFlag.AlignCenter, _brief(int(count)))
            if self.cell and set(self.cell) <= set(classes):
                painter.setPen(QPen(QColor(colours.text), 1.5))
                painter.drawRect(self.cell_rect(*self.cell))

    def _draw_names(self, painter: QPainter, classes: list[int], first: QRectF) -> None:
        painter.setFont(theme.font(12))
        painter.setPen(QColor(theme.colours().text))
        for place, label in enumerate(classes):
            elide = painter.fontMetrics().elidedText
            name = elide(self._names[label], Qt.TextElideMode.ElideRight, _LONGEST_NAME + 1)
            cell = _moved(first, place, place)
            painter.drawText(QRectF(0, cell.top(), first.left() - 6, cell.height()), RIGHT, name)
            painter.save()
            painter.translate(cell.center().x() - 3, first.top() - 6)
            painter.rotate(-_SLANT)
            painter.drawText(QRectF(0, -8, _LONGEST_NAME + 2, 16), LEFT, name)
            painter.restore()

    def _cell_at(self, position: QPointF) -> tuple[int, int] | None:
        classes = self.classes
        first = self._first_cell(classes)
        offset = position - first.topLeft()
        row, column = int(offset.y() // first.height()), int(offset.x() // first.width())
        is_inside = min(row, column) >= 0 and max(row, column) < len(classes)
        return (classes[row], classes[column]) if is_inside else None

    def _highlight(self, gt: int, predicted: int) -> None:
        self.cell, count = (gt, predicted), self._counts[gt, predicted]
        rate = format_value(float(ratio(count, self._totals[gt])), ".1%")
        # The last row holds the predictions that have no ground-truth object.
        share = when(gt < len(self._counts) - 1, f" ({rate} of the class)")
        self.pointed.emit(
            f"{self._names[gt]}, predicted as {self._names[predicted]}: {count:,}{share}"
        )
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event.position()):
            self._highlight(*cell)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (at := self._cell_at(event.position())):
            self._highlight(*at)
            self.linked.emit(query(true=at[0], predicted=at[1]))
        else:
            event.ignore()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, classes = Qt.Key(event.key()), self.classes
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.cell:
            self.linked.emit(query(true=self.cell[0], predicted=self.cell[1]))
        elif key in _STEPS and classes:
            now = [classes.index(e) if e in classes else 0 for e in self.cell or (-1, -1)]
            row, column = np.clip(np.add(now, _STEPS[key]), 0, len(classes) - 1)
            self._highlight(classes[row], classes[column])
        else:
            super().keyPressEvent(event)


def _moved(first: QRectF, row: int, column: int) -> QRectF:
    return first.translated(column * first.width(), row * first.height())
