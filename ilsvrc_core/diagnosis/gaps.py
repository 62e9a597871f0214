"""Finding runs and periodic patterns of images without predictions that are not due to chance."""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.diagnosis.parameters import CONVINCING
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Flags, Ints

SHORT_PERIODS = (*range(2, 65), 75, 90, 100, 120)
# The longer periods arise when whole batches are dealt out to several GPUs in turn.
PERIODS = (*SHORT_PERIODS, 80, 96, 128, 160, 192, 200, 256, 384, 400, 512, 1024, 2048)


def empty_stretches(covered: Flags) -> tuple[Ints, Ints]:
    """Return the starts and exclusive ends of the runs of False in `covered`, longest first."""
    edges = np.flatnonzero(np.diff(covered, prepend=True, append=True))
    starts, ends = edges[::2], edges[1::2]
    order = np.argsort(starts - ends, kind="stable")
    return starts[order], ends[order]


def stretch_minus_log_p(covered: Flags, start: int, end: int) -> float:
    """Return -log p that a run as long as `start:end` is uncovered anywhere by chance.

    The rate of coverage is estimated around the run, because it may drift along the list.
    """
    flank = max(5 * (end - start), 200)
    around = covered[max(start - flank, 0) : end + flank]
    if not around.any():
        return 0.0
    all_miss_it = -np.count_nonzero(around) * math.log1p(-(end - start) / len(around))
    return float(all_miss_it - math.log(np.count_nonzero(covered) + 1))


class Period(NamedTuple):
    """A periodic gap: in every `length` positions, the same `empty_count` are never covered."""

    length: int
    empty_count: int
    is_empty: Flags
    """Whether each position falls in the periodic gap, shape (positions,)."""


def empty_period(covered: Flags, number: Ints, periods: tuple[int, ...] = PERIODS) -> Period | None:
    """Return the most significant periodic gap in `covered`, or None if chance explains them all.

    `number` is each position's sequence number, such as its frame, in which the period is sought.
    """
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
        # A lost batch is one consecutive run, which chance can produce in far fewer ways.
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
