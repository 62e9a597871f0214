"""The Start page, which opens a dataset and predictions and lists the dataset's contents."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QGridLayout, QWidget

from app import theme
from app.context import Context
from app.demo import demo_choices
from app.navigation import PageName, Place
from app.pages.page import Page
from app.recent import recent_titles
from app.widgets.basics import (
    Action,
    button,
    clear,
    column,
    configured,
    dropped_paths,
    holding,
    label,
    menu_button,
    row,
    say,
    scrolling,
    set_state,
    tooltip,
)
from app.wording import with_control_names
from ilsvrc_core.api import DatasetSummary, Request, distinct_names, listed, predictions_near, when

_FORMATS = (
    "COCO, YOLO, Pascal VOC, class folders, label tables, masks, MOTChallenge or an ILSVRC devkit."
    "\nResults, logits or submissions, and any images that lie elsewhere. Archives stay packed."
)
_CENTRE = Qt.AlignmentFlag.AlignCenter


class DropZone(QFrame):
    """The one place to drop or choose anything. Each path's content decides what it is."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        configured(self, acceptDrops=True, accessibleName="Drop files here")
        self.setProperty("role", "drop")
        self._workspace = context.workspace
        self.prompt, self.chosen = label("", "title"), label("", "heading", wrap=True)
        formats = label(_FORMATS, "quiet", wrap=True)
        for each in (self.prompt, self.chosen, formats):
            each.setAlignment(_CENTRE)
        self.files = button("Open files…", context.files.open_any)
        self.folder = button("Open a folder…", partial(context.files.open_any, folder=True))
        buttons = row(None, self.files, self.folder, None)
        self.setLayout(column(self.prompt, self.chosen, formats, buttons, spacing=10, margin=26))

    def show_request(self, request: Request) -> None:
        """Say what is open, and what is still needed."""
        dataset, runs = request.dataset_root, request.prediction_paths
        wanted = "a dataset and predictions"
        if bool(dataset) != bool(runs):
            wanted = "the predictions" if dataset else "the dataset"
        self.prompt.setText(f"Drop {wanted} here")
        names = {
            "Dataset": [dataset] if dataset else [],
            "Predictions": runs,
            "Images": request.data,
        }
        parts = (f"{key}: {listed(distinct_names(paths))}" for key, paths in names.items() if paths)
        say(self.chosen, "   ·   ".join(parts))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event):
            event.accept()
            set_state(self, "over")

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        set_state(self, "")

    def dropEvent(self, event: QDropEvent) -> None:
        set_state(self, "")
        self._workspace.drop(dropped_paths(event))


class _Links(QWidget):
    """A heading and a list of links. It is hidden while there are none."""

    def __init__(self, title: str) -> None:
        super().__init__(visible=False)
        self.links: QBoxLayout = column(spacing=0)
        self.setLayout(column(label(title, "subtitle"), self.links, None, spacing=4))

    def set_links(self, links: list[tuple[str, str, Action]]) -> None:
        """Show (title, tooltip, action) links."""
        clear(self.links)
        for title, tip, act in links:
            link = configured(button(title, act, "row"), toolTip=tooltip(tip), minimumWidth=80)
            self.links.addWidget(link, alignment=Qt.AlignmentFlag.AlignLeft)
        self.setVisible(bool(links))


class StartPage(Page):
    """Shows the drop zone, the demos, recent work, and the contents of the open dataset."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lane = self.workspace.jobs.lane(shows_progress=True)
        self.drop_zone = DropZone(context)
        self.demo = menu_button("Try the demo", demo_choices(self.workspace))
        self.browse = button(
            "Browse the ground truth", lambda: self.navigator.go(Place(PageName.INSPECT)), "primary"
        )
        self.nearby, self.recent = (
            _Links("Files beside this dataset that may be predictions"),
            _Links("Recent"),
        )
        self.summaries_title, self.summaries = label("", "subtitle"), row(spacing=12)

        icon = label()
        icon.setPixmap(theme.icon("app").pixmap(QSize(52, 52), 2))
        about = "Validate predictions, compute their official score and see where the model fails."
        words = column(label("ILSVRC Inspector", "hero"), label(about, "quiet"), spacing=2)
        content = holding(
            column(
                row(icon, words, None, self.demo, spacing=12),
                self.drop_zone,
                row((self.nearby, 1), (self.recent, 1), spacing=24),
                row(self.summaries_title, None, self.browse),
                self.summaries,
                None,
                spacing=14,
                margin=20,
            )
        )
        content.setMaximumWidth(1080)
        self.setLayout(column(scrolling(row(None, (content, 100), None, spacing=0))))
        self.first_focus = self.drop_zone.files

    def forget(self) -> None:
        self._lane.cancel()

    def refresh(self) -> None:
        workspace, dataset_root = self.workspace, self.workspace.dataset_root
        self.drop_zone.show_request(workspace.request)
        self.browse.setVisible(workspace.ground_truth is not None)
        say(self.summaries_title, f"In this {dataset_root.title}" if dataset_root else "")
        clear(self.summaries)
        self.nearby.set_links([])
        recent = workspace.settings.recent[: 3 if dataset_root else 8]
        self.recent.set_links(
            [
                (title, ", ".join(map(str, each.prediction_paths)), partial(workspace.open, each))
                for each, title in zip(recent, recent_titles(recent), strict=True)
            ]
        )

    def arrive(self, place: Place) -> None:
        dataset_root, has_run = self.workspace.dataset_root, self.workspace.run is not None
        if dataset_root and not self.summaries.count():
            self._lane.submit(
                lambda: (
                    dataset_root.summaries(),
                    [] if has_run else predictions_near(dataset_root),
                ),
                lambda found: self._show_contents(dataset_root.top, *found),
            )

    def _show_contents(self, top: Path, summaries: list[DatasetSummary], runs: list[Path]) -> None:
        for each in summaries:
            self.summaries.addWidget(_summary_card(each), 1)

        def title(path: Path) -> str:
            start = top if path.is_relative_to(top) else top.parent
            return when(start != top, "../") + path.relative_to(start).as_posix().replace("&", "&&")

        give = partial(self.workspace.give, "predictions")
        self.nearby.set_links([(title(each), str(each), partial(give, [each])) for each in runs])


def _summary_card(held: DatasetSummary) -> QWidget:
    grid = configured(QGridLayout(), verticalSpacing=3, horizontalSpacing=8)
    grid.setColumnStretch(1, 1)
    for index, (fact, is_present) in enumerate(held.facts):
        mark = label("✓", "held") if is_present else label("!", "lacking")
        mark.setAccessibleName("Present" if is_present else "Missing")
        grid.addWidget(mark, index, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        grid.addWidget(label(with_control_names(fact), wrap=True), index, 1)
    return holding(column(label(held.title, "heading", wrap=True), grid, None, margin=14), "card")
