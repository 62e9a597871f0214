"""Sampling rows, and telling a real effect from luck."""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, first_of_runs, share

CONVINCING = math.log(1e6)
"""A surprise that luck would cause about once in a million tries."""
LIKELY = math.log(1e3)
"""A surprise that luck would cause about once in a thousand tries."""

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_CLEAR_ACCURACY = 0.2
_COLLAPSE = 4


def spread_sample(count: int, most: int) -> Ints:
    """Up to `most` rising positions from all over `range(count)`."""
    if count <= most:
        return np.arange(count)
    # Steps of the golden ratio spread evenly, and fall in with no period of the file's.
    rows = np.sort((np.arange(most) * _GOLDEN_RATIO % 1 * count).astype(np.intp))
    return rows[first_of_runs(rows)]


def scrambled(count: int) -> Ints:
    """`range(count)` in a fixed order that has nothing to do with any file's."""
    mixed = np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.argsort((mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9))


def highest(values: Array, most: int) -> Ints:
    """The rising positions of up to `most` of the highest values."""
    if len(values) <= most:
        return np.arange(len(values))
    # Ties are common, and must not all fall to one end of the file.
    if np.count_nonzero(is_in := values >= np.partition(values, -most)[-most]) == most:
        return np.flatnonzero(is_in)
    shuffled = np.flatnonzero(is_in)[scrambled(int(is_in.sum()))]
    return np.sort(shuffled[np.argpartition(-values[shuffled], most)[:most]])


def minus_log_p(successes: float, trials: float, rate: float) -> float:
    """A lower bound on -log of the probability of so many successes at that rate (Chernoff)."""
    rate = max(rate, 1e-9)
    if successes <= rate * trials:
        return 0.0
    failures = trials - successes
    return successes * math.log(successes / (trials * rate)) + (
        failures and failures * math.log(failures / (trials * (1 - rate)))
    )


def sign_test(gains: Floats, least: float = 0.0) -> float:
    """The surprise of so many more gains than losses, counting those larger than `least`."""
    wins, losses = np.count_nonzero(gains > least), np.count_nonzero(gains < -least)
    return minus_log_p(int(wins), int(wins + losses), 0.5)


def standard_score(gains: Floats, group: Ints) -> float:
    """How many standard errors the total gain lies above 0. A group's rows may move together."""
    totals = np.bincount(group, gains)
    return float(totals.sum() / max(np.sqrt(np.square(totals).sum()), 1e-12))


def group_means(values: Array, group: Ints) -> Floats:
    """The mean of each group, numbered from 0. An empty one has 0."""
    return np.bincount(group, values) / np.maximum(np.bincount(group), 1)


def gains_much(before: Flags, after: Flags, least_share: float) -> bool:
    """A wrong conversion loses more hits than it gains. The right one loses next to none."""
    gained, lost = np.count_nonzero(after & ~before), np.count_nonzero(before & ~after)
    return bool(gained > 3 * lost and gained >= least_share * np.count_nonzero(after))


def best_stretch(gains: Array) -> tuple[int, int]:
    """The start and end of the run of rows with the greatest sum."""
    total = np.concatenate([[0], np.cumsum(gains)])
    end = int((total - np.minimum.accumulate(total)).argmax())
    return int(total[: end + 1].argmin()), end


class Stretch(NamedTuple):
    """The rows from `start` up to `end`, with the share that is flagged in them and in the rest."""

    start: int
    end: int
    inside: float
    elsewhere: float


def find_collapse(hits: Flags) -> Stretch | None:
    """A stretch with under a quarter of the others' hits, if luck cannot explain it."""
    overall = float(hits.mean()) if len(hits) else 0.0
    if not 0 < overall < 1:
        return None
    # The log-likelihood, row by row, of a collapsed rate against the file's own.
    collapsed = overall / (2 * _COLLAPSE)
    odds = np.where(hits, math.log(collapsed / overall), math.log((1 - collapsed) / (1 - overall)))
    start, end = best_stretch(odds)
    if odds[start:end].sum() < CONVINCING + math.log(len(hits)):
        return None
    inside = float(hits[start:end].mean())
    elsewhere = float((hits.sum() - hits[start:end].sum()) / (len(hits) - (end - start)))
    if elsewhere < max(_CLEAR_ACCURACY, _COLLAPSE * inside):
        return None
    return Stretch(start, end, inside, elsewhere)


def find_change(is_faulty: Flags) -> Stretch | None:
    """A stretch in which a fault is common, if it is rare in a fair part of the rest."""
    start, end = best_stretch(is_faulty - max(share(is_faulty) / 2, 0.1))
    rest = np.delete(is_faulty, np.s_[start:end])
    inside, elsewhere = share(is_faulty[start:end]), share(rest)
    if inside < max(_CLEAR_ACCURACY, 2 * _COLLAPSE * elsewhere) or len(rest) < len(is_faulty) / 10:
        return None
    # Either part may be the short one.
    overall = share(is_faulty)
    luck = minus_log_p(is_faulty[start:end].sum(), end - start, overall)
    luck += minus_log_p((~rest).sum(), len(rest), 1 - overall)
    is_real = luck >= CONVINCING + 2 * math.log(len(is_faulty))
    return Stretch(start, end, inside, elsewhere) if is_real else None
