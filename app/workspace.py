"""What is open. Pages read it and listen to it; a failed load leaves it as it was."""

import gc
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from app.jobs import Jobs
from app.request import Request, Role
from app.runs import OpenRun, Runs, Stamps, take_stamps
from app.settings import Settings
from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.support.errors import AmbiguousError, InspectorError, UnclearColumnsError
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Notebook


class _Loaded(NamedTuple):
    request: Request
    dataset_root: DatasetRoot | None = None
    runs: Runs | None = None
    place: int = 0
    run: OpenRun | None = None
    error: InspectorError | None = None
    """Why the entry that was wanted is not the one on show."""


class Workspace(QObject):
    """What is open, which every page reads. Its methods start jobs and return at once."""

    changed = Signal()
    analysis_stopped = Signal()
    opened = Signal()
    analysed = Signal()
    confidence_changed = Signal()
    outdated = Signal(object)
    choice_needed = Signal(object, object)
    said = Signal(str)

    def __init__(self, parent: QObject, settings: Settings) -> None:
        super().__init__(parent)
        self.settings, self.jobs = settings, Jobs(self)
        self.request = Request()
        self.dataset_root: DatasetRoot | None = None
        self.runs: Runs | None = None
        self.run: OpenRun | None = None
        self.place = 0
        """That of `run` among the request's submissions."""
        self.analysis: Analysis | None = None
        self.min_confidence = -math.inf
        self._loading = self.jobs.lane(shows_progress=True)
        self._choosing = self.jobs.lane(shows_progress=True)
        self._analysing = self.jobs.lane(shows_progress=True)
        self._watching = self.jobs.lane()
        self._pending: tuple[Callable[[], Request], bool] | None = None
        self._announced: Stamps = {}
        # Polling also sees a file that is replaced by renaming, and works on network drives.
        self._watch = QTimer(self, interval=1500)
        self._watch.timeout.connect(self._look_for_changes)
        self._watch.start()

    @property
    def evaluation(self) -> Evaluation | None:
        """The selected entry's verdict and score, if one is open."""
        return self.run.evaluation if self.run else None

    @property
    def outcome_table(self) -> OutcomeTable | None:
        """The selected entry's, with as many facets as are known yet."""
        if self.analysis:
            return self.analysis.outcome_table
        return self.run.evaluation.result.outcome_table if self.run else None

    def inputs(self, target: Path) -> list[Path]:
        """What a save to `target` must not touch."""
        return [
            *self.request.prediction_paths,
            *self.request.companions,
            Notebook().path,
            *(self.dataset_root.inputs(target) if self.dataset_root else ()),
        ]

    def open(self, request: Request | Callable[[], Request], *, afresh: bool = False) -> None:
        """A callable works the request out off the GUI thread."""
        before, dataset_root, runs = self.request, None if afresh else self.dataset_root, self.runs
        asked: list[Request] = []
        self._pending = (request if callable(request) else lambda: request), afresh

        place = self.place

        def work() -> _Loaded:
            asked.append((request() if callable(request) else request).resolved())
            return _load(asked[0], before, dataset_root, runs, place)

        def failed(error: InspectorError) -> None:
            self._forget_pending()
            self.ask_or_tell(next(iter(asked), before), error)

        self._loading.submit(work, self._install, failed, self._forget_pending)

    def _forget_pending(self) -> None:
        self._pending = None

    def _amend(self, change: Callable[[Request], Request], *, afresh: bool = False) -> None:
        """Builds on what is being opened, so that two quick drops both count."""
        installed = self.request
        base, was_afresh = self._pending or (lambda: installed, False)
        self.open(lambda: change(base()), afresh=afresh or was_afresh)

    def give(self, role: Role, paths: Sequence[Path]) -> None:
        """Open files that the user chose for a role."""
        if paths:
            self._amend(lambda request: request.given(role, paths), afresh=role == "devkit")

    def drop(self, paths: Sequence[Path], files_as: Role = "submission") -> None:
        """Open dropped files, telling devkits from submissions by their content."""
        self._amend(lambda request: request.with_dropped(paths, files_as))

    def assume(self, names: Sequence[str]) -> None:
        """Read the submissions again with these conventions stated, in place of any before."""
        self.change(assume=tuple(names))

    def change(self, **options: Any) -> None:
        """Read the submissions again with these fields of the request changed."""
        self._amend(lambda request: replace(request, **options))

    def reload(self) -> None:
        """Read everything again from disk."""
        self.open(self.request, afresh=True)

    def select(self, place: int) -> None:
        """Make the entry at a place the one that pages show, once it is read."""
        if runs := self.runs:
            self._choosing.submit(
                lambda: OpenRun.of(runs.evaluation(runs.paths[place])),
                lambda run: self._show(place, run),
                lambda error: self.ask_or_tell(self.request, error),
            )

    def ask_or_tell(self, request: Request, error: InspectorError) -> None:
        """Put an error before the user: as a question, if an answer would settle it."""
        if isinstance(error, AmbiguousError | UnclearColumnsError):
            self.choice_needed.emit(request, error)
        else:
            self.jobs.failed.emit(error)

    def ask_about_columns_again(self) -> None:
        """Forget what was said of the selected entry's columns, so that the question comes back."""
        path = self.request.prediction_paths[self.place]
        if self.request.columns_of(path):
            self.open(self.request.with_columns(path, ""))
        else:
            self.said.emit(f"No roles were chosen for the columns of {path.name}")

    def _show(self, place: int, run: OpenRun | None) -> None:
        """Only the same file keeps its confidence cut."""
        before = self.evaluation
        if not (run and before and run.evaluation.parsed is before.parsed):
            self.min_confidence = -math.inf
        self.place, self.run, self.analysis = place, run, None
        self._analysing.cancel()
        self.changed.emit()
        self.analyse()
        # Results hold large arrays in cycles, which the collector would otherwise leave for long.
        QTimer.singleShot(300, self, gc.collect)

    def analyse(self) -> None:
        """Start finding the selected entry's causes of failure, unless that is done or running."""
        evaluation = self.evaluation
        if evaluation and evaluation.metrics and not self.analysis and not self._analysing.progress:
            self._analysing.submit(
                lambda: _analyse(evaluation),
                self._install_analysis,
                stopped=self.analysis_stopped.emit,
            )

    def set_min_confidence(self, confidence: float) -> None:
        """Move the confidence cut that all pages share."""
        if confidence != self.min_confidence:
            self.min_confidence = confidence
            self.confidence_changed.emit()

    def _install(self, loaded: _Loaded) -> None:
        self._pending = None
        self.opened.emit()
        self.request, self.dataset_root, self.runs = request, _, runs = loaded[:3]
        self._announced = runs.stamps if runs else {}
        self._watching.cancel()
        self._choosing.cancel()
        if runs:
            self.settings.remember(request)
        self._show(loaded.place, loaded.run)
        if loaded.error:
            self.jobs.failed.emit(loaded.error)

    def _install_analysis(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.analysed.emit()

    def _look_for_changes(self) -> None:
        paths = list(self._announced)

        def compare(stamps: Stamps) -> None:
            moved = [path for path in paths if stamps[path] != self._announced[path]]
            self._announced = stamps
            if moved:
                self.outdated.emit(moved[0])

        if paths and not self._loading.is_busy:
            self._watching.submit(lambda: take_stamps(paths), compare)


def _load(
    request: Request,
    before: Request,
    dataset_root: DatasetRoot | None,
    earlier: Runs | None,
    place: int,
) -> _Loaded:
    if request.dataset_root is None:
        return _Loaded(request)
    if dataset_root is None or (request.dataset_root, request.data) != (
        before.dataset_root,
        before.data,
    ):
        dataset_root = open_devkit(request.dataset_root, request.data)
    if not (paths := request.prediction_paths):
        return _Loaded(request, dataset_root)
    shown = before.prediction_paths[place] if before.prediction_paths else None
    # An entry that is replaced, as by its corrected copy, hands on its place.
    if len(paths) != len(before.prediction_paths) or (shown in paths and paths[place] != shown):
        place = paths.index(shown) if shown in paths else 0
    runs = Runs(dataset_root, request, earlier)
    return _Loaded(request, dataset_root, runs, *runs.open_first_good(place))


def _analyse(evaluation: Evaluation) -> Analysis:
    report("Finding causes")
    evaluation.analysis.prepare()
    return evaluation.analysis
