"""The Check page's list of decisions, and the controls that change them."""

import pytest
from PySide6.QtWidgets import QInputDialog

from app.widgets.columns_dialog import ColumnsDialog
from ilsvrc_core.demo import CASES
from tests.support.findings import codes, decided
from tests.support.projects import blank_images


def choose(user, what, title):
    user.trigger(user.go("Check").decisions.menus[what], title)
    return decided(user.workspace.evaluation)[what]


def checked(user, what):
    return [each.text() for each in user.page.decisions.menus[what].actions() if each.isChecked()]


@pytest.mark.parametrize("name", ["det", "loc", "parsing", "coco-mask", "relation"])
def test_every_convention_is_in_a_menu(launch, demo, name):
    (case,) = (each for each in CASES if each.name == name)
    user = launch(demo / case.dataset_root, demo / case.prediction_paths[0])
    run, menus = user.workspace.run, user.go("Check").decisions.menus
    offered = {each.name for decision in run.decisions for each in decision.alternatives}
    assert offered >= set(run.evaluation.task_definition.conventions)
    assert list(menus) == [each.what for each in run.evaluation.interpretation]


def test_conventions_combine_or_replace_each_other(launch, box_kit, write, monkeypatch):
    user = launch(box_kit.root, write(box_kit.rows("val")))
    for title in ("Centre and size", "y before x", "Width and height"):
        choose(user, "box format", title)
    assert user.workspace.request.assume == ("y-before-x", "width-height")
    assert len(checked(user, "box format")) == 2
    assert "assumption-refuted" in codes(user.workspace.evaluation)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("640", True))
    choose(user, "box scale", "Coordinates of a letterboxed input")
    choose(user, "box format", "Automatic")
    assert user.workspace.request.assume == ("letterbox=640",)
    assert choose(user, "box scale", "Automatic") == ("pixels of the original image", "evidence")
    assert checked(user, "box scale") == ["Automatic"]


def test_task_and_split_are_changed(launch, kit, write):
    user = launch(kit.root, write(kit.rows("cls")))
    assert choose(user, "split", "test") == ("test", "stated")
    assert choose(user, "split", "Automatic") == ("val", "evidence")
    assert choose(user, "task", "Classification") == ("classification", "stated")


def test_ground_truth_and_columns_are_changed(launch, tmp_path, write):
    paths = [f"{name}/{name}{number}.jpg" for name in ("cat", "dog") for number in range(9)]
    root = blank_images(
        tmp_path / "set", [f"{e}/{path}" for e in ("val", "test") for path in paths]
    )
    user = launch(root, write(["file,pred,x", *(f"val/{e},{e[:3]},cat" for e in paths)], "a.csv"))
    choose(user, "columns", "Choose the columns")
    (dialog,) = user.window.findChildren(ColumnsDialog)
    assert dialog.roles[1].currentText() == "Predicted label"
    user.choose(dialog.roles[1], "Ignore")
    user.choose(dialog.roles[2], "Predicted label")
    user.click(dialog.confirm)
    assert user.window.header.score.text() == "Top-1 error 50.000%"
    assert choose(user, "columns", "Automatic") == ("file and pred; ignored: x", "assumed")
    assert choose(user, "ground truth", "test") == ("test", "stated")


def test_an_unclear_numbering_is_answered_in_the_banner(launch, tmp_path, write):
    paths = [f"{number}/{number}.jpg" for number in range(12)]
    labels = [0, 0, 4, 5, 0, 0, 0, 0, 0, 0, 0, 0]
    user = launch(
        blank_images(tmp_path / "set", paths), write(list(zip(paths, labels, strict=True)))
    )
    offers = user.window.banner.offers
    buttons = {offers.itemAt(at).widget().text(): offers.itemAt(at).widget() for at in (0, 1)}
    assert user.workspace.evaluation is None
    user.click(buttons["Folders sorted as text, from 0"])
    assert user.window.header.score.text() == "Top-1 error 75.000%"
    assert choose(user, "class numbering", "own numbers") == ("the folders' own numbers", "stated")
    assert user.workspace.request.assume == ("class-order=folder-names",)
