"""A dataset without predictions can be browsed, and offers the runs that lie beside it."""

import json
import shutil

import pytest

from app.wording import with_control_names
from ilsvrc_core.demo import CASES
from tests.support import mot

DATASETS = sorted({each.dataset_root for each in CASES})


@pytest.mark.parametrize("name", [*DATASETS, "MOT"])
def test_the_ground_truth_of_every_kind_of_dataset_is_drawn(launch, demo, tmp_path, name):
    user = launch(mot.write_benchmark(tmp_path)[0] if name == "MOT" else demo / name)
    user.click(user.page.browse)
    page = user.page
    first = page.viewer.frame.scene
    assert first.marks and all(each.is_gt for each in first.marks)
    user.press(page.viewer.canvas, "Right")
    assert page.viewer.frame.scene.image != first.image
    for key in ("1", "A", "B", "BracketRight", "G", "G"):
        user.press(page.viewer.canvas, key)
    assert user.filters.isVisible() and not user.window.banner.isVisible()


def test_a_class_finds_its_annotations(inspect, demo):
    (annotations,) = (demo / "coco/annotations").iterdir()
    content = json.loads(annotations.read_text())
    category = content["categories"][0]
    own = [each for each in content["annotations"] if each["category_id"] == category["id"]]
    user = inspect(demo / "coco")
    user.filter("Class", category["name"])
    images = len({each["image_id"] for each in own})
    assert user.page.summary.text() == f"{len(own)} objects in {images} images"


def test_a_run_beside_the_dataset_is_offered(launch, demo, tmp_path):
    root = shutil.copytree(demo / "coco", tmp_path / "coco")
    (tmp_path / "runs/val2").mkdir(parents=True)
    (tmp_path / "notes.txt").write_text("to do")
    shutil.copy(demo / "submissions/coco-box.json", tmp_path / "runs/val2/predictions.json")
    user = launch(root)
    links = user.page.nearby.links
    assert (links.count(), links.itemAt(0).widget().text()) == (1, "../runs/val2/predictions.json")
    user.click(links.itemAt(0).widget())
    assert (user.page_name, user.workspace.evaluation.task) == ("Overview", "coco-box")


def test_open_and_add_tell_files_by_their_content(launch, demo, answer_dialogs):
    user = launch()
    for menu, item, name in (
        ("Open", "Files", "submissions/det.txt"),
        ("Open", "Folder", "ILSVRC"),
        ("Add", "Runs", "submissions/det-baseline.txt"),
    ):
        answer_dialogs(demo / name)
        user.menu(menu, item)
    assert user.workspace.runs.names == ["det.txt", "det-baseline.txt"]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Use --ignore 0, or --ignore none.", "Use IGNORE (0), or IGNORE (none)."),
        (
            "State it with --assume score-class.",
            "State it with “How this was read” on Check (score-class).",
        ),
        ("Use --only covered to score them.", "Use “Score covered only” to score them."),
        ("my--data.txt is empty.", "my--data.txt is empty."),
    ],
)
def test_messages_name_the_windows_controls(message, expected):
    control = "“File › Add › Ignored mask value”"
    assert with_control_names(message) == expected.replace("IGNORE", control)
