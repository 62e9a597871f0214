"""The Inspect page, which shows predictions and ground truth image by image."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QLineEdit

from app import theme
from app.context import Context
from app.navigation import PageName, Place
from app.pages.page import Page
from app.panels import Panel
from app.tiles import Tiles
from app.viewer.gallery import Gallery
from app.viewer.image_order import Filters, Order, select_images
from app.viewer.look_alikes import LookAlikes
from app.viewer.objects import ObjectList
from app.viewer.review import ReviewPanel
from app.viewer.reviewer import ReviewBar, Reviewer, selected_in
from app.viewer.viewer import Viewer
from app.widgets.basics import (
    Action,
    add_control,
    add_toggle,
    button,
    column,
    configured,
    holding,
    label,
    menu_tool,
    row,
    shortcut,
    split,
    tab_widget,
    tool,
)
from app.widgets.selection_bar import SelectionBar
from app.widgets.selection_export import add_selection_exports
from app.widgets.table_view import export_choices
from ilsvrc_core.api import CLASS, CONFIDENCE, NONE, Ints, Subset, when

_STRIP_TILE = 135
_MOST_LISTED_IN_PLAYBACK = 100


class InspectPage(Page):
    """Shows thumbnails of the selected images or examples, the viewer and its object list."""

    obeys_filter = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lane, self._finding = self.workspace.jobs.lane(), self.workspace.jobs.lane()
        self._filters: Filters | None = None
        """The filters of the latest thumbnail request, or None while a queue is shown."""
        self._queue: Tiles | None = None
        self.selection = SelectionBar(context)
        self.leave_queue = button("", lambda: self._go_to(self.viewer.image), "chip")
        self.leave_queue.setToolTip(
            "Press Left or Right to step through these examples. Click to leave them."
        )
        self.summary = label("", "quiet", wrap=True)
        self.jump = configured(
            QLineEdit(), placeholderText="Name or index", accessibleName="Go to a name or index"
        )
        self.jump.addAction(theme.icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        self.jump.setMaximumWidth(260)
        self.grid = tool(
            "grid", "Fill the window with thumbnails (G)", self._arrange, checkable=True
        )
        self.strip = Gallery(context, "Images", 200)
        self.size_slider = self.strip.size_slider()
        self.list_menu = menu_tool("more", "Order, size and export of the thumbnails")
        menu, self.orders = self.list_menu.menu(), QActionGroup(self)
        for each in Order:
            is_usual = each is Order.LIST
            self.orders.addAction(add_toggle(menu, each.value, self._select, checked=is_usual))
        menu.addSeparator()
        self.with_image = add_toggle(menu, "Only those with an image file", self._select)
        self._size_action = add_control(menu, "Size", self.size_slider)
        self.export = menu.addMenu("Export the listed images")
        add_selection_exports(self.export, self, context, self._listed_images)
        self.viewer, self.objects = Viewer(context), ObjectList()
        self.reviewer = Reviewer(context, self, self._review_targets, self._move_on, self._remember)
        self.review = ReviewPanel(context, self.viewer, self.reviewer)
        self.look_alikes = LookAlikes(context)
        self._replays = False
        """Whether the example that is being loaded starts to play."""

        self._list_tools = holding(row(self.jump, (self.summary, 1), self.list_menu, spacing=6))
        self.tabs = tab_widget("Side panel")
        self.tabs.addTab(holding(column(self._list_tools, (self.strip, 1), spacing=4)), "Images")
        self.tabs.addTab(self.review, "Review")
        self.tabs.addTab(self.look_alikes, "Look-alikes")
        self.tabs.setTabVisible(self.tabs.indexOf(self.look_alikes), False)
        self.side = holding(column((self.objects, 2), (self.tabs, 3), spacing=2))
        panels = context.panels
        self.side_toggle = panels.switch(
            Panel.SIDE, tool("side", "Side panel. F hides all panels.")
        )
        self._viewer_tools = holding(row((self.viewer.title, 1), self.viewer.tools))
        self._toolbar = holding(
            row(
                self.selection,
                self.leave_queue,
                (self._viewer_tools, 1000),
                None,
                self.grid,
                self.side_toggle,
                spacing=6,
            )
        )
        self._under_grid = holding(
            row(
                (ReviewBar(context, self.reviewer), 100),
                None,
                panels.switch(Panel.REVIEW, button("Review")),
            )
        )
        panes = split("inspect-side", (self.viewer, 954), (self.side, 300), growing=0)
        layout = column(self._toolbar, (panes, 1), self._under_grid, spacing=4)
        layout.setContentsMargins(8, 5, 8, 2)
        self.setLayout(layout)
        exports = self.viewer.save.menu().addMenu("The list of objects")
        for title, act in export_choices(context.files, self.objects.table):
            exports.addAction(title, act)
        self._connect()
        self._arrange()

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
        self.look_alikes.features_changed.connect(self._offer_look_alikes)
        panels = self.context.panels
        panels.changed.connect(self._arrange)
        panels.opened.connect(self._follow_panel)
        self.tabs.currentChanged.connect(self._follow_tab)
        self.context.notes.changed.connect(self._mark_notes)
        self.jump.returnPressed.connect(self._jump)
        self.workspace.confidence_changed.connect(self._follow_threshold)

        keys = {
            "T": bar.gt.trigger,
            "P": bar.predictions.trigger,
            "L": bar.labels.trigger,
            "G": self.grid.click,
            "F": lambda: None if self.grid.isChecked() else panels.toggle(Panel.IMAGE_ALONE),
            "B": self.review.toggle_drawing,
            ",": lambda: player.step(-1),
            ".": lambda: player.step(1),
            "E": lambda: player.seek_error(1),
            "Shift+E": lambda: player.seek_error(-1),
            "N": lambda: self._step_to_event(1),
            "Shift+N": lambda: self._step_to_event(-1),
            "I": lambda: player.mark(0),
            "O": lambda: player.mark(1),
            "Ctrl+G": self._ask_for_name,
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

    def _arrange(self) -> None:
        """Show the parts that the grid button and the open panels ask for."""
        panels, is_grid = self.context.panels, self.grid.isChecked()
        for each in (self.viewer, self._viewer_tools, self.objects, self.side_toggle):
            each.setHidden(is_grid)
        self.tabs.tabBar().setHidden(is_grid)
        self._under_grid.setVisible(is_grid and self.workspace.run is not None)
        self._size_action.setVisible(is_grid)
        if is_grid:
            panels.set_open(Panel.IMAGE_ALONE, False)
        self.side.setVisible(is_grid or panels.shows(Panel.SIDE))
        self._toolbar.setHidden(panels.is_open(Panel.IMAGE_ALONE))
        is_reviewing = panels.is_open(Panel.REVIEW) and self.workspace.run is not None
        with QSignalBlocker(self.tabs):
            if is_reviewing and not is_grid:
                self.tabs.setCurrentWidget(self.review)
            elif is_grid or self.tabs.currentWidget() is self.review:
                self.tabs.setCurrentIndex(0)
        for key in self._stepping_keys:
            key.setEnabled(not is_grid)
        self.strip.set_tile_width(self.size_slider.value() if is_grid else _STRIP_TILE)
        self.first_focus = self.strip if is_grid else self.viewer.canvas
        if self.isVisible():
            self.first_focus.setFocus()

    def _follow_panel(self, panel: Panel) -> None:
        if panel is Panel.REVIEW and self.isVisible() and not self.grid.isChecked():
            self.context.panels.set_open(Panel.SIDE)
        elif panel is Panel.IMAGE_ALONE:
            self.workspace.said.emit("Press F or Esc to show the panels again")

    def _listed_images(self) -> Ints:
        """Return the images of the thumbnails, or all frames of their videos."""
        if not (tiles := self.strip.tiles):
            return np.empty(0, np.intp)
        return np.flatnonzero(Subset.covering(tiles.result.dataset.images, tiles.images).kept)

    def _follow_tab(self) -> None:
        self.context.panels.set_open(Panel.REVIEW, self.tabs.currentWidget() is self.review)

    def _offer_look_alikes(self, has_features: bool) -> None:
        self.tabs.setTabVisible(self.tabs.indexOf(self.look_alikes), has_features)
        if has_features:
            self.context.panels.set_open(Panel.SIDE)
            self.tabs.setCurrentWidget(self.look_alikes)

    def _ask_for_name(self) -> None:
        self.context.panels.set_open(Panel.IMAGE_ALONE, False)
        self.context.panels.set_open(Panel.SIDE)
        self.tabs.setCurrentIndex(0)
        self.jump.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _remember(self) -> Action:
        """Return a function that selects the present thumbnails and object again."""
        restore_tiles, tiles = self.strip.remember(), self.strip.tiles
        image, mark_id = self.viewer.image, self.viewer.wanted_mark

        def restore() -> None:
            restore_tiles()
            if self.strip.tiles is tiles and image != NONE:
                self.viewer.show_image(image, mark_id)

        return restore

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
        if (result := self.workspace.result) is None:
            return
        has_image = result.dataset.image_files.present
        self.with_image.setVisible(bool(has_image.any() and not has_image.all()))
        self.with_image.setChecked(self.with_image.isVisible())
        usual, worst, confident = self.orders.actions()
        worst.setVisible(bool(result.metrics))
        confident.setVisible(bool(result.metrics) and CONFIDENCE in result.outcome_table.measures)
        if not self.orders.checkedAction().isVisible():
            usual.setChecked(True)
        self.tabs.setTabVisible(self.tabs.indexOf(self.review), self.workspace.run is not None)
        self.viewer.clear()

    def arrive(self, place: Place) -> None:
        self._queue, self.viewer.steps_frames = place.queue, place.queue is None
        self._replays = place.replays
        self.leave_queue.setVisible(place.queue is not None)
        self._list_tools.setVisible(place.queue is None)
        if place.queue:
            self._lane.cancel()
            self._filters = None
            if self.grid.isChecked():
                self.grid.click()
            self.viewer.emphasise(NONE)
            self.tabs.setTabText(0, "Examples")
            self.strip.set_tiles(place.queue)
            self.strip.choose(place.position)
        elif self._filters != self._current_filters():
            is_same_query = self._filters is not None and self._filters.query == place.query
            self._select(place.image, place.mark_id, stay=is_same_query and place.image == NONE)
        elif place.image != NONE:
            self.viewer.show_image(place.image, place.mark_id)
        self.first_focus.setFocus()

    def _current_filters(self) -> Filters:
        order = list(Order)[self.orders.actions().index(self.orders.checkedAction())]
        return Filters(
            self.navigator.selection,
            self.workspace.min_confidence,
            self.with_image.isChecked(),
            order,
        )

    def _select(self, image: int = NONE, mark_id: int = NONE, *, stay: bool = False) -> None:
        """Filter the thumbnails, then show `image` or the first one. `stay` keeps the view."""
        evaluation, result = self.workspace.evaluation, self.workspace.result
        if result is None:
            return
        self._filters = filters = self._current_filters()

        def work() -> Tiles:
            counted = evaluation and evaluation.counting(filters.query, filters.min_confidence)
            return select_images(result, counted or result, filters)

        def show(tiles: Tiles) -> None:
            labels = filters.query.codes(CLASS)
            self.viewer.emphasise(labels[0] if len(labels) == 1 else NONE)
            self.summary.setText(tiles.summary)
            self.tabs.setTabText(0, "Videos" if result.dataset.images.is_video else "Images")
            self.strip.set_tiles(tiles, "Nothing matches the selection.")
            if stay and self.viewer.frame:
                self._follow_frame()
            elif image != NONE:
                self.viewer.show_image(image, mark_id)
            elif len(tiles):
                self.strip.choose(0)
            else:
                self.viewer.clear("No image matches the selection.")

        self._lane.submit(work, show)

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
        result, text = self.workspace.result, self.jump.text()
        if result is None or not text.strip():
            return

        def found(image: int | None) -> None:
            if image is None:
                self.workspace.said.emit(f"No image has the name or index {text.strip()}")
            else:
                self._go_to(image)

        self._finding.submit(lambda: result.dataset.images.find(text), found)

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
        if frame and self._replays and image == self.viewer.image:
            self._replays = False
            QTimer.singleShot(0, self, self.viewer.replay_event)

    def _mark_notes(self) -> None:
        review, frame, noted = self.context.notes.review, self.viewer.frame, set()
        if review and frame:
            notes, dataset = review.on_image(frame.scene.image), review.evaluation.dataset
            noted = {each.subject.mark_in(frame.scene, dataset) for each in notes}
        self.objects.set_noted(noted)
