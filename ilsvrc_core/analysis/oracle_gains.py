"""Oracle gains, as in TIDE (Bolya et al., 2020): the rise in AP if one error type were fixed.

A prediction here is a detection or a whole track.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.error_analysis import ErrorImpact, Slice, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    ERROR_TYPE,
    OutcomeTable,
    confusion_facets,
    explainer_of_items,
    query,
)
from ilsvrc_core.metrics.precision import Ranked, class_precisions, mean_of_scored, rank_by_class
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.support.progress import report


@dataclass(frozen=True, eq=False, kw_only=True)
class OracleGains:
    """Computes oracle gains and costs from ranked predictions and each failure's error type."""

    ranked: Ranked
    label: Ints
    """(predictions,): the class of each prediction."""
    confidence: Floats
    """(predictions,): the confidence of each prediction."""
    tie_break: Ints
    """(predictions,): the sort key for predictions of equal confidence."""
    error_type: Ints
    """(predictions,): the error type of each false positive, or NONE for other predictions."""
    missed_label: Ints
    """(misses,): the class of each missed ground-truth object or track."""
    missed_error_type: Ints
    """(misses,): the error type of each miss."""
    explainer: Ints
    """(misses,): the false positive that explains each miss, or NONE."""

    def annotated(
        self,
        outcome_table: OutcomeTable,
        error_types: Sequence[ErrorType],
        slices: Sequence[Slice],
        *,
        gt_class: Ints,
        predicted_class: Ints,
    ) -> OutcomeTable:
        """Add all that `Analysis` needs to a table built by `predictions_then_misses`.

        `gt_class` and `predicted_class` are (items,), as `confusion_facets` takes them.
        """
        codes = np.append(self.error_type, self.missed_error_type)
        facets = {
            ERROR_TYPE: Facet.of_categories("Error type", error_types, codes),
            **confusion_facets(outcome_table.facets[CLASS].values, gt_class, predicted_class),
            **slice_facets(slices),
        }
        explainer = explainer_of_items(len(self.label), self.explainer)
        return outcome_table.extended(facets, {COST: self.costs()}, explainer=explainer)

    def impacts(self, error_types: Sequence[ErrorType]) -> list[ErrorImpact]:
        """Return the examples and oracle gain of each error type.

        The last of `error_types` must be the one for misses that no false positive explains.
        """
        before, impacts = self.ranked.precisions(), []
        for code, error_type in enumerate(error_types):
            report("Analysing error types", code / len(error_types))
            misses = query(error_type=code, outcome=MISSED)
            if code == len(error_types) - 1:
                gains = self._precisions_without_misses(code, before) - before
                examples, explained = misses, None
            else:
                gains = self._precisions_with_oracle(code) - before
                examples, explained = query(error_type=code, outcome=FALSE_POSITIVE), misses
            impacts.append(
                ErrorImpact(error_type, examples, mean_of_scored(gains), gains, explained)
            )
        return impacts

    def _precisions_with_oracle(self, error_type: int) -> Floats:
        """Return (classes,): AP if the false positives of `error_type` were fixed.

        One that explains a miss becomes a true positive for it, and the others are dropped.
        """
        is_recovered = (self.missed_error_type == error_type) & (self.explainer != NONE)
        corrected = self.explainer[is_recovered]
        correct, label = self.ranked.correct.copy(), self.label.copy()
        correct[corrected] = True
        label[corrected] = self.missed_label[is_recovered]
        has_other_error_type = (self.error_type != NONE) & (self.error_type != error_type)
        keep: Flags = correct | has_other_error_type
        if np.array_equal(label[corrected], self.label[corrected]):
            # No prediction changes class, so there is no need to sort again.
            ranking = [rows[keep[rows]] for rows in self.ranked.ranking]
        else:
            class_count = len(self.ranked.ranking)
            ranking = rank_by_class(label, self.confidence, self.tie_break, keep, class_count)
        return class_precisions(ranking, correct, self.ranked.positives, self.ranked.interpolation)

    def _precisions_without_misses(self, error_type: int, before: Floats) -> Floats:
        """Return (classes,): AP if the misses of `error_type` were removed from the ground truth.

        A class that is left without ground truth keeps its AP from `before`.
        """
        removed = np.bincount(
            self.missed_label[self.missed_error_type == error_type], minlength=len(before)
        )
        ranked = self.ranked
        after = class_precisions(
            ranked.ranking, ranked.correct, ranked.positives - removed, ranked.interpolation
        )
        return np.where(np.isnan(after), before, after)

    def costs(self) -> Floats:
        """Return (predictions + misses,): about how much mAP would rise without each one."""
        ranked, positives = self.ranked, np.maximum(self.ranked.positives, 1)
        prediction_costs = np.zeros(len(self.label))
        for label, rows in enumerate(ranked.ranking):
            correct = ranked.correct[rows]
            # Without a false positive, each later true positive would rank one place higher, and
            # its precision would rise from hits / rank to hits / (rank - 1).
            hits, rank = np.cumsum(correct), np.arange(1, len(rows) + 1)
            rise = np.where(correct, hits / (rank * np.maximum(rank - 1, 1)), 0)
            later_rises = np.cumsum(rise[::-1])[::-1]
            prediction_costs[rows] = np.where(correct, 0, later_rises / positives[label])
        # Without a miss, its class's AP would be divided by one positive fewer.
        precisions = ranked.precisions()
        miss_cost = np.nan_to_num(precisions) / np.maximum(positives - 1, 1)
        scored_classes = max(int(np.isfinite(precisions).sum()), 1)
        return np.append(prediction_costs, miss_cost[self.missed_label]) / scored_classes
