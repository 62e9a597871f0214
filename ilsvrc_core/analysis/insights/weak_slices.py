"""Weaknesses that lie in some of the data: slices and confused classes."""

from collections.abc import Iterator

import numpy as np

from ilsvrc_core.analysis.insights.slice_tests import (
    confused_pairs,
    false_positive_slices,
    loose_slices,
    missed_slices,
)
from ilsvrc_core.analysis.insights.weakness import Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
)
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, share
from ilsvrc_core.support.wording import counted, format_rates

_AT_THE_OTHERS_RATE = "At the others' rate"
NEVER_FOUND = "Check the mapping of the classes, and that the model was run on these images."
_MORE_EXAMPLES = "Check their labels, and add more examples like them to the training set."


def weak_slices(run: SearchedRun) -> Iterator[Weakness]:
    """Yield the slices in which more objects are missed or wrong, or the matches are looser."""
    seen = run.observed
    missed, loose = missed_slices(seen), loose_slices(seen)
    is_covered = np.zeros(len(seen.objects), bool)
    for where in dict.fromkeys([*missed, *loose]):
        is_member = seen.groupings.contains(where)
        # The gain of a slice with misses includes the fit of its matches.
        if where not in missed and share(is_covered[is_member]) > 0.5:
            continue
        is_covered |= is_member
        members, others = (each & (seen.amount > 0) for each in (is_member, ~is_member))
        facts = []
        if where in missed:
            own, other = format_rates(seen.success_rate(members), seen.success_rate(others))
            of_what = _of_what(run, members)
            facts.append(f"{own} {of_what} are {seen.success}, against {other} of the others")
        if where in loose:
            ious = (f"{seen.mean_iou(each):.2f}" for each in (members, others))
            facts.append(
                "the matches have a mean IoU of {}, against {} for the others".format(*ious)
            )
        yield Weakness(
            Breadth.SLICE,
            seen.groupings.title(where),
            f"{'; '.join(facts)}.",
            _AT_THE_OTHERS_RATE if where in missed else "If they did as well as the others",
            seen.groupings.remedy(where) or _remedy(run, members, is_loose=where not in missed),
            run.oracle.gain_if_like(np.flatnonzero(members), np.flatnonzero(others)),
            where & run.oracle.costly,
        )


def _of_what(run: SearchedRun, members: Flags) -> str:
    """Return what a slice's rate is a share of, such as "of the 120 objects"."""
    table, images = run.whole.outcome_table, run.observed.objects.image[members]
    if table.pixels is not None:
        return f"of their pixels in {counted(len(np.unique(images)), 'image')}"
    return f"of the {counted(len(images), table.noun)}"


def _remedy(run: SearchedRun, members: Flags, *, is_loose: bool) -> str:
    """Return the remedy for the error type that most of a slice's failures have, if it has one."""
    oracle, objects = run.oracle, run.observed.objects
    if not run.observed.success_rate(members):
        return NEVER_FOUND
    if is_loose and oracle.loose_type:
        return (
            f"Check that their ground truth is drawn like the others'. {oracle.loose_type.remedy}"
        )
    if isinstance(oracle, MatchOracle):
        facet = run.shown.outcome_table.facets[ERROR_TYPE]
        codes = facet.codes[objects.item[members & objects.failed]]
        counts = np.bincount(codes, minlength=len(facet.keys))
        for each in run.shown.error_types:
            if each.explained and 2 * counts[facet.keys.index(each.error_type.key)] > len(codes):
                return f"Most misses come from {each.error_type.plural}. {each.error_type.remedy}"
    return _MORE_EXAMPLES


def slices_of_false_positives(run: SearchedRun) -> Iterator[Weakness]:
    """Yield the classes and groups of images with more false positives than the others."""
    oracle, table = run.oracle, run.whole.outcome_table
    for where, found, expected in false_positive_slices(run.observed):
        assert isinstance(oracle, MatchOracle)
        false = where.where(OUTCOME, FALSE_POSITIVE)
        items = run.items(false)
        items = table.ordered(items[oracle.object_of_item[items] == NONE], CONFIDENCE)
        # Dropping them evenly keeps the mix of confidences.
        dropped_so_far = np.floor(np.arange(len(items) + 1) * (1 - expected / found) + 0.5)
        yield Weakness(
            Breadth.SLICE,
            run.observed.groupings.title(where),
            f"{found:,} of their false positives explain no missed object, where the others' rate "
            f"would give {expected:,.0f}.",
            "At that rate",
            "Check whether they are objects that lack a label. If not, add them to the training "
            "set as hard negatives.",
            oracle.gain_without(items[np.diff(dropped_so_far) > 0]),
            false,
        )


def confusions(run: SearchedRun) -> Iterator[Weakness]:
    """Yield the pairs of classes of which the first is often predicted as the second."""
    seen, table = run.observed, run.whole.outcome_table
    label, names = seen.groupings[CLASS].codes, table.facets[CLASS].values
    for where in confused_pairs(seen):
        (gt,), (predicted,) = where.codes(GT_CLASS), where.codes(PREDICTED)
        members = (label == gt) & (seen.amount > 0)
        amount = int(seen.confusions.as_class(predicted, len(label))[members].sum())
        total, costly = int(seen.amount[members].sum()), where & run.oracle.costly
        yield Weakness(
            Breadth.CONFUSION,
            seen.groupings.title(where),
            f"this happens to {amount:,} of the {counted(total, table.unit)} of {names[gt]} "
            f"({amount / total:.0%}).",
            "Without this confusion",
            f"Check that {names[gt]} and {names[predicted]} are labelled consistently, and add "
            "training examples that tell them apart.",
            run.oracle.gain(run.items(costly)),
            costly,
        )
