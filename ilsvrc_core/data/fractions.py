"""YOLO's shapes: boxes and polygons whose coordinates are fractions of their image's size."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.support.arrays import Floats, Ints, expand_ranges, starts_of

BOX_NUMBERS = 4


class FractionShapes(NamedTuple):
    """One shape for each row: `cx cy w h`, or else the points `x1 y1 x2 y2 ...` of a polygon."""

    numbers: Floats
    start: Ints
    """(rows,): where each shape begins in `numbers`."""
    length: Ints
    """(rows,): how many numbers it has. This is even, and at least BOX_NUMBERS."""

    @property
    def are_polygons(self) -> bool:
        """Whether there are shapes, and all of them are polygons."""
        return len(self.length) > 0 and bool((self.length > BOX_NUMBERS).all())

    def take(self, rows: Ints) -> "FractionShapes":
        """Return the shapes of some rows."""
        return FractionShapes(self.numbers, self.start[rows], self.length[rows])

    def extents(self) -> Boxes:
        """Return each shape's left, top, right and bottom, still as fractions."""
        x, y, width, height = (self.numbers.take(self.start + e, mode="clip") for e in range(4))
        with np.errstate(all="ignore"):
            boxes = Boxes(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        if len(rows := np.flatnonzero(self.length > BOX_NUMBERS)):
            points, firsts = self.take(rows)._points()
            boxes.xmin[rows], boxes.ymin[rows] = np.minimum.reduceat(points, firsts).T
            boxes.xmax[rows], boxes.ymax[rows] = np.maximum.reduceat(points, firsts).T
        return boxes

    def polygons(self, sizes: Ints) -> list[list[Floats]]:
        """Return the shapes as COCO's polygons, in images of `sizes`, which is (rows, 2)."""
        points, firsts = self._points()
        pixels = points * np.repeat(sizes, self.length // 2, axis=0)
        return [[each] for each in np.split(pixels.ravel(), 2 * firsts[1:])]

    def _points(self) -> tuple[Floats, Ints]:
        """Return all points as (points, 2), and the position of each shape's first."""
        points = self.numbers[expand_ranges(self.start, self.length)[1]].reshape(-1, 2)
        return points, starts_of(self.length // 2)


def in_pixels(extents: Boxes, sizes: Ints) -> Boxes:
    """Scale fractions to x, y, x + width and y + height. `sizes` is (rows, 2)."""
    with np.errstate(all="ignore"):
        return Boxes(*(side * sizes[:, at % 2] for at, side in enumerate(extents)))
