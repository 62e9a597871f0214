"""The official matching of predicted tracks to true ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.matching import GreedyMatcher
from ilsvrc_core.metrics.overlap import box_overlap
from ilsvrc_core.metrics.pairing import Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.protocols import ILSVRC
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, renumber
from ilsvrc_core.support.progress import report

THRESHOLDS = (0.25, 0.5, 0.75)
"""The overlaps of tracks at which the official score is taken."""


def number_tracks(rows: Objects, video_of: Ints) -> Ints:
    """Each row's track, numbered from 0 by snippet and then by track id."""
    if rows.track is None:
        raise ValueError("These boxes have no track ids.")
    ids = renumber(rows.track)
    return renumber(pair_keys(video_of[rows.image], ids, int(ids.max(initial=0)) + 1))


def track_means(confidence: Floats, track: Ints) -> Floats:
    """(tracks,): each track's mean confidence, from the confidence and track of each box."""
    return np.bincount(track, confidence) / np.bincount(track)


@dataclass(frozen=True, eq=False)
class Tracks:
    """The tracks that boxes form, numbered from 0. The arrays are (tracks,) but for `of_row`."""

    of_row: Ints
    """(boxes,): each box's track."""
    video: Ints
    label: Ints
    """The class of its first box."""
    length: Ints
    """In frames."""

    def __len__(self) -> int:
        return len(self.label)

    @classmethod
    def of(cls, rows: Objects, video_of: Ints) -> "Tracks":
        """Group boxes by snippet and track id. `video_of` is (images,): each frame's snippet."""
        track = number_tracks(rows, video_of)
        length = np.bincount(track)
        first = np.full(len(length), len(track))
        np.minimum.at(first, track, np.arange(len(track)))
        return cls(track, video_of[rows.image[first]], rows.label[first], length)


@dataclass(frozen=True, eq=False)
class TrackPairs:
    """Predicted and true tracks of one class that match in some frame.

    Each array is (pairs,), sorted by predicted and then by true track.
    """

    predicted: Ints
    true: Ints
    matched: Ints
    """Frames in which their boxes match."""
    overlap: Floats
    """Those frames, as a share of the frames that either track is in."""


def pair_tracks(
    detections: Objects, predicted: Tracks, gt: Objects, true: Tracks, class_count: int
) -> TrackPairs:
    """The tracks that could match, with the share of either's frames in which their boxes do."""
    threshold = ILSVRC.required_ious(gt)
    # Without a threshold, because frames that two tracks share count even if their boxes are apart.
    pairing = Pairing(
        pair_keys(gt.image, true.label[true.of_row], class_count),
        box_overlap(detections.boxes, gt.boxes),
    )
    keys = pair_keys(detections.image, detections.label, class_count)
    parts: list[Ints] = [np.empty((3, 0), np.int64)]
    for boxes in pairing.batches(keys, progress=partial(report, "Matching tracks")):
        tracks = pair_keys(predicted.of_row[boxes.prediction], true.of_row[boxes.gt], len(true))
        is_close = boxes.overlap >= threshold[boxes.gt]
        parts.append(_totals(tracks, np.ones(len(tracks)), is_close))
    totals = _totals(*np.concatenate(parts, axis=1))
    tracks, shared_frames, matched_frames = totals[:, totals[-1] > 0]
    track, gt_track = np.divmod(tracks, max(len(true), 1))
    frames_of_either = predicted.length[track] + true.length[gt_track] - shared_frames
    return TrackPairs(track, gt_track, matched_frames, matched_frames / frames_of_either)


def _totals(keys: Ints, *weights: Array) -> Ints:
    """(1 + weights, distinct keys): the distinct keys, and then each weight's sum for each."""
    distinct, which = np.unique(keys, return_inverse=True)
    return np.array([distinct, *(np.bincount(which, each).astype(np.int64) for each in weights)])


def match_tracks(pairs: TrackPairs, confidence: Floats, gt_count: int, threshold: float) -> Ints:
    """(predicted tracks,): the true track that each claims, or NONE.

    `confidence` is (predicted tracks,), and `threshold` is the least overlap of a match.
    """
    rank = np.argsort(np.argsort(-confidence, kind="stable"))
    close = Pairs(pairs.predicted, pairs.true, pairs.overlap).where(pairs.overlap >= threshold)
    ranked = close.take(np.argsort(rank[close.prediction], kind="stable"))
    matches = GreedyMatcher(gt_count).assign(ranked)
    matched_gt = np.full(len(confidence), NONE)
    matched_gt[matches.prediction] = matches.gt
    return matched_gt
