"""Opens the window on evaluations, in a process of its own."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from ilsvrc_core.library.options import Evaluated
from ilsvrc_core.library.window_arguments import window_arguments
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.process import has_display


def show(runs: Mapping[str, Evaluated]) -> "subprocess.Popen[bytes]":
    """Start the window on runs by their names, and return its process."""
    if find_spec("PySide6") is None or not has_display():
        raise InspectorError("The window needs PySide6 and a display. Use `report` instead.")
    folder = Path(tempfile.mkdtemp(prefix="ilsvrc-inspector-"))
    try:
        # -P keeps a program's own module named app from being run in place of the window.
        command = [sys.executable, "-P", "-m", "app", *window_arguments(runs, folder)]
        home = str(Path(__file__).parents[2])
        search = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))
        # In its own session it survives the Ctrl-C that interrupts a notebook's cell.
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": search},
            start_new_session=True,
        )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise

    def clean_up() -> None:
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)

    threading.Thread(target=clean_up, daemon=True).start()
    return process
