"""Writes the demo's class-folder and COCO datasets, and their predictions, from drawn scenes."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ilsvrc_core.data.run_lengths import RunLengths, encoded
from ilsvrc_core.demo.catalogue import CLSLOC_CLASSES, DET_CLASSES, KINDS
from ilsvrc_core.demo.models import MODELS, detections, ranked_labels
from ilsvrc_core.demo.prediction_files import prepared, save_image
from ilsvrc_core.demo.scenes import Scene
from ilsvrc_core.support.arrays import Flags

# The ids have gaps, like the real COCO category ids.
_COCO_IDS = {name: 1 + place + place // 4 for place, name in enumerate(KINDS)}


def write_class_folders(folder: Path, portraits: Sequence[Scene]) -> None:
    """Write a folder of images for each class, and each model's logits in ImageFolder order."""
    classes, names = sorted(CLSLOC_CLASSES), []
    portraits = sorted(portraits, key=lambda scene: scene.objects[0].kind)
    for number, scene in enumerate(portraits):
        names.append(f"{scene.objects[0].kind}/{number:03d}.jpg")
        save_image(scene.image, folder / "class-folders/val" / names[-1])
    for model in MODELS:
        rng = Random(f"logits{model.suffix}")
        logits = np.zeros((len(names), len(classes)), np.float32)
        for row, scene in zip(logits, portraits, strict=True):
            top5 = [
                CLSLOC_CLASSES[int(e[0]) - 1] for e in ranked_labels(model, scene.annotation, rng)
            ]
            lead = rng.uniform(1, 5) if top5[0] == scene.objects[0].kind else rng.uniform(0.1, 3)
            row[list(map(classes.index, top5))] = 3 + lead, 3, 2, 1.4, 1
        with ZipFile(prepared(folder / f"submissions/logits{model.suffix}.npz"), "w") as archive:
            # Unlike `numpy.savez`, ZipInfo uses a fixed date, so the file is reproducible.
            for key, array in (("images", np.array(names)), ("logits", logits)):
                with archive.open(ZipInfo(f"{key}.npy"), "w") as file:
                    np.save(file, array)


def write_coco(folder: Path, drawn: Sequence[Scene]) -> None:
    """Write a COCO annotation file, its images, and each model's predicted boxes and masks."""
    images = []
    annotations: list[dict[str, Any]] = []
    for number, scene in enumerate(drawn):
        name = f"{_image_id(number):012d}.jpg"
        save_image(scene.image, folder / "coco/val2017" / name)
        width, height = scene.image.size
        images.append(
            {"id": _image_id(number), "file_name": name, "width": width, "height": height}
        )
        for owner, (kind, _, _) in enumerate(scene.objects, 1):
            pixels = np.asarray(scene.owners) == owner
            annotations.append(
                _record(number, kind, pixels)
                | {"id": len(annotations) + 1, "area": int(pixels.sum())}
                | {"iscrowd": int(number % 6 == 2 and owner == 1)}
            )
    categories = [{"id": id_, "name": name.replace("_", " ")} for name, id_ in _COCO_IDS.items()]
    gt = {"images": images, "annotations": annotations, "categories": categories}
    prepared(folder / "coco/annotations/instances_val2017.json").write_text(json.dumps(gt))

    gt_by_image = [scene.annotation for scene in drawn]
    for model in MODELS:
        masks = []
        for index, label, score, *box in detections(
            model, gt_by_image, DET_CLASSES, Random(f"coco{model.suffix}")
        ):
            pixels = _predicted_mask(drawn[int(index) - 1], list(map(int, box)))
            masks.append(
                _record(int(index) - 1, DET_CLASSES[int(label) - 1], pixels)
                | {"score": float(score)}
            )
        boxes = [{key: each[key] for key in each if key != "segmentation"} for each in masks]
        for task, records in (("box", boxes), ("mask", masks)):
            (folder / f"submissions/coco-{task}{model.suffix}.json").write_text(json.dumps(records))


def _image_id(number: int) -> int:
    return 139 + 146 * number


def _record(number: int, kind: str, pixels: Flags) -> dict[str, Any]:
    mask = encoded(pixels)
    return {
        "image_id": _image_id(number),
        "category_id": _COCO_IDS[kind],
        "bbox": RunLengths.of([mask]).tight_boxes()[0].tolist(),
        "segmentation": mask | {"counts": mask["counts"].decode()},
    }


def _predicted_mask(scene: Scene, box: Sequence[int]) -> Flags:
    """Return a simulated mask for a box: its main object, blurred, or an ellipse if it has none."""
    left, top, right, bottom = box
    inside = np.asarray(scene.owners)[top : bottom + 1, left : right + 1]
    counts, mask = np.bincount(inside.ravel())[1:], Image.new("L", scene.image.size)
    if counts.any() and counts.max() > inside.size / 12:
        mask.paste(255, (left, top), Image.fromarray(inside == counts.argmax() + 1))
    else:
        ImageDraw.Draw(mask).ellipse(box, 255)
    return np.asarray(mask.filter(ImageFilter.BoxBlur(3))) > 100
