"""A submission with its verdict and its score."""

import copy
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.analysis.profile import Profile
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.score_tables import breakdowns
from ilsvrc_core.analysis.table import Table
from ilsvrc_core.analysis.thresholds import Thresholds
from ilsvrc_core.analysis.unofficial import UnofficialMetric
from ilsvrc_core.datasets.attributes import Attributes
from ilsvrc_core.datasets.dataset import Dataset, Split
from ilsvrc_core.datasets.parts import GroundTruthFault
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.convention import Aspect, Chain
from ilsvrc_core.diagnosis.search import Diagnosis
from ilsvrc_core.predictions.columns import Origin
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import counted, finite_or_none, format_value, listed, when
from ilsvrc_core.tasks.base import AnyTask, Metric, ParsedPredictions, Validated
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import (
    MODEL_OUTPUT,
    Finding,
    by_weight,
    with_model_output_as_one,
)
from ilsvrc_core.workflows.slice_scores import slice_score_table
from ilsvrc_core.workflows.subset import Subset
from ilsvrc_core.workflows.summary import as_html, as_text

_USUAL_IN_OUTPUT = (Effect.FORM, Effect.CONVERTS, Effect.UNCOVERS)
_INCOMPLETE = ("low-coverage", "some-placeholders")


class Scoring(NamedTuple):
    """One reading of a submission's rows, validated and scored."""

    validated: Validated[Any]
    result: Result

    @classmethod
    def of(cls, validated: Validated[Any], task: AnyTask, dataset: Dataset) -> "Scoring":
        """Score validated rows."""
        return cls(validated, task.score(validated.rows, dataset))


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns: the verdict on one submission, and its score."""

    dataset_root: DatasetRoot
    task_definition: AnyTask
    dataset: Dataset
    parsed: ParsedPredictions[Any]
    findings: list[Finding]
    """Errors come first."""
    written: Scoring
    """Of the file as it is written."""
    diagnosis: Diagnosis[Any]
    repairable: Validated[Any]
    """With the conventions undone, but for those that are only warnings and were not stated."""
    conversion: Scoring | None = None
    """With every convention undone, if the file is not ready and that can be done exactly."""
    shows_as_written: bool = False
    """The user wants no conversion."""
    only: Subset | None = None
    """The images to which both scorings are limited."""
    like: Origin | None = None
    """The validation submission that vouches for this one."""
    like_profile: Profile | None = None
    attributes: Attributes = field(default_factory=Attributes)
    """The user's own, by which to slice."""

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        """What Jupyter shows."""
        return as_html(self)

    @property
    def converted(self) -> bool:
        """Whether scores, pictures and failures are those of the converted rows."""
        return self.conversion is not None and not self.shows_as_written

    @property
    def scoring(self) -> Scoring:
        """The one that is shown."""
        return self.conversion if self.conversion and self.converted else self.written

    @property
    def result(self) -> Result:
        """The result that is shown: of the converted rows, or else of the file as written."""
        return self.scoring.result

    def scored_on(self, dataset: Dataset) -> Result:
        """The rows that are shown, scored on a limited or edited copy of the data set."""
        task, rows = self.task_definition, self.scoring.validated.rows
        return task.score(
            rows if dataset.kept is None else task.limited(rows, dataset.kept), dataset
        )

    def counting(self, selection: Query, min_confidence: float) -> Result:
        """The result under a cut, with a ledger that has every facet of the selection."""
        result = self.result.above(min_confidence)
        if result.outcome_table.can_select(selection):
            return result
        result = copy.copy(result)
        result.outcome_table = self.analysis.above(min_confidence).outcome_table
        return result

    @lazy
    def scored_images(self) -> Flags:
        """(images,): those on which the score rests."""
        image_count = len(self.dataset.images)
        if self.lacks_images:
            return np.bincount(self.result.covered(), minlength=image_count) > 0
        return self.only.kept if self.only else np.ones(image_count, bool)

    def at_iou(self, threshold: float) -> "Evaluation":
        """The same scores, with outcomes and causes counted at another of `Result.ious`."""
        if threshold not in self.result.ious:
            offered = listed([f"{each:g}" for each in self.result.ious], "or")
            raise InspectorError(
                f"The IoU is {offered}." if offered else f"The {self.task} task has one fixed IoU."
            )

        def recounted(scoring: Scoring) -> Scoring:
            return scoring._replace(result=scoring.result.at_iou(threshold))

        conversion = self.conversion and recounted(self.conversion)
        return replace(self, written=recounted(self.written), conversion=conversion)

    def by_top1(self) -> "Evaluation | None":
        """The same, headlined by top-1. None unless it is now headlined by top-5."""
        if (result := self.result.by_top1()) is None:
            return None
        scoring = self.scoring._replace(result=result)
        return (
            replace(self, conversion=scoring) if self.converted else replace(self, written=scoring)
        )

    @property
    def as_written(self) -> dict[str, float]:
        """The `metrics` of the rows as they are written."""
        return self.written.result.metrics

    @property
    def origin(self) -> Origin:
        """What the submission was read from."""
        return self.parsed.origin

    @property
    def path(self) -> Path:
        """The submission's file or folder. Arrays in memory have only a name."""
        return self.origin.path or Path(self.origin.name)

    @property
    def conventions(self) -> Chain:
        """Those that are proven or stated, in the order in which they are undone."""
        return self.diagnosis.conventions

    @property
    def task(self) -> str:
        """The task's name, such as "det"."""
        return self.task_definition.name

    @property
    def split(self) -> Split:
        """Either val or test."""
        return self.dataset.split

    @property
    def ready(self) -> bool:
        """Whether it is fit to upload: it may have warnings, but no errors."""
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def provisional(self) -> bool:
        """Whether the score leaves out rows or images, or rests on unknown class numbers."""
        skips_rows = any(each.effect is Effect.SKIPS for each in self.scoring.validated.findings)
        return bool(self.metrics) and (
            skips_rows or self.lacks_images or bool(self.unproven_numbers)
        )

    @property
    def lacks_images(self) -> bool:
        """Whether images that should be scored have no answer, and so are left out."""
        if all(each.effect is not Effect.UNCOVERS for each in self.scoring.validated.findings):
            return False
        return self.only is None or len(self.result.covered()) < self.only.kept.sum()

    @lazy
    def coverage(self) -> Subset | None:
        """What a run that was cut short has rows for, if `only` could score just that."""
        is_short = any(each.code == "low-coverage" for each in self.findings)
        if not is_short or self.only or not self.metrics:
            return None
        covered = Subset.covering(self.dataset.images, self.result.covered())
        return None if covered.is_everything else covered

    @property
    def unproven_numbers(self) -> Finding | None:
        """The finding of class numbers on a kit that has none, unless their order is known."""
        known = self.diagnosis.evidence.settled | {each.aspect for each in self.conventions}
        numbers = (each for each in self.findings if each.code == "class-numbers")
        return None if Aspect.LABEL in known else next(numbers, None)

    @property
    def has_score(self) -> bool:
        """Of its own task. A loc file without true boxes has only the label errors."""
        return any(
            metric is self.task_definition.metrics[0] or metric.stands_in
            for metric, _ in self.metric_values
        )

    @property
    def verdict(self) -> str:
        """A few words for people."""
        if self.ready and any(each.code == "chance-score" for each in self.findings):
            return "Ready, but scores at chance"
        if self.ready:
            plain = "Ready to upload" if self.dataset.has_server else "Ready"
            return "Ready, with warnings" if self.findings else plain
        if self.is_valid_model_output and self.dataset.has_server:
            return "Do not upload: model output"
        errors = sum(each.severity == "error" for each in self.findings_for_people)
        lead = "Do not upload" if self.dataset.has_server else "Not ready"
        return f"{lead}: {counted(errors, 'error')}"

    @property
    def is_valid_model_output(self) -> bool:
        """Whether it is model output with no errors but those that such output usually has."""
        errors = (each for each in self.findings if each.severity == "error")
        is_usual = all(each.effect in _USUAL_IN_OUTPUT or each.is_symptom for each in errors)
        return self.is_model_output and is_usual and not self.unproven_numbers

    @property
    def is_model_output(self) -> bool:
        """Whether it was saved for other programs, and not for a server."""
        has_any_form = self.origin.path is None or not self.dataset.has_server
        return has_any_form or any(each.code == MODEL_OUTPUT for each in self.findings_for_people)

    @lazy
    def findings_for_people(self) -> list[Finding]:
        """The findings, weightiest first, with all that only makes it model output told as one."""
        return by_weight(with_model_output_as_one(self.findings, keep_apart=self.unproven_numbers))

    @property
    def metrics(self) -> dict[str, float]:
        """The official figures by key, as unrounded fractions. Empty without truth."""
        return self.result.metrics

    @property
    def metric_values(self) -> list[tuple[Metric, float]]:
        """The metrics that could be computed, with the headline first."""
        return [
            (each, self.metrics[each.key])
            for each in self.task_definition.metrics_of(self.result)
            if each.key in self.metrics
        ]

    @property
    def headline_metric(self) -> str:
        """The first of `metric_values` in words. It is never shown without the `caveat`."""
        if not self.metric_values:
            return "No score"
        metric, value = self.metric_values[0]
        return f"{metric.title} {format_value(value, metric.pattern)}"

    @property
    def caveat(self) -> str:
        """In a word or two, why the figures are not what the server would give; else nothing."""
        if not self.metric_values:
            return ""
        partial = "provisional" if self.provisional else when(self.result.missing_gt, "partial")
        subset = f"on {self.only.size}" if self.only else ""
        caveats = when(self.converted, "converted"), subset, partial
        return ", ".join(filter(None, caveats))

    @property
    def conversion_note(self) -> str:
        """What was converted, or what is left as written on request. Else nothing."""
        if self.conversion is None:
            return ""
        lead = "Converted, to show the model." if self.converted else "Shown as written."
        return " ".join([lead, *(each.statement for each in self.conventions)])

    @property
    def headline(self) -> str:
        """The main figure, with its caveat in brackets."""
        return self.headline_metric + when(self.caveat, f" ({self.caveat})")

    @property
    def classes(self) -> list[dict[str, Any]]:
        """Each class's id, name and score, in the order of the ids."""
        classes = self.dataset.classes
        pairs = zip(classes.ids.tolist(), classes.names, self.result.class_scores, strict=True)
        return [
            {"id": id_, "name": name, "score": finite_or_none(score)} for id_, name, score in pairs
        ]

    @property
    def notes(self) -> list[str]:
        """What bears on the score without being a fault of the submission."""
        dataset, notes = self.dataset, when(self.result.missing_gt, [self.result.missing_gt])
        if self.metrics and self.only:
            notes.append(f"Only {self.only.size} are scored, so this is no official score.")
        if self.metrics and dataset.is_subset:
            notes.append(f"This is not the full validation set: {dataset.share_of_full_set}.")
        unscored = [each["name"] for each in self.classes if each["score"] is None]
        if self.metrics and unscored and not self.provisional and not self.only:
            notes.append(
                f"Without truth, and so without a score of their own: {listed(unscored, most=4)}."
            )
        of_gt = dataset.notes_on(*self.task_definition.parts)
        of_gt = [each for each in of_gt if not isinstance(each, GroundTruthFault)]
        return [
            *notes,
            *self.result.notes(),
            *of_gt,
            *self.parsed.notes,
            *self.attributes.notes,
        ]

    @lazy
    def assurance(self) -> tuple[list[str], list[str]]:
        """What the verdict has verified, and what it could not."""
        is_whole = all(finding.code not in _INCOMPLETE for finding in self.findings)
        form = "the format, ranges and completeness" if is_whole else "the format and ranges"
        verified, evidence = when(self.ready, [form]), self.diagnosis.evidence
        # The evidence is about the converted rows, and so verifies nothing of the file itself.
        if self.conventions or any(each.effect is Effect.BLOCKS for each in self.findings):
            return verified, list(evidence.unverified)
        if self.like and not evidence.ambiguities:
            return [*verified, f"the conventions, if it was written like {self.like.name}"], []
        return [*verified, *evidence.verified], list(evidence.unverified)

    @lazy
    def analysis(self) -> Analysis:
        """The causes of its failures. Without a score this raises MissingGroundTruthError."""
        self.require_score()
        return self.task_definition.analyse(self.result).sliced_by(self.attributes.columns)

    @lazy
    def slice_tables(self) -> list[Table]:
        """For each of the user's attributes, the scores within its values. None without a score."""
        return [slice_score_table(self, each) for each in self.attributes.columns if self.metrics]

    @lazy
    def thresholds(self) -> Thresholds | None:
        """Precision and recall under every cut. None without a score, or confidences to cut by."""
        if not self.metrics or self.result.outcome_table.confidence_range is None:
            return None
        return Thresholds(self.result.outcome_table, int(self.scored_images.sum()))

    @lazy
    def profiles(self) -> tuple[Profile, Profile | None] | None:
        """What the rows look like, and the `like` file or else the validation truth, if at hand."""
        if (sample := self.result.predicted_sample()) is None:
            return None
        reference, gt_holder = self.like_profile, self.dataset.validation or self.result.dataset
        with suppress(InspectorError):
            if not reference and (gt := self.result.gt_sample(gt_holder)):
                reference = Profile.of("Validation truth", gt, gt_holder)
        return Profile.of(self.origin.name, sample, self.dataset), reference

    @lazy
    def unofficial_metrics(self) -> list[UnofficialMetric]:
        """The unofficial metrics. Without a score this raises MissingGroundTruthError."""
        self.require_score()
        own = self.task_definition.unofficial_metrics(self.result)
        return [*own, self.thresholds.unofficial_metric] if self.thresholds else own

    def require_score(self) -> None:
        """Raise MissingGroundTruthError, with the cause, if there is no score."""
        if not self.metrics:
            raise MissingGroundTruthError(
                f"{self.path.name} cannot be scored. {self.result.missing_gt}"
            )

    def to_json(self) -> dict[str, Any]:
        """As `ilsvrc check --json` prints it."""
        return {
            "task": self.task,
            "split": self.split,
            "ready": self.ready,
            "provisional": self.provisional,
            "findings": [finding.to_json() for finding in self.findings],
            "metrics": {key: finite_or_none(value) for key, value in self.metrics.items()},
            "converted": self.converted,
            **(self._conversion_json() if self.converted else {}),
            **({"only": {"images": int(self.only.kept.sum())}} if self.only else {}),
            "classes": self.classes,
            **breakdowns(self.result),
            **({"slices": slices} if (slices := self._slices_json()) else {}),
            "full_set": not self.dataset.is_subset and not self.only,
            "notes": self.notes,
            "verified": self.assurance[0],
            "unverified": self.assurance[1],
        }

    def _slices_json(self) -> dict[str, Any]:
        pairs = zip(self.attributes.columns, self.slice_tables, strict=False)
        return {attribute.name: table.records() for attribute, table in pairs}

    def _conversion_json(self) -> dict[str, Any]:
        return {
            "conversions": [each.name for each in self.conventions],
            "as_written": {key: finite_or_none(value) for key, value in self.as_written.items()},
        }


def errors_first(findings: Iterable[Finding]) -> list[Finding]:
    """The same findings with the errors before the warnings, and otherwise in their order."""
    return sorted(findings, key=lambda finding: finding.severity != "error")
