"""The oracle of an accuracy, in which every image counts the same."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.oracle import Losses, Oracle, ScoredObjects
from ilsvrc_core.analysis.outcome_table import EVERYTHING, Query, query
from ilsvrc_core.support.arrays import NONE, Floats, Ints, ratio
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.classification.matches import WRONG
from ilsvrc_core.tasks.classification.result import ClassificationResult


@dataclass(frozen=True, eq=False)
class AccuracyOracle(Oracle):
    """Gains in top-1 or top-5 accuracy. Each item of the outcome table is an image."""

    result: ClassificationResult

    @property
    def success(self) -> str:  # type: ignore[override]
        """See `Oracle.success`."""
        return "correct" if self.result.top_k == 1 else "top-5 correct"

    @property
    def costly(self) -> Query:  # type: ignore[override]
        """See `Oracle.costly`."""
        return EVERYTHING if self.result.top_k == 1 else query(outcome=WRONG)

    @lazy
    def objects(self) -> ScoredObjects:
        """The images that are scored."""
        image = np.flatnonzero(self.result.matches.is_scored)
        ones, failed = np.ones(len(image), np.int8), ~self.result.is_hit[image]
        return ScoredObjects(image, image, image, ones, failed, ones / max(len(image), 1))

    @lazy
    def object_of_item(self) -> Ints:
        """See `Oracle.object_of_item`."""
        is_scored = self.result.matches.is_scored
        return np.where(is_scored, np.cumsum(is_scored) - 1, NONE)

    def table_gains(self, items: Ints) -> tuple[float, Floats]:
        """Return the images' share of all and of each class. Labels alone are measured in top-1."""
        matches = self.result.matches
        if matches.localization:
            items = items[~self.result.is_hit[items]]
        label, class_count = np.asarray(matches.gt_label), len(self.result.class_scores)
        fixed, scored = (
            np.bincount(label[each], minlength=class_count) for each in (items, self.objects.item)
        )
        return float(ratio(fixed.sum(), scored.sum())), ratio(fixed, scored)

    def gain(self, items: Ints) -> float:
        return np.count_nonzero(~self.result.is_hit[items]) / len(self.objects)

    def gain_if_like(self, objects: Ints, others: Ints) -> float:
        excess = self.failure_rate(objects) - self.failure_rate(others)
        return excess * len(objects) / len(self.objects)

    def losses(self) -> Losses:
        credit = 1.0 - self.objects.failed
        return Losses(credit, credit, np.zeros(len(self.object_of_item)))
