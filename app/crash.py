"""The dialog that logs and shows unexpected exceptions while the application keeps running."""

import platform
import traceback
from contextlib import suppress
from datetime import datetime
from types import TracebackType

from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from app.widgets.basics import button, column, configured, label, row
from ilsvrc_core.api import __version__, user_folder


class CrashDialog(QDialog):
    """A dialog that reports a bug, with a traceback that the user can copy."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Something went wrong")
        self.resize(720, 420)
        self.details = configured(QPlainTextEdit(), readOnly=True, accessibleName="Details")
        self.where = label("", "quiet", wrap=True)
        copy = button(
            "Copy details", lambda: QApplication.clipboard().setText(self.details.toPlainText())
        )
        self.setLayout(
            column(
                label("Something went wrong", "title"),
                label(
                    "This is a bug in ILSVRC Inspector. Your files were not changed, and you can "
                    "continue working.",
                    wrap=True,
                ),
                self.details,
                self.where,
                row(None, copy, button("Close", self.accept, "primary")),
                margin=16,
            )
        )

    def report(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        """Log an exception to errors.log and show it. The signature is that of `sys.excepthook`."""
        heading = (
            f"{datetime.now():%Y-%m-%d %H:%M:%S} ILSVRC Inspector {__version__} on "
            f"{platform.platform()}"
        )
        details = f"{heading}\n{''.join(traceback.format_exception(kind, error, trace))}"
        # Report one error at a time: a bug in painting repeats, and would fill the screen and the
        # disk.
        if self.isVisible():
            return
        log = user_folder() / "errors.log"
        self.where.setText(f"The log file {log} could not be written.")
        with suppress(OSError):
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{details}\n")
            self.where.setText(f"The details are also in {log}")
        self.details.setPlainText(details)
        self.show()
