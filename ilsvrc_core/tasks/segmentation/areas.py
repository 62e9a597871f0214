"""Pixel counts per image and class, from which every segmentation metric is computed."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.result import ImageScore
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import Floats, ratio
from ilsvrc_core.tasks.segmentation.rows import PixelCounts
from ilsvrc_core.tasks.segmentation.scoring import class_areas, parsing_scores


class ClassAreas(NamedTuple):
    """Pixel counts of shape (images, classes): correct, in the ground truth, and predicted.

    Pixels that are unlabelled in the ground truth are not counted.
    """

    correct: Floats
    labelled: Floats
    predicted: Floats

    @classmethod
    def of(cls, counts: PixelCounts, dataset: Dataset) -> "ClassAreas":
        """Sum the counts of pairs of mask values by image and class."""
        return cls(*class_areas(counts, len(dataset.images), len(dataset.classes)))

    def scores(self) -> tuple[float, Floats]:
        """Return the pixel accuracy over all images, and the IoUs of shape (classes,)."""
        accuracy, class_iou = parsing_scores(*(area.sum(axis=0) for area in self))
        return float(accuracy), class_iou

    def image_scores(self) -> tuple[ImageScore, ImageScore]:
        """Return each image's pixel accuracy, and its mean IoU over the classes in either mask."""
        accuracy, class_iou = parsing_scores(*(area.T for area in self))
        classes_present = np.count_nonzero(self.labelled + self.predicted, axis=1)
        return (
            ImageScore("pixel_accuracy", "Pixel accuracy", accuracy),
            ImageScore("mean_iou", "Mean IoU", ratio(class_iou.sum(axis=0), classes_present)),
        )
