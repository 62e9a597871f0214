import gzip
import json

import pytest

from ilsvrc_core import evaluate, open_devkit
from tests.support.coco import save_json, without


@pytest.mark.parametrize("number", range(8))
def test_pycocotools_cases(data, number, tmp_path):
    case = json.loads((data / "coco/expected.json").read_text())[number]
    predictions = data / "coco" / case["results"]
    if case["bbox_key_removed"]:
        predictions = save_json(
            tmp_path / "masks.json", without("bbox", json.loads(predictions.read_text()))
        )
    task = {"bbox": "coco-box", "segm": "coco-mask"}[case["iou_type"]]
    found = evaluate(data / "coco" / case["truth"], predictions, task=task)
    assert found.ready
    assert found.metrics == pytest.approx(case["metrics"], abs=1e-9)
    by_class = {str(each["id"]): each["score"] for each in found.classes}
    assert by_class == pytest.approx(case["class_ap"], abs=1e-9)


@pytest.mark.parametrize("first", [0, 1])
def test_detr_with_classes_by_their_place(data, first):
    dataset = open_devkit(data / "coco/tiny-val2017")
    records = json.loads((dataset.path / "detr-resnet-50-bbox.json").read_text())
    valid = evaluate(dataset, records)
    assert valid.dataset.image_files.present.all()
    ids = valid.dataset.classes.ids.tolist()
    found = evaluate(
        dataset, [e | {"category_id": ids.index(e["category_id"]) + first} for e in records]
    )
    assert (found.ready, found.converted, found.metrics) == (False, True, valid.metrics)


def test_real_vid_annotations_are_ground_truth_and_a_dataset(data):
    gt_file = data / "variants/vid-as-coco.json.gz"
    gt = json.loads(gzip.decompress(gt_file.read_bytes()))["annotations"]
    records = [e | {"score": 1 - e["id"] / 1e5} for e in gt]
    on_devkit = evaluate(data / "ILSVRC", records, data=gt_file, only=gt_file)
    assert on_devkit.task == "vid"
    assert on_devkit.metrics["map"] > 0.999
    alone = evaluate(gt_file, records)
    assert (alone.task, alone.metrics["coco_ap"]) == ("coco-box", pytest.approx(1))
    assert "id 0" in " ".join(alone.notes)
