"""Unofficial segmentation metrics that papers report."""

import numpy as np

from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric, dataset_statistics
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.tasks.segmentation.result import SegmentationResult


def unofficial_segmentation_metrics(result: SegmentationResult) -> list[UnofficialMetric]:
    """Return the mean IoU of the classes in the ground truth, and the dataset's statistics."""
    image, label = np.nonzero(result.areas.labelled)
    present = result.class_scores[np.unique(label)]
    why = (
        "This mean includes only the classes that occur in the ground truth. "
        "The official mean counts absent classes as 0."
    )
    mean = MetricValue("mean_iou_present", "Mean IoU of present classes", mean_of_scored(present))
    return [
        UnofficialMetric(key="Mean IoU", title="Mean IoU", why=why, metric_values=[mean]),
        dataset_statistics(image, label, result.dataset, "Regions"),
    ]
