"""The commands. Each does its work and returns an answer, which is printed afterwards."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ilsvrc_core.cli import views
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.datasets.opening import open_devkit
from ilsvrc_core.model.copies import RepairOption
from ilsvrc_core.model.ledger import CLASS
from ilsvrc_core.model.unofficial import unofficial_sheet
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import check_outside, check_target
from ilsvrc_core.support.wording import counted, finite_or_none, when
from ilsvrc_core.workflows.evaluate import evaluate
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import output_forms, plan_repair

_DEFAULT_PICTURES = 100


@dataclass(frozen=True)
class Answer:
    """What a command has to say: as a JSON document, or shown in the terminal."""

    document: Callable[[], dict[str, Any]]
    show: Callable[[], None]
    ready: bool = True
    failure: str = ""
    """Why the command could do only part of its work."""


def _evaluations(
    options: Namespace, output: Path | None = None, folder: Path | None = None
) -> list[Evaluation]:
    devkit = open_devkit(options.devkit, options.data)
    like, notes = getattr(options, "like", None), getattr(options, "notes", None)
    only = options.only if isinstance(options.only, Path) else None
    inputs = [
        *options.submissions,
        *filter(None, (like, notes, options.names, options.scores, only)),
    ]
    if options.scores and len(options.submissions) > 1:
        raise InspectorError("--scores belongs to one array of labels, so give one submission.")
    # Before the work, so that nobody waits for a refusal.
    if output:
        from ilsvrc_core.workflows.review import Notebook

        inputs.append(Notebook().path)
        check_target(output, force=options.force, inputs=[*inputs, *devkit.inputs(output)])
    if folder:
        check_outside(folder, [*inputs, *devkit.inputs(folder)])
    return [
        evaluate(
            devkit,
            path,
            task=options.task,
            split=options.split,
            like=like,
            assume=options.assume,
            names=options.names,
            scores=options.scores,
            only=options.only,
            as_written=options.as_written,
            truth=options.truth,
            iou=options.iou,
        )
        for path in options.submissions
    ]


def check(options: Namespace) -> Answer:
    """`ilsvrc check`: the verdict and its findings."""
    (evaluation,) = _evaluations(options)
    return Answer(evaluation.to_json, lambda: views.show_check(evaluation), evaluation.ready)


def score(options: Namespace) -> Answer:
    """`ilsvrc score`: the official figures and the class table."""
    (evaluation,) = _evaluations(options)
    extras = evaluation.unofficial_metrics if options.extra and evaluation.metrics else []

    def document() -> dict[str, Any]:
        figures = {
            each.key: finite_or_none(each.value) for extra in extras for each in extra.figures
        }
        notes = {extra.key: extra.why for extra in extras}
        return evaluation.to_json() | ({"extra": figures, "extra_notes": notes} if extras else {})

    def show() -> None:
        if not options.format:
            views.show_check(evaluation)
            views.show_figures(evaluation)
        views.show_tables(
            views.score_tables(evaluation, whole=options.all or bool(options.format)), options
        )
        views.show_tables([unofficial_sheet(extras)], options, most=100)

    failure = (
        ""
        if evaluation.has_score
        else f"There is no official score. {evaluation.result.missing_truth}"
    )
    return Answer(document, show, evaluation.ready, failure)


def fix(options: Namespace) -> Answer:
    """`ilsvrc fix`: write a corrected copy, and give its verdict."""
    (evaluation,) = _evaluations(options, options.output)
    form = options.to
    if not form and options.output.suffix == ".csv":
        form = next((each.name for each in output_forms(evaluation) if each.suffix == ".csv"), None)
    repair = plan_repair(
        evaluation, form, [each for each in RepairOption if getattr(options, each.name.lower())]
    )
    copy = repair.save(options.output, force=options.force)

    def show() -> None:
        say((f"Wrote {options.output}", "bold"))
        for change in repair.changes:
            say(change, indent=2)
        say()
        views.show_check(copy)
        views.show_figures(copy)

    return Answer(
        lambda: copy.to_json() | {"output": str(options.output), "changes": repair.changes},
        show,
        copy.ready,
    )


def failures(options: Namespace) -> Answer:
    """`ilsvrc failures`: the causes of failure, and their examples."""
    from ilsvrc_core.cli.selecting import analysis_under_cut, selection
    from ilsvrc_core.exports.selection import save_items_csv, save_items_pictures

    (evaluation,) = _evaluations(options, options.csv, options.pictures)
    analysis, wanted = analysis_under_cut(evaluation, options), selection(evaluation, options)
    ledger = analysis.ledger
    if options.sort not in ledger.measures:
        raise InspectorError(f"The {evaluation.task} task has no {options.sort} to sort by.")
    items = ledger.ordered(ledger.select(wanted), options.sort)
    done = [f"Selected {ledger.summarise(items)}. {ledger.describe(wanted)}."]
    if options.csv:
        save_items_csv(evaluation.result, ledger, items[: options.limit], options.csv)
        done.append(f"Wrote {counted(len(items[: options.limit]), 'row')} to {options.csv}.")
    if options.pictures:
        pictured = items[evaluation.dataset.pictures.present[ledger.image[items]]]
        drawn = (pictured if len(pictured) else items)[
            : _DEFAULT_PICTURES if options.limit is None else options.limit
        ]
        save_items_pictures(evaluation.result, ledger, drawn, options.pictures, force=options.force)
        done.append(f"Drew {len(drawn):,} in {options.pictures}; {len(pictured):,} have an image.")

    def show() -> None:
        label = next(iter(wanted.codes(CLASS)), None)
        sheets = [
            analysis.cause_sheet(label),
            *([analysis.pair_sheet, *analysis.slice_sheets] if label is None else []),
        ]
        if not options.format:
            views.show_verdict(evaluation)
            say(
                (evaluation.headline, "bold"),
                "  ",
                ledger.describe_totals(),
                when(
                    analysis is not evaluation.analysis,
                    f" at confidence from {options.min_confidence:g}",
                ),
            )
            views.show_conversion(evaluation)
        views.show_tables(sheets + when(options.all, [analysis.class_sheet]), options, most=10)
        for line in filter(None, [] if options.format else [analysis.hint, *done]):
            say()
            say(line)

    return Answer(
        lambda: evaluation.to_json() | analysis.to_json() | {"selected": len(items)},
        show,
        evaluation.ready,
    )


def compare(options: Namespace) -> Answer:
    """`ilsvrc compare`: several entries ranked, with their differences."""
    from ilsvrc_core.workflows.comparison import Comparison

    entries = _evaluations(options)
    comparison = Comparison(entries, options.seed)
    differences = comparison.differences

    def show() -> None:
        views.show_tables([comparison.sheet], options)
        for name, entry in zip(comparison.names, entries, strict=True):
            if entry.converted and not options.format:
                say((f"{name}: ", "bold"), entry.conversion_note)
        for name, difference in zip(comparison.names[1:], differences, strict=True):
            if not options.format:
                fixed, broken = difference.changes.outcome_totals
                say()
                say((f"From {comparison.names[0]} (A) to {name} (B)", "bold"))
                say(
                    difference.words,
                    f" B fixed {counted(fixed, difference.changes.noun)} and broke {broken:,}.",
                )
            views.show_tables([difference.sheet], options, most=10)

    return Answer(comparison.to_json, show, all(entry.ready for entry in entries))


def report(options: Namespace) -> Answer:
    """`ilsvrc report`: write one HTML file about one or more entries."""
    from ilsvrc_core.exports.report import save_report
    from ilsvrc_core.workflows.comparison import entry_names
    from ilsvrc_core.workflows.review import Notebook

    if options.notes and not options.notes.is_file():
        raise InspectorError(f"{options.notes} does not exist.")
    entries = _evaluations(options, options.output)
    save_report(entries, Notebook(options.notes).notes(entries[0].dataset), options.output)

    def show() -> None:
        for entry, name in zip(entries, entry_names(entries), strict=True):
            views.show_verdict(entry, name)
        say(f"Wrote {options.output}")

    def document() -> dict[str, Any]:
        return {"output": str(options.output), "entries": [entry.to_json() for entry in entries]}

    return Answer(document, show, all(entry.ready for entry in entries))


def info(options: Namespace) -> Answer:
    """`ilsvrc info`: what a devkit holds and lacks."""
    devkit = open_devkit(options.devkit, options.data)
    holdings = devkit.holdings()
    tasks = [
        {
            "title": title,
            "holds": [f for f, held in facts if held],
            "lacks": [f for f, held in facts if not held],
        }
        for title, facts in holdings
    ]
    return Answer(
        lambda: {"devkit": devkit.title, "tasks": tasks},
        lambda: views.show_holdings(devkit, holdings),
    )


def demo(_: Namespace) -> Answer:
    """`ilsvrc demo`: draw the demo if need be, and name its folder."""
    from ilsvrc_core.demo import demo_folder

    folder = demo_folder()
    return Answer(lambda: {"folder": str(folder)}, lambda: print(folder))


COMMANDS = {
    each.__name__: each for each in (check, score, fix, failures, compare, report, info, demo)
}
