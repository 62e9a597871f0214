"""A row of a few captioned thumbnails, each of which is a button."""

from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from app.jobs import Jobs
from app.tiles import Tile, Tiles
from app.viewer.thumbnails import ThumbnailRequest, Thumbnails
from app.viewer.tile_painting import paint_thumbnail
from app.widgets.basics import column, configured, label, row, shortcut, tooltip
from app.widgets.focus import paint_focus_ring
from ilsvrc_core.api import EXAMPLES_PER_INSIGHT


class _ThumbnailButton(QAbstractButton):
    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._thumbnails = thumbnails
        self.tile: Tile | None = None
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        shortcut(self, "Return Enter", self.click)
        thumbnails.ready.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.tile is None:
            return
        size = self.width(), self.height(), self.devicePixelRatioF()
        request = ThumbnailRequest(self.tile, True, *size)
        if (thumbnail := self._thumbnails.get(request)) is None:
            self._thumbnails.fetch([request])
        with QPainter(self) as painter:
            paint_thumbnail(painter, QRectF(self.rect()), thumbnail)
            paint_focus_ring(self, painter)


class ExampleRow(QWidget):
    """Shows a few of some tiles. `opened` emits the index of the tile that was clicked."""

    opened = Signal(int)

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self.tiles: Tiles | None = None
        self.places: Sequence[int] = ()
        """The index in `tiles` of each thumbnail."""
        self._thumbnails = Thumbnails(self, jobs)
        self.buttons = [_ThumbnailButton(self._thumbnails) for _ in range(EXAMPLES_PER_INSIGHT)]
        self._captions = [label("", "caption", wrap=True) for _ in self.buttons]
        cells = zip(self.buttons, self._captions, strict=True)
        self.setLayout(row(*(column(*cell, None, spacing=2) for cell in cells), None, spacing=0))
        for at, each in enumerate(self.buttons):
            each.clicked.connect(lambda _=False, at=at: self.opened.emit(self.places[at]))

    def set_tile_width(self, width: int) -> None:
        """Set the width of each thumbnail in pixels. The row keeps room for all of them."""
        gap = 6
        for button, caption in zip(self.buttons, self._captions, strict=True):
            button.setFixedSize(QSize(width, width * 3 // 4))
            caption.setFixedWidth(width + gap)
        self.setFixedWidth((width + gap) * len(self.buttons))

    def set_tiles(self, tiles: Tiles | None, places: Sequence[int] = ()) -> None:
        """Show the tiles at the indices `places`. Without any, the row is hidden."""
        self.tiles, self.places = tiles, places
        self._thumbnails.set_source(tiles)
        self.setVisible(bool(places))
        for at, (button, caption) in enumerate(zip(self.buttons, self._captions, strict=True)):
            button.tile = tile = tiles.tile(places[at]) if tiles and at < len(places) else None
            button.setVisible(tile is not None)
            caption.setVisible(tile is not None)
            if tile:
                text = f"{tile.title} · {tile.subtitle}"
                configured(button, accessibleName=text, toolTip=tooltip(text))
                caption.setText(tile.short_title)
                button.update()
