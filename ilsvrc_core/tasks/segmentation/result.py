"""The result of scoring segmentation masks: by mean IoU, or as ADE20K's challenge does."""

import math

import numpy as np

from ilsvrc_core.analysis.outcome_table import OutcomeTable, Query
from ilsvrc_core.analysis.profile import Sample
from ilsvrc_core.analysis.result import ComparableScore, GroundTruthScores, ImageScore, Result
from ilsvrc_core.analysis.table import Column, FilledColumn
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.layers.masks import MaskLayer
from ilsvrc_core.drawing.scene import Scene, Timeline
from ilsvrc_core.files.masks import by_runs
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, ratio
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.tasks.segmentation.ground_truth import GroundTruthMasks, class_colours
from ilsvrc_core.tasks.segmentation.outcome_table import region_outcome_table
from ilsvrc_core.tasks.segmentation.rows import Masks, PixelCounts
from ilsvrc_core.tasks.segmentation.scene import mask_scene
from ilsvrc_core.tasks.segmentation.scoring import (
    ClassAreas,
    class_mean,
    pixel_iou,
)
from ilsvrc_core.tasks.segmentation.timeline import pixel_timeline


class SegmentationResult(Result):
    """Predicted segmentation masks, scored pixel by pixel against the ground truth.

    The headline is the mean IoU of the classes that are in the ground truth or are predicted.
    """

    class_score_title = "IoU"
    class_score_pattern = ".1%"

    def __init__(self, masks: Masks, dataset: Dataset) -> None:
        self.masks, self.dataset, self.metrics = masks, dataset, {}
        self.can_be_drawn = not masks.are_only_counts
        self.areas = ClassAreas.of(masks.counts, dataset)
        self.class_scores = np.full(len(dataset.classes), np.nan)
        self.ignored_classes = tuple(dataset.classes.names[each] for each in masks.unscored)
        try:
            self._gt = GroundTruthMasks.of(dataset, masks.unscored)
        except MissingGroundTruthError as missing:
            self.missing_gt = str(missing)
            return
        pooled = self.areas.pooled()
        _, self.class_scores = self.headline_and_iou(pooled)
        self.metrics = {key: float(value) for key, value in self._metrics_of(pooled).items()}

    def headline_and_iou(self, pooled: ClassAreas) -> tuple[Floats, Floats]:
        """Return the headline metric and the class IoUs, from counts whose first axis is class."""
        class_iou = pixel_iou(*pooled)
        return class_mean(class_iou), class_iou

    def pixel_losses(self, pooled: ClassAreas) -> tuple[Floats, Floats]:
        """Return what a missed pixel and a false pixel of each class take from the headline."""
        union = pooled.labelled + pooled.predicted - pooled.correct
        loss = np.nan_to_num(ratio(1, union * np.isfinite(self.class_scores).sum()))
        return loss, loss

    def _metrics_of(self, pooled: ClassAreas) -> dict[str, Floats | float]:
        return {
            "mean_iou": class_mean(self.class_scores),
            "pixel_accuracy": pooled.pixel_accuracy(),
            "mean_accuracy": class_mean(pooled.class_accuracy()),
            "mean_dice": class_mean(pooled.dice()),
        }

    def class_metrics(self) -> list[FilledColumn]:
        pooled = self.areas.pooled()
        return [
            (Column("accuracy", "Accuracy", ".1%"), pooled.class_accuracy().tolist()),
            (Column("dice", "Dice", ".1%"), pooled.dice().tolist()),
        ]

    def notes(self) -> list[str]:
        note = (
            f"The ground truth of {listed(self.ignored_classes)} is ignored, since the masks' "
            "class numbering has no value for it."
        )
        return when(self.ignored_classes, [note])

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
        return self.headline_and_iou(self.areas.pooled(draws))

    def video_scores(self) -> Floats | None:
        videos = self.dataset.images.videos
        if videos is None or not self.metrics:
            return None
        in_video = np.eye(len(videos.names), dtype=np.int8)[videos.of_image]
        class_iou = pixel_iou(*self.areas.pooled(in_video))
        # Average over the classes that occur in the video, since most dataset classes do not.
        return class_mean(class_iou)

    def timeline(self, video: int, min_confidence: float = -np.inf) -> Timeline | None:
        if (videos := self.dataset.images.videos) is None:
            return None
        return pixel_timeline(self.areas, videos.images(video), self.dataset)

    def gt_scores(self) -> GroundTruthScores:
        """Return each image's pixel accuracy, labelled with its largest ground-truth class."""
        accuracy, _ = self._image_scores
        image, label = np.arange(len(self.dataset.images)), self.areas.labelled.argmax(axis=1)
        return GroundTruthScores("image", image, label, accuracy.values, is_of_images=True)

    def predicted_sample(self) -> Sample:
        """Return one (image, class) pair for each class that occurs in each predicted mask."""
        counts = self.masks.counts
        label = self.dataset.classes.positions(counts.predicted)
        return Sample(
            *np.divmod(np.unique(pair_keys(counts.image, label, 256)[label != NONE]), 256)
        )

    def gt_sample(self, dataset: Dataset) -> Sample | None:
        # A sample of another split would require decoding all of its masks.
        image, label = np.nonzero(self.areas.labelled)
        return Sample(image, label) if dataset is self.dataset and self.metrics else None

    def _build_outcome_table(self) -> OutcomeTable:
        return self.outcome_table_of(self.masks.counts)

    def outcome_table_of(self, counts: PixelCounts) -> OutcomeTable:
        """Build an outcome table of this result's pixels, with one region per row of `counts`."""
        return region_outcome_table(counts, self.dataset, self._region, has_gt=bool(self.metrics))

    def _region(self, image: int, gt_class: int, predicted: int) -> Flags:
        inside = self.masks.pixels(self.masks.row_of[image]) == predicted
        gt = self.gt_mask(image)
        return inside if gt is None else inside & (gt == gt_class)

    def gt_mask(self, image: int) -> Array | None:
        """Return each pixel's class position or NONE, (height, width), or None without any."""
        return self._gt.classes(image) if self.metrics else None

    def scene(self, image: int, min_confidence: float = -np.inf) -> Scene:
        row, classes = self.masks.row_of.get(image), self.dataset.classes
        predicted = None
        if row is not None:
            values = self.masks.pixels(row)
            predicted = by_runs(values, lambda each: classes.positions(each.astype(np.int32)))
        # As uint8, NONE becomes the layer's NO_CLASS.
        gt, predicted = (
            None if each is None else each.astype(np.uint8)
            for each in (self.gt_mask(image), predicted)
        )
        layer = MaskLayer(gt, predicted, classes.names, class_colours(self.dataset))
        counts = self.masks.counts.take(self.masks.counts.image == image)
        return mask_scene(
            image, layer, counts, classes, self.areas, self.image_scores(), self.missing_gt
        )


class SceneParsingResult(SegmentationResult):
    """Scores as the MIT Scene Parsing benchmark does, where an absent class has an IoU of 0."""

    def headline_and_iou(self, pooled: ClassAreas) -> tuple[Floats, Floats]:
        class_iou = np.nan_to_num(pixel_iou(*pooled))
        return (pooled.pixel_accuracy() + class_iou.mean(axis=0)) / 2, class_iou

    def pixel_losses(self, pooled: ClassAreas) -> tuple[Floats, Floats]:
        in_iou, _ = super().pixel_losses(pooled)
        return (in_iou + 1 / max(pooled.labelled.sum(), 1)) / 2, in_iou / 2

    def _metrics_of(self, pooled: ClassAreas) -> dict[str, Floats | float]:
        return {
            "score": self.headline_and_iou(pooled)[0],
            "pixel_accuracy": pooled.pixel_accuracy(),
            "mean_iou": self.class_scores.mean() if len(self.masks) else math.nan,
        }

    def class_metrics(self) -> list[FilledColumn]:
        return []
