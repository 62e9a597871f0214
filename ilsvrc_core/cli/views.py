"""The text output of the commands."""

from argparse import Namespace
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ilsvrc_core.analysis.insights.insight import Insights
from ilsvrc_core.analysis.score_tables import (
    COVERAGE,
    SCORE,
    class_table,
    score_tables,
    video_table,
)
from ilsvrc_core.analysis.table import Table, is_gap
from ilsvrc_core.cli.selecting import options_of
from ilsvrc_core.cli.terminal import say, show_table
from ilsvrc_core.datasets.root import DatasetRoot, DatasetSummary
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.wording import format_value, uncapitalised, when
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.repair import repair_advice
from ilsvrc_core.workflows.subset import COVERED

if TYPE_CHECKING:
    from ilsvrc_core.analysis.protocol_gap import ProtocolGap
    from ilsvrc_core.workflows.runs import FailedRun

_SHORT_TABLE = 30
_EXTREMES = 5
_STYLES = {"error": "bold red", "warning": "bold yellow"}


def show_verdict(evaluation: Evaluation) -> None:
    """Print the verdict on one line, with the name of the file."""
    say(*verdict_line(evaluation, evaluation.path.name))


def verdict_line(evaluation: Evaluation, name: str) -> tuple[tuple[str, str], str]:
    """Return the verdict with its style, and a text with the run's name, task and split."""
    if not evaluation.ready:
        style = _STYLES["error"]
    else:
        style = _STYLES["warning"] if evaluation.findings else "bold green"
    return (
        (evaluation.summary.verdict, style),
        f"  {name}: {uncapitalised(evaluation.task_definition.title)}, {evaluation.split} split",
    )


def show_check(evaluation: Evaluation) -> None:
    """Print the verdict, each finding, how the file was read, and whether `fix` can help."""
    show_verdict(evaluation)
    for finding in evaluation.findings_for_people:
        say()
        say(
            (finding.severity, _STYLES[finding.severity]),
            " ",
            (finding.title, "bold"),
            (f" [{finding.code}]", "dim"),
        )
        for text in filter(None, (finding.message, finding.places(), finding.remedy)):
            say(text, indent=2)
        for candidate in finding.candidates:
            say((candidate.options, "bold"), "  ", candidate.meaning, indent=4)
    say()
    _show_decisions(evaluation)
    for note in evaluation.notes:
        say(("Note: ", "bold"), note)
    if advice := repair_advice(evaluation):
        options = "".join(f" --{each.value}" for each in advice.options)
        if not advice.shortfall:
            is_for_upload = evaluation.is_model_output and evaluation.dataset.has_server
            written = "the submission file" if is_for_upload else "a corrected copy"
            if evaluation.ready and advice.options and not evaluation.conventions:
                written = "a copy with the boxes clipped to their images"
            say(f"`ilsvrc fix{options}` writes {written}.")
        else:
            outcome = "cannot make the file ready" if advice.can_write else "cannot write a copy"
            say(f"`ilsvrc fix` {outcome}. {advice.shortfall}")


def _show_decisions(evaluation: Evaluation) -> None:
    """Print the decisions that were inferred or assumed, and what was measured."""
    summary = evaluation.summary
    if decisions := summary.open_decisions:
        say(("How this was read", "bold"))
    width = max((len(each.what) for each in decisions), default=0)
    for what, choice, basis, option, _ in decisions:
        grounds = f"  ({basis}; {option})", "yellow" if basis is Basis.ASSUMED else "dim"
        say(f"{what.capitalize():<{width}}  {choice}", grounds, indent=2)
    for sentence in summary.measurements:
        say((sentence, "dim"))
    if summary.assurance[1] and not evaluation.dataset.has_public_gt and not evaluation.like:
        say("To check more, pass validation predictions from the same code with --like.")


def show_metrics(evaluation: Evaluation) -> None:
    """Print the task's metrics, with the main one first."""
    if evaluation.metric_values:
        say()
    if evaluation.metric_values and evaluation.result.missing_gt:
        official = evaluation.task_definition.metrics[0]
        say((f"{official.title}, the official metric, is not scored.", "yellow"))
    shown = [
        e for e in evaluation.metric_values if e[0].key not in evaluation.result.trivial_metrics
    ]
    width = max((len(metric.title) for metric, _ in shown), default=0)
    for place, (metric, value) in enumerate(shown):
        # Scores of 0..1 get the six decimals that the organisers publish.
        text = format_value(value, ".6f" if metric.pattern.endswith("f") else metric.pattern)
        accuracy = when(metric.is_error, f"  (accuracy {format_value(1 - value, metric.pattern)})")
        style = "" if place else "bold"
        say(
            (f"{metric.title:<{width}}  {text}", style),
            accuracy,
            (when(evaluation.summary.caveat, f" {evaluation.summary.caveat}"), "yellow"),
        )
    if counts := evaluation.result.in_counts():
        say(f"{counts}.")
    show_conversion(evaluation)
    if covered := evaluation.coverage:
        headline = evaluation.limited_to(COVERED).summary.headline_metric
        say(f"The predictions cover {covered.size}. On those alone: {headline} (--only covered).")


def show_insights(insights: Insights, *, with_options: bool) -> None:
    """Print insights with their next steps, and perhaps the options that select their examples."""
    if insights.lead:
        say(insights.lead)
    for number, each in enumerate(insights, 1):
        say()
        say((f"{number}. {each.title}:", "bold"), f" {each.evidence} {each.effect}")
        if each.next_step:
            say(each.next_step, indent=3)
        if with_options:
            say((f"Examples: {options_of(each)}", "dim"), indent=3)
    if insights.note:
        say()
        say((insights.note, "dim"))


def show_protocol_gap(gap: "ProtocolGap", options: Namespace) -> None:
    """Print why another protocol gives another score, and the scores under every protocol."""
    say()
    say((gap.question, "bold"))
    for sentence in (gap.answer, *gap.notes):
        say(sentence)
    show_tables([gap.cause_table, gap.score_table], options)


def show_iou(options: Namespace) -> None:
    """Print the IoU at which outcomes are counted, if the user chose one."""
    if options.iou is not None:
        say(f"Outcomes are counted at IoU {options.iou:g}.")


def show_conversion(evaluation: Evaluation) -> None:
    """Print the conventions that were undone before scoring, if there are any."""
    if evaluation.converted and evaluation.metrics:
        say(
            (evaluation.summary.conversion_note, "yellow"),
            " --as-written scores the file as it is.",
        )


def class_and_video_tables(evaluation: Evaluation, *, whole: bool) -> list[Table]:
    """Return the tables of `ilsvrc score`: complete if `whole`, otherwise shortened."""
    result = evaluation.result
    if whole:
        return score_tables(result) if evaluation.metrics or result.dataset.images.is_video else []
    tables = []
    if evaluation.metrics:
        classes = class_table(result)
        scores = classes.cells(SCORE)
        scored = [row for row in classes.order(SCORE) if not is_gap(scores[row])]
        strongest = scored[::-1][:_EXTREMES]
        weakest = result.weakest_first()[:_EXTREMES].tolist()
        if len(scored) <= _SHORT_TABLE:
            tables.append(classes.take(sorted(scored)))
        else:
            tables.append(classes.take(weakest, "Weakest classes (--all lists every one)"))
            tables.append(classes.take(strongest, "Strongest classes"))
    if videos := video_table(result):
        covered = [row for row, share in enumerate(videos.cells(COVERAGE)) if share]
        title = f"Videos with predictions: {len(covered):,} of {len(videos.rows):,}"
        tables.append(videos.take(covered, title))
    return tables


def show_tables(tables: Iterable[Table], options: Namespace, *, most: int = _SHORT_TABLE) -> None:
    """Print the tables that have rows, with up to `most` rows each unless `--all` is given."""
    for table in (each for each in tables if each.rows):
        if options.all or len(table.rows) <= most:
            show_table(table)
        else:
            show_table(
                table.take(range(most), f"{table.title} (the first {most}; --all lists every one)")
            )


def show_left_out(runs: Iterable["FailedRun"]) -> None:
    """Print the error for which each failed run was left out."""
    for each in runs:
        say(("Left out", _STYLES["error"]), f"  {each.error}")


def show_dataset_summaries(dataset_root: DatasetRoot, summaries: list[DatasetSummary]) -> None:
    """Print what a dataset contains and what is missing, for each task."""
    say((dataset_root.title, "bold"), f"  {dataset_root.path}")
    for summary in summaries:
        say()
        say((summary.title, "bold"))
        for fact, held in summary.facts:
            say(("+ ", "green") if held else ("- ", "yellow"), fact, indent=2)
