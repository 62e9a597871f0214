"""The task of semantic segmentation."""

from dataclasses import replace

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import GT_MASKS
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.tasks.base import Metric, Task
from ilsvrc_core.tasks.segmentation.analysis import analyse_segmentation
from ilsvrc_core.tasks.segmentation.checks import validate_masks
from ilsvrc_core.tasks.segmentation.conventions import MASK_FAMILIES
from ilsvrc_core.tasks.segmentation.evidence import infer_mask_conventions
from ilsvrc_core.tasks.segmentation.finding_kinds import MASK_FINDINGS
from ilsvrc_core.tasks.segmentation.outcome_table import CORRECT_PIXELS
from ilsvrc_core.tasks.segmentation.reading import read_masks
from ilsvrc_core.tasks.segmentation.result import SegmentationResult
from ilsvrc_core.tasks.segmentation.rows import Masks
from ilsvrc_core.tasks.segmentation.unofficial import unofficial_segmentation_metrics
from ilsvrc_core.tasks.segmentation.writing import MASKS
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions


class SceneParsing(Task[Masks, Masks, SegmentationResult]):
    """Semantic segmentation: a class per pixel, scored as in the scene parsing challenge."""

    parts = (GT_MASKS,)
    metrics = (
        Metric("score", "Final score", ".4f"),
        Metric("pixel_accuracy", "Pixel accuracy", ".2%", query(outcome=CORRECT_PIXELS)),
        Metric("mean_iou", "Mean IoU", ".2%"),
    )
    finding_kinds = MASK_FINDINGS
    conventions = MASK_FAMILIES

    def read(self, predictions: PredictionColumns, dataset: Dataset) -> ParsedPredictions[Masks]:
        return read_masks(predictions, dataset)

    def validate(self, written: Masks, dataset: Dataset, findings: Findings) -> Masks:
        return validate_masks(written, dataset, findings)

    def infer_conventions(self, written: Masks, dataset: Dataset) -> Evidence:
        return infer_mask_conventions(written, dataset)

    def locate(self, finding: Finding, written: Masks, dataset: Dataset) -> Finding:
        return replace(finding, files=[each.name for each in written.file], images=written.image)

    def score(self, rows: Masks, dataset: Dataset) -> SegmentationResult:
        return SegmentationResult(rows, dataset)

    def limited(self, rows: Masks, kept: Flags) -> Masks:
        counts = rows.counts.where(kept[rows.counts.image])
        return replace(super().limited(rows, kept), counts=counts)

    def analyse(self, result: SegmentationResult) -> Analysis:
        return analyse_segmentation(result)

    def unofficial_metrics(self, result: SegmentationResult) -> list[UnofficialMetric]:
        return unofficial_segmentation_metrics(result)

    def output_formats(self, written: Masks, dataset: Dataset) -> list[OutputFormat[Masks]]:
        return [MASKS]
