"""What the search looks at in one run."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.insights.groupings import Groupings
from ilsvrc_core.analysis.match_oracle import MatchOracle
from ilsvrc_core.analysis.oracle import Oracle, ScoredObjects
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    OutcomeTable,
)
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints, ratio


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

    def mean_iou(self, objects: Flags) -> float:
        """Return the mean IoU of the matches among some objects, or NaN without any."""
        iou = np.empty(0) if self.objects.iou is None else self.objects.iou[objects]
        return float(ratio(np.nansum(iou), np.isfinite(iou).sum()))

    def success_rate(self, objects: Flags) -> float:
        """Return the share of some objects, or of their pixels, that is found or correct."""
        return 1 - float(ratio(self.objects.failed[objects].sum(), self.amount[objects].sum()))
