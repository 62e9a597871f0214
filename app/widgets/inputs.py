"""Adjustments that make Qt's sliders and text fields behave as users expect."""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import (
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QSpinBox,
    QStyle,
    QWidget,
)

from app.widgets.basics import configured

_MENU_KEYS = Qt.Key.Key_D, Qt.Key.Key_E


class Slider(QSlider):
    """A horizontal slider that jumps to the point where its track is clicked."""

    def __init__(self, name: str, low: int, high: int, start: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        configured(self, minimum=low, maximum=high, value=start, accessibleName=name, toolTip=name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            handle = 16
            at, span = round(event.position().x()) - handle // 2, self.width() - handle
            self.setValue(QStyle.sliderValueFromPosition(self.minimum(), self.maximum(), at, span))

    mousePressEvent = mouseMoveEvent


class _MenuKeys(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.modifiers() == Qt.KeyboardModifier.ControlModifier
            and event.key() in _MENU_KEYS
        )


def leave_menu_keys(top: QWidget) -> None:
    """Keep Ctrl+D and Ctrl+E for the menus. On Linux, text fields would use them for editing."""
    keys = _MenuKeys(top)
    for kind in (QLineEdit, QComboBox, QPlainTextEdit, QSpinBox):
        for field in top.findChildren(kind):
            field.installEventFilter(keys)
