"""A weakness, which is a candidate for an insight, and the run in which weaknesses are sought."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact
from ilsvrc_core.analysis.insights.observations import Observations
from ilsvrc_core.analysis.oracle import Oracle
from ilsvrc_core.analysis.outcome_table import CONFIDENCE, EVERYTHING, OUTCOME, Query
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, TRUE_POSITIVE
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.lazy import lazy

POOR_RANKING = 0.3
"""The `SearchedRun.disorder` from which confidences say little."""
_FEWEST_RANKED = 30


class Breadth(IntEnum):
    """How much a weakness covers. Of two that overlap, the narrower says more."""

    CONFUSION = 0
    SLICE = 1
    CAUSE = 2
    """One reason for the errors of a type, such as an offset of the boxes."""
    ERROR_TYPE = 3
    CONFIDENCE = 4


class Weakness(NamedTuple):
    """Something that costs the headline metric. See `Insight` for most fields."""

    breadth: Breadth
    title: str
    evidence: str
    condition: str
    """The words before the gain, such as "Without them"."""
    next_step: str
    gain: float
    where: Query = EVERYTHING
    """The terms of the examples, beyond those of `impact`."""
    impact: ErrorImpact | None = None
    """The error type of the examples, or None for all failures."""
    has_gain: bool = True
    """False for a weakness that cannot change the headline metric, but is worth knowing."""
    ignores_threshold: bool = False
    """Whether the examples are others at a confidence threshold, and so are shown without it."""


@dataclass(frozen=True, eq=False)
class SearchedRun:
    """One run's analysis twice: of the whole file for gains, and at a threshold for counts."""

    result: Result
    whole: Analysis
    """Only its selected classes and slices are searched."""
    min_confidence: float

    @lazy
    def shown(self) -> Analysis:
        """The analysis at `min_confidence`."""
        return self.whole.above(self.min_confidence).within(self.whole.selection)

    @lazy
    def observed(self) -> Observations:
        """The outcomes at `min_confidence`."""
        return Observations.of(self.shown, self.result.dataset)

    @property
    def oracle(self) -> Oracle:
        """The oracle of the whole file."""
        assert self.whole.oracle is not None
        return self.whole.oracle

    def query(self, where: Query = EVERYTHING, impact: ErrorImpact | None = None) -> Query:
        """Return the query for the failures, or those of one error type, with more terms."""
        examples = impact.examples if impact else self.result.failures
        return self.whole.selection.scope & examples & where

    def items(self, where: Query = EVERYTHING, impact: ErrorImpact | None = None) -> Ints:
        """Return the items of the whole file that `query` selects."""
        return self.whole.outcome_table.select(self.query(where, impact))

    def loose_match_term(self, impact: ErrorImpact) -> Query:
        """Return the term that adds true positives to an error type, if any of them have it."""
        table = self.whole.outcome_table
        if impact.error_type != self.oracle.loose_type:
            return EVERYTHING
        correct = Query().where(OUTCOME, TRUE_POSITIVE)
        if not len(table.select(self.query(correct, impact))):
            return EVERYTHING
        return correct.where(OUTCOME, [TRUE_POSITIVE, *impact.examples.codes(OUTCOME)])

    @lazy
    def disorder(self) -> float:
        """The share of the pairs of a false and a true positive that are not ranked in order.

        It is NaN if the headline metric is not of a ranking, or if there are too few pairs.
        """
        if not self.result.is_ranking:
            return math.nan
        objects, confidence = self.oracle.objects, self.whole.outcome_table.measures[CONFIDENCE]
        false = self.items(Query().where(OUTCOME, FALSE_POSITIVE))
        true = objects.item[~objects.failed & (self.observed.amount > 0)]
        if min(len(false), len(true)) < _FEWEST_RANKED:
            return math.nan
        sample = confidence[false[:: len(false) // 10_000 + 1]]
        return float(np.searchsorted(np.sort(confidence[true]), sample, "right").mean() / len(true))
