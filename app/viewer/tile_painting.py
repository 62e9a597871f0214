"""Drawing one cell of a gallery."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from app import theme
from app.tiles import Tile
from app.viewer.thumbnails import Thumbnail
from app.widgets.tables import LEFT
from ilsvrc_core.api import SHADE

_PADDING = 5
_LINE = 17
_CAPTION = 3 * _LINE - 2


def tile_height(width: int) -> int:
    """Return the height in pixels of a gallery cell of this width, including its caption."""
    return round((width - 2 * _PADDING) * 0.75) + _CAPTION + 2 * _PADDING


def thumbnail_rect(cell: QRectF) -> QRectF:
    """Return the part of a gallery cell that the thumbnail fills."""
    return cell.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING - _CAPTION)


def paint_selection(
    painter: QPainter, cell: QRectF, *, is_selected: bool, is_current: bool
) -> None:
    """Paint the background and border that mark a tile as selected or current."""
    colours, clear = theme.colours(), Qt.GlobalColor.transparent
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(
        QPen(QColor(colours.accent if is_selected or is_current else clear), 1 + is_current)
    )
    painter.setBrush(QColor(colours.accent_soft if is_selected else clear))
    painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 7, 7)


def paint_thumbnail(painter: QPainter, image_area: QRectF, thumbnail: Thumbnail | None) -> None:
    """Paint a thumbnail if it is ready, with a label for any problem with its image."""
    painter.fillRect(image_area, QColor(theme.colours().hover))
    if thumbnail and thumbnail.qimage:
        painter.drawImage(image_area.topLeft(), thumbnail.qimage)
    painter.setFont(theme.font(11, bold=True))
    if thumbnail and thumbnail.problem:
        _tag(
            painter,
            image_area.adjusted(0, image_area.height() - _LINE, 0, 0),
            thumbnail.problem,
            QColor(*SHADE),
        )


def paint_tile(
    painter: QPainter, cell: QRectF, tile: Tile, thumbnail: Thumbnail | None, badge: str
) -> None:
    """Paint a tile's thumbnail if it is ready, its caption, and a badge for its review notes."""
    colours, image_area = theme.colours(), thumbnail_rect(cell)
    paint_thumbnail(painter, image_area, thumbnail)
    if badge:
        _tag(painter, image_area, badge, QColor(colours.accent))

    line = QRectF(image_area.left(), image_area.bottom() + 2, image_area.width(), _LINE)
    painter.setFont(theme.font(12, bold=True))
    painter.setPen(QColor(colours.text))
    title, metrics = tile.title, painter.fontMetrics()
    if metrics.horizontalAdvance(title) > line.width():
        title = tile.short_title
    fits_one_line = (
        QFontMetrics(theme.font(11)).horizontalAdvance(tile.subtitle) + 12 <= line.width()
    )
    if metrics.horizontalAdvance(title) > line.width() and fits_one_line and " " in title:
        # The subtitle leaves a line for the rest of the title.
        painter.drawText(line.adjusted(0, 1, 0, _LINE - 2), Qt.TextFlag.TextWordWrap, title)
        line.translate(0, _LINE - 2)
    else:
        painter.drawText(
            line, LEFT, metrics.elidedText(title, Qt.TextElideMode.ElideMiddle, int(line.width()))
        )
    painter.setFont(theme.font(11))
    painter.setPen(QColor(colours.quiet))
    # Non-breaking spaces keep each part of the subtitle on one line.
    facts = " · ".join(each.replace(" ", "\xa0") for each in tile.subtitle.split(" · "))
    painter.drawText(
        line.adjusted(12 * bool(tile.tone), _LINE, 0, 2 * _LINE - 4),
        Qt.TextFlag.TextWordWrap,
        facts,
    )
    if tile.tone:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(tile.tone.value))
        painter.drawEllipse(QPointF(line.left() + 4, line.bottom() + 7), 4, 4)


def _tag(painter: QPainter, room: QRectF, text: str, fill: QColor) -> None:
    text = painter.fontMetrics().elidedText(
        text, Qt.TextElideMode.ElideRight, int(room.width()) - 10
    )
    area = QRectF(
        room.left(), room.top(), painter.fontMetrics().horizontalAdvance(text) + 10, _LINE
    )
    painter.fillRect(area, fill)
    painter.setPen(Qt.GlobalColor.white)
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
