"""The call that everything else builds on: open, choose the task, score and diagnose."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from ilsvrc_core.datasets.attributes import read_attributes
from ilsvrc_core.datasets.dataset import Split
from ilsvrc_core.datasets.parts import GroundTruthFault
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.diagnosis.search import Diagnosis
from ilsvrc_core.formats.opening import AnyPath, open_devkit
from ilsvrc_core.predictions.companions import Names
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.predictions.roles import ColumnsOption
from ilsvrc_core.support.progress import Progress, watching
from ilsvrc_core.support.wording import when
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.workflows.choosing import Choice, choose
from ilsvrc_core.workflows.coco_key import with_ids_looked_up
from ilsvrc_core.workflows.diagnosing import diagnosed
from ilsvrc_core.workflows.evaluation import Evaluation, Scoring, errors_first
from ilsvrc_core.workflows.opening import open_predictions
from ilsvrc_core.workflows.subset import COVERED, Subset
from ilsvrc_core.workflows.versions import narrowed, with_named_version


def evaluate(
    devkit: AnyPath | DatasetRoot,
    submission: AnyPredictions,
    *,
    task: str | None = None,
    split: Split | None = None,
    data: AnyPath | Iterable[AnyPath] = (),
    like: AnyPredictions | None = None,
    assume: str | Iterable[str] = (),
    columns: ColumnsOption | None = None,
    names: Names | None = None,
    scores: Any = None,
    only: Names | None = None,
    as_written: bool = False,
    truth: str | None = None,
    iou: float | None = None,
    slices: AnyPath | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Validate and score a submission: a path, or model output in memory.

    `columns` says what a table's columns hold, as "image=path,label=result" does.
    `names` are the images of an array's rows, and `scores` belong to an array of labels.
    `only` lists the images or snippets to score, or is "covered" for those that have rows.
    A file that is not ready is scored with its proven conventions undone, unless `as_written`.
    `like` is a validation file from the same code, whose proven conventions are carried over.
    `assume` states conventions by their findings' codes, such as "sorted-wnid" or "letterbox=640".
    `truth` names one of a root's several annotation files or folders, where the images do not tell.
    `iou` is the overlap at which COCO's outcomes and causes are counted: 0.5 or 0.75.
    `slices` is a CSV of the user's own attributes of images, within which to score too.
    `progress` may raise to cancel. What prevents the work raises InspectorError.
    """
    with watching(progress):
        root = devkit if isinstance(devkit, DatasetRoot) else open_devkit(devkit, data)
        sibling = None
        if like is not None:
            sibling = evaluate(root, like, task=task, split="val", columns=columns)
        if own := next((e for e in root.versions if e.name.split("/")[0] == split), None):
            # A folder called test that has its truth is scored like any other.
            truth, split = truth or own.name, None
        opened = open_predictions(
            submission,
            root if truth is None else with_named_version(root, truth),
            task_name=task,
            columns=columns,
            names=names,
            scores=scores,
        )
        opened, key_note = with_ids_looked_up(opened, root)
        chosen = narrowed(root, opened, truth, split)
        choice = choose(opened, chosen, task, split)
        choice.parsed.notes.extend(when(key_note, [key_note]))
        if len(root.versions) > 1:
            choice.parsed.notes.append(f"The truth is {chosen.versions[0].name}.")
        evaluation = scored(choice, chosen)
        # Conventions mean nothing in a file of another task or split.
        if choice.ambiguities and not evaluation.ready:
            evaluation = replace(evaluation, findings=choice.ambiguities + evaluation.findings)
        else:
            assumed = [assume] if isinstance(assume, str) else list(assume)
            evaluation = diagnosed(evaluation, choice.evidence, assumed, sibling)
        of_columns = choice.task.check_columns(opened, evaluation.result)
        findings = errors_first([*evaluation.findings, *of_columns, *_faults_of_gt(choice)])
        evaluation = replace(evaluation, findings=findings, shows_as_written=as_written)
        if sibling and sibling.profiles:
            evaluation = replace(evaluation, like_profile=sibling.profiles[0])
        if slices is not None:
            attributes = read_attributes(Path(slices), evaluation.dataset.images)
            evaluation = replace(evaluation, attributes=attributes)
        if evaluation.origin.path is None or not evaluation.dataset.has_server:
            evaluation = _without_errors_of_form(evaluation)
        evaluation = evaluation if only is None else limited(evaluation, only)
        return evaluation if iou is None else evaluation.at_iou(iou)


def _faults_of_gt(choice: Choice) -> list[Finding]:
    notes = choice.dataset.notes_on(*choice.task.parts)
    return [
        Finding("ground-truth-fault", str(each))
        for each in notes
        if isinstance(each, GroundTruthFault)
    ]


def _without_errors_of_form(evaluation: Evaluation) -> Evaluation:
    """No form is wrong for arrays that have not been saved, or where there is no server."""
    findings = [
        each
        for each in evaluation.findings
        if each.effect is not Effect.FORM or each is evaluation.unproven_numbers
    ]
    evaluation = replace(evaluation, findings=findings)
    return replace(evaluation, conversion=None) if evaluation.ready else evaluation


def limited(evaluation: Evaluation, only: Names) -> Evaluation:
    """The same verdict, with the scores of some images or snippets alone."""
    task, images = evaluation.task_definition, evaluation.dataset.images
    if isinstance(only, str) and only == COVERED:
        subset = Subset.covering(images, evaluation.result.covered())
    else:
        subset = Subset.listed(images, only)
    if subset.is_everything:
        return evaluation
    dataset = evaluation.dataset.limited_to(subset.kept)

    def rescored(scoring: Scoring) -> Scoring:
        rows = task.limited(scoring.validated.rows, subset.kept)
        return scoring._replace(result=task.score(rows, dataset))

    conversion = evaluation.conversion and rescored(evaluation.conversion)
    return replace(
        evaluation, written=rescored(evaluation.written), conversion=conversion, only=subset
    )


def scored(choice: Choice, dataset_root: DatasetRoot) -> Evaluation:
    """The evaluation of the rows as they are written, without looking for conventions."""
    task, dataset, parsed = choice.task, choice.dataset, choice.parsed
    written = choice.as_written
    return Evaluation(
        dataset_root,
        task,
        dataset,
        parsed,
        errors_first(written.validated.findings),
        written,
        Diagnosis(parsed.written, Evidence()),
        written.validated,
    )
