"""Finding the classes that occur in ground-truth masks, for a dataset that does not list them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.mask_coding import MOST_CLASSES
from ilsvrc_core.files.masks import WHITE, grey_level, read_pixels
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.cache import Arrays, cached
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_MASKS_AT_ONCE = 8
_MOST_GREY_CLASSES = 32
_NEARLY_WHITE = range(240, WHITE)


class Survey(NamedTuple):
    """What occurs in the masks, in ascending order."""

    values: list[int]
    colours: list[int]
    """The colours of RGB masks, as 0xRRGGBB. It is empty if they are all grey."""


def survey(masks: FileIndex) -> Survey:
    """Decode every mask, unless the cache has the answer for these files."""

    def scan(files: Sequence[Entry]) -> list[tuple[bool, Ints]]:
        return list(map(_distinct, files))

    def build() -> Arrays:
        _, files = masks.in_reading_order(masks.present)
        starts = range(0, len(files), _MASKS_AT_ONCE)
        found: dict[bool, set[int]] = {False: set(), True: set()}
        batches = thread_map(scan, (files[at : at + _MASKS_AT_ONCE] for at in starts))
        for done, batch in enumerate(batches):
            report("Finding the classes in the masks", done / len(starts))
            for is_colour, distinct in batch:
                found[is_colour].update(distinct.tolist())
        return {"values": np.array(sorted(found[False])), "colours": np.array(sorted(found[True]))}

    stored = cached("mask-values", masks.stamps(), build)
    values, colours = stored["values"].tolist(), stored["colours"].tolist()
    greys = [level for each in colours if (level := grey_level(each)) is not None]
    if len(greys) == len(colours):
        return Survey(sorted({*values, *greys}), [])
    return Survey(values, colours)


def _distinct(file: Entry) -> tuple[bool, Ints]:
    """Return whether a mask is in colour, and its distinct colours or values."""
    stored = read_pixels(file)
    distinct = stored.distinct()
    levels = distinct & WHITE if stored.is_colour else distinct
    is_blurred = len(distinct) > _MOST_GREY_CLASSES and np.isin(levels, _NEARLY_WHITE).sum() > 2
    if is_blurred or len(distinct) > MOST_CLASSES:
        raise InspectorError(
            f"The ground-truth mask {file} has {len(distinct):,} different values, so its edges "
            "were probably smoothed. Resize masks by nearest neighbour, and never save them as "
            "JPEG. If the values are all classes, list them with --classes."
        )
    return stored.is_colour, distinct
