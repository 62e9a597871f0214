"""Choosing the protocol, the IoU, the limit on detections and the split in the window."""

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from app.widgets.scoring_dialog import ScoringDialog
from ilsvrc_core import evaluate
from tests.support.box_world import World, as_lists
from tests.support.coco import CLASS_IDS, generate, pycocotools_scores, save_json, without
from tests.support.reference_protocols import AP_RULES, class_aps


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
    user.click(dialog.apply)
    user.go("Failures")
    user.filters.thresholds.iou.setValue(0.3)
    user.settle()

    expected = evaluate(*files, protocol="coco", max_detections=300).metrics
    assert user.workspace.evaluation.metrics == pytest.approx(expected, nan_ok=True)
    assert header.score.text() == f"AP {expected['coco_ap']:.3f}"
    assert header.caveat.text() == "not official"
    assert "AP30" in user.go("Failures").gain.text()
    for page in ("Scores", "Inspect", "Check"):
        assert user.go(page).isVisible()

    dialog = open_dialog(user)
    assert dialog.limit.value() == 300
    user.choose(dialog.protocol, "ILSVRC (official)")
    user.click(dialog.apply)
    assert (header.score.text(), header.caveat.text()) == (official, "")


def test_a_classifier_has_no_scoring_options(launch, demo, qtbot):
    user = launch(demo / "ILSVRC", demo / "submissions/cls.txt")
    with qtbot.waitSignal(user.workspace.said):
        user.menu("File", "Scoring options")
    assert not user.window.findChildren(ScoringDialog)


def test_check_offers_the_datasets_own_splits(launch, tmp_path):
    gt, results = generate()
    results, train = without("segmentation", results), gt | {"annotations": gt["annotations"][::2]}
    save_json(tmp_path / "coco/annotations/instances_val.json", gt)
    save_json(tmp_path / "coco/annotations/instances_train.json", train)
    user = launch(tmp_path / "coco", save_json(tmp_path / "results.json", results))
    user.trigger(user.go("Check").decisions.menus["split"], "train")
    expected = pycocotools_scores(train, results, "bbox")[0][0]
    assert user.workspace.evaluation.metrics["coco_ap"] == pytest.approx(expected)


def test_a_corrected_copy_is_previewed_at_the_chosen_iou(launch, demo, write):
    lines = (demo / "submissions/det.txt").read_text().splitlines()
    user = launch(demo / "ILSVRC", write([each.replace(" ", ",") for each in lines]))
    user.go("Scores")
    user.filters.thresholds.iou.setValue(0.95)
    user.settle()
    page = user.go("Check")
    user.click(page.preview)
    before, after = (
        [mark.outcome for mark in canvas.frame.scene.marks] for canvas in page.dialog.pair.canvases
    )
    assert "Missed" in before
    assert after == before


def test_the_scores_page_says_why_another_protocol_differs(launch, tmp_path):
    world = World(tmp_path, 1, crowds=0.2)
    user = launch(*world.coco)
    page = user.go("Scores")
    page.tabs.setCurrentWidget(panel := page.protocols)
    user.settle()
    coco = pycocotools_scores(world.gt, world.results, "bbox")[0][0]
    lists = as_lists(world.gt, world.results)
    expected = {name: np.nanmean(class_aps(name, *lists, CLASS_IDS)) for name in AP_RULES}
    both = f"{coco:.4f} under COCO and {expected['ultralytics']:.4f} under Ultralytics"
    assert both in panel.answer.text()
    assert "Ignored objects" in [e.text() for e in panel.findChildren(QLabel) if e.isVisible()]
    assert not page.curve.isVisible()

    user.choose(panel.against, "VOC 2007")
    assert f"{expected['voc07']:.4f} under VOC 2007" in panel.answer.text()
    user.click_cell(panel.scores.grid, panel.scores.table.cells("protocol").index("VOC 2012"), 0)
    assert panel.against.currentText() == "VOC 2012"
    assert f"{expected['voc12']:.4f} under VOC 2012" in panel.answer.text()

    dialog = open_dialog(user)
    user.choose(dialog.protocol, "Ultralytics 8.4.36")
    user.click(dialog.apply)
    assert user.window.header.score.text() == f"mAP50-95 {expected['ultralytics-8.4.36']:.3f}"
    assert user.go("Scores").curve.isVisible()
    page.tabs.setCurrentWidget(panel)
    user.settle()
    assert panel.question.text() == "Why does my mAP differ from pycocotools?"
    for name in ("Failures", "Inspect"):
        assert user.go(name).isVisible()
