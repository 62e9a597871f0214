"""The review notes of the open dataset, synchronised with the notes file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from app.jobs import Policy
from app.workspace import Workspace
from ilsvrc_core.api import (
    Corrected,
    Dataset,
    Edits,
    Found,
    Note,
    Notebook,
    Review,
    counted,
    dataset_key,
)

Restore = Callable[[], object] | None
"""Selects again what an edit was made on, when that is undone."""


class Notes(QObject):
    """The open dataset's review notes. Edits appear at once and are saved in the background."""

    changed = Signal()
    scored = Signal()
    """Emitted when `corrected`, the score against the corrected ground truth, changes."""
    unassigned = Signal(object, object)
    """Emitted with (notes, dataset) to ask the user whether the notes belong to that dataset."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.all: list[Note] = []
        self.review: Review | None = None
        """The notes in `all` with the open evaluation, or None if there is none."""
        self.corrected: Corrected | None = None
        self.notebook = Notebook()
        self._history: list[tuple[list[Note], Restore]] = []
        self._before_answer: list[Note] = []
        """The notes that the user was last asked about, as they were before the answer."""
        self._dataset_identity: object = None
        self._asked: set[str] = set()
        self._scoring = workspace.jobs.lane()
        self._scored_for: object = None
        self._workspace = workspace
        self._lane = workspace.jobs.lane(Policy.RUN_ALL)
        self.steps = workspace.jobs.lane(Policy.RUN_ALL, shows_progress=True)
        """The job queue for slow edits. Undo uses it too, so that it runs after pending edits."""
        # Edits that are not in the file yet. If saving fails, they are kept and saved again later.
        self._unsaved: dict[str, Note] = {}
        workspace.changed.connect(self._follow_run)

    def _follow_run(self) -> None:
        evaluation = self._workspace.evaluation
        identity = None
        if evaluation:
            versions = [each.name for each in evaluation.dataset_root.versions]
            identity = evaluation.dataset_root.path, versions, dataset_key(evaluation.dataset)
        if identity != self._dataset_identity:
            self._dataset_identity, self._history, self._asked = identity, [], set()
            self._before_answer = []
        # What was selected belongs to the earlier run, and would keep it in memory.
        self._history = [(notes, None) for notes, _ in self._history]
        self._show(self.all)
        self.refresh()

    def apply(self, edits: Edits, restore: Restore = None) -> None:
        """Edit the current user's notes on these subjects, as one undo step."""
        # The dataset may have been closed while the edits were being made, and none must be lost.
        own = self.review.own if self.review else Note
        self.write(((own(subject), fields) for subject, fields in edits.items()), restore)

    def write(
        self,
        changes: Iterable[tuple[Note, dict[str, Any]]],
        restore: Restore = None,
        *,
        is_undoable: bool = True,
    ) -> None:
        """Apply (note, new field values) pairs as one undo step. A note left empty is deleted."""
        changes = list(changes)
        if is_undoable and changes:
            self._history.append(([note for note, _ in changes], restore))
        self._unsaved |= {note.id: note.edited(**fields) for note, fields in changes}
        self._show(self.all)
        self.refresh()

    def undo(self) -> None:
        """Restore the tags and corrections that the latest edit changed.

        If no edits are left, undo the user's answer about which dataset the older notes belong to.
        """
        self.steps.submit(lambda: None, lambda _: self._undo_now())

    def _undo_now(self) -> None:
        if self._before_answer and not self._history:
            earlier, self._before_answer, self._asked = self._before_answer, [], set()
            self._then_refresh(lambda: self.notebook.unsettle(earlier), lambda: None)
            return
        earlier, restore = self._history.pop() if self._history else ([], None)
        now = {note.id: note for note in self.all} | self._unsaved
        fields = (
            {"tag": e.tag, "correction": e.correction, "corrected": e.correction_time.isoformat()}
            for e in earlier
        )
        self.write(zip((now.get(e.id, e) for e in earlier), fields, strict=True), is_undoable=False)
        if restore:
            restore()
        self._workspace.said.emit(
            f"Undid the changes to {counted(len(earlier), 'note')}"
            if earlier
            else "Nothing to undo"
        )

    def save_now(self) -> None:
        """Save pending notes on this thread, before closing. Raise InspectorError on failure."""
        if self._unsaved:
            self.notebook.save(*self._unsaved.values())

    def merge(self, paths: list[Path]) -> None:
        """Merge the notes from teammates' files, and report how many were new or newer."""
        counts: list[int] = []
        self._then_refresh(
            lambda: counts.extend(map(self.notebook.merge_from, paths)),
            lambda: self._workspace.said.emit(
                f"Merged {counted(sum(counts), 'new or newer note')}. "
                "Each note appears when its dataset is open"
            ),
        )

    def ask_again(self) -> None:
        """Ask whether unassigned notes belong to this dataset, even if the user said no before."""
        if (evaluation := self._workspace.evaluation) is None:
            return

        def ask(found: Found) -> None:
            if notes := [e for e in found.unassigned or found.declined if not e.is_deleted]:
                self.unassigned.emit(notes, evaluation.dataset)
            else:
                self._workspace.said.emit("There are no older notes to assign to this dataset")

        self._lane.submit(lambda: self.notebook.find(evaluation.dataset), ask)

    def settle(self, dataset: Dataset, *, are_own: bool) -> None:
        """Store the user's answer on whether the unassigned notes belong to this dataset."""
        self._before_answer = earlier = []
        self._then_refresh(
            lambda: earlier.extend(self.notebook.settle(dataset, are_own=are_own)),
            lambda: self._workspace.said.emit("To undo this answer, choose Review › Undo"),
        )

    def refresh(self) -> None:
        """Save the pending notes, and load the notes that others have saved."""
        pending = list(self._unsaved.values())
        written: list[Note] = []

        def save() -> None:
            # After several quick keystrokes, only the latest version needs saving.
            written.extend(note for note in pending if self._unsaved.get(note.id) is note)
            if written:
                self.notebook.save(*written)

        def saved() -> None:
            for note in written:
                if self._unsaved.get(note.id) is note:
                    del self._unsaved[note.id]

        self._then_refresh(save, saved)

    def _then_refresh(self, change: Callable[[], object], done: Callable[[], object]) -> None:
        evaluation = self._workspace.evaluation

        def work() -> Found:
            change()
            return self.notebook.find(evaluation.dataset) if evaluation else Found([], [], [])

        def finish(found: Found) -> None:
            done()
            self._show(found.own)
            unassigned = [each for each in found.unassigned if not each.is_deleted]
            ids = {each.id for each in unassigned}
            if evaluation and evaluation is self._workspace.evaluation and not ids <= self._asked:
                self._asked |= ids
                self.unassigned.emit(unassigned, evaluation.dataset)

        self._lane.submit(work, finish)

    def _show(self, stored: list[Note]) -> None:
        merged = {note.id: note for note in stored} | self._unsaved
        evaluation = self._workspace.evaluation
        # Compare by identity, because another dataset may have the same image names and classes.
        dataset = evaluation and evaluation.dataset
        self.all = [e for e in merged.values() if not e.is_deleted and e.subject.seen_in is dataset]
        self.review = Review(evaluation, self.all) if evaluation else None
        self.changed.emit()

        notes = [note for note in self.all if note.correction]
        state = evaluation, {(e.id, e.correction, e.correction_time) for e in notes}
        if state != self._scored_for:
            self._scored_for = state
            self._scoring.cancel()
            self._set_corrected(None)
            if evaluation and notes:
                self._scoring.submit(lambda: Corrected.of(evaluation, notes), self._set_corrected)

    def _set_corrected(self, corrected: Corrected | None) -> None:
        self.corrected = corrected
        self.scored.emit()
