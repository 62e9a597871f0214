"""Tagging, annotating and correcting an object or image. Every change is saved at once."""

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QPlainTextEdit, QSizePolicy, QWidget

from app.context import Context
from app.panels import Panel
from app.viewer.reviewer import Reviewer, correction_buttons, tag_buttons
from app.viewer.viewer import Viewer
from app.widgets.basics import button, clear, column, configured, label, row, say, tooltip
from ilsvrc_core.api import (
    NONE,
    Corners,
    Correctable,
    Note,
    Subject,
    when,
)

_MOST_LISTED = 3


class ReviewPanel(QWidget):
    """Edits the selected object's tag and note, and lists corrections and other users' notes."""

    def __init__(self, context: Context, viewer: Viewer, reviewer: Reviewer) -> None:
        super().__init__()
        self._context = context
        self._notes = context.notes
        self._viewer = viewer
        self._reviewer = reviewer
        self._note: Note | None = None
        self._subject: Subject | None = None
        self.about = label("", "quiet", wrap=True)
        self.tags = tag_buttons(self._tag, checkable=True)
        self.accept, self.relabel = correction_buttons(reviewer)
        self.draw = button("Draw box  B", self._start_drawing, "key", checkable=True)
        self.remove = button("Remove box", self._remove, "key")
        for each, tip in (
            (self.draw, "Redraw the selected ground-truth box, or add a new one, by dragging (B)"),
            (self.remove, "Remove the selected ground-truth box"),
        ):
            each.setToolTip(tip)
        self.text = configured(
            QPlainTextEdit(),
            placeholderText="Add a note",
            accessibleName="Note",
            tabChangesFocus=True,
        )
        configured(self.text, minimumHeight=34, maximumHeight=90)
        self.text.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.corrections, self.others = column(spacing=3), label("", "quiet", wrap=True)
        self.setLayout(
            column(
                self.about,
                row(self.accept, self.relabel, spacing=4),
                row(self.draw, self.remove, spacing=4),
                row(*self.tags.values(), spacing=2),
                self.corrections,
                (self.text, 100),
                self.others,
                None,
                spacing=4,
            )
        )
        self.text.textChanged.connect(self._save_text)
        self._notes.changed.connect(self._refresh)
        viewer.focused.connect(self._follow)
        viewer.canvas.drawn.connect(self._save_box)
        context.workspace.jobs.escaped.connect(self._stop_drawing)

    def _follow(self) -> None:
        evaluation = self._context.workspace.evaluation
        frame = self._viewer.frame
        mark = self._viewer.selected_mark
        subject = (
            Subject.of(evaluation.dataset, frame.scene.image, mark)
            if evaluation and frame
            else None
        )
        what = (
            f"{'ground-truth' if mark.is_gt else 'predicted'} {mark.name}"
            if mark
            else "whole image"
        )
        self.about.setText(when(subject, f"About the {what}"))
        self.setEnabled(subject is not None)
        correctable = self._reviewer.correctable
        for each in (self.accept, self.relabel):
            each.setVisible(bool(correctable))
            each.setEnabled(mark is not None or Correctable.IMAGE_LABELS in correctable)
        self.draw.setVisible(Correctable.BOXES in correctable)
        # In a task with one label for each image, the image's object cannot be removed.
        self.remove.setVisible(correctable is Correctable.BOXES)
        self.remove.setEnabled(mark is not None and mark.is_gt)
        if subject != self._subject:
            self._subject = subject
            self._refresh()

    def _refresh(self) -> None:
        subject, review, frame = self._subject, self._notes.review, self._viewer.frame
        self._note = note = review.own(subject) if review and subject else None
        for tag, toggle in self.tags.items():
            toggle.setChecked(note is not None and note.tag == tag)
        if (text := note.text if note else "") != self.text.toPlainText():
            with QSignalBlocker(self.text):
                self.text.setPlainText(text)
        about = review.about(subject) if review and subject else []
        others = [each for each in about if note and each.id != note.id]
        lines = [f"{e.author}: {'. '.join(filter(None, (e.tag, e.text)))}"[:300] for e in others]
        say(self.others, "\n".join(lines[:4]))

        clear(self.corrections)
        if review and frame:
            correcting = [each for each in review.on_image(frame.scene.image) if each.correction]
            for each in correcting[-_MOST_LISTED:]:
                text, is_own = review.describe(each), review.is_own(each)
                title = text.replace("&", "&&") + when(is_own, "  ×")
                hint = f"{text}, by {each.author}." + when(
                    is_own, " Click to remove this correction."
                )
                chip = button(title, partial(self._remove_correction, each), "chip")
                configured(chip, minimumWidth=48, toolTip=tooltip(hint), enabled=is_own)
                self.corrections.addWidget(chip)

    def _remove_correction(self, note: Note) -> None:
        self._notes.write([(note, {"correction": None, "tag": ""})])

    def _tag(self, chosen: str) -> None:
        if self._reviewer.has_several_targets:
            self._reviewer.tag(chosen)
        elif self._note:
            self._notes.write(
                [(self._note, {"tag": when(self._note.tag != chosen, chosen)})],
                self._reviewer.remember(),
            )

    def _save_text(self) -> None:
        if self._note:
            self._notes.write([(self._note, {"text": self.text.toPlainText()})], is_undoable=False)

    def _remove(self) -> None:
        if self._subject and (review := self._notes.review):
            self._notes.apply(review.remove_box(self._subject), self._reviewer.remember())

    def toggle_drawing(self) -> None:
        """Start or stop drawing a box, if the task has boxes to correct."""
        if Correctable.BOXES in self._reviewer.correctable:
            self._context.panels.set_open(Panel.REVIEW)
            self.draw.click()

    def _start_drawing(self) -> None:
        self._viewer.player.pause()
        self._viewer.canvas.set_drawing(self.draw.isChecked())
        self._context.workspace.said.emit(
            when(self.draw.isChecked(), "Drag over the image to draw a box. Press Esc to cancel.")
        )

    def _stop_drawing(self) -> None:
        was_drawing = self.draw.isChecked()
        self.draw.setChecked(False)
        self._viewer.canvas.set_drawing(False)
        if was_drawing:
            self._context.workspace.said.emit("")

    def _save_box(self, box: Corners) -> None:
        """Save a drawn box as a correction of the selected ground-truth box, or as a new box."""
        self._stop_drawing()
        review, subject, frame = self._notes.review, self._subject, self._viewer.frame
        if not (review and subject and frame):
            return
        if subject.side == "truth":
            self._notes.apply(review.redraw_box(subject, box), self._reviewer.remember())
            return
        if Correctable.IMAGE_LABELS in self._reviewer.correctable:
            label = next((each.label for each in frame.scene.marks if each.is_gt), NONE)
        else:
            label = self._reviewer.ask_label("Choose the class of the new box")
        if label != NONE:
            self._notes.apply(review.add_box(subject, label, box), self._reviewer.remember())
