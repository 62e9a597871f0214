"""The `--screenshot` option."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEventLoop, QTimer

from app.widgets.images import save_png
from ilsvrc_core.api import InspectorError, check_target

if TYPE_CHECKING:
    from app.main_window import MainWindow

_IDLE_TICKS = 4


def take_screenshot(window: "MainWindow", path: Path, *, force: bool) -> int:
    """Wait until loading ends, save the window as a PNG, close it and return the exit status."""
    workspace, idle_ticks, problems = window.workspace, 0, []
    workspace.jobs.failed.connect(lambda error: problems.append(str(error)))
    workspace.choice_needed.connect(lambda _, question: problems.append(str(question)))
    loop = QEventLoop()
    # Painting requests thumbnails, so wait for several idle ticks in a row.
    while idle_ticks < _IDLE_TICKS:
        QTimer.singleShot(40, loop.quit)
        loop.exec()
        idle_ticks = idle_ticks + 1 if workspace.jobs.is_idle else 0
    window.progress.refresh()
    try:
        check_target(path, force=force, inputs=workspace.inputs(path))
        save_png(window.grab().toImage(), path)
    except InspectorError as error:
        problems.append(str(error))
    # Without a display Qt uses a small virtual screen, so do not save this layout.
    window.keeps_layout = False
    window.close()
    for problem in problems:
        print(f"ilsvrc-inspector: {problem}", file=sys.stderr)
    return 2 if problems else 0
