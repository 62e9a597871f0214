"""Parse a block of text lines into columns with Arrow and NumPy, without a loop over lines."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ilsvrc_core.files.dialect import COMMENT, Dialect
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.growing import as_whole_if_exact

BOX_ROW_WIDTHS = (7, 8)
"""The field counts of a box row: ids, followed by a confidence and four coordinates."""

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_NOT_FINITE = ["nan", "inf", "infinity"]
_ENDS_NOT_FINITE = np.array([byte in b"nNfFyY" for byte in range(256)])

# The kind of each byte value. A field's kind is the highest kind among its bytes.
_SPACE, _DIGIT, _DECIMAL, _LETTER = range(4)
_KINDS = bytes(
    _SPACE if byte in b" \t\n\f\v" else
    _DIGIT if byte in b"0123456789+-" else
    _DECIMAL if byte in b".eE" else _LETTER
    for byte in range(256)
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Fields:
    """The parsed rows of a block of text. Blank lines and comment lines are not rows."""

    line_count: int
    line: Ints
    """(rows,): each row's line index within the block, counted from 0."""
    width: Ints
    """(rows,): the number of fields, capped at 255."""
    columns: list[Array]
    """One (rows,) array per column. A word gives NaN, and a field that the row lacks gives 0."""
    decimal: Ints | None = None
    """(rows,): bit k is set if field k has a decimal point or an exponent."""
    words: dict[int, tuple[Ints, Any]] = field(default_factory=dict)
    """Maps a column index to the rows that have a word there and an Arrow array of those words."""
    comments: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """The indices of the lines that contain a comment."""


def as_numpy(values: Any, dtype: type[np.generic]) -> Array:
    """Return a NumPy view of an Arrow array, which must have this dtype and no nulls.

    Arrow's own conversions import pandas if it is installed, which is slow.
    """
    if not len(values):
        return np.empty(0, dtype)
    return np.frombuffer(values.buffers()[1], dtype)[values.offset : values.offset + len(values)]


def as_arrow(values: Array, null: Flags | None = None) -> Any:
    """Convert a 1-D NumPy array of numbers to an Arrow array, without importing pandas."""
    validity = None if null is None else pa.py_buffer(np.packbits(~null, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def computed(function: str, *arrays: Any, as_type: Any = None) -> Any:
    """Call one of Arrow's compute functions, such as "take", or "cast" with `as_type`."""
    # Importing the public `pyarrow.compute` writes hundreds of wrappers, which takes 40 ms.
    from pyarrow._compute import CastOptions, call_function

    return call_function(function, arrays, None if as_type is None else CastOptions.safe(as_type))


def texts_as_arrow(texts: Iterable[str]) -> Any:
    """Convert strings to an Arrow string array, without importing pandas."""
    texts = list(texts)
    content = "".join(texts).encode(errors="replace")
    # In ASCII, each text has as many bytes as characters.
    pieces = texts if content.isascii() else [each.encode(errors="replace") for each in texts]
    offsets = np.zeros(len(pieces) + 1, np.int32)
    np.cumsum(np.fromiter(map(len, pieces), np.int32, len(pieces)), out=offsets[1:])
    return pa.StringArray.from_buffers(len(pieces), pa.py_buffer(offsets), pa.py_buffer(content))


def parse_block(text: bytes, dialect: Dialect, most_columns: int, *, is_first: bool) -> Fields:
    """Split lines into at most `most_columns` columns. A file's first block loses its titles."""
    if is_first:
        titles = max(dialect.title_lines, default=0)
        *top, rest = text.removeprefix(codecs.BOM_UTF8).split(b"\n", titles)
        kept = [
            b"" if number in dialect.title_lines else line for number, line in enumerate(top, 1)
        ]
        text = b"\n".join([*kept, rest])
    text = dialect.spaced(dialect.with_gaps_marked(text))
    return _regular(text, dialect.usual_width) or _ragged(text, most_columns)


def _regular(text: bytes, width: int) -> Fields | None:
    """Parse a block of well-formed box rows quickly, or return None. Most large files qualify."""
    types = [np.int32] * (width - 5) + [np.float64] * 5
    if width not in BOX_ROW_WIDTHS or (columns := regular_columns(text, types)) is None:
        return None
    count = len(columns[0])
    return Fields(count, np.arange(count, dtype=np.int32), np.full(count, width, np.uint8), columns)


def regular_columns(text: bytes, types: Sequence[type[np.generic]]) -> list[Array] | None:
    """Parse lines that each have exactly one number of each type, or else return None."""
    # Arrow would read 0x1F as a whole number.
    if b"x" in text or b"X" in text:
        return None
    if text.endswith(b" \n"):
        text = text.replace(b" \n", b"\n")
    names = [str(column) for column in range(len(types))]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(text) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter="\t" if b"\t" in text[:80] else " ",
                quote_char=False,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(names, map(pa.from_numpy_dtype, types), strict=True)),
                null_values=[],
            ),
        )
    except pa.ArrowInvalid:
        return None
    chunks = [column.chunks[0] for column in table.combine_chunks().columns]
    return list(map(as_numpy, chunks, types))


class Tokens(NamedTuple):
    """The fields of a block of text, one after another, and the rows that they belong to."""

    line_count: int
    line: Ints
    """(rows,): each row's line index within the block, counted from 0."""
    width: Ints
    """(rows,): the number of fields."""
    texts: Any
    """An Arrow array of the fields."""
    values: Floats
    """(fields,): NaN for a word."""
    is_word: Flags
    is_decimal: Flags
    comments: Ints


def tokens_of(text: bytes) -> Tokens:
    """Split whole lines at whitespace. Blank lines and comment lines are not rows."""
    comments: Ints = np.empty(0, np.int32)
    if b"#" in text:
        marked = COMMENT.sub(b"\0", text)
        characters = np.frombuffer(marked, np.uint8)
        newlines = np.flatnonzero(characters == ord("\n"))
        comments = np.searchsorted(newlines, np.flatnonzero(characters == 0))
        text = marked.replace(b"\0", b"")

    kinds = np.frombuffer(text.translate(_KINDS), np.uint8)
    # The edges between whitespace and other bytes alternate between field starts and field ends.
    edges = np.flatnonzero(np.diff(kinds != _SPACE, prepend=False))
    starts, ends = edges[::2], edges[1::2]
    newlines = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    per_line = np.diff(np.searchsorted(starts, newlines), prepend=0)
    line = np.flatnonzero(per_line)

    offsets = np.zeros(len(starts) + 1, np.int32)
    np.cumsum(ends - starts, out=offsets[1:])
    packed = pa.py_buffer(text.translate(None, b" \t\n\f\v"))
    texts = pa.StringArray.from_buffers(len(starts), pa.py_buffer(offsets), packed)
    kind = np.maximum.reduceat(kinds, starts)
    values, is_word = _numbers(texts, kind != _LETTER, np.frombuffer(text, np.uint8)[ends - 1])
    is_decimal = kind == _DECIMAL
    return Tokens(len(newlines), line, per_line[line], texts, values, is_word, is_decimal, comments)


def _ragged(text: bytes, most_columns: int) -> Fields:
    """Parse any block, including rows of different widths, words and comments."""
    line_count, line, width, texts, values, is_word, is_decimal, comments = tokens_of(text)
    if not len(line):
        return Fields(line_count, line, width, [], comments=comments)
    first = np.cumsum(width) - width
    decimal = np.zeros(len(line), np.uint32)
    columns = []
    words: dict[int, tuple[Ints, Any]] = {}
    for column in range(min(width.max(), most_columns)):
        rows = np.flatnonzero(width > column)
        token = first[rows] + column
        numbers = np.zeros(len(line))
        numbers[rows] = values[token]
        columns.append(as_whole_if_exact(numbers))
        decimal[rows] |= is_decimal[token].astype(np.uint32) << column
        if (wordy := is_word[token]).any():
            words[column] = rows[wordy], texts.take(as_arrow(token[wordy]))
    narrow = np.minimum(width, 255).astype(np.uint8)
    return Fields(line_count, line, narrow, columns, decimal, words, comments)


def _numbers(tokens: Any, numeric: Flags, last_bytes: Array) -> tuple[Floats, Flags]:
    """Return each token's numeric value (NaN for a word) and whether it is a word."""
    import pyarrow.compute as pc

    def parsed(which: Flags) -> Array:
        chosen = tokens if which.all() else tokens.take(as_arrow(np.flatnonzero(which)))
        return as_numpy(chosen.cast(pa.float64()), np.float64)

    def matching(which: Flags, pattern: str) -> Array:
        chosen = tokens.take(as_arrow(np.flatnonzero(which)))
        return as_numpy(pc.match_substring_regex(chosen, pattern).cast(pa.uint8()), np.bool_)

    values = np.full(len(tokens), np.nan)
    try:
        values[numeric] = parsed(numeric)
    except pa.ArrowInvalid:
        # A token such as 1.2.3 has only numeric characters but is not a number.
        numeric[numeric] = matching(numeric, _NUMBER)
        values[numeric] = parsed(numeric)
    is_word = ~numeric
    suspect = is_word & _ENDS_NOT_FINITE[last_bytes]
    if suspect.any():
        is_word[suspect] = ~matching(suspect, f"(?i)^[+-]?({'|'.join(_NOT_FINITE)})$")
    return values, is_word
