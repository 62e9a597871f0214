"""Error analysis of detections, with the error types of TIDE (Bolya et al., 2020).

Arrays of shape (items,) follow the outcome table: every detection, then every missed object.
"""

from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.ap_oracle import ApOracle, costs_in_ap, with_error_types
from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.match_oracle import box_clusters, with_loose_matches
from ilsvrc_core.analysis.object_slices import box_slices, crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.outcome_table import (
    IOU,
)
from ilsvrc_core.metrics.error_types import BoxError, explainers, fixable_targets
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, IGNORED
from ilsvrc_core.support.arrays import NONE, Floats, Ints, take_or
from ilsvrc_core.support.parallel import both, in_parts
from ilsvrc_core.tasks.detection.matches import Matches
from ilsvrc_core.tasks.detection.result import DetectionResult

_MISSED_ABOVE_THRESHOLD = (
    "Above the confidence threshold, no unmatched detection of its class is near the object, and "
    "none of another class fits it."
)


def analyse_detections(result: DetectionResult) -> Analysis:
    """Assign an error type and slices to each false positive and each missed object."""
    matches, dataset, outcome_table = result.matches, result.dataset, result.outcome_table
    detections, gt, missed = matches.detections, matches.gt, matches.missed

    # Each false positive has an error type. Most also have a target: the ground-truth object that
    # they came closest to matching.
    false_positives = np.flatnonzero(matches.outcome == FALSE_POSITIVE)
    errors, costs = both(
        lambda: matches.errors(false_positives, np.flatnonzero(matches.is_counted)),
        lambda: costs_in_ap(result.ranked, gt.label[missed]),
    )
    error_type = np.full(len(detections), NONE, np.int8)
    error_type[false_positives] = errors.error_type
    target = matches.matched_gt.copy()
    target[false_positives] = errors.target

    # A missed object takes its error type and IoU from the false positive that explains it.
    false_target = fixable_targets(error_type, target)
    if not matches.protocol.tries_next_best:
        # A duplicate may fit a missed object too, which this protocol does not let it match.
        duplicates = np.flatnonzero(error_type == BoxError.DUPLICATE)
        false_target[duplicates] = matches.best_fitting(duplicates, missed)
    is_unmatched = matches.matched_prediction == NONE
    explainer = explainers(false_target, detections.confidence, is_unmatched)[missed]
    missed_error_type = take_or(error_type, explainer, BoxError.MISSED.value)
    overlap = outcome_table.measures[IOU].copy()
    overlap[false_positives] = errors.overlap
    overlap[len(detections) :] = take_or(overlap[: len(detections)], explainer, np.nan)
    blocked = np.flatnonzero(missed_error_type == BoxError.DUPLICATE)
    overlap[len(detections) + blocked] = matches.measure()(explainer[blocked], missed[blocked])

    error_types = list(matches.error_types)
    if outcome_table.min_confidence > -np.inf:
        error_types[BoxError.MISSED] = replace(
            error_types[BoxError.MISSED], description=_MISSED_ABOVE_THRESHOLD
        )
    gt_box = np.append(target, missed)
    by_video, hint = video_slices(gt, dataset, gt_box)
    slices = [
        size_slice(_areas(matches, target)),
        crowd_slice(gt.image, dataset, outcome_table.image),
        *by_video,
        *box_slices(gt, dataset, gt_box, detections),
    ]
    gt_class, predicted = _confusion(matches, explainer, error_type, len(dataset.classes))
    outcome_table = with_error_types(
        outcome_table.extended(
            {},
            {IOU: overlap},
            target_class=take_or(gt.label, gt_box, NONE),
            track=None if gt.track is None else take_or(gt.track, gt_box, NONE),
        ),
        error_types,
        slices,
        error_type=np.append(error_type, missed_error_type),
        gt_class=gt_class,
        predicted_class=predicted,
        costs=costs,
        explainer=explainer,
    )
    counts_fit = len(matches.protocol.iou_thresholds) > 1
    if counts_fit:
        outcome_table = with_loose_matches(outcome_table, BoxError.LOCALIZATION)
    oracle = ApOracle(
        table=outcome_table,
        iou=result.iou,
        matched_prediction=matches.matched_prediction,
        explainer=explainer,
        is_counted=matches.is_counted,
        cluster=box_clusters(gt, dataset.images),
        boxes=None if matches.protocol.scores_masks else gt.boxes,
        shapes="masks" if matches.protocol.scores_masks else "boxes",
        loose_type=error_types[BoxError.LOCALIZATION] if counts_fit else None,
        ranking=result.editable_ranking(),
        headline_ranking=None if result.is_at_headline_iou else result.scorer.editable_ranking,
    )
    return Analysis(
        outcome_table,
        oracle.impacts(error_types),
        gain_title=result.gain_title,
        gain_pattern="+.3f",
        slices=slices,
        oracle=oracle,
        hint=hint,
        analyse_above=lambda threshold: analyse_detections(result.above(threshold)),
    )


def _areas(matches: Matches, target: Ints) -> Floats:
    """(items,): the area in square pixels of each item's ground-truth object, or else its own."""
    detections, gt_area = matches.detections, matches.gt.area

    def areas_of(part: slice) -> Floats:
        # An inverted box has no size: its area is negative, or the product of two negative sides.
        own = np.where(matches.are_inverted(part), np.nan, detections.take(part).area)
        return np.where(target[part] == NONE, own, take_or(gt_area, target[part], np.nan))

    return np.append(in_parts(areas_of, len(detections)), gt_area[matches.missed])


def _confusion(
    matches: Matches, explainer: Ints, error_type: Ints, background: int
) -> tuple[Ints, Ints]:
    """Return each item's ground-truth and predicted class, both (items,), for `confusion_facets`.

    Each ground-truth object counts once, so that a class's row adds up to its number of objects: as
    matched, as predicted as another class, or as missed. Other false positives get the ground-truth
    class `background`. `explainer` is (misses,), and `error_type` is (detections,).
    """
    label, gt_label = matches.detections.label, matches.gt.label
    gt_class = np.where(error_type != NONE, background, take_or(gt_label, matches.matched_gt, NONE))
    is_confused = take_or(error_type, explainer, NONE) == BoxError.CLASSIFICATION
    gt_class[explainer[is_confused]] = gt_label[matches.missed[is_confused]]
    is_ignored = matches.outcome == IGNORED
    gt_class, predicted = np.where(is_ignored, NONE, gt_class), np.where(is_ignored, NONE, label)
    # A confusion is counted at the detection, and not again at the object that it missed.
    return (
        np.concatenate([gt_class, gt_label[matches.missed]], dtype=np.int32),
        np.concatenate([predicted, np.where(is_confused, NONE, background)], dtype=np.int32),
    )
