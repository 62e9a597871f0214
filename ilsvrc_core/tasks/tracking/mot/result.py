"""The result of scoring a tracker by MOTChallenge's rules."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.outcome_table import OUTCOME, OutcomeTable, Query, predictions_then_misses
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, annotated_size
from ilsvrc_core.analysis.table import Column, FilledColumn
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.drawing.layers.boxes import BoxLayer
from ilsvrc_core.drawing.scene import LONGEST_BLANK_SIDE, USUAL_BLANK_SIZE, Scene, Timeline
from ilsvrc_core.formats.mot.ground_truth import GT_MOT
from ilsvrc_core.formats.mot.rows import MotObjects
from ilsvrc_core.metrics.mot import MotSums
from ilsvrc_core.metrics.precision import Curve
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, IGNORED, MISSED, TRUE_POSITIVE, UNSCORED
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.matches import OUTCOMES
from ilsvrc_core.tasks.detection.timeline import timeline_of_boxes
from ilsvrc_core.tasks.tracking.event_marks import scene_with_events, timeline_with_events
from ilsvrc_core.tasks.tracking.events import FRAGMENTATION, SWITCH, with_events
from ilsvrc_core.tasks.tracking.mot.matches import MotMatches
from ilsvrc_core.tasks.tracking.mot.scene import frame_marks
from ilsvrc_core.tasks.tracking.titles import MOT_METRICS

_MOST_LANES = 2000
_THRESHOLD_MEANING = (
    "These counts keep the matches that all the boxes give. A file without the dropped boxes is "
    "matched again, and may have a few more true positives."
)


class MotResult(ResultWithConfidences):
    """HOTA, CLEAR MOT and IDF1 of the sequences that have a file. Outcomes are those of CLEAR."""

    class_score_title = "HOTA"
    is_ranking = False
    detections: MotObjects
    gt: MotObjects

    def __init__(self, rows: MotObjects, dataset: Dataset, protocol: str) -> None:
        videos = dataset.images.videos
        assert videos is not None
        self.dataset, self._videos, self._protocol = dataset, videos, protocol
        self._is_covered = np.isin(videos.of_image, rows.videos_with_file)
        if dataset.kept is not None:
            self._is_covered &= dataset.kept
        # Many trackers give every box the same confidence, which says nothing.
        self.has_confidences = bool(len(rows) and np.ptp(rows.confidence) > 0)
        if not self.has_confidences:
            rows = replace(rows, confidence=np.full(len(rows), np.nan))
        try:
            gt = dataset.load(GT_MOT)
            self.gt = gt.where(self._is_covered[gt.image])
        except MissingGroundTruthError as missing:
            none = rows.take(slice(0))
            self.gt = replace(none, is_flagged=np.empty(0, bool), mot_class=np.empty(0))
            self.missing_gt = str(missing)
        if not self.missing_gt and not self._is_covered.any():
            self.missing_gt = "No sequence that is to be scored has a file."
        self._match(rows)
        if not self.missing_gt and not self.matches.is_scored.any():
            self.missing_gt = (
                "The ground truth has no box of class 1 whose flag says that it counts."
            )
        self._mark_ids: Ints = np.arange(len(rows) + len(self.gt))
        scores = {} if self.missing_gt else self.sums.combined()
        self.metrics = {each.key: scores[each.key] for each in MOT_METRICS if scores}
        self.class_scores = np.array([self.metrics.get("hota", np.nan)])

    def _match(self, rows: MotObjects) -> None:
        self.detections = rows
        self.matches = MotMatches.of(rows, self.gt, self._videos, self._protocol)

    @lazy
    def sums(self) -> MotSums:
        """The sums behind the metrics, for each video."""
        matches = self.matches
        return MotSums.of(
            matches.frames, matches.clear, matches.hota_matches, len(self._videos.names)
        )

    @property
    def ranking_confidence(self) -> Floats:
        return self.detections.confidence

    def above(self, min_confidence: float) -> Self:
        return super().above(min_confidence) if self.has_confidences else self

    def _with_only(self, kept: Ints) -> Self:
        above = fresh_copy(self)
        above._match(self.detections.take(kept))
        above._mark_ids = np.append(kept, self._mark_ids[len(self.detections) :])
        above._latest_above = None
        return above

    def thresholded(self) -> tuple[OutcomeTable, str] | None:
        return (self.outcome_table, _THRESHOLD_MEANING) if self.has_confidences else None

    def curve(self, label: int) -> Curve | None:
        outcome, positives = self.matches.outcome, len(self.matches.frames.gt)
        if not self.has_confidences or not positives:
            return None
        ranked = np.argsort(-self.detections.confidence, kind="stable")
        ranked = ranked[outcome[ranked] != IGNORED]
        return Curve.of(
            outcome[ranked] == TRUE_POSITIVE, self.ranking_confidence[ranked], positives
        )

    def comparable_scores(self) -> list[ComparableScore]:
        hota = ComparableScore("hota", "HOTA", float(self.class_scores[0]), ".3f")
        return [hota] if self.metrics else []

    @lazy
    def _by_video(self) -> dict[str, list[float | None]]:
        """Each metric of each video, or None for a video that is not scored."""
        metrics = self.sums.metrics()
        # TrackEval gives this only to a single sequence, not to the combined ones.
        metrics["mota"] = np.where(self.sums.gt_boxes, metrics["mota"], 0)
        is_scored = np.bincount(self._videos.of_image, self._is_covered).tolist()
        return {
            key: [e if scored else None for e, scored in zip(v.tolist(), is_scored, strict=True)]
            for key, v in metrics.items()
        }

    def video_scores(self) -> Floats | None:
        return np.array(self._by_video["hota"], np.float64) if self.metrics else None

    def video_metrics(self) -> list[FilledColumn]:
        if not self.metrics:
            return []
        return [
            (Column(e.key, e.title, e.pattern, is_minor=e.is_minor), self._by_video[e.key])
            for e in MOT_METRICS[1:]
        ]

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        hota = self.sums.added(draws).metrics()["hota"]
        return hota, hota[None]

    def covered(self) -> Ints:
        return np.flatnonzero(self._is_covered)

    def predicted_sample(self) -> Sample:
        rows = self.detections
        confidence = rows.confidence if self.has_confidences else None
        return Sample(rows.image, rows.label, rows.boxes, confidence)

    def gt_sample(self, dataset: Dataset) -> Sample:
        gt = dataset.load(GT_BOXES)
        return Sample(gt.image, gt.label, gt.boxes)

    def gt_scores(self) -> GroundTruthScores:
        # Every run lists the same boxes, even if it lacks some sequences.
        gt, matches = self.dataset.load(GT_MOT), self.matches
        score = np.full(len(gt), np.nan)
        score[self._is_covered[gt.image]] = np.where(matches.is_scored, ~matches.is_missed, np.nan)
        return GroundTruthScores("object", gt.image, gt.label, score, gt.boxes)

    @lazy
    def failures(self) -> Query:
        return Query().where(OUTCOME, [FALSE_POSITIVE, MISSED, SWITCH, FRAGMENTATION])

    @lazy
    def _outcome(self) -> Ints:
        outcome = self.matches.outcome
        return np.full_like(outcome, UNSCORED) if self.missing_gt else outcome

    def _build_outcome_table(self) -> OutcomeTable:
        matches, detections, gt = self.matches, self.detections, self.gt
        assert detections.track is not None and gt.track is not None
        missed = np.flatnonzero(matches.is_missed)
        table = predictions_then_misses(
            self.dataset,
            OUTCOMES,
            noun="object",
            outcome=self._outcome,
            confidence=detections.confidence,
            line=detections.line,
            image=np.append(detections.image, gt.image[missed]),
            label=np.append(detections.label, gt.label[missed]),
            overlap=np.append(matches.targets[1], matches.gt_overlap[missed]),
            mark_id=np.append(np.arange(len(detections)), len(detections) + missed),
            track=np.append(detections.track, gt.track[missed]),
        )
        return with_events(table, matches.events, detections, gt, self.dataset.images)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        shown, name = self.above(min_confidence), self.dataset.classes.names[0]
        is_scored = not self.missing_gt
        marks = frame_marks(shown.matches, image, name, shown._mark_ids, is_scored=is_scored)
        scene = Scene(image, self._frame_size(image), marks, [BoxLayer(marks)])
        return scene_with_events(scene, shown.matches.events, self.dataset.images)

    def _frame_size(self, image: int) -> tuple[int, int] | None:
        size = annotated_size(self.dataset, image)
        if size or self.dataset.image_files.present[image]:
            return size
        width, height = self._extents[self._videos.of_image[image]].tolist()
        return round(width), round(height)

    @lazy
    def _extents(self) -> Floats:
        """(videos, 2): a size that holds a video's boxes, so that its blank frames do not jump."""
        rows = self.gt if len(self.gt) else self.detections
        extents = np.zeros((len(self._videos.names), 2))
        corner = np.column_stack([rows.boxes.xmax, rows.boxes.ymax]) + 1
        np.maximum.at(extents, self._videos.of_image[rows.image], corner)
        return extents.clip(USUAL_BLANK_SIZE, LONGEST_BLANK_SIDE)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        shown = self.above(min_confidence)
        matches = shown.matches
        timeline = timeline_of_boxes(
            self._videos.images(video),
            self.dataset.classes.names,
            shown.detections,
            shown._outcome,
            self.gt.where(matches.is_scored),
            ~matches.is_missed[matches.is_scored],
            _MOST_LANES,
        )
        return timeline_with_events(timeline, matches.events, self.dataset.images)
