import json
import shutil

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from app.widgets.images import rgb_pixels
from ilsvrc_core.drawing.palette import Tone


@pytest.fixture
def user(inspect, demo):
    """The Inspect page without a confidence threshold."""
    user = inspect(demo / "ILSVRC", demo / "submissions/det.txt")
    user.click(user.page.selection.chips[0])
    return user


def pixels_of(canvas, tone):
    colour = list(bytes.fromhex(tone.value[1:]))
    return int((rgb_pixels(canvas.grab().toImage()) == colour).all(axis=2).sum())


def on_screen(canvas, x, y):
    return canvas.target.topLeft() + QPointF(x, y) * (
        canvas.target.width() / canvas.content.width()
    )


def test_real_det_demo(inspect, data):
    user = inspect(data / "ILSVRC", data / "ILSVRC/devkit/evaluation/demo.val.pred.det.txt")
    header, viewer = user.window.header, user.page.viewer
    assert (header.verdict.text(), header.score.text()) == ("Ready, with warnings", "mAP 0.590")
    assert (user.page.summary.text(), viewer.frame.qimage.width()) == ("111 images", 500)
    assert pixels_of(viewer.canvas, Tone.CORRECT) > 500


def test_stepping_and_jumping(user):
    page, viewer = user.page, user.page.viewer
    user.press(viewer.canvas, "Right")
    user.press(viewer.canvas, "PageDown")
    assert (viewer.frame.scene.image, page.strip.current) == (2, 2)
    for text, image in (
        ("17", 16),
        (user.workspace.evaluation.dataset.images.keys[30] + ".JPEG", 30),
    ):
        page.jump.setText(text)
        user.press(page.jump, "Return")
        assert (viewer.frame.scene.image, page.strip.current) == (image, image)
    user.click(user.window.header.back)
    assert viewer.frame.scene.image == 16


def test_toggles_and_confidence_change_what_is_drawn(user):
    viewer = user.page.viewer
    assert min(pixels_of(viewer.canvas, tone) for tone in (Tone.MISSED, Tone.WRONG)) > 100
    user.press(viewer.canvas, "T")
    assert pixels_of(viewer.canvas, Tone.MISSED) == 0
    user.press(viewer.canvas, "P")
    assert pixels_of(viewer.canvas, Tone.WRONG) == 0
    user.press(user.filters.thresholds.slider, "End")
    assert {mark.outcome for mark in viewer.frame.scene.marks} == {"Missed"}


def test_zoom_keeps_the_point_under_the_cursor_and_fit_undoes_it(user):
    canvas, at = user.page.viewer.canvas, QPointF(200, 150)
    fitted, before = canvas.target, canvas.in_content(at)
    canvas.zoom_by(3, at)
    assert (canvas.in_content(at) - before).manhattanLength() < 1e-6
    user.press(canvas, "Right", Qt.KeyboardModifier.ShiftModifier)
    assert canvas.in_content(at).x() > before.x()
    user.press(canvas, "0")
    assert canvas.target == fitted


def test_box_and_row_are_linked_and_say_why(user):
    page, viewer = user.page, user.page.viewer
    marks = viewer.frame.scene.marks
    smallest = min(marks, key=lambda m: (m.box[2] - m.box[0]) * (m.box[3] - m.box[1]))
    user.click(viewer.canvas, on_screen(viewer.canvas, smallest.box[0] + 4, smallest.box[1] + 4))
    assert page.objects.grid.currentIndex().row() == marks.index(smallest)
    mislocalized = next(place for place, mark in enumerate(marks) if mark.outcome == "Localization")
    user.click_cell(page.objects.grid, mislocalized, 0)
    assert viewer.canvas.look.selected == marks[mislocalized].mark_id
    assert "; a match needs 0.50" in page.objects.reason.text()


def test_filters_and_worst_first(user):
    page, result = user.page, user.workspace.evaluation.result
    scenes = [result.scene(image).marks for image in range(48)]
    user.trigger(page.list_menu.menu(), "Worst first")
    failures = [
        sum(mark.tone in (Tone.WRONG, Tone.MISSED) for mark in scenes[image])
        for image in page.strip.tiles.images
    ]
    assert failures == sorted(failures, reverse=True)
    user.filter("Class", "fox")
    user.filter("Outcome", "Missed")
    expected = {
        image
        for image, marks in enumerate(scenes)
        if any((m.name, m.outcome) == ("fox", "Missed") for m in marks)
    }
    assert set(page.strip.tiles.images) == expected != set()


def test_five_predicted_labels_stand_beside_the_ground_truth(inspect, demo):
    table = inspect(demo / "ILSVRC", demo / "submissions/cls.txt").page.objects.grid.model()
    assert [table.index(row, 0).data().split()[0] for row in range(table.rowCount())] == [
        "GT",
        "1.",
        "2.",
        "3.",
        "4.",
        "5.",
    ]


def test_missing_and_damaged_images_keep_their_boxes(inspect, demo, tmp_path):
    root = shutil.copytree(demo / "ILSVRC", tmp_path / "kit")
    first, second = sorted((root / "Data/DET/val").iterdir())[:2]
    first.write_bytes(first.read_bytes()[:900])
    second.unlink()
    user = inspect(root, demo / "submissions/det.txt")
    viewer = user.page.viewer
    assert f"{first.name} is damaged" in viewer.frame.problem
    assert pixels_of(viewer.canvas, Tone.CORRECT) > 100
    user.page.jump.setText("2")
    user.press(user.page.jump, "Return")
    assert f"The image {second.stem} was not found" in viewer.frame.problem


def test_notes_are_saved_at_once_and_reach_another_window(user, inspect, demo, home, qtbot):
    page = user.page
    user.click_cell(page.objects.grid, 1, 0)
    page.tabs.setCurrentWidget(page.review)
    user.click(page.review.tags["label error"])
    qtbot.keyClicks(page.review.text, "=the plane")
    user.settle()
    (stored,) = json.loads((home / "notes.json").read_text())["notes"]
    assert (stored["tag"], stored["text"], stored["subject"]["side"]) == (
        "label error",
        "=the plane",
        "truth",
    )
    other = inspect(demo / "ILSVRC", demo / "submissions/det-baseline.txt")
    assert other.page.review.text.toPlainText() == ""
    other.click_cell(other.page.objects.grid, 1, 0)
    assert other.page.review.text.toPlainText() == "=the plane"


def test_note_that_cannot_be_saved_is_kept_and_saved_later(user, home):
    (home / "notes.json").mkdir()
    user.page.tabs.setCurrentWidget(user.page.review)
    user.click(user.page.review.tags["ambiguous"])
    assert "notes.json" in user.window.banner.message.text()
    (home / "notes.json").rmdir()
    user.press(user.page.viewer.canvas, "Right")
    user.click(user.page.review.tags["model error"])
    assert [note["tag"] for note in json.loads((home / "notes.json").read_text())["notes"]] == [
        "ambiguous",
        "model error",
    ]


def test_look_alikes(inspect, demo, answer_dialogs):
    user = inspect(demo / "ILSVRC", demo / "submissions/cls.txt")
    panel, features = user.page.look_alikes, np.load(answer_dialogs(demo / "features.npy"))
    assert not user.page.tabs.isTabVisible(user.page.tabs.indexOf(panel))
    user.menu("Add", "Image features")
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    nearest = np.linalg.norm(units - units[0], axis=1).argsort()[1]
    assert (
        panel.gallery.tiles.tile(0).image,
        panel.gallery.tiles.tile(0).subtitle in ("Top-1 correct", "Top-5 only", "Wrong"),
    ) == (nearest, True)
    user.press(panel.gallery, "Home")
    user.press(panel.gallery, "Return")
    assert user.page.viewer.frame.scene.image == nearest


def test_mask_views(inspect, demo):
    user = inspect(demo / "ADEChallengeData2016", demo / "submissions/parsing-baseline.zip")
    viewer, seen = user.page.viewer, set()
    for view in ("Ground truth", "Errors only", "Wipe", "Prediction"):
        user.choose(viewer.bar.masks, view)
        seen.add(rgb_pixels(viewer.canvas.grab().toImage())[40:].tobytes())
    user.click_cell(user.page.objects.grid, 0, 0)
    seen.add(rgb_pixels(viewer.canvas.grab().toImage())[40:].tobytes())
    assert len(seen) == 5

    masks = viewer.frame.masks
    y, x = np.argwhere((masks.gt != masks.predicted) & (masks.gt > 0))[0]
    viewer.canvas.hover(on_screen(viewer.canvas, x + 0.5, y + 0.5))
    gt, predicted = (masks.name(each[y, x]) for each in (masks.gt, masks.predicted))
    assert viewer.note.text() == f"Ground truth: {gt}  ·  Predicted: {predicted}"
    user.choose(viewer.bar.masks, "Side by side")
    user.press(viewer.canvas, "Plus")
    assert viewer.gt_canvas.isVisible()
    assert viewer.gt_canvas.target.width() > viewer.gt_canvas.width()


def test_quick_typing_and_closing_lose_no_note(user, home):
    for text in ("cat", "cats", "cat"):
        user.page.review.text.setPlainText(text)
    user.window.close()
    assert [note["text"] for note in json.loads((home / "notes.json").read_text())["notes"]] == [
        "cat"
    ]
