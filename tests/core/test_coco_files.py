"""COCO files as teams write them: odd ids, faulty annotations, zips and lists of boxes."""

import gzip
import json
import zipfile

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from tests.support.coco import generate, pycocotools_scores, save_json, without
from tests.support.findings import codes, finding

NAME = "detections_test-dev2017_ours_results"


@pytest.fixture
def boxes():
    gt, results = generate(image_count=30)
    return gt, without("segmentation", results)


def ap_of(gt, results, iou_type="bbox"):
    return pytest.approx(pycocotools_scores(gt, results, iou_type)[0][0], abs=1e-9)


def opened(folder, gt, results, **options):
    files = save_json(folder / "truth.json", gt), save_json(folder / "results.json", results)
    return evaluate(*files, **options)


def changed(records, key, change):
    return [each | {key: change(each[key])} for each in records]


def with_ids(gt, listed, key, change):
    annotations = changed(gt["annotations"], key, change)
    return gt | {listed: changed(gt[listed], "id", change), "annotations": annotations}


@pytest.mark.parametrize(
    ("listed", "key", "change"),
    [
        ("images", "image_id", lambda id_: 2**60 + id_),
        ("images", "image_id", lambda id_: id_ + 2**60 * (id_ > 200)),
        ("images", "image_id", "{:06d}".format),
        ("categories", "category_id", "{:02d}".format),
        ("categories", "category_id", lambda id_: f"kind-{id_:02d}"),
    ],
)
def test_ids_of_any_kind_are_read_and_written_back(tmp_path, boxes, copy_of, listed, key, change):
    gt, results = with_ids(boxes[0], listed, key, change), changed(boxes[1], key, change)
    evaluation = opened(tmp_path, gt, results)
    assert (evaluation.ready, evaluation.metrics["coco_ap"]) == (True, ap_of(*boxes))
    written = json.loads(copy_of(evaluation).path.read_text())
    assert [each[key] for each in written] == [each[key] for each in results]


@pytest.mark.parametrize("listed", ["images", "categories"])
def test_numbers_for_ids_that_are_text_are_an_error_that_fix_repairs(
    tmp_path, boxes, copy_of, listed
):
    key = {"images": "image_id", "categories": "category_id"}[listed]
    gt = with_ids(boxes[0], listed, key, "{:04d}".format)
    evaluation = opened(tmp_path, gt, boxes[1])
    assert (codes(evaluation), evaluation.metrics["coco_ap"]) == ({"id-form"}, ap_of(*boxes))
    assert (
        ap_of(gt, json.loads(copy_of(evaluation).path.read_text())) == evaluation.metrics["coco_ap"]
    )


def stringed_size(record):
    mask = record["segmentation"]
    return record | {"segmentation": mask | {"size": list(map(str, mask["size"]))}}


@pytest.mark.parametrize(
    "damage",
    [
        lambda all_: [all_[0] | {"caption": "a dog"}, *all_[1:]],
        lambda all_: changed(all_, "bbox", lambda _: None),
        lambda all_: [all_[0], *without("bbox", all_[1:])],
        lambda all_: [*all_[:-9], *without("bbox", all_[-9:])],
        lambda all_: [*all_[:-1], stringed_size(all_[-1])],
    ],
)
def test_what_stops_pycocotools_is_an_error_that_fix_repairs(tmp_path, copy_of, damage):
    gt, results = generate(image_count=30)
    with pytest.raises((KeyError, TypeError, AssertionError)):
        pycocotools_scores(gt, damage(results), "segm")
    evaluation = opened(tmp_path, gt, damage(results))
    assert codes(evaluation) == {"stops-pycocotools"}
    written = json.loads(copy_of(evaluation).path.read_text())
    assert evaluation.metrics["coco_ap"] == ap_of(gt, written, "segm") == ap_of(gt, results, "segm")


def test_annotations_that_pycocotools_takes_are_taken(tmp_path):
    gt, results = generate(image_count=30)
    results, expected = without("bbox", results), ap_of(gt, results, "segm")
    for other in (
        gt | {"annotations": [each | {"score": 1} for each in gt["annotations"]]},
        gt | {"annotations": without("bbox", gt["annotations"])},
        {"info": {"history": "x" * 300_000}} | gt,
    ):
        assert opened(tmp_path, other, results).metrics["coco_ap"] == expected
    text = json.dumps(gt).encode()
    (tmp_path / "parts.json.gz").write_bytes(gzip.compress(text[:9]) + gzip.compress(text[9:]))
    assert evaluate(tmp_path / "parts.json.gz", results).metrics["coco_ap"] == expected


def test_faults_of_the_annotations_are_not_blamed_on_the_predictions(tmp_path):
    gt, results = generate(image_count=30)
    swapped = [e | {"width": e["height"], "height": e["width"]} for e in gt["images"]]
    for other, reason in (
        (
            gt | {"annotations": changed(gt["annotations"], "image_id", str)},
            "a string where the image or category has a number",
        ),
        (gt | {"images": swapped}, "30 images are swapped"),
    ):
        evaluation = opened(tmp_path, other, results)
        assert reason in finding(evaluation, "ground-truth-fault").message
        assert (evaluation.ready, evaluation.metrics["coco_ap"]) == (
            True,
            ap_of(gt, results, "segm"),
        )
    crowds = gt | {"annotations": changed(gt["annotations"], "iscrowd", lambda _: 1)}
    assert "iscrowd 1" in finding(opened(tmp_path, crowds, results), "ground-truth-fault").message


def test_the_test_server_takes_a_zip(tmp_path, boxes, ilsvrc):
    info = save_json(tmp_path / "kit/image_info.json", boxes[0] | {"annotations": []})
    bare, good = save_json(tmp_path / "bare.json", boxes[1]), tmp_path / f"{NAME}.zip"
    assert "not-zipped" in codes(evaluate(info, bare), "warning")
    with zipfile.ZipFile(tmp_path / "nested.zip", "w") as archive:
        archive.write(bare, f"out/{NAME}.json")
    assert codes(evaluate(info, tmp_path / "nested.zip")) == {"zip-layout"}
    status, answer = ilsvrc("fix", info, tmp_path / "nested.zip", "-o", good, "--json")
    assert status == 0
    assert not {"zip-name", "not-zipped"} & {each["code"] for each in answer["findings"]}
    with zipfile.ZipFile(good) as archive:
        assert archive.namelist() == [f"{NAME}.json"]
        assert json.loads(archive.read(f"{NAME}.json")) == boxes[1]
    assert sorted(each.suffix for each in tmp_path.iterdir()) == ["", ".json", ".zip", ".zip"]


def test_rounding_is_no_warning_and_fix_clips_an_overshoot(tmp_path, boxes, ilsvrc):
    gt, results = boxes
    width = {each["id"]: each["width"] for each in gt["images"]}

    def reaching(past):
        return [e | {"bbox": [-past, 5, width[e["image_id"]] + 2 * past, 20]} for e in results[:3]]

    warnings = {"negative-coordinate", "box-outside-image"}
    assert not warnings & codes(opened(tmp_path, gt, reaching(1e-5)), "warning")
    assert warnings <= codes(opened(tmp_path, gt, reaching(3)), "warning")
    files = tmp_path / "truth.json", tmp_path / "results.json", "-o", tmp_path / "copy.json"
    for options, past in (((), 3), (("--force", "--convert-warnings"), 0)):
        ilsvrc("fix", *files, *options)
        assert json.loads((tmp_path / "copy.json").read_text()) == reaching(past)


@pytest.mark.parametrize("most", [99, 1])
@pytest.mark.parametrize("order", ["by id", "as listed", "named"])
def test_a_list_of_boxes_for_each_image(tmp_path, boxes, order, most):
    gt, results = boxes
    ids, lists, kept = [each["id"] for each in gt["images"]], [], []
    for id_ in sorted(ids) if order == "by id" else ids:
        own = [each for each in results if each["image_id"] == id_][:most]
        corners = np.array([each["bbox"] for each in own])
        corners[:, 2:] += corners[:, :2]
        columns = {
            key: np.array([each[name] for each in own])
            for key, name in (("labels", "category_id"), ("scores", "score"))
        }
        named = {"image_id": np.array([id_])} if order == "named" else {}
        lists.append({"boxes": corners, **columns, **named})
        kept += own
    file = save_json(tmp_path / "truth.json", gt)
    assert evaluate(file, lists).metrics["coco_ap"] == ap_of(gt, kept)
    if order != "named":
        with pytest.raises(InspectorError, match="29 lists of boxes for 30 images"):
            evaluate(file, lists[1:])
