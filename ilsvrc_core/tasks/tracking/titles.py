"""How the metrics of multi-object tracking are named and shown."""

from collections.abc import Iterable, Mapping

from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.analysis.table import COUNT
from ilsvrc_core.analysis.unofficial import MetricValue
from ilsvrc_core.tasks.base import Metric
from ilsvrc_core.tasks.tracking.events import FRAGMENTATION, SWITCH

MOT_METRICS = (
    Metric("hota", "HOTA"),
    Metric("deta", "DetA", is_minor=True),
    Metric("assa", "AssA", is_minor=True),
    Metric("mota", "MOTA"),
    Metric("motp", "MOTP", is_minor=True),
    Metric("idf1", "IDF1"),
    Metric("switches", "Identity switches", COUNT, query(outcome=SWITCH), is_minor=True),
)
"""The official metrics of MOTChallenge."""

_BY_KEY = {
    each.key: each
    for each in (
        *MOT_METRICS,
        Metric("loca", "LocA"),
        Metric("fragmentations", "Fragmentations", examples=query(outcome=FRAGMENTATION)),
        Metric("false_positives", "False positives"),
        Metric("misses", "Misses"),
        Metric("mostly_tracked", "Mostly tracked"),
        Metric("partly_tracked", "Partly tracked"),
        Metric("mostly_lost", "Mostly lost"),
    )
}


def mot_values(scores: Mapping[str, float], keys: Iterable[str], pattern: str) -> list[MetricValue]:
    """Return some metrics of `MotSums.combined` with their titles. Fractions get `pattern`."""
    return [
        MetricValue(
            key,
            _BY_KEY[key].title,
            scores[key],
            COUNT if isinstance(scores[key], int) else pattern,
            _BY_KEY[key].examples,
        )
        for key in keys
    ]
