"""Progress reporting and cancellation.

Long-running code calls `report` often. The caller installs a callback with `watching`, and cancels
by raising an exception from it. The callback is stored in a context variable, so lazily loaded
ground truth reports to whichever job needs it first. Worker threads also call it, but never two at
once.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float | None], None]
"""A callback that receives the stage's description and its finished fraction, or None."""

_listener: ContextVar[Progress | None] = ContextVar("progress", default=None)


def report(stage: str, fraction: float | None = None) -> None:
    """Send the current stage and its finished fraction to the progress callback, if any.

    An exception that the callback raises to cancel the work is propagated.
    """
    if listener := _listener.get():
        listener(stage, fraction)


def report_again() -> None:
    """Repeat the latest report, so that the callback can cancel or pause an inner loop."""
    report("")


@contextmanager
def watching(progress: Progress | None) -> Iterator[None]:
    """Send the block's reports to `progress`. With None, the outer callback stays active."""
    lock = threading.Lock()
    latest: tuple[str, float | None] = "Working", None

    def in_turn(stage: str, fraction: float | None) -> None:
        nonlocal latest
        with lock:
            if stage:
                latest = stage, fraction
            if progress:
                progress(*latest)

    token = _listener.set(in_turn if progress else _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def leading(words: str) -> Iterator[None]:
    """Prefix `words` to every stage that the block reports."""
    outer = _listener.get()
    with watching(outer and (lambda stage, fraction: outer(words + stage, fraction))):
        yield


@contextmanager
def in_background(stop: threading.Event) -> Iterator[None]:
    """Hide the block's stages, and end it at its next report once `stop` is set.

    The outer callback can still pause or cancel it.
    """
    outer = _listener.get()

    def check(stage: str, fraction: float | None) -> None:
        if stop.is_set():
            raise CancelledError
        if outer:
            outer("", None)

    with watching(check):
        yield
