"""Predicted segmentation masks that are decoded on demand."""

from dataclasses import dataclass
from typing import Protocol

from ilsvrc_core.files.masks import ColourTable, as_mask_values, read_mask
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Array, Ints
from ilsvrc_core.support.errors import InspectorError

ONLY_COUNTS = (
    "An Evaluator keeps only counts of the masks' pixels, so it cannot show them. "
    "Pass some masks to `evaluate` to see them."
)


class MaskSource(Protocol):
    """One image's predicted segmentation mask, in a file or in memory."""

    @property
    def name(self) -> str:
        """The mask's name in findings."""

    @property
    def reading_order(self) -> int:
        """A sort key. Reading masks in this order avoids rewinding a compressed archive."""

    def read(self) -> Array:
        """Return the (height, width) class values. Raise InspectorError if the mask is damaged."""


@dataclass(frozen=True, eq=False)
class StoredMask:
    """A `MaskSource` that is stored as a PNG file."""

    file: Entry
    colours: ColourTable | None = None
    """Translates a mask in colour. If it is None, the mask must have one channel."""

    def __str__(self) -> str:
        return str(self.file)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.file.name

    @property
    def reading_order(self) -> int:
        """The file's position in its archive."""
        return self.file.store.position(self.file.path)

    def read(self) -> Array:
        """Decode the PNG file to (height, width) class values."""
        return read_mask(self.file, self.colours)


@dataclass(frozen=True, eq=False)
class MaskInMemory:
    """A `MaskSource` that is a (height, width) array in memory."""

    name: str
    values: Array
    reading_order: int = 0

    def read(self) -> Array:
        """Return the mask, with negative values such as PyTorch's ignore index set to 255."""
        return as_mask_values(self.values)


@dataclass(frozen=True, eq=False)
class CountedMask:
    """A `MaskSource` of which only the counts of pixels are left."""

    name: str
    size: tuple[int, int]
    pairs: tuple[Ints, Ints, Ints]
    """What `count_pairs` gave for the ground truth and this mask."""
    gt_has_negative: bool = False
    reading_order: int = 0

    def read(self) -> Array:
        """Raise InspectorError."""
        raise InspectorError(ONLY_COUNTS)
