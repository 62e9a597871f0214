"""Rows as NumPy columns of equal length, so that no row is a Python object."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ilsvrc_core.support.arrays import Array, Flags


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns of equal length, led by `image`."""

    image: Array

    def __len__(self) -> int:
        return len(self.image)

    def take(self, which: Any) -> Self:
        """The rows that any NumPy index selects, from every column."""
        taken: dict[str, Any] = {}
        for field in fields(self):
            column = getattr(self, field.name)
            if isinstance(column, np.ndarray):
                taken[field.name] = column[which]
            elif hasattr(column, "take") and not isinstance(column, np.generic | Columns):
                # Several arrays that belong together, such as the four sides of boxes.
                taken[field.name] = column.take(which)
        return replace(self, **taken)

    def where(self, keep: Flags) -> Self:
        """The rows that `keep` flags. Nothing is copied if that is all of them."""
        return self if keep.all() else self.take(keep)
