"""The values of a submission's column of masks: label maps that are decoded on demand."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ilsvrc_core.files.images import read_mask
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Array


class MaskSource(Protocol):
    """One image's predicted label map, wherever it is kept."""

    @property
    def name(self) -> str:
        """What a finding calls it."""

    @property
    def reading_order(self) -> int:
        """Reading by rising order spares a compressed archive from starting over."""

    def read(self) -> Array:
        """(height, width) class values. A mask that is damaged raises InspectorError."""


@dataclass(frozen=True, eq=False)
class StoredMask:
    """A PNG file. See MaskSource."""

    file: Entry

    def __str__(self) -> str:
        return str(self.file)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.file.name

    @property
    def reading_order(self) -> int:
        """Its place in its archive."""
        return self.file.store.position(self.file.path)

    def read(self) -> Array:
        """Decode it."""
        return read_mask(self.file)


@dataclass(frozen=True, eq=False)
class MaskInMemory:
    """An array that is a label map already. See MaskSource."""

    name: str
    values: Array
    reading_order: int = 0

    def read(self) -> Array:
        """Its values. A negative one, such as PyTorch's ignore index, becomes no class."""
        return np.where(self.values < 0, 255, self.values) if self.values.min() < 0 else self.values
