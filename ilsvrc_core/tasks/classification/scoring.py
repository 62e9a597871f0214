"""The ILSVRC scoring rules for classification and localization."""

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.metrics.pairing import Pairing
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, ratio
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels

ABSENT = TOP_K
"""The rank given to a ground-truth class that is not among the predicted labels."""


def first_hit(hits: Flags) -> Ints:
    """Return the (rows,) 0-based rank of the first True in (rows, 5) `hits`, or ABSENT."""
    return np.where(hits.any(axis=1), hits.argmax(axis=1), ABSENT).astype(np.int8)


def top_k_error(rank: Ints, k: int) -> float:
    """Return the fraction of scored images whose first correct prediction is not in the top k.

    `rank` is (images,): that prediction's rank from 0, or ABSENT. NONE marks an unscored image.
    """
    return float(ratio((rank >= k).sum(), (rank != NONE).sum()))


def label_hits(ranked_labels: RankedLabels, gt_labels: Ints) -> Flags:
    """Return (rows, 5) flags for the correct predicted labels. `gt_labels` is (images,)."""
    return (ranked_labels.label == gt_labels[ranked_labels.image][:, None]) & ranked_labels.given


def predicted_box_ious(ranked_labels: RankedLabels, gt: Objects) -> Floats:
    """Return (rows, 5): each predicted box's highest IoU with a ground-truth box of its image."""
    best = np.zeros(ranked_labels.label.shape)
    if (boxes := ranked_labels.boxes) is None:
        return best

    def overlap(row: Ints, gt_box: Ints) -> Floats:
        # The result is (pairs, 5): a row's boxes share an image, so they are paired together.
        return iou(boxes.take(row), gt.boxes.take(gt_box[:, None]))

    for pairs in Pairing(gt.image, overlap).batches(ranked_labels.image):
        np.fmax.at(best, pairs.prediction, pairs.overlap)
    return best
