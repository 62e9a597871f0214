import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.protocols import PROTOCOLS
from ilsvrc_core.metrics.scoring import Scorer

NAMES = [
    *("ap", "ap50", "ap75", "ap_small", "ap_medium", "ap_large"),
    *("ar1", "ar10", "ar100", "ar_small", "ar_medium", "ar_large"),
]
SQUARE, ELSEWHERE = (0, 0, 9, 9), (50, 50, 59, 59)


def score(predicted, gt, class_count=1):
    """Return the COCO metrics. Rows are (image, label, *corners); predictions add a confidence."""
    predicted, gt = np.reshape(predicted, (-1, 7)), np.reshape(gt, (-1, 6))
    image, label = predicted[:, :2].T.astype(np.int32)
    boxes = Boxes.from_rows(predicted[:, 2:6])
    detections = Objects(image, label, predicted[:, 6] * 1.0, boxes, np.arange(len(image)))
    objects = Objects.ground_truth(*gt[:, :2].T.astype(np.int32), Boxes.from_rows(gt[:, 2:]))
    return Scorer(detections, objects, PROTOCOLS["coco"], class_count, image).scores()[0]


def as_coco(rows, class_count):
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(4)],
        "categories": [{"id": label} for label in range(class_count)],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": label,
                "bbox": [xmin, ymin, xmax - xmin + 1, ymax - ymin + 1],
                "area": (xmax - xmin + 1) * (ymax - ymin + 1),
                "iscrowd": 0,
                "score": sum(confidence),
            }
            for number, (image, label, xmin, ymin, xmax, ymax, *confidence) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco


def random_rows(random, count, images, classes, sides):
    # A coarse grid gives tied overlaps, and areas exactly on the borders between sizes.
    corner = random.integers(0, 3, (count, 2)) * 8
    far = corner + random.choice(sides, (count, 2)) - 1
    return np.c_[random.integers(0, images, count), random.integers(0, classes, count), corner, far]


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_pycocotools(seed):
    random = np.random.default_rng(seed)
    sides = [24, 32, 40, 88, 96, 104] if seed % 3 else [24, 32, 40]
    gt = random_rows(random, 40, 3, 2, sides)
    gt = gt[np.argsort(gt[:, 0], kind="stable")]
    count = 1300 if seed < 2 else 150
    predicted = random_rows(random, count, 4, 3, [-8, *sides])
    predicted = np.c_[predicted, random.integers(0, 9, count)]

    reference = COCOeval(as_coco(gt.tolist(), 3), as_coco(predicted.tolist(), 3), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    stats = np.where(reference.stats < 0, np.nan, reference.stats)
    expected = {f"coco_{name}": value for name, value in zip(NAMES, stats, strict=True)}
    assert score(predicted, gt, 3) == pytest.approx(expected, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(("ahead", "recall"), [(99, 1), (100, 0)])
def test_only_a_hundred_detections_count_in_an_image_and_class(ahead, recall):
    scores = score([(0, 0, *ELSEWHERE, 2)] * ahead + [(0, 0, *SQUARE, 1)], [(0, 0, *SQUARE)])
    assert (scores["coco_ar10"], scores["coco_ar100"]) == (0, recall)
    assert scores["coco_ap"] == pytest.approx(recall / 100)


def test_no_detections_score_zero_where_there_is_ground_truth():
    scores = score([], [(0, 0, *SQUARE)])
    assert scores["coco_ap"] == scores["coco_ar_small"] == 0
    assert np.isnan(scores["coco_ap_large"])


@pytest.mark.parametrize("predicted", [[], [(0, 0, *SQUARE, 1)]])
def test_nothing_is_defined_without_ground_truth(predicted):
    assert np.isnan(list(score(predicted, []).values())).all()
