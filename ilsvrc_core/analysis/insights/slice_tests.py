"""The four ways in which a slice can be worse than the rest, or than in a baseline."""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.insights.observations import Confusions, Observations
from ilsvrc_core.analysis.insights.slice_search import failing_slices
from ilsvrc_core.analysis.insights.statistics import (
    FEWEST_CLUSTERS,
    Failures,
    rate_evidence,
    rise_evidence,
)
from ilsvrc_core.analysis.oracle import clusters_in_time
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    GT_CLASS,
    PREDICTED,
    Query,
    query,
)
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Array, Floats, Ints, ratio

# Each bounds the chance that one search finds something in a model whose errors are uniform. The
# bounds are loose: in the campaign of docs/insights.md, all four together stay under 5%.
_LEVEL_OF_MISSES, _LEVEL_OF_FIT, _LEVEL_OF_FALSE, _LEVEL_OF_CONFUSIONS = 0.05, 0.01, 0.01, 0.01
_LEVEL_OF_NET = 0.03
_MOST_TESTED_PAIRS = 12
_LEAST_CONFUSION_RATIO, _LEAST_FALSE_RATIO = 3, 1.5


class FalseExcess(NamedTuple):
    """A slice with too many false positives."""

    query: Query
    found: int
    expected: float
    """How many it would have at the rate of the others."""


def _failures(run: Observations, baseline: Observations | None = None) -> Failures:
    """Return what is missed or wrong, or only what a baseline had right."""
    failed, amount = run.objects.failed, run.amount
    if baseline:
        before = baseline.objects.failed.astype(np.float64)
        failed, amount = np.maximum(failed - before, 0), amount - before
    return Failures(failed, amount, run.objects.cluster)


def missed_slices(run: Observations, baseline: Observations | None = None) -> list[Query]:
    """Return the slices in which more is missed or wrong, or went wrong since a baseline."""
    failures = _failures(run, baseline)
    found = failing_slices(run.groupings, failures, run.objects.weight, _LEVEL_OF_MISSES)
    if baseline is None:
        return found
    change = run.objects.failed.astype(np.float64) - baseline.objects.failed
    found = [each for each in found if _worsened_most(run, each, change, run.amount)]
    # A class can lose most although a harder one has more broken objects, as in a trade-off.
    classes = run.groupings[CLASS]
    losses = _counts(classes.codes, len(classes.groups), change / run.amount * run.objects.weight)
    costliest, level = Query().where(CLASS, int(losses.argmax())), _LEVEL_OF_FIT / len(losses)
    is_new = not found and _worsened_most(run, costliest, change, run.amount, level)
    return [costliest] if is_new else found


def loose_slices(run: Observations, baseline: Observations | None = None) -> list[Query]:
    """Return the slices whose matches have lower IoUs, or lost more since a baseline."""
    if run.objects.iou is None:
        return []
    before = baseline.objects.iou if baseline else None
    gap = (1 if before is None else before) - run.objects.iou
    amount = run.amount * np.isfinite(gap)
    failures = Failures(np.maximum(gap, 0), amount, run.objects.cluster)
    found = failing_slices(run.groupings, failures, run.objects.weight, _LEVEL_OF_FIT)
    return [e for e in found if before is None or _worsened_most(run, e, gap, amount)]


def _worsened_most(
    run: Observations, wanted: Query, change: Floats, amount: Array, level: float = _LEVEL_OF_NET
) -> bool:
    """Return whether a slice's net change is worse than that of the others.

    Between any two runs, more of a hard slice is broken, but more of it is fixed too.
    """
    is_member = run.groupings.contains(wanted)
    inside, outside = (each & (amount > 0) for each in (is_member, ~is_member))
    usual = np.nan_to_num(ratio(change[outside].sum(), amount[outside].sum()))
    excess = change[inside] - max(float(usual), 0) * amount[inside]
    # The others' change is uncertain too, the more so the fewer they are.
    certainty = amount[outside].sum() / max(amount.sum(), 1) if usual > 0 else outside.any()
    return bool(certainty * rise_evidence(excess, run.objects.cluster[inside]) >= -math.log(level))


def confused_pairs(run: Observations, baseline: Observations | None = None) -> list[Query]:
    """Return the confusions that are most of a class's failures, and rare in other classes."""
    label, confusions, count = run.groupings[CLASS].codes, run.confusions, len(run.objects)
    class_count, failures = len(run.groupings[CLASS].groups), _failures(run, baseline)

    def costs(of: Confusions) -> tuple[Ints, Floats]:
        share = of.amount / run.objects.amount[of.objects] * (run.amount[of.objects] > 0)
        pairs = pair_keys(label[of.objects], of.predicted, class_count)
        return pairs, share * run.objects.weight[of.objects]

    pairs, cost = costs(confusions)
    if baseline:
        pairs_before, cost_before = costs(baseline.confusions)
        pairs, cost = np.append(pairs, pairs_before), np.append(cost, -cost_before)
    pairs, place = np.unique(pairs, return_inverse=True)
    costliest = pairs[np.argsort(-np.bincount(place, cost))[:_MOST_TESTED_PAIRS]]
    needed, found = math.log(class_count**2 / _LEVEL_OF_CONFUSIONS), []
    for gt, predicted in zip(*np.divmod(costliest, class_count), strict=True):
        confused = confusions.as_class(predicted, count)
        if baseline:
            confused = np.maximum(confused - baseline.confusions.as_class(predicted, count), 0)
        amount = run.amount * (label != predicted)
        rates, members = (
            Failures(confused, amount, run.objects.cluster),
            np.flatnonzero(label == gt),
        )
        own, of_class = rates.totals(members), failures.totals(members)
        excess = of_class.failed - of_class.amount * failures.all.without(of_class).rate
        if (
            2 * own.failed >= excess
            and own.rate >= _LEAST_CONFUSION_RATIO * rates.all.without(own).rate
            and rates.evidence(members, rates.all) >= needed
        ):
            found.append(query(**{GT_CLASS: gt, PREDICTED: predicted}))
    return found


def false_positive_slices(
    run: Observations, baseline: Observations | None = None
) -> list[FalseExcess]:
    """Return the classes and groups of images that have more false positives than their share.

    That share is the largest of those by images, by objects, and in the baseline, since a
    model's false positives may follow any of them.
    """
    keys = [k for k, e in run.groupings.items() if k == CLASS or e.image_codes is not None]
    cluster = clusters_in_time(run.dataset.images, run.false_image)
    total, found = len(cluster), []
    for key in keys if total else ():
        grouping, codes = run.groupings[key], _false_codes(run, key)
        size = len(grouping.groups)
        count, share = _counts(codes, size), _expected_shares(run, key, baseline)
        cells, repeats = np.unique(pair_keys(cluster, codes + 1, size + 1), return_counts=True)
        group = cells % (size + 1) - 1
        # The false positives of one image count as one event.
        clump = ratio(_counts(group, size, repeats**2), count)
        evidence = rate_evidence(count / total, total / clump, share)
        expected = (total - count) * ratio(share, 1 - share)
        passes = grouping.is_named & (_counts(group, size) >= FEWEST_CLUSTERS)
        passes &= evidence >= math.log(len(keys) * size / _LEVEL_OF_FALSE)
        for code in np.flatnonzero(passes & (count >= _LEAST_FALSE_RATIO * expected)).tolist():
            wanted = Query().where(key, code)
            found.append(FalseExcess(wanted, int(count[code]), float(expected[code])))
    return _without_overlaps(run, found)


def _false_codes(run: Observations, key: str) -> Ints:
    return run.groupings.codes_of_predictions(key, run.false_image, run.false_label)


def _expected_shares(run: Observations, key: str, baseline: Observations | None) -> Floats:
    grouping, is_selected, kept = run.groupings[key], run.amount > 0, run.dataset.kept
    size, of_images = len(grouping.groups), grouping.image_codes
    by_objects = _counts(grouping.codes[is_selected], size) / max(is_selected.sum(), 1)
    if of_images is None:
        shares = [by_objects, np.full(size, 1 / max(int(np.count_nonzero(by_objects)), 1))]
    else:
        of_images = of_images if kept is None else of_images[kept]
        shares = [by_objects, _counts(of_images, size) / len(of_images)]
    if baseline and len(baseline.false_image):
        shares.append(
            _counts(
                run.groupings.codes_of_predictions(key, baseline.false_image, baseline.false_label),
                size,
            )
            / len(baseline.false_image)
        )
    return np.max(shares, axis=0)


def _without_overlaps(run: Observations, slices: list[FalseExcess]) -> list[FalseExcess]:
    is_explained, kept = np.zeros(len(run.false_image), bool), []
    for each in sorted(slices, key=lambda each: each.expected - each.found):
        inside = run.groupings.contains_predictions(each.query, run.false_image, run.false_label)
        if 2 * np.count_nonzero(inside & is_explained) < each.found:
            kept.append(each)
            is_explained |= inside
    return kept


def _counts(codes: Ints, size: int, weights: Array | None = None) -> Array:
    """Return (size,): how often each code occurs, leaving out NONE."""
    return np.bincount(codes.astype(np.intp) + 1, weights, size + 1)[1:]
