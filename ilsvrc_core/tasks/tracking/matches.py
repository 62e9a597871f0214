"""Predicted tracks matched to ground-truth tracks, for metrics, outcome tables and scenes."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.tracks import (
    THRESHOLDS,
    TrackPairs,
    Tracks,
    match_tracks,
    pair_tracks,
    track_means,
)
from ilsvrc_core.support.arrays import NONE, Floats, Ints, best_of_groups
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.tracking.switches import Switch, find_switches

SHOWN = THRESHOLDS.index(0.5)
"""The position in THRESHOLDS of the overlap at which counts, curves and error types are shown."""


@dataclass(frozen=True, eq=False)
class TrackMatches:
    """Boxes grouped into tracks, with the ground-truth track that each predicted one matched."""

    detections: Objects
    gt: Objects
    predicted: Tracks
    gt_tracks: Tracks
    confidence: Floats
    """(predicted tracks,): the mean confidence of each one's boxes."""
    pairs: TrackPairs
    matched_gt_at: list[Ints]
    """For each of THRESHOLDS, (predicted tracks,): the matched ground-truth track, or NONE."""

    @classmethod
    def of(
        cls, detections: Objects, gt: Objects, video_of_image: Ints, class_count: int
    ) -> "TrackMatches":
        """Match tracks at each of THRESHOLDS. `video_of_image` is (images,): each one's video."""
        predicted, gt_tracks = Tracks.of(detections, video_of_image), Tracks.of(gt, video_of_image)
        confidence = track_means(detections.confidence, predicted.of_row)
        pairs = pair_tracks(detections, predicted, gt, gt_tracks, class_count)
        matched_gt_at = [
            match_tracks(pairs, confidence, len(gt_tracks), each) for each in THRESHOLDS
        ]
        return cls(detections, gt, predicted, gt_tracks, confidence, pairs, matched_gt_at)

    @property
    def matched_gt(self) -> Ints:
        """(predicted tracks,): the ground-truth track matched at overlap 0.5, or NONE."""
        return self.matched_gt_at[SHOWN]

    @lazy
    def missed(self) -> Ints:
        """The ground-truth tracks, in ascending order, that no track matched at overlap 0.5."""
        return np.setdiff1d(np.arange(len(self.gt_tracks)), self.matched_gt)

    @lazy
    def switches(self) -> dict[int, Switch]:
        """The first switch to another object of each false positive track that has one."""
        found = find_switches(self.detections, self.predicted, self.gt, self.gt_tracks, self.pairs)
        return {track: each for track, each in found.items() if self.matched_gt[track] == NONE}

    @lazy
    def predicted_overlap(self) -> Floats:
        """(predicted tracks,): each one's overlap with its match, or else its best overlap."""
        return self._overlap_by(self.pairs.predicted, len(self.predicted))

    @lazy
    def gt_overlap(self) -> Floats:
        """(ground-truth tracks,): each one's overlap with its match, or else its best overlap."""
        return self._overlap_by(self.pairs.gt_track, len(self.gt_tracks))

    def _overlap_by(self, track_of_pair: Ints, track_count: int) -> Floats:
        overlap = np.zeros(track_count)
        np.maximum.at(overlap, track_of_pair, self.pairs.overlap)
        is_match = self.matched_gt[self.pairs.predicted] == self.pairs.gt_track
        overlap[track_of_pair[is_match]] = self.pairs.overlap[is_match]
        return overlap


def middle_rows(tracks: Tracks, image: Ints) -> Ints:
    """(tracks,): the row of the box nearest each track's mean frame. `image` is (boxes,)."""
    middle = track_means(image.astype(np.float64), tracks.of_row)
    distance = np.abs(image - middle[tracks.of_row])
    return best_of_groups(tracks.of_row, -distance)
