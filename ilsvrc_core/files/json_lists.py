"""Read a long JSON list of objects in batches that can be parsed independently."""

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
# Larger batches are faster, but Arrow's parser rejects a million bytes.
_BATCH_BYTES = 900_000


class JsonBatch(NamedTuple):
    """A batch of complete records from a JSON list, as text with the commas between them."""

    text: bytes
    done: float
    """The fraction of the file that has been read."""
    is_cut_off: bool = False
    """Whether the file is truncated after this batch, within a record or before the final `]`."""

    def records(self) -> list[Any]:
        """Parse the records into Python objects. Raise ValueError if the text is not valid JSON."""
        return json.loads(b"[%b]" % self.text)

    def columns(self, record_type: Any) -> Any:
        """Parse the records into an Arrow struct array, or return None if any does not fit.

        Keys that are not in `record_type` are ignored, and a missing key gives a null.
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
        return table.column(0).chunk(0).values if table.num_rows == 1 else None


def batches_of_list(file: TextFile) -> Iterator[JsonBatch]:
    """Yield batches of records from a file that starts with a JSON list of objects.

    The text is split at `}, {`. If that falls inside a record, as in a nested list of objects, the
    batch is not valid JSON, so a wrong split is always detected.
    """
    pending, is_first = b"", True
    for chunk, done in file.chunks(size=_BATCH_BYTES):
        pending += chunk.partition(b"[")[2] if is_first else chunk
        is_first = False
        limits.WHOLE_FILE_BYTES.enforce(len(pending), file.path)
        if gap := _last_gap(pending, len(chunk)):
            yield JsonBatch(pending[: gap.start() + 1], done)
            pending = pending[gap.end() - 1 :]
    file.require_unchanged()
    last = pending.rstrip()
    for batch in (JsonBatch(last[:-1], 1.0), JsonBatch(last.rstrip(b","), 1.0, True)):
        with suppress(ValueError, RecursionError):
            if (batch.is_cut_off or last.endswith(b"]")) and batch.records() is not None:
                yield batch
                return
    if _is_followed_by_text(last):
        raise ValueError("there is extra text after the list of records")
    # A file that ends with `}]` is not truncated, so the damage is inside the last batch.
    yield (
        JsonBatch(last[:-1], 1.0) if re.search(rb"\}[\s,]*\]$", last) else JsonBatch(b"", 1.0, True)
    )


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
    """Convert Arrow lists to a (length, rows) array, or None unless all have `length` numbers."""
    if lists.values.null_count or (np.diff(as_numpy(lists.offsets, np.int32)) != length).any():
        return None
    return as_numpy(lists.values, dtype).reshape(-1, length).T
