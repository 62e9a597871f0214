"""A request's submissions, each read when it is wanted. All of this is for off the GUI thread."""

import hashlib
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

from app.request import Request
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.analysis.score_tables import score_tables
from ilsvrc_core.analysis.table import Table
from ilsvrc_core.cli.arguments import SHARED_OPTIONS
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.support.errors import AmbiguousError, InspectorError, UnclearColumnsError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import Advice, repair_advice
from ilsvrc_core.workflows.run_summary import RunSummary
from ilsvrc_core.workflows.runs import FailedRun, keep_of_each, with_strangers_as_bad, without_bad
from ilsvrc_core.workflows.suspects import Disagreements, find_suspects, with_slices

Kept = TypeVar("Kept")
Stamps = dict[Path, bytes]
"""For each file or folder, a digest that changes whenever anything in it does."""


@dataclass(frozen=True, eq=False)
class OpenRun:
    """An evaluation with what the pages need of it at once, so that none has to wait."""

    evaluation: Evaluation
    tables: list[Table]
    notes: list[str]
    assurance: tuple[list[str], list[str]]
    advice: Advice | None
    confidence_range: tuple[float, float] | None
    has_all_images: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> "OpenRun":
        """Do the counting."""
        report("Counting outcomes")
        result = evaluation.result
        _ = evaluation.coverage, evaluation.verdict
        return cls(
            evaluation,
            score_tables(result),
            evaluation.notes,
            evaluation.assurance,
            repair_advice(evaluation),
            result.outcome_table.confidence_range,
            bool(evaluation.dataset.image_files.present.all()),
        )


class Runs:
    """An entry's rows stay only while a page shows them. What is kept of the others is small."""

    def __init__(self, dataset_root: DatasetRoot, request: Request, before: "Runs | None") -> None:
        if request.scores and len(request.prediction_paths) > 1:
            raise InspectorError("Scores that are kept apart belong to one entry alone.")
        self.dataset_root, self.request, self.paths = (
            dataset_root,
            request,
            request.prediction_paths,
        )
        self.names = distinct_names(self.paths)
        self.stamps = take_stamps([*self.paths, *request.companions])
        """Taken before any file is read."""
        self._evaluations: MutableMapping[Path, Evaluation] = WeakValueDictionary()
        self._run_summaries: dict[Path, RunSummary] = {}
        self._disagreements: dict[Path, Disagreements] = {}
        self._inherited: list[Evaluation] = []
        if before and before.dataset_root is dataset_root:
            self._inherit(before)

    def _inherit(self, before: "Runs") -> None:
        """Take over what another IoU, conversion or list of entries does not change."""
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
        is_read_alike = replace(old, as_written=request.as_written, iou=request.iou) == request
        # Only a fresh reading knows a task's own IoU.
        drops_iou = old.iou and not request.iou
        if drops_iou or not is_read_alike or not unchanged.issuperset(request.companions):
            return
        for path, evaluation in list(before._evaluations.items()):
            if path in unchanged:
                shown = evaluation
                if old != request:
                    shown = replace(evaluation, shows_as_written=request.as_written)
                    shown = (
                        shown.at_iou(request.iou) if request.iou and shown.result.ious else shown
                    )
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
        """An entry's verdict and score: the one in use, if there is any, or else read afresh."""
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
        """The wanted entry, or another with the error that it had. It raises if none opens."""
        errors: list[InspectorError] = []
        for place in dict.fromkeys([wanted, *range(len(self.paths))]):
            try:
                run = OpenRun.of(self.evaluation(self.paths[place]))
            except InspectorError as error:
                errors.append(error)
                if isinstance(error, AmbiguousError | UnclearColumnsError):
                    raise
            else:
                self._inherited = []
                return place, run, next(iter(errors), None)
        raise errors[0]

    def comparison(self) -> Comparison:
        """Of all the entries."""
        return Comparison(self._of_each(self._run_summaries, RunSummary.of))

    def suspects(self, lead: int) -> tuple[OutcomeTable, int]:
        """Those that one entry puts forward, and how many entries had a say."""
        kept = self._of_each(self._disagreements, Disagreements.of)
        if isinstance(own := kept[lead], FailedRun):
            raise own.error
        good, _ = without_bad(with_strangers_as_bad(kept, own))
        suspects = find_suspects(good, good.index(own))
        return with_slices(suspects, self.evaluation(self.paths[lead]).analysis), len(good)

    def _of_each(
        self, known: dict[Path, Kept], keep: Callable[[Evaluation], Kept]
    ) -> list[Kept | FailedRun]:
        def of_one(path: Path) -> Kept:
            if path not in known:
                known[path] = keep(self.evaluation(path))
            return known[path]

        return keep_of_each(self.paths, of_one)


def take_stamps(paths: Sequence[Path]) -> Stamps:
    """The state of these files and folders now."""
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> bytes:
    """A digest of the name, size and times of a file, or of every file that a folder holds."""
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
