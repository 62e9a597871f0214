"""Ending the command quietly, and with nothing left behind, when a signal asks for it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
_SECONDS_FOR_CLEANING_UP = 2


def end_at_once_on_ctrl_c() -> None:
    """Let Ctrl-C end the process with no traceback, for as long as there is nothing to clean up."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """On a signal to stop, unwind the block, and exit with 128 plus the signal's number.

    Unwinding runs the `finally` clauses that remove temporary files and end worker processes.
    """
    received, raised_at = 0, float("-inf")

    def unwind(number: int, _: object) -> None:
        nonlocal received, raised_at
        # `timeout` and users may signal twice, which must not interrupt the clean-up.
        if time.monotonic() - raised_at > _SECONDS_FOR_CLEANING_UP:
            received, raised_at = number, time.monotonic()
            raise KeyboardInterrupt

    known = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    # A signal that is ignored, as under `nohup`, stays so.
    handled = [number for number in known if signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in handled:
            signal.signal(number, unwind)
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        # Replace any exception: a library being imported may turn the interrupt into ImportError.
        if received:
            raise SystemExit(128 + received)
