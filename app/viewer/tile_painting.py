"""Drawing one cell of a gallery."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from app import theme
from app.tiles import Tile
from app.viewer.thumbnails import Thumbnail
from app.widgets.tables import LEFT
from ilsvrc_core.drawing.palette import SHADE, WHITE

_PADDING = 5
_LINE = 17
_CAPTION = 3 * _LINE - 2


def tile_height(width: int) -> int:
    """That of a cell of this width, with its caption."""
    return round((width - 2 * _PADDING) * 0.75) + _CAPTION + 2 * _PADDING


def well_of(cell: QRectF) -> QRectF:
    """Where a cell's picture goes."""
    return cell.adjusted(_PADDING, _PADDING, -_PADDING, -_PADDING - _CAPTION)


def paint_selection(
    painter: QPainter, cell: QRectF, *, is_selected: bool, is_current: bool
) -> None:
    """What lies behind a tile."""
    colours, clear = theme.colours(), Qt.GlobalColor.transparent
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(
        QPen(QColor(colours.accent if is_selected or is_current else clear), 1 + is_current)
    )
    painter.setBrush(QColor(colours.accent_soft if is_selected else clear))
    painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 7, 7)


def paint_tile(
    painter: QPainter, cell: QRectF, tile: Tile, thumbnail: Thumbnail | None, badge: str
) -> None:
    """A tile's picture if it is ready, its caption, and a badge for what reviewers have noted."""
    colours, well = theme.colours(), well_of(cell)
    painter.fillRect(well, QColor(colours.hover))
    if thumbnail and thumbnail.image_data:
        painter.drawImage(well.topLeft(), thumbnail.image_data)
    painter.setFont(theme.font(11, bold=True))
    if thumbnail and thumbnail.problem:
        _tag(
            painter,
            well.adjusted(0, well.height() - _LINE, 0, 0),
            thumbnail.problem,
            QColor(*SHADE),
        )
    if badge:
        _tag(painter, well, badge, QColor(colours.accent))

    line = QRectF(well.left(), well.bottom() + 2, well.width(), _LINE)
    painter.setFont(theme.font(12, bold=True))
    painter.setPen(QColor(colours.text))
    title = painter.fontMetrics().elidedText(
        tile.title, Qt.TextElideMode.ElideMiddle, int(line.width())
    )
    painter.drawText(line, LEFT, title)
    painter.setFont(theme.font(11))
    painter.setPen(QColor(colours.quiet))
    # Each fact stays on one line.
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
    painter.setPen(QColor(*WHITE))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)
