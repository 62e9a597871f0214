"""The dialog that previews a corrected copy of the predictions and saves it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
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
from ilsvrc_core.api import (
    EVERYTHING,
    Column,
    Evaluation,
    Ints,
    OutputFormat,
    Repair,
    RepairOption,
    Table,
    format_value,
    output_formats,
    plan_repair,
)

_OPTION_TITLES = {
    RepairOption.DROP_BAD_ROWS: "Drop bad rows",
    RepairOption.FILL_MISSING: "Fill in missing images",
    RepairOption.CONVERT_WARNINGS: "Convert warnings too",
}


@dataclass(frozen=True, eq=False)
class _Preview:
    repair: Repair
    lines: Table
    images: Ints


class RepairDialog(QDialog):
    """Previews a corrected copy (changed lines, scores and an image overlay) and saves it."""

    def __init__(self, parent: QWidget, context: Context) -> None:
        super().__init__(parent)
        configured(self, windowTitle="Corrected copy")
        self.resize(1080, 660)
        self._context = context
        self._lane = context.workspace.jobs.lane(shows_progress=True)
        self._evaluation: Evaluation | None = None
        self._preview: _Preview | None = None
        self._image_index = 0
        self.scores, self.changes = label("", "title"), label("", "quiet", wrap=True)
        self.obstacle = label("", "lacking", wrap=True)
        self.form = combo("Format", self._plan)
        self.options = {each: check(title, self._plan) for each, title in _OPTION_TITLES.items()}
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
        context.workspace.jobs.failed.connect(lambda error: say(self.obstacle, str(error)))

    def preview(self, evaluation: Evaluation) -> None:
        """Open the dialog for an evaluation, with all repair options off."""
        self._evaluation = evaluation
        refill(self.form, [f"Save in {form.title}" for form in output_formats(evaluation)])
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
        self._evaluation = self._preview = None
        self.pair.clear()
        self.lines.set_table(None)

    def _plan(self) -> None:
        if (evaluation := self._evaluation) is None:
            return
        form = output_formats(evaluation)[self.form.currentIndex()]
        options = [each for each, box in self.options.items() if box.isChecked()]

        def work() -> _Preview:
            repair = plan_repair(evaluation, form.name, options)
            columns = [
                Column("line", "Line", ","),
                Column("written", "As written"),
                Column("corrected", "Corrected"),
            ]
            covered = repair.result.covered()
            if evaluation.metrics:
                # Show the most improved images first, because they best illustrate the repair.
                before, after = (
                    each.failure_amounts(EVERYTHING)
                    for each in (evaluation.written.result, repair.result)
                )
                covered = covered[np.argsort((after - before)[covered], kind="stable")]
            images = covered[evaluation.dataset.image_files.first(covered)]
            return _Preview(
                repair,
                Table(
                    "the_first_changed_lines",
                    "The first changed lines",
                    columns,
                    repair.changed_lines(),
                ),
                images,
            )

        self.save.setEnabled(False)
        say(self.obstacle, "")
        self._lane.submit(work, self._show)

    def _show(self, preview: _Preview) -> None:
        self._preview, repair = preview, preview.repair
        before, after = (
            repair.evaluation.written.result.comparable_scores(),
            repair.result.comparable_scores(),
        )
        metric_pairs = ((a, b) for a in before for b in after if a.key == b.key)
        score_changes = [
            f"{b.title}: {format_value(a.value, a.pattern)} → {format_value(b.value, b.pattern)}"
            for a, b in metric_pairs
        ]
        self.scores.setText("   ·   ".join(score_changes) or "The corrected copy")
        self.changes.setText("\n".join(repair.changes))
        reason, option = repair.obstacle or ("", None)
        say(
            self.obstacle,
            f"{reason} Fix this, or tick “{_OPTION_TITLES[option]}”." if option else reason,
        )
        for each, box in self.options.items():
            box.setVisible(each in repair.offers or box.isChecked())
        self.save.setEnabled(repair.obstacle is None)
        self.lines.set_table(preview.lines)
        self.lines.setVisible(bool(preview.lines.rows))
        self._step(-self._image_index)

    def _step(self, by: int) -> None:
        if self._preview and len(self._preview.images):
            repair, images = self._preview.repair, self._preview.images
            self._image_index = (self._image_index + by) % len(images)
            self.pair.show_image(
                [repair.evaluation.written.result, repair.result], int(images[self._image_index])
            )

    def _save(self) -> None:
        if self._preview:
            repair = self._preview.repair
            self._ask_and_save(repair.evaluation, repair.form, lambda: repair)

    def save_without_preview(self, evaluation: Evaluation) -> None:
        """Ask for a path, and save the corrected copy there in the default format."""
        self._ask_and_save(
            evaluation, output_formats(evaluation)[0], lambda: plan_repair(evaluation)
        )

    def _ask_and_save(
        self, original: Evaluation, form: OutputFormat[Any], plan: Callable[[], Repair]
    ) -> None:
        stem = original.path.name.removesuffix(".gz").rsplit(".", 1)[0]
        ending = "upload" if original.is_model_output else "corrected"
        self._context.files.save(
            "Save the copy",
            (form.stem.format(stem) or f"{stem}-{ending}") + form.suffix,
            lambda path: plan().save(path, force=True),
            lambda copy: self._open_copy(original, copy),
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
