"""The Start page, which opens a dataset and predictions and lists the dataset's contents."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QPushButton, QWidget

from app import theme
from app.context import Context
from app.demo import demo_request
from app.menus import recent_titles
from app.navigation import Place
from app.pages.page import Page
from app.widgets.basics import (
    Elided,
    button,
    card_button,
    clear,
    column,
    combo,
    configured,
    dropped_paths,
    holding,
    label,
    refill,
    row,
    scrolling,
    set_state,
    tooltip,
)
from ilsvrc_core.api import (
    CASES,
    DatasetSummary,
    DemoCase,
    PathRole,
    distinct_names,
    listed,
    task_titles,
)


def _icon_label(name: str, side: int) -> QLabel:
    icon_label = label()
    icon_label.setPixmap(theme.icon(name).pixmap(QSize(side, side), 2))
    return icon_label


class DropCard(QFrame):
    """A card on which the user drops or chooses a dataset, predictions or extra data.

    `texts` is (title, description). `choices` maps each button's text to whether it asks for a
    folder.
    """

    def __init__(
        self,
        context: Context,
        role: PathRole,
        icon: str,
        texts: tuple[str, str],
        choices: dict[str, bool],
    ) -> None:
        super().__init__()
        configured(self, acceptDrops=True, accessibleName=texts[0])
        self.setProperty("role", "drop")
        self._context, self._role, self._state = context, role, ""
        self.chosen = Elided("heading")
        self.buttons = [
            button(f"{text}…", partial(context.files.choose, role, folder=is_folder))
            for text, is_folder in choices.items()
        ]
        heading = row(_icon_label(icon, 26), label(texts[0], "title"), None)
        self.setLayout(
            column(
                heading,
                label(texts[1], "quiet", wrap=True),
                None,
                self.chosen,
                row(*self.buttons, None),
                margin=16,
            )
        )

    def show_chosen(self, names: list[str]) -> None:
        """Show the names of the open files, or a prompt to drop one if there are none."""
        self.chosen.setText(listed(names) or "Drop it here, or choose:")
        self._state = "filled" if names else ""
        set_state(self, self._state)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dropped_paths(event):
            event.accept()
            set_state(self, "over")

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        set_state(self, self._state)

    def dropEvent(self, event: QDropEvent) -> None:
        set_state(self, self._state)
        # Datasets and predictions are recognised by their content, but extra data can be anything.
        if self._role == "data":
            self._context.workspace.give("data", dropped_paths(event))
        else:
            self._context.workspace.drop(dropped_paths(event))


class StartPage(Page):
    """Shows the drop cards, recent files, the demos and the contents of the open dataset."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._lane = self.workspace.jobs.lane(shows_progress=True)
        self.dataset_root = DropCard(
            context,
            "dataset",
            "folder",
            (
                "Dataset",
                "A COCO, YOLO, VOC or MOT dataset, masks, class folders, or a table of labels. "
                "A devkit of ILSVRC, Kaggle, Places, Tiny ImageNet, scene parsing or VidVRD.",
            ),
            {"Folder": True, "File": False},
        )
        self.predictions = DropCard(
            context,
            "predictions",
            "file",
            (
                "Predictions",
                "Logits, a table of labels, COCO results, a YOLO run, a folder or zip of masks, a "
                "submission file, or a folder of checkpoints. A table with ground truth needs no "
                "dataset.",
            ),
            {"File": False, "Folder": True},
        )
        self.data = DropCard(
            context,
            "data",
            "plus",
            (
                "Images or XML",
                "Optional: images or annotations that are stored outside the dataset. You do not "
                "need to unpack a tar file.",
            ),
            {"Folder": True, "Archive": False},
        )
        self.demo = button(
            "Try the demo", lambda: self.workspace.open(partial(demo_request, CASES[0])), "primary"
        )
        self.demos = {case.name: self._demo_card(case) for case in CASES}
        demos = configured(QGridLayout(), spacing=8)
        for index, card in enumerate(self.demos.values()):
            demos.addWidget(card, *divmod(index, 4))
            demos.setColumnStretch(index % 4, 1)
        self.task = combo(
            "Task",
            self._override,
            ["Task: detect from the file", *task_titles().values()],
        )
        self.split = combo("Split", self._override, [])
        self._splits: list[str | None] = []
        self.summaries_title, self.recent_title = label("", "title"), label("Recent", "title")
        self.summaries, self.recent = row(spacing=12), column(spacing=0)

        words = column(
            label("ILSVRC Inspector", "hero"),
            label(
                "Validate predictions, compute their official score and see where the model fails.",
                "quiet",
            ),
            spacing=2,
        )
        content = holding(
            column(
                row(_icon_label("app", 56), words, None, self.demo, spacing=12),
                row((self.dataset_root, 1), (self.predictions, 1), (self.data, 1), spacing=12),
                row(self.task, self.split, None),
                self.summaries_title,
                self.summaries,
                self.recent_title,
                self.recent,
                label("Demos with synthetic images", "title"),
                demos,
                None,
                spacing=14,
                margin=24,
            )
        )
        content.setMaximumWidth(1180)
        self.setLayout(column(scrolling(row(None, (content, 100), None, spacing=0))))
        self.first_focus = self.demo

    def _demo_card(self, case: DemoCase) -> QPushButton:
        layout = column(
            label(case.title, "heading"), label(case.shows, "quiet"), spacing=2, margin=14
        )
        return card_button(
            layout, f"Demo: {case.title}", partial(self.workspace.open, partial(demo_request, case))
        )

    def forget(self) -> None:
        self._lane.cancel()

    def refresh(self) -> None:
        request, dataset_root = self.workspace.request, self.workspace.dataset_root
        self.dataset_root.show_chosen([request.dataset_root.name] if request.dataset_root else [])
        self.predictions.show_chosen(distinct_names(request.prediction_paths))
        self.data.show_chosen(distinct_names(request.data))
        self.task.setCurrentIndex([None, *task_titles()].index(request.task))
        self._offer_splits([each.split for each in dataset_root.datasets] if dataset_root else [])
        for override in (self.task, self.split):
            override.setVisible(bool(request.prediction_paths))
        self.summaries_title.setVisible(dataset_root is not None)
        self.summaries_title.setText(f"In this {dataset_root.title}" if dataset_root else "")
        clear(self.summaries)
        clear(self.recent)
        recent = self.workspace.settings.recent
        self.recent_title.setVisible(bool(recent))
        for each, title in zip(recent[:6], recent_titles(recent), strict=False):
            link = button(title, partial(self.workspace.open, each), "row")
            link.setToolTip(tooltip(", ".join(map(str, each.prediction_paths))))
            self.recent.addWidget(link, alignment=Qt.AlignmentFlag.AlignLeft)

    def arrive(self, place: Place) -> None:
        dataset_root = self.workspace.dataset_root
        if dataset_root and not self.summaries.count():
            self._lane.submit(
                lambda: (dataset_root.summaries(), dataset_root.split_names()),
                lambda found: self._show_summaries(*found),
            )

    def _offer_splits(self, names: list[str]) -> None:
        chosen = self.workspace.request.split
        self._splits = list(dict.fromkeys([None, *names, chosen]))
        titles = (name or "Split: detect from the file" for name in self._splits)
        refill(self.split, titles, self._splits.index(chosen))

    def _show_summaries(self, summaries: list[DatasetSummary], split_names: list[str]) -> None:
        self._offer_splits(split_names)
        for each in summaries:
            self.summaries.addWidget(_summary_card(each), 1)

    def _override(self) -> None:
        task = [None, *task_titles()][self.task.currentIndex()]
        split = self._splits[self.split.currentIndex()]
        self.workspace.open(replace(self.workspace.request, task=task, split=split))


def _summary_card(held: DatasetSummary) -> QWidget:
    grid = configured(QGridLayout(), verticalSpacing=3, horizontalSpacing=8)
    grid.setColumnStretch(1, 1)
    for index, (fact, is_present) in enumerate(held.facts):
        mark = label("✓", "held") if is_present else label("!", "lacking")
        mark.setAccessibleName("Present" if is_present else "Missing")
        grid.addWidget(mark, index, 0, Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignHCenter)
        grid.addWidget(label(fact, wrap=True), index, 1)
    return holding(column(label(held.title, "heading"), grid, None, margin=14), "card")
