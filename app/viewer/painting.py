"""Drawing a whole frame, on screen or into an image."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from app import theme
from app.viewer.box_painters import paint_boxes, paint_ranking, paint_trails
from app.viewer.frames import Frame, Look
from app.viewer.mask_painter import paint_masks
from app.viewer.stage import Stage
from ilsvrc_core.results.scene import BoxLayer, MaskLayer, RankingLayer, TrailLayer

PAINTERS: dict[type, Callable[[Stage, Any], None]] = {
    BoxLayer: paint_boxes,
    TrailLayer: paint_trails,
    RankingLayer: paint_ranking,
    MaskLayer: paint_masks,
}

BLANK = QColor("#23272f")

# Enlarged less than this, a picture looks better smoothed; more, and its pixels should show.
_SHARP_FROM = 2.0


def paint_frame(painter: QPainter, view: QRectF, target: QRectF, frame: Frame, look: Look) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if frame.picture is None:
        painter.fillRect(target, BLANK)
    else:
        is_smooth = target.width() < _SHARP_FROM * frame.picture.width()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
        painter.drawImage(target, frame.picture)
    stage = Stage(painter, view, target, frame, look)
    if frame.picture is None:
        _paint_problem(stage)
    for layer in frame.scene.layers:
        PAINTERS[type(layer)](stage, layer)


def _paint_problem(stage: Stage) -> None:
    """Along the top edge, where labels keep clear of it."""
    painter, room = stage.painter, stage.target.intersected(stage.view).adjusted(8, 6, -8, 0)
    flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
    painter.setFont(theme.font(12))
    painter.setPen(QColor(theme.DARK.quiet))
    painter.drawText(room, flags, stage.frame.problem)
    stage.chips.append(painter.boundingRect(room, flags, stage.frame.problem))


def render_frame(frame: Frame, look: Look, size: QSize) -> QImage:
    image = QImage(size, QImage.Format.Format_RGB32)
    image.fill(theme.STAGE)
    with QPainter(image) as painter:
        paint_frame(painter, QRectF(image.rect()), QRectF(image.rect()), frame, look)
    return image
