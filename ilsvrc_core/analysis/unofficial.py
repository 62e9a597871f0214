"""Unofficial metrics: those that papers often report beside a benchmark's official metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.analysis.table import COUNT, Column, Table
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.wording import format_value, when


class MetricValue(NamedTuple):
    """One number of an unofficial metric. `key` names it in the JSON's `extra`."""

    key: str
    title: str
    value: float
    pattern: str = ".3f"
    examples: Query | None = None
    """The query for the items that the value counts, if the outcome table has them."""


@dataclass(frozen=True, kw_only=True)
class UnofficialMetric:
    """A group of related metrics, such as COCO's twelve. It has no values if data is missing."""

    key: str
    """Its key in the JSON's `extra_notes`. Some keys look like titles, but scripts rely on them."""
    title: str
    why: str
    """How it differs from the headline metric or, if it has no values, which data it needs."""
    metric_values: Sequence[MetricValue] = ()


def unofficial_table(metrics: Sequence[UnofficialMetric], dataset: Dataset) -> Table:
    """Return a table with a row for each value. A group's explanation is in its first row."""
    rows, links = [], []
    for metric in metrics:
        metric_values = metric.metric_values or [MetricValue("", metric.title, np.nan)]
        links += [each.examples for each in metric_values]
        for place, each in enumerate(metric_values):
            rows.append(
                [each.title, format_value(each.value, each.pattern), "" if place else metric.why]
            )
    columns = [
        Column("metric", "Metric"),
        Column("value", "Value"),
        Column("why", "Explanation"),
    ]
    title = unofficial_title(dataset)
    return Table("other_metrics_not_official", title, columns, rows, lambda row, _: links[row])


def unofficial_title(dataset: Dataset) -> str:
    """Return the title of `unofficial_table`. Without a server, no metric is official."""
    return "Other metrics" + when(dataset.has_server, " (not official)")


def titled_values(
    values: Mapping[str, float], titles: Mapping[str, str], pattern: str = ".3f"
) -> list[MetricValue]:
    """Give each value the title under its key. Floats get the format `pattern`; ints are counts."""
    return [
        MetricValue(key, titles[key], value, COUNT if isinstance(value, int) else pattern)
        for key, value in values.items()
    ]


def dataset_statistics(
    image: Ints, label: Ints, dataset: Dataset, noun: str = "Objects"
) -> UnofficialMetric:
    """Return statistics of the ground truth, such as the number of objects per image.

    `image` and `label` are (ground-truth objects,).
    """
    images, counts = len(dataset.images), np.bincount(label, minlength=len(dataset.classes))
    pairs = len(np.unique(pair_keys(image, label, len(dataset.classes))))
    commonest = dataset.classes.names[int(counts.argmax())]
    metric_values = [
        MetricValue("images", "Images", images, COUNT),
        MetricValue("objects", noun, len(label), COUNT),
        MetricValue("classes_per_image", "Classes per image", pairs / images),
        MetricValue("objects_per_image", f"{noun} per image", len(label) / images),
        MetricValue(
            "commonest_class_objects", f"Most common class: {commonest}", int(counts.max()), COUNT
        ),
    ]
    why = "Computed from the ground truth alone, including any that the score ignores."
    return UnofficialMetric(key="Data set", title="Dataset", why=why, metric_values=metric_values)
