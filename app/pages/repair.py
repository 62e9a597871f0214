"""The dialog that previews a corrected copy of the predictions and saves it."""

from PySide6.QtWidgets import QDialog, QWidget

from app.context import Context
from app.viewer.pair import CanvasPair
from app.widgets.basics import (
    button,
    check,
    column,
    combo,
    configured,
    label,
    refill,
    row,
    say,
    tool,
)
from app.widgets.table_view import TableView
from app.wording import REPAIR_TITLES, with_control_names
from ilsvrc_core.api import (
    Evaluation,
    OpenRun,
    RepairPreview,
)


class RepairDialog(QDialog):
    """Previews a corrected copy (changed lines, scores and an image overlay) and saves it."""

    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        configured(self, windowTitle="Corrected copy")
        self.resize(1080, 660)
        self._context = context
        self._lane = context.workspace.jobs.lane(shows_progress=True)
        self._run: OpenRun | None = None
        self._preview: RepairPreview | None = None
        self._image_index = 0
        self.scores, self.changes = label("", "title"), label("", "quiet", wrap=True)
        self.obstacle = label("", "lacking", wrap=True)
        self.form = combo("Format", self._plan)
        self.options = {each: check(title, self._plan) for each, title in REPAIR_TITLES.items()}
        self.lines = TableView(context.files, "Changed lines", searchable=False)
        self.pair = CanvasPair(context.workspace.jobs.lane())
        self.pair.set_titles("As written", "Corrected")
        self.save = button("Save corrected copy…", self._save, "primary")
        steps = (
            tool("back", "Previous image", lambda: self._step(-1)),
            tool("forward", "Next image", lambda: self._step(1)),
        )
        self.setLayout(
            column(
                row(self.scores, None, *steps),
                self.changes,
                (self.pair, 3),
                (self.lines, 2),
                self.obstacle,
                row(
                    self.form,
                    *self.options.values(),
                    None,
                    button("Close", self.reject),
                    self.save,
                    spacing=12,
                ),
                margin=16,
            )
        )
        self.finished.connect(self._forget)
        for canvas in self.pair.canvases:
            canvas.stepped.connect(self._step)
        context.workspace.jobs.failed.connect(
            lambda error: say(self.obstacle, with_control_names(str(error)))
        )

    def preview(self, run: OpenRun) -> None:
        """Open the dialog for a run, with all repair options off."""
        self._run = run
        refill(self.form, [f"Save in {each.title}" for each in run.output_formats])
        self.form.setVisible(self.form.count() > 1)
        for option in self.options.values():
            option.setChecked(False)
            option.hide()
        self.scores.setText("Preparing the corrected copy…")
        self.changes.clear()
        self.open()
        self._plan()

    def _forget(self) -> None:
        self._lane.cancel()
        self._run = self._preview = None
        self.pair.clear()
        self.lines.set_table(None)

    def _plan(self) -> None:
        if (run := self._run) is None:
            return
        options = [each for each, box in self.options.items() if box.isChecked()]
        preview = RepairPreview(
            run.evaluation, run.output_formats[self.form.currentIndex()], options
        )
        self.save.setEnabled(False)
        say(self.obstacle, "")
        self._lane.submit(preview.prepared, self._show)

    def _show(self, preview: RepairPreview) -> None:
        self._preview, repair = preview, preview.repair
        self.scores.setText("   ·   ".join(preview.score_changes) or "The corrected copy")
        self.changes.setText("\n".join(repair.changes))
        reason, option = repair.obstacle or ("", None)
        say(
            self.obstacle,
            f"{reason} Fix this, or tick “{REPAIR_TITLES[option]}”."
            if option
            else with_control_names(reason),
        )
        for each, box in self.options.items():
            box.setVisible(each in repair.offers or box.isChecked())
        self.save.setEnabled(repair.obstacle is None)
        self.lines.set_table(preview.lines)
        self.lines.setVisible(bool(preview.lines.rows))
        self._step(-self._image_index)

    def _step(self, by: int) -> None:
        if self._preview and len(self._preview.images):
            images = self._preview.images
            self._image_index = (self._image_index + by) % len(images)
            self.pair.show_image(self._preview.results, int(images[self._image_index]))

    def _save(self) -> None:
        if self._preview:
            self._ask_and_save(self._preview)

    def save_without_preview(self, run: OpenRun) -> None:
        """Ask for a path, and save the corrected copy there in the default format."""
        self._ask_and_save(RepairPreview(run.evaluation, run.output_formats[0]))

    def _ask_and_save(self, preview: RepairPreview) -> None:
        self._context.files.save(
            "Save the copy",
            preview.file_name,
            lambda path: preview.repair.save(path, force=True),
            lambda copy: self._open_copy(preview.evaluation, copy),
        )

    def _open_copy(self, original: Evaluation, copy: Evaluation) -> None:
        """Open the saved copy in place of the original, and keep the other runs open."""
        self.accept()
        request = self._context.workspace.request
        paths = tuple(
            copy.path if path == original.path else path for path in request.prediction_paths
        )
        task = request.task and copy.task
        self._context.workspace.change(
            prediction_paths=paths, task=task, like=None, assume=(), names=None, scores=None
        )
