"""HTML for programs: the report's file, and what a notebook displays."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ilsvrc_core.exports.html_parts import illustrated, overview_variables, templates
from ilsvrc_core.exports.report import save_report
from ilsvrc_core.support.output import check_target
from ilsvrc_core.workflows.difference import Difference
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Notebook


def write_report(runs: Mapping[Path, Evaluation], path: Path, *, force: bool) -> Path:
    """Write the report on runs, whose keys are their files or names, and return `path`."""
    files = (each.origin.path for each in runs.values())
    first, notebook = next(iter(runs.values())), Notebook()
    inputs = [*filter(None, files), notebook.path, *first.dataset_root.inputs(path)]
    check_target(path, force=force, inputs=inputs)
    save_report(list(runs), runs.__getitem__, notebook.notes, path)
    return path


def overview_html(evaluation: Evaluation) -> str:
    """Return the Overview, followed by the verdict, all metrics and the findings."""
    overview = overview_variables(evaluation) if evaluation.metrics else None
    page = templates().get_template("notebook.html")
    return page.render(overview=overview, evaluation=evaluation, differences=[], table="")


def differences_html(differences: Sequence[tuple[Difference, Evaluation]], table: str) -> str:
    """Return each difference, with examples from its new run, and then the HTML `table`."""
    shown = [
        (each, illustrated(each.insights, run.result, run.opening_confidence))
        for each, run in differences
    ]
    page = templates().get_template("notebook.html")
    return page.render(overview=None, evaluation=None, differences=shown, table=table)
