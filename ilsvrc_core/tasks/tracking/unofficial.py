"""The tracking metrics that papers quote."""

from ilsvrc_core.analysis.unofficial import MetricValue, UnofficialMetric, titled_values
from ilsvrc_core.metrics.mot import average_mot, clear_mot
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.detection.unofficial import unofficial_detection_metrics
from ilsvrc_core.tasks.tracking.result import TrackResult

_CLEAR_MOT_TITLES = {
    "mota": "MOTA",
    "motp": "MOTP",
    "idf1": "IDF1",
    "false_positives": "False positives",
    "misses": "Misses",
    "switches": "Identity switches",
    "mostly_tracked": "Mostly tracked",
    "partly_tracked": "Partly tracked",
    "mostly_lost": "Mostly lost",
}
_AMOTA_TITLES = {"amota": "AMOTA", "amotp": "AMOTP"}


def unofficial_track_metrics(result: TrackResult | DetectionResult) -> list[UnofficialMetric]:
    """Return the per-frame metrics, and CLEAR MOT and AMOTA if the ground truth has tracks."""
    if isinstance(result, DetectionResult):
        lacking = UnofficialMetric(
            key="CLEAR MOT and AMOTA", title="CLEAR MOT and AMOTA", why=result.missing_gt
        )
        return [lacking, *unofficial_detection_metrics(result)]
    videos = result.dataset.images.videos
    assert videos is not None
    arguments = result.detections, result.gt, videos.of_image, len(result.dataset.classes)
    return [
        UnofficialMetric(
            key="CLEAR MOT",
            title="CLEAR MOT",
            why="These metrics count errors frame by frame at IoU 0.5, and ignore confidence.",
            metric_values=titled_values(clear_mot(*arguments), _CLEAR_MOT_TITLES, ".1%"),
        ),
        UnofficialMetric(
            key="AMOTA",
            title="AMOTA",
            why="As in nuScenes, these metrics are averaged over 40 recall levels and then over "
            "the classes. AMOTP is a distance, so lower is better.",
            metric_values=titled_values(average_mot(*arguments), _AMOTA_TITLES),
        ),
        UnofficialMetric(
            key="Per-frame mAP",
            title="Per-frame mAP",
            why="This is the video detection mAP of the same boxes, ignoring their track ids.",
            metric_values=[MetricValue("frame_map", "Per-frame mAP", result.frames.metrics["map"])],
        ),
        *unofficial_detection_metrics(result.frames),
    ]
