"""The scores within each value of the user's own attributes."""

import math

from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.analysis.table import Column, FilledColumn, Table
from ilsvrc_core.datasets.attributes import Attribute
from ilsvrc_core.support.progress import report
from ilsvrc_core.workflows.assessment import Assessment


def slice_score_table(evaluation: Assessment, attribute: Attribute) -> Table:
    """Return a table of the metrics for each value of an attribute, scored on its images alone."""
    dataset, counts, metrics = evaluation.result.dataset, [], []

    for code in range(len(attribute.values)):
        report(f"Scoring by {attribute.name}", code / len(attribute.values))
        kept = (attribute.codes == code) & evaluation.scored_images
        counts.append(int(kept.sum()))
        metrics.append(evaluation.scored_on(dataset.limited_to(kept)).metrics if kept.any() else {})
    columns: list[FilledColumn] = [
        (Column("value", attribute.name), attribute.values),
        (Column("images", "Images", ","), counts),
    ]
    for place, (metric, _) in enumerate(evaluation.metric_values):
        values = [each.get(metric.key, math.nan) for each in metrics]
        if metric.is_error:
            # Papers report slices as accuracies.
            key, title = metric.key.replace("_error", "_accuracy"), metric.accuracy_title
            accuracy = Column(key, title, metric.pattern, is_score=place == 0)
            columns.append((accuracy, [1 - each for each in values]))
        is_main = place == 0 and not metric.is_error
        column = Column(metric.key, metric.title, metric.pattern, is_main, is_minor=not is_main)
        columns.append((column, values))
    return Table.from_columns(
        "scores_by_slice",
        f"By {attribute.name}",
        columns,
        lambda row, _: Query().where(attribute.key, row),
    )
