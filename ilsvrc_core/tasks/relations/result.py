"""The result of scoring relation predictions: their matches and their metrics."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.facets import Facet, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    IOU,
    OUTCOME,
    OutcomeTable,
    video_facet,
)
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores
from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.formats.vidvrd import GT_RELATIONS, GroundTruthRelations, Spans
from ilsvrc_core.metrics.precision import Curve, Ranked, rank_by_class
from ilsvrc_core.metrics.resampling import Resampler
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Floats, Ints, ratio
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.matches import OUTCOMES
from ilsvrc_core.tasks.relations.rows import Relations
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
        assert dataset.images.videos is not None
        self.dataset, self._videos = dataset, dataset.images.videos
        self.detections, self.gt = rows, dataset.load(GT_RELATIONS)
        self.matches = match_relations(rows, self.gt, dataset)
        self.metrics = relation_metrics(self.matches, len(self._videos.names))
        self.class_scores = self.by_predicate.precisions()

    @lazy
    def known_label(self) -> Ints:
        """(rows,): each prediction's predicate index, or NONE if it is not in the dataset."""
        label = self.detections.label
        return np.where(label < len(self.dataset.classes), label, NONE)

    @lazy
    def by_video(self) -> Ranked:
        """Each video's predictions, ranked by descending confidence."""
        return self.matches.by_video(len(self._videos.names))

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
        return (
            Curve.of(ranked.correct[rows], self.detections.confidence[rows], positives)
            if positives
            else None
        )

    def video_scores(self) -> Floats:
        return self.by_video.precisions()

    def covered(self) -> Ints:
        first, end = (
            self._frame_of(self.detections, each)
            for each in (self.detections.begin, self.detections.end - 1)
        )
        count = len(self.dataset.images) + 1
        return np.flatnonzero(
            np.cumsum(
                np.bincount(first, minlength=count)
                - np.bincount(np.maximum(end, first) + 1, minlength=count)
            )
        )

    def _frame_of(self, spans: Spans, frame: Ints) -> Ints:
        """Return the image index of `frame` in each span's video, clamped to the video."""
        return spans.image + frame.clip(0, self._videos.lengths[spans.video] - 1)

    def _middle_images(self, spans: Spans) -> Ints:
        """Return the image that shows each span: its middle frame, or its first frame.

        The first frame is used if it has an image file and the middle frame has none.
        """
        middle, first = (
            self._frame_of(spans, e) for e in ((spans.begin + spans.end - 1) // 2, spans.begin)
        )
        has_image_file = self.dataset.image_files.present
        return np.where(~has_image_file[middle] & has_image_file[first], first, middle)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        precisions = self.video_scores()
        is_scored = ~np.isnan(precisions)
        overall = ratio(precisions[is_scored] @ draws[is_scored], draws[is_scored].sum(axis=0))
        return overall, self._resampler(draws)[1]

    @lazy
    def _resampler(self) -> Resampler:
        return Resampler(self.by_predicate, len(self._videos.names))

    def gt_scores(self) -> GroundTruthScores:
        image, found = self._middle_images(self.gt), self.matches.matched_prediction != NONE
        boxes = [
            self._scenes.box_around(row, each, is_gt=True) or (0, 0, 0, 0)
            for row, each in enumerate(image)
        ]
        return GroundTruthScores(
            "relation",
            image,
            self.gt.label,
            found * 1.0,
            Boxes.from_rows(boxes),
            spans_frames=True,
        )

    def _build_outcome_table(self) -> OutcomeTable:
        rows, matches, missed = self.detections, self.matches, self.matches.missed
        gt, none = self.gt.take(missed), np.full(len(missed), np.nan)
        image = np.append(self._middle_images(rows), self._middle_images(gt))
        outcome = np.append(
            np.where(matches.matched_gt == NONE, FALSE_POSITIVE, TRUE_POSITIVE),
            np.full(len(missed), MISSED),
        )

        def title(item: int) -> str:
            is_gt = item >= len(rows)
            row = missed[item - len(rows)] if is_gt else item
            return " ".join(self._scenes.words(row, is_gt=is_gt))

        def box(item: int) -> Corners | None:
            is_gt = item >= len(rows)
            return self._scenes.box_around(
                missed[item - len(rows)] if is_gt else item, image[item], is_gt=is_gt
            )

        return OutcomeTable(
            noun="relation",
            spans_frames=True,
            image=image,
            # Scenes number the predictions' marks first, and then the ground truth's.
            mark_id=np.append(np.arange(len(rows)), len(rows) + missed),
            facets={
                CLASS: Facet.of_names(
                    "Predicate",
                    self.dataset.classes.names,
                    np.append(self.known_label, gt.label),
                ),
                OUTCOME: outcome_facet(OUTCOMES, outcome),
                **video_facet(self.dataset.images, image),
            },
            measures={
                CONFIDENCE: np.append(rows.confidence, none),
                IOU: np.append(matches.overlap.min(axis=1), none),
            },
            line=np.append(rows.line, np.zeros(len(missed), np.int32)),
            boxes=lambda items: np.reshape([box(e) or [np.nan] * 4 for e in items], (-1, 4)),
            title=title,
        )

    @lazy
    def _scenes(self) -> RelationScenes:
        return RelationScenes(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        return self._scenes.scene(image, min_confidence)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline:
        return self._scenes.timeline(video, min_confidence)
