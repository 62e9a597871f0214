"""AMOTA and AMOTP as the nuScenes devkit defines them, on CLEAR's matches at IoU 0.5."""

import numpy as np

from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.frame_pairs import STAGE, FramePairs
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.support.arrays import Flags, Floats, Ints, ratio
from ilsvrc_core.support.progress import report

# Rounded, so that a recall of exactly 0.4 reaches the level 0.4.
_RECALL_LEVELS = np.linspace(0.1, 1, 40).round(12)


def average_mot(frames: FramePairs, confidence: Floats, class_count: int) -> dict[str, float]:
    """Return AMOTA and AMOTP, with 1 - IoU as the distance. `confidence` is by the boxes' `row`.

    Each is a mean over 40 recall levels within a class, and then over the classes that have ground
    truth, or NaN if none has. A level sets a threshold on the tracks' mean confidence, and the
    tracks that reach it are matched again. A level that is not reached scores the worst, 0 and 1.
    """
    gt, predicted = frames.gt, frames.predicted
    if not len(gt):
        return {"amota": float("nan"), "amotp": float("nan")}
    frames = FramePairs(gt, predicted, frames.reaching(DEFAULT_IOU))
    confidence = _track_means(confidence[predicted.row], predicted.track)[predicted.track]
    label = predicted.sequence % class_count
    gt_counts = np.bincount(gt.sequence % class_count, minlength=class_count)
    matches = ClearMatches.of(frames)
    # As in nuScenes, a match that switches identity is not a true positive.
    found = matches.pairs.prediction[~matches.is_switch]
    thresholds = [
        _recall_thresholds(confidence[found[label[found] == each]], gt_count)
        for each, gt_count in enumerate(gt_counts.tolist())
    ]

    video_count = max(gt.sequence.max(), predicted.sequence.max(initial=0)) // class_count + 1
    totals = np.zeros((4, video_count * class_count))
    accuracy, overlap = np.zeros((2, len(_RECALL_LEVELS), class_count))
    for level, threshold in enumerate(np.transpose(thresholds)):
        report(STAGE, level / len(_RECALL_LEVELS))
        _update(totals, frames, confidence >= threshold[label])
        kept, matched, switches, total_iou = totals.reshape(4, -1, class_count).sum(axis=1)
        # MOTAR is 1 - (FN + FP + switches - (1 - r) P) / (r P). The measured recall r is TP / P,
        # and P is TP + FN + switches, which leaves 1 - FP / TP.
        accuracy[level] = np.maximum(1 - ratio(kept - matched, matched - switches), 0)
        overlap[level] = ratio(total_iou, matched)
    amota, mean_iou = (np.nan_to_num(e[:, gt_counts > 0]).mean() for e in (accuracy, overlap))
    return {"amota": float(amota), "amotp": float(1 - mean_iou)}


def _update(totals: Floats, frames: FramePairs, is_kept: Flags) -> None:
    """Update each sequence's kept boxes, matches, switches and total IoU, (4, sequences)."""
    sequence, count = frames.predicted.sequence, totals.shape[1]
    kept = np.bincount(sequence[is_kept], minlength=count)
    # Most levels keep the same tracks of a sequence as the level before.
    has_changed = kept != totals[0]
    frames = frames.among(has_changed[frames.gt.sequence], is_kept & has_changed[sequence])
    matches = ClearMatches.of(frames)
    of_match = frames.gt.sequence[matches.pairs.gt]
    sums = (
        np.bincount(of_match, e, count) for e in (None, matches.is_switch, matches.pairs.overlap)
    )
    np.copyto(totals, [kept, *sums], where=has_changed)


def _recall_thresholds(true_positive_confidence: Floats, gt_count: int) -> Floats:
    """Return the interpolated confidence threshold of each recall level, or NaN if not reached."""
    if not len(true_positive_confidence):
        return np.full(len(_RECALL_LEVELS), np.nan)
    falling = np.sort(true_positive_confidence)[::-1]
    recall = np.arange(1, len(falling) + 1) / gt_count
    return np.interp(_RECALL_LEVELS, recall, falling, right=np.nan)


def _track_means(confidence: Floats, track: Ints) -> Floats:
    # Summing differences keeps the mean of equal numbers exact, so that such tracks still tie.
    _, first, length = np.unique(track, return_index=True, return_counts=True)
    base = confidence[first]
    return base + np.bincount(track, confidence / length[track] - (base / length)[track])
