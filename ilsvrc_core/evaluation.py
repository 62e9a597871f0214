"""Checking and scoring one submission: the call that everything else builds on."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ilsvrc_core.analysis.extras import Extra
from ilsvrc_core.analysis.model import Analysis
from ilsvrc_core.checks import label_free
from ilsvrc_core.checks.catalogue import Effect
from ilsvrc_core.checks.convention import Chain, convert_all, image_positions, lacking_for
from ilsvrc_core.checks.findings import Finding
from ilsvrc_core.checks.line_order import check_line_order
from ilsvrc_core.checks.mask_files import Masks
from ilsvrc_core.checks.reading import Reading
from ilsvrc_core.columns import Guesses
from ilsvrc_core.devkits.dataset import Dataset, Split
from ilsvrc_core.devkits.devkit import Devkit
from ilsvrc_core.devkits.opening import AnyPath, open_devkit
from ilsvrc_core.errors import InspectorError, MissingTruthError
from ilsvrc_core.lazy import lazy
from ilsvrc_core.progress import Progress, watching
from ilsvrc_core.results.base import Result
from ilsvrc_core.results.sheets import breakdowns
from ilsvrc_core.tasks.inference import choose, open_submission
from ilsvrc_core.tasks.task import Metric, Task
from ilsvrc_core.wording import counted, figure, finite_or_none, listed, when

_PROVISIONAL = (Effect.SKIPS, Effect.UNCOVERS)


@dataclass(frozen=True, eq=False)
class Evaluation:
    path: Path
    devkit: Devkit
    rules: Task
    dataset: Dataset
    reading: Reading[Any]
    findings: list[Finding]
    result: Result
    """Of the file as it is written."""
    conventions: Chain
    like: Path | None = None
    is_understood: bool = False
    """The truth bears out the conventions that were found, or that there are none."""

    @property
    def task(self) -> str:
        return self.rules.name

    @property
    def split(self) -> Split:
        return self.dataset.split

    @property
    def ready(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    @property
    def provisional(self) -> bool:
        unmapped = when(not self.dataset.has_official_ids, ["class-numbers"])
        is_partial = any(
            each.effect in _PROVISIONAL or each.code in unmapped for each in self.findings
        )
        return bool(self.metrics) and is_partial

    @property
    def has_score(self) -> bool:
        """Of its own task. A loc file without true boxes has only the label errors."""
        return any(
            metric is self.rules.metrics[0] or metric.stands_in for metric, _ in self.figures
        )

    @property
    def verdict(self) -> str:
        if self.ready:
            return "Ready, with warnings" if self.findings else "Ready to upload"
        errors = sum(finding.severity == "error" for finding in self.findings)
        return f"Do not upload: {counted(errors, 'error')}"

    @property
    def metrics(self) -> dict[str, float]:
        return self.result.metrics

    @property
    def figures(self) -> list[tuple[Metric, float]]:
        """The metrics that could be computed, with the headline first."""
        return [
            (each, self.metrics[each.key])
            for each in self.rules.metrics
            if each.key in self.metrics
        ]

    @property
    def headline(self) -> str:
        if not self.figures:
            return "No score"
        metric, value = self.figures[0]
        remark = "provisional" if self.provisional else when(self.result.missing_truth, "partial")
        return f"{metric.title} {figure(value, metric.pattern)}" + when(remark, f" ({remark})")

    @property
    def classes(self) -> list[dict[str, Any]]:
        classes = self.dataset.classes
        pairs = enumerate(
            zip(classes.names, self.result.class_scores, strict=True), classes.first_id
        )
        return [
            {"id": id_, "name": name, "score": finite_or_none(score)}
            for id_, (name, score) in pairs
        ]

    @property
    def notes(self) -> list[str]:
        """What bears on the score without being a fault of the submission."""
        dataset, notes = self.dataset, when(self.result.missing_truth, [self.result.missing_truth])
        if self.metrics and dataset.is_cut_down:
            notes.append(
                f"This is not the full validation set: {len(dataset.images):,} of "
                f"{dataset.full_size:,} images."
            )
        unscored = [each["name"] for each in self.classes if each["score"] is None]
        if self.metrics and unscored and not self.provisional:
            notes.append(
                f"Without truth, and so left out of the class mean: {listed(unscored, most=4)}."
            )
        return [*notes, *dataset.notes, *self.reading.notes]

    @lazy
    def assurance(self) -> tuple[list[str], list[str]]:
        """What the verdict has verified, and what it could not."""
        is_whole = all(finding.code != "low-coverage" for finding in self.findings)
        form = "the format, ranges and completeness" if is_whole else "the format and ranges"
        verified = when(self.ready, [form])
        if self.conventions and (self.metrics or self.like):
            return verified, []
        if self.like:
            return [*verified, f"the conventions, if it was written like {self.like.name}"], []
        if self.is_understood and self.result.missing_truth:
            return [*verified, "the class ids, against the truth"], ["what needs the missing truth"]
        if self.is_understood:
            return [*verified, "the conventions, against the truth"], []
        if self.metrics:
            return verified, ["the conventions: too little is right under any that is known"]
        known, unknown = label_free.what_is_known(self.reading.written, self.dataset)
        return verified + when(not self.conventions, known), unknown

    @lazy
    def analysis(self) -> Analysis:
        self.require_score()
        return self.rules.analyse(self.result)

    @lazy
    def extras(self) -> list[Extra]:
        self.require_score()
        return self.rules.extras(self.result)

    def require_score(self) -> None:
        if not self.metrics:
            raise MissingTruthError(
                f"{self.path.name} cannot be scored. {self.result.missing_truth}"
            )

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "split": self.split,
            "ready": self.ready,
            "provisional": self.provisional,
            "findings": [finding.to_json() for finding in self.findings],
            "metrics": {key: finite_or_none(value) for key, value in self.metrics.items()},
            "classes": self.classes,
            **breakdowns(self.result),
            "full_set": not self.dataset.is_cut_down,
            "notes": self.notes,
            "verified": self.assurance[0],
            "unverified": self.assurance[1],
        }


def evaluate(
    devkit: AnyPath | Devkit,
    submission: AnyPath,
    *,
    task: str | None = None,
    split: Split | None = None,
    data: Iterable[AnyPath] = (),
    like: AnyPath | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Validate and score a submission.

    `like` is a validation file from the same code, whose proven conventions are carried over.
    `progress` may raise to cancel. What prevents the work raises InspectorError.
    """
    with watching(progress):
        kit = devkit if isinstance(devkit, Devkit) else open_devkit(devkit, data)
        model = None if like is None else evaluate(kit, like, task=task, split="val")
        source = open_submission(Path(submission))
        rules, dataset, doubts = choose(source, kit, task, split)
        reading = rules.read(source, dataset)
        del source
        findings = list(reading.findings)
        result = rules.score(rules.validate(reading.written, dataset, findings), dataset)
        like_path = model.path if model else None
        evaluation = Evaluation(
            Path(submission), kit, rules, dataset, reading, findings, result, (), like_path
        )
        if doubts and not evaluation.ready:
            return replace(evaluation, findings=doubts + _in_order(findings))
        conventions = (
            rules.diagnose(reading.written, dataset)
            if model is None
            else _carried_over(model, evaluation)
        )
        return _diagnosed(evaluation, conventions)


def _carried_over(model: Evaluation, evaluation: Evaluation) -> Chain:
    model.require_score()
    if model.rules is not evaluation.rules:
        raise InspectorError(
            f"{model.path} is a {model.task} file, and cannot vouch for a {evaluation.task} file."
        )
    if not model.is_understood:
        raise InspectorError(f"{model.path} gets too little right to vouch for another file.")
    proven = [each for each in model.conventions if each.carries_over]
    settled = {each.aspect for each in proven}
    # A sign that the validation file shows too, and that its truth refutes, is no sign.
    refuted = model.rules.diagnose(model.reading.written, evaluation.dataset)
    own = evaluation.rules.diagnose(evaluation.reading.written, evaluation.dataset)
    unsettled = (each for each in own if each.aspect not in settled)
    return (*proven, *(each for each in unsettled if each not in refuted or not each.carries_over))


def _diagnosed(evaluation: Evaluation, conventions: Chain) -> Evaluation:
    dataset, rules, written = evaluation.dataset, evaluation.rules, evaluation.reading.written
    converted, result = convert_all(written, conventions, dataset), evaluation.result
    findings = evaluation.findings
    if conventions:
        remaining = list(evaluation.reading.findings)
        rows = rules.validate(converted, dataset, remaining)
        findings = _with_symptoms_marked(findings, remaining)
    if lacking := lacking_for(written, conventions, dataset):
        grounds = lacking
    elif not evaluation.metrics:
        like = evaluation.like
        grounds = f"{like.name} shows the same." if like else "The values themselves show it."
    else:
        if conventions:
            result = rules.score(rows, dataset)
        grounds = _proof(evaluation.result, result)
        conventions = tuple(each for each in conventions if grounds or not each.is_optional)
    reported = {finding.code for finding in evaluation.findings}
    named = [
        Finding(
            each.code,
            f"{each.statement} {grounds}".strip(),
            len(written),
            **_places(written, dataset),
        )
        for each in conventions
        if each.code not in reported
    ]
    disorder = check_line_order(converted, dataset) if isinstance(converted, Guesses) else []
    if not evaluation.metrics and not evaluation.like:
        named += label_free.suspicions(converted, dataset)
    return replace(
        evaluation,
        findings=_in_order(named + disorder + findings),
        conventions=conventions,
        is_understood=not disorder
        and (result.is_beyond_chance or bool(lacking and result.metrics)),
    )


def _places(written: Any, dataset: Dataset) -> dict[str, Any]:
    if isinstance(written, Masks):
        return {"files": [file.name for file in written.file], "images": written.image}
    return {"lines": written.line, "images": image_positions(written, dataset)}


def _with_symptoms_marked(findings: list[Finding], remaining: list[Finding]) -> list[Finding]:
    """A finding that conversion all but removes must not be mended on its own."""
    left = {each.code: each.count for each in remaining}
    return [
        replace(
            each, is_symptom=left.get(each.code, 0) < each.count / 5 and each.code != "mask-size"
        )
        for each in findings
    ]


def _proof(before: Result, after: Result) -> str:
    pairs = [
        (old, new)
        for old, new in zip(before.proofs(), after.proofs(), strict=True)
        if not new.value <= old.value
    ]
    if not pairs:
        return ""
    old, new = max(pairs, key=lambda pair: pair[1].value - pair[0].value)
    if math.isnan(old.value):
        return f"Converted, {new.title.lower()} is {figure(new.value, new.pattern)}."
    pattern = new.pattern if new.value - old.value > 0.002 else f".5{new.pattern[-1]}"
    written, converted = (figure(each.value, pattern) for each in (old, new))
    return f"{new.title} is {written} as written, and {converted} converted."


def _in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "error")
