"""The user's own attributes of images, from a CSV, by which to slice the scores."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile, filterfalse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList, natural_order, require_distinct
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.lists import read_text
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, when

OWN_SLICE = "slice:"
MOST_VALUES = 200
_MOST_NUMBERS = 20
"""A column with more distinct numbers than this is cut into ranges."""
_RANGES = 5
_IMAGE_TITLE = re.compile(r"(image|img|file|snippet|video)[ _]?(name|id|path)?|path|name", re.I)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
# What pandas, R and spreadsheets write for a missing value.
_GAP = re.compile(r"|nan|NaN|NA|[Nn]/[Aa]|null|NULL|#N/A|#[A-Z/0]+[!?]")


class Attribute(NamedTuple):
    """One column of the table."""

    name: str
    values: list[str]
    codes: Ints
    """(images,): positions in `values`, or NONE."""

    @property
    def key(self) -> str:
        """Its facet's, which cannot be that of one of ours."""
        return OWN_SLICE + self.name


class Attributes(NamedTuple):
    """The columns that slice, and what is worth knowing of the table."""

    columns: Sequence[Attribute] = ()
    notes: Sequence[str] = ()


def read_attributes(path: Path, images: ImageList) -> Attributes:
    """Read a table with a header, whose rows name images, or snippets for all of their frames."""
    titles, rows = _table(path)
    named = [at for at, title in enumerate(titles) if _IMAGE_TITLE.fullmatch(title)]
    sample = rows[:: len(rows) // 200 + 1]
    # Row numbers would pass for indices, so a column of names is better than any of numbers.
    image_column = max(
        named or range(len(titles)),
        key=lambda at: sum(
            (1 + (not row[at].isdecimal())) * (len(images.named(row[at])) > 0) for _, row in sample
        ),
    )
    row_of, unknown = np.full(len(images), NONE), []
    for place, (line, row) in enumerate(rows):
        own = images.named(row[image_column])
        if not len(own):
            unknown.append(row[image_column])
        elif (earlier := row_of[own].max()) != NONE and rows[earlier][1] != row:
            raise InspectorError(
                f"{path} gives {row[image_column][:80]} on lines {rows[earlier][0]:,} and "
                f"{line:,}. "
                "Give each image one row, and each attribute a column."
            )
        row_of[own] = place
    if len(unknown) == len(rows):
        raise InspectorError(
            f"{path} names none of the listed images: its first is {unknown[0][:80]!r}."
        )
    if not named and len(images.named(titles[image_column])):
        raise InspectorError(f"{path} has no header. Begin it with a line such as image,weather.")

    notes = when(
        unknown, [f"{path.name} has {counted(len(unknown), 'row')} of images that are not listed."]
    )
    used, columns = np.unique(row_of[row_of != NONE]).tolist(), []
    for at, title in enumerate(titles):
        # pandas leaves its row numbers untitled.
        if at == image_column or not title:
            continue
        values, codes = _coded([rows[place][1][at] for place in used])
        if len(values) > MOST_VALUES:
            notes.append(f"{title} has over {MOST_VALUES} values, and so makes no slices.")
        elif values:
            by_row = np.full(len(rows), NONE, np.int16)
            by_row[used] = codes
            columns.append(Attribute(title, values, take_or(by_row, row_of, NONE)))
    if not columns:
        raise InspectorError(
            f"{path} has no column of up to {MOST_VALUES} values beside the images."
        )
    return Attributes(columns, notes)


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The titles, and each row with its line."""
    text = read_text(on_disk(path))
    # The line that is the header, if a title stands above it, is the first with a separator.
    header = re.search(r".*[,;\t].*", text)
    separator = max(",;\t", key=header[0].count if header else len)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InspectorError(f"{path} is no CSV, at line {reader.line_num:,}: {error}.") from error
    rows = [(line, row) for line, row in rows if any(row)]
    rows = list(dropwhile(lambda each: not any(each[1][1:]), rows))
    if len(rows) < 2 or len(rows[0][1]) < 2:
        raise InspectorError(
            f"{path} needs a header such as image,weather and a row for each image."
        )
    titles = rows[0][1]
    require_distinct(on_disk(path), list(filter(None, titles)))
    for line, row in rows:
        if any(row[len(titles) :]):
            raise InspectorError(f"Line {line:,} of {path} has more cells than the header.")
        row[:] = (row + [""] * len(titles))[: len(titles)]
    return titles, rows[1:]


def _coded(cells: list[str]) -> tuple[list[str], Ints]:
    """A column's distinct values in order, or ranges of its numbers, and each cell's among them."""
    cells = [unicodedata.normalize("NFC", each) for each in cells]
    values = sorted(filterfalse(_GAP.fullmatch, set(cells)), key=natural_order)
    with suppress(ValueError):
        # Among 950 and 1,200 the comma groups thousands, but among 0,950 and 1,200 it cannot.
        is_grouped = all(_GROUPED.fullmatch(value) for value in values if "," in value)
        number_of = {each: float(each.replace(",", "" if is_grouped else ".")) for each in values}
        values.sort(key=number_of.__getitem__)
        if len(values) > _MOST_NUMBERS:
            return _ranges(np.array([number_of.get(cell, np.nan) for cell in cells]))
    code_of = {value: code for code, value in enumerate(values)}
    return values, np.array([code_of.get(cell, NONE) for cell in cells])


def _ranges(numbers: Floats) -> tuple[list[str], Ints]:
    """Ranges that hold about as many numbers each."""
    known = np.sort(numbers[~np.isnan(numbers)])
    lows = np.unique(known[np.arange(_RANGES) * len(known) // _RANGES])
    highs = known[np.append(np.searchsorted(known, lows[1:]), len(known)) - 1]
    digits = next(n for n in range(6, 18) if len({f"{e:.{n}g}" for e in lows}) == len(lows))
    titles = [f"{a:.{digits}g} to {b:.{digits}g}" for a, b in zip(lows, highs, strict=True)]
    return titles, np.where(np.isnan(numbers), NONE, np.searchsorted(lows, numbers, "right") - 1)
