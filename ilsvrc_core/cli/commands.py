"""The commands. Each does its work and returns an answer, which is printed afterwards."""

import math
import operator
from argparse import Namespace
from typing import Any

from ilsvrc_core.analysis.table import Table
from ilsvrc_core.analysis.unofficial import unofficial_table
from ilsvrc_core.cli import views
from ilsvrc_core.cli.answer import Answer, one_evaluation, open_dataset, settle_dataset
from ilsvrc_core.cli.terminal import say
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.support.intent import analysis_follows
from ilsvrc_core.support.wording import counted, finite_or_none, when
from ilsvrc_core.workflows.repair import output_formats, plan_repair

_DEFAULT_IMAGES = 100
_UNMEASURED = "To search by brightness, contrast, blur and resolution too, add --measure-images."


def check(options: Namespace) -> Answer:
    """`ilsvrc check`: the verdict and its findings."""
    evaluation = one_evaluation(options)
    return Answer(evaluation.to_json, lambda: views.show_check(evaluation), evaluation.ready)


def score(options: Namespace) -> Answer:
    """`ilsvrc score`: the official metrics and the class table."""
    evaluation = one_evaluation(options)
    extras = evaluation.unofficial_metrics if options.extra and evaluation.metrics else []
    extra_table = unofficial_table(extras, evaluation.dataset)
    wants_gap = evaluation.metrics if options.against else extras and evaluation.has_protocol_gap
    gap = evaluation.protocol_gap(options.against) if wants_gap else None

    def document() -> dict[str, Any]:
        metric_values = {
            each.key: finite_or_none(each.value) for extra in extras for each in extra.metric_values
        }
        notes = {extra.key: extra.why for extra in extras}
        scores = evaluation.to_json()
        for column, values in when(extras, evaluation.result.class_metrics()):
            for record, value in zip(scores["classes"], values, strict=True):
                record[column.key] = finite_or_none(value)
        added = {"extra": metric_values, "extra_notes": notes} if extras else {}
        return scores | added | (gap.to_json() if gap else {})

    def show() -> None:
        views.show_check(evaluation)
        views.show_metrics(evaluation)
        views.show_tables(views.class_and_video_tables(evaluation, whole=options.all), options)
        views.show_tables([*evaluation.slice_tables, extra_table], options, most=100)
        if gap:
            views.show_protocol_gap(gap, options)

    def tables() -> list[Table]:
        official = views.class_and_video_tables(evaluation, whole=True)
        of_gap = [gap.cause_table, gap.score_table] if gap else []
        return [*official, *evaluation.slice_tables, extra_table, *of_gap]

    reason = f"There is no official score. {evaluation.result.missing_gt}"
    return Answer(document, show, evaluation.ready, when(not evaluation.has_score, reason), tables)


def fix(options: Namespace) -> Answer:
    """`ilsvrc fix`: write a corrected copy, and give its verdict."""
    evaluation = one_evaluation(options, options.output)
    format_name = options.to
    if not format_name and (suffix := options.output.suffix) in (".csv", ".json", ".zip"):
        format_name = next(
            (each.name for each in output_formats(evaluation) if each.suffix == suffix), None
        )
    repair = plan_repair(
        evaluation,
        format_name,
        [each for each in RepairOption if getattr(options, each.name.lower())],
    )
    copy = repair.save(options.output, force=options.force)

    def show() -> None:
        say((f"Wrote {options.output}", "bold"))
        for change in repair.changes:
            say(change, indent=2)
        say()
        views.show_check(copy)
        views.show_metrics(copy)

    return Answer(
        lambda: copy.to_json() | {"output": str(options.output), "changes": repair.changes},
        show,
        copy.ready,
    )


def failures(options: Namespace) -> Answer:
    """`ilsvrc failures`: the failures by error type, and their examples."""
    from ilsvrc_core.analysis.event_table import event_table
    from ilsvrc_core.exports.selection import save_items_csv, save_items_images
    from ilsvrc_core.workflows.failure_filter import FailureFilter

    evaluation = one_evaluation(options, options.csv, options.pictures)
    chosen = FailureFilter(
        options.cause, options.label, options.outcome, options.where,
        options.min_confidence, options.sort, options.measure_images,
    )  # fmt: skip
    chosen.measure_images(evaluation)
    analysis, wanted = chosen.analysis(evaluation), chosen.query(evaluation)
    outcome_table = analysis.outcome_table
    items = outcome_table.select(wanted)
    if options.csv or options.pictures or options.sort != "cost":
        items = chosen.sorted(outcome_table, items)
    done = [f"Selected {outcome_table.summarise(items)}. {outcome_table.describe(wanted)}."]
    if options.csv:
        save_items_csv(evaluation.result, outcome_table, items[: options.limit], options.csv)
        done.append(f"Wrote {counted(len(items[: options.limit]), 'row')} to {options.csv}.")
    if options.pictures:
        with_image = items[evaluation.dataset.image_files.present[outcome_table.image[items]]]
        drawn = (with_image if len(with_image) else items)[
            : _DEFAULT_IMAGES if options.limit is None else options.limit
        ]
        save_items_images(
            evaluation.result, outcome_table, drawn, options.pictures, force=options.force
        )
        done.append(
            f"Wrote {counted(len(drawn), 'overlay')} to {options.pictures}. "
            f"An image file was found for {len(with_image):,} of the selected items."
        )

    is_of_one_kind = options.cause or options.outcome
    events = event_table(
        outcome_table, items if is_of_one_kind else outcome_table.select(wanted.scope)
    )

    def tables() -> list[Table]:
        narrowed = analysis.within(wanted.scope)
        slices = zip(narrowed.slices, narrowed.slice_tables, strict=True)
        usual = [narrowed.error_type_table, narrowed.pair_table]
        usual += (table for each, table in slices if options.all or not each.is_minor)
        # Events that were asked for by their kind are the answer, and the rest is background.
        usual.insert(0 if is_of_one_kind and events.rows else len(usual), events)
        return usual + when(options.all, [analysis.class_table])

    def show() -> None:
        views.show_verdict(evaluation)
        at_threshold = f" at confidence threshold {options.min_confidence:g}"
        totals = outcome_table.describe_totals()
        totals += when(analysis is not evaluation.analysis, at_threshold)
        say((evaluation.summary.headline, "bold"))
        views.show_conversion(evaluation)
        views.show_insights(evaluation.find_insights(wanted), with_options=True)
        say()
        is_unlike_insights = (
            analysis is evaluation.analysis and evaluation.opening_confidence > -math.inf
        )
        say(f"{when(is_unlike_insights, 'At any confidence: ')}{totals}.")
        views.show_iou(options)
        views.show_tables(tables(), options, most=10)
        for line in filter(
            None, [analysis.hint, when(evaluation.has_unmeasured_images, _UNMEASURED), *done]
        ):
            say()
            say(line)

    def document() -> dict[str, Any]:
        scores, counts = evaluation.to_json(), analysis.to_json()
        for name, records in scores.get("slices", {}).items():
            counts["slices"][name] = list(map(operator.or_, records, counts["slices"][name]))
        listed = {events.key: events.records()} if outcome_table.is_event.any() else {}
        insights = {"insights": evaluation.find_insights(wanted).to_json()}
        return scores | insights | counts | listed | {"selected": len(items)}

    return Answer(document, show, evaluation.ready, tables=tables)


def info(options: Namespace) -> Answer:
    """`ilsvrc info`: what a dataset contains and what is missing."""
    dataset_root = open_dataset(options)
    summaries = dataset_root.summaries()
    tasks = [
        {
            "title": title,
            "holds": [f for f, held in facts if held],
            "lacks": [f for f, held in facts if not held],
        }
        for title, facts in summaries
    ]
    return Answer(
        lambda: {"devkit": dataset_root.title, "tasks": tasks},
        lambda: views.show_dataset_summaries(dataset_root, summaries),
    )


def demo(_: Namespace) -> Answer:
    """`ilsvrc demo`: generate the demo if it does not exist yet, and print its folder."""
    from ilsvrc_core.demo import demo_folder

    folder = demo_folder()
    return Answer(lambda: {"folder": str(folder)}, lambda: print(folder))


def run(options: Namespace) -> Answer:
    """Run the command that the options name."""
    with analysis_follows(options.command in ("failures", "compare", "report")):
        return _run(options)


def _run(options: Namespace) -> Answer:
    if hasattr(options, "prediction_paths"):
        settle_dataset(options, takes_several=options.command in ("compare", "report", "suspects"))
    basic = {each.__name__: each for each in (check, score, fix, failures, info, demo)}
    if options.command in basic:
        return basic[options.command](options)
    # Only the remaining commands need reviews, comparisons and reports to be loaded.
    from ilsvrc_core.cli.deciding import compare, threshold
    from ilsvrc_core.cli.reviewing import corrections, export, report, suspects

    others = compare, threshold, corrections, export, report, suspects
    return {each.__name__: each for each in others}[options.command](options)
