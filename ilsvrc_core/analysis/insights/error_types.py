"""Weaknesses that are one type of error, wherever it occurs."""

from collections.abc import Iterator

import numpy as np

from ilsvrc_core.analysis.error_analysis import ErrorImpact
from ilsvrc_core.analysis.insights.weakness import POOR_RANKING, Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.match_oracle import TIGHT_IOU, MatchOracle
from ilsvrc_core.analysis.outcome_table import CONFIDENCE, OUTCOME, Query, query
from ilsvrc_core.metrics.scoring import MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.wording import capitalised, counted, when

_FEWEST_SUSPECTS = 5


def costly_error_types(run: SearchedRun) -> Iterator[Weakness]:
    """Yield each error type that occurs and has words for a sentence."""
    oracle = run.oracle
    for impact in run.whole.error_types:
        where = oracle.costly & run.loose_match_term(impact)
        if not impact.error_type.plural or not len(items := run.items(where, impact)):
            continue
        is_miss = _is_of_misses(run, impact)
        explains_misses = not is_miss and (oracle.object_of_item[items] != NONE).any()
        condition = "If they were fixed" if explains_misses else "Without them"
        if is_miss:
            evidence, condition = _of_misses(run, items), "If they were found like the others"
        elif isinstance(oracle, MatchOracle) and TRUE_POSITIVE in where.codes(OUTCOME):
            evidence = _of_loose_matches(run, impact, oracle)
            condition = f"If they had an IoU of {oracle.tight_iou:.2f}, like the others"
        else:
            evidence = _of_errors(run, items)
        yield Weakness(
            Breadth.ERROR_TYPE,
            capitalised(impact.error_type.plural),
            evidence,
            condition,
            _next_step(run, impact, items),
            gain_of_type(run, impact, items),
            where,
            impact,
            ignores_threshold=is_miss,
        )


def gain_of_type(run: SearchedRun, impact: ErrorImpact, items: Ints) -> float:
    """Return the gain from fixing some errors of one type.

    Missed objects are found like the others. TIDE removes them, which gains nothing for a class
    that has no match at all.
    """
    oracle = run.oracle
    if not _is_of_misses(run, impact):
        return oracle.gain(items)
    found = np.flatnonzero(~oracle.objects.failed)
    can_be_like = len(found) and len(items)
    return oracle.gain_if_like(oracle.object_of_item[items], found) if can_be_like else 0.0


def _is_of_misses(run: SearchedRun, impact: ErrorImpact) -> bool:
    return isinstance(run.oracle, MatchOracle) and impact.examples.codes(OUTCOME) == (MISSED,)


def _of_misses(run: SearchedRun, items: Ints) -> str:
    total = counted(int(np.count_nonzero(run.observed.amount)), run.whole.outcome_table.noun)
    have = "has" if len(items) == 1 else "have"
    at_all = when(run.min_confidence > -np.inf, ", at any confidence")
    return (
        f"{len(items):,} of the {total} {have} no scored prediction that is close enough{at_all}."
    )


def _of_loose_matches(run: SearchedRun, impact: ErrorImpact, oracle: MatchOracle) -> str:
    def count(wanted: Query) -> int:
        return len(run.shown.outcome_table.select(run.whole.selection.scope & wanted))

    correct = query(outcome=TRUE_POSITIVE)
    loose, false = count(impact.examples & correct), count(impact.examples)
    matches = counted(count(correct), "match", "matches")
    more = counted(false, "more prediction is", "more predictions are")
    others = f", and {more} too loose to match"
    have = "has" if loose == 1 else "have"
    return f"{loose:,} of the {matches} {have} an IoU below {TIGHT_IOU:g}{when(false, others)}."


def _of_errors(run: SearchedRun, items: Ints) -> str:
    table, seen = run.whole.outcome_table, run.observed
    if table.pixels is not None:
        return (
            f"they are {table.amount(items) / table.amount(run.items()):.0%} of the wrong pixels."
        )
    if table.is_of_images:
        others = when(run.oracle.costly.terms, f", not counting those that are {seen.success}")
        images = counted(int(seen.amount.sum()), "image")
        return f"there are {len(items):,} among the {images}{others}."
    there_are = f"there {'is' if len(items) == 1 else 'are'} {len(items):,}"
    if run.min_confidence == -np.inf or table.is_event[items].any():
        return f"{there_are}, on {counted(int(seen.amount.sum()), 'ground-truth ' + table.noun)}."
    confident = np.count_nonzero(table.measures[CONFIDENCE][items] >= run.min_confidence)
    return f"{there_are} in the file, and {confident:,} at the best-F1 threshold."


def _next_step(run: SearchedRun, impact: ErrorImpact, items: Ints) -> str:
    """Return the type's remedy, and a warning if many of its errors may be errors of the labels."""
    table, oracle = run.whole.outcome_table, run.oracle
    can_suspect = impact.error_type.suspicion and impact.error_type != oracle.loose_type
    if can_suspect and not run.disorder >= POOR_RANKING:
        confidence = table.measures[CONFIDENCE]
        of_matches = confidence[oracle.objects.item[~oracle.objects.failed]]
        usual = np.median(of_matches) if len(of_matches) else np.inf
        sure, shown = (np.count_nonzero(confidence[items] > e) for e in (usual, run.min_confidence))
        if sure >= max(_FEWEST_SUSPECTS, shown / 3):
            return (
                f"{impact.error_type.remedy} Check their labels too, since {sure:,} are more "
                "confident than most true positives."
            )
    return impact.error_type.remedy
