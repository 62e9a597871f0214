"""Finding the classes that occur in ground-truth masks, for a dataset that does not list them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.files.masks import WHITE, grey_level, read_pixels
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Array, Ints, first_of_runs
from ilsvrc_core.support.cache import Arrays, cached
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_MASKS_AT_ONCE = 8
_LEVELS = WHITE + 1


class Survey(NamedTuple):
    """What occurs in the masks. Values and colours are in ascending order."""

    values: list[int]
    colours: list[int]
    """The colours of RGB masks, as 0xRRGGBB. It is empty if they are all grey."""
    pixels: Ints = np.zeros(_LEVELS, np.int64)
    """(256,): the number of pixels with each value, in the masks that are 8-bit and grey."""
    inner_pixels: Ints = np.zeros(_LEVELS, np.int64)
    """(256,): the number of those whose four neighbours have the same value."""
    file_with: Mapping[int, Entry] = {}
    """The first mask that has each of those values."""
    most_varied: tuple[Entry, Ints] | None = None
    """The mask with the most distinct values or colours, and those."""
    has_one_beside_white: bool = False
    """Whether any mask has both 1 and 255."""


class _MaskSurvey(NamedTuple):
    """What occurs in one mask."""

    is_colour: bool
    distinct: Ints
    counts: Ints
    """(2, 256): its `Survey.pixels` and `Survey.inner_pixels`."""


def survey(masks: FileIndex) -> Survey:
    """Decode every mask, unless the cache has the answer for these files."""

    def scan(files: Sequence[Entry]) -> list[_MaskSurvey]:
        return list(map(_survey_of, files))

    def build() -> Arrays:
        images, files = masks.in_reading_order(masks.present)
        starts = range(0, len(files), _MASKS_AT_ONCE)
        found: dict[bool, set[int]] = {False: set(), True: set()}
        counts, first = np.zeros((2, _LEVELS), np.int64), np.full(_LEVELS, NONE)
        varied_image, varied, has_both = 0, np.empty(0, np.int64), False
        batches = thread_map(scan, (files[at : at + _MASKS_AT_ONCE] for at in starts))
        for done, batch in enumerate(batches):
            report("Finding the classes in the masks", done / len(starts))
            for image, each in zip(images[starts[done] :], batch, strict=False):
                found[each.is_colour].update(each.distinct.tolist())
                counts += each.counts
                first[(first == NONE) & (each.counts[0] > 0)] = image
                has_both |= bool(each.counts[0, [1, WHITE]].all())
                if len(each.distinct) > len(varied):
                    varied_image, varied = image, each.distinct.astype(np.int64)
        return {
            "values": np.array(sorted(found[False])),
            "colours": np.array(sorted(found[True])),
            "counts": counts,
            "first": first,
            "varied_image": np.array(varied_image),
            "varied": varied,
            "has_both": np.array(has_both),
        }

    stored = cached("mask-survey", masks.stamps(), build)
    values, colours = stored["values"].tolist(), stored["colours"].tolist()
    greys = [level for each in colours if (level := grey_level(each)) is not None]
    if len(greys) == len(colours):
        values, colours = sorted({*values, *greys}), []
    firsts = enumerate(stored["first"].tolist())
    varied_file = masks.file(int(stored["varied_image"]))
    return Survey(
        values,
        colours,
        pixels=stored["counts"][0],
        inner_pixels=stored["counts"][1],
        file_with={value: file for value, e in firsts if e != NONE and (file := masks.file(e))},
        most_varied=(varied_file, stored["varied"]) if varied_file else None,
        has_one_beside_white=bool(stored["has_both"]),
    )


def _survey_of(file: Entry) -> _MaskSurvey:
    stored = read_pixels(file).with_black_first()
    distinct, levels = stored.distinct(), stored.values
    if stored.is_colour and None not in map(grey_level, distinct.tolist()):
        levels = levels.astype(np.uint8)
    is_grey = levels.dtype == np.uint8
    counts = _level_counts(levels) if is_grey else np.zeros((2, _LEVELS), np.int64)
    return _MaskSurvey(stored.is_colour, distinct, counts)


def _level_counts(mask: Array) -> Ints:
    """Return (2, 256): the pixels of each value in a uint8 mask, and those inside a region."""
    pixels = mask.ravel()
    starts = np.flatnonzero(first_of_runs(pixels))
    total = np.bincount(pixels[starts], np.diff(starts, append=mask.size), _LEVELS)
    across, down = mask[:, 1:] != mask[:, :-1], mask[1:] != mask[:-1]
    is_edge = np.zeros(mask.shape, bool)
    is_edge[:, 1:] |= across
    is_edge[:, :-1] |= across
    is_edge[1:] |= down
    is_edge[:-1] |= down
    return np.array([total, total - np.bincount(mask[is_edge], minlength=_LEVELS)], np.int64)
