"""The `evaluate` function, which opens predictions, infers their task, and scores them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ilsvrc_core.datasets.attributes import read_attributes
from ilsvrc_core.datasets.kinds import MOT_SEQUENCES
from ilsvrc_core.datasets.parts import GroundTruthFault
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.evidence import Evidence
from ilsvrc_core.diagnosis.search import Diagnosis
from ilsvrc_core.formats.opening import AnyPath, as_data_paths, open_devkit
from ilsvrc_core.predictions.columns import ColumnName
from ilsvrc_core.predictions.companions import Names
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.predictions.roles import ASK, ColumnsOption
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError
from ilsvrc_core.support.progress import Progress, watching
from ilsvrc_core.support.wording import uncapitalised
from ilsvrc_core.validation.catalogue import Effect
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.workflows.assessment import errors_first
from ilsvrc_core.workflows.choosing import Choice, Wanted, choose
from ilsvrc_core.workflows.coco_key import with_ids_looked_up
from ilsvrc_core.workflows.diagnosing import diagnosed
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.gt_columns import gt_columns, predicted_column, with_gt_column
from ilsvrc_core.workflows.opening import header_of, open_predictions
from ilsvrc_core.workflows.versions import narrowed, with_named_version, with_split

_ONLY_FOR_MASKS = "--classes and --ignore are only for masks, so they do not change this score."


def evaluate(
    devkit: AnyPath | DatasetRoot | AnyPredictions,
    submission: AnyPredictions = None,
    *,
    task: str | None = None,
    split: str | None = None,
    data: AnyPath | Iterable[AnyPath] = (),
    like: AnyPredictions | None = None,
    assume: str | Iterable[str] = (),
    columns: ColumnsOption | None = None,
    names: Names | None = None,
    scores: Any = None,
    only: Names | None = None,
    as_written: bool = False,
    truth: str | None = None,
    protocol: str | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    slices: AnyPath | None = None,
    classes: AnyPath | None = None,
    ignore: int | str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Validate and score predictions. `ilsvrc_core.evaluate` describes the arguments."""
    with watching(progress):
        if submission is None and not isinstance(devkit, DatasetRoot):
            from ilsvrc_core.formats.label_tables.predictions import open_own_gt

            devkit, submission = open_own_gt([(devkit, columns)], as_data_paths(data)), devkit
        if not isinstance(devkit, DatasetRoot):
            root = open_devkit(devkit, data, classes=classes, ignore=ignore)
        elif classes is None and ignore is None:
            root = devkit
        else:
            root = open_devkit(devkit.path, devkit.data, classes=classes, ignore=ignore)
        sibling = None if like is None else _evaluate_like(root, like, task, columns, truth)
        open_on = partial(
            open_predictions,
            submission,
            task_name=task,
            columns=columns,
            names=names,
            scores=scores,
        )
        # Boxes and masks in one dataset have their own splits, so the predictions choose first.
        opened = open_on(root) if root.open_masks else None
        if root.open_masks and opened is not None and ColumnName.MASK in opened.names:
            root = root.open_masks()
        chosen, is_by_header = _with_gt(root, truth, submission)
        chosen = chosen if split is None else with_split(chosen, str(split))
        if opened is None or (root.open_masks and chosen is not root):
            opened = open_on(chosen)
        opened, key_note = with_ids_looked_up(opened, root)
        assumed = [assume] if isinstance(assume, str) else list(assume)
        opened = replace(opened, stated=dict(map(_code_and_value, assumed)))
        chosen, gt_basis = narrowed(chosen, opened)
        gt_basis = Basis.EVIDENCE if is_by_header and gt_basis is Basis.FORMAT else gt_basis
        # Each of several annotation files or folders is one split, so none is left to choose.
        wanted = Wanted(task, None if chosen.versions else split, protocol, max_detections)
        choice, task_basis = choose(opened, chosen, wanted)
        if key_note:
            choice.parsed.notes.append(key_note)
        if root.open_masks and (choice.dataset.sources.classes or choice.dataset.sources.ignore):
            choice.parsed.notes.append(_ONLY_FOR_MASKS)
        given = {Topic.SPLIT: split, Topic.GT: truth, Topic.COLUMNS: columns != ASK and columns}
        _record_decisions(choice, task_basis, chosen, gt_basis, given)
        evaluation = _undiagnosed(choice, chosen)
        # Do not look for conventions if the task or split is probably wrong.
        if choice.ambiguities and not evaluation.ready:
            evaluation = replace(evaluation, findings=choice.ambiguities + evaluation.findings)
        else:
            applied = choice.parsed.applied_codes
            assumed = [name for name in assumed if _code_and_value(name)[0] not in applied]
            evaluation = diagnosed(evaluation, choice.evidence, assumed, sibling)
        column_findings = choice.task.check_columns(opened, evaluation.result)
        findings = errors_first(
            [*evaluation.findings, *column_findings, *_gt_fault_findings(choice)]
        )
        findings = [each.in_files(opened.origin.files) for each in findings]
        evaluation = replace(evaluation, findings=findings, shows_as_written=as_written)
        if sibling and all(each.code != "like-conflict" for each in findings):
            # The conventions that do not carry over say nothing about this file.
            own = {each.aspect for each in sibling.conventions}
            evaluation = replace(evaluation, like_settled=sibling.diagnosis.evidence.settled - own)
        if sibling and sibling.profiles:
            evaluation = replace(evaluation, like_profile=sibling.profiles[0])
        if slices is not None:
            attributes = read_attributes(Path(slices), evaluation.dataset.images)
            evaluation = replace(evaluation, attributes=attributes)
        if evaluation.allows_any_format:
            evaluation = _without_format_findings(evaluation)
        evaluation = evaluation if only is None else evaluation.limited_to(only)
        return evaluation if iou is None else evaluation.at_iou(iou)


def _with_gt(
    root: DatasetRoot, truth: str | None, predictions: AnyPredictions
) -> tuple[DatasetRoot, bool]:
    """Keep the ground truth that `truth` or else the predictions' header names. Say if that did."""
    if truth is not None:
        return with_named_version(root, truth), False
    columns = gt_columns(root)
    if len(columns) > 1 and (name := predicted_column(columns, header_of(predictions, root))):
        return with_gt_column(root, name), any(e.column != name for e in root.versions)
    return root, False


def _code_and_value(name: str) -> tuple[str, str]:
    code, _, value = name.partition("=")
    return code.strip(), value.strip()


def _evaluate_like(
    root: DatasetRoot, like: Any, task: str | None, columns: ColumnsOption | None, truth: str | None
) -> Evaluation:
    """Evaluate the validation predictions of `--like`, which have no option for their own split."""
    # MOTChallenge has no validation split, and the files' names tell which split they are for.
    split = None if root.splits(MOT_SEQUENCES) else "val"
    evaluate_on = partial(evaluate, root, like, task=task, split=split, columns=columns)
    try:
        return evaluate_on()
    except AmbiguousError as error:
        if error.option != "truth":
            raise
        # Each of these lists the images, so any can show the conventions.
        preferred = (name for name in error.choices if truth and truth in name)
        return evaluate_on(truth=next(preferred, error.choices[0]))


def _record_decisions(
    choice: Choice,
    task_basis: Basis,
    chosen: DatasetRoot,
    gt_basis: Basis,
    given: Mapping[Topic, object],
) -> None:
    """Add the task, split and ground truth to the decisions. `given` has the user's options."""
    decisions, split_basis = choice.parsed.decisions, choice.split_basis
    if chosen.versions:
        # Each annotation file or folder is one split, so choosing either decides the other.
        if gt_basis is Basis.FORMAT and (given[Topic.SPLIT] or given[Topic.GT]):
            gt_basis = Basis.STATED
        split_basis = gt_basis
        decisions.append(Decision(Topic.GT, chosen.versions[0].name, gt_basis, "--truth"))
    decisions += [
        Decision(Topic.TASK, uncapitalised(choice.task.title), task_basis, "--task"),
        Decision(Topic.SPLIT, choice.dataset.split, split_basis, "--split"),
    ]
    decisions[:] = [
        each._replace(basis=Basis.STATED) if given.get(each.what) else each for each in decisions
    ]


def _gt_fault_findings(choice: Choice) -> list[Finding]:
    notes = choice.dataset.notes_on(*choice.task.parts)
    return [
        Finding("ground-truth-fault", str(each))
        for each in notes
        if isinstance(each, GroundTruthFault)
    ]


def _without_format_findings(evaluation: Evaluation) -> Evaluation:
    """Drop the format findings, which do not apply to arrays in memory or without a server."""
    findings = [
        each
        for each in evaluation.findings
        if each.effect is not Effect.FORMAT or each is evaluation.unproven_numbers
    ]
    evaluation = replace(evaluation, findings=findings)
    return replace(evaluation, conversion=None) if evaluation.ready else evaluation


def _undiagnosed(choice: Choice, dataset_root: DatasetRoot) -> Evaluation:
    """Evaluate the predictions as they are written, without looking for conventions."""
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
