"""COCO's two tasks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.unofficial import UnofficialMetric, dataset_statistics
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.instances import GT_INSTANCE_MASKS, GT_INSTANCES
from ilsvrc_core.datasets.kinds import COCO_IMAGES
from ilsvrc_core.datasets.parts import Part
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.formats.output import OutputForm
from ilsvrc_core.metrics.coco import COCO_TITLES
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.tasks.base import Correctable, Fit, InferredSplit, Metric, ParsedPredictions, Task
from ilsvrc_core.tasks.coco.checks import validate_instances
from ilsvrc_core.tasks.coco.conventions import COCO_BOX_FAMILIES, COCO_MASK_FAMILIES
from ilsvrc_core.tasks.coco.evidence import infer_instance_conventions
from ilsvrc_core.tasks.coco.finding_kinds import COCO_FINDINGS
from ilsvrc_core.tasks.coco.reading import read_instances
from ilsvrc_core.tasks.coco.result import CocoResult
from ilsvrc_core.tasks.coco.rows import Instances, box_areas
from ilsvrc_core.tasks.coco.upload import ZIP_FORM
from ilsvrc_core.tasks.coco.writing import COCO_FORM
from ilsvrc_core.tasks.detection.analysis import analyse_detections
from ilsvrc_core.tasks.detection.fit import BoxRows, box_row_fit
from ilsvrc_core.validation.boxes import clipped_boxes
from ilsvrc_core.validation.findings import Finding, Findings


class CocoBoxes(Task[Instances, CocoResult]):
    """Any number of boxes an image, scored at ten thresholds of overlap."""

    name = "coco-box"
    correctable = Correctable.BOXES
    title = "COCO boxes"
    kind = COCO_IMAGES
    parts: Sequence[Part[Any]] = (GT_INSTANCES,)
    metrics = tuple(
        Metric(key, title, is_minor=place > 2)
        for place, (key, title) in enumerate(COCO_TITLES.items())
    )
    finding_kinds = COCO_FINDINGS
    conventions = COCO_BOX_FAMILIES
    _of_masks = False

    def fit(self, predictions: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
        fit, dataset = (
            box_row_fit(predictions, dataset_root, BoxRows.IN_IMAGES),
            dataset_root.any_split(self.kind),
        )
        if predictions.has_only_masks:
            fit = Fit.LIKELY
        if fit is not Fit.LIKELY:
            return fit
        if dataset is None:
            # It only serves to say which task the kit lacks.
            return Fit.LIKELY if predictions.has_only_masks else Fit.UNLIKELY
        has_masks = predictions.instances is not None and predictions.instances.masks is not None
        is_of_masks = has_masks and dataset.has(GT_INSTANCE_MASKS)
        return Fit.LIKELY if is_of_masks == self._of_masks else Fit.ON_REQUEST

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot
    ) -> InferredSplit:
        return InferredSplit("val", rules_out_other=False)

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[Instances]:
        return read_instances(predictions, dataset, with_masks=self._of_masks)

    def validate(self, written: Instances, dataset: Dataset, findings: Findings) -> Instances:
        return validate_instances(written, dataset, findings)

    def infer_conventions(self, written: Instances, dataset: Dataset) -> Evidence:
        return infer_instance_conventions(written, dataset)

    def locate(self, finding: Finding, written: Instances, dataset: Dataset) -> Finding:
        return replace(finding, lines=written.line, images=written.image_positions(dataset.images))

    def score(self, rows: Instances, dataset: Dataset) -> CocoResult:
        return CocoResult(rows, dataset, of_masks=self._of_masks)

    def analyse(self, result: CocoResult) -> Analysis:
        return analyse_detections(result)

    def clipped(self, rows: Instances, dataset: Dataset) -> Instances:
        if not rows.has_own_boxes:
            return rows
        boxes = clipped_boxes(rows.boxes, dataset.sizes[rows.image], is_inclusive=False)
        return replace(rows, boxes=boxes, written_area=box_areas(boxes))

    def unofficial_metrics(self, result: CocoResult) -> list[UnofficialMetric]:
        return [dataset_statistics(result.gt.image, result.gt.label, result.dataset)]

    def output_forms(self, written: Instances, dataset: Dataset) -> list[OutputForm[Instances]]:
        return [ZIP_FORM, COCO_FORM] if dataset.split == "test" else [COCO_FORM, ZIP_FORM]


class CocoMasks(CocoBoxes):
    """The same, by the overlap of each object's pixels."""

    name = "coco-mask"
    correctable = Correctable.NOTHING
    title = "COCO masks"
    parts = (GT_INSTANCE_MASKS, GT_INSTANCES)
    conventions = COCO_MASK_FAMILIES
    _of_masks = True
