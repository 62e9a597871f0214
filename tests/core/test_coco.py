import copy
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.metrics.masks import mask_overlap
from tests.support.coco import (
    CLASS_IDS,
    generate,
    pycocotools_scores,
    rle_of,
    save_json,
    triangle,
    without,
)
from tests.support.findings import codes, finding, lines_of

TASKS = {"coco-box": "bbox", "coco-mask": "segm"}


@pytest.fixture
def world(tmp_path):
    gt, results = generate()
    return save_json(tmp_path / "set/annotations/instances_val.json", gt), gt, results


@pytest.fixture
def run(world, tmp_path):
    return lambda results, **options: evaluate(
        world[0], save_json(tmp_path / "r.json", results), **options
    )


@given(
    seed=st.integers(0, 10**6),
    task=st.sampled_from(list(TASKS)),
    dropped=st.sampled_from(["", "bbox", "segmentation"]),
    grid=st.sampled_from([0, 12.1, 16, 40]),
)
def test_metrics_are_those_of_pycocotools(tmp_path_factory, seed, task, dropped, grid):
    gt, results = generate(seed, 6, grid=grid, crowds=0.25, per_image=9)
    results, folder = without(dropped, results), tmp_path_factory.mktemp("coco")
    files = save_json(folder / "truth.json", gt), save_json(folder / "results.json", results)
    ours = evaluate(*files, task=task, as_written=True)
    reference_metrics, by_class = pycocotools_scores(gt, results, TASKS[task])
    np.testing.assert_allclose(list(ours.metrics.values()), reference_metrics, atol=1e-12, rtol=0)
    np.testing.assert_allclose(ours.result.class_scores, by_class, atol=1e-12, rtol=0)
    for iou, key in ((0.5, "coco_ap50"), (0.75, "coco_ap75")):
        counted = ours.at_iou(iou).result.ranked.precisions()
        assert np.nanmean(counted) == pytest.approx(ours.metrics[key], abs=1e-12)
    every_image_once = np.ones((len(gt["images"]), 1), np.int16)
    assert ours.result.resampled(every_image_once)[0] == pytest.approx(
        reference_metrics[0], abs=1e-6
    )


@given(st.integers(0, 10**6))
def test_a_damaged_mask_is_told_from_any_valid_one(seed):
    random = np.random.default_rng(seed)
    masks = [random.random((9, 400)) < share for share in (0, 1, 0.5, 0.01, 0.999)]
    valid = [coco_mask.encode(np.asfortranarray(each, np.uint8)) for each in masks]
    truncated = [each | {"counts": each["counts"][:-1]} for each in valid]
    runs = RunLengths.of(
        [*valid, *truncated, valid[2] | {"counts": b"{" + valid[2]["counts"]}, *valid]
    )
    areas = [int(each.sum()) for each in masks]
    assert runs.area.tolist()[:5] == runs.area.tolist()[-5:] == areas
    assert runs.area[[5, 6, 10]].tolist() == [DAMAGED] * 3
    assert all((runs.pixels(row) == masks[row]).all() for row in range(5))


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1, 0.5]))
def test_masks_are_measured_as_pycocotools_measures_them(seed, least):
    random = np.random.default_rng(seed)
    pixels = [random.random((40, 30)) < share for share in (0, 1, 0.5, 0.001, 0.999)]
    for top, left, height, width in random.integers(0, 30, (7, 4)):
        pixels.append(np.zeros((40, 30), bool))
        pixels[-1][top : top + 2 * height, left : left + width] = True
    rles = [coco_mask.encode(np.asfortranarray(each, np.uint8)) for each in pixels]
    masks, crowd = RunLengths.of(rles), random.random(len(rles)) < 0.3
    np.testing.assert_array_equal(masks.tight_boxes(), coco_mask.toBbox(rles))
    measure = mask_overlap(masks, masks, np.zeros(len(rles), int), crowd, least)
    ours = measure(*np.indices((len(rles), len(rles))).reshape(2, -1))
    theirs = coco_mask.iou(rles, rles, crowd.view(np.uint8)).ravel()
    np.testing.assert_array_equal(ours * (ours >= least), theirs * (theirs >= least))


@given(st.integers(0, 10**6))
def test_runs_of_any_length_are_measured_as_pycocotools_measures_them(seed):
    random, side = np.random.default_rng(seed), 8000
    rles = []
    for run_count in random.integers(1, 12, 8):
        # The runs take from one to six characters.
        runs = (10 ** random.uniform(0, 6.7, run_count)).astype(int).tolist()
        plain = {"size": [side, side], "counts": [*runs, side * side - sum(runs)]}
        rles.append(coco_mask.frPyObjects(plain, side, side))
    masks, no_crowds = RunLengths.of(rles), np.zeros(len(rles), bool)
    assert masks.area.tolist() == coco_mask.area(rles).tolist()
    measure = mask_overlap(masks, masks, np.zeros(len(rles), int), no_crowds)
    ours = measure(*np.indices((len(rles), len(rles))).reshape(2, -1))
    np.testing.assert_array_equal(ours, coco_mask.iou(rles, rles, no_crowds.view(np.uint8)).ravel())


@pytest.mark.parametrize("counts", [[12, 3, 85, 0], [0, 0, 12, 3, 85], [12, 1, 0, 2, 40, 0, 45]])
def test_runs_of_no_pixels_do_not_widen_a_box(counts):
    mask = coco_mask.frPyObjects({"size": [10, 10], "counts": counts}, 10, 10)
    assert RunLengths.of([mask, mask]).tight_boxes().tolist() == [[1, 2, 1, 3]] * 2


def test_masks_without_boxes_are_shown_and_exported_with_their_tight_ones(world, run):
    found = run(without("bbox", world[2]))
    x, y, width, height = coco_mask.toBbox([each["segmentation"] for each in world[2]]).T
    outcome_table, rows = found.analysis.outcome_table, np.arange(len(x))
    tight = np.column_stack([x, y, x + width - 1, y + height - 1])
    assert outcome_table.box(3) == tuple(tight[3])
    np.testing.assert_array_equal(outcome_table.boxes(rows), tight)


def test_the_content_tells_the_task(world, run):
    results = world[2]
    assert run(results).task == run(without("bbox", results)).task == "coco-mask"
    assert run(without("segmentation", results)).task == "coco-box"
    assert run(results, task="coco-box").ready
    assert "boxes-as-masks" in codes(
        run(without("segmentation", results), task="coco-mask"), "warning"
    )


def change_classes(first):
    return lambda each, _: each | {"category_id": CLASS_IDS.index(each["category_id"]) + first}


def corners(each, _):
    x, y, width, height = each["bbox"]
    return each | {"bbox": [x, y, x + width, y + height]}


def redrawn(redraw):
    return lambda each, _: (
        each | {"segmentation": rle_of(redraw(coco_mask.decode(each["segmentation"])))}
    )


def size_swapped(each, _):
    return each | {
        "segmentation": each["segmentation"] | {"size": each["segmentation"]["size"][::-1]}
    }


def padded(pixels):
    return np.pad(pixels, [(0, 320 - side) for side in pixels.shape])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("code", "dropped", "convert"),
    [
        ("class-positions", "segmentation", change_classes(0)),
        ("class-positions-from-one", "bbox", change_classes(1)),
        ("corners-as-sizes", "segmentation", corners),
        ("corners-as-sizes", "", corners),
        ("ids-from-zero", "segmentation", lambda e, _: e | {"category_id": e["category_id"] - 1}),
        (
            "image-stems",
            "segmentation",
            lambda e, _: e | {"image_id": 5000 + (e["image_id"] - 7) // 13},
        ),
        ("image-positions", "", lambda e, _: e | {"image_id": (e["image_id"] - 7) // 13}),
        ("instances-transposed", "bbox", redrawn(np.transpose)),
        ("size-swapped", "", size_swapped),
        ("instances-resized", "bbox", redrawn(lambda m: m.repeat(2, 0).repeat(3, 1))),
        ("instances-resized", "", redrawn(padded)),
        ("image-names", "", lambda e, _: e | {"image_id": str(e["image_id"])}),
        ("mask-form", "", lambda e, _: e | {"segmentation": triangle(e["bbox"])}),
    ],
)
def test_a_convention_is_named_and_its_copy_is_ready(world, run, copy_of, code, dropped, convert):
    valid = without(dropped, world[2])
    wanted = run(valid).metrics
    evaluation = run([convert(each, world[1]) for each in valid])
    assert code in codes(evaluation)
    assert evaluation.metrics == pytest.approx(wanted, abs=1e-9)
    copy = copy_of(evaluation)
    assert copy.ready
    records = json.loads(copy.path.read_text())
    reference_metrics, _ = pycocotools_scores(world[1], records, TASKS[copy.task])
    assert reference_metrics == pytest.approx(list(wanted.values()), abs=1e-9)


def test_bad_records_are_named_and_the_rest_is_scored(world, run, copy_of):
    results = copy.deepcopy(world[2])
    results[1]["image_id"] = 8
    results[2]["category_id"] = 4
    results[3]["segmentation"]["counts"] = results[3]["segmentation"]["counts"][:-9]
    results[4]["segmentation"] = rle_of(np.ones((5, 5)))
    results[5]["score"] = float("nan")
    del results[6]["bbox"]
    found = run(results)
    in_order = "unknown-image unknown-class run-lengths instance-size not-finite bad-record"
    assert [lines_of(found, code) for code in in_order.split()] == [[2], [3], [4], [5], [6], [7]]
    assert "silently drops" in finding(found, "unknown-class").message
    assert found.provisional
    assert found.metrics == run(results[:1] + results[7:]).metrics
    assert json.loads(run(results).origin.lines.read([3])[3])["category_id"] == 4
    assert copy_of(run(results), None, [RepairOption.DROP_BAD_ROWS]).ready


def test_a_large_list_is_read_in_batches_even_if_it_is_truncated(world, write):
    results = [
        e | {"note": [{"a": 1}], "score": e["score"] + n / 1e7} for n in range(12) for e in world[2]
    ]
    text = json.dumps(results, indent=1)
    assert len(text) > 2**20
    whole = evaluate(world[0], write(text, "whole.json"))
    assert whole.metrics == evaluate(world[0], results).metrics
    truncated = evaluate(world[0], write(text[:-60], "truncated.json"))
    assert (codes(truncated), len(truncated.parsed.written)) == ({"cut-off"}, len(results) - 1)
    nested = [each | {"parts": [{"a": 1}] * 40} for each in results]
    assert evaluate(world[0], write(json.dumps(nested), "nested.json")).metrics == whole.metrics
    with pytest.raises(InspectorError, match="JSON"):
        evaluate(world[0], write(text.replace('"score"', "score", 1), "damaged.json"))
    with pytest.raises(InspectorError, match="extra text after the list"):
        evaluate(world[0], write(text + "\nDone.", "logged.json"))


def test_rows_past_the_hundredth_of_a_class_do_not_count(world, run):
    boxes = without("segmentation", world[2])
    noise = [boxes[0] | {"bbox": [0, 0, 1, 1 + n], "score": 2 + n} for n in range(103)]
    found = run(noise + boxes)
    assert lines_of(found, "over-100-rows")[:4] == [1, 2, 3, 104]
    assert found.ready
    assert list(found.metrics.values()) == pytest.approx(
        pycocotools_scores(world[1], noise + boxes, "bbox")[0]
    )


def test_a_match_to_annotation_id_zero_is_right_and_pycocotools_value_is_given(tmp_path):
    gt, results = generate(crowds=0, image_count=5)
    right = pycocotools_scores(gt, results, "bbox")[0][0]
    gt["annotations"][0]["id"] = 0
    theirs = pycocotools_scores(gt, results, "bbox")[0][0]
    found = evaluate(save_json(tmp_path / "t.json", gt), results, task="coco-box")
    assert theirs < right == pytest.approx(found.metrics["coco_ap"])
    assert f"pycocotools would give AP {theirs:.6f}" in " ".join(found.notes)


def test_several_annotation_files_are_told_apart_or_asked_about(world, tmp_path, ilsvrc):
    file, gt, results = world
    root = file.parent.parent
    moved = [each | {"id": each["id"] + 1} for each in gt["images"]]
    save_json(
        file.with_name("image_info_test-dev.json"),
        {"images": moved, "categories": gt["categories"]},
    )
    file.with_name("instances_train.json").write_text('{"images": [{"never read')
    save_json(file.with_name("captions_val.json"), gt)
    assert evaluate(root, results).metrics == evaluate(file, results).metrics
    for_test = evaluate(root, [each | {"image_id": each["image_id"] + 1} for each in results])
    assert (for_test.split, for_test.ready, for_test.metrics) == ("test", True, {})

    save_json(file.with_name("relabelled.json"), gt | {"annotations": gt["annotations"][::2]})
    predictions = save_json(tmp_path / "r.json", results)
    status, said = ilsvrc("score", root, predictions)
    assert status == 2
    assert "--truth annotations/relabelled.json" in said
    _, answer = ilsvrc("score", root, predictions, "--truth", "instances_val", "--json")
    assert answer["metrics"] == evaluate(file, predictions).metrics


def test_ids_may_be_text(tmp_path, copy_of):
    gt, results = generate(image_count=8)
    wanted = evaluate(save_json(tmp_path / "a.json", gt), results).metrics
    for records, key in ((gt["images"], "id"), (gt["annotations"] + results, "image_id")):
        for each in records:
            each[key] = f"photo-{each[key]:04d}"
    found = evaluate(save_json(tmp_path / "b.json", gt), save_json(tmp_path / "r.json", results))
    assert (found.ready, found.metrics) == (True, wanted)
    assert copy_of(found).metrics == pytest.approx(wanted)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_arrays_of_instance_masks_score_as_their_records(world, run):
    results = without("bbox", world[2])
    arrays = {
        key: [each[name] for each in results]
        for key, name in (("images", "image_id"), ("labels", "category_id"), ("scores", "score"))
    }
    arrays["masks"] = [coco_mask.decode(each["segmentation"])[None] * 0.9 for each in results]
    assert evaluate(world[0], arrays).metrics == run(results).metrics


def test_error_types_follow_the_chosen_iou(world, tmp_path, ilsvrc):
    predictions = save_json(tmp_path / "r.json", world[2])
    loose, strict = (
        ilsvrc("failures", world[0], predictions, "--iou", e, "--json")[1] for e in (0.5, 0.75)
    )
    assert loose["metrics"] == strict["metrics"]
    assert strict["counts"]["correct"] < loose["counts"]["correct"]
    localization = [
        {c["cause"]: c["count"] for c in each["causes"]}["poor-mask"] for each in (loose, strict)
    ]
    assert localization[0] < localization[1]
    assert loose["counts"]["ignored"] > 0


def test_an_annotation_file_is_the_key_to_ids_for_an_ilsvrc_dataset(demo, tmp_path):
    root, text = demo / "ILSVRC", demo / "submissions/vid.txt"
    wanted = evaluate(root, text)
    names, classes = wanted.dataset.images.names, wanted.dataset.classes.names
    key = {
        "images": [
            {"id": len(names) - at, "file_name": f"VID/val/{e}.JPEG"}
            for at, e in enumerate(names, 1)
        ],
        "categories": [{"id": at, "name": e} for at, e in enumerate(reversed(classes))],
    }
    results = [
        {
            "image_id": len(names) - i,
            "category_id": len(classes) - c,
            "score": s,
            "bbox": [x, y, u - x, v - y],
        }
        for i, c, _, s, x, y, u, v in np.loadtxt(text).tolist()
    ]
    found = evaluate(root, results, data=save_json(tmp_path / "key.json", key))
    assert (found.task, found.metrics) == ("vid", wanted.metrics)
    assert "looked up in key.json" in " ".join(found.notes)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("break_mask", [np.zeros_like, np.ones_like, lambda pixels: 1 - pixels])
def test_masks_that_outline_nothing_are_not_ready(world, run, break_mask):
    assert "ruined-masks" in codes(
        run([redrawn(break_mask)(e, None) for e in without("bbox", world[2])])
    )


def test_corners_are_told_on_two_images(tmp_path):
    gt, results = generate(3, image_count=2)
    file, results = save_json(tmp_path / "t.json", gt), without("segmentation", results)
    found = evaluate(file, [corners(each, None) for each in results])
    assert (found.ready, found.metrics["coco_ap"]) == (
        False,
        evaluate(file, results).metrics["coco_ap"],
    )
