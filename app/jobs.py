"""Work off the GUI thread. This is the only module of the window that makes threads."""

import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import watching

Answer = TypeVar("Answer")

_SECONDS_UNTIL_LATE, _SECONDS_OF_LONGEST_PAUSE = 0.02, 0.2


class Policy(Enum):
    """What a lane does with earlier requests when a new one arrives."""

    CANCEL_EARLIER = auto()
    """A new request cancels all earlier ones."""
    SKIP_WAITING = auto()
    """A new request replaces those that wait, but the running one is still delivered."""
    RUN_ALL = auto()
    """Every request runs, in order, even while the window closes."""


class _Cancelled(BaseException):
    """Not an Exception, so that no handler of damaged input takes it for damage."""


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
    """One thread that runs requests one at a time, and answers on the GUI thread."""

    _finished = Signal(object)

    def __init__(self, jobs: "Jobs", policy: Policy, *, shows_progress: bool) -> None:
        super().__init__(jobs)
        self.policy, self.shows_progress = policy, shows_progress
        self._jobs = jobs
        self._unanswered: list[_Job] = []
        self._waiting: deque[_Job] = deque()
        self._wake = threading.Condition()
        self._thread: threading.Thread | None = None
        self._closing = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether any request, even a cancelled one, is still waiting or running."""
        return bool(self._unanswered)

    @property
    def progress(self) -> tuple[str, float | None] | None:
        """The oldest live request's stage and fraction done, if known; None if there is none."""
        return next(((j.stage, j.fraction) for j in self._unanswered if not j.cancelled), None)

    def submit(
        self,
        work: Callable[[], Answer],
        done: Callable[[Answer], object],
        failed: Callable[[InspectorError], object] | None = None,
        stopped: Callable[[], object] | None = None,
    ) -> None:
        """Run `work`, and pass its answer to `done` or its InspectorError to `failed`.

        `stopped` is called if the user cancels the work, or a bug ends it.
        """
        if self._closing:
            return
        job = _Job(work, done, failed or self._jobs.failed.emit, stopped)
        with self._wake:
            if self.policy is not Policy.RUN_ALL:
                for earlier in (
                    self._unanswered if self.policy is Policy.CANCEL_EARLIER else self._waiting
                ):
                    earlier.cancelled = True
            self._unanswered.append(job)
            self._waiting.append(job)
            self._wake.notify()
        self._jobs.note_gui_is_free()
        if self._thread is None:
            self._thread = threading.Thread(target=self._run, name="lane", daemon=True)
            self._thread.start()

    def cancel(self) -> None:
        """Drop every request, without calling any of its callbacks."""
        for job in self._unanswered:
            job.cancelled = True

    def stop(self) -> None:
        """Drop every request at the user's wish, and call its `stopped`."""
        live = [job for job in self._unanswered if not job.cancelled]
        self.cancel()
        for job in live:
            if job.stopped:
                job.stopped()

    def close(self) -> None:
        """Take no more requests, and let the thread end."""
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
        answer = error = None

        def progress(stage: str, fraction: float | None) -> None:
            job.progress(stage, fraction)
            self._jobs.give_way()

        try:
            with watching(progress):
                job.progress("Working", None)
                answer = job.work()
        except MemoryError:
            error = InspectorError("There is not enough memory for this.")
        except BaseException as raised:
            error = raised  # type: ignore[assignment]
        self._finished.emit((job, answer, error))
        return True

    def _deliver(self, outcome: tuple[_Job, Any, BaseException | None]) -> None:
        job, answer, error = outcome
        self._unanswered.remove(job)
        if job.cancelled or self._closing:
            return
        if error is None:
            job.done(answer)
        elif isinstance(error, InspectorError):
            job.failed(error)
        else:
            if job.stopped:
                job.stopped()
            sys.excepthook(type(error), error, error.__traceback__)


class Jobs(QObject):
    """All the lanes of one window."""

    failed = Signal(object)
    cancelled = Signal()
    escaped = Signal()
    """Cancel was asked for while nothing was running."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lanes: list[Lane] = []
        self._gui_was_free_at = 0.0
        self._heartbeat = QTimer(self, interval=10, singleShot=True)
        self._heartbeat.timeout.connect(self.note_gui_is_free)

    def note_gui_is_free(self) -> None:
        """Note that the GUI thread is free, and keep doing so while any work runs."""
        self._gui_was_free_at = time.monotonic()
        if not self.is_idle:
            self._heartbeat.start()

    def give_way(self) -> None:
        """Hold the calling worker back while the GUI thread is late.

        Building or painting a page takes twice as long or more if it has to share the cores and the
        interpreter lock. A GUI thread that stays away for longer is probably waiting itself.
        """
        while (
            _SECONDS_UNTIL_LATE
            < time.monotonic() - self._gui_was_free_at
            < _SECONDS_OF_LONGEST_PAUSE
        ):
            time.sleep(0.004)

    def lane(self, policy: Policy = Policy.CANCEL_EARLIER, *, shows_progress: bool = False) -> Lane:
        """A new lane. With `shows_progress`, the status bar shows its work and can cancel it."""
        self._lanes.append(Lane(self, policy, shows_progress=shows_progress))
        return self._lanes[-1]

    @property
    def is_idle(self) -> bool:
        """Whether no lane has work."""
        return not any(lane.is_busy for lane in self._lanes)

    @property
    def progress(self) -> tuple[str, float | None] | None:
        """The stage and fraction done that the status bar should show, if any."""
        return next(filter(None, (e.progress for e in self._lanes if e.shows_progress)), None)

    def cancel(self) -> None:
        """Stop what the progress bar shows."""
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
