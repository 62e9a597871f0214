import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QLabel, QPushButton, QWidget

from app import theme
from app.crash import CrashDialog
from app.navigation import PageName
from ilsvrc_core import evaluate
from ilsvrc_core.demo import CASES
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.request import Request


def texts(widget):
    return " ".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def test_try_the_demo(launch, demo):
    user = launch()
    assert not user.window.header.pages[PageName.SCORES].isEnabled()
    user.act(user.page.demo.menu().actions()[0])
    assert (user.page_name, user.window.header.verdict.text()) == ("Overview", "Ready to upload")
    assert user.window.header.score.text() == f"mAP {user.workspace.evaluation.metrics['map']:.3f}"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_page_names_its_controls(launch, demo, case):
    user = launch(demo / case.dataset_root, *(demo / name for name in case.prediction_paths))
    for name in PageName:
        page = user.go(name.value)
        needed = user.window.minimumSizeHint()
        assert needed.width() <= 1280, name
        assert needed.height() <= 690, name
        for each in page.findChildren(QWidget):
            if (
                each.isVisible()
                and each.focusPolicy() & Qt.FocusPolicy.TabFocus
                and not each.focusProxy()
                and not each.objectName()
            ):
                assert (
                    each.accessibleName()
                    or (isinstance(each, QAbstractButton) and each.text())
                    or each.parent().accessibleName()
                ), each
    assert not user.window.banner.isVisible()


def test_dropping_in_any_order(launch, kit, write, tmp_path):
    user = launch()
    user.drop(write(kit.rows("det")))
    assert "submission.txt" in user.page.drop_zone.chosen.text()
    user.drop(kit.root, onto=user.page.drop_zone)
    assert (user.page_name, user.workspace.evaluation.task) == ("Overview", "det")
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (64, 42)).save(tmp_path / "photos/ILSVRC2012_val_00000001.JPEG")
    user.drop(tmp_path / "photos")
    assert "Images found: 1 of 300" in texts(user.go("Start"))


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b"", "is empty"), (b"\0\1\2", "binary"), (None, "No dataset was recognised")],
)
def test_bad_input_is_named_and_what_was_open_stays(launch, kit, write, tmp_path, content, reason):
    user = launch(kit.root, write(kit.rows("det")))
    before, bad = user.workspace.evaluation, tmp_path / "<b>bad"
    bad.mkdir() if content is None else bad.write_bytes(content)
    user.drop(bad)
    message = user.window.banner.message
    assert (message.isVisible(), message.textFormat()) == (True, Qt.TextFormat.PlainText)
    assert "<b>bad" in message.text()
    assert reason in message.text()
    assert user.workspace.evaluation is before


def test_ambiguous_file_asks_for_its_task(launch, kit, write):
    user = launch(kit.root, write(["250 7 0.5 1 1 9 9"]))
    (offer,) = [
        each
        for each in user.window.banner.findChildren(QPushButton)
        if each.text() == "Video detection"
    ]
    user.click(offer)
    assert user.workspace.evaluation.task == "vid"


def test_changed_file_offers_to_reload(launch, kit, write, qtbot):
    user = launch(kit.root, write(kit.rows("det", 0.3)))
    before = user.workspace.evaluation.metrics["map"]
    write(kit.rows("det", 1))
    qtbot.waitUntil(user.window.banner.isVisible, timeout=10_000)
    user.click(user.window.banner.findChild(QPushButton))
    assert user.workspace.evaluation.metrics["map"] > before


def endless(started):
    def work():
        started.set()
        while True:
            report("Reading for ever", 0.5)
            time.sleep(0.002)

    return work


def test_cancel_keeps_what_was_open(launch, kit, write, qtbot):
    user = launch(kit.root, write(kit.rows("det")))
    before, strip = user.workspace.evaluation, user.window.progress
    user.workspace.open(endless(threading.Event()))
    qtbot.waitUntil(lambda: strip.stage.text() == "Reading for ever")
    user.click(strip.cancel)
    assert user.workspace.evaluation is before


def test_quitting_in_the_middle_of_a_job(launch):
    user, started = launch(), threading.Event()
    user.workspace.open(endless(started))
    assert started.wait(10)
    user.window.close()
    assert not any(thread.name == "lane" for thread in threading.enumerate())


def test_unexpected_exception_is_shown_and_logged_and_the_window_lives(
    launch, kit, write, home, monkeypatch
):
    user = launch()
    dialog = CrashDialog(user.window)
    monkeypatch.setattr(sys, "excepthook", dialog.report)
    user.workspace.open(lambda: 1 / 0)
    user.settle()
    assert "ZeroDivisionError" in dialog.details.toPlainText()
    assert str(home / "errors.log") in dialog.where.text()
    assert "ZeroDivisionError" in (home / "errors.log").read_text()
    dialog.accept()
    user.drop(kit.root, write(kit.rows("cls")))
    assert user.workspace.evaluation.ready


def test_recent_pairs_and_theme_are_remembered(launch, kit, write):
    user = launch(kit.root, write(kit.rows("det")))
    user.menu("View", "Dark")
    user.window.close()
    theme.apply_theme(user.window, "light")
    user = launch()
    assert theme.colours() is theme.DARK
    user.click(user.page.recent.links.itemAt(0).widget())
    assert user.workspace.evaluation.task == "det"


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_recent_pair_reopens_with_its_options(launch, kit, write, tmp_path, is_listed):
    user = launch(kit.root, write(kit.rows("det")))
    listed = tmp_path / "some.txt"
    listed.write_text("\n".join(user.workspace.evaluation.dataset.images.keys[:3]))
    user.workspace.change(only=listed if is_listed else "covered", as_written=True)
    user.settle()
    request, metrics = user.workspace.request, user.workspace.evaluation.metrics
    user.window.close()
    user = launch()
    user.click(user.page.recent.links.itemAt(0).widget())
    assert user.workspace.request == request and request.as_written
    assert user.workspace.evaluation.metrics == metrics


def test_settings_of_version_1_open_whole(launch, home):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/settings-version-1.ini", home / "settings.ini"
    )
    settings = launch().window.settings
    assert settings.theme == "dark"
    assert settings.recent == [
        Request(Path("kits/ILSVRC"), (Path("a.txt"), Path("b.txt")), (Path("images.tar"),), "vid")
    ]


def test_settings_of_version_2_open_whole(launch, home):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/settings-version-2.ini", home / "settings.ini"
    )
    paths = {name: Path(f"{name}.txt") for name in ("like", "names", "scores", "only", "slices")}
    options = {"assume": ("sorted-wnid",), "truth": "val", "as_written": True, "iou": 0.75}
    assert launch().window.settings.recent == [
        Request(Path("kit"), (Path("a.npy"),), (Path("images"),), "cls", "val", **paths, **options)
    ]


def test_settings_of_version_3_open_whole(launch, home):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/settings-version-3.ini", home / "settings.ini"
    )
    assert launch().window.settings.recent == [
        Request(Path("val"), (Path("a.csv"),), columns=((Path("a.csv"), "image=#1,label=#3"),))
    ]


def test_settings_of_version_4_open_whole(launch, home):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/settings-version-4.ini", home / "settings.ini"
    )
    options = {"split": "train", "protocol": "coco", "iou": 0.3, "max_detections": 300}
    assert launch().window.settings.recent == [Request(Path("val"), (Path("a.csv"),), **options)]


def test_settings_of_version_5_open_whole(launch, home):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures/settings-version-5.ini", home / "settings.ini"
    )
    options = {"classes": Path("names.txt"), "ignore": "0"}
    assert launch().window.settings.recent == [Request(Path("val"), (Path("masks"),), **options)]


def test_screenshot_option(demo, tmp_path):
    command = [sys.executable, "-m", "app", "--demo", "--screenshot", tmp_path / "window.png"]
    subprocess.run(command, check=True, timeout=120)
    with Image.open(tmp_path / "window.png") as screenshot:
        assert len(screenshot.getcolors(1 << 24)) > 5000
    assert subprocess.run(command, timeout=120, capture_output=True).returncode == 2


def test_two_quick_drops_both_count(launch, kit, write):
    user = launch()
    user.workspace.drop([kit.root])
    user.drop(write(kit.rows("det")))
    assert user.workspace.evaluation.task == "det"


@pytest.mark.parametrize("name", ["Scores", "Inspect", "Failures", "Compare"])
def test_tab_reaches_every_control(launch, demo, qtbot, name):
    user = launch(
        demo / "ILSVRC", demo / "submissions/track.txt", demo / "submissions/track-baseline.txt"
    )
    page, reached = user.go(name), []
    for _ in range(80):
        qtbot.keyClick(user.window.focusWidget() or user.window, Qt.Key.Key_Tab)
        reached.append(user.window.focusWidget())
    usable = [
        each
        for each in page.findChildren(QWidget)
        if each.isVisible() and each.isEnabled() and not each.focusProxy()
    ]
    assert [
        each
        for each in usable
        if each.focusPolicy() & Qt.FocusPolicy.TabFocus and each not in reached
    ] == []


_OPEN_AS_THE_FINDER_DOES = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication
import app.__main__ as program

def open_window(options, real=program.open_window):
    window, application = real(options), QApplication.instance()
    window.workspace.changed.connect(lambda: (print(window.header.score.text()), window.close()))
    send = lambda: [application.sendEvent(application, QFileOpenEvent(e)) for e in sys.argv[1:]]
    QTimer.singleShot(0, send)
    return window

program.open_window = open_window
sys.exit(program.main([]))
"""


def test_files_from_the_finder_open_together(demo):
    paths = demo / "submissions/det.txt", demo / "ILSVRC"
    command = [sys.executable, "-c", _OPEN_AS_THE_FINDER_DOES, *paths]
    printed = subprocess.check_output(command, text=True, timeout=100)
    assert printed.strip() == f"mAP {evaluate(*paths[::-1]).metrics['map']:.3f}"
