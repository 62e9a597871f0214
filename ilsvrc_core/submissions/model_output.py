"""Model output in any arrangement: a bare array, columns by name, rows by image, or records.

All of them become named columns here, and `formats/headers.py` says what each name means.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.formats.headers import (
    MOST_GUESS_COLUMNS,
    gives_centres,
    gives_sizes,
    image_fields,
    is_prediction,
    label_fields,
    prediction_fields,
)
from ilsvrc_core.submissions.arranging import with_columns_named, with_corners
from ilsvrc_core.submissions.arrays import as_column, from_arrays, from_bare_array, of_columns
from ilsvrc_core.submissions.cells import as_array, values_per_row
from ilsvrc_core.submissions.coco_results import from_coco_records, holds_coco_records
from ilsvrc_core.submissions.records import holds_records, record_columns, row_columns
from ilsvrc_core.submissions.submission import CORNER_NAMES, ClassScores, ColumnName, Submission
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_KEY_OF = {"image": "images", "label": "labels", "track": "tracks", "score": "scores"}
_KEY_OF |= {"box": "boxes", "mask": "masks"}
_MOST_KEYS = 2000
_UNNAMED_ARRAY = re.compile(r"arr_\d+")
_ROW_NUMBERS = re.compile(r"|Unnamed: 0")


def from_model_output(content: Any) -> Submission:
    """Arrays, tensors, data frames, or what a JSON file holds."""
    if hasattr(content, "columns") and not isinstance(content, Mapping):
        return from_table(_frame_columns(content))
    if hasattr(content, "to_frame"):
        return from_table(_frame_columns(content.to_frame("predictions")))
    if names := getattr(getattr(content, "dtype", None), "names", None):
        return from_table({name: np.asarray(content)[name] for name in names})
    if isinstance(content, Mapping):
        return _from_mapping({str(key): value for key, value in content.items()})
    if isinstance(content, list | tuple) and holds_coco_records(content):
        return from_coco_records(content)
    if isinstance(content, list | tuple) and holds_records(content):
        return from_table(record_columns(content))
    if isinstance(content, list | tuple) or hasattr(content, "__array__"):
        return from_bare_array(content)
    raise InspectorError(
        "A submission is a path, an array, a data frame or a mapping of arrays, and not of type "
        f"{type(content).__name__}."
    )


def from_table(columns: Mapping[str, Any]) -> Submission:
    """Columns by their names. Where the names say nothing, they stand as in an official form."""
    index = next((name for name in columns if _ROW_NUMBERS.fullmatch(name)), None)
    if index is not None:
        rest = {name: each for name, each in columns.items() if not _ROW_NUMBERS.fullmatch(name)}
        columns = _with_index(rest, columns[index])
    header, values = list(columns), list(columns.values())
    fields = prediction_fields(header, list(map(values_per_row, values)))
    is_wide = len(header) > MOST_GUESS_COLUMNS
    if is_wide and len(fields or ()) <= MOST_GUESS_COLUMNS:
        return _from_a_column_for_each_class(columns)
    if fields is None:
        arrays = [as_array(name, each) for name, each in columns.items()]
        if len(image_fields(header)) == len(header) or any(
            each.shape != (len(arrays[0]),) for each in arrays
        ):
            raise _unclear(header)
        return of_columns([as_column(None, each) for each in arrays])
    parts: dict[str, list[Any]] = {}
    for field, what in fields:
        parts.setdefault("boxes" if what in CORNER_NAMES else _KEY_OF[what], []).append(
            values[field]
        )
    submission = from_arrays({key: _side_by_side(key, each) for key, each in parts.items()})
    submission = with_columns_named(submission, header, fields)
    if ColumnName.XMIN in submission.names and gives_sizes(header):
        first = submission.position(ColumnName.XMIN, 0)
        return with_corners(submission, first, is_centred=gives_centres(header))
    return submission


def _unclear(keys: Sequence[str]) -> InspectorError:
    found = f"It is not clear what {listed(keys, most=6)} hold" if keys else "There are no columns"
    return InspectorError(f"{found}. Use the keys {listed(list(_KEY_OF.values()), most=6)}.")


def _side_by_side(key: str, columns: list[Any]) -> Any:
    if len(columns) == 1:
        return columns[0]
    arrays = [as_array(key, each) for each in columns]
    if len({each.shape for each in arrays}) == 1:
        if key == "boxes" and any(np.ndim(cell) for cell in arrays[0][:1]):
            # Each side has a list for each image.
            return [np.transpose(sides) for sides in zip(*arrays, strict=True)]
        if arrays[0].ndim == 1:
            return np.stack(arrays, axis=1)
    shapes = listed([str(each.shape) for each in arrays])
    raise InspectorError(f"Several columns could be the {key}, with the shapes {shapes}.")


def _from_a_column_for_each_class(columns: Mapping[str, Any]) -> Submission:
    """Its columns may be named for their classes, and may stand beside an image and a label."""
    header = list(columns)
    arrays = [as_array(name, each) for name, each in columns.items()]
    texts = [at for at, each in enumerate(arrays) if each.dtype.kind not in "fiu"]
    first = next((at for at, each in enumerate(arrays) if each.dtype.kind == "f"), 0)
    images = [at for at in image_fields(header) if at < first or at in texts] or texts
    others = {*range(first), *texts, *label_fields(header)}
    kept = [at for at in range(len(header)) if at not in others]
    # Beside logit_0, logit_1 and so on, a column such as loss is no class.
    stems = [header[at].rstrip("0123456789") for at in kept]
    if stems and stems.count(usual := Counter(stems).most_common(1)[0][0]) > MOST_GUESS_COLUMNS:
        kept = [at for at, stem in zip(kept, stems, strict=True) if stem == usual]
    if len(kept) < 2:
        raise _unclear(header)
    given = {"images": arrays[images[0]]} if images else {}
    submission = from_arrays(
        given | {"scores": _side_by_side("scores", [arrays[at] for at in kept])}
    )
    assert submission.class_scores is not None
    scores = ClassScores(submission.class_scores.values, [header[at] for at in kept])
    return replace(submission, class_scores=scores)


def _with_index(columns: dict[str, Any], index: Any) -> dict[str, Any]:
    """The columns, with pandas' index as their images if it holds names and they have none."""
    if image_fields(["image", *columns]) != [0] or not len(index):
        return columns
    column = as_column(None, as_array("The index", index))
    if column.words or image_fields([str(getattr(index, "name", "")), "id"]) == [0]:
        return {"image": index, **columns}
    if (np.diff(column.values) < 0).any() and not image_fields(list(columns)):
        # pandas keeps its numbers through a sort, so either they or the order may be right.
        header = [name for name in columns if not name.isdecimal()]
        if header:
            raise InspectorError("The rows' numbers are out of sequence. Add their images' names.")
    return columns


def _frame_columns(frame: Any) -> dict[str, Any]:
    """Of pandas, Polars or Arrow. An index of names is a column too."""
    columns = {str(name): frame[name] for name in getattr(frame, "column_names", frame.columns)}
    if len(columns) < len(frame.columns):
        raise InspectorError("Two columns of the data frame have the same name.")
    return _with_index(columns, getattr(frame, "index", ()))


def _from_mapping(content: dict[str, Any]) -> Submission:
    if isinstance(objects := content.get("annotations"), list) and holds_coco_records(objects):
        if "score" not in objects[0]:
            raise InspectorError("It holds annotations without scores, and so is the truth.")
        return from_coco_records(objects)
    if {"columns", "data"} <= set(content):
        # pandas' orient="split"
        rows = [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
        return from_table(_with_index(record_columns(rows), content.get("index", ())))
    is_of_images = all(re.search(r"\d\d|\.|^\d", key) and not is_prediction(key) for key in content)
    if content and is_of_images and not any(map(_UNNAMED_ARRAY.fullmatch, content)):
        return from_table({"image_name": list(content), **row_columns(list(content.values()))})
    # Beside the arrays there may be remarks, such as the model's name.
    content = {
        k: v
        for k, v in content.items()
        if not isinstance(v, str | int | float) or prediction_fields([k])
    }
    keys, values = list(content), list(content.values())
    if not keys or len(keys) > _MOST_KEYS:
        raise _unclear(keys)
    is_named = prediction_fields(keys) is not None
    if is_named and _are_columns_by_index(values):
        columns = {key: [each[at] for at in values[0]] for key, each in content.items()}
        return from_table(_with_index(columns, list(values[0])))
    is_wrapper = isinstance(values[0], Mapping) or (
        isinstance(values[0], list) and holds_records(values[0])
    )
    if len(keys) == 1 and (is_wrapper or not is_named) and not image_fields(keys):
        return from_model_output(values[0])
    if not is_named:
        raise _unclear(keys)
    return from_table(content)


def _are_columns_by_index(values: Sequence[Any]) -> bool:
    """pandas' default JSON has each column as an object, with the frame's index for its keys."""
    if not all(isinstance(each, Mapping) and each.keys() == values[0].keys() for each in values):
        return False
    return len(values) > 1 or not holds_records(list(values[0].values()))
