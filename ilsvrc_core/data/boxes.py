"""Bounding boxes, stored as one NumPy array for each side."""

from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Flags, Floats, Ints

Corners = tuple[float, float, float, float]
"""The xmin, ymin, xmax and ymax of one box."""


class Boxes(NamedTuple):
    """Bounding boxes as four float64 arrays of one shape, in pixels.

    Corners are inclusive: xmax is the last column of pixels in the box, so the width is
    xmax - xmin + 1. Exports and review notes use the same corners. COCO's x + width, from half a
    pixel up, converts to them and back without rounding. The opposite conversion would round.
    """

    xmin: Floats
    ymin: Floats
    xmax: Floats
    ymax: Floats

    @classmethod
    def from_rows(cls, rows: Any) -> "Boxes":
        """Build boxes from anything of shape (boxes, 4) that holds xmin, ymin, xmax and ymax."""
        return cls(*np.asarray(rows, np.float64).reshape(-1, 4).T.copy())

    @property
    def width(self) -> Floats:
        """The width of each box in pixels, counting its first and last column."""
        return self.xmax - self.xmin + 1

    @property
    def height(self) -> Floats:
        """The height of each box in pixels, counting its first and last row."""
        return self.ymax - self.ymin + 1

    @property
    def area(self) -> Floats:
        """The area of each box in square pixels. It is meaningless for an inverted box."""
        with np.errstate(all="ignore"):
            return self.width * self.height

    def take(self, which: Any) -> "Boxes":
        """Return the boxes that a NumPy index selects."""
        return Boxes(*(side[which] for side in self))

    def grown(self, pixels: int) -> "Boxes":
        """Return the boxes with `pixels` added to xmax and ymax."""
        return Boxes(self.xmin, self.ymin, self.xmax + pixels, self.ymax + pixels)

    def moved(self, pixels: int) -> "Boxes":
        """Return the boxes with `pixels` added to all four sides."""
        return Boxes(*(side + pixels for side in self)) if pixels else self

    def corners(self, which: Any) -> Corners:
        """Return the xmin, ymin, xmax and ymax of the box at one index."""
        xmin, ymin, xmax, ymax = (float(side[which]) for side in self)
        return xmin, ymin, xmax, ymax


def corners_of(boxes: Boxes | None, rows: Ints) -> Floats:
    """Return the corners of some boxes as (rows, 4), or NaN throughout if `boxes` is None."""
    return np.full((len(rows), 4), np.nan) if boxes is None else np.column_stack(boxes.take(rows))


def is_inverted(boxes: Boxes) -> Flags:
    """Return whether each box has xmax < xmin or ymax < ymin."""
    return (boxes.xmax < boxes.xmin) | (boxes.ymax < boxes.ymin)
