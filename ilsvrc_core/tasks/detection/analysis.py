"""Why detections fail.

Arrays of shape (items,) follow the ledger: every detection, and then every missed box.
"""

from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, slice_facets
from ilsvrc_core.analysis.facets import Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.oracle_gains import OracleGains
from ilsvrc_core.analysis.outcome_table import (
    COST,
    ERROR_TYPE,
    IOU,
    confusion_facets,
    explainer_of_items,
)
from ilsvrc_core.metrics.error_types import BoxError, explainers, fixable_targets
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, IGNORED
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.tasks.detection.matches import Matches
from ilsvrc_core.tasks.detection.result import DetectionResult

_PLAIN_MISS_UNDER_CUT = (
    "No detection above the cut is near it with its class, or fits it with another."
)


def analyse_detections(result: DetectionResult) -> Analysis:
    """Give each false detection and missed box of a det or vid result its cause and slices."""
    matches, dataset, outcome_table = result.matches, result.dataset, result.outcome_table
    detections, gt, missed = matches.detections, matches.gt, matches.missed

    # Each false detection has a cause, and most have a target: the true box that they aimed at.
    false, counted = (
        np.flatnonzero(matches.outcome == FALSE_POSITIVE),
        np.flatnonzero(matches.is_counted),
    )
    faults = matches.errors(false, counted)
    error_type = np.full(len(detections), NONE, np.int8)
    error_type[false] = faults.fault
    target = matches.matched_gt.copy()
    target[false] = faults.target

    # A missed box takes its cause, and its IoU, from the false detection that explains it.
    false_target = fixable_targets(error_type, target)
    explainer = explainers(false_target, detections.confidence, matches.matched_prediction == NONE)[
        missed
    ]
    missed_error_type = take_or(error_type, explainer, BoxError.MISSED.value)
    overlap = outcome_table.measures[IOU].copy()
    overlap[false] = faults.overlap
    overlap[len(detections) :] = take_or(overlap[: len(detections)], explainer, np.nan)

    gains = OracleGains(
        ranked=result.ranked,
        label=detections.label,
        confidence=detections.confidence,
        tie_break=result.tie_break,
        error_type=error_type,
        missed_label=gt.label[missed],
        missed_error_type=missed_error_type,
        explainer=explainer,
    )
    error_types = list(matches.error_types)
    if outcome_table.min_confidence > -np.inf:
        error_types[BoxError.MISSED] = replace(
            error_types[BoxError.MISSED], description=_PLAIN_MISS_UNDER_CUT
        )
    gt_box = np.append(target, missed)
    of_video, hint = video_slices(gt, dataset, gt_box)
    slices = [
        size_slice(_areas(matches, target)),
        crowd_slice(gt.image, dataset, outcome_table.image),
        *of_video,
    ]
    true, predicted = _confusion(matches, explainer, error_type, len(dataset.classes))
    facets = {
        ERROR_TYPE: Facet.of_categories(
            "Cause", error_types, np.append(error_type, missed_error_type)
        ),
        **slice_facets(slices),
        **confusion_facets(dataset.classes.names, true, predicted),
    }
    return Analysis(
        outcome_table.extended(
            facets,
            {IOU: overlap, COST: gains.costs()},
            explainer=explainer_of_items(len(detections), explainer),
            target_class=take_or(gt.label, gt_box, NONE),
            track=None if gt.track is None else take_or(gt.track, gt_box, NONE),
        ),
        gains.impacts(error_types),
        gain_title=result.gain_title,
        gain_pattern="+.3f",
        slices=slices,
        hint=hint,
        analyse_above=lambda cut: analyse_detections(result.above(cut)),
    )


def _areas(matches: Matches, target: Ints) -> Floats:
    """(items,): in square pixels, the area of each item's true box, or its own if it has none."""
    own_area, gt_area = matches.detections.area, matches.gt.area
    # An inverted box has no size: its area is negative, or the product of two negative sides.
    own_area = np.where(matches.are_inverted(slice(None)), np.nan, own_area)
    area = np.where(target == NONE, own_area, take_or(gt_area, target, np.nan))
    return np.append(area, gt_area[matches.missed])


def _confusion(
    matches: Matches, explainer: Ints, error_type: Ints, nothing: int
) -> tuple[Ints, Ints]:
    """(items,) each: the true and the predicted class, as `confusion_facets` takes them.

    Each ground-truth object counts once, so that a class's row adds up to its number of objects:
    as found, as taken for another class, or as missed. Other false positives lie on nothing.
    `explainer` is (misses,), and `error_type` is (detections,).
    """
    label, gt_label = matches.detections.label, matches.gt.label
    true = np.where(error_type != NONE, nothing, take_or(gt_label, matches.matched_gt, NONE))
    is_confused = take_or(error_type, explainer, NONE) == BoxError.CLASSIFICATION
    true[explainer[is_confused]] = gt_label[matches.missed[is_confused]]
    is_ignored = matches.outcome == IGNORED
    true, predicted = np.where(is_ignored, NONE, true), np.where(is_ignored, NONE, label)
    # A confusion is counted at the detection, and not again at the object that it missed.
    return (
        np.concatenate([true, gt_label[matches.missed]], dtype=np.int32),
        np.concatenate([predicted, np.where(is_confused, NONE, nothing)], dtype=np.int32),
    )
