"""The open dataset and runs, which the pages observe. A failed load changes nothing."""

import gc
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from app.jobs import Jobs
from app.settings import Settings
from ilsvrc_core.api import (
    ASK,
    AmbiguousError,
    Analysis,
    DatasetRoot,
    Evaluation,
    InspectorError,
    NoGroundTruthError,
    Notebook,
    OpenRun,
    OutcomeTable,
    PathRole,
    Request,
    Result,
    Runs,
    UnclearColumnsError,
    ground_truth_of,
    open_devkit,
    own_dataset,
    report,
)


class _Loaded(NamedTuple):
    request: Request
    dataset_root: DatasetRoot | None = None
    runs: Runs | None = None
    run_index: int = 0
    run: OpenRun | None = None
    error: InspectorError | None = None
    """The error of the requested run, if another run or none is shown instead."""


class Workspace(QObject):
    """The open dataset and runs. Methods start background jobs and return immediately."""

    changed = Signal()
    analysis_stopped = Signal()
    opened = Signal()
    analysed = Signal()
    confidence_changed = Signal()
    outdated = Signal(object)
    """Emits the path of an input file that has changed on disk."""
    choice_needed = Signal(object, object)
    """Emits a request, and the error whose question the user must answer before it can open."""
    features_chosen = Signal(object)
    """Emits the path of a file of image features, with which to find look-alikes."""
    said = Signal(str)
    """Emits a message for the status bar."""

    def __init__(self, parent: QObject, settings: Settings) -> None:
        super().__init__(parent)
        self.settings, self.jobs = settings, Jobs(self)
        self.request = Request()
        self.dataset_root: DatasetRoot | None = None
        self.runs: Runs | None = None
        self.run: OpenRun | None = None
        self.ground_truth: Result | None = None
        """What there is to browse while a dataset is open without predictions."""
        self.run_index = 0
        """The index of `run` in `request.prediction_paths`."""
        self.analysis: Analysis | None = None
        self.min_confidence = -math.inf
        self._is_confidence_chosen = False
        """Whether the user has changed or removed the threshold at which the run opened."""
        self._loading = self.jobs.lane(shows_progress=True)
        self._choosing = self.jobs.lane(shows_progress=True)
        self._analysing = self.jobs.lane(shows_progress=True)
        self._browsing = self.jobs.lane(shows_progress=True)
        self._watching = self.jobs.lane()
        self._pending: tuple[Callable[[], Request], bool] | None = None
        self._announced: dict[Path, bytes] = {}
        """The digest of each input file when it was read, or when its change was announced."""
        # Polling also sees a file that is replaced by renaming, and works on network drives.
        self._watch = QTimer(self, interval=1500)
        self._watch.timeout.connect(self._look_for_changes)
        self._watch.start()

    @property
    def evaluation(self) -> Evaluation | None:
        """The evaluation (findings and metrics) of the selected run, or None if none is open."""
        return self.run.evaluation if self.run else None

    @property
    def result(self) -> Result | None:
        """What the images show: the selected run's result, or else the ground truth alone."""
        return self.run.evaluation.result if self.run else self.ground_truth

    @property
    def opening_confidence(self) -> float:
        """The selected run's best-F1 threshold, or -inf if it opens without a threshold."""
        return self.run.evaluation.opening_confidence if self.run else -math.inf

    @property
    def outcome_table(self) -> OutcomeTable | None:
        """The selected run's outcome table, with the error analysis's facets once it is done."""
        if self.analysis:
            return self.analysis.outcome_table
        return self.result.outcome_table if self.result else None

    def inputs(self, target: Path) -> list[Path]:
        """Return the input paths that saving to `target` must not overwrite or write into."""
        return [
            *self.request.prediction_paths,
            *self.request.companions,
            Notebook().path,
            *(self.dataset_root.inputs(target) if self.dataset_root else ()),
        ]

    def open(self, request: Request | Callable[[], Request], *, afresh: bool = False) -> None:
        """Open a request in the background. A callable is first called on the worker thread.

        With `afresh`, the dataset and all runs are read again, even if they are already open.
        """
        before, dataset_root, runs = self.request, None if afresh else self.dataset_root, self.runs
        make_request = request if callable(request) else lambda: request
        index = self.run_index
        asked: list[Request] = []
        self._pending = make_request, afresh

        def work() -> _Loaded:
            asked.append(make_request().resolved())
            return _load(asked[0], before, dataset_root, runs, index)

        def failed(error: InspectorError) -> None:
            self._forget_pending()
            self.ask_or_tell(next(iter(asked), before), error)

        self._loading.submit(work, self._install, failed, self._forget_pending)

    def _forget_pending(self) -> None:
        self._pending = None

    def _amend(self, change: Callable[[Request], Request], *, afresh: bool = False) -> None:
        """Open a changed copy of the pending or current request, so two quick drops both apply."""
        installed = self.request
        base, was_afresh = self._pending or (lambda: installed, False)
        self.open(lambda: change(base()), afresh=afresh or was_afresh)

    def give(self, role: PathRole, paths: Sequence[Path]) -> None:
        """Open the paths that the user chose, in the given role (see `Request.given`)."""
        if paths:
            self._amend(lambda request: request.given(role, paths), afresh=role == "dataset")

    def drop(self, paths: Sequence[Path], files_as: PathRole = "predictions") -> None:
        """Open dropped paths, using their content to tell datasets from predictions."""
        self._amend(lambda request: request.with_dropped(paths, files_as))

    def add(self, paths: Sequence[Path]) -> None:
        """Add runs, or images and annotations. Unlike a drop, this never replaces the dataset."""
        self._amend(lambda request: request.with_added(paths))

    def change(self, **options: Any) -> None:
        """Reload the predictions with these fields of the request changed."""
        self._amend(lambda request: replace(request, **options))

    def reload(self) -> None:
        """Read everything again from disk."""
        self.open(self.request, afresh=True)

    def select(self, index: int) -> None:
        """Load the run with this index in the background, then make it the selected run."""
        if runs := self.runs:
            self._choosing.submit(
                lambda: runs.open(index),
                lambda run: self._show(index, run),
                lambda error: self.ask_or_tell(self.request, error),
            )

    def ask_or_tell(self, request: Request, error: InspectorError) -> None:
        """Show an error to the user, as a question if an answer can resolve it."""
        if isinstance(error, AmbiguousError | UnclearColumnsError):
            self.choice_needed.emit(request, error)
        else:
            self.jobs.failed.emit(error)

    def ask_about_columns_again(self) -> None:
        """Ask the user for the roles of the selected run's columns, if it is such a table."""
        path = self.request.prediction_paths[self.run_index]
        if self.run and self.run.evaluation.parsed.has_column_roles:
            self.open(self.request.with_columns(path, ASK))
        else:
            self.said.emit(f"{path.name} is not a table whose column roles can be chosen")

    def _show(self, index: int, run: OpenRun | None) -> None:
        """Select a run. A threshold that the user chose stays if the predictions are the same."""
        before = self.evaluation
        if not (run and before and run.evaluation.parsed is before.parsed):
            self._is_confidence_chosen = False
        self.run_index, self.run, self.analysis = index, run, None
        if not self._is_confidence_chosen:
            self.min_confidence = self.opening_confidence
        self._analysing.cancel()
        self.changed.emit()
        self.analyse()
        # Results hold large arrays in reference cycles, which would otherwise be freed much later.
        QTimer.singleShot(300, self, gc.collect)

    def analyse(self) -> None:
        """Start the error analysis of the selected run, unless it is finished or running."""
        evaluation = self.evaluation
        if evaluation is None or not evaluation.metrics or self._analysing.progress:
            return
        # Exporting the report measures the images too, which replaces the analysis.
        if self.analysis is None or self.analysis is not evaluation.analysis:
            self._analysing.submit(
                lambda: _analyse(evaluation),
                self._install_analysis,
                stopped=self.analysis_stopped.emit,
            )

    def measure_images(self, done: Callable[[], object]) -> bool:
        """Start to measure the images, unless that is done, and return whether it is under way.

        After `done` is called, `analysed` is emitted again if the analysis has gained slices.
        """
        evaluation = self.evaluation
        if evaluation is None or not evaluation.has_unmeasured_images:
            self.analyse()
            return False

        def install(analysis: Analysis) -> None:
            done()
            if analysis is not self.analysis:
                self._install_analysis(analysis)

        if not self._analysing.progress:
            self._analysing.submit(
                lambda: _analyse_with_measurements(evaluation),
                install,
                stopped=self.analysis_stopped.emit,
            )
        return True

    def set_min_confidence(self, confidence: float) -> None:
        """Set the confidence threshold that all pages share."""
        if confidence != self.min_confidence:
            self.min_confidence = confidence
            self._is_confidence_chosen = confidence != self.opening_confidence
            self.confidence_changed.emit()

    def _install(self, loaded: _Loaded) -> None:
        self._pending = None
        self.opened.emit()
        self.request, self.dataset_root, self.runs = request, _, runs = loaded[:3]
        self.ground_truth = None
        self._announced = runs.stamps if runs else {}
        self._watching.cancel()
        self._choosing.cancel()
        self._browsing.cancel()
        if runs:
            self.settings.remember(request)
        self._show(loaded.run_index, loaded.run)
        if loaded.error:
            self.ask_or_tell(request, loaded.error)
        if (dataset_root := loaded.dataset_root) and not runs:
            self._browsing.submit(
                lambda: ground_truth_of(dataset_root, request.task, request.split, request.truth),
                self._install_ground_truth,
            )

    def _install_ground_truth(self, ground_truth: Result | None) -> None:
        self.ground_truth = ground_truth
        self.changed.emit()

    def _install_analysis(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.analysed.emit()

    def _look_for_changes(self) -> None:
        def compare(stamps: dict[Path, bytes]) -> None:
            modified = [path for path in stamps if stamps[path] != self._announced[path]]
            self._announced = stamps
            if modified:
                self.outdated.emit(modified[0])

        if self.runs and not self._loading.is_busy:
            self._watching.submit(self.runs.current_stamps, compare)


def _load(
    request: Request,
    before: Request,
    dataset_root: DatasetRoot | None,
    earlier: Runs | None,
    index: int,
) -> _Loaded:
    """Open a request, and reuse the dataset, runs and selected `index` of the request `before`."""
    if request.dataset_root is None:
        return _load_without_dataset(request, before, index)
    is_same = request.dataset_root == before.dataset_root
    if dataset_root is None or not is_same or request.dataset_options != before.dataset_options:
        dataset_root = open_devkit(request.dataset_root, **request.dataset_options)
    if not request.prediction_paths:
        return _Loaded(
            request,
            dataset_root,
        )
    return _load_runs(request, before, dataset_root, earlier, index)


def _load_without_dataset(request: Request, before: Request, index: int) -> _Loaded:
    """Open tables by their own ground truth. If that fails, they wait for a dataset."""
    if not (paths := request.prediction_paths):
        return _Loaded(request)
    try:
        dataset_root = own_dataset(paths, list(map(request.columns_of, paths)), request.data)
        return _load_runs(request, before, dataset_root, None, index)
    except NoGroundTruthError:
        return _Loaded(request)
    except InspectorError as error:
        if paths == before.prediction_paths and before.dataset_root is None:
            raise
        return _Loaded(request, error=error)


def _load_runs(
    request: Request, before: Request, dataset_root: DatasetRoot, earlier: Runs | None, index: int
) -> _Loaded:
    paths = request.prediction_paths
    shown = before.prediction_paths[index] if before.prediction_paths else None
    # A file that replaces the selected run, such as its corrected copy, stays selected.
    if len(paths) != len(before.prediction_paths) or (shown in paths and paths[index] != shown):
        index = paths.index(shown) if shown in paths else 0
    runs = Runs(dataset_root, request, earlier)
    return _Loaded(request, dataset_root, runs, *runs.open_first_good(index))


def _analyse(evaluation: Evaluation) -> Analysis:
    report("Analysing errors")
    evaluation.analysis.prepare()
    return evaluation.analysis


def _analyse_with_measurements(evaluation: Evaluation) -> Analysis:
    evaluation.measure_images()
    return _analyse(evaluation)
