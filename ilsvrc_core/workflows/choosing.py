"""Telling a submission's task and split. Each task says how well it fits, and the truth decides."""

from dataclasses import dataclass, field, replace
from typing import Any

from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Split
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.split_names import names_fit_both_splits
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks import TASKS, task_named
from ilsvrc_core.tasks.base import AnyTask, Fit, InferredSplit, ParsedPredictions
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.workflows.evaluation import Scoring

_MANY_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Choice:
    """A submission, read as one task and split."""

    task: AnyTask
    dataset: Dataset
    parsed: ParsedPredictions[Any]
    ambiguities: list[Finding] = field(default_factory=list)
    """About the task or split. To be reported only if the submission turns out to have errors."""

    @lazy
    def evidence(self) -> Evidence:
        """What the task's test of fit says of the written rows."""
        return self.task.infer_conventions(self.parsed.written, self.dataset)

    @lazy
    def as_written(self) -> Scoring:
        """The rows validated and scored as they are, without looking for conventions."""
        validated = self.task.validated(self.parsed, self.dataset)
        return Scoring.of(validated, self.task, self.dataset)

    def diagnose_while_scoring(self) -> None:
        """Work out both of those at once, where the rows are enough to repay the threads."""
        if len(self.parsed.written) >= _MANY_ROWS:
            # This loads the truth, which both would otherwise read.
            self.dataset.notes_on(*self.task.parts)
            list(thread_map(self.__getattribute__, ["as_written", "evidence"]))


def _fit(task: AnyTask, predictions: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
    is_foreign = predictions.own_content is not None and not isinstance(
        predictions.own_content, task.own_content
    )
    return Fit.IMPOSSIBLE if is_foreign else task.fit(predictions, dataset_root)


def best_fitting_tasks(predictions: PredictionColumns, dataset_root: DatasetRoot) -> list[AnyTask]:
    """The tasks that the columns suit best. Among those, any that the dataset has."""
    return _best_of({task: _fit(task, predictions, dataset_root) for task in TASKS}, dataset_root)


def _best_of(fits: dict[AnyTask, Fit], dataset_root: DatasetRoot) -> list[AnyTask]:
    best = [task for task in TASKS if fits[task] == max(fits.values())]
    return [task for task in best if _splits(task, dataset_root)] or best


def choose(
    predictions: PredictionColumns,
    dataset_root: DatasetRoot,
    task_name: str | None = None,
    split: Split | None = None,
) -> Choice:
    """Read a submission as the task and split that were asked for, or else as those that fit.

    Where several fit, the truth decides. If it cannot, this raises AmbiguousError.
    """
    if split not in (None, *SPLITS):
        raise InspectorError("The split is val or test.")
    asked = task_named(task_name) if task_name else None
    fits = {task: _fit(task, predictions, dataset_root) for task in TASKS}
    best = _best_of(fits, dataset_root)
    best = [task for task in best if split in _splits(task, dataset_root)] or best
    tasks = [asked] if asked else best

    looks_like = f"The submission looks like {best[0].title.lower()} ({best[0].name})"
    if fits[tasks[0]] is Fit.IMPOSSIBLE:
        raise InspectorError(f"{looks_like}, and cannot be read as {tasks[0].name}.")
    if not _splits(tasks[0], dataset_root):
        lacking = f"{dataset_root.path} has no {tasks[0].title.lower()} task"
        raise InspectorError(f"{lacking}." if asked else f"{looks_like}, but {lacking}.")
    choices = [_read_as(task, predictions, dataset_root, split) for task in tasks]
    if len(choices) == 1:
        choice = choices[0]
        choice.diagnose_while_scoring()
    else:
        choice = _by_gt(choices, predictions, dataset_root)
    if asked and asked not in best and fits[asked] is not Fit.ON_REQUEST:
        choice.ambiguities.insert(0, Finding("wrong-task", f"{looks_like}, not {asked.name}."))
    if not split and choice.dataset.split == "val" and not choice.ambiguities:
        return _on_the_right_split(choice, predictions, dataset_root)
    return choice


def _splits(task: AnyTask, dataset_root: DatasetRoot) -> list[Split]:
    """Those for which the kit has this task."""
    datasets = (dataset_root.datasets.get((task.kind, split)) for split in SPLITS)
    return [each.split for each in datasets if each and each.has(task.parts[0])]


def _read_as(
    task: AnyTask, predictions: PredictionColumns, dataset_root: DatasetRoot, asked: Split | None
) -> Choice:
    splits, ambiguities = _splits(task, dataset_root), []
    guess = (
        task.infer_split(predictions, dataset_root) if "val" in splits else InferredSplit("test")
    )
    split = asked or guess.split
    if not asked and split not in splits:
        message = (
            "The submission goes far beyond the validation list. It is for the test split, whose "
            "list this devkit lacks, or for a later release with longer lists."
        )
        split, ambiguities = "val", [Finding("wrong-split", message)]
    elif (
        split != guess.split
        and guess.rules_out_other
        and not names_fit_both_splits(predictions.leading_names(), task.kind, dataset_root)
    ):
        ambiguities = [
            Finding("wrong-split", f"The submission fits the {guess.split} split, not {split}.")
        ]
    dataset = dataset_root.dataset(task.kind, split)
    return Choice(task, dataset, _read(task, predictions, dataset), ambiguities)


def _read(
    task: AnyTask, predictions: PredictionColumns, dataset: Dataset, note: str = ""
) -> ParsedPredictions[Any]:
    parsed = task.read(predictions, dataset)
    notes = filter(None, (*parsed.notes, predictions.saved.choice_of_columns, note))
    return replace(parsed, notes=list(notes))


def _by_gt(
    choices: list[Choice], predictions: PredictionColumns, dataset_root: DatasetRoot
) -> Choice:
    """The one of several tasks that the truth bears out. A score at chance does not win."""
    winners = [each for each in choices if each.evidence.agrees_with_gt]
    if winners:
        # Five labels are also a label with a box, but the box then fits nothing.
        most = max(len(each.evidence.settled) for each in winners)
        winners = [each for each in winners if len(each.evidence.settled) == most]
        winners = [each for each in winners if not each.evidence.conventions] or winners
    else:
        winners = [each for each in choices if each.task.wins_tie(predictions, dataset_root)]
        # A test split has no truth to fail against.
        unrefuted = [each for each in choices if not each.evidence.is_at_chance]
        if not winners and len(unrefuted) == 1 and unrefuted[0].dataset.split == "test":
            winners = unrefuted
    if len(winners) == 1:
        return winners[0]
    names = tuple(each.task.name for each in choices)
    raise AmbiguousError(f"The content fits {listed(names)} alike.", "task", names)


def _on_the_right_split(
    on_val: Choice, predictions: PredictionColumns, dataset_root: DatasetRoot
) -> Choice:
    """The same, or the reading as a test file if the validation truth does not bear it out."""
    task, val = on_val.task, on_val.dataset
    test = dataset_root.datasets.get((task.kind, "test"))
    if test is None or on_val.evidence.agrees_with_gt:
        return on_val
    hint = task.might_be_test(on_val.parsed.written, on_val.evidence, val, test)
    if hint is SplitHint.YES:
        note = (
            "This is read as an unfinished test file, because it does not fit the validation "
            "split. If it is meant for that, choose the split."
        )
        return Choice(task, test, _read(task, predictions, test, note))
    if hint is SplitHint.PERHAPS or names_fit_both_splits(
        predictions.leading_names(), task.kind, dataset_root
    ):
        reason = "The content fits both splits, and the validation truth does not bear it out."
        raise AmbiguousError(reason, "split", SPLITS)
    return on_val
