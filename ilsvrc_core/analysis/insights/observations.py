"""What the search looks at in one run, and the four ways in which a slice can be worse."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.insights.groupings import Groupings
from ilsvrc_core.analysis.insights.slice_search import failing_slices
from ilsvrc_core.analysis.insights.statistics import (
    FEWEST_CLUSTERS,
    Failures,
    rate_evidence,
    rise_evidence,
)
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.oracle import Oracle, ScoredObjects, clusters_in_time
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    OutcomeTable,
    Query,
    query,
)
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, ratio

# Each bounds the chance that one search finds something in a model whose errors are uniform. The
# bounds are loose: in the campaign of docs/insights.md, all four together stay under 5%.
_LEVEL_OF_MISSES, _LEVEL_OF_FIT, _LEVEL_OF_FALSE, _LEVEL_OF_CONFUSIONS = 0.05, 0.01, 0.01, 0.01
_LEVEL_OF_NET = 0.03
_MOST_TESTED_PAIRS = 12
_LEAST_CONFUSION_RATIO, _LEAST_FALSE_RATIO = 3, 1.5


class Confusions(NamedTuple):
    """The objects, or parts of them, that were predicted as another class."""

    objects: Ints
    predicted: Ints
    amount: Array

    @classmethod
    def of(cls, table: OutcomeTable, oracle: Oracle) -> "Confusions":
        """List the confusions that cost the headline metric something."""
        gt, predicted = (table.facets[key].codes for key in (GT_CLASS, PREDICTED))
        items = np.flatnonzero((oracle.object_of_item != NONE) & (gt != predicted))
        class_count = len(table.facets[CLASS].values)
        are_classes = [(e[items] != NONE) & (e[items] < class_count) for e in (gt, predicted)]
        has_failed = oracle.objects.failed[oracle.object_of_item[items]] > 0
        items = items[are_classes[0] & are_classes[1] & has_failed]
        amount = np.ones(len(items), np.int8) if table.pixels is None else table.pixels[items]
        return cls(oracle.object_of_item[items], predicted[items], amount)

    def as_class(self, label: int, object_count: int) -> Array:
        """Return (objects,): the amount of each that was predicted as one class."""
        is_wanted = self.predicted == label
        return np.bincount(self.objects[is_wanted], self.amount[is_wanted], object_count)


class FalseExcess(NamedTuple):
    """A slice with too many false positives."""

    query: Query
    found: int
    expected: float
    """How many it would have at the rate of the others."""


@dataclass(frozen=True, eq=False)
class Observations:
    """The outcomes of one run at the threshold at which it is shown, without its predictions."""

    dataset: Dataset
    groupings: Groupings
    objects: ScoredObjects
    success: str
    shapes: str
    """See `Oracle` for these two."""
    amount: Array
    """(objects,): `ScoredObjects.amount`, but 0 outside the selection that is searched."""
    confusions: Confusions
    false_image: Ints
    false_label: Ints
    """The image and the class of each false positive that explains no miss."""

    @classmethod
    def of(cls, analysis: Analysis, dataset: Dataset) -> "Observations":
        """Observe the selected classes and slices of an analysis, which must have an oracle."""
        table, oracle = analysis.outcome_table, analysis.oracle
        assert oracle is not None
        objects, is_selected = oracle.objects, np.zeros(len(table), bool)
        is_selected[table.select(analysis.selection.scope)] = True
        is_false = (table.facets[OUTCOME].codes == FALSE_POSITIVE) & (oracle.object_of_item == NONE)
        false = np.flatnonzero(is_false & is_selected & isinstance(oracle, MatchOracle))
        return cls(
            dataset,
            Groupings(analysis, dataset, objects.item),
            objects,
            oracle.success,
            oracle.shapes,
            objects.amount * is_selected[objects.item],
            Confusions.of(table, oracle),
            table.image[false],
            table.facets[CLASS].codes[false],
        )

    def failures(self, baseline: "Observations | None" = None) -> Failures:
        """Return what is missed or wrong, or only what a baseline had right."""
        failed, amount = self.objects.failed, self.amount
        if baseline:
            before = baseline.objects.failed.astype(np.float64)
            failed, amount = np.maximum(failed - before, 0), amount - before
        return Failures(failed, amount, self.objects.cluster)

    def missed_slices(self, baseline: "Observations | None" = None) -> list[Query]:
        """Return the slices in which more is missed or wrong, or went wrong since a baseline."""
        failures = self.failures(baseline)
        found = failing_slices(self.groupings, failures, self.objects.weight, _LEVEL_OF_MISSES)
        if baseline is None:
            return found
        change = self.objects.failed.astype(np.float64) - baseline.objects.failed
        return [each for each in found if self._worsened_most(each, change, self.amount)]

    def loose_slices(self, baseline: "Observations | None" = None) -> list[Query]:
        """Return the slices whose matches have lower IoUs, or lost more since a baseline."""
        if self.objects.iou is None:
            return []
        before = baseline.objects.iou if baseline else None
        gap = (1 if before is None else before) - self.objects.iou
        amount = self.amount * np.isfinite(gap)
        failures = Failures(np.maximum(gap, 0), amount, self.objects.cluster)
        found = failing_slices(self.groupings, failures, self.objects.weight, _LEVEL_OF_FIT)
        return [e for e in found if before is None or self._worsened_most(e, gap, amount)]

    def _worsened_most(self, wanted: Query, change: Floats, amount: Array) -> bool:
        """Return whether a slice's net change is worse than that of the others.

        Between any two runs, more of a hard slice is broken, but more of it is fixed too.
        """
        is_member = self.groupings.contains(wanted)
        inside, outside = (each & (amount > 0) for each in (is_member, ~is_member))
        usual = np.nan_to_num(ratio(change[outside].sum(), amount[outside].sum()))
        excess = change[inside] - max(float(usual), 0) * amount[inside]
        return rise_evidence(excess, self.objects.cluster[inside]) >= -math.log(_LEVEL_OF_NET)

    def mean_iou(self, objects: Flags) -> float:
        """Return the mean IoU of the matches among some objects, or NaN without any."""
        iou = np.empty(0) if self.objects.iou is None else self.objects.iou[objects]
        return float(ratio(np.nansum(iou), np.isfinite(iou).sum()))

    def success_rate(self, objects: Flags) -> float:
        """Return the share of some objects, or of their pixels, that is found or correct."""
        return 1 - float(ratio(self.objects.failed[objects].sum(), self.amount[objects].sum()))

    def confused_pairs(self, baseline: "Observations | None" = None) -> list[Query]:
        """Return the confusions that are most of a class's failures, and rare in other classes."""
        label, confusions, count = self.groupings[CLASS].codes, self.confusions, len(self.objects)
        class_count, failures = len(self.groupings[CLASS].groups), self.failures(baseline)

        def costs(of: Confusions) -> tuple[Ints, Floats]:
            share = of.amount / self.objects.amount[of.objects] * (self.amount[of.objects] > 0)
            pairs = pair_keys(label[of.objects], of.predicted, class_count)
            return pairs, share * self.objects.weight[of.objects]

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
            amount = self.amount * (label != predicted)
            rates, members = (
                Failures(confused, amount, self.objects.cluster),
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

    def false_positive_slices(self, baseline: "Observations | None" = None) -> list[FalseExcess]:
        """Return the classes and groups of images that have more false positives than their share.

        That share is the largest of those by images, by objects, and in the baseline, since a
        model's false positives may follow any of them.
        """
        keys = [k for k, e in self.groupings.items() if k == CLASS or e.image_codes is not None]
        cluster = clusters_in_time(self.dataset.images, self.false_image)
        total, found = len(cluster), []
        for key in keys if total else ():
            grouping, codes = self.groupings[key], self._false_codes(key)
            size = len(grouping.groups)
            count, share = _counts(codes, size), self._expected_shares(key, baseline)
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
        return self._without_overlaps(found)

    def _false_codes(self, key: str) -> Ints:
        return self.groupings.codes_of_predictions(key, self.false_image, self.false_label)

    def _expected_shares(self, key: str, baseline: "Observations | None") -> Floats:
        grouping, is_selected, kept = self.groupings[key], self.amount > 0, self.dataset.kept
        size, of_images = len(grouping.groups), grouping.image_codes
        by_objects = _counts(grouping.codes[is_selected], size) / max(is_selected.sum(), 1)
        if of_images is None:
            shares = [by_objects, np.full(size, 1 / max(int(np.count_nonzero(by_objects)), 1))]
        else:
            of_images = of_images if kept is None else of_images[kept]
            shares = [by_objects, _counts(of_images, size) / len(of_images)]
        if baseline and len(baseline.false_image):
            shares.append(_counts(baseline._false_codes(key), size) / len(baseline.false_image))
        return np.max(shares, axis=0)

    def _without_overlaps(self, slices: list[FalseExcess]) -> list[FalseExcess]:
        is_explained, kept = np.zeros(len(self.false_image), bool), []
        for each in sorted(slices, key=lambda each: each.expected - each.found):
            inside = self.groupings.contains_predictions(
                each.query, self.false_image, self.false_label
            )
            if 2 * np.count_nonzero(inside & is_explained) < each.found:
                kept.append(each)
                is_explained |= inside
        return kept


def _counts(codes: Ints, size: int, weights: Array | None = None) -> Array:
    """Return (size,): how often each code occurs, leaving out NONE."""
    return np.bincount(codes.astype(np.intp) + 1, weights, size + 1)[1:]
