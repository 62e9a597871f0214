"""Object detection and instance segmentation, for any dataset, file format and protocol."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.data.objects import Objects, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.kinds import VIDEO_FRAMES
from ilsvrc_core.datasets.parts import BLACKLIST, GT_BOXES, GT_INSTANCE_MASKS, SIZES, Part
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.formats.box_format import BoxFormat
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.metrics.protocols import PROTOCOLS, Protocol, protocol_named
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted
from ilsvrc_core.tasks.base import Correctable, InferredSplit, Metric, Task
from ilsvrc_core.tasks.benchmark import Benchmark
from ilsvrc_core.tasks.detection.checks import validate_detections
from ilsvrc_core.tasks.detection.conventions import (
    DETECTION_FAMILIES,
    RECORD_FAMILIES,
    VIDEO_FAMILIES,
)
from ilsvrc_core.tasks.detection.finding_kinds import DETECTION_FINDINGS
from ilsvrc_core.tasks.detection.heuristics import indices_might_be_test
from ilsvrc_core.tasks.detection.mask_conventions import MASK_FAMILIES
from ilsvrc_core.tasks.detection.recognition import (
    exceeds,
    keeps_to_video_classes,
    sampled_indices,
)
from ilsvrc_core.tasks.detection.record_evidence import infer_record_conventions
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.validation.boxes import clipped_boxes
from ilsvrc_core.validation.catalogue import add_to_catalogue
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions

if TYPE_CHECKING:
    from ilsvrc_core.analysis.error_analysis import Analysis
    from ilsvrc_core.analysis.protocol_gap import ProtocolGap

Scored = TypeVar("Scored", bound=Result)


class BoxTask(Task[WrittenBoxes, Objects, Scored]):
    """The reading, diagnosis and writing that all tasks with one box in each row share."""

    parts: Sequence[Part[Any]] = (GT_BOXES, BLACKLIST, SIZES)
    finding_kinds = DETECTION_FINDINGS

    def __init__(self, benchmark: Benchmark) -> None:
        self.format: BoxFormat = benchmark.load_format()
        add_to_catalogue(self.format.finding_kinds)
        if self.format.has_keyed_records:
            self.conventions = RECORD_FAMILIES
        else:
            is_video = benchmark.kind is VIDEO_FRAMES
            self.conventions = VIDEO_FAMILIES if is_video else DETECTION_FAMILIES
        super().__init__(benchmark)

    def wins_tie(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> bool:
        return self.kind is VIDEO_FRAMES and keeps_to_video_classes(predictions, dataset_root)

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot, val: Dataset
    ) -> InferredSplit:
        if val.images.has_own_ids or not val.has_server:
            return InferredSplit(is_test=False, rules_out_other=False)
        if predictions.leading_names():
            is_test = super().infer_split(predictions, dataset_root, val).is_test
        else:
            # Allow one past the last index: indices that are a frame late end there.
            is_test = exceeds(sampled_indices(predictions), val.images.indices.max() + 1)
        # Low indices fit the test list as well as the validation list.
        return InferredSplit(is_test, rules_out_other=is_test)

    def might_be_test(
        self, written: WrittenBoxes, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        return indices_might_be_test(written, on_val, val, test)

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[WrittenBoxes]:
        if predictions.fractions:
            from ilsvrc_core.formats.yolo.predictions import in_dataset_terms

            with_masks = GT_INSTANCE_MASKS in self.parts
            predictions = in_dataset_terms(predictions, dataset, with_masks=with_masks)
        return self.format.read(predictions, dataset)

    def infer_conventions(self, written: WrittenBoxes, dataset: Dataset) -> Evidence:
        if written.first_pixel != dataset.first_pixel:
            dataset = dataset.with_corners_of(written)
        return infer_record_conventions(written, dataset)

    def locate(self, finding: Finding, written: WrittenBoxes, dataset: Dataset) -> Finding:
        return replace(finding, lines=written.line, images=written.image_positions(dataset.images))

    def clipped(self, rows: Objects, dataset: Dataset) -> Objects:
        if not rows.has_own_boxes:
            return rows
        boxes = clipped_boxes(rows.boxes, rows.image, dataset)
        return replace(rows, boxes=boxes, written_area=None, written_boxes=None)

    def output_formats(
        self, written: WrittenBoxes, dataset: Dataset
    ) -> list[OutputFormat[Objects]]:
        return self.format.output_formats(written, dataset)


class Detection(BoxTask[DetectionResult]):
    """Object detection: any number of boxes in an image, each with a class and a confidence."""

    correctable = Correctable.BOXES
    protocol_names: Sequence[str] = tuple(PROTOCOLS)

    def __init__(self, benchmark: Benchmark) -> None:
        super().__init__(benchmark)
        self._use(protocol_named(benchmark.protocol))

    def _use(self, protocol: Protocol) -> None:
        self.protocol, self.protocol_name = protocol, protocol.name
        titles = enumerate(protocol.metric_titles.items())
        self.metrics = [Metric(key, title, is_minor=place > 2) for place, (key, title) in titles]

    def _protocol_named(self, name: str) -> Protocol:
        return protocol_named(name)

    def with_protocol(self, name: str | None, max_detections: int | None) -> Self:
        protocol, differences = self.protocol, []
        if name not in (None, protocol.name):
            protocol = self._protocol_named(name)
            differences.append(f"the {protocol.title} protocol")
        if max_detections not in (None, protocol.max_detections):
            protocol = protocol.with_max_detections(max_detections)
            differences.append(f"up to {counted(max_detections, 'detection')} per class and image")
        if not differences:
            return self
        changed = copy.copy(self)
        changed._use(protocol)
        changed.max_detections, changed.won_by_classes = max_detections, False
        changed.unofficial_rules = " and ".join(differences)
        return changed

    def validate(self, written: WrittenBoxes, dataset: Dataset, findings: Findings) -> Objects:
        limit = self.protocol.max_detections
        return validate_detections(written, dataset, findings, self.format, limit)

    def score(self, rows: Objects, dataset: Dataset) -> DetectionResult:
        return DetectionResult(rows, dataset, self.protocol)

    def analyse(self, result: DetectionResult) -> "Analysis":
        from ilsvrc_core.tasks.detection.analysis import analyse_detections

        return analyse_detections(result)

    def unofficial_metrics(self, result: DetectionResult) -> list[UnofficialMetric]:
        from ilsvrc_core.tasks.detection.unofficial import unofficial_detection_metrics

        return unofficial_detection_metrics(result, is_official=not self.unofficial_rules)

    def protocol_gap(self, result: DetectionResult, against: str | None) -> "ProtocolGap":
        from ilsvrc_core.tasks.detection.protocol_scores import protocol_gap

        protocols = [self._protocol_named(name) for name in self.protocol_names]
        return protocol_gap(result, protocols, self._protocol_named(against) if against else None)


class InstanceSegmentation(Detection):
    """Detection in which the IoU is that of each object's mask, not of its box."""

    correctable = Correctable.NOTHING
    parts = (GT_INSTANCE_MASKS, GT_BOXES)
    protocol_names: Sequence[str] = tuple(
        name for name, each in PROTOCOLS.items() if each.allows_masks
    )

    def __init__(self, benchmark: Benchmark) -> None:
        super().__init__(benchmark)
        self._use(replace(self.protocol, scores_masks=True))
        if self.protocol.name not in self.protocol_names:
            self.protocol_names = (self.protocol.name, *self.protocol_names)
        self.conventions = {**self.conventions, **MASK_FAMILIES}

    def _protocol_named(self, name: str) -> Protocol:
        protocol = protocol_named(name)
        if name not in self.protocol_names:
            raise InspectorError(
                f"The {protocol.title} protocol scores boxes, but these predictions are read as "
                "instance masks. To score their boxes, choose the task coco-box."
            )
        return replace(protocol, scores_masks=True)
