"""Deterministic sampling of rows, and statistical tests that separate real effects from chance."""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.diagnosis.parameters import COLLAPSE, CONVINCING, LEAST_SKILL
from ilsvrc_core.support.arrays import Array, Floats, Ints, first_of_runs

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_ROWS_OF_A_RUN = 20


def spread_sample(count: int, most: int) -> Ints:
    """Return up to `most` ascending positions, spread evenly over `range(count)`."""
    if count <= most:
        return np.arange(count)
    # Steps of the golden ratio spread evenly, and do not align with any period in the file.
    rows = np.sort((np.arange(most) * _GOLDEN_RATIO % 1 * count).astype(np.intp))
    return rows[first_of_runs(rows)]


def spread_runs(count: int, most: int) -> Ints:
    """Like `spread_sample`, but in short runs, which tend to keep an image's rows together."""
    if count <= most:
        return np.arange(count)
    runs = spread_sample(count // _ROWS_OF_A_RUN, max(most // _ROWS_OF_A_RUN, 1))
    rows = (runs[:, None] * _ROWS_OF_A_RUN + np.arange(_ROWS_OF_A_RUN)).ravel()
    return rows if len(rows) else np.arange(most)


def scrambled(count: int) -> Ints:
    """Return a fixed pseudo-random permutation of `range(count)`."""
    mixed = np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return np.argsort((mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9))


def highest(values: Array, most: int) -> Ints:
    """Return the positions of the `most` highest values, in ascending order of position."""
    if len(values) <= most:
        return np.arange(len(values))
    # Ties are common, and the chosen ones must not all come from one end of the file.
    if np.count_nonzero(is_in := values >= np.partition(values, -most)[-most]) == most:
        return np.flatnonzero(is_in)
    shuffled = np.flatnonzero(is_in)[scrambled(int(is_in.sum()))]
    return np.sort(shuffled[np.argpartition(-values[shuffled], most)[:most]])


def minus_log_p(successes: float, trials: float, rate: float) -> float:
    """Return the Chernoff lower bound on -log p of at least `successes` in binomial `trials`."""
    rate = max(rate, 1e-9)
    if successes <= rate * trials or rate >= 1:
        return 0.0
    failures = max(trials - successes, 0)
    return successes * math.log(successes / (trials * rate)) + (
        failures and failures * math.log(failures / (trials * (1 - rate)))
    )


def paired_minus_log_p(gains: Array) -> float:
    """Return -log p that independent `gains` have this high a sum, if their signs are random.

    This is the normal approximation of Fisher's randomisation test.
    """
    z = float(gains.sum() / max(math.sqrt(np.square(gains).sum()), 1e-12))
    if z <= 0:
        return 0.0
    # erfc underflows in the far tail, where its logarithm is close to -z^2 / 2.
    return -math.log(math.erfc(z / math.sqrt(2))) if z < 30 else z * z / 2


def weighted_median(values: Floats, weights: Floats) -> Floats:
    """Return the weighted median along the last axis. Both arguments have the same shape."""
    order = np.argsort(values, axis=-1)
    totals = np.take_along_axis(weights, order, axis=-1).cumsum(axis=-1)
    middle = (totals >= totals[..., -1:] / 2).argmax(axis=-1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, middle, axis=-1), axis=-1)[..., 0]


def group_means(values: Array, group: Ints) -> Floats:
    """Return the mean value of each group. Groups are numbered from 0, and an empty one gets 0."""
    return np.bincount(group, values) / np.maximum(np.bincount(group), 1)


def best_stretch(gains: Array) -> tuple[int, int]:
    """Return the start and exclusive end of the consecutive rows with the greatest sum."""
    total = np.concatenate([[0], np.cumsum(gains)])
    end = int((total - np.minimum.accumulate(total)).argmax())
    return int(total[: end + 1].argmin()), end


class Stretch(NamedTuple):
    """The rows `start:end`, with the fraction of flagged rows inside them and elsewhere."""

    start: int
    end: int
    inside: float
    elsewhere: float


def find_collapse(hits: Array, needed: float = CONVINCING) -> Stretch | None:
    """Find a range in which `hits`, from 0 to 1, are far rarer than in the rest, beyond chance."""
    overall = float(hits.mean()) if len(hits) else 0.0
    if not 0 < overall < 1:
        return None
    # Each row's log-likelihood ratio of a collapsed hit rate to the file's overall rate.
    collapsed = overall / (2 * COLLAPSE)
    if_hit, if_miss = math.log(collapsed / overall), math.log((1 - collapsed) / (1 - overall))
    odds = hits * (if_hit - if_miss) + if_miss
    start, end = best_stretch(odds)
    if odds[start:end].sum() < needed + math.log(len(hits)):
        return None
    inside = float(hits[start:end].mean())
    elsewhere = float((hits.sum() - hits[start:end].sum()) / (len(hits) - (end - start)))
    if elsewhere < max(LEAST_SKILL, COLLAPSE * inside):
        return None
    return Stretch(start, end, inside, elsewhere)
