"""Why a detection is false, and which missed box it accounts for."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.boxes import Detections, TrueBoxes
from ilsvrc_core.metrics.pairing import Overlap, Pairing
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, best_of_groups
from ilsvrc_core.support.progress import report

TOUCHING = 0.1
"""Below this IoU with every true box, a detection lies on the background."""


class Fault(IntEnum):
    """The causes of a false detection, and last that of a miss which none of them explains."""

    POOR_BOX = 0
    WRONG_CLASS = 1
    BOTH = 2
    DUPLICATE = 3
    BACKGROUND = 4
    INVERTED = 5
    MISSED = 6


class Faults(NamedTuple):
    """Why each of some false detections is false. Each array is (detections,)."""

    fault: Ints
    """A `Fault`."""
    target: Ints
    """The true box that each detection was aiming at, or NONE."""
    overlap: Floats
    """The IoU with the target, or else with the nearest true box."""


# Where a detection touches several true boxes, the one whose fault comes last here is its target.
_BY_PRECEDENCE = np.array(
    [Fault.BACKGROUND, Fault.BOTH, Fault.POOR_BOX, Fault.WRONG_CLASS, Fault.DUPLICATE], np.int8
)
_PRECEDENCE = {Fault(fault): np.int8(place) for place, fault in enumerate(_BY_PRECEDENCE)}


def find_faults(
    false: Detections,
    truth: TrueBoxes,
    inverted: Flags,
    overlap: Overlap,
    threshold: Floats,
) -> Faults:
    """Why each false detection is false.

    The cause is the first that holds of: inverted, duplicate, wrong class, poor box, both and
    background. `inverted` is (detections,): whether a box's second corner lies before its first.
    `overlap` and `threshold` are those of the matching.
    """

    fault = np.full(len(false), Fault.BACKGROUND, np.int8)
    target = np.full(len(false), NONE, np.int32)
    target_overlap = np.zeros(len(false))
    pairing = Pairing(truth.image, overlap)
    for batch in pairing.batches(false.image, progress=lambda _: report("Finding causes")):
        pairs = batch.where(batch.overlap > 0)
        # Inverted boxes can give any number.
        pair_overlap = np.minimum(pairs.overlap, 1)
        precedence = _precedence(
            is_same_class=false.label[pairs.prediction] == truth.label[pairs.truth],
            is_enough=pair_overlap >= threshold[pairs.truth],
            is_touching=pair_overlap >= TOUCHING,
        )
        # An overlap is at most 1, so it decides only between equal faults.
        best = best_of_groups(pairs.prediction, 2 * precedence + pair_overlap)
        detection, best_fault = pairs.prediction[best], _BY_PRECEDENCE.take(precedence[best])
        fault[detection] = best_fault
        target[detection] = np.where(best_fault == Fault.BACKGROUND, NONE, pairs.truth[best])
        target_overlap[detection] = pair_overlap[best]
    fault[inverted], target[inverted] = Fault.INVERTED, NONE
    return Faults(fault, target, target_overlap)


def _precedence(*, is_same_class: Flags, is_enough: Flags, is_touching: Flags) -> Ints:
    """(pairs,): the precedence of the fault that each pair would give its detection."""
    cases = {
        Fault.DUPLICATE: is_enough & is_same_class,
        Fault.WRONG_CLASS: is_enough,
        Fault.POOR_BOX: is_touching & is_same_class,
        Fault.BOTH: is_touching,
    }
    precedences = [_PRECEDENCE[fault] for fault in cases]
    return np.select(list(cases.values()), precedences, _PRECEDENCE[Fault.BACKGROUND])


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
