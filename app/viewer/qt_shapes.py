"""Drawing a display list with Qt. All of this is safe off the GUI thread."""

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import assert_never

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QImage, QPainter, QPen

from app import theme
from app.widgets.images import indexed_image
from app.widgets.tables import LEFT
from ilsvrc_core.api import (
    DASH,
    DASH_GAP,
    Disc,
    Font,
    Polyline,
    Raster,
    Rect,
    Rectangle,
    Shape,
    Stroke,
    TextPanel,
)

_MOST_KEPT_RASTERS = 8


@lru_cache(maxsize=256)
def pen_for(stroke: Stroke) -> QPen:
    """Return the pen for a stroke. The pen is cached and shared, so do not change it."""
    pen = QPen(
        QColor(*stroke.colour), stroke.width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.MiterJoin
    )
    if stroke.is_dashed:
        pen.setDashPattern([DASH / stroke.width, DASH_GAP / stroke.width])
    return pen


@lru_cache(maxsize=1024)
def text_width(text: str, font: Font) -> float:
    """Return the width of one line of text, in device-independent pixels."""
    return QFontMetrics(theme.font(font.size, bold=font.is_bold)).horizontalAdvance(text)


class RasterCache:
    """Caches a scene's recent rasters as QImages, so that zooming does not recolour them."""

    def __init__(self) -> None:
        self._images: dict[Hashable, QImage] = {}

    def images(self, rasters: Iterable[Raster]) -> dict[Hashable, QImage]:
        """Return a QImage for each raster, by key. All stay cached, even beyond the size limit."""
        wanted = {raster.key: raster for raster in rasters}
        found = {
            key: self._images.pop(key) if key in self._images else _image_of(raster)
            for key, raster in wanted.items()
        }
        self._images.update(found)
        while len(self._images) > max(_MOST_KEPT_RASTERS, len(found)):
            del self._images[next(iter(self._images))]
        return found


def _image_of(raster: Raster) -> QImage:
    indices, palette = raster.pixels()
    argb = [alpha << 24 | red << 16 | green << 8 | blue for red, green, blue, alpha in palette]
    return indexed_image(indices, argb)


def draw_shapes(painter: QPainter, shapes: list[Shape], cache: RasterCache) -> None:
    """Draw the shapes in order. `cache` must belong to the scene that they came from."""
    images = cache.images(shape for shape in shapes if isinstance(shape, Raster))
    backend = _QtBackend(painter)
    for shape in shapes:
        match shape:
            case Rectangle():
                backend.rectangle(shape)
            case Polyline():
                backend.polyline(shape)
            case Disc():
                backend.disc(shape)
            case Raster():
                backend.raster(shape, images[shape.key])
            case TextPanel():
                backend.panel(shape)
            case _:
                assert_never(shape)
    backend.use_stroke(None)


def _qt_rect(area: Rect) -> QRectF:
    left, top, right, bottom = area
    return QRectF(left, top, right - left, bottom - top)


class _QtBackend:
    """Draws shapes, and tracks the painter's stroke and font to avoid slow calls into Qt."""

    def __init__(self, painter: QPainter) -> None:
        self._painter = painter
        self._stroke: Stroke | None = None
        self._font: Font | None = None
        self._is_smooth = True
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(Qt.BrushStyle.NoBrush)

    def use_stroke(self, stroke: Stroke | None) -> None:
        if stroke == self._stroke:
            return
        self._stroke = stroke
        self._painter.setPen(pen_for(stroke) if stroke else Qt.PenStyle.NoPen)
        is_smooth = stroke is None or stroke.is_smooth
        if is_smooth != self._is_smooth:
            self._is_smooth = is_smooth
            self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, is_smooth)

    def rectangle(self, shape: Rectangle) -> None:
        area = _qt_rect(shape.area)
        if shape.fill:
            self._painter.fillRect(area, QColor(*shape.fill))
        if shape.stroke:
            self.use_stroke(shape.stroke)
            self._painter.drawRect(area)

    def polyline(self, line: Polyline) -> None:
        self.use_stroke(line.stroke)
        self._painter.drawPolyline([QPointF(x, y) for x, y in line.points])

    def disc(self, disc: Disc) -> None:
        self.use_stroke(disc.stroke)
        self._painter.setBrush(QColor(*disc.fill))
        self._painter.drawEllipse(QPointF(*disc.centre), disc.radius, disc.radius)
        self._painter.setBrush(Qt.BrushStyle.NoBrush)

    def raster(self, raster: Raster, image: QImage) -> None:
        painter = self._painter
        painter.save()
        if raster.clip:
            painter.setClipRect(_qt_rect(raster.clip), Qt.ClipOperation.IntersectClip)
        painter.setOpacity(raster.opacity)
        area = _qt_rect(raster.area)
        # An enlarged mask keeps its hard edges, since a blend of two classes means nothing.
        painter.setRenderHint(
            QPainter.RenderHint.SmoothPixmapTransform, area.width() < 2 * image.width()
        )
        painter.drawImage(area, image)
        painter.restore()

    def panel(self, panel: TextPanel) -> None:
        painter = self._painter
        self.use_stroke(None)
        painter.setBrush(QColor(*panel.fill))
        painter.drawRoundedRect(_qt_rect(panel.area), panel.radius, panel.radius)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if panel.font != self._font:
            self._font = panel.font
            painter.setFont(theme.font(panel.font.size, bold=panel.font.is_bold))
        for area, text, colour in panel.lines:
            painter.setPen(QColor(*colour))
            painter.drawText(_qt_rect(area), LEFT, text)
        painter.setPen(Qt.PenStyle.NoPen)
