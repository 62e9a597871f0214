"""The organisers' own scores, and the published values of the other metrics."""

import json

import numpy as np
import pytest

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, LABELLED_IMAGES, VIDEO_FRAMES
from ilsvrc_core.datasets.parts import GT_BOXES, HIERARCHY

DET_DEMO = "ILSVRC/devkit/evaluation/demo.val.pred.det.txt"


def test_every_expected_case(data, ilsvrc):
    cases = json.loads((data / "expected.json").read_text())
    assert {case["task"] for case in cases} == {"cls", "loc", "det", "vid", "track", "parsing"}
    for case in cases:
        status, answer = ilsvrc("score", data / case["devkit"], data / case["submission"], "--json")
        assert (status, answer["task"], answer["split"], answer["provisional"]) == (
            0,
            case["task"],
            "val",
            False,
        ), case["submission"]
        assert answer["metrics"] == pytest.approx(case["metrics"], abs=1e-9)
        if "classes" in case:
            assert [each["score"] for each in answer["classes"]] == pytest.approx(
                case["classes"], abs=1e-9
            )


@pytest.mark.parametrize("kind", [LABELLED_IMAGES, DETECTION_IMAGES, VIDEO_FRAMES])
def test_real_xml_agrees_with_the_cache(data, kind):
    dataset = open_devkit(data / "ILSVRC").with_gt(kind)
    from_xml = dataset.annotations.boxes
    cached = dataset.load(GT_BOXES).where(dataset.annotations.covered[dataset.load(GT_BOXES).image])
    assert len(cached) >= 20
    assert np.array_equal(
        [cached.image, cached.label, *cached.boxes],
        [from_xml.image, from_xml.label, *from_xml.boxes],
    )


def test_det_demo_findings_and_counts(data, ilsvrc):
    _, answer = ilsvrc("failures", data / "ILSVRC", data / DET_DEMO, "--json")
    assert (answer["findings"][0]["code"], answer["findings"][0]["count"]) == ("inverted-box", 1692)
    assert answer["counts"] == {"correct": 40_444, "false": 7851, "ignored": 718, "missed": 14_165}
    *false_positives, missed = answer["causes"]
    assert sum(each["count"] for each in false_positives) == 7851
    assert sum(each["explains"] for each in false_positives) + missed["count"] == 14_165
    counts = {each["cause"]: each["count"] for each in false_positives}
    assert (counts["inverted-box"], counts["background"]) == (1677, 554)
    assert sum(each["false"] for each in answer["slices"]["size"]) == 7851 - 1677


def test_2012_devkit_does_what_it_can_for_a_loc_file(data):
    root = data / "ILSVRC2012_devkit_t12"
    evaluation = evaluate(root, root / "evaluation/demo.val.pred.det.txt")
    assert (evaluation.task, evaluation.ready) == ("loc", True)
    assert evaluation.metrics == pytest.approx({"top1_error": 0.99922, "top5_error": 0.99548})
    assert "XML annotations cover 0 of 50,000" in evaluation.notes[0]


def test_kaggle_has_no_blacklist(data, ilsvrc, tmp_path):
    assert (
        ilsvrc("fix", data / "ILSVRC", data / "submissions/loc.txt", "-o", tmp_path / "loc.csv")[0]
        == 0
    )
    evaluation = evaluate(data / "kaggle", tmp_path / "loc.csv")
    assert (evaluation.findings, evaluation.metrics["loc_top5_error"]) == (
        [],
        pytest.approx(0.22326),
    )
    with_ids = evaluate(
        data / "kaggle", data / "submissions/loc.txt", data=[data / "ILSVRC2012_devkit_t12"]
    )
    assert with_ids.metrics == evaluation.metrics


def test_tiny_imagenet(data, write):
    rows = [
        line.split()[:2]
        for line in (data / "tiny-imagenet-200/val/val_annotations.txt").read_text().splitlines()
    ]
    evaluation = evaluate(data / "tiny-imagenet-200", write(rows[::-1]))
    assert (evaluation.ready, evaluation.metrics["top1_error"]) == (True, 0)


def test_track_file_gets_per_frame_ap_without_ground_truth_track_ids(data, write):
    rows = [line.split() for line in (data / "submissions/vid-model.txt").read_text().splitlines()]
    evaluation = evaluate(
        data / "ILSVRC", write([[*row[:2], place, *row[3:]] for place, row in enumerate(rows)])
    )
    assert (evaluation.task, "map" in evaluation.metrics) == ("track", False)
    assert evaluation.metrics["frame_map"] == pytest.approx(0.0444458529177408, abs=1e-9)
    assert "needs ground-truth track ids" in evaluation.notes[0]


@pytest.mark.parametrize("command", ["score", "failures", "threshold"])
def test_tracks_are_analysed_frame_by_frame_without_track_ids(data, write, ilsvrc, command):
    # So few rows look like a mistake, so conversions are tried and scored too.
    rows = (data / "submissions/track-model.txt").read_text().splitlines()[:200]
    _, document = ilsvrc(command, data / "ILSVRC", write(rows), "--json")
    assert list(document["metrics"]) == ["frame_map", "frame_median_ap"]


def test_only_may_list_an_image_that_has_no_mask(data, tmp_path, write, ilsvrc):
    lacking, *present = sorted((data / "segmentation/voc-grey").iterdir())[:3]
    (run := tmp_path / "run").mkdir()
    for each in present:
        (run / each.name).write_bytes(each.read_bytes())
    only = write([each.stem for each in (lacking, *present)])
    dataset = data / "segmentation/VOCdevkit/VOC2012"
    assert ilsvrc("score", dataset, run, "--only", only, "--json")[1]["provisional"] is True


def test_coco_metrics_and_statistics(data, ilsvrc):
    _, answer = ilsvrc(
        "score", data / "ILSVRC", data / "submissions/det-ties.txt", "--extra", "--json"
    )
    extra = answer["extra"]
    published = [
        0.302865,
        0.562506,
        0.286280,
        0.240320,
        0.307904,
        0.331183,
        0.273015,
        0.430540,
        0.442230,
        0.332639,
        0.426115,
        0.466977,
    ]
    assert [value for key, value in extra.items() if key.startswith("coco_")] == pytest.approx(
        published, abs=1e-6
    )
    assert (extra["objects"], extra["images"], extra["commonest_class_objects"]) == (
        55_502,
        20_121,
        12_823,
    )
    assert [extra["classes_per_image"], extra["objects_per_image"]] == pytest.approx(
        [1.534, 2.758], abs=5e-4
    )


def test_motion_comes_from_fgfas_table(data):
    evaluation = evaluate(data / "ILSVRC", data / "submissions/vid-ties.txt", data=[data / "extra"])
    speeds = evaluation.analysis.to_json()["slices"]["motion"]
    shares = [(each["correct"] + each["missed"]) / 273_505 for each in speeds]
    assert shares == pytest.approx([0.379, 0.359, 0.262], abs=1e-3)


def test_wordnet_heights_are_the_devkits(data):
    from scipy.io import loadmat

    root = data / "ILSVRC2012_devkit_t12"
    synsets = loadmat(root / "data/meta.mat", squeeze_me=True)["synsets"]
    hierarchy = open_devkit(root).with_gt(LABELLED_IMAGES).load(HIERARCHY)
    for first, second in np.random.default_rng(0).integers(1000, size=(50, 2)):
        shared = [
            node for node, members in enumerate(hierarchy.members) if {first, second} <= members
        ]
        assert hierarchy.distance[first, second] == min(synsets["wordnet_height"][shared])
