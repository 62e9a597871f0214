"""The result of scoring relation predictions: their matches and their metrics."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.outcome_table import (
    OutcomeTable,
    predictions_then_misses,
)
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores
from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.formats.vidvrd import GT_RELATIONS, GroundTruthRelations, Spans
from ilsvrc_core.metrics.precision import Curve, Ranked, rank_by_class
from ilsvrc_core.metrics.resampling import Resampler
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Floats, Ints, ratio
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.matches import OUTCOMES
from ilsvrc_core.tasks.relations.rows import Relations, image_of_frame
from ilsvrc_core.tasks.relations.scene import RelationScenes
from ilsvrc_core.tasks.relations.scoring import match_relations, relation_metrics


class RelationResult(ResultWithConfidences):
    """Scored relations. Each predicate is a class, whose AP is pooled over all videos.

    The official mAP is a mean over videos, and does not use these class APs.
    """

    class_score_title = "AP"
    detections: Relations
    gt: GroundTruthRelations

    def __init__(self, rows: Relations, dataset: Dataset) -> None:
        self.detections, self.gt, self.dataset = rows, dataset.load(GT_RELATIONS), dataset
        self.matches = match_relations(rows, self.gt, dataset)
        self.metrics = relation_metrics(self.matches, self.dataset.images.unit_count)
        self.class_scores = self.by_predicate.precisions()

    @lazy
    def known_label(self) -> Ints:
        """(rows,): each prediction's predicate index, or NONE if it is not in the dataset."""
        label = self.detections.label
        return np.where(label < len(self.dataset.classes), label, NONE)

    @lazy
    def by_video(self) -> Ranked:
        """Each video's predictions, ranked by descending confidence."""
        return self.matches.by_video(self.dataset.images.unit_count)

    @lazy
    def by_predicate(self) -> Ranked:
        """Each predicate's predictions, ranked by descending confidence."""
        rows, label, class_count = self.detections, self.known_label, len(self.dataset.classes)
        ranking = rank_by_class(
            label.clip(0), rows.confidence, rows.video, label != NONE, class_count
        )
        return replace(self.by_video, ranking=ranking, gt_label=self.gt.label)

    @property
    def ranking_confidence(self) -> Floats:
        return self.detections.confidence

    def _with_only(self, kept: Ints) -> Self:
        subset = fresh_copy(self)
        subset.matches, subset._latest_above = self.matches.take(kept), None
        subset.detections = subset.matches.rows
        return subset

    def comparable_scores(self) -> list[ComparableScore]:
        return [ComparableScore("map", "mAP", self.metrics["map"], ".3f")]

    def curve(self, label: int) -> Curve | None:
        ranked = self.by_predicate
        rows, positives = ranked.ranking[label], ranked.positives[label]
        if not positives:
            return None
        return Curve.of(ranked.correct[rows], self.detections.confidence[rows], positives)

    def video_scores(self) -> Floats:
        return self.by_video.precisions()

    def covered(self) -> Ints:
        rows, count = self.detections, len(self.dataset.images) + 1
        first = image_of_frame(rows, rows.begin, self.dataset)
        last = np.maximum(image_of_frame(rows, rows.end - 1, self.dataset), first)
        change = np.bincount(first, minlength=count) - np.bincount(last + 1, minlength=count)
        return np.flatnonzero(np.cumsum(change))

    def _middle_images(self, spans: Spans) -> Ints:
        """Return the image that shows each span: its middle frame, or its first frame.

        The first frame is used if it has an image file and the middle frame has none.
        """
        first = image_of_frame(spans, spans.begin, self.dataset)
        middle = image_of_frame(spans, (spans.begin + spans.end - 1) // 2, self.dataset)
        has_image_file = self.dataset.image_files.present
        return np.where(~has_image_file[middle] & has_image_file[first], first, middle)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        precisions = self.video_scores()
        is_scored = ~np.isnan(precisions)
        overall = ratio(precisions[is_scored] @ draws[is_scored], draws[is_scored].sum(axis=0))
        return overall, self._resampler(draws)[1]

    @lazy
    def _resampler(self) -> Resampler:
        return Resampler(self.by_predicate, self.dataset.images.unit_count)

    def gt_scores(self) -> GroundTruthScores:
        image, found = self._middle_images(self.gt), self.matches.matched_prediction != NONE
        mark_id = len(self.detections) + np.arange(len(self.gt))
        boxes = Boxes.from_rows(self._scenes.boxes_around(mark_id, image, absent=0))
        return GroundTruthScores(
            "relation", image, self.gt.label, found * 1.0, boxes, spans_frames=True
        )

    def _build_outcome_table(self) -> OutcomeTable:
        rows, matches, scenes = self.detections, self.matches, self._scenes
        missed = self.gt.take(matches.missed)
        image = np.append(self._middle_images(rows), self._middle_images(missed))
        # Scenes number the predictions' marks first, and then the ground truth's.
        mark_id = np.append(np.arange(len(rows)), len(rows) + matches.missed)
        return predictions_then_misses(
            self.dataset,
            OUTCOMES,
            noun="relation",
            class_title="Predicate",
            spans_frames=True,
            outcome=np.where(matches.matched_gt == NONE, FALSE_POSITIVE, TRUE_POSITIVE),
            confidence=rows.confidence,
            line=rows.line,
            image=image,
            label=np.append(self.known_label, missed.label),
            overlap=np.append(matches.overlap.min(axis=1), np.full(len(missed), np.nan)),
            mark_id=mark_id,
            boxes=lambda items: scenes.boxes_around(mark_id[items], image[items], absent=np.nan),
            title=lambda item: scenes.title(int(mark_id[item])),
        )

    @lazy
    def _scenes(self) -> RelationScenes:
        return RelationScenes(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        return self._scenes.scene(image, min_confidence)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline:
        return self._scenes.timeline(video, min_confidence)
