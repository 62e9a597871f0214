"""The result of scoring segmentation masks: pixel accuracy, mean IoU, and the mean of the two."""

import math

import numpy as np

from ilsvrc_core.analysis.outcome_table import OutcomeTable, Query
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, ImageScore, Result
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_MASKS
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, ratio
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.tasks.segmentation.outcome_table import region_outcome_table
from ilsvrc_core.tasks.segmentation.reading import read_gt_mask
from ilsvrc_core.tasks.segmentation.rows import Masks, PixelCounts
from ilsvrc_core.tasks.segmentation.scene import mask_scene
from ilsvrc_core.tasks.segmentation.scoring import (
    ClassAreas,
    accuracy_and_iou,
    final_score,
    pixel_iou,
)
from ilsvrc_core.tasks.segmentation.timeline import pixel_timeline


class SegmentationResult(Result):
    """Predicted segmentation masks, scored pixel by pixel against the ground truth."""

    class_score_title = "IoU"
    class_score_pattern = ".1%"

    def __init__(self, masks: Masks, dataset: Dataset) -> None:
        self.masks, self.dataset, self.metrics = masks, dataset, {}
        self.areas = ClassAreas.of(masks.counts, dataset)
        self.class_scores = np.full(len(dataset.classes), np.nan)
        try:
            self._gt = dataset.load(GT_MASKS)
        except MissingGroundTruthError as missing:
            self.missing_gt = str(missing)
            return
        accuracy, self.class_scores = self.areas.scores()
        self.metrics = {
            "score": float(final_score(accuracy, self.class_scores)),
            "pixel_accuracy": float(accuracy),
            "mean_iou": float(self.class_scores.mean()) if len(masks) else math.nan,
        }

    def image_scores(self) -> list[ImageScore]:
        return list(self._image_scores) if self.metrics else []

    @lazy
    def _image_scores(self) -> list[ImageScore]:
        return self.areas.image_scores()

    def comparable_scores(self) -> list[ComparableScore]:
        if not self.metrics:
            return []
        accuracy = self.metrics["pixel_accuracy"]
        return [ComparableScore("pixel_accuracy", "Pixel accuracy", accuracy, ".1%")]

    def weakest_first(self) -> Ints:
        is_absent = ~(self.areas.labelled + self.areas.predicted).any(axis=0)
        return np.lexsort((self.class_scores, is_absent))

    def failure_amounts(self, wanted: Query) -> Floats:
        """(images,): the share of labelled pixels that are wrong and match the query `wanted`."""
        return np.nan_to_num(
            ratio(super().failure_amounts(wanted), self.areas.labelled.sum(axis=1))
        )

    def resampled(self, draws: Ints) -> tuple[Floats, Floats]:
        if videos := self.dataset.images.videos:
            draws = draws[videos.of_image]
        accuracy, class_iou = accuracy_and_iou(*(area.T @ draws for area in self.areas))
        return final_score(accuracy, class_iou), class_iou

    def video_scores(self) -> Floats | None:
        videos = self.dataset.images.videos
        if videos is None or not self.metrics:
            return None
        in_video = np.eye(len(videos.names), dtype=np.int8)[videos.of_image]
        class_iou = pixel_iou(*(area.T @ in_video for area in self.areas))
        # Average over the classes that occur in the video, since most dataset classes do not.
        return np.array(list(map(mean_of_scored, class_iou.T)))

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        if (videos := self.dataset.images.videos) is None:
            return None
        return pixel_timeline(self.areas, videos.images(video), self.dataset.classes)

    def gt_scores(self) -> GroundTruthScores:
        """Return each image's pixel accuracy, labelled with its largest ground-truth class."""
        accuracy, _ = self._image_scores
        image, label = np.arange(len(self.dataset.images)), self.areas.labelled.argmax(axis=1)
        return GroundTruthScores("image", image, label, accuracy.values, is_of_images=True)

    def predicted_sample(self) -> Sample:
        """Return one (image, class) pair for each class that occurs in each predicted mask."""
        counts = self.masks.counts
        is_class = (counts.predicted > 0) & (counts.predicted <= len(self.dataset.classes))
        keys = np.unique(pair_keys(counts.image, counts.predicted, 256)[is_class])
        return Sample(keys // 256, keys % 256 - 1)

    def gt_sample(self, dataset: Dataset) -> Sample | None:
        # A sample of another split would require decoding all of its masks.
        image, label = np.nonzero(self.areas.labelled)
        return Sample(image, label) if dataset is self.dataset and self.metrics else None

    def _build_outcome_table(self) -> OutcomeTable:
        return self.outcome_table_of(self.masks.counts)

    def outcome_table_of(self, counts: PixelCounts) -> OutcomeTable:
        """Build an outcome table of this result's pixels, with one region per row of `counts`."""
        return region_outcome_table(counts, self.dataset, self._region, has_gt=bool(self.metrics))

    def _region(self, image: int, gt_value: int, predicted: int) -> Flags:
        inside = self.masks.pixels(self.masks.row_of[image]) == predicted
        gt = self.gt_mask(image)
        return inside if gt is None else inside & (gt == gt_value)

    def gt_mask(self, image: int) -> Array | None:
        """Return the ground-truth mask, (height, width), or None if there is no ground truth.

        Classes start at 1, and 0 means unlabelled.
        """
        return read_gt_mask(self._gt, image, self.dataset) if self.metrics else None

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        row, gt = self.masks.row_of.get(image), self.gt_mask(image)
        predicted = None if row is None else self.masks.pixels(row)
        layer = MaskLayer(gt, predicted, self.dataset.classes.names)
        return mask_scene(
            image, layer, self.masks.counts, self.areas, self.image_scores(), self.missing_gt
        )
