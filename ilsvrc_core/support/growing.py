"""Columns that are filled block by block."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ilsvrc_core.support.arrays import Array


class Growing:
    """Named columns that grow as rows are appended.

    Blocks are copied into preallocated arrays, so no data is held twice. Unused capacity is never
    touched, and so costs no physical memory.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.length = 0
        self._arrays: dict[Any, Array] = {}

    def append(self, count: int, parts: Mapping[Any, Array]) -> None:
        """Add `count` rows, given by column name in `parts`. A column not given gets zeros."""
        end = self.length + count
        if end > self._capacity:
            self._capacity = 2 * end
        for name in {*self._arrays, *parts}:
            array, part = self._arrays.get(name), parts.get(name)
            if array is not None and part is not None and array.dtype.kind == "i":
                part = as_whole_if_exact(part)
            dtype = np.result_type(*(each for each in (array, part) if each is not None))
            if array is None or len(array) < self._capacity or dtype != array.dtype:
                self._arrays[name] = np.empty(self._capacity, dtype)
                self._arrays[name][: self.length] = 0 if array is None else array[: self.length]
            self._arrays[name][self.length : end] = 0 if part is None else part
        self.length = end

    def columns(self) -> dict[Any, Array]:
        """Return the filled part of each column, by name."""
        return {name: each[: self.length] for name, each in self._arrays.items()}


def as_whole_if_exact(values: Array) -> Array:
    """Convert floats to int32 if that changes no value. Otherwise return them unchanged."""
    if values.dtype.kind == "i":
        return values
    with np.errstate(invalid="ignore"):
        whole = values.astype(np.int32)
    return whole if np.array_equal(whole, values) else values
