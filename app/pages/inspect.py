"""Predictions against the truth, image by image."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from app import theme
from app.context import Context
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.viewer.gallery import Gallery
from app.viewer.look_alikes import LookAlikes
from app.viewer.objects import ObjectList
from app.viewer.review import ReviewPanel
from app.viewer.selection import Filters, Order, Selection, select_images
from app.viewer.viewer import Viewer
from app.widgets.basics import (
    Elided,
    button,
    check,
    column,
    combo,
    configured,
    refill,
    row,
    searchable,
    shortcut,
    split,
    tab_widget,
)
from ilsvrc_core.model.ledger import CLASS, CONFIDENCE, OUTCOME, Query
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.workflows.review import Subject


class InspectPage(Page):
    """Filters, thumbnails, the viewer, and the objects of the image on show."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lane, self._finding = self.workspace.jobs.lane(), self.workspace.jobs.lane()
        self._query = Query()
        self._cut = self.workspace.min_confidence
        """The confidence cut under which the thumbnails were last asked for."""
        self._outcomes: list[int] = []
        self.selection: Selection | None = None
        self.classes = searchable(combo("Class", self._filter, letters=16))
        self.outcomes = combo("Outcome", self._filter)
        self.order = combo("Order", self._filter)
        self.pictured = check("Has an image", self._filter)
        self.narrowed = button("", self._widen, "row")
        self.summary = Elided("quiet")
        self.jump = configured(
            QLineEdit(),
            placeholderText="Go to a name or index",
            accessibleName="Go to a name or index",
        )
        self.jump.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.jump.setFixedWidth(210)
        self.strip = Gallery(self.workspace.jobs, "Images", 130)
        self.viewer, self.objects = Viewer(context), ObjectList(context.files)
        self.review, self.look_alikes = ReviewPanel(context.notes), LookAlikes(context)
        self.tabs = tab_widget("About this image")
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.look_alikes, "Look-alikes")

        filters = row(
            self.classes,
            self.outcomes,
            self.order,
            self.pictured,
            self.narrowed,
            (self.summary, 1),
            self.jump,
        )
        self._side = column((self.objects, 2), (self.tabs, 1), spacing=2)
        panes = split(
            "inspect", (self.strip, 168), (self.viewer, 660), (self._side, 410), growing=1
        )
        self.setLayout(column(filters, (panes, 1), margin=MARGIN - 2, spacing=10))
        self.first_focus = self.viewer.canvas
        self._connect()

    def _connect(self) -> None:
        viewer, bar, player = self.viewer, self.viewer.bar, self.viewer.player
        self.strip.chosen.connect(self._show_place)
        self.strip.opened.connect(lambda: viewer.canvas.setFocus())
        viewer.stepped.connect(self._step)
        viewer.shown.connect(self._follow_frame)
        viewer.focused.connect(self._follow_focus)
        self.objects.hovered.connect(viewer.hover)
        self.objects.chosen.connect(viewer.select)
        self.look_alikes.opened.connect(self._go_to)
        self.tabs.currentChanged.connect(self._share_side)
        self.context.notes.changed.connect(self._mark_notes)
        self.jump.returnPressed.connect(self._jump)
        self.workspace.confidence_changed.connect(self._follow_cut)
        slider = bar.confidence.slider
        keys = {
            "T": bar.truth.click,
            "P": bar.predictions.click,
            "L": bar.labels.click,
            "[": lambda: slider.setValue(slider.value() - slider.pageStep()),
            "]": lambda: slider.setValue(slider.value() + slider.pageStep()),
            "PgUp": lambda: self._step(-1),
            "PgDown": lambda: self._step(1),
            "E": lambda: player.seek_error(1),
            "Shift+E": lambda: player.seek_error(-1),
            "I": lambda: player.mark(0),
            "O": lambda: player.mark(1),
            "Ctrl+G": lambda: self.jump.setFocus(Qt.FocusReason.ShortcutFocusReason),
            "Ctrl+S": viewer.save_view,
        }
        for key, act in keys.items():
            shortcut(self, key, act)
        shortcut(self.strip, "Left", lambda: viewer.step(-1))
        shortcut(self.strip, "Right", lambda: viewer.step(1))
        self.workspace.jobs.escaped.connect(
            lambda: viewer.canvas.setFocus() if self.isVisible() else None
        )
        # Elsewhere the space bar presses the focused button.
        for owner in (viewer.canvas, self.strip, self.objects.table):
            shortcut(owner, "Space", player.toggle)

    def _share_side(self) -> None:
        """Look-alikes need more height than the review panel."""
        is_gallery = self.tabs.currentWidget() is self.look_alikes
        self._side.setStretchFactor(self.tabs, 4 if is_gallery else 1)

    def forget(self) -> None:
        self._lane.cancel()
        self._finding.cancel()
        self.selection, self._query = None, Query()
        self.strip.clear()
        self.viewer.clear()

    def refresh(self) -> None:
        if (entry := self.workspace.entry) is None:
            return
        dataset, ledger = entry.evaluation.dataset, entry.evaluation.result.ledger
        self._outcomes = ledger.possible_outcomes
        refill(self.classes, ["All classes", *dataset.classes.names])
        refill(
            self.outcomes,
            ["All outcomes", *(ledger.facets[OUTCOME].values[code] for code in self._outcomes)],
        )
        has_confidence = CONFIDENCE in ledger.measures
        orders = [e.value for e in Order if has_confidence or e is not Order.CONFIDENT_MISTAKES]
        refill(self.order, orders, min(max(self.order.currentIndex(), 0), len(orders) - 1))
        self.pictured.setChecked(
            not entry.has_all_pictures and bool(dataset.pictures.present.any())
        )
        self.viewer.clear()

    def arrive(self, place: Place) -> None:
        self.viewer.canvas.setFocus()
        is_new_query = place.query is not None and place.query != self._query
        if place.query is not None and is_new_query:
            self._query = place.query
            # A link promises all of its images.
            self.pictured.setChecked(self.pictured.isChecked() and not place.query.terms)
        if is_new_query or self.selection is None:
            self._select(place.image, place.mark_id)
        elif self._cut != self.workspace.min_confidence:
            self._select(place.image, place.mark_id, stay=place.image == NONE)
        elif place.image != NONE:
            self.viewer.show_image(place.image, place.mark_id)

    def _filter(self) -> None:
        label, outcome = self.classes.currentIndex(), self.outcomes.currentIndex()
        self._query = self._query.where(CLASS, label - 1 if label > 0 else None)
        self._query = self._query.where(
            OUTCOME, self._outcomes[outcome - 1] if outcome > 0 else None
        )
        self._select()

    def _widen(self) -> None:
        self._query = self._from_controls
        self._select(self.viewer.image)

    @property
    def _from_controls(self) -> Query:
        """The part of the query that the two boxes can show."""
        return Query(
            tuple(
                (name, codes)
                for name, codes in self._query.terms
                if name in (CLASS, OUTCOME) and len(codes) == 1
            )
        )

    def _select(self, image: int = NONE, mark_id: int = NONE, *, stay: bool = False) -> None:
        if (evaluation := self.workspace.evaluation) is None:
            return
        shown = self._from_controls
        self.classes.setCurrentIndex(next(iter(shown.codes(CLASS)), -1) + 1)
        self.outcomes.setCurrentIndex(
            next((p for p, c in enumerate(self._outcomes, 1) if c in shown.codes(OUTCOME)), 0)
        )
        rest = Query(tuple(term for term in self._query.terms if term not in shown.terms))
        self.narrowed.setVisible(bool(rest.terms))
        self.narrowed.setText(
            f"{evaluation.result.ledger.describe(rest)[:48].replace('&', '&&')}  ×"
        )
        self._cut = self.workspace.min_confidence
        filters = Filters(
            self._query,
            self._cut,
            self.pictured.isChecked(),
            list(Order)[self.order.currentIndex()],
        )

        def show(selection: Selection) -> None:
            self.selection = selection
            self.viewer.emphasise(next(iter(shown.codes(CLASS)), NONE))
            self.summary.setText(selection.summary)
            self.strip.set_tiles(
                evaluation.dataset,
                len(selection.images),
                selection.tile,
                "Nothing fits the filters.",
            )
            if stay and self.viewer.frame:
                self._follow_frame()
            elif image != NONE:
                self.viewer.show_image(image, mark_id)
            elif len(selection.images):
                self.strip.choose(0)
            else:
                self.viewer.clear("No image fits the filters.")

        self._lane.submit(lambda: select_images(evaluation.result, filters), show)

    def _follow_cut(self) -> None:
        # A hidden page catches up on arrival.
        if self.isVisible():
            self._select(stay=True)

    def _show_place(self, place: int) -> None:
        if self.selection:
            images = self.selection.images
            self.viewer.show_image(
                int(images[place]), upcoming=int(images[(place + 1) % len(images)])
            )

    def _step(self, by: int) -> None:
        self.strip.choose(self.strip.current + by)

    def _go_to(self, image: int) -> None:
        self.navigator.go(Place(PageName.INSPECT, self._query, image))

    def _jump(self) -> None:
        evaluation, text = self.workspace.evaluation, self.jump.text()
        if evaluation is None or not text.strip():
            return

        def found(image: int | None) -> None:
            if image is None:
                self.workspace.said.emit(f"No listed image is called or numbered {text.strip()}")
            else:
                self._go_to(image)

        self._finding.submit(lambda: evaluation.dataset.images.find(text), found)

    def _follow_frame(self) -> None:
        frame = self.viewer.frame
        image = frame.scene.image if frame else NONE
        self.objects.set_marks(frame.scene.marks if frame else ())
        self._mark_notes()
        if not self.viewer.player.is_playing:
            self.look_alikes.set_image(image)
        # While keys are held, the strip is already further on than the frame that has arrived.
        if frame and self.selection and image == self.viewer.image:
            if (place := self.selection.place_of(image)) != self.strip.current:
                self.strip.set_current(place)
            self.navigator.amend(Place(PageName.INSPECT, self._query, image))

    def _mark_notes(self) -> None:
        evaluation, frame, noted = self.workspace.evaluation, self.viewer.frame, set()
        if evaluation and frame:
            key = evaluation.dataset.images.keys[frame.scene.image]
            for note in (each for each in self.context.notes.all if each.subject.image == key):
                about = partial(Subject.of, evaluation.dataset, frame.scene.image)
                noted |= {
                    mark.mark_id for mark in frame.scene.marks if note.subject.likeness(about(mark))
                }
        self.objects.set_noted(noted)

    def _follow_focus(self) -> None:
        evaluation, frame, look = self.workspace.evaluation, self.viewer.frame, self.viewer.look
        self.objects.follow(look.hovered, look.selected)
        if evaluation is None or frame is None:
            self.review.set_subject(None, "")
            return
        mark = self.viewer.selected_mark
        title = (
            f"the {'true' if mark.is_truth else 'predicted'} {mark.name}"
            if mark
            else "the whole image"
        )
        self.review.set_subject(
            Subject.of(evaluation.dataset, frame.scene.image, mark), f"About {title}"
        )
