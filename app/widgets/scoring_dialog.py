"""The dialog that chooses how detections are scored: the protocol and the limit."""

from PySide6.QtWidgets import QDialog, QFormLayout, QSpinBox, QWidget

from app.widgets.basics import button, column, combo, configured, label, row
from app.workspace import Workspace
from ilsvrc_core.api import OpenRun, when

_EXPLANATION = "Another protocol or limit changes the metrics, which are then not official."


class ScoringDialog(QDialog):
    """Shows how the open predictions are scored, and scores them again if that is changed."""

    def __init__(self, parent: QWidget, workspace: Workspace, run: OpenRun) -> None:
        super().__init__(parent)
        configured(self, windowTitle="Scoring options", minimumWidth=420)
        self._workspace, self._run, self._protocols = workspace, run, run.protocols
        task, official = run.evaluation.task_definition, run.official_protocol
        own = " (official)" if run.evaluation.dataset.has_server else " (the dataset's own)"
        titles = (e.title + when(e.name == official, own) for e in self._protocols)
        self.protocol = combo("Protocol", self._show_limit, titles)
        self.protocol.setCurrentIndex(task.protocol_names.index(task.protocol_name))
        self.limit = configured(QSpinBox(), minimum=1, maximum=1_000_000, singleStep=100)
        self.limit.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self._form = QFormLayout()
        self._form.addRow("&Protocol", self.protocol)
        self._form.addRow("&Detections per class and image", self.limit)
        self._show_limit()
        self.limit.setValue(task.max_detections or self.limit.value())

        self.apply = configured(button("Apply", self.accept, "primary"), default=True)
        buttons = row(None, button("Cancel", self.reject), self.apply)
        explanation = label(_EXPLANATION, "quiet", wrap=True)
        self.setLayout(column(self._form, explanation, buttons, spacing=12, margin=16))
        self.accepted.connect(self._score_again)
        self.finished.connect(self.deleteLater)

    def _show_limit(self) -> None:
        usual = self._protocols[self.protocol.currentIndex()].max_detections
        self._form.setRowVisible(self.limit, usual is not None)
        self.limit.setValue(usual or 1)

    def _score_again(self) -> None:
        protocol = self._protocols[self.protocol.currentIndex()]
        options = self._run.scoring_options(protocol, self.limit.value())
        self._workspace.change(**options)


def ask_scoring_options(parent: QWidget, workspace: Workspace) -> None:
    """Open the dialog, or say in the status bar that the open task has nothing to choose."""
    if (run := workspace.run) and run.protocols:
        ScoringDialog(parent, workspace, run).open()
    else:
        workspace.said.emit("Only detection and instance segmentation have scoring options")
