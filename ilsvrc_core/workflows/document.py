"""The JSON document that `ilsvrc check --json` prints, and that other commands extend."""

from collections.abc import Mapping, Sequence
from typing import Any

from ilsvrc_core.analysis.score_tables import breakdowns
from ilsvrc_core.analysis.table import Table
from ilsvrc_core.support.wording import finite_or_none
from ilsvrc_core.workflows.assessment import Assessment
from ilsvrc_core.workflows.interpretation import interpretation_of
from ilsvrc_core.workflows.summary import Summary


def json_metrics(metrics: Mapping[str, float]) -> dict[str, float | None]:
    """Return the metrics with None in place of NaN, which JSON does not have."""
    return {key: finite_or_none(value) for key, value in metrics.items()}


def as_json(results: Assessment, summary: Summary, slice_tables: Sequence[Table]) -> dict[str, Any]:
    """Return what `check --json` prints. `slice_tables` has a table for each user attribute."""
    document: dict[str, Any] = {
        "task": results.task,
        "split": results.split,
        "protocol": results.protocol,
        "ready": results.ready,
        "provisional": results.provisional,
        "findings": [finding.to_json() for finding in results.findings],
        "metrics": json_metrics(results.metrics),
        "converted": results.converted,
    }
    if results.task_definition.protocol_names:
        document["iou"] = results.result.iou
    if limit := results.task_definition.max_detections:
        document["max_detections"] = int(limit)
    if results.converted:
        document["conversions"] = [each.name for each in results.conventions]
        document["as_written"] = json_metrics(results.as_written)
    if results.only:
        document["only"] = {"images": int(results.only.kept.sum())}
    document |= {"classes": results.classes, **breakdowns(results.result)}
    if slice_tables:
        pairs = zip(results.attributes.columns, slice_tables, strict=True)
        document["slices"] = {attribute.name: table.records() for attribute, table in pairs}
    verified, unverified = summary.assurance
    return document | {
        "full_set": not results.dataset.is_subset and not results.only,
        "notes": summary.notes,
        "interpretation": [each.to_json() for each in interpretation_of(results)],
        "verified": verified,
        "unverified": unverified,
    }
