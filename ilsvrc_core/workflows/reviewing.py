"""Reviewing an evaluation: finding the notes on an image, and the edit that each action makes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ilsvrc_core.analysis.table import Table
from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.layers.corrections import CorrectionLayer
from ilsvrc_core.drawing.scene import Scene
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.base import Correctable
from ilsvrc_core.workflows.corrections import (
    correction_layer,
    correction_table,
    corrections_for,
    latest_corrections,
    propose,
)
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import (
    TAGS,
    Correction,
    Note,
    Subject,
    current_author,
    describe_correction,
    note_table,
)

Edits = dict[Subject, dict[str, Any]]
"""For each subject, the new values of fields of the current user's `Note` on it."""

_LABEL_ERROR = TAGS[0]
_CLEARED = {"tag": "", "correction": None}


class Review:
    """All authors' notes on an evaluation's dataset. Actions return `Edits`, and save nothing."""

    def __init__(self, evaluation: Evaluation, notes: Iterable[Note]) -> None:
        self.evaluation, self._dataset, self.notes = evaluation, evaluation.dataset, list(notes)
        self._by_image: dict[str, list[Note]] = {}
        for note in self.notes:
            self._by_image.setdefault(note.subject.image, []).append(note)

    def on_image(self, image: int) -> list[Note]:
        """Return the notes on the image with this index and on its objects."""
        return self._by_image.get(self._dataset.images.keys[image], [])

    def about(self, subject: Subject) -> list[Note]:
        """Return the notes on a subject (an image or an object in it)."""
        return [e for e in self._by_image.get(subject.image, []) if e.subject.likeness(subject)]

    def own(self, subject: Subject) -> Note:
        """Return the current user's note on a subject, or a blank note if there is none."""
        return max(
            filter(self.is_own, self.about(subject)),
            key=lambda note: note.subject.likeness(subject),
            default=Note(subject),
        )

    @staticmethod
    def is_own(note: Note) -> bool:
        """Return whether the current user wrote a note."""
        return note.author == current_author()

    def describe(self, note: Note) -> str:
        """Return a few words for a note: its correction, or else its tag."""
        return describe_correction(note, self._dataset) or note.tag.capitalize() or "Note"

    def badge(self, image: int, box: Corners | None) -> str:
        """Describe the latest note on an image, or on `box` if given. Return "" without one."""
        notes = [each for each in self.on_image(image) if box is None or each.is_at(box)]
        return self.describe(max(notes, key=lambda each: each.time)) if notes else ""

    def note_table(self) -> Table:
        """Return a table with a row for each of `notes`, in the same order."""
        return note_table(self.notes, self._dataset)

    @property
    def has_corrections(self) -> bool:
        """Whether the evaluation has a score, and a note corrects its task's ground truth."""
        return bool(self.evaluation.metrics and self._latest(self.notes))

    def _latest(self, notes: Iterable[Note]) -> list[Note]:
        return latest_corrections(self._dataset, self.evaluation.task_definition.correctable, notes)

    def correction_table(self) -> Table:
        """Return a table of the corrections that the ground truth does not include yet."""
        return correction_table(self.evaluation, corrections_for(self.evaluation, self.notes))

    def layers(self, image: int) -> list[CorrectionLayer]:
        """Return the layer that draws an image's corrected boxes, if the task has boxes."""
        if Correctable.BOXES not in self.evaluation.task_definition.correctable:
            return []
        notes = self._latest(self.on_image(image))
        return [correction_layer(notes, self._dataset, image)]

    def edit_each(
        self,
        action: Callable[["Review", Scene, int], Edits],
        targets: Sequence[tuple[int, int]],
        min_confidence: float,
    ) -> Edits:
        """Return the edits of an action, such as `Review.clear`, on each (image, `mark_id`).

        The ids refer to scenes at the confidence threshold `min_confidence`. This is slow.
        """
        edits: Edits = {}
        for done, (image, mark_id) in enumerate(targets):
            report("Writing notes", done / len(targets))
            edits |= action(self, self.evaluation.result.scene(image, min_confidence), mark_id)
        return edits

    def tag(self, scene: Scene, mark_id: int, tag: str) -> Edits:
        """Tag a mark, or the whole image if `mark_id` is NONE."""
        return {Subject.of(self._dataset, scene.image, scene.mark(mark_id)): {"tag": tag}}

    def clear(self, scene: Scene, mark_id: int) -> Edits:
        """Remove the user's tags and corrections from a mark's box, or from the whole image."""
        box = mark.box if (mark := scene.mark(mark_id)) else None
        own = filter(self.is_own, self.on_image(scene.image))
        return {each.subject: _CLEARED for each in own if not box or each.is_at(box)}

    def accept(self, scene: Scene, mark_id: int, label: int = NONE) -> Edits:
        """Correct the ground truth to match a mark's prediction, or to class `label` if given."""
        if (proposal := propose(self.evaluation, scene, mark_id, label)) is None:
            return {}
        subject, correction = proposal
        earlier = self.own(subject).correction
        if label != NONE and earlier and earlier.box:
            correction = Correction(correction.label, earlier.box)
        if subject.side == "truth" and correction == Correction(subject.label, subject.box):
            return {subject: _CLEARED} if earlier else {}
        return _correcting(subject, correction)

    def remove_box(self, subject: Subject) -> Edits:
        """Remove the ground-truth box that `subject` refers to."""
        return _correcting(subject, Correction(""))

    def redraw_box(self, subject: Subject, box: Corners) -> Edits:
        """Give a ground-truth box new corners, and keep any earlier correction of its class."""
        earlier = self.own(subject).correction
        return _correcting(subject, Correction((earlier and earlier.label) or subject.label, box))

    def add_box(self, subject: Subject, label: int, box: Corners) -> Edits:
        """Add a ground-truth box of class `label` to the image of `subject`."""
        key = self._dataset.classes.keys[label]
        return _correcting(replace(subject, side="added", label=key, box=box), Correction(key, box))


def _correcting(subject: Subject, correction: Correction) -> Edits:
    return {subject: {"tag": _LABEL_ERROR, "correction": correction}}
