"""python -m tests.screenshots: redraws the screenshots in docs/images from the demo."""

import os
import tempfile
from pathlib import Path

from app import theme
from app.demo import demo_request
from app.navigation import PageName
from ilsvrc_core.demo import CASES
from tests.benchmarks.window import new_window, settle, visit

IMAGES = Path(__file__).parents[1] / "docs/images"


def save(window, name):
    settle(window, 400)
    window.grab().save(str(IMAGES / f"{name}.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["ILSVRC_INSPECTOR_HOME"] = home
        window = new_window("--demo")
        theme.apply_theme(window, "light")
        save(window, "overview")
        visit(window, PageName.INSPECT)
        save(window, "inspect")
        visit(window, PageName.FAILURES)
        save(window, "failures")
        folders = next(each for each in CASES if each.name == "folders")
        window.workspace.open(demo_request(folders))
        settle(window, 400)
        visit(window, PageName.FAILURES)
        save(window, "classes")
        window.close()
        window = new_window("--demo", "--task", "track")
        theme.apply_theme(window, "dark")
        visit(window, PageName.INSPECT).viewer.player.seek(14)
        save(window, "player")
        window.close()
