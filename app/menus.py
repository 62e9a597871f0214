"""The menu bar, which also defines the window-wide keyboard shortcuts."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QApplication, QInputDialog, QMainWindow, QMenu, QMessageBox

from app import theme
from app.context import Context
from app.demo import demo_choices
from app.exporting import export_corrections, export_report
from app.navigation import PageName, Place
from app.panels import Panel
from app.recent import recent_titles
from app.widgets.export_dialog import export_dataset
from app.widgets.header import can_show
from app.widgets.keys_dialog import KeysDialog
from app.widgets.scoring_dialog import ask_scoring_options
from app.workspace import Workspace
from ilsvrc_core.api import (
    __version__,
    manual_folder,
)


def _add(
    menu: QMenu, text: str, act: Callable[[], object], keys: str | QKeySequence.StandardKey = ""
) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: act())
    return action


def build_menus(window: QMainWindow, context: Context) -> None:
    """Fill the menu bar. Actions that need predictions are enabled only while some are open."""
    needs_run = _file_menu(window, context)
    _go_menu(window, context)
    needs_run += _review_menu(window, context)
    _view_menu(window, context)
    menu = window.menuBar().addMenu("&Help")
    _add(menu, "&Keyboard shortcuts", lambda: KeysDialog(window).open(), "F1")
    if manual := manual_folder():

        def open_manual() -> None:
            context.workspace.said.emit(f"The manual is in {manual}")
            QDesktopServices.openUrl(QUrl.fromLocalFile(manual))

        _add(menu, "&Manual", open_manual)
    about = (
        f"ILSVRC Inspector {__version__}\n\nValidates, scores and inspects computer-vision "
        "predictions. It never uses the network.\n\nMIT licence. It uses Qt under the LGPL 3, and "
        "the Inter typeface."
    )
    _add(menu, "&About", lambda: _show_message(window, "About ILSVRC Inspector", about))

    def enable() -> None:
        for action in needs_run:
            action.setEnabled(context.workspace.run is not None)

    blocker = _ShortcutBlocker(window)
    for each in window.menuBar().findChildren(QMenu):
        each.installEventFilter(blocker)
    context.workspace.changed.connect(enable)
    enable()


class _ShortcutBlocker(QObject):
    """An event filter that disables a page's one-letter shortcuts while a menu is open."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return False


def _file_menu(window: QMainWindow, context: Context) -> list[QAction]:
    menu, files, workspace = window.menuBar().addMenu("&File"), context.files, context.workspace
    # The systems' dialogs choose either files or a folder.
    opening = menu.addMenu("&Open")
    _add(opening, "&Files…", files.open_any, "Ctrl+O")
    _add(opening, "Fol&der…", partial(files.open_any, folder=True), "Ctrl+D")
    _add(opening, "A &table as the dataset…", files.open_table_as_dataset)
    _fill_add_menu(menu.addMenu("&Add"), window, context)
    recent = menu.addMenu("Open re&cent")

    def fill_recent() -> None:
        recent.clear()
        requests = workspace.settings.recent
        for request, title in zip(requests, recent_titles(requests), strict=True):
            _add(recent, title, partial(workspace.open, request))

    recent.aboutToShow.connect(fill_recent)
    demos = menu.addMenu("&Try the demo")
    for title, act in demo_choices(workspace):
        _add(demos, title, act)
    menu.addSeparator()
    needs_run = [
        _add(menu, "Scoring o&ptions…", lambda: ask_scoring_options(window, workspace)),
        _add(menu, "Re&load", workspace.reload, "Ctrl+R"),
        menu.addSeparator(),
        _add(menu, "&Export report…", lambda: export_report(context), "Ctrl+E"),
    ]
    _add(menu, "Export &dataset…", partial(export_dataset, window, context))
    menu.addSeparator()
    _add(menu, "&Quit", window.close, "Ctrl+Q")
    return needs_run


def _fill_add_menu(menu: QMenu, window: QMainWindow, context: Context) -> None:
    """Offer what can be added. A list or a CSV does not show its role, so each has an item."""
    files, workspace = context.files, context.workspace
    choose = files.choose_companion
    _add(menu, "&Runs, images or annotations…", files.add_any, "Ctrl+Shift+O")
    _add(menu, "A &folder of them…", partial(files.add_any, folder=True))
    menu.addSeparator()
    for_any = [
        _add(menu, "Your o&wn slices…", partial(choose, "slices")),
        _add(menu, "&List of images to score…", partial(choose, "only")),
        _add(menu, "Image f&eatures…", partial(_ask_features, context)),
    ]
    for_labels = [
        _add(menu, "Image &names for the rows…", partial(choose, "names")),
        _add(menu, "&Scores for the labels…", partial(choose, "scores")),
    ]
    for_masks = [
        _add(menu, "&Class list for masks…", partial(choose, "classes")),
        _add(menu, "I&gnored mask value…", partial(_ask_ignored_value, window, workspace)),
    ]

    def show_what_applies() -> None:
        task = workspace.evaluation.task if workspace.evaluation else None
        for actions, applies in (
            (for_any, task is not None),
            (for_labels, task in ("cls", "loc")),
            # Masks may not open at all without these.
            (for_masks, task in ("parsing", None)),
        ):
            for each in actions:
                each.setVisible(applies)

    workspace.changed.connect(show_what_applies)
    show_what_applies()


def _ask_features(context: Context) -> None:
    kinds = "Features (*.npy *.gz *.zip *.txt);;All files (*)"
    if paths := context.files.ask_files("Choose image features, to find look-alikes", kinds):
        if context.navigator.place.page is not PageName.INSPECT:
            context.navigator.go(Place(PageName.INSPECT))
        context.workspace.features_chosen.emit(paths[0])


def _ask_ignored_value(window: QMainWindow, workspace: Workspace) -> None:
    prompt = (
        "The ground-truth value or class that is not scored, such as 0.\n"
        'Enter "none" to score every pixel, or nothing to follow the dataset.'
    )
    text, is_given = QInputDialog.getText(
        window, "Ignored mask value", prompt, text=workspace.request.ignore or ""
    )
    if is_given:
        workspace.change(ignore=text.strip() or None)


def _go_menu(window: QMainWindow, context: Context) -> None:
    menu, navigator = window.menuBar().addMenu("&Go"), context.navigator
    _add(menu, "&Back", lambda: navigator.step(-1), "Alt+Left")
    _add(menu, "&Forward", lambda: navigator.step(1), "Alt+Right")
    menu.addSeparator()
    # Overview has the last number, so that the other pages keep their documented keys.
    by_key = sorted(PageName, key=lambda page: page is PageName.OVERVIEW)
    pages = [
        _add(menu, page.value, partial(navigator.go, Place(page)), f"Ctrl+{by_key.index(page) + 1}")
        for page in PageName
    ]
    menu.addSeparator()
    _add(menu, "&Cancel work", partial(_escape, context), "Esc")

    def enable() -> None:
        for page, action in zip(PageName, pages, strict=True):
            action.setEnabled(can_show(context.workspace, page))

    context.workspace.changed.connect(enable)
    enable()


def _review_menu(window: QMainWindow, context: Context) -> list[QAction]:
    menu, notes = window.menuBar().addMenu("&Review"), context.notes

    def export() -> None:
        if evaluation := context.workspace.evaluation:
            context.files.save(
                "Export notes",
                "review-notes.json",
                partial(notes.notebook.export, evaluation.dataset),
            )

    def merge() -> None:
        if paths := context.files.ask_files("Merge teammates' notes", "Review notes (*.json)"):
            notes.merge(paths)

    return [
        _add(menu, "&Undo tag or correction", notes.undo),
        _add(menu, "Export the corrected &dataset…", partial(export_dataset, window, context)),
        _add(menu, "Export &corrections…", partial(export_corrections, context)),
        _add(menu, "&Export notes…", export),
        _add(menu, "&Merge teammates' notes…", merge),
        _add(menu, "Assign &older notes to this dataset…", notes.ask_again),
    ]


def _escape(context: Context) -> None:
    """Close the open pop-up, or bring back the panels, or else cancel the running jobs.

    The menu's Esc shortcut takes the key first, so a completion list cannot close itself.
    """
    if popup := QApplication.activePopupWidget():
        popup.close()
    elif context.panels.is_open(Panel.IMAGE_ALONE):
        context.panels.toggle(Panel.IMAGE_ALONE)
    else:
        context.workspace.jobs.cancel()


def _view_menu(window: QMainWindow, context: Context) -> None:
    menu, settings = window.menuBar().addMenu("&View"), context.workspace.settings
    for panel, title, keys in (
        (Panel.FILTER, "&Filter panel", "Ctrl+L"),
        (Panel.SIDE, "S&ide panel", "Ctrl+B"),
        (Panel.LANES, "&Timeline lanes", "Ctrl+T"),
    ):
        context.panels.switch(panel, menu.addAction(title)).setShortcut(QKeySequence(keys))
    menu.addSeparator()
    group = QActionGroup(menu)

    def choose(name: str) -> None:
        settings.theme = name
        theme.apply_theme(window, name)

    for name in theme.THEMES:
        action = group.addAction(_add(menu, f"&{name.capitalize()} theme", partial(choose, name)))
        action.setCheckable(True)
        action.setChecked(name == settings.theme)


def _show_message(window: QMainWindow, title: str, text: str) -> None:
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
