"""The insights on real models agree with what their papers and evaluators say of them."""

import json

import pytest

from ilsvrc_core import evaluate


def test_detr_is_weak_on_small_objects(data, ilsvrc):
    root = data / "coco/tiny-val2017"
    files = root, root / "detr-resnet-50-bbox.json"
    found = evaluate(*files)
    assert {"size": "small"} in [each.select for each in found.insights[:3]]
    # The threshold hides most of the hundred boxes for each image, but the counts in JSON stay.
    assert 0.7 < found.opening_confidence < 0.9
    counts = ilsvrc("failures", *files, "--json")[1]["counts"]
    assert counts["correct"] + counts["false"] + counts["ignored"] == len(
        json.loads(files[1].read_text())
    )


def test_mpntrack_misses_occluded_people(data):
    first = evaluate(data / "mot/MOT17", data / "mot/MPNTrack").insights[0]
    assert first.select == {"occlusion": "occluded"}


def test_a_classifier_gains_what_its_slice_lacks(data):
    slices = data / "extra/imagenet_x_factors.csv"
    found = evaluate(data / "ILSVRC", data / "submissions/ResNet50.csv", slices=slices)
    insight = next(each for each in found.insights if each.select == {"factor": "background"})
    (row,) = (e for e in found.to_json()["slices"]["factor"] if e["value"] == "background")
    wrong, total = row["top1_error"] * row["images"], 50_000
    others_rate = (found.metrics["top1_error"] * total - wrong) / (total - row["images"])
    assert insight.gain == pytest.approx((wrong - others_rate * row["images"]) / total)
