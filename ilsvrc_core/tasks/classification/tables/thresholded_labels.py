"""Recognising predicted labels that were made from a binary score, at any threshold."""

import math
from dataclasses import replace

import numpy as np

from ilsvrc_core.diagnosis.parameters import LIKELY
from ilsvrc_core.files.headers import Hint
from ilsvrc_core.support.arrays import Flags, Floats
from ilsvrc_core.tasks.classification.tables.class_columns import ClassColumns
from ilsvrc_core.tasks.classification.tables.contents import Profile


def with_thresholded_labels(scores: ClassColumns, labels: Profile) -> ClassColumns | None:
    """Return the scores of two classes with `labels` as their top-1 predictions.

    Return None unless some threshold on the scores separates the two labels.
    """
    if labels.width > 1 or labels.distinct != 2 or not labels.is_filled.all():
        return None
    values = np.asarray(scores.values, np.float64)
    margin, is_high = values[:, 1] - values[:, 0], labels.first.codes == 1
    is_high = is_high if _separates(margin, is_high) else ~is_high
    # The confidences of a few labels can be separated by luck.
    is_confidence_like = not (margin < 0).any() or scores.columns[0].hint is Hint.NOTHING
    if not _separates(margin, is_high) or (is_confidence_like and _may_be_luck(is_high)):
        return None
    names = _class_keys(labels, is_high)
    if names and scores.class_names:
        if list(map(labels.classes.id_of, names)) != list(
            map(labels.classes.id_of, scores.class_names)
        ):
            return None
    elif (
        not scores.is_binary and labels.first.values[is_high][0] < labels.first.values[~is_high][0]
    ):
        return None
    return replace(scores, class_names=scores.class_names or names, top1=is_high.astype(np.int32))


def _separates(margin: Floats, is_high: Flags) -> bool:
    """Whether no other row scores above a row that `is_high`. Rounding may tie the two sides."""
    low, high = margin[~is_high], margin[is_high]
    return bool(np.nanmax(low, initial=-np.inf) <= np.nanmin(high, initial=np.inf)) and bool(
        np.nanmin(low, initial=np.inf) < np.nanmax(high, initial=-np.inf)
    )


def _may_be_luck(is_high: Flags) -> bool:
    """Whether there are so few ways to place the labels that a random order may separate them."""
    rows, high = len(is_high), int(is_high.sum())
    return math.lgamma(rows + 1) - math.lgamma(high + 1) - math.lgamma(rows - high + 1) < LIKELY


def _class_keys(labels: Profile, is_high: Flags) -> list[str]:
    """Return the labels below and above the threshold, or [] if they are not the classes' names."""
    written = labels.first.as_written()[[is_high.argmin(), is_high.argmax()]].tolist()
    names = [each if isinstance(each, str) else f"{each:g}" for each in written]
    ids = np.array(list(map(labels.classes.id_of, names)))
    return names if labels.classes.are_known(ids).all() else []
