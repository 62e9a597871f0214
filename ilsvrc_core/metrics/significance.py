"""Whether two runs on the same images differ by more than chance.

Both tests are paired, two-sided, and take arrays so that they can test every class at once. A unit
is an image, or a video, whose frames are not independent. Only the units on which the runs differ
carry evidence, so a large dataset does not make a handful of changes significant.
"""

from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints

ERROR_RATE = 0.05
"""How often equally good runs may be called different."""


class Test(NamedTuple):
    """The outcome of some tests, as arrays of one shape."""

    low: Floats
    high: Floats
    """The bounds of the difference. They exclude 0 only where it is significant."""
    p_value: Floats
    is_too_few: Any
    """So few units differ that no outcome could have been significant."""


def _least_p_value(differing: Ints) -> Floats:
    """That of a sign test in which every differing unit favours the same run."""
    return np.minimum(np.exp2(1.0 - differing), 1)


def share_interval(count: Array, total: Array, level: float = ERROR_RATE) -> tuple[Floats, Floats]:
    """The Clopper-Pearson bounds of `count / total`."""
    from scipy.special import betaincinv

    low = betaincinv(np.maximum(count, 1), total - count + 1, level / 2)
    high = betaincinv(count + 1, np.maximum(total - count, 1), 1 - level / 2)
    return np.where(count > 0, low, 0.0), np.where(count < total, high, 1.0)


def accuracy_test(fixed: Ints, broken: Ints, total: Ints, level: float) -> Test:
    """McNemar's exact test of a rise in accuracy, from the images that were fixed and broken."""
    from scipy.special import bdtr, ndtri

    differing, total = fixed + broken, np.maximum(total, 1)
    p_value = np.minimum(2 * bdtr(np.minimum(fixed, broken), differing, 0.5), 1)
    low, high = (
        (2 * each - 1) * differing / total for each in share_interval(fixed, differing, level)
    )
    # Those bounds take the number of differing images as given. Wald's allow for its own spread.
    rise = (fixed - broken) / total
    margin = ndtri(1 - level / 2) * np.sqrt(np.maximum(differing / total - rise**2, 0) / total)
    low, high = np.minimum(low, rise - margin).clip(-1), np.maximum(high, rise + margin).clip(max=1)
    return _settled(low, high, p_value, differing, level)


def bootstrap_test(difference: Floats, resampled: Array, differing: Ints, level: float) -> Test:
    """Student's t-test, with the standard error of a paired bootstrap over the units.

    `resampled` has one more axis than `difference`, with the difference in each resample. The
    degrees of freedom are those of the `differing` units.
    """
    from scipy.special import stdtr, stdtrit

    is_known = ~np.isnan(resampled)
    count, values = np.maximum(is_known.sum(axis=-1), 1), np.where(is_known, resampled, 0)
    mean = values.sum(axis=-1, dtype=np.float64) / count
    variance = np.maximum(np.square(values).sum(axis=-1, dtype=np.float64) / count - mean**2, 0)
    freedom = np.maximum(differing - 1, 1)
    # The bootstrap's variance is too small by this factor.
    error = np.maximum(np.sqrt(variance * (freedom + 1) / freedom), 1e-9)
    p_value = np.maximum(2 * stdtr(freedom, -np.abs(difference) / error), _least_p_value(differing))
    # One unit shows nothing of how the difference varies.
    margin = np.where(differing > 1, stdtrit(freedom, 1 - level / 2) * error, np.nan)
    return _settled(difference - margin, difference + margin, p_value, differing, level)


def _settled(low: Floats, high: Floats, p_value: Floats, differing: Ints, level: float) -> Test:
    """With bounds that agree with the test. Where no unit differs, both are 0."""
    is_chance = p_value > level
    low, high = (
        np.where(is_chance, np.minimum(low, 0), low),
        np.where(is_chance, np.maximum(high, 0), high),
    )
    low, high = (np.where(differing > 0, each, 0) for each in (low, high))
    return Test(low, high, p_value, (_least_p_value(differing) > level) & (differing > 0))
