"""The list of an image's objects, with the reason for the selected one's outcome."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QPixmap, QResizeEvent
from PySide6.QtWidgets import QWidget

from app import theme
from app.widgets.basics import Elided, column, dot, label, set_state, tooltip
from app.widgets.tables import ROW_HEIGHT, Grid, Role, TableModel
from ilsvrc_core.api import NONE, Column, Mark, Table, is_gap, when

_COLUMNS = (
    Column("object", "Object"),
    Column("confidence", "Conf.", ".2f"),
    Column("iou", "IoU", ".2f"),
    Column("outcome", "Outcome"),
)


_WIDEST_OUTCOME, _ICON, _FRAME, _PADDING = 110, 22, 18, 13


def _cells(mark: Mark) -> list[Any]:
    name = mark.title if mark.swatch or not mark.is_gt else f"GT {mark.title}"
    return [name, mark.confidence, mark.overlap, mark.outcome]


class _MarkModel(TableModel):
    def __init__(self) -> None:
        super().__init__()
        self.marks: Sequence[Mark] = ()
        self.hovered = NONE
        self.noted: set[int] = set()
        self._dots: dict[Any, QPixmap] = {}

    def cell(self, row: int, column: int, role: int) -> Any:
        mark = self.marks[row]
        if role == Role.DisplayRole:
            if _COLUMNS[column].key == "confidence":
                return mark.confidence_text
            value = _cells(mark)[column]
            return "" if is_gap(value) else _COLUMNS[column].text(value)
        if role == Role.DecorationRole and column == 0:
            key = mark.swatch or (mark.tone, mark.is_gt)
            if key not in self._dots:
                colour = QColor(*mark.swatch) if mark.swatch else mark.tone.value
                self._dots[key] = dot(colour, hollow=not mark.is_gt and not mark.swatch)
            return self._dots[key]
        if (
            role == Role.DecorationRole
            and column == len(_COLUMNS) - 1
            and mark.mark_id in self.noted
        ):
            return theme.icon("file")
        if role == Role.BackgroundRole and mark.mark_id == self.hovered:
            return QColor(theme.colours().hover)
        return tooltip(f"{mark.title}: {mark.reason}") if role == Role.ToolTipRole else None


class ObjectList(QWidget):
    """A table of a scene's objects (marks). `hovered` and `chosen` emit a `mark_id`."""

    hovered = Signal(int)
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._model = _MarkModel()
        self.grid = Grid("Objects", self._model)
        self._model.reshape(
            [each.title for each in _COLUMNS], [bool(each.pattern) for each in _COLUMNS], 0
        )
        self.grid.setObjectName("objects")
        self.grid.setWordWrap(True)
        self.setMinimumWidth(280)
        self.heading = Elided("heading")
        self.reason = label(wrap=True)
        self.setLayout(column(self.heading, (self.grid, 1), self.reason, spacing=4))
        self._is_following = False
        self.grid.entered.connect(lambda index: self.hovered.emit(self.marks[index.row()].mark_id))
        self.grid.selectionModel().currentRowChanged.connect(self._choose)

    @property
    def marks(self) -> Sequence[Mark]:
        """The drawn predictions and ground-truth objects that are listed, in row order."""
        return self._model.marks

    def table(self) -> Table:
        """Return the listed objects as a table to export."""
        return Table("objects", "Objects", _COLUMNS, list(map(_cells, self.marks)))

    def set_marks(self, marks: Sequence[Mark]) -> None:
        """List these marks, and hide the columns that are empty for all of them."""
        self._model.marks = marks
        self._model.reshape(self._model.titles, self._model.numeric, len(marks))
        gt_count = sum(mark.is_gt for mark in marks)
        predicted = len(marks) - gt_count
        is_legend = any(mark.swatch for mark in marks)
        self.heading.setText(
            "Classes: click one to isolate it"
            if is_legend
            else f"{gt_count} ground truth" + when(predicted, f", {predicted} predicted")
        )
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Hide the empty columns. Long texts get the IoU's room, and then a second line."""
        # Most names and outcomes repeat.
        measure, height_of = cache(self.fontMetrics().horizontalAdvance), cache(self._height_of)
        cells = list(map(_cells, self.marks))
        names, outcomes = ([measure(each[at]) + _PADDING for each in cells] for at in (0, -1))
        confidence, iou = (
            width * any(not is_gap(each[at]) for each in cells)
            for at, width in ((1, 62 if any(e.rank for e in self.marks) else 44), (2, 38))
        )
        icon = _ICON * bool(self._model.noted)
        outcome = min(max([measure("Outcome") + 12, *outcomes]), _WIDEST_OUTCOME) + icon
        room = self.width() - _FRAME - _ICON - confidence - outcome
        iou *= 3 * sum(each > room - iou for each in names) <= len(names)
        for place, width in ((1, confidence), (2, iou)):
            self.grid.setColumnHidden(place, not width)
        self.grid.set_widths(0, confidence or 1, iou or 1, outcome)
        for place, each in enumerate(cells):
            texts = (each[0], room - iou), (each[-1], outcome - icon)
            heights = (height_of(*each) for each in texts if measure(each[0]) + _PADDING > each[1])
            if (height := max([ROW_HEIGHT, *heights])) != self.grid.rowHeight(place):
                self.grid.setRowHeight(place, height)

    def _height_of(self, text: str, width: int) -> int:
        room = QRect(0, 0, width - _PADDING + 1, 0)
        return self.fontMetrics().boundingRect(room, Qt.TextFlag.TextWordWrap, text).height() + 6

    def set_noted(self, mark_ids: set[int]) -> None:
        """Show the note icon beside the marks with these ids."""
        if mark_ids != self._model.noted:
            self._model.noted = mark_ids
            self._fit_columns()
        self.grid.viewport().update()

    def follow(self, hovered: int, selected: int) -> None:
        """Highlight the hovered and the selected `mark_id` (or NONE), without emitting signals."""
        self._model.hovered = hovered
        place = next(
            (place for place, mark in enumerate(self.marks) if mark.mark_id == selected), NONE
        )
        if place != self.grid.currentIndex().row():
            self._is_following = True
            self.grid.setCurrentIndex(self._model.index(place, 0))
            self._is_following = False
            # Scroll later, after the label with the reason has been resized.
            QTimer.singleShot(0, self, lambda: self.grid.scrollTo(self.grid.currentIndex()))
        hint = when(any(e.reason for e in self.marks), "Select an object to see the reason.")
        self.reason.setText(hint if place == NONE else self.marks[place].reason)
        set_state(self.reason, "hint" if place == NONE else "")
        self.grid.viewport().update()

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_following:
            self.chosen.emit(self.marks[index.row()].mark_id)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(NONE)
