"""Predicted tracks matched to true tracks. Scores, the ledger and scenes all come from this."""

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
"""Counts, curves and causes are those at the middle threshold."""


@dataclass(frozen=True, eq=False)
class TrackMatches:
    """Boxes grouped into tracks, and which true track each predicted one claims."""

    detections: Objects
    gt: Objects
    predicted: Tracks
    true: Tracks
    confidence: Floats
    """(predicted tracks,): the mean confidence of each one's boxes."""
    pairs: TrackPairs
    claims: list[Ints]
    """For each of THRESHOLDS, (predicted tracks,): the true track that each claims, or NONE."""

    @classmethod
    def of(
        cls, detections: Objects, gt: Objects, video_of_image: Ints, class_count: int
    ) -> "TrackMatches":
        """Match at every threshold. `video_of_image` is (images,)."""
        predicted, true = (
            Tracks.of(detections, video_of_image),
            Tracks.of(gt, video_of_image),
        )
        confidence = track_means(detections.confidence, predicted.of_row)
        pairs = pair_tracks(detections, predicted, gt, true, class_count)
        claims = [match_tracks(pairs, confidence, len(true), each) for each in THRESHOLDS]
        return cls(detections, gt, predicted, true, confidence, pairs, claims)

    @property
    def matched_gt(self) -> Ints:
        """(predicted tracks,): the true track that each claims at the shown threshold, or NONE."""
        return self.claims[SHOWN]

    @lazy
    def missed(self) -> Ints:
        """The true tracks that nothing claims at the shown threshold, rising."""
        return np.setdiff1d(np.arange(len(self.true)), self.matched_gt)

    @lazy
    def switches(self) -> dict[int, Switch]:
        """By false predicted track: where it first passes to another object, if it does."""
        found = find_switches(self.detections, self.predicted, self.gt, self.true, self.pairs)
        return {track: each for track, each in found.items() if self.matched_gt[track] == NONE}

    @lazy
    def predicted_overlap(self) -> Floats:
        """(predicted tracks,): each one's overlap with the track that it claims, else its best."""
        return self._overlap_by(self.pairs.predicted, len(self.predicted))

    @lazy
    def gt_overlap(self) -> Floats:
        """(true tracks,): each one's overlap with the track that claims it, else its best."""
        return self._overlap_by(self.pairs.true, len(self.true))

    def _overlap_by(self, track_of_pair: Ints, track_count: int) -> Floats:
        overlap = np.zeros(track_count)
        np.maximum.at(overlap, track_of_pair, self.pairs.overlap)
        is_claim = self.matched_gt[self.pairs.predicted] == self.pairs.true
        overlap[track_of_pair[is_claim]] = self.pairs.overlap[is_claim]
        return overlap


def middle_rows(tracks: Tracks, image: Ints) -> Ints:
    """(tracks,): the row of the box nearest each track's mean frame. `image` is (boxes,)."""
    middle = track_means(image.astype(np.float64), tracks.of_row)
    distance = np.abs(image - middle[tracks.of_row])
    return best_of_groups(tracks.of_row, -distance)
