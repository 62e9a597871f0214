"""Box layouts: the order of a box's numbers, and whether they are corners, sizes or a centre."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import BoxColumns
from ilsvrc_core.diagnosis.convention import (
    Aspect,
    Chain,
    Convention,
    Family,
    cost_of,
    families_of,
    whole_numbers,
)
from ilsvrc_core.diagnosis.parameters import (
    MOSTLY,
    RARE,
    SAMPLE_ROWS,
    STRAY_SHARE,
    TRACE_SHARE,
    USUAL,
)
from ilsvrc_core.support.arrays import Array, share, without_binary_noise

LAYOUT_ASPECTS = frozenset(
    {Aspect.CONFIDENCE_COLUMN, Aspect.ADDED_CORNERS, Aspect.CORNER_ORDER, Aspect.SHAPE}
)
OFFICIAL_ORDER = (0, 1, 2, 3)

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_Y_FIRST = (1, 0, 3, 2)
_LAST = 4

ToCorners = Callable[[Array, Array, Array, Array], tuple[Array, Array, Array, Array]]


def with_corners(rows: Any, corners: Sequence[Array]) -> Any:
    """Return the rows with new boxes (xmin, ymin, xmax, ymax), with float noise rounded off."""
    return replace(rows, boxes=Boxes(*map(without_binary_noise, corners)))


@dataclass(frozen=True)
class Shape:
    """The meaning of a box's four numbers: two corners, corner and size, or centre and size."""

    names: tuple[str, ...]
    corners: ToCorners
    code: str = ""
    statement: str = ""

    @property
    def convention(self) -> Convention:
        """The convention that converts this shape to corners. CORNERS itself does not have one."""

        def convert(rows: Any, _: object) -> Any:
            return with_corners(rows, self.corners(*rows.boxes))

        return Convention(self.code, Aspect.SHAPE, self.statement, convert)


CORNERS = Shape(_SIDES, lambda xmin, ymin, xmax, ymax: (xmin, ymin, xmax, ymax))
WIDTH_HEIGHT = Shape(
    ("x", "y", "width", "height"),
    lambda x, y, width, height: (x, y, x + width, y + height),
    "width-height",
    "Boxes give a width and height instead of the second corner, as COCO does.",
)
CENTRE_SIZE = Shape(
    ("x", "y", "width", "height"),
    lambda x, y, width, height: (x - width / 2, y - height / 2, x + width / 2, y + height / 2),
    "centre-size",
    "Boxes give their centre and size, as YOLO does.",
)

ADDED_CORNERS = Convention(
    "corners-as-sizes",
    Aspect.ADDED_CORNERS,
    "A field that should hold a corner and a size, such as COCO's bbox, holds something else. "
    "Most often it holds both corners.",
    lambda rows, _: with_corners(rows, without_added_corner(*rows.boxes)),
)


def without_added_corner(xmin: Array, ymin: Array, xmax: Array, ymax: Array) -> Boxes:
    """Undo the reading of four numbers as x y w h."""
    return Boxes(xmin, ymin, xmax - xmin, ymax - ymin)


def _corner_order(order: tuple[int, ...], names: tuple[str, ...] = _SIDES) -> Convention:
    """Return the convention with xmin, ymin, xmax and ymax written at the positions `order`."""

    def convert(rows: Any, _: object) -> Any:
        return replace(rows, boxes=Boxes(*(rows.boxes[place] for place in order)))

    if order == _Y_FIRST:
        statement = "Boxes give y before x, as TensorFlow models do."
        return Convention("y-before-x", Aspect.CORNER_ORDER, statement, convert)
    written = np.argsort(order)
    statement = f"Boxes are written in the order {' '.join(names[side] for side in written)}."
    value = ",".join(_SIDES[side] for side in written)
    return Convention("corner-order", Aspect.CORNER_ORDER, statement, convert, value, cost=RARE)


def _named_corner_order(value: str) -> Convention:
    written = value.replace(",", " ").split()
    if sorted(written) != sorted(_SIDES):
        raise ValueError(value)
    return _corner_order(tuple(map(written.index, _SIDES)))


def _confidence_at(place: int) -> Convention:
    """Return the convention in which `place` (0 to 4) box numbers come before the confidence."""

    def convert(rows: BoxColumns, _: object) -> BoxColumns:
        numbers = [rows.confidence, *rows.boxes]
        confidence = numbers.pop(place)
        return replace(rows, confidence=confidence, boxes=Boxes(*numbers))

    where = "the corners" if place == _LAST else f"{place} of the box's four numbers"
    return Convention(
        "confidence-column",
        Aspect.CONFIDENCE_COLUMN,
        f"The confidence comes after {where}.",
        convert,
        "" if place == _LAST else str(place),
        cost=USUAL if place == _LAST else RARE,
    )


def _named_confidence_place(value: str) -> Convention:
    (place,) = whole_numbers(value or str(_LAST), [1])
    if place > _LAST:
        raise ValueError(value)
    return _confidence_at(place)


Y_BEFORE_X = _corner_order(_Y_FIRST)

LAYOUT_FAMILIES: dict[str, Family] = {
    "corner-order": Family(_named_corner_order, "xmin,xmax,ymin,ymax"),
    **families_of(Y_BEFORE_X, WIDTH_HEIGHT.convention, CENTRE_SIZE.convention, ADDED_CORNERS),
}
CONFIDENCE_FAMILIES: dict[str, Family] = {
    "confidence-column": Family(
        _named_confidence_place, "2", ", if 2 of the box's numbers come before the confidence"
    )
}


@dataclass(frozen=True)
class Layout:
    """One way to interpret the numbers after a row's ids as a confidence and a box."""

    confidence_at: int = 0
    order: tuple[int, ...] = OFFICIAL_ORDER
    shape: Shape = CORNERS
    has_added_corners: bool = False

    @property
    def conventions(self) -> Chain:
        """The conventions that make up this layout. The official layout has none."""
        chain = [_confidence_at(self.confidence_at)] if self.confidence_at else []
        if self.has_added_corners:
            chain.append(ADDED_CORNERS)
        if self.order != OFFICIAL_ORDER:
            chain.append(_corner_order(self.order, self.shape.names))
        if self.shape is not CORNERS:
            chain.append(self.shape.convention)
        return tuple(chain)

    @property
    def cost(self) -> float:
        """The complexity of the layout's conventions, in decimal digits."""
        return _cost(self)

    @property
    def mirrored(self) -> "Layout":
        """This layout with x and y swapped."""
        return replace(self, order=tuple(self.order[side] for side in _Y_FIRST))

    def boxes(self, rows: BoxColumns) -> Boxes:
        """Return the rows' boxes as corners, assuming that they are written in this layout."""
        numbers = [rows.confidence, *rows.boxes]
        del numbers[self.confidence_at]
        if self.has_added_corners:
            numbers = list(without_added_corner(*numbers))
        return Boxes(*self.shape.corners(*(numbers[place] for place in self.order)))


OFFICIAL = Layout()


@cache
def _cost(layout: Layout) -> float:
    return cost_of(layout.conventions)


@cache
def _layouts(confidence_at: int) -> list[Layout]:
    orders = list(permutations(OFFICIAL_ORDER))
    shapes = [(CORNERS, False), (WIDTH_HEIGHT, False), (CENTRE_SIZE, False)]
    if confidence_at == 0:
        shapes += [(CORNERS, True), (CENTRE_SIZE, True)]
    return [Layout(confidence_at, order, *shape) for shape in shapes for order in orders]


def is_fraction(values: Array) -> bool:
    """Whether the values look like probabilities, or like coordinates between 0 and 1."""
    is_beyond = (values < -STRAY_SHARE) | (values > 1 + STRAY_SHARE)
    return share(is_beyond) < TRACE_SHARE and share((values > 0) & (values < 1)) > MOSTLY


def _fraction_columns(rows: BoxColumns) -> list[int]:
    some = slice(None, None, len(rows) // SAMPLE_ROWS + 1)
    return [at for at, each in enumerate([rows.confidence, *rows.boxes]) if is_fraction(each[some])]


def likely_confidence(rows: BoxColumns) -> Array:
    """Return the likely confidence column: the only one in 0..1, or else the official one."""
    fractions = _fraction_columns(rows)
    return [rows.confidence, *rows.boxes][fractions[0] if len(fractions) == 1 else 0]


def possible_layouts(rows: BoxColumns, *, has_confidence: bool) -> tuple[list[Layout], Boxes]:
    """Return the official layout and all others that invert few boxes, with the boxes they give.

    The boxes are four arrays of shape (layouts, rows).
    """
    fractions = _fraction_columns(rows)
    # Next to pixel coordinates, a single column of fractions can only be the confidence.
    places = [0] if not has_confidence else fractions if len(fractions) == 1 else range(_LAST + 1)
    others = [each for at in places for each in _layouts(at) if each != OFFICIAL]
    layouts = [OFFICIAL, *others]
    xmin, ymin, xmax, ymax = corners = np.array([e.boxes(rows) for e in layouts]).swapaxes(0, 1)
    is_possible = ((xmax < xmin) | (ymax < ymin)).mean(axis=1) <= STRAY_SHARE
    is_possible[0] = True
    kept = [each for each, possible in zip(layouts, is_possible, strict=True) if possible]
    return kept, Boxes(*corners[:, is_possible])
