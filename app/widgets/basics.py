"""Small builders. Labels made here are plain text, so nothing in a user's file becomes markup."""

import html
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import (
    QColor,
    QDropEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPixmap,
    QShortcut,
)
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QCompleter,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from app import theme

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, perhaps with its stretch. None is a spring."""

Action = Callable[[], object]
Made = TypeVar("Made")


def configured(made: Made, **properties: object) -> Made:
    """Qt's constructors take inherited properties too, but their type stubs do not know it."""
    for name, value in properties.items():
        getattr(made, f"set{name[0].upper()}{name[1:]}")(value)
    return made


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setText(text)
    made.setProperty("role", role)
    if wrap:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A long path has no place to break, and must not widen the window.
        made.setMinimumWidth(40)
    return made


def say(target: QLabel, text: str) -> None:
    """A label with nothing to say takes no room."""
    target.setText(text)
    target.setVisible(bool(text))


def tooltip(text: str) -> str:
    return f"<qt>{html.escape(text)}</qt>" if text else ""


class Elided(QLabel):
    """One line that gives way when space is short."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width() + 1
        )
        self.setToolTip(tooltip(self.text()) if shown != self.text() else "")
        with QPainter(self) as painter:
            painter.drawText(self.contentsRect(), self.alignment(), shown)


def set_state(widget: QWidget, state: str) -> None:
    if widget.property("state") == state:
        return
    widget.setProperty("state", state)
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def button(
    text: str, act: Action | None = None, role: str = "", *, checkable: bool = False
) -> QPushButton:
    made = configured(QPushButton(text), checkable=checkable, autoDefault=False)
    made.setProperty("role", role)
    # A click should not take the arrow keys away from the picture.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


def menu_button(text: str, choices: Iterable[tuple[str, Action]] = ()) -> QPushButton:
    made = button(text, role="menu")
    made.setMenu(QMenu(made))
    for title, act in choices:
        made.menu().addAction(title).triggered.connect(lambda _=False, act=act: act())
    return made


def tool(
    icon: str, name: str, act: Action | None = None, *, checkable: bool = False
) -> QToolButton:
    made = configured(
        QToolButton(), icon=theme.icon(icon), checkable=checkable, accessibleName=name, toolTip=name
    )
    made.setIconSize(QSize(18, 18))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


def check(text: str, act: Action, *, checked: bool = False) -> QCheckBox:
    """`act` runs when the user changes it, not when the program does."""
    made = configured(QCheckBox(text), checked=checked)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act())
    return made


def combo(name: str, act: Action, items: Iterable[str] = (), *, letters: int = 0) -> QComboBox:
    """`act` runs when the user chooses. `letters` fixes the width, whatever the items."""
    made = configured(QComboBox(), accessibleName=name, maxVisibleItems=18)
    policy = QComboBox.SizeAdjustPolicy
    made.setSizeAdjustPolicy(
        policy.AdjustToMinimumContentsLengthWithIcon if letters else policy.AdjustToContents
    )
    made.setMinimumContentsLength(letters)
    made.addItems(list(items))
    made.activated.connect(lambda: act())
    return made


def searchable(box: QComboBox) -> QComboBox:
    box.setEditable(True)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    if completer := box.completer():
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
    return box


def refill(box: QComboBox, items: Iterable[str], current: int = 0) -> None:
    box.clear()
    box.addItems(list(items))
    box.setCurrentIndex(current)


def shortcut(owner: QWidget, keys: str, act: Action) -> None:
    """`keys` are alternatives, separated by spaces."""
    made = QShortcut(owner)
    made.setKeys([QKeySequence(each) for each in keys.split()])
    made.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    made.activated.connect(act)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        item, stretch = part if isinstance(part, tuple) else (part, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


def row(*parts: Part, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


def holding(layout: QLayout, role: str = "") -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def scrolling(layout: QLayout) -> QScrollArea:
    content = holding(layout)
    content.setObjectName("content")
    area = configured(QScrollArea(), widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def split(
    name: str, *panes: tuple[QWidget | QLayout, int], growing: int | None = None
) -> QSplitter:
    """Panes with their first widths. The window remembers the rest under `name`."""
    made = configured(QSplitter(), objectName=name, childrenCollapsible=False, handleWidth=10)
    for place, (pane, _) in enumerate(panes):
        made.addWidget(holding(pane) if isinstance(pane, QLayout) else pane)
        made.setStretchFactor(place, int(growing in (None, place)))
    made.setSizes([width for _, width in panes])
    return made


def tab_widget(name: str) -> QTabWidget:
    made = QTabWidget()
    # As a stop of its own, it would send the Tab key back to its bar, round and round.
    made.setFocusProxy(None)  # type: ignore[arg-type]
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.tabBar().setAccessibleName(name)
    return made


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def dot(colour: QColor | str, *, hollow: bool = False) -> QPixmap:
    made = QPixmap(36, 36)
    made.fill(Qt.GlobalColor.transparent)
    with QPainter(made) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(colour).darker(125))
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(3, 3, 30, 30, 9, 9)
        if hollow:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Clear)
            painter.drawRoundedRect(11, 11, 14, 14, 3, 3)
    made.setDevicePixelRatio(3)
    return made


def dropped_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
