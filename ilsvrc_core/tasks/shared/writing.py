"""Writing validated rows as lines of text."""

import gzip
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import pyarrow as pa

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.fields import as_arrow
from ilsvrc_core.model.copies import OutputForm
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when

Rows = TypeVar("Rows", bound=Columns)

_ROWS_AT_ONCE = 100_000


class _WithLines(Protocol):
    @property
    def line(self) -> Ints: ...


@contextmanager
def opened_for_copy(path: Path) -> Iterator[Callable[[str], object]]:
    """Gives a function that adds text to a new file, which is gzipped if its name says so."""
    with path.open("wb") as raw:
        if path.suffix != ".gz":
            yield lambda text: raw.write(text.encode())
            return
        # An empty name keeps the draft's out of the gzip header.
        with gzip.GzipFile("", "wb", fileobj=raw) as file:
            yield lambda text: file.write(text.encode())


def text_form(
    name: str,
    title: str,
    lines: Callable[[Rows, Dataset], Any],
    *,
    suffix: str = ".txt",
    header: str = "",
    between: str = "\n",
    footer: str = "\n",
) -> OutputForm[Rows]:
    """A form with one line a row. `lines` gives an Arrow string for each of some rows."""

    def write(rows: Rows, dataset: Dataset, path: Path) -> None:
        with opened_for_copy(path) as add:
            add(header)
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                report("Writing the copy", start / len(rows))
                texts = lines(rows.take(slice(start, start + _ROWS_AT_ONCE)), dataset)
                add(when(start, between) + between.join(texts.to_pylist()))
            add(footer)

    def preview(rows: Rows, dataset: Dataset, most: int) -> dict[int, str]:
        line = cast(_WithLines, rows).line
        first = np.argsort(line[: 100 * most], kind="stable")[:most]
        texts = lines(rows.take(first), dataset).to_pylist()
        return dict(zip(line[first].tolist(), texts, strict=True))

    return OutputForm(name, title, suffix, write, preview)


def numbers_as_text(values: Array) -> Any:
    """Arrow writes the shortest digits that read back as the same number."""
    return as_arrow(values).cast(pa.string())


def joined_fields(*columns: Any, by: str = " ") -> Any:
    """Arrow strings, joined row by row."""
    import pyarrow.compute as pc

    return pc.binary_join_element_wise(*columns, by)
