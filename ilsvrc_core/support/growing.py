"""Columns that are filled block by block."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ilsvrc_core.support.arrays import Array


class Growing:
    """Named columns that grow as rows are appended.

    Blocks are copied into preallocated arrays, so no data is held twice. Unused capacity costs no
    physical memory.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.length = 0
        self.arrays: dict[str | int, Array] = {}

    def append(self, count: int, parts: Mapping[Any, Array]) -> None:
        """Add `count` rows, given by column name in `parts`. A column not given gets zeros."""
        end = self.length + count
        if end > self.capacity:
            self.capacity = 2 * end
        for name in {*self.arrays, *parts}:
            array, part = self.arrays.get(name), parts.get(name)
            if array is not None and part is not None and array.dtype.kind == "i":
                part = as_whole_if_exact(part)
            dtype = np.result_type(*(each for each in (array, part) if each is not None))
            if array is None or len(array) < self.capacity or dtype != array.dtype:
                self.arrays[name] = np.zeros(self.capacity, dtype)
                if array is not None:
                    self.arrays[name][: self.length] = array[: self.length]
            if part is not None:
                self.arrays[name][self.length : end] = part
        self.length = end

    def __getitem__(self, name: str | int) -> Array:
        return self.arrays[name][: self.length]


def as_whole_if_exact(values: Array) -> Array:
    """Convert floats to int32 if that changes no value. Otherwise return them unchanged."""
    if values.dtype.kind == "i":
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32)
    return whole if np.array_equal(whole, values) else values
