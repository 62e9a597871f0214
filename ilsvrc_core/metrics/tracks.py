"""Matching predicted tracks to ground-truth tracks by ILSVRC's rules for video tracking."""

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
"""The track overlap thresholds at which ILSVRC's tracking mAP is computed."""


def number_tracks(rows: Objects, video_of: Ints) -> Ints:
    """Return each row's track, numbered from 0 by video and id. `video_of` maps frame to video."""
    if rows.track is None:
        raise ValueError("These boxes have no track ids.")
    ids = renumber(rows.track)
    return renumber(pair_keys(video_of[rows.image], ids, int(ids.max(initial=0)) + 1))


def track_means(values: Floats, track: Ints) -> Floats:
    """Return each track's mean value, shape (tracks,). `values` and `track` are (boxes,)."""
    return np.bincount(track, values) / np.bincount(track)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Boxes grouped into tracks, numbered from 0. All arrays but `of_row` have shape (tracks,)."""

    of_row: Ints
    """Each box's track, shape (boxes,)."""
    video: Ints
    label: Ints
    """The class of each track's first box."""
    length: Ints
    """The number of frames in each track."""

    def __len__(self) -> int:
        return len(self.label)

    @classmethod
    def of(cls, rows: Objects, video_of: Ints) -> "Tracks":
        """Group boxes by video and track id. `video_of` is each frame's video, shape (images,)."""
        track = number_tracks(rows, video_of)
        length = np.bincount(track)
        first = np.full(len(length), len(track))
        np.minimum.at(first, track, np.arange(len(track)))
        return cls(track, video_of[rows.image[first]], rows.label[first], length)


@dataclass(frozen=True, eq=False)
class TrackPairs:
    """Pairs of a predicted and a ground-truth track of one class whose boxes match in some frame.

    Each array has shape (pairs,), sorted by predicted and then by ground-truth track.
    """

    predicted: Ints
    gt_track: Ints
    matched: Ints
    """The number of frames in which the two tracks' boxes match."""
    overlap: Floats
    """The matched frames, as a fraction of the frames that contain either track."""


def pair_tracks(
    detections: Objects, predicted: Tracks, gt: Objects, gt_tracks: Tracks, class_count: int
) -> TrackPairs:
    """Return the predicted and ground-truth tracks that could match, with their overlap."""
    threshold = ILSVRC.required_ious(gt)
    # No threshold: frames that two tracks share count even if their boxes do not overlap.
    pairing = Pairing(
        pair_keys(gt.image, gt_tracks.label[gt_tracks.of_row], class_count),
        box_overlap(detections.boxes, gt.boxes),
    )
    keys = pair_keys(detections.image, detections.label, class_count)
    parts: list[Ints] = [np.empty((3, 0), np.int64)]
    for boxes in pairing.batches(keys, progress=partial(report, "Matching tracks")):
        tracks = pair_keys(
            predicted.of_row[boxes.prediction], gt_tracks.of_row[boxes.gt], len(gt_tracks)
        )
        is_close = boxes.overlap >= threshold[boxes.gt]
        parts.append(_totals(tracks, np.ones(len(tracks)), is_close))
    totals = _totals(*np.concatenate(parts, axis=1))
    tracks, shared_frames, matched_frames = totals[:, totals[-1] > 0]
    track, gt_track = np.divmod(tracks, max(len(gt_tracks), 1))
    frames_of_either = predicted.length[track] + gt_tracks.length[gt_track] - shared_frames
    return TrackPairs(track, gt_track, matched_frames, matched_frames / frames_of_either)


def _totals(keys: Ints, *weights: Array) -> Ints:
    """Return the distinct keys and each weight's sum by key, shape (1 + weights, distinct keys)."""
    distinct, which = np.unique(keys, return_inverse=True)
    return np.array([distinct, *(np.bincount(which, each).astype(np.int64) for each in weights)])


def match_tracks(pairs: TrackPairs, confidence: Floats, gt_count: int, threshold: float) -> Ints:
    """Return the ground-truth track that each predicted track matches greedily, or NONE.

    `confidence` has shape (predicted tracks,). `threshold` is the least track overlap of a match.
    """
    rank = np.argsort(np.argsort(-confidence, kind="stable"))
    close = Pairs(pairs.predicted, pairs.gt_track, pairs.overlap).where(pairs.overlap >= threshold)
    ranked = close.take(np.argsort(rank[close.prediction], kind="stable"))
    matches = GreedyMatcher(gt_count).assign(ranked)
    matched_gt = np.full(len(confidence), NONE)
    matched_gt[matches.prediction] = matches.gt
    return matched_gt
