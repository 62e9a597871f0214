"""The result of a det or vid submission: its matches, and the AP that follows from them."""

from typing import Any, Self

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, TRUE_BOXES, Part
from ilsvrc_core.metrics.boxes import Detections, TrueBoxes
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
from ilsvrc_core.model.ledger import Ledger
from ilsvrc_core.model.profile import Sample
from ilsvrc_core.model.result import ComparableScore, TruthScores, annotated_size
from ilsvrc_core.model.scene import Scene, Timeline
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints, is_among, looked_up
from ilsvrc_core.support.errors import MissingTruthError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.detection.confidence_cut import CuttableResult
from ilsvrc_core.tasks.detection.ledger import detection_ledger
from ilsvrc_core.tasks.detection.matches import CORRECT, FALSE, IGNORED, UNSCORED, Matches
from ilsvrc_core.tasks.detection.scene import box_scene
from ilsvrc_core.tasks.detection.timeline import build_timeline


def _median(scores: Floats) -> float:
    """The mean of the middle one or two, or NaN. Unlike `np.median`, it does not warn of none."""
    low, high = (len(scores) - 1) // 2, len(scores) // 2
    return mean_of_scored(np.sort(scores)[low : high + 1])


class DetectionResult(CuttableResult):
    """Detections matched to true boxes image by image: the dataset's, unless `truth` is given."""

    class_score_title = "AP"
    detections: Detections
    truth: TrueBoxes
    _truth_part: Part[Any] = TRUE_BOXES

    def __init__(
        self, detections: Detections, dataset: Dataset, truth: TrueBoxes | None = None
    ) -> None:
        self.dataset, self.metrics = dataset, {}
        try:
            truth = dataset.load(TRUE_BOXES) if truth is None else truth
        except MissingTruthError as missing:
            self.missing_truth = str(missing)
            truth = TrueBoxes.none()
        self.detections, self.truth = detections, truth
        self.class_scores = np.full(len(dataset.classes), np.nan)
        if not self.missing_truth:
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
        detections, truth = self.detections, self.truth
        # A blacklisted (image, class) pair loses both its true boxes and its detections.
        is_counted = ~self._is_blacklisted(truth)
        threshold = np.where(is_counted, required_overlap(truth.boxes), np.inf)
        claimed = match_detections(detections, truth, threshold, len(self.dataset.classes))
        if self.missing_truth:
            outcome = np.full(len(detections), UNSCORED, np.int8)
        else:
            outcome = np.where(claimed == NONE, np.int8(FALSE), np.int8(CORRECT))
            outcome[self._is_blacklisted(detections)] = IGNORED
        return Matches(detections, truth, claimed, outcome, is_counted)

    def _class_precisions(self) -> Floats:
        """(classes,): AP from the ranks of the correct detections, without building `ranked`."""
        outcome, class_count = self.matches.outcome, len(self.dataset.classes)
        ranks = ranks_of_correct(
            self.detections.label,
            self.detections.confidence,
            self.tie_break,
            outcome != IGNORED,
            outcome == CORRECT,
            class_count,
        )
        positives = np.bincount(self.truth.label[self.matches.is_counted], minlength=class_count)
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
        cut.matches, cut._latest_cut = self.matches.take(kept), None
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
        truth = self.truth.where(self.matches.is_counted)
        is_scored = (outcome == CORRECT) | (outcome == FALSE)
        class_count = len(self.dataset.classes)
        ranking = rank_by_class(
            detections.label, detections.confidence, self.tie_break, is_scored, class_count
        )
        # Tests of a difference take whole snippets of video, since their frames are much alike.
        unit, true_unit = detections.image, truth.image
        if snippets := self.dataset.images.snippets:
            unit, true_unit = snippets.of_image[unit], snippets.of_image[true_unit]
        return Ranked(ranking, outcome == CORRECT, unit, true_unit, truth.label)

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

    def snippet_scores(self) -> Floats | None:
        snippets = self.dataset.images.snippets
        return self.ranked.by_unit(len(snippets.names)) if snippets and self.metrics else None

    def covered(self) -> Ints:
        return np.flatnonzero(np.bincount(self.detections.image))

    def predicted_sample(self) -> Sample:
        rows = self.detections
        return Sample(rows.image, rows.label, rows.boxes, rows.confidence)

    def true_sample(self, dataset: Dataset) -> Sample:
        truth = dataset.load(self._truth_part)
        return Sample(truth.image, truth.label, truth.boxes)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        return self._resampler(draws)

    @lazy
    def _resampler(self) -> Resampler:
        return Resampler(self.ranked, self.dataset.images.unit_count)

    def truth_scores(self) -> TruthScores:
        truth, is_found = self.truth, self.matches.claimer != NONE
        score = np.where(self.matches.is_counted, is_found, np.nan)
        return TruthScores("object", truth.image, truth.label, score, truth.boxes)

    def _build_ledger(self) -> Ledger:
        return detection_ledger(self.matches, self.dataset)

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        """An image's true boxes and its detections from a confidence up, with their outcomes."""
        size = annotated_size(self.dataset, image)
        return box_scene(self.matches, self.dataset, image, size, min_confidence)

    def timeline(self, snippet: int, min_confidence: float = -np.inf) -> Timeline | None:
        snippets = self.dataset.images.snippets
        if snippets is None:
            return None
        return build_timeline(
            self.matches, self.dataset.classes, snippets.images(snippet), min_confidence
        )
