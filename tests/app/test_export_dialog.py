"""Exporting the corrected dataset, or a selection from it, in the window."""

import pytest

from app.widgets.export_dialog import ExportDialog
from ilsvrc_core import evaluate, open_devkit


@pytest.fixture
def user(launch, demo):
    return launch(demo / "coco", demo / "submissions/coco-box-baseline.json", "--page", "failures")


def test_the_copy_has_the_score_that_the_window_shows(user, answer_dialogs, tmp_path):
    user.filter("Error type", "Classification")
    user.filter("Outcome", "False positive")
    user.page.examples.gallery.choose(0)
    user.press(user.page.examples.gallery, "A")
    user.menu("File", "Export dataset…")
    dialog = user.window.findChild(ExportDialog)
    assert "1 correction: 1 relabelled." in dialog.summary.text()
    copy = answer_dialogs(tmp_path / "copy")
    user.click(dialog.save)
    expected = user.window.context.notes.corrected.metrics
    assert evaluate(copy, user.workspace.evaluation.path).metrics == pytest.approx(expected)


def test_a_selection_becomes_a_dataset_or_a_list(user, answer_dialogs, tmp_path):
    user.filter("Error type", "Localization")
    examples, evaluation = user.page.examples, user.workspace.evaluation
    images = set(examples.gallery.tiles.images.tolist())
    names = sorted(evaluation.dataset.images.names[each] for each in images)
    listing = answer_dialogs(tmp_path / "images.txt")
    user.trigger(examples.export, "As a list of images…")
    assert sorted(listing.read_text().splitlines()) == names
    user.trigger(examples.export, "As a dataset…")
    dialog = user.window.findChild(ExportDialog)
    user.choose(dialog.form, "YOLO")
    copy = answer_dialogs(tmp_path / "copy")
    user.click(dialog.save)
    assert sorted(open_devkit(copy).datasets[0].images.names) == names
