"""The commands. Each does its work and returns an answer, which is printed afterwards."""

import operator
from argparse import Namespace
from typing import Any

from ilsvrc_core.cli import views
from ilsvrc_core.cli.answer import Answer, one_evaluation
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.datasets.opening import open_devkit
from ilsvrc_core.model.copies import RepairOption
from ilsvrc_core.model.unofficial import unofficial_sheet
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, finite_or_none, when
from ilsvrc_core.workflows.repair import output_forms, plan_repair

_DEFAULT_PICTURES = 100


def check(options: Namespace) -> Answer:
    """`ilsvrc check`: the verdict and its findings."""
    evaluation = one_evaluation(options)
    return Answer(evaluation.to_json, lambda: views.show_check(evaluation), evaluation.ready)


def score(options: Namespace) -> Answer:
    """`ilsvrc score`: the official figures and the class table."""
    evaluation = one_evaluation(options)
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
        if options.format and (extras or evaluation.slice_sheets):
            print()
        views.show_tables([*evaluation.slice_sheets, unofficial_sheet(extras)], options, most=100)

    failure = (
        ""
        if evaluation.has_score
        else f"There is no official score. {evaluation.result.missing_truth}"
    )
    return Answer(document, show, evaluation.ready, failure)


def fix(options: Namespace) -> Answer:
    """`ilsvrc fix`: write a corrected copy, and give its verdict."""
    evaluation = one_evaluation(options, options.output)
    form = options.to
    if not form and (suffix := options.output.suffix) in (".csv", ".json", ".zip"):
        form = next((each.name for each in output_forms(evaluation) if each.suffix == suffix), None)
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

    evaluation = one_evaluation(options, options.csv, options.pictures)
    analysis, wanted = analysis_under_cut(evaluation, options), selection(evaluation, options)
    ledger = analysis.ledger
    if options.sort not in ledger.measures:
        raise InspectorError(f"The {evaluation.task} task has no {options.sort} to sort by.")
    items = ledger.select(wanted)
    if options.csv or options.pictures:
        items = ledger.ordered(items, options.sort)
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
        narrowed = analysis.within(wanted.scope)
        sheets = [narrowed.cause_sheet, narrowed.pair_sheet, *narrowed.slice_sheets]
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

    def document() -> dict[str, Any]:
        scores, counts = evaluation.to_json(), analysis.to_json()
        for name, records in scores.get("slices", {}).items():
            counts["slices"][name] = list(map(operator.or_, records, counts["slices"][name]))
        return scores | counts | {"selected": len(items)}

    return Answer(document, show, evaluation.ready)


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


def run(options: Namespace) -> Answer:
    """Do the command that the options name."""
    own = {each.__name__: each for each in (check, score, fix, failures, info, demo)}
    if options.command in own:
        return own[options.command](options)
    # Only these need reviews, comparisons and reports to be loaded.
    from ilsvrc_core.cli.deciding import compare, threshold
    from ilsvrc_core.cli.reviewing import corrections, report, suspects

    others = {each.__name__: each for each in (compare, threshold, corrections, report, suspects)}
    return others[options.command](options)
