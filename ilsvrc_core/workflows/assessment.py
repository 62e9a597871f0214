"""The results for one file of predictions: its findings, and its scores."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ilsvrc_core.analysis.profile import Profile
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.datasets.attributes import Attributes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.convention import Aspect, Chain
from ilsvrc_core.diagnosis.search import Diagnosis
from ilsvrc_core.predictions.columns import Origin
from ilsvrc_core.predictions.companions import Names
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import finite_or_none
from ilsvrc_core.tasks.base import AnyTask, Metric, Validated
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import (
    MODEL_OUTPUT,
    Finding,
    most_serious_first,
    with_model_output_as_one,
)
from ilsvrc_core.validation.parsed import ParsedPredictions
from ilsvrc_core.workflows.subset import COVERED, Subset

_USUAL_IN_OUTPUT = (Effect.FORMAT, Effect.CONVERTS, Effect.MISSES_IMAGES)


class Scoring(NamedTuple):
    """The predictions under one interpretation (as written, or converted), with their score."""

    validated: Validated[Any]
    result: Result

    @classmethod
    def of(cls, validated: Validated[Any], task: AnyTask, dataset: Dataset) -> "Scoring":
        """Score validated rows."""
        return cls(validated, task.score(validated.rows, dataset))


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The findings and the scores of one file of predictions. `Evaluation` builds on it."""

    dataset_root: DatasetRoot
    task_definition: AnyTask
    dataset: Dataset
    parsed: ParsedPredictions[Any]
    findings: list[Finding]
    """All findings, with errors before warnings."""
    written: Scoring
    """The validation and score of the predictions exactly as they are written."""
    diagnosis: Diagnosis[Any]
    repairable: Validated[Any]
    """The rows that a repair starts from, with the required conventions undone.

    Conventions that are only warnings are left as they are, unless the user stated them.
    """
    conversion: Scoring | None = None
    """The score with every convention undone. None if the file is ready or not convertible."""
    shows_as_written: bool = False
    """Whether the user asked to see the predictions as written, without conversion."""
    only: Subset | None = None
    """The subset of images to which `written` and `conversion` are limited, if any."""
    like: Origin | None = None
    """The validation predictions given as `like`, whose conventions this file shares."""
    like_profile: Profile | None = None
    """The statistics of the `like` predictions, to compare with those of this file."""
    like_settled: frozenset[Aspect] = frozenset()
    """The aspects in which the `like` predictions are proven to follow the official format."""
    attributes: Attributes = field(default_factory=Attributes)
    """The user's own image attributes, by which the scores are sliced."""

    @property
    def converted(self) -> bool:
        """Whether the scores, overlays and failures shown are of the converted predictions."""
        return self.conversion is not None and not self.shows_as_written

    @property
    def scoring(self) -> Scoring:
        """The scoring that is shown: the converted one if it is in use, otherwise as written."""
        return self.conversion if self.conversion and self.converted else self.written

    @property
    def result(self) -> Result:
        """The result that is shown: of the converted rows, or else of the file as written."""
        return self.scoring.result

    def scored_on(self, dataset: Dataset, scoring: Scoring | None = None) -> Result:
        """Score the rows of `scoring` on a subset or an edited copy of the dataset.

        By default these are the rows of the scoring that is shown.
        """
        task, rows = self.task_definition, (scoring or self.scoring).validated.rows
        return task.score(
            rows if dataset.kept is None else task.limited(rows, dataset.kept), dataset
        )

    @lazy
    def scored_images(self) -> Flags:
        """(images,): whether each image counts towards the score."""
        image_count = len(self.dataset.images)
        if self.lacks_images:
            return np.bincount(self.result.covered(), minlength=image_count) > 0
        return self.only.kept if self.only else np.ones(image_count, bool)

    def at_iou(self, threshold: float) -> Self:
        """Return a copy that counts outcomes at another IoU threshold. No metric changes."""
        if not self.task_definition.protocol_names:
            raise InspectorError(
                f"These predictions are read as {self.task_definition.title.lower()}, which has "
                "no IoU threshold to choose. Only detection and instance segmentation have one."
            )
        if not isinstance(threshold, Real) or not 0 < threshold <= 1:
            raise InspectorError(
                f"The IoU must be a number above 0 and at most 1, not {threshold!r}."
            )
        return self._with_results(lambda scoring: scoring.result.at_iou(float(threshold)))

    def limited_to(self, only: Names) -> Self:
        """Return a copy that is scored on only some images or videos, with the same findings.

        `only` lists their names, or is "covered" for those that have predictions.
        """
        if isinstance(only, str) and only == COVERED:
            subset = Subset.covering(self.dataset.images, self.result.covered())
        else:
            subset = Subset.listed(self.dataset.images, only)
        if subset.is_everything:
            return self
        dataset = self.dataset.limited_to(subset.kept)
        return replace(self._with_results(partial(self.scored_on, dataset)), only=subset)

    def _with_results(self, result_of: Callable[[Scoring], Result]) -> Self:
        """Return a copy with a new result for the written rows, and for any converted rows."""
        written, conversion = self.written, self.conversion
        return replace(
            self,
            conversion=conversion and conversion._replace(result=result_of(conversion)),
            written=written._replace(result=result_of(written)),
        )

    def by_top1(self) -> Self | None:
        """Return a copy whose main metric is top-1, or None if the main metric is not top-5."""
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
        """The file, folder or in-memory object that the predictions were read from."""
        return self.parsed.origin

    @property
    def path(self) -> Path:
        """The predictions' file or folder. For arrays in memory, this is only a name."""
        return self.origin.path or Path(self.origin.name)

    @property
    def conventions(self) -> Chain:
        """The conventions that were proven or stated, in the order in which they are undone."""
        return self.diagnosis.conventions

    @property
    def task(self) -> str:
        """The task's name, such as "det"."""
        return self.task_definition.name

    @property
    def split(self) -> str:
        """The name of the dataset's split, such as "val"."""
        return self.dataset.split

    @property
    def protocol(self) -> str:
        """The name of the rules by which the predictions are scored, such as "coco"."""
        return self.task_definition.protocol_name

    @property
    def ready(self) -> bool:
        """Whether the predictions are ready to upload: they may have warnings, but no errors."""
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def provisional(self) -> bool:
        """Whether the score leaves out rows or images, or rests on unknown class numbers."""
        skips_rows = any(each.effect is Effect.SKIPS for each in self.scoring.validated.findings)
        is_ambiguous = any(each.makes_provisional for each in self.findings)
        return bool(self.metrics) and (
            skips_rows or is_ambiguous or self.lacks_images or bool(self.unproven_numbers)
        )

    @property
    def lacks_images(self) -> bool:
        """Whether some images that should be scored have no prediction, and so are left out."""
        if all(each.effect is not Effect.MISSES_IMAGES for each in self.scoring.validated.findings):
            return False
        return self.only is None or len(self.result.covered()) < int(self.only.kept.sum())

    @lazy
    def coverage(self) -> Subset | None:
        """The images that an incomplete file covers, if `only="covered"` could score them."""
        is_incomplete = any(each.code == "low-coverage" for each in self.findings)
        if not is_incomplete or self.only or not self.metrics:
            return None
        covered = Subset.covering(self.dataset.images, self.result.covered())
        return None if covered.is_everything else covered

    @property
    def unproven_numbers(self) -> Finding | None:
        """The "class-numbers" finding, unless the order of the classes is proven or stated.

        That finding means that the predictions number their classes, but the dataset does not.
        """
        known = self.diagnosis.evidence.settled | {each.aspect for each in self.conventions}
        numbers = (each for each in self.findings if each.code == "class-numbers")
        return None if Aspect.LABEL in known else next(numbers, None)

    @property
    def has_score(self) -> bool:
        """Whether the task's main metric, or an accepted substitute for it, was computed.

        Localization predictions without ground-truth boxes have only classification errors, which
        do not count.
        """
        return any(
            metric == self.task_definition.metrics[0] or metric.stands_in
            for metric, _ in self.metric_values
        )

    @property
    def is_valid_model_output(self) -> bool:
        """Whether this is model output whose only errors are usual there, such as its format."""
        errors = (each for each in self.findings if each.severity == "error")
        is_usual = all(each.effect in _USUAL_IN_OUTPUT or each.is_symptom for each in errors)
        return self.is_model_output and is_usual and not self.unproven_numbers

    @property
    def allows_any_format(self) -> bool:
        """Whether no upload format applies: the predictions are in memory, or have no server."""
        return self.origin.path is None or not self.dataset.has_server

    @property
    def is_model_output(self) -> bool:
        """Whether the predictions are raw model output, not a file for an evaluation server."""
        return self.allows_any_format or any(
            each.code == MODEL_OUTPUT for each in self.findings_for_people
        )

    @lazy
    def findings_for_people(self) -> list[Finding]:
        """The findings to display, most serious first, with those on model output merged."""
        return most_serious_first(
            with_model_output_as_one(self.findings, keep_apart=self.unproven_numbers)
        )

    @property
    def metrics(self) -> dict[str, float]:
        """The official metrics by key, as unrounded fractions. Empty without ground truth."""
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
    def classes(self) -> list[dict[str, Any]]:
        """Each class's id, name and score, in the order of the ids."""
        classes = self.dataset.classes
        pairs = zip(classes.ids.tolist(), classes.names, self.result.class_scores, strict=True)
        return [
            {"id": id_, "name": name, "score": finite_or_none(score)} for id_, name, score in pairs
        ]

    def require_score(self) -> None:
        """Raise MissingGroundTruthError, with the reason, if there is no score."""
        if not self.metrics:
            raise MissingGroundTruthError(
                f"{self.path.name} cannot be scored. {self.result.missing_gt}"
            )


def errors_first(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings with errors before warnings, and otherwise in the same order."""
    return sorted(findings, key=lambda finding: finding.severity != "error")
