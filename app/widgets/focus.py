"""Keyboard focus: the tab order and the focus ring."""

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QTabWidget, QWidget

from app import theme


def tab_in_layout_order(*tops: QWidget) -> None:
    """Make the tab order follow the layout. Qt's default is the order of widget creation."""
    for before, after in pairwise(each for top in tops for each in _stops(top)):
        QWidget.setTabOrder(before, after)


def _stops(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    inside: list[QWidget | QLayout | None] = []
    if isinstance(part, QLayout):
        items = filter(None, map(part.itemAt, range(part.count())))
        inside += [item.widget() or item.layout() for item in items]
    elif isinstance(part, QSplitter | QTabWidget):
        if isinstance(part, QTabWidget):
            yield part.tabBar()
        inside += map(part.widget, range(part.count()))
    elif isinstance(part, QScrollArea):
        inside.append(part.widget())
    elif part and part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif part:
        inside.append(part.layout())
    for each in inside:
        yield from _stops(each)


def paint_focus_ring(widget: QWidget, painter: QPainter) -> None:
    """Paint a focus ring, but only after the keyboard has moved the focus, as Qt's widgets do."""
    if widget.hasFocus() and widget.window().testAttribute(
        Qt.WidgetAttribute.WA_KeyboardFocusChange
    ):
        painter.setPen(QPen(QColor(theme.colours().accent), 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(widget.rect()).adjusted(1, 1, -1, -1))
