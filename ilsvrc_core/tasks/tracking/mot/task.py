"""The task of tracking people by MOTChallenge's rules."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.formats.mot.finding_kinds import MOT_FINDINGS
from ilsvrc_core.formats.mot.ground_truth import DISTRACTORS, GT_MOT, MOT15
from ilsvrc_core.formats.mot.reading import read_tracker_files
from ilsvrc_core.formats.mot.rows import MotObjects, WrittenTracks
from ilsvrc_core.formats.mot.upload import ZIP_FORMAT
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.base import InferredSplit, Task
from ilsvrc_core.tasks.detection.finding_kinds import DETECTION_FINDINGS
from ilsvrc_core.tasks.tracking.finding_kinds import TRACK_FINDINGS
from ilsvrc_core.tasks.tracking.mot.checks import validate_mot
from ilsvrc_core.tasks.tracking.mot.choosing_gt import as_mot, count_files_for
from ilsvrc_core.tasks.tracking.mot.evidence import MOT_FAMILIES, infer_mot_conventions
from ilsvrc_core.tasks.tracking.mot.result import MotResult
from ilsvrc_core.tasks.tracking.titles import MOT_METRICS, mot_values
from ilsvrc_core.validation.findings import Finding, Findings
from ilsvrc_core.validation.parsed import ParsedPredictions


class MultiObjectTracking(Task[WrittenTracks, MotObjects, MotResult]):
    """Following every person through a video, under one id each."""

    parts = (GT_MOT,)
    metrics = MOT_METRICS
    finding_kinds = DETECTION_FINDINGS | TRACK_FINDINGS | MOT_FINDINGS
    conventions = MOT_FAMILIES

    def with_protocol(self, name: str | None, max_detections: int | None) -> Self:
        if name in (None, self.protocol_name) or max_detections is not None:
            return super().with_protocol(name, max_detections)
        if name not in DISTRACTORS:
            names = listed(list(DISTRACTORS), "or")
            raise InspectorError(f"The protocol for these tracks must be {names}, not {name}.")
        changed = copy.copy(self)
        changed.protocol_name, changed.unofficial_rules = name, f"the rules of {name.upper()}"
        return changed

    def likeliest_first(
        self, predictions: PredictionColumns, splits: Sequence[Dataset]
    ) -> list[Dataset]:
        return sorted(splits, key=lambda each: -count_files_for(each, predictions))

    def infer_split(
        self, predictions: PredictionColumns, dataset_root: DatasetRoot, val: Dataset
    ) -> InferredSplit:
        return InferredSplit(is_test=False, rules_out_other=False)

    def read(
        self, predictions: PredictionColumns, dataset: Dataset
    ) -> ParsedPredictions[WrittenTracks]:
        mot = as_mot(dataset)
        mot.require_classes_for(self.protocol_name)
        parsed = read_tracker_files(predictions, mot)
        if mot.own_labels and self.protocol_name == MOT15:
            parsed.notes.append(
                f"labels.txt names other classes than MOT17's ({listed(mot.own_labels, most=5)}), "
                "so there are no distractors, and the boxes of all classes are scored as one class."
            )
        basis = Basis.STATED if self.unofficial_rules else Basis.EVIDENCE
        rules = Decision(
            Topic.RULES, f"{self.protocol_name.upper()}'s classes", basis, "--protocol"
        )
        if self.protocol_name == MOT15:
            rules = rules._replace(choice="no classes, as in MOT15")
        return replace(parsed, decisions=[rules] if dataset.has_public_gt else [])

    def validate(self, written: WrittenTracks, dataset: Dataset, findings: Findings) -> MotObjects:
        return validate_mot(written, as_mot(dataset), findings)

    def infer_conventions(self, written: WrittenTracks, dataset: Dataset) -> Evidence:
        return infer_mot_conventions(written, dataset)

    def locate(self, finding: Finding, written: WrittenTracks, dataset: Dataset) -> Finding:
        assert dataset.images.videos is not None
        images = written.image_positions(dataset.images.videos)
        return replace(finding, lines=written.line, images=images)

    def score(self, rows: MotObjects, dataset: Dataset) -> MotResult:
        return MotResult(rows, dataset, self.protocol_name)

    def analyse(self, result: MotResult) -> Analysis:
        from ilsvrc_core.tasks.tracking.mot.analysis import analyse_mot

        return analyse_mot(result)

    def unofficial_metrics(self, result: MotResult) -> list[UnofficialMetric]:
        scores = result.sums.combined()
        values = mot_values(scores, (key for key in scores if key not in result.metrics), ".3f")
        why = "LocA belongs to HOTA, and the counts to CLEAR MOT at IoU 0.5, as in TrackEval."
        return [UnofficialMetric(key="CLEAR MOT", title="CLEAR MOT", why=why, metric_values=values)]

    def output_formats(
        self, written: WrittenTracks, dataset: Dataset
    ) -> list[OutputFormat[MotObjects]]:
        return [ZIP_FORMAT]
