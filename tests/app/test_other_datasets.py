"""Class folders, COCO and segmented videos, in the real window."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QFileDialog, QPushButton

from app.recent import recent_titles
from app.widgets.images import rgb_pixels
from ilsvrc_core.drawing.palette import Tone
from tests.support.coco import rle_of, save_json
from tests.support.drawing import BACKDROP, SIZE, Drawing, blended, put_image
from tests.support.findings import decided

GT_BOX, PREDICTED, CROWD, MISSED = (
    (40, 40, 160, 140),
    (70, 40, 190, 140),
    (240, 40, 380, 140),
    (240, 180, 340, 280),
)


def instance(box, **fields):
    left, top, right, bottom = box
    pixels = np.zeros(SIZE[::-1], bool)
    pixels[top:bottom, left:right] = True
    shape = {"bbox": [left, top, right - left, bottom - top], "segmentation": rle_of(pixels)}
    return {"image_id": 5, "category_id": 3, "area": int(pixels.sum()), **shape, **fields}


@pytest.fixture
def masks(tmp_path):
    gt = {
        "images": [{"id": 5, "file_name": "a.jpg", "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": 3, "name": "<b>cat</b>"}],
        "annotations": [
            instance(GT_BOX, id=1),
            instance(CROWD, id=2, iscrowd=1),
            instance(MISSED, id=3),
        ],
    }
    save_json(tmp_path / "set/annotations/instances_val.json", gt)
    put_image(tmp_path / "set/val/a.jpg")
    return tmp_path / "set", save_json(tmp_path / "masks.json", [instance(PREDICTED, score=0.8)])


def drawn(canvas):
    return Drawing(rgb_pixels(canvas.grab(canvas.target.toRect()).toImage()))


def colour_at(canvas, x, y):
    view = drawn(canvas)
    return view.pixels[int(y * view.scale[1]), int(x * view.scale[0])]


def is_tinted(colour, tone, alpha):
    return np.abs(colour - blended(tone, alpha / 255)).max() < 8


def test_instance_masks_are_filled_by_outcome_and_a_pair_shows_its_differences(inspect, masks):
    user = inspect(*masks)
    canvas = user.page.viewer.canvas
    assert is_tinted(colour_at(canvas, 55, 90), Tone.CORRECT, 70)
    assert is_tinted(colour_at(canvas, 290, 230), Tone.MISSED, 70)
    assert drawn(canvas).stroke(Tone.MISSED, (240, 200, 240, 260)) > 0.9
    across, down = drawn(canvas).scale
    inside_crowd = drawn(canvas).pixels[
        int(60 * down) : int(90 * down), int(245 * across) : int(275 * across)
    ]
    assert 0.1 < (np.abs(inside_crowd - BACKDROP).max(axis=2) > 15).mean() < 0.7

    target = canvas.target
    user.click(
        canvas, target.topLeft() + QPointF(180 / 400 * target.width(), 0.3 * target.height())
    )
    assert "IoU 0.60" in user.page.objects.reason.text()
    assert is_tinted(colour_at(canvas, 55, 90), Tone.MISSED, 165)
    assert is_tinted(colour_at(canvas, 175, 90), Tone.WRONG, 165)


def test_the_iou_changes_outcomes_but_neither_the_score_nor_the_place(inspect, masks):
    user = inspect(*masks)
    score, page = user.window.header.score.text(), user.page
    user.filters.thresholds.iou.setValue(0.75)
    user.settle()
    assert (user.page, user.window.header.score.text()) == (page, score)
    assert [each.outcome for each in page.objects.marks] == [
        "Missed",
        "Ignored",
        "Missed",
        "Localization",
    ]
    assert "AP75" in user.go("Failures").gain.text()
    user.workspace.set_min_confidence(0.9)
    user.go("Inspect")
    assert all(each.is_gt for each in page.objects.marks)


def test_the_window_asks_which_annotation_file_is_meant(launch, masks):
    root, predictions = masks
    shutil.copy(root / "annotations/instances_val.json", root / "annotations/relabelled.json")
    user = launch()
    user.drop(predictions, root)
    offers = user.window.banner.findChildren(QPushButton)
    user.click(next(each for each in offers if "relabelled" in each.text()))
    assert decided(user.workspace.evaluation)["ground truth"][0] == "annotations/relabelled.json"


def test_a_dropped_folder_is_a_new_dataset_unless_the_open_one_lists_its_images(
    launch, demo, tmp_path
):
    zipfile.ZipFile(demo / "submissions/clips.zip").extractall(tmp_path / "masks")
    user = launch(demo / "parsed-clips")
    user.drop(tmp_path / "masks")
    assert (user.workspace.evaluation.task, user.workspace.evaluation.summary.verdict) == (
        "parsing",
        "Ready to upload",
    )
    user.drop(demo / "class-folders", demo / "submissions/logits.npz")
    assert (user.window.header.verdict.text(), user.page_name) == ("Ready", "Overview")


def test_segmentation_masks_play_with_each_frames_pixel_error(inspect, demo):
    user = inspect(demo / "parsed-clips", demo / "submissions/clips.zip")
    viewer, result = user.page.viewer, user.workspace.evaluation.result
    timeline, (accuracy, _) = viewer.player.view.timeline, result.image_scores()
    assert timeline.pixel_error == pytest.approx(1 - accuracy.values[timeline.images])
    user.click(viewer.player.play)
    user.qtbot.waitUntil(lambda: viewer.frame.scene.image > timeline.images[5])
    assert viewer.frame.masks.predicted.shape == (360, 640)


def test_the_demo_is_marked_in_the_header_and_among_recent_pairs(launch, masks):
    user = launch("--demo", "--task", "coco-mask")
    assert user.window.header.demo.isVisible()
    user.drop(*masks)
    assert not user.window.header.demo.isVisible()
    titles = recent_titles(user.workspace.settings.recent)
    assert [title.startswith("Demo: ") for title in titles] == [False, True]


def test_a_save_dialog_does_not_start_inside_the_demo(launch, demo, monkeypatch):
    suggested = []
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *given: (suggested.append(given[2]) or "", "")
    )
    launch(demo / "ILSVRC", demo / "submissions/det.txt").menu("File", "Export report")
    assert suggested and not Path(suggested[0]).is_relative_to(demo)
