"""Slices, suspects and switches on real model output."""

import gzip
import json

import pytest

from ilsvrc_core import evaluate


def test_imagenet_x_has_its_published_accuracies(data, ilsvrc):
    predictions, table = data / "submissions/ResNet50.csv", data / "extra/imagenet_x_factors.csv"
    _, answer = ilsvrc("score", data / "ILSVRC", predictions, "--slices", table, "--json")
    accuracy = {each["value"]: each["top1_accuracy"] for each in answer["slices"]["factor"]}
    assert (accuracy["pose"], accuracy["texture"]) == pytest.approx((0.824018, 0.393617), abs=1e-6)


def test_most_of_the_first_suspects_are_label_errors(data, ilsvrc):
    runs = (data / f"submissions/{name}.csv" for name in ("ResNet50", "ViT"))
    suspects = ilsvrc("suspects", data / "ILSVRC", *runs, "--limit", 500, "--json")[1]["suspects"]
    votes = json.loads(gzip.decompress((data / "extra/label_error_votes.json.gz").read_bytes()))
    wrong = {f"ILSVRC2012_val_{each['id']:08d}" for each in votes if each["mturk"]["given"] < 3}
    assert sum(each["image"] in wrong for each in suspects) >= 0.7 * 500


def test_a_switched_track_is_shown_at_its_switch(data):
    evaluation = evaluate(data / "vid-tracks.tar.gz", data / "submissions/track-model.txt")
    analysis, images = evaluation.analysis, evaluation.dataset.images
    (switched,) = [each for each in analysis.error_types if each.error_type.key == "switched"]
    items = analysis.outcome_table.select(switched.examples)
    assert len(items)
    for item in items:
        image = int(analysis.outcome_table.image[item])
        mark = evaluation.result.scene(image).mark(analysis.outcome_table.mark_id[item])
        assert f" at frame {images.frame_number(image)}." in mark.reason
