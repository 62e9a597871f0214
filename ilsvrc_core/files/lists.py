"""Read a dataset's small text files that have one record per line."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.errors import InspectorError

# Parts of the patterns that `read_records` takes. All but GAP capture a field.
GAP = r"[\s,;|]+"
NAME = r"([^\s,;|]*\d[^\s,;|]*)"
PATH = r"([^,;|\t]+\.[A-Za-z]{3,4}|[^\s,;|]*\d[^\s,;|]*)"
"""Matches a NAME, or any text that ends in a file extension, even with spaces."""
WHOLE = r"(\d{1,9})(?:\.0*)?"
WNID = r"(n\d{8})"
REST = r"(\S.*)"

# A damaged first record must not be mistaken for a title.
_RECORD_LIKE = re.compile(r"^[\d/]|\d{5}|\.jpe?g", re.IGNORECASE)


def read_text(file: Entry) -> str:
    """Read a whole file as UTF-8 text, dropping any byte order mark."""
    if b"\0" in (content := file.read()):
        raise InspectorError(f"{file} is binary, or not UTF-8 text. Save it as UTF-8.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InspectorError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error


def read_records(
    file: Entry,
    pattern: str,
    example: str,
    *,
    may_be_empty: bool = False,
    on_title: Callable[[int, str], object] = lambda number, line: None,
) -> list[tuple[str, ...]]:
    """Return the groups of `pattern` for each line, skipping titles, comments and blank lines.

    Any other line raises an InspectorError that shows `example` as a valid line. `on_title` is
    called with the number and text of each line that is treated as a title.
    """
    record = re.compile(pattern)
    records: list[tuple[str, ...]] = []
    titles = 0
    for number, line in enumerate(read_text(file).replace('"', "").splitlines(), 1):
        line = line.strip().strip(",;|").strip()
        if not line or line.startswith("#"):
            continue
        if found := record.fullmatch(line):
            records.append(found.groups())
        elif (
            not records
            and titles < 5
            and (line.isprintable() or "\t" in line)
            and not _RECORD_LIKE.search(line)
        ):
            titles += 1
            on_title(number, line)
        else:
            raise InspectorError(
                f"{file}, line {number}: expected a line like {example!r}, found {line[:60]!r}."
            )
    if not records and (titles or not may_be_empty):
        raise InspectorError(f"{file} has no line like {example!r}.")
    return records


def read_keyed_records(file: Entry, pattern: str, example: str) -> list[tuple[str, ...]]:
    """Read a file with `read_records`, and refuse it if two lines have the same first field."""
    records = read_records(file, pattern, example)
    require_distinct(file, [record[0] for record in records])
    return records


def require_distinct(file: Entry, values: Sequence[object]) -> None:
    """Raise an InspectorError that names the file if it lists a value twice."""
    if len(set(values)) < len(values):
        raise InspectorError(f"{file} lists {Counter(values).most_common(1)[0][0]} twice.")
