"""Where a false track passes from one object to another."""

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
    """Of the track's own box there."""
    left: int
    """The row of the true box that it matched last."""
    taken: int
    """The row of the true box that it matches there."""


def following(pairs: TrackPairs, predicted: Tracks, true: Tracks) -> Flags:
    """(pairs,): whether the predicted track follows the true one."""
    shorter_length = np.minimum(predicted.length[pairs.predicted], true.length[pairs.true])
    return pairs.matched >= FOLLOWING_SHARE * shorter_length


def find_switches(
    detections: Objects, predicted: Tracks, gt: Objects, true: Tracks, pairs: TrackPairs
) -> dict[int, Switch]:
    """The first switch of each predicted track that follows several objects, by that track."""
    follows = following(pairs, predicted, true)
    followed = pair_keys(pairs.predicted[follows], pairs.true[follows], len(true))
    has_several = np.bincount(pairs.predicted[follows], minlength=len(predicted)) > 1
    rows = np.flatnonzero(has_several[predicted.of_row])
    rows = rows[np.lexsort((detections.image[rows], predicted.of_row[rows]))]

    measure = box_overlap(detections.boxes, gt.boxes)
    pairing = Pairing(gt.image, measure, ILSVRC.required_ious(gt))
    boxes = Pairs.joined(pairing.batches(detections.image[rows], rows))
    keys = pair_keys(predicted.of_row[boxes.prediction], true.of_row[boxes.gt], len(true))
    boxes = boxes.where(is_among(keys, followed))
    boxes = boxes.take(best_of_groups(np.cumsum(first_of_runs(boxes.prediction)), boxes.overlap))

    track = predicted.of_row[boxes.prediction]
    changes = np.flatnonzero(first_of_runs(true.of_row[boxes.gt]) & ~first_of_runs(track))
    return {
        int(track[at]): Switch(int(boxes.prediction[at]), *boxes.gt[at - 1 : at + 1].tolist())
        for at in changes[first_of_runs(track[changes])].tolist()
    }
