"""The commands that help to choose: among entries, a threshold, and which truths to doubt."""

import math
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from ilsvrc_core.cli import views
from ilsvrc_core.cli.answer import Answer, evaluator, one_evaluation
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.model.thresholds import Goal
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.wording import counted, figure, when
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.corrections import Corrected, correction_sheet
from ilsvrc_core.workflows.entries import entries_in, keep_of_each, without_bad
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Note, Notebook
from ilsvrc_core.workflows.standing import Standing
from ilsvrc_core.workflows.suspects import Objections, find_suspects, suspect_sheet

_MOST_DIFFERENCES = 3


def _paths(options: Namespace) -> list[Path]:
    options.submissions = [each for path in options.submissions for each in entries_in(path)]
    return options.submissions


def _notes(options: Namespace, dataset: Dataset) -> list[Note]:
    if options.notes and not options.notes.is_file():
        raise InspectorError(f"{options.notes} does not exist.")
    return Notebook(options.notes).notes(dataset)


def compare(options: Namespace) -> Answer:
    """`ilsvrc compare`: several entries ranked, with their differences."""
    paths, evaluate = _paths(options), evaluator(options)
    comparison = Comparison(
        keep_of_each(paths, lambda path: Standing.of(evaluate(path), options.seed))
    )
    baseline = comparison.place_of(options.baseline) if options.baseline else comparison.best

    def show() -> None:
        views.show_tables([comparison.sheet(baseline)], options, most=len(paths))
        differences = comparison.differences_from(baseline)
        if options.format:
            print()
            views.show_tables([each.sheet for each in differences], options)
            return
        for place, entry in comparison.scored.items():
            if entry.conversion_note:
                say((f"{comparison.names[place]}: ", "bold"), entry.conversion_note)
        for each in differences if options.all else differences[:_MOST_DIFFERENCES]:
            fixed, broken = each.changes.outcome_totals
            say()
            say((f"From {each.old_name} (A) to {each.new_name} (B)", "bold"))
            say(each.words, f" B fixed {counted(fixed, each.changes.noun)} and broke {broken:,}.")
            views.show_tables([each.sheet], options, most=10)

    are_ready = (isinstance(e, Standing) and e.document["ready"] for e in comparison.entries)
    return Answer(lambda: comparison.to_json(baseline), show, all(are_ready))


def threshold(options: Namespace) -> Answer:
    """`ilsvrc threshold`: the confidence that meets a goal, and what it keeps of each class."""
    evaluation, goal = one_evaluation(options), Goal(options.precision, options.recall)
    evaluation.require_score()
    if (thresholds := evaluation.thresholds) is None:
        raise InspectorError(f"The {evaluation.task} task has no confidence to cut by.")
    if options.at is not None and not math.isfinite(options.at):
        raise InspectorError("--at needs a finite number.")
    sweep = thresholds.overall
    point = goal.point_of(sweep) if options.at is None else sweep.at(options.at)
    sheet = thresholds.class_sheet(point.confidence if point else -math.inf, goal)

    def show() -> None:
        if not options.format:
            views.show_verdict(evaluation)
            views.show_conversion(evaluation)
        if point and not options.format:
            say()
            say(
                (f"Threshold {point.confidence!r}", "bold"),
                when(options.at is None, f", for {goal.title}"),
            )
            say(
                "   ".join(
                    f"{e.title} {figure(e.value, e.pattern)}" for e in thresholds.figures(point)
                )
            )
            say(f"{point.correct:,} correct, {point.false:,} false and {point.missed:,} missed.")
        views.show_tables([sheet], options, most=10)

    def document() -> dict[str, Any]:
        return evaluation.to_json() | {
            "threshold": thresholds.point_json(point),
            "best_f1": thresholds.point_json(sweep.best_f1()),
            "class_thresholds": sheet.records(),
        }

    failure = when(point is None, f"No threshold gives {goal.title} over all classes.")
    return Answer(document, show, evaluation.ready, failure)


def suspects(options: Namespace) -> Answer:
    """`ilsvrc suspects`: likely errors in the truth."""
    paths, evaluate = _paths(options), evaluator(options)

    def keep(path: Path) -> tuple[Objections, bool]:
        evaluation = evaluate(path)
        return Objections.of(evaluation), evaluation.ready

    good, bad = without_bad(keep_of_each(paths, keep))
    entries = [objections for objections, _ in good]
    sheet = suspect_sheet(find_suspects(entries), entries[0].dataset, options.limit)

    def show() -> None:
        if not options.format:
            say(
                f"{counted(len(sheet.rows), 'suspect')} from "
                f"{counted(len(entries), 'entry', 'entries')}, likeliest first. Models "
                "share blind spots, so look before you correct."
            )
            views.show_left_out(bad)
        views.show_tables([sheet], options)

    return Answer(
        lambda: {"suspects": sheet.records(), "left_out": [each.to_json() for each in bad]},
        show,
        not bad and all(is_ready for _, is_ready in good),
    )


def corrections(options: Namespace) -> Answer:
    """`ilsvrc corrections`: reviewers' corrections to the truth, and the score with them."""
    evaluation = one_evaluation(options)
    evaluation.require_score()
    notes = _notes(options, evaluation.dataset)
    corrected, sheet = Corrected.of(evaluation, notes), correction_sheet(evaluation, notes)

    def show() -> None:
        if not options.format:
            views.show_verdict(evaluation)
            views.show_figures(evaluation)
        if corrected:
            views.show_tables([*when(not options.format, [corrected.sheet]), sheet], options)
        elif not options.format:
            say("The review notes hold no correction for this task.")

    def document() -> dict[str, Any]:
        return evaluation.to_json() | {"corrected": corrected and corrected.to_json()}

    return Answer(document, show, evaluation.ready)


def report(options: Namespace) -> Answer:
    """`ilsvrc report`: write one HTML file about one or more entries."""
    from ilsvrc_core.exports.report import save_report

    paths, evaluate = _paths(options), evaluator(options, options.output)
    names, verdicts = iter(distinct_names(paths)), []

    def evaluate_next(path: Path) -> Evaluation:
        name, evaluation = next(names), evaluate(path)
        verdicts.append(views.verdict_line(evaluation, name))
        return evaluation

    good, bad = save_report(paths, evaluate_next, partial(_notes, options), options.output)

    def show() -> None:
        for each in verdicts:
            say(*each)
        views.show_left_out(bad)
        say(f"Wrote {options.output}")

    def document() -> dict[str, Any]:
        entries = [each.document for each in good]
        return {
            "output": str(options.output),
            "entries": entries,
            "left_out": [e.to_json() for e in bad],
        }

    return Answer(document, show, not bad and all(each.document["ready"] for each in good))
