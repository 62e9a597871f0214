"""The result of COCO boxes or masks: the twelve figures, and the outcomes at one IoU."""

from dataclasses import replace
from itertools import starmap
from typing import Self

import numpy as np

from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores
from ilsvrc_core.data.objects import Boxes
from ilsvrc_core.data.run_lengths import rectangle
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.instances import GT_INSTANCE_MASKS, GT_INSTANCES, TrueInstances
from ilsvrc_core.drawing.layers.instances import InstanceLayer
from ilsvrc_core.drawing.scene import Mark, Scene
from ilsvrc_core.metrics.coco import COCO_THRESHOLDS, RECALLS, CocoMatching, Shapes
from ilsvrc_core.metrics.precision import Ranked
from ilsvrc_core.metrics.resampling import Resampler, Verdicts
from ilsvrc_core.support.arrays import NONE, Flags, Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import fresh_copy, lazy
from ilsvrc_core.tasks.coco.matches import CocoMatches, coco_measure
from ilsvrc_core.tasks.coco.reading import drawn
from ilsvrc_core.tasks.coco.rows import Instances
from ilsvrc_core.tasks.detection.matches import FALSE_POSITIVE, IGNORED, TRUE_POSITIVE, UNSCORED
from ilsvrc_core.tasks.detection.result import DetectionResult


class CocoResult(DetectionResult):
    """Scores are over all ten thresholds. The ledger, curves and scenes are at `iou`."""

    ious = (0.5, 0.75)
    iou = 0.5
    detections: Instances
    gt: TrueInstances
    _gt_part = GT_INSTANCES

    def __init__(self, rows: Instances, dataset: Dataset, *, of_masks: bool) -> None:
        self._of_masks = of_masks
        if of_masks and rows.masks is None:
            sizes = zip(*rows.boxes[:2], *np.subtract(rows.boxes[2:], rows.boxes[:2]), strict=True)
            rows = rows.with_masks(drawn(list(starmap(rectangle, sizes)), rows.image, dataset))
        try:
            gt = dataset.load(GT_INSTANCE_MASKS if of_masks else GT_INSTANCES)
        except MissingGroundTruthError as missing:
            self.missing_gt, gt = str(missing), TrueInstances.none()
        super().__init__(rows, dataset, gt)

    def _score(self) -> None:
        rows, gt = self.detections, self.gt
        measure = coco_measure(rows, gt, COCO_THRESHOLDS[0], of_masks=self._of_masks)
        shapes = Shapes(measure, rows.area, gt.area, gt.crowd)
        self._matching = CocoMatching(rows, gt, len(self.dataset.classes), shapes)
        self.metrics, self.class_scores = self._matching.scores()

    def at_iou(self, threshold: float) -> Self:
        if threshold == self.iou:
            return self
        other = fresh_copy(self)
        other.iou, other._latest_above = threshold, None
        return other

    @property
    def gain_title(self) -> str:
        return f"AP{self.iou * 100:.0f} gain"

    def _match(self) -> CocoMatches:
        return self._matches_at(self.iou)

    def _matches_at(self, threshold: float) -> CocoMatches:
        matched_gt = np.full(len(self.detections), NONE, np.int32)
        outcome = np.full(len(matched_gt), UNSCORED if self.missing_gt else IGNORED, np.int8)
        is_ignored = self.gt.crowd
        if not self.missing_gt:
            matching = self._matching
            is_ignored = matching.ignored()
            (pairs,) = matching.matches(threshold, [is_ignored])
            outcome[matching.rows[matching.counts_if_unmatched()]] = FALSE_POSITIVE
            matched = matching.rows[pairs.prediction]
            matched_gt[matched] = pairs.gt
            outcome[matched] = np.where(is_ignored[pairs.gt], IGNORED, TRUE_POSITIVE)
        return CocoMatches(
            self.detections,
            self.gt,
            matched_gt,
            outcome,
            ~is_ignored,
            "record",
            threshold=threshold,
            of_masks=self._of_masks,
        )

    @lazy
    def tie_break(self) -> Ints:
        """(detections,): images are listed by rising id, which orders equal confidences."""
        return self.detections.image

    @lazy
    def ranked(self) -> Ranked:
        """Each class's correct and false detections at `iou`, by falling confidence."""
        return replace(self._ranked(), recalls=RECALLS)

    @lazy
    def _resampler(self) -> Resampler:
        by_class = np.split(self._matching.rows, self._matching.class_starts[1:-1])

        outcomes = (self._matches_at(each).outcome for each in COCO_THRESHOLDS)
        verdicts = [Verdicts(each == TRUE_POSITIVE, each == IGNORED) for each in outcomes]
        return Resampler(replace(self.ranked, ranking=by_class), len(self.dataset.images), verdicts)

    def comparable_scores(self) -> list[ComparableScore]:
        if not self.metrics:
            return []
        return [ComparableScore("coco_ap", "COCO AP", self.metrics["coco_ap"], ".3f")]

    def gt_scores(self) -> GroundTruthScores:
        xmin, ymin, xmax, ymax = self.gt.boxes
        return super().gt_scores()._replace(boxes=Boxes(xmin, ymin, xmax - 1, ymax - 1))

    def notes(self) -> list[str]:
        if not self.metrics or not (self.gt.has_id_zero & ~self.gt.crowd).any():
            return []
        theirs = self._matching.scores(self.gt.has_id_zero).metrics
        lead = "An annotation has the id 0, and pycocotools counts a match to it as false."
        if np.array_equal([*theirs.values()], [*self.metrics.values()], equal_nan=True):
            return [f"{lead} Here that changes no figure."]
        return [
            f"{lead} These figures count it as right. pycocotools would give AP "
            f"{theirs['coco_ap']:.6f} and AP50 {theirs['coco_ap50']:.6f}."
        ]

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        scene = super().scene(image, min_confidence)
        if not self._of_masks:
            return scene

        def mask_of(mark: Mark) -> Flags:
            rows = self.gt if mark.is_gt else self.detections
            assert rows.masks is not None
            return rows.masks.pixels(mark.mark_id - mark.is_gt * len(self.detections))

        return replace(scene, layers=[InstanceLayer.of(scene.marks, mask_of)])
