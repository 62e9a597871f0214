"""Unofficial segmentation metrics that papers report."""

from collections.abc import Mapping, Sequence

import numpy as np

from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric, dataset_statistics
from ilsvrc_core.datasets.parts import MASK_CODING
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.segmentation.result import SegmentationResult
from ilsvrc_core.tasks.segmentation.scoring import pixel_iou


def unofficial_segmentation_metrics(result: SegmentationResult) -> list[UnofficialMetric]:
    """Return other means of the IoU, and the dataset's statistics."""
    dataset, labelled = result.dataset, result.areas.labelled
    image, label = np.nonzero(labelled)
    present = result.class_scores[np.unique(label)]
    why = "This mean includes only the classes that occur in the ground truth. " + (
        "The official mean counts absent classes as 0."
        if dataset.has_server
        else "The headline also counts a class that is only predicted, as 0."
    )
    means = [
        MetricValue("mean_iou_present", "Mean IoU of present classes", mean_of_scored(present))
    ]
    metrics = [UnofficialMetric(key="Mean IoU", title="Mean IoU", why=why, metric_values=means)]
    if categories := dataset.load(MASK_CODING).categories:
        metrics.append(_category_iou(result, categories))
    return [*metrics, dataset_statistics(image, label, dataset, "Regions")]


def _category_iou(
    result: SegmentationResult, categories: Mapping[str, Sequence[int]]
) -> UnofficialMetric:
    """Return the IoU of each category and their mean, as Cityscapes' evaluation script does."""
    counts = result.masks.counts.where(result.masks.counts.gt != NONE)
    gt_ids, values = result.dataset.classes.ids[counts.gt], []
    for name, ids in categories.items():
        in_gt, is_predicted = np.isin(gt_ids, ids), np.isin(counts.predicted, ids)
        areas = (counts.pixels[each].sum() for each in (in_gt & is_predicted, in_gt, is_predicted))
        values.append(
            MetricValue(f"category_iou_{name}", f"IoU of {name}", float(pixel_iou(*areas)))
        )
    mean = mean_of_scored(np.array([each.value for each in values]))
    return UnofficialMetric(
        key="category_iou",
        title="Category IoU",
        why="The classes of each category are merged into one.",
        metric_values=[MetricValue("mean_category_iou", "Mean category IoU", mean), *values],
    )
