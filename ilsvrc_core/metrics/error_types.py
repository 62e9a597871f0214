"""The error type of each false positive, and the missed ground-truth box that it explains."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.pairing import Overlap, Pairing
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, best_of_groups
from ilsvrc_core.support.progress import report

MIN_TOUCHING_IOU = 0.1
"""A detection whose IoU with every ground-truth box is below this is a Background error."""


class BoxError(IntEnum):
    """The error types of false positives, and MISSED for an object that none of them explains."""

    LOCALIZATION = 0
    CLASSIFICATION = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    INVERTED = 5
    MISSED = 6


class BoxErrors(NamedTuple):
    """The error types of false positives. Each array has shape (detections,)."""

    error_type: Ints
    """Each detection's error type, as a `BoxError` value."""
    target: Ints
    """The row of the ground-truth box that each detection was aiming at, or NONE."""
    overlap: Floats
    """The IoU with the target, or with the nearest ground-truth box if there is no target."""


_TARGETED = (BoxError.LOCALIZATION, BoxError.CLASSIFICATION)
"""The error types whose fix makes a detection match its target. Other errors are only removed."""


def classify_box_errors(
    false_positives: Objects,
    gt: Objects,
    inverted: Flags,
    overlap: Overlap,
    threshold: Floats,
) -> BoxErrors:
    """Assign an error type to each false positive.

    The types and their order follow TIDE (Bolya et al., 2020). The first that applies is used:

    - Localization: the best IoU with a box of its own class is from 0.1 up to the threshold.
    - Classification: its IoU with a box of another class reaches the threshold.
    - Duplicate: its IoU with a box of its own class reaches the threshold.
    - Both: its IoU with any box reaches 0.1 (MIN_TOUCHING_IOU).
    - Background: none of these applies.

    `inverted`, shape (detections,), flags boxes whose second corner lies before the first. That
    type overrides all others. `overlap` gives the IoU of a false positive with an object, and
    `threshold`, shape (objects,), is the IoU that a match needs with each object.
    """
    error_type = np.full(len(false_positives), BoxError.BACKGROUND, np.int8)
    target = np.full(len(false_positives), NONE, np.int32)
    target_overlap = np.zeros(len(false_positives))
    pairing = Pairing(gt.image, overlap)
    for batch in pairing.batches(
        false_positives.image, progress=lambda _: report("Finding error types")
    ):
        pairs = batch.where(batch.overlap > 0)
        # Inverted boxes can give any number.
        pair_overlap = np.minimum(pairs.overlap, 1)
        is_same_class = false_positives.label[pairs.prediction] == gt.label[pairs.gt]
        is_enough = pair_overlap >= threshold[pairs.gt]
        is_duplicate = np.zeros(len(false_positives), bool)
        is_duplicate[pairs.prediction[is_enough & is_same_class]] = True
        is_touching = pair_overlap >= MIN_TOUCHING_IOU
        cases = {
            BoxError.LOCALIZATION: is_touching & is_same_class & ~is_duplicate[pairs.prediction],
            BoxError.CLASSIFICATION: is_enough & ~is_same_class,
            BoxError.DUPLICATE: is_enough,
            BoxError.BOTH: is_touching,
        }
        place = np.select(list(cases.values()), range(len(cases)), len(cases))
        # An IoU is at most 1, so it only breaks ties between pairs of the same error type.
        best = best_of_groups(pairs.prediction, pair_overlap - 2 * place)
        detection, best_type = (
            pairs.prediction[best],
            np.array([*cases, BoxError.BACKGROUND])[place[best]],
        )
        error_type[detection] = best_type
        target[detection] = np.where(best_type == BoxError.BACKGROUND, NONE, pairs.gt[best])
        target_overlap[detection] = pair_overlap[best]
    error_type[inverted], target[inverted] = BoxError.INVERTED, NONE
    return BoxErrors(error_type, target, target_overlap)


def fixable_targets(error_type: Ints, target: Ints) -> Ints:
    """Return the ground-truth box that each detection would match with its error fixed, or NONE."""
    return np.where(np.isin(error_type, _TARGETED), target, NONE)


def explainers(target: Ints, confidence: Floats, unmatched: Flags) -> Ints:
    """Return the most confident false positive that aimed at each missed object, or NONE.

    `target`, shape (detections,), is the object that each would match with its error fixed, or
    NONE. `unmatched` flags the missed objects, and has shape (objects,) like the result.
    """
    rows = np.flatnonzero(target != NONE)
    rows = rows[unmatched[target[rows]]]
    rows = rows[best_of_groups(target[rows], confidence[rows])]
    explainer = np.full(len(unmatched), NONE, np.intp)
    explainer[target[rows]] = rows
    return explainer
