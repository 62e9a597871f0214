"""Precision, recall and F1 as functions of the confidence threshold."""

from decimal import ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Floats, ratio


class OperatingPoint(NamedTuple):
    """The true positives (`correct`), false positives and misses at one confidence threshold."""

    confidence: float
    correct: int
    false: int
    missed: int

    @property
    def precision(self) -> float:
        """The fraction of the kept predictions that are true positives, or NaN if none is kept."""
        return float(ratio(self.correct, self.correct + self.false))

    @property
    def recall(self) -> float:
        """The fraction of the ground-truth objects that are found, or NaN if there are none."""
        return float(ratio(self.correct, self.correct + self.missed))

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return float(ratio(2 * self.correct, 2 * self.correct + self.false + self.missed))


class Sweep:
    """Precision, recall and F1 at every confidence threshold.

    `tp_confidence` and `fp_confidence` are the confidences of the true and the false positives.
    Lowering a threshold to add only false positives gains nothing, so only the confidences of the
    true positives are searched.
    """

    def __init__(self, tp_confidence: Floats, fp_confidence: Floats, gt_count: int) -> None:
        self._tp_confidence, self._fp_confidence = np.sort(tp_confidence), np.sort(fp_confidence)
        self._gt_count = gt_count
        self.confidence_thresholds = np.unique(self._tp_confidence)[::-1]
        """The confidence thresholds that are searched, in descending order."""
        tp, fp = self._kept(self.confidence_thresholds)
        self.precision, self.recall = ratio(tp, tp + fp), ratio(tp, gt_count)
        self.f1 = ratio(2 * tp, tp + fp + gt_count)

    def _kept(self, thresholds: Floats | float) -> tuple[Any, Any]:
        tp, fp = (
            len(e) - np.searchsorted(e, thresholds)
            for e in (self._tp_confidence, self._fp_confidence)
        )
        return tp, fp

    def at(self, confidence: float) -> OperatingPoint:
        """Return the operating point of the predictions at or above `confidence`."""
        tp, fp = map(int, self._kept(confidence))
        return OperatingPoint(float(confidence), tp, fp, self._gt_count - tp)

    def at_round_threshold(self, confidence: float) -> OperatingPoint:
        """Return the operating point at `confidence`, with an equivalent, shorter threshold.

        The threshold is rounded down so that it can be shown and typed again.
        """
        exact = self.at(confidence)
        for digits in range(6, 17):
            shorter = Context(digits, ROUND_FLOOR).create_decimal(repr(exact.confidence))
            if (point := self.at(float(shorter)))[1:] == exact[1:]:
                return point
        return exact

    def best_f1(self) -> OperatingPoint | None:
        """Return the highest threshold's point with the best F1, or None without true positives."""
        if not len(self.f1):
            return None
        return self.at_round_threshold(self.confidence_thresholds[self.f1.argmax()])

    def for_precision(self, precision: float) -> OperatingPoint | None:
        """Return the point with the highest recall that has at least this precision, or None."""
        fitting = self.confidence_thresholds[self.precision >= precision]
        return self.at_round_threshold(fitting[-1]) if len(fitting) else None

    def for_recall(self, recall: float) -> OperatingPoint | None:
        """Return the point with the highest threshold that has at least this recall, or None."""
        fitting = self.confidence_thresholds[self.recall >= recall]
        return self.at_round_threshold(fitting[0]) if len(fitting) else None
