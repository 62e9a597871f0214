"""Identity switches: where a predicted track passes from one object to another."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.overlap import box_overlap
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.protocols import ILSVRC
from ilsvrc_core.metrics.tracks import TrackPairs, Tracks
from ilsvrc_core.support.arrays import Flags, best_of_groups, first_of_runs, is_among

FOLLOWING_SHARE = 0.1
"""A track follows another if they match in at least this share of the shorter one's frames."""


class Switch(NamedTuple):
    """The first frame in which a track matches its second object."""

    row: int
    """The row of the track's predicted box in the frame of the switch."""
    gt_before: int
    """The row of the ground-truth box that the track matched last before the switch."""
    gt_after: int
    """The row of the ground-truth box that the track matches in the frame of the switch."""


def following(pairs: TrackPairs, predicted: Tracks, gt_tracks: Tracks) -> Flags:
    """(pairs,): whether the two tracks match in FOLLOWING_SHARE of the shorter one's frames."""
    shorter_length = np.minimum(predicted.length[pairs.predicted], gt_tracks.length[pairs.gt_track])
    return pairs.matched >= FOLLOWING_SHARE * shorter_length


def find_switches(
    detections: Objects, predicted: Tracks, gt: Objects, gt_tracks: Tracks, pairs: TrackPairs
) -> dict[int, Switch]:
    """Map each predicted track that follows several objects to its first switch."""
    follows = following(pairs, predicted, gt_tracks)
    followed = pair_keys(pairs.predicted[follows], pairs.gt_track[follows], len(gt_tracks))
    has_several = np.bincount(pairs.predicted[follows], minlength=len(predicted)) > 1
    rows = np.flatnonzero(has_several[predicted.of_row])
    rows = rows[np.lexsort((detections.image[rows], predicted.of_row[rows]))]

    measure = box_overlap(detections.boxes, gt.boxes)
    pairing = Pairing(gt.image, measure, ILSVRC.required_ious(gt))
    boxes = Pairs.joined(pairing.batches(detections.image[rows], rows))
    keys = pair_keys(predicted.of_row[boxes.prediction], gt_tracks.of_row[boxes.gt], len(gt_tracks))
    boxes = boxes.where(is_among(keys, followed))
    boxes = boxes.take(best_of_groups(np.cumsum(first_of_runs(boxes.prediction)), boxes.overlap))

    track = predicted.of_row[boxes.prediction]
    changes = np.flatnonzero(first_of_runs(gt_tracks.of_row[boxes.gt]) & ~first_of_runs(track))
    return {
        int(track[at]): Switch(int(boxes.prediction[at]), *boxes.gt[at - 1 : at + 1].tolist())
        for at in changes[first_of_runs(track[changes])].tolist()
    }
