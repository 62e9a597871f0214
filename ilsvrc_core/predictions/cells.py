"""Parsing a column of predictions whose cells each hold one value or a list of values."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.files.npy import StoredArray, widened
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.wording import listed

PRINTED_LIST = re.compile(r"\s*(tensor\(|array\()?\[")
_QUOTED = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)\"""")
# Matches what surrounds printed values, such as "np.float32(" or "dtype=int64".
_DECORATION = re.compile(r"[A-Za-z_][\w.]*\(|\w+=[^,)]*")
_PUNCTUATION = str.maketrans("[](),", "     ")


class Cells(NamedTuple):
    """A ragged column: the concatenated values of all rows, and each row's length."""

    values: Array
    """(values,), or (values, 4) for boxes."""
    counts: Ints | None = None
    """(rows,): the number of values in each row. None if rows are single values, not lists."""

    @property
    def row_count(self) -> int:
        """The number of rows."""
        return len(self.values if self.counts is None else self.counts)

    @property
    def row_lengths(self) -> Ints:
        """(rows,): the number of values in each row, which is 1 where rows are not lists."""
        return np.ones(len(self.values), np.intp) if self.counts is None else self.counts


def as_array(key: str, value: Any) -> Array:
    """Convert an array-like to NumPy. Ragged rows give an object array. Errors name `key`."""
    if hasattr(value, "detach"):
        # A PyTorch tensor may track gradients, lie on a GPU, or have a type that NumPy lacks.
        value = value.detach().cpu()
        value = value.float() if "bfloat" in str(value.dtype) else value
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [as_array(key, each) for each in value]
    try:
        try:
            return widened(np.asarray(value))
        except ValueError:
            return np.fromiter(value, object, len(value))
    except (TypeError, ValueError, RuntimeError, OverflowError) as error:
        raise InspectorError(f"{key} cannot be converted to an array: {reason(error)}.") from error


def with_lists_parsed(key: str, value: Any) -> Array | StoredArray:
    """Convert `value` to an array of rows, parsing printed lists such as "[3, 7]".

    `key` names the array in errors. A numeric matrix in a file is not loaded: it may be large.
    """
    if isinstance(value, StoredArray) and value.ndim == 2 and value.dtype.kind in "fiu":
        return value
    array = as_array(key, value)
    if not array.ndim:
        raise InspectorError(f"{key} is a single value. It must have one value per row.")
    if (
        array.ndim > 2
        and array.dtype.kind == "f"
        and array.size == len(array) * max(array.shape[1:])
        and key != "boxes"
    ):
        # Remove the axes of length 1 that a batch of one or a pooling layer leaves in scores.
        return array.reshape(len(array), -1)
    if array.ndim > 1 or array.dtype.kind not in "OU" or not len(array):
        return array
    cells = array.tolist()
    if any(isinstance(cell, str) and PRINTED_LIST.match(cell) for cell in cells[:5]):
        return as_array(key, [_parsed_list(key, str(cell)) for cell in cells])
    # A data frame stores lists as objects, even if they all have the same length.
    return array if isinstance(cells[0], str) else as_array(key, cells)


def values_per_row(column: Any) -> int:
    """Return the most values in any of a column's first rows, without loading a stored array."""
    shape: Sequence[int] = getattr(column, "shape", ())
    if len(shape) > 1 or isinstance(column, StoredArray):
        return int(shape[1]) if len(shape) > 1 else 1
    if (
        not isinstance(column, Iterable)
        or isinstance(column, str)
        or getattr(column, "ndim", 1) == 0
    ):
        return 1
    cells = [each.as_py() if hasattr(each, "as_py") else each for each in islice(column, 5)]
    cells = [
        _parsed_list("a column", e) if isinstance(e, str) and PRINTED_LIST.match(e) else e
        for e in cells
    ]
    return max([1, *(len(cell) for cell in cells if _is_list(cell))])


def _parsed_list(key: str, text: str) -> Any:
    """Parse a list as printed by Python, NumPy or PyTorch."""
    if "=" not in text and (quoted := _QUOTED.findall(text)):
        return [single or double for single, double in quoted]
    if "..." in text:
        raise InspectorError(
            f"The cells of {key} are incomplete: some values were printed as '...'. "
            "Save the array with numpy.save instead."
        )
    words = (_DECORATION.sub(" ", text) if "(" in text else text).translate(_PUNCTUATION).split()
    try:
        numbers = np.array(words, np.float64)
    except ValueError:
        return words
    inner_lists = text.count("[") - 1
    is_nested = inner_lists > 0 and len(numbers) % inner_lists == 0
    return numbers.reshape(inner_lists, -1) if is_nested else numbers


def as_cells(key: str, array: Array) -> Cells:
    """Convert rows of single values or of lists to `Cells`.

    `key` names the array in errors. If it is "boxes", one value is four coordinates.
    """
    value_shape = (4,) if key == "boxes" else ()
    if array.dtype == object and array.ndim == 1 and any(map(_is_list, array[:1000])):
        rows = [as_array(key, row) for row in array]
        filled = [row.reshape(-1) if not row.ndim else row for row in rows if row.size]
        if all(row.shape[1:] == value_shape and row.dtype != object for row in filled):
            counts = np.array([row.size // np.prod(value_shape, dtype=int) for row in rows])
            return Cells(np.concatenate(filled or [np.empty((0, *value_shape))]), counts)
    elif array.shape[1:] == value_shape:
        return Cells(array)
    elif array.shape[2:] == value_shape and array.shape[1]:
        return Cells(array.reshape(-1, *value_shape), np.full(len(array), array.shape[1]))
    last = "".join(f", {size}" for size in value_shape)
    raise InspectorError(
        f"{key} has the shape {array.shape}, but must be (rows{last or ','}) or (rows, k{last})."
    )


def side_by_side(key: str, columns: list[Any]) -> Any:
    """Stack columns into one with a list per row. `key` says what they hold, such as "boxes"."""
    if len(columns) == 1:
        return columns[0]
    arrays = [as_array(key, each) for each in columns]
    if len({each.shape for each in arrays}) == 1:
        if key == "boxes" and any(np.ndim(cell) for cell in arrays[0][:1]):
            # Each coordinate column has one list per image.
            return [np.transpose(sides) for sides in zip(*arrays, strict=True)]
        if arrays[0].ndim == 1:
            return np.stack(arrays, axis=1)
    shapes = listed([str(each.shape) for each in arrays])
    raise InspectorError(
        f"Several columns could hold the {key}, but their shapes cannot be combined: {shapes}."
    )


def _is_list(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))
