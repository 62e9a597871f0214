"""Finding images without rows that the file's own rate of empty images cannot explain."""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.diagnosis.statistics import CONVINCING, spread_sample
from ilsvrc_core.support.arrays import Flags, Ints

SHORT_PERIODS = (*range(2, 65), 75, 90, 100, 120)
# Whole batches may go round the GPUs too.
PERIODS = (*SHORT_PERIODS, 80, 96, 128, 160, 192, 200, 256, 384, 400, 512, 1024, 2048)


def empty_stretches(covered: Flags) -> tuple[Ints, Ints]:
    """The start and end of every run of places that are not covered, the longest first."""
    edges = np.flatnonzero(np.diff(covered, prepend=True, append=True))
    starts, ends = edges[::2], edges[1::2]
    order = np.argsort(starts - ends, kind="stable")
    return starts[order], ends[order]


def stretch_minus_log_p(covered: Flags, start: int, end: int) -> float:
    """-log of the probability that so long a stretch is empty anywhere, by luck.

    The rate is that of the stretch's surroundings, since it may drift along the list.
    """
    flank = max(5 * (end - start), 200)
    around = covered[max(start - flank, 0) : end + flank]
    if not around.any():
        return 0.0
    all_miss_it = -np.count_nonzero(around) * math.log1p(-(end - start) / len(around))
    return float(all_miss_it - math.log(np.count_nonzero(covered) + 1))


class Period(NamedTuple):
    """Of every `length` places, the same `empty_count` are never covered."""

    length: int
    empty_count: int
    is_empty: Flags
    """For each place."""


def empty_period(covered: Flags, number: Ints, periods: tuple[int, ...] = PERIODS) -> Period | None:
    """The period of the places' `number` that luck explains least, if it cannot explain it."""
    filled = number[covered]
    some = filled[spread_sample(len(filled), 3000)]
    found, highest = None, CONVINCING + math.log(len(periods))
    for length in periods if 0 < len(filled) < len(number) else ():
        # Most periods are ruled out by a few rows.
        if 2 * length > len(number) or np.bincount(some % length, minlength=length).all():
            continue
        is_never = np.bincount(filled % length, minlength=length) == 0
        if not is_never.any():
            continue
        # A lost batch is one run of places, which luck has far fewer ways to give.
        starts, ends = empty_stretches(~is_never)
        is_batch = (np.arange(length) >= starts[0]) & (np.arange(length) < ends[0])
        for residues, ways in (
            (is_never, math.comb(length, is_never.sum())),
            (is_batch, length**2),
        ):
            is_empty = residues[number % length]
            minus_log_p = -len(filled) * math.log1p(-is_empty.mean()) - math.log(ways)
            if minus_log_p > highest:
                found, highest = Period(length, int(residues.sum()), is_empty), minus_log_p
    return found
