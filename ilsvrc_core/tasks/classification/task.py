"""The classification task, and the localization task, which adds a box to each label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.parts import (
    BLACKLIST,
    GT_BOXES,
    GT_LABELS,
    OWN_COLUMNS,
    SIZES,
    TABLE_LAYOUT,
    Part,
)
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.formats.output import CopyRequest, Draft, OutputFormat
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import Correctable, InferredSplit, Metric, Task
from ilsvrc_core.tasks.classification.checks import validate_labels
from ilsvrc_core.tasks.classification.conventions import (
    CLASSIFICATION_FAMILIES,
    LOCALIZATION_FAMILIES,
)
from ilsvrc_core.tasks.classification.evidence import infer_label_conventions
from ilsvrc_core.tasks.classification.finding_kinds import CLASSIFICATION_FINDINGS
from ilsvrc_core.tasks.classification.heuristics import lines_might_be_test
from ilsvrc_core.tasks.classification.matches import FIRST, LATER, WRONG
from ilsvrc_core.tasks.classification.reading import begins_with_image_names, read_label_rows
from ilsvrc_core.tasks.classification.result import ClassificationResult
from ilsvrc_core.tasks.classification.rows import RankedLabels
from ilsvrc_core.tasks.classification.scoring import ABSENT
from ilsvrc_core.tasks.classification.tables.checks import check_columns
from ilsvrc_core.tasks.classification.unofficial import (
    overview_of_few_classes,
    unofficial_classification_metrics,
)
from ilsvrc_core.tasks.classification.writing import LABEL_FORMATS, draft_of_labels, format_with_gt
from ilsvrc_core.validation.boxes import clipped_boxes
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions

if TYPE_CHECKING:
    from ilsvrc_core.analysis.error_analysis import Analysis


class Classification(Task[RankedLabels, RankedLabels, ClassificationResult]):
    """Image classification, with up to five predicted labels per image."""

    correctable = Correctable.IMAGE_LABELS
    parts: Sequence[Part[Any]] = (GT_LABELS,)
    metrics: Sequence[Metric] = (
        Metric("top5_error", "Top-5 error", ".3%", query(rank=ABSENT), "Top-5 accuracy"),
        Metric(
            "top1_error", "Top-1 error", ".3%", query(rank=range(1, ABSENT + 1)), "Top-1 accuracy"
        ),
    )
    finding_kinds = CLASSIFICATION_FINDINGS
    conventions = CLASSIFICATION_FAMILIES
    _has_boxes = False

    def metrics_of(self, result: ClassificationResult) -> Sequence[Metric]:
        # Swap each pair: `metrics` lists every top-5 metric just before its top-1 metric.
        top1_first = [self.metrics[at ^ 1] for at in range(len(self.metrics))]
        return top1_first if result.top_k == 1 else self.metrics

    def overview(self, result: ClassificationResult) -> list[tuple[Metric, float]]:
        if result.top5_can_fail or not result.metrics:
            return []
        examples = {"accuracy": query(outcome=FIRST)}
        return [
            (Metric(each.key, each.title, each.pattern, examples.get(each.key)), each.value)
            for each in overview_of_few_classes(result)
        ]

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot, val: Dataset
    ) -> InferredSplit:
        if begins_with_image_names(predictions, val.classes):
            return super().infer_split(predictions, dataset_root, val)
        # A table may have rows that are not scored.
        rows = val.load(TABLE_LAYOUT).image_of_row if val.has(TABLE_LAYOUT) else val.images
        return InferredSplit(is_test=len(predictions) > len(rows) / 0.9 + 2)

    def might_be_test(
        self, written: RankedLabels, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        return lines_might_be_test(written, on_val, val, test)

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[RankedLabels]:
        return read_label_rows(predictions, dataset, with_boxes=self._has_boxes)

    def validate(self, written: RankedLabels, dataset: Dataset, findings: Findings) -> RankedLabels:
        return validate_labels(written, dataset, findings)

    def infer_conventions(self, written: RankedLabels, dataset: Dataset) -> Evidence:
        return infer_label_conventions(written, dataset)

    def locate(self, finding: Finding, written: RankedLabels, dataset: Dataset) -> Finding:
        return replace(finding, lines=written.line, images=written.image_positions(dataset.images))

    def score(self, rows: RankedLabels, dataset: Dataset) -> ClassificationResult:
        return ClassificationResult(rows, dataset)

    def check_columns(
        self, predictions: PredictionColumns, result: ClassificationResult
    ) -> list[Finding]:
        return check_columns(predictions, result)

    def analyse(self, result: ClassificationResult) -> "Analysis":
        from ilsvrc_core.tasks.classification.analysis import analyse_classification

        return analyse_classification(result)

    def unofficial_metrics(self, result: ClassificationResult) -> list[UnofficialMetric]:
        return unofficial_classification_metrics(result)

    def output_formats(
        self, written: RankedLabels, dataset: Dataset
    ) -> list[OutputFormat[RankedLabels]]:
        return [
            format_with_gt(written) if dataset.has(OWN_COLUMNS) else LABEL_FORMATS[dataset.form]
        ]

    def draft(
        self, rows: RankedLabels, dataset: Dataset, request: CopyRequest[RankedLabels]
    ) -> Draft[RankedLabels]:
        return draft_of_labels(rows, dataset, request)


class Localization(Classification):
    """Single-object localization, with up to five predicted labels per image, each with a box."""

    correctable = Correctable.IMAGE_LABELS | Correctable.BOXES
    parts = (GT_BOXES, GT_LABELS, BLACKLIST, SIZES)
    metrics = (
        Metric(
            "loc_top5_error", "Top-5 loc error", ".3%", query(outcome=WRONG), "Top-5 loc accuracy"
        ),
        Metric(
            "loc_top1_error",
            "Top-1 loc error",
            ".3%",
            query(outcome=(LATER, WRONG)),
            "Top-1 loc accuracy",
        ),
        *Classification.metrics,
    )
    conventions = LOCALIZATION_FAMILIES
    _has_boxes = True

    def clipped(self, rows: RankedLabels, dataset: Dataset) -> RankedLabels:
        assert rows.boxes is not None
        return replace(rows, boxes=clipped_boxes(rows.boxes, rows.image, dataset))

    def output_formats(
        self, written: RankedLabels, dataset: Dataset
    ) -> list[OutputFormat[RankedLabels]]:
        formats = [
            dataset.form,
            ServerFormat.KAGGLE,
            *when(dataset.has_official_ids, [ServerFormat.ILSVRC]),
        ]
        return [LABEL_FORMATS[form] for form in dict.fromkeys(formats)]
