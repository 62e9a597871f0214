"""A JSON list of many records, read in runs that are parsed apart from each other."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.files.json_template import columns_by_template
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array

_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r\n]*,[ \t\r\n]*\{")
# Longer runs are read faster, but Arrow's parser refuses a million bytes.
_RUN_BYTES = 900_000


class Run(NamedTuple):
    """Whole records of a list, with the commas between them."""

    text: bytes
    done: float
    """The share of the file that is read."""
    is_cut_off: bool = False
    """The file ends after these, in the middle of a record or without its closing bracket."""

    def records(self) -> list[Any]:
        """As Python objects. It raises ValueError if the text is no JSON."""
        return json.loads(b"[%b]" % self.text)

    def columns(self, record_type: Any) -> Any:
        """As an Arrow struct array of this type, or None if any record does not fit it.

        Other keys are passed over, and a missing one gives a null.
        """
        text = self.text.strip(b" \t\r\n")
        gap = _BETWEEN_RECORDS.search(text)
        if gap and (regular := columns_by_template(text, gap, record_type)) is not None:
            return regular
        import pyarrow.json

        document = b'{"": [%b]}' % text
        schema = pa.schema([("", pa.list_(record_type))])
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(document),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(document) + 1),
                pyarrow.json.ParseOptions(schema, True, "ignore"),
            )
        except pa.ArrowException:
            return None
        return table.column(0).chunk(0).flatten() if table.num_rows == 1 else None


def runs_of_list(file: TextFile) -> Iterator[Run]:
    """The records of a file that begins with a list of objects.

    A run ends where one object follows another. If that is inside a record, as in a nested list of
    objects, the run is no JSON, and so the mistake cannot go unseen.
    """
    pending, is_first = b"", True
    for chunk, done in file.chunks(size=_RUN_BYTES):
        pending += chunk.partition(b"[")[2] if is_first else chunk
        is_first = False
        limits.WHOLE_FILE_BYTES.enforce(len(pending), file.path)
        if gap := _last_gap(pending, len(chunk)):
            yield Run(pending[: gap.start() + 1], done)
            pending = pending[gap.end() - 1 :]
    file.require_unchanged()
    last = pending.rstrip()
    for run in (Run(last[:-1], 1.0), Run(last.rstrip(b","), 1.0, True)):
        with suppress(ValueError, RecursionError):
            if (run.is_cut_off or last.endswith(b"]")) and run.records() is not None:
                yield run
                return
    if _is_followed_by_text(last):
        raise ValueError("other text follows its list of records")
    # What ends as a list should is damaged within, and not cut off.
    yield Run(last[:-1], 1.0) if re.search(rb"\}[\s,]*\]$", last) else Run(b"", 1.0, True)


def _is_followed_by_text(last_records: bytes) -> bool:
    with suppress(ValueError):
        json.JSONDecoder().raw_decode("[" + last_records.decode(errors="replace"))
        return True
    return False


def _last_gap(text: bytes, new_bytes: int) -> "re.Match[bytes] | None":
    for reach in (1 << 11, new_bytes + 100):
        if gaps := list(_BETWEEN_RECORDS.finditer(text, max(len(text) - reach, 0))):
            return gaps[-1]
    return None


def fixed_lists(lists: Any, length: int, dtype: type[np.generic]) -> Array | None:
    """An Arrow array of lists as (length, rows), if each row has so many numbers."""
    if lists.values.null_count or (np.diff(as_numpy(lists.offsets, np.int32)) != length).any():
        return None
    return as_numpy(lists.values, dtype).reshape(-1, length).T
