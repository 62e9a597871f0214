"""Real YOLO and Pascal VOC files, against Ultralytics, pycocotools and the VOC devkits."""

import json

import pytest

from ilsvrc_core import evaluate, open_devkit

RULES = {"8.4.190": "ultralytics", "8.4.175": "ultralytics-8.4.175", "8.4.36": "ultralytics-8.4.36"}


def expected(folder):
    return json.loads((folder / "expected.json").read_text("utf-8"))


def class_scores(evaluation):
    return {each["name"]: each["score"] for each in evaluation.classes if each["score"] is not None}


@pytest.mark.parametrize("number", range(9))
def test_yolo_runs(data, number):
    folder = data / "yolo"
    case = expected(folder)["cases"][number]
    dataset = open_devkit(folder / case["dataset"], folder / "coco50/images")
    task = "det" if case["iou_type"] == "bbox" else None

    def under(protocol):
        return evaluate(dataset, folder / case["predictions"], task=task, protocol=protocol)

    own = under(None)
    assert (own.ready, own.converted, own.protocol) == (True, False, "ultralytics")
    assert len(own.result.detections) == case["rows"]
    for version, protocol in RULES.items():
        evaluation, wanted = under(protocol), case["ultralytics"][version]
        assert evaluation.metrics == pytest.approx(
            {key: wanted[key] for key in ("map50", "map50_95")}, abs=1e-6
        )
        assert class_scores(evaluation) == pytest.approx(wanted["class_ap50_95"], abs=1e-6)
    evaluation = under("coco")
    assert evaluation.metrics == pytest.approx(case["coco"]["metrics"], abs=1e-9)
    assert class_scores(evaluation) == pytest.approx(case["coco"]["class_ap"], abs=1e-9)


@pytest.mark.parametrize("name", ["roboflow", "absolute-path", "list-file", "darknet"])
def test_yolo_variants(data, name):
    wanted = expected(data / "yolo")["variants"][name]
    dataset = open_devkit(data / "yolo/variants" / name).datasets[0]
    gt = dataset.gt_as_written()
    assert (list(dataset.classes.names), len(dataset.images)) == (
        wanted["names"],
        len(wanted["images"]),
    )
    for each in wanted["images"]:
        image = dataset.images.position_of(each["image"])
        rows = gt.where(gt.image == image)
        assert [*dataset.sizes[image], len(rows)] == [each["width"], each["height"], each["boxes"]]
        assert dataset.image_files.read(image).shape[:2] == (each["height"], each["width"])
        assert dataset.classes.names[rows.label[0]] == each["first_class"]
        assert rows.boxes.corners(0) == pytest.approx(each["first_box_xyxy"], abs=0.01)


@pytest.mark.parametrize("predictions", ["VOCdevkit/results/VOC2007/Main", "detection-results"])
@pytest.mark.parametrize(
    ("dataset", "protocol"), [("VOCdevkit", "voc07"), ("VOCdevkit/VOC2007/Annotations", "voc12")]
)
def test_voc(data, predictions, dataset, protocol):
    wanted = expected(data / "voc")
    evaluation = evaluate(data / "voc" / dataset, data / "voc" / predictions)
    assert (evaluation.protocol, evaluation.findings) == (protocol, [])
    assert evaluation.metrics["map"] == pytest.approx(wanted["metrics"][protocol], abs=1e-9)
    assert class_scores(evaluation) == pytest.approx(wanted["class_ap"][protocol], abs=1e-9)


def test_yolo_labels_on_the_coco_annotations_of_the_same_images(data):
    folder = data / "yolo"
    annotations = data / "coco/tiny-val2017"
    evaluation = evaluate(annotations, folder / "runs/val/labels", protocol="ultralytics")
    wanted = expected(folder)["cases"][0]["ultralytics"]["8.4.190"]
    # The labels of the YOLO dataset are rounded to six decimals.
    assert evaluation.metrics["map50_95"] == pytest.approx(wanted["map50_95"], abs=1e-4)
