"""The main window, which contains the pages."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QMouseEvent
from PySide6.QtWidgets import QMainWindow, QMessageBox, QSizePolicy, QSplitter, QStackedWidget

from app import theme
from app.context import Context
from app.files import Files
from app.menus import build_menus
from app.navigation import Navigator, PageName, Place
from app.notes import Notes
from app.pages.check import CheckPage
from app.pages.compare import ComparePage
from app.pages.failures import FailuresPage
from app.pages.inspect import InspectPage
from app.pages.overview import OverviewPage
from app.pages.page import Page
from app.pages.scores import ScoresPage
from app.pages.start import StartPage
from app.panels import Panel, Panels
from app.settings import Settings
from app.widgets.banner import Banner
from app.widgets.basics import column, dropped_paths, holding, row, shortcut
from app.widgets.filter_panel import FilterPanel
from app.widgets.focus import tab_in_layout_order
from app.widgets.header import Header
from app.widgets.inputs import leave_menu_keys
from app.widgets.progress import ProgressStrip
from app.widgets.scope_bar import ScopeBar
from app.workspace import Workspace
from ilsvrc_core.api import MEASURED, NONE, PROBABILITY, InspectorError

_MILLISECONDS_BETWEEN_PAGES = 100
_TITLE_BAR_HEIGHT = 30
_PAGES: dict[PageName, type[Page]] = {
    PageName.START: StartPage,
    PageName.OVERVIEW: OverviewPage,
    PageName.CHECK: CheckPage,
    PageName.SCORES: ScoresPage,
    PageName.INSPECT: InspectPage,
    PageName.FAILURES: FailuresPage,
    PageName.COMPARE: ComparePage,
}


class MainWindow(QMainWindow):
    """The main window: the header, the current page and the status bar for one workspace."""

    def __init__(self) -> None:
        super().__init__()
        self.settings = Settings()
        theme.apply_theme(self, self.settings.theme)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)
        self.workspace, self.navigator = Workspace(self, self.settings), Navigator(self)
        # Connect this first, so that no page looks up its previous image in the new dataset.
        self.workspace.changed.connect(self._invalidate_pages)
        self.panels = Panels(self, self.settings)
        files, notes = Files(self, self.workspace), Notes(self.workspace)
        self.context = Context(self.workspace, self.navigator, files, notes, self.panels)
        self.landing: PageName | None = None
        """The page to show after the next load. If None, the validation result decides."""
        self._shown_path: Path | None = None
        self._shown_parsed: object = None
        self._shown_task: object = None

        self._pages: dict[PageName, Page] = {}
        self._stack = QStackedWidget()
        self.header, self.banner = Header(self.context), Banner(self.workspace)
        notes.unassigned.connect(partial(self.banner.ask_about_notes, notes))
        self.scope_bar = ScopeBar(self.context)
        self.progress = ProgressStrip(self.workspace)
        self.filters = FilterPanel(self.context)
        self._top = holding(column(self.header, self.scope_bar, spacing=0))
        body = holding(row(self.filters, (self._stack, 1), spacing=0))
        self.setCentralWidget(holding(column(self._top, self.banner, (body, 1), spacing=0)))
        for key, direction in (("[", -1), ("]", 1)):
            shortcut(body, key, partial(self._step_confidence, direction))
        leave_menu_keys(self.filters)
        self.setStatusBar(self.progress)
        build_menus(self, self.context)

        self.navigator.moved.connect(self._show)
        self.panels.changed.connect(self._arrange)
        self.workspace.changed.connect(self._show_landing_page)
        self.setWindowIcon(theme.icon("app"))
        self.setAcceptDrops(True)
        self.resize(1280, 720)
        self.keeps_layout = True
        self.restoreGeometry(self.settings.layout("window"))
        self._show_landing_page()
        QTimer.singleShot(_MILLISECONDS_BETWEEN_PAGES, self, self._prebuild_pages)

    def fit_screen(self) -> None:
        """Maximise the window if the screen is too small to show its status bar otherwise."""
        if self.height() + _TITLE_BAR_HEIGHT > self.screen().availableGeometry().height():
            self.showMaximized()

    def _prebuild_pages(self) -> None:
        """Build the remaining pages one per timer tick, so that no click waits for a page."""
        if name := next((each for each in _PAGES if each not in self._pages), None):
            self.page(name).ensurePolished()
            QTimer.singleShot(_MILLISECONDS_BETWEEN_PAGES, self, self._prebuild_pages)

    def page(self, name: PageName) -> Page:
        """Return the page with this name, building it on first use so that start-up is fast."""
        if name not in self._pages:
            page = self._pages[name] = _PAGES[name](self.context)
            for splitter in page.findChildren(QSplitter):
                splitter.restoreState(self.settings.layout(splitter.objectName()))
            leave_menu_keys(page)
            self._stack.addWidget(page)
        return self._pages[name]

    def _show(self, place: Place) -> None:
        page = self.page(place.page)
        is_new = self._stack.currentWidget() is not page
        self._stack.setCurrentWidget(page)
        if place.page is not PageName.INSPECT:
            self.panels.set_open(Panel.IMAGE_ALONE, False)
        self._arrange()
        page.visit(place)
        tab_in_layout_order(self.filters, page)
        if is_new:
            page.first_focus.setFocus()

    def _arrange(self) -> None:
        page, is_alone = (
            self.page(self.navigator.place.page),
            self.panels.is_open(Panel.IMAGE_ALONE),
        )
        self.filters.setVisible(page.obeys_filter and self.panels.shows(Panel.FILTER))
        self._top.setHidden(is_alone)
        # The stack would otherwise be as wide as its widest page, even beside the filter panel.
        for each in self._pages.values():
            policy = QSizePolicy.Policy.Preferred if each is page else QSizePolicy.Policy.Ignored
            each.setSizePolicy(policy, policy)

    def _step_confidence(self, direction: int) -> None:
        if self.page(self.navigator.place.page).obeys_filter:
            self.filters.thresholds.step(direction)

    def _invalidate_pages(self) -> None:
        for each in self._pages.values():
            each.invalidate()

    def _show_landing_page(self) -> None:
        evaluation, page = self.workspace.evaluation, self.navigator.place.page
        path = evaluation.path if evaluation else None
        name = self.workspace.request.name_of(path) if path else ""
        self.setWindowTitle(f"{name} – ILSVRC Inspector" if name else "ILSVRC Inspector")
        is_new = self._shown_path not in self.workspace.request.prediction_paths
        if evaluation is None:
            is_browsing = self.landing is PageName.INSPECT and self.workspace.ground_truth
            page = PageName.INSPECT if is_browsing else PageName.START
            self.landing = None if is_browsing else self.landing
        elif self.landing:
            page, self.landing = self.landing, None
        elif is_new and len(self.workspace.request.prediction_paths) > 2 and evaluation.metrics:
            page = PageName.COMPARE
        elif page is PageName.START or is_new:
            has_diagnosis_findings = bool(evaluation.diagnosis.findings)
            # A user who opens raw model output wants to analyse the model, not upload the file.
            has_errors = not evaluation.ready and not evaluation.is_valid_model_output
            if has_errors or not evaluation.metrics or has_diagnosis_findings:
                page = PageName.CHECK
            elif page in (PageName.START, PageName.CHECK):
                page = PageName.OVERVIEW
        # Keep the current image if only the IoU threshold or the conversion has changed.
        parsed, place = evaluation and evaluation.parsed, self.navigator.place
        keeps_image = parsed is not None and parsed is self._shown_parsed and page is place.page
        # Keep the selection, as far as it applies, for another run on the same dataset and task.
        task = evaluation and (evaluation.dataset, evaluation.task, self.workspace.request.slices)
        keeps_selection = evaluation and evaluation.metrics and task == self._shown_task
        lost = PROBABILITY, *MEASURED
        selection = self.navigator.selection.without(*lost) if keeps_selection else None
        self._shown_path, self._shown_parsed, self._shown_task = path, parsed, task
        self.navigator.restart(Place(page, selection, place.image if keeps_image else NONE))

    def _follow_system_theme(self) -> None:
        theme.apply_theme(self, self.settings.theme)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_paths(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        is_comparing = self.navigator.place.page is PageName.COMPARE
        self.workspace.drop(dropped_paths(event), "run" if is_comparing else "predictions")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        steps = {Qt.MouseButton.BackButton: -1, Qt.MouseButton.ForwardButton: 1}
        if event.button() in steps:
            self.navigator.step(steps[event.button()])

    def changeEvent(self, event: QEvent) -> None:
        # Another window may have written notes meanwhile.
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.context.notes.refresh()
        super().changeEvent(event)

    def _save_notes_or_ask(self) -> bool:
        try:
            self.context.notes.save_now()
        except InspectorError as error:
            buttons = QMessageBox.StandardButton
            text = f"{error}\n\nYour latest review notes have not been saved."
            box = QMessageBox(
                QMessageBox.Icon.Warning,
                "Unsaved notes",
                text,
                buttons.Discard | buttons.Cancel,
                self,
            )
            box.setTextFormat(Qt.TextFormat.PlainText)
            return box.exec() == buttons.Discard
        return True

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._save_notes_or_ask():
            event.ignore()
            return
        if self.keeps_layout:
            self.settings.keep_layout("window", self.saveGeometry())
            for splitter in self.findChildren(QSplitter):
                self.settings.keep_layout(splitter.objectName(), splitter.saveState())
        self.settings.flush()
        self.hide()
        self.workspace.jobs.close()
        event.accept()
