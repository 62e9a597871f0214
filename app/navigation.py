"""The current page and selection, with a back and forward history."""

from dataclasses import dataclass, field, replace
from enum import Enum

from PySide6.QtCore import QObject, Signal

from app.tiles import Tiles
from ilsvrc_core.api import EVERYTHING, NONE, Query


class PageName(Enum):
    """The pages in header order. The values are display titles, and `--page` uses the names."""

    START = "Start"
    OVERVIEW = "Overview"
    CHECK = "Check"
    SCORES = "Scores"
    INSPECT = "Inspect"
    FAILURES = "Failures"
    COMPARE = "Compare"


@dataclass(frozen=True)
class Place:
    """One item of the navigation history: a page and what it shows."""

    page: PageName
    query: Query | None = None
    """The selection (filter) that all pages share. None keeps the current selection."""
    image: int = NONE
    mark_id: int = field(default=NONE, compare=False)
    """The `Mark.mark_id` of the object to select in the image, or NONE."""
    queue: Tiles | None = None
    """The examples to step through, instead of the images that match the selection."""
    position: int = 0
    """The index of the current example in `queue`."""
    insight: str = field(default="", compare=False)
    """The words of the insight whose examples are selected."""
    replays: bool = field(default=False, compare=False)
    """Whether the example, an identity switch or a fragmentation, starts to play."""


class Navigator(QObject):
    """The navigation history. It emits `moved` with each `Place` that should be shown."""

    moved = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._places = [Place(PageName.START)]
        self._index = 0
        self.left = self.place
        """The place that was shown before the latest move."""

    @property
    def place(self) -> Place:
        """The place that is currently shown."""
        return self._places[self._index]

    @property
    def selection(self) -> Query:
        """The current selection (filter), which is kept from page to page."""
        return self.place.query or EVERYTHING

    def select(self, selection: Query) -> None:
        """Change the selection and stay on the current page."""
        self.go(Place(self.place.page, selection))

    def go(self, place: Place) -> None:
        """Show a place. If it is not the current place, it replaces the forward history."""
        place = replace(place, query=place.query or self.selection)
        self.left = self.place
        if place != self.place:
            self._places[self._index + 1 :] = [place]
            self._index += 1
        self.moved.emit(place)

    def amend(self, place: Place) -> None:
        """Update the current history item, so that going back to it restores the page's state."""
        if place.page is self.place.page:
            self._places[self._index] = replace(place, query=place.query or self.selection)

    def restart(self, place: Place) -> None:
        """Clear the history, which refers to the previous predictions, and show `place`."""
        self._places, self._index = [replace(place, query=place.query or EVERYTHING)], 0
        self.left = self.place
        self.moved.emit(self.place)

    def can_step(self, step: int) -> bool:
        """Return whether it is possible to go back (-1) or forward (1)."""
        return 0 <= self._index + step < len(self._places)

    def step(self, step: int) -> None:
        """Go back (-1) or forward (1), if the history allows."""
        if self.can_step(step):
            self.left = self.place
            self._index += step
            self.moved.emit(self.place)
