"""Reads MOTChallenge's text files, whose rows begin `frame,id,left,top,width,height`."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ilsvrc_core.files.dialect import Dialect, sniff
from ilsvrc_core.files.fields import Fields, parse_block, regular_columns
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.text import EntryText
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.errors import InspectorError

FRAME, TRACK, LEFT, TOP, WIDTH, HEIGHT, CONFIDENCE, CLASS, VISIBILITY = range(9)
"""The positions of the fields. In place of a confidence, the ground truth has a flag."""
BOX = slice(LEFT, CONFIDENCE)
BOX_FIELDS, MOST_FIELDS = 6, 10

_HEAD_BYTES, _HEAD_LINES = 2000, 8


@dataclass(frozen=True, eq=False)
class MotFile:
    """The rows of one file. Arrays are (rows,) unless they say otherwise."""

    values: Floats
    """(rows, MOST_FIELDS): NaN for text, and 0 past the end of a row."""
    width: Ints
    """The number of fields in each row."""
    line: Ints
    first_text: Ints
    """The first field that is not a number, or MOST_FIELDS if all are."""
    quirks: dict[str, Ints] = field(default_factory=dict)
    """The lines that can be read here but not by TrackEval, by the code of their finding."""
    is_cut_off: bool = False
    """Whether the last row is shorter than the one before, and has no line break."""

    @classmethod
    def of_array(cls, rows: Array) -> "MotFile":
        """Take rows from an array of shape (rows, fields)."""
        values, count = np.zeros((len(rows), MOST_FIELDS)), len(rows)
        values[:, : rows.shape[1]] = rows[:, :MOST_FIELDS]
        width, first_text = np.full(count, rows.shape[1]), np.full(count, MOST_FIELDS)
        return cls(values, width, np.arange(1, count + 1), first_text)

    @property
    def is_too_wide(self) -> Flags:
        """Whether each row is wider than the format and than other rows, as "1,024" makes it."""
        return self.width > self.width[self.width >= BOX_FIELDS].min(initial=255).clip(MOST_FIELDS)

    def ragged_lines(self, among: Flags) -> Ints:
        """Return those flagged lines that have another width than the first one of their frame."""
        width, line = self.width[among], self.line[among]
        if not len(width) or not np.ptp(width):
            return line[:0]
        _, first, frame = np.unique(
            self.values[among, FRAME], return_index=True, return_inverse=True
        )
        return line[width != width[first][frame]]


def read_mot_file(file: Entry) -> MotFile:
    """Read a file however it was saved. Raise InspectorError if it is not UTF-8 text."""
    blocks = list(EntryText(file).blocks())
    text = b"".join(each.text for each in blocks).replace(b", ", b",")
    limits.ROWS.enforce(text.count(b"\n"), file)
    if not text:
        return MotFile.of_array(np.empty((0, MOST_FIELDS)))
    # With both spaces and commas, the commas may be decimal ones.
    has_one_separator = b"," not in text or not (b" " in text or b"\t" in text)
    if has_one_separator and not text.startswith(codecs.BOM_UTF8):
        spaced = text.replace(b",", b" ")
        width = len(spaced[: spaced.find(b"\n")].split())
        is_pandas_header = spaced.startswith(b"0 1 2 3 4 5")
        columns = width and not is_pandas_header and regular_columns(spaced, [np.float64] * width)
        if columns:
            return MotFile.of_array(np.column_stack(columns))
    return _irregular(text, is_terminated=blocks[-1].terminated)


def _irregular(text: bytes, *, is_terminated: bool) -> MotFile:
    """Read text with a header, blank lines, words or rows of several widths."""
    dialect = sniff(text)
    fields = parse_block(text, dialect, MOST_FIELDS + dialect.index_column, is_first=True)
    skipped, count = int(dialect.index_column), len(fields.line)
    values, first_text = np.zeros((count, MOST_FIELDS)), np.full(count, MOST_FIELDS)
    for place, column in enumerate(fields.columns[skipped:]):
        values[:, place] = column
    for place, (rows, _) in fields.words.items():
        if place >= skipped:
            first_text[rows] = np.minimum(first_text[rows], place - skipped)
    width = fields.width.astype(np.intp) - skipped
    is_cut_off = not is_terminated and count > 1 and bool(width[-1] < width[-2])
    quirks = _quirks(text, dialect, fields)
    return MotFile(values, width, fields.line + 1, first_text, quirks, is_cut_off)


def _quirks(text: bytes, dialect: Dialect, fields: Fields) -> dict[str, Ints]:
    lines = text.split(b"\n")
    rows, comments = fields.line + 1, fields.comments + 1
    titles = np.array(dialect.title_lines, np.intp)

    def has_other_separator(line: bytes) -> bool:
        has_own = dialect.separator in line or len(line.split()) < BOX_FIELDS
        has_decimal_comma = dialect.decimal_comma and b"," in line
        return not has_own or has_decimal_comma or b"[" in line or b"(" in line

    quirks = {
        "byte-order-mark": np.ones(int(dialect.has_bom), np.intp),
        "header": titles,
        "comment": comments,
        "index-column": rows[: len(rows) * dialect.index_column],
        "blank-line": np.setdiff1d(np.arange(1, len(lines)), np.hstack([rows, titles, comments])),
        "not-commas": rows[[has_other_separator(lines[at]) for at in fields.line.tolist()]],
    }
    return {code: places for code, places in quirks.items() if len(places)}


def first_row(file: Entry) -> tuple[list[float], bool]:
    """Return a file's first row of six or more numbers, or [], and whether it has commas."""
    lines: list[bytes] = []
    with suppress(InspectorError):
        lines = file.read(limits.TEXT_BYTES, _HEAD_BYTES).replace(b"\0", b"").splitlines()
    # The first line comes last, since it may be a header of column numbers.
    for line in chain(lines[1:_HEAD_LINES], lines[:1]):
        with suppress(ValueError):
            gaps = rb'[;"\s]+' if b";" in line else rb'[,"\s]+'
            numbers = [float(e.replace(b",", b".")) for e in re.split(gaps, line) if e]
            if len(numbers) >= BOX_FIELDS:
                return numbers, b"," in line
    return [], False
