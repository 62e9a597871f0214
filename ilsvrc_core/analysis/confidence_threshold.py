"""Counting under a confidence cut, for the results whose predictions have confidences."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.columns import Columns


class ResultWithConfidences(Result):
    """A result of detections or tracks. A cut counts afresh the rows that it keeps.

    Counts, causes and slices under a cut thus need no rules of their own.
    """

    detections: Columns
    gt: Columns
    _latest_above: Self | None = None

    @property
    @abstractmethod
    def ranking_confidence(self) -> Floats:
        """(detections,): the confidence by which the score ranks each row, and a cut drops it."""

    @abstractmethod
    def _with_only(self, kept: Ints) -> Self:
        """The result of these rows alone, which are the most confident, for counting."""

    def above(self, min_confidence: float) -> Self:
        """See `Result.above`. The latest cut is kept, since every page asks for the same one."""
        if min_confidence == -np.inf:
            return self
        cut = self._latest_above
        if cut is None or cut.outcome_table.min_confidence != min_confidence:
            kept = np.flatnonzero(self.ranking_confidence >= min_confidence)
            cut = self._with_only(kept)
            # Marks are numbered by detection and then by true box, and a cut renumbers none.
            uncut_ref = np.append(kept, len(self.detections) + np.arange(len(self.gt)))
            mark_id = uncut_ref[cut.outcome_table.mark_id]
            cut.outcome_table = replace(
                cut.outcome_table, mark_id=mark_id, min_confidence=min_confidence
            )
            self._latest_above = cut
        return cut
