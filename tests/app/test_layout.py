"""The image has the room, nothing is cut short, and the panels remember their state."""

import pytest
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QPushButton,
    QScrollArea,
    QTabBar,
    QTableView,
    QWidget,
)

from app.navigation import PageName
from app.viewer.qt_shapes import text_width
from app.widgets.finding_lines import FindingLines
from ilsvrc_core.demo import CASES
from ilsvrc_core.drawing.display_list import build_display_list
from ilsvrc_core.drawing.shapes import Rect, TextPanel
from ilsvrc_core.drawing.view import Transform, View

CONTROL = Qt.KeyboardModifier.ControlModifier
REAL = {
    "DETR": ("coco/tiny-val2017", "coco/tiny-val2017/detr-resnet-50-bbox.json"),
    "logits": ("ILSVRC", "outputs/resnet50-logits.npz"),
    "MOT": ("mot/MOT17", "mot/MPNTrack"),
    "relations": ("vidvrd", "vidvrd/prediction.json"),
}


def is_cut_short(widget):
    if isinstance(widget, QLabel) and widget.wordWrap():
        return widget.heightForWidth(widget.width()) > widget.height() + 1
    if isinstance(widget, QComboBox):
        return widget.fontMetrics().horizontalAdvance(widget.currentText()) + 32 > widget.width()
    if isinstance(widget, QLabel | QPushButton | QCheckBox | QTabBar):
        return widget.sizeHint().width() > widget.width() + 1
    # A file's own lines can have any length.
    if isinstance(widget, QTableView | QScrollArea) and not isinstance(widget, FindingLines):
        return widget.horizontalScrollBar().maximum() > 0
    return False


def cut_short(window):
    return [
        (type(each).__name__, each.accessibleName(), each.property("text"))
        for each in window.findChildren(QWidget)
        if each.isVisible() and is_cut_short(each)
    ]


def assert_everything_fits(user):
    for name in PageName:
        user.go(name.value)
        assert (name, user.window.size().toTuple(), cut_short(user.window)) == (
            name,
            (1280, 720),
            [],
        )
    canvas = user.go("Inspect").viewer.canvas
    assert canvas.width() * canvas.height() >= 1280 * 720 / 2
    assert user.filters.isVisible()
    for name in ("Inspect", "Scores", "Failures"):
        user.go(name)
        assert (name, user.window.size().toTuple(), cut_short(user.window)) == (
            name,
            (1280, 720),
            [],
        )
    gallery = user.page.examples.gallery
    user.click(user.page.examples.start_review)
    assert ("reviewing", cut_short(user.window)) == ("reviewing", [])
    user.press(gallery, "Return")
    assert (user.page_name, user.window.width(), cut_short(user.window)) == ("Inspect", 1280, [])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_nothing_of_a_demo_is_cut_short(launch, demo, case):
    assert_everything_fits(
        launch(demo / case.dataset_root, *(demo / name for name in case.prediction_paths))
    )


@pytest.mark.parametrize("name", REAL)
def test_nothing_of_real_predictions_is_cut_short(launch, data, name):
    assert_everything_fits(launch(*(data / each for each in REAL[name])))


def test_a_wide_video_fills_half_of_the_window(inspect):
    video = inspect("--demo", "--task", "track").page.viewer.canvas.target
    assert video.width() * video.height() >= 1280 * 720 / 2


def test_panels_are_remembered_and_one_key_shows_the_image_alone(inspect):
    user = inspect("--demo", "--task", "track")
    page, canvas = user.page, user.page.viewer.canvas
    assert not page.viewer.player.view.lanes_in_view
    user.press(canvas, "F")
    assert not any(each.isVisible() for each in (user.window.header, page.side, page.selection))
    assert canvas.width() * canvas.height() > 0.8 * 1280 * 720
    user.press(canvas, "Escape")
    assert user.window.header.isVisible() and page.side.isVisible()
    for key in "LBT":
        user.press(canvas, key, CONTROL)
    user.window.close()

    user = inspect("--demo", "--task", "track")
    assert (user.window.filters.isVisible(), user.page.side.isVisible()) == (True, False)
    assert user.page.viewer.player.view.lanes_in_view
    assert user.go("Check") and not user.window.filters.isVisible()


def on_canvas(canvas, box):
    target, view = (
        Rect(each.left(), each.top(), each.right(), each.bottom())
        for each in (canvas.target, QRectF(canvas.rect()))
    )
    transform = Transform(canvas.frame.size.toTuple(), target, view)
    shapes = build_display_list(canvas.frame.scene, View(transform, canvas.look, text_width))
    return transform.box(box), [each.area for each in shapes if isinstance(each, TextPanel)]


def test_an_example_opens_zoomed_to_its_object_and_clear_of_labels(launch, demo):
    user = launch(demo / "ILSVRC", demo / "submissions/det.txt", "--page", "failures")
    user.filter("Object size", "Small")
    user.press(user.page.examples.gallery, "Home")
    user.press(user.page.examples.gallery, "Return")
    viewer = user.page.viewer
    for _ in range(3):
        area, labels = on_canvas(viewer.canvas, viewer.selected_mark.box)
        assert 80 < max(area.width, area.height) < viewer.canvas.height()
        assert area == area.clamped(Rect(0, 0, *viewer.canvas.size().toTuple()))
        assert labels and not any(map(area.overlaps, labels))
        user.press(viewer.canvas, "Right")
    user.click(viewer.fit)
    assert viewer.canvas.viewport.zoom == 1


def test_compare_zooms_to_the_broken_object_and_two_runs_have_no_ranking(launch):
    user = launch("--demo", "--page", "compare")
    page = user.page
    assert not page.runs.isVisible() and not page.plot.isVisible()
    assert page.scores[0].text() == user.window.header.score.text()
    area, _ = on_canvas(page.pair.canvases[1], page.gallery.tiles.tile(0).box)
    assert max(area.width, area.height) > 60
