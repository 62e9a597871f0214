"""The result of a det or vid submission: its matches, and the AP that follows from them."""

from typing import Any, Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, annotated_size
from ilsvrc_core.data.objects import Detections, TrueBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, Part
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.metrics.matching import match_detections
from ilsvrc_core.metrics.overlap import required_overlap
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.precision import (
    Curve,
    Ranked,
    mean_of_scored,
    precision_from_ranks,
    rank_by_class,
    ranks_of_correct,
)
from ilsvrc_core.metrics.resampling import Resampler
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, is_among, looked_up
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.matches import (
    FALSE_POSITIVE,
    IGNORED,
    TRUE_POSITIVE,
    UNSCORED,
    Matches,
)
from ilsvrc_core.tasks.detection.outcome_table import detection_outcome_table
from ilsvrc_core.tasks.detection.scene import box_scene
from ilsvrc_core.tasks.detection.timeline import build_timeline


def _median(scores: Floats) -> float:
    """The mean of the middle one or two, or NaN. Unlike `np.median`, it does not warn of none."""
    low, high = (len(scores) - 1) // 2, len(scores) // 2
    return mean_of_scored(np.sort(scores)[low : high + 1])


class DetectionResult(ResultWithConfidences):
    """Detections matched to true boxes image by image: the dataset's, unless `gt` is given."""

    class_score_title = "AP"
    detections: Detections
    gt: TrueBoxes
    _gt_part: Part[Any] = GT_BOXES

    def __init__(
        self, detections: Detections, dataset: Dataset, gt: TrueBoxes | None = None
    ) -> None:
        self.dataset, self.metrics = dataset, {}
        try:
            gt = dataset.load(GT_BOXES) if gt is None else gt
        except MissingGroundTruthError as missing:
            self.missing_gt = str(missing)
            gt = TrueBoxes.none()
        self.detections, self.gt = detections, gt
        self.class_scores = np.full(len(dataset.classes), np.nan)
        if not self.missing_gt:
            self._score()

    def _score(self) -> None:
        self.class_scores = self._class_precisions()
        scored = self.class_scores[~np.isnan(self.class_scores)]
        self.metrics = {"map": mean_of_scored(scored), "median_ap": _median(scored)}

    @lazy
    def matches(self) -> Matches:
        """Which true box each detection claimed."""
        return self._match()

    def _match(self) -> Matches:
        detections, gt = self.detections, self.gt
        # A blacklisted (image, class) pair loses both its true boxes and its detections.
        is_counted = ~self._is_blacklisted(gt)
        threshold = np.where(is_counted, required_overlap(gt.boxes), np.inf)
        matched_gt = match_detections(detections, gt, threshold, len(self.dataset.classes))
        if self.missing_gt:
            outcome = np.full(len(detections), UNSCORED, np.int8)
        else:
            outcome = np.where(matched_gt == NONE, np.int8(FALSE_POSITIVE), np.int8(TRUE_POSITIVE))
            outcome[self._is_blacklisted(detections)] = IGNORED
        return Matches(detections, gt, matched_gt, outcome, is_counted)

    def _class_precisions(self) -> Floats:
        """(classes,): AP from the ranks of the correct detections, without building `ranked`."""
        outcome, class_count = self.matches.outcome, len(self.dataset.classes)
        ranks = ranks_of_correct(
            self.detections.label,
            self.detections.confidence,
            self.tie_break,
            outcome != IGNORED,
            outcome == TRUE_POSITIVE,
            class_count,
        )
        positives = np.bincount(self.gt.label[self.matches.is_counted], minlength=class_count)
        return np.array(list(map(precision_from_ranks, ranks, positives)))

    @property
    def gain_title(self) -> str:
        """What mending a cause of failure raises."""
        return "AP gain"

    @property
    def ranking_confidence(self) -> Floats:
        """(detections,): each row's own confidence."""
        return self.detections.confidence

    def _with_only(self, kept: Ints) -> Self:
        # A detection's claim depends only on the more confident ones, so none is matched again.
        cut = fresh_copy(self)
        cut.matches, cut._latest_above = self.matches.take(kept), None
        cut.detections = cut.matches.detections
        return cut

    def _is_blacklisted(self, rows: Detections | TrueBoxes) -> Flags:
        """(rows,): whether each row's class is blacklisted in its image."""
        blacklist, class_count = self.dataset.load(BLACKLIST), len(self.dataset.classes)
        # Few images have a blacklisted class, and only their rows need the search.
        image_is_listed = np.zeros(len(self.dataset.images), bool)
        image_is_listed[blacklist.image] = True
        suspects = np.flatnonzero(looked_up(image_is_listed, rows.image))
        keys = pair_keys(rows.image[suspects], rows.label[suspects], class_count)
        is_blacklisted = np.zeros(len(rows), bool)
        is_blacklisted[suspects] = is_among(keys, pair_keys(*blacklist, class_count))
        return is_blacklisted

    @lazy
    def tie_break(self) -> Ints:
        """(detections,): what orders those of equal confidence: their images' indices."""
        images, image = self.dataset.images, self.detections.image
        return image if images.is_consecutive else images.indices[image]

    @lazy
    def ranked(self) -> Ranked:
        """Each class's correct and false detections by falling confidence, for curves and gains."""
        return self._ranked()

    def _ranked(self) -> Ranked:
        detections, outcome = self.detections, self.matches.outcome
        gt = self.gt.where(self.matches.is_counted)
        is_scored = (outcome == TRUE_POSITIVE) | (outcome == FALSE_POSITIVE)
        class_count = len(self.dataset.classes)
        ranking = rank_by_class(
            detections.label, detections.confidence, self.tie_break, is_scored, class_count
        )
        # Tests of a difference take whole snippets of video, since their frames are much alike.
        unit, gt_unit = detections.image, gt.image
        if videos := self.dataset.images.videos:
            unit, gt_unit = videos.of_image[unit], videos.of_image[gt_unit]
        return Ranked(ranking, outcome == TRUE_POSITIVE, unit, gt_unit, gt.label)

    def comparable_scores(self) -> list[ComparableScore]:
        if not self.metrics:
            return []
        return [ComparableScore("map", "mAP", mean_of_scored(self.class_scores), ".3f")]

    def curve(self, label: int) -> Curve | None:
        if not self.metrics or np.isnan(self.class_scores[label]):
            return None
        rows = self.ranked.ranking[label]
        confidence = self.detections.confidence[rows]
        return Curve.of(self.ranked.correct[rows], confidence, self.ranked.positives[label])

    def video_scores(self) -> Floats | None:
        videos = self.dataset.images.videos
        return self.ranked.by_unit(len(videos.names)) if videos and self.metrics else None

    def covered(self) -> Ints:
        return np.flatnonzero(np.bincount(self.detections.image))

    def predicted_sample(self) -> Sample:
        rows = self.detections
        return Sample(rows.image, rows.label, rows.boxes, rows.confidence)

    def gt_sample(self, dataset: Dataset) -> Sample:
        gt = dataset.load(self._gt_part)
        return Sample(gt.image, gt.label, gt.boxes)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        return self._resampler(draws)

    @lazy
    def _resampler(self) -> Resampler:
        return Resampler(self.ranked, self.dataset.images.unit_count)

    def gt_scores(self) -> GroundTruthScores:
        gt, is_found = self.gt, self.matches.matched_prediction != NONE
        score = np.where(self.matches.is_counted, is_found, np.nan)
        return GroundTruthScores("object", gt.image, gt.label, score, gt.boxes)

    def _build_outcome_table(self) -> OutcomeTable:
        return detection_outcome_table(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        """An image's true boxes and its detections from a confidence up, with their outcomes."""
        size = annotated_size(self.dataset, image)
        return box_scene(self.matches, self.dataset, image, size, min_confidence)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        videos = self.dataset.images.videos
        if videos is None:
            return None
        return build_timeline(
            self.matches, self.dataset.classes, videos.images(video), min_confidence
        )
