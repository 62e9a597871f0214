"""What the overview shows, in the window and in the report: the headline and a few examples."""

import math

import numpy as np

from ilsvrc_core.analysis.insights.insight import Examples
from ilsvrc_core.analysis.outcome_table import OutcomeTable
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import Ints, is_repeat
from ilsvrc_core.support.wording import counted, format_value
from ilsvrc_core.workflows.evaluation import Evaluation
from ilsvrc_core.workflows.run_summary import headline_interval

EXAMPLES_PER_INSIGHT = 4
BOX_LEGEND = "Solid boxes are ground truth, and dashed boxes are predictions."
_MOST_METRICS = 6


def leading_metrics(evaluation: Evaluation) -> list[tuple[str, str]]:
    """Return the title and the formatted value of the headline metric, and of a few others."""
    headline, *others = evaluation.metric_values
    others = evaluation.task_definition.overview(evaluation.result) or others
    others = [each for each in others if not each[0].is_minor and each[0] != headline[0]]
    if evaluation.result.is_accuracy:
        # With one label for each image, top-5 error would only repeat the headline.
        others = [each for each in others if each[1] != headline[1]]
    shown = [headline, *others][:_MOST_METRICS]
    return [(metric.title, format_value(value, metric.pattern)) for metric, value in shown]


def describe_interval(evaluation: Evaluation) -> str:
    """Return the headline metric's 95% interval in words. This is slow."""
    _, low, high = headline_interval(evaluation)
    if math.isnan(low):
        units = "videos" if evaluation.dataset.images.is_video else "images"
        return f"Too few {units} for a 95% interval"
    pattern = evaluation.metric_values[0][0].pattern
    size = counted(int(evaluation.scored_images.sum()), evaluation.dataset.kind.noun)
    return f"95% interval {format_value(low, pattern)} to {format_value(high, pattern)}, on {size}"


def describe_gains(min_confidence: float) -> str:
    """Return a warning for gains beside counts at a threshold, or "" without a threshold."""
    if min_confidence == -math.inf:
        return ""
    return f"These gains are at confidence ≥ {min_confidence:.3g}, not those of the whole file."


def with_files_first(dataset: Dataset, outcome_table: OutcomeTable, items: Ints) -> Examples:
    """Return the examples `items`, with those that have an image file first."""
    return Examples(outcome_table, items[dataset.image_files.first(outcome_table.image[items])])


def pick_thumbnails(dataset: Dataset, images: Ints) -> Ints:
    """Return the positions in `images`, (examples,), of the few examples to show as thumbnails.

    They are on different images that have a file, and as far as possible in different videos.
    """
    places = np.flatnonzero(dataset.image_files.present[images])
    places = places[~is_repeat(images[places])]
    repeats_video = is_repeat(dataset.images.unit_of(images[places]))
    return np.sort(places[np.argsort(repeats_video, kind="stable")][:EXAMPLES_PER_INSIGHT])
