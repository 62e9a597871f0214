"""Converting rows of Python objects, such as parsed JSON, to named columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ilsvrc_core.files.headers import is_gt, is_prediction, prediction_fields
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.cells import as_array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import when

_YOLO_WIDTH = 6
"""The length of a YOLO row: four box coordinates, the confidence and the class."""


def _first_filled(rows: Sequence[Any]) -> Any:
    """Return the first row that is not an empty list, to show the rows' layout, or else ()."""
    return next((row for row in rows if not isinstance(row, list) or row), ())


def row_columns(rows: Sequence[Any]) -> dict[str, Any]:
    """Convert one value per image to columns named "labels", "scores" and so on.

    A value may be a record, a mapping from class to score, (class, score) pairs or YOLO rows. Any
    other values become the column "predictions".
    """
    first = _first_filled(rows)
    if isinstance(first, Mapping) and not prediction_fields(list(map(str, first))):
        # Each row maps classes to scores.
        if all(isinstance(row, Mapping) for row in rows):
            return {
                "labels": [list(row) for row in rows],
                "scores": [list(e.values()) for e in rows],
            }
    elif holds_records(rows):
        return record_columns(rows)
    elif (shape := as_array("A row", first).shape)[1:] in ((2,), (3,)) and shape[0]:
        # Pairs of a class and its score. Keras puts the class's name between them.
        return {
            "labels": [[e[0] for e in row] for row in rows],
            "scores": [[e[-1] for e in row] for row in rows],
        }
    elif shape == (2,) and _are_labels_with_scores(rows):
        return {"predictions": [row[0] for row in rows], "scores": [row[1] for row in rows]}
    elif shape[1:] == (_YOLO_WIDTH,):
        tables = [as_array("A row", row).reshape(-1, _YOLO_WIDTH) for row in rows]
        parts: dict[str, Any] = {"boxes": slice(4), "scores": 4, "labels": 5}
        return {key: [table[:, part] for table in tables] for key, part in parts.items()}
    return {"predictions": rows}


def _are_labels_with_scores(pairs: Sequence[Any]) -> bool:
    """Whether rows are like [3, 0.93] or ["cat", 0.93], and not two labels or two scores."""
    if not all(hasattr(each, "__len__") and len(each) == 2 for each in pairs):
        return False
    labels, scores = (as_column(None, np.array([e[at] for e in pairs], object)) for at in (0, 1))
    return not (labels.values % 1 > 0).any() and bool((scores.values % 1 > 0).any())


def holds_records(rows: Sequence[Any]) -> bool:
    """Whether rows are mappings, or lists of mappings as a transformers pipeline returns."""
    first = _first_filled(rows)
    return isinstance(first[0] if isinstance(first, list) else first, Mapping)


def is_nested(value: Any) -> bool:
    """Whether a saved item is a mapping or a list of records, and not a plain array or value."""
    return isinstance(value, Mapping) or (isinstance(value, list) and holds_records(value))


def record_columns(rows: Sequence[Any]) -> dict[str, Any]:
    """Return a column for each key of the first record. Nested records are flattened."""
    first = _first_filled(rows)
    columns: dict[str, Any] = {}
    for key in first[0] if isinstance(first, list) else first:
        cells = []
        for number, row in enumerate(rows, 1):
            try:
                cells.append([each[key] for each in row] if isinstance(row, list) else row[key])
            except (KeyError, TypeError, IndexError):
                raise InspectorError(f"Record {number:,} has no {key!r}.") from None
        if not holds_records(cells):
            columns[str(key)] = cells
        elif not is_gt(str(key)):
            # The prefix keeps a predicted label apart from a ground-truth label next to it.
            prefix = when(is_prediction(str(key)), "pred_")
            inner = record_columns(cells).items()
            columns = {prefix + name: each for name, each in inner} | columns
    return columns
