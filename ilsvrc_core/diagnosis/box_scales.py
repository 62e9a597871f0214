"""Ways to resize an image, for coordinates that refer to a model's input and not the image."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.box_layouts import with_corners
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family, families_of
from ilsvrc_core.diagnosis.parameters import (
    MOSTLY,
    PIXEL_PRECISION,
    RARE,
    TRACE_SHARE,
    USUAL,
    WIDEST_ERROR,
)
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, share
from ilsvrc_core.support.wording import when

ADD_SIZES = (
    " To test resized inputs, add the images, their XML annotations or an image_sizes.txt as data."
)

# Detectron and mmdetection cap the longer side at this ratio: 800 and 1333, or 600 and 1000.
_LONGEST_PER_SHORTEST = 1333 / 800
_STRIDE = 32
# The sides of Inception, DeepLab, DINOv2, HD video and Detectron, which are not round.
_ODD_SIDES = (299, 513, 518, 1080, 1333)
# torchvision's usual transform resizes to 256, and crops 224 of that.
_USUAL_CROP = 7 / 8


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
    cost: float = RARE
    is_centred: bool = False
    """Whether the resized image lies in the middle of a square."""
    crop: float = 0
    """For a centre crop, the square's side as a share of `side`."""
    stride: int = 0
    """If set, the image is centred in the smallest input whose sides are multiples of this."""
    fills_stride: bool = False
    """Whether the image is stretched to those multiples, and not padded."""
    only_shrinks: bool = False
    """Whether an image that is smaller than the input keeps its size."""
    uses_sizes: bool = True
    has_two_sides: bool = False

    @property
    def plain(self) -> "Resizing":
        """This resizing without the details that can be known only from a fitted side."""
        return replace(self, stride=0, only_shrinks=False)

    def _placement(self, sizes: Floats, side: Array, axis: int) -> tuple[Floats, Floats]:
        """Return the zoom and the padding before the image along x or y, in units of `side`."""
        zoom, is_known = np.broadcast_to(self.zoom(sizes), sizes.shape)[axis], np.any(side)
        if self.only_shrinks and is_known:
            zoom = np.minimum(zoom, 1 / side[0])
        resized = sizes[axis] * zoom
        if not self.stride or not is_known:
            return zoom, ((self.crop or 1) - resized) / 2 * self.is_centred
        pixels = np.maximum(np.round(side[0] / self.stride), 1) * self.stride
        spare = -np.round(resized * pixels) % self.stride
        if self.fills_stride:
            return (np.round(resized * pixels) + spare) / pixels / sizes[axis], 0 * spare
        return zoom, spare // 2 / pixels

    def in_unit_input(self, points: Floats, sizes: Floats, side: Array) -> Floats:
        """Map points in image pixels, shape (2, images), to a resized input whose side is 1.

        `side` holds the x and y sides. They matter only beyond `plain`, and may be 0 if unknown.
        """
        placements = (self._placement(sizes, side, axis) for axis in (0, 1))
        return np.array([p * zoom + pad for p, (zoom, pad) in zip(points, placements, strict=True)])

    def to_pixels(self, boxes: Boxes, side: Array, sizes: Floats) -> Boxes:
        """Convert boxes from the resized input to image pixels. `side` holds the x and y sides."""
        zoom, padding = zip(*(self._placement(sizes, side, axis) for axis in (0, 1)), strict=True)
        pairs = zip(boxes, (0, 1, 0, 1), strict=True)
        return Boxes(*((each / side[axis] - padding[axis]) / zoom[axis] for each, axis in pairs))

    def convention(self, width: float, height: float) -> Convention:
        """Return the convention for this resizing to an input of `width` x `height` pixels."""

        def convert(rows: Any, dataset: Dataset) -> Any:
            # Where a size is unknown the result is not used, as `needs` says.
            sizes = dataset.sizes[rows.image_positions(dataset.images)].T.clip(1).astype(float)
            # A localization row has five boxes in one image.
            sizes = sizes.reshape(sizes.shape + (1,) * (rows.label.ndim - 1))
            return with_corners(rows, self.to_pixels(rows.boxes, np.array([width, height]), sizes))

        second = round(self.crop * width, 6) or height
        value = f"{width:g}" if width == second else f"{width:g}x{second:g}"
        statement = self.statement.format(f"{width:g}", f"{second:g}")
        needs = _needs_sizes if self.uses_sizes else lambda rows, dataset: ""
        return Convention(self.code, Aspect.SCALE, statement, convert, value, needs, cost=self.cost)

    @property
    def family(self) -> Family:
        """This resizing at any size, with an `--assume` parameter such as "512" or "640x480"."""
        explanation = when(self.stride, f", with a multiple of {self.stride}")
        return Family(self._named, "512" if self.uses_sizes else "1.5", explanation)

    def _named(self, value: str) -> Convention:
        sides, most = (
            list(map(float, value.split("x"))),
            2 if self.has_two_sides or self.crop else 1,
        )
        is_valid = len(sides) <= most and all(0 < each < math.inf for each in sides)
        if not is_valid or (self.stride and sides[0] % self.stride):
            raise ValueError(value)
        if self.crop:
            return replace(self, crop=sides[-1] / sides[0]).convention(sides[0], sides[0])
        return self.convention(sides[0], sides[-1])

    def customary_side(self, fitted: float, error: float) -> tuple[float, bool]:
        """Round a side with the relative `error`, and say whether the result can be trusted.

        People choose round input sizes, so a round side is more accurate than the fitted one.
        """
        if self.stride:
            side = float(max(round(fitted / self.stride), 1) * self.stride)
            return side, error * fitted < self.stride / 2
        margin = min(max(np.nan_to_num(error, nan=1), PIXEL_PRECISION), WIDEST_ERROR)
        low, high = fitted * (1 - margin), fitted * (1 + margin)
        is_in_pixels = self.uses_sizes and fitted > _STRIDE
        if is_in_pixels:
            odd = {each for each in _ODD_SIDES if low <= each <= high}
            others = _multiples(low, high, _STRIDE / 2) | odd
            choices = [_multiples(low, high, _STRIDE, 100), others]
        else:
            inverses = {1 / each for each in _multiples(1 / high, 1 / low, 1)}
            choices = [_multiples(low, high, 0.5) | inverses, _multiples(low, high, 0.05)]
        for roundest in filter(None, choices):
            side = min(roundest, key=lambda each: abs(each - fitted))
            return side, len(roundest) == 1 and error <= WIDEST_ERROR
        side = round(fitted) if is_in_pixels else float(f"{fitted:.3g}")
        # An odd letterbox or limit is more likely a round one with an offset, or a slight bias.
        must_be_round = is_in_pixels and (self.is_centred or self.only_shrinks)
        return side, error <= 2 * PIXEL_PRECISION and not must_be_round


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
_LONGER_SIDE = Resizing(
    "longer-side",
    "Coordinates refer to the image resized to a longer side of {}.",
    lambda sizes: 1 / sizes.max(axis=0),
)
_SHORTER_SIDE = Resizing(
    "shorter-side",
    "Coordinates refer to the image resized to a shorter side of {}.",
    lambda sizes: 1 / sizes.min(axis=0),
)
_CENTRE_CROP = Resizing(
    "centre-crop",
    "Coordinates refer to the image resized to a shorter side of {0}, and then cropped to its "
    "central {1} x {1} pixels.",
    _SHORTER_SIDE.zoom,
    is_centred=True,
    crop=1,
)
RESIZINGS = (
    ONE_FACTOR,
    SQUARE,
    _LONGER_SIDE,
    _SHORTER_SIDE,
    Resizing(
        "letterbox",
        "Coordinates refer to the image letterboxed into a {} x {} input, as YOLO does.",
        _LONGER_SIDE.zoom,
        is_centred=True,
    ),
    Resizing(
        "stride-letterbox",
        "Coordinates refer to the image resized to a longer side of {}, and padded on both sides "
        f"to a multiple of {_STRIDE}, as YOLO does when it predicts.",
        _LONGER_SIDE.zoom,
        stride=_STRIDE,
    ),
    Resizing(
        "stride-stretch",
        "Coordinates refer to the image resized to a longer side of {}, with its other side "
        f"stretched to a multiple of {_STRIDE}.",
        _LONGER_SIDE.zoom,
        stride=_STRIDE,
        cost=RARE + USUAL,
        fills_stride=True,
    ),
    Resizing(
        "shrunk-to-fit",
        "Coordinates refer to the image shrunk to a longer side of {}, unless it was smaller.",
        _LONGER_SIDE.zoom,
        cost=RARE + USUAL,
        only_shrinks=True,
    ),
    Resizing(
        "shrunk-letterbox",
        "Coordinates refer to the image centred in a {} x {} input, and shrunk only if larger.",
        _LONGER_SIDE.zoom,
        cost=RARE + USUAL,
        is_centred=True,
        only_shrinks=True,
    ),
    Resizing(
        "shorter-side-capped",
        "Coordinates refer to the image resized to a shorter side of {}, with its longer side "
        "capped at 5/3 of that, as Detectron and mmdetection do.",
        lambda sizes: np.minimum(1 / sizes.min(axis=0), _LONGEST_PER_SHORTEST / sizes.max(axis=0)),
    ),
    _CENTRE_CROP,
    replace(_CENTRE_CROP, crop=_USUAL_CROP),
    # The second side is one more choice.
    replace(SQUARE, has_two_sides=True, cost=RARE + USUAL),
)
"""All known resizings. Of several that give the same boxes, the earliest is reported."""

UNIT_COORDINATES = Convention(
    "unit-coordinates",
    Aspect.SCALE,
    "Coordinates are fractions of the image size, not pixels.",
    SQUARE.convention(1, 1).convert,
    needs=_needs_sizes,
)

SCALE_FAMILIES: dict[str, Family] = {
    **{each.code: each.family for each in RESIZINGS},
    **families_of(UNIT_COORDINATES),
}


def is_subpixel(boxes: Boxes) -> Flags:
    """Flag the boxes that end within about one pixel of the origin, as fractions do."""
    return np.maximum(boxes.xmax, boxes.ymax) <= 1.5


def is_in_unit_square(boxes: Boxes) -> bool:
    """Whether the corners are fractions of the image size, and not fillers such as 0 0 1 1."""
    has_decimals = boxes.xmax % 1 + boxes.xmin % 1 > 0
    return share(~is_subpixel(boxes)) < TRACE_SHARE and share(has_decimals) > MOSTLY
