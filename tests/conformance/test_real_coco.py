import gzip
import json

import pytest

from ilsvrc_core import evaluate, open_devkit
from tests.support.coco import save_json, without


@pytest.mark.parametrize("number", range(8))
def test_pycocotools_cases(data, number, tmp_path):
    case = json.loads((data / "coco/expected.json").read_text())[number]
    entry = data / "coco" / case["results"]
    if case["bbox_key_removed"]:
        entry = save_json(tmp_path / "masks.json", without("bbox", json.loads(entry.read_text())))
    task = {"bbox": "coco-box", "segm": "coco-mask"}[case["iou_type"]]
    found = evaluate(data / "coco" / case["truth"], entry, task=task)
    assert found.ready
    assert found.metrics == pytest.approx(case["metrics"], abs=1e-9)
    by_class = {str(each["id"]): each["score"] for each in found.classes}
    assert by_class == pytest.approx(case["class_ap"], abs=1e-9)


@pytest.mark.parametrize("first", [0, 1])
def test_detr_with_classes_by_their_place(data, first):
    kit = open_devkit(data / "coco/tiny-val2017")
    records = json.loads((kit.path / "detr-resnet-50-bbox.json").read_text())
    valid = evaluate(kit, records)
    assert valid.dataset.image_files.present.all()
    ids = valid.dataset.classes.ids.tolist()
    found = evaluate(
        kit, [e | {"category_id": ids.index(e["category_id"]) + first} for e in records]
    )
    assert (found.ready, found.converted, found.metrics) == (False, True, valid.metrics)


def test_real_vid_annotations_are_a_key_and_a_data_set(data):
    key = data / "variants/vid-as-coco.json.gz"
    gt = json.loads(gzip.decompress(key.read_bytes()))["annotations"]
    records = [e | {"score": 1 - e["id"] / 1e5} for e in gt]
    on_kit = evaluate(data / "ILSVRC", records, data=key, only=key)
    assert on_kit.task == "vid"
    assert on_kit.metrics["map"] > 0.999
    alone = evaluate(key, records)
    assert (alone.task, alone.metrics["coco_ap"]) == ("coco-box", pytest.approx(1))
    assert "id 0" in " ".join(alone.notes)
