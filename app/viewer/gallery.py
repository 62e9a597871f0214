"""A grid of thumbnails. Only visible tiles are created, so a long gallery costs no more.

The gallery is a Qt table view, so that screen readers treat each tile as a cell.
"""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QTableView

from app import theme
from app.context import Context
from app.tiles import Tile, Tiles
from app.viewer.thumbnails import ThumbnailRequest, Thumbnails
from app.viewer.tile_painting import paint_selection, paint_tile, thumbnail_rect, tile_height
from app.widgets.basics import configured, tooltip
from app.widgets.inputs import Slider
from app.widgets.tables import Role, TableModel
from ilsvrc_core.api import NONE

MOST_SELECTED = 1000
_TILE_WIDTHS = 110, 480
_BACKWARDS = Qt.Key.Key_Left, Qt.Key.Key_Up, Qt.Key.Key_PageUp, Qt.Key.Key_Home
_FORWARDS = Qt.Key.Key_Right, Qt.Key.Key_Down, Qt.Key.Key_PageDown, Qt.Key.Key_End


class _TileModel(TableModel):
    def __init__(self, describe: Callable[[int], str]) -> None:
        super().__init__()
        self._describe = describe

    def cell(self, row: int, column: int, role: int) -> Any:
        if role not in (Role.DisplayRole, Role.AccessibleTextRole, Role.ToolTipRole):
            return None
        text = self._describe(row * len(self.titles) + column)
        return tooltip(text) if role == Role.ToolTipRole else text


class Gallery(QTableView):
    """A scrolling grid of tiles. `chosen` and `opened` emit the index of a tile."""

    chosen = Signal(int)
    opened = Signal(int)

    def __init__(self, context: Context, name: str, tile_width: int = 160) -> None:
        super().__init__()
        configured(
            self, accessibleName=name, showGrid=False, tabKeyNavigation=False, autoScroll=False
        )
        self.setProperty("role", "gallery")
        self.setMinimumWidth(min(tile_width, 130) + 20)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.hide()
        self.tiles: Tiles | None = None
        self.current, self.cropped, self.placeholder = NONE, True, ""
        self.selected: set[int] = set()
        """The indices of the selected tiles, which the review keys act on."""
        self.tile_width = tile_width
        self._context, self._anchor = context, 0
        self._model = _TileModel(self._describe)
        self._model.setParent(self)
        self.setModel(self._model)
        self._thumbnails = Thumbnails(self, context.workspace.jobs)
        self._thumbnails.ready.connect(self.viewport().update)
        context.notes.changed.connect(self.viewport().update)

    @property
    def count(self) -> int:
        """The number of tiles."""
        return len(self.tiles) if self.tiles else 0

    def set_tiles(self, tiles: Tiles | None, placeholder: str = "") -> None:
        """Show these tiles, scrolled to the top, or the placeholder text if there are none."""
        self.tiles, self.placeholder, self.current, self.selected = tiles, placeholder, NONE, set()
        self._thumbnails.set_source(tiles)
        self._lay_out()
        self.verticalScrollBar().setValue(0)

    def clear(self, placeholder: str = "") -> None:
        """Remove the tiles and show the placeholder text."""
        self.set_tiles(None, placeholder)

    def set_cropped(self, cropped: bool) -> None:
        """Set whether thumbnails are cropped around their box or show the whole image."""
        self.cropped = cropped
        self.viewport().update()

    def set_tile_width(self, width: int) -> None:
        """Set the minimum width of a tile, in pixels."""
        self.tile_width = width
        self._lay_out()

    def size_slider(self) -> Slider:
        """Create a slider that controls the tile width."""
        slider = Slider("Tile size", *_TILE_WIDTHS, self.tile_width)
        configured(slider, minimumWidth=110, singleStep=20, pageStep=60)
        slider.valueChanged.connect(self.set_tile_width)
        return slider

    def set_current(self, place: int) -> None:
        """Select only the tile at index `place` and scroll to it, without emitting a signal."""
        self.selected, self._anchor = {place} - {NONE}, max(place, 0)
        self._move_current_to(place)

    def choose(
        self, place: int, keys: Qt.KeyboardModifier = Qt.KeyboardModifier.NoModifier
    ) -> None:
        """Make the tile at index `place`, or the nearest one, current and emit `chosen`.

        Shift in `keys` selects a range of tiles, and Ctrl adds or removes one tile.
        """
        if not self.count:
            return
        place = min(max(place, 0), self.count - 1)
        if keys & Qt.KeyboardModifier.ShiftModifier:
            self._select_span(min(place, self._anchor), max(place, self._anchor) + 1)
        elif keys & Qt.KeyboardModifier.ControlModifier:
            self.selected, self._anchor = self.selected ^ {place}, place
        else:
            self.selected, self._anchor = {place}, place
        self._move_current_to(place)
        self.chosen.emit(place)

    def remember(self) -> Callable[[], None]:
        """Return a function that restores the present selection, if the tiles are still shown."""
        tiles, current, selected = self.tiles, self.current, set(self.selected)

        def restore() -> None:
            if self.tiles is tiles and current != NONE:
                self.selected, self._anchor = set(selected), current
                self._move_current_to(current)
                self.chosen.emit(current)

        return restore

    def _select_span(self, start: int, end: int) -> None:
        self.selected = set(range(start, min(end, start + MOST_SELECTED)))
        if end - start > MOST_SELECTED:
            self._context.workspace.said.emit(
                f"You can select at most {MOST_SELECTED:,} tiles at once"
            )

    def _move_current_to(self, place: int) -> None:
        self.current = place
        if place != NONE:
            index = self._model.index(*divmod(place, self._columns))
            self.setCurrentIndex(index)
            self.scrollTo(index)
        self.viewport().update()

    @property
    def _columns(self) -> int:
        return max(len(self._model.titles), 1)

    def tile_rect(self, place: int) -> QRectF:
        """Return the rectangle of the tile at index `place`, in viewport pixels."""
        return QRectF(self.visualRect(self._model.index(*divmod(place, self._columns))))

    def _lay_out(self) -> None:
        room = self.viewport().width()
        columns = max(room // self.tile_width, 1)
        if (columns, rows := -(-self.count // columns)) != (
            len(self._model.titles),
            self._model.count,
        ):
            self._model.reshape([""] * columns, [False] * columns, rows)
        self.horizontalHeader().setDefaultSectionSize(room // columns)
        self.verticalHeader().setDefaultSectionSize(
            tile_height(min(room // columns, 2 * self.tile_width))
        )
        self.updateGeometries()
        self.verticalScrollBar().setSingleStep(40)
        self._move_current_to(self.current)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lay_out()

    def _badge(self, tile: Tile) -> str:
        review = self._context.notes.review
        return review.badge(tile.image, tile.box) if review else ""

    def _describe(self, place: int) -> str:
        if not self.tiles or place >= self.count:
            return ""
        tile = self.tiles.tile(place)
        name = self.tiles.result.dataset.images.title(tile.image)
        facts = (
            tile.title,
            tile.subtitle,
            name,
            self._badge(tile),
            f"{place + 1:,} of {self.count:,}",
        )
        return ", ".join(filter(None, facts))

    def paintEvent(self, event: QPaintEvent) -> None:
        room, missing = self.viewport().rect(), []
        with QPainter(self.viewport()) as painter:
            if not self.tiles or not self.count:
                painter.setPen(QColor(theme.colours().quiet))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(room.adjusted(12, 0, -12, 0), flags, self.placeholder)
                return
            first = max(self.rowAt(0), 0) * self._columns
            end = first + (room.height() // self.rowHeight(0) + 2) * self._columns
            for place in range(first, min(end, self.count)):
                tile, cell = self.tiles.tile(place), self.tile_rect(place)
                size = thumbnail_rect(cell).size().toSize()
                request = ThumbnailRequest(
                    tile, self.cropped, size.width(), size.height(), self.devicePixelRatioF()
                )
                if (thumbnail := self._thumbnails.get(request)) is None:
                    missing.append(request)
                paint_selection(
                    painter,
                    cell,
                    is_selected=place in self.selected,
                    is_current=place == self.current,
                )
                paint_tile(painter, cell, tile, thumbnail, self._badge(tile))
        self._thumbnails.fetch(missing)

    def _place_at(self, event: QMouseEvent) -> int:
        index = self.indexAt(event.position().toPoint())
        place = index.row() * self._columns + index.column()
        is_on_tile = index.isValid() and place < self.count
        return place if is_on_tile and event.button() == Qt.MouseButton.LeftButton else NONE

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (place := self._place_at(event)) == NONE:
            event.ignore()
        else:
            self.choose(place, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """Ignore dragging, so that it selects nothing."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._place_at(event) != NONE and self.current != NONE:
            self.opened.emit(self.current)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, across = Qt.Key(event.key()), self._columns
        page = across * max(
            self.viewport().height() // self.verticalHeader().defaultSectionSize(), 1
        )
        lengths = 1, across, page, self.count
        steps = {each: -length for each, length in zip(_BACKWARDS, lengths, strict=True)}
        steps |= dict(zip(_FORWARDS, lengths, strict=True))
        if key in steps:
            place = (
                self.current + steps[key] if self.current != NONE or key == Qt.Key.Key_End else 0
            )
            self.choose(place, event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        elif event.matches(QKeySequence.StandardKey.SelectAll) and self.count:
            self._select_span(0, self.count)
            self._move_current_to(max(self.current, 0))
            self.chosen.emit(self.current)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.current != NONE:
            self.opened.emit(self.current)
        else:
            event.ignore()
