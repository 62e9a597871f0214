"""What is open. Pages read it and listen to it; a failed load leaves it as it was."""

import gc
import hashlib
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from app.jobs import Jobs
from app.request import Request, Role
from app.settings import Settings
from ilsvrc_core.datasets.devkit import Devkit
from ilsvrc_core.datasets.opening import open_devkit
from ilsvrc_core.formats.archives import on_disk
from ilsvrc_core.model.analysis import Analysis
from ilsvrc_core.model.score_sheets import score_sheets
from ilsvrc_core.model.sheet import Sheet
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import Advice, repair_advice
from ilsvrc_core.workflows.review import Notebook

Stamps = dict[Path, bytes]
"""For each file or folder, a digest that changes whenever anything in it does."""


@dataclass(frozen=True, eq=False)
class OpenEntry:
    """An evaluation with what the pages need of it at once, so that none has to wait."""

    evaluation: Evaluation
    stamps: Stamps
    """The state of the files that the evaluation was read from, taken before reading them."""
    sheets: list[Sheet]
    notes: list[str]
    assurance: tuple[list[str], list[str]]
    advice: Advice | None
    confidence_range: tuple[float, float] | None
    has_all_pictures: bool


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
        self.devkit: Devkit | None = None
        self.entries: list[OpenEntry] = []
        self.entry: OpenEntry | None = None
        self.analysis: Analysis | None = None
        self.min_confidence = -math.inf
        self._loading = self.jobs.lane(shows_progress=True)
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
        return self.entry.evaluation if self.entry else None

    def inputs(self, target: Path) -> list[Path]:
        """What a save to `target` must not touch."""
        return [
            *self.request.submissions,
            *self.request.companions,
            Notebook().path,
            *(self.devkit.inputs(target) if self.devkit else ()),
        ]

    def open(self, request: Request | Callable[[], Request], *, afresh: bool = False) -> None:
        """A callable works the request out off the GUI thread."""
        before, devkit, entries = self.request, None if afresh else self.devkit, self.entries
        asked: list[Request] = []
        self._pending = (request if callable(request) else lambda: request), afresh

        def work() -> tuple[Request, Devkit | None, list[OpenEntry]]:
            asked.append(_absolute(request() if callable(request) else request))
            return asked[0], *_load(asked[0], before, devkit, entries)

        def failed(error: InspectorError) -> None:
            self._forget_pending()
            if isinstance(error, AmbiguousError):
                self.choice_needed.emit(asked[0], error)
            else:
                self.jobs.failed.emit(error)

        self._loading.submit(
            work, lambda loaded: self._install(*loaded), failed, self._forget_pending
        )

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

    def select(self, entry: OpenEntry | None) -> None:
        """Make an entry the one that pages show. Only the same file keeps its confidence cut."""
        before = self.evaluation
        if not (entry and before and entry.evaluation.reading is before.reading):
            self.min_confidence = -math.inf
        self.entry, self.analysis = entry, None
        self._analysing.cancel()
        self.changed.emit()
        self.analyse()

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

    def _install(self, request: Request, devkit: Devkit | None, entries: list[OpenEntry]) -> None:
        self._pending = None
        self.opened.emit()
        # An entry that is replaced, as by its corrected copy, hands on its place.
        place = (
            self.entries.index(self.entry)
            if self.entry and len(entries) == len(self.entries)
            else 0
        )
        shown = self.evaluation.path if self.evaluation else None
        self.request, self.devkit, self.entries = request, devkit, entries
        self._announced = {path: stamp for each in entries for path, stamp in each.stamps.items()}
        self._watching.cancel()
        # A recent pair holds no names or scores, and would open as something else without them.
        if entries and not request.names and not request.scores:
            self.settings.remember(request)
        same = (entry for entry in entries if entry.evaluation.path == shown)
        self.select(next(same, entries[place] if entries else None))
        # Results hold large arrays in cycles, which the collector would otherwise leave for long.
        QTimer.singleShot(300, self, gc.collect)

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
            self._watching.submit(lambda: _stamps(paths), compare)


def _absolute(request: Request) -> Request:
    def real(path: Path) -> Path:
        # Unlike `Path.resolve`, this leaves a loop of links for the reader to explain.
        return Path(os.path.realpath(path))

    return replace(
        request,
        devkit=request.devkit and real(request.devkit),
        submissions=tuple(map(real, request.submissions)),
        data=tuple(map(real, request.data)),
        like=request.like and real(request.like),
        names=request.names and real(request.names),
        scores=request.scores and real(request.scores),
        only=real(request.only) if isinstance(request.only, Path) else request.only,
    )


def _stamps(paths: Sequence[Path]) -> Stamps:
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


def _load(
    request: Request, before: Request, devkit: Devkit | None, entries: list[OpenEntry]
) -> tuple[Devkit | None, list[OpenEntry]]:
    if request.devkit is None:
        return None, []
    if devkit is None or (request.devkit, request.data) != (before.devkit, before.data):
        devkit, entries = open_devkit(request.devkit, request.data), []
    if request.scores and len(request.submissions) > 1:
        raise InspectorError("Scores that are kept apart belong to one entry alone.")
    shown_alike = replace(before, as_written=request.as_written, iou=request.iou)
    same_options = replace(request, submissions=()) == replace(shown_alike, submissions=())
    kept = {each.evaluation.path: each for each in entries if same_options}

    def current_entry(path: Path) -> OpenEntry:
        stamps = _stamps([path, *request.companions])
        if path not in kept or kept[path].stamps != stamps:
            return _entry(_evaluated(devkit, path, request), stamps)
        if shown_alike == before:
            return kept[path]
        evaluation = replace(kept[path].evaluation, shows_as_written=request.as_written)
        if request.iou and evaluation.result.ious:
            evaluation = evaluation.at_iou(request.iou)
        return _entry(evaluation, stamps)

    return devkit, list(map(current_entry, request.submissions))


def _evaluated(devkit: Devkit, path: Path, request: Request) -> Evaluation:
    return evaluate(
        devkit,
        path,
        task=request.task,
        split=request.split,
        like=request.like,
        assume=request.assume,
        names=request.names,
        scores=request.scores,
        only=request.only,
        as_written=request.as_written,
        truth=request.truth,
        iou=request.iou,
    )


def _entry(evaluation: Evaluation, stamps: Stamps) -> OpenEntry:
    report("Counting outcomes")
    result = evaluation.result
    _ = evaluation.coverage, evaluation.verdict
    return OpenEntry(
        evaluation,
        stamps,
        score_sheets(result),
        evaluation.notes,
        evaluation.assurance,
        repair_advice(evaluation),
        result.ledger.confidence_range,
        bool(evaluation.dataset.pictures.present.all()),
    )


def _analyse(evaluation: Evaluation) -> Analysis:
    report("Finding causes")
    evaluation.analysis.prepare()
    return evaluation.analysis
