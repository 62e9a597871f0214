"""The widget that shows an image with its overlay of boxes or masks."""

from dataclasses import replace

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent

from app import theme
from app.viewer.frames import Frame
from app.viewer.painting import paint_frame
from app.widgets.focus import paint_focus_ring
from app.widgets.zooming import Viewport, ZoomingView
from ilsvrc_core.api import NONE, Corners, CorrectionLayer, MaskView, ViewOptions

_ROOM_AROUND, _LEAST_PIXELS_SHOWN = 2.2, 110
_WIPE_HANDLE_REACH = 14
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Up: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: 1}


def _within_frame(centre: float, shown: float) -> float:
    """Move a view's centre so that it shows no margin. Both are shares of the frame's side."""
    return 0.5 if shown >= 1 else min(max(centre, shown / 2), 1 - shown / 2)


class Canvas(ZoomingView):
    """A zoomable view of one frame. `hovered` and `chosen` emit a `mark_id`, or NONE."""

    hovered = Signal(int)
    chosen = Signal(int)
    pointed = Signal(str)
    wiped = Signal(float)
    stepped = Signal(int)
    drawn = Signal(object)
    """Emits the inclusive corners of a box that the user has drawn, in scene coordinates."""

    def __init__(self, name: str, viewport: Viewport | None = None) -> None:
        super().__init__(name, viewport)
        self.setMinimumSize(160, 120)
        self.frame: Frame | None = None
        self.look = ViewOptions()
        self.placeholder = ""
        self._corrections: list[CorrectionLayer] = []
        self._is_drawing = False
        self._dragged: list[QPointF] = []
        self._close_up: tuple[Corners, float, QPointF] | None = None
        """The box that `zoom_to` last showed, with the zoom and the centre that it set."""

    def zoom_to(self, box: Corners | None, *, keep_zoom: bool = False) -> None:
        """Show a box of the frame with its surroundings, or the whole frame for None."""
        if box is None or self.frame is None:
            self._close_up = None
            self.viewport.fit()
            return
        width, height = self.frame.size.width(), self.frame.size.height()
        whole = self.content.scaled(self.area.size(), Qt.AspectRatioMode.KeepAspectRatio)
        # The shares of the frame that are in view at zoom 1.
        across, down = self.width() / whole.width(), self.height() / whole.height()
        wanted_width, wanted_height = (
            max(_ROOM_AROUND * (end - start), _LEAST_PIXELS_SHOWN)
            for start, end in (box[::2], box[1::2])
        )
        zoom = max(min(across * width / wanted_width, down * height / wanted_height), 1)
        zoom = self.viewport.zoom if keep_zoom else zoom
        x = _within_frame((box[0] + box[2]) / 2 / width, across / zoom)
        y = _within_frame((box[1] + box[3]) / 2 / height, down / zoom)
        self.viewport.move(zoom, QPointF(x, y))
        self._close_up = box, self.viewport.zoom, self.viewport.centre

    @property
    def is_on_close_up(self) -> bool:
        """Whether the view is still as `zoom_to` left it."""
        view = self.viewport.zoom, self.viewport.centre
        return self._close_up is not None and self._close_up[1:] == view

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._close_up and self.is_on_close_up:
            self.zoom_to(self._close_up[0])

    def set_corrections(self, layers: list[CorrectionLayer]) -> None:
        """Set the layers of corrected boxes, which are drawn on top of the scene's layers."""
        self._corrections = layers
        self.update()

    def set_drawing(self, is_drawing: bool) -> None:
        """Set whether dragging draws a box (True) or pans the view (False)."""
        self._is_drawing, self._dragged = is_drawing, []
        self.setCursor(Qt.CursorShape.CrossCursor if is_drawing else Qt.CursorShape.ArrowCursor)
        self.update()

    def _dragged_box(self) -> Corners | None:
        if not self._dragged or not self.frame:
            return None
        dragged = QRectF(*map(self._in_scene, self._dragged)).normalized()
        box = dragged.intersected(QRectF(QPointF(), self.frame.size)).toRect()
        return None if box.isEmpty() else (box.left(), box.top(), box.right(), box.bottom())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        box, self._dragged = self._dragged_box(), []
        super().mouseReleaseEvent(event)
        if box:
            self.drawn.emit(tuple(map(float, box)))

    def show_frame(self, frame: Frame | None) -> None:
        """Show a frame at the current zoom, or the placeholder text if `frame` is None."""
        self.frame = frame
        if frame:
            self.content = frame.drawn_size
        self.update()

    def set_look(self, look: ViewOptions) -> None:
        """Repaint with these view options, if they differ from the current ones."""
        if look != self.look:
            self.look = look
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.STAGE)
            if self.frame:
                band = [CorrectionLayer([(box, "")])] if (box := self._dragged_box()) else []
                frame = replace(
                    self.frame, scene=self.frame.scene.with_layers([*self._corrections, *band])
                )
                paint_frame(painter, self.area, self.target, frame, self.look)
            else:
                painter.setPen(QColor(theme.DARK.quiet))
                painter.drawText(
                    self.area,
                    Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                    self.placeholder,
                )
            paint_focus_ring(self, painter)

    def _in_scene(self, position: QPointF) -> QPointF:
        """Convert widget pixels to scene coordinates, which may differ from image pixels."""
        at, size = self.in_content(position), self.frame.size if self.frame else self.content
        across, down = size.width() / self.content.width(), size.height() / self.content.height()
        return QPointF(at.x() * across, at.y() * down)

    def _mark_at(self, position: QPointF) -> int:
        at = self._in_scene(position)
        return self.frame.scene.mark_at(at.x(), at.y(), self.look) if self.frame else NONE

    def _pixel_at(self, position: QPointF) -> tuple[int, int] | None:
        frame, at = self.frame, self._in_scene(position)
        if frame and 0 <= at.x() < frame.size.width() and 0 <= at.y() < frame.size.height():
            return int(at.x()), int(at.y())
        return None

    def _is_on_wipe_handle(self, position: QPointF) -> bool:
        is_wiping = (
            self.frame is not None
            and self.frame.masks is not None
            and self.look.masks is MaskView.WIPE
        )
        return is_wiping and abs(position.x() - self.look.wipe * self.width()) < _WIPE_HANDLE_REACH

    def hover(self, position: QPointF) -> None:
        if self._is_drawing:
            return
        self.setCursor(
            Qt.CursorShape.SplitHCursor
            if self._is_on_wipe_handle(position)
            else Qt.CursorShape.ArrowCursor
        )
        self.hovered.emit(self._mark_at(position))
        if self.frame and (masks := self.frame.masks):
            pixel = self._pixel_at(position)
            self.pointed.emit(masks.describe(*pixel) if pixel else "")

    def click(self, position: QPointF) -> None:
        mark_id, pixel = self._mark_at(position), self._pixel_at(position)
        if mark_id == NONE and pixel and self.frame and self.frame.masks:
            mark_id = self.frame.masks.class_at(*pixel, self.look.masks)
        self.chosen.emit(NONE if mark_id == self.look.selected else mark_id)

    def drag(self, start: QPointF, end: QPointF) -> None:
        if self._is_drawing:
            self._dragged = [self._dragged[0] if self._dragged else start, end]
            self.update()
        elif self._is_on_wipe_handle(start):
            self.wiped.emit(min(max(end.x() / self.width(), 0), 1))
        else:
            super().drag(start, end)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(NONE)
        self.pointed.emit("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = _STEPS.get(Qt.Key(event.key()))
        if step and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.stepped.emit(step)
        else:
            super().keyPressEvent(event)
