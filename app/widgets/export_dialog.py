"""The dialog that previews and saves a corrected copy of the dataset, or of a selection."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QWidget

from app.context import Context
from app.widgets.basics import button, column, combo, configured, label, refill, row, say
from app.widgets.table_view import TableView
from app.wording import with_control_names
from ilsvrc_core.api import (
    Dataset,
    DatasetExport,
    DatasetRoot,
    Flags,
    InspectorError,
    Splits,
    counted,
    export_formats,
    plan_export,
    splits_to_export,
    when,
)


class ExportDialog(QDialog):
    """Counts the changes, lists the corrections that no longer apply, and asks for a folder."""

    def __init__(
        self,
        parent: QWidget,
        context: Context,
        dataset_root: DatasetRoot,
        dataset: Dataset,
        kept: Flags | None,
    ) -> None:
        """`dataset` is the open split, and `kept`, shape (images,), any selection from it."""
        super().__init__(parent)
        configured(self, windowTitle="Export the dataset", minimumWidth=640)
        self._context, self._root, self._dataset, self._kept = context, dataset_root, dataset, kept
        self._lane = context.workspace.jobs.lane(shows_progress=True)
        self._formats = export_formats(dataset, is_selection=kept is not None)
        self.plan: DatasetExport | None = None
        self.form, self.scope = combo("Format", self._preview), combo("Splits", self._preview)
        refill(self.form, [each.title for each in self._formats])
        scopes = ["All splits", f"Only {dataset.split}"]
        refill(
            self.scope,
            scopes if kept is None else [f"The {counted(kept.sum(), 'image')} of the selection"],
        )
        self.summary, self.obstacle = label(wrap=True), label("", "lacking", wrap=True)
        self.stale_title = label("", "heading")
        self.stale = TableView(context.files, "Stale corrections", searchable=False)
        self.save = button("Export…", self._save, "primary")
        about = "The dataset itself is never changed. Images are linked where that is possible."
        self.setLayout(
            column(
                row(label("Format"), self.form, label("Images"), self.scope, None),
                self.summary,
                self.obstacle,
                self.stale_title,
                (self.stale, 100),
                None,
                row(label(about, "quiet"), None, button("Cancel", self.reject), self.save),
                spacing=12,
                margin=16,
            )
        )
        self.finished.connect(self._lane.cancel)
        self.finished.connect(self.deleteLater)
        self._preview()

    def _preview(self) -> None:
        to, is_whole = self._formats[self.form.currentIndex()].name, not self.scope.currentIndex()
        workspace, notes = self._context.workspace, self._context.notes
        evaluation = workspace.evaluation
        versions = evaluation.dataset_root.versions if evaluation else ()
        gt_column = next((each.column for each in versions), "") or None

        def work() -> DatasetExport:
            splits = Splits([self._dataset], self._kept)
            if is_whole and self._kept is None:
                splits = splits_to_export(self._root, truth=gt_column)
                # A devkit has other kinds of dataset too, which a conversion cannot mix.
                of_kind = [each for each in splits.datasets if each.kind == self._dataset.kind]
                splits = splits._replace(datasets=of_kind) if to else splits
            return plan_export(self._root, splits, notes.notebook, to)

        self._show(None, "Preparing the preview…")
        try:
            notes.save_now()
        except InspectorError as error:
            self._refuse(error)
        else:
            self._lane.submit(work, self._show, self._refuse)

    def _refuse(self, error: InspectorError) -> None:
        self._show(None)
        say(self.obstacle, with_control_names(str(error)))

    def _show(self, plan: DatasetExport | None, otherwise: str = "") -> None:
        self.plan, has_stale = plan, bool(plan and plan.stale.rows)
        say(self.summary, with_control_names("\n\n".join(plan.summary)) if plan else otherwise)
        say(self.obstacle, "")
        say(self.stale_title, when(has_stale, plan.stale.title) if plan else "")
        self.stale.set_table(plan.stale if plan else None)
        self.stale.setVisible(has_stale)
        self.save.setEnabled(plan is not None)
        self.adjustSize()

    def _save(self) -> None:
        if (plan := self.plan) is None:
            return
        files, workspace = self._context.files, self._context.workspace
        ending = "corrected" if self._kept is None else "selection"
        if path := files.ask_new_path("Name the new folder", f"{self._root.top.stem}-{ending}"):
            inputs = workspace.inputs(path)

            def write(path: Path) -> str:
                # The file dialog asks before it replaces a file, but not a folder.
                return plan.save(path, force=path.is_file(), inputs=inputs)

            files.write(path, write, workspace.said.emit, is_folder=True)
            self.accept()


def export_dataset(parent: QWidget, context: Context, kept: Flags | None = None) -> None:
    """Open the dialog for the open dataset, or for the images `kept`, shape (images,), of it."""
    workspace = context.workspace
    if not (workspace.dataset_root and workspace.result):
        workspace.said.emit("Open a dataset first")
        return
    dataset = workspace.evaluation.dataset if workspace.evaluation else workspace.result.dataset
    if export_formats(dataset):
        ExportDialog(parent.window(), context, workspace.dataset_root, dataset, kept).open()
    else:
        workspace.said.emit("Only datasets of labels or boxes can be exported")
