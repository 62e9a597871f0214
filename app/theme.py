"""Light and dark colours, the font and the icons."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmapCache
from PySide6.QtWidgets import QApplication, QWidget

from ilsvrc_core.api import resource

THEMES = ("system", "light", "dark")


@dataclass(frozen=True)
class Colours:
    """A theme's colours as #rrggbb, under the names that theme.qss uses."""

    window: str
    surface: str
    hover: str
    border: str
    strong_border: str
    text: str
    quiet: str
    faint: str
    accent: str
    accent_soft: str
    focus: str
    link: str
    ready: str
    ready_soft: str
    warning: str
    warning_soft: str
    error: str
    error_soft: str


LIGHT = Colours(
    window="#f3f4f7", surface="#ffffff", hover="#eef0f4", border="#e0e3e9", strong_border="#c6ccd6",
    text="#1b2029", quiet="#5d6675", faint="#a3aab6",
    accent="#3566e0", accent_soft="#e6edfd", focus="#cfdcfb", link="#2553c7",
    ready="#0b6b4f", ready_soft="#dcf5ec", warning="#7d5200", warning_soft="#fdf1d3",
    error="#b3261e", error_soft="#fde5e2",
)  # fmt: skip
DARK = Colours(
    window="#15181e", surface="#1e222a", hover="#292e38", border="#2d333e", strong_border="#434b5a",
    text="#e7eaf0", quiet="#9aa3b2", faint="#5c6574",
    accent="#4474ee", accent_soft="#25324f", focus="#31446f", link="#93b2ff",
    ready="#62dbb2", ready_soft="#173a31", warning="#f0c564", warning_soft="#3d3218",
    error="#ff9c91", error_soft="#47231f",
)  # fmt: skip

STAGE = QColor("#0f1115")
"""The background of images. Both themes share it, so that overlay colours look the same."""


def _application() -> QApplication:
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    return application


def colours() -> Colours:
    """Return the colours of the current theme."""
    return DARK if _application().property("dark") else LIGHT


def apply_theme(window: QWidget, name: str) -> None:
    """Apply the theme `name`, one of THEMES, to a window and its dialogs."""
    application = _application()
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = name == "dark" or (name == "system" and system_is_dark)
    if application.property("dark") == is_dark and window.styleSheet():
        return
    if application.property("dark") is None:
        application.setStyle("Fusion")
        application.setFont(font())
        # Our icons are bundled, and Qt would stall while it searches the desktop's.
        QIcon.setThemeSearchPaths([str(resource("icons"))])
    application.setProperty("dark", is_dark)
    chosen, role = colours(), QPalette.ColorRole
    palette = QPalette(QColor(chosen.surface), QColor(chosen.window))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.HighlightedText), chosen.text),
        ((role.Base, role.AlternateBase), chosen.surface),
        ((role.PlaceholderText,), chosen.quiet),
        ((role.Highlight,), chosen.accent_soft),
        ((role.Link,), chosen.link),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    application.setPalette(palette)
    # The cache holds disabled icons in the colours of the previous palette.
    QPixmapCache.clear()
    template = Template(resource("theme.qss").read_text("utf-8"))
    # Style the window, not the application: an application-wide style sheet restyles a page under
    # construction each time it gets a new parent.
    window.setStyleSheet(template.substitute(asdict(chosen), icons=resource("icons").as_posix()))


@cache
def _family() -> str:
    for weight in ("SemiBold", "Regular"):
        loaded = QFontDatabase.addApplicationFontFromData(
            resource(f"fonts/Inter-{weight}.otf").read_bytes()
        )
    return next(iter(QFontDatabase.applicationFontFamilies(loaded)), "Inter")


@cache
def font(pixels: int = 13, *, bold: bool = False) -> QFont:
    """Return the bundled font at a size in pixels."""
    result = QFont(_family())
    result.setPixelSize(pixels)
    result.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    return result


def icon(name: str) -> QIcon:
    """Return the bundled icon with this file name (without the suffix)."""
    return QIcon(str(resource(f"icons/{name}.svg")))
