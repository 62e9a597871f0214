"""The review notes of the open data set, kept in step with their file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.jobs import Policy
from app.workspace import Workspace
from ilsvrc_core.support.wording import counted
from ilsvrc_core.workflows.review import Note, Notebook, Subject, current_author


class Notes(QObject):
    """The open data set's notes. An edit shows at once, and is saved in the background."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.all: list[Note] = []
        self.notebook = Notebook()
        self._workspace = workspace
        self._lane = workspace.jobs.lane(Policy.RUN_ALL)
        # Typed here but not yet in the file. They stay, and are tried again, if a save fails.
        self._unsaved: dict[str, Note] = {}
        workspace.changed.connect(self.refresh)

    def about(self, subject: Subject) -> list[Note]:
        """Everyone's notes on a subject."""
        return [note for note in self.all if note.subject.likeness(subject)]

    def own(self, subject: Subject) -> Note:
        """This user's note on it, or a blank one."""
        author = current_author()
        own = [note for note in self.about(subject) if note.author == author]
        return max(own, key=lambda note: note.subject.likeness(subject), default=Note(subject))

    def write(self, note: Note, tag: str, text: str) -> None:
        """Give a note a new tag and text. Emptying both deletes it."""
        self._unsaved[note.id] = note.edited(tag=tag, text=text)
        self._show(self.all)
        self.refresh()

    def save_now(self) -> None:
        """Write unsaved notes on this thread, for closing. Raises if one cannot be written."""
        for note in list(self._unsaved.values()):
            self.notebook.save(note)

    def merge(self, paths: list[Path]) -> None:
        """Take in the notes of teammates' files, and say how many were new."""
        counts: list[int] = []
        self._then_refresh(
            lambda: counts.extend(map(self.notebook.merge_from, paths)),
            lambda: self._workspace.said.emit(
                f"Merged {counted(sum(counts), 'new or newer note')}"
            ),
        )

    def refresh(self) -> None:
        """Write what is unsaved, and read what others have written."""
        pending = list(self._unsaved.values())
        written: list[Note] = []

        def save() -> None:
            # Of several quick keystrokes, only the last needs writing.
            for note in pending:
                if self._unsaved.get(note.id) is note:
                    self.notebook.save(note)
                    written.append(note)

        def saved() -> None:
            for note in written:
                if self._unsaved.get(note.id) is note:
                    del self._unsaved[note.id]

        self._then_refresh(save, saved)

    def _then_refresh(self, change: Callable[[], object], done: Callable[[], object]) -> None:
        evaluation = self._workspace.evaluation

        def work() -> list[Note]:
            change()
            return self.notebook.notes(evaluation.dataset) if evaluation else []

        def finish(notes: list[Note]) -> None:
            done()
            self._show(notes)

        self._lane.submit(work, finish)

    def _show(self, stored: list[Note]) -> None:
        merged = {note.id: note for note in stored} | self._unsaved
        self.all = [note for note in merged.values() if not note.is_deleted]
        self.changed.emit()
