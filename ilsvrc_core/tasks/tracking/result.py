"""The result of a track submission: its AP over whole tracks, at three thresholds of overlap."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import TRUE_TRACKS
from ilsvrc_core.metrics.boxes import Detections, TrueBoxes
from ilsvrc_core.metrics.precision import Curve, Ranked, mean_of_scored, rank_by_class
from ilsvrc_core.metrics.resampling import Resampler, Verdicts
from ilsvrc_core.metrics.tracks import THRESHOLDS
from ilsvrc_core.model.ledger import Ledger, Query
from ilsvrc_core.model.profile import Sample
from ilsvrc_core.model.result import ComparableScore, TruthScores
from ilsvrc_core.model.scene import Scene, Timeline
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.detection.confidence_cut import CuttableResult
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.tracking.ledger import track_ledger
from ilsvrc_core.tasks.tracking.matches import SHOWN, TrackMatches, middle_rows
from ilsvrc_core.tasks.tracking.scene import with_track_outcomes


def score_tracks(detections: Detections, dataset: Dataset) -> "TrackResult | DetectionResult":
    """Score whole tracks; or, if the truth has no track ids, the boxes frame by frame."""
    try:
        return TrackResult(detections, dataset, dataset.load(TRUE_TRACKS))
    except MissingTruthError as missing:
        frames = DetectionResult(detections, dataset)
        frames.metrics = {f"frame_{key}": value for key, value in frames.metrics.items()}
        frames.missing_truth = frames.missing_truth or (
            f"The tracking score needs true track ids, which only the XML files have. {missing}"
        )
        return frames


class TrackResult(CuttableResult):
    """Predicted tracks matched to true tracks, at each of the three thresholds of overlap."""

    class_score_title = "AP"
    detections: Detections
    truth: TrueBoxes

    def __init__(self, detections: Detections, dataset: Dataset, truth: TrueBoxes) -> None:
        snippets, class_count = dataset.images.snippets, len(dataset.classes)
        assert snippets is not None
        self.dataset, self.detections, self.truth = dataset, detections, truth
        self._snippet_count = len(snippets.names)
        self.matches = matches = TrackMatches.of(detections, truth, snippets.of_image, class_count)
        predicted, true = matches.predicted, matches.true
        every_track = np.ones(len(predicted), bool)
        ranking = rank_by_class(
            predicted.label, matches.confidence, predicted.snippet, every_track, class_count
        )
        self.rankings = [
            Ranked(ranking, claimed != NONE, predicted.snippet, true.snippet, true.label)
            for claimed in matches.claims
        ]
        by_threshold = [ranked.precisions() for ranked in self.rankings]
        self.class_scores = np.mean(by_threshold, axis=0)
        self.metrics = {"map": mean_of_scored(self.class_scores)}
        for threshold, precisions in zip(THRESHOLDS, by_threshold, strict=True):
            self.metrics[f"map_{threshold * 100:.0f}"] = mean_of_scored(precisions)

    @property
    def ranking_confidence(self) -> Floats:
        """(detections,): the mean confidence of each row's track. A cut never splits a track."""
        return self.matches.confidence[self.matches.predicted.of_row]

    def _with_only(self, kept: Ints) -> Self:
        return type(self)(self.detections.take(kept), self.dataset, self.truth)

    @lazy
    def frames(self) -> DetectionResult:
        """The same boxes scored frame by frame as a vid file, each by its own confidence."""
        return DetectionResult(self.detections, self.dataset, self.truth)

    @lazy
    def _shown_frames(self) -> DetectionResult:
        """What the player shows. Boxes have their track's confidence, as the ledger's items do."""
        rows = replace(self.detections, confidence=self.ranking_confidence)
        return DetectionResult(rows, self.dataset, self.truth)

    def comparable_scores(self) -> list[ComparableScore]:
        return [ComparableScore("track_map", "Tracking mAP", self.metrics["map"], ".3f")]

    def curve(self, label: int) -> Curve | None:
        ranked = self.rankings[SHOWN]
        tracks, positives = ranked.ranking[label], ranked.positives[label]
        if not positives:
            return None
        return Curve.of(ranked.correct[tracks], self.matches.confidence[tracks], positives)

    def snippet_scores(self) -> Floats:
        return np.mean([ranked.by_unit(self._snippet_count) for ranked in self.rankings], axis=0)

    def covered(self) -> Ints:
        return self._shown_frames.covered()

    def predicted_sample(self) -> Sample:
        return self.frames.predicted_sample()

    def true_sample(self, dataset: Dataset) -> Sample:
        return self.frames.true_sample(dataset)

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
        verdicts = [Verdicts(each.correct) for each in self.rankings]
        return Resampler(self.rankings[SHOWN], self._snippet_count, verdicts)

    def truth_scores(self) -> TruthScores:
        true = self.matches.true
        middle = self.truth.take(middle_rows(true, self.truth.image))
        score = np.ones(len(true))
        score[self.matches.missed] = 0
        return TruthScores(
            "track", middle.image, true.label, score, middle.boxes, spans_frames=True
        )

    def _build_ledger(self) -> Ledger:
        return track_ledger(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        frame = self._shown_frames.scene(image, min_confidence)
        return with_track_outcomes(frame, self.matches, self.dataset, min_confidence)

    def timeline(self, snippet: int, min_confidence: float = -np.inf) -> Timeline | None:
        return self._shown_frames.timeline(snippet, min_confidence)
