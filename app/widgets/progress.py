"""The status bar: the open dataset, short messages, and progress with a Cancel button."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from app.widgets.basics import Elided, button, configured, holding, row
from app.workspace import Workspace


class ProgressStrip(QStatusBar):
    """A status bar with a message, and a progress bar while a long job runs."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        configured(self, sizeGripEnabled=False, minimumHeight=28)
        self._workspace = workspace
        self.message, self.stage = Elided("quiet"), Elided()
        self.bar = configured(QProgressBar(), textVisible=False, accessibleName="Progress")
        self.bar.setFixedWidth(180)
        self.cancel = button("Cancel", workspace.jobs.cancel, "row")
        self.cancel.setFixedHeight(22)
        self.cancel.setStyleSheet("padding: 0 6px")
        self.working = holding(row(self.stage, self.bar, self.cancel))
        self.message.setContentsMargins(10, 0, 0, 0)
        self.addWidget(self.message, 1)
        self.addPermanentWidget(self.working)
        self._restore = QTimer(self, singleShot=True, interval=8000)
        self._restore.timeout.connect(self._show_dataset_name)
        # Workers only record their progress and the window polls it, so frequent reports are free.
        poll = QTimer(self, interval=100)
        poll.timeout.connect(self.refresh)
        poll.start()
        workspace.changed.connect(self._show_dataset_name)
        workspace.said.connect(self._say)
        workspace.jobs.cancelled.connect(lambda: self._say("Cancelled"))
        self.refresh()

    def refresh(self) -> None:
        """Show the current progress of the background jobs."""
        progress = self._workspace.jobs.progress
        self.working.setVisible(progress is not None)
        if progress:
            stage, fraction = progress
            self.stage.setText(stage)
            self.bar.setMaximum(0 if fraction is None else 1000)
            self.bar.setValue(round((fraction or 0) * 1000))

    def _say(self, text: str) -> None:
        self.message.setText(text)
        self._restore.start()

    def _show_dataset_name(self) -> None:
        dataset_root = self._workspace.dataset_root
        if not self._restore.isActive():
            self.message.setText(
                f"{dataset_root.title}  ·  {dataset_root.path.name}" if dataset_root else ""
            )
