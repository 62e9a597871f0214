"""Boxes, detections and true boxes as NumPy columns.

`image` is a position in the image list and `label` a position in the class list. Both count from
0, whatever the files say. Only rows called `written`, which are yet to be validated, hold the
file's own indices and ids there.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

Corners = tuple[float, float, float, float]


class _ImageList(Protocol):
    def positions(self, indices: Array) -> Ints: ...


class Boxes(NamedTuple):
    """Inclusive pixel corners: four float64 arrays of one shape."""

    xmin: Floats
    ymin: Floats
    xmax: Floats
    ymax: Floats

    @classmethod
    def from_rows(cls, rows: Any) -> "Boxes":
        """From anything of shape (boxes, 4), with xmin, ymin, xmax and ymax in each row."""
        return cls(*np.asarray(rows, np.float64).reshape(-1, 4).T.copy())

    @property
    def width(self) -> Floats:
        """In pixels, counting both edges."""
        return self.xmax - self.xmin + 1

    @property
    def height(self) -> Floats:
        """In pixels, counting both edges."""
        return self.ymax - self.ymin + 1

    @property
    def area(self) -> Floats:
        """In square pixels. That of an inverted box means nothing."""
        return self.width * self.height

    def take(self, which: Any) -> "Boxes":
        """The boxes that any NumPy index selects."""
        return Boxes(*(side[which] for side in self))

    def corners(self, which: Any) -> Corners:
        """The xmin, ymin, xmax and ymax of the one box at this index."""
        xmin, ymin, xmax, ymax = (float(side[which]) for side in self)
        return xmin, ymin, xmax, ymax


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """Predicted boxes, in file order. Each column is (detections,)."""

    label: Array
    confidence: Floats
    boxes: Boxes
    line: Ints
    """Where each row stands in its file, from 1."""
    track: Array | None = None
    """Track ids, which belong to their snippet."""

    def image_positions(self, images: _ImageList) -> Ints:
        """For written rows: where each row's index stands in the list, or NONE."""
        return images.positions(self.image)


@dataclass(frozen=True, eq=False)
class TrueBoxes(Columns):
    """True boxes, sorted by image and otherwise in the annotation's order."""

    label: Ints
    boxes: Boxes
    track: Ints | None = None
    occluded: Flags | None = None

    @staticmethod
    def none() -> "TrueBoxes":
        """No boxes at all, to stand in where there is no truth."""
        return TrueBoxes(np.empty(0, np.int32), np.empty(0, np.int32), Boxes.from_rows([]))

    def rows_of(self, image: int) -> range:
        """The rows of the image at this position."""
        # With another dtype, NumPy would convert the whole column to search it.
        start, end = np.searchsorted(self.image, np.array([image, image + 1], self.image.dtype))
        return range(start, end)


def corners_of(boxes: Boxes | None, rows: Ints) -> Floats:
    """(rows, 4): the corners in these rows, or NaN if there are no boxes."""
    return np.full((len(rows), 4), np.nan) if boxes is None else np.column_stack(boxes.take(rows))


def corners_among(detections: Detections, gt: TrueBoxes, rows: Ints) -> Floats:
    """(rows, 4): the corners in these rows, which count on from the detections to the truth."""
    corners, is_gt = np.empty((len(rows), 4)), rows >= len(detections)
    corners[~is_gt] = corners_of(detections.boxes, rows[~is_gt])
    corners[is_gt] = corners_of(gt.boxes, rows[is_gt] - len(detections))
    return corners


def is_inverted(boxes: Boxes) -> Flags:
    """Whether each box's second corner lies left of its first, or above it."""
    return (boxes.xmax < boxes.xmin) | (boxes.ymax < boxes.ymin)
