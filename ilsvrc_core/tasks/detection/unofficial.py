"""The other detection metrics that papers quote, for `score --extra`."""

from dataclasses import replace
from functools import partial

from ilsvrc_core.analysis.object_slices import MOTION_NEEDS, gt_motion
from ilsvrc_core.analysis.unofficial import (
    MetricValue,
    UnofficialMetric,
    dataset_statistics,
    titled_values,
)
from ilsvrc_core.metrics.interpolation import ELEVEN_POINTS
from ilsvrc_core.metrics.motion import map_by_motion
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.protocols import COCO, ILSVRC, Reported
from ilsvrc_core.metrics.smoothed_f1 import at_best_smoothed_f1
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.detection.result import DetectionResult

_PLAIN = replace(ILSVRC, small_object_margin=0)
_MOTION_TITLES = {"map_slow": "mAP slow", "map_medium": "mAP medium", "map_fast": "mAP fast"}


def unofficial_detection_metrics(
    result: DetectionResult, *, is_official: bool = True
) -> list[UnofficialMetric]:
    """Return the metrics that the protocol in use lacks, and the dataset's statistics."""
    metrics, reported = [], result.protocol.reported
    if reported is Reported.MEAN_AND_AP50:
        metrics.append(_as_ultralytics_prints(result))
    if reported is not Reported.BY_SIZE:
        metrics.append(_coco(result))
    if is_official and result.protocol == ILSVRC:
        metrics += _at_fixed_iou(result)
        if result.dataset.images.is_video:
            metrics.append(_by_motion(result))
    return [*metrics, dataset_statistics(result.gt.image, result.gt.label, result.dataset)]


def _as_ultralytics_prints(result: DetectionResult) -> UnofficialMetric:
    curves = map(result.at_iou(DEFAULT_IOU).curve, range(len(result.class_scores)))
    precision, recall = at_best_smoothed_f1([each for each in curves if each])
    return UnofficialMetric(
        key="ultralytics",
        title="Ultralytics",
        why="As Ultralytics prints them: means over the classes at IoU 0.5, at the confidence with "
        "the best smoothed F1.",
        metric_values=[
            MetricValue("precision", "Precision (P)", precision),
            MetricValue("recall", "Recall (R)", recall),
        ],
    )


def _coco(result: DetectionResult) -> UnofficialMetric:
    protocol = replace(COCO, scores_masks=result.protocol.scores_masks)
    values, _ = result.scorer_under(protocol).scores()
    titles = {key: f"COCO {title}" for key, title in COCO.metric_titles.items()}
    return UnofficialMetric(
        key="COCO",
        title="COCO",
        why="COCO's protocol has ten fixed IoU thresholds, 101 recall points and at most 100 "
        "detections for each image and class."
        + when(result.protocol.uses_blacklist, " It has no blacklist."),
        metric_values=titled_values(values, titles),
    )


def _at_fixed_iou(result: DetectionResult) -> list[UnofficialMetric]:
    # VOC 2007 has the same 11 points, but matches differently and has no blacklist.
    protocols = _PLAIN, replace(_PLAIN, interpolation=ELEVEN_POINTS)
    whole, sampled = (result.scorer_under(each).scores()[0]["map"] for each in protocols)
    return [
        UnofficialMetric(
            key="Plain AP",
            title="Plain AP",
            why="Every object needs IoU 0.5, without ILSVRC's lower threshold for small objects.",
            metric_values=[MetricValue("plain_map", "Plain mAP", whole)],
        ),
        UnofficialMetric(
            key="11-point AP",
            title="11-point AP",
            why="This is AP at IoU 0.5, sampled at recall 0, 0.1 … 1, as in PASCAL VOC 2007.",
            metric_values=[MetricValue("map_11_point", "11-point mAP", sampled)],
        ),
    ]


def _by_motion(result: DetectionResult) -> UnofficialMetric:
    metric = partial(UnofficialMetric, key="mAP by motion", title="mAP by motion")
    if (motion := gt_motion(result.gt, result.dataset)) is None:
        return metric(why=MOTION_NEEDS)
    matched_gt, class_count = result.scorer.match(DEFAULT_IOU).matched_gt, len(result.class_scores)
    values = map_by_motion(result.detections, result.gt, matched_gt, motion, class_count)
    return metric(
        why="Only the objects of one speed count. False positives are weighted as in FGFA.",
        metric_values=titled_values(values, _MOTION_TITLES),
    )
