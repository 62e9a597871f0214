"""Why detections fail.

Arrays of shape (items,) follow the ledger: every detection, and then every missed box.
"""

from dataclasses import replace

import numpy as np

from ilsvrc_core.metrics.causes import Fault, explainers, fixable_targets
from ilsvrc_core.model.analysis import Analysis, slice_facets
from ilsvrc_core.model.facets import Facet
from ilsvrc_core.model.ledger import CAUSE, COST, IOU, confusion_facets, explainer_of_items
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.tasks.detection.matches import FALSE, IGNORED, Matches
from ilsvrc_core.tasks.detection.oracle_gains import OracleGains
from ilsvrc_core.tasks.detection.result import DetectionResult
from ilsvrc_core.tasks.shared.slices import crowd_slice, size_slice, video_slices

_PLAIN_MISS_UNDER_CUT = (
    "No detection above the cut is near it with its class, or fits it with another."
)


def analyse_detections(result: DetectionResult) -> Analysis:
    """Give each false detection and missed box of a det or vid result its cause and slices."""
    matches, dataset, ledger = result.matches, result.dataset, result.ledger
    detections, truth, missed = matches.detections, matches.truth, matches.missed

    # Each false detection has a cause, and most have a target: the true box that they aimed at.
    false, counted = np.flatnonzero(matches.outcome == FALSE), np.flatnonzero(matches.is_counted)
    faults = matches.faults(false, counted)
    cause = np.full(len(detections), NONE, np.int8)
    cause[false] = faults.fault
    target = matches.claimed.copy()
    target[false] = faults.target

    # A missed box takes its cause, and its IoU, from the false detection that explains it.
    false_target = fixable_targets(cause, target)
    explainer = explainers(false_target, detections.confidence, matches.claimer == NONE)[missed]
    missed_cause = take_or(cause, explainer, Fault.MISSED.value)
    overlap = ledger.measures[IOU].copy()
    overlap[false] = faults.overlap
    overlap[len(detections) :] = take_or(overlap[: len(detections)], explainer, np.nan)

    gains = OracleGains(
        ranked=result.ranked,
        label=detections.label,
        confidence=detections.confidence,
        tie_break=result.tie_break,
        cause=cause,
        missed_label=truth.label[missed],
        missed_cause=missed_cause,
        explainer=explainer,
    )
    causes = list(matches.causes)
    if ledger.min_confidence > -np.inf:
        causes[Fault.MISSED] = replace(causes[Fault.MISSED], description=_PLAIN_MISS_UNDER_CUT)
    true_box = np.append(target, missed)
    of_video, hint = video_slices(truth, dataset, true_box)
    slices = [
        size_slice(_areas(matches, target)),
        crowd_slice(truth.image, dataset, ledger.image),
        *of_video,
    ]
    true, predicted = _confusion(matches, explainer, cause, len(dataset.classes))
    facets = {
        CAUSE: Facet.of_categories("Cause", causes, np.append(cause, missed_cause)),
        **slice_facets(slices),
        **confusion_facets(dataset.classes.names, true, predicted),
    }
    return Analysis(
        ledger.extended(
            facets,
            {IOU: overlap, COST: gains.costs()},
            explainer=explainer_of_items(len(detections), explainer),
            target_class=take_or(truth.label, true_box, NONE),
            track=None if truth.track is None else take_or(truth.track, true_box, NONE),
        ),
        gains.impacts(causes),
        gain_title=result.gain_title,
        gain_pattern="+.3f",
        slices=slices,
        hint=hint,
        analyse_cut=lambda cut: analyse_detections(result.above(cut)),
    )


def _areas(matches: Matches, target: Ints) -> Floats:
    """(items,): in square pixels, the area of each item's true box, or its own if it has none."""
    own_area, true_area = matches.areas()
    # An inverted box has no size: its area is negative, or the product of two negative sides.
    own_area = np.where(matches.are_inverted(slice(None)), np.nan, own_area)
    area = np.where(target == NONE, own_area, take_or(true_area, target, np.nan))
    return np.append(area, true_area[matches.missed])


def _confusion(matches: Matches, explainer: Ints, cause: Ints, nothing: int) -> tuple[Ints, Ints]:
    """(items,) each: the true and the predicted class, as `confusion_facets` takes them.

    Each ground-truth object counts once, so that a class's row adds up to its number of objects:
    as found, as taken for another class, or as missed. Other false positives lie on nothing.
    `explainer` is (misses,), and `cause` is (detections,).
    """
    label, true_label = matches.detections.label, matches.truth.label
    true = np.where(cause != NONE, nothing, take_or(true_label, matches.claimed, NONE))
    is_confused = take_or(cause, explainer, NONE) == Fault.WRONG_CLASS
    true[explainer[is_confused]] = true_label[matches.missed[is_confused]]
    is_ignored = matches.outcome == IGNORED
    true, predicted = np.where(is_ignored, NONE, true), np.where(is_ignored, NONE, label)
    # A confusion is counted at the detection, and not again at the object that it missed.
    return (
        np.concatenate([true, true_label[matches.missed]], dtype=np.int32),
        np.concatenate([predicted, np.where(is_confused, NONE, nothing)], dtype=np.int32),
    )
