"""`--split` takes any split that the dataset has."""

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate
from tests.support import kits
from tests.support.coco import generate, pycocotools_scores, save_json, without


@pytest.fixture
def coco(tmp_path):
    """Five splits that share their image ids, with the AP of one file of results on each."""
    results, scores = without("segmentation", generate(0)[1]), {}
    for step, name in enumerate(("train2017", "val2017", "test", "trainval", "holdout"), 1):
        gt = generate(0)[0]
        gt["annotations"] = gt["annotations"][::step]
        save_json(tmp_path / f"coco/annotations/instances_{name}.json", gt)
        scores[name] = pycocotools_scores(gt, results, "bbox")[0][0]
    return tmp_path / "coco", save_json(tmp_path / "results.json", results), scores


@pytest.mark.parametrize(
    ("asked", "file", "reported"),
    [
        ("train", "train2017", "train"),
        ("val", "val2017", "val"),
        ("val2017", "val2017", "val"),
        ("test", "test", "test"),
        ("trainval", "trainval", "trainval"),
        ("holdout", "holdout", "val"),
    ],
)
def test_a_split_chooses_its_annotation_file(coco, ilsvrc, tmp_path, asked, file, reported):
    *files, scores = coco
    for command in (["score"], ["fix", "-o", tmp_path / "copy.json"]):
        answer = ilsvrc(*command, *files, "--split", asked, "--json")[1]
        assert answer["split"] == reported
        assert answer["metrics"]["coco_ap"] == pytest.approx(scores[file], abs=1e-12)


def test_an_unknown_split_is_refused_with_those_that_there_are(coco):
    with pytest.raises(InspectorError, match=r"no split called 'dev'\. It has .*train"):
        evaluate(*coco[:2], split="dev")


def test_a_split_that_contradicts_the_named_annotations_is_refused(coco):
    with pytest.raises(InspectorError, match="no split called 'train'"):
        evaluate(*coco[:2], split="train", truth="val2017")


@pytest.mark.parametrize(
    ("asked", "error"), [("train", 0), ("valid", 1), ("val", 1), ("test", 0.5)]
)
def test_a_split_chooses_its_class_folders(tmp_path, asked, error):
    folders = {"train": ("cat", "dog"), "valid": ("dog", "cat"), "test": ("cat", "cat")}
    for split, classes in folders.items():
        (tmp_path / split / "dog").mkdir(parents=True)
        for name, own in zip(("a.jpg", "b.jpg"), classes, strict=True):
            (tmp_path / split / own).mkdir(exist_ok=True)
            Image.new("RGB", (4, 4)).save(tmp_path / split / own / name)
    Image.new("RGB", (4, 4)).save(tmp_path / "test/dog/c.jpg")
    predictions = {"images": ["a.jpg", "b.jpg"], "labels": ["cat", "dog"]}
    found = evaluate(tmp_path, predictions, split=asked, as_written=True)
    assert (found.split, found.metrics["top1_error"]) == (asked[:5].replace("valid", "val"), error)


@pytest.mark.parametrize(
    ("split", "folder"),
    [("val2", "val"), ("val-small", "val"), ("train", "train/part_0"), ("trainval", "train")],
)
def test_any_list_in_a_devkits_image_sets_is_a_split(tmp_path, write, split, folder):
    val = {f"val_{at}": [(1, 10, 10, 90, 90)] for at in range(3)}
    root = kits.write_task(tmp_path / "kit", "det", val, 2)
    kits.put(root / f"ImageSets/DET/{split}.txt", ["other_0 1", "other_1 2"])
    for at in range(2):
        xml = kits.annotation([(2, 100 * at, 0, 100 * at + 80, 80)], (500, 375))
        kits.put(root / f"Annotations/DET/{folder}/other_{at}.xml", [xml])
    found = evaluate(root, write([(1, 2, 0.9, 0, 0, 80, 80)]), split=split)
    assert (found.split, found.metrics["map"]) == (split, 0.5)
    assert np.isnan(found.result.class_scores[0])


def test_like_needs_no_choice_among_annotations_that_list_its_images(coco):
    folder, results, scores = coco
    save_json(folder / "annotations/instances_val2014.json", generate(0)[0])
    found = evaluate(folder, results, truth="val2017", like=results)
    assert found.metrics["coco_ap"] == pytest.approx(scores["val2017"], abs=1e-12)
