"""Precision, recall and F1 of the predictions at or above a confidence."""

from decimal import ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Floats, ratio


class OperatingPoint(NamedTuple):
    """What one cut keeps."""

    confidence: float
    correct: int
    false: int
    missed: int

    @property
    def precision(self) -> float:
        """The share of the kept predictions that are correct; NaN if none is kept."""
        return float(ratio(self.correct, self.correct + self.false))

    @property
    def recall(self) -> float:
        """The share of the truths that are found; NaN if there are none."""
        return float(ratio(self.correct, self.correct + self.missed))

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return float(ratio(2 * self.correct, 2 * self.correct + self.false + self.missed))


class Sweep:
    """Every cut, from the confidences of the correct and the false predictions.

    Lowering a cut to take in only false predictions gains nothing, so the cuts that are searched
    are the confidences of the correct ones.
    """

    def __init__(self, correct: Floats, false: Floats, gt_count: int) -> None:
        self._correct, self._false, self._gt_count = (
            np.sort(correct),
            np.sort(false),
            gt_count,
        )
        self.cuts = np.unique(self._correct)[::-1]
        """Falling."""
        found, wrong = self._kept(self.cuts)
        self.precision, self.recall = ratio(found, found + wrong), ratio(found, gt_count)
        self.f1 = ratio(2 * found, found + wrong + gt_count)

    def _kept(self, cuts: Floats | float) -> tuple[Any, Any]:
        correct, false = (len(e) - np.searchsorted(e, cuts) for e in (self._correct, self._false))
        return correct, false

    def at(self, confidence: float) -> OperatingPoint:
        """The point of any cut."""
        found, wrong = map(int, self._kept(confidence))
        return OperatingPoint(float(confidence), found, wrong, self._gt_count - found)

    def _at_round_cut(self, confidence: float) -> OperatingPoint:
        """The same point with a cut that is short enough to be shown, and typed again."""
        exact = self.at(confidence)
        for digits in range(6, 17):
            shorter = Context(digits, ROUND_FLOOR).create_decimal(repr(exact.confidence))
            if (point := self.at(float(shorter)))[1:] == exact[1:]:
                return point
        return exact

    def best_f1(self) -> OperatingPoint | None:
        """The highest of the cuts with the best F1. None if no prediction is correct."""
        return self._at_round_cut(self.cuts[self.f1.argmax()]) if len(self.cuts) else None

    def for_precision(self, precision: float) -> OperatingPoint | None:
        """The cut that finds most with at least this precision, if any does."""
        fitting = self.cuts[self.precision >= precision]
        return self._at_round_cut(fitting[-1]) if len(fitting) else None

    def for_recall(self, recall: float) -> OperatingPoint | None:
        """The highest cut with at least this recall, if any has it."""
        fitting = self.cuts[self.recall >= recall]
        return self._at_round_cut(fitting[0]) if len(fitting) else None
