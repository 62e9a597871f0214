"""Infers the task and split of predictions, from their columns and then from the ground truth."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ilsvrc_core.benchmarks import BENCHMARKS, benchmark_named
from ilsvrc_core.datasets.dataset import SPLITS, Dataset
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.datasets.split_names import names_fit_both_splits
from ilsvrc_core.diagnosis.evidence import Evidence, SplitHint
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.tasks.base import AnyTask, InferredSplit
from ilsvrc_core.tasks.benchmark import Benchmark, Fit
from ilsvrc_core.validation.findings import Finding
from ilsvrc_core.validation.parsed import ParsedPredictions
from ilsvrc_core.workflows.assessment import Scoring
from ilsvrc_core.workflows.interpretation import usual_decisions

_MANY_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Choice:
    """Predictions, parsed for one task and split."""

    task: AnyTask
    dataset: Dataset
    parsed: ParsedPredictions[Any]
    split_basis: Basis
    ambiguities: list[Finding] = field(default_factory=list)
    """Findings that the task or split may be wrong. They are reported only if there are errors."""

    @lazy
    def evidence(self) -> Evidence:
        """The evidence on which conventions the predictions, as written, follow."""
        return self.task.infer_conventions(self.parsed.written, self.dataset)

    @lazy
    def as_written(self) -> Scoring:
        """The rows validated and scored as they are, without looking for conventions."""
        validated = self.task.validated(self.parsed, self.dataset)
        return Scoring.of(validated, self.task, self.dataset)

    def diagnose_while_scoring(self) -> None:
        """Compute `as_written` and `evidence` in parallel, if the file is large enough to gain."""
        if len(self.parsed.written) >= _MANY_ROWS:
            # Load the ground truth first, so that the two threads do not both read it.
            self.dataset.notes_on(*self.task.parts)
            list(thread_map(self.__getattribute__, ["as_written", "evidence"]))


class Wanted(NamedTuple):
    """What the user has asked for. Whatever is None is inferred, or is the benchmark's own."""

    task: str | None = None
    split: str | None = None
    protocol: str | None = None
    max_detections: int | None = None


def _fit(benchmark: Benchmark, predictions: PredictionColumns, dataset_root: DatasetRoot) -> Fit:
    recogniser = benchmark.load_recogniser()
    has_own_files = recogniser.open_own or recogniser.open_all
    is_foreign = predictions.task_content is not None and not has_own_files
    return Fit.IMPOSSIBLE if is_foreign else recogniser.fit(predictions, dataset_root)


def best_fitting(predictions: PredictionColumns, dataset_root: DatasetRoot) -> list[Benchmark]:
    """Return the benchmarks that best fit the columns, preferring any that the dataset has."""
    for benchmark in (each for each in BENCHMARKS if dataset_root.splits(each.kind)):
        if benchmark.load_recogniser().open_all:
            return [benchmark]
    fits: dict[Benchmark, Fit] = {}
    for benchmark in sorted(BENCHMARKS, key=lambda each: -each.load_recogniser().best_fit):
        if benchmark.load_recogniser().best_fit >= max(fits.values(), default=Fit.IMPOSSIBLE):
            fits[benchmark] = _fit(benchmark, predictions, dataset_root)
    best = [each for each in BENCHMARKS if fits.get(each) == max(fits.values())]
    return [each for each in best if _splits(each, dataset_root)] or best


def choose(
    predictions: PredictionColumns, dataset_root: DatasetRoot, wanted: Wanted
) -> tuple[Choice, Basis]:
    """Read predictions as the task and split that were asked for, or else as those that fit.

    If several fit, the ground truth decides. If it cannot, this raises AmbiguousError. Also return
    the basis on which the task was chosen.
    """
    asked = benchmark_named(wanted.task, dataset_root) if wanted.task else None
    best = best_fitting(predictions, dataset_root)
    with_split = [e for e in best if any(s.split == wanted.split for s in _splits(e, dataset_root))]
    best = with_split or best
    benchmarks = [asked] if asked else best
    first, fit = benchmarks[0], _fit(benchmarks[0], predictions, dataset_root)

    looks_like = f"The predictions look like {best[0].title.lower()} ({best[0].name})"
    if fit is Fit.IMPOSSIBLE:
        raise InspectorError(f"{looks_like}, and cannot be read as {first.name}.")
    if not _splits(first, dataset_root):
        lacking = f"{dataset_root.path} has no {first.title.lower()} task"
        raise InspectorError(f"{lacking}." if asked else f"{looks_like}, but {lacking}.")

    choices = [_read_as(each, predictions, dataset_root, wanted) for each in benchmarks]
    if len(choices) == 1:
        choice, basis = choices[0], Basis.STATED if asked else Basis.FORMAT
        choice.diagnose_while_scoring()
    else:
        choice = _by_gt(choices, predictions, dataset_root)
        basis = Basis.EVIDENCE if choice.evidence.agrees_with_gt else Basis.ASSUMED
    if asked and asked not in best and fit is not Fit.ON_REQUEST:
        choice.ambiguities.insert(0, Finding("wrong-task", f"{looks_like}, not {asked.name}."))
    if not wanted.split and choice.dataset.has_public_gt and not choice.ambiguities:
        choice = _on_the_right_split(choice, predictions, dataset_root)
    return choice, basis


def _splits(benchmark: Benchmark, dataset_root: DatasetRoot) -> list[Dataset]:
    """Return the splits that have the benchmark's task, with public ground truth first."""
    splits = dataset_root.splits(benchmark.kind)
    return [each for each in splits if each.has(benchmark.load_task().parts[0])]


def _read_as(
    benchmark: Benchmark, predictions: PredictionColumns, dataset_root: DatasetRoot, wanted: Wanted
) -> Choice:
    splits, ambiguities = _splits(benchmark, dataset_root), []
    splits = benchmark.load_task().likeliest_first(predictions, splits)
    task: AnyTask = benchmark.load_task(splits[0].protocol)
    task = task.with_protocol(wanted.protocol, wanted.max_detections)
    inferred = InferredSplit(is_test=True)
    if splits[0].has_public_gt:
        inferred = task.infer_split(predictions, dataset_root, splits[0])
    fitting = next((each for each in splits if each.has_public_gt != inferred.is_test), None)

    if wanted.split is None:
        dataset = fitting or splits[0]
        # Predictions are read as validation ones, unless their images show otherwise.
        basis = Basis.EVIDENCE if fitting and inferred.is_test else Basis.ASSUMED
        basis = Basis.FORMAT if fitting and len(splits) == 1 else basis
        if fitting is None:
            message = (
                f"The predictions go far beyond the image list of the {dataset.split} split. They "
                "are for a split or a later release whose list this dataset does not have."
            )
            ambiguities = [Finding("wrong-split", message)]
    elif named := [each for each in splits if each.split == wanted.split]:
        dataset, basis = named[0], Basis.STATED
        seems_wrong = (
            dataset is not fitting and inferred.rules_out_other and dataset.split in SPLITS
        )
        if seems_wrong and not names_fit_both_splits(predictions.leading_names(), splits):
            other = fitting.split if fitting else "test"
            message = f"The predictions fit the {other} split, not {dataset.split}."
            ambiguities = [Finding("wrong-split", message)]
    else:
        raise InspectorError(
            f"{dataset_root.path} has no {wanted.split} split for {benchmark.title.lower()}."
        )
    return Choice(task, dataset, _read(task, predictions, dataset), basis, ambiguities)


def _read(
    task: AnyTask, predictions: PredictionColumns, dataset: Dataset, note: str = ""
) -> ParsedPredictions[Any]:
    parsed = task.read(predictions, dataset)
    decisions = usual_decisions(task, predictions)
    decisions += [*predictions.saved.decisions, *parsed.decisions]
    return replace(parsed, notes=[*parsed.notes, *when(note, [note])], decisions=decisions)


def _by_gt(
    choices: list[Choice], predictions: PredictionColumns, dataset_root: DatasetRoot
) -> Choice:
    """Return the choice that the ground truth supports best, or raise AmbiguousError."""
    winners = [each for each in choices if each.evidence.agrees_with_gt]
    if winners:
        # Five labels can also be read as a label and a box, but that box then matches nothing.
        most = max(len(each.evidence.settled) for each in winners)
        winners = [each for each in winners if len(each.evidence.settled) == most]
        winners = [each for each in winners if not each.evidence.conventions] or winners
    else:
        winners = [each for each in choices if each.task.wins_tie(predictions, dataset_root)]
        # A task on a test split cannot be ruled out, since it has no ground truth.
        unrefuted = [each for each in choices if not each.evidence.is_at_chance]
        if not winners and len(unrefuted) == 1 and not unrefuted[0].dataset.has_public_gt:
            winners = unrefuted
    if len(winners) == 1:
        return winners[0]
    names = tuple(each.task.name for each in choices)
    raise AmbiguousError(f"The predictions fit {listed(names)} equally well.", "task", names)


def _on_the_right_split(
    on_val: Choice, predictions: PredictionColumns, dataset_root: DatasetRoot
) -> Choice:
    """Keep the validation split, or switch to the test split if the predictions fit only that.

    Raises AmbiguousError if they could be for either.
    """
    task, val = on_val.task, on_val.dataset
    test = dataset_root.without_gt(task.kind)
    if test is None or on_val.evidence.agrees_with_gt:
        return on_val
    hint = task.might_be_test(on_val.parsed.written, on_val.evidence, val, test)
    if hint is SplitHint.YES:
        note = (
            "The predictions do not fit the validation split, so they are read as an incomplete "
            "file for the test split. If they are for the validation split, choose that split."
        )
        return Choice(task, test, _read(task, predictions, test, note), Basis.ASSUMED)
    if hint is SplitHint.PERHAPS or names_fit_both_splits(predictions.leading_names(), [val, test]):
        reason = (
            "The predictions could be for the images of either split, but do not agree with the "
            "validation ground truth."
        )
        raise AmbiguousError(reason, "split", (val.split, test.split))
    return on_val
