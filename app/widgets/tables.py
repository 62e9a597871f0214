"""The base model and base view that all tables share."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from app.widgets.basics import configured

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ROW_HEIGHT = 26

_NO_PARENT = QModelIndex()


class TableModel(QAbstractTableModel):
    """A base table model. Subclasses implement `cell`, and call `reshape` when rows change."""

    def __init__(self) -> None:
        super().__init__()
        self.titles: Sequence[str] = ()
        self.numeric: Sequence[bool] = ()
        self.count = 0

    def cell(self, row: int, column: int, role: int) -> Any:
        """Return a cell's data for a Qt role, or None."""
        raise NotImplementedError

    def reshape(self, titles: Sequence[str], numeric: Sequence[bool], count: int) -> None:
        """Reset to `count` rows under these headers. Numeric columns are aligned right."""
        self.beginResetModel()
        self.titles, self.numeric, self.count = titles, numeric, count
        self.endResetModel()

    def retitle(self, titles: Sequence[str]) -> None:
        """Change the column titles without resetting the model."""
        if titles != self.titles and len(titles) == len(self.titles):
            self.titles = titles
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(titles) - 1)

    def rowCount(self, parent: Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else self.count

    def columnCount(self, parent: Index = _NO_PARENT) -> int:
        return len(self.titles)

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        return RIGHT if self.numeric[column] else LEFT

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role == Role.TextAlignmentRole:
            return self._alignment(index.column())
        return self.cell(index.row(), index.column(), role)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.titles):
            return None
        if role == Role.TextAlignmentRole:
            return self._alignment(section)
        return self.titles[section] if role == Role.DisplayRole else None


class Grid(QTableView):
    """A table view that selects one whole row at a time."""

    entered_cell = Signal(int, int)
    """Emits the row and column of the cell on which Enter was pressed."""

    def __init__(self, name: str, model: TableModel) -> None:
        super().__init__()
        configured(
            self, accessibleName=name, showGrid=False, wordWrap=False, tabKeyNavigation=False
        )
        model.setParent(self)
        self.setModel(model)
        self.setMouseTracking(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        self.horizontalHeader().setHighlightSections(False)

    def set_widths(self, *widths: int) -> None:
        """Set the column widths in pixels. Columns with width 0 share the remaining space."""
        header, mode = self.horizontalHeader(), QHeaderView.ResizeMode
        for column, width in enumerate(widths):
            header.setSectionResizeMode(column, mode.Interactive if width else mode.Stretch)
            if width:
                header.resizeSection(column, width)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        index = self.currentIndex()
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and index.isValid():
            self.entered_cell.emit(index.row(), index.column())
        else:
            super().keyPressEvent(event)
