"""Choosing the protocol, the IoU, the limit on detections and the split in the window."""

import pytest

from app.widgets.scoring_dialog import ScoringDialog
from ilsvrc_core import evaluate
from tests.support.coco import generate, pycocotools_scores, save_json, without


def open_dialog(user):
    user.menu("File", "Scoring options")
    return [each for each in user.window.findChildren(ScoringDialog) if each.isVisible()][-1]


def test_a_devkit_is_scored_by_cocos_protocol_and_then_by_its_own_again(launch, demo):
    files = demo / "ILSVRC", demo / "submissions/det.txt"
    user = launch(*files)
    official, header = user.window.header.score.text(), user.window.header
    dialog = open_dialog(user)
    assert not dialog.limit.isVisible()
    user.choose(dialog.protocol, "COCO")
    dialog.limit.setValue(300)
    dialog.iou.setValue(0.3)
    user.click(dialog.apply)

    expected = evaluate(*files, protocol="coco", max_detections=300).metrics
    assert user.workspace.evaluation.metrics == pytest.approx(expected, nan_ok=True)
    assert header.score.text() == f"AP {expected['coco_ap']:.3f}"
    assert header.caveat.text() == "not official"
    assert "AP30" in user.go("Failures").gain.text()
    for page in ("Scores", "Inspect", "Check"):
        assert user.go(page).isVisible()

    dialog = open_dialog(user)
    assert (dialog.limit.value(), dialog.iou.value()) == (300, 0.3)
    user.choose(dialog.protocol, "ILSVRC (official)")
    user.click(dialog.apply)
    assert (header.score.text(), header.caveat.text()) == (official, "")


def test_a_classifier_has_no_scoring_options(launch, demo, qtbot):
    user = launch(demo / "ILSVRC", demo / "submissions/cls.txt")
    with qtbot.waitSignal(user.workspace.said):
        user.menu("File", "Scoring options")
    assert not user.window.findChildren(ScoringDialog)


def test_the_start_page_offers_the_datasets_own_splits(launch, tmp_path):
    gt, results = generate()
    results, train = without("segmentation", results), gt | {"annotations": gt["annotations"][::2]}
    save_json(tmp_path / "coco/annotations/instances_val.json", gt)
    save_json(tmp_path / "coco/annotations/instances_train.json", train)
    user = launch(tmp_path / "coco", save_json(tmp_path / "results.json", results))
    user.choose(user.go("Start").split, "train")
    expected = pycocotools_scores(train, results, "bbox")[0][0]
    assert user.workspace.evaluation.metrics["coco_ap"] == pytest.approx(expected)


def test_a_corrected_copy_is_previewed_at_the_chosen_iou(launch, demo, write):
    lines = (demo / "submissions/det.txt").read_text().splitlines()
    user = launch(demo / "ILSVRC", write([each.replace(" ", ",") for each in lines]))
    dialog = open_dialog(user)
    dialog.iou.setValue(0.95)
    user.click(dialog.apply)
    page = user.go("Check")
    user.click(page.preview)
    before, after = (
        [mark.outcome for mark in canvas.frame.scene.marks] for canvas in page.dialog.pair.canvases
    )
    assert "Missed" in before
    assert after == before
