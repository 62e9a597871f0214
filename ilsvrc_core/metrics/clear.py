"""The matching of CLEAR MOT (Bernardin and Stiefelhagen, 2008), as TrackEval does it."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.metrics.frame_pairs import FramePairs
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.pairing import Pairs
from ilsvrc_core.support.arrays import NONE, Flags, Ints, first_of_runs, is_among


@dataclass(frozen=True, eq=False)
class ClearMatches:
    """The matched boxes, in order of ground-truth track and then of time. Arrays are (matches,)."""

    pairs: Pairs
    is_switch: Flags
    """Whether the predicted track differs from that of the object's last match, however old."""
    is_fragmentation: Flags
    """Whether the object was matched before, but not in the previous frame."""

    @classmethod
    def of(cls, frames: FramePairs) -> "ClearMatches":
        """Keep the previous frame's pairs that still reach IoU 0.5, and assign the rest by IoU.

        A frame that has no ground truth, or no predictions, never counts as the previous one.
        """
        gt, pairs = frames.gt, frames.reaching(DEFAULT_IOU)
        counts_as_frame = first_of_runs(gt.image) & is_among(gt.image, frames.predicted.image)
        time = np.cumsum(counts_as_frame, dtype=np.intp)
        previous = _previous_pairs(frames.track_keys(pairs), time[pairs.gt])
        pairs = pairs.where(frames.assign(pairs, pairs.overlap, previous))
        pairs = pairs.take(np.argsort(gt.track[pairs.gt], kind="stable"))
        is_later = ~first_of_runs(gt.track[pairs.gt])
        return cls(
            pairs,
            is_later & first_of_runs(frames.predicted.track[pairs.prediction]),
            is_later & (np.diff(time[pairs.gt], prepend=0) > 1),
        )


def _previous_pairs(track_keys: Ints, time: Ints) -> Ints:
    """Return (pairs,): the pair of the same two tracks one step of `time` earlier, or NONE."""
    order = np.argsort(track_keys, kind="stable")
    follows = (np.diff(track_keys[order]) == 0) & (np.diff(time[order]) == 1)
    previous = np.full(len(order), NONE)
    previous[order[1:][follows]] = order[:-1][follows]
    return previous
