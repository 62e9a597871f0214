"""Reading a text file as a table, with cells separated by a delimiter or by white space."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.delimited import DatasetLookups, TableStart
from ilsvrc_core.files.dialect import Dialect, sniff
from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.files.grid import Grid, read_grid
from ilsvrc_core.files.headers import prediction_fields
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.predictions.arranging import arranged
from ilsvrc_core.predictions.arrays import as_column, column_of_words
from ilsvrc_core.predictions.cells import PRINTED_LIST
from ilsvrc_core.predictions.columns import (
    EMPTY_CELL,
    Column,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
    Words,
)
from ilsvrc_core.predictions.line_reader import LineReader
from ilsvrc_core.predictions.model_output import from_named_columns
from ilsvrc_core.predictions.raw_table import (
    PANDAS_INDEX_NAMES,
    RawTable,
    Source,
    TableCells,
    TableColumn,
    table_column,
)
from ilsvrc_core.predictions.text_file import MOST_FIELDS, first_block, read_text_file
from ilsvrc_core.support.arrays import share
from ilsvrc_core.support.errors import UnreadableError
from ilsvrc_core.support.lazy import lazy

_NUMBERS_OR_WNIDS = re.compile(r"n?[\d.]+( +n?[\d.]+)+")
_NAME_AND_NUMBER = re.compile(r"\S+\.[A-Za-z]{3,4} +\S+")
_SPACES = re.compile(rb"[ \t]+")


def open_text_table(file: TextFile, start: TableStart | None, known: DatasetLookups) -> RawTable:
    """Open a text file as a table.

    `start` holds the first rows of a delimited file such as CSV, and is otherwise None. `known`
    looks up the dataset's names, which tell a header from a first row.
    """
    head = first_block(file).text
    dialect = sniff(head)
    if start and not _is_split_at_spaces_too(start, dialect):
        return _DelimitedTable(file, dialect, start)
    is_wide = dialect.usual_width > MOST_FIELDS and not (dialect.separator or dialect.wrapped)
    if is_wide or (not start and _is_one_column(head, known)):
        separator = " " if is_wide else "\t"
        file = TextFile(file.path, _with_single_spaces)
        if start := TableStart.of(_with_single_spaces(head), known, separator):
            return _DelimitedTable(file, dialect, start)
    return _SpacedTable(file, dialect)


def _is_split_at_spaces_too(start: TableStart, dialect: Dialect) -> bool:
    """Whether spaces separate fields too, as with `a.jpg 3,7,1`, printed lists or 0,5 for 0.5."""
    has_decimal_commas = start.separator == "," and dialect.decimal_comma
    is_mixed = bool(_NAME_AND_NUMBER.fullmatch(start.rows[-1][0])) and not start.names
    return start.splits_values or is_mixed or (has_decimal_commas and not dialect.separator)


def _is_one_column(head: bytes, known: DatasetLookups) -> bool:
    """Whether each line is one name, which may hold spaces, or the header is pandas' "0"."""
    lines = [e.strip(' "') for e in head[:10_000].decode("utf-8-sig", "ignore").splitlines()[:60]]
    names = [not line[:1].isdecimal() and known.is_name(line) for line in lines]
    return share(np.array(names)) > 0.5 or (lines[:1] == ["0"] and " " not in "".join(lines))


def _with_single_spaces(text: bytes) -> bytes:
    return _SPACES.sub(b" ", text).replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")


class _SpacedTable(RawTable):
    """A table separated by white space, like the official formats. It is fast at any size."""

    def __init__(self, file: TextFile, dialect: Dialect) -> None:
        self._file, self._dialect = file, dialect
        self.source = Source(file.path, "text")
        self.is_plain_text = not (dialect.separator or dialect.header or dialect.wrapped)
        is_header = len(dialect.header) == dialect.usual_width
        self.names = list(dialect.header) if is_header else [""] * dialect.usual_width

    @lazy
    def _fields(self) -> PredictionColumns:
        fields = read_text_file(self._file)
        if _is_prose(fields):
            raise UnreadableError(
                f"{self._file.path} is not a predictions file: its lines have no ids or names."
            )
        return fields

    def first_words(self, at: int) -> list[str]:
        words = self._fields.words_in(at)
        return words.sample(60) if words and self._fields.is_mostly_words(at) else []

    def _read_cells(self) -> TableCells:
        fields = self._fields
        # Rows of labels may differ in length.
        self.names = [*self.names, *[""] * len(fields.columns)][: len(fields.columns)]
        return TableCells(fields.columns, fields.width, fields.origin, fields.places, fields.saved)

    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        return arranged(self._fields, renamed or {})


class _DelimitedTable(_SpacedTable):
    """A CSV-style table. Rows of boxes still use the fast parser if no cell contains spaces."""

    def __init__(self, file: TextFile, dialect: Dialect, start: TableStart) -> None:
        super().__init__(file, dialect)
        self._start, self.source = start, Source(file.path, "a table")
        self.is_plain_text = start.separator in " \t" and not start.title_lines
        self.names = start.names or [""] * max(map(len, start.rows))

    def first_words(self, at: int) -> list[str]:
        cells = (row[at] for row in self._start.rows if at < len(row))
        return [cell for cell in cells if re.search(r"[^\d.,eE+-]", cell)]

    @lazy
    def _grid(self) -> Grid:
        return read_grid(self._file, self._start)

    def _read_cells(self) -> TableCells:
        grid, start, path = self._grid, self._start, self._file.path
        self.names = [*self.names, *[""] * len(grid.columns)][: len(grid.columns)]
        columns = [self._column(at, each) for at, each in enumerate(grid.columns)]
        dialect = replace(
            self._dialect,
            separator=start.separator.strip().encode(),
            title_lines=start.title_lines,
            header=tuple(start.names),
            index_column=bool(start.names) and start.names[0] in PANDAS_INDEX_NAMES,
        )
        # Ids that are written like 3.0 make a column of floats.
        floats = [at for at, e in enumerate(grid.columns[:32]) if pa.types.is_floating(e.type)]
        decimal = np.full(len(grid.lines), sum(1 << at for at in floats), np.uint32)
        saved = SavedFormat(
            dialect, decimal=decimal, comments=grid.comments, is_terminated=grid.is_terminated
        )
        origin = Origin(path.name, path, LineReader(self._file, dialect, [1], [0]))
        return TableCells(columns, grid.widths, origin, Places("line", grid.lines), saved)

    def texts(self, at: int) -> list[str]:
        cells = self._grid.columns[at]
        if cells.type != pa.string():
            cells = read_grid(self._file, self._start, [at]).columns[at]
        return [cell or EMPTY_CELL for cell in cells.to_pylist()]

    def _column(self, at: int, cells: Any) -> TableColumn:
        if not cells.null_count and cells.type in (pa.int64(), pa.float64()):
            values = as_numpy(cells, np.int64 if cells.type == pa.int64() else np.float64)
            return replace(as_column(None, values), field=at)
        texts = cells if cells.type == pa.string() else cells.cast(pa.string())
        texts = texts.fill_null(EMPTY_CELL) if texts.null_count else texts
        first = self.first_words(at)
        if any(PRINTED_LIST.match(cell) for cell in first):
            return table_column(self.names[at], np.array(texts.to_pylist(), object))
        # As in Kaggle's files, one cell may hold several labels.
        if 2 * sum(bool(_NUMBERS_OR_WNIDS.fullmatch(cell)) for cell in first) > len(first):
            lists = [f"[{cell.removesuffix(EMPTY_CELL)}]" for cell in texts.to_pylist()]
            return table_column(self.names[at], np.array(lists, object))
        return replace(column_of_words(Words(np.arange(len(texts)), texts)), field=at)

    def by_names(self, renamed: Mapping[str, str] | None = None) -> PredictionColumns:
        renamed, rows = renamed or {}, self._start.rows
        fields = prediction_fields([renamed.get(name, name) for name in self._start.names])
        has_lists = any("[" in cell for row in rows for cell in row)
        reach = max((at for at, _ in fields or ()), default=-1) + 1
        has_spaces = any(" " in cell for row in rows for cell in row[:reach])
        if not fields or not (has_lists or has_spaces):
            return super().by_names(renamed)
        cells = self.cells
        arrays = {
            name: each.as_written() if isinstance(each, Column) else each
            for name, each in zip(self.names, cells.columns, strict=True)
        }
        with self.source.explaining():
            predictions = self.source.marked(from_named_columns(arrays, renamed))
        if has_lists or cells.origin is None:
            return predictions
        return replace(predictions, origin=cells.origin, places=cells.places)


def _is_prose(table: PredictionColumns) -> bool:
    """Whether the lines are sentences: they vary in length and begin with ordinary words."""
    columns = range(max(min(table.usual_width, 3), 1))
    if not all(table.is_mostly_words(column) for column in columns):
        return False
    words = table.words_in(0)
    is_ragged = share(table.width == table.usual_width) < 0.5
    return (
        is_ragged
        and words is not None
        and not any(word[-1].isdigit() or "." in word[1:-1] for word in words.sample())
    )
