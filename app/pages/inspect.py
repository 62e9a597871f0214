"""The Inspect page, which shows predictions and ground truth image by image."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from app import theme
from app.context import Context
from app.navigation import PageName, Place
from app.pages.page import MARGIN, Page
from app.tiles import Tiles
from app.viewer.gallery import Gallery
from app.viewer.image_order import Filters, Order, select_images
from app.viewer.look_alikes import LookAlikes
from app.viewer.objects import ObjectList
from app.viewer.review import ReviewPanel
from app.viewer.reviewer import ReviewBar, Reviewer, selected_in
from app.viewer.viewer import Viewer
from app.widgets.basics import (
    Elided,
    button,
    check,
    column,
    combo,
    configured,
    holding,
    label,
    refill,
    row,
    shortcut,
    split,
    tab_widget,
)
from app.widgets.selection_bar import SelectionBar
from ilsvrc_core.api import CLASS, CONFIDENCE, NONE, when

_STRIP_TILE = 130
_MOST_LISTED_IN_PLAYBACK = 100


class InspectPage(Page):
    """Shows thumbnails of the selected images or examples, the viewer and its object list."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lane, self._finding = self.workspace.jobs.lane(), self.workspace.jobs.lane()
        self._filters: Filters | None = None
        """The filters of the latest thumbnail request, or None while a queue is shown."""
        self._queue: Tiles | None = None
        self.selection = SelectionBar(context)
        self.order = combo("Order", self._select)
        self.with_image = check("Has an image", self._select)
        self.leave_queue = button("", lambda: self._go_to(self.viewer.image), "chip")
        self.leave_queue.setToolTip(
            "Press Left or Right to step through these examples. Click to leave them."
        )
        self.summary = Elided("quiet")
        self.jump = configured(
            QLineEdit(), placeholderText="Name or index", accessibleName="Go to a name or index"
        )
        self.jump.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.jump.setFixedWidth(150)
        self.grid = button("Grid", self._show_grid, checkable=True)
        self.grid.setToolTip("Fill the window with thumbnails (G)")
        self.strip = Gallery(context, "Images", 200)
        self.size_slider = self.strip.size_slider()
        self.viewer, self.objects = Viewer(context), ObjectList(context.files)
        self.reviewer = Reviewer(context, self, self._review_targets, self._move_on)
        self.review = ReviewPanel(context, self.viewer, self.reviewer)
        self.look_alikes = LookAlikes(context)
        self.tabs = tab_widget("About this image")
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.look_alikes, "Look-alikes")

        filters = row(
            self.selection,
            self.leave_queue,
            (self.summary, 1),
            self.with_image,
            self.order,
            self.jump,
            self.grid,
        )
        self._side = column((self.objects, 3), (self.tabs, 1), spacing=2)
        self._side_pane = holding(self._side)
        self._under_grid = holding(
            row(ReviewBar(context, self.reviewer), None, label("Size", "quiet"), self.size_slider)
        )
        panes = split(
            "inspect", (self.strip, 168), (self.viewer, 660), (self._side_pane, 410), growing=1
        )
        self.setLayout(column(filters, (panes, 1), self._under_grid, margin=MARGIN - 2, spacing=8))
        self._connect()
        self._show_grid()

    def _connect(self) -> None:
        viewer, bar, player = self.viewer, self.viewer.bar, self.viewer.player
        self.strip.chosen.connect(self._show_tile)
        self.strip.opened.connect(
            lambda: self.grid.click() if self.grid.isChecked() else viewer.canvas.setFocus()
        )
        viewer.stepped.connect(self._step)
        viewer.shown.connect(self._follow_frame)
        viewer.focused.connect(
            lambda: self.objects.follow(viewer.look.hovered, viewer.look.selected)
        )
        self.objects.hovered.connect(viewer.hover)
        self.objects.chosen.connect(viewer.select)
        self.look_alikes.opened.connect(self._go_to)
        self.tabs.currentChanged.connect(self._resize_side_tabs)
        self.context.notes.changed.connect(self._mark_notes)
        self.jump.returnPressed.connect(self._jump)
        self.workspace.confidence_changed.connect(self._follow_threshold)

        slider = bar.confidence.slider
        keys = {
            "T": bar.gt.click,
            "P": bar.predictions.click,
            "L": lambda: (bar.names if bar.names.isVisible() else bar.labels).click(),
            "G": self.grid.click,
            "B": lambda: self.review.draw.click() if self.review.draw.isVisible() else None,
            "[": lambda: slider.setValue(slider.value() - slider.pageStep()),
            "]": lambda: slider.setValue(slider.value() + slider.pageStep()),
            ",": lambda: player.step(-1),
            ".": lambda: player.step(1),
            "E": lambda: player.seek_error(1),
            "Shift+E": lambda: player.seek_error(-1),
            "N": lambda: self._step_to_event(1),
            "Shift+N": lambda: self._step_to_event(-1),
            "I": lambda: player.mark(0),
            "O": lambda: player.mark(1),
            "Ctrl+G": lambda: self.jump.setFocus(Qt.FocusReason.ShortcutFocusReason),
            "Ctrl+S": viewer.save_view,
        }
        for key, act in keys.items():
            shortcut(self, key, act)
        # These shortcuts are disabled in grid mode, where the same keys move through the grid.
        self._stepping_keys = [
            shortcut(self, "PgUp", lambda: self._step(-1)),
            shortcut(self, "PgDown", lambda: self._step(1)),
            shortcut(self.strip, "Left", lambda: viewer.step(-1)),
            shortcut(self.strip, "Right", lambda: viewer.step(1)),
        ]
        self.workspace.jobs.escaped.connect(
            lambda: self.first_focus.setFocus() if self.isVisible() else None
        )
        # Elsewhere the space bar presses the focused button.
        for owner in (viewer.canvas, self.strip, self.objects.grid):
            shortcut(owner, "Space", player.toggle)

    def _show_grid(self) -> None:
        is_grid = self.grid.isChecked()
        for each in (self.viewer, self._side_pane):
            each.setVisible(not is_grid)
        self._under_grid.setVisible(is_grid)
        for key in self._stepping_keys:
            key.setEnabled(not is_grid)
        self.strip.set_tile_width(self.size_slider.value() if is_grid else _STRIP_TILE)
        self.first_focus = self.strip if is_grid else self.viewer.canvas
        self.first_focus.setFocus()

    def _resize_side_tabs(self) -> None:
        """Resize the side tabs: the look-alikes gallery needs more height than the review panel."""
        is_gallery = self.tabs.currentWidget() is self.look_alikes
        self._side.setStretchFactor(self.tabs, 6 if is_gallery else 1)

    def _review_targets(self) -> list[tuple[int, int]]:
        """Return (image index, `mark_id`) for each object or image that a review key acts on."""
        if self.grid.isChecked() or self.strip.selected - {self.strip.current}:
            return selected_in(self.strip)
        return when(self.viewer.image != NONE, [(self.viewer.image, self.viewer.wanted_mark)])

    def _move_on(self) -> None:
        """Go to the next thumbnail after a review, unless the user has selected an object.

        In that case the image stays, because it may have more objects to review.
        """
        is_picked = (
            not self._queue and not self.grid.isChecked() and self.viewer.look.selected != NONE
        )
        if self.strip.selected and not is_picked:
            self.strip.choose(max(self.strip.selected) + 1)

    def forget(self) -> None:
        self._lane.cancel()
        self._finding.cancel()
        self._filters = self._queue = None
        self.strip.clear()
        self.viewer.clear()

    def refresh(self) -> None:
        if (run := self.workspace.run) is None:
            return
        dataset, outcome_table = run.evaluation.dataset, run.evaluation.result.outcome_table
        has_confidence = CONFIDENCE in outcome_table.measures
        orders = [e.value for e in Order if has_confidence or e is not Order.CONFIDENT_MISTAKES]
        refill(self.order, orders, min(max(self.order.currentIndex(), 0), len(orders) - 1))
        self.with_image.setChecked(
            not run.has_all_images and bool(dataset.image_files.present.any())
        )
        self.viewer.clear()

    def arrive(self, place: Place) -> None:
        self._queue, self.viewer.steps_frames = place.queue, place.queue is None
        self.leave_queue.setVisible(place.queue is not None)
        self.order.setVisible(place.queue is None)
        self.with_image.setVisible(
            place.queue is None and not (self.workspace.run and self.workspace.run.has_all_images)
        )
        if place.queue:
            self._lane.cancel()
            self._filters = None
            if self.grid.isChecked():
                self.grid.click()
            self.viewer.emphasise(NONE)
            self.summary.setText("")
            self.strip.set_tiles(place.queue)
            self.strip.choose(place.position)
        elif self._filters != self._current_filters():
            is_same_query = self._filters is not None and self._filters.query == place.query
            self._select(place.image, place.mark_id, stay=is_same_query and place.image == NONE)
        elif place.image != NONE:
            self.viewer.show_image(place.image, place.mark_id)
        self.first_focus.setFocus()

    def _current_filters(self) -> Filters:
        order = list(Order)[self.order.currentIndex()]
        return Filters(
            self.navigator.selection,
            self.workspace.min_confidence,
            self.with_image.isChecked(),
            order,
        )

    def _select(self, image: int = NONE, mark_id: int = NONE, *, stay: bool = False) -> None:
        """Filter the thumbnails, then show `image` or the first one. `stay` keeps the view."""
        if (evaluation := self.workspace.evaluation) is None:
            return
        self._filters = filters = self._current_filters()

        def show(tiles: Tiles) -> None:
            labels = filters.query.codes(CLASS)
            self.viewer.emphasise(labels[0] if len(labels) == 1 else NONE)
            self.summary.setText(tiles.summary)
            self.strip.set_tiles(tiles, "Nothing matches the selection.")
            if stay and self.viewer.frame:
                self._follow_frame()
            elif image != NONE:
                self.viewer.show_image(image, mark_id)
            elif len(tiles):
                self.strip.choose(0)
            else:
                self.viewer.clear("No image matches the selection.")

        self._lane.submit(lambda: select_images(evaluation, filters), show)

    def _follow_threshold(self) -> None:
        # A hidden page is updated when it is next visited.
        if self.isVisible() and not self._queue:
            self._select(stay=True)

    def _show_tile(self, index: int) -> None:
        if tiles := self.strip.tiles:
            tile, upcoming = tiles.tile(index), int(tiles.images[(index + 1) % len(tiles)])
            self.viewer.show_image(tile.image, tile.mark_id, upcoming=upcoming)
            if self._queue:
                self.leave_queue.setText(f"Example {index + 1:,} of {len(tiles):,}  ×")
                self.summary.setText(f"{tile.title} · {tile.subtitle}")
                self.navigator.amend(Place(PageName.INSPECT, queue=tiles, position=index))

    def _step(self, by: int) -> None:
        self.strip.choose(self.strip.current + by)

    def _step_to_event(self, by: int) -> None:
        """Follow a list of switches or fragmentations if one is open, and otherwise the video."""
        if self._queue and self._queue.tile(max(self.strip.current, 0)).event:
            self._step(by)
        else:
            self.viewer.step_to_event(by)

    def _go_to(self, image: int) -> None:
        if self.grid.isChecked():
            self.grid.click()
        self.navigator.go(Place(PageName.INSPECT, None, image))

    def _jump(self) -> None:
        evaluation, text = self.workspace.evaluation, self.jump.text()
        if evaluation is None or not text.strip():
            return

        def found(image: int | None) -> None:
            if image is None:
                self.workspace.said.emit(f"No image has the name or index {text.strip()}")
            else:
                self._go_to(image)

        self._finding.submit(lambda: evaluation.dataset.images.find(text), found)

    def _follow_frame(self) -> None:
        frame, tiles = self.viewer.frame, self.strip.tiles
        image = frame.scene.image if frame else NONE
        marks = frame.scene.marks if frame else ()
        highlighted_ids = tiles.highlighted_ids(image) if tiles else frozenset()
        self.viewer.fade_all_except(highlighted_ids)
        # Nobody can read a long list that changes with every frame, and drawing it drops frames.
        is_hurried = self.viewer.player.is_playing and len(marks) > _MOST_LISTED_IN_PLAYBACK
        if not is_hurried:
            listed = sorted(marks, key=lambda each: each.mark_id not in highlighted_ids)
            self.objects.set_marks(listed)
        elif self.objects.marks:
            self.objects.set_marks([])
            self.objects.heading.setText("Pause to list the objects")
        self._mark_notes()
        if not self.viewer.player.is_playing:
            self.look_alikes.set_image(image)
        # While a key is held down, the thumbnail strip is ahead of the frame that has just loaded.
        if frame and tiles and not self._queue and image == self.viewer.image:
            if (index := tiles.index_of(image)) != self.strip.current:
                self.strip.set_current(index)
            self.navigator.amend(Place(PageName.INSPECT, None, image))

    def _mark_notes(self) -> None:
        review, frame, noted = self.context.notes.review, self.viewer.frame, set()
        if review and frame:
            notes, dataset = review.on_image(frame.scene.image), review.evaluation.dataset
            noted = {each.subject.mark_in(frame.scene, dataset) for each in notes}
        self.objects.set_noted(noted)
