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

    def totals(self) -> tuple[Ints, Ints]:
        """Return the (masks,) counts of background pixels and of foreground pixels."""
        totals = np.zeros((2, len(self.is_valid)), np.int64)
        for parity, total in enumerate(totals):
            filled, starts = _every_other(self.bounds, parity)
            total[filled] = np.add.reduceat(self.lengths[parity::2].astype(np.int64), starts)
        background, foreground = np.where(self.bounds[:-1] % 2 == 1, totals[::-1], totals)
        return background, foreground


def decoded(text: Array, bounds: Ints) -> Runs:
    """Decode concatenated uint8 RLE strings, none empty, with (masks + 1,) offsets in `bounds`."""
    numbers, first, is_valid = _numbers(text, bounds)
    leading = numbers[first[:-1]]
    numbers[first[:-1]] = 0
    # Even and odd runs are each a cumulative sum of differences, which restarts with each mask.
    for parity in (0, 1):
        differences, (_, starts) = numbers[parity::2].copy(), _every_other(first, parity)
        differences[starts[1:]] -= np.add.reduceat(differences, starts, dtype=np.int32)[:-1]
        numbers[parity::2] = np.cumsum(differences, dtype=np.int32)
    numbers[first[:-1]] = leading
    return Runs(numbers.view(np.uint32), first, is_valid)


def _every_other(bounds: Ints, parity: int) -> tuple[Ints, Ints]:
    """Return the masks that have runs in `lengths[parity::2]`, and their starts in that slice."""
    halved = (bounds - parity + 1) // 2
    filled = np.flatnonzero(halved[1:] > halved[:-1])
    return filled, halved[filled]


def _numbers(text: Array, bounds: Ints) -> tuple[Ints, Ints, Flags]:
    """Return the encoded numbers, their (masks + 1,) offsets and (masks,) validity flags."""
    code, last = text - np.uint8(_FIRST_CHARACTER), bounds[1:] - 1
    continues = code >= _CONTINUES
    is_valid = ~continues[last] & (np.maximum.reduceat(code, bounds[:-1]) < 2 * _CONTINUES)
    # End a number at the end of each mask, so that damage cannot spread into the next mask.
    continues[last] = False
    group = (code & 31).view(np.int8)
    # The last group has the highest bits, with the sign.
    value = ((group ^ 16) - 16).astype(np.int16)
    # Nearly all numbers have one or two groups. Arithmetic on every character is quicker for
    # those than picking them out would be.
    is_second = continues[:-1].view(np.int8)
    value[1:] *= is_second * 31 + 1
    value[1:] += is_second * group[:-1]
    ends = np.flatnonzero(~continues)
    numbers = value.take(ends).astype(np.int32)

    # Add the remaining groups of longer numbers, from the third last back to the first.
    at = np.flatnonzero(continues[:-2] & continues[1:-1] & ~continues[2:])
    number = np.searchsorted(ends, at)
    for _ in range(_LONGEST_NUMBER - 2):
        numbers[number] = numbers[number] * 32 + group[at]
        goes_on = continues[at - 1]
        at, number = at[goes_on] - 1, number[goes_on]
    is_valid[np.searchsorted(bounds, at, "right") - 1] = False
    return numbers, np.searchsorted(ends, bounds), is_valid
