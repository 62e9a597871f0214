"""The commands for reviewing the ground truth: `suspects`, `corrections`, `export` and `report`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from ilsvrc_core.cli import views
from ilsvrc_core.cli.answer import Answer, evaluator, expand_folders, one_evaluation
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.formats.opening import open_devkit
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.wording import counted
from ilsvrc_core.workflows.corrections import Corrected, correction_table
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Notebook
from ilsvrc_core.workflows.runs import (
    keep_of_each,
    mark_incomparable_as_failed,
    without_failed,
)
from ilsvrc_core.workflows.suspects import Disagreements, find_suspects, suspect_table


def suspects(options: Namespace) -> Answer:
    """`ilsvrc suspects`: likely errors in the ground truth."""
    paths, evaluate = expand_folders(options), evaluator(options)

    are_ready = []

    def keep(path: Path) -> Disagreements:
        evaluation = evaluate(path)
        are_ready.append(evaluation.ready)
        return Disagreements.of(evaluation)

    runs, bad = without_failed(mark_incomparable_as_failed(keep_of_each(paths, keep)))
    table = suspect_table(find_suspects(runs), runs[0].dataset, options.limit)

    def show() -> None:
        say(
            f"{counted(len(table.rows), 'suspect')} from {counted(len(runs), 'run')}, likeliest "
            "first. Models often make the same mistakes, so look at each image before you correct "
            "it."
        )
        views.show_iou(options)
        views.show_left_out(bad)
        views.show_tables([table], options)

    return Answer(
        lambda: {"suspects": table.records(), "left_out": [each.to_json() for each in bad]},
        show,
        not bad and all(are_ready),
        tables=lambda: [table],
        left_out=[str(each.error) for each in bad],
    )


def corrections(options: Namespace) -> Answer:
    """`ilsvrc corrections`: reviewers' corrections to the ground truth, and the new score."""
    evaluation = one_evaluation(options)
    evaluation.require_score()
    notebook = Notebook(options.notes)
    found = notebook.find(evaluation.dataset)
    notes, unassigned = ([e for e in each if not e.is_deleted] for each in found[:2])
    corrected = Corrected.of(evaluation, notes)
    table = correction_table(evaluation, corrected.notes if corrected else [])
    keys, left_out = ("", *evaluation.dataset.classes.keys), []
    if lost := [e for e in notes if e.correction and e.correction.label not in keys]:
        left_out.append(f"{counted(len(lost), 'correction')} to a class that the dataset lacks.")
    if unassigned:
        left_out.append(
            f"{counted(len(unassigned), 'note')} that may have been made on another dataset. "
            f"If they belong here, say so in the window or add --notes {notebook.path}"
        )

    def show() -> None:
        views.show_verdict(evaluation)
        views.show_metrics(evaluation)
        if corrected:
            views.show_tables([corrected.table, table], options)
        else:
            say("The review notes contain no corrections for this task.")
        for each in left_out:
            say(f"Left out: {each}")

    def document() -> dict[str, Any]:
        scores = evaluation.to_json()
        scores["notes"] = [*scores["notes"], *(f"Left out: {each}" for each in left_out)]
        return scores | {"corrected": corrected and corrected.to_json()}

    return Answer(document, show, evaluation.ready, tables=lambda: [table], left_out=left_out)


def export(options: Namespace) -> Answer:
    """`ilsvrc export`: write a copy of a dataset with the reviewers' corrections."""
    from ilsvrc_core.exports.datasets.plan import plan_export
    from ilsvrc_core.exports.datasets.splits import splits_to_export

    if options.notes and not options.notes.is_file():
        raise InspectorError(f"{options.notes} does not exist.")
    root, output = open_devkit(options.dataset_root, options.data), options.output
    splits = splits_to_export(root, options.task, options.split, options.truth, options.only)
    to = options.to or {".json": "coco", ".csv": "csv"}.get(output and output.suffix.lower(), "")
    plan = plan_export(root, splits, Notebook(options.notes), to)
    done = "This is a preview. To write the copy, add -o FOLDER."
    if output:
        inputs = filter(None, (options.notes, options.only))
        done = plan.save(output, force=options.force, inputs=inputs)

    def show() -> None:
        say((done, "bold"))
        for line in plan.summary:
            say(line, indent=2)
        views.show_tables([plan.stale], options)

    return Answer(lambda: {"output": output and str(output), **plan.to_json()}, show)


def report(options: Namespace) -> Answer:
    """`ilsvrc report`: write one HTML file about one or more runs."""
    from ilsvrc_core.exports.report import save_report

    paths, evaluate = expand_folders(options), evaluator(options, options.output)
    names, verdicts = iter(distinct_names(paths)), []

    def evaluate_next(path: Path) -> Evaluation:
        name, evaluation = next(names), evaluate(path)
        verdicts.append(views.verdict_line(evaluation, name))
        return evaluation

    good, bad = save_report(paths, evaluate_next, Notebook(options.notes).notes, options.output)

    def show() -> None:
        for each in verdicts:
            say(*each)
        views.show_left_out(bad)
        say(f"Wrote {options.output}")

    def document() -> dict[str, Any]:
        runs = [each.document for each in good]
        return {
            "output": str(options.output),
            "entries": runs,
            "left_out": [e.to_json() for e in bad],
        }

    return Answer(document, show, not bad and all(each.document["ready"] for each in good))
