"""The bar at the top of the window, which is visible on every page."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from app.context import Context
from app.demo import is_demo
from app.navigation import PageName, Place
from app.widgets.basics import (
    Elided,
    button,
    column,
    combo,
    configured,
    label,
    refill,
    row,
    say,
    set_state,
    tool,
)
from app.workspace import Workspace
from ilsvrc_core.api import when


def can_show(workspace: Workspace, page: PageName) -> bool:
    """Return whether what is open is enough for a page."""
    can_browse = page is PageName.INSPECT and workspace.ground_truth is not None
    return workspace.run is not None or page is PageName.START or can_browse


class Header(QFrame):
    """The top bar: page tabs, the open run, its task and split, the verdict and the score."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        configured(self, objectName="header")
        self._workspace, self._navigator = context.workspace, context.navigator
        go = context.navigator.go
        self.back = tool("back", "Back", lambda: context.navigator.step(-1))
        self.forward = tool("forward", "Forward", lambda: context.navigator.step(1))
        self.pages = {
            page: button(page.value, partial(go, Place(page)), "page", checkable=True)
            for page in PageName
        }
        self.file = Elided("heading")
        self.runs = combo("Run", self._choose_run, letters=17)
        self.runs.setMinimumWidth(70)
        self.task = Elided("quiet")
        self.demo = label("Demo", "badge")
        self.demo.setToolTip("The demo's images and predictions are synthetic")
        self.verdict = button("", lambda: go(Place(PageName.CHECK)), "pill")
        self.score, self.caveat = label("", "title"), label("", "caveat")
        self.corrected, self._notes = label("", "corrected"), context.notes
        self.corrected.setToolTip(
            "The score with the ground-truth corrections from the review notes. It is not official."
        )
        for each in (self.score, self.caveat, self.corrected):
            each.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.score.setAccessibleName("Official score")
        pages = row(self.back, self.forward, *self.pages.values(), spacing=0)
        score = column(self.score, row(None, self.caveat, self.corrected, spacing=6), spacing=0)
        layout = row(
            pages,
            None,
            self.demo,
            self.file,
            self.runs,
            self.task,
            self.verdict,
            score,
            spacing=8,
        )
        layout.setContentsMargins(4, 2, 12, 4)
        self.setMinimumHeight(46)
        self.setLayout(layout)
        context.workspace.changed.connect(self._refresh)
        context.workspace.jobs.failed.connect(self._refresh)
        context.workspace.jobs.cancelled.connect(self._refresh)
        context.notes.scored.connect(self._refresh)
        context.navigator.moved.connect(self._show_place)
        self._refresh()

    def _choose_run(self) -> None:
        self._workspace.select(self.runs.currentIndex())

    def _refresh(self) -> None:
        run = self._workspace.run
        runs = self._workspace.runs.names if self._workspace.runs else []
        corrected = self._notes.corrected
        say(self.corrected, f"{corrected.headline} {corrected.caption}" if corrected else "")
        for page, tab in self.pages.items():
            tab.setEnabled(can_show(self._workspace, page))
        for widget in (self.task, self.verdict, self.score):
            widget.setVisible(run is not None)
        self.demo.setVisible(is_demo(self._workspace.request))
        self.file.setVisible(len(runs) == 1)
        self.runs.setVisible(len(runs) > 1)
        if run:
            evaluation = run.evaluation
            refill(self.runs, runs, self._workspace.run_index)
            self.file.setText(evaluation.path.name)
            subset = when(evaluation.dataset.is_subset and bool(evaluation.metrics), " · subset")
            self.task.setText(f"{evaluation.task_definition.title} · {evaluation.split}{subset}")
            verdict, state = evaluation.summary.badge
            self.verdict.setText(verdict)
            set_state(self.verdict, state)
            self.score.setText(evaluation.summary.headline_metric)
        say(self.caveat, run.evaluation.summary.caveat if run else "")

    def _show_place(self, place: Place) -> None:
        for page, tab in self.pages.items():
            tab.setChecked(page is place.page)
        self.back.setEnabled(self._navigator.can_step(-1))
        self.forward.setEnabled(self._navigator.can_step(1))
