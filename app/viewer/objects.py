"""The list of an image's objects, with the reason for the selected one's outcome."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QEvent, QModelIndex, QTimer, Signal
from PySide6.QtGui import QColor, QPixmap
from PySide6.QtWidgets import QWidget

from app import theme
from app.files import Files
from app.widgets.basics import Elided, column, dot, label, menu_button, row, set_state, tooltip
from app.widgets.table_view import export_choices
from app.widgets.tables import Grid, Role, TableModel
from ilsvrc_core.api import NONE, Column, Mark, Table, is_gap

_COLUMNS = (
    Column("object", "Object"),
    Column("confidence", "Conf.", ".2f"),
    Column("iou", "IoU", ".2f"),
    Column("threshold", "Min.", ".2f"),
    Column("outcome", "Outcome"),
)


_LONG_NAME = 24


def _cells(mark: Mark, *, is_tight: bool = False) -> list[Any]:
    name = mark.title if mark.swatch or not mark.is_gt or is_tight else f"GT {mark.title}"
    return [name, mark.confidence, mark.overlap, mark.threshold, mark.outcome]


class _MarkModel(TableModel):
    def __init__(self) -> None:
        super().__init__()
        self.marks: Sequence[Mark] = ()
        self.hovered = NONE
        self.is_tight = False
        """Whether many names are long, as in relations, and need the space of other columns."""
        self.noted: set[int] = set()
        self._dots: dict[Any, QPixmap] = {}

    def cell(self, row: int, column: int, role: int) -> Any:
        mark = self.marks[row]
        if role == Role.DisplayRole:
            if _COLUMNS[column].key == "confidence":
                return mark.confidence_text
            value = _cells(mark, is_tight=self.is_tight)[column]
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

    def __init__(self, files: Files) -> None:
        super().__init__()
        self._model = _MarkModel()
        self.grid = Grid("Objects", self._model)
        self._model.reshape(
            [each.title for each in _COLUMNS], [bool(each.pattern) for each in _COLUMNS], 0
        )
        self.grid.setObjectName("objects")
        self.setMinimumWidth(350)
        self.heading = Elided("heading")
        self.reason = label(wrap=True)
        self.reason.setMinimumHeight(36)
        export = menu_button(
            "Export",
            export_choices(
                files, lambda: Table("objects", "Objects", _COLUMNS, list(map(_cells, self.marks)))
            ),
        )
        self.setLayout(
            column(row((self.heading, 1), export), (self.grid, 1), self.reason, spacing=6)
        )
        self._is_following = False
        self.grid.entered.connect(lambda index: self.hovered.emit(self.marks[index.row()].mark_id))
        self.grid.selectionModel().currentRowChanged.connect(self._choose)

    @property
    def marks(self) -> Sequence[Mark]:
        """The drawn predictions and ground-truth objects that are listed, in row order."""
        return self._model.marks

    def set_marks(self, marks: Sequence[Mark]) -> None:
        """List these marks, and hide the columns that are empty for all of them."""
        self._model.marks = marks
        is_tight = sum(len(e.name) > _LONG_NAME and not e.rank for e in marks) > len(marks) / 3
        self._model.is_tight = is_tight
        self._model.reshape(self._model.titles, self._model.numeric, len(marks))
        gt_count = sum(mark.is_gt for mark in marks)
        is_legend = any(mark.swatch for mark in marks)
        self.heading.setText(
            "Classes: click one to isolate it"
            if is_legend
            else f"{gt_count} ground truth, {len(marks) - gt_count} predicted"
        )
        cells = list(map(_cells, marks))
        for place in range(1, 4):
            is_empty = all(is_gap(each[place]) for each in cells)
            self.grid.setColumnHidden(place, is_empty or (is_tight and place > 1))
        widest = max(
            map(self.fontMetrics().horizontalAdvance, {"Outcome", *(e.outcome for e in marks)})
        )
        confidence = 68 if any(mark.rank for mark in marks) else 52
        self.grid.set_widths(0, confidence, 42, 42, min(max(widest + 12, 92), 124))

    def set_noted(self, mark_ids: set[int]) -> None:
        """Show the note icon beside the marks with these ids."""
        self._model.noted = mark_ids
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
        hint = "Select an object to see the reason for its outcome." if self.marks else ""
        self.reason.setText(hint if place == NONE else self.marks[place].reason)
        set_state(self.reason, "hint" if place == NONE else "")
        self.grid.viewport().update()

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_following:
            self.chosen.emit(self.marks[index.row()].mark_id)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(NONE)
