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
    SavedForm,
)
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.support.errors import InspectorError, LimitError, UnreadableError, reason
from ilsvrc_core.support.lazy import lazy

# What NumPy and Python raise for rows of mixed kinds and shapes.
_MISSHAPEN = (ValueError, TypeError, LookupError, RecursionError)

Lists = Array | StoredArray
"""A list in each row: a matrix, or an array of objects where the lists differ in length."""

TableColumn = Column | Lists | None
"""None stands for something that is no column, such as a remark or an array of objects."""


class Source(NamedTuple):
    """The file that model output was saved in, if any."""

    path: Path | None
    saved_as: str
    """Such as "a NumPy file"."""

    @property
    def name(self) -> str:
        """What a message calls it."""
        return self.path.name if self.path else "the predictions"

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn any complaint about the content into an error for users, which names the file."""
        try:
            yield
        except (LimitError, UnreadableError):
            raise
        except (InspectorError, *_MISSHAPEN) as error:
            if self.path:
                message = f"{self.path} cannot be read as model output: {reason(error)}."
                raise UnreadableError(message) from error
            if isinstance(error, InspectorError):
                raise
            message = f"This is no model output: {reason(error)}. {SHAPES_THAT_FIT}"
            raise InspectorError(message) from error

    def marked(self, predictions: PredictionColumns) -> PredictionColumns:
        """The submission, as one that came from this file."""
        if self.path is None:
            return predictions
        saved = replace(predictions.saved, container=Container("model-output", self.saved_as))
        return replace(predictions, origin=Origin(self.path.name, self.path), saved=saved)


IN_MEMORY = Source(None, "")


@dataclass(frozen=True, eq=False)
class TableCells:
    """The whole content of a table. All but `columns` is known only for a text file."""

    columns: Sequence[TableColumn]
    widths: Ints | None = None
    """(rows,): how many cells each row has."""
    origin: Origin | None = None
    places: Places | None = None
    saved: SavedForm = field(default_factory=SavedForm)


class RawTable(ABC):
    """Columns, perhaps with names. A large file is read only when its cells are asked for."""

    names: Sequence[str]
    """Of the columns. A column that has none has an empty one."""
    source = IN_MEMORY
    class_list: Mapping[int, str] = MappingProxyType({})
    """The model's classes by their numbers, if a mapping of them was saved with the columns."""
    is_plain_text = False
    """It has no header, and only white space between its fields, as the official forms have."""

    @abstractmethod
    def first_words(self, at: int) -> list[str]:
        """The text in a column's first rows. It reads little."""

    @abstractmethod
    def _read_cells(self) -> TableCells: ...

    @abstractmethod
    def _by_names(self, renamed: Mapping[str, str]) -> PredictionColumns: ...

    @lazy
    def cells(self) -> TableCells:
        """Every row of every column."""
        with self.source.explaining():
            return self._read_cells()

    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        """The submission that the names spell out, or else the official order of the fields.

        `renamed` gives the usual name for any column whose role is known from more than its own.
        """
        with self.source.explaining():
            return self.source.marked(self._by_names(renamed or {}))


def table_column(name: str, given: Any) -> TableColumn:
    """Anything array-like as a column of single values, or of lists."""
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
    # JSON has null, and pandas NaN, for an empty cell among words.
    return as_column(None, np.array([_text_or_empty(cell) for cell in values], object))


def _text_or_empty(cell: Any) -> Any:
    return EMPTY_CELL if cell is None or str(cell) in ("nan", "<NA>") else cell
