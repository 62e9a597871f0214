"""Tests of whether some objects fail more often than others, or changed, beyond chance.

Each test returns -log p, for a one-sided p-value. Objects in one cluster, such as an image or a
track, are not independent, and so count as fewer.
"""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints, ratio

FEWEST_CLUSTERS = 6
"""A group that fails in fewer clusters is never a finding, however rare failures are elsewhere."""
_KNOWN = 1e12
"""A count so large that its rate is as good as known."""


def rate_evidence(
    rate: Array | float,
    count: Array | float,
    other_rate: Array | float,
    others: Array | float = _KNOWN,
) -> Floats:
    """Return -log p that `rate` among `count` objects exceeds `other_rate` among `others`.

    This is the likelihood-ratio test (G-test), with a continuity correction.
    """
    with np.errstate(all="ignore"):
        rate = rate - np.divide(0.5, count)
        pooled = (rate * count + other_rate * others) / (count + others)
        log_ratio = count * _divergence(rate, pooled) + others * _divergence(other_rate, pooled)
        return _tail(np.where(rate > other_rate, np.nan_to_num(log_ratio), 0))


def _divergence(rate: Array | float, other: Array | float) -> Floats:
    """Return the Kullback-Leibler divergence of two Bernoulli distributions."""
    rate, other = (np.clip(each, 1e-15, 1 - 1e-15) for each in (rate, other))
    return np.asarray(rate * np.log(rate / other) + (1 - rate) * np.log((1 - rate) / (1 - other)))


def _tail(half_squared_z: Array | float) -> Floats:
    """Return -log of Mills' upper bound on the tail of the normal distribution."""
    return np.asarray(half_squared_z + np.log(np.maximum(4 * np.pi * half_squared_z, 1)) / 2)


def rise_evidence(change: Floats, cluster: Ints) -> float:
    """Return -log p that paired changes are positive. Both arrays are (changes,).

    It takes the better of a z-test and a sign test on the clusters' sums.
    """
    sums = np.bincount(cluster, change)
    sums = sums[np.abs(sums) > 1e-9]
    if len(sums) < FEWEST_CLUSTERS or sums.sum() <= 0:
        return 0.0
    by_size = _tail(sums.sum() ** 2 / np.square(sums).sum() / 2)
    by_sign = rate_evidence(float((sums > 0).mean()), len(sums), 0.5)
    return float(max(by_size, by_sign)) - math.log(2)


class Totals(NamedTuple):
    """The failures among some objects."""

    failed: float
    amount: float

    @property
    def rate(self) -> float:
        """The share that failed, or NaN without objects."""
        return self.failed / self.amount if self.amount > 1e-9 else math.nan

    def without(self, part: "Totals") -> "Totals":
        """Return the totals of the objects that are not in `part`."""
        return Totals(self.failed - part.failed, self.amount - part.amount)


class Failures:
    """How much of each object failed. All arrays are (objects,), and an amount of 0 leaves one out.

    Failures may be fractions, such as pixels. Their variance then says how many independent
    successes and failures they are worth (a quasi-binomial model).
    """

    def __init__(self, failed: Array, amount: Array, cluster: Ints) -> None:
        self.amount, self.cluster = amount.astype(np.float64), cluster
        self.failed = np.where(amount > 0, failed, 0).astype(np.float64)
        self.all = self.totals(slice(None))
        rate = self.all.rate
        residual = self.failed - np.nan_to_num(rate) * self.amount
        (within, between), (alone, together) = (
            _squares(each, cluster) for each in (residual, self.amount)
        )
        variance = within / alone if alone else 0.0
        self._worth = rate * (1 - rate) / variance if variance > 1e-12 else 0.0
        """How many independent outcomes one object is worth. It is 1 if each fails or does not."""
        spread = variance * (together - alone)
        self._correlation = min(max((between - within) / spread, 0), 1) if spread > 1e-12 else 0.0
        self._count_per_amount = self._count(self.all.amount, alone, together) / max(
            self.all.amount, 1
        )

    def totals(self, members: Ints | slice) -> Totals:
        """Return the sums over some objects."""
        return Totals(float(self.failed[members].sum()), float(self.amount[members].sum()))

    def rough_evidence(self, failed: Array, amount: Array, squares: Array, among: Totals) -> Floats:
        """Return `evidence` for many groups at once, as if no objects shared a cluster.

        The arrays have each group's sums of failures, of amounts, and of squared amounts.
        """
        count = self._worth * ratio(np.square(amount), squares)
        rest_failed, rest = among.failed - failed, among.amount - amount
        return rate_evidence(
            ratio(failed, amount), count, ratio(rest_failed, rest), count * ratio(rest, amount)
        )

    def evidence(self, members: Ints, among: Totals) -> float:
        """Return -log p that `members` fail more often than the rest of `among`."""
        own, cluster = self.totals(members), self.cluster[members]
        rest, amount, failed = among.without(own), self.amount[members], self.failed[members]
        if np.count_nonzero(np.bincount(cluster, failed)) < FEWEST_CLUSTERS or rest.amount < 1:
            return 0.0
        count = self._count(own.amount, *_squares(amount, cluster))
        # A group may vary more than the whole, as when a few of its images have all its failures.
        if (scatter := _squares(failed - own.rate * amount, cluster)[1]) > 1e-12:
            count = min(count, own.rate * (1 - own.rate) * own.amount**2 / scatter)
        return float(
            rate_evidence(own.rate, count, rest.rate, rest.amount * self._count_per_amount)
        )

    def _count(self, amount: float, alone: float, together: float) -> float:
        """Return the effective sample size of objects, from `_squares` of their amounts."""
        squares = (1 - self._correlation) * alone + self._correlation * together
        return self._worth * amount**2 / squares if squares else 0.0


def _squares(values: Floats, cluster: Ints) -> tuple[float, float]:
    """Return the sum of the squared values, and that of the clusters' squared sums."""
    return float(np.square(values).sum()), float(np.square(np.bincount(cluster, values)).sum())
