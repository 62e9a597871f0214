"""Zoom and pan, which several views can share."""

from PySide6.QtCore import QObject, QPointF, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

ZOOM_STEP = 1.25

_PANS = {
    Qt.Key.Key_Left: (1, 0),
    Qt.Key.Key_Right: (-1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
_ZOOMS = {Qt.Key.Key_Plus: ZOOM_STEP, Qt.Key.Key_Equal: ZOOM_STEP, Qt.Key.Key_Minus: 1 / ZOOM_STEP}


class Viewport(QObject):
    """A zoom and pan state. Zoom 1 fits the view; `centre` is in fractions of the content size."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.zoom, self.centre = 1.0, QPointF(0.5, 0.5)

    def fit(self) -> None:
        """Show the whole content, centred."""
        self.move(1.0, QPointF(0.5, 0.5))

    def move(self, zoom: float, centre: QPointF) -> None:
        """Set the zoom and the centre, which is kept inside the content."""
        self.zoom = zoom
        self.centre = QPointF(min(max(centre.x(), 0), 1), min(max(centre.y(), 0), 1))
        self.changed.emit()

    def place(self, content: QSizeF, view: QRectF) -> QRectF:
        """Return the rectangle that content of this size fills in a view, in the view's pixels."""
        size = content.scaled(view.size(), Qt.AspectRatioMode.KeepAspectRatio) * self.zoom
        offset = QPointF(self.centre.x() * size.width(), self.centre.y() * size.height())
        return QRectF(view.center() - offset, size)


class ZoomingView(QWidget):
    """A base widget that zooms with the wheel or keys, pans by dragging, and reports clicks."""

    def __init__(self, name: str, viewport: Viewport | None = None) -> None:
        super().__init__(
            accessibleName=name, mouseTracking=True, focusPolicy=Qt.FocusPolicy.StrongFocus
        )
        self.viewport = viewport or Viewport()
        self.viewport.changed.connect(self.update)
        self.content = QSizeF(1, 1)
        self._pressed: QPointF | None = None
        self._has_dragged = False

    @property
    def area(self) -> QRectF:
        """The whole widget, in its own pixels."""
        return QRectF(self.rect())

    @property
    def target(self) -> QRectF:
        """The rectangle that the content fills at the current zoom, in widget pixels."""
        return self.viewport.place(self.content, self.area)

    def in_content(self, position: QPointF) -> QPointF:
        """Convert a position from widget pixels to content pixels."""
        target = self.target
        return (position - target.topLeft()) * (self.content.width() / max(target.width(), 1e-9))

    def click(self, position: QPointF) -> None:
        """Called for a click at a position in the widget."""

    def hover(self, position: QPointF) -> None:
        """Called when the pointer moves to a position in the widget with no button down."""

    def drag(self, start: QPointF, end: QPointF) -> None:
        """Called for each step of a drag. It pans, unless overridden."""
        self._pan(end - start, self.viewport.zoom)

    def _pan(self, by: QPointF, zoom: float) -> None:
        target = self.target
        shift = QPointF(by.x() / max(target.width(), 1), by.y() / max(target.height(), 1))
        self.viewport.move(zoom, self.viewport.centre - shift)

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        """Multiply the zoom, keeping the widget position `around` (default: the centre) fixed."""
        zoom = min(max(self.viewport.zoom * factor, 0.5), 200)
        offset = QPointF() if around is None else around - self.area.center()
        self._pan(offset * (self.viewport.zoom / zoom - 1), zoom)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._has_dragged = event.position(), False
        else:
            event.ignore()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            self.hover(event.position())
        elif self._has_dragged or (event.position() - self._pressed).manhattanLength() > 4:
            self.drag(self._pressed, event.position())
            self._pressed, self._has_dragged = event.position(), True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and not self._has_dragged:
            self.click(event.position())
        self._pressed = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.viewport.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _ZOOMS:
            self.zoom_by(_ZOOMS[key])
        elif key == Qt.Key.Key_0:
            self.viewport.fit()
        elif key in _PANS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._pan(QPointF(*_PANS[key]) * 60, self.viewport.zoom)
        else:
            super().keyPressEvent(event)
