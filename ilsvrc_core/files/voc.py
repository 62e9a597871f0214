"""Read PASCAL VOC XML annotations, which ILSVRC uses too."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from xml.etree import ElementTree

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.cache import Arrays
from ilsvrc_core.support.errors import ParseError, reason
from ilsvrc_core.support.parallel import process_map
from ilsvrc_core.support.progress import report

FILES_WORTH_PROCESSES = 3000
_BATCH_FILES = 500
_LONGEST_NAME = 200
SIDES = ("xmin", "ymin", "xmax", "ymax")

Batch = list[tuple[str, bytes]]


def read_annotations(files: Sequence[Entry]) -> Arrays:
    """Read VOC XML files into arrays.

    Per file: `sizes` (width, height) and `counts` of objects. Per object: `wnids`, `boxes` (xmin,
    ymin, xmax, ymax), `tracks`, `occluded` and `difficult`.
    """
    parts = [parse_batch([])]

    def report_progress() -> None:
        done = sum(len(part["counts"]) for part in parts)
        report(f"Reading {len(files):,} XML files", done / len(files))

    if len(files) < FILES_WORTH_PROCESSES:
        parsed = (parse_batch(batch) for batch in _batches(files))
    else:
        parsed = process_map(parse_batch, _batches(files), report_progress)
    # Closing stops the workers even if the caller keeps the exception that cancelled the work.
    with closing(parsed):
        for part in parsed:
            parts.append(part)
            report_progress()
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _batches(files: Sequence[Entry]) -> Iterator[Batch]:
    batch: Batch = []
    size = 0
    for file in files:
        batch.append((str(file), file.read(limits.XML_BYTES)))
        size += len(batch[-1][1])
        if len(batch) == _BATCH_FILES or size > limits.XML_BYTES.most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError(
            "it has a DOCTYPE declaration, which is not allowed (XML entities are unsafe)"
        )


def parse_batch(batch: Batch) -> Arrays:
    """Parse (name, content) pairs into the arrays of `read_annotations`. May run in a worker."""
    sizes, counts, wnids, boxes, tracks, occluded, difficult = [], [], [], [], [], [], []
    for source, content in batch:
        place = NONE
        try:
            root = ElementTree.fromstring(content, ElementTree.XMLParser(target=_NoDoctype()))
            if root.tag != "annotation":
                raise ValueError(f"its root element is <{root.tag}>, not <annotation>")
            size = root.find("size")
            sizes.append([_number(size, side, default=0) for side in ("width", "height")])
            objects = root.findall("object")
            counts.append(len(objects))
            for place, each in enumerate(objects):  # noqa: B007 (an error names the place)
                boxes.append(list(map(partial(_number, each.find("bndbox")), SIDES)))
                if not (name := each.findtext("name", "").strip()):
                    raise ValueError("an object has no <name>")
                wnids.append(name[:_LONGEST_NAME].encode())
                tracks.append(_number(each, "trackid", default=NONE))
                occluded.append(_flag(each, "occluded"))
                difficult.append(_flag(each, "difficult"))
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            line = "" if place == NONE else f" in line {line_of_object(content, place)}"
            message = f"{source} is not a valid annotation{line}: {reason(error)}."
            raise ParseError(message) from None
    return {
        "sizes": np.array(sizes, np.int32).reshape(-1, 2),
        "counts": np.array(counts, np.int64),
        "wnids": np.array(wnids, np.bytes_),
        "boxes": np.array(boxes, np.float64).reshape(-1, 4),
        "tracks": np.array(tracks, np.int32),
        "occluded": np.array(occluded, bool),
        "difficult": np.array(difficult, bool),
    }


def line_of_object(content: bytes, place: int) -> int:
    """Return the number of the line in which a file's object at `place`, from 0, begins."""
    starts = [each.start() for each in re.finditer(rb"<object[\s>]", content)]
    return len(content[: starts[place] + 1].splitlines()) if place < len(starts) else 1


def _flag(parent: ElementTree.Element, tag: str) -> bool:
    return parent.findtext(tag, "").strip().lower() in ("1", "1.0", "true")


def _number(parent: ElementTree.Element | None, tag: str, default: int | None = None) -> float:
    text = None if parent is None else parent.findtext(tag)
    if not text:
        if default is None:
            raise ValueError(f"an object has no <{tag}>")
        return default
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < 1e9:
        raise ValueError(f"<{tag}> contains {text.strip()[:20]!r}, which is not a valid number")
    return number
