"""Where the user is, with back and forward."""

from dataclasses import dataclass, field
from enum import Enum

from PySide6.QtCore import QObject, Signal

from ilsvrc_core.model.ledger import Query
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
    """None leaves the page's filters as they are."""
    image: int = NONE
    mark_id: int = field(default=NONE, compare=False)
    """The `Mark.mark_id` of the mark to select in that image."""


class Navigator(QObject):
    """The history of places. `moved` carries each place that is to be shown."""

    moved = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._places = [Place(PageName.START)]
        self._at = 0

    @property
    def place(self) -> Place:
        """Where the user is now."""
        return self._places[self._at]

    def go(self, place: Place) -> None:
        """Show a place. A new one replaces whatever lay ahead in the history."""
        if place != self.place:
            self._places[self._at + 1 :] = [place]
            self._at += 1
        self.moved.emit(place)

    def amend(self, place: Place) -> None:
        """Record how the page has changed, so that coming back restores it."""
        if place.page is self.place.page:
            self._places[self._at] = place

    def restart(self, place: Place) -> None:
        """Forget the history, whose images and classes were those of another submission."""
        self._places, self._at = [place], 0
        self.moved.emit(self.place)

    def can_step(self, step: int) -> bool:
        """Whether the history goes so far back (-1) or forward (1)."""
        return 0 <= self._at + step < len(self._places)

    def step(self, step: int) -> None:
        """Go back (-1) or forward (1), if the history allows."""
        if self.can_step(step):
            self._at += step
            self.moved.emit(self.place)
