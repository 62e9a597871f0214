"""The result of scoring detections: the protocol's metrics, and the outcomes at one IoU."""

from dataclasses import replace
from itertools import starmap
from typing import TYPE_CHECKING, Self

import numpy as np

from ilsvrc_core.analysis.confidence_threshold import ResultWithConfidences
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, annotated_size
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.data.run_lengths import masks_of_polygons, rectangle
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, GT_INSTANCE_MASKS
from ilsvrc_core.metrics.edited_ranking import EditableRanking
from ilsvrc_core.metrics.precision import Curve, Ranked, rank_by_class
from ilsvrc_core.metrics.protocols import ILSVRC, Protocol, Reported
from ilsvrc_core.metrics.resampling import Resampler, RowOutcomes
from ilsvrc_core.metrics.scoring import IGNORED, TRUE_POSITIVE, UNSCORED, Matching, Rankings, Scorer
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.detection.matches import Matches
from ilsvrc_core.tasks.detection.outcome_table import detection_outcome_table

if TYPE_CHECKING:
    from ilsvrc_core.drawing.scene import Scene, Timeline


class DetectionResult(ResultWithConfidences):
    """Detections scored under a protocol, against `gt` or else the dataset's ground truth.

    The metrics are always the protocol's. Outcomes, curves and scenes are those at `iou`.
    """

    class_score_title = "AP"
    detections: Objects
    gt: Objects
    _has_every_detection = True
    """Whether `detections` are those of `scorer`, and not only the confident ones."""

    def __init__(
        self,
        detections: Objects,
        dataset: Dataset,
        protocol: Protocol = ILSVRC,
        gt: Objects | None = None,
    ) -> None:
        if protocol.scores_masks and detections.masks is None:
            detections = _with_boxes_as_masks(detections, dataset)
        try:
            if gt is None:
                gt = dataset.load(GT_INSTANCE_MASKS if protocol.scores_masks else GT_BOXES)
        except MissingGroundTruthError as missing:
            self.missing_gt, gt = str(missing), Objects.none()
        self.detections, self.gt, self.dataset, self.protocol = detections, gt, dataset, protocol
        self.iou = protocol.iou_thresholds[0]
        self.scorer = self._new_scorer(protocol)
        self.mean_aps_by_rules: dict[object, Floats] = {}
        """The scores under other rules that `protocol_gap` has computed so far."""
        self.metrics, self.class_scores = {}, np.full(len(dataset.classes), np.nan)
        if not self.missing_gt:
            self.metrics, self.class_scores = self.scorer.scores()

    def scorer_under(self, protocol: Protocol, rankings: Rankings | None = None) -> Scorer:
        """Return a scorer of this result's detections and ground truth under any protocol."""
        return self.scorer if protocol == self.protocol else self._new_scorer(protocol, rankings)

    def _new_scorer(self, protocol: Protocol, rankings: Rankings | None = None) -> Scorer:
        blacklist = self.dataset.load(BLACKLIST) if protocol.uses_blacklist else None
        rows, class_count = self.detections, len(self.dataset.classes)
        return Scorer(rows, self.gt, protocol, class_count, self._image_rank, blacklist, rankings)

    @property
    def tie_break(self) -> Ints:
        """(detections,): the key by which the protocol orders equal confidences."""
        return self.protocol.tie_break(self._image_rank)

    @lazy
    def _image_rank(self) -> Ints:
        """(detections,): the rank of each detection's image id."""
        indices, image = self.dataset.images.indices, self.detections.image
        return image if (np.diff(indices) > 0).all() else np.argsort(np.argsort(indices))[image]

    @lazy
    def matches(self) -> Matches:
        """Each detection's matched object and outcome at `iou`."""
        # A tracker's boxes are scored here even though `missing_gt` says that tracks are missing.
        if not self.metrics:
            count = len(self.detections)
            unmatched, unscored = np.full(count, NONE, np.int32), np.full(count, UNSCORED, np.int8)
            matching = Matching(unmatched, unscored, np.empty(0, bool))
        else:
            matching = self.scorer.match(self.iou)
        return Matches(self.detections, self.gt, self.dataset, self.protocol, self.iou, *matching)

    def at_iou(self, threshold: float) -> Self:
        if threshold == self.iou:
            return self
        other = fresh_copy(self)
        other.iou, other._latest_above = threshold, None
        return other

    @property
    def is_at_headline_iou(self) -> bool:
        """Whether `iou` is the only threshold that the headline metric depends on."""
        return (self.iou,) == self.protocol.iou_thresholds

    @property
    def gain_title(self) -> str:
        """The heading for how much AP rises if an error type is fixed, such as "AP50 gain"."""
        return "AP gain" if self.is_at_headline_iou else f"AP{self.iou * 100:g} gain"

    @property
    def ranking_confidence(self) -> Floats:
        """(detections,): each detection's own confidence."""
        return self.detections.confidence

    def _with_only(self, kept: Ints) -> Self:
        # A detection's match depends only on the more confident ones, so none is matched again.
        above = fresh_copy(self)
        above.matches, above._latest_above = self.matches.take(kept), None
        above.detections, above._has_every_detection = above.matches.detections, False
        return above

    @lazy
    def ranked(self) -> Ranked:
        """Each class's true and false positives at `iou`, by falling confidence."""
        outcome = self.matches.outcome
        return self._ranked(outcome < IGNORED, outcome, self.matches.is_counted)

    def editable_ranking(self) -> EditableRanking:
        """Return `ranked` in the form that gives the AP after an edit."""
        return EditableRanking.of(
            self.ranked,
            {self.iou: self.matches.matched_gt},
            self.detections.confidence,
            self.tie_break,
            self.gt.label,
            self.matches.is_counted,
        )

    def _ranked(self, is_scored: Flags, outcome: Ints, is_counted: Flags) -> Ranked:
        detections, gt, unit_of = self.detections, self.gt, self.dataset.images.unit_of
        if self._has_every_detection:
            ranking = self.scorer.ranking_of(is_scored)
        else:
            class_count = len(self.dataset.classes)
            ranking = rank_by_class(
                detections.label, detections.confidence, self.tie_break, is_scored, class_count
            )
        return Ranked(
            ranking,
            outcome == TRUE_POSITIVE,
            unit_of(detections.image),
            unit_of(gt.image[is_counted]),
            gt.label[is_counted],
            self.protocol.interpolation,
        )

    @lazy
    def _ranked_at_each_iou(self) -> tuple[Ranked, list[RowOutcomes]]:
        """One ranking, and its outcomes at each of the protocol's thresholds, whatever `iou` is."""
        outcomes, is_scored = [], np.zeros(len(self.detections), bool)
        for iou in self.protocol.iou_thresholds:
            _, outcome, is_counted = self.scorer.match(iou)
            outcomes.append(RowOutcomes(outcome == TRUE_POSITIVE, outcome == IGNORED))
            is_scored |= outcome != IGNORED
        return self._ranked(is_scored, outcome, is_counted), outcomes

    @lazy
    def _resampler(self) -> Resampler:
        ranked, outcomes = self._ranked_at_each_iou
        return Resampler(ranked, self.dataset.images.unit_count, outcomes)

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        return self._resampler(draws)

    def video_scores(self) -> Floats | None:
        return self._video_scores

    @lazy
    def _video_scores(self) -> Floats | None:
        videos = self.dataset.images.videos
        if not videos or not self.metrics:
            return None
        ranked, outcomes = self._ranked_at_each_iou
        by_iou = (ranked.with_outcomes(*each).by_unit(len(videos.names)) for each in outcomes)
        return np.mean(list(by_iou), axis=0)

    def comparable_scores(self) -> list[ComparableScore]:
        if not self.metrics:
            return []
        # A tracker's per-frame metrics have other keys than the protocol's.
        key, value = next(iter(self.metrics.items()))
        return [
            ComparableScore(key, next(iter(self.protocol.metric_titles.values())), value, ".3f")
        ]

    def curve(self, label: int) -> Curve | None:
        if not self.metrics or np.isnan(self.class_scores[label]):
            return None
        rows = self.ranked.ranking[label]
        confidence = self.detections.confidence[rows]
        return Curve.of(self.ranked.correct[rows], confidence, self.ranked.positives[label])

    def covered(self) -> Ints:
        return np.flatnonzero(np.bincount(self.detections.image))

    def predicted_sample(self) -> Sample:
        rows = self.detections
        return Sample(rows.image, rows.label, rows.boxes, rows.confidence)

    def gt_sample(self, dataset: Dataset) -> Sample:
        gt = dataset.load(GT_BOXES)
        return Sample(gt.image, gt.label, gt.boxes)

    def gt_scores(self) -> GroundTruthScores:
        gt, is_found = self.gt, self.matches.matched_prediction != NONE
        score = np.where(self.matches.is_counted, is_found, np.nan)
        return GroundTruthScores("object", gt.image, gt.label, score, gt.boxes)

    def notes(self) -> list[str]:
        counted_at = f"Outcomes are counted at IoU {self.iou:g}. This does not change the metrics."
        is_other_iou = self.metrics and self.iou != self.protocol.iou_thresholds[0]
        return [*when(is_other_iou, [counted_at]), *self.notes_on_id_zero(self.protocol)]

    def notes_on_id_zero(self, protocol: Protocol) -> list[str]:
        """Return a note if pycocotools would not give COCO's metrics, under COCO's protocol."""
        uncredited = self.gt.has_id_zero
        if not self.metrics or protocol.reported is not Reported.BY_SIZE or uncredited is None:
            return []
        if not (uncredited & ~self.gt.is_crowd).any():
            return []
        scorer = self.scorer_under(protocol)
        (ours, _), (reference, _) = scorer.scores(), scorer.scores(uncredited)
        lead = "An annotation has the id 0, and pycocotools counts a match to it as a miss."
        if np.array_equal([*reference.values()], [*ours.values()], equal_nan=True):
            return [f"{lead} Here that changes no metric."]
        return [
            f"{lead} These metrics count the match. pycocotools would give AP "
            f"{reference['coco_ap']:.6f} and AP50 {reference['coco_ap50']:.6f}."
        ]

    def _build_outcome_table(self) -> OutcomeTable:
        return detection_outcome_table(self.matches)

    def scene(self, image: int, min_confidence: float = -np.inf) -> "Scene":
        from ilsvrc_core.tasks.detection.scene import box_scene

        return box_scene(self.matches, image, annotated_size(self.dataset, image), min_confidence)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> "Timeline | None":
        from ilsvrc_core.tasks.detection.timeline import build_timeline

        if (videos := self.dataset.images.videos) is None:
            return None
        return build_timeline(self.matches, videos.images(video), min_confidence)


def _with_boxes_as_masks(detections: Objects, dataset: Dataset) -> Objects:
    """Give each detection the mask that fills its box, as pycocotools does."""
    x, y, right, bottom = detections.boxes.grown(1)
    polygons = list(starmap(rectangle, zip(x, y, right - x, bottom - y, strict=True)))
    return replace(detections, masks=masks_of_polygons(polygons, dataset.sizes[detections.image]))
