"""The bar that explains how the metrics on every page differ from the file's official ones."""

from PySide6.QtWidgets import QFrame

from app.context import Context
from app.widgets.basics import button, configured, label, row, say, set_state
from app.wording import with_control_names
from ilsvrc_core.api import COVERED, when


class ScopeBar(QFrame):
    """Says what was converted and which images are scored, with buttons that switch each."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        configured(self, objectName="reading", visible=False)
        self._workspace = workspace = context.workspace
        self.counts, self.message = label("", "heading"), label(wrap=True)
        self.names = button("Give image names…", lambda: context.files.choose_companion("names"))
        self.subset = button(
            "", lambda: workspace.change(only=None if workspace.request.only else COVERED)
        )
        self.as_written = button(
            "", lambda: workspace.change(as_written=not workspace.request.as_written)
        )
        layout = row(
            self.counts, (self.message, 1), self.names, self.subset, self.as_written, spacing=12
        )
        layout.setContentsMargins(16, 4, 14, 4)
        self.setLayout(layout)
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        if (evaluation := self._workspace.evaluation) is None:
            self.hide()
            return
        only = evaluation.only
        coverage = evaluation.coverage
        lacks_names = evaluation.parsed.lacks_names
        sentences = [
            evaluation.summary.rules_note,
            when(lacks_names, "The rows are assumed to be the dataset's first images."),
            f"Only {only.size} are scored, so the score is not official." if only else "",
            f"The predictions cover only {coverage.size}. The others count as missed."
            if coverage
            else "",
            evaluation.summary.conversion_note,
        ]
        say(self.counts, evaluation.result.in_counts())
        self.message.setText(with_control_names(" ".join(filter(None, sentences))))
        set_state(self, when(any(sentences), "warning"))
        self.names.setVisible(lacks_names)
        self.subset.setVisible(bool(only or coverage))
        self.subset.setText("Score everything" if only else "Score covered only")
        self.as_written.setVisible(evaluation.conversion is not None)
        self.as_written.setText("Show as written" if evaluation.converted else "Show converted")
        self.setVisible(any(sentences) or (evaluation.is_model_output and bool(self.counts.text())))
