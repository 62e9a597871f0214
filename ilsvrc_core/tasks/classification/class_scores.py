"""Conversion of per-class scores to each image's top-5 labels and their probabilities."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import TABLE_LAYOUT
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.columns import ClassScores, Column, ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.rows import TOP_K

# A sum of 1,000 float16 probabilities can be this far from 1.
_SUM_TOLERANCE = 0.02


def is_masked(scores: ClassScores, classes: Classes) -> bool:
    """Return whether the scores cover ImageNet's 1,000 classes but the dataset has only some."""
    is_wide = scores.values.shape[1] - IMAGENET_CLASS_COUNT in (0, 1)
    return is_wide and classes.imagenet_index is not None and len(classes) < IMAGENET_CLASS_COUNT


def column_ids(scores: ClassScores, classes: Classes) -> Ints | None:
    """Return the (columns,) class id of each score column, or None if only their order is known."""
    named = _ids_in_header(scores, classes)
    if named is not None or not is_masked(scores, classes):
        return named
    background = [NONE] * (scores.values.shape[1] - IMAGENET_CLASS_COUNT)
    return np.array([*background, *classes.ids_by_imagenet_index])


def _ids_in_header(scores: ClassScores, classes: Classes) -> Ints | None:
    """Return (columns,) class ids if each column is named after a different class, else None."""
    ids = np.array([classes.id_of(name) for name in scores.column_names])
    is_clear = len(ids) and np.isfinite(ids).all() and len(set(ids.tolist())) == len(ids)
    return ids.astype(np.int32) if is_clear else None


def with_top_k_labels(predictions: PredictionColumns, dataset: Dataset) -> PredictionColumns:
    """Replace the class scores of `predictions` with columns of top-5 labels and probabilities.

    A label is a class id if `column_ids` knows the ids, and otherwise a 0-based column index. A row
    that contains NaN, or has the same score for all classes, gets NaN probabilities.
    """
    scores, classes = predictions.class_scores, dataset.classes
    assert scores is not None
    row_count, column_count = scores.values.shape
    # TensorFlow models put a background class first. It is never ranked, but it keeps index 0.
    skipped = column_count - len(classes)
    ids, kept = column_ids(scores, classes), None
    if ids is not None and is_masked(scores, classes):
        kept, skipped = np.flatnonzero(classes.positions(ids) != NONE), 0
        ids = ids[kept]
    # With class folders, an extra column could also be any class that has no folder.
    may_have_background = dataset.has_server or len(classes) == IMAGENET_CLASS_COUNT
    if skipped not in (0, may_have_background):
        advice = " Add an empty folder to the dataset for each class that only the model has."
        if dataset.has(TABLE_LAYOUT):
            advice = (
                " The table of labels lacks some of the model's classes. Save predicted labels."
            )
        mismatch = _shape_mismatch(predictions, row_count, column_count, len(classes))
        raise InspectorError(mismatch + when(skipped > 0 and not dataset.has_server, advice))
    parts, done = [], 0
    for part in thread_map(
        lambda block: _top_scores(block, kept, skipped), row_blocks(scores.values)
    ):
        parts.append(part)
        done += len(part[0])
        report("Ranking classes", done / row_count)
    best = _TopScores(*(np.concatenate(each) for each in zip(*parts, strict=True)))
    labels, probabilities = best.columns, best.probabilities
    if scores.top1 is not None:
        is_second = (labels[:, 0] != scores.top1)[:, None]
        labels, probabilities = (
            np.where(is_second, e[:, ::-1], e) for e in (labels, probabilities)
        )
    if ids is not None:
        labels = ids[labels]
    columns = [
        *predictions.columns,
        *(Column(each, ColumnName.LABEL) for each in labels.T),
        *(Column(each, ColumnName.SCORE) for each in probabilities.T),
    ]
    width = np.full(row_count, len(columns), np.uint8)
    return replace(predictions, columns=columns, width=width, class_scores=None)


def _shape_mismatch(
    predictions: PredictionColumns, row_count: int, column_count: int, class_count: int
) -> str:
    message = (
        f"The scores in {predictions.origin.name} have the shape ({row_count}, {column_count}), "
        f"but this dataset needs (images, {class_count})."
    )
    if row_count == class_count:
        return f"{message} Transpose them."
    if column_count <= 2 * TOP_K:
        return (
            f"{message} If they belong to an array of labels, open that array and pass this file "
            "with --scores."
        )
    return message


class _TopScores(NamedTuple):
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


def _top_scores(block: Array, kept: Ints | None, skipped: int) -> _TopScores:
    """Rank (rows, classes) scores among the columns `kept`, or all but the first `skipped`."""
    own = block if kept is None else block[:, kept]
    # In float32, confident probabilities of two classes would tie at 1, and change the ROC AUC.
    is_precise = block.dtype.itemsize > 4 or own.shape[1] == 2
    work = np.array(own, np.float64 if is_precise else np.float32, order="C")
    lowest, highest = work.min(axis=1), work.max(axis=1)
    rows, count = np.arange(len(work)), min(TOP_K, work.shape[1] - skipped)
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
    return _TopScores(best, score, softmax, lowest, highest, total, kept_total)
