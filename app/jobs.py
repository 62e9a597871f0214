"""Background jobs. This is the only module of the application that creates threads."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from PySide6 import QtGui
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ilsvrc_core.api import InspectorError, watching

T = TypeVar("T")

_SECONDS_UNTIL_LATE, _SECONDS_OF_LONGEST_PAUSE = 0.02, 0.2


class Policy(Enum):
    """What a job queue (`Lane`) does with earlier jobs when a new job is submitted."""

    CANCEL_EARLIER = auto()
    """A new job cancels all earlier jobs."""
    SKIP_WAITING = auto()
    """A new job cancels the waiting jobs, but the running job still delivers its result."""
    RUN_ALL = auto()
    """Every job runs, in order, even while the window closes."""


class _Cancelled(BaseException):
    """Aborts a cancelled job.

    It is not an `Exception`, so that handlers for damaged input files do not catch it.
    """


@dataclass(eq=False)
class _Job:
    work: Callable[[], Any]
    done: Callable[[Any], object]
    failed: Callable[[InspectorError], object]
    stopped: Callable[[], object] | None
    cancelled: bool = False
    stage: str = ""
    fraction: float | None = None

    def progress(self, stage: str, fraction: float | None) -> None:
        if self.cancelled:
            raise _Cancelled
        self.stage, self.fraction = stage, fraction


class Lane(QObject):
    """A job queue with one worker thread. Jobs run in order; callbacks run on the GUI thread."""

    _finished = Signal(object)

    def __init__(self, jobs: "Jobs", policy: Policy, *, shows_progress: bool) -> None:
        super().__init__(jobs)
        self.policy, self.shows_progress = policy, shows_progress
        self._jobs = jobs
        self._unfinished: list[_Job] = []
        self._waiting: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._thread: threading.Thread | None = None
        self._closing = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether any job, even a cancelled one, is still waiting or running."""
        return bool(self._unfinished)

    @property
    def progress(self) -> tuple[str, float | None] | None:
        """The (stage, fraction done) of the oldest job that is not cancelled, or None."""
        return next(((j.stage, j.fraction) for j in self._unfinished if not j.cancelled), None)

    def submit(
        self,
        work: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[InspectorError], object] | None = None,
        stopped: Callable[[], object] | None = None,
    ) -> None:
        """Queue `work`, and pass its result to `done` or its InspectorError to `failed`.

        `stopped` is called if the user cancels the job or an unexpected exception ends it.
        """
        if self._closing:
            return
        job = _Job(work, done, failed or self._jobs.failed.emit, stopped)
        with self._wake:
            if self.policy is not Policy.RUN_ALL:
                for earlier in (
                    self._unfinished if self.policy is Policy.CANCEL_EARLIER else self._waiting
                ):
                    earlier.cancelled = True
            self._unfinished.append(job)
            self._waiting.append(job)
            self._wake.notify()
        self._jobs.note_gui_is_free()
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="lane", daemon=True)
            self._thread.start()

    def cancel(self) -> None:
        """Cancel every job without calling any of its callbacks."""
        for job in self._unfinished:
            job.cancelled = True

    def stop(self) -> None:
        """Cancel every job at the user's request, and call each job's `stopped` callback."""
        live = [job for job in self._unfinished if not job.cancelled]
        self.cancel()
        for job in live:
            if job.stopped:
                job.stopped()

    def close(self) -> None:
        """Stop accepting jobs, and let the worker thread end."""
        if self.policy is not Policy.RUN_ALL:
            self.cancel()
        with self._wake:
            self._closing = True
            self._wake.notify()

    def join(self) -> None:
        """Wait for the thread of a closed lane to end."""
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while self._run_next():
            pass

    def _run_next(self) -> bool:
        with self._wake:
            self._wake.wait_for(lambda: self._waiting or self._closing)
            if not self._waiting:
                return False
            job = self._waiting.popleft()
        result = error = None

        def progress(stage: str, fraction: float | None) -> None:
            job.progress(stage, fraction)
            self._jobs.yield_to_gui()

        try:
            with watching(progress):
                job.progress("Working", None)
                result = job.work()
        except MemoryError:
            error = InspectorError("There is not enough memory to finish this operation.")
        except BaseException as raised:
            error = raised  # type: ignore[assignment]
        self._finished.emit((job, result, error))
        return True

    def _deliver(self, outcome: tuple[_Job, Any, BaseException | None]) -> None:
        job, result, error = outcome
        self._unfinished.remove(job)
        if job.cancelled or self._closing:
            return
        if error is None:
            job.done(result)
        elif isinstance(error, InspectorError):
            job.failed(error)
        else:
            if job.stopped:
                job.stopped()
            sys.excepthook(type(error), error, error.__traceback__)


class Jobs(QObject):
    """The owner of all the job queues (lanes) of one window."""

    failed = Signal(object)
    cancelled = Signal()
    escaped = Signal()
    """Emitted when the user cancels (Esc) while the status bar shows no job."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        # PySide creates each class on first use, and a worker that paints meanwhile would crash.
        for name in dir(QtGui):
            getattr(QtGui, name)
        self._lanes: list[Lane] = []
        self._gui_was_free_at = 0.0
        self._heartbeat = QTimer(self, interval=10, singleShot=True)
        self._heartbeat.timeout.connect(self.note_gui_is_free)

    def note_gui_is_free(self) -> None:
        """Record that the GUI thread is free now. A timer repeats this while jobs run."""
        self._gui_was_free_at = time.monotonic()
        if not self.is_idle:
            self._heartbeat.start()

    def yield_to_gui(self) -> None:
        """Pause the calling worker thread while the GUI thread is busy.

        Building or painting a page takes at least twice as long when it shares the cores and the
        GIL. The pause is limited, because a GUI thread that is unresponsive for longer is probably
        blocked itself.
        """
        while (
            _SECONDS_UNTIL_LATE
            < time.monotonic() - self._gui_was_free_at
            < _SECONDS_OF_LONGEST_PAUSE
        ):
            time.sleep(0.004)

    def lane(self, policy: Policy = Policy.CANCEL_EARLIER, *, shows_progress: bool = False) -> Lane:
        """Create a job queue. `shows_progress` lets the status bar show and cancel its jobs."""
        self._lanes.append(Lane(self, policy, shows_progress=shows_progress))
        return self._lanes[-1]

    @property
    def is_idle(self) -> bool:
        """Whether no job is waiting or running."""
        return not any(lane.is_busy for lane in self._lanes)

    @property
    def progress(self) -> tuple[str, float | None] | None:
        """The stage and fraction done that the status bar should show, if any."""
        return next(filter(None, (e.progress for e in self._lanes if e.shows_progress)), None)

    def cancel(self) -> None:
        """Cancel the jobs that the status bar shows, or emit `escaped` if there are none."""
        if self.progress:
            for lane in self._lanes:
                if lane.shows_progress:
                    lane.stop()
            self.cancelled.emit()
        else:
            self.escaped.emit()

    def close(self) -> None:
        """Close every lane, and wait for its thread."""
        for lane in self._lanes:
            lane.close()
        for lane in self._lanes:
            lane.join()
