"""Tables stored as NumPy columns of equal length, to avoid a Python object per row."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self, TypeVar

import numpy as np

from ilsvrc_core.support.arrays import Array, Flags


@dataclass(frozen=True, eq=False)
class Columns:
    """Base class for dataclasses of equal-length columns. The first column is `image`."""

    image: Array

    def __len__(self) -> int:
        return len(self.image)

    def take(self, which: Any) -> Self:
        """Return the rows selected by any NumPy index, from every column."""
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
        """Return the rows where `keep` is true. Nothing is copied if all rows are kept."""
        return self if keep.all() else self.take(keep)


Rows = TypeVar("Rows", bound=Columns)
