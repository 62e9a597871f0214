"""ILSVRC's and COCO's protocols on either kind of dataset, at any IoU and limit on detections."""

import contextlib
import copy
import io
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.metrics import interpolation, protocols
from ilsvrc_core.metrics.precision import mean_of_scored
from tests.support import reference
from tests.support.box_world import World, one_image
from tests.support.coco import generate, pycocotools_scores, save_json


def run_pycocotools(gt, results, **parameters):
    with contextlib.redirect_stdout(io.StringIO()):
        annotations = COCO()
        annotations.dataset = {"info": {}} | copy.deepcopy(gt)
        annotations.createIndex()
        run = COCOeval(annotations, annotations.loadRes(copy.deepcopy(results)), "bbox")
        vars(run.params).update(parameters)
        run.evaluate()
        run.accumulate()
    return run


def mean_of_defined(values):
    return values[values >= 0].mean()


@pytest.mark.parametrize("seed", range(6))
def test_ilsvrcs_protocol_on_a_coco_dataset_is_that_of_the_plain_loop(tmp_path, seed):
    world = World(tmp_path, seed, crowds=0, grid=[0, 8][seed % 2])
    ours = evaluate(*world.coco, protocol="ilsvrc", as_written=True)
    expected = np.array(reference.detection_scores(world.objects, world.rows, 8), float)
    np.testing.assert_allclose(ours.result.class_scores, expected, atol=1e-12, rtol=0)
    assert ours.metrics == pytest.approx(
        {"map": np.nanmean(expected), "median_ap": np.nanmedian(expected)}, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(4))
def test_cocos_protocol_on_a_devkit_is_that_of_pycocotools_whatever_the_blacklist(tmp_path, seed):
    world = World(tmp_path, seed, crowds=0, grid=8)
    for each in world.gt["annotations"]:
        each["area"] = each["bbox"][2] * each["bbox"][3]
    ours = evaluate(*world.ilsvrc([(1, 1), (2, 2)]), protocol="coco", as_written=True)
    metrics, by_class = pycocotools_scores(world.gt, world.results, "bbox")
    np.testing.assert_allclose(list(ours.metrics.values()), metrics, atol=1e-12, rtol=0)
    np.testing.assert_allclose(ours.result.class_scores, by_class, atol=1e-12, rtol=0)


def test_ilsvrcs_protocol_ignores_a_crowd_and_the_detections_inside_it(tmp_path):
    def record(box, **rest):
        return {"image_id": 1, "category_id": 1, "bbox": box, **rest}

    objects = [record([0, 0, 50, 50], iscrowd=0), record([100, 0, 200, 200], iscrowd=1)]
    gt = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 400, "height": 400}],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [each | {"id": at + 1, "area": 2500} for at, each in enumerate(objects)],
    }
    boxes = [[110, 10, 20, 20], [150, 50, 20, 20], [0, 300, 50, 50], [0, 0, 50, 50]]
    results = [record(box, score=0.9 - at / 10) for at, box in enumerate(boxes)]
    files = save_json(tmp_path / "gt.json", gt), save_json(tmp_path / "r.json", results)
    ours = evaluate(*files, protocol="ilsvrc")
    assert ours.metrics["map"] == 0.5
    assert ours.analysis.totals == {
        **{"correct": 1, "false": 1, "missed": 0, "ignored": 2, "not-scored": 0}
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_protocols_rules_hold_without_cocos_size_metrics_too(tmp_path, seed):
    world = World(tmp_path, seed, grid=16, crowds=0.25)
    protocol = replace(protocols.COCO, reported=protocols.Reported.MEAN, max_detections=3)
    metrics, _ = evaluate(*world.coco, as_written=True).result.scorer_under(protocol).scores()
    theirs = run_pycocotools(world.gt, world.results, maxDets=[3]).eval["precision"]
    assert metrics["map"] == pytest.approx(mean_of_defined(theirs[:, :, :, 0, 0]), abs=1e-12)


@pytest.mark.parametrize("iou", [0.05, 0.3, 0.55, 0.63, 0.9, 1])
def test_outcomes_at_any_iou_are_those_of_pycocotools(tmp_path, iou):
    world = World(tmp_path, 3, grid=16, crowds=0.25)
    ours = evaluate(*world.coco, iou=iou, as_written=True)
    run = run_pycocotools(world.gt, world.results, iouThrs=np.array([iou]))
    images = [e for e in run.evalImgs if e and e["aRng"] == run.params.areaRng[0]]
    matched, ignored = (np.hstack([e[key][0] for e in images]) for key in ("dtMatches", "dtIgnore"))
    is_counted = ignored == 0
    counts = ours.analysis.totals
    assert counts["correct"] == np.count_nonzero((matched > 0) & is_counted) > 0
    assert counts["false"] == np.count_nonzero((matched == 0) & is_counted)
    assert ours.metrics == pytest.approx(
        evaluate(*world.coco, as_written=True).metrics, nan_ok=True
    )


@pytest.mark.parametrize("iou", [0.3, 0.8])
def test_another_iou_keeps_ilsvrcs_margin_for_small_objects_and_its_metrics(tmp_path, iou):
    def needed(box):
        lowered = reference.area(box) / ((box[2] - box[0] + 11) * (box[3] - box[1] + 11))
        return min(iou, lowered) if lowered < 0.5 else iou

    world = World(tmp_path, 1, crowds=0, grid=8)
    ours, official = (evaluate(*world.ilsvrc(), iou=e, as_written=True) for e in (iou, None))
    expected = reference.detection_scores(world.objects, world.rows, 8, needed=needed)
    counted = mean_of_scored(ours.result.ranked.precisions())
    assert counted == pytest.approx(np.nanmean(np.array(expected, float)), abs=1e-12)
    assert ours.metrics == official.metrics != pytest.approx({**ours.metrics, "map": counted})
    assert (ours.to_json()["iou"], official.to_json()["iou"]) == (iou, 0.5)
    assert set(ours.to_json()["notes"]) - set(official.to_json()["notes"]) == {
        f"Outcomes are counted at IoU {iou}. This does not change the metrics."
    }
    every_image_once = np.ones((12, 1), np.uint8)
    assert ours.result.resampled(every_image_once)[0] == pytest.approx(official.metrics["map"])


@pytest.mark.parametrize("limit", [2, 10, 300])
def test_another_limit_on_detections_is_that_of_pycocotools(tmp_path, limit):
    world = World(tmp_path, 5, grid=16)
    noise = [world.results[0] | {"bbox": [at, 1, 4, 4], "score": 1.5} for at in range(150)]
    results = noise + world.results
    ours = evaluate(
        world.coco[0],
        save_json(tmp_path / "r.json", results),
        max_detections=limit,
        as_written=True,
    )
    limits = sorted({*(each for each in (1, 10, 100) if each < limit), limit})
    theirs = run_pycocotools(world.gt, results, maxDets=limits).eval
    expected = {f"coco_ar{e}": theirs["recall"][:, :, 0, at] for at, e in enumerate(limits)}
    expected["coco_ap"] = theirs["precision"][:, :, :, 0, -1]
    for key, values in expected.items():
        assert ours.metrics[key] == pytest.approx(mean_of_defined(values), abs=1e-12)
    assert sum(key[7:].isdecimal() for key in ours.metrics if "_ar" in key) == len(limits)
    assert ("over-100-rows" in {each.code for each in ours.findings}) == (limit < 300)
    assert ours.summary.caveat == "not official"
    assert f"up to {limit} detections" in ours.summary.rules_note
    assert ours.to_json()["max_detections"] == limit


def test_every_command_takes_the_protocol_and_says_that_it_is_not_official(tmp_path, ilsvrc):
    world = World(tmp_path, 2)
    worse = save_json(tmp_path / "worse.json", world.results[::2])
    given = *world.coco, "--protocol", "ilsvrc", "--json"
    expected = evaluate(*world.coco, protocol="ilsvrc").metrics
    for command in (
        ["score", "--extra"],
        ["failures"],
        ["threshold"],
        ["fix", "-o", tmp_path / "f"],
    ):
        answer = ilsvrc(*command, *given)[1]
        assert (answer["protocol"], answer["metrics"]) == ("ilsvrc", expected)
        assert "not the official score" in answer["notes"][0]
    answer = ilsvrc("compare", *world.coco, worse, *given[2:])[1]
    assert (answer["protocol"], answer["differences"][0]["metric"]) == ("ilsvrc", "map")
    assert ilsvrc("report", *given, "-o", tmp_path / "report.html")[0] == 0
    assert "since it uses the ILSVRC protocol" in (tmp_path / "report.html").read_text()


def test_naming_the_datasets_own_rules_changes_nothing(tmp_path):
    files = World(tmp_path, 2).coco
    stated = evaluate(*files, protocol="coco", max_detections=100)
    assert stated.to_json() == evaluate(*files).to_json()
    assert (stated.protocol, stated.summary.caveat) == ("coco", "")


@pytest.mark.parametrize(
    ("dataset", "name", "options", "message"),
    [
        ("ILSVRC", "det.txt", {"protocol": "pascal"}, "no protocol called 'pascal'"),
        ("ILSVRC", "det.txt", {"max_detections": 300}, "scores every detection"),
        (
            "ILSVRC",
            "det.txt",
            {"protocol": "coco", "max_detections": 0},
            "whole number of at least 1",
        ),
        ("ILSVRC", "det.txt", {"iou": 50}, "above 0 and at most 1"),
        ("ILSVRC", "det.txt", {"iou": float("nan")}, "above 0 and at most 1"),
        ("ILSVRC", "cls.txt", {"protocol": "coco"}, "only to object detection"),
        ("ILSVRC", "track.txt", {"iou": 0.7}, "no IoU threshold to choose"),
    ],
)
def test_options_that_cannot_apply_are_refused(demo, dataset, name, options, message):
    with pytest.raises(InspectorError, match=message):
        evaluate(demo / dataset, demo / "submissions" / name, **options)


def test_masks_are_not_scored_by_a_protocol_for_boxes(tmp_path):
    files = [save_json(tmp_path / f"{at}.json", e) for at, e in enumerate(generate())]
    with pytest.raises(InspectorError, match="coco-box"):
        evaluate(*files, protocol="ilsvrc")
    assert evaluate(*files, protocol="ilsvrc", task="coco-box").metrics["map"] > 0.5


@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"small_object_margin": 0},
        {"uses_blacklist": False},
        {"ties": "last"},
        {"iou_thresholds": (0.3, 0.5, 0.8)},
        {"interpolation": interpolation.ELEVEN_POINTS},
        {"interpolation": interpolation.SLOPING_TRAPEZOID},
        {"tries_next_best": False},
        {"tries_next_best": False, "iou_thresholds": (0.3, 0.5, 0.8)},
        {"ranks_ties_by_image": False},
        {"area_range": (200, 5000)},
    ],
    ids=" and ".join,
)
def test_a_rule_gives_the_same_ap_with_a_limit_and_with_cocos_metrics(tmp_path, rule):
    world = World(tmp_path, 4, crowds=0, grid=8)
    blacklist = [row[:2] for row in world.rows[:30:5]]
    result = evaluate(*world.ilsvrc(blacklist), as_written=True).result
    protocol = replace(protocols.ILSVRC, **rule)
    plain = result.scorer_under(protocol)
    limited = result.scorer_under(replace(protocol, max_detections=1000))
    by_size = result.scorer_under(replace(protocol, reported=protocols.Reported.BY_SIZE))
    for other in (limited, by_size):
        np.testing.assert_allclose(other.scores()[1], plain.scores()[1], atol=1e-12, rtol=0)
        np.testing.assert_equal(other.match(0.7), plain.match(0.7))


def test_a_detection_beyond_cocos_largest_area_is_not_said_to_exceed_the_limit(tmp_path):
    world = World(tmp_path, 2, crowds=0)
    results = [*world.results, world.results[0] | {"bbox": [0, 0, 2e5, 2e5]}]
    ours = evaluate(world.coco[0], save_json(tmp_path / "r.json", results), as_written=True)
    last = len(results) - 1
    scene = ours.result.scene(ours.result.detections.image[last])
    (mark,) = (each for each in scene.marks if each.mark_id == last)
    assert mark.reason.startswith("Its area is too large")


@pytest.mark.parametrize("side", [0.2, 0.6, 0.7, 0.9, 1.3])
def test_an_iou_of_exactly_a_half_rounds_as_in_pycocotools_below_one_pixel(tmp_path, side):
    gt, results, files = one_image(tmp_path, [([0, 0, side, side], 0)], [[0, 0, side / 2, side]])
    expected = pycocotools_scores(gt, results, "bbox")[0][1]
    assert evaluate(*files, as_written=True).metrics["coco_ap50"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("objects", "boxes", "expected"),
    [
        pytest.param([([10, 10, 0, 20], 0)], [[300, 300, 50, 50]], 0, id="object without area"),
        pytest.param(
            [([10, 10, 4, 4], 1), ([100, 100, 50, 50], 0)],
            [[10, 10, 10, 10], [100, 100, 50, 50]],
            0.5,
            id="small crowd",
        ),
    ],
)
def test_ilsvrcs_margin_is_only_for_small_objects(tmp_path, objects, boxes, expected):
    files = one_image(tmp_path, objects, boxes)[2]
    assert evaluate(*files, protocol="ilsvrc", as_written=True).metrics["map"] == expected
