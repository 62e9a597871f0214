"""Arrays under the keys images, labels, tracks, scores, boxes and masks, as a submission."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.data.run_lengths import RunLengths, encoded
from ilsvrc_core.files.headers import MOST_LABEL_COLUMNS
from ilsvrc_core.files.npy import StoredArray, row_blocks
from ilsvrc_core.predictions.cells import Cells, as_array, as_cells, with_lists_parsed
from ilsvrc_core.predictions.columns import (
    CORNER_NAMES,
    ClassScores,
    Column,
    ColumnName,
    InstanceColumns,
    Origin,
    PredictionColumns,
    Words,
)
from ilsvrc_core.predictions.masks import MaskInMemory
from ilsvrc_core.support.arrays import LARGEST_EXACT, Array, Ints, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_MOST_GUESSES = 5
_IN_MEMORY = Origin("arrays")

SHAPES_THAT_FIT = (
    "Scores are (images, classes), labels (images,) or (images, guesses), rows of detections "
    "(rows, 7) or (rows, 8), and masks whole numbers of (images, height, width)."
)


def from_arrays(given: Mapping[str, Any]) -> PredictionColumns:
    """Each array has one entry for each row. Without `images`, rows follow the list.

    `labels` and `scores` are (rows,) or (rows, guesses), and `boxes` has one more axis, for the
    corners. Rows may differ in length. `scores` of (rows, classes) needs no labels.
    """
    if {"masks", "labels", "scores"} <= set(given):
        return _of_instance_masks(given)
    if "masks" in given:
        return _of_masks(given)
    arrays = {key: with_lists_parsed(key, value) for key, value in given.items()}
    if "labels" in arrays and set(arrays) <= {"images", "labels"}:
        if _looks_like_masks(arrays["labels"]):
            return _of_masks({"masks" if k == "labels" else k: v for k, v in arrays.items()})
        if _looks_like_class_scores(arrays["labels"]):
            arrays["scores"] = arrays.pop("labels")
    if _has_class_scores(arrays):
        return _of_class_scores(arrays)
    cells = {
        key: as_cells(key, np.asarray(array), (4,) if key == "boxes" else ())
        for key, array in arrays.items()
    }
    _require_equal_rows({key: each.row_count for key, each in cells.items()})
    images, labels = cells.pop("images", None), cells["labels"]
    if images and images.counts is not None and (images.counts == 1).all():
        # torchvision gives each image's id as a tensor of one value.
        images = Cells(images.values)
    if images and images.counts is not None:
        raise InspectorError("images needs one name or index for each row.")
    for key, each in cells.items():
        if not np.array_equal(each.each_row_has, labels.each_row_has):
            raise InspectorError(f"Each row needs as many {key} as it has labels.")
    is_detections = {"scores", "boxes"} <= set(cells) and (
        labels.counts is None or "tracks" in cells or not _could_be_guesses(labels.counts)
    )
    if is_detections:
        return _of_detections(images, cells)
    if "tracks" in cells:
        raise InspectorError("Tracks need scores and boxes, with one of each in a row.")
    return _of_guesses(images, cells)


def from_bare_array(value: Any) -> PredictionColumns:
    """One array without a key: class scores, masks, or the fields of an official text form."""
    array = with_lists_parsed("The array", value)
    if array.ndim == 3 and array.shape[1:] == (_MOST_GUESSES, 5):
        array = np.reshape(array, (len(array), -1))
    if array.ndim > 2 and not _looks_like_masks(array):
        raise InspectorError(f"An array of shape {array.shape} fits no task. {SHAPES_THAT_FIT}")
    is_table = array.ndim == 2 and 1 < array.shape[1] <= MOST_LABEL_COLUMNS
    if is_table and array.dtype.kind in "fiu":
        fields = np.asarray(array)
        # A line begins with an index or a label. Probabilities may be whole too, as 0 and 1.
        head = fields[:1000]
        begins_whole = share(head[:, 0] % 1 == 0) > 0.5 and (head > 1).any()
        # So may scores that are made up or clipped, but most of a row then has one value.
        is_flat = head.dtype.kind == "f" and (
            share(head[:, 0] == 0) > 0.5 or share(np.sort(head)[:, -2] == head.min(axis=1)) > 0.9
        )
        if begins_whole and not (is_flat and head.shape[1] > 2):
            return of_columns([as_column(None, each) for each in fields.T])
        return from_arrays({"scores": fields})
    return from_arrays({"labels": array})


def as_column(name: ColumnName | None, values: Array) -> Column:
    """A column of numbers, words or both. Text that spells a number is that number."""
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) < 2**31:
        return Column(values.astype(np.int32), name)
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) >= LARGEST_EXACT:
        return Column(np.full(len(values), np.nan), name, Words.of(values.astype(str).tolist()))
    if values.dtype.kind in "iuf":
        return Column(np.ascontiguousarray(values, np.float64), name)
    texts = [
        e.decode(errors="replace") if isinstance(e, bytes) else str(e) for e in values.tolist()
    ]
    # A file name may hold bytes that are no UTF-8, which Arrow does not take.
    texts = [each if each.isascii() else each.encode(errors="replace").decode() for each in texts]
    return column_of_words(Words.of(texts), name)


def column_of_words(words: Words, name: ColumnName | None = None) -> Column:
    """A column that has text in every row. Text that spells a number is that number."""
    numbers = words.translate(_number_or_nan)
    if not (is_word := np.isnan(numbers)).any():
        return Column(numbers, name)
    return Column(numbers, name, words if is_word.all() else words.where(is_word))


def _number_or_nan(text: str) -> float:
    try:
        is_exact = not text.isdecimal() or len(text) < 16
        return float(text) if text[-1:].isdigit() and "_" not in text and is_exact else np.nan
    except ValueError:
        return np.nan


def of_columns(columns: list[Column], width: Ints | None = None) -> PredictionColumns:
    """A submission of these columns. `width` is how many of them each row has, if not all."""
    row_count = len(columns[0].values)
    _require_equal_rows({"": row_count})
    width = np.full(row_count, len(columns)) if width is None else width
    return PredictionColumns(_IN_MEMORY, columns, width.astype(np.uint8))


def _require_equal_rows(row_counts: dict[str, int]) -> None:
    if len(set(row_counts.values())) > 1:
        found = listed([f"{key} has {count:,}" for key, count in row_counts.items()], most=6)
        raise InspectorError(f"The arrays must have the same number of rows, but {found}.")
    if 0 in row_counts.values():
        raise InspectorError("There are no rows.")


def _looks_like_masks(array: Array | StoredArray) -> bool:
    if array.dtype == object and array.ndim == 1 and len(array):
        return np.ndim(np.asarray(array)[0]) == 2
    return array.ndim == 3 and array.dtype.kind in "iu"


def _looks_like_class_scores(array: Array | StoredArray) -> bool:
    """Labels are whole, and do not repeat in a row as quantised or one-hot scores do."""
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not len(array):
        return False
    first = next(row_blocks(array))[:100]
    if share(first[np.isfinite(first)] % 1 != 0) > 0.5:
        return True
    return array.shape[1] > MOST_LABEL_COLUMNS and len(set(first[0].tolist())) < array.shape[1]


def _has_class_scores(arrays: Mapping[str, Array | StoredArray]) -> bool:
    if "labels" not in arrays:
        return True
    # Beside a score for every class, labels are the truth or the best few: neither is needed.
    scores, labels = arrays.get("scores"), arrays["labels"]
    if scores is None or scores.ndim != 2 or "boxes" in arrays:
        return False
    return labels.dtype != object and labels.size < scores.size and len(labels) == len(scores)


def _of_class_scores(arrays: Mapping[str, Array | StoredArray]) -> PredictionColumns:
    if "scores" not in arrays or "boxes" in arrays:
        raise InspectorError(f"The arrays hold no labels. {SHAPES_THAT_FIT}")
    scores = arrays["scores"]
    if scores.ndim != 2 or scores.dtype.kind not in "fiu":
        advice = (
            "One score an image fits only a dataset of two classes."
            if scores.ndim == 1 and scores.dtype.kind == "f"
            else "Join batches with numpy.concatenate."
        )
        raise InspectorError(
            f"Without labels, scores are numbers of shape (images, classes), not {scores.shape}. "
            + advice
        )
    columns = _image_columns(arrays, "scores", len(scores))
    width = np.full(len(scores), len(columns), np.uint8)
    return PredictionColumns(_IN_MEMORY, columns, width, class_scores=ClassScores(scores))


def _image_columns(arrays: Mapping[str, Any], key: str, row_count: int) -> list[Column]:
    """The column of images, if there is one, for the rows of the array under `key`."""
    _require_equal_rows({key: row_count})
    if "images" not in arrays:
        return []
    images = as_array("images", arrays["images"])
    if images.ndim != 1:
        raise InspectorError("images needs one name or index for each row.")
    _require_equal_rows({key: row_count, "images": len(images)})
    return [as_column(ColumnName.IMAGE, images)]


def _could_be_guesses(counts: Ints) -> bool:
    """A localizer gives every image the same few boxes, and a detector any number."""
    return bool(counts.min() == counts.max() <= _MOST_GUESSES)


def _of_detections(images: Cells | None, cells: Mapping[str, Cells]) -> PredictionColumns:
    """One box a row, also where each image came with a list of them."""
    counts = cells["labels"].counts
    if images is None and counts is None:
        raise InspectorError("Rows of detections need their images' names or indices, as images.")
    image = np.arange(1, cells["labels"].row_count + 1) if images is None else images.values
    columns = [as_column(ColumnName.IMAGE, image if counts is None else np.repeat(image, counts))]
    names = {"labels": ColumnName.LABEL, "tracks": ColumnName.TRACK, "scores": ColumnName.SCORE}
    columns += [as_column(name, cells[key].values) for key, name in names.items() if key in cells]
    rows = of_columns([*columns, *map(as_column, CORNER_NAMES, cells["boxes"].values.T)])
    return replace(rows, unnamed_images=len(image) if images is None else 0)


def with_one_box_a_row(ranked_labels: PredictionColumns) -> PredictionColumns:
    """Each image's few scored boxes as a detector's rows. Any other submission stays as it is."""
    names = [each.name for each in ranked_labels.columns]
    first = int(ColumnName.IMAGE in names)
    group = [ColumnName.LABEL, *CORNER_NAMES, ColumnName.SCORE]
    count = len(names) // len(group)
    if not count or names[first:] != group * count:
        return ranked_labels
    label, *corners, score = (
        np.stack(
            [each.as_written() for each in ranked_labels.columns[first + at :: len(group)]], axis=1
        )
        for at in range(len(group))
    )
    cells = {"labels": as_cells("labels", label), "scores": as_cells("scores", score)}
    cells["boxes"] = as_cells("boxes", np.stack(corners, axis=2), (4,))
    rows = _of_detections(Cells(ranked_labels.columns[0].as_written()) if first else None, cells)
    return replace(rows, origin=ranked_labels.origin, saved=ranked_labels.saved)


def _of_guesses(images: Cells | None, cells: Mapping[str, Cells]) -> PredictionColumns:
    """Each guess as its label, its corners and its score. Of a longer list, the best five."""
    counts = cells["labels"].each_row_has
    if not counts.any():
        raise InspectorError("No row has a label.")
    starts, order = np.cumsum(counts) - counts, np.arange(counts.sum())
    if "scores" in cells and counts.max() > _MOST_GUESSES:
        scores = as_column(None, cells["scores"].values).values
        order = np.lexsort((-scores, np.repeat(np.arange(len(counts)), counts)))
    columns = [] if images is None else [as_column(ColumnName.IMAGE, images.values)]
    leading, counts = len(columns), np.minimum(counts, _MOST_GUESSES)
    for guess in range(counts.max()):
        # A row that has ended repeats a value here, which its width leaves unread.
        at = order[np.minimum(starts + guess, len(order) - 1)]
        columns.append(as_column(ColumnName.LABEL, cells["labels"].values[at]))
        if "boxes" in cells:
            columns += map(as_column, CORNER_NAMES, cells["boxes"].values[at].T)
        if "scores" in cells:
            columns.append(as_column(ColumnName.SCORE, cells["scores"].values[at]))
    return of_columns(columns, leading + counts * ((len(columns) - leading) // counts.max()))


def _of_instance_masks(arrays: Mapping[str, Any]) -> PredictionColumns:
    """A mask for each row, or a stack of them for each image. Probabilities are cut at a half."""
    masks = []
    for each in arrays["masks"]:
        pixels = as_array("masks", each)
        if pixels.size and pixels.ndim < 2:
            raise InspectorError("Each instance mask is an array of shape (height, width).")
        stack = pixels.reshape(-1, *pixels.shape[-2:]) if pixels.size else ()
        masks += [encoded(mask > 0.5) for mask in stack]
    cells = {
        key: as_cells(key, as_array(key, arrays[key]), (4,) if key == "boxes" else ())
        for key in ("images", "labels", "scores", "boxes")
        if key in arrays
    }
    boxes = cells.setdefault("boxes", Cells(np.zeros((len(masks), 4)))).values
    counts = {key: len(each.values) for key, each in cells.items() if key != "images"}
    _require_equal_rows({"masks": len(masks), **counts})
    _require_equal_rows({e: cells[e].row_count for e in ("images", "labels") if e in cells})
    area = np.prod(boxes[:, 2:] - boxes[:, :2].astype(np.float64), axis=1)
    instances = InstanceColumns(area if "boxes" in arrays else None, RunLengths.of(masks))
    return replace(_of_detections(cells.pop("images", None), cells), instances=instances)


def _of_masks(arrays: Mapping[str, Any]) -> PredictionColumns:
    if others := sorted(set(arrays) - {"images", "masks"}):
        raise InspectorError(
            f"Label maps take no {listed(others, 'or')}, and instance masks need labels and scores."
        )
    stack = arrays["masks"]
    stack = stack if isinstance(stack, list | tuple) else np.atleast_1d(as_array("masks", stack))
    masks = [as_array("masks", mask) for mask in stack]
    masks = [mask[0] if mask.ndim == 3 and len(mask) == 1 else mask for mask in masks]
    masks = list(map(_as_whole_numbers, masks))
    if any(mask.ndim != 2 or mask.dtype.kind not in "iu" or not mask.size for mask in masks):
        raise InspectorError(
            "Each mask is an array of whole numbers, of shape (height, width). "
            "Take the argmax of scores for each class."
        )
    columns = _image_columns(arrays, "masks", len(masks))
    sources = np.fromiter((MaskInMemory("", mask) for mask in masks), object, len(masks))
    return of_columns([*columns, Column(sources, ColumnName.MASK)])


def _as_whole_numbers(mask: Array) -> Array:
    """Resizing often leaves a label map as floats."""
    with np.errstate(invalid="ignore"):
        whole = mask.astype(np.int32) if mask.dtype.kind == "f" else mask
    return whole if whole is mask or np.array_equal(whole, mask) else mask
