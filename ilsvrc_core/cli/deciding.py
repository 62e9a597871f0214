"""The `compare` and `threshold` commands, which help to choose a run and a threshold."""

import math
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from ilsvrc_core.analysis.table import Table
from ilsvrc_core.analysis.thresholds import Goal
from ilsvrc_core.cli import views
from ilsvrc_core.cli.answer import Answer, expand_folders, one_evaluation, run_opener
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import counted, format_value, when
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.run_summary import FEW_RUNS, RunSummary
from ilsvrc_core.workflows.runs import keep_of_each

_MOST_DIFFERENCES = 3


def compare(options: Namespace) -> Answer:
    """`ilsvrc compare`: several runs ranked, with their differences."""
    paths, opener_of = expand_folders(options), run_opener(options)
    explains_all = options.json or options.all or len(paths) <= FEW_RUNS

    def summarise(path: Path) -> RunSummary:
        reopen = opener_of(path)
        return RunSummary.of(reopen(), options.seed, None if explains_all else reopen)

    comparison = Comparison(keep_of_each(paths, summarise))
    baseline = comparison.default_baseline
    if options.baseline:
        baseline = comparison.place_of(options.baseline)
    differences = comparison.differences_from(baseline)
    explained = differences if options.all else differences[:_MOST_DIFFERENCES]
    if not (options.json or options.format):
        # This may read runs again, so it is done while progress is still shown.
        _ = [each.insights for each in explained]

    def show() -> None:
        ranking = partial(views.show_tables, [comparison.table(baseline)], options, most=len(paths))
        # Of two runs the question is what changed, and of more it is which is best.
        if len(paths) > 2:
            ranking()
        views.show_iou(options)
        for place, run in comparison.scored.items():
            if run.conversion_note:
                say((f"{comparison.names[place]}: ", "bold"), run.conversion_note)
        for each in explained:
            fixed, broken = each.changes.outcome_totals
            if len(paths) > 2:
                say()
            say((f"From {each.old_name} (A) to {each.new_name} (B)", "bold"))
            views.show_insights(each.insights, with_options=False)
            say()
            changes = f" B fixed {counted(fixed, each.changes.noun)} and broke {broken:,}."
            say(each.words, changes if fixed or broken or not each.handicap else "")
            if len(paths) <= 2:
                ranking()
            views.show_tables([each.table], options, most=10)

    def tables() -> list[Table]:
        return [comparison.table(baseline), *(each.table for each in differences)]

    are_ready = (isinstance(e, RunSummary) and e.document["ready"] for e in comparison.runs)
    return Answer(lambda: comparison.to_json(baseline), show, all(are_ready), tables=tables)


def threshold(options: Namespace) -> Answer:
    """`ilsvrc threshold`: the confidence threshold that meets a goal, with per-class results."""
    if options.at is not None and not math.isfinite(options.at):
        raise InspectorError("--at needs a finite number.")
    evaluation, goal = one_evaluation(options), Goal(options.precision, options.recall)
    thresholds = evaluation.require_thresholds()
    sweep = thresholds.overall
    point = goal.point_of(sweep) if options.at is None else sweep.at(options.at)
    table = thresholds.class_table(point.confidence if point else -math.inf, goal)
    written = evaluation.result.written_threshold(point.confidence) if point else None

    def show() -> None:
        views.show_verdict(evaluation)
        views.show_conversion(evaluation)
        views.show_iou(options)
        if thresholds.meaning:
            say(thresholds.meaning)
        if point:
            say()
            say(
                (f"Threshold {point.confidence!r}", "bold"),
                when(options.at is None, f", for {goal.title}"),
            )
            if written:
                say(written.sentence)
            say(
                "   ".join(
                    f"{e.title} {format_value(e.value, e.pattern)}"
                    for e in thresholds.metric_values(point)
                )
            )
            say(
                f"{counted(point.correct, 'true positive')}, "
                f"{counted(point.false, 'false positive')} and {point.missed:,} missed."
            )
        views.show_tables([table], options, most=10)

    def document() -> dict[str, Any]:
        return evaluation.to_json() | {
            "threshold": thresholds.point_json(point),
            "written_threshold": written._asdict() if written else None,
            "best_f1": thresholds.point_json(sweep.best_f1()),
            "class_thresholds": table.records(),
        }

    failure = when(point is None, f"No threshold gives {goal.title} over all classes.")
    return Answer(document, show, evaluation.ready, failure, lambda: [table])
