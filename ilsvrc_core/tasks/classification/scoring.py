"""The classification and localization rules."""

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.metrics.pairing import Pairing
from ilsvrc_core.support.arrays import Flags, Floats, Ints
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels

ABSENT = TOP_K
"""The rank of a truth that is not among the guesses."""


def first_hit(hits: Flags) -> Ints:
    """(rows,): the rank from 0 of each row's first hit, or ABSENT. `hits` is (rows, 5)."""
    return np.where(hits.any(axis=1), hits.argmax(axis=1), ABSENT).astype(np.int8)


def label_hits(ranked_labels: RankedLabels, gt_labels: Ints) -> Flags:
    """(rows, 5): whether each guess names its image's class. `gt_labels` is (images,)."""
    return (ranked_labels.label == gt_labels[ranked_labels.image][:, None]) & ranked_labels.given


def predicted_box_ious(ranked_labels: RankedLabels, gt: Objects) -> Floats:
    """(rows, 5): each guess's best IoU with any true box of its image."""
    best = np.zeros(ranked_labels.label.shape)
    if (boxes := ranked_labels.boxes) is None:
        return best

    def overlap(row: Ints, gt_box: Ints) -> Floats:
        # (pairs, 5): a row's guesses share their image, so they are paired together.
        return iou(boxes.take(row), gt.boxes.take(gt_box[:, None]))

    for pairs in Pairing(gt.image, overlap).batches(ranked_labels.image):
        np.fmax.at(best, pairs.prediction, pairs.overlap)
    return best
