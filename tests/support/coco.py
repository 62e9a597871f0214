"""Generated COCO data, and pycocotools' scores for it."""

import contextlib
import copy
import io
import json

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

CLASS_IDS = [1, 2, 3, 5, 8, 9, 11, 14]


def save_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def rle_of(pixels):
    rle = coco_mask.encode(np.asfortranarray(pixels, np.uint8))
    return rle | {"counts": rle["counts"].decode()}


def triangle(box):
    x, y, width, height = box
    return [[x, y, x + width, y + height / 3, x + width / 4, y + height]]


def outline(box, image):
    (rle,) = coco_mask.frPyObjects(triangle(box), image["height"], image["width"])
    return rle | {"counts": rle["counts"].decode()}


def generate(seed=0, image_count=60, *, grid=0.0, crowds=0.1, per_image=4):
    """Return ground truth and results with boxes and masks. A `grid` makes IoUs and scores tie."""
    random = np.random.default_rng(seed)
    classes = CLASS_IDS[:2] if grid else CLASS_IDS

    def snapped(box):
        box = np.maximum(box, [0, 0, 4, 4])
        return (np.ceil(box / grid) * grid if grid else box).round(2).tolist()

    def any_box(image):
        size = np.array([image["width"], image["height"]]) / (2 if grid else 1)
        sides = random.uniform(0.08, 0.6, 2) * size
        return snapped([*random.uniform(0, size - sides), *sides])

    images, annotations, results = [], [], []
    for number in random.permutation(image_count).tolist():
        width, height = random.choice([(320, 240), (200, 300), (300, 180)]).tolist()
        image = {"id": 7 + 13 * number, "width": width, "height": height}
        images.append(image | {"file_name": f"{5000 + number:06d}.jpg"})
        for _ in range(random.integers(1, per_image + 1)):
            box, is_crowd = any_box(image), bool(random.random() < crowds)
            ids = {"image_id": image["id"], "category_id": int(random.choice(classes))}
            area = float(random.choice([box[2] * box[3] / 2, 32**2, 96**2], p=[0.8, 0.1, 0.1]))
            shape = outline(box, image) if is_crowd else triangle(box)
            annotations.append(
                ids
                | {"id": 2**33 + len(annotations), "bbox": box, "area": area}
                | {"iscrowd": int(is_crowd), "segmentation": shape}
            )
            for attempt in range(random.integers(1, 4)):
                near = snapped(
                    box + random.normal(size=4) * (0.04 + 0.08 * attempt) * (box[2:] * 2)
                )
                own = any_box(image) if attempt == 2 else near
                score = round(random.uniform(0.3, 1) / (1 + attempt), 1 if grid else 6)
                results.append(
                    ids | {"bbox": own, "score": score, "segmentation": outline(own, image)}
                )
    categories = [{"id": each, "name": f"class {each}"} for each in CLASS_IDS]
    return {"images": images, "annotations": annotations, "categories": categories}, results


def without(key, records):
    return [{name: value for name, value in each.items() if name != key} for each in records]


def pycocotools_scores(gt, results, iou_type):
    """Return the twelve metrics and each class's AP, with NaN where pycocotools has -1."""
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = {"info": {}} | copy.deepcopy(gt)
        reference.createIndex()
        run = COCOeval(reference, reference.loadRes(copy.deepcopy(results)), iou_type)
        run.evaluate()
        run.accumulate()
        run.summarize()
    by_class = run.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    return [np.where(each < 0, np.nan, each) for each in (run.stats, by_class)]
