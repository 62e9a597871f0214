"""Controls to state a file's convention when it cannot be inferred, as `--assume` does."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QInputDialog, QMenu, QPushButton

from app.widgets.basics import button, clear, column, configured, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.api import Finding, OpenRun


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


class AssumeButton(QPushButton):
    """A menu of all the open task's conventions, for those that cannot be detected in a file."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("State a convention")
        configured(self, autoDefault=False, menu=QMenu(self))
        self.setProperty("role", "menu")
        self._workspace = workspace

    def refresh(self, run: OpenRun) -> None:
        """Fill the menu with the ways of writing predictions, such as x y w h, to assume."""
        menu = self.menu()
        menu.clear()
        if self._workspace.request.assume:
            menu.addAction("Remove all assumptions", lambda: self._workspace.change(assume=()))
            menu.addSeparator()
        for code, title, example in run.conventions:
            act = (
                partial(self._ask, code, title, example)
                if example
                else partial(_add_assumptions, self._workspace, [code])
            )
            menu.addAction(title + ("…" if example else ""), act)

    def _ask(self, code: str, title: str, example: str) -> None:
        prompt = f"{title}.\nEnter its value, for example {example}:"
        text, is_given = QInputDialog.getText(self, self.text(), prompt, text=f"{code}=")
        if is_given and text.strip():
            _add_assumptions(self._workspace, [text if "=" in text else f"{code}={text}"])
