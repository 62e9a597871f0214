"""Error types and their gains are TIDE's, as hotcoco implements them."""

from collections import Counter

import numpy as np
import pytest

from ilsvrc_core import evaluate
from tests.support.coco import CLASS_IDS, generate, save_json, without
from tests.support.tide import counts_and_gains, tide_by_hotcoco


def confused_files(folder, seed, iou_type):
    gt, results = generate(seed, crowds=0, per_image=6)
    random = np.random.default_rng(seed)
    for each in results:
        if random.random() < 0.3:
            each["category_id"] = int(random.choice(CLASS_IDS))
    results = without("segmentation" if iou_type == "bbox" else "bbox", results)
    return save_json(folder / "truth.json", gt), save_json(folder / "results.json", results)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.parametrize("seed", range(4))
def test_counts_and_gains_are_those_of_hotcoco(tmp_path, ilsvrc, seed, iou_type):
    files = confused_files(tmp_path, seed, iou_type)
    answer = ilsvrc("failures", *files, "--as-written", "--json")[1]
    assert counts_and_gains(answer) == tide_by_hotcoco(*files, iou_type)


def test_a_confusion_is_a_share_of_the_ground_truth_objects(tmp_path):
    images = [{"id": n, "width": 99, "height": 99, "file_name": f"{n}.jpg"} for n in range(1, 5)]
    box = {"bbox": [10, 10, 40, 40], "area": 1600}
    sheep = [{"id": n, "image_id": n, "category_id": 1, **box} for n in range(1, 5)]
    categories = [{"id": 1, "name": "sheep"}, {"id": 2, "name": "cow"}]
    gt = {"images": images, "annotations": sheep, "categories": categories}
    # The first sheep is found and also predicted as cow. The second is predicted as cow 3 times.
    predicted = [(1, 1, 0.9), (1, 2, 0.8), (2, 2, 0.7), (2, 2, 0.6), (2, 2, 0.5)]
    results = [{"image_id": i, "category_id": c, "score": s, **box} for i, c, s in predicted]
    analysis = evaluate(save_json(tmp_path / "truth.json", gt), results).analysis
    (pair,) = analysis.to_json()["confused"]
    assert pair == {"truth": "sheep", "predicted": "cow", "count": 1, "rate": 0.25}
    assert analysis.confusion[0].tolist() == [1, 1, 2]


def test_every_object_appears_once_in_the_confusion_matrix(tmp_path):
    gt, results = confused_files(tmp_path, 0, "bbox")
    objects = Counter(
        each["category_id"] for each in generate(0, crowds=0, per_image=6)[0]["annotations"]
    )
    confusion = evaluate(gt, results, as_written=True).analysis.confusion
    assert confusion[:-1].sum(axis=1).tolist() == [objects[each] for each in CLASS_IDS]
