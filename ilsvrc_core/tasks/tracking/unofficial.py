"""The tracking metrics that papers quote."""

from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric, titled_values
from ilsvrc_core.metrics.amota import average_mot
from ilsvrc_core.metrics.hota import hota_matches
from ilsvrc_core.metrics.mot import MotSums
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.detection.unofficial import unofficial_detection_metrics
from ilsvrc_core.tasks.tracking.result import TrackResult
from ilsvrc_core.tasks.tracking.titles import mot_values

_HOTA_KEYS = ("hota", "deta", "assa", "loca")
_AMOTA_TITLES = {"amota": "AMOTA", "amotp": "AMOTP"}


def unofficial_track_metrics(result: TrackResult | DetectionResult) -> list[UnofficialMetric]:
    """Return the per-frame metrics, and those of tracks if the ground truth has track ids."""
    if isinstance(result, DetectionResult):
        lacking = UnofficialMetric(
            key="CLEAR MOT and AMOTA", title="CLEAR MOT and AMOTA", why=result.missing_gt
        )
        return [lacking, *unofficial_detection_metrics(result)]
    frames, class_count = result.frame_pairs, len(result.dataset.classes)
    sequence_count = result.dataset.images.unit_count * class_count
    scores = MotSums.of(frames, result.clear, hota_matches(frames), sequence_count).combined()
    averages = average_mot(frames, result.detections.confidence, class_count)
    return [
        UnofficialMetric(
            key="HOTA",
            title="HOTA",
            why="As in TrackEval, HOTA balances detection (DetA) and association (AssA) over 19 "
            "IoU thresholds. It pools all classes, and ignores confidence.",
            metric_values=mot_values(scores, _HOTA_KEYS, ".1%"),
        ),
        UnofficialMetric(
            key="CLEAR MOT",
            title="CLEAR MOT",
            why="These metrics count errors frame by frame at IoU 0.5, and ignore confidence.",
            metric_values=mot_values(scores, (e for e in scores if e not in _HOTA_KEYS), ".1%"),
        ),
        UnofficialMetric(
            key="AMOTA",
            title="AMOTA",
            why="As in nuScenes, these metrics are averaged over 40 recall levels and then over "
            "the classes. AMOTP is a distance, so lower is better.",
            metric_values=titled_values(averages, _AMOTA_TITLES),
        ),
        UnofficialMetric(
            key="Per-frame mAP",
            title="Per-frame mAP",
            why="This is the video detection mAP of the same boxes, ignoring their track ids.",
            metric_values=[MetricValue("frame_map", "Per-frame mAP", result.frames.metrics["map"])],
        ),
        *unofficial_detection_metrics(result.frames),
    ]
