"""The QApplication, which also takes the files that the system asks it to open."""

from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

_MILLISECONDS_BETWEEN_FILES = 100


class Application(QApplication):
    """On macOS, files from the Finder or the Dock come as events, and not as arguments."""

    files_opened = Signal(list)

    def __init__(self) -> None:
        self._paths: list[Path] = []
        super().__init__(["ilsvrc-inspector"])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            # Files that were dropped together come one by one.
            if not self._paths:
                QTimer.singleShot(_MILLISECONDS_BETWEEN_FILES, self, self._hand_over)
            self._paths.append(Path(event.file()))
            return True
        return super().event(event)

    def _hand_over(self) -> None:
        paths, self._paths = self._paths, []
        self.files_opened.emit(paths)
