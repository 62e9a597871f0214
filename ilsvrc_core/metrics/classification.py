"""Precision, recall, F1 and ROC AUC of a classifier, as scikit-learn defines them."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.metrics.thresholds import Sweep
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, ratio


class ClassMetrics(NamedTuple):
    """(classes,) arrays. A value is NaN where it would divide by 0."""

    precision: Floats
    recall: Floats
    f1: Floats

    @classmethod
    def of(cls, gt: Ints, predicted: Ints, class_count: int) -> "ClassMetrics":
        """Compare (images,) class positions. A prediction of NONE is wrong, and of no class."""
        correct, labelled, said = (
            np.bincount(each, minlength=class_count)
            for each in (gt[gt == predicted], gt, predicted[predicted != NONE])
        )
        return cls(
            ratio(correct, said), ratio(correct, labelled), ratio(2 * correct, said + labelled)
        )

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the classes that are predicted or have ground truth."""
        return mean_of_scored(self.f1)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have ground truth."""
        return mean_of_scored(self.recall)


def shares_outscored(scores: Floats, others: Floats) -> Floats:
    """Return the share of `others` that each score exceeds, with half for a tie, or NaN if none."""
    others = np.sort(others)
    beaten = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
    return ratio(beaten, np.full(len(scores), 2 * len(others)))


class Roc(NamedTuple):
    """The area under a ROC curve, and its point with the largest Youden's J."""

    auc: float
    threshold: float
    """The lowest score that counts as positive."""
    sensitivity: float
    specificity: float

    @classmethod
    def of(cls, is_positive: Flags, score: Floats) -> "Roc":
        """Measure (images,) scores of the positive class. Both classes must occur."""
        positives, negatives = score[is_positive], np.sort(score[~is_positive])
        sweep = Sweep(positives, negatives, len(positives))
        specificity = np.searchsorted(negatives, sweep.confidence_thresholds) / len(negatives)
        best = (sweep.recall + specificity).argmax()
        point = sweep.at_round_threshold(sweep.confidence_thresholds[best])
        # The area is the chance that a positive outscores a negative.
        auc = shares_outscored(positives, negatives).mean()
        return cls(float(auc), point.confidence, point.recall, float(specificity[best]))
