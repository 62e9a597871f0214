"""Changes some cells of a CSV or Parquet file, and leaves the others as they are."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import pyarrow as pa

from ilsvrc_core.files.parquet import open_parquet, write_parquet
from ilsvrc_core.files.store import Entry
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.support.errors import InspectorError, reason


class NewCell(NamedTuple):
    """The new value of a cell."""

    like_row: int | None
    """A row that has this value in the same column, and so shows how the file spells it."""
    text: str
    """The value if there is no such row."""


Cells = Mapping[tuple[int, int], NewCell]
"""The new cells by row and column."""


def patched_table(
    file: Entry, table: RawTable, cells: Cells, kept: Collection[int] | None
) -> bytes:
    """Return a table's file with new cells, and with only the rows `kept` unless that is None."""
    if file.name.lower().endswith(".parquet"):
        return _patched_parquet(file, table, cells, kept)
    places, dialect = table.cells.places, table.cells.saved.dialect
    assert places is not None and dialect is not None
    lines = file.read().splitlines(keepends=True)
    starts = [*(places.numbers - 1).tolist(), len(lines)]
    # A row's text includes the blank lines and comments after it.
    rows = [b"".join(lines[start:end]) for start, end in pairwise(starts)]
    separator, patched = dialect.separator or (b"\t" if b"\t" in rows[0] else b" "), rows.copy()
    for (row, column), new in cells.items():
        if new.like_row is None:
            value = _quoted(new.text.encode(), separator)
        else:
            value = _cell(rows[new.like_row], column, separator)[1]
        old = _cell(patched[row], column, separator)
        patched[row] = patched[row][: old.start(1)] + value + patched[row][old.end(1) :]
    return b"".join([*lines[: starts[0]], *(patched[e] for e in _rows(len(rows), kept))])


def _rows(count: int, kept: Collection[int] | None) -> Sequence[int]:
    return range(count) if kept is None else sorted(kept)


def _cell(row: bytes, column: int, separator: bytes) -> re.Match[bytes]:
    """Find a cell in a row's text. Group 1 is its value with any quotes, without spaces around."""
    gap = re.escape(separator)
    value = rb'"(?:[^"]|"")*"|[^%b\r\n]*?' % gap
    pattern = rb"(?:\xef\xbb\xbf)?(?: *(?:%b) *%b){%d} *(%b) *(?=%b|[\r\n]|\Z)"
    if not (found := re.match(pattern % (value, gap, column, value, gap), row)):
        raise InspectorError(f"The row {row[:60]!r} of the table has no cell for its label.")
    return found


def _quoted(text: bytes, separator: bytes) -> bytes:
    needs_quotes = any(each in text for each in (separator, b'"', b"\n", b"\r"))
    return b'"%b"' % text.replace(b'"', b'""') if needs_quotes else text


def _patched_parquet(
    file: Entry, table: RawTable, cells: Cells, kept: Collection[int] | None
) -> bytes:
    try:
        whole = open_parquet(pa.BufferReader(file.read())).read_all()
        for column in {column for _, column in cells}:
            at = whole.column_names.index(table.names[column])
            field, own = whole.field(at), {row: e for (row, of), e in cells.items() if of == column}
            like = [own[row].like_row if row in own else row for row in range(len(whole))]
            if None not in like:
                whole = whole.set_column(at, field, whole.column(at).take(like))
                continue
            before = whole.column(at).to_pylist()
            is_categorical = pa.types.is_dictionary(field.type)
            plain, after = field.type.value_type if is_categorical else field.type, before.copy()
            for row, new in own.items():
                is_new = new.like_row is None
                after[row] = (
                    pa.scalar(new.text).cast(plain).as_py() if is_new else before[new.like_row]
                )
            whole = whole.set_column(at, field, pa.array(after, field.type))
        return write_parquet(whole if kept is None else whole.take(sorted(kept)))
    except (pa.ArrowException, ValueError) as error:
        raise InspectorError(f"{file} cannot be written again: {reason(error)}.") from error
