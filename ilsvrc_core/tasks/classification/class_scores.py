"""Conversion of per-class scores to each image's top-5 labels and their probabilities."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import TABLE_LAYOUT
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.metrics.top_scores import TopScores, top_scores
from ilsvrc_core.predictions.columns import ClassScores, Column, ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.rows import TOP_K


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
        lambda block: top_scores(block, kept, skipped), row_blocks(scores.values)
    ):
        parts.append(part)
        done += len(part[0])
        report("Ranking classes", done / row_count)
    best = TopScores.joined(parts)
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
