"""Visual relation detection in video."""

from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.formats.output import CopyRequest, Draft, OutputFormat
from ilsvrc_core.formats.vidvrd import GT_RELATIONS
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.tasks.base import Metric, Task
from ilsvrc_core.tasks.relations.analysis import analyse_relations, zero_shot
from ilsvrc_core.tasks.relations.conventions import RELATION_FAMILIES
from ilsvrc_core.tasks.relations.evidence import infer_relation_conventions
from ilsvrc_core.tasks.relations.finding_kinds import RELATION_FINDINGS
from ilsvrc_core.tasks.relations.reading import (
    faulty_spans,
    flagger_of,
    read_relations,
    validate_relations,
)
from ilsvrc_core.tasks.relations.result import RelationResult
from ilsvrc_core.tasks.relations.rows import Relations
from ilsvrc_core.tasks.relations.scoring import PRECISION_RANKS, RECALL_RANKS
from ilsvrc_core.tasks.relations.writing import RELATION_FORMAT
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions


class VideoRelations(Task[Relations, Relations, RelationResult]):
    """Detecting triplets such as "dog chase frisbee", each with a duration and two tracks."""

    parts = (GT_RELATIONS,)
    metrics = (
        Metric("map", "mAP"),
        *(Metric(f"recall_{each}", f"Recall at {each}") for each in RECALL_RANKS),
        *(Metric(f"precision_{e}", f"Tagging P@{e}", is_minor=True) for e in PRECISION_RANKS),
    )
    finding_kinds = RELATION_FINDINGS
    conventions = RELATION_FAMILIES

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[Relations]:
        return read_relations(predictions, dataset)

    def validate(self, written: Relations, dataset: Dataset, findings: Findings) -> Relations:
        return validate_relations(written, dataset, findings)

    def infer_conventions(self, written: Relations, dataset: Dataset) -> Evidence:
        return infer_relation_conventions(written, dataset)

    def locate(self, finding: Finding, written: Relations, dataset: Dataset) -> Finding:
        found = Findings("record")
        flagger_of(written, dataset, found).flag(finding.code, np.ones(len(written), bool), "")
        return replace(found[0], message=finding.message) if found else finding

    def score(self, rows: Relations, dataset: Dataset) -> RelationResult:
        return RelationResult(rows, dataset)

    def analyse(self, result: RelationResult) -> Analysis:
        return analyse_relations(result)

    def unofficial_metrics(self, result: RelationResult) -> list[UnofficialMetric]:
        return [zero_shot(result, {each.key: each.title for each in self.metrics})]

    def output_formats(self, written: Relations, dataset: Dataset) -> list[OutputFormat[Relations]]:
        return [RELATION_FORMAT]

    def draft(
        self, rows: Relations, dataset: Dataset, request: CopyRequest[Relations]
    ) -> Draft[Relations]:
        valid = rows.where(~np.logical_or(*faulty_spans(rows, dataset)))
        return Draft(valid, valid)
