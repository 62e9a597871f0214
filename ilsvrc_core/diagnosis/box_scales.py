"""Ways to resize an image, for coordinates that refer to a model's input and not the image."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import with_corners
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family, without_parameter
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints

_USUAL_PHOTOGRAPH, _USUAL_FRAME = (500, 375), (1280, 720)
# Detectron and mmdetection cap the longer side at this ratio: 800 and 1333, or 600 and 1000.
_LONGEST_PER_SHORTEST = 1333 / 800
_CUSTOMARY_SIDES = (227, 299, 331, 1333)


def image_sizes(image: Ints, dataset: Dataset) -> Floats:
    """Return the images' widths and heights in pixels, shape (2, images).

    A typical size replaces an unknown one. That is close enough to recognise a resizing, but not to
    undo it.
    """
    sizes = dataset.sizes[image]
    usual = _USUAL_FRAME if dataset.images.is_video else _USUAL_PHOTOGRAPH
    return np.where(sizes > 0, sizes, usual).T.astype(np.float64)


def _needs_sizes(rows: Any, dataset: Dataset) -> str:
    image = rows.image_positions(dataset.images)
    has_rows = np.bincount(image[image != NONE], minlength=len(dataset.images)) > 0
    if unknown := np.count_nonzero(has_rows & ~dataset.sizes.all(axis=1)):
        return (
            f"Rescaling needs the sizes of {unknown:,} more images: add the images, their XML "
            "annotations or an image_sizes.txt as data."
        )
    return ""


@dataclass(frozen=True)
class Resizing:
    """A way to resize an image, with one parameter, `side`, which may differ between x and y.

    A pixel position in the image is written as `side * (position * zoom + padding)`.
    """

    code: str
    statement: str
    """The sentence that describes the resizing to the user, with {} in place of each side."""
    zoom: Callable[[Floats], Floats]
    """Maps image sizes, shape (2, images), to factors for x and y that broadcast to that shape."""
    is_centred: bool = False
    uses_sizes: bool = True
    has_two_sides: bool = False

    def _padding(self, sizes: Floats) -> Floats | float:
        return (1 - sizes * self.zoom(sizes)) / 2 if self.is_centred else 0.0

    def in_unit_input(self, points: Floats, sizes: Floats) -> Floats:
        """Map points in image pixels, shape (2, images), to a resized input whose side is 1."""
        return points * self.zoom(sizes) + self._padding(sizes)

    def to_pixels(self, boxes: Boxes, side: Array, sizes: Floats) -> Boxes:
        """Convert boxes from the resized input to image pixels. `side` holds the x and y sides."""
        zoom = np.broadcast_to(self.zoom(sizes), sizes.shape)
        padding = np.broadcast_to(self._padding(sizes), sizes.shape)
        pairs = zip(boxes, (0, 1, 0, 1), strict=True)
        return Boxes(*((each / side[axis] - padding[axis]) / zoom[axis] for each, axis in pairs))

    def convention(self, width: float, height: float) -> Convention:
        """Return the convention for this resizing to an input of `width` x `height` pixels."""

        def convert(rows: Any, dataset: Dataset) -> Any:
            sizes = image_sizes(rows.image_positions(dataset.images), dataset)
            # A localization row has five boxes in one image.
            sizes = sizes.reshape(sizes.shape + (1,) * (rows.label.ndim - 1))
            return with_corners(rows, self.to_pixels(rows.boxes, np.array([width, height]), sizes))

        value = f"{width:g}" if width == height else f"{width:g}x{height:g}"
        statement = self.statement.format(f"{width:g}", f"{height:g}")
        needs = _needs_sizes if self.uses_sizes else lambda rows, dataset: ""
        return Convention(self.code, Aspect.SCALE, statement, convert, value, needs)

    def named(self, value: str) -> Convention:
        """Return the convention for an `--assume` parameter such as "512" or "640x480"."""
        example = f"{self.code}={512 if self.uses_sizes else 1.5}"
        try:
            sides = list(map(float, value.split("x")))
        except ValueError:
            raise ValueError(example) from None
        if len(sides) > 1 + self.has_two_sides or not all(0 < each < math.inf for each in sides):
            raise ValueError(example)
        return self.convention(sides[0], sides[-1])

    def customary_side(self, fitted: float, error: float) -> float | None:
        """Return the roundest side within the relative `error` of `fitted`, or None on a tie.

        People choose round input sizes, so the rounded side is more accurate than the fitted one.
        """
        low, high = fitted * (1 - error), fitted * (1 + error)
        if self.uses_sizes and fitted > 20:
            choices = [
                _multiples(low, high, 32, 100) | {s for s in _CUSTOMARY_SIDES if low <= s <= high},
                *(_multiples(low, high, step) for step in (16, 10)),
            ]
        else:
            inverses = {1 / each for each in _multiples(1 / high, 1 / low, 1)}
            choices = [_multiples(low, high, 0.5) | inverses, _multiples(low, high, 0.05)]
        for roundest in filter(None, choices):
            # Sides as close as 299 and 300 do not count as a tie.
            is_one = max(roundest) < 1.005 * min(roundest)
            return min(roundest, key=lambda side: abs(side - fitted)) if is_one else None
        return float(f"{fitted:.{4 if fitted >= 1000 else 3}g}")


def _multiples(low: float, high: float, *steps: float) -> set[float]:
    return {
        round(count * step, 6)
        for step in steps
        for count in range(math.ceil(low / step), math.floor(high / step) + 1)[:3]
    }


ONE_FACTOR = Resizing(
    "scaled-coordinates",
    "Coordinates are {} times the image's pixel coordinates.",
    np.ones_like,
    uses_sizes=False,
)
_SQUASHED = "Coordinates refer to a {} x {} input, not to the image."
SQUARE = Resizing("input-coordinates", _SQUASHED, lambda sizes: 1 / sizes)
RECTANGLE = Resizing("input-coordinates", _SQUASHED, lambda sizes: 1 / sizes, has_two_sides=True)
LONGER_SIDE = Resizing(
    "longer-side",
    "Coordinates refer to the image resized to a longer side of {}.",
    lambda sizes: 1 / sizes.max(axis=0),
)
RESIZINGS = (
    ONE_FACTOR,
    SQUARE,
    LONGER_SIDE,
    Resizing(
        "shorter-side",
        "Coordinates refer to the image resized to a shorter side of {}.",
        lambda sizes: 1 / sizes.min(axis=0),
    ),
    Resizing(
        "letterbox",
        "Coordinates refer to the image letterboxed into a {} x {} input, as YOLO does.",
        LONGER_SIDE.zoom,
        is_centred=True,
    ),
    Resizing(
        "shorter-side-capped",
        "Coordinates refer to the image resized to a shorter side of {}, with its longer side "
        "capped at 5/3 of that, as Detectron and mmdetection do.",
        lambda sizes: np.minimum(1 / sizes.min(axis=0), _LONGEST_PER_SHORTEST / sizes.max(axis=0)),
    ),
    RECTANGLE,
)
"""All known resizings, from the simplest. The earliest wins if several fit equally well."""

UNIT_COORDINATES = Convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Coordinates are fractions of the image size, not pixels.",
    SQUARE.convention(1, 1).convert,
    needs=_needs_sizes,
)

SCALE_FAMILIES: dict[str, Family] = {
    **{each.code: each.named for each in RESIZINGS},
    **without_parameter(UNIT_COORDINATES),
}


def is_in_unit_square(boxes: Boxes) -> bool:
    """Whether the corners are fractions of the image size, and not fillers such as 0 0 1 1."""
    far = np.maximum(boxes.xmax, boxes.ymax)
    return bool(np.mean(far <= 1.5) > 0.95 and np.mean(boxes.xmax % 1 + boxes.xmin % 1 > 0) > 0.5)
