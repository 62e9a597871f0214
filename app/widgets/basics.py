"""Helpers that build widgets. Labels are plain text, so a user's data never becomes markup."""

import html
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import (
    QAction,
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
    QSizePolicy,
    QSplitter,
    QTabWidget,
    QToolButton,
    QVBoxLayout,
    QWidget,
    QWidgetAction,
)

from app import theme

Part = QWidget | QLayout | tuple[QWidget | QLayout, int] | None
"""A widget or layout, optionally paired with its stretch factor. None is stretchable space."""

Action = Callable[[], object]
Made = TypeVar("Made")


def configured(made: Made, **properties: object) -> Made:
    """Set Qt properties on an object, and return it.

    Qt's constructors accept the same keywords, but their type stubs omit inherited properties.
    """
    for name, value in properties.items():
        getattr(made, f"set{name[0].upper()}{name[1:]}")(value)
    return made


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Create a plain-text label. `role` selects its style in theme.qss."""
    made = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setText(text)
    made.setProperty("role", role)
    if wrap:
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        # A long path has no place to break, and must not widen the window.
        made.setMinimumWidth(40)
    return made


def say(target: QLabel, text: str) -> None:
    """Set a label's text, and hide the label if there is none."""
    target.setText(text)
    target.setVisible(bool(text))


def tooltip(text: str) -> str:
    """Escape text for a tooltip, which Qt would otherwise read as markup."""
    return f"<qt>{html.escape(text)}</qt>" if text else ""


class Elided(QLabel):
    """A one-line label that elides the middle of its text when space is short."""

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
    """Set the `state` property that theme.qss selects on, and restyle the widget."""
    if widget.property("state") == state:
        return
    widget.setProperty("state", state)
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def button(
    text: str,
    act: Action | None = None,
    role: str = "",
    *,
    checkable: bool = False,
    kind: type[QPushButton] = QPushButton,
) -> QPushButton:
    """Create a push button. `role` selects its style in theme.qss."""
    made = configured(kind(text), checkable=checkable, autoDefault=False)
    made.setProperty("role", role)
    # A click must not take the keyboard focus, and so the arrow keys, away from the image.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


class _Card(QPushButton):
    def sizeHint(self) -> QSize:
        # QPushButton sizes itself to its text, but a card has a layout and no text.
        return QWidget.sizeHint(self)


def card_button(layout: QLayout, name: str, act: Action) -> QPushButton:
    """Create a clickable card that contains a layout. `name` is its accessible name."""
    card = configured(button("", act, "card", kind=_Card), layout=layout, accessibleName=name)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    card.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
    card.setMinimumSize(layout.minimumSize())
    return card


def menu_button(text: str, choices: Iterable[tuple[str, Action]] = ()) -> QPushButton:
    """Create a button that opens a menu of (title, action) pairs."""
    made = button(text, role="menu")
    made.setMenu(QMenu(made))
    for title, act in choices:
        made.menu().addAction(title).triggered.connect(lambda _=False, act=act: act())
    return made


def add_toggle(menu: QMenu, text: str, act: Action, *, checked: bool = False) -> QAction:
    """Add an item with a check mark. `act` runs when it is triggered, but not when code sets it."""
    made = configured(menu.addAction(text), checkable=True, checked=checked)
    made.triggered.connect(lambda: act())
    return made


def add_control(menu: QMenu, text: str, control: QWidget) -> QAction:
    """Add a labelled control, such as a slider, to a menu."""
    made = QWidgetAction(menu)
    made.setDefaultWidget(holding(row(label(text), (control, 1), margin=8)))
    menu.addAction(made)
    return made


def tool(
    icon: str, name: str, act: Action | None = None, *, checkable: bool = False
) -> QToolButton:
    """Create an icon button, with `name` as its tooltip and accessible name."""
    made = configured(
        QToolButton(), icon=theme.icon(icon), checkable=checkable, accessibleName=name, toolTip=name
    )
    made.setIconSize(QSize(18, 18))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if act:
        made.clicked.connect(lambda: act())
    return made


def menu_tool(icon: str, name: str) -> QToolButton:
    """Create an icon button that opens a menu, which is empty at first."""
    made = configured(tool(icon, name), popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setMenu(QMenu(made))
    return made


def check(text: str, act: Action, *, checked: bool = False) -> QCheckBox:
    """Create a check box. `act` runs when the user changes it, but not when code does."""
    made = configured(QCheckBox(text), checked=checked)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: act())
    return made


def combo(name: str, act: Action, items: Iterable[str] = (), *, letters: int = 0) -> QComboBox:
    """Create a drop-down list that runs `act` when the user chooses an item.

    A non-zero `letters` fixes its width, in characters.
    """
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
    """Let the user find a combo box's item by typing any part of it."""
    box.setEditable(True)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    if completer := box.completer():
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCompletionMode(QCompleter.CompletionMode.PopupCompletion)
        if popup := completer.popup():
            # Without a parent, the window's style sheet would not reach it.
            popup.setParent(box, Qt.WindowType.Popup)
            popup.setMinimumWidth(260)

    def choose_first_that_fits() -> None:
        typed, is_exact = box.currentText(), Qt.MatchFlag.MatchFixedString
        first = box.findText(typed, Qt.MatchFlag.MatchContains)
        if typed and first >= 0 and box.findText(typed, is_exact) < 0:
            box.setCurrentIndex(first)
            box.activated.emit(first)

    if field := box.lineEdit():
        field.returnPressed.connect(choose_first_that_fits)
    return box


def refill(box: QComboBox, items: Iterable[str], current: int = 0) -> None:
    """Replace a combo box's items, without running its action."""
    box.clear()
    box.addItems(list(items))
    box.setCurrentIndex(current)


def shortcut(owner: QWidget, keys: str, act: Action) -> QShortcut:
    """Bind keys while the focus is in `owner`. `keys` are alternatives, separated by spaces."""
    made = QShortcut(owner)
    made.setKeys([QKeySequence(each) for each in keys.split()])
    made.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    made.activated.connect(lambda: act())
    return made


def native_keys(text: str) -> str:
    """Rewrite "Ctrl+" and "Alt+" in a text for this platform. Qt's Ctrl is Command on macOS."""

    def native(found: re.Match[str]) -> str:
        return QKeySequence(f"{found[0]}A").toString(QKeySequence.SequenceFormat.NativeText)[:-1]

    return re.sub(r"\b(Ctrl|Alt)\+", native, text)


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
    """Create a layout that arranges the parts from left to right."""
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: Part, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    """Create a layout that arranges the parts from top to bottom."""
    return _filled(QVBoxLayout(), parts, spacing, margin)


def holding(layout: QLayout, role: str = "") -> QFrame:
    """Wrap a layout in a widget. `role` selects its style in theme.qss."""
    made = QFrame()
    made.setProperty("role", role)
    made.setLayout(layout)
    return made


def scrolling(layout: QLayout) -> QScrollArea:
    """Wrap a layout in a scroll area."""
    content = holding(layout)
    content.setObjectName("content")
    area = configured(QScrollArea(), widgetResizable=True, focusPolicy=Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    return area


def split(
    name: str, *panes: tuple[QWidget | QLayout, int], growing: int | None = None
) -> QSplitter:
    """Create a splitter from (pane, initial width) pairs. Its sizes are saved under `name`.

    `growing` is the index of the pane that takes any extra width. With None, all panes share it.
    """
    made = configured(QSplitter(), objectName=name, childrenCollapsible=False, handleWidth=10)
    for place, (pane, _) in enumerate(panes):
        made.addWidget(holding(pane) if isinstance(pane, QLayout) else pane)
        made.setStretchFactor(place, int(growing in (None, place)))
    made.setSizes([width for _, width in panes])
    return made


def tab_widget(name: str) -> QTabWidget:
    """Create an empty tab widget with an accessible name."""
    made = QTabWidget()
    # If the widget were a tab stop, it would send the focus back to its tab bar in a loop.
    made.setFocusProxy(None)  # type: ignore[arg-type]
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.tabBar().setAccessibleName(name)
    return made


def clear(layout: QLayout) -> None:
    """Empty a layout, and delete its widgets."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def dot(colour: QColor | str, *, hollow: bool = False) -> QPixmap:
    """Draw a small rounded swatch of a colour."""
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
    """Return the paths of the local files and folders in a drag or drop event."""
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
