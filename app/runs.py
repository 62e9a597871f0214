"""Loads and caches the runs of a request on demand. Use this only on worker threads."""

import hashlib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from app.request import Request
from ilsvrc_core.api import (
    DEFAULT_IOU,
    SHARED_OPTIONS,
    Advice,
    AmbiguousError,
    Comparison,
    DatasetRoot,
    Disagreements,
    Evaluation,
    FailedRun,
    InspectorError,
    OutcomeTable,
    RunSummary,
    Table,
    UnclearColumnsError,
    distinct_names,
    evaluate,
    find_suspects,
    keep_of_each,
    mark_incomparable_as_failed,
    on_disk,
    repair_advice,
    report,
    score_tables,
    with_slices,
    without_failed,
)

Summary = TypeVar("Summary")
Stamps = dict[Path, bytes]
"""A digest for each file or folder, which changes when any file in it changes."""


@dataclass(frozen=True, eq=False)
class OpenRun:
    """An evaluation plus precomputed values that the pages need, so that no page has to wait."""

    evaluation: Evaluation
    tables: list[Table]
    notes: list[str]
    assurance: tuple[list[str], list[str]]
    advice: Advice | None
    confidence_range: tuple[float, float] | None
    has_all_images: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> "OpenRun":
        """Compute the score tables and the other values for an evaluation. This is slow."""
        report("Counting outcomes")
        result = evaluation.result
        _ = evaluation.coverage, evaluation.summary.verdict
        return cls(
            evaluation,
            score_tables(result),
            evaluation.notes,
            evaluation.summary.assurance,
            repair_advice(evaluation),
            result.outcome_table.confidence_range,
            bool(evaluation.dataset.image_files.present.all()),
        )


class Runs:
    """The runs of a request, each evaluated on demand.

    A run's full evaluation stays in memory only while it is in use. For the other runs, only small
    summaries are cached.
    """

    def __init__(self, dataset_root: DatasetRoot, request: Request, before: "Runs | None") -> None:
        if request.scores and len(request.prediction_paths) > 1:
            raise InspectorError(
                "A separate scores file can be used with only one predictions file, "
                f"but {len(request.prediction_paths):,} were given."
            )
        self.dataset_root, self.request, self.paths = (
            dataset_root,
            request,
            request.prediction_paths,
        )
        self.names = distinct_names(self.paths)
        self.stamps = take_stamps([*self.paths, *request.companions])
        """The digests of the input files, taken before any of them is read."""
        self._evaluations: MutableMapping[Path, Evaluation] = WeakValueDictionary()
        self._run_summaries: dict[Path, RunSummary] = {}
        self._disagreements: dict[Path, Disagreements] = {}
        self._inherited: list[Evaluation] = []
        if before and before.dataset_root is dataset_root:
            self._inherit(before)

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
            options = {key: getattr(self.request, key) for key in SHARED_OPTIONS}
            options |= {"like": self.request.like, "columns": self.request.columns_of(path)}
            try:
                evaluation = evaluate(self.dataset_root, path, **options)
            except UnclearColumnsError as error:
                error.path = path
                raise
            self._evaluations[path] = evaluation
        return evaluation

    def open_first_good(self, wanted: int) -> tuple[int, OpenRun, InspectorError | None]:
        """Open the run at index `wanted`, or else the first run that can be opened.

        Return its index, the run, and the error of the wanted run if that failed. Raise if no run
        opens, or if an error needs an answer from the user.
        """
        errors: list[InspectorError] = []
        for index in dict.fromkeys([wanted, *range(len(self.paths))]):
            try:
                run = OpenRun.of(self.evaluation(self.paths[index]))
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
        return Comparison(self._summarise_each(self._run_summaries, RunSummary.of))

    def suspects(self, lead: int) -> tuple[OutcomeTable, int]:
        """Return the likely ground-truth errors that the run at index `lead` points to.

        The second value is the number of runs whose predictions were considered.
        """
        disagreements = self._summarise_each(self._disagreements, Disagreements.of)
        if isinstance(lead_run := disagreements[lead], FailedRun):
            raise lead_run.error
        valid, _ = without_failed(mark_incomparable_as_failed(disagreements, lead_run))
        suspects = find_suspects(valid, valid.index(lead_run))
        return with_slices(suspects, self.evaluation(self.paths[lead]).analysis), len(valid)

    def _summarise_each(
        self, cache: dict[Path, Summary], summarise: Callable[[Evaluation], Summary]
    ) -> list[Summary | FailedRun]:
        def summarise_one(path: Path) -> Summary:
            if path not in cache:
                cache[path] = summarise(self.evaluation(path))
            return cache[path]

        return keep_of_each(self.paths, summarise_one)


def take_stamps(paths: Sequence[Path]) -> Stamps:
    """Return a digest of the current state of each file or folder."""
    return {path: _stamp(path) for path in paths}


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
