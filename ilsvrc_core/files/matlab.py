"""Read the MATLAB .mat files of the ILSVRC devkits and of FGFA."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.cache import Arrays, cached, pack_texts
from ilsvrc_core.support.errors import InspectorError, ParseError, reason
from ilsvrc_core.support.parallel import process_map
from ilsvrc_core.support.progress import report

Extract = Callable[[dict[str, Any]], Arrays]


def read_synsets(file: Entry) -> Arrays:
    """Read synset `ids`, `wnids`, `names` and any `heights`, sorted by id.

    `parent` and `child` hold the ids at the two ends of each edge of the hierarchy.
    """
    return _read(file, _synsets)


def read_box_cache(file: Entry) -> Arrays:
    """Read a devkit's ground truth: `ids` and `counts` per image, `labels` and (n, 4) `boxes`."""
    return _read(file, _box_cache)


def read_motion(file: Entry) -> Arrays:
    """Read FGFA's motion IoUs: `counts` per frame and `motion` per ground-truth box."""
    return _read(file, _motion)


def _read(file: Entry, extract: Extract) -> Arrays:
    def build() -> Arrays:
        # Use a worker process: SciPy can crash on a damaged file, and it holds the GIL.
        waiting = partial(report, f"Reading {file.name}")
        waiting()
        request = extract.__name__, file.read()
        try:
            (arrays,) = process_map(parse, [request], waiting)
        except ParseError as error:
            raise InspectorError(
                f"{file} is damaged or not the expected MATLAB file: {reason(error)}."
            ) from None
        return arrays

    return cached("mat", [file.stamp, extract.__name__.encode()], build)


def parse(request: tuple[str, bytes]) -> Arrays:
    """Extract arrays from a .mat file, given the extracting function's name and the content."""
    from scipy.io import loadmat

    name, content = request
    extract = {each.__name__: each for each in (_synsets, _box_cache, _motion)}[name]
    try:
        with np.errstate(all="raise"):
            return extract(loadmat(io.BytesIO(content)))
    except KeyError as error:
        raise ParseError(f"it has no {error}") from None
    except Exception as error:  # SciPy raises many exception types for damaged files.
        raise ParseError(reason(error)) from None


def _synsets(variables: dict[str, Any]) -> Arrays:
    synsets = variables["synsets"].ravel()
    fields = synsets.dtype.names
    id_fields = [field for field in fields if field.endswith("_ID")]
    if not id_fields or not len(synsets):
        raise KeyError("class ids")
    ids = np.array([int(cell.item()) for cell in synsets[id_fields[0]]], np.int64)
    synsets, ids = synsets[np.argsort(ids)], np.sort(ids)
    names = synsets["words" if "words" in fields else "name"]
    children = [cell.ravel() for cell in synsets["children"]] if "children" in fields else []
    heights = synsets["wordnet_height"] if "wordnet_height" in fields else []
    return {
        "ids": ids,
        "wnids": pack_texts(cell.item() for cell in synsets["WNID"]),
        "names": pack_texts(cell.item() for cell in names),
        "heights": np.array([int(cell.item()) for cell in heights], np.int64),
        "parent": np.repeat(ids[: len(children)], [len(cell) for cell in children] or 0),
        "child": np.concatenate([[], *children]).astype(np.int64),
    }


def _box_cache(variables: dict[str, Any]) -> Arrays:
    if "rec" in variables:
        images = [cell.ravel() for cell in variables["rec"].ravel()["objects"]]
        objects = [each for image in images for each in image]
        ids = np.arange(1, len(images) + 1)
        labels = [each["label"].ravel() for each in objects]
        boxes = [each["bbox"].reshape(1, 4) for each in objects]
    else:
        ids = variables["gt_img_ids"].ravel()
        images = labels = [cell.ravel() for cell in variables["gt_obj_labels"].ravel()]
        boxes = [cell.reshape(4, -1).T for cell in variables["gt_obj_bboxes"].ravel()]
    if len(ids) != len(images) or list(map(len, labels)) != list(map(len, boxes)):
        raise ValueError("its numbers of images, labels and boxes do not match")
    return {
        "ids": ids.astype(np.int64),
        "counts": np.array(list(map(len, images)), np.int64),
        "labels": np.concatenate([[], *labels]).astype(np.int64),
        "boxes": np.concatenate([np.empty((0, 4)), *boxes]).astype(np.float64),
    }


def _motion(variables: dict[str, Any]) -> Arrays:
    frames = [cell.ravel() for cell in variables["motion_iou"].ravel()]
    return {"counts": np.array(list(map(len, frames))), "motion": np.concatenate([[], *frames])}
