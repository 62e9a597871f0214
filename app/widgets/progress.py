"""The status bar: what is open, what was saved, and long work with a way to cancel it."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from app.widgets.basics import Elided, button, configured, holding, row
from app.workspace import Workspace


class ProgressStrip(QStatusBar):
    """A message, and the progress of long work while there is any."""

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
        self._restore.timeout.connect(self._name_devkit)
        # Workers only note their progress, so however often they do, it costs the window nothing.
        poll = QTimer(self, interval=100)
        poll.timeout.connect(self.refresh)
        poll.start()
        workspace.changed.connect(self._name_devkit)
        workspace.said.connect(self._say)
        workspace.jobs.cancelled.connect(lambda: self._say("Cancelled"))
        self.refresh()

    def refresh(self) -> None:
        """Show the jobs' progress as it is now."""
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

    def _name_devkit(self) -> None:
        dataset_root = self._workspace.dataset_root
        if not self._restore.isActive():
            self.message.setText(
                f"{dataset_root.title}  ·  {dataset_root.path.name}" if dataset_root else ""
            )
