"""The entry point: arguments in, an exit status out, and never a traceback for bad input.

Most imports are delayed until `main` handles Ctrl-C, which would otherwise print a traceback.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stderr, redirect_stdout
from typing import TYPE_CHECKING

from ilsvrc_core.cli.signals import end_at_once_on_ctrl_c, unwinding_on_signals
from ilsvrc_core.cli.streams import GuardedStream
from ilsvrc_core.support.errors import InspectorError, UnreadableError, reason
from ilsvrc_core.support.process import prepare_memory_for, tune_process

if TYPE_CHECKING:
    from argparse import Namespace

READY, HAS_ERRORS, CANNOT_RUN = 0, 1, 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `ilsvrc` command, and return its exit status.

    Without `argv`, the command owns the process, so it also tunes it and handles its signals.
    """
    if argv is None:
        end_at_once_on_ctrl_c()
        tune_process()
        # The process is short and makes few cycles, so collecting them only costs time.
        gc.disable()
        atexit.register(gc.freeze)
    output = GuardedStream(sys.stdout)
    with redirect_stdout(output), redirect_stderr(GuardedStream(sys.stderr)):
        status = _parse_and_run(argv)
        output.flush()
        if output.failure:
            _print_error(f"The output could not be written: {reason(output.failure)}.")
            status = CANNOT_RUN
        sys.stderr.flush()
    return status


def _parse_and_run(argv: Sequence[str] | None) -> int:
    from ilsvrc_core.cli.arguments import build_parser

    try:
        options = build_parser().parse_args(argv)
    except SystemExit as leaving:  # After --help, --version or a usage error.
        return int(leaving.code or 0)
    if argv is None and (paths := getattr(options, "prediction_paths", None)):
        prepare_memory_for(paths[0])
    import json

    from ilsvrc_core.cli.commands import run
    from ilsvrc_core.cli.terminal import progress_line

    try:
        with unwinding_on_signals() if argv is None else nullcontext(), progress_line():
            answer = run(options)
            document = answer.document() if options.json else None
        if document is not None:
            print(json.dumps(document | ({"error": answer.failure} if answer.failure else {})))
        elif table_format := getattr(options, "format", None):
            answer.print_tables(table_format)
        else:
            answer.show()
    except InspectorError as error:
        return _report_failure(error, options)
    except MemoryError:
        return _report_failure(InspectorError("There is not enough memory."), options)
    except OSError as error:
        # Merely asking about a path fails if it is too long, or in a folder that is locked.
        if error.filename is None:
            raise
        unusable = InspectorError(f"{error.filename} cannot be used: {reason(error)}.")
        return _report_failure(unusable, options)
    if answer.failure:
        _print_error(answer.failure)
        return CANNOT_RUN
    return READY if answer.ready else HAS_ERRORS


def _report_failure(error: InspectorError, options: "Namespace") -> int:
    """Say what stopped the command, and return the exit status for it."""
    import json

    from ilsvrc_core.workflows.repair import RepairRefusedError

    _print_error(str(error))
    if options.json:
        unreadable = {
            "code": "unreadable",
            "severity": "error",
            "count": 1,
            "lines": [],
            "message": str(error),
        }
        findings = [unreadable] if isinstance(error, UnreadableError) else []
        print(json.dumps({"error": str(error), "ready": False, "findings": findings}))
    return HAS_ERRORS if isinstance(error, UnreadableError | RepairRefusedError) else CANNOT_RUN


def _print_error(message: str) -> None:
    from ilsvrc_core.cli.terminal import printable

    # Flush first, so that the error comes last where both streams go to one file.
    sys.stdout.flush()
    print(f"ilsvrc: {printable(message)}", file=sys.stderr)
