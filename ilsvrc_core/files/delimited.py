"""Read CSV-style tables whose cells are separated by commas, semicolons, tabs or vertical bars.

A cell may contain spaces. A quoted cell may also contain separators and line breaks.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import UnreadableError, reason
from ilsvrc_core.support.progress import report


class DatasetLookups(NamedTuple):
    """Dataset lookups that help to distinguish a table's data rows from its header."""

    is_name: Callable[[str], bool]
    """Returns whether a word is the name of an image or a class in the dataset."""
    is_image_count: Callable[[int], bool]
    keypoint_fields: int = 0
    """How many fields follow each box in the labels of a dataset of poses."""


# The comma is tried last, because it also occurs in decimal numbers and in class descriptions.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS, _MOST_TITLES = 60, 12
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_DATE_OR_ID = re.compile(r"\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")


class _Record(NamedTuple):
    line: int
    """The number of the line on which the record starts, counted from 1."""
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not any(self.cells)

    @property
    def is_comment(self) -> bool:
        return bool(self.cells and _COMMENT.match(self.cells[0])) and not is_image_file(
            self.cells[0]
        )


def _records(text: str, separator: str, first_line: int = 1) -> Iterator[_Record]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        yield _Record(line, [cell.strip() for cell in cells])
        line = first_line + reader.line_num


def _first_records(text: str, separator: str) -> list[_Record]:
    found: list[_Record] = []
    try:
        for record in _records(text, separator):
            found += [] if record.is_blank else [record]
            if len(found) == _SAMPLE_ROWS:
                break
    except csv.Error:
        pass  # A quote that is never closed. The records before it still show the layout.
    return found


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _data_rows(records: Sequence[_Record]) -> list[list[str]]:
    """Return the cells of the records that are certainly data, skipping possible title lines."""
    rows = [each.cells for each in records if not each.is_comment]
    return rows[min(len(rows) // 2, _MOST_TITLES) :]


class TableStart(NamedTuple):
    """The separator, header and first rows of a delimited table."""

    separator: str
    names: list[str]
    """The name of each column. Empty if there is no header."""
    title_lines: tuple[int, ...]
    """The line numbers, from 1, of the titles and the header above the first data row."""
    first_line: int
    """The line number of the first data row."""
    rows: list[list[str]]
    """The cells of the first rows."""

    @classmethod
    def of(cls, head: bytes, known: DatasetLookups, separator: str = "") -> "TableStart | None":
        """Detect the layout from `head`, a file's first bytes. Return None if not delimited."""
        text = head.replace(b"\0", b"").decode("utf-8-sig", "ignore")
        for each in separator or _SEPARATORS:
            records = _first_records(text, each) if each in text or separator else []
            rows = _data_rows(records)
            if 2 * sum(len(row) > 1 for row in rows) > len(rows) or (separator and rows):
                line_count = len(text.strip().splitlines())
                return cls._of_records(records, each, known, line_count)
        return None

    @classmethod
    def _of_records(
        cls, records: list[_Record], separator: str, known: DatasetLookups, line_count: int
    ) -> "TableStart":
        columns = _RowProfile(_data_rows(records), known.is_name)
        filled = [each for each in records if not each.is_comment]
        lines = pairwise([[], *(each.cells for each in filled[:_MOST_TITLES])])
        at = next((at for at, (above, e) in enumerate(lines) if columns.could_be_row(e, above)), 0)
        first = filled[at]
        # pandas calls its columns 0, 1, 2 and so on, which could as well be a row of labels.
        is_counting = first.cells == list(map(str, range(len(first.cells))))
        has_header = at > 0 and sum(map(bool, filled[at - 1].cells)) >= columns.width
        if is_counting and not has_header and len(filled) > at + 1:
            row_count = line_count - first.line
            is_header = known.is_image_count(row_count) or len(first.cells) > 1
            first = filled[at + (is_header and not known.is_image_count(row_count + 1))]
        above = [each for each in records if each.line < first.line]
        titles = [each for each in above if not each.is_comment]
        # numpy.savetxt writes the header as a comment.
        headers = [e.cells for e in titles] or [
            [e.cells[0].lstrip("# "), *e.cells[1:]] for e in above[-1:]
        ]
        rows = [each.cells for each in filled if each.line >= first.line]
        names = _names(headers, columns.width, max(map(len, rows)))
        return cls(separator, names, tuple(each.line for each in titles), first.line, rows)

    @property
    def has_decimal_commas(self) -> bool:
        """Whether numbers are written like 0,5."""
        return any(_DECIMAL_COMMA.fullmatch(cell) for row in self.rows for cell in row)

    @property
    def splits_values(self) -> bool:
        """Whether the separator also occurs inside values, as in lists printed by Python."""
        cells = (cell for row in self.rows[-3:] for cell in row if not is_image_file(cell))
        return any(
            cell.count("[") != cell.count("]")
            or cell.startswith("'")
            or (cell.startswith("(") and ")" not in cell)
            for cell in cells
        )


class _RowProfile:
    """The typical width and cell types of data rows, used to recognise titles and headers."""

    def __init__(self, rows: list[list[str]], is_known: Callable[[str], bool]) -> None:
        self._rows, self._is_known = rows, is_known
        self.width = Counter(map(len, rows)).most_common(1)[0][0]
        columns = [[e[at] for e in rows if e[at : at + 1] > [""]] for at in range(self.width)]
        self._is_numeric = [2 * sum(map(_is_number, each)) > len(each) for each in columns]
        of_files = (
            at for at, e in enumerate(columns) if 2 * sum(map(is_image_file, e)) > len(rows)
        )
        self._file_column = next(of_files, None)

    def could_be_row(self, cells: list[str], above: list[str]) -> bool:
        """Return whether these cells could be a data row, even one with an invalid value.

        `above` has the cells of the line before, which is not a data row.
        """
        filled = [(at, cell) for at, cell in enumerate(cells) if cell]
        if self._file_column is not None:
            return any(map(self._is_image, cells[self._file_column : self._file_column + 1]))
        words = [(at, cell) for at, cell in filled if not _is_number(cell)]
        over_text = [cell for at, cell in words if at < self.width and not self._is_numeric[at]]
        numbers = [cell for _, cell in filled if _is_number(cell)]
        # Rows such as p1,0,1 or 17b,cat look like headers, but a whole header needs no second line.
        is_full = len(cells) == self.width and bool(cells[0])
        if is_full and self._is_whole_header(above) and (numbers or self._has_recurring(cells)):
            return True
        if self._are_numbered_columns(cells, numbers, over_text):
            return False
        if len(over_text) < len(words):
            # Words in numeric columns suggest a header, even if they are class names.
            is_row = len(numbers) > len(words) or any(map(self._is_image, over_text))
            return is_row or (is_full and self._has_id_with_letters(cells, above))
        if not words:
            is_in_place = all(self._is_numeric[at] for at, _ in filled if at < self.width)
            return is_in_place or len(filled) >= self.width
        if len(filled) == 1 < self.width:
            return self._is_known(filled[0][1])
        values = list(map(self._is_value, over_text))
        others = (cell for cell, is_value in zip(over_text, values, strict=True) if not is_value)
        if any(hint_of(cell) is not Hint.NOTHING for cell in others):
            return False
        return any(values) or bool(numbers and len(filled) >= self.width)

    def _is_whole_header(self, cells: list[str]) -> bool:
        """Return whether each column has a name of its own, and some of the names show a role."""
        has_role = any(hint_of(name) is not Hint.NOTHING for name in cells)
        return has_role and len(set(cells)) == len(cells) == self.width > 1 and all(cells[1:])

    def _has_id_with_letters(self, cells: list[str], above: list[str]) -> bool:
        """Return whether a row begins with an id such as 17b, in a column of mostly numbers."""
        is_id = any(map(str.isdecimal, cells[0])) and hint_of(cells[0]) is Hint.NOTHING
        has_support = self._is_whole_header(above) or self._has_recurring(cells)
        return is_id and self._is_numeric[0] and has_support

    def _has_recurring(self, cells: list[str]) -> bool:
        """Return whether a cell is a known name, or is in the same column of another row."""
        others = [row for row in self._rows if row != cells]
        return any(
            self._is_known(cell) or any(cell in row[at : at + 1] for row in others)
            for at, cell in enumerate(cells)
            if cell
        )

    def _is_image(self, cell: str) -> bool:
        return is_image_file(cell) or (any(map(str.isdecimal, cell)) and self._is_known(cell))

    def _are_numbered_columns(self, cells: list[str], numbers: list[str], words: list[str]) -> bool:
        """Return whether the cells are column names 0, 1, 2, ... (pandas defaults or class ids)."""
        if not numbers or not all(map(str.isdecimal, numbers)) or any(map(self._is_image, words)):
            return False
        counted = sorted(map(int, numbers))
        if counted not in (list(range(len(numbers))), list(range(1, len(numbers) + 1))):
            return False
        # Integers are column names if they are above non-integers or next to other names.
        below = (e for e, cell in zip(self._rows[-1], cells, strict=False) if cell in numbers)
        is_unlike_rows = not all(e.isdecimal() or not e for e in below)
        has_value = any(self._is_value(word) or _DATE_OR_ID.search(word) for word in words)
        is_unlike_rows |= bool(words) and not has_value
        return not cells[0] or (is_unlike_rows and len(numbers) > 1)

    def _is_value(self, cell: str) -> bool:
        recurs = sum(cell in row for row in self._rows) > 1
        return recurs or is_image_file(cell) or cell.startswith("[") or self._is_known(cell)


def _names(headers: list[list[str]], usual_width: int, widest: int) -> list[str]:
    """Return the column names from the lines above the data, or [] if those are only titles."""
    # R leaves the column of row names out of its header.
    headers = [["", *e] if len(e) == usual_width - 1 == widest - 1 > 1 else e for e in headers]
    headers = [e for e in headers if (len(e) >= usual_width and sum(map(bool, e)) >= min(len(e), 2))
               or (len(e) == usual_width == 2 and not e[0])]  # fmt: skip
    if not headers:
        return []

    def quality(header: list[str]) -> tuple[bool, int, int]:
        distinct = set(header) - {""}
        hinted = sum(hint_of(name) is not Hint.NOTHING for name in distinct)
        return len(distinct) >= usual_width - 1, len(distinct), hinted

    best = max(headers, key=quality)
    uses = Counter(best)

    def with_group(at: int) -> str:
        """Build a missing or repeated column name by joining all lines of the header."""
        return " ".join(e[at] for e in headers if at < len(e) and e[at])

    return [name if name and uses[name] == 1 else with_group(at) for at, name in enumerate(best)]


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
    try:
        columns = _parse_with_arrow(body, start, text_columns)
    except pa.ArrowInvalid:
        return None
    has_gaps = all(each.null_count for each in columns)
    return columns if len(columns[0]) == line_count and not has_gaps else None


def _made_regular(text: str, start: TableStart, comments: list[int]) -> tuple[bytes, Ints, Ints]:
    """Pad or trim the rows to one width, and append the line numbers of comments to `comments`.

    Returns the CSV text, and each row's line number and original width.
    """
    records = []
    for record in _records(text, start.separator, start.first_line):
        if record.line % 20_000 == 0:
            report("Reading rows")
        if record.is_comment:
            comments.append(record.line)
        elif not record.is_blank:
            records.append(record)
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
