"""The entry point: arguments in, an exit status out, and never a traceback for bad input."""

import atexit
import gc
import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from ilsvrc_core.cli.arguments import build_parser
from ilsvrc_core.errors import InspectorError, UnreadableError
from ilsvrc_core.process import tune_process
from ilsvrc_core.wording import when

READY, HAS_ERRORS, CANNOT_RUN, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    if argv is None:
        tune_process()
        # The process is short and makes few cycles, so collecting them only costs time.
        gc.disable()
        atexit.register(gc.freeze)
    from ilsvrc_core.cli.commands import COMMANDS
    from ilsvrc_core.cli.terminal import printable, progress_line
    from ilsvrc_core.repair import RepairRefusedError

    try:
        with progress_line():
            answer = COMMANDS[options.command](options)
            document = answer.document() if options.json else None
        if document is None:
            answer.show()
        else:
            print(json.dumps(document | ({"error": answer.failure} if answer.failure else {})))
        sys.stdout.flush()
    except (InspectorError, MemoryError) as error:
        message = str(error) if isinstance(error, InspectorError) else "There is not enough memory."
        print(f"ilsvrc: {printable(message)}", file=sys.stderr)
        if options.json:
            unreadable = {
                "code": "unreadable",
                "severity": "error",
                "count": 1,
                "lines": [],
                "message": message,
            }
            findings = when(isinstance(error, UnreadableError), [unreadable])
            print(json.dumps({"error": message, "ready": False, "findings": findings}))
        return HAS_ERRORS if isinstance(error, UnreadableError | RepairRefusedError) else CANNOT_RUN
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CANNOT_RUN
    if answer.failure:
        print(f"ilsvrc: {printable(answer.failure)}", file=sys.stderr)
        return CANNOT_RUN
    return READY if answer.ready else HAS_ERRORS
