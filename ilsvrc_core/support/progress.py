"""Progress and cancelling.

Long work calls `report` often. Whoever started the work listens with `watching`, and cancels it
by raising from the callback. The callback belongs to the caller's context, so lazily loaded truth
reports to whichever job first needs it. Worker threads call it too, but never two at once.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float | None], None]
"""Called with what is being done and the share of it that is finished, if that is known."""

_listener: ContextVar[Progress | None] = ContextVar("progress", default=None)


def report(stage: str, fraction: float | None = None) -> None:
    """Tell the listener, if any, what is being done and what share of it is finished.

    It raises whatever the listener raises to cancel.
    """
    if listener := _listener.get():
        listener(stage, fraction)


def report_again() -> None:
    """Repeat the latest report, so that the listener can cancel or hold back an inner loop."""
    report("")


@contextmanager
def watching(progress: Progress | None) -> Iterator[None]:
    """Send the block's reports to `progress`. With None, an outer listener keeps them."""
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
    """Put some words before the stages that the block reports."""
    outer = _listener.get()
    with watching(outer and (lambda stage, fraction: outer(words + stage, fraction))):
        yield
