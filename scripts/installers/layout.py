"""The names and places that every installer uses."""

from pathlib import Path

from ilsvrc_core.version import __version__

TITLE = "ILSVRC Inspector"
PACKAGE = "ilsvrc-inspector"
RELEASE = f"{PACKAGE}-{__version__}"

CHECKOUT = Path(__file__).resolve().parents[2]
TEMPLATES = CHECKOUT / "resources" / "installers"
ICON = CHECKOUT / "resources" / "icons" / "app.png"
DIST = CHECKOUT / "dist"
