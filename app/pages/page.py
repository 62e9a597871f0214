"""The base class of the pages."""

from PySide6.QtWidgets import QWidget

from app.context import Context
from app.navigation import Place

MARGIN = 14


class Page(QWidget):
    """One page of the window. Subclasses override `forget`, `refresh` and `arrive`."""

    obeys_filter = False
    """Whether the page shows only the selection, and so has the filter panel beside it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.context, self.workspace, self.navigator = context, context.workspace, context.navigator
        self.first_focus: QWidget = self
        self._is_stale = True

    def invalidate(self) -> None:
        """Mark the page as out of date after other data is opened. The next visit refreshes it."""
        self._is_stale = True
        self.forget()

    def visit(self, place: Place) -> None:
        """Show a place on this page, first refreshing the page if it is out of date."""
        if self._is_stale:
            self._is_stale = False
            self.refresh()
        self.arrive(place)

    def forget(self) -> None:
        """Cancel the jobs for the previously open data, and release all references to that data."""

    def refresh(self) -> None:
        """Fill the page from the data that is currently open."""

    def arrive(self, place: Place) -> None:
        """Show the selection, image or example that `place` specifies on this page."""
