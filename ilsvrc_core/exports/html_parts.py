"""The templates, and the parts of the report that can also be shown alone."""

import base64
import io
from typing import TYPE_CHECKING, Any

from ilsvrc_core.analysis.insights.insight import Insight, Insights
from ilsvrc_core.analysis.mistakes import group_mistakes
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.table import is_gap
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.exports.overlays import Overlay, draw_thumbnail
from ilsvrc_core.exports.overview import (
    BOX_LEGEND,
    describe_interval,
    leading_metrics,
    pick_thumbnails,
    with_files_first,
)
from ilsvrc_core.support.progress import report
from ilsvrc_core.support.resources import resource
from ilsvrc_core.support.wording import format_value, when
from ilsvrc_core.workflows.evaluation import Evaluation

if TYPE_CHECKING:
    import jinja2

_THUMBNAIL_SIDE = 160


def templates() -> "jinja2.Environment":
    """Return the templates of the report. They escape all text."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["format_value"] = format_value
    environment.tests["gap"] = is_gap
    return environment


def overview_variables(evaluation: Evaluation) -> dict[str, Any]:
    """Return the variables of overview.html, whose styles are in overview.css. Needs a score."""
    return {
        "metrics": leading_metrics(evaluation),
        "interval": describe_interval(evaluation),
        "caveat": evaluation.summary.caveat,
        "found": illustrated(evaluation.insights, evaluation.result),
    }


def illustrated(
    insights: Insights, result: Result | None, min_confidence: float | None = None
) -> dict[str, Any]:
    """Return insights for the macro `show_insights`, with examples drawn from `result`, if any.

    Each is drawn at its own confidence threshold, unless `min_confidence` is given.
    """
    result = result if result and result.can_be_drawn else None
    images = [_thumbnails(each, result, min_confidence) if result else [] for each in insights]
    has_boxes = any(image["has_boxes"] for row in images for image in row)
    return {"insights": insights, "images": images, "legend": when(has_boxes, BOX_LEGEND)}


def _thumbnails(
    insight: Insight, result: Result, min_confidence: float | None
) -> list[dict[str, Any]]:
    dataset, images = result.dataset, []
    threshold = insight.min_confidence if min_confidence is None else min_confidence
    outcome_table, items = with_files_first(dataset, *insight.examples())
    items = group_mistakes(outcome_table, items, dataset.images.videos).items
    for item in items[pick_thumbnails(dataset, outcome_table.image[items])].tolist():
        report("Drawing the examples of the insights")
        overlay = draw_thumbnail(result, outcome_table, item, threshold, _THUMBNAIL_SIDE)
        images.append(captioned_image(overlay, dataset, outcome_table.caption(item), ""))
    return images


def captioned_image(
    overlay: Overlay, dataset: Dataset, caption: tuple[str, str], reason: str
) -> dict[str, Any]:
    """Return an image with its caption, as the templates take it."""
    content = io.BytesIO()
    overlay.image_data.save(content, "JPEG", quality=85)
    return {
        "image_data": base64.b64encode(content.getvalue()).decode(),
        "image": dataset.images.title(overlay.scene.image),
        "caption": caption,
        "reason": reason,
        "warning": overlay.warning,
        "has_boxes": any(each.box for each in overlay.scene.marks),
        "has_missed_box": any(e.box and e.tone is Tone.MISSED for e in overlay.scene.marks),
    }
