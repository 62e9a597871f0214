"""Read all the rows of a delimited table, such as CSV, as Arrow columns."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.delimited import Record, TableStart, is_number, records_of
from ilsvrc_core.files.fields import computed, texts_as_arrow
from ilsvrc_core.files.headers import has_role_names
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import UnreadableError, reason
from ilsvrc_core.support.progress import report

_SUMMARY = re.compile(r"(grand )?total|sum|mean|average|avg|overall|accuracy", re.IGNORECASE)


class Grid(NamedTuple):
    """All the rows of a delimited table."""

    columns: list[Any]
    """Arrow arrays of numbers or of text, with null for an empty cell."""
    lines: Ints
    """(rows,): the number of the line on which each row starts, counted from 1."""
    widths: Ints
    """(rows,): how many cells each row has."""
    comments: Ints
    """The numbers of the lines that are comments."""
    is_terminated: bool
    """Whether the last line ends with a newline."""


def read_grid(file: TextFile, start: TableStart, text_columns: Sequence[int] = ()) -> Grid:
    """Read the rows below the header. They may differ in length, and blank lines are skipped.

    The columns with the indices `text_columns` stay text, even if they look like numbers.
    """
    blocks = []
    for block in file.blocks():
        report(f"Reading {file.path.name}", block.done)
        blocks.append(block)
        limits.WHOLE_FILE_BYTES.enforce(block.offset + len(block.text), file.path)
    file.require_unchanged()
    texts = [blocks[0].text.removeprefix(codecs.BOM_UTF8), *(each.text for each in blocks[1:])]
    *above, texts[0] = texts[0].split(b"\n", start.first_line - 1)
    body = b"".join(texts)
    comments = [at for at, line in enumerate(above, 1) if line.lstrip().startswith(b"#")]
    line_count = body.count(b"\n")
    limits.ROWS.enforce(line_count, file.path)
    try:
        columns = _regular_columns(body, start, line_count, text_columns)
        if columns is None:
            body, lines, widths = _made_regular(body.decode(), start, comments)
            columns = _parse_with_arrow(body, start, text_columns)
        else:
            lines = np.arange(line_count, dtype=np.int32) + start.first_line
            widths = np.full(line_count, len(columns))
    except (pa.ArrowException, csv.Error) as error:
        raise UnreadableError(
            f"{file.path} is not a valid table: {reason(error)[:200]}."
        ) from error
    return Grid(columns, lines, widths, np.array(comments, np.int32), blocks[-1].terminated)


def _regular_columns(
    body: bytes, start: TableStart, line_count: int, text_columns: Sequence[int]
) -> list[Any] | None:
    """Parse on the fast path. Return None unless each line is a full row without extra spaces."""
    separator = start.separator.encode()
    head = body[:100_000]
    is_padded = any(each in head for each in (separator + b" ", b" " + separator, b" \n", b"\n "))
    if is_padded or b"#" in body or body.endswith(separator * 2 + b"\n"):
        return None
    last_line = body[-1000:].rstrip().rpartition(b"\n")[2].decode(errors="replace")
    if _SUMMARY.match(last_line.lstrip('"')):
        return None
    try:
        columns = _parse_with_arrow(body, start, text_columns)
    except pa.ArrowInvalid:
        return None
    if _may_repeat_header(columns, start.names):
        return None
    has_gaps = all(each.null_count for each in columns)
    return columns if len(columns[0]) == line_count and not has_gaps else None


def _may_repeat_header(columns: list[Any], names: list[str]) -> bool:
    if len(columns) != len(names) or any(each.type != pa.string() for each in columns):
        return False
    is_name = computed("equal", columns[-1], texts_as_arrow(names[-1:])[0])
    return bool(is_name.true_count)


def _is_summary(last: Record, others: Sequence[Record]) -> bool:
    """Whether a table's last line is one such as `Total,120,98`, as spreadsheets have."""
    first, *rest = last.cells
    has_only_numbers = all(not each or is_number(each.removesuffix("%")) for each in rest)
    is_titled = bool(rest and _SUMMARY.fullmatch(first)) and has_only_numbers
    return is_titled and all(each.cells[0] != first for each in others)


def _made_regular(text: str, start: TableStart, comments: list[int]) -> tuple[bytes, Ints, Ints]:
    """Pad or trim the rows to one width, and append the line numbers of comments to `comments`.

    Returns the CSV text, and each row's line number and original width.
    """
    records, has_roles = [], has_role_names(start.names)
    for record in records_of(text, start.separator, start.first_line):
        if record.line % 20_000 == 0:
            report("Reading rows")
        if record.is_comment:
            comments.append(record.line)
        # Joined files, such as one for each fold, repeat their header.
        elif not record.is_blank and (record.cells != start.names or not has_roles):
            records.append(record)
    while len(records) > 1 and _is_summary(records[-1], records[:-1]):
        records.pop()
    # One damaged line must not widen the whole table.
    width = max(len(start.names), *map(len, start.rows))
    regular = io.StringIO()
    csv.writer(regular, delimiter=start.separator, lineterminator="\n").writerows(
        [*cells[:width], *[""] * (width - len(cells))] for _, cells in records
    )
    lines = np.array([each.line for each in records], np.int32)
    widths = [len(cells) if any(cells[width:]) else min(len(cells), width) for _, cells in records]
    return regular.getvalue().encode(), lines, np.array(widths)


def _parse_with_arrow(body: bytes, start: TableStart, text_columns: Sequence[int]) -> list[Any]:
    import pyarrow.csv as arrow_csv

    table = arrow_csv.read_csv(
        pa.py_buffer(body),
        arrow_csv.ReadOptions(autogenerate_column_names=True, block_size=16 << 20),
        arrow_csv.ParseOptions(delimiter=start.separator, newlines_in_values=True),
        # A class may be called None, NA or True.
        arrow_csv.ConvertOptions(
            column_types={f"f{at}": pa.string() for at in text_columns},
            decimal_point="," if start.has_decimal_commas else ".",
            null_values=[""],
            true_values=[],
            false_values=[],
            strings_can_be_null=True,
        ),
    )
    return [column.combine_chunks() for column in table.columns]
