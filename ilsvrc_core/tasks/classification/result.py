"""The result of classification or localization: top-1 and top-5 errors, overall and by class."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Self

import numpy as np

from ilsvrc_core.analysis.outcome_table import CLASS, OutcomeTable
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, Result, WrittenThreshold
from ilsvrc_core.analysis.table import Column, FilledColumn
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_BOXES, GT_LABELS
from ilsvrc_core.metrics.calibration import Reliability
from ilsvrc_core.metrics.classification import ClassMetrics
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, ratio
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.matches import FIRST, LATER, WRONG, match_labels
from ilsvrc_core.tasks.classification.outcome_table import classification_outcome_table
from ilsvrc_core.tasks.classification.rows import TOP_K, RankedLabels
from ilsvrc_core.tasks.classification.scoring import top_k_error
from ilsvrc_core.tasks.classification.thresholds import threshold_outcomes, written_threshold

if TYPE_CHECKING:
    from ilsvrc_core.drawing.scene import Scene


class ClassificationResult(Result):
    """The scores of up to five labels per image, and of their boxes if they have any."""

    class_score_pattern = ".1%"
    is_accuracy = True

    def __init__(self, ranked_labels: RankedLabels, dataset: Dataset) -> None:
        self.dataset, self.metrics = dataset, {}
        self.matches = matches = match_labels(ranked_labels, dataset)
        self.missing_gt = matches.missing_gt
        if matches.gt_label is not None:
            self.metrics["top1_error"] = top_k_error(matches.label_rank, 1)
            self.metrics["top5_error"] = top_k_error(matches.label_rank, 5)
        if matches.localization:
            self.metrics["loc_top1_error"] = top_k_error(matches.localization.rank, 1)
            self.metrics["loc_top5_error"] = top_k_error(matches.localization.rank, 5)
        # Evaluation servers use top-5, but it is meaningless with one label per image or five
        # classes.
        has_several = len(ranked_labels) and ranked_labels.count.max() > 1
        is_top5 = dataset.has_server and has_several
        self._headline_by(TOP_K if is_top5 and self.top5_can_fail else 1)

    @property
    def top5_can_fail(self) -> bool:
        """Whether five predictions can all be wrong, so that top-5 metrics mean something."""
        return len(self.dataset.classes) > TOP_K or self.matches.localization is not None

    @property
    def trivial_metrics(self) -> tuple[str, ...]:
        return () if self.top5_can_fail or self.top_k == TOP_K else ("top5_error",)

    def _headline_by(self, top_k: int) -> None:
        self.top_k = top_k
        """How many of an image's predicted labels count for the main metric and class scores."""
        measure = "loc accuracy" if self.matches.localization else "accuracy"
        self.class_score_title = f"Top-{top_k} {measure}"
        self.class_scores = np.full(len(self.dataset.classes), np.nan)
        if self.matches.gt_label is not None:
            self.class_scores = self._share_by_class(self.is_hit)

    def by_top1(self) -> Self | None:
        if self.top_k == 1:
            return None
        other = copy.copy(self)
        other._headline_by(1)
        return other

    @property
    def is_hit(self) -> Flags:
        """(images,): whether the image is correct within its first `top_k` predictions."""
        return self.matches.outcome == FIRST if self.top_k == 1 else self.matches.is_right

    def weakest_first(self) -> Ints:
        """Sort the classes by score. Top-1 accuracy breaks ties, which are common in top-5."""
        if self.matches.gt_label is None:
            return super().weakest_first()
        return np.lexsort((self._share_by_class(self.matches.label_rank == 0), self.class_scores))

    def _share_by_class(self, is_correct: Flags) -> Floats:
        """Return (classes,): the fraction of each class's scored images that are correct."""
        label, is_scored = np.asarray(self.matches.gt_label), self.matches.is_scored
        correct, scored = (
            np.bincount(label[each], minlength=len(self.dataset.classes))
            for each in (is_correct & is_scored, is_scored)
        )
        return ratio(correct, scored)

    @lazy
    def top1_metrics(self) -> ClassMetrics | None:
        """Each class's precision, recall and F1 by top-1 labels. None without ground truth."""
        if (gt := self.matches.gt_label) is None:
            return None
        scored = self.matches.label_rank != NONE
        return ClassMetrics.of(gt[scored], self.matches.top1[scored], len(self.dataset.classes))

    def class_metrics(self) -> list[FilledColumn]:
        if (metrics := self.top1_metrics) is None:
            return []
        return [
            (Column("precision", "Precision", ".1%"), metrics.precision.tolist()),
            (Column("recall", "Recall", ".1%"), metrics.recall.tolist()),
            (Column("f1", "F1", ".3f"), metrics.f1.tolist()),
        ]

    def thresholded(self) -> tuple[OutcomeTable, str] | None:
        if self.matches.localization:
            return None
        return threshold_outcomes(self.matches, self.dataset.classes)

    def written_threshold(self, threshold: float) -> WrittenThreshold | None:
        return written_threshold(self.matches, threshold)

    @property
    def merged_outcomes(self) -> Mapping[int, int]:
        return {} if self.top5_can_fail else {LATER: WRONG}

    def comparable_scores(self) -> list[ComparableScore]:
        accuracies = (
            ("top1_accuracy", "Top-1 accuracy", "top1_error"),
            ("loc_top5_accuracy", "Top-5 localization accuracy", "loc_top5_error"),
        )
        return [
            ComparableScore(key, title, 1 - self.metrics[error], ".1%")
            for key, title, error in accuracies
            if error in self.metrics
        ]

    def gt_scores(self) -> GroundTruthScores:
        score = np.where(self.matches.is_scored, self.is_hit, np.nan)
        label = self.outcome_table.facets[CLASS].codes
        return GroundTruthScores("image", np.arange(len(score)), label, score, is_of_images=True)

    def reliability(self) -> Reliability | None:
        confidence, counted = self.matches.top1_confidence, self.matches.has_probability
        if confidence is None or not counted.any():
            return None
        return Reliability.of(confidence[counted], self.matches.label_rank[counted] == 0)

    def in_counts(self) -> str:
        rank = self.matches.rank[self.matches.rank != NONE]
        if not len(rank):
            return ""
        first, in_five = np.count_nonzero(rank == 0), np.count_nonzero(rank < TOP_K)
        has_lower_ranks = self.matches.ranked_labels.count.max() > 1
        return f"{first:,} of {len(rank):,} top-1 correct" + when(
            has_lower_ranks and self.top5_can_fail, f", {in_five:,} in the top 5"
        )

    def covered(self) -> Ints:
        return self.matches.ranked_labels.image

    def predicted_sample(self) -> Sample:
        """Return each image's top-1 prediction."""
        rows, first = self.matches.ranked_labels, (slice(None), 0)
        confidence = None if rows.confidence is None else rows.confidence[first]
        return Sample(
            rows.image, rows.label[first], rows.boxes and rows.boxes.take(first), confidence
        )

    def gt_sample(self, dataset: Dataset) -> Sample:
        labels, boxes = dataset.load(GT_LABELS), None
        with suppress(MissingGroundTruthError):
            boxes = self.matches.ranked_labels.boxes and dataset.load(GT_BOXES).boxes
        return Sample(np.arange(len(labels)), labels, boxes)

    def _build_outcome_table(self) -> OutcomeTable:
        return classification_outcome_table(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> "Scene":
        from ilsvrc_core.tasks.classification.scene import classification_scene

        return classification_scene(self.matches, self.dataset, image)
