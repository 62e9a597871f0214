"""A dialog that asks what each column of a table contains, with a preview of the first rows."""

import re
from itertools import groupby

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QGridLayout, QScrollArea, QWidget

from app.widgets.basics import button, column, combo, configured, holding, label, row
from app.workspace import Workspace
from ilsvrc_core.api import Request, Role, UnclearColumnsError, when

ROLE_TITLES = {
    Role.IGNORE: "Ignore",
    Role.IMAGE: "Image",
    Role.LABEL: "Predicted label",
    Role.SCORE: "Score",
    Role.GT: "Ground truth",
}
_HELP = (
    "Several columns of predicted labels are read as a ranking, with the best on the left. Score "
    "columns are the confidences of those labels. Without labels, each score column is one class."
)
_MOST_COLUMNS = 16
_FRACTION = re.compile(r"-?\d*\.\d+(e[+-]?\d+)?|-?\d+e-\d+")
_LONGEST_CELL = 32


class ColumnsDialog(QDialog):
    """A table's first rows, with a drop-down list of roles above each column."""

    def __init__(self, parent: QWidget, question: UnclearColumnsError) -> None:
        super().__init__(parent)
        reason, preview = question.reason, question.preview
        configured(self, windowTitle="What do the columns contain?", minimumWidth=560)
        self._groups = _column_groups(question)
        grid = configured(QGridLayout(), horizontalSpacing=14, verticalSpacing=5)
        self.roles = {}
        for place, (at, *more) in enumerate(self._groups):
            title = preview.names[at] or f"Column {at + 1}"
            title += when(more, f" and the next {len(more):,}")
            box = self.roles[at] = combo(f"Role of {title}", self._check, ROLE_TITLES.values())
            box.setCurrentText(ROLE_TITLES[Role(preview.roles[at])])
            grid.addWidget(box, 0, place)
            grid.addWidget(label(_shortened(title), "heading"), 1, place)
            for line, cells in enumerate(preview.rows, 2):
                grid.addWidget(label(_shortened(cells[at])), line, place)
        grid.setColumnStretch(len(self._groups), 1)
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
        width = min(max(table.sizeHint().width() + 40, 640), parent.width() - 80)
        self.resize(width, self.heightForWidth(width))
        self._check()

    @property
    def _chosen(self) -> list[Role]:
        """The role of every column."""
        chosen = {at: list(ROLE_TITLES)[box.currentIndex()] for at, box in self.roles.items()}
        return [chosen[group[0]] for group in self._groups for _ in group]

    @property
    def option(self) -> str:
        """The chosen roles, written as a value for `--columns`."""
        return ",".join(f"{role}=#{number}" for number, role in enumerate(self._chosen, 1))

    def _check(self) -> None:
        roles, problem = self._chosen, ""
        if Role.LABEL not in roles and Role.SCORE not in roles:
            problem = "Choose a column of predicted labels or of scores."
        for single in (Role.IMAGE, Role.GT):
            if roles.count(single) > 1:
                problem = f"Only one column can be the {ROLE_TITLES[single].lower()}."
        self.problem.setText(problem)
        self.confirm.setEnabled(not problem)


def _shortened(text: str) -> str:
    """Shorten long text from the left, since the end of a path is the most informative part."""
    return text if len(text) <= _LONGEST_CELL else f"…{text[1 - _LONGEST_CELL :]}"


def _column_groups(question: UnclearColumnsError) -> list[list[int]]:
    """Group the column indices that share a drop-down list.

    In a wide table, adjacent score columns with similar names form one group.
    """
    preview = question.preview

    def kind(at: int) -> object:
        name, cells = preview.names[at], [row[at] for row in preview.rows]
        is_of_scores = preview.roles[at] == Role.SCORE or any(map(_FRACTION.fullmatch, cells))
        if len(preview.names) <= _MOST_COLUMNS or not is_of_scores:
            return at
        stem, count = re.subn(r"\d+$", "", name)
        return preview.roles[at], when(count, stem)

    return [list(group) for _, group in groupby(range(len(preview.names)), kind)]


def ask_columns(
    parent: QWidget, workspace: Workspace, request: Request, question: UnclearColumnsError
) -> None:
    """Show the dialog, and open the request again with the roles that the user chooses."""
    path = question.path or request.prediction_paths[0]
    dialog = ColumnsDialog(parent, question)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: workspace.open(request.with_columns(path, dialog.option)))
    dialog.open()
