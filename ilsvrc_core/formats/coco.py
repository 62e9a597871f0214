"""COCO results JSON, read as the rows of a det file."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ilsvrc_core import limits
from ilsvrc_core.columns import without_binary_noise
from ilsvrc_core.errors import UnreadableError, reason
from ilsvrc_core.formats.dialect import Dialect
from ilsvrc_core.formats.table import LineReader, Table, Words
from ilsvrc_core.formats.text import TextFile
from ilsvrc_core.progress import report

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{")


def is_json(path: Path) -> bool:
    return bool(_JSON_START.match(next(TextFile(path).chunks(), (b"",))[0]))


def read_coco_results(path: Path) -> Table:
    """Rows are numbered by their place in the list, since the file is usually a single line."""
    file = TextFile(path)
    content = bytearray()
    for chunk, done in file.chunks():
        report(f"Reading {path.name}", done)
        content += chunk
        limits.WHOLE_FILE_BYTES.enforce(len(content), path)
    try:
        rows = json.loads(content.decode("utf-8-sig"), object_hook=_row)
        if not isinstance(rows, list):
            raise ValueError("it is not a list")
        images, labels, *numbers = zip(*rows, strict=True)
        confidence, x, y, width, height = np.array(numbers, np.float64)
        (image, image_names), (label, label_names) = _ids(images), _ids(labels)
    except KeyError as error:
        raise UnreadableError(f"{path} is not COCO results: a record has no {error}.") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise UnreadableError(f"{path} is not COCO results JSON: {reason(error)}.") from error
    file.require_unchanged()
    # COCO's width counts pixels, and ILSVRC's second corner is the last of them.
    with np.errstate(all="ignore"):
        xmax, ymax = map(without_binary_noise, (x + width - 1, y + height - 1))
    return Table(
        lines=LineReader(file, Dialect()),
        line=np.arange(1, len(rows) + 1, dtype=np.int32),
        width=np.full(len(rows), 7, np.uint8),
        columns=[image, label, confidence, x, y, xmax, ymax],
        fields=list(range(7)),
        decimal=np.zeros(len(rows), np.uint32),
        words={field: names for field, names in enumerate((image_names, label_names)) if names},
        comments=np.empty(0, np.int32),
        terminated=True,
        from_coco=True,
    )


def _row(record: dict[str, Any]) -> Any:
    if "counts" in record:
        return None  # A segmentation inside a record.
    x, y, width, height = record["bbox"]
    return record["image_id"], record["category_id"], record["score"], x, y, width, height


def _ids(values: tuple[Any, ...]) -> tuple[Any, Words | None]:
    named = [row for row, value in enumerate(values) if isinstance(value, str)]
    numbers = np.array([None if isinstance(each, str) else each for each in values], np.float64)
    if numbers.ndim != 1:
        raise ValueError("an id is a list")
    if not named:
        return numbers, None
    return numbers, Words(np.array(named), pa.array([values[row] for row in named]))
