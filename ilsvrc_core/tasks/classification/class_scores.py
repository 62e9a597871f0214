"""From a score for every class to each image's five best guesses, with their probabilities."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.columns import ClassScores, Column, ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.rows import TOP_K

# Halves lose this much in a sum of a thousand.
_SUM_TOLERANCE = 0.02


def is_masked(scores: ClassScores, classes: Classes) -> bool:
    """Whether the scores are of ImageNet's 1,000 classes, and the set has only some of those."""
    is_wide = scores.values.shape[1] - IMAGENET_CLASS_COUNT in (0, 1)
    return is_wide and classes.imagenet_index is not None and len(classes) < IMAGENET_CLASS_COUNT


def column_ids(scores: ClassScores, classes: Classes) -> Ints | None:
    """(columns,): each column's class id, where that is known from more than their order."""
    named = _ids_in_header(scores, classes)
    if named is not None or not is_masked(scores, classes):
        return named
    background = [NONE] * (scores.values.shape[1] - IMAGENET_CLASS_COUNT)
    return np.array([*background, *classes.ids_by_imagenet_index])


def _ids_in_header(scores: ClassScores, classes: Classes) -> Ints | None:
    """(columns,): each column's class id, if every column is named for a class of its own."""
    ids = np.array([classes.id_of(name) for name in scores.column_names])
    is_clear = len(ids) and np.isfinite(ids).all() and len(set(ids.tolist())) == len(ids)
    return ids.astype(np.int32) if is_clear else None


def with_top_k_labels(predictions: PredictionColumns, dataset: Dataset) -> PredictionColumns:
    """The same rows with labels and probabilities. A label is its column's number, from 0.

    A row with NaN, or with one score for every class, has NaN for its probabilities.
    """
    scores, classes = predictions.class_scores, dataset.classes
    assert scores is not None
    row_count, column_count = scores.values.shape
    # TensorFlow's models put a background class first. It is no answer, but keeps its number.
    skipped = column_count - len(classes)
    ids, kept = column_ids(scores, classes), None
    if ids is not None and is_masked(scores, classes):
        kept, skipped = np.flatnonzero(classes.positions(ids) != NONE), 0
        ids = ids[kept]
    # Class folders may as well lack a class that the model has, and then it is not known which.
    may_have_background = dataset.has_server or len(classes) == IMAGENET_CLASS_COUNT
    if skipped not in (0, may_have_background):
        advice = " Give the set an empty folder for each class that only the model has."
        misfit = _misfit(predictions, row_count, column_count, len(classes))
        raise InspectorError(misfit + when(skipped > 0 and not dataset.has_server, advice))
    parts, done = [], 0
    for part in thread_map(lambda block: _best_of(block, kept, skipped), row_blocks(scores.values)):
        parts.append(part)
        done += len(part[0])
        report("Ranking classes", done / row_count)
    best = _Best(*(np.concatenate(each) for each in zip(*parts, strict=True)))
    labels, probabilities = best.columns, best.probabilities
    if ids is not None:
        labels = ids[labels]
    columns = [
        *predictions.columns,
        *(Column(each, ColumnName.LABEL) for each in labels.T),
        *(Column(each, ColumnName.SCORE) for each in probabilities.T),
    ]
    width = np.full(row_count, len(columns), np.uint8)
    return replace(predictions, columns=columns, width=width, class_scores=None)


def _misfit(
    predictions: PredictionColumns, row_count: int, column_count: int, class_count: int
) -> str:
    message = (
        f"The scores of {predictions.origin.name} have the shape ({row_count}, {column_count}), "
        "but "
        f"this kit's classes need (images, {class_count})."
    )
    if row_count == class_count:
        return f"{message} Transpose them."
    if column_count <= 2 * TOP_K:
        return f"{message} If they belong to an array of labels, open that, with these as --scores."
    return message


class _Best(NamedTuple):
    """The best classes of some rows. Each array has one entry for each row."""

    columns: Ints
    """(rows, 5): the best first, and the first on a tie."""
    scores: Floats
    """(rows, 5): as they are written."""
    softmax: Floats
    """(rows, 5): their probabilities, if the scores are logits."""
    lowest: Floats
    highest: Floats
    total: Floats
    """The sum of all the scores."""
    kept_total: Floats
    """The sum of those of the dataset's classes."""

    @property
    def probabilities(self) -> Floats:
        """(rows, 5), with NaN in a row that is unusable. One rule serves the whole array.

        Probabilities of masked classes add up to 1 again, as those of masked logits do.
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


def _best_of(block: Array, kept: Ints | None, skipped: int) -> _Best:
    """Rank a block of rows among the `kept` columns, or among all but the first `skipped`."""
    own = block if kept is None else block[:, kept]
    work = np.array(own, np.float64 if block.dtype.itemsize > 4 else np.float32, order="C")
    lowest, highest = work.min(axis=1), work.max(axis=1)
    rows, count = np.arange(len(work)), min(TOP_K, work.shape[1] - skipped)
    with np.errstate(all="ignore"):
        total = kept_total = work.sum(axis=1)
        if kept is not None:
            total = block.sum(axis=1, dtype=np.float64)
        shifted = work - highest[:, None]
        softmax_sum = np.exp(shifted, out=shifted).sum(axis=1)
        # Five passes of argmax over a block in the cache are faster than one of argpartition.
        # Masked classes are raised just enough to rank above those that are taken.
        if np.isneginf(lowest).any():
            np.maximum(work, np.finfo(np.float32).min, out=work)
        work[:, :skipped] = -np.inf
        best, score = np.empty((len(work), count), np.int32), np.empty((len(work), count))
        for place in range(count):
            best[:, place] = column = work.argmax(axis=1)
            score[:, place] = work[rows, column]
            work[rows, column] = -np.inf
        softmax = np.exp(score - highest[:, None]) / softmax_sum[:, None]
    return _Best(best, score, softmax, lowest, highest, total, kept_total)
