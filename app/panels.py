"""Which of the window's optional panels are open."""

from enum import Enum
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QByteArray, QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QAbstractButton

from app.settings import Settings

Switch = TypeVar("Switch", bound=QAbstractButton | QAction)


class Panel(Enum):
    """A part of the window that opens and closes. The values are names in the settings."""

    FILTER = "filter-panel"
    SIDE = "side-panel"
    LANES = "timeline-lanes"
    REVIEW = "review"
    IMAGE_ALONE = "image-alone"
    """Not a panel, but the absence of all others."""


_REMEMBERED = {Panel.FILTER: False, Panel.SIDE: True, Panel.LANES: False}
"""Whether each is open at first. These defaults leave half of a small window to the image."""


class Panels(QObject):
    """The state of each panel, which all pages share."""

    changed = Signal()
    opened = Signal(object)

    def __init__(self, parent: QObject, settings: Settings) -> None:
        super().__init__(parent)
        self._settings, self._open = settings, set[Panel]()
        for panel, is_usually_open in _REMEMBERED.items():
            stored = settings.layout(panel.value)
            if is_usually_open if stored.isEmpty() else stored == QByteArray(b"open"):
                self._open.add(panel)

    def is_open(self, panel: Panel) -> bool:
        """Return whether the user has a panel open."""
        return panel in self._open

    def shows(self, panel: Panel) -> bool:
        """Return whether a panel is open, and not hidden to show the image alone."""
        return panel in self._open and Panel.IMAGE_ALONE not in self._open

    def set_open(self, panel: Panel, is_open: bool = True) -> None:
        """Open or close a panel."""
        if is_open != self.is_open(panel):
            self._open ^= {panel}
            if panel in _REMEMBERED:
                state = QByteArray(b"open" if is_open else b"closed")
                self._settings.keep_layout(panel.value, state)
            self.changed.emit()
            if is_open:
                self.opened.emit(panel)

    def toggle(self, panel: Panel) -> None:
        """Open a closed panel, or close an open one."""
        self.set_open(panel, not self.is_open(panel))

    def switch(self, panel: Panel, control: Switch) -> Switch:
        """Make a button or menu item open and close a panel and show its state. Return it."""
        control.setCheckable(True)
        control.setChecked(self.is_open(panel))
        control.toggled.connect(partial(self.set_open, panel))
        self.changed.connect(lambda: control.setChecked(self.is_open(panel)))
        return control
