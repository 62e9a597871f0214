"""Weaknesses that the confidences show: poor calibration, and likely errors in the labels."""

import math
from collections.abc import Iterator

import numpy as np

from ilsvrc_core.analysis.insights.statistics import FEWEST_CLUSTERS, rate_evidence
from ilsvrc_core.analysis.insights.weakness import POOR_RANKING, Breadth, SearchedRun, Weakness
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.outcome_table import (
    CONFIDENCE,
    GT_CLASS,
    IOU,
    OUTCOME,
    PREDICTED,
    PROBABILITY,
    Query,
    query,
)
from ilsvrc_core.metrics.calibration import BIN_COUNT
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, Floats, share
from ilsvrc_core.support.wording import counted, format_rates

_NEEDED_EVIDENCE = math.log(1000)
_LEAST_GAP = 0.1
"""A classifier is poorly calibrated if its mean probability is this far from its accuracy."""
_FEWEST_PREDICTIONS = 30


def poor_ranking(run: SearchedRun) -> Iterator[Weakness]:
    """Yield a weakness if the confidences hardly tell false positives from true ones."""
    oracle, false = run.oracle, query(outcome=FALSE_POSITIVE)
    if isinstance(oracle, MatchOracle) and run.disorder >= POOR_RANKING:
        yield Weakness(
            Breadth.CONFIDENCE,
            "Poor calibration of the ranking",
            f"a false positive is at least as confident as a true positive in {run.disorder:.0%} "
            "of such pairs.",
            "If all true positives ranked first",
            "Check that the saved confidence is the model's final score, and not a constant.",
            oracle.gain_without(run.items(false)),
            false,
        )


def doubtful_probabilities(run: SearchedRun) -> Iterator[Weakness]:
    """Yield likely label errors, or else poor calibration, for a classifier's probabilities."""
    table = run.whole.outcome_table
    if PROBABILITY not in table.facets or IOU in table.measures:
        return
    items = run.oracle.objects.item[run.observed.amount > 0]
    items = items[table.facets[PROBABILITY].codes[items] != NONE]
    if len(items) < _FEWEST_PREDICTIONS:
        return
    error_chance = 1 - table.measures[CONFIDENCE][items]
    is_wrong = table.facets[GT_CLASS].codes[items] != table.facets[PREDICTED].codes[items]
    is_sure = table.facets[PROBABILITY].codes[items] == BIN_COUNT - 1
    if _suggests_label_errors(error_chance, is_wrong, is_sure):
        sure = Query().where(PROBABILITY, BIN_COUNT - 1)
        yield Weakness(
            Breadth.CAUSE,
            "Likely label errors",
            f"{np.count_nonzero(is_wrong & is_sure):,} of the "
            f"{counted(int(is_sure.sum()), 'prediction')} with a probability over "
            f"{1 - 1 / BIN_COUNT:.1%} contradict their label. A calibrated model would make "
            f"about {counted(round(float(error_chance[is_sure].sum())), 'such error')}.",
            "If the model is right about them",
            "Look at these images, and correct the labels that are wrong.",
            run.oracle.gain(run.items(sure)),
            sure,
        )
        return
    expected, found = float(error_chance.mean()), share(is_wrong)
    rates = (
        (found, len(items), expected) if found > expected else (1 - found, len(items), 1 - expected)
    )
    if abs(found - expected) >= _LEAST_GAP and rate_evidence(*rates) >= _NEEDED_EVIDENCE and found:
        probability, accuracy = format_rates(1 - expected, 1 - found)
        yield Weakness(
            Breadth.CONFIDENCE,
            "Poor calibration",
            f"the top-1 predictions have a mean probability of {probability}, but {accuracy} are "
            "correct.",
            "",
            "Apply temperature scaling before you rely on the probabilities.",
            0.0,
            Query().where(OUTCOME, np.unique(table.facets[OUTCOME].codes[items[is_wrong]])),
            has_gain=False,
        )


def _suggests_label_errors(error_chance: Floats, is_wrong: Flags, is_sure: Flags) -> bool:
    """Return whether sure predictions are wrong too often, although the others are calibrated.

    Wrong labels add the same share of errors at every probability. An overconfident model has
    many more where it is less sure. `error_chance` is 1 minus each prediction's probability.
    """
    if np.count_nonzero(is_wrong & is_sure) < FEWEST_CLUSTERS or is_sure.all():
        return False
    (expected, found), (other_expected, other_found) = (
        (float(error_chance[each].mean()), share(is_wrong[each])) for each in (is_sure, ~is_sure)
    )
    is_informative = rate_evidence(other_found, int((~is_sure).sum()), found, int(is_sure.sum()))
    return bool(
        2 * expected <= found <= other_found / 1.5
        and other_found - other_expected <= 1.5 * (found - expected) + 0.05
        and min(rate_evidence(found, int(is_sure.sum()), expected), is_informative)
        >= _NEEDED_EVIDENCE
    )
