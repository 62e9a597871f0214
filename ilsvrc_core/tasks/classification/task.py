"""Classification, and localization, which adds a box to each guess."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ilsvrc_core.datasets.dataset import Dataset, Form
from ilsvrc_core.datasets.devkit import Devkit
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import BLACKLIST, SIZES, TRUE_BOXES, TRUE_LABELS, Part
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.model.analysis import Analysis
from ilsvrc_core.model.copies import CopyRequest, Draft, OutputForm
from ilsvrc_core.model.findings import Finding, Findings
from ilsvrc_core.model.ledger import query
from ilsvrc_core.model.unofficial import UnofficialMetric
from ilsvrc_core.submissions.roles import Role
from ilsvrc_core.submissions.submission import ColumnName, Submission
from ilsvrc_core.submissions.table import Table
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.base import Correctable, Fit, Metric, Reading, SplitGuess, Task
from ilsvrc_core.tasks.classification.analysis import analyse_guesses
from ilsvrc_core.tasks.classification.checks import validate_guesses
from ilsvrc_core.tasks.classification.conventions import (
    CLASSIFICATION_FAMILIES,
    LOCALIZATION_FAMILIES,
)
from ilsvrc_core.tasks.classification.evidence import weigh_guesses
from ilsvrc_core.tasks.classification.finding_kinds import GUESS_FINDINGS
from ilsvrc_core.tasks.classification.fit import GuessShape, guess_shape
from ilsvrc_core.tasks.classification.matches import LATER, WRONG
from ilsvrc_core.tasks.classification.reading import begins_with_image_names, read_guess_rows
from ilsvrc_core.tasks.classification.result import GuessResult
from ilsvrc_core.tasks.classification.rows import Guesses
from ilsvrc_core.tasks.classification.scoring import ABSENT
from ilsvrc_core.tasks.classification.signs import lines_might_be_test
from ilsvrc_core.tasks.classification.tables.arranging import arrange_labels
from ilsvrc_core.tasks.classification.tables.checks import check_columns
from ilsvrc_core.tasks.classification.unofficial import unofficial_guess_metrics
from ilsvrc_core.tasks.classification.writing import GUESS_FORMS, draft_of_guesses
from ilsvrc_core.tasks.shared.box_checks import clipped_boxes


class Classification(Task[Guesses, GuessResult]):
    """Up to five labels an image."""

    name = "cls"
    correctable = Correctable.IMAGE_LABELS
    title = "Classification"
    kind = LABELLED_IMAGES
    parts: Sequence[Part[Any]] = (TRUE_LABELS,)
    metrics: Sequence[Metric] = (
        Metric("top5_error", "Top-5 error", ".3%", query(rank=ABSENT), is_error=True),
        Metric("top1_error", "Top-1 error", ".3%", query(rank=range(1, ABSENT + 1)), is_error=True),
    )
    finding_kinds = GUESS_FINDINGS
    conventions = CLASSIFICATION_FAMILIES
    _shape = GuessShape.LABELS

    def arrange(
        self,
        table: Table,
        devkit: Devkit,
        stated: Mapping[int, Role],
        names: Sequence[str],
        fits_best: Callable[[], bool],
    ) -> Submission | None:
        if self._shape is not GuessShape.LABELS:
            return None
        return arrange_labels(table, devkit, stated, names, fits_best)

    def fit(self, submission: Submission, devkit: Devkit) -> Fit:
        if ColumnName.MASK in submission.names:
            return Fit.IMPOSSIBLE
        if submission.class_scores:
            return Fit.POSSIBLE if self._shape is GuessShape.LABELS else Fit.IMPOSSIBLE
        # Never LIKELY, so that rows which show another task's form go to that task.
        return Fit.POSSIBLE if self._shape in guess_shape(submission, devkit) else Fit.UNLIKELY

    def metrics_of(self, result: GuessResult) -> Sequence[Metric]:
        # Each top-5 metric stands before its top-1.
        top1_first = [self.metrics[at ^ 1] for at in range(len(self.metrics))]
        return top1_first if result.top_k == 1 else self.metrics

    def guess_split(self, submission: Submission, devkit: Devkit) -> SplitGuess:
        val = devkit.dataset(self.kind, "val")
        if begins_with_image_names(submission, val.classes):
            return super().guess_split(submission, devkit)
        return SplitGuess("test" if len(submission) > len(val.images) / 0.9 + 2 else "val")

    def might_be_test(
        self, written: Guesses, on_val: Evidence, val: Dataset, test: Dataset
    ) -> SplitHint:
        return lines_might_be_test(written, on_val, val, test)

    def read(self, submission: Submission, dataset: Dataset) -> Reading[Guesses]:
        return read_guess_rows(submission, dataset, with_boxes=self._shape is GuessShape.WITH_BOXES)

    def validate(self, written: Guesses, dataset: Dataset, findings: Findings) -> Guesses:
        return validate_guesses(written, dataset, findings)

    def weigh(self, written: Guesses, dataset: Dataset) -> Evidence:
        return weigh_guesses(written, dataset)

    def locate(self, finding: Finding, written: Guesses, dataset: Dataset) -> Finding:
        return replace(finding, lines=written.line, images=written.image_positions(dataset.images))

    def score(self, rows: Guesses, dataset: Dataset) -> GuessResult:
        return GuessResult(rows, dataset)

    def check_columns(self, submission: Submission, result: GuessResult) -> list[Finding]:
        return check_columns(submission, result)

    def analyse(self, result: GuessResult) -> Analysis:
        return analyse_guesses(result)

    def unofficial_metrics(self, result: GuessResult) -> list[UnofficialMetric]:
        return unofficial_guess_metrics(result)

    def output_forms(self, written: Guesses, dataset: Dataset) -> list[OutputForm[Guesses]]:
        return [GUESS_FORMS[dataset.form]]

    def draft(
        self, rows: Guesses, dataset: Dataset, request: CopyRequest[Guesses]
    ) -> Draft[Guesses]:
        return draft_of_guesses(rows, dataset, request)


class Localization(Classification):
    """Up to five labels an image, each with a box."""

    name = "loc"
    correctable = Correctable.IMAGE_LABELS | Correctable.BOXES
    title = "Localization"
    parts = (TRUE_BOXES, TRUE_LABELS, BLACKLIST, SIZES)
    metrics = (
        Metric("loc_top5_error", "Top-5 loc error", ".3%", query(outcome=WRONG), is_error=True),
        Metric(
            "loc_top1_error", "Top-1 loc error", ".3%", query(outcome=(LATER, WRONG)), is_error=True
        ),
        *Classification.metrics,
    )
    conventions = LOCALIZATION_FAMILIES
    _shape = GuessShape.WITH_BOXES

    def clipped(self, rows: Guesses, dataset: Dataset) -> Guesses:
        assert rows.boxes is not None
        sizes = dataset.sizes[rows.image]
        return replace(rows, boxes=clipped_boxes(rows.boxes, sizes, is_inclusive=True))

    def output_forms(self, written: Guesses, dataset: Dataset) -> list[OutputForm[Guesses]]:
        forms = [dataset.form, Form.KAGGLE, *when(dataset.has_official_ids, [Form.ILSVRC])]
        return [GUESS_FORMS[form] for form in dict.fromkeys(forms)]
