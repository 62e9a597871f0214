"""The shared services that the main window passes to its pages and widgets."""

from dataclasses import dataclass

from app.files import Files
from app.navigation import Navigator
from app.notes import Notes
from app.panels import Panels
from app.workspace import Workspace


@dataclass(frozen=True)
class Context:
    """The services that the pages of one window share."""

    workspace: Workspace
    navigator: Navigator
    files: Files
    notes: Notes
    panels: Panels
