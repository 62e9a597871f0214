"""Find the separator and header of a CSV-style table, with commas, semicolons, tabs or bars.

A cell may contain spaces. A quoted cell may also contain separators and line breaks.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ilsvrc_core.files.headers import Hint, has_role_names, hint_of, is_type_or_unit
from ilsvrc_core.files.images import is_image_file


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
_DIGITS = re.compile(r"\d+")
_NAME_WITH_HASH = re.compile(r"#\w+")


class Record(NamedTuple):
    """The cells of one line, or of several if a quoted cell has line breaks."""

    line: int
    """The number of the line on which the record starts, counted from 1."""
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not any(self.cells)

    @property
    def is_comment(self) -> bool:
        if not self.cells or not _COMMENT.match(first := self.cells[0]):
            return False
        # An id or a class may be called #12.
        is_row = len(self.cells) > 1 and bool(_NAME_WITH_HASH.fullmatch(first))
        return not is_row and not is_image_file(first)


def records_of(text: str, separator: str, first_line: int = 1) -> Iterator[Record]:
    """Yield the records of a text that begins at `first_line`, with their cells stripped."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    line = first_line
    for cells in reader:
        yield Record(line, [cell.strip() for cell in cells])
        line = first_line + reader.line_num


def _first_records(text: str, separator: str) -> list[Record]:
    found: list[Record] = []
    try:
        for record in records_of(text, separator):
            found += [] if record.is_blank else [record]
            if len(found) == _SAMPLE_ROWS:
                break
    except csv.Error:
        pass  # A quote that is never closed. The records before it still show the layout.
    return found


def is_number(cell: str) -> bool:
    """Return whether a cell is a number, with a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell))


def _data_rows(records: Sequence[Record]) -> list[list[str]]:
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
        cls, records: list[Record], separator: str, known: DatasetLookups, line_count: int
    ) -> "TableStart":
        columns = _RowProfile(_data_rows(records), known.is_name)
        filled = [each for each in records if not each.is_comment]
        top = [each.cells for each in filled[:_MOST_TITLES]]
        at = next((at for at, e in enumerate(top) if columns.could_be_row(e, top[:at])), 0)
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
        self._is_numeric = [2 * sum(map(is_number, each)) > len(each) for each in columns]
        of_files = (
            at for at, e in enumerate(columns) if 2 * sum(map(is_image_file, e)) > len(rows)
        )
        self._file_column = next(of_files, None)
        of_text = [at for at, is_numeric in enumerate(self._is_numeric) if not is_numeric]
        words = ([row[at] for at in of_text if at < len(row)] for row in rows)
        self._rows_by_pattern = Counter(e for row in words for e in set(map(_pattern_of, row)))

    def could_be_row(self, cells: list[str], above: list[list[str]]) -> bool:
        """Return whether these cells could be a data row, even one with an invalid value.

        `above` has the cells of the lines before, which are not data rows.
        """
        has_header = any(map(self._is_whole_header, [*above, _merged(above)]))
        # A class may be called "s" or "object" too, but then other rows have it.
        if has_header and all(map(is_type_or_unit, cells)) and not self._has_recurring(cells):
            return False
        filled = [(at, cell) for at, cell in enumerate(cells) if cell]
        if self._file_column is not None:
            return any(map(self._is_image, cells[self._file_column : self._file_column + 1]))
        words = [(at, cell) for at, cell in filled if not is_number(cell)]
        over_text = [cell for at, cell in words if at < self.width and not self._is_numeric[at]]
        numbers = [cell for _, cell in filled if is_number(cell)]
        # Rows such as p1,0,1 or 17b,cat look like headers, but a whole header needs no second line.
        is_full = len(cells) == self.width and bool(cells[0])
        if is_full and has_header and (numbers or self._has_recurring(cells)):
            return True
        if self._are_numbered_columns(cells, numbers, over_text):
            return False
        if len(over_text) < len(words):
            # Words in numeric columns suggest a header, even if they are class names.
            is_row = len(numbers) > len(words) or any(map(self._is_image, over_text))
            return is_row or (is_full and self._has_id_with_letters(cells, has_header))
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
        are_distinct = len(set(cells)) == len(cells) == self.width > 1
        return are_distinct and all(cells[1:]) and has_role_names(cells)

    def _has_id_with_letters(self, cells: list[str], has_header: bool) -> bool:
        """Return whether a row begins with an id such as 17b, in a column of mostly numbers."""
        is_id = any(map(str.isdecimal, cells[0])) and hint_of(cells[0]) is Hint.NOTHING
        return is_id and self._is_numeric[0] and (has_header or self._has_recurring(cells))

    def _has_recurring(self, cells: list[str]) -> bool:
        """Return whether another row has the same as one of the cells, apart from its digits."""
        others = (row for row in self._rows if row is not cells)
        pairs = (pair for row in others for pair in zip(cells, row, strict=False))
        return any(cell and _pattern_of(cell) == _pattern_of(other) for cell, other in pairs)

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
        recurs = self._rows_by_pattern[_pattern_of(cell)] > 1
        return recurs or is_image_file(cell) or cell.startswith("[") or self._is_known(cell)


def _pattern_of(cell: str) -> str:
    """Return a text that is the same for ids such as P1 and P27."""
    return _DIGITS.sub("0", cell)


def _merged(lines: list[list[str]]) -> list[str]:
    """Join the lines of a header, column by column."""
    return ["".join(cells) for cells in zip_longest(*lines, fillvalue="")]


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
