"""Scoring the same detections under other protocols, and under the rules between two of them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ilsvrc_core.analysis.protocol_gap import NEGLIGIBLE, Cause, ProtocolGap, ProtocolScore
from ilsvrc_core.datasets.parts import BLACKLIST
from ilsvrc_core.metrics.precision import mean_of_scored
from ilsvrc_core.metrics.protocols import COCO, PROTOCOLS, ULTRALYTICS, Protocol
from ilsvrc_core.metrics.rule_changes import RULES, rule_changes
from ilsvrc_core.metrics.scoring import Rankings
from ilsvrc_core.support.arrays import Floats
from ilsvrc_core.tasks.detection.result import DetectionResult


def protocol_gap(
    result: DetectionResult, protocols: Sequence[Protocol], against: Protocol | None
) -> ProtocolGap:
    """Score a result under all `protocols`, and split its gap to one of them into causes.

    Without `against`, that one is COCO, or Ultralytics if COCO is in use.
    """
    in_use = result.protocol
    if against is None:
        by_name = {each.name: each for each in protocols}
        against = by_name[ULTRALYTICS.name if in_use == by_name[COCO.name] else COCO.name]
    mean_aps = partial(_mean_aps, result, rankings={})
    scores = {each: _score(each, mean_aps(each)) for each in dict.fromkeys([in_use, *protocols])}
    changes = (
        Cause(rule, float(mean_aps(after).mean() - mean_aps(before).mean()))
        for rule, before, after in rule_changes(in_use, against)
    )
    causes = [each for each in changes if abs(each.change) >= NEGLIGIBLE]
    return ProtocolGap(
        scores[in_use],
        scores[against],
        sorted(causes, key=lambda each: -abs(each.change)),
        list(scores.values()),
        notes=_notes(result, against),
    )


def _notes(result: DetectionResult, against: Protocol) -> list[str]:
    """Return sentences on where a protocol's own evaluator would print another number."""
    pair = result.protocol, against
    notes = [] if pair[0].name == against.name else result.notes_on_id_zero(against)
    if against.scores_masks and any(each.name.startswith(ULTRALYTICS.name) for each in pair):
        notes.append(
            "Masks are compared at their images' full size. Ultralytics' val compares them at a "
            "lower resolution, so the mask mAP that it prints can differ much more."
        )
    return notes


def _score(protocol: Protocol, aps: Floats) -> ProtocolScore:
    title = protocol.title
    if protocol.max_detections != PROTOCOLS[protocol.name].max_detections:
        title += f" with a limit of {protocol.max_detections:,}"
    return ProtocolScore(protocol, title, float(aps.mean()), float(aps[0]))


def _mean_aps(result: DetectionResult, protocol: Protocol, rankings: Rankings) -> Floats:
    """Return (thresholds,): the mean AP at each IoU. Each distinct set of rules is scored once."""
    # Rules that cannot matter for this ground truth need no scoring of their own.
    if not result.gt.is_optional.any():
        protocol = replace(protocol, optional_objects=COCO.optional_objects)
    if protocol.uses_blacklist and not len(result.dataset.load(BLACKLIST)[0]):
        protocol = replace(protocol, uses_blacklist=False)
    rules = tuple(getattr(protocol, field) for rule in RULES for field in rule.fields)
    if rules not in result.mean_aps_by_rules:
        aps = result.scorer_under(protocol, rankings).aps_at_each_iou
        result.mean_aps_by_rules[rules] = np.array([mean_of_scored(each) for each in aps])
    return result.mean_aps_by_rules[rules]
