"""Why a detection is false, and which missed box it accounts for."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.pairing import Overlap, Pairing
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, best_of_groups
from ilsvrc_core.support.progress import report

TOUCHING = 0.1
"""Below this IoU with every true box, a detection lies on the background."""


class BoxError(IntEnum):
    """The causes of a false detection, and last that of a miss which none of them explains."""

    LOCALIZATION = 0
    CLASSIFICATION = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    INVERTED = 5
    MISSED = 6


class BoxErrors(NamedTuple):
    """Why each of some false detections is false. Each array is (detections,)."""

    fault: Ints
    """A `BoxError`."""
    target: Ints
    """The true box that each detection was aiming at, or NONE."""
    overlap: Floats
    """The IoU with the target, or else with the nearest true box."""


_TARGETED = (BoxError.LOCALIZATION, BoxError.CLASSIFICATION)
"""Fixing one of these makes a detection match its target. Any other is only removed."""


def classify_box_errors(
    false: Objects,
    gt: Objects,
    inverted: Flags,
    overlap: Overlap,
    threshold: Floats,
) -> BoxErrors:
    """Why each false detection is false.

    The types and their order are TIDE's (Bolya et al., 2020). The first that holds counts:
    the nearest box of its own class is touched but not overlapped enough (localization); one of
    another class is overlapped enough (classification); one of its own is (duplicate); any box is
    touched (both); none is (background).

    `inverted` is (detections,): whether a box's second corner lies before its first. That goes
    before all else. `overlap` and `threshold` are those of the matching.
    """
    fault = np.full(len(false), BoxError.BACKGROUND, np.int8)
    target = np.full(len(false), NONE, np.int32)
    target_overlap = np.zeros(len(false))
    pairing = Pairing(gt.image, overlap)
    for batch in pairing.batches(false.image, progress=lambda _: report("Finding causes")):
        pairs = batch.where(batch.overlap > 0)
        # Inverted boxes can give any number.
        pair_overlap = np.minimum(pairs.overlap, 1)
        is_same_class = false.label[pairs.prediction] == gt.label[pairs.gt]
        is_enough = pair_overlap >= threshold[pairs.gt]
        is_duplicate = np.zeros(len(false), bool)
        is_duplicate[pairs.prediction[is_enough & is_same_class]] = True
        is_touching = pair_overlap >= TOUCHING
        cases = {
            BoxError.LOCALIZATION: is_touching & is_same_class & ~is_duplicate[pairs.prediction],
            BoxError.CLASSIFICATION: is_enough & ~is_same_class,
            BoxError.DUPLICATE: is_enough,
            BoxError.BOTH: is_touching,
        }
        place = np.select(list(cases.values()), range(len(cases)), len(cases))
        # An overlap is at most 1, so it decides only between equal faults.
        best = best_of_groups(pairs.prediction, pair_overlap - 2 * place)
        detection, best_fault = (
            pairs.prediction[best],
            np.array([*cases, BoxError.BACKGROUND])[place[best]],
        )
        fault[detection] = best_fault
        target[detection] = np.where(best_fault == BoxError.BACKGROUND, NONE, pairs.gt[best])
        target_overlap[detection] = pair_overlap[best]
    fault[inverted], target[inverted] = BoxError.INVERTED, NONE
    return BoxErrors(fault, target, target_overlap)


def fixable_targets(fault: Ints, target: Ints) -> Ints:
    """(detections,): the true box that each would match if its fault were fixed, or NONE."""
    return np.where(np.isin(fault, _TARGETED), target, NONE)


def explainers(target: Ints, confidence: Floats, unmatched: Flags) -> Ints:
    """(true boxes,): the most confident false detection that aimed at each missed one, or NONE.

    `target` and `confidence` are (detections,). `unmatched` is (true boxes,), and flags the missed.
    """
    rows = np.flatnonzero(target != NONE)
    rows = rows[unmatched[target[rows]]]
    rows = rows[best_of_groups(target[rows], confidence[rows])]
    explainer = np.full(len(unmatched), NONE, np.intp)
    explainer[target[rows]] = rows
    return explainer
