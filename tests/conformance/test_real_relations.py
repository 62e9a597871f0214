import json
from collections import Counter

import pytest

from ilsvrc_core import evaluate, open_devkit
from tests.support.relations import respelled, with_boxes


@pytest.mark.parametrize("folder", ["vidvrd", "vidvrd/vidvrd-dataset"])
def test_the_evaluators_metrics(data, ilsvrc, folder):
    wanted = json.loads((data / "vidvrd/expected.json").read_text())
    triplets = data / "vidvrd/train_triplets.txt"
    status, found = ilsvrc(
        "score",
        data / folder,
        data / "vidvrd/prediction.json",
        "--extra",
        "--json",
        "--data",
        triplets,
    )
    assert (status, found["task"]) == (0, "relation")
    assert found["metrics"] == pytest.approx(wanted["metrics"], abs=1e-7)
    by_video = {each["name"]: each["score"] for each in found["snippets"]}
    assert by_video == pytest.approx(wanted["video_ap"], abs=1e-7)
    zero_shot = {key: found["extra"][f"zero_shot_{key}"] for key in wanted["zero_shot"]}
    assert zero_shot == pytest.approx(wanted["zero_shot"], abs=1e-7)


def test_sizes_for_corners_with_frames_from_one_are_undone(data):
    dataset = open_devkit(data / "vidvrd")
    results = json.loads((dataset.path / "prediction.json").read_text())["results"]
    sized = respelled(results, with_boxes(lambda x, y, u, v: [x, y, u - x, v - y]))
    found = evaluate(
        dataset, respelled(sized, lambda e: {"duration": [e["duration"][0] + 1, e["duration"][1]]})
    )
    assert [each.code for each in found.conventions] == [
        "inclusive-ends",
        "frames-from-one",
        "width-height",
    ]
    assert found.metrics == evaluate(dataset, results).metrics


def test_the_baselines_rows_without_a_video_are_refused_for_that(data, ilsvrc):
    status, said = ilsvrc("check", data / "vidvrd", data / "vidvrd/baseline-xywh-real.json.gz")
    assert status == 1
    assert "a single list of relations, but each video needs its own list" in said


def test_the_confusions_count_each_ground_truth_relation_once(data):
    found = evaluate(data / "vidvrd", data / "vidvrd/prediction.json")
    predicates = Counter(
        relation["predicate"]
        for path in (data / "vidvrd/vidvrd-dataset/test").glob("*.json")
        for relation in json.loads(path.read_text())["relation_instances"]
    )
    by_class = found.analysis.confusion[:-1].sum(axis=1)
    assert by_class.tolist() == [predicates[name] for name in found.dataset.classes.keys]
