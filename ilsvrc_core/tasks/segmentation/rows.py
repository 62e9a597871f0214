"""Predicted segmentation masks, and the counts of their pixels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.files.images import Size, resize_mask
from ilsvrc_core.files.masks import VALUE_COUNT, by_runs
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.predictions.masks import CountedMask
from ilsvrc_core.support.arrays import Array, Flags, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class PixelCounts(Columns):
    """How many pixels of each image have each pair of ground-truth class and predicted value."""

    gt: Ints
    """The ground-truth class position, or NONE for ignored pixels."""
    predicted: Ints
    """The predicted value, which may not be a class id."""
    pixels: Ints

    def keys(self) -> Ints:
        """Return a number for each row, which sorts by image, class and predicted value."""
        return pair_keys(pair_keys(self.image, self.gt + 1, 256), self.predicted, VALUE_COUNT)

    def merged(self) -> "PixelCounts":
        """Return the counts sorted by `keys`, with one row for each key."""
        _, first, row = np.unique(self.keys(), return_index=True, return_inverse=True)
        return replace(self.take(first), pixels=np.bincount(row, self.pixels).astype(np.int64))

    def relabelled(self, table: Array) -> "PixelCounts":
        """Return the counts with each predicted value v replaced by `table[v]`."""
        return replace(self, predicted=table[self.predicted].astype(np.int32)).merged()


@dataclass(frozen=True, eq=False)
class Numbering:
    """A way in which predicted masks may number the classes, such as by Cityscapes' trainIds."""

    name: str
    """The name that `--assume` takes."""
    title: str
    id_of_value: Mapping[int, int] | None = None
    """The class id or ignored value that each valid value stands for. None changes nothing."""
    unscored: tuple[int, ...] = ()
    """The positions of the classes that have no value. Their ground truth is ignored."""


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
    lookup: bytes = b""
    """The value that each stored value stands for, as uint16. It is empty if none is changed."""
    numbering: Numbering | None = None
    """How the classes were found to be numbered, which `lookup` and `counts` already include."""
    adjust: Adjustment = unadjusted
    boundary_counts: PixelCounts | None = None
    """The part of `counts` that is near a ground-truth boundary, if that was counted too."""

    @lazy
    def row_of(self) -> dict[int, int]:
        """Maps the index of each image that has a mask to its row."""
        return {image: row for row, image in enumerate(self.image.tolist())}

    def size_of(self, row: int) -> Size:
        """Return the width and height of a mask's image."""
        return self.size[row, 0], self.size[row, 1]

    @property
    def unscored(self) -> tuple[int, ...]:
        """The positions of the classes whose ground truth is ignored for these masks."""
        return self.numbering.unscored if self.numbering else ()

    @property
    def table(self) -> Array:
        """(values,): the value that each stored value stands for."""
        if self.lookup:
            return np.frombuffer(self.lookup, np.uint16)
        return np.arange(VALUE_COUNT, dtype=np.uint16)

    def relabelled(self, table: Array) -> "Masks":
        """Return the masks with each value v replaced by `table[v]`."""
        changed = self.with_counts(lambda counts: counts.relabelled(table))
        return replace(changed, lookup=table[self.table].astype(np.uint16).tobytes())

    def with_counts(self, change: Callable[[PixelCounts], PixelCounts]) -> "Masks":
        """Return the masks with `change` applied to `counts` and to `boundary_counts`."""
        near = None if self.boundary_counts is None else change(self.boundary_counts)
        return replace(self, counts=change(self.counts), boundary_counts=near)

    def stored(self, row: int) -> Array:
        """Read a mask and apply `lookup` and `adjust`, without resizing it."""
        mask = self.adjust(self.file[row].read(), self.size_of(row))
        return by_runs(mask, self.table.take) if self.lookup else mask

    @property
    def are_only_counts(self) -> bool:
        """Whether the masks themselves are gone, as after an `Evaluator` has counted them."""
        return bool(len(self)) and isinstance(self.file[0], CountedMask)

    @property
    def are_as_saved(self) -> bool:
        """Whether the masks are used as saved, with no `lookup` or `adjust` applied."""
        return not self.lookup and self.adjust is unadjusted

    def pixels(self, row: int) -> Array:
        """Read a mask, apply `lookup` and `adjust`, and resize it to the size of its image."""
        return at_size(self.stored(row), self.size_of(row))


def at_size(mask: Array, size: Size) -> Array:
    """Return a mask, resized by nearest neighbour to `size` (width, height)."""
    return mask if mask.shape[::-1] == size else resize_mask(mask, size)
