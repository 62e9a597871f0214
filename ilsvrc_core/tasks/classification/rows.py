"""The rows of a cls or loc submission."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

TOP_K = 5
FIELDS_WITH_BOX = 5
"""A predicted label and its four corners."""


@dataclass(frozen=True, eq=False)
class RankedLabels(Columns):
    """Up to five guesses for each image, best first."""

    label: Array
    """(rows, 5). Only the first `count` of a row were given."""
    count: Ints
    line: Ints
    boxes: Boxes | None = None
    """Each side is (rows, 5)."""
    confidence: Floats | None = None
    """(rows, 5): each guess's probability or other score, and minus infinity where it has none."""
    outside: Ints | None = None
    """(rows, 5), once validated: the ImageNet index of a guess that the set lacks, else NONE."""
    in_order: bool = True
    """A row's place in the file, not a name, told its image."""
    is_numbered: bool = False
    """A number in each row told its image."""
    answers: int = 0
    """How many places such a file takes up, with its unreadable lines."""
    first_column: int = 0
    has_kaggle_numbers: bool = False
    """The file gave lines of Kaggle's class list, which reading has turned into the kit's ids."""

    @property
    def given(self) -> Flags:
        """(rows, guesses): which of the places hold a guess, and are not padding."""
        return np.arange(self.label.shape[1]) < self.count[:, None]

    @property
    def is_known(self) -> Flags:
        """(rows, guesses), once validated: which name a class, be it one that the set lacks."""
        return (self.label != NONE) | (self.outside is not None and self.outside != NONE)

    def reordered(self, places: Ints) -> Self:
        """The same rows with their guesses in another order. `places` is (rows, 5)."""
        moved = np.arange(len(self))[:, None], places
        return replace(
            self,
            label=self.label[moved],
            outside=None if self.outside is None else self.outside[moved],
            boxes=self.boxes and self.boxes.take(moved),
            confidence=None if self.confidence is None else self.confidence[moved],
        )

    def image_positions(self, images: ImageList) -> Ints:
        """For written rows: each row's image, or NONE for a line past the end of the list."""
        return np.where(self.image < len(images), self.image, NONE)
