"""A banner for errors and questions, shown above the page so that the page stays usable."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFrame

from app.notes import Notes
from app.widgets.basics import Action, button, clear, configured, label, row, set_state, tool
from app.widgets.columns_dialog import ask_columns
from app.wording import with_control_names
from app.workspace import Workspace
from ilsvrc_core.api import (
    AmbiguousError,
    Dataset,
    Note,
    Request,
    UnclearColumnsError,
    capitalised,
    counted,
    task_titles,
)


class Banner(QFrame):
    """A strip under the header for one message, with buttons that act on it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        configured(self, objectName="banner", visible=False)
        self._workspace = workspace
        self.message = label(wrap=True)
        self.offers = row()
        layout = row((self.message, 1), self.offers, tool("close", "Dismiss", self.hide))
        layout.setContentsMargins(16, 7, 10, 7)
        self.setLayout(layout)
        workspace.opened.connect(self.hide)
        workspace.jobs.failed.connect(lambda error: self.tell(str(error), state="error"))
        workspace.outdated.connect(self._offer_reload)
        workspace.choice_needed.connect(self._ask)

    def tell(self, text: str, offers: Iterable[tuple[str, Action]] = (), state: str = "") -> None:
        """Show a message, with a button for each (title, action) pair in `offers`."""
        self.message.setText(with_control_names(text))
        clear(self.offers)
        for title, act in offers:
            offer = button(title, self.hide, "primary")
            offer.clicked.connect(lambda _=False, act=act: act())
            self.offers.addWidget(offer)
        set_state(self, state)
        self.show()

    def ask_about_notes(self, notes: Notes, unassigned: Sequence[Note], dataset: Dataset) -> None:
        """Ask whether notes from an unknown dataset belong to this one, without showing them."""
        latest = max(unassigned, key=lambda each: each.time)
        self.tell(
            f"You have {counted(len(unassigned), 'review note')} from an unknown dataset with "
            f"the same image names as this one. The latest was written by {latest.author} on "
            f"{latest.time:%Y-%m-%d}, about {latest.subject.image}. Do the notes belong here?",
            [
                ("Yes, show the notes", partial(notes.settle, dataset, are_own=True)),
                ("No, another dataset", partial(notes.settle, dataset, are_own=False)),
            ],
        )

    def _offer_reload(self, path: Path) -> None:
        name = self._workspace.request.name_of(path)
        self.tell(
            f"{name} has changed on disk. The window still shows the earlier version.",
            [("Reload", self._workspace.reload)],
        )

    def _ask(self, request: Request, question: AmbiguousError | UnclearColumnsError) -> None:
        if isinstance(question, UnclearColumnsError):
            ask = partial(ask_columns, self.window(), self._workspace, request, question)
            self.tell(question.reason, [("Choose the columns…", ask)])
            ask()
            return
        ending = f"Which {question.option} are the predictions for?"
        if question.option == "assume":
            ending = "Which one does the file use?"
            answers = [
                (capitalised(title), replace(request, assume=(*request.assume, name)))
                for name, title in zip(question.choices, question.titles, strict=True)
            ]
        elif question.option == "task":
            answers = [
                (task_titles()[name], replace(request, task=name)) for name in question.choices
            ]
        elif question.option == "truth":
            ending = "Which ground truth are the predictions for?"
            answers = [(e.replace("&", "&&"), replace(request, truth=e)) for e in question.choices]
        else:
            answers = [
                ("Validation" if e == "val" else e.capitalize(), replace(request, split=e))
                for e in question.choices
            ]
        offers = [(title, partial(self._workspace.open, answer)) for title, answer in answers]
        self.tell(f"{question.reason} {ending}", offers)
