"""The rules in which protocols differ, and a path between two that changes one rule at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ilsvrc_core.metrics.protocols import OptionalObjects, Protocol


class Rule(NamedTuple):
    """One rule of a protocol, which can be a cause of the gap between two scores."""

    key: str
    title: str
    fields: tuple[str, ...]
    """The fields of `Protocol` that hold the rule."""
    describe: Callable[[Protocol], str]
    """Says what a protocol does about it, in words that can follow the protocol's name."""


def _thresholds(protocol: Protocol) -> str:
    if len(ious := protocol.iou_thresholds) == 1:
        return f"scores at IoU {ious[0]:g} only"
    return f"averages over {len(ious)} IoU thresholds from {ious[0]:g} to {ious[-1]:g}"


def _limit(protocol: Protocol) -> str:
    if (limit := protocol.max_detections) is None:
        return "scores every detection"
    return f"scores the {limit:,} most confident of each class in an image"


def _ties(protocol: Protocol) -> str:
    order = "by image" if protocol.ranks_ties_by_image else "as in the file"
    return f"orders equal confidences {order}, and takes the {protocol.ties} object of equal IoU"


def _either(field: str, if_set: str, if_not: str) -> tuple[tuple[str], Callable[[Protocol], str]]:
    """Return the fields and the description of a rule that a protocol has or lacks."""
    return (field,), lambda protocol: if_set if getattr(protocol, field) else if_not


_OPTIONAL_OBJECTS = {
    OptionalObjects.LAST_RESORT: "ignores an otherwise unmatched detection that lies inside a "
    "crowd or a difficult object",
    OptionalObjects.COMPETING: "ignores a detection whose best match by plain IoU is a crowd or a "
    "difficult object",
    OptionalObjects.REMOVED: "removes crowds and difficult objects, so a detection on one is a "
    "false positive",
}

IOU_THRESHOLDS = Rule("iou-thresholds", "IoU thresholds", ("iou_thresholds",), _thresholds)

RULES = (
    Rule(
        "matching",
        "Matching",
        *_either(
            "tries_next_best",
            "matches a detection to the best object that is still free",
            "tries only a detection's best object, even if that is taken",
        ),
    ),
    Rule(
        "ignored-objects",
        "Ignored objects",
        ("optional_objects",),
        lambda protocol: _OPTIONAL_OBJECTS[protocol.optional_objects],
    ),
    Rule(
        "blacklist",
        "Blacklist",
        *_either(
            "uses_blacklist", "ignores the classes blacklisted in an image", "has no blacklist"
        ),
    ),
    Rule(
        "small-objects",
        "Threshold for small objects",
        *_either(
            "small_object_margin",
            "accepts a lower IoU for a small object",
            "needs the same IoU at every size",
        ),
    ),
    Rule("detection-limit", "Limit on detections", ("max_detections",), _limit),
    Rule(
        "area-range",
        "Range of box areas",
        *_either(
            "area_range",
            "ignores boxes whose area is negative or above 10¹⁰ square pixels",
            "scores boxes of any area",
        ),
    ),
    Rule("ties", "Order of ties", ("ranks_ties_by_image", "ties"), _ties),
    Rule(
        "iou-rounding",
        "Rounding of IoU",
        ("box_overlap",),
        lambda _: "rounds an IoU that lies exactly on a threshold in its own way",
    ),
    Rule(
        "interpolation",
        "Interpolation",
        ("interpolation",),
        lambda protocol: protocol.interpolation.description,
    ),
    IOU_THRESHOLDS,
)
"""Every rule that affects AP, in the order in which they are changed."""


class RuleChange(NamedTuple):
    """Two protocols that differ in one rule."""

    rule: Rule
    before: Protocol
    after: Protocol


def rule_changes(start: Protocol, end: Protocol) -> list[RuleChange]:
    """Return the steps that turn the rules of `start` into those of `end`.

    A rule's effect depends on the other rules, so a pair of protocols has one path, whichever of
    them is the start. It begins with the one that has fewer IoU thresholds and changes those last,
    so that every other rule is measured at thresholds that both have.
    """
    if _path_order(end) < _path_order(start):
        return [RuleChange(rule, b, a) for rule, a, b in reversed(rule_changes(end, start))]
    changes, before = [], start
    for rule in RULES:
        after = replace(before, **{field: getattr(end, field) for field in rule.fields})
        if after != before:
            changes.append(RuleChange(rule, before, after))
        before = after
    return changes


def _path_order(protocol: Protocol) -> tuple[int, str, int]:
    return len(protocol.iou_thresholds), protocol.name, protocol.max_detections or 0
