"""Decode COCO's compressed RLE strings (pycocotools' `rleFrString`) for many masks at once.

Pixels are counted in column-major order, in runs that start with background. Each run length is
written in groups of five bits, one character per group. From the fourth run on, the number is the
difference from the run two places earlier.
"""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Flags, Ints

_FIRST_CHARACTER, _CONTINUES, _LONGEST_NUMBER = 48, 32, 7


class Runs(NamedTuple):
    """The concatenated run lengths of several masks."""

    lengths: Ints
    """(runs,) uint32, in pixels. As in pycocotools, a negative length wraps to a huge one."""
    bounds: Ints
    """(masks + 1,): the index in `lengths` at which each mask's runs start."""
    is_valid: Flags
    """(masks,): whether each mask's string is a valid encoding of numbers."""

    def totals(self, values: Array) -> tuple[Array, Array]:
        """Sum the (runs,) `values` over each mask's background runs, and over its foreground."""
        totals = np.zeros((2, len(self.is_valid)), np.result_type(values, np.int64))
        for parity, total in enumerate(totals):
            filled, starts = _every_other(self.bounds, parity)
            total[filled] = np.add.reduceat(
                values[parity::2].astype(total.dtype, copy=False), starts
            )
        background, foreground = np.where(self.bounds[:-1] % 2 == 1, totals[::-1], totals)
        return background, foreground

    @property
    def ends_in_background(self) -> Flags:
        """(masks,): whether each mask's last run is background."""
        return np.diff(self.bounds) % 2 == 1

    def margins(self) -> tuple[Ints, Ints]:
        """Return the (masks,) lengths of the background runs at the start and at the end."""
        first, last = self.lengths[self.bounds[:-1]], self.lengths[self.bounds[1:] - 1]
        return first, last * self.ends_in_background


def decoded(text: Array, bounds: Ints) -> Runs:
    """Decode concatenated uint8 RLE strings, none empty, with (masks + 1,) offsets in `bounds`."""
    numbers, first, is_valid = _numbers(text, bounds)
    leading = numbers[first[:-1]]
    numbers[first[:-1]] = 0
    # Even and odd runs are each a cumulative sum of differences. Read as one little-endian int64,
    # a pair is summed at once, after a negative lower half has borrowed from the upper one.
    pairs = numbers.view(np.int64)
    pairs -= (pairs & 1 << 31) << 1
    # The sums restart with each mask.
    _, starts = _every_other(first, 0)
    pairs[starts[1:]] -= np.add.reduceat(pairs, starts)[:-1]
    np.cumsum(pairs, out=pairs)
    numbers[first[:-1]] = leading
    return Runs(numbers[: first[-1]].view(np.uint32), first, is_valid)


def _every_other(bounds: Ints, parity: int) -> tuple[Ints, Ints]:
    """Return the masks that have runs in `lengths[parity::2]`, and their starts in that slice."""
    halved = (bounds - parity + 1) // 2
    filled = np.flatnonzero(halved[1:] > halved[:-1])
    return filled, halved[filled]


def _numbers(text: Array, bounds: Ints) -> tuple[Ints, Ints, Flags]:
    """Return the encoded numbers, their (masks + 1,) offsets and (masks,) validity flags.

    The numbers are int32, and are padded to an even count.
    """
    code, last = text - np.uint8(_FIRST_CHARACTER), bounds[1:] - 1
    continues = code >= _CONTINUES
    is_valid = ~continues[last] & (np.maximum.reduceat(code, bounds[:-1]) < 2 * _CONTINUES)
    # End a number at the end of each mask, so that damage cannot spread into the next mask.
    continues[last] = False
    group = (code & 31).view(np.int8)
    # Each number is put together at its last group, which has the highest bits and the sign.
    value = ((group ^ 16) - 16).astype(np.int16)
    # Nearly all numbers have up to three groups. Arithmetic on every character is quicker for
    # those than picking them out would be.
    goes_back = ~continues
    for back in (1, 2):
        goes_back = goes_back[1:] & continues[:-back]
        value[back:] *= goes_back.view(np.int8) * 31 + 1
        value[back:] += goes_back.view(np.int8) * group[:-back]

    wide = value.astype(np.int32)
    long = np.flatnonzero(goes_back[1:] & continues[:-3]) + 3
    for back in range(3, _LONGEST_NUMBER):
        wide[long] = wide[long] * 32 + group[long - back]
        long = long[continues[long - back - 1]]
    is_valid[np.searchsorted(bounds, long, "right") - 1] = False

    ends = np.flatnonzero(~continues)
    numbers = np.empty(len(ends) + len(ends) % 2, np.int32)
    numbers[-1] = 0
    wide.take(ends, out=numbers[: len(ends)], mode="wrap")
    return numbers, np.searchsorted(ends, bounds), is_valid
