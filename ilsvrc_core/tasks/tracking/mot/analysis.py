"""Error analysis of a tracker's boxes, with what each error type costs in MOTA.

Arrays of shape (items,) follow the outcome table: the predicted boxes, the misses, and the events.
"""

import numpy as np

from ilsvrc_core.analysis.ap_oracle import with_error_types
from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact
from ilsvrc_core.analysis.match_oracle import box_clusters, with_loose_matches
from ilsvrc_core.analysis.object_slices import box_slices, crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.outcome_table import (
    OUTCOME,
    query,
)
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, take_or
from ilsvrc_core.tasks.tracking.events import SWITCH, event_impacts, with_event_types
from ilsvrc_core.tasks.tracking.mot.error_types import ERROR_TYPES, LOCALIZATION, NOT_FOUND
from ilsvrc_core.tasks.tracking.mot.oracle import HotaOracle
from ilsvrc_core.tasks.tracking.mot.result import MotResult


def analyse_mot(result: MotResult) -> Analysis:
    """Give each false positive and each miss its error type, and every item its slices."""
    matches, table, dataset = result.matches, result.outcome_table, result.dataset
    gt, events, missed = result.gt, matches.events, np.flatnonzero(matches.is_missed)
    explainer = matches.partner[missed]
    error_type = np.append(matches.error_type, np.where(explainer == NONE, NOT_FOUND, LOCALIZATION))

    gt_row = np.concatenate([matches.targets[0], missed, events.gt_row])
    area = take_or(gt.boxes.area, gt_row, np.nan)
    # A box on the background has only its own size.
    unaimed = np.flatnonzero(gt_row == NONE)
    area[unaimed] = result.detections.boxes.area[unaimed]
    slices = [
        size_slice(area),
        crowd_slice(gt.image[matches.is_scored], dataset, table.image),
        *video_slices(gt, dataset, gt_row)[0],
        *box_slices(gt, dataset, gt_row, result.detections),
    ]
    outcome = table.facets[OUTCOME].codes
    # The one class is 0, and 1 stands for nothing.
    gt_class = np.select(
        [np.isin(outcome, [TRUE_POSITIVE, MISSED]), outcome == FALSE_POSITIVE], [0, 1], NONE
    )
    predicted = np.where(gt_class == NONE, NONE, outcome == MISSED)
    table = with_error_types(
        table,
        ERROR_TYPES,
        slices,
        error_type=error_type,
        gt_class=gt_class,
        predicted_class=predicted,
        costs=(error_type != NONE) * 1.0,
        explainer=explainer,
    )
    table = with_loose_matches(with_event_types(table, events), LOCALIZATION)
    oracle = HotaOracle(
        table=table,
        iou=DEFAULT_IOU,
        matched_prediction=np.where(matches.is_missed, NONE, matches.partner),
        explainer=explainer,
        is_counted=matches.is_scored,
        cluster=box_clusters(gt, dataset.images),
        boxes=gt.boxes,
        loose_type=ERROR_TYPES[LOCALIZATION],
        matches=matches,
    )
    impacts = event_impacts(oracle.table_gains(table.select(query(outcome=SWITCH)))[1])
    for code, each in enumerate(ERROR_TYPES):
        misses = query(error_type=code, outcome=MISSED)
        examples = misses if code == NOT_FOUND else misses.where(OUTCOME, FALSE_POSITIVE)
        gains = oracle.table_gains(table.select(examples))
        impacts.append(
            ErrorImpact(each, examples, *gains, misses if code == LOCALIZATION else None)
        )
    return Analysis(
        table,
        impacts,
        gain_title="MOTA gain",
        slices=slices,
        oracle=oracle,
        analyse_above=(lambda at: analyse_mot(result.above(at)))
        if result.has_confidences
        else None,
    )
