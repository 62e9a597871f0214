"""The result of a relation submission: its claims, and the figures that follow from them."""

from dataclasses import replace
from typing import Self

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.layouts.vidvrd import TRUE_RELATIONS, Spans, TrueRelations
from ilsvrc_core.metrics.boxes import Boxes, Corners
from ilsvrc_core.metrics.precision import Curve, Ranked, rank_by_class
from ilsvrc_core.metrics.resampling import Resampler
from ilsvrc_core.model.facets import Facet, outcome_facet
from ilsvrc_core.model.ledger import CLASS, CONFIDENCE, IOU, OUTCOME, Ledger, snippet_facet
from ilsvrc_core.model.result import ComparableScore, TruthScores
from ilsvrc_core.model.scene import Scene, Timeline
from ilsvrc_core.support.arrays import NONE, Floats, Ints, ratio
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.confidence_cut import CuttableResult
from ilsvrc_core.tasks.detection.matches import CORRECT, FALSE, MISSED, OUTCOMES
from ilsvrc_core.tasks.relations.rows import Relations
from ilsvrc_core.tasks.relations.scene import RelationScenes
from ilsvrc_core.tasks.relations.scoring import match_relations, relation_metrics


class RelationResult(CuttableResult):
    """Its classes are the predicates, whose APs pool all videos and are no part of the score."""

    class_score_title = "AP"
    detections: Relations
    truth: TrueRelations

    def __init__(self, rows: Relations, dataset: Dataset) -> None:
        assert dataset.images.snippets is not None
        self.dataset, self._snippets = dataset, dataset.images.snippets
        self.detections, self.truth = rows, dataset.load(TRUE_RELATIONS)
        self.claims = match_relations(rows, self.truth, dataset)
        self.metrics = relation_metrics(self.claims, len(self._snippets.names))
        self.class_scores = self.by_predicate.precisions()

    @lazy
    def known_label(self) -> Ints:
        """(rows,): each one's predicate, or NONE if the kit lacks it."""
        label = self.detections.label
        return np.where(label < len(self.dataset.classes), label, NONE)

    @lazy
    def by_video(self) -> Ranked:
        """Each video's rows by falling score."""
        return self.claims.by_video(len(self._snippets.names))

    @lazy
    def by_predicate(self) -> Ranked:
        """Each predicate's rows by falling score."""
        rows, label, class_count = self.detections, self.known_label, len(self.dataset.classes)
        ranking = rank_by_class(
            label.clip(0), rows.confidence, rows.video, label != NONE, class_count
        )
        return replace(self.by_video, ranking=ranking, true_label=self.truth.label)

    @property
    def ranking_confidence(self) -> Floats:
        return self.detections.confidence

    def _with_only(self, kept: Ints) -> Self:
        cut = fresh_copy(self)
        cut.claims, cut._latest_cut = self.claims.take(kept), None
        cut.detections = cut.claims.rows
        return cut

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

    def snippet_scores(self) -> Floats:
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
        """The image of a frame of each span's video, or of the nearest that it has."""
        return spans.image + frame.clip(0, self._snippets.lengths[spans.video] - 1)

    def _middle_images(self, spans: Spans) -> Ints:
        """Where each is shown: in its middle, or else where its video's pictures end."""
        middle, first = (
            self._frame_of(spans, e) for e in ((spans.begin + spans.end - 1) // 2, spans.begin)
        )
        is_pictured = self.dataset.pictures.present
        return np.where(~is_pictured[middle] & is_pictured[first], first, middle)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        precisions = self.snippet_scores()
        is_scored = ~np.isnan(precisions)
        overall = ratio(precisions[is_scored] @ draws[is_scored], draws[is_scored].sum(axis=0))
        return overall, self._resampler(draws)[1]

    @lazy
    def _resampler(self) -> Resampler:
        return Resampler(self.by_predicate, len(self._snippets.names))

    def truth_scores(self) -> TruthScores:
        image, found = self._middle_images(self.truth), self.claims.claimer != NONE
        boxes = [
            self._scenes.box_around(row, each, is_truth=True) or (0, 0, 0, 0)
            for row, each in enumerate(image)
        ]
        return TruthScores(
            "relation",
            image,
            self.truth.label,
            found * 1.0,
            Boxes.from_rows(boxes),
            spans_frames=True,
        )

    def _build_ledger(self) -> Ledger:
        rows, claims, missed = self.detections, self.claims, self.claims.missed
        truth, none = self.truth.take(missed), np.full(len(missed), np.nan)
        image = np.append(self._middle_images(rows), self._middle_images(truth))
        outcome = np.append(
            np.where(claims.claimed == NONE, FALSE, CORRECT), np.full(len(missed), MISSED)
        )

        def title(item: int) -> str:
            is_truth = item >= len(rows)
            row = missed[item - len(rows)] if is_truth else item
            return " ".join(self._scenes.words(row, is_truth=is_truth))

        def box(item: int) -> Corners | None:
            is_truth = item >= len(rows)
            return self._scenes.box_around(
                missed[item - len(rows)] if is_truth else item, image[item], is_truth=is_truth
            )

        return Ledger(
            noun="relation",
            spans_frames=True,
            image=image,
            # Scenes number their marks by row, and then by true relation.
            mark_id=np.append(np.arange(len(rows)), len(rows) + missed),
            facets={
                CLASS: Facet.of_names(
                    "Predicate",
                    self.dataset.classes.names,
                    np.append(self.known_label, truth.label),
                ),
                OUTCOME: outcome_facet(OUTCOMES, outcome),
                **snippet_facet(self.dataset.images, image),
            },
            measures={
                CONFIDENCE: np.append(rows.confidence, none),
                IOU: np.append(claims.overlap.min(axis=1), none),
            },
            line=np.append(rows.line, np.zeros(len(missed), np.int32)),
            boxes=lambda items: np.reshape([box(e) or [np.nan] * 4 for e in items], (-1, 4)),
            title=title,
        )

    @lazy
    def _scenes(self) -> RelationScenes:
        return RelationScenes(self.claims, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        return self._scenes.scene(image, min_confidence)

    def timeline(self, snippet: int, min_confidence: float = -np.inf) -> Timeline:
        return self._scenes.timeline(snippet, min_confidence)
