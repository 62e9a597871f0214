"""From a score for every class to each image's five best guesses, with their probabilities."""

import re
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.npy import row_blocks
from ilsvrc_core.submissions.submission import ClassScores, Column, ColumnName, Submission
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, share
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.rows import MAX_GUESSES

# Halves lose this much in a sum of a thousand.
_SUM_TOLERANCE = 0.02
_SCORE_PREFIX = re.compile(r"^(p|prob|proba|probability|score|logit)_")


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
    ids = np.array([classes.id_of(_SCORE_PREFIX.sub("", name)) for name in scores.column_names])
    is_clear = len(ids) and np.isfinite(ids).all() and len(set(ids.tolist())) == len(ids)
    return ids.astype(np.int32) if is_clear else None


def with_class_columns(table: Submission, classes: Classes) -> Submission:
    """A narrow table of names and scores as class scores, if it has a column for each class."""
    own, header = table.columns[1:], table.saved.dialect.header
    is_regular = len(own) == len(classes) and (table.width == len(table.columns)).all()
    if (
        table.class_scores
        or not is_regular
        or not table.leading_names()
        or any(e.words for e in own)
    ):
        return table
    values = np.column_stack([each.values for each in own])
    names = [header[e.field] if 0 <= e.field < len(header) else "" for e in own]
    scores = ClassScores(values, names)
    if _ids_in_header(scores, classes) is None and share(values % 1 != 0) <= 0.6:
        return table
    image = replace(table.columns[0], name=ColumnName.IMAGE)
    return replace(table, columns=[image], width=np.ones(len(table), np.uint8), class_scores=scores)


def with_best_guesses(submission: Submission, dataset: Dataset) -> Submission:
    """The same rows with labels and probabilities. A label is its column's number, from 0.

    A row with NaN, or with one score for every class, has NaN for its probabilities.
    """
    scores, classes = submission.class_scores, dataset.classes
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
        misfit = _misfit(submission, row_count, column_count, len(classes))
        raise InspectorError(misfit + when(skipped > 0 and not dataset.has_server, advice))
    parts, done = [], 0
    for part in thread_map(
        lambda block: _best_of(_masked(block, kept), skipped), row_blocks(scores.values)
    ):
        parts.append(part)
        done += len(part[0])
        report("Ranking classes", done / row_count)
    labels, probabilities = (np.concatenate(each) for each in zip(*parts, strict=True))
    if ids is not None:
        labels = ids[labels]
    columns = [
        *submission.columns,
        *(Column(each, ColumnName.LABEL) for each in labels.T),
        *(Column(each, ColumnName.SCORE) for each in probabilities.T),
    ]
    width = np.full(row_count, len(columns), np.uint8)
    return replace(submission, columns=columns, width=width, class_scores=None)


def _masked(block: Array, kept: Ints | None) -> Array:
    """Just the kept columns. Probabilities add up to 1 again, as those of masked logits do."""
    if kept is None:
        return block
    own = block[:, kept].astype(np.float64)
    with np.errstate(all="ignore"):
        total = block.sum(axis=1, dtype=np.float64)
        is_share = (block.min(axis=1) >= 0) & (
            np.minimum(abs(total - 1), abs(total / 100 - 1)) < _SUM_TOLERANCE
        )
        return np.where(is_share[:, None], own / own.sum(axis=1, keepdims=True), own)


def _misfit(submission: Submission, row_count: int, column_count: int, class_count: int) -> str:
    message = (
        f"The scores of {submission.origin.name} have the shape ({row_count}, {column_count}), but "
        f"this kit's classes need (images, {class_count})."
    )
    if row_count == class_count:
        return f"{message} Transpose them."
    if column_count <= 2 * MAX_GUESSES:
        return f"{message} If they belong to an array of labels, open that, with these as --scores."
    return message


def _best_of(block: Array, skipped: int) -> tuple[Ints, Floats]:
    """(rows, 5) each: the best columns, the first on a tie, and their probabilities."""
    work = np.array(block, np.float64 if block.dtype.itemsize > 4 else np.float32, order="C")
    lowest, highest = work.min(axis=1), work.max(axis=1)
    rows, count = np.arange(len(work)), min(MAX_GUESSES, work.shape[1] - skipped)
    with np.errstate(all="ignore"):
        is_probability = (lowest >= 0) & (highest <= 1 + _SUM_TOLERANCE)
        is_percent = (lowest >= 0) & ~is_probability
        if is_percent.any():
            is_percent &= np.abs(work.sum(axis=1) / 100 - 1) < _SUM_TOLERANCE
        softmax_sum = np.ones(len(work))
        if not is_probability.all():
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
    probability = np.select(
        [is_probability[:, None], is_percent[:, None]], [np.minimum(score, 1), score / 100], softmax
    )
    probability[~(lowest < highest) | np.isposinf(highest)] = np.nan
    return best, probability
