"""Worker processes that parse files, and the messages that pass to and from them.

`multiprocessing` does not suit a library that runs in other people's programs. It refuses to start
from a daemon process, such as a DataLoader's worker, and it runs the caller's main module again.
A worker here is a plain subprocess that reads requests from a pipe. It exits when the pipe closes,
so it does not outlive a parent that is killed.
"""

import io
import marshal
import os
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.support.cache import Arrays
from ilsvrc_core.support.errors import ParseError

_GREETING = b"ilsvrc worker ready\n"
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from ilsvrc_core.support.workers import serve; serve()"
)
_ERRORS = {"input": ParseError, "memory": MemoryError, "bug": RuntimeError}


class Worker:
    """One worker process, for one thread at a time. Any thread may `kill` it."""

    def __init__(self) -> None:
        self._process = _start_process()
        self._is_killed = False
        self._is_serving: bool | None = None

    def call(self, work: Callable[[Any], Arrays], item: Any) -> Arrays:
        """Return `work(item)`, computed by the worker, or in this process if none could start.

        `work` is a module's top-level function, and `item` is made of built-in types only. A
        ParseError in the worker is re-raised here. A worker crash also raises ParseError.
        """
        process = self._process
        requests, replies = (process.stdin, process.stdout) if process else (None, None)
        if self._is_serving is None:
            # Skip any lines that site customisations print while Python starts.
            self._is_serving = any(line.endswith(_GREETING) for line in replies or ())
        if not (self._is_serving and requests and replies):
            if self._is_killed:
                raise ParseError("Reading the file was cancelled.")
            return work(item)
        try:
            marshal.dump((work.__module__, work.__name__, item), requests)
            requests.flush()
            outcome, content = marshal.load(replies)
        except (OSError, EOFError) as error:
            raise ParseError(
                "The process that was reading the file stopped unexpectedly."
            ) from error
        if outcome != "arrays":
            raise _ERRORS[outcome](content)
        with np.load(io.BytesIO(content)) as arrays:
            return dict(arrays)

    def kill(self) -> None:
        """End the process at once, which also ends a `call` that waits for it."""
        self._is_killed = True
        if self._process:
            self._process.kill()

    def close(self) -> None:
        """Release the pipes and the process of a killed worker, once no `call` is running."""
        if self._process:
            # Closing flushes what is left of a request, which nobody reads any more.
            with suppress(OSError), self._process:
                pass


def _start_process() -> "subprocess.Popen[bytes] | None":
    """Start a worker, or return None if that is impossible, as in a third-party frozen program."""
    if not sys.executable:
        return None
    if getattr(sys, "frozen", False):
        # The window also uses the bundled `ilsvrc` command as its worker, because it loads no Qt.
        command = [str(Path(sys.executable).resolve().with_stem("ilsvrc")), "--worker"]
    else:
        # Add this package's folder, in case the path that it was imported from is no longer valid.
        search_path = [*map(str, sys.path), str(Path(__file__).parents[2])]
        command = [sys.executable, "-c", _START, *search_path]
    try:
        return subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # BLAS would start a thread for each core in each worker.
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            # Keep Ctrl-C from reaching the worker, because the parent decides how to handle it.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except OSError:
        return None


def serve() -> None:
    """Run as a worker: answer the requests on standard input until it ends."""
    requests, replies = sys.stdin.buffer, sys.stdout.buffer
    # A library's stray print must not corrupt the replies.
    sys.stdout = sys.stderr
    # NumPy only warns about an invalid cast, but here that means that the file is damaged.
    warnings.simplefilter("error", RuntimeWarning)
    with suppress(EOFError, OSError):
        replies.write(_GREETING)
        while True:
            replies.flush()
            marshal.dump(_reply(*marshal.load(requests)), replies)


def _reply(module: str, function: str, item: object) -> tuple[str, bytes | str]:
    """Run one request. Return "arrays" with the .npz bytes, or an error kind with its message."""
    try:
        packed = io.BytesIO()
        np.savez(packed, **getattr(import_module(module), function)(item))
    except ParseError as error:
        return "input", str(error)
    except MemoryError:
        return "memory", ""
    except Exception:
        return "bug", traceback.format_exc()
    return "arrays", packed.getvalue()
