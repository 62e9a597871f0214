"""The report: one self-contained HTML file about one or more runs."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import COST, OUTCOME
from ilsvrc_core.analysis.score_tables import score_tables
from ilsvrc_core.analysis.unofficial import unofficial_table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.exports.html_parts import (
    captioned_image,
    illustrated,
    overview_variables,
    templates,
)
from ilsvrc_core.exports.overlays import draw_overlay
from ilsvrc_core.exports.overview import describe_gains
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.predictions.mask_files import mask_files
from ilsvrc_core.support.errors import InspectorError, read_error
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.wording import finite_or_none
from ilsvrc_core.version import __version__
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.corrections import Corrected, correction_layer
from ilsvrc_core.workflows.difference import Difference
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Note, describe_correction, note_table
from ilsvrc_core.workflows.run_summary import RunSummary
from ilsvrc_core.workflows.runs import FailedRun, keep_of_each, without_failed

_WORST_FAILURES = 12
_CURVES = 12
_MOST_NOTE_IMAGES = 300


class Section(NamedTuple):
    """One run's part of the report: its name, its evaluation as JSON data, and its HTML."""

    name: str
    document: dict[str, Any]
    html: str
    """The HTML rendered from run.html, with all text escaped."""


def save_report(
    paths: Sequence[Path],
    evaluate: Callable[[Path], Evaluation],
    notes_of: Callable[[Dataset], Sequence[Note]],
    path: Path,
) -> tuple[list[Section], list[FailedRun]]:
    """Write the report to `path`, and return its sections and the runs that failed.

    `evaluate` is called once for each predictions file in `paths`, and `notes_of` returns a
    dataset's review notes. The report compares the runs if several are scored on the same task.
    """
    environment = templates()
    names = iter(distinct_names(paths))
    page_variables: dict[str, Any] = {}
    run_summaries: list[RunSummary] = []
    last: list[Evaluation] = []

    def section(run_path: Path) -> Section:
        name, evaluation = next(names), evaluate(run_path)
        notes = notes_of(evaluation.dataset)
        html = environment.get_template("run.html").render(_run_variables(evaluation, name, notes))
        if not page_variables:
            page_variables.update(_page_variables(evaluation, notes))
        if len(paths) > 1 and evaluation.has_score:
            run_summaries.append(RunSummary.of(evaluation).named(run_path))
            # Only the last run can stay in memory without being there beside another.
            if run_path == paths[-1]:
                last.append(evaluation)
        return Section(name, evaluation.to_json(), html)

    sections, bad = without_failed(keep_of_each(paths, section))
    comparison = None
    with suppress(InspectorError):
        comparison = Comparison(run_summaries)
    page = environment.get_template("report.html").render(
        page_variables,
        sections=sections,
        left_out=bad,
        comparison=comparison,
        differences=_differences(comparison, next(iter(last), None), paths[-1])
        if comparison
        else [],
    )
    write_text(path, page)
    return sections, bad


def _differences(
    comparison: Comparison, loaded: Evaluation | None, path: Path
) -> list[tuple[Difference, dict[str, Any]]]:
    """Return each difference with its insights. Those of `loaded`, at `path`, have images."""
    return [
        (each, illustrated(each.insights, loaded.result, loaded.opening_confidence))
        if loaded and path == each.new.path
        else (each, illustrated(each.insights, None))
        for each in comparison.differences_from(comparison.default_baseline)
    ]


def _page_variables(evaluation: Evaluation, notes: Sequence[Note]) -> dict[str, Any]:
    """Return the variables of report.html. Review notes are drawn on this run's predictions."""
    dataset_root, dataset = evaluation.dataset_root, evaluation.dataset
    note_images: list[dict[str, Any]] = []
    listed = [each for each in notes if each.subject.image in dataset.images.position_of_key]
    for note in listed[:_MOST_NOTE_IMAGES]:
        report("Drawing images for the review notes", len(note_images) / len(listed))
        image = dataset.images.position_of_key[note.subject.image]
        focus = note.subject.mark_in(evaluation.result.scene(image), dataset)
        layers = [correction_layer([note], dataset, image)]
        # Hide all predictions for a box that a reviewer added, since none relates to it.
        min_confidence = np.inf if note.subject.side == "added" else -np.inf
        overlay = draw_overlay(evaluation.result, image, focus, 480, min_confidence, layers)
        caption = note.tag.capitalize(), describe_correction(note, dataset)
        note_images.append(
            captioned_image(overlay, dataset, caption, f"{note.text} ({note.author})")
        )
    return {
        "version": __version__,
        "today": date.today().isoformat(),
        "title": evaluation.task_definition.title,
        "split": evaluation.split,
        "dataset_root": dataset_root,
        "dataset_root_digest": file_digest(dataset_root.path)
        if dataset_root.path.is_file()
        else "",
        "notes": note_table(notes, dataset),
        "note_images": note_images,
    }


def file_digest(path: Path) -> str:
    """Return a file's SHA-256. For a folder, hash the `sha256sum` listing of its files."""
    if path.is_dir():
        files = sorted(mask_files(on_disk(path)))
        return hashlib.sha256(
            "".join(f"{file_digest(path / f)}  {f}\n" for f in files).encode(
                errors="surrogateescape"
            )
        ).hexdigest()
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            while chunk := file.read(1 << 22):
                report(f"Hashing {path.name}")
                digest.update(chunk)
    except OSError as error:
        raise read_error(path, error) from error
    return digest.hexdigest()


def _run_variables(evaluation: Evaluation, name: str, notes: Sequence[Note]) -> dict[str, Any]:
    digest = file_digest(evaluation.path) if evaluation.origin.path else ""
    # The digest is only valid if the file has not changed since it was scored.
    if evaluation.origin.lines:
        evaluation.origin.lines.file.require_unchanged()
    scored = bool(evaluation.metrics)
    # This comes first, since it adds the image measurements to the analysis.
    overview = overview_variables(evaluation) if scored else None
    threshold = evaluation.opening_confidence
    counts = evaluation.result.above(threshold).outcome_table
    failures = (
        _worst_failures(evaluation, threshold) if scored and evaluation.result.can_be_drawn else []
    )
    extras = evaluation.unofficial_metrics if scored else []
    return {
        "name": name,
        "evaluation": evaluation,
        "digest": digest,
        "overview": overview,
        "threshold": finite_or_none(threshold),
        "totals": counts.describe_totals(),
        "about_gains": describe_gains(threshold),
        "legend": _legend(evaluation, failures) if failures else {},
        "corrected": Corrected.of(evaluation, notes),
        "tables": [*evaluation.slice_tables, *score_tables(evaluation.result, counts)]
        if scored
        else [],
        "analysis": evaluation.analysis.above(threshold) if scored else None,
        "extras": unofficial_table(extras, evaluation.dataset) if extras else None,
        "gap": evaluation.protocol_gap() if evaluation.has_protocol_gap else None,
        "curves": _curves(evaluation),
        "reliability": _reliability_bars(evaluation),
        "failures": failures,
    }


def _legend(evaluation: Evaluation, failures: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
    """Return the titles of the task's scored outcomes, grouped by their "#rrggbb" colour."""
    outcomes = evaluation.analysis.outcome_table.facets[OUTCOME]
    legend: dict[str, list[str]] = {}
    for title, tone in zip(outcomes.values, outcomes.tones, strict=True):
        if tone is not Tone.UNSCORED:
            legend.setdefault(tone.value, []).append(title)
    # Localization has no "missed" outcome, but draws its unmatched ground-truth boxes as missed.
    if any(each["has_missed_box"] for each in failures):
        legend.setdefault(Tone.MISSED.value, ["Missed"])
    return legend


def _curves(evaluation: Evaluation) -> list[dict[str, Any]]:
    result, curves = evaluation.result, []
    for label in result.telling_first()[:_CURVES].tolist():
        if curve := result.curve(label):
            steps = "".join(
                f"V{100 - 100 * p:.1f}H{100 * r:.1f}"
                for r, p in zip(*curve.outline(100), strict=True)
            )
            name = result.dataset.classes.names[label]
            curves.append(
                {"name": name, "score": result.class_scores[label], "path": f"M0 100{steps}V100Z"}
            )
    return curves


def _reliability_bars(evaluation: Evaluation) -> str:
    """Return the reliability diagram as an SVG path of 100 x 100, or "" without probabilities."""
    reliability = evaluation.result.reliability()
    if reliability is None:
        return ""
    width = 100 / len(reliability.counts)
    return "".join(
        f"M{place * width:.1f} 100v-{100 * reliability.accuracy[place]:.1f}h{width:.1f}V100Z"
        for place in np.flatnonzero(reliability.counts)
    )


def _worst_failures(evaluation: Evaluation, min_confidence: float) -> list[dict[str, Any]]:
    """Draw the costliest failures, at most one for each image or video.

    Failures whose image file is missing are used only if there are no others.
    """
    result, dataset = evaluation.result, evaluation.dataset
    outcome_table = evaluation.analysis.above(min_confidence).outcome_table
    items = outcome_table.ordered(outcome_table.select(result.failures), COST)
    with_image = items[dataset.image_files.present[outcome_table.image[items]]]
    items = with_image if len(with_image) else items
    units = dataset.images.unit_of(outcome_table.image[items])
    failures: list[dict[str, Any]] = []
    _, first_of_each_unit = np.unique(units, return_index=True)
    for item in items[np.sort(first_of_each_unit)[:_WORST_FAILURES]]:
        report("Drawing the worst failures", len(failures) / _WORST_FAILURES)
        mark_id = int(outcome_table.mark_id[item])
        overlay = draw_overlay(result, int(outcome_table.image[item]), mark_id, 480, min_confidence)
        mark = overlay.scene.mark(mark_id)
        failures.append(
            captioned_image(
                overlay, dataset, outcome_table.caption(item), mark.reason if mark else ""
            )
        )
    return failures
