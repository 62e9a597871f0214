"""Asking what the columns of a table hold, over a preview of its first rows."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QScrollArea, QWidget

from app.request import Request
from app.widgets.basics import button, column, combo, configured, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.submissions.roles import Role
from ilsvrc_core.support.errors import TablePreview

ROLE_TITLES = {
    Role.IGNORE: "Ignore",
    Role.IMAGE: "Image",
    Role.LABEL: "Predicted label",
    Role.SCORE: "Score",
    Role.TRUTH: "Ground truth",
}
_HELP = (
    "Several predicted labels are a ranking, with the best on the left. Scores are the confidences "
    "of those labels, or without labels, one for each class."
)
_MOST_COLUMNS = 40
"""A longer table shows its first and last columns. Those between follow the one before them."""
_LONGEST_CELL = 32


class ColumnsDialog(QDialog):
    """The top of a table, with a list of roles over each column."""

    def __init__(self, parent: QWidget, reason: str, preview: TablePreview) -> None:
        super().__init__(parent)
        configured(self, windowTitle="What do the columns hold?", minimumWidth=560)
        self._count = count = len(preview.names)
        half = _MOST_COLUMNS // 2
        shown = sorted({*range(min(half, count)), *range(max(count - half, 0), count)})
        grid = configured(QGridLayout(), horizontalSpacing=14, verticalSpacing=5)
        self.roles = {}
        for place, at in enumerate(shown):
            title = preview.names[at] or f"Column {at + 1}"
            if at == half - 1 and count > len(shown):
                title += f" and the next {count - len(shown):,}"
            box = self.roles[at] = combo(f"Role of {title}", self._check, ROLE_TITLES.values())
            box.setCurrentText(ROLE_TITLES[Role(preview.roles[at])])
            grid.addWidget(box, 0, place)
            grid.addWidget(label(_shortened(title), "heading"), 1, place)
            for line, cells in enumerate(preview.rows, 2):
                grid.addWidget(label(_shortened(cells[at])), line, place)
        grid.setColumnStretch(len(shown), 1)
        grid.setRowStretch(len(preview.rows) + 2, 1)
        table = holding(grid, "card")
        area = configured(QScrollArea(), widgetResizable=True, accessibleName="The first rows")
        area.setWidget(table)
        area.setMinimumHeight(table.sizeHint().height() + 20)
        self.problem = label("", "quiet", wrap=True)
        self.confirm = button("Read the table", self.accept, "primary")
        buttons = row((self.problem, 1), button("Cancel", self.reject), self.confirm)
        parts = label(reason, wrap=True), (area, 1), label(_HELP, "quiet", wrap=True), buttons
        self.setLayout(column(*parts, margin=16, spacing=12))
        self.confirm.setDefault(True)
        self.resize(min(max(table.sizeHint().width() + 40, 640), parent.width() - 80), 0)
        self._check()

    @property
    def _chosen(self) -> list[Role]:
        """The role of every column."""
        roles: list[Role] = []
        for at in range(self._count):
            box = self.roles.get(at)
            roles.append(roles[-1] if box is None else list(ROLE_TITLES)[box.currentIndex()])
        return roles

    @property
    def option(self) -> str:
        """The roles as `--columns` takes them."""
        return ",".join(f"{role}=#{number}" for number, role in enumerate(self._chosen, 1))

    def _check(self) -> None:
        roles, problem = self._chosen, ""
        if Role.LABEL not in roles and Role.SCORE not in roles:
            problem = "Choose a column of predicted labels or of scores."
        for single in (Role.IMAGE, Role.TRUTH):
            if roles.count(single) > 1:
                problem = f"Only one column can be the {ROLE_TITLES[single].lower()}."
        self.problem.setText(problem)
        self.confirm.setEnabled(not problem)


def _shortened(text: str) -> str:
    """The end of a path says most."""
    return text if len(text) <= _LONGEST_CELL else f"…{text[1 - _LONGEST_CELL :]}"


def ask_columns(
    parent: QWidget, workspace: Workspace, request: Request, reason: str, preview: TablePreview
) -> None:
    """Show the dialog, and open the request again with the roles that the user chooses."""
    dialog = ColumnsDialog(parent, reason, preview)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: workspace.open(replace(request, columns=dialog.option)))
    dialog.open()
