"""Write validated predictions as lines of text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.lines import blocks_of_lines, opened_for_text
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.columns import Rows


class _WithLines(Protocol):
    @property
    def line(self) -> Ints: ...


def text_format(
    name: str,
    title: str,
    lines: Callable[[Rows, Dataset], Any],
    *,
    suffix: str = ".txt",
    header: str = "",
    between: str = "\n",
    footer: str = "\n",
) -> OutputFormat[Rows]:
    """Create an output format with one line per row. `lines` converts rows to Arrow strings."""

    def write(rows: Rows, dataset: Dataset, path: Path) -> None:
        blocks = blocks_of_lines(
            lambda part: lines(rows.take(part), dataset), len(rows), between, "Writing the copy"
        )
        with opened_for_text(path) as add:
            add(header)
            for text in blocks:
                add(text)
            add(footer)

    def preview(rows: Rows, dataset: Dataset, most: int) -> dict[int, str]:
        line = cast(_WithLines, rows).line
        first = np.argsort(line[: 100 * most], kind="stable")[:most]
        texts = lines(rows.take(first), dataset).to_pylist()
        return dict(zip(line[first].tolist(), texts, strict=True))

    return OutputFormat(name, title, suffix, write, preview)
