"""Pascal VOC and Cityscapes, against scikit-learn's and cityscapesScripts' results."""

import json
import shutil

import pytest

from ilsvrc_core import evaluate


@pytest.mark.parametrize(
    "run", ["voc-grey", "voc-colour", "cityscapes-labelIds", "cityscapes-trainIds"]
)
def test_scores_match_the_reference(data, run):
    folder = data / "segmentation"
    everything = json.loads((folder / "expected.json").read_text())
    expected, palette = (each[run.split("-")[0]] for each in (everything, everything["palettes"]))
    evaluation = evaluate(folder / expected["dataset"], folder / run)
    assert evaluation.findings == []
    extra = {e.key: e.value for each in evaluation.unofficial_metrics for e in each.metric_values}
    for key, value in (evaluation.metrics | extra).items():
        if key in expected:
            assert value == pytest.approx(expected[key], abs=1e-9)
    for name, value in expected.get("category_iou", {}).items():
        assert extra[f"category_iou_{name}"] == pytest.approx(value, abs=1e-9)
    scores = {each["name"]: each["score"] for each in evaluation.classes}
    assert scores == pytest.approx(expected["class_iou"], abs=1e-9)
    assert evaluation.result.areas.labelled.sum() == expected["scored_pixels"]
    for mark in evaluation.result.scene(0).marks:
        assert palette[mark.name].endswith("{} {} {}".format(*mark.swatch))


@pytest.mark.parametrize("kept", ["labelIds", "color"])
def test_cityscapes_masks_alone_in_a_zip(data, tmp_path, kept):
    folder = data / "segmentation"
    dropped = shutil.ignore_patterns("*labelIds*" if kept == "color" else "*color*")
    shutil.copytree(folder / "cityscapes/gtFine", tmp_path / "set/gtFine", ignore=dropped)
    packed = shutil.make_archive(tmp_path / "gtFine_trainvaltest", "zip", tmp_path / "set")
    evaluation = evaluate(packed, folder / "cityscapes-trainIds")
    expected = json.loads((folder / "expected.json").read_text())["cityscapes"]["mean_iou"]
    assert evaluation.metrics["mean_iou"] == pytest.approx(expected, abs=1e-9)
