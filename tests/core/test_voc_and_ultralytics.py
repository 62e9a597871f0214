"""Pascal VOC's and Ultralytics' protocols, against plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from ilsvrc_core import evaluate
from ilsvrc_core.metrics.protocols import PROTOCOLS
from ilsvrc_core.tasks.detection.result import DetectionResult
from tests.support import reference_protocols as reference
from tests.support.box_world import World, as_lists, one_image
from tests.support.coco import CLASS_IDS, generate, pycocotools_scores, save_json

ULTRALYTICS = ["ultralytics", "ultralytics-8.4.175", "ultralytics-8.4.36"]
every_protocol = pytest.mark.parametrize("protocol", ["voc07", "voc12", *ULTRALYTICS])
CAT, NEIGHBOUR = [0, 0, 100, 100], [20, 0, 100, 100]
"""Two boxes whose IoU is 2/3."""


def assert_scores(evaluation, aps):
    np.testing.assert_allclose(evaluation.result.class_scores, aps.mean(0), atol=1e-12, rtol=0)
    mean = np.nanmean(aps)
    expected = {"map": mean} if len(aps) == 1 else {"map50_95": mean, "map50": np.nanmean(aps[0])}
    assert evaluation.metrics == pytest.approx(expected, abs=1e-12)
    assert evaluation.metric_values[0][1] == pytest.approx(mean)


@every_protocol
@pytest.mark.parametrize("seed", range(6))
def test_boxes_score_as_in_the_plain_loop(tmp_path, protocol, seed):
    world = World(tmp_path, seed, grid=[0, 8, 16][seed % 3], crowds=0.2)
    ours = evaluate(*world.coco, protocol=protocol, as_written=True)
    assert_scores(
        ours, reference.class_aps(protocol, *as_lists(world.gt, world.results), CLASS_IDS)
    )


@every_protocol
def test_a_devkit_is_scored_without_its_blacklist(tmp_path, protocol):
    world = World(tmp_path, 7, grid=8, crowds=0)
    files = world.ilsvrc([row[:2] for row in world.rows[:30:5]])
    ours = evaluate(*files, protocol=protocol, as_written=True)
    assert_scores(
        ours, reference.class_aps(protocol, *as_lists(world.gt, world.results), CLASS_IDS)
    )


@pytest.mark.parametrize("protocol", ULTRALYTICS)
def test_masks_score_as_in_the_plain_loop(tmp_path, protocol):
    gt, results = generate(1, 10, per_image=9, grid=8)
    files = save_json(tmp_path / "gt.json", gt), save_json(tmp_path / "r.json", results)
    ours = evaluate(*files, protocol=protocol, as_written=True)
    lists = as_lists(gt, results, "segmentation")
    expected = reference.class_aps(
        protocol, *lists, CLASS_IDS, lambda one, other: coco_mask.iou([one], [other], [0])[0, 0]
    )
    assert ours.task == "coco-mask"
    assert_scores(ours, expected)


@every_protocol
def test_a_resample_scores_like_a_dataset_with_repeated_images(tmp_path, protocol):
    world = World(tmp_path, 3, crowds=0.2)
    result = evaluate(*world.coco, protocol=protocol, as_written=True).result
    draws = np.random.default_rng(0).integers(0, 3, (12, 2)).astype(np.uint8)
    _, ours = result.resampled(draws)
    for column, counts in enumerate(draws.T):
        copies = dict(zip(result.dataset.images.indices.tolist(), counts.tolist(), strict=True))
        repeated = (
            [((row[0], copy), *row[1:]) for row in rows for copy in range(copies[row[0]])]
            for rows in as_lists(world.gt, world.results)
        )
        expected = reference.class_aps(protocol, *repeated, CLASS_IDS).mean(0)
        np.testing.assert_allclose(ours[:, column], expected, atol=1e-6, rtol=0)


@every_protocol
def test_the_gain_from_background_errors_is_that_of_deleting_them(tmp_path, protocol):
    world = World(tmp_path, 2, crowds=0)
    far = [e | {"bbox": [900, 900, 9, 9], "score": e["score"] + 0.01} for e in world.results[::9]]
    path = save_json(tmp_path / "r.json", [*world.results, *far])
    ours = evaluate(world.coco[0], path, protocol=protocol, as_written=True)
    (impact,) = (e for e in ours.analysis.error_types if e.error_type.key == "background")
    deleted = set(ours.analysis.outcome_table.select(impact.examples).tolist())
    objects, rows = as_lists(world.gt, [*world.results, *far])
    kept = [row for at, row in enumerate(rows) if at not in deleted]
    before, after = (reference.class_aps(protocol, objects, e, CLASS_IDS)[0] for e in (rows, kept))
    assert impact.gain == pytest.approx(np.nanmean(after - before), abs=1e-12)
    assert impact.gain > 0


@pytest.mark.parametrize("seed", range(2))
def test_extra_has_the_precision_and_recall_that_ultralytics_prints(tmp_path, ilsvrc, seed):
    world = World(tmp_path, seed)
    options = "--protocol", "ultralytics", "--iou", "0.8", "--as-written", "--extra", "--json"
    extra = ilsvrc("score", *world.coco, *options)[1]["extra"]
    expected = reference.printed_precision_and_recall(*as_lists(world.gt, world.results))
    assert [extra["precision"], extra["recall"]] == pytest.approx(expected, abs=1e-12)
    assert extra["coco_ap"] == pytest.approx(
        pycocotools_scores(world.gt, world.results, "bbox")[0][0]
    )


def with_difficult(files, protocol, difficult):
    result = evaluate(*files, as_written=True).result
    gt = replace(result.gt, crowd=None, difficult=difficult(result.gt))
    return DetectionResult(result.detections, result.dataset, PROTOCOLS[protocol], gt)


@every_protocol
def test_difficult_objects_score_as_in_the_plain_loop(tmp_path, protocol):
    world = World(tmp_path, 4, grid=16, crowds=0.3)
    ours = with_difficult(world.coco, protocol, lambda gt: gt.is_crowd).class_scores
    expected = reference.class_aps(protocol, *as_lists(world.gt, world.results), CLASS_IDS)
    np.testing.assert_allclose(ours, expected.mean(0), atol=1e-12, rtol=0)


@pytest.mark.parametrize(
    ("protocol", "outcomes", "reason"),
    [
        ("voc12", ["Missed", "Ignored", *["Ignored"] * 3], "matches a difficult object"),
        ("ilsvrc", ["Found", "Ignored", "True positive", *["Ignored"] * 2], "a difficult object"),
        ("coco", ["Found", "Ignored", "True positive", *["Ignored"] * 2], "a difficult object"),
        ("ultralytics", ["Found", "Ignored", "True positive", *["Duplicate"] * 2], "leaves out"),
    ],
)
def test_a_difficult_object_beside_a_plain_one(tmp_path, protocol, outcomes, reason):
    files = one_image(tmp_path, [(CAT, 0), (NEIGHBOUR, 0)], [NEIGHBOUR] * 3)[2]
    marks = with_difficult(files, protocol, lambda _: np.array([False, True])).scene(0).marks
    assert [each.outcome for each in marks] == outcomes
    assert marks[1].reason.startswith("This is a difficult object")
    assert reason in marks[-1].reason


@pytest.mark.parametrize("protocol", ["voc12", "ultralytics-8.4.175"])
def test_a_duplicate_explains_the_free_object_that_it_could_not_take(tmp_path, protocol):
    files = one_image(tmp_path, [(CAT, 0), (NEIGHBOUR, 0)], [CAT, CAT])[2]
    ours = evaluate(*files, protocol=protocol, as_written=True)
    causes = {each["cause"]: each for each in ours.analysis.to_json()["causes"]}
    assert (causes["duplicate"]["count"], causes["duplicate"]["explains"]) == (1, 1)
    assert causes["plainly-missed"]["count"] == 0
    before, after = (reference.AP_RULES[protocol]([True, hit], 2) for hit in (False, True))
    assert causes["duplicate"]["gain"] == pytest.approx(after - before)
    _, missed, _, duplicate = ours.result.scene(0).marks
    assert "has IoU 0.67 with it" in missed.reason
    assert "tries no other object" in duplicate.reason


@every_protocol
def test_an_iou_that_equals_the_threshold_matches(tmp_path, protocol):
    files = one_image(tmp_path, [(CAT, 0)], [[0, 0, 100, 50]])[2]
    assert evaluate(*files, protocol=protocol, as_written=True).analysis.totals["correct"] == 1
