"""Format columns as lines of text with Arrow, without a loop over rows. `fields.py` parses them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from isal import igzip

from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.support.arrays import Array, Flags
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when

_ROWS_AT_ONCE = 1 << 15


def numbers_as_text(values: Array, blank: Flags | None = None) -> Any:
    """Format numbers as the shortest Arrow strings that round-trip. `blank` rows become null."""
    return as_arrow(values, blank).cast(pa.string())


def joined_fields(*columns: Any, by: str = " ") -> Any:
    """Join Arrow string columns row by row. A `str` is repeated in every row, and a null is ""."""
    import pyarrow.compute as pc

    parts = (texts_as_arrow([e])[0] if isinstance(e, str) else e for e in (*columns, by))
    return pc.binary_join_element_wise(*parts, null_handling="replace")


def joined_groups(texts: Any, counts: Array, by: str) -> Any:
    """Join consecutive groups of Arrow strings. `counts` gives the size of each group."""
    import pyarrow.compute as pc

    offsets = as_arrow(np.append(0, np.cumsum(counts)).astype(np.int32))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, texts), texts_as_arrow([by])[0])


def blocks_of_lines(
    lines_of: Callable[[slice], Any], row_count: int, between: str, stage: str
) -> Iterator[str | memoryview]:
    """Yield the text of all rows in blocks, formatted in parallel and separated by `between`.

    `lines_of` returns one Arrow string for each row in a slice. `stage` is the progress message.
    """

    def block(start: int) -> memoryview:
        lines = lines_of(slice(start, start + _ROWS_AT_ONCE))
        return memoryview(joined_groups(lines, np.array([len(lines)]), between)[0].as_buffer())

    starts = range(0, row_count, _ROWS_AT_ONCE)
    for start, text in zip(starts, thread_map(block, starts), strict=True):
        report(stage, start / row_count)
        yield when(start, between)
        yield text


@contextmanager
def opened_for_text(path: Path) -> Iterator[Callable[[str | memoryview], object]]:
    """Create a file, gzipped if its name ends in .gz, and yield a function that appends text."""
    with (
        path.open("wb") as raw,
        # The empty name keeps the temporary file's name out of the gzip header.
        igzip.IGzipFile("", "wb", fileobj=raw) if path.suffix == ".gz" else raw as file,
    ):
        yield lambda text: file.write(text.encode() if isinstance(text, str) else text)
