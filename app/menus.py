"""The menu bar, which is also where the window-wide shortcuts live."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QApplication, QMainWindow, QMenu, QMessageBox

from app import theme
from app.context import Context
from app.navigation import PageName, Place
from app.request import Request, demo_request
from app.widgets.keys_dialog import KeysDialog
from ilsvrc_core.demo import CASES
from ilsvrc_core.exports.tables import as_csv
from ilsvrc_core.support.naming import short_names
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.resources import manual_folder
from ilsvrc_core.support.wording import when
from ilsvrc_core.version import __version__
from ilsvrc_core.workflows.corrections import correction_table, corrections_for, latest_corrections


def _add(
    menu: QMenu, text: str, act: Callable[[], object], keys: str | QKeySequence.StandardKey = ""
) -> QAction:
    action = menu.addAction(text)
    action.setShortcut(QKeySequence(keys))
    action.triggered.connect(lambda: act())
    return action


def recent_titles(requests: Sequence[Request]) -> list[str]:
    """Titles for a menu or buttons, with folders where different files share a name."""
    shown = [[*each.prediction_paths[:1], *filter(None, [each.dataset_root])] for each in requests]
    paths = [path for pair in shown for path in pair]
    name_of = dict(zip(paths, short_names(paths), strict=True))
    titles = []
    for request, pair in zip(requests, shown, strict=True):
        more = when(
            len(request.prediction_paths) > 1, f" and {len(request.prediction_paths) - 1} more"
        )
        # A single & would mark a shortcut.
        title = f"{more}  ·  ".join(name_of[path] for path in pair).replace("&", "&&")
        titles.append(when(request.is_demo, "Demo: ") + title)
    return titles


def export_report(context: Context) -> None:
    """Ask where to save the HTML report on the open entries, and write it there."""
    runs, notes = context.workspace.runs, context.notes.all
    if runs is None:
        return

    def write(path: Path) -> None:
        from ilsvrc_core.exports.report import save_report

        save_report(runs.paths, runs.evaluation, lambda _: notes, path)

    context.files.save("Export the report", f"{runs.paths[0].stem}-report.html", write)


def export_corrections(context: Context) -> None:
    """Ask where to save the corrections to the truth as CSV, and write them there."""
    evaluation, notes = context.workspace.evaluation, context.notes.all
    if evaluation and evaluation.metrics and latest_corrections(evaluation, notes):

        def write(path: Path) -> None:
            table = correction_table(evaluation, corrections_for(evaluation, notes))
            write_text(path, as_csv(table))

        context.files.save("Export the corrections", "corrections.csv", write)
    else:
        context.workspace.said.emit("There are no corrections to export")


def build_menus(window: QMainWindow, context: Context) -> None:
    """Fill the menu bar. Actions that need an entry are enabled while one is open."""
    needs_run = [
        *_file_menu(window, context),
        *_go_menu(window, context),
        *_review_menu(window, context),
    ]
    _view_menu(window, context)
    menu = window.menuBar().addMenu("&Help")
    _add(menu, "&Keyboard shortcuts", lambda: KeysDialog(window).open(), "F1")
    if manual := manual_folder():

        def open_manual() -> None:
            context.workspace.said.emit(f"The manual is in {manual}")
            QDesktopServices.openUrl(QUrl.fromLocalFile(manual))

        _add(menu, "&Manual", open_manual)
    about = (
        f"ILSVRC Inspector {__version__}\n\nValidates, scores and inspects entries to the ImageNet "
        "challenges. It never uses the network.\n\nMIT licence. It uses Qt under the LGPL 3, and "
        "the Inter typeface."
    )
    _add(menu, "&About", lambda: _tell(window, "About ILSVRC Inspector", about))

    def enable() -> None:
        for action in needs_run:
            action.setEnabled(context.workspace.run is not None)

    keeper = _LettersStayInMenus(window)
    for each in window.menuBar().findChildren(QMenu):
        each.installEventFilter(keeper)
    context.workspace.changed.connect(enable)
    enable()


class _LettersStayInMenus(QObject):
    """Without this, a page's one-letter keys would act behind an open menu."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride:
            event.accept()
            return True
        return False


def _file_menu(window: QMainWindow, context: Context) -> list[QAction]:
    menu, files, workspace = window.menuBar().addMenu("&File"), context.files, context.workspace
    _add(menu, "Open &devkit folder…", lambda: files.choose("devkit", folder=True), "Ctrl+D")
    _add(menu, "Open devkit a&rchive or annotations…", lambda: files.choose("devkit"))
    _add(menu, "&Open submission…", lambda: files.choose("submission"), "Ctrl+O")
    _add(menu, "Open folder of &masks…", lambda: files.choose("submission", folder=True))
    recent = menu.addMenu("Open re&cent")

    def fill_recent() -> None:
        recent.clear()
        requests = workspace.settings.recent
        for request, title in zip(requests, recent_titles(requests), strict=True):
            _add(recent, title, partial(workspace.open, request))

    recent.aboutToShow.connect(fill_recent)
    demos = menu.addMenu("&Try the demo")
    for case in CASES:
        _add(demos, case.title, partial(workspace.open, partial(demo_request, case)))
    menu.addSeparator()
    _add(menu, "Add &folder of images or XML…", lambda: files.choose("data", folder=True))
    _add(menu, "Add archive of &images or XML…", lambda: files.choose("data"))
    needs_run = [
        _add(menu, "&Add entry to compare…", lambda: files.choose("entry"), "Ctrl+Shift+O"),
        _add(menu, "Add folder of chec&kpoints…", lambda: files.choose("entry", folder=True)),
        _add(menu, "Add your o&wn slices…", lambda: files.choose_companion("slices")),
        _add(menu, "Give the rows' image &names…", lambda: files.choose_companion("names")),
        _add(menu, "Give the labels' &scores…", lambda: files.choose_companion("scores")),
        _add(menu, "Score onl&y listed images…", lambda: files.choose_companion("only")),
        _add(menu, "Choose the col&umns again…", workspace.ask_about_columns_again),
        _add(menu, "Re&load", workspace.reload, "Ctrl+R"),
        menu.addSeparator(),
        _add(menu, "&Export report…", lambda: export_report(context), "Ctrl+E"),
    ]
    menu.addSeparator()
    _add(menu, "&Quit", window.close, "Ctrl+Q")
    return needs_run


def _go_menu(window: QMainWindow, context: Context) -> list[QAction]:
    menu, navigator = window.menuBar().addMenu("&Go"), context.navigator
    _add(menu, "&Back", lambda: navigator.step(-1), "Alt+Left")
    _add(menu, "&Forward", lambda: navigator.step(1), "Alt+Right")
    menu.addSeparator()
    pages = [
        _add(menu, page.value, partial(navigator.go, Place(page)), f"Ctrl+{number}")
        for number, page in enumerate(PageName, 1)
    ]
    menu.addSeparator()
    _add(menu, "&Cancel work", partial(_escape, context), "Esc")
    return pages[1:]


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
        _add(menu, "Export &corrections…", partial(export_corrections, context)),
        _add(menu, "&Export notes…", export),
        _add(menu, "&Merge teammates' notes…", merge),
        _add(menu, "Claim &older notes…", notes.ask_again),
    ]


def _escape(context: Context) -> None:
    """The menu's shortcut would otherwise keep the key from an open list of completions."""
    if popup := QApplication.activePopupWidget():
        popup.close()
    else:
        context.workspace.jobs.cancel()


def _view_menu(window: QMainWindow, context: Context) -> None:
    menu, settings = window.menuBar().addMenu("&View"), context.workspace.settings
    group = QActionGroup(menu)

    def choose(name: str) -> None:
        settings.theme = name
        theme.apply_theme(window, name)

    for name in theme.THEMES:
        action = group.addAction(_add(menu, f"&{name.capitalize()} theme", partial(choose, name)))
        action.setCheckable(True)
        action.setChecked(name == settings.theme)


def _tell(window: QMainWindow, title: str, text: str) -> None:
    box = QMessageBox(QMessageBox.Icon.NoIcon, title, text, parent=window)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()
