"""Folders and archives that look like something else, or like more than they are."""

import io
import json
import tarfile
import unicodedata
import zipfile

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from tests.support import kits, relations
from tests.support.coco import save_json
from tests.support.findings import codes, finding


def touch(root, paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    return root


def test_a_class_may_keep_its_images_in_subfolders(tmp_path):
    paths = [f"{a}/{b}/{n}.jpg" for a in ("cat", "dog") for b in ("day", "night") for n in range(5)]
    evaluation = evaluate(touch(tmp_path, paths), {"pred": [0] * 9 + [1] * 11})
    assert [(e["name"], e["score"]) for e in evaluation.classes] == [("cat", 0.9), ("dog", 1)]


def test_hidden_copies_are_named_and_their_rows_left_out(tmp_path):
    paths = [f"{name}/{n}.jpg" for name in ("cat", "dog") for n in range(10)]
    touch(tmp_path, [*paths, "cat/.ipynb_checkpoints/3-checkpoint.jpg"])
    evaluation = evaluate(tmp_path, {"pred": [0] * 11 + [1] * 9 + [0]})
    assert "cat/.ipynb_checkpoints/3-checkpoint.jpg" in finding(evaluation, "hidden-images").message
    assert [each["score"] for each in evaluation.classes] == [1, 0.9]


@pytest.mark.parametrize(
    "folders",
    [
        ("JPEGImages", "SegmentationClass", "SegmentationObject"),
        ("images", "groundtruth"),
        ("gtFine/val/aachen", "gtFine/val/bonn", "leftImg8bit/val/aachen", "leftImg8bit/val/bonn"),
        ("train/seq1/img1", "train/seq2/img1"),
    ],
)
def test_images_beside_their_masks_are_not_classes(tmp_path, folders):
    touch(tmp_path, [f"{folder}/{n}.png" for folder in folders for n in range(3)])
    with pytest.raises(InspectorError, match="No dataset was recognised in"):
        open_devkit(tmp_path)


@pytest.mark.parametrize("classes", [("paintings", "photos"), ("cases", "frames", "lenses")])
def test_classes_may_be_called_as_folders_of_images_are(tmp_path, classes):
    touch(tmp_path, [f"{name}/{n}.jpg" for name in classes for n in range(3)])
    evaluation = evaluate(tmp_path, {"pred": np.repeat(classes, 3)})
    assert tuple(each["name"] for each in evaluation.classes) == classes


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_zip_may_hold_utf8_names_without_saying_so(tmp_path, form):
    paths = [f"{name}/{n}é.jpg" for name in ("Bär", "猫") for n in range(3)]
    stored = [unicodedata.normalize(form, each).encode() for each in paths]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for at, name in enumerate(stored):
            archive.writestr(f"{at}".rjust(len(name), "~"), b"")
    packed = content.getvalue()
    for at, name in enumerate(stored):
        packed = packed.replace(f"{at}".rjust(len(name), "~").encode(), name)
    (tmp_path / "val.zip").write_bytes(packed)
    evaluation = evaluate(tmp_path / "val.zip", {"file": paths, "pred": ["Bär"] * 4 + ["猫"] * 2})
    assert (evaluation.ready, evaluation.metrics["top1_error"]) == (True, pytest.approx(1 / 6))


@pytest.mark.parametrize("into_header", [0, 100])
def test_a_tar_that_is_truncated_between_members_is_damaged(tmp_path, into_header):
    root = touch(tmp_path / "val", [f"{name}/{n}.jpg" for name in "abc" for n in range(3)])
    with tarfile.open(tmp_path / "whole.tar", "w") as archive:
        archive.add(root, "val")
    with tarfile.open(tmp_path / "whole.tar") as archive:
        end = archive.getmember("val/c").offset + into_header
    (tmp_path / "truncated.tar").write_bytes((tmp_path / "whole.tar").read_bytes()[:end])
    assert open_devkit(tmp_path / "whole.tar").title == "ImageFolder dataset"
    with pytest.raises(InspectorError, match="damaged or truncated"):
        open_devkit(tmp_path / "truncated.tar")


def test_a_line_of_the_blacklist_that_is_skipped_is_reported(tmp_path, write):
    gt = {f"image_{n}": [(1, 0, 0, 50, 50)] for n in range(3)}
    root = kits.write_task(tmp_path / "kit", "clsloc", gt, 2, blacklist=["n/a", "2"])
    evaluation = evaluate(root, write([(1, 0, 0, 50, 50)] * 3), task="loc")
    assert "Line 1 of" in finding(evaluation, "ground-truth-fault").message


def test_a_coco_key_keeps_the_first_class_of_ids_from_zero(kit, write, tmp_path):
    rows, dataset = kit.rows("det"), evaluate(kit.root, write(kit.rows("det"))).dataset
    key = {
        "images": [
            {"id": 900 + n, "file_name": f"{e}.JPEG"} for n, e in enumerate(kit.gt["det"], 1)
        ],
        "categories": [{"id": n, "name": e} for n, e in enumerate(dataset.classes.keys, 1)],
    }
    results = [
        {"image_id": 900 + i, "category_id": c - 1, "score": s, "bbox": [x, y, x2 - x, y2 - y]}
        for i, c, s, x, y, x2, y2 in rows
    ]
    files = save_json(tmp_path / "results.json", results), save_json(tmp_path / "key.json", key)
    evaluation = evaluate(kit.root, files[0], data=files[1])
    assert "ids-from-zero" in codes(evaluation)
    assert evaluation.metrics == pytest.approx(evaluate(kit.root, write(rows)).metrics)


def test_ground_truth_relations_may_lie_in_one_file(tmp_path):
    gt, results = relations.generate(tmp_path / "kit")
    file = save_json(tmp_path / "gt.json", gt)
    evaluation = evaluate(file, save_json(tmp_path / "out.json", {"results": results}))
    assert evaluation.ready
    assert evaluation.metrics == pytest.approx(relations.plain_scores(gt, results)[0])


def test_a_duration_in_decimals_is_an_error_that_fix_repairs(tmp_path, copy_of):
    _, results = relations.generate(tmp_path / "kit")
    first = next(iter(results.values()))[0]
    first["duration"] = np.array(first["duration"], float).tolist()
    evaluation = evaluate(tmp_path / "kit", save_json(tmp_path / "out.json", {"results": results}))
    assert (codes(evaluation), finding(evaluation, "decimal-id").count) == ({"decimal-id"}, 1)
    written = json.loads(copy_of(evaluation).path.read_text())["results"]
    assert {type(end) for each in written.values() for end in each[0]["duration"]} == {int}
