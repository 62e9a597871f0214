"""Numberings of images or classes, and the sample of rows on which they are tried."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.predictions.columns import CORNER_NAMES, ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Ints,
    positions_among,
    take_or,
)

_SAMPLE_ROWS = 2000


class Numbering(NamedTuple):
    """What the numbers in a file mean, as positions in a list of images or classes."""

    title: str
    numbers: Ints
    """The number that stands for each of `positions`."""
    positions: Ints

    def of(self, values: Array) -> Ints:
        """Return the position that each number stands for, or NONE."""
        return take_or(self.positions, positions_among(self.numbers, values), NONE)


def counted_from(first: int, count: int, what: str) -> Numbering:
    """Return the numbering by position in a list of `count` items, such as the "class" list."""
    positions = np.arange(count)
    return Numbering(f"positions in the {what} list, from {first}", positions + first, positions)


def confident_rows(table: PredictionColumns, rows: Ints) -> Ints:
    """Return the most confident of `rows`, which are the likeliest to fit an object."""
    confidence = table.column(table.position(ColumnName.SCORE, 2))[rows]
    return rows[np.argsort(-confidence, kind="stable")[:_SAMPLE_ROWS]]


def boxes_of(table: PredictionColumns, rows: Ints) -> Boxes:
    """Return the boxes of some rows, as they are written."""
    places = enumerate(CORNER_NAMES, 3)
    return Boxes(*(table.column(table.position(name, at))[rows] * 1.0 for at, name in places))
