"""Image attributes from the user's CSV file, such as weather, by which metrics are sliced."""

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

from ilsvrc_core.datasets.image_list import ImageList, natural_order
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.lists import read_text, require_distinct
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, when

ATTRIBUTE_PREFIX = "slice:"
MOST_VALUES = 200
_MOST_NUMBERS = 20
"""A column with more distinct numbers than this is grouped into ranges."""
_RANGES = 5
_IMAGE_TITLE = re.compile(r"(image|img|file|snippet|video)[ _]?(name|id|path)?|path|name", re.I)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
# What pandas, R and spreadsheets write for a missing value.
_MISSING_VALUE = re.compile(r"|nan|NaN|NA|[Nn]/[Aa]|null|NULL|#N/A|#[A-Z/0]+[!?]")


class Attribute(NamedTuple):
    """One column of the attributes file, with its distinct values."""

    name: str
    values: list[str]
    codes: Ints
    """(images,): each image's value as a position in `values`, or NONE if it has no value."""

    @property
    def key(self) -> str:
        """The facet key, whose prefix keeps it distinct from the keys of built-in facets."""
        return ATTRIBUTE_PREFIX + self.name


class Attributes(NamedTuple):
    """The attributes that can be used as slices, and notes for the user about the file."""

    columns: Sequence[Attribute] = ()
    notes: Sequence[str] = ()


def read_attributes(path: Path, images: ImageList) -> Attributes:
    """Read a CSV file with a header and one row per image, or one row for all frames of a video."""
    titles, rows = _read_csv(path)
    named = [at for at, title in enumerate(titles) if _IMAGE_TITLE.fullmatch(title)]
    sample = rows[:: len(rows) // 200 + 1]
    # Row numbers look like image indices, so a column of names is preferred to one of numbers.
    image_column = max(
        named or range(len(titles)),
        key=lambda at: sum(
            (1 + (not row[at].isdecimal())) * (len(images.named(row[at])) > 0) for _, row in sample
        ),
    )
    row_of, unknown = np.full(len(images), NONE), []
    for place, (line, row) in enumerate(rows):
        matched = images.named(row[image_column])
        if not len(matched):
            unknown.append(row[image_column])
        elif (earlier := row_of[matched].max()) != NONE and rows[earlier][1] != row:
            raise InspectorError(
                f"{path} lists {row[image_column][:80]} on both lines {rows[earlier][0]:,} and "
                f"{line:,}. "
                "Give each image one row, and each attribute a column."
            )
        row_of[matched] = place
    if len(unknown) == len(rows):
        raise InspectorError(
            f"No row of {path} names an image of the dataset. "
            f"The first row names {unknown[0][:80]!r}."
        )
    if not named and len(images.named(titles[image_column])):
        raise InspectorError(f"{path} has no header. Begin it with a line such as image,weather.")

    notes = when(
        unknown, [f"{path.name} has {counted(len(unknown), 'row')} for images not in the dataset."]
    )
    used, columns = np.unique(row_of[row_of != NONE]).tolist(), []
    for at, title in enumerate(titles):
        # pandas writes its row numbers in a column without a title.
        if at == image_column or not title:
            continue
        values, codes = _encode_column([rows[place][1][at] for place in used])
        if len(values) > MOST_VALUES:
            notes.append(f"The column {title} is not used: it has over {MOST_VALUES} values.")
        elif values:
            by_row = np.full(len(rows), NONE, np.int16)
            by_row[used] = codes
            columns.append(Attribute(title, values, take_or(by_row, row_of, NONE)))
    if not columns:
        raise InspectorError(
            f"{path} has no usable attribute. Besides the image names, it needs a column with "
            f"1 to {MOST_VALUES} distinct values."
        )
    return Attributes(columns, notes)


def _read_csv(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return a CSV file's column titles, and its rows with their line numbers."""
    text = read_text(on_disk(path))
    # There may be a title above the header, so take the first line that has a separator.
    header = re.search(r".*[,;\t].*", text)
    separator = max(",;\t", key=header[0].count if header else len)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InspectorError(
            f"Line {reader.line_num:,} of {path} is not valid CSV: {error}."
        ) from error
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


def _encode_column(cells: list[str]) -> tuple[list[str], Ints]:
    """Return a column's sorted distinct values or ranges, and each cell's position among them."""
    cells = [unicodedata.normalize("NFC", each) for each in cells]
    values = sorted(filterfalse(_MISSING_VALUE.fullmatch, set(cells)), key=natural_order)
    with suppress(ValueError):
        # The comma separates thousands in (950; 1,200), but is a decimal mark in (0,950; 1,200).
        is_grouped = all(_GROUPED.fullmatch(value) for value in values if "," in value)
        number_of = {each: float(each.replace(",", "" if is_grouped else ".")) for each in values}
        values.sort(key=number_of.__getitem__)
        if len(values) > _MOST_NUMBERS:
            return _ranges(np.array([number_of.get(cell, np.nan) for cell in cells]))
    code_of = {value: code for code, value in enumerate(values)}
    return values, np.array([code_of.get(cell, NONE) for cell in cells])


def _ranges(numbers: Floats) -> tuple[list[str], Ints]:
    """Split numbers into quantile ranges. Return the ranges' titles and each number's range."""
    known = np.sort(numbers[~np.isnan(numbers)])
    lows = np.unique(known[np.arange(_RANGES) * len(known) // _RANGES])
    highs = known[np.append(np.searchsorted(known, lows[1:]), len(known)) - 1]
    digits = next(n for n in range(6, 18) if len({f"{e:.{n}g}" for e in lows}) == len(lows))
    titles = [f"{a:.{digits}g} to {b:.{digits}g}" for a, b in zip(lows, highs, strict=True)]
    return titles, np.where(np.isnan(numbers), NONE, np.searchsorted(lows, numbers, "right") - 1)
