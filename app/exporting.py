"""The commands that export the report and the corrections, which menus and pages share."""

from pathlib import Path

from app.context import Context
from ilsvrc_core.api import TABLE_FORMATS, save_report, write_text


def export_report(context: Context) -> None:
    """Ask where to save the HTML report on the open runs, and write it there."""
    runs, notes = context.workspace.runs, context.notes.all
    if runs is None:
        return

    def write(path: Path) -> None:
        save_report(runs.paths, runs.evaluation, lambda _: notes, path)

    context.files.save("Export the report", f"{runs.paths[0].stem}-report.html", write)


def export_corrections(context: Context) -> None:
    """Ask where to save the ground-truth corrections, and write them there as CSV."""
    if (review := context.notes.review) and review.has_corrections:

        def write(path: Path) -> None:
            write_text(path, TABLE_FORMATS["csv"].render(review.correction_table()))

        context.files.save("Export the corrections", "corrections.csv", write)
    else:
        context.workspace.said.emit("There are no corrections to export")
