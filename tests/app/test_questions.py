"""What the window asks where it cannot know, and what it does with the answer."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from app.widgets.columns_dialog import ColumnsDialog
from ilsvrc_core.demo import CASES
from tests.support.projects import project, write_version_2
from tests.support.tables import class_folders


def test_unclear_columns_are_asked_about_over_a_preview(launch, tmp_path):
    _, paths, gt, _ = class_folders(tmp_path / "val", 3, 60)
    old, new = (np.where(np.arange(60) % every, gt, (gt + 1) % 3) for every in (4, 5))
    table = pd.DataFrame({"file": paths, "<b>gold": gt, "old": old, "new": new})
    table.to_csv(tmp_path / "both.csv", index=False)
    user = launch(tmp_path / "val", tmp_path / "both.csv")
    dialog = user.window.findChild(ColumnsDialog)
    suggested = [box.currentText() for box in dialog.roles.values()]
    assert suggested == ["Image", "Ground truth", "Ignore", "Predicted label"]
    assert user.workspace.evaluation is None
    user.choose(dialog.roles[3], "Ignore")
    assert not dialog.confirm.isEnabled()
    user.choose(dialog.roles[2], "Predicted label")
    user.click(dialog.confirm)
    assert user.window.header.score.text() == "Top-1 error 25.000%"
    user.menu("File", "Reload")
    assert user.window.header.score.text() == "Top-1 error 25.000%"


def shown_dialog(user):
    (dialog,) = (each for each in user.window.findChildren(ColumnsDialog) if each.isVisible())
    return dialog


def test_each_table_has_its_own_answer(launch, tmp_path):
    _, paths, gt, _ = class_folders(tmp_path / "val", 3, 60)
    wrong = {n: np.where(np.arange(60) % n, gt, (gt + 1) % 3) for n in (2, 3, 4, 5)}
    tables = {
        "first.csv": {"file": paths, "gold": gt, "old": wrong[4], "new": wrong[5]},
        "second.csv": {"file": paths, "vit": wrong[2], "cnn": wrong[3], "answer": gt},
        "plain.csv": {"path": paths, "pred": wrong[4]},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
    user = launch(tmp_path / "val", *(tmp_path / name for name in tables))
    user.click(shown_dialog(user).confirm)
    page = user.go("Compare")
    user.click(shown_dialog(user).confirm)
    errors = [each.headline for each in page.comparison.runs]
    assert errors == pytest.approx([1 / 5, 1 / 3, 1 / 4])

    user.trigger(user.go("Check").decisions.menus["columns"], "Choose the columns")
    dialog = shown_dialog(user)
    user.choose(dialog.roles[3], "Ignore")
    user.choose(dialog.roles[2], "Predicted label")
    user.click(dialog.confirm)
    assert user.window.header.score.text() == "Top-1 error 25.000%"


def test_two_models_scores_have_one_role_each(launch, tmp_path):
    _, paths, gt, _ = class_folders(tmp_path / "val", 30, 60)
    columns = {"file": paths}
    for model, every in (("a", 2), ("b", 5)):
        best = np.where(np.arange(60) % every, gt, (gt + 1) % 30)
        columns |= {f"{model}_{at}": np.where(best == at, 0.71, 0.01) for at in range(30)}
    pd.DataFrame(columns).to_csv(tmp_path / "both.csv", index=False)
    user = launch(tmp_path / "val", tmp_path / "both.csv")
    dialog = shown_dialog(user)
    assert [box.currentText() for box in dialog.roles.values()] == ["Image", "Ignore", "Score"]
    user.click(dialog.confirm)
    assert user.workspace.evaluation.metrics["top1_error"] == pytest.approx(1 / 5)


def test_choosing_b_as_a_swaps_the_two(launch, demo):
    case = next(each for each in CASES if each.name == "det")
    files = [demo / name for name in case.prediction_paths]
    user = launch(demo / case.dataset_root, *files)
    page = user.go("Compare")
    name = page.second.currentText()
    for box in (page.first, page.second):
        user.choose(box, name)
        assert box.currentText() == name
        assert {page.difference.old_name, page.difference.new_name} == {e.name for e in files}


def offers(user):
    return {
        each.text(): each
        for each in user.window.banner.findChildren(QPushButton)
        if each.isVisible()
    }


def test_an_old_note_is_asked_about_once_for_each_dataset(launch, tmp_path, home):
    ours, theirs = project(tmp_path / "a", 0), project(tmp_path / "b", 1)
    write_version_2(home / "notes.json", ours)
    for files, answer, count in (
        (theirs, "No, another dataset", 0),
        (ours, "Yes, show the notes", 1),
    ):
        user = launch(*files)
        assert user.window.context.notes.all == []
        assert "private" not in user.window.banner.message.text()
        user.click(offers(user)[answer])
        assert len(user.window.context.notes.all) == count
        again = launch(*files)
        assert (offers(again), len(again.window.context.notes.all)) == ({}, count)


def test_a_mistaken_no_can_be_taken_back(launch, tmp_path, home, ilsvrc):
    files = project(tmp_path / "a", 0)
    stored = write_version_2(home / "notes.json", files)
    user = launch(*files)
    user.click(offers(user)["No, another dataset"])
    assert ilsvrc("corrections", *files, "--notes", stored, "--json")[1]["corrected"] is None
    user.menu("Review", "Assign older notes to this dataset")
    user.click(offers(user)["Yes, show the notes"])
    assert [each.text for each in user.window.context.notes.all] == ["private to A"]


def test_a_mistaken_yes_can_be_undone(launch, tmp_path, home):
    ours, theirs = project(tmp_path / "a", 0), project(tmp_path / "b", 1)
    write_version_2(home / "notes.json", ours)
    user = launch(*theirs)
    user.click(offers(user)["Yes, show the notes"])
    user.menu("Review", "Undo")
    assert user.window.context.notes.all == []
    user = launch(*ours)
    user.click(offers(user)["Yes, show the notes"])
    assert [each.text for each in user.window.context.notes.all] == ["private to A"]


def test_notes_do_not_come_along_to_the_next_project(launch, tmp_path):
    ours, theirs = project(tmp_path / "a", 0), project(tmp_path / "b", 1)
    user = launch(*ours)
    notes, seen = user.window.context.notes, []
    gallery = user.go("Failures").examples.gallery
    user.press(gallery, "A", Qt.KeyboardModifier.ControlModifier)
    user.press(gallery, "A")
    assert notes.corrected.metrics["top1_error"] == 0
    notes.changed.connect(lambda: seen.extend(notes.all))
    user.drop(*theirs)
    user.menu("Review", "Undo")
    assert (user.workspace.request.dataset_root, seen, notes.corrected) == (theirs[0], [], None)
    user.drop(*ours)
    assert notes.corrected.metrics["top1_error"] == 0
