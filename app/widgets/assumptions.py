"""Buttons to state one of the conventions that a finding suggests, as `--assume` does."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QPushButton

from app.widgets.basics import button, clear, column, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.api import Finding


def _add_assumptions(workspace: Workspace, names: Sequence[str]) -> None:
    """Add `--assume` names to the current ones. A new value replaces one with the same code."""
    by_code = {name.partition("=")[0]: name for name in (*workspace.request.assume, *names)}
    workspace.change(assume=tuple(by_code.values()))


class Candidates(QFrame):
    """The interpretations that could explain a finding, each with a button to assume it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._rows = workspace, column(spacing=6)
        self.setLayout(self._rows)
        self.buttons: list[QPushButton] = []

    def show_all(self, finding: Finding | None) -> None:
        """List the possible interpretations of a finding. Without any, hide the widget."""
        candidates = finding.candidates if finding else ()
        clear(self._rows)
        self.buttons = []
        for candidate in candidates:
            pick = button(
                "Assume this", partial(_add_assumptions, self._workspace, candidate.assume)
            )
            pick.setAccessibleDescription(candidate.meaning)
            meaning = label(candidate.meaning, wrap=True)
            self._rows.addWidget(holding(row(pick, (meaning, 1), spacing=12)))
            self.buttons.append(pick)
        self.setVisible(bool(candidates))
