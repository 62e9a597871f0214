"""Each image's five best classes and their probabilities, from scores for all classes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints, share

_TOP_K = 5
# A sum of 1,000 float16 probabilities can be this far from 1.
_SUM_TOLERANCE = 0.02


class TopScores(NamedTuple):
    """The top-5 classes of a block of rows, with (rows,) statistics of each row's scores."""

    columns: Ints
    """(rows, 5): column indices, highest score first. A tie goes to the lower index."""
    scores: Floats
    """(rows, 5): the top-5 scores as written in the file."""
    softmax: Floats
    """(rows, 5): the top-5 probabilities if the scores are logits."""
    lowest: Floats
    highest: Floats
    total: Floats
    """(rows,): the sum of the scores of all columns."""
    kept_total: Floats
    """(rows,): the sum of the scores of the dataset's classes."""

    @classmethod
    def joined(cls, parts: Iterable["TopScores"]) -> "TopScores":
        """Return the rows of several blocks, in order."""
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    @property
    def probabilities(self) -> Floats:
        """(rows, 5): the top-5 probabilities, or NaN in an unusable row.

        The whole array is interpreted in one way: as probabilities, percentages or logits. After
        masking to the dataset's classes, probabilities are normalised again, as softmax would do.
        """
        is_usable = (self.lowest < self.highest) & ~np.isposinf(self.highest)
        lowest, highest, total = (e[is_usable] for e in (self.lowest, self.highest, self.total))
        probabilities = self.softmax
        if (lowest >= 0).all():
            with np.errstate(all="ignore"):
                kept_share = (self.kept_total / self.total)[:, None]
                if (highest <= 1 + _SUM_TOLERANCE).all():
                    adds_up = share(np.abs(total - 1) < _SUM_TOLERANCE) > 0.9
                    probabilities = np.minimum(self.scores / (kept_share if adds_up else 1), 1)
                elif share(np.abs(total / 100 - 1) < _SUM_TOLERANCE) > 0.9:
                    probabilities = self.scores / 100 / kept_share
        return np.where(is_usable[:, None], probabilities, np.nan)


def top_scores(block: Array, kept: Ints | None = None, skipped: int = 0) -> TopScores:
    """Rank (rows, classes) scores among the columns `kept`, or all but the first `skipped`."""
    own = block if kept is None else block[:, kept]
    # In float32, confident probabilities of two classes would tie at 1, and change the ROC AUC.
    is_precise = block.dtype.itemsize > 4 or own.shape[1] == 2
    work = np.array(own, np.float64 if is_precise else np.float32, order="C")
    lowest, highest = work.min(axis=1), work.max(axis=1)
    rows, count = np.arange(len(work)), min(_TOP_K, work.shape[1] - skipped)
    with np.errstate(all="ignore"):
        total = kept_total = work.sum(axis=1)
        if kept is not None:
            total = block.sum(axis=1, dtype=np.float64)
        shifted = work - highest[:, None]
        softmax_sum = np.exp(shifted, out=shifted).sum(axis=1)
        # Five passes of argmax over a block in the cache are faster than one of argpartition.
        # Scores of -inf are raised just enough to rank above the columns that are already taken.
        if np.isneginf(lowest).any():
            np.maximum(work, np.finfo(np.float32).min, out=work)
        work[:, :skipped] = -np.inf
        best, score = np.empty((len(work), count), np.int32), np.empty((len(work), count))
        for place in range(count):
            best[:, place] = column = work.argmax(axis=1)
            score[:, place] = work[rows, column]
            work[rows, column] = -np.inf
        softmax = np.exp(score - highest[:, None]) / softmax_sum[:, None]
    return TopScores(best, score, softmax, lowest, highest, total, kept_total)
