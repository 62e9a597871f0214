"""One self-contained HTML file about one or more entries."""

import base64
import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np

from ilsvrc_core.analysis.outcome_table import COST
from ilsvrc_core.analysis.score_tables import score_tables
from ilsvrc_core.analysis.table import is_gap
from ilsvrc_core.analysis.unofficial import unofficial_table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.exports.overlays import Overlay, draw_overlay
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.predictions.mask_files import mask_files
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.naming import distinct_names
from ilsvrc_core.support.output import write_text
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.resources import resource
from ilsvrc_core.support.wording import format_value
from ilsvrc_core.version import __version__
from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.corrections import Corrected, correction_layer
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.review import Note, describe_correction, note_table
from ilsvrc_core.workflows.run_summary import RunSummary
from ilsvrc_core.workflows.runs import FailedRun, keep_of_each, without_bad

_WORST_FAILURES = 12
_CURVES = 12
_MOST_NOTE_IMAGES = 300


class Section(NamedTuple):
    """What the report keeps of one entry."""

    name: str
    document: dict[str, Any]
    html: str
    """Rendered from run.html, with all text escaped."""


def save_report(
    paths: Sequence[Path],
    evaluate: Callable[[Path], Evaluation],
    notes_of: Callable[[Dataset], Sequence[Note]],
    path: Path,
) -> tuple[list[Section], list[FailedRun]]:
    """Write the report, with a comparison if several entries are scored on one task."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_value"] = format_value
    environment.tests["gap"] = is_gap
    names = iter(distinct_names(paths))
    opening: dict[str, Any] = {}
    run_summaries: list[RunSummary] = []

    def section(run_path: Path) -> Section:
        name, evaluation = next(names), evaluate(run_path)
        notes = notes_of(evaluation.dataset)
        html = environment.get_template("run.html").render(_facts(evaluation, name, notes))
        if not opening:
            opening.update(_opening(evaluation, notes))
        if len(paths) > 1 and evaluation.has_score:
            run_summaries.append(RunSummary.of(evaluation))
        return Section(name, evaluation.to_json(), html)

    sections, bad = without_bad(keep_of_each(paths, section))
    comparison = None
    with suppress(InspectorError):
        comparison = Comparison(run_summaries)
    page = environment.get_template("report.html").render(
        opening, sections=sections, left_out=bad, comparison=comparison
    )
    write_text(path, page)
    return sections, bad


def _opening(evaluation: Evaluation, notes: Sequence[Note]) -> dict[str, Any]:
    """What comes before the entries. The notes are pictured with the first one's predictions."""
    dataset_root, dataset = evaluation.dataset_root, evaluation.dataset
    image_files: list[dict[str, Any]] = []
    listed = [each for each in notes if each.subject.image in dataset.images.position_of_key]
    for note in listed[:_MOST_NOTE_IMAGES]:
        report("Drawing the notes", len(image_files) / len(listed))
        image = dataset.images.position_of_key[note.subject.image]
        focus = note.subject.mark_in(evaluation.result.scene(image), dataset)
        layers = [correction_layer([note], dataset, image)]
        # No prediction has to do with a box that a reviewer drew.
        cut = np.inf if note.subject.side == "added" else -np.inf
        overlay = draw_overlay(evaluation.result, image, focus, 480, cut, layers)
        caption = note.tag.capitalize(), describe_correction(note, dataset)
        image_files.append(_figure(overlay, dataset, caption, f"{note.text} ({note.author})"))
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
        "note_images": image_files,
    }


def _figure(
    overlay: Overlay, dataset: Dataset, caption: tuple[str, str], reason: str
) -> dict[str, Any]:
    content = io.BytesIO()
    overlay.image_data.save(content, "JPEG", quality=85)
    return {
        "image_data": base64.b64encode(content.getvalue()).decode(),
        "image": dataset.images.title(overlay.scene.image),
        "caption": caption,
        "reason": reason,
        "warning": overlay.warning,
    }


def file_digest(path: Path) -> str:
    """A file's SHA-256. A folder's is that of its files' digests, as `sha256sum` lists them."""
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
        raise InspectorError(f"{path} could not be read: {reason(error)}.") from error
    return digest.hexdigest()


def _facts(evaluation: Evaluation, name: str, notes: Sequence[Note]) -> dict[str, Any]:
    digest = file_digest(evaluation.path)
    # The digest must be that of the file that was scored.
    if evaluation.parsed.origin.lines:
        evaluation.parsed.origin.lines.file.require_unchanged()
    scored = bool(evaluation.metrics)
    return {
        "name": name,
        "evaluation": evaluation,
        "digest": digest,
        "tones": Tone,
        "corrected": Corrected.of(evaluation, notes),
        "tables": [*evaluation.slice_tables, *score_tables(evaluation.result)] if scored else [],
        "analysis": evaluation.analysis if scored else None,
        "extras": unofficial_table(evaluation.unofficial_metrics) if scored else None,
        "curves": _curves(evaluation),
        "reliability": _reliability_bars(evaluation),
        "failures": _worst_failures(evaluation) if scored else [],
    }


def _curves(evaluation: Evaluation) -> list[dict[str, Any]]:
    result, curves = evaluation.result, []
    for label in result.weakest_first()[:_CURVES].tolist():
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
    """An SVG path in a square of 100, or nothing without probabilities."""
    reliability = evaluation.result.reliability()
    if reliability is None:
        return ""
    width = 100 / len(reliability.counts)
    return "".join(
        f"M{place * width:.1f} 100v-{100 * reliability.accuracy[place]:.1f}h{width:.1f}V100Z"
        for place in np.flatnonzero(reliability.counts)
    )


def _worst_failures(evaluation: Evaluation) -> list[dict[str, Any]]:
    """The costliest item of each image or snippet, from those that have a picture if any do."""
    result, outcome_table, dataset = (
        evaluation.result,
        evaluation.analysis.outcome_table,
        evaluation.dataset,
    )
    items = outcome_table.ordered(outcome_table.select(result.failures), COST)
    with_image = items[dataset.image_files.present[outcome_table.image[items]]]
    items = with_image if len(with_image) else items
    videos = dataset.images.videos
    units = videos.of_image[outcome_table.image[items]] if videos else outcome_table.image[items]
    failures: list[dict[str, Any]] = []
    _, first_of_each_unit = np.unique(units, return_index=True)
    for item in items[np.sort(first_of_each_unit)[:_WORST_FAILURES]]:
        report("Drawing the worst failures", len(failures) / _WORST_FAILURES)
        mark_id = int(outcome_table.mark_id[item])
        overlay = draw_overlay(result, int(outcome_table.image[item]), mark_id, 480)
        mark = overlay.scene.mark(mark_id)
        failures.append(
            _figure(overlay, dataset, outcome_table.caption(item), mark.reason if mark else "")
        )
    return failures
