"""The `ilsvrc-inspector` program."""

import gc
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ilsvrc_core.cli.arguments import SHARED_OPTIONS, add_shared_options, columns_of_each
from ilsvrc_core.demo import CASES
from ilsvrc_core.support.process import has_display, tune_process
from ilsvrc_core.version import __version__

if TYPE_CHECKING:
    from app.application import Application
    from app.main_window import MainWindow

_PAGES = ("start", "overview", "check", "scores", "inspect", "failures", "compare")


def parse_arguments(argv: Sequence[str] | None) -> Namespace:
    """Parse the application's command-line arguments, or `sys.argv` if `argv` is None."""
    parser = ArgumentParser(
        prog="ilsvrc-inspector",
        description="Validate, score and inspect computer-vision predictions.",
    )
    parser.add_argument("dataset_root", type=Path, nargs="?", metavar="DATASET")
    parser.add_argument("prediction_paths", type=Path, nargs="*", metavar="PREDICTIONS")
    add_shared_options(parser)
    parser.add_argument(
        "--demo",
        action="store_true",
        help="open the generated demo; use --task to choose which one",
    )
    parser.add_argument("--page", choices=_PAGES, help="the page to show first")
    parser.add_argument(
        "--screenshot",
        type=Path,
        metavar="FILE.png",
        help="save an image of the window when loading has finished, then exit",
    )
    parser.add_argument(
        "--force", action="store_true", help="let --screenshot overwrite an existing file"
    )
    parser.add_argument("--version", action="version", version=f"ILSVRC Inspector {__version__}")
    options = parser.parse_args(argv)
    if options.demo and options.dataset_root:
        parser.error("give either --demo or a dataset, not both")
    return options


def open_window(options: Namespace) -> "MainWindow":
    """Show the main window and start loading the files named on the command line."""
    from app.demo import demo_request
    from app.main_window import MainWindow
    from app.navigation import PageName
    from ilsvrc_core.api import Request, stands_for_itself

    window = MainWindow()
    window.landing = options.page and PageName[options.page.upper()]
    window.show()
    if options.demo:
        case = next(case for case in CASES if options.task in (None, case.name))
        overrides = {
            e: getattr(options, e) for e in ("protocol", "iou", "max_detections", "slices")
        }
        window.workspace.open(lambda: replace(demo_request(case), **overrides))
    elif options.dataset_root:
        shared = {key: getattr(options, key) for key in (*SHARED_OPTIONS, "classes", "ignore")}
        shared["assume"] = tuple(options.assume)

        def request() -> Request:
            dataset, data = options.dataset_root, tuple(options.data)
            given = Namespace(**vars(options))
            if stands_for_itself(
                dataset, next(iter(options.columns), ""), options.prediction_paths
            ):
                dataset, given.prediction_paths = None, [dataset, *options.prediction_paths]
            prediction_paths = tuple(given.prediction_paths)
            stated = zip(prediction_paths, columns_of_each(given), strict=True)
            columns = tuple((path, roles) for path, roles in stated if roles)
            return Request(dataset, prediction_paths, data, columns=columns, **shared)

        window.workspace.open(request)
    return window


def start_application() -> "Application":
    """Create the QApplication. Call this only once per process."""
    tune_process(is_long_lived=True)
    from app.application import Application

    application = Application()
    application.setApplicationName("ILSVRC Inspector")
    application.setDesktopFileName("ilsvrc-inspector")
    return application


def main(argv: Sequence[str] | None = None) -> int:
    """Run the application until its window closes, and return the exit status."""
    # This must come first, because parsing --task imports NumPy.
    tune_process(is_long_lived=True)
    options = parse_arguments(argv)
    has_screen = has_display()
    if not has_screen and not options.screenshot:
        print(
            "ilsvrc-inspector: no display was found. "
            "Use the `ilsvrc` command, which works without one.",
            file=sys.stderr,
        )
        return 2
    if not has_screen:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = start_application()
    from PySide6.QtCore import QTimer

    from app.crash import CrashDialog
    from app.screenshot import take_screenshot

    window = open_window(options)
    application.files_opened.connect(window.workspace.drop)
    if options.screenshot:
        return take_screenshot(window, options.screenshot, force=options.force)
    window.fit_screen()
    crash_dialog = CrashDialog(window)
    sys.excepthook = crash_dialog.report
    for number in (signal.SIGINT, signal.SIGTERM):
        # Defer closing, because a signal handler can run in the middle of painting.
        signal.signal(number, lambda *_: QTimer.singleShot(0, window.close))
    # The objects created so far live until exit, so keep them out of garbage collections.
    gc.freeze()
    return application.exec()


if __name__ == "__main__":
    sys.exit(main())
