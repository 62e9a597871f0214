"""Detection in images, and on every frame of a video."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.data.objects import Boxes, Detections
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES, VIDEO_FRAMES
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, SIZES, Part
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.formats.output import OutputForm
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import without_binary_noise
from ilsvrc_core.tasks.base import Correctable, Fit, InferredSplit, Metric, ParsedPredictions, Task
from ilsvrc_core.tasks.detection.analysis import analyse_detections
from ilsvrc_core.tasks.detection.checks import validate_detections
from ilsvrc_core.tasks.detection.conventions import DETECTION_FAMILIES, VIDEO_FAMILIES
from ilsvrc_core.tasks.detection.evidence import infer_detection_conventions
from ilsvrc_core.tasks.detection.finding_kinds import DETECTION_FINDINGS
from ilsvrc_core.tasks.detection.fit import (
    BoxRows,
    box_row_fit,
    exceeds,
    keeps_to_video_classes,
    sampled_indices,
)
from ilsvrc_core.tasks.detection.heuristics import indices_might_be_test
from ilsvrc_core.tasks.detection.reading import read_box_rows
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.detection.unofficial import unofficial_detection_metrics
from ilsvrc_core.tasks.detection.writing import DET_FORM, VID_2015, VID_2016
from ilsvrc_core.validation.boxes import clipped_boxes
from ilsvrc_core.validation.findings import Finding, Findings

Scored = TypeVar("Scored", bound=Result)


class BoxRowTask(Task[Detections, Scored]):
    """What all tasks with one box a row share, however they score."""

    parts: Sequence[Part[Any]] = (GT_BOXES, BLACKLIST, SIZES)
    finding_kinds = DETECTION_FINDINGS
    sort: BoxRows
    widths: tuple[int, ...]
    """How many fields a row may have."""

    def fit(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
        return box_row_fit(predictions, dataset_root, self.sort)

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot
    ) -> InferredSplit:
        if predictions.leading_names():
            split = super().infer_split(predictions, dataset_root).split
        else:
            # Indices from 0 would end one short, and those a frame late one past.
            last = dataset_root.dataset(self.kind, "val").images.indices.max() + 1
            split = "test" if exceeds(sampled_indices(predictions), last) else "val"
        # Low indices fit the test list as well as the validation list.
        return InferredSplit(split, rules_out_other=split == "test")

    def might_be_test(
        self, written: Detections, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        return indices_might_be_test(written, on_val, val, test)

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[Detections]:
        parsed = read_box_rows(predictions, dataset, self.widths)
        if predictions.instances is None:
            return parsed
        # mmdetection and mmtracking write w = xmax - xmin, without ILSVRC's extra pixel.
        xmin, ymin, *sums = parsed.written.boxes
        boxes = Boxes(xmin, ymin, *map(without_binary_noise, sums))
        return replace(parsed, written=replace(parsed.written, boxes=boxes))

    def infer_conventions(self, written: Detections, dataset: Dataset) -> Evidence:
        return infer_detection_conventions(written, dataset)

    def locate(self, finding: Finding, written: Detections, dataset: Dataset) -> Finding:
        return replace(finding, lines=written.line, images=written.image_positions(dataset.images))

    def clipped(self, rows: Detections, dataset: Dataset) -> Detections:
        sizes = dataset.sizes[rows.image]
        return replace(rows, boxes=clipped_boxes(rows.boxes, sizes, is_inclusive=True))


class Detection(BoxRowTask[DetectionResult]):
    """Any number of boxes an image, each with a class and a confidence."""

    name = "det"
    correctable = Correctable.BOXES
    title = "Detection"
    kind = DETECTION_IMAGES
    metrics = (Metric("map", "mAP"), Metric("median_ap", "Median AP"))
    conventions = DETECTION_FAMILIES
    won_by_classes = True
    sort = BoxRows.IN_IMAGES
    widths: tuple[int, ...] = (7,)

    def validate(self, written: Detections, dataset: Dataset, findings: Findings) -> Detections:
        return validate_detections(written, dataset, findings)

    def score(self, rows: Detections, dataset: Dataset) -> DetectionResult:
        return DetectionResult(rows, dataset)

    def analyse(self, result: DetectionResult) -> Analysis:
        return analyse_detections(result)

    def unofficial_metrics(self, result: DetectionResult) -> list[UnofficialMetric]:
        return unofficial_detection_metrics(result)

    def output_forms(self, written: Detections, dataset: Dataset) -> list[OutputForm[Detections]]:
        return [DET_FORM]


class VideoDetection(Detection):
    """Detection on every frame of a video."""

    name = "vid"
    title = "Video detection"
    kind = VIDEO_FRAMES
    conventions = VIDEO_FAMILIES
    sort = BoxRows.IN_VIDEO
    widths = (7, 8)

    def wins_tie(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
        return keeps_to_video_classes(predictions, dataset_root)

    def output_forms(self, written: Detections, dataset: Dataset) -> list[OutputForm[Detections]]:
        return [VID_2015, VID_2016] if written.track is None else [VID_2016, VID_2015]
