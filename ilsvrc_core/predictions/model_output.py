"""Reading model output: a bare array, named columns, rows keyed by image, or records.

Each is converted to a table. `files/headers.py` interprets the names of the columns.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from ilsvrc_core.files.headers import (
    MOST_LABEL_COLUMNS,
    image_fields,
    is_prediction,
    prediction_fields,
)
from ilsvrc_core.files.npy import StoredArray
from ilsvrc_core.predictions.arranging import with_chosen_columns, with_corners
from ilsvrc_core.predictions.arrays import (
    PlainArrays,
    as_column,
    from_arrays,
    from_bare_array,
    of_columns,
)
from ilsvrc_core.predictions.cells import as_array, side_by_side, values_per_row, with_lists_parsed
from ilsvrc_core.predictions.class_lists import split_off_class_list
from ilsvrc_core.predictions.coco_results import from_coco_records, holds_coco_records
from ilsvrc_core.predictions.columns import CORNER_NAMES, PredictionColumns
from ilsvrc_core.predictions.raw_table import (
    PANDAS_INDEX_NAMES,
    RawTable,
    Source,
    TableCells,
    table_column,
)
from ilsvrc_core.predictions.records import holds_records, is_nested, record_columns, row_columns
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed

_KEY_OF = {"image": "images", "label": "labels", "track": "tracks", "score": "scores"}
_KEY_OF |= {"box": "boxes", "mask": "masks"}
_MOST_KEYS = 2000
_UNNAMED_ARRAY = re.compile(r"arr_\d+")


def from_model_output(content: Any) -> PredictionColumns | RawTable:
    """Convert arrays, tensors, data frames or parsed JSON to a table of predictions.

    COCO results give prediction columns directly, since their format defines every field.
    """
    if isinstance(content, PredictionColumns):
        return content
    if isinstance(content, PlainArrays):
        return from_arrays(content)
    if hasattr(content, "columns") and not isinstance(content, Mapping):
        return _NamedArrays(frame_columns(content))
    if hasattr(content, "to_frame"):
        return _NamedArrays(frame_columns(content.to_frame(content.name or "label")))
    if names := getattr(getattr(content, "dtype", None), "names", None):
        return _NamedArrays({name: np.asarray(content)[name] for name in names})
    if isinstance(content, Mapping):
        rest, class_list = split_off_class_list({str(k): v for k, v in content.items()})
        opened = _from_mapping(rest)
        if class_list and isinstance(opened, RawTable):
            opened.class_list = class_list
        return opened
    if isinstance(content, list | tuple) and holds_coco_records(content):
        return from_coco_records(content)
    if isinstance(content, list | tuple) and holds_records(content):
        return _NamedArrays(record_columns(content))
    if isinstance(content, list | tuple) or hasattr(content, "__array__"):
        return _BareArray(with_lists_parsed("The array", content))
    raise InspectorError(
        "Predictions must be a path, an array, a data frame or a mapping of arrays, not of type "
        f"{type(content).__name__}."
    )


def from_columns(columns: Mapping[str, Any], source: Source) -> RawTable:
    """Return the table that has these named columns, such as those of a Parquet file."""
    table = _NamedArrays(columns)
    table.source = source
    return table


class _NamedArrays(RawTable):
    """A table whose columns are named arrays, or the columns of a data frame."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays, self.names = arrays, list(arrays)

    def first_words(self, at: int) -> list[str]:
        column = self._arrays[self.names[at]]
        if len(getattr(column, "shape", "1")) != 1 or isinstance(column, str | Mapping):
            return []
        first = np.asarray(column) if isinstance(column, StoredArray) else column
        cells = islice(first, 60) if isinstance(first, Iterable) else ()
        return [cell for cell in cells if isinstance(cell, str)]

    def _read_cells(self) -> TableCells:
        return TableCells([table_column(name, each) for name, each in self._arrays.items()])

    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        with self.source.explaining():
            return self.source.marked(from_named_columns(self._arrays, renamed or {}))


class _BareArray(RawTable):
    """A table made from one unnamed array. A narrow matrix is split into its columns."""

    def __init__(self, array: Array | StoredArray) -> None:
        is_narrow = array.ndim == 2 and 0 < array.shape[1] <= MOST_LABEL_COLUMNS
        self._array = array = array if array.ndim > 1 else np.asarray(array)
        self._columns = list(np.asarray(array).T) if is_narrow else [array]
        self.names = [""] * len(self._columns)

    def first_words(self, at: int) -> list[str]:
        return []

    def _read_cells(self) -> TableCells:
        return TableCells([table_column("The array", each) for each in self._columns])

    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        with self.source.explaining():
            return self.source.marked(from_bare_array(self._array))


def from_named_columns(columns: Mapping[str, Any], renamed: Mapping[str, str]) -> PredictionColumns:
    """Convert named arrays to predictions. Unrecognised names imply the official field order.

    `renamed` maps a column's name to the standard name of its role, such as "result" to "label".
    """
    names = [name for name in columns if name in renamed or name not in PANDAS_INDEX_NAMES]
    header, values = [renamed.get(name, name) for name in names], [columns[e] for e in names]
    fields = prediction_fields(header, list(map(values_per_row, values)))
    if fields is None:
        arrays = list(map(as_array, names, values))
        if len(image_fields(header)) == len(header) or any(
            each.ndim != 1 or each.shape != arrays[0].shape for each in arrays
        ):
            raise _unclear(names)
        return of_columns([as_column(None, each) for each in arrays])
    parts: dict[str, list[Any]] = {}
    for field, what in fields:
        parts.setdefault("boxes" if what in CORNER_NAMES else _KEY_OF[what], []).append(
            values[field]
        )
    predictions = from_arrays({key: side_by_side(key, each) for key, each in parts.items()})
    return with_corners(with_chosen_columns(predictions, names, fields), header)


def _unclear(keys: Sequence[str]) -> InspectorError:
    found = f"It is not clear what is in {listed(keys, most=6)}" if keys else "There are no columns"
    return InspectorError(f"{found}. Use the keys {listed(list(_KEY_OF.values()), most=6)}.")


def _with_index(columns: dict[str, Any], index: Any) -> dict[str, Any]:
    """Prepend pandas' index as a column, unless it is just 0, 1, 2 and so on."""
    values = as_array("The index", index)
    if np.array_equal(values.astype(str), np.arange(len(values)).astype(str)):
        return columns
    name = str(getattr(index, "name", None) or "")
    return {"" if name in columns else name: values, **columns}


def frame_columns(frame: Any) -> dict[str, Any]:
    """Return the columns of a pandas, Polars or Arrow table, including a non-default index."""
    columns = {str(name): frame[name] for name in getattr(frame, "column_names", frame.columns)}
    if len(columns) < len(frame.columns):
        raise InspectorError("Two columns of the data frame have the same name.")
    return _with_index(columns, getattr(frame, "index", ()))


def _from_mapping(content: dict[str, Any]) -> PredictionColumns | RawTable:
    if isinstance(objects := content.get("annotations"), list) and holds_coco_records(objects):
        if "score" not in objects[0]:
            raise InspectorError(
                "The annotations have no scores, so they are ground truth, not predictions."
            )
        return from_coco_records(objects)
    if {"columns", "data"} <= set(content):
        # pandas' orient="split"
        rows = [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
        return _NamedArrays(_with_index(record_columns(rows), content.get("index", ())))
    is_of_images = all(re.search(r"\d\d|\.|^\d", key) and not is_prediction(key) for key in content)
    if content and is_of_images and not any(map(_UNNAMED_ARRAY.fullmatch, content)):
        return _NamedArrays({"image_name": list(content), **row_columns(list(content.values()))})
    # Ignore metadata next to the arrays, such as the model's name.
    content = {
        k: v
        for k, v in content.items()
        if not isinstance(v, str | int | float) or prediction_fields([k])
    }
    keys, values = list(content), list(content.values())
    if not keys or len(keys) > _MOST_KEYS:
        raise _unclear(keys)
    is_named = prediction_fields(keys) is not None
    if (is_named or len(keys) > 1) and _are_columns_by_index(values):
        columns = {key: [each[at] for at in values[0]] for key, each in content.items()}
        return _NamedArrays(_with_index(columns, list(values[0])))
    if len(keys) == 1 and (is_nested(values[0]) or not is_named) and not image_fields(keys):
        return from_model_output(values[0])
    return _NamedArrays(content)


def _are_columns_by_index(values: Sequence[Any]) -> bool:
    """Whether `values` are columns in pandas' default JSON: objects keyed by the frame's index."""
    if not all(isinstance(each, Mapping) and each.keys() == values[0].keys() for each in values):
        return False
    return len(values) > 1 or not holds_records(list(values[0].values()))
