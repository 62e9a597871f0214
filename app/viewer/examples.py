"""The gallery of examples: exactly the items that a count in a table or chart includes."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QWidget

from app.context import Context
from app.navigation import PageName, Place
from app.panels import Panel
from app.tiles import Tile, Tiles
from app.viewer.clips import save_event_clip
from app.viewer.event_pair import EventPair
from app.viewer.gallery import Gallery
from app.viewer.reviewer import ReviewBar, Reviewer, selected_in
from app.widgets.basics import (
    add_control,
    add_toggle,
    button,
    column,
    label,
    menu_tool,
    row,
    set_state,
    tool,
)
from app.widgets.selection_export import add_selection_exports
from ilsvrc_core.api import (
    CONFIDENCE,
    COST,
    IOU,
    NONE,
    Ints,
    OutcomeTable,
    Query,
    Result,
    Scene,
    counted,
    save_items_csv,
    save_items_images,
    when,
)

_MOST_IMAGES = 500
_HINT = "Select an example to see the reason for its outcome. Enter opens it."
_ORDERS: dict[str, tuple[str, bool] | None] = {
    "Highest cost first": (COST, True),
    "Most confident first": (CONFIDENCE, True),
    "Least confident first": (CONFIDENCE, False),
    "Highest IoU first": (IOU, True),
    "Lowest IoU first": (IOU, False),
    "In file order": None,
}


class Examples(QWidget):
    """A sortable gallery of the outcome table's items that match a query.

    The user can review the items, open them on the Inspect page and export them.
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, jobs = context, context.workspace.jobs
        self._selecting, self._explaining = jobs.lane(), jobs.lane()
        self._source: tuple[Result, OutcomeTable, Query] | None = None
        self.items: Ints = np.empty(0, np.intp)
        self.count = label("", "subtitle", wrap=True)
        self.gallery = Gallery(context, "Examples")
        self.size_slider = self.gallery.size_slider()
        self.more = menu_tool("more", "Sort, view and export the examples")
        menu, self.orders = self.more.menu(), QActionGroup(self)
        for title in _ORDERS:
            self.orders.addAction(add_toggle(menu, title, self._select))
        menu.addSeparator()
        self.whole = add_toggle(
            menu, "Whole images", lambda: self.gallery.set_cropped(not self.whole.isChecked())
        )
        self.with_image_first = add_toggle(menu, "With an image first", self._select, checked=True)
        add_control(menu, "Size", self.size_slider)
        menu.addSeparator()
        self.export = menu.addMenu("Export")
        self.export.addAction("As CSV…", self._save_csv)
        self.export.addAction(f"The first {_MOST_IMAGES} as images…", self._save_images)
        add_selection_exports(self.export, self, context, self._images)
        self.wide = tool("grid", "Give the gallery the full width (G)", checkable=True)
        self.start_review = context.panels.switch(Panel.REVIEW, button("Review"))
        self.start_review.setToolTip("Tag the examples, or correct their ground truth")
        self.reason = label(wrap=True)
        self.reason.setMinimumHeight(36)
        self.inspect = button("Inspect", lambda: self._open(self.gallery.current), "key")
        self.watch = button(
            "Watch", lambda: self._open(self.gallery.current, replays=True), "primary"
        )
        self.pair = EventPair(jobs.lane())
        self.clip = button("Save clip…", self._save_clip)
        self.clip.setToolTip("Save the seconds around this identity switch or fragmentation")
        self._show_pair(None)
        targets = partial(selected_in, self.gallery)
        self.reviewer = Reviewer(context, self, targets, self._move_on, self.gallery.remember)
        self.review = ReviewBar(context, self.reviewer)
        self.setLayout(
            column(
                row((self.count, 1), self.start_review, self.wide, self.more, spacing=4),
                (self.gallery, 1),
                (self.pair, 1),
                row((self.reason, 1), self.clip, self.watch, self.inspect, spacing=4),
                self.review,
                spacing=6,
            )
        )
        self.start_review.clicked.connect(self._start_reviewing)
        self.gallery.chosen.connect(self._explain)
        self.gallery.opened.connect(self._open)
        context.navigator.moved.connect(self._follow_queue)

    def _start_reviewing(self) -> None:
        self.gallery.setFocus()
        if self.gallery.current == NONE:
            self.gallery.choose(0)

    def step(self, by: int) -> None:
        """Select the next example, or for -1 the previous one."""
        self.gallery.choose(self.gallery.current + by)

    def _show_pair(self, tile: Tile | None) -> None:
        """Show the frames before and after a tile's identity event, or hide them without one."""
        tiles, event = self.gallery.tiles, tile and tile.event
        self.pair.setVisible(event is not None)
        self.clip.setVisible(event is not None)
        self.watch.setVisible(event is not None)
        self.inspect.setVisible(tile is not None and event is None)
        if tiles and event:
            self.pair.show_event(tiles.result, event, tiles.min_confidence)
        else:
            self.pair.clear()

    def _save_clip(self) -> None:
        tiles = self.gallery.tiles
        if tiles and (event := tiles.tile(self.gallery.current).event):
            save_event_clip(self._context, tiles.result, event, tiles.min_confidence)

    def _follow_queue(self, place: Place) -> None:
        """On a return from the Inspect page, select the example that was last viewed there."""
        left = self._context.navigator.left
        if left.queue and left.queue is self.gallery.tiles and place.queue is None:
            self.gallery.choose(left.position)

    def _move_on(self) -> None:
        self.gallery.setFocus()
        self.gallery.choose(max(self.gallery.selected) + 1)

    def clear(self, placeholder: str = "") -> None:
        """Remove the items, cancel any background work on them, and show the placeholder."""
        self._selecting.cancel()
        self._explaining.cancel()
        self._source, self.items = None, np.empty(0, np.intp)
        self.gallery.clear(placeholder)
        self._show_pair(None)
        for text in (self.count, self.reason):
            text.clear()
        self.export.setEnabled(False)

    def show_examples(self, result: Result, outcome_table: OutcomeTable, wanted: Query) -> None:
        """Find the outcome table's items that match `wanted` in the background, and show them."""
        if self._source == (result, outcome_table, wanted):
            return
        if self._source is None or self._source[1] is not outcome_table:
            for action, order in zip(self.orders.actions(), _ORDERS.values(), strict=True):
                action.setVisible(order is None or order[0] in outcome_table.measures)
            if not ((chosen := self.orders.checkedAction()) and chosen.isVisible()):
                next(each for each in self.orders.actions() if each.isVisible()).setChecked(True)
        self._source = result, outcome_table, wanted
        self.with_image_first.setVisible(not result.dataset.image_files.present.all())
        self.whole.setVisible(len(outcome_table) > 0 and outcome_table.box(0) is not None)
        self._select()

    def _select(self) -> None:
        if self._source is None:
            return
        result, outcome_table, wanted = self._source
        order = list(_ORDERS.values())[self.orders.actions().index(self.orders.checkedAction())]
        with_image_first = self.with_image_first.isChecked()

        def work() -> tuple[Ints, Tiles]:
            items: Ints = outcome_table.select(wanted).astype(np.int32)
            if order:
                items = outcome_table.ordered(items, order[0], falling=order[1])
            if with_image_first:
                items = items[result.dataset.image_files.first(outcome_table.image[items])]
            return items, Tiles.of_items(result, outcome_table, items)

        def show(selected: tuple[Ints, Tiles]) -> None:
            self.items, tiles = selected
            self._explaining.cancel()
            joined = when(len(tiles) < len(self.items), f" in {counted(len(tiles), 'tile')}")
            self.count.setText(tiles.summary + joined)
            self.gallery.set_tiles(tiles, "No examples match the selection.")
            self.export.setEnabled(len(self.items) > 0)
            self.reason.setText(when(len(self.items), _HINT))
            set_state(self.reason, "hint")
            self._show_pair(None)
            if len(self.items) and outcome_table.is_event[self.items].all():
                self.gallery.choose(0)

        self._selecting.submit(work, show)

    def _explain(self, place: int) -> None:
        if (tiles := self.gallery.tiles) is None:
            return
        tile, selected = tiles.tile(place), len(self.gallery.selected)
        lead = when(selected > 1, f"{selected:,} selected · ") + f"{place + 1:,} of {len(tiles):,}"

        def show(scene: Scene) -> None:
            set_state(self.reason, "")
            reason = mark.reason if (mark := scene.mark(tile.mark_id)) else scene.note
            self.reason.setText(
                f"{lead} · {tiles.result.dataset.images.title(tile.image)}\n{reason}"
            )

        self._show_pair(tile)
        self._explaining.submit(lambda: tiles.result.scene(tile.image, tiles.min_confidence), show)

    def _open(self, place: int, *, replays: bool = False) -> None:
        if (tiles := self.gallery.tiles) and place != NONE:
            # The confidence threshold may have changed since these items were counted, and
            # could hide the object that is being opened.
            self._context.workspace.set_min_confidence(tiles.min_confidence)
            self._context.navigator.go(
                Place(PageName.INSPECT, queue=tiles, position=place, replays=replays)
            )

    def _images(self) -> Ints:
        return self._source[1].image[self.items] if self._source else self.items

    def _save_csv(self) -> None:
        if self._source:
            (result, outcome_table, _), items = self._source, self.items
            self._context.files.save(
                "Export the examples",
                "examples.csv",
                lambda path: save_items_csv(result, outcome_table, items, path),
            )

    def _save_images(self) -> None:
        files = self._context.files
        if self._source and (folders := files.ask_folder("Choose a folder for the images")):
            (result, outcome_table, _), items = self._source, self.items[:_MOST_IMAGES]

            def write(folder: Path) -> None:
                save_items_images(result, outcome_table, items, folder)

            files.write(folders[0], write, is_folder=True)
