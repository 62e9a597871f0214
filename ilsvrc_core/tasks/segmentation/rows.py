"""The rows of a scene parsing submission: its masks, and the counts of their pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.files.images import Size, resize_mask
from ilsvrc_core.support.arrays import Array, Flags, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class PixelCounts(Columns):
    """How many pixels of an image have each pair of true and predicted mask values."""

    true: Ints
    predicted: Ints
    pixels: Ints


Adjustment = Callable[[Array, Size], Array]
"""Turns or crops a stored mask, given the width and height of its image."""


def unadjusted(mask: Array, _: Size) -> Array:
    """The Adjustment that changes nothing."""
    return mask


@dataclass(frozen=True, eq=False)
class Masks(Columns):
    """One mask a row. Their pixels are counted once, and decoded again only to be shown."""

    file: Array
    """(masks,): the MaskSource of each."""
    size: Ints
    """(masks, 2): the width and height that each should have."""
    misfit: Flags
    """It has another size, and was counted as if resized."""
    counts: PixelCounts
    shift: int = 0
    """Added to the stored values."""
    adjust: Adjustment = unadjusted

    @lazy
    def row_of(self) -> dict[int, int]:
        """The row of each image that has a mask."""
        return {image: row for row, image in enumerate(self.image.tolist())}

    def stored(self, row: int) -> Array:
        """A mask's values, shifted and adjusted, at the size that it then has."""
        mask = self.adjust(self.file[row].read(), (self.size[row, 0], self.size[row, 1]))
        return _as_bytes(np.minimum(mask, 255 - self.shift)) + np.uint8(self.shift)

    @property
    def are_as_saved(self) -> bool:
        """Whether `stored` gives just what the masks' sources hold."""
        return not self.shift and self.adjust is unadjusted

    def pixels(self, row: int) -> Array:
        """The same at its image's size."""
        return at_size(self.stored(row), (self.size[row, 0], self.size[row, 1]))


def _as_bytes(mask: Array) -> Array:
    """Every value past the classes' stays past them."""
    return mask if mask.dtype == np.uint8 else np.minimum(mask, 255).astype(np.uint8)


def at_size(mask: Array, size: Size) -> Array:
    """A mask as bytes, resized by nearest neighbour to this width and height."""
    return _as_bytes(mask if mask.shape[::-1] == size else resize_mask(mask, size))
