"""Keyboard shortcuts and buttons that tag and correct objects, in a gallery or in the viewer."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QPushButton, QWidget

from app.context import Context
from app.panels import Panel
from app.viewer.gallery import Gallery
from app.widgets.basics import Action, button, label, native_keys, shortcut
from app.widgets.class_dialog import ask_class
from app.widgets.flow import Flow
from ilsvrc_core.api import (
    NONE,
    TAGS,
    Correctable,
    Dataset,
    Edits,
    Note,
    Review,
    Scene,
    counted,
    describe_correction,
    when,
)

Targets = Callable[[], list[tuple[int, int]]]
"""A function that returns (image index, `mark_id`) for each selected object or image."""


class Reviewer(QObject):
    """Binds the review keys in `owner`. Each key acts on `targets()`, then calls `move_on`."""

    def __init__(
        self,
        context: Context,
        owner: QWidget,
        targets: Targets,
        move_on: Action,
        remember: Callable[[], Action],
    ) -> None:
        """`remember` returns a function that selects the present targets again, for undo."""
        super().__init__(owner)
        self.remember = remember
        self._context, self._owner, self._targets, self._move_on = context, owner, targets, move_on
        self._last_label = 0
        for number, tag in enumerate(TAGS, 1):
            shortcut(owner, str(number), partial(self.tag, tag))
        for key, act in (
            ("X", self.clear),
            ("A", self.accept),
            ("R", self.relabel),
            ("Ctrl+Z", context.notes.undo),
        ):
            shortcut(owner, key, act)

    @property
    def correctable(self) -> Correctable:
        """The kinds of correction that the open task's ground truth supports."""
        evaluation = self._context.workspace.evaluation
        return (
            evaluation.task_definition.correctable
            if evaluation and evaluation.metrics
            else Correctable.NOTHING
        )

    @property
    def has_several_targets(self) -> bool:
        """Whether more than one object or image is selected."""
        return len(self._targets()) > 1

    def tag(self, tag: str) -> None:
        """Tag the selected objects or images."""
        self._change(partial(Review.tag, tag=tag))

    def clear(self) -> None:
        """Remove the user's tags and corrections from the selection, but keep the notes' text."""
        self._change(Review.clear)

    def accept(self, label: int = NONE) -> None:
        """Change the ground truth to match the selected predictions, or to `label` if given."""
        if self.correctable:
            self._change(
                partial(Review.accept, label=label),
                "Nothing was corrected. Select a wrong prediction, or relabel a ground-truth box.",
            )

    def relabel(self) -> None:
        """Ask the user for the correct class of the selection, and save it as a correction."""
        if (
            self.correctable
            and self._targets()
            and (label := self.ask_label("Choose the correct label")) != NONE
        ):
            self.accept(label)

    def ask_label(self, title: str) -> int:
        """Ask the user for a class. Return its index, or NONE if the user cancels."""
        if (evaluation := self._context.workspace.evaluation) is None:
            return NONE
        label = ask_class(self._owner, title, evaluation.dataset.classes, self._last_label)
        self._last_label = max(label, 0)
        return label

    def _change(self, action: Callable[[Review, Scene, int], Edits], if_none: str = "") -> None:
        """Apply an action to each target in the background. Say `if_none` if it edits nothing."""
        workspace, notes = self._context.workspace, self._context.notes
        evaluation, min_confidence = workspace.evaluation, workspace.min_confidence
        targets = self._targets()
        if evaluation is None or not targets:
            return
        restore = self.remember()
        self._context.panels.set_open(Panel.REVIEW)

        def work() -> Edits:
            # Read the notes only now, since an action that was queued earlier may have edited them.
            return Review(evaluation, notes.all).edit_each(action, targets, min_confidence)

        def write(changes: Edits) -> None:
            notes.apply(changes, restore)
            done = f"{_describe(changes, evaluation.dataset)} Press Ctrl+Z to undo."
            workspace.said.emit(native_keys(done) if changes else if_none)

        notes.steps.submit(work, write)
        self._move_on()


def _describe(changes: Edits, dataset: Dataset) -> str:
    """Say what was changed, so that a tag is not mistaken for a correction."""
    corrected = [Note(e, correction=new) for e in changes if (new := changes[e].get("correction"))]
    if not corrected:
        is_tagged = any(each.get("tag") for each in changes.values())
        verb, remark = ("Tagged", " A tag corrects nothing.") if is_tagged else ("Cleared", "")
        return f"{verb} {counted(len(changes), 'example')}.{remark}"
    first = describe_correction(corrected[0], dataset)
    done = first if len(corrected) == 1 else f"Corrected {len(corrected):,} examples"
    return f"{done}." + when(dataset.images.is_video, " A correction applies to one frame only.")


def tag_buttons(act: Callable[[str], None], *, checkable: bool = False) -> dict[str, QPushButton]:
    """Create a button for each review tag, labelled with its key, that calls `act` with the tag."""
    return {
        tag: button(f"{tag.capitalize()}  {number}", partial(act, tag), "key", checkable=checkable)
        for number, tag in enumerate(TAGS, 1)
    }


def correction_buttons(reviewer: Reviewer) -> tuple[QPushButton, QPushButton]:
    """Create the buttons that accept the prediction, and that ask for the correct label."""
    accept = button("Model is right  A", reviewer.accept, "key")
    accept.setToolTip("Change the ground truth to match the prediction")
    relabel = button("Relabel…  R", reviewer.relabel, "key")
    relabel.setToolTip("Choose the correct label")
    return accept, relabel


class ReviewBar(QWidget):
    """The review buttons for a gallery's selected tiles, shown while the user reviews."""

    def __init__(self, context: Context, reviewer: Reviewer) -> None:
        super().__init__()
        self._reviewer = reviewer
        self.tags = tag_buttons(reviewer.tag)
        self.accept, self.relabel = correction_buttons(reviewer)
        self.undo = button("Undo", context.notes.undo, "key")
        self.setLayout(layout := Flow(spacing=4))
        only_tag = label("Only tag:", "quiet")
        only_tag.setContentsMargins(8, 5, 0, 5)
        for each in (self.accept, self.relabel, only_tag, *self.tags.values(), self.undo):
            layout.addWidget(each)
        self._panels = context.panels
        context.workspace.changed.connect(self._refresh)
        context.panels.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        # Showing a widget that has no parent yet would open a window.
        if self.parent() or not self._panels.is_open(Panel.REVIEW):
            self.setHidden(not self._panels.is_open(Panel.REVIEW))
        for each in (self.accept, self.relabel):
            each.setVisible(bool(self._reviewer.correctable))


def selected_in(gallery: Gallery) -> list[tuple[int, int]]:
    """Return (image index, `mark_id`) for each selected tile of a gallery."""
    tiles = map(gallery.tiles.tile, sorted(gallery.selected)) if gallery.tiles else ()
    return [(each.image, each.mark_id) for each in tiles]
