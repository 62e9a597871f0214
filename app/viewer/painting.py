"""Painting a frame with its overlay, on screen or into a QImage."""

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from app import theme
from app.viewer.frames import Frame
from app.viewer.qt_shapes import draw_shapes, text_width
from app.widgets.images import fitted
from ilsvrc_core.api import (
    BLANK,
    Notice,
    Rect,
    Transform,
    View,
    ViewOptions,
    build_display_list,
    rgba,
)

# Below this magnification an image looks better smoothed. Above it, its pixels should show.
_SHARP_FROM = 16


def paint_frame(
    painter: QPainter, view: QRectF, target: QRectF, frame: Frame, look: ViewOptions
) -> None:
    """Paint a frame's image, overlay and any warning.

    `target` is the rectangle that the whole image fills, and `view` is the visible area.
    """
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if frame.qimage is None:
        painter.fillRect(target, QColor(BLANK))
    else:
        is_smooth = look.is_tile or target.width() < _SHARP_FROM * frame.qimage.width()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
        painter.drawImage(target, frame.qimage)
    transform = Transform((frame.size.width(), frame.size.height()), _rect(target), _rect(view))
    notice = Notice(frame.problem, rgba(theme.DARK.warning if frame.qimage else theme.DARK.quiet))
    shapes = build_display_list(frame.scene, View(transform, look, text_width), notice)
    draw_shapes(painter, shapes, frame.rasters)


def _rect(area: QRectF) -> Rect:
    return Rect(area.left(), area.top(), area.right(), area.bottom())


def render_frame(frame: Frame, look: ViewOptions, size: QSize) -> QImage:
    """Render a frame as an image of `size` pixels, letterboxed to keep its aspect ratio."""
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(theme.STAGE)
    view = QRectF(image.rect())
    with QPainter(image) as painter:
        paint_frame(painter, view, fitted(frame.drawn_size, view), frame, look)
    return image
