"""Counting outcomes at a confidence threshold, for predictions that have confidences."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.columns import Columns


class ResultWithConfidences(Result):
    """A result of detections or tracks, which can be counted again at a confidence threshold.

    The rows that a threshold keeps make a new result, so counts, error types and slices need no
    special rules for thresholds.
    """

    is_ranking = True
    detections: Columns
    gt: Columns
    _latest_above: Self | None = None

    @property
    @abstractmethod
    def ranking_confidence(self) -> Floats:
        """(detections,): the confidence by which each row is ranked and thresholded."""

    @abstractmethod
    def _with_only(self, kept: Ints) -> Self:
        """Return a result for counting, of only the detections `kept` by a threshold."""

    def above(self, min_confidence: float) -> Self:
        """Return the result without the predictions below a confidence. See `Result.above`.

        The latest result is cached, because every page asks for the same threshold.
        """
        if min_confidence == -np.inf:
            return self
        above = self._latest_above
        if above is None or above.outcome_table.min_confidence != min_confidence:
            kept = np.flatnonzero(self.ranking_confidence >= min_confidence)
            above = self._with_only(kept)
            # Marks number all detections and then the ground-truth boxes, whatever the threshold.
            original_mark_id = np.append(kept, len(self.detections) + np.arange(len(self.gt)))
            mark_id = original_mark_id[above.outcome_table.mark_id]
            above.outcome_table = replace(
                above.outcome_table, mark_id=mark_id, min_confidence=min_confidence
            )
            self._latest_above = above
        return above
