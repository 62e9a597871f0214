"""Thumbnails with their overlays, rendered as they scroll into view."""

from collections import OrderedDict
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

from app.jobs import Jobs
from app.tiles import Tile, Tiles
from app.viewer.frames import load_frame
from app.viewer.painting import paint_frame
from app.widgets.images import fitted
from ilsvrc_core.api import (
    NONE,
    InspectorError,
    Result,
    ViewOptions,
    crop_around,
    find_mark,
    when,
    with_region,
)

_MOST_KEPT_PIXELS = 8_000_000
"""The cache limit in device-independent pixels, which is more than the largest screen shows."""

_AT_ONCE = 4


class ThumbnailRequest(NamedTuple):
    """A request for a thumbnail, which is also its cache key."""

    tile: Tile
    cropped: bool
    width: int
    height: int
    pixel_ratio: float


class Thumbnail(NamedTuple):
    """A rendered thumbnail, and a short label for any problem with its image."""

    qimage: QImage | None
    problem: str = ""


class Thumbnails(QObject):
    """Renders thumbnails in the background, and caches the most recently used ones."""

    ready = Signal()

    def __init__(self, parent: QObject, jobs: Jobs) -> None:
        super().__init__(parent)
        self._lane = jobs.lane()
        self._source: tuple[Result, float] | None = None
        self._cache: OrderedDict[ThumbnailRequest, Thumbnail] = OrderedDict()

    def set_source(self, tiles: Tiles | None) -> None:
        """Draw from these tiles' result and confidence threshold. A change empties the cache."""
        source = (tiles.result, tiles.min_confidence) if tiles else None
        if source != self._source:
            self._lane.cancel()
            self._source, self._cache = source, OrderedDict()

    def get(self, request: ThumbnailRequest) -> Thumbnail | None:
        """Return a cached thumbnail, or None if `fetch` has not rendered it yet."""
        if request in self._cache:
            self._cache.move_to_end(request)
        return self._cache.get(request)

    def fetch(self, missing: list[ThumbnailRequest]) -> None:
        """Render the first few requests in the background.

        When they are ready, the view repaints and requests the thumbnails that it still needs.
        """
        source, batch = self._source, missing[:_AT_ONCE]
        if source and batch and self._lane.progress is None:
            self._lane.submit(lambda: {each: _make(*source, each) for each in batch}, self._keep)

    def _keep(self, made: dict[ThumbnailRequest, Thumbnail]) -> None:
        self._cache.update(made)
        newest = next(iter(made))
        while len(self._cache) * newest.width * newest.height > _MOST_KEPT_PIXELS:
            self._cache.popitem(last=False)
        self.ready.emit()


def _enlargement(result: Result, tile: Tile) -> float:
    """Return how many times larger a tile's image is than its box, so as to decode no more."""
    assert tile.box is not None
    xmin, ymin, xmax, ymax = tile.box
    # Where the size is unknown, the whole image is decoded anyway.
    side = float(result.dataset.sizes[tile.image].min()) or 10_000
    return max(side / max(abs(xmax - xmin), abs(ymax - ymin), 32), 1)


def _make(result: Result, min_confidence: float, request: ThumbnailRequest) -> Thumbnail:
    tile, ratio = request.tile, request.pixel_ratio
    is_cropped = request.cropped and tile.box is not None
    smallest = round(request.width * ratio * (_enlargement(result, tile) if is_cropped else 1))
    try:
        frame = load_frame(result, tile.image, min_confidence, smallest)
        if tile.region:
            frame = replace(frame, scene=with_region(frame.scene, tile.region()))
    except InspectorError:
        return Thumbnail(None, "Damaged")
    focus = find_mark(frame.scene, tile.mark_id, tile.box)

    view, whole = QRectF(0, 0, request.width, request.height), QRectF(QPointF(), frame.drawn_size)
    part = whole
    if is_cropped and frame.qimage:
        sizes = ((each.width(), each.height()) for each in (frame.size, frame.drawn_size))
        crop = crop_around(frame.scene, focus, *sizes)
        part = QRectF(crop.left, crop.top, crop.width, crop.height)
    area = fitted(part.size(), view)
    scale = area.width() / part.width()
    target = QRectF(area.topLeft() - part.topLeft() * scale, whole.size() * scale)

    if frame.qimage and (width := round(target.width() * ratio)) < frame.qimage.width() / 2:
        # QPainter samples only neighbouring pixels, so a large reduction would look grainy.
        smooth = Qt.TransformationMode.SmoothTransformation
        frame = replace(frame, qimage=frame.qimage.scaledToWidth(max(width, 1), smooth))
    qimage = QImage((view.size() * ratio).toSize(), QImage.Format.Format_ARGB32_Premultiplied)
    qimage.setDevicePixelRatio(ratio)
    qimage.fill(Qt.GlobalColor.transparent)
    with QPainter(qimage) as painter:
        painter.setClipRect(area)
        look = ViewOptions(
            selected=focus.mark_id if focus else NONE,
            highlighted_ids=tile.highlighted_ids,
            is_tile=True,
        )
        paint_frame(painter, area, target, frame, look)
    if frame.qimage:
        return Thumbnail(qimage, when(frame.problem, "Shape mismatch"))
    return Thumbnail(
        qimage, "Damaged" if result.dataset.image_files.present[tile.image] else "No image"
    )
