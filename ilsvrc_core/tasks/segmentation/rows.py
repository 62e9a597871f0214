"""Predicted segmentation masks, and the counts of their pixels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.files.images import Size, resize_mask
from ilsvrc_core.support.arrays import Array, Flags, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.lazy import lazy

VALUE_COUNT = 256
"""The number of values that a pixel of an 8-bit mask can have."""
_UNCHANGED = bytes(range(VALUE_COUNT))


@dataclass(frozen=True, eq=False)
class PixelCounts(Columns):
    """How many pixels of each image have each pair of ground-truth and predicted mask values."""

    gt_value: Ints
    predicted: Ints
    pixels: Ints


Adjustment = Callable[[Array, Size], Array]
"""Rotates, flips, reshapes or crops a stored mask, given the width and height of its image."""


def unadjusted(mask: Array, _: Size) -> Array:
    """Return the mask unchanged."""
    return mask


@dataclass(frozen=True, eq=False)
class Masks(Columns):
    """Predicted masks, one per row. Pixels are counted once, and decoded again on demand."""

    file: Array
    """(masks,): the `MaskSource` that each mask is read from."""
    size: Ints
    """(masks, 2): the width and height of each mask's image."""
    has_wrong_size: Flags
    """(masks,): whether the mask differs from its image in size, and was resized for counting."""
    counts: PixelCounts
    lookup: bytes = _UNCHANGED
    """The value that each stored mask value stands for."""
    adjust: Adjustment = unadjusted

    @lazy
    def row_of(self) -> dict[int, int]:
        """Maps the index of each image that has a mask to its row."""
        return {image: row for row, image in enumerate(self.image.tolist())}

    def size_of(self, row: int) -> Size:
        """Return the width and height of a mask's image."""
        return self.size[row, 0], self.size[row, 1]

    def stored(self, row: int) -> Array:
        """Read a mask and apply `lookup` and `adjust`, without resizing it."""
        mask = self.adjust(self.file[row].read(), self.size_of(row))
        mask = _as_bytes(mask)
        return mask if self.lookup == _UNCHANGED else np.frombuffer(self.lookup, np.uint8)[mask]

    @property
    def are_as_saved(self) -> bool:
        """Whether the masks are used as saved, with no `lookup` or `adjust` applied."""
        return self.lookup == _UNCHANGED and self.adjust is unadjusted

    def pixels(self, row: int) -> Array:
        """Read a mask, apply `lookup` and `adjust`, and resize it to the size of its image."""
        return at_size(self.stored(row), self.size_of(row))


def _as_bytes(mask: Array) -> Array:
    """Convert to uint8. Values above 255 are clipped, so that they stay invalid class ids."""
    return mask if mask.dtype == np.uint8 else np.minimum(mask, 255).astype(np.uint8)


def at_size(mask: Array, size: Size) -> Array:
    """Return a mask as uint8, resized by nearest neighbour to `size` (width, height)."""
    return _as_bytes(mask if mask.shape[::-1] == size else resize_mask(mask, size))
