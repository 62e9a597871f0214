"""Converting arrays of images, labels, tracks, scores, boxes and masks to prediction columns."""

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
from ilsvrc_core.support.arrays import LARGEST_EXACT, Array, Ints, share, starts_of
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_TOP_K = 5
_IN_MEMORY = Origin("arrays")
_ONE_IMAGE_PER_ROW = "The images array must have exactly one name or index per row."

SHAPES_THAT_FIT = (
    "Use the shape (images, classes) for scores, (images,) or (images, k) for top-k labels, "
    "(rows, 7) or (rows, 8) for detections, and (images, height, width) for integer masks."
)


class PlainArrays(dict[str, Any]):
    """Arrays under the keys of `from_arrays`, so that no column's role needs to be inferred."""


def from_arrays(given: Mapping[str, Any]) -> PredictionColumns:
    """Convert arrays, keyed by what they hold, to prediction columns.

    All arrays have the same number of rows. Without `images`, the rows follow the dataset's image
    order. `labels` and `scores` are (rows,) or (rows, k), and `boxes` has one more axis for the
    four corners. k may differ between rows. `scores` of shape (rows, classes) needs no `labels`.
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
    cells = {key: as_cells(key, np.asarray(array)) for key, array in arrays.items()}
    require_equal_rows({key: each.row_count for key, each in cells.items()})
    images, labels = cells.pop("images", None), cells["labels"]
    if images and images.counts is not None and (images.counts == 1).all():
        # torchvision gives each image's id as a tensor of one value.
        images = Cells(images.values)
    if images and images.counts is not None:
        raise InspectorError(_ONE_IMAGE_PER_ROW)
    for key, each in cells.items():
        if not np.array_equal(each.row_lengths, labels.row_lengths):
            raise InspectorError(f"Each row needs as many {key} as it has labels.")
    is_detections = {"scores", "boxes"} <= set(cells) and (
        labels.counts is None or "tracks" in cells or not _could_be_top_k(labels.counts)
    )
    if is_detections:
        return _of_detections(images, cells)
    if "tracks" in cells:
        raise InspectorError("Tracks need scores and boxes, with one of each per row.")
    return _of_ranked_labels(images, cells)


def from_bare_array(value: Any) -> PredictionColumns:
    """Convert an unnamed array of class scores, labels, masks or official text fields."""
    array = with_lists_parsed("The array", value)
    if array.ndim == 3 and array.shape[1:] == (_TOP_K, 5):
        array = np.reshape(array, (len(array), -1))
    if array.ndim > 2 and not _looks_like_masks(array):
        raise InspectorError(
            f"An array of shape {array.shape} does not fit any task. {SHAPES_THAT_FIT}"
        )
    is_table = array.ndim == 2 and 1 < array.shape[1] <= MOST_LABEL_COLUMNS
    if is_table and array.dtype.kind in "fiu":
        fields = np.asarray(array)
        # An official row begins with an integer index or label. Probabilities can be integers too,
        # but only 0 and 1.
        head = fields[:1000]
        begins_whole = share(head[:, 0] % 1 == 0) > 0.5 and (head > 1).any()
        # Synthetic or clipped scores can also be integers, but then most of a row is one value.
        is_flat = head.dtype.kind == "f" and (
            share(head[:, 0] == 0) > 0.5 or share(np.sort(head)[:, -2] == head.min(axis=1)) > 0.9
        )
        if begins_whole and not (is_flat and head.shape[1] > 2):
            return of_columns([as_column(None, each) for each in fields.T])
        return from_arrays({"scores": fields})
    return from_arrays({"labels": array})


def as_column(name: ColumnName | None, values: Array) -> Column:
    """Build a column from (rows,) numbers, text or both. Numeric text is parsed as numbers."""
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) < 2**31:
        return Column(values.astype(np.int32), name)
    if values.dtype.kind in "iu" and np.abs(values).max(initial=0) >= LARGEST_EXACT:
        return Column(np.full(len(values), np.nan), name, Words.of(values.astype(str).tolist()))
    if values.dtype.kind in "iuf":
        return Column(np.ascontiguousarray(values, np.float64), name)
    texts = values.tolist()
    if set(map(type, texts)) != {str}:
        texts = [e.decode(errors="replace") if isinstance(e, bytes) else str(e) for e in texts]
    return column_of_words(Words.of(texts), name)


def column_of_words(words: Words, name: ColumnName | None = None) -> Column:
    """Build a column from one string per row. Numeric text is parsed as numbers."""
    # `_number_or_nan` needs a final digit, so most names of images need not be passed to it.
    candidates = words.might_end_in_digit()
    numbers = np.full(len(candidates), np.nan)
    numbers[candidates] = (words if candidates.all() else words.where(candidates)).translate(
        _number_or_nan
    )
    if not (is_word := np.isnan(numbers)).any():
        return Column(numbers, name, source_texts=words)
    if share(is_word) > 0.5 and words.distinct > len(numbers) / 2:
        # Among hexadecimal ids, one such as 0709652336e2 only looks like a number.
        return Column(np.full(len(numbers), np.nan), name, words)
    if is_word.all():
        return Column(numbers, name, words)
    return Column(numbers, name, words.where(is_word), source_texts=words)


def _number_or_nan(text: str) -> float:
    try:
        is_exact = not text.isdecimal() or len(text) < 16
        return float(text) if text[-1:].isdigit() and "_" not in text and is_exact else np.nan
    except ValueError:
        return np.nan


def of_columns(columns: list[Column], width: Ints | None = None) -> PredictionColumns:
    """Build in-memory predictions. `width` is (rows,): each row's field count, by default all."""
    row_count = len(columns[0].values)
    require_equal_rows({"": row_count})
    width = np.full(row_count, len(columns)) if width is None else width
    return PredictionColumns(_IN_MEMORY, columns, width.astype(np.uint8))


def no_detections() -> PredictionColumns:
    """Return the predictions of a detector that has found nothing, as early in its training."""
    names = ColumnName.IMAGE, ColumnName.LABEL, ColumnName.SCORE, *CORNER_NAMES
    columns = [Column(np.empty(0), name) for name in names]
    return PredictionColumns(_IN_MEMORY, columns, np.empty(0, np.uint8))


def require_equal_rows(row_counts: dict[str, int]) -> None:
    """Raise InspectorError unless the row counts, by array name, are all equal and above 0."""
    if len(set(row_counts.values())) > 1:
        found = listed([f"{key} has {count:,}" for key, count in row_counts.items()], most=6)
        raise InspectorError(f"The arrays must have the same number of rows, but {found}.")
    if not any(row_counts.values()):
        raise InspectorError("There are no rows.")


def _looks_like_masks(array: Array | StoredArray) -> bool:
    if array.dtype == object and array.ndim == 1 and len(array):
        return np.ndim(np.asarray(array)[0]) == 2
    return array.ndim == 3 and array.dtype.kind in "iu"


def _looks_like_class_scores(array: Array | StoredArray) -> bool:
    """Whether a matrix holds class scores rather than labels.

    Labels are integers, and do not repeat within a row as quantised or one-hot scores do.
    """
    if array.ndim != 2 or array.dtype.kind not in "fiu" or not len(array):
        return False
    first = next(row_blocks(array))[:100]
    if share(first[np.isfinite(first)] % 1 != 0) > 0.5:
        return True
    return array.shape[1] > MOST_LABEL_COLUMNS and len(set(first[0].tolist())) < array.shape[1]


def _has_class_scores(arrays: Mapping[str, Array | StoredArray]) -> bool:
    if "labels" not in arrays:
        return True
    # If every class has a score, the labels are the ground truth or the top k, and are not needed.
    scores, labels = arrays.get("scores"), arrays["labels"]
    if scores is None or scores.ndim != 2 or "boxes" in arrays:
        return False
    return labels.dtype != object and labels.size < scores.size and len(labels) == len(scores)


def _of_class_scores(arrays: Mapping[str, Array | StoredArray]) -> PredictionColumns:
    if "scores" not in arrays or "boxes" in arrays:
        raise InspectorError(f"The arrays do not include labels. {SHAPES_THAT_FIT}")
    scores = arrays["scores"]
    if scores.ndim != 2 or scores.dtype.kind not in "fiu":
        advice = (
            "One score per image is valid only for a dataset with two classes."
            if scores.ndim == 1 and scores.dtype.kind == "f"
            else "Join batches with numpy.concatenate."
        )
        raise InspectorError(
            "Without labels, the scores must be numbers of shape (images, classes). "
            f"These have the shape {scores.shape}. {advice}"
        )
    columns = _image_columns(arrays, "scores", len(scores))
    width = np.full(len(scores), len(columns), np.uint8)
    return PredictionColumns(_IN_MEMORY, columns, width, class_scores=ClassScores(scores))


def _image_columns(arrays: Mapping[str, Any], key: str, row_count: int) -> list[Column]:
    """Return [the image column], or [] if there is none. It needs the `row_count` of `key`."""
    require_equal_rows({key: row_count})
    if "images" not in arrays:
        return []
    images = as_array("images", arrays["images"])
    if images.ndim != 1:
        raise InspectorError(_ONE_IMAGE_PER_ROW)
    require_equal_rows({key: row_count, "images": len(images)})
    return [as_column(ColumnName.IMAGE, images)]


def _could_be_top_k(counts: Ints) -> bool:
    """Whether all images have equally many boxes, at most five, as from a localization model."""
    return bool(counts.min() == counts.max() <= _TOP_K)


def _of_detections(images: Cells | None, cells: Mapping[str, Cells]) -> PredictionColumns:
    """Build predictions with one box per row, flattening any per-image lists of boxes."""
    counts = cells["labels"].counts
    if images is None and counts is None:
        raise InspectorError(
            "The detections have no images. Add image names or indices under the key 'images'."
        )
    image = np.arange(1, cells["labels"].row_count + 1) if images is None else images.values
    columns = [as_column(ColumnName.IMAGE, image if counts is None else np.repeat(image, counts))]
    names = {"labels": ColumnName.LABEL, "tracks": ColumnName.TRACK, "scores": ColumnName.SCORE}
    columns += [as_column(name, cells[key].values) for key, name in names.items() if key in cells]
    rows = of_columns([*columns, *map(as_column, CORNER_NAMES, cells["boxes"].values.T)])
    return replace(rows, unnamed_images=len(image) if images is None else 0)


def with_one_box_a_row(ranked_labels: PredictionColumns) -> PredictionColumns:
    """Convert rows that each hold an image's top-k scored boxes to one detection per row.

    Predictions in any other layout are returned unchanged.
    """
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
    arrays = {"labels": label, "scores": score, "boxes": np.stack(corners, axis=2)}
    cells = {key: as_cells(key, array) for key, array in arrays.items()}
    rows = _of_detections(Cells(ranked_labels.columns[0].as_written()) if first else None, cells)
    return replace(rows, origin=ranked_labels.origin, saved=ranked_labels.saved)


def _of_ranked_labels(images: Cells | None, cells: Mapping[str, Cells]) -> PredictionColumns:
    """Build one row per image, with the label, corners and score of up to five predictions.

    If an image has more, keep the five with the highest scores, or without scores the first five.
    """
    counts = cells["labels"].row_lengths
    if not counts.any():
        raise InspectorError("No row has a label.")
    starts, order = starts_of(counts), np.arange(counts.sum())
    if "scores" in cells and counts.max() > _TOP_K:
        scores = as_column(None, cells["scores"].values).values
        order = np.lexsort((-scores, np.repeat(np.arange(len(counts)), counts)))
    columns = [] if images is None else [as_column(ColumnName.IMAGE, images.values)]
    leading, counts = len(columns), np.minimum(counts, _TOP_K)
    for rank in range(counts.max()):
        # A shorter row gets a filler value here, which lies past its width and is not read.
        at = order[np.minimum(starts + rank, len(order) - 1)]
        columns.append(as_column(ColumnName.LABEL, cells["labels"].values[at]))
        if "boxes" in cells:
            columns += map(as_column, CORNER_NAMES, cells["boxes"].values[at].T)
        if "scores" in cells:
            columns.append(as_column(ColumnName.SCORE, cells["scores"].values[at]))
    return of_columns(columns, leading + counts * ((len(columns) - leading) // counts.max()))


def _of_instance_masks(arrays: Mapping[str, Any]) -> PredictionColumns:
    """Convert instance masks, one per row or a stack per image, thresholded at 0.5."""
    masks = []
    for each in arrays["masks"]:
        pixels = as_array("masks", each)
        if pixels.size and pixels.ndim < 2:
            raise InspectorError("Each instance mask must be an array of shape (height, width).")
        stack = pixels.reshape(-1, *pixels.shape[-2:]) if pixels.size else ()
        masks += [encoded(mask > 0.5) for mask in stack]
    cells = {
        key: as_cells(key, as_array(key, arrays[key]))
        for key in ("images", "labels", "scores", "boxes")
        if key in arrays
    }
    boxes = cells.setdefault("boxes", Cells(np.zeros((len(masks), 4)))).values
    counts = {key: len(each.values) for key, each in cells.items() if key != "images"}
    require_equal_rows({"masks": len(masks), **counts})
    require_equal_rows({e: cells[e].row_count for e in ("images", "labels") if e in cells})
    area = np.prod(boxes[:, 2:] - boxes[:, :2].astype(np.float64), axis=1)
    instances = InstanceColumns(area if "boxes" in arrays else None, RunLengths.of(masks))
    return replace(_of_detections(cells.pop("images", None), cells), instances=instances)


def _of_masks(arrays: Mapping[str, Any]) -> PredictionColumns:
    if others := sorted(set(arrays) - {"images", "masks"}):
        raise InspectorError(
            f"Semantic segmentation masks cannot have {listed(others, 'or')}, and instance masks "
            "need both labels and scores."
        )
    stack = arrays["masks"]
    stack = stack if isinstance(stack, list | tuple) else np.atleast_1d(as_array("masks", stack))
    masks = [as_array("masks", mask) for mask in stack]
    masks = [mask[0] if mask.ndim == 3 and len(mask) == 1 else mask for mask in masks]
    masks = list(map(as_whole_numbers, masks))
    if any(mask.ndim != 2 or mask.dtype.kind not in "iu" or not mask.size for mask in masks):
        raise InspectorError(
            "Each mask must be an array of integers of shape (height, width). "
            "If these are class scores, take the argmax over the classes."
        )
    columns = _image_columns(arrays, "masks", len(masks))
    sources = np.fromiter((MaskInMemory("", mask) for mask in masks), object, len(masks))
    return of_columns([*columns, Column(sources, ColumnName.MASK)])


def as_whole_numbers(mask: Array) -> Array:
    """Convert a float mask to integers if that is exact. Resizing often produces such masks."""
    if mask.dtype == bool:
        return mask.view(np.uint8)
    with np.errstate(invalid="ignore"):
        whole = mask.astype(np.int32) if mask.dtype.kind == "f" else mask
    return whole if whole is mask or np.array_equal(whole, mask) else mask
