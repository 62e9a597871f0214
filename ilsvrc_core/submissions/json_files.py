"""Files of model output that are read whole: JSON, and tables with lists or a column a class."""

import csv
import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ilsvrc_core.formats.headers import MOST_GUESS_COLUMNS, Fields, prediction_fields
from ilsvrc_core.formats.text import TextFile
from ilsvrc_core.support.errors import UnreadableError, reason

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?[\s\[]*\{")
_SEPARATORS = ",\t;"
_LINES_TO_JUDGE, _MOST_TITLES = 40, 10
_DECIMAL = re.compile(r"\s*-?\d*[.,]\d+(e[+-]?\d+)?\s*", re.IGNORECASE)
_HEAD_BYTES = 100_000


def is_json(path: Path, head: bytes) -> bool:
    """Whether a file that begins with these bytes is JSON, or JSON lines."""
    # With a comment above it, it is damaged JSON, and still no table.
    could_be = b"[" in head[:9] or head.startswith((b"//", b"/*", b"#"))
    return bool(_JSON_START.match(head)) or (".json" in path.suffixes and could_be)


def read_json(file: TextFile) -> Any:
    """What a JSON file holds. A file with one value a line gives the list of them."""
    content = file.read_whole()
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{file.path} is not valid JSON: {reason(error)}.") from error


class TableStart(NamedTuple):
    """How a table begins."""

    separator: str
    titles: int
    """The number of lines before its header, or before its first row if it has none."""
    rows: list[list[str]]
    """The cells of the first rows after those."""

    @classmethod
    def of(cls, head: bytes) -> "TableStart":
        """From the first bytes of its file."""
        text = head[:_HEAD_BYTES].replace(b"\0", b"").decode("utf-8-sig", "ignore")
        lines = text.splitlines()[:_LINES_TO_JUDGE]

        def start_at(titles: int) -> "TableStart":
            counts = {each: lines[titles].count(each) for each in _SEPARATORS}
            separator = max(counts, key=counts.__getitem__) if any(counts.values()) else " "
            rows = csv.reader(lines[titles:], delimiter=separator)
            return cls(separator, titles, [row for row in rows if "".join(row).strip()])

        filled = [at for at, line in enumerate(lines[:_MOST_TITLES]) if line.strip(" \t,;")]
        starts = [start for start in map(start_at, filled) if start.rows]
        return next(
            (each for each in starts if each.fields), starts[0] if starts else cls(",", 0, [])
        )

    @property
    def fields(self) -> Fields:
        """What its header names, if it has one that is clear."""
        has_header = self.separator != " " and self.rows and len(self.rows[0]) > 1
        return (has_header and prediction_fields(self.rows[0])) or []

    @property
    def needs_table_reader(self) -> bool:
        """Whether cells hold lists or class descriptions, or there is a column for each class.

        The reader of text files is faster and keeps line numbers, but splits at every space.
        """
        first_row = self.rows[:2][-1] if self.rows else []
        if sum(bool(_DECIMAL.fullmatch(cell)) for cell in first_row) > MOST_GUESS_COLUMNS:
            return True
        fields = self.fields
        holds = [what for _, what in fields]
        if holds.count("score") > 1 and "label" not in holds:
            return True
        cells = [row[at] for row in self.rows[1:] for at, _ in fields if at < len(row)]
        has_lists = bool(holds) and any("[" in cell for row in self.rows[1:] for cell in row)
        return has_lists or any(re.search(r"\w,? [A-Za-z]", cell) for cell in cells)


def read_table(file: TextFile, start: TableStart) -> dict[str, Any]:
    """A table's columns by name. Without a header they are named f0, f1 and so on."""
    import pyarrow.csv as arrow_csv

    def skip_if_no_row(row: Any) -> str:
        return "error" if re.search(r"\w", row.text) else "skip"

    has_header = not any(map(_DECIMAL.fullmatch, start.rows[0]))
    has_decimal_commas = start.separator == ";" and any(
        re.fullmatch(r"-?\d+,\d+", e) for e in start.rows[-1]
    )
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(file.read_whole()),
            arrow_csv.ReadOptions(
                skip_rows=start.titles,
                autogenerate_column_names=not has_header,
                block_size=16 << 20,
            ),
            arrow_csv.ParseOptions(
                delimiter=start.separator,
                newlines_in_values=True,
                invalid_row_handler=skip_if_no_row,
            ),
            arrow_csv.ConvertOptions(decimal_point="," if has_decimal_commas else "."),
        )
        names = [name.strip() for name in table.column_names]
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise UnreadableError(f"{file.path} is no sound table: {reason(error)[:200]}.") from error
    if len(set(names)) < len(names):
        # Such as ImageNet's two cranes. Their positions still tell the columns apart.
        names = [f"{name} ({at})" if name in names[:at] else name for at, name in enumerate(names)]
    is_blank = [pa.types.is_null(column.type) for column in table.columns]
    return {n: c for n, c, blank in zip(names, table.columns, is_blank, strict=True) if not blank}
