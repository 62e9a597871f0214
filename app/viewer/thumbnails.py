"""Thumbnails with their overlays, rendered as they scroll into view."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QImage, QPainter

from app.jobs import Jobs
from app.tiles import Tile, Tiles
from app.viewer.frames import Frame, load_frame
from app.viewer.painting import paint_frame
from app.widgets.images import fitted
from ilsvrc_core.api import (
    NONE,
    Flags,
    IndexedPixels,
    InspectorError,
    Mark,
    RasterLayer,
    Result,
    Tone,
    ViewOptions,
    rgba,
    when,
)

_MOST_KEPT_PIXELS = 8_000_000
"""The cache limit in device-independent pixels, which is more than the largest screen shows."""

# Decoding a full-resolution photograph for one tile would take 100 MB.
_SIDE_TO_CROP_FROM = 1200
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


def _make(result: Result, min_confidence: float, request: ThumbnailRequest) -> Thumbnail:
    tile, ratio = request.tile, request.pixel_ratio
    is_cropped = request.cropped and tile.box is not None
    smallest = round((_SIDE_TO_CROP_FROM if is_cropped else request.width) * ratio)
    try:
        frame = load_frame(result, tile.image, min_confidence, smallest)
        frame = _with_region(frame, tile.region()) if tile.region else frame
    except InspectorError:
        return Thumbnail(None, "Damaged")
    scene = frame.scene
    named = (each for each in scene.marks if tile.box and each.is_gt and each.box == tile.box)
    focus = scene.mark(tile.mark_id) or next(named, None)

    view, whole = QRectF(0, 0, request.width, request.height), QRectF(QPointF(), frame.drawn_size)
    part = whole
    if is_cropped and focus and frame.qimage and not any(each.rank for each in scene.marks):
        part = _crop_around([focus, *filter(None, [scene.mark(focus.partner)])], frame)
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


def _with_region(frame: Frame, inside: Flags) -> Frame:
    """Return the frame with one layer, which highlights `inside`, a (height, width) mask."""
    shapes = IndexedPixels(inside, [(0, 0, 0, 170), rgba(Tone.WRONG.value, 130)])
    return replace(frame, scene=replace(frame.scene, layers=[RasterLayer(shapes)]))


def _crop_around(marks: Sequence[Mark], frame: Frame) -> QRectF:
    """Return a crop around the marks' boxes with a margin, in pixels and inside the image."""
    whole = frame.drawn_size
    sides = np.clip([each.box for each in marks if each.box], 0, 1e5).reshape(-1, 2)
    sides *= whole.width() / frame.size.width(), whole.height() / frame.size.height()
    box = QRectF(QPointF(*sides.min(axis=0)), QPointF(*sides.max(axis=0) + 1))
    width = max(box.width() * 1.3, box.height() * 1.3 * 4 / 3, 64)
    size = QSizeF(width, width * 3 / 4).boundedTo(whole)
    left = min(max(box.center().x() - size.width() / 2, 0), whole.width() - size.width())
    top = min(max(box.center().y() - size.height() / 2, 0), whole.height() - size.height())
    return QRectF(QPointF(left, top), size)
