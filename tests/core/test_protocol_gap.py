"""The gap between two protocols' scores, and its causes."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.metrics.protocols import PROTOCOLS
from tests.support import reference, reference_protocols
from tests.support.box_world import World, as_lists, one_image
from tests.support.coco import CLASS_IDS, generate, pycocotools_scores, save_json

CAT, NEIGHBOUR, FAR = [0, 0, 100, 100], [20, 0, 100, 100], [300, 300, 50, 50]


def causes_of(gap):
    return {rule.key: change for rule, change in gap.causes}


@pytest.mark.parametrize("seed", range(3))
def test_the_causes_add_up_to_the_gap_between_the_reference_evaluators(tmp_path, seed):
    world = World(tmp_path, seed, grid=[0, 8, 16][seed], crowds=0.2 * (seed > 0))
    coco, lists = (
        pycocotools_scores(world.gt, world.results, "bbox")[0],
        as_lists(world.gt, world.results),
    )
    expected = {"coco": (coco[0], coco[1])}
    for name in reference_protocols.AP_RULES:
        aps = reference_protocols.class_aps(name, *lists, CLASS_IDS)
        expected[name] = np.nanmean(aps), np.nanmean(aps[0])
    if not seed:
        aps = np.array(reference.detection_scores(world.objects, world.rows, 8), float)
        expected["ilsvrc"] = (np.nanmean(aps),) * 2
    runs = {name: evaluate(*world.coco, protocol=name, as_written=True) for name in expected}
    for name, ours in runs.items():
        scores = {each.protocol.name: (each.ap, each.ap50) for each in ours.protocol_gap().scores}
        assert set(scores) == set(PROTOCOLS)
        for other, values in expected.items():
            assert scores[other] == pytest.approx(values, abs=1e-12)
            causes = causes_of(ours.protocol_gap(other))
            assert sum(causes.values()) == pytest.approx(values[0] - expected[name][0], abs=1e-12)
            back = causes_of(runs[other].protocol_gap(name))
            assert causes == pytest.approx({key: -change for key, change in back.items()})


@pytest.mark.parametrize(
    ("protocol", "against", "objects", "boxes", "expected"),
    [
        ("voc12", "ilsvrc", [(CAT, 0), (NEIGHBOUR, 0)], [CAT, CAT], {"matching": 0.5}),
        ("voc12", "ilsvrc", [([0, 0, 9, 9], 0)], [[0, 0, 14, 14]], {"small-objects": 1}),
        ("voc12", "voc07", [(CAT, 0), (FAR, 0)], [CAT], {"interpolation": 6 / 11 - 0.5}),
        ("voc12", "coco", [(CAT, 0)], [[0, 0, 100, 72]], {"iou-thresholds": -0.5}),
        ("voc12", "coco", [(CAT, 0)], [*[FAR] * 100, CAT], {"detection-limit": -1 / 101}),
        ("voc12", "coco", [(CAT, 0)], [[0, 0, 2e5, 2e5], CAT], {"area-range": 0.5}),
        ("voc12", "coco", [(CAT, 0), (FAR, 1)], [[310, 310, 9, 9], CAT], {"ignored-objects": 0.5}),
        ("coco", "ultralytics", [(CAT, 0)], [CAT], {"interpolation": -0.005}),
        (
            "coco",
            "ultralytics",
            [(CAT, 0), (FAR, 1)],
            [FAR, CAT],
            {"ignored-objects": -0.5, "interpolation": -0.0025},
        ),
        ("voc12", "coco", [(CAT, 0)], [CAT], {}),
        ("voc12", "coco", [(CAT, 1)], [CAT], {}),
    ],
)
def test_a_planted_difference_has_its_own_cause(
    tmp_path, protocol, against, objects, boxes, expected
):
    files = one_image(tmp_path, objects, boxes)[2]
    gap = evaluate(*files, protocol=protocol, as_written=True).protocol_gap(against)
    assert causes_of(gap) == pytest.approx(expected)
    assert "nan" not in gap.answer


def test_equal_confidences_in_two_images_are_a_matter_of_ties(tmp_path):
    gt, (hit,), _ = one_image(tmp_path, [(CAT, 0)], [CAT])
    gt["images"].append(gt["images"][0] | {"id": 2, "file_name": "b.jpg"})
    results = [hit | {"image_id": 2}, hit]
    files = save_json(tmp_path / "g.json", gt), save_json(tmp_path / "r.json", results)
    gap = evaluate(*files, protocol="voc12", as_written=True).protocol_gap()
    assert causes_of(gap) == {"ties": 0.5}
    assert gap.answer == (
        "These predictions score 0.5000 under VOC 2012 and 1.0000 under COCO, and the difference "
        "of +0.5000 comes from the order of ties."
    )


def test_the_blacklist_is_a_cause(tmp_path):
    world = World(tmp_path, 4, crowds=0)
    blacklist = [row[:2] for row in world.rows[:30:5]]
    without, with_blacklist = (
        evaluate(*world.ilsvrc(each), as_written=True).protocol_gap() for each in ((), blacklist)
    )
    assert set(causes_of(with_blacklist)) - set(causes_of(without)) == {"blacklist"}
    assert sum(causes_of(with_blacklist).values()) == pytest.approx(with_blacklist.difference)


def test_the_answer_sets_the_iou_thresholds_apart(tmp_path):
    files = one_image(tmp_path, [(CAT, 0)], [[0, 0, 100, 72]])[2]
    assert evaluate(*files, protocol="ultralytics", as_written=True).protocol_gap(
        "voc12"
    ).answer == (
        "These predictions score 0.4975 under Ultralytics and 1.0000 under VOC 2012, but +0.4975 "
        "of the difference is only the IoU thresholds: at IoU 0.5, Ultralytics gives 0.9950, and "
        "the remaining +0.0050 comes from the interpolation."
    )


def test_the_users_own_limit_is_compared_with_cocos(tmp_path):
    files = one_image(tmp_path, [(CAT, 0)], [*[FAR] * 100, CAT])[2]
    gap = evaluate(*files, max_detections=300, as_written=True).protocol_gap()
    assert (gap.in_use.title, gap.against.title) == ("COCO with a limit of 300", "COCO")
    assert causes_of(gap) == pytest.approx({"detection-limit": -1 / 101})


def test_masks_are_compared_only_under_the_protocols_for_masks(tmp_path):
    gt, results = generate(0, 10)
    ours = evaluate(
        save_json(tmp_path / "g.json", gt),
        save_json(tmp_path / "r.json", results),
        protocol="ultralytics",
    )
    gap = ours.protocol_gap()
    assert gap.against.ap == pytest.approx(pycocotools_scores(gt, results, "segm")[0][0], abs=1e-12)
    assert len(gap.scores) == 4
    assert "lower resolution" in gap.to_json()["protocol_gap"]["text"]
    with pytest.raises(InspectorError, match="scores boxes"):
        ours.protocol_gap("voc07")


def test_the_command_and_the_report_give_the_answer(tmp_path, ilsvrc):
    files = World(tmp_path, 2).coco
    ours = evaluate(*files)
    answer = ilsvrc("score", *files, "--extra", "--json")[1]
    gap, by_name = answer["protocol_gap"], {e["protocol"]: e for e in answer["protocols"]}
    assert (gap["against"], gap["score"]) == ("ultralytics", pytest.approx(ours.metrics["coco_ap"]))
    assert gap["against_score"] == by_name["ultralytics"]["ap50_95"]
    assert by_name["voc07"]["ap50_95"] is None
    assert sum(each["change"] for each in gap["causes"]) == pytest.approx(gap["difference"])
    assert ours.protocol_gap("voc07").answer in ilsvrc("score", *files, "--against", "voc07")[1]
    assert "protocol_gap" not in ilsvrc("score", *files, "--json")[1]
    assert ilsvrc("report", *files, "-o", tmp_path / "report.html")[0] == 0
    assert gap["text"] in (tmp_path / "report.html").read_text("utf-8")


def test_scores_on_some_of_the_images_say_so(tmp_path):
    world = World(tmp_path, 2)
    path = save_json(tmp_path / "r.json", world.results[:40])
    ours = evaluate(world.coco[0], path, only="covered", as_written=True)
    gap = ours.protocol_gap()
    assert gap.in_use.ap == pytest.approx(ours.metrics["coco_ap"])
    assert ours.summary.caveat
    assert all(ours.summary.caveat in each for each in (gap.answer, gap.score_table.title))


@pytest.mark.parametrize(
    ("name", "against", "message"),
    [("det.txt", "pascal", "no protocol called"), ("cls.txt", "coco", "only for object detection")],
)
def test_a_comparison_that_cannot_be_made_is_refused(demo, ilsvrc, name, against, message):
    status, text = ilsvrc(
        "score", demo / "ILSVRC", demo / "submissions" / name, "--against", against
    )
    assert status == 2
    assert message in text
