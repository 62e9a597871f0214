"""The task of semantic segmentation."""

from collections.abc import Sequence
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
from ilsvrc_core.tasks.segmentation.numbering_choice import with_numbering
from ilsvrc_core.tasks.segmentation.outcome_table import CORRECT_PIXELS
from ilsvrc_core.tasks.segmentation.reading import read_masks
from ilsvrc_core.tasks.segmentation.result import SceneParsingResult, SegmentationResult
from ilsvrc_core.tasks.segmentation.rows import Masks
from ilsvrc_core.tasks.segmentation.unofficial import unofficial_segmentation_metrics
from ilsvrc_core.tasks.segmentation.writing import MASKS
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions

_PIXEL_ACCURACY = Metric("pixel_accuracy", "Pixel accuracy", ".2%", query(outcome=CORRECT_PIXELS))
_MEAN_IOU = Metric("mean_iou", "Mean IoU", ".2%")


class SemanticSegmentation(Task[Masks, Masks, SegmentationResult]):
    """A class for each pixel, scored by the mean IoU of the classes that occur."""

    parts = (GT_MASKS,)
    metrics: Sequence[Metric] = (
        _MEAN_IOU,
        _PIXEL_ACCURACY,
        Metric("mean_accuracy", "Mean accuracy", ".2%"),
        Metric("mean_dice", "Mean Dice", ".2%"),
    )
    finding_kinds = MASK_FINDINGS
    conventions = MASK_FAMILIES
    _gain_title = "Mean IoU gain"

    def read(self, predictions: PredictionColumns, dataset: Dataset) -> ParsedPredictions[Masks]:
        parsed = read_masks(predictions, dataset)
        return parsed if dataset.has_server else with_numbering(parsed, dataset, predictions.stated)

    def validate(self, written: Masks, dataset: Dataset, findings: Findings) -> Masks:
        return validate_masks(written, dataset, findings)

    def infer_conventions(self, written: Masks, dataset: Dataset) -> Evidence:
        return infer_mask_conventions(written, dataset)

    def locate(self, finding: Finding, written: Masks, dataset: Dataset) -> Finding:
        return replace(finding, files=[each.name for each in written.file], images=written.image)

    def score(self, rows: Masks, dataset: Dataset) -> SegmentationResult:
        return SegmentationResult(rows, dataset)

    def limited(self, rows: Masks, kept: Flags) -> Masks:
        return super().limited(rows, kept).with_counts(lambda e: e.where(kept[e.image]))

    def analyse(self, result: SegmentationResult) -> Analysis:
        return analyse_segmentation(result, self._gain_title)

    def unofficial_metrics(self, result: SegmentationResult) -> list[UnofficialMetric]:
        return unofficial_segmentation_metrics(result)

    def output_formats(self, written: Masks, dataset: Dataset) -> list[OutputFormat[Masks]]:
        if written.numbering and written.unscored:
            # The copy keeps this numbering, and so is scored on the same pixels.
            name = written.numbering.name
            return [replace(MASKS, assume=lambda _: [name])]
        return [MASKS]


class SceneParsing(SemanticSegmentation):
    """Semantic segmentation, scored as in the scene parsing challenge."""

    metrics = (Metric("score", "Final score", ".4f"), _PIXEL_ACCURACY, _MEAN_IOU)
    _gain_title = "Score gain"

    def score(self, rows: Masks, dataset: Dataset) -> SegmentationResult:
        return SceneParsingResult(rows, dataset)
