"""The list of decisions about how the predictions were read, each with a menu that changes it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QFrame, QGridLayout, QInputDialog, QMenu

from app.widgets.basics import Action, clear, configured, label, menu_tool
from app.workspace import Workspace
from ilsvrc_core.api import Alternative, Basis, Decision, OpenRun, Topic, capitalised, when

_ROW_HEIGHT = 24
_BASES = {
    Basis.FORMAT: "The file's format or the dataset leaves no other choice.",
    Basis.STATED: "You chose this.",
    Basis.EVIDENCE: "The ground truth or the file's own values show this.",
    Basis.ASSUMED: "This is the usual choice, and nothing has confirmed it.",
}
_FIELDS = {Topic.TASK: "task", Topic.SPLIT: "split", Topic.GT: "truth"}
"""The field of the request that states each topic. The other topics are stated with `assume`."""
_OUTDATED: dict[Topic, dict[str, object]] = {
    Topic.TASK: {"assume": ()},
    Topic.SPLIT: {"truth": None},
    Topic.GT: {"split": None},
}
"""The fields that a new choice resets, since they could contradict it."""


class Decisions(QFrame):
    """A row for each decision: what it is about, the choice, its basis, and a menu."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._grid = configured(QGridLayout(), horizontalSpacing=12, verticalSpacing=0)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(1, 1)
        self.setLayout(self._grid)
        self.menus: dict[Topic, QMenu] = {}

    def show_all(self, run: OpenRun) -> None:
        """List the decisions of a run."""
        clear(self._grid)
        self.menus = {}
        for line, decision in enumerate(run.decisions):
            basis = label(decision.basis, "lacking" if decision.basis is Basis.ASSUMED else "quiet")
            basis.setToolTip(_BASES[decision.basis])
            change = menu_tool("down", f"Change the {decision.what}")
            self.menus[decision.what] = menu = change.menu()
            self._fill(menu, decision, run)
            change.setFixedSize(_ROW_HEIGHT, _ROW_HEIGHT)
            what = configured(label(decision.what.capitalize(), "quiet"), minimumHeight=_ROW_HEIGHT)
            for place, cell in enumerate((what, label(decision.choice, wrap=True), basis, change)):
                self._grid.addWidget(cell, line, place)
            change.setVisible(len(menu.actions()) > 1)

    def _fill(self, menu: QMenu, decision: Decision, run: OpenRun) -> None:
        if decision.what in _FIELDS:
            self._offer_values(menu, decision)
        elif decision.what is Topic.COLUMNS and run.evaluation.parsed.has_column_roles:
            workspace, request = self._workspace, self._workspace.request
            path = request.prediction_paths[workspace.run_index]
            automatic = partial(workspace.open, request.with_columns(path, ""))
            _add(menu, "Automatic", automatic, is_checked=not request.columns_of(path))
            menu.addAction("Choose the columns…", workspace.ask_about_columns_again)
        else:
            self._offer_assumptions(menu, decision.alternatives)

    def _offer_values(self, menu: QMenu, decision: Decision) -> None:
        """Offer the tasks, splits or ground truths, if there is anything to choose or to undo."""
        field = _FIELDS[decision.what]
        current = getattr(self._workspace.request, field)
        if len(decision.alternatives) < 2 and not current:
            return
        titles = {None: "Automatic"} | {each.name: each.title for each in decision.alternatives}
        for name, title in titles.items():
            changes = {**_OUTDATED[decision.what], field: name}
            choose = partial(self._workspace.change, **changes)
            _add(menu, title, choose, is_checked=name == current)

    def _offer_assumptions(self, menu: QMenu, alternatives: Sequence[Alternative]) -> None:
        """Offer conventions and orders, under a heading for each group that can be combined."""
        assumed = self._workspace.request.assume
        rest = _without(assumed, alternatives)
        automatic = partial(self._workspace.change, assume=rest)
        _add(menu, "Automatic", automatic, is_checked=rest == assumed)
        groups = dict.fromkeys(each.group for each in alternatives)
        for group in groups:
            menu.addSeparator()
            members = [each for each in alternatives if each.group == group]
            if len(groups) > 1 and members[0].heading:
                configured(menu.addAction(members[0].heading), enabled=False)
            for each in members:
                choose = partial(self._assume, each, _without(assumed, members))
                title = each.title if each.title[1:2] == " " else capitalised(each.title)
                is_checked = _without(assumed, [each]) != assumed
                _add(menu, title + when(each.example, "…"), choose, is_checked=is_checked)

    def _assume(self, chosen: Alternative, others: tuple[str, ...]) -> None:
        """State `chosen` along with the assumptions `others`, and ask for any parameter."""
        name = chosen.name
        if chosen.example:
            prompt = f"{chosen.title}.\nEnter its value, for example {chosen.example}:"
            text, is_given = QInputDialog.getText(self, chosen.title, prompt, text=f"{name}=")
            if not is_given or not text.strip():
                return
            name = text if "=" in text else f"{name}={text}"
        self._workspace.change(assume=(*others, name))


def _without(assumed: Sequence[str], alternatives: Sequence[Alternative]) -> tuple[str, ...]:
    """Return the `--assume` names that state none of `alternatives`, with whatever parameter."""
    names = {each.name for each in alternatives}
    return tuple(e for e in assumed if names.isdisjoint((e, e.partition("=")[0])))


def _add(menu: QMenu, title: str, act: Action, *, is_checked: bool) -> None:
    # A single & would mark a shortcut.
    action = menu.addAction(title.replace("&", "&&"))
    configured(action, checkable=True, checked=is_checked)
    # The mark follows the request, which stays as it is if the choice fails or is cancelled.
    action.triggered.connect(lambda: action.setChecked(is_checked))
    action.triggered.connect(lambda: act())
