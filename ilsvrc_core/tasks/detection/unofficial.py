"""The detection metrics that papers quote."""

from functools import partial

import numpy as np

from ilsvrc_core.analysis.object_slices import MOTION_NEEDS, gt_motion
from ilsvrc_core.analysis.unofficial import (
    MetricValue,
    UnofficialMetric,
    dataset_statistics,
    titled_values,
)
from ilsvrc_core.metrics.coco import COCO_TITLES, coco_metrics
from ilsvrc_core.metrics.matching import match_detections
from ilsvrc_core.metrics.motion import map_by_motion
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.precision import (
    ELEVEN_RECALLS,
    class_precisions,
    mean_of_scored,
)
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.detection.result import DetectionResult

_MOTION_TITLES = {"map_slow": "mAP slow", "map_medium": "mAP medium", "map_fast": "mAP fast"}


def unofficial_detection_metrics(result: DetectionResult) -> list[UnofficialMetric]:
    """COCO's figures, AP at IoU 0.5, mAP by motion for video, and the truth's statistics."""
    metrics = [_coco(result), *_at_plain_threshold(result)]
    if result.dataset.images.is_video:
        metrics.append(_by_motion(result))
    return [*metrics, dataset_statistics(result.gt.image, result.gt.label, result.dataset)]


def _coco(result: DetectionResult) -> UnofficialMetric:
    values = coco_metrics(result.detections, result.gt, len(result.dataset.classes))
    return UnofficialMetric(
        key="COCO",
        title="COCO",
        why="Ten fixed IoU thresholds, 101 recall points, 100 detections an image and class, no "
        "blacklist.",
        metric_values=titled_values(
            values, {key: f"COCO {title}" for key, title in COCO_TITLES.items()}
        ),
    )


def _at_plain_threshold(result: DetectionResult) -> list[UnofficialMetric]:
    ranking, positives = result.ranked.ranking, result.ranked.positives
    threshold = np.where(result.matches.is_counted, DEFAULT_IOU, np.inf)
    class_count = len(result.dataset.classes)
    correct = match_detections(result.detections, result.gt, threshold, class_count) != NONE
    whole = class_precisions(ranking, correct, positives)
    sampled = class_precisions(ranking, correct, positives, ELEVEN_RECALLS)
    return [
        UnofficialMetric(
            key="Plain AP",
            title="Plain AP",
            why="IoU 0.5 for every object, with no slack for small ones.",
            metric_values=[MetricValue("plain_map", "Plain mAP", mean_of_scored(whole))],
        ),
        UnofficialMetric(
            key="11-point AP",
            title="11-point AP",
            why="Plain AP sampled at recall 0, 0.1 … 1, as in PASCAL VOC 2007.",
            metric_values=[MetricValue("map_11_point", "11-point mAP", mean_of_scored(sampled))],
        ),
    ]


def _by_motion(result: DetectionResult) -> UnofficialMetric:
    metric = partial(UnofficialMetric, key="mAP by motion", title="mAP by motion")
    if (motion := gt_motion(result.gt, result.dataset)) is None:
        return metric(why=MOTION_NEEDS)
    matched_gt, class_count = result.matches.matched_gt, len(result.dataset.classes)
    values = map_by_motion(result.detections, result.gt, matched_gt, motion, class_count)
    return metric(
        why="Only the true boxes of one speed count; false detections have FGFA's weighting.",
        metric_values=titled_values(values, _MOTION_TITLES),
    )
