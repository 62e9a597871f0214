"""Video detection mAP by object speed, as in Flow-Guided Feature Aggregation (FGFA)."""

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.interpolation import AREA
from ilsvrc_core.metrics.overlap import box_overlap, iou
from ilsvrc_core.metrics.pairing import Pairing
from ilsvrc_core.metrics.precision import mean_of_scored, rank_by_class
from ilsvrc_core.metrics.tracks import number_tracks
from ilsvrc_core.support.arrays import NONE, Floats, Ints, first_of_runs, ratio
from ilsvrc_core.support.progress import report

SPEEDS = ("slow", "medium", "fast")
_SLOW_ABOVE, _FAST_BELOW = 0.9, 0.7
_REACH = 10
_STAGE = "Scoring by motion"


def box_motion(gt: Objects, video_of: Ints) -> Floats:
    """Return each box's mean IoU with its track's boxes 1 to 10 frames away, or NaN if none.

    `video_of` is each frame's video, shape (images,).
    """
    track = number_tracks(gt, video_of)
    order = np.argsort(track, kind="stable")
    track, frame, boxes = track[order], gt.image[order].astype(np.int64), gt.boxes.take(order)
    total, count = np.zeros(len(gt)), np.zeros(len(gt))
    for step in range(1, _REACH + 1):
        report("Measuring motion", (step - 1) / _REACH)
        earlier, later = slice(None, -step), slice(step, None)
        near = (track[earlier] == track[later]) & (frame[later] - frame[earlier] <= _REACH)
        overlap = np.where(near, iou(boxes.take(earlier), boxes.take(later)), 0)
        for side in earlier, later:
            total[side] += overlap
            count[side] += near
    motion = np.empty(len(gt))
    motion[order] = ratio(total, count)
    return motion


def speed_of(motion: Floats) -> Ints:
    """Return each box's position in SPEEDS, from its `box_motion`. NaN counts as fast."""
    return np.select([motion > _SLOW_ABOVE, motion >= _FAST_BELOW], [0, 1], 2)


def map_by_motion(
    detections: Objects, gt: Objects, matched_gt: Ints, motion: Floats, class_count: int
) -> dict[str, float]:
    """Return the mAP for the objects of each speed: slow, medium and fast.

    `matched_gt` is the object that each detection matched, or NONE. `motion` is each object's
    `box_motion`.

    A detection that matches a box of another speed is ignored. An unmatched one is a false
    positive, weighted as in FGFA's evaluator by the ground-truth boxes of any class in its frame:

    - 1 if the box that it overlaps most has this speed, and 0 if it has another;
    - on a tie between the two kinds, as when it overlaps neither, the fraction of the frame's boxes
      that have *another* speed;
    - 1 if all the frame's boxes have this speed and 0 if none has, even if it overlaps none;
    - in a frame without boxes, the fraction of all ground-truth boxes that have this speed.
    """
    speed = speed_of(motion)
    hit = matched_gt != NONE
    hit_speed = np.full(len(detections), NONE, np.int8)
    hit_speed[hit] = speed[matched_gt[hit]]
    false_weight = _false_weights(detections, np.flatnonzero(~hit), gt, speed)
    everything = np.ones(len(detections), bool)
    ranking = rank_by_class(
        detections.label, detections.confidence, detections.image, everything, class_count
    )
    scores = {}
    for which, name in enumerate(SPEEDS):
        positives = np.bincount(gt.label[speed == which], minlength=class_count)
        class_aps = np.empty(class_count)
        for label, rows in enumerate(ranking):
            report(_STAGE, (which + label / class_count) / len(SPEEDS))
            false_before = np.cumsum(false_weight[which, rows])[hit_speed[rows] == which]
            ranks = np.arange(1, len(false_before) + 1) + false_before
            class_aps[label] = AREA.average_precision(ranks, positives[label], len(rows))
        scores[f"map_{name}"] = mean_of_scored(class_aps)
    return scores


def _false_weights(detections: Objects, unmatched: Ints, gt: Objects, speed: Ints) -> Floats:
    """Return the false-positive weight of the `unmatched` rows, shape (speeds, detections)."""
    weight = np.zeros((len(SPEEDS), len(detections)))
    weight[:, unmatched] = np.bincount(speed, minlength=len(SPEEDS))[:, None] / max(len(gt), 1)
    pairing = Pairing(gt.image, box_overlap(detections.boxes, gt.boxes))
    for pairs in pairing.batches(detections.image[unmatched], unmatched):
        report(_STAGE)
        starts = np.flatnonzero(first_of_runs(pairs.prediction))
        rows, box_counts = pairs.prediction[starts], np.diff(starts, append=len(pairs))
        for which in range(len(SPEEDS)):
            is_other = speed[pairs.gt] != which
            best_own = np.maximum.reduceat(np.where(is_other, -1, pairs.overlap), starts)
            best_other = np.maximum.reduceat(np.where(is_other, pairs.overlap, -1), starts)
            on_a_tie = np.add.reduceat(is_other, starts) / box_counts
            weight[which, rows] = np.where(best_own == best_other, on_a_tie, best_own > best_other)
    return weight
