"""A sortable, searchable view of a `Table`, whose counts link to their examples."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QApplication,
    QLineEdit,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QWidget,
)

from app import theme
from app.files import Files
from app.widgets.basics import (
    Action,
    Elided,
    column,
    configured,
    menu_tool,
    row,
    shortcut,
    tooltip,
)
from app.widgets.tables import ROW_HEIGHT, Grid, Index, Role, TableModel
from ilsvrc_core.api import (
    EMPTY_TABLE,
    ID,
    NONE,
    TABLE_FORMATS,
    Query,
    Table,
    is_gap,
    write_text,
)

_BAR_WIDTH = 64
_WIDEST_TEXT = 640


class _TableModel(TableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table = EMPTY_TABLE

    def link(self, row: int, column: int) -> Query | None:
        """Return the query that a cell links to. Only non-zero counts and row names have one."""
        columns = self.table.columns
        is_name = not columns[column].pattern and all(each.pattern for each in columns[:column])
        is_count = columns[column].is_count and self.table.rows[row][column]
        return self.table.link(row, columns[column].key) if is_name or is_count else None

    def cell(self, row: int, column: int, role: int) -> Any:
        kind, value = self.table.columns[column], self.table.rows[row][column]
        if role == Role.DisplayRole:
            return kind.text(value)
        if role == Role.ForegroundRole and self.link(row, column) is not None:
            return QColor(theme.colours().link)
        if role == Role.ForegroundRole and (tone := kind.tone_of(value)):
            return QColor(theme.colours().ready if tone == "better" else theme.colours().error)
        if role == Role.ToolTipRole and not kind.pattern:
            return tooltip(str(value))
        return value if role == Role.UserRole and kind.is_score and not is_gap(value) else None


def _in_two_lines(title: str) -> str:
    """Break a title at the space that is nearest to its middle."""
    spaces = [place for place, each in enumerate(title) if each == " "]
    place = min(spaces, key=lambda each: abs(2 * each - len(title)), default=None)
    return title if place is None else f"{title[:place]}\n{title[place + 1 :]}"


class _Bars(QStyledItemDelegate):
    are_shown = True

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if self.are_shown and (score := index.data(Role.UserRole)) is not None:
            cell = QRectF(option.rect)
            track = QRectF(cell.right() - _BAR_WIDTH - 68, cell.center().y() - 3, _BAR_WIDTH, 6)
            painter.save()
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for share, colour in ((1, theme.colours().border), (score, theme.colours().accent)):
                painter.setBrush(QColor(colour))
                painter.drawRoundedRect(track.adjusted(0, 0, (share - 1) * _BAR_WIDTH, 0), 3, 3)
            painter.restore()


def export_choices(files: Files, table: Callable[[], Table]) -> list[tuple[str, Action]]:
    """Return (title, action) menu items that copy or save `table()` in each export format."""

    def copy(render: Callable[[Table], str]) -> None:
        QApplication.clipboard().setText(render(table()))

    def save(render: Callable[[Table], str], suffix: str) -> None:
        shown = table()
        name = shown.key.replace("_", "-") + suffix
        files.save("Save the table", name, lambda path: write_text(path, render(shown)))

    formats = TABLE_FORMATS.values()
    return [
        *((f"Copy as {e.title}", partial(copy, e.render)) for e in formats),
        *((f"Save as {e.title}…", partial(save, e.render, e.suffix)) for e in formats),
    ]


def export_tool(files: Files, table: Callable[[], Table]) -> QToolButton:
    """Create an icon button with the menu of `export_choices`."""
    made = menu_tool("export", "Copy or save the table")
    for title, act in export_choices(files, table):
        made.menu().addAction(title, act)
    return made


class TableView(QWidget):
    """Shows a `Table` below a search box or its title, with an export menu."""

    linked = Signal(object, bool)
    """Emits the query for the examples of the opened cell, and whether the cell is a count."""
    row_chosen = Signal(int)
    """Emits the current row's index in the original, unsorted table."""
    row_opened = Signal(int)
    row_clicked = Signal(int)
    """Emits the original index of a row that was clicked anywhere except on a link."""

    def __init__(
        self,
        files: Files,
        name: str,
        *,
        searchable: bool = True,
        open_on_double_click: bool = False,
    ) -> None:
        """With `open_on_double_click`, a single click on a name only selects its row."""
        super().__init__()
        self._open_on_double_click = open_on_double_click
        self.table = EMPTY_TABLE
        """The original table, before sorting and searching."""
        self._rows: list[int] = []
        self._first_order: list[int] | None = None
        self._widths: list[int] = []
        self._model = _TableModel()
        self.grid = Grid(name, self._model)
        self._bars = _Bars(self)
        self.grid.setItemDelegate(self._bars)
        self.title = Elided("heading")
        self.search = configured(
            QLineEdit(),
            placeholderText="Search",
            clearButtonEnabled=True,
            accessibleName=f"Search {name}",
        )
        self.search.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.search.setMaximumWidth(280)
        self.export = export_tool(files, lambda: self.shown)
        self.bar = row(self.search if searchable else self.title, None, self.export)
        self.bar.setStretch(0, 100)
        self.setLayout(column(self.bar, self.grid, spacing=6))

        header = self.grid.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self._arrange)
        self.search.textChanged.connect(self._arrange)
        self.grid.clicked.connect(self._click)
        self.grid.doubleClicked.connect(self._double_click)
        self.grid.entered_cell.connect(self._open)
        self.grid.entered.connect(self._point)
        self.grid.selectionModel().selectionChanged.connect(self._choose)
        copy = QKeySequence(QKeySequence.StandardKey.Copy).toString()
        shortcut(self, copy, self.export.menu().actions()[0].trigger)
        shortcut(self, "Ctrl+F", self.search.setFocus)
        shortcut(self, "Ctrl+Up Ctrl+Down", self._sort_by_current)

    @property
    def shown(self) -> Table:
        """The table as it is displayed, after sorting and searching."""
        return self._model.table

    def set_table(self, table: Table | None, first_order: list[int] | None = None) -> None:
        """Show another table, with its rows in `first_order` until a column is sorted."""
        self._first_order = first_order
        self._show(table or EMPTY_TABLE, NONE, Qt.SortOrder.AscendingOrder)

    def update_table(self, table: Table) -> None:
        """Show new values for the same table, and keep its sorting, current row and scrolling."""
        header, bar = self.grid.horizontalHeader(), self.grid.verticalScrollBar()
        sort_key, scrolled = self._sort_key(), bar.value()
        current = self.grid.selectionModel().selectedRows()
        chosen = self._rows[current[0].row()] if current else NONE
        # Outcomes that do not occur have no column, so the sorted one may have moved or gone.
        by = table.keys.index(sort_key) if sort_key in table.keys else NONE
        self._show(table, by, header.sortIndicatorOrder())
        self.select(chosen)
        bar.setValue(scrolled)

    def _show(self, table: Table, sorted_by: int, order: Qt.SortOrder) -> None:
        self.table = table
        self.title.setText(table.title)
        header = self.grid.horizontalHeader()
        with QSignalBlocker(header):
            header.setSortIndicator(sorted_by, order)
        measure = self.fontMetrics().horizontalAdvance
        texts = [table.texts(row) for row in range(0, len(table.rows), len(table.rows) // 60 + 1)]
        self._widths = [
            max((measure(row[place]) for row in texts), default=0) + 20
            for place in range(len(table.columns))
        ]
        self._arrange()

    def fit_height(self, most: int) -> None:
        """Fix the height to fit the rows, up to `most` rows, for short tables that share space."""
        header = self.grid.horizontalHeader().sizeHint().height()
        self.grid.setFixedHeight(ROW_HEIGHT * min(len(self.table.rows), most) + header + 12)

    def select(self, row: int) -> None:
        """Select a row by its index in the original table, unless the search hides it."""
        if row in self._rows:
            self.grid.selectRow(self._rows.index(row))
            self.grid.scrollTo(self.grid.currentIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Fit the columns to the view, giving any spare width to the text columns.

        If space is short, use short titles and hide the minor columns, then drop the bars, then
        break the titles into two lines, and then narrow the text columns.
        """
        columns, measure = self.table.columns, self.fontMetrics().horizontalAdvance
        least, room = self.grid.horizontalHeader().minimumSectionSize(), self.width() - 18

        def widths_under(titles: Sequence[str]) -> list[int]:
            of_titles = (max(map(measure, each.split("\n"))) + 20 for each in titles)
            bars = (each.is_score * self._bars.are_shown * (_BAR_WIDTH + 24) for each in columns)
            return [
                min(max(width + bar, of_title, least), _WIDEST_TEXT)
                * (not (is_narrow and kind.is_minor))
                for kind, width, bar, of_title in zip(
                    columns, self._widths, bars, of_titles, strict=True
                )
            ]

        titles, is_narrow, self._bars.are_shown = [each.title for each in columns], False, True
        if is_narrow := sum(widths_under(titles)) > room:
            titles = [each.short_title or each.title for each in columns]
        self._bars.are_shown = sum(widths_under(titles)) <= room
        if sum(widths_under(titles)) > room:
            titles = list(map(_in_two_lines, titles))
        self._model.retitle(titles)
        widths = widths_under(titles)
        for place, kind in enumerate(columns):
            self.grid.setColumnHidden(place, is_narrow and kind.is_minor)
        texts = [place for place, kind in enumerate(columns) if not kind.pattern and widths[place]]
        slack = room - sum(widths)
        if slack > 0:
            roomy = [place for place in texts if widths[place] > 70] or texts
            for place in roomy:
                widths[place] += slack // len(roomy)
        elif texts:
            # Narrow the widest text columns to a common width.
            cap = max(widths)
            while cap > 90 and sum(max(widths[place] - cap, 0) for place in texts) < -slack:
                cap -= 2
            widths = [min(e, cap) if place in texts else e for place, e in enumerate(widths)]
        self.grid.set_widths(*(max(each, 1) for each in widths))

    def _sort_key(self) -> str | None:
        """Return the key of the column that the user has sorted by, if any."""
        section, keys = self.grid.horizontalHeader().sortIndicatorSection(), self.table.keys
        return keys[section] if 0 <= section < len(keys) else None

    def _arrange(self) -> None:
        table, order = self.table, self.grid.horizontalHeader().sortIndicatorOrder()
        if key := self._sort_key():
            rows = table.order(key, falling=order == Qt.SortOrder.DescendingOrder)
        else:
            rows = list(self._first_order or range(len(table.rows)))
        if wanted := self.search.text().strip().casefold():
            ids = table.cells(ID) if ID in table.keys else None
            rows = [
                row
                for row in rows
                if (ids and wanted == str(ids[row]))
                or any(isinstance(v, str) and wanted in v.casefold() for v in table.rows[row])
            ]
        self._rows = rows
        self._model.table = table.take(self._rows)
        self._model.reshape(
            [c.title for c in table.columns],
            [bool(c.pattern) for c in table.columns],
            len(self._rows),
        )
        self._fit_columns()

    def _sort_by_current(self) -> None:
        header, by = self.grid.horizontalHeader(), max(self.grid.currentIndex().column(), 0)
        is_rising = (
            header.sortIndicatorSection() == by
            and header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
        )
        header.setSortIndicator(
            by, Qt.SortOrder.DescendingOrder if is_rising else Qt.SortOrder.AscendingOrder
        )
        self.grid.setCurrentIndex(self._model.index(0, by))

    def _choose(self) -> None:
        # Focus alone makes the first row current, but does not select it.
        for index in self.grid.selectionModel().selectedRows():
            self.row_chosen.emit(self._rows[index.row()])

    def _click(self, index: QModelIndex) -> None:
        row, column = index.row(), index.column()
        is_link = self._model.link(row, column) is not None
        is_link &= self.shown.columns[column].is_count or not self._open_on_double_click
        if not is_link:
            self.row_clicked.emit(self._rows[row])
        if is_link or not self._open_on_double_click:
            self._open(row, column)

    def _double_click(self, index: QModelIndex) -> None:
        if self._open_on_double_click and not self.shown.columns[index.column()].is_count:
            self._open(
                index.row(), next(at for at, e in enumerate(self.shown.columns) if not e.pattern)
            )

    def _open(self, row: int, column: int) -> None:
        examples = self._model.link(row, column)
        is_count = self.shown.columns[column].is_count
        self.row_opened.emit(self._rows[row])
        if examples is not None:
            self.linked.emit(examples, is_count)

    def _point(self, index: QModelIndex) -> None:
        is_link = self._model.link(index.row(), index.column()) is not None
        self.grid.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor if is_link else Qt.CursorShape.ArrowCursor
        )
