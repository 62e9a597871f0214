"""COCO annotation files."""

import gzip
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.gt_edits import BoxChange
from ilsvrc_core.datasets.parts import GT_BOXES, GT_INSTANCE_MASKS
from ilsvrc_core.exports.datasets.converting import (
    NamedImage,
    add_images,
    lost_of_boxes,
    named_images,
    plain_number,
)
from ilsvrc_core.exports.datasets.file_tree import FileTree, safe_name
from ilsvrc_core.exports.datasets.revision import Revision
from ilsvrc_core.files.coco_annotations import Document, read_document, work_on_text
from ilsvrc_core.formats.coco.dataset import CocoDataset
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.cache import Arrays
from ilsvrc_core.support.wording import counted, when

_INDENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{\r?\n([ \t]*)")


def patch(revisions: Sequence[Revision[CocoDataset]], tree: FileTree) -> None:
    """Plan the annotation files with their corrections, and their images."""
    is_in_subfolder = not tree.is_whole and "annotation" in tree.top.name.lower()
    tree.start_from(tree.top.parent if is_in_subfolder else tree.top)
    for revision in revisions:
        dataset = revision.dataset
        path = tree.keep(dataset.file, dataset.file.name)
        tree.annotation_files[path] = bool(revision.box_changes) or revision.kept is not None
        if tree.annotation_files[path]:
            tree.files[path] = partial(_patched_file, revision)
        for image, file in revision.image_files():
            tree.keep_image(dataset, image, file)
    tree.notes += _about_masks([e for e in revisions if e.dataset.has(GT_INSTANCE_MASKS)])


def _about_masks(revisions: Sequence[Revision[Dataset]]) -> Iterator[str]:
    changes = [e for revision in revisions for each in revision.box_changes.values() for e in each]
    drawn = [each.row != NONE for each in changes if each.box and each.label != NONE]
    if count := sum(drawn):
        yield (
            f"The mask of a redrawn box is kept as it was, and may no longer fit "
            f"({counted(count, 'box', 'boxes')}). Its area becomes that of the new box."
        )
    if count := len(drawn) - sum(drawn):
        yield f"An added box gets its rectangle as its mask ({counted(count, 'box', 'boxes')})."


def _patched_file(revision: Revision[CocoDataset]) -> bytes:
    changes = [tuple(e) for each in revision.box_changes.values() for e in each]
    kept = None if revision.kept is None else revision.images
    file = revision.dataset.file
    text = work_on_text(file, patch_text, changes, kept)["text"].tobytes()
    return gzip.compress(text, mtime=0) if file.name.lower().endswith(".gz") else text


def patch_text(job: tuple[bytes, list[Any], list[int] | None]) -> Arrays:
    """Change an annotation file. `job` is its text, the `BoxChange`s and any kept images."""
    content, changes, kept = job
    document, removed = read_document(content), set()
    whole, has_masks = document.whole, any(each.get("segmentation") for each in document.objects)
    new_ids = _unused_ids(annotations := whole.get("annotations") or [])
    for change in map(BoxChange._make, changes):
        if change.row == NONE:
            annotations.append(_added(document, change, next(new_ids), has_masks=has_masks))
        elif change.label == NONE:
            removed.add(id(document.objects[change.row]))
        else:
            _change(document, change)
    if kept is not None:
        images, positions = {id(document.images[each]) for each in kept}, set(kept)
        whole["images"] = [each for each in whole["images"] if id(each) in images]
        listed = zip(document.objects, document.image, strict=True)
        objects = {id(each) for each, image in listed if image in positions}
        first_added = len(annotations) - sum(each[1] == NONE for each in changes)
        removed |= set(map(id, annotations[:first_added])) - objects
    whole["annotations"] = [each for each in annotations if id(each) not in removed]
    indent = found[1].decode() if (found := _INDENT.match(content)) else None
    separators = None if indent is not None or b'": ' in content[:1000] else (",", ":")
    text = json.dumps(whole, ensure_ascii=content.isascii(), indent=indent, separators=separators)
    return {"text": np.frombuffer(text.encode(errors="backslashreplace"), np.uint8)}


def _unused_ids(annotations: Sequence[Any]) -> Iterator[int | str]:
    """Yield ids above all others. They are strings if the file's are."""
    ids = [each.get("id") for each in annotations]
    number = max((int(e) for e in ids if str(e).isdecimal() or isinstance(e, float)), default=0)
    while True:
        number += 1
        yield str(number) if ids and isinstance(ids[0], str) else number


def _shape(box: Corners) -> dict[str, Any]:
    x, y, width, height = box[0], box[1], box[2] - box[0] + 1, box[3] - box[1] + 1
    bbox = list(map(plain_number, (x, y, width, height)))
    return {"bbox": bbox, "area": plain_number(width * height)}


def _change(document: Document, change: BoxChange) -> None:
    record = document.objects[change.row]
    if change.label != document.label[change.row]:
        record["category_id"] = document.categories[change.label]["id"]
    if change.box:
        record |= _shape(change.box) | ({"iscrowd": 0} if record.get("iscrowd") else {})


def _added(document: Document, change: BoxChange, id_: int | str, *, has_masks: bool) -> Any:
    assert change.box is not None
    record = {
        "id": id_,
        "image_id": document.images[change.image]["id"],
        "category_id": document.categories[change.label]["id"],
        **_shape(change.box),
        "iscrowd": 0,
    }
    left, top = record["bbox"][:2]
    right, bottom = (plain_number(side + 1) for side in change.box[2:])
    outline = [left, top, right, top, right, bottom, left, bottom]
    record |= {"segmentation": [outline]} if has_masks else {}
    # pycocotools reads these of every annotation when it scores keypoints.
    if count := len(document.categories[change.label].get("keypoints") or ()):
        record |= {"keypoints": [0] * 3 * count, "num_keypoints": 0}
    return record


def convert(revisions: Sequence[Revision[Dataset]], tree: FileTree) -> None:
    """Plan annotations/instances_SPLIT.json and a folder of images for each split."""
    for revision in revisions:
        split, images = safe_name(revision.dataset.split), named_images(revision)
        path = f"annotations/instances_{split}.json"
        tree.files[path], tree.annotation_files[path] = partial(_new_file, revision, images), True
        add_images(tree, split, images)
    count = sum(int(each.corrected.load(GT_BOXES).is_difficult.sum()) for each in revisions)
    lost = (
        f"COCO has no difficult objects. They get iscrowd 1, so they still need not be found "
        f"({counted(count, 'object')})."
    )
    tree.notes += [*when(count, [lost]), *lost_of_boxes(revisions, "COCO", ["coco"], turns=False)]


def _new_file(revision: Revision[Dataset], images: Sequence[NamedImage]) -> bytes:
    dataset, gt = revision.dataset, revision.corrected.load(GT_BOXES)
    image_ids, class_ids = dataset.images.indices.tolist(), dataset.classes.ids.tolist()
    sizes = dataset.sizes.tolist()
    rows = [row for each in images for row in gt.rows_of(each.image)]
    document = {
        "info": {},
        "licenses": [],
        "images": [
            {"id": image_ids[at], "file_name": name, "width": sizes[at][0], "height": sizes[at][1]}
            for at, name, _ in images
        ],
        "annotations": [
            {
                # pycocotools never credits a match with the id 0.
                "id": number,
                "image_id": image_ids[gt.image[row]],
                "category_id": class_ids[gt.label[row]],
                **_shape(gt.boxes.corners(row)),
                "iscrowd": int(gt.is_optional[row]),
            }
            for number, row in enumerate(rows, 1)
        ],
        "categories": [
            {"id": id_, "name": name}
            for id_, name in zip(class_ids, dataset.classes.names, strict=True)
        ],
    }
    # Unlike `json.dumps`, this does not hold the GIL, so the window stays responsive.
    return "".join(json.JSONEncoder().iterencode(document)).encode()
