"""Progress and cancelling.

Long work calls `report` often. Whoever started the work listens with `watching`, and cancels it
by raising from the callback. The callback belongs to the calling thread, so lazily loaded truth
reports to whichever job first needs it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Progress = Callable[[str, float | None], None]
"""Called with what is being done and the share of it that is finished, if that is known."""

_listener: ContextVar[Progress | None] = ContextVar("progress", default=None)


def report(stage: str, fraction: float | None = None) -> None:
    if listener := _listener.get():
        listener(stage, fraction)


@contextmanager
def watching(progress: Progress | None) -> Iterator[None]:
    token = _listener.set(progress or _listener.get())
    try:
        yield
    finally:
        _listener.reset(token)
