"""python -m tests.screenshots: redraws the pictures in docs/images from the demo."""

import os
import tempfile
from pathlib import Path

from app import theme
from app.navigation import PageName
from tests.benchmarks.window import new_window, settle, visit

IMAGES = Path(__file__).parents[1] / "docs/images"


def save(window, name):
    settle(window, 400)
    window.grab().save(str(IMAGES / f"{name}.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ILSVRC_INSPECTOR_HOME"] = home
        window = new_window("--demo")
        theme.apply_theme("light")
        save(window, "inspect")
        visit(window, PageName.FAILURES)
        save(window, "failures")
        window.close()
        window = new_window("--demo", "--task", "track")
        theme.apply_theme("dark")
        visit(window, PageName.INSPECT).viewer.player.seek(14)
        save(window, "player")
        window.close()
