"""Whether two runs on the same images differ by more than chance.

Both tests are paired, two-sided, and take arrays so that they can test every class at once. A unit
is an image, or a video, whose frames are not independent. Only the units on which the runs differ
carry evidence, so a large dataset does not make a handful of changes significant.
"""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints

ERROR_RATE = 0.05
"""The significance level: how often equally good runs may be called different."""
_ROUNDING = 1e-12
"""A variance below this is rounding error from computing scores in float32."""


class Test(NamedTuple):
    """The results of several significance tests, as arrays of the same shape."""

    low: Floats
    high: Floats
    """`low` and `high` bound the difference. They exclude 0 only where it is significant."""
    p_value: Floats
    differing: Array
    """The number of images or videos on which the runs differ. A jackknife estimates it."""


def least_p_value(count: Array) -> Floats:
    """Return the p-value of a two-sided sign test in which all `count` units favour one run."""
    return np.minimum(np.exp2(1.0 - count), 1)


def share_interval(count: Array, total: Array, level: float = ERROR_RATE) -> tuple[Floats, Floats]:
    """Return the Clopper-Pearson interval of `count / total`, with coverage `1 - level`."""
    from scipy.special import betaincinv

    low = betaincinv(np.maximum(count, 1), total - count + 1, level / 2)
    high = betaincinv(count + 1, np.maximum(total - count, 1), 1 - level / 2)
    return np.where(count > 0, low, 0.0), np.where(count < total, high, 1.0)


def accuracy_test(fixed: Ints, broken: Ints, total: Ints, level: float) -> Test:
    """Test a change in accuracy with McNemar's exact test, at the significance `level`.

    Of `total` images, `fixed` went from wrong to correct, and `broken` from correct to wrong.
    """
    from scipy.special import bdtr, ndtri

    differing, total = fixed + broken, np.maximum(total, 1)
    p_value = np.minimum(2 * bdtr(np.minimum(fixed, broken), differing, 0.5), 1)
    low, high = (
        (2 * each - 1) * differing / total for each in share_interval(fixed, differing, level)
    )
    # Those bounds treat the number of differing images as fixed. Wald's allow for its variance.
    rise = (fixed - broken) / total
    margin = ndtri(1 - level / 2) * np.sqrt(np.maximum(differing / total - rise**2, 0) / total)
    low, high = np.minimum(low, rise - margin), np.maximum(high, rise + margin)
    return _settled(low, high, p_value, differing, level)


def jackknife_error(left_out: Array) -> tuple[Floats, Floats]:
    """Return a statistic's jackknife standard error and its Satterthwaite degrees of freedom.

    The last axis of `left_out` holds the statistic with each group of units left out in turn. If a
    few groups dominate the statistic, the degrees of freedom are about the number of those groups.
    """
    count = left_out.shape[-1]
    squares = np.square(left_out - left_out.mean(axis=-1, keepdims=True, dtype=np.float64))
    total = squares.sum(axis=-1)
    freedom = np.where(
        total > _ROUNDING, total**2 / np.maximum(np.square(squares).sum(axis=-1), 1e-300), count
    )
    return np.sqrt(total * (count - 1) / count), freedom.clip(1, max(count - 1, 1))


def jackknife_test(difference: Floats, left_out: Array, unit_count: Ints, level: float) -> Test:
    """Test a difference with Student's t-test, using the jackknife standard error.

    The last axis of `left_out` holds the difference with each group of images left out in turn.
    `unit_count` is the number of images or videos on which the runs could differ, and `level` is
    the significance level.
    """
    from scipy.special import stdtr, stdtrit

    error, freedom = jackknife_error(left_out)
    p_value = 2 * stdtr(freedom, -np.abs(difference) / np.maximum(error, 1e-9))
    p_value = np.maximum(p_value, least_p_value(unit_count))
    # The variance cannot be estimated from a single unit.
    margin = np.where(unit_count > 1, stdtrit(freedom, 1 - level / 2) * error, np.nan)
    is_same = (np.abs(difference) < 1e-12) & (error**2 <= _ROUNDING)
    differing = np.where(is_same, 0, np.minimum(freedom.round(), unit_count))
    return _settled(difference - margin, difference + margin, p_value, differing, level)


def _settled(low: Floats, high: Floats, p_value: Floats, differing: Array, level: float) -> Test:
    """Return a Test whose bounds agree with its p-value, lie in -1..1, and are 0 if none differ."""
    is_chance = p_value > level
    low = np.where(is_chance, np.minimum(low, 0), low).clip(-1)
    high = np.where(is_chance, np.maximum(high, 0), high).clip(max=1)
    low, high = (np.where(differing > 0, each, 0) for each in (low, high))
    return Test(low, high, p_value, differing)
