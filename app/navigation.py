"""Where the user is, with back and forward."""

from dataclasses import dataclass, field, replace
from enum import Enum

from PySide6.QtCore import QObject, Signal

from app.tiles import Tiles
from ilsvrc_core.analysis.outcome_table import EVERYTHING, Query
from ilsvrc_core.support.arrays import NONE


class PageName(Enum):
    """The pages, in the header's order. Values are only shown; `--page` uses the names."""

    START = "Start"
    CHECK = "Check"
    SCORES = "Scores"
    INSPECT = "Inspect"
    FAILURES = "Failures"
    COMPARE = "Compare"


@dataclass(frozen=True)
class Place:
    """A page, and what it shows."""

    page: PageName
    query: Query | None = None
    """The selection that the pages share. None keeps it as it is."""
    image: int = NONE
    mark_id: int = field(default=NONE, compare=False)
    """The `Mark.mark_id` of the mark to select in that image."""
    queue: Tiles | None = None
    """The examples to step through, in place of the images that fit the selection."""
    position: int = 0
    """In the queue."""


class Navigator(QObject):
    """The history of places. `moved` carries each place that is to be shown."""

    moved = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._places = [Place(PageName.START)]
        self._at = 0
        self.left = self.place
        """The place before the latest move."""

    @property
    def place(self) -> Place:
        """Where the user is now."""
        return self._places[self._at]

    @property
    def selection(self) -> Query:
        """The question that is being followed from page to page."""
        return self.place.query or EVERYTHING

    def select(self, selection: Query) -> None:
        """Stay on the page, with another selection."""
        self.go(Place(self.place.page, selection))

    def go(self, place: Place) -> None:
        """Show a place. A new one replaces whatever lay ahead in the history."""
        place = replace(place, query=place.query or self.selection)
        self.left = self.place
        if place != self.place:
            self._places[self._at + 1 :] = [place]
            self._at += 1
        self.moved.emit(place)

    def amend(self, place: Place) -> None:
        """Record how the page has changed, so that coming back restores it."""
        if place.page is self.place.page:
            self._places[self._at] = replace(place, query=place.query or self.selection)

    def restart(self, place: Place) -> None:
        """Forget the history, whose images and classes were those of another submission."""
        self._places, self._at = [replace(place, query=place.query or EVERYTHING)], 0
        self.left = self.place
        self.moved.emit(self.place)

    def can_step(self, step: int) -> bool:
        """Whether the history goes so far back (-1) or forward (1)."""
        return 0 <= self._at + step < len(self._places)

    def step(self, step: int) -> None:
        """Go back (-1) or forward (1), if the history allows."""
        if self.can_step(step):
            self.left = self.place
            self._at += step
            self.moved.emit(self.place)
