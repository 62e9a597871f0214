"""Oracle gains in average precision, as in TIDE (Bolya et al., 2020).

A prediction here is a detection, a whole track or a relation.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.error_analysis import ErrorImpact, Slice, slice_facets
from ilsvrc_core.analysis.facets import ErrorType, Facet
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.oracle import Losses
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    ERROR_TYPE,
    OUTCOME,
    OutcomeTable,
    confusion_facets,
    explainer_of_items,
    query,
)
from ilsvrc_core.metrics.edited_ranking import Edit, EditableRanking
from ilsvrc_core.metrics.precision import Ranked, mean_of_scored
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED
from ilsvrc_core.support.arrays import Floats, Ints, ratio
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report


@dataclass(frozen=True, eq=False, kw_only=True)
class ApOracle(MatchOracle):
    """The oracle of a mean average precision."""

    ranking: EditableRanking
    """The ranking with the matches of the outcome table."""
    headline_ranking: Callable[[], EditableRanking] | None = None
    """Returns the ranking at the headline metric's IoU thresholds, if those are others."""
    class_ranking: EditableRanking | None = None
    """The ranking by class, if `ranking` is by video."""

    @lazy
    def _headline(self) -> EditableRanking:
        return self.headline_ranking() if self.headline_ranking else self.ranking

    def _fix(self, items: Ints) -> Edit:
        # Events, such as identity switches, are in no ranking.
        return super()._fix(items[~self.table.is_event[items]])

    def _gain_of(self, edit: Edit) -> float:
        return mean_of_scored(self._headline.gains(edit))

    def _weights(self) -> Floats:
        positives = self.ranking.positives
        return 1 / (positives[self.ranking.gt_label[self._gt_rows]] * np.count_nonzero(positives))

    def table_gains(self, items: Ints) -> tuple[float, Floats]:
        edit = self._fix(items)
        gains = self.ranking.gains(edit)
        return mean_of_scored(gains), self.class_ranking.gains(
            edit
        ) if self.class_ranking else gains

    def losses(self) -> Losses:
        credit, quality = (e.credits()[self._gt_rows] for e in (self._headline, self.ranking))
        losses, of_predictions = np.zeros(len(self.table)), self.ranking.false_positive_losses()
        false = np.flatnonzero(self.table.facets[OUTCOME].codes == FALSE_POSITIVE)
        # At stricter thresholds there are fewer matches whose precision can suffer.
        weight = self.objects.weight
        losses[false] = of_predictions[false] * np.nan_to_num(
            ratio(weight @ credit, weight @ quality)
        )
        return Losses(credit, quality, losses)

    def impacts(self, error_types: Sequence[ErrorType]) -> list[ErrorImpact]:
        """Return the examples and oracle gain of each error type.

        The last of `error_types` must be the one for misses that no false positive explains.
        """

        def impact(code: int) -> ErrorImpact:
            report("Analysing error types")
            misses, is_last = query(error_type=code, outcome=MISSED), code == len(error_types) - 1
            examples = misses if is_last else misses.where(OUTCOME, FALSE_POSITIVE)
            gains = self.table_gains(self.table.select(examples))
            return ErrorImpact(error_types[code], examples, *gains, None if is_last else misses)

        # The last has few examples, and prepares what the others share.
        last = impact(len(error_types) - 1)
        return [*thread_map(impact, range(len(error_types) - 1)), last]


def with_error_types(
    table: OutcomeTable,
    error_types: Sequence[ErrorType],
    slices: Sequence[Slice],
    *,
    error_type: Ints,
    gt_class: Ints,
    predicted_class: Ints,
    costs: Floats,
    explainer: Ints,
) -> OutcomeTable:
    """Add all that `Analysis` needs to a table built by `predictions_then_misses`.

    `explainer` is (misses,). The other arrays are (items,), the classes as `confusion_facets` takes
    them.
    """
    facets = {
        ERROR_TYPE: Facet.of_categories("Error type", error_types, error_type),
        **slice_facets(slices),
        **confusion_facets(table.facets[CLASS].values, gt_class, predicted_class),
    }
    explainer = explainer_of_items(len(error_type) - len(explainer), explainer)
    return table.extended(facets, {COST: costs}, explainer=explainer)


def costs_in_ap(ranked: Ranked, missed_label: Ints) -> Floats:
    """Return (predictions + misses,): about how much mAP would rise without each one.

    `missed_label` is (misses,): the class of each missed object.
    """
    positives, prediction_costs = np.maximum(ranked.positives, 1), np.zeros(len(ranked.correct))
    for label, rows in enumerate(ranked.ranking):
        places = np.flatnonzero(ranked.correct[rows])
        # Without a false positive, each later true positive would rank one place higher, and
        # its precision would rise from hits / rank to hits / (rank - 1).
        rise = np.arange(1, len(places) + 1) / ((places + 1) * np.maximum(places, 1))
        later_rises = np.cumsum(rise[::-1])[::-1] / positives[label]
        costs = np.repeat(later_rises, np.diff(places, prepend=-1))
        costs[places] = 0
        prediction_costs[rows[: len(costs)]] = costs
    # Without a miss, its class's AP would be divided by one positive fewer.
    precisions = ranked.precisions()
    miss_cost = np.nan_to_num(precisions) / np.maximum(positives - 1, 1)
    scored_classes = max(int(np.isfinite(precisions).sum()), 1)
    return np.append(prediction_costs, miss_cost[missed_label]) / scored_classes
