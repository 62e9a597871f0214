"""Telling a reader that the failures will be analysed, which may save it a second pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_will_analyse = ContextVar("will_analyse", default=False)


@contextmanager
def analysis_follows(is_so: bool = True) -> Iterator[None]:
    """Say that what the block reads will be analysed. This changes the speed, but no result."""
    token = _will_analyse.set(is_so)
    try:
        yield
    finally:
        _will_analyse.reset(token)


def will_analyse() -> bool:
    """Return whether the caller has said that an analysis follows."""
    return _will_analyse.get()
