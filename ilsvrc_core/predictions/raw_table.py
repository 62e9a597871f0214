"""Predictions in columns as they were saved, before it is known what each column holds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.files.npy import StoredArray
from ilsvrc_core.predictions.arrays import SHAPES_THAT_FIT, as_column
from ilsvrc_core.predictions.cells import with_lists_parsed
from ilsvrc_core.predictions.columns import (
    EMPTY_CELL,
    Column,
    Container,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
)
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.support.errors import InspectorError, LimitError, UnreadableError, reason
from ilsvrc_core.support.lazy import lazy

# The errors that NumPy and Python raise for rows of mixed types and shapes.
_MISSHAPEN = (ValueError, TypeError, LookupError, RecursionError)

PANDAS_INDEX_NAMES = ("", "Unnamed: 0")
"""The names of a data frame's row index: as pandas saves it, and as it reads it back."""

Lists = Array | StoredArray
"""A column with a list in each row: a matrix, or an object array if the lengths differ."""

TableColumn = Column | Lists | None
"""A table's column. None stands for an item that is not a column, such as metadata."""


class Source(NamedTuple):
    """The file that a table of predictions came from. `path` is None for arrays in memory."""

    path: Path | None
    saved_as: str
    """The format's name in messages, such as "a NumPy file"."""

    @property
    def name(self) -> str:
        """The source's name in messages."""
        return self.path.name if self.path else "the predictions"

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Within the `with` block, turn errors from misshapen data into errors naming the file."""
        try:
            yield
        except (LimitError, UnreadableError):
            raise
        except (InspectorError, *_MISSHAPEN) as error:
            if self.path:
                message = f"{self.path} cannot be read as predictions: {reason(error)}."
                raise UnreadableError(message) from error
            if isinstance(error, InspectorError):
                raise
            message = f"The input cannot be read as predictions: {reason(error)}. {SHAPES_THAT_FIT}"
            raise InspectorError(message) from error

    def marked(self, predictions: PredictionColumns) -> PredictionColumns:
        """Record this file as the origin of `predictions`, in a format that servers reject."""
        if self.path is None:
            return predictions
        saved = replace(predictions.saved, container=Container("model-output", self.saved_as))
        return replace(predictions, origin=Origin(self.path.name, self.path), saved=saved)


IN_MEMORY = Source(None, "")


@dataclass(frozen=True, eq=False)
class TableCells:
    """A table's content. The fields other than `columns` are set only for a text file."""

    columns: Sequence[TableColumn]
    widths: Ints | None = None
    """(rows,): how many cells each row has."""
    origin: Origin | None = None
    places: Places | None = None
    saved: SavedFormat = field(default_factory=SavedFormat)


class RawTable(ABC):
    """A table whose column roles are not yet known. A large file is read only on demand."""

    names: Sequence[str]
    """The names of the columns, with "" for an unnamed column."""
    source = IN_MEMORY
    class_list: Mapping[int, str] = MappingProxyType({})
    """The model's class names by number, if such a mapping was saved with the columns."""
    is_plain_text = False
    """Whether the table has no header and is split at white space, like the official formats."""

    @abstractmethod
    def first_words(self, at: int) -> list[str]:
        """Return some text cells in the column at index `at`, reading as little as possible."""

    @abstractmethod
    def _read_cells(self) -> TableCells: ...

    @lazy
    def cells(self) -> TableCells:
        """The table's whole content, which is read on first use."""
        with self.source.explaining():
            return self._read_cells()

    def texts(self, at: int) -> list[str]:
        """Return every cell of a column of single values as text. An id keeps its leading zeros."""
        column = self.cells.columns[at]
        assert isinstance(column, Column)
        if column.source_texts:
            return column.source_texts.texts.to_pylist()
        return [e if isinstance(e, str) else f"{e:.17g}" for e in column.as_written().tolist()]

    @abstractmethod
    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        """Convert to predictions by the columns' names, or else by the official field order.

        `renamed` maps a column's name to a standard one, where its role is known from something
        other than its name, such as `--columns`.
        """


def table_column(name: str, given: Any) -> TableColumn:
    """Convert the array-like `given` to a column of single values or of lists, or else None.

    `name` is the column's name, for errors and to decide whether to load an array of objects.
    """
    if isinstance(given, str | Mapping) or not len(getattr(given, "shape", "1")):
        return None
    if isinstance(given, StoredArray) and given.dtype.hasobject and hint_of(name) is Hint.NOTHING:
        return None
    array = with_lists_parsed(name, given)
    if array.ndim == 2 and array.shape[1] == 1:
        array = np.asarray(array)[:, 0]
    if array.ndim > 1:
        return array
    values = np.asarray(array)
    if values.dtype != object:
        return as_column(None, values.astype(np.int32) if values.dtype == bool else values)
    if any(np.ndim(cell) or isinstance(cell, list) for cell in values[:100]):
        return values
    # An empty cell in a text column is null in JSON and NaN in pandas.
    cells = [EMPTY_CELL if e is None or str(e) in ("nan", "<NA>") else e for e in values.tolist()]
    return as_column(None, np.array(cells, object))
