"""Folders of segmentation masks in the real window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QInputDialog

from app.widgets.decisions import Decisions
from app.widgets.images import rgb_pixels
from ilsvrc_core.api import Topic
from tests.support.mask_folders import (
    COLOURS,
    NAMES,
    generate,
    mapped,
    photographs,
    reference,
    save,
    with_border,
    with_palette,
)

PLAIN, PREDICTED = generate()
GT = with_border(PLAIN)


def headline(ignored=(255,)):
    return f"Mean IoU {reference(GT, PREDICTED, ignored)['mean_iou']:.2%}"


@pytest.mark.parametrize("has_images", [True, False])
def test_a_dropped_dataset_and_runs_fill_every_page(launch, tmp_path, has_images):
    root = save(tmp_path / "set", "masks/{}.png", GT)
    save(root, "images/{}.jpg", photographs(GT) if has_images else {})
    user = launch()
    user.drop(root)
    user.drop(save(tmp_path / "run/masks", "{}.png", PREDICTED))
    header = user.window.header
    assert (header.verdict.text(), header.score.text()) == ("Ready", headline())
    assert not user.go("Check").upload.isVisible()
    user.go("Scores")
    user.go("Failures")
    user.filter("Error type", "Boundary")
    assert user.page.examples.gallery.count
    viewer = user.go("Inspect").viewer
    for view in range(viewer.bar.masks.count()):
        user.choose(viewer.bar.masks, viewer.bar.masks.itemText(view))
        assert not viewer.canvas.grab().isNull()
    user.workspace.give("run", [save(tmp_path / "perfect", "{}.png", PLAIN)])
    user.settle()
    user.go("Compare")
    assert user.page_name == "Compare" and len(user.workspace.runs.paths) == 2


def test_class_zero_is_drawn_in_the_datasets_own_colour(launch, tmp_path):
    halves = {"a": np.uint8([[0, 1]]).repeat(100, axis=0).repeat(100, axis=1)}
    root = save(tmp_path / "set", "masks/{}.png", mapped(halves, with_palette))
    user = launch(root, save(tmp_path / "run", "{}.png", halves))
    viewer = user.go("Inspect").viewer
    user.choose(viewer.bar.masks, "Ground truth")
    pixels = rgb_pixels(viewer.canvas.grab(viewer.canvas.target.toRect()).toImage())
    height, width, _ = pixels.shape
    drawn = pixels[height * 4 // 5, [width // 8, width * 7 // 8]]
    assert drawn.argmax(axis=1).tolist() == COLOURS[:2].argmax(axis=1).tolist()
    assert np.ptp(drawn, axis=1).min() > 60


def test_the_class_list_and_ignored_value_are_chosen_and_kept(
    launch, tmp_path, answer_dialogs, monkeypatch
):
    run = save(tmp_path / "run", "{}.png", PREDICTED)
    user = launch(save(tmp_path / "set", "masks/{}.png", GT), run)
    answer_dialogs(tmp_path / "names.txt").write_text("\n".join(NAMES))
    user.menu("Add", "Class list")
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("car", True))
    user.menu("Add", "Ignored mask value")
    user.drop(run)
    assert [each["name"] for each in user.workspace.evaluation.classes] == NAMES[:3]
    assert user.window.header.score.text() == headline(ignored=(3, 255))
    assert user.window.settings.recent[0] == user.workspace.request


def test_the_numbering_is_shown_and_can_be_stated(launch, tmp_path):
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, lambda mask: mask + 1))
    user = launch(save(tmp_path / "set", "masks/{}.png", GT), run, "--ignore", "255")
    assert user.window.header.score.text() == headline()
    user.trigger(user.go("Check").findChild(Decisions).menus[Topic.CLASSES], "One more than")
    assert user.workspace.request.assume == ("masks-from-one",)
    assert user.window.header.score.text() == headline()
