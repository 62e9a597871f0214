"""The QApplication, which also receives the operating system's requests to open files."""

from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

_MILLISECONDS_BETWEEN_FILES = 100


class Application(QApplication):
    """A QApplication that emits `files_opened` with the paths from file-open events.

    On macOS, files opened from the Finder or the Dock arrive as events, not as arguments.
    """

    files_opened = Signal(list)

    def __init__(self) -> None:
        self._paths: list[Path] = []
        super().__init__(["ilsvrc-inspector"])

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            # Files that are dropped together arrive as separate events, so collect them first.
            if not self._paths:
                QTimer.singleShot(_MILLISECONDS_BETWEEN_FILES, self, self._emit_paths)
            self._paths.append(Path(event.file()))
            return True
        return super().event(event)

    def _emit_paths(self) -> None:
        paths, self._paths = self._paths, []
        self.files_opened.emit(paths)
