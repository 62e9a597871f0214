"""The search for slices whose objects fail more often than the rest, beyond chance.

It tries every group of every facet, and every pair of groups. The chance of a false finding is
divided among all of them (the Bonferroni correction), first by facet, so that a thousand classes do
not hide the three sizes.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.insights.groupings import Groupings
from ilsvrc_core.analysis.insights.insight import LEAST_GAIN, MOST_INSIGHTS
from ilsvrc_core.analysis.insights.statistics import FEWEST_CLUSTERS, Failures, Totals
from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.support.arrays import Array, Floats, Ints, ratio, renumber

_SHARE_OF_PAIRS = 0.3
"""The part of the significance level that goes to pairs of groups."""
_MOST_TESTED = 25
"""Only so many of the costliest groups, and as many pairs, get the full test."""
_LEAST_EXCESS, _LEAST_RATIO = 0.03, 1.1
"""On a large dataset, a smaller difference in rates is significant but not worth a finding."""


class _Candidate(NamedTuple):
    query: Query
    needed: float
    """The -log p that it must reach."""
    rough_gain: float


class _Tested(NamedTuple):
    candidate: _Candidate
    members: Ints
    margin: float
    """By how much its -log p exceeds what it needs."""


def failing_slices(
    groupings: Groupings, failures: Failures, weight: Floats, level: float
) -> list[Query]:
    """Return slices that fail more often than the rest, each for a reason of its own.

    `weight` is (objects,): how much each matters. `level` is the chance of any false finding.
    """
    if not 0 < failures.all.rate < 1:
        return []
    screened = sorted(_screen(groupings, failures, weight, level), key=lambda e: -e.rough_gain)
    candidates = [
        *[each for each in screened if len(each.query.terms) == 1][:_MOST_TESTED],
        *[each for each in screened if len(each.query.terms) == 2][:_MOST_TESTED],
    ]
    is_left, found = failures.amount > 0, list[Query]()
    while candidates and len(found) < MOST_INSIGHTS:
        # Without the slices that were found, one that only overlaps them stands out no more.
        left = failures.totals(np.flatnonzero(is_left))
        tested = [_test(each, groupings, failures, is_left, left) for each in candidates]
        if not (tested := [each for each in tested if each.margin >= 0]):
            break
        best = _best_description(
            max(tested, key=lambda e: e.candidate.rough_gain), tested, failures
        )
        found.append(best.candidate.query)
        is_left[best.members] = False
        candidates = [each.candidate for each in tested if each is not best]
    return found


def _best_description(costliest: _Tested, tested: list[_Tested], failures: Failures) -> _Tested:
    """Return the slice with the most evidence, of those that share most of their failures."""
    failed = np.zeros(len(failures.failed))
    failed[costliest.members] = failures.failed[costliest.members]
    total = failed.sum()

    def overlaps(other: _Tested) -> bool:
        return bool(
            2 * failed[other.members].sum() >= min(total, failures.totals(other.members)[0])
        )

    return max(filter(overlaps, tested), key=lambda each: each.margin)


def _test(
    candidate: _Candidate, groupings: Groupings, failures: Failures, is_left: Array, left: Totals
) -> _Tested:
    members = np.flatnonzero(groupings.contains(candidate.query) & is_left)
    own = failures.totals(members)
    # A pair must also be worse than each of its two groups, or that group alone would say it.
    wholes = [left]
    if len(candidate.query.terms) > 1:
        parents = (groupings.contains(Query((each,))) & is_left for each in candidate.query.terms)
        wholes += [failures.totals(np.flatnonzero(each)) for each in parents]
    margins = []
    for whole in wholes:
        if not _is_clearly_above(own.rate, whole.without(own).rate):
            return _Tested(candidate, members, -math.inf)
        margins.append(failures.evidence(members, whole) - candidate.needed)
    # Against its groups, a pair has been chosen among few others.
    is_enough = all(each + candidate.needed / 2 >= 0 for each in margins[1:])
    return _Tested(candidate, members, margins[0] if is_enough else -math.inf)


def _is_clearly_above(rate: Array | float, other: Array | float) -> Array | bool:
    is_far = (rate >= other + _LEAST_EXCESS) | (rate >= 2 * other + _LEAST_EXCESS / 10)
    return is_far & ((rate >= other * _LEAST_RATIO) | (rate >= other + 2 * _LEAST_EXCESS))


def _screen(
    groupings: Groupings, failures: Failures, weight: Floats, level: float
) -> Iterator[_Candidate]:
    """Yield the slices that would be significant if all objects were independent."""
    cell, codes = groupings.cells
    is_in = failures.amount > 0
    rate = np.nan_to_num(ratio(failures.failed, failures.amount))
    by_object = failures.failed, failures.amount, failures.amount**2, is_in, weight * is_in
    by_cell = [np.bincount(cell, each) for each in (*by_object, weight * rate)]
    has_objects = by_cell[1] > 0
    keys = [key for key in groupings if len(np.unique(codes[key][has_objects])) > 1]
    # The added False is for the objects that are in no group.
    is_named = {key: np.append(groupings[key].is_named, False)[codes[key]] for key in keys}
    rate_of_group: dict[str, Floats] = {}
    pairs = list(combinations(keys, 2))
    for facets in (*((key,) for key in keys), *pairs):
        cells = np.flatnonzero(np.logical_and.reduce([has_objects, *(is_named[e] for e in facets)]))
        first, last = (codes[key][cells] for key in (facets[0], facets[-1]))
        group = renumber(first * len(groupings[facets[-1]].groups) + last)
        failed, amount, squares, count, weights, lost = (
            np.bincount(group, each[cells]) for each in by_cell
        )
        cell_of_group = np.zeros(len(failed), np.intp)
        cell_of_group[group] = cells
        rest = ratio(failures.all.failed - failed, failures.all.amount - amount)
        own, gain = ratio(failed, amount), lost - rest * weights
        is_large = count >= FEWEST_CLUSTERS
        share = (
            (1 - _SHARE_OF_PAIRS) / len(keys) if len(facets) == 1 else _SHARE_OF_PAIRS / len(pairs)
        )
        needed = math.log(max(is_large.sum(), 1) / (level * share))
        passes = is_large & (gain >= LEAST_GAIN / 2) & _is_clearly_above(own, rest)
        if len(facets) == 1:
            rate_of_group[facets[0]] = np.zeros(len(has_objects))
            rate_of_group[facets[0]][cells] = own[group]
        else:
            for key in facets:
                passes &= own > rate_of_group[key][cell_of_group]
        at = np.flatnonzero(passes)
        evidence = failures.rough_evidence(failed[at], amount[at], squares[at], failures.all)
        for each in at[evidence >= needed].tolist():
            terms = sorted((key, (int(codes[key][cell_of_group[each]]),)) for key in facets)
            yield _Candidate(Query(tuple(terms)), needed, float(gain[each]))
