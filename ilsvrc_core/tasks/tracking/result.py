"""The result of scoring tracks: ILSVRC's AP over whole tracks, at three overlap thresholds."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.outcome_table import OutcomeTable, Query
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_TRACKS
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.frame_pairs import FramePairs, TrackedBoxes
from ilsvrc_core.metrics.precision import Curve, Ranked, mean_of_scored, rank_by_class
from ilsvrc_core.metrics.resampling import Resampler, RowOutcomes
from ilsvrc_core.metrics.tracks import THRESHOLDS
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.tracking.event_marks import scene_with_events, timeline_with_events
from ilsvrc_core.tasks.tracking.events import IdentityEvents, with_events
from ilsvrc_core.tasks.tracking.matches import SHOWN, TrackMatches, middle_rows
from ilsvrc_core.tasks.tracking.outcome_table import track_outcome_table
from ilsvrc_core.tasks.tracking.scene import with_track_outcomes


def score_tracks(detections: Objects, dataset: Dataset) -> "TrackResult | DetectionResult":
    """Score whole tracks, or the boxes frame by frame if the ground truth has no track ids."""
    try:
        return TrackResult(detections, dataset, dataset.load(GT_TRACKS))
    except MissingGroundTruthError as missing:
        frames = DetectionResult(detections, dataset)
        frames.metrics = {f"frame_{key}": value for key, value in frames.metrics.items()}
        frames.missing_gt = frames.missing_gt or (
            f"Tracking mAP needs ground-truth track ids, which only the XML files have. {missing}"
        )
        return frames


class TrackResult(ResultWithConfidences):
    """Predicted tracks matched to ground-truth tracks at overlaps of 0.25, 0.5 and 0.75."""

    class_score_title = "AP"
    detections: Objects
    gt: Objects

    def __init__(self, detections: Objects, dataset: Dataset, gt: Objects) -> None:
        videos, class_count = dataset.images.videos, len(dataset.classes)
        assert videos is not None
        self.dataset, self.detections, self.gt = dataset, detections, gt
        self.matches = matches = TrackMatches.of(detections, gt, videos.of_image, class_count)
        predicted, gt_tracks = matches.predicted, matches.gt_tracks
        every_track = np.ones(len(predicted), bool)
        ranking = rank_by_class(
            predicted.label, matches.confidence, predicted.video, every_track, class_count
        )
        self.rankings = [
            Ranked(ranking, matched_gt != NONE, predicted.video, gt_tracks.video, gt_tracks.label)
            for matched_gt in matches.matched_gt_at
        ]
        by_threshold = [ranked.precisions() for ranked in self.rankings]
        self.class_scores = np.mean(by_threshold, axis=0)
        self.metrics = {"map": mean_of_scored(self.class_scores)}
        for threshold, precisions in zip(THRESHOLDS, by_threshold, strict=True):
            self.metrics[f"map_{threshold * 100:.0f}"] = mean_of_scored(precisions)

    @property
    def ranking_confidence(self) -> Floats:
        """(detections,): the mean confidence of each box's track, so no threshold splits one."""
        return self.matches.confidence[self.matches.predicted.of_row]

    def _with_only(self, kept: Ints) -> Self:
        return type(self)(self.detections.take(kept), self.dataset, self.gt)

    @lazy
    def frames(self) -> DetectionResult:
        """The boxes scored frame by frame as video detections, each with its own confidence."""
        return DetectionResult(self.detections, self.dataset, gt=self.gt)

    @lazy
    def _shown_frames(self) -> DetectionResult:
        """The per-frame result that the player shows. Each box has its track's confidence.

        The outcome table also uses the track's confidence, so a threshold affects both alike.
        """
        rows = replace(self.detections, confidence=self.ranking_confidence)
        return DetectionResult(rows, self.dataset, gt=self.gt)

    @lazy
    def frame_pairs(self) -> FramePairs:
        """The overlapping boxes of each frame and class, for HOTA and CLEAR MOT."""
        videos, class_count = self.dataset.images.videos, len(self.dataset.classes)
        assert videos is not None
        sides = self.gt, self.detections
        return FramePairs.of(*(TrackedBoxes.of(e, videos.of_image, class_count) for e in sides))

    @lazy
    def clear(self) -> ClearMatches:
        """The boxes that CLEAR MOT matches."""
        return ClearMatches.of(self.frame_pairs)

    @lazy
    def events(self) -> IdentityEvents:
        """The identity switches and fragmentations that CLEAR MOT counts."""
        return IdentityEvents.of(self.frame_pairs, self.clear, self.detections, self.gt)

    def comparable_scores(self) -> list[ComparableScore]:
        return [ComparableScore("track_map", "Tracking mAP", self.metrics["map"], ".3f")]

    def curve(self, label: int) -> Curve | None:
        ranked = self.rankings[SHOWN]
        tracks, positives = ranked.ranking[label], ranked.positives[label]
        if not positives:
            return None
        return Curve.of(ranked.correct[tracks], self.matches.confidence[tracks], positives)

    def video_scores(self) -> Floats:
        video_count = self.dataset.images.unit_count
        return np.mean([ranked.by_unit(video_count) for ranked in self.rankings], axis=0)

    def covered(self) -> Ints:
        return self._shown_frames.covered()

    def predicted_sample(self) -> Sample:
        return self.frames.predicted_sample()

    def gt_sample(self, dataset: Dataset) -> Sample:
        return self.frames.gt_sample(dataset)

    def failure_amounts(self, wanted: Query) -> Floats:
        # A query selects whole tracks. Without one, every frame's own failures count.
        return (
            super().failure_amounts(wanted)
            if wanted.terms
            else self._shown_frames.failure_amounts(wanted)
        )

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        return self._resampler(draws)

    @lazy
    def _resampler(self) -> Resampler:
        outcomes = [RowOutcomes(each.correct) for each in self.rankings]
        return Resampler(self.rankings[SHOWN], self.dataset.images.unit_count, outcomes)

    def gt_scores(self) -> GroundTruthScores:
        gt_tracks = self.matches.gt_tracks
        middle = self.gt.take(middle_rows(gt_tracks, self.gt.image))
        score = np.ones(len(gt_tracks))
        score[self.matches.missed] = 0
        return GroundTruthScores(
            "track", middle.image, gt_tracks.label, score, middle.boxes, spans_frames=True
        )

    def _build_outcome_table(self) -> OutcomeTable:
        table = track_outcome_table(self.matches, self.dataset)
        return with_events(table, self.events, self.detections, self.gt, self.dataset.images)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        frame = self._shown_frames.scene(image, min_confidence)
        frame = with_track_outcomes(frame, self.matches, self.dataset, min_confidence)
        return scene_with_events(frame, self.above(min_confidence).events, self.dataset.images)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        timeline = self._shown_frames.timeline(video, min_confidence)
        events = self.above(min_confidence).events
        return timeline and timeline_with_events(timeline, events, self.dataset.images)
