"""The official greedy matching of detections to true boxes."""

import numpy as np

from ilsvrc_core.columns import NONE, Detections, Flags, Floats, Ints, TrueBoxes, first_of_runs
from ilsvrc_core.metrics.overlap import Groups, iou
from ilsvrc_core.parallel import thread_map
from ilsvrc_core.progress import report

_ROWS_AT_ONCE = 1 << 17


def pair_keys(image: Ints, label: Ints, class_count: int) -> Ints:
    """One number for each (image, class) pair."""
    return image.astype(np.int64) * class_count + label


def match_detections(
    detections: Detections, truth: TrueBoxes, threshold: Floats, class_count: int
) -> Ints:
    """The true box that each detection claims, or NONE. `threshold` is per true box."""
    claimed = np.full(len(detections), NONE, np.int32)
    if not len(detections) or not len(truth):
        return claimed
    truth_keys = pair_keys(truth.image, truth.label, class_count)
    groups = Groups(truth_keys)
    present = np.zeros((max(detections.image.max(), truth.image.max()) + 1) * class_count, bool)
    present[truth_keys] = True

    def keys_of(rows: Ints | slice) -> Ints:
        return pair_keys(detections.image[rows], detections.label[rows], class_count)

    def close_enough(start: int) -> Ints:
        keys = keys_of(slice(start, start + _ROWS_AT_ONCE))
        rows = np.flatnonzero(present[keys])
        close = np.zeros(len(rows), bool)
        for which, box in groups.pairs(keys[rows]):
            overlap = iou(detections.boxes.take(rows[which] + start), truth.boxes.take(box))
            close[which[overlap >= threshold[box]]] = True
        return rows[close] + start

    # Most rows of a large file can claim nothing, so only the rest are sorted.
    found = []
    starts = range(0, len(detections), _ROWS_AT_ONCE)
    for start, rows in zip(starts, thread_map(close_enough, starts), strict=True):
        report("Matching boxes", start / len(detections))
        found.append(rows)
    contenders = np.concatenate(found)
    contenders = contenders[np.argsort(-detections.confidence[contenders], kind="stable")]

    taken = np.zeros(len(truth), bool)
    for which, box in groups.pairs(keys_of(contenders)):
        report("Matching boxes")
        free = ~taken[box]
        which, box = which[free], box[free]
        overlap = iou(detections.boxes.take(contenders[which]), truth.boxes.take(box))
        eligible = overlap >= threshold[box]
        winner, prize = claim_greedily(which[eligible], box[eligible], overlap[eligible], taken)
        claimed[contenders[winner]] = prize
    return claimed


def claim_greedily(turn: Ints, target: Ints, overlap: Floats, taken: Flags) -> tuple[Ints, Ints]:
    """Let claimants, by rising `turn`, each take their free target of highest overlap.

    The pairs come sorted by turn and then target, and the first target wins a tie. `taken` is
    updated. Returns the winning turns and their targets.
    """
    order = np.lexsort((-overlap, turn))
    turn, target = turn[order], target[order]
    turns, targets = [turn[:0]], [target[:0]]
    earliest = np.empty(len(taken), np.intp)
    while len(turn):
        # A claimant's best pair is final when nobody earlier can still want that target.
        position = np.arange(len(turn))
        earliest[target] = len(turn)
        np.minimum.at(earliest, target, position)
        best = first_of_runs(turn)
        final = best & (earliest[target] == position)
        turns.append(turn[final])
        targets.append(target[final])
        taken[target[final]] = True
        undecided = ~final[best][np.cumsum(best) - 1] & ~taken[target]
        turn, target = turn[undecided], target[undecided]
    return np.concatenate(turns), np.concatenate(targets)
