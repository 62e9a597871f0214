"""Loads and caches the runs of a request on demand, for a program that keeps them open."""

import hashlib
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ilsvrc_core.analysis.outcome_table import EVERYTHING, OutcomeTable, Query
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.score_tables import score_tables, with_class_sizes
from ilsvrc_core.analysis.table import Table
from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.formats.output import OutputFormat
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.protocols import PROTOCOLS, Protocol
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.decisions import Alternative, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError, UnclearColumnsError
from ilsvrc_core.support.intent import analysis_follows
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.interpretation import conventions_by_topic
from ilsvrc_core.workflows.repair import Advice, output_formats, repair_advice
from ilsvrc_core.workflows.request import Request
from ilsvrc_core.workflows.run_summary import FEW_RUNS, RunSummary
from ilsvrc_core.workflows.runs import (
    FailedRun,
    keep_of_each,
    mark_incomparable_as_failed,
    without_failed,
)
from ilsvrc_core.workflows.suspects import Disagreements, find_suspects, with_slices
from ilsvrc_core.workflows.versions import gt_names

Summary = TypeVar("Summary")
Stamps = dict[Path, bytes]
"""A digest for each file or folder, which changes when any file in it changes."""


@dataclass(frozen=True, eq=False)
class OpenRun:
    """An evaluation, its slow values computed in advance, and the choices that it offers."""

    evaluation: Evaluation
    tables: list[Table]
    notes: list[str]
    decisions: list[Decision]
    """How the run was read. Each decision has all the alternatives that the user can choose."""
    advice: Advice | None
    confidence_range: tuple[float, float] | None

    @classmethod
    def of(cls, evaluation: Evaluation, dataset_root: DatasetRoot) -> "OpenRun":
        """Compute the score tables and the other values for an evaluation. This is slow."""
        report("Counting outcomes")
        result = evaluation.result
        _ = evaluation.coverage, evaluation.summary.verdict, evaluation.opening_confidence
        _ = evaluation.dataset.image_files.present, result.outcome_table.outcome_counts
        return cls(
            evaluation,
            _tables(result, result.outcome_table, EVERYTHING),
            evaluation.notes,
            _with_alternatives(evaluation, dataset_root),
            repair_advice(evaluation),
            result.outcome_table.confidence_range,
        )

    @property
    def output_formats(self) -> list[OutputFormat[Any]]:
        """The formats in which a corrected copy can be saved. The first is the default."""
        return output_formats(self.evaluation)

    @property
    def can_write_copy(self) -> bool:
        """Whether a corrected copy, or a copy in another format, can be written."""
        if self.advice:
            return self.advice.can_write
        can_convert = len(self.output_formats) > 1 or self.evaluation.path.is_dir()
        return can_convert and self.evaluation.ready

    @property
    def protocols(self) -> list[Protocol]:
        """The protocols that can score the run. Only tasks that match boxes or masks have any."""
        return [PROTOCOLS[name] for name in self.evaluation.task_definition.protocol_names]

    @property
    def official_protocol(self) -> str | None:
        """The name of the benchmark's own protocol."""
        return self.evaluation.task_definition.official_protocol

    def scoring_options(self, protocol: Protocol, limit: int) -> dict[str, Any]:
        """Return the `Request` fields for a protocol and a limit on detections.

        A field is None if its value is the default.
        """
        return {
            "protocol": None if protocol.name == self.official_protocol else protocol.name,
            "max_detections": None if protocol.max_detections in (None, limit) else limit,
        }

    def count(self, selection: Query, min_confidence: float) -> tuple[int, Ints, list[Table]]:
        """Count the outcomes at a confidence threshold. This is slow.

        Return the amount that matches `selection`. Then, for the selection's classes and slices
        whatever the outcome, return the total of each outcome and the score tables.
        """
        outcome_table = self.evaluation.counting(selection, min_confidence).outcome_table
        return (
            outcome_table.amount(outcome_table.select(selection)),
            outcome_table.totals_within(selection.scope),
            _tables(self.evaluation.result, outcome_table, selection.scope),
        )


def _tables(result: Result, outcome_table: OutcomeTable, scope: Query) -> list[Table]:
    by_class, *others = score_tables(result, outcome_table, scope)
    return [
        with_class_sizes(by_class, outcome_table, scope) if result.metrics else by_class,
        *others,
    ]


def _with_alternatives(evaluation: Evaluation, dataset_root: DatasetRoot) -> list[Decision]:
    """Return the evaluation's decisions, with the values that their options can take."""
    dataset_root = dataset_root.of_kind(evaluation.dataset.kind)
    tasks = (each for each in BENCHMARKS if dataset_root.splits(each.kind))
    offers = {
        Topic.TASK: [Alternative(each.name, each.title) for each in tasks],
        Topic.SPLIT: [Alternative(name, name) for name in dataset_root.split_names()],
        Topic.GT: [Alternative(each, each) for each in gt_names(dataset_root)],
        **conventions_by_topic(evaluation.task_definition),
    }
    return [
        each._replace(alternatives=(*each.alternatives, *offers.get(each.what, ())))
        for each in evaluation.interpretation
    ]


class Runs:
    """The runs of a request, each evaluated on demand.

    A run's full evaluation stays in memory only while it is in use. For the other runs, only small
    summaries are cached. Results are reused from `before`, the runs that were open until now.
    """

    def __init__(self, dataset_root: DatasetRoot, request: Request, before: "Runs | None") -> None:
        if request.scores and len(request.prediction_paths) > 1:
            raise InspectorError(
                "A separate scores file can be used with only one predictions file, "
                f"but {len(request.prediction_paths):,} were given."
            )
        self.dataset_root = dataset_root
        self.request = request
        self.paths = request.prediction_paths
        self.names = distinct_names(self.paths)
        self.stamps = self.current_stamps()
        """The digests of the input files, taken before any of them is read."""
        self._evaluations: MutableMapping[Path, Evaluation] = WeakValueDictionary()
        self._run_summaries: dict[Path, RunSummary] = {}
        self._disagreements: dict[Path, Disagreements] = {}
        self._inherited: list[Evaluation] = []
        """Keeps the reused evaluations in memory until a run has been opened."""
        if before and before.dataset_root is dataset_root:
            self._inherit(before)

    def current_stamps(self) -> Stamps:
        """Return a digest of the present state on disk of each input, except the dataset."""
        return {path: _stamp(path) for path in (*self.paths, *self.request.companions)}

    def _inherit(self, before: "Runs") -> None:
        """Reuse cached results that a change of IoU, conversion or run list leaves valid."""
        request = self.request
        old = replace(
            before.request, prediction_paths=request.prediction_paths, columns=request.columns
        )
        unchanged = {
            path
            for path, stamp in self.stamps.items()
            if before.stamps.get(path) == stamp
            and before.request.columns_of(path) == request.columns_of(path)
        }
        is_parsed_alike = replace(old, as_written=request.as_written, iou=request.iou) == request
        if not is_parsed_alike or not unchanged.issuperset(request.companions):
            return
        for path, evaluation in list(before._evaluations.items()):
            if path in unchanged:
                shown = evaluation
                if old != request:
                    shown = replace(evaluation, shows_as_written=request.as_written)
                if old.iou != request.iou:
                    shown = shown.at_iou(request.iou or DEFAULT_IOU)
                self._evaluations[path] = shown
                self._inherited.append(shown)
        if old == request:
            self._run_summaries = {
                k: v for k, v in dict(before._run_summaries).items() if k in unchanged
            }
            self._disagreements = {
                k: v for k, v in dict(before._disagreements).items() if k in unchanged
            }

    def evaluation(self, path: Path) -> Evaluation:
        """Return a run's evaluation, reading the file unless the evaluation is still in memory."""
        if (evaluation := self._evaluations.get(path)) is None:
            try:
                with analysis_follows():
                    evaluation = evaluate(self.dataset_root, path, **self.request.options_for(path))
            except UnclearColumnsError as error:
                error.path = path
                raise
            self._evaluations[path] = evaluation
        return evaluation

    def open(self, index: int) -> OpenRun:
        """Open the run at this index. This is slow."""
        return OpenRun.of(self.evaluation(self.paths[index]), self.dataset_root)

    def open_first_good(self, wanted: int) -> tuple[int, OpenRun, InspectorError | None]:
        """Open the run at index `wanted`, or else the first run that can be opened.

        Return its index, the run, and the error of the wanted run if that failed. Raise if no run
        opens, or if an error needs an answer from the user.
        """
        errors: list[InspectorError] = []
        for index in dict.fromkeys([wanted, *range(len(self.paths))]):
            try:
                run = self.open(index)
            except InspectorError as error:
                errors.append(error)
                if isinstance(error, AmbiguousError | UnclearColumnsError):
                    raise
            else:
                self._inherited = []
                return index, run, next(iter(errors), None)
        raise errors[0]

    def comparison(self) -> Comparison:
        """Return the comparison of all runs."""

        def summarise(path: Path) -> RunSummary:
            reopen = partial(self.evaluation, path)
            return RunSummary.of(reopen(), reopen=reopen if len(self.paths) > FEW_RUNS else None)

        return Comparison(self._summarise_each(self._run_summaries, summarise))

    def suspects(self, lead: int) -> tuple[OutcomeTable, int]:
        """Return the likely ground-truth errors that the run at index `lead` points to.

        The second value is the number of runs whose predictions were considered.
        """
        disagreements = self._summarise_each(
            self._disagreements, lambda path: Disagreements.of(self.evaluation(path))
        )
        if isinstance(lead_run := disagreements[lead], FailedRun):
            raise lead_run.error
        valid, _ = without_failed(mark_incomparable_as_failed(disagreements, lead_run))
        suspects = find_suspects(valid, valid.index(lead_run))
        return with_slices(suspects, self.evaluation(self.paths[lead]).analysis), len(valid)

    def _summarise_each(
        self, cache: dict[Path, Summary], summarise: Callable[[Path], Summary]
    ) -> list[Summary | FailedRun]:
        def summarise_one(path: Path) -> Summary:
            if path not in cache:
                cache[path] = summarise(path)
            return cache[path]

        return keep_of_each(self.paths, summarise_one)


def _stamp(path: Path) -> bytes:
    """Return a digest of the name, size and times of a file, or of all files in a folder."""
    top, digest = on_disk(path), hashlib.sha256()
    files = [top]
    with suppress(InspectorError):
        if folders := [folder for folder in top.walk(bool) if folder.files]:
            files = [folder / name for folder in folders for name in folder.files]
    for file in files:
        report("Looking for changed files")
        # A file that is gone, or a broken link, must not hide changes to the others.
        with suppress(InspectorError):
            digest.update(file.stamp)
    return digest.digest()
