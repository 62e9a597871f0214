"""The task of tracking objects in video."""

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.data.objects import Objects, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.tasks.detection.finding_kinds import DETECTION_FINDINGS
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.detection.task import BoxTask
from ilsvrc_core.tasks.tracking.analysis import analyse_tracks
from ilsvrc_core.tasks.tracking.checks import validate_tracks
from ilsvrc_core.tasks.tracking.finding_kinds import TRACK_FINDINGS
from ilsvrc_core.tasks.tracking.result import TrackResult, score_tracks
from ilsvrc_core.tasks.tracking.unofficial import unofficial_track_metrics
from ilsvrc_core.validation.findings import Findings

TrackedOrFrames = TrackResult | DetectionResult
"""The result of tracking. Without ground-truth track ids, boxes are scored frame by frame."""


class Tracking(BoxTask[TrackedOrFrames]):
    """Video detection in which boxes are joined into tracks."""

    metrics = (
        Metric("map", "Tracking mAP"),
        Metric("map_25", "mAP at 0.25"),
        Metric("map_50", "mAP at 0.5"),
        Metric("map_75", "mAP at 0.75"),
        # These replace the metrics above if the dataset has boxes but no track ids.
        Metric("frame_map", "Per-frame mAP", stands_in=True),
        Metric("frame_median_ap", "Per-frame median AP"),
    )
    finding_kinds = DETECTION_FINDINGS | TRACK_FINDINGS

    def validate(self, written: WrittenBoxes, dataset: Dataset, findings: Findings) -> Objects:
        return validate_tracks(written, dataset, findings, self.format)

    def score(self, rows: Objects, dataset: Dataset) -> TrackedOrFrames:
        return score_tracks(rows, dataset)

    def analyse(self, result: TrackedOrFrames) -> Analysis:
        return analyse_tracks(result)

    def unofficial_metrics(self, result: TrackedOrFrames) -> list[UnofficialMetric]:
        return unofficial_track_metrics(result)
