"""Finds the weaknesses of one run, merges those that overlap, and words the costliest."""

import math
from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.insights.box_offset import box_offset
from ilsvrc_core.analysis.insights.confidence import doubtful_probabilities, poor_ranking
from ilsvrc_core.analysis.insights.error_types import costly_error_types, gain_of_type
from ilsvrc_core.analysis.insights.insight import (
    LEAST_GAIN,
    MOST_INSIGHTS,
    Examples,
    Insight,
    Insights,
)
from ilsvrc_core.analysis.insights.metric_wording import MetricWording
from ilsvrc_core.analysis.insights.weak_slices import (
    confusions,
    slices_of_false_positives,
    weak_slices,
)
from ilsvrc_core.analysis.insights.weakness import Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    EVERYTHING,
    GT_CLASS,
    OUTCOME,
    PROBABILITY,
)
from ilsvrc_core.analysis.table import THRESHOLD_PATTERN
from ilsvrc_core.support.arrays import NONE, Array
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import listed, uncapitalised, when

_SEARCHES = (
    *(weak_slices, slices_of_false_positives, confusions, costly_error_types),
    *(box_offset, poor_ranking, doubtful_probabilities),
)
_MOST_BROAD_AHEAD = 2
"""Every model has error types. So few may come before the first finding that is more specific."""
_NOTICEABLE_GAIN = 0.005


def find_insights(run: SearchedRun, headline: MetricWording) -> Insights:
    """Return what costs the headline metric most."""
    weaknesses: list[Weakness] = []
    if run.whole.oracle and len(run.oracle.objects):
        for done, search in enumerate(_SEARCHES):
            report("Looking for what to fix first", done / len(_SEARCHES))
            weaknesses += search(run)
        weaknesses += _against_the_unselected(run, weaknesses)
    weaknesses = [each for each in weaknesses if each.gain >= LEAST_GAIN or not each.has_gain]
    weaknesses = _merged(sorted(weaknesses, key=lambda each: -each.gain), run)
    chosen = _chosen(weaknesses)
    others = [
        f"{uncapitalised(each.title)} ({' '.join(headline.figure(each.gain))})"
        for each in weaknesses
        if each.breadth >= Breadth.ERROR_TYPE
        and each not in chosen
        and each.gain >= _NOTICEABLE_GAIN
    ]
    has_slice = any(each.breadth <= Breadth.SLICE for each in weaknesses)
    notes = [
        when(others, f"Also worth fixing: {listed(others)}."),
        when(chosen and not has_slice, "No class or slice is worse than the rest beyond chance."),
        when(
            chosen and run.min_confidence > -math.inf,
            "Rates and counts are at the best-F1 threshold, "
            f"{run.min_confidence:{THRESHOLD_PATTERN}}. Gains are those of the whole file.",
        ),
        when(len(chosen) > 1, "Each gain is measured alone, so they do not add up."),
    ]
    return Insights(
        (_as_insight(each, run, headline) for each in chosen),
        "" if chosen else _nothing_stands_out(run),
        " ".join(filter(None, notes)),
    )


def _against_the_unselected(run: SearchedRun, known: list[Weakness]) -> list[Weakness]:
    """Return the selected slice, and the selected class's confusions, if they are weak overall."""
    scope = set(run.whole.selection.scope.terms)
    if not scope:
        return []
    overall = replace(run, whole=run.whole.within(EVERYTHING))
    return [
        each
        for each in (*weak_slices(overall), *confusions(overall))
        if scope <= {(CLASS if key == GT_CLASS else key, codes) for key, codes in each.where.terms}
        and all(each.where != other.where for other in known)
    ]


def _nothing_stands_out(run: SearchedRun) -> str:
    if run.whole.oracle and len(run.oracle.objects) and not run.oracle.losses().credit.any():
        return (
            "No prediction is correct. Check the class mapping and the format of the predictions."
        )
    return "Nothing stands out: no class or slice is worse than the rest beyond chance."


class _Overlap:
    """The failures that a weakness covers. A miss and the prediction that explains it are one."""

    def __init__(self, weakness: Weakness, run: SearchedRun) -> None:
        self.weakness, self._run = weakness, run

    @lazy
    def costs(self) -> Array:
        """(objects + items,): the cost of each failure that is covered, or else 0."""
        oracle, table = self._run.oracle, self._run.whole.outcome_table
        items = self._run.items(self.weakness.where, self.weakness.impact)
        objects = oracle.object_of_item[items]
        failure = np.where(objects == NONE, len(oracle.objects) + items, objects)
        return np.bincount(
            failure, table.measures[COST][items] + 1e-12, len(oracle.objects) + len(table)
        )

    def accounts_for(self, other: "_Overlap") -> bool:
        """Return whether this is narrower, lies mostly within the other, and has half its gain."""
        own, theirs = self.weakness, other.weakness
        if own.breadth >= theirs.breadth or 2 * own.gain < theirs.gain or not theirs.gain:
            return False
        if theirs.breadth == Breadth.CONFIDENCE:
            return False
        if 2 * self.costs[other.costs > 0].sum() <= self.costs.sum():
            return False
        if own.breadth != Breadth.SLICE or theirs.impact is None:
            return True
        # A slice has errors of other types too, so its gain says little about this type's.
        run = self._run
        inside = run.items(theirs.where & own.where.scope, theirs.impact)
        return 3 * gain_of_type(run, theirs.impact, inside) >= 2 * theirs.gain


def _merged(weaknesses: list[Weakness], run: SearchedRun) -> list[Weakness]:
    """Drop each weakness that a narrower one mostly accounts for."""
    overlaps = [_Overlap(each, run) for each in weaknesses]
    return [e.weakness for e in overlaps if not any(other.accounts_for(e) for other in overlaps)]


def _chosen(weaknesses: list[Weakness]) -> list[Weakness]:
    """Return the first few weaknesses, which are sorted by gain, with a specific one moved up."""
    is_specific = (
        e.breadth < Breadth.ERROR_TYPE and e.gain >= _NOTICEABLE_GAIN for e in weaknesses
    )
    first = next((place for place, each in enumerate(is_specific) if each), 0)
    ordered = list(weaknesses)
    if first > _MOST_BROAD_AHEAD:
        ordered.insert(_MOST_BROAD_AHEAD, ordered.pop(first))
    return ordered[:MOST_INSIGHTS]


def _as_insight(weakness: Weakness, run: SearchedRun, headline: MetricWording) -> Insight:
    table, where = run.whole.outcome_table, weakness.where
    wanted = run.query(where, weakness.impact)
    select = run.observed.groupings.select(run.whole.selection.scope & where)
    if weakness.impact:
        select["cause"] = weakness.impact.error_type.key
    for key in (OUTCOME, PROBABILITY):
        if codes := where.codes(key):
            select[key] = ",".join(table.facets[key].keys[each] for each in codes)
    shown = run.shown.outcome_table
    if weakness.ignores_threshold or not len(shown.select(wanted)):
        shown = table
    effect = f"This does not change {headline.in_sentence}."
    if weakness.has_gain:
        effect = f"{weakness.condition}, {headline.would_move(weakness.gain)}."
    return Insight(
        weakness.title,
        weakness.evidence,
        effect,
        weakness.next_step,
        float(weakness.gain),
        headline.figure(weakness.gain) if weakness.has_gain else ("", ""),
        len(table.select(wanted)),
        select,
        wanted,
        lambda: Examples(shown, shown.ordered(shown.select(wanted), COST)),
        shown.min_confidence,
    )
