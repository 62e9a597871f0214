"""Detect a text table's separators, quoting, titles and header from its first lines."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from ilsvrc_core.files.headers import has_corner_columns, is_gt, is_type_or_unit, prediction_fields
from ilsvrc_core.files.images import IMAGE_SUFFIXES

_SAMPLE_LINES = 300
_MOST_TITLE_LINES = 10
_WRAPPERS = b"\"'[]()"
_NUMBER = re.compile(rb"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?(nan|inf|infinity)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(rb"[+-]?\d+,\d+(e[+-]?\d+)?", re.IGNORECASE)

_COLUMN_NAME = re.compile(
    rb"(image|img|file|label|class|pred|top|guess|id|wnid|name|col)\w*", re.IGNORECASE
)
_UNNAMED_FIRST_COLUMN = re.compile(rb'[,;\t|]\S|""[,;\t]|"?Unnamed')
_SPACE_IN_NAME = re.compile(rb" (?<=[A-Za-z] )(?=[A-Za-z]{2})")
_APOSTROPHE_IN_NAME = re.compile(rb"'(?<=[A-Za-z]')(?=[A-Za-z])")

_IMAGE = rb"\.(?:%b)\b" % "|".join(each[1:] for each in IMAGE_SUFFIXES).encode()
_IDENTIFIER = re.compile(rb"n\d{8}|.*[_/]\d{4,}.*|(val|test)_\d+|.*" + _IMAGE, re.IGNORECASE)
_HAS_IMAGE = re.compile(_IMAGE, re.IGNORECASE)
# An image name with spaces, quotes or brackets, in the first field or after a row number. A number
# followed by a space is not the start of a name.
_NAME_WITH_SPACES = re.compile(
    rb'^(?:\d+[,;\t])?"?(?!\d+ )(?:(?!%b)[^\n,;\t" #\'(\[])+[ \'(\[][^\n,;\t"]*?%b'
    % (_IMAGE, _IMAGE),
    re.IGNORECASE | re.MULTILINE,
)
HIDDEN_IN_NAMES = dict(zip(" '()[]", "\x01\x02\x03\x04\x05\x06", strict=True))
"""Placeholders that protect these characters in an image name while a line is split into fields."""
_HIDE_GAPS = bytes.maketrans(
    *("".join(e).encode() for e in (HIDDEN_IN_NAMES, HIDDEN_IN_NAMES.values()))
)
COMMENT = re.compile(rb"#(?<!\S#)(?!N/A|[A-Z/0]+[!?])[^\n]*")
"""Matches a comment to the end of its line, but not spreadsheet errors such as #N/A and #VALUE!."""


@dataclass(frozen=True)
class Dialect:
    """The separators, quotes, titles and header of a text table."""

    has_bom: bool = False
    separator: bytes = b""
    """The field separator, in addition to whitespace. Empty if there is only whitespace."""
    decimal_comma: bool = False
    wrapped: bool = False
    """Whether values may be enclosed in quotes or brackets."""
    has_names: bool = False
    """Whether most rows contain words, such as class names."""
    title_lines: tuple[int, ...] = ()
    """The line numbers, from 1, of the titles and the header above the first data row."""
    header: tuple[str, ...] = ()
    index_column: bool = False
    """Whether the first column is unnamed, as when pandas or R writes row numbers."""
    usual_width: int = 0
    """The commonest number of fields in a row."""

    has_file_names: bool = False
    """Whether rows contain image file names, with extensions, that may include spaces."""

    def spaced(self, text: bytes) -> bytes:
        """Replace separators, quotes and brackets with spaces, keeping every byte offset."""
        if self.has_file_names and any(each in text for each in b" '(["):
            text = _NAME_WITH_SPACES.sub(lambda name: name[0].translate(_HIDE_GAPS), text)
        if self.has_names:
            text = _APOSTROPHE_IN_NAME.sub(b"_", text)
            if self.separator:
                text = _SPACE_IN_NAME.sub(b"_", text)
        gaps = self.separator + (_WRAPPERS if self.wrapped else b"")
        if not gaps and not self.decimal_comma:
            return text
        comma = b"," if self.decimal_comma else b""
        return text.translate(bytes.maketrans(gaps + comma, b" " * len(gaps) + b"." * len(comma)))

    def with_gaps_marked(self, text: bytes) -> bytes:
        """Write "?" into each empty inner cell, so that later cells stay in their columns."""
        if not self.separator or self.separator * 2 not in text:
            return text
        separator = re.escape(self.separator)
        before_empty_cell = rb"%b(?=%b+[^%b\s])" % (separator, separator, separator)
        return re.sub(before_empty_cell, self.separator + b"?", text)

    def spans(self, line: str) -> list[tuple[int, int]]:
        """Return the start and end offset of each field in a line."""
        spaced = self.spaced(line.encode()).decode()
        return [field.span() for field in re.finditer(r"\S+", spaced, re.ASCII)]


def sniff(head: bytes) -> Dialect:
    """Detect a table's dialect from the first bytes of its file."""
    text = COMMENT.sub(b"", head.removeprefix(codecs.BOM_UTF8)[: 1 << 17])
    numbered = [
        (number, line)
        for number, line in enumerate(text.split(b"\n")[:-1] or [text], 1)
        if line.strip(b' \t,;|"')
    ][:_SAMPLE_LINES]
    if not numbered:
        return Dialect(has_bom=head.startswith(codecs.BOM_UTF8))
    # Skip the top lines: in a very short file, titles could outnumber the data rows.
    dialect = _separators([line for _, line in numbered[min(len(numbered) // 2, 5) :]])
    names = [line for _, line in numbered if _HAS_IMAGE.search(line)]
    # ILSVRC's file names have no spaces, so skip the slow search for spaces in its large files.
    has_other_names = any(b"ILSVRC" not in line for line in names)
    dialect = replace(dialect, has_file_names=has_other_names)
    rows = [dialect.spaced(dialect.with_gaps_marked(line)).split() for _, line in numbered]
    titles = _count_titles(rows, dialect, [line for _, line in numbered])
    body = rows[titles:] or [[]]
    named = sum(any(_is_text(field) for field in row) for row in body) > len(body) / 2
    width = Counter(map(len, body)).most_common(1)[0][0]
    has_units = titles > 1 and _has_units_of_labels(rows[titles - 2 : titles])
    header = numbered[titles - 1 - has_units][1] if titles else b""
    return replace(
        dialect,
        has_bom=head.startswith(codecs.BOM_UTF8),
        has_names=named,
        title_lines=tuple(number for number, _ in numbered[:titles]),
        header=_column_names(header, dialect),
        index_column=bool(_UNNAMED_FIRST_COLUMN.match(header)),
        usual_width=width,
    )


def _column_names(header: bytes, dialect: Dialect) -> tuple[str, ...]:
    separator = dialect.separator or (b"\t" if b"\t" in header else None)
    cells = header.rstrip(b" \t,;|").split(separator) if header else []
    return tuple(cell.strip(b" \t" + _WRAPPERS).decode(errors="replace") for cell in cells)


def _separators(lines: list[bytes]) -> Dialect:
    def in_most(characters: bytes) -> bool:
        return sum(any(each in line for each in characters) for line in lines) > len(lines) / 2

    wrapped = in_most(b'"[(') or sum(line.count(b"'") > 1 for line in lines) > len(lines) / 2
    for separator in (b";", b"|"):
        if in_most(separator):
            return Dialect(separator=separator, decimal_comma=True, wrapped=True)
    if not in_most(b","):
        return Dialect(wrapped=wrapped)
    with_comma = [field for line in lines for field in line.split() if b"," in field]
    if len(lines[-1].split()) > 2 and all(map(_DECIMAL_COMMA.fullmatch, with_comma)):
        return Dialect(decimal_comma=True, wrapped=wrapped)
    return Dialect(separator=b",", wrapped=True)


def _is_text(field: bytes) -> bool:
    return field != b"?" and not _NUMBER.fullmatch(field) and not _IDENTIFIER.fullmatch(field)


def _count_titles(rows: list[list[bytes]], dialect: Dialect, lines: list[bytes]) -> int:
    """Return the number of title and header lines before the first data row."""
    # Where classes are given by name, only the usual column names mark a header.
    wordy = sum(any(map(_is_text, row)) for row in rows)
    is_bare = {len(row) for row in rows} == {1} and not _NUMBER.fullmatch(rows[-1][0])
    text_is_usual = wordy > max(len(rows), 8) * 0.8 or (is_bare and wordy > len(rows) / 2)

    def is_title(row: list[bytes], line: bytes) -> bool:
        if not row or _names_columns(row, line, dialect):
            return True
        if row == [b"%d" % number for number in range(len(row))]:
            # These are pandas' default column names: 0, 1, 2, ...
            from_spreadsheet = bool(dialect.separator) or b"\t" in line
            return len(row) > 5 or (from_spreadsheet and len(row) > 1) or line[:1] == b","
        if text_is_usual:
            return all(map(_COLUMN_NAME.fullmatch, row))
        starts_with_number = bool(_NUMBER.fullmatch(row[0]))
        return sum(map(_is_text, row)) >= len(row) * (0.6 if starts_with_number else 0.3)

    # Every line above a clear header is a title, even if it looks like a data row.
    leading = takewhile(lambda at: not _has_values(rows[at][1:]), range(len(rows)))
    headers = (e for e in islice(leading, _MOST_TITLE_LINES) if len(rows[e]) > 2)
    titles = next((at for at in headers if _names_columns(rows[at], lines[at], dialect)), 0)
    while titles < min(len(rows), _MOST_TITLE_LINES) and is_title(rows[titles], lines[titles]):
        titles += 1
        # After a full header, the next line is a data row, even an invalid one.
        if 2 < len(rows[titles - 1]) == len(rows[-1]) and _is_header(lines[titles - 1], dialect):
            return titles + _has_units_of_labels(rows[titles - 1 : titles + 1])
    return titles


def _has_units_of_labels(header_and_next: list[list[bytes]]) -> bool:
    """Return whether a line of units follows, which among labels could pass for a valid row."""
    header, *below = ([e.decode(errors="replace") for e in row] for row in header_and_next)
    if not below or not any(map(is_gt, header)):
        return False
    return all(is_type_or_unit(each) or each in ("id", "class", "label") for each in below[0])


def _has_values(fields: list[bytes]) -> bool:
    """Return whether most of these fields are numbers or image names, as in a data row."""
    return 2 * sum(each != b"?" and not _is_text(each) for each in fields) > max(len(fields), 2)


def _names_columns(row: list[bytes], line: bytes, dialect: Dialect) -> bool:
    """Return whether a line names prediction columns and has no image name or decimal number.

    The second test is needed because a data row may have a class called "mask" or "label".
    """
    has_value = any(_IDENTIFIER.fullmatch(e) or (b"." in e and _NUMBER.fullmatch(e)) for e in row)
    names = _column_names(line, dialect)
    return not has_value and (bool(prediction_fields(names)) or has_corner_columns(names))


def _is_header(line: bytes, dialect: Dialect) -> bool:
    """Return whether a line of words is a header. With only spaces between, it may be a title."""
    return bool(dialect.separator or prediction_fields(_column_names(line, dialect)))
