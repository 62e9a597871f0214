"""Error analysis of a tracker's boxes, with what each error type costs in MOTA.

Arrays of shape (items,) follow the outcome table: the predicted boxes, the misses, and the events.
"""

from dataclasses import replace

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis, ErrorImpact, slice_facets
from ilsvrc_core.analysis.facets import Facet
from ilsvrc_core.analysis.object_slices import crowd_slice, size_slice, video_slices
from ilsvrc_core.analysis.outcome_table import (
    COST,
    ERROR_TYPE,
    OUTCOME,
    confusion_facets,
    explainer_of_items,
    query,
)
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, MISSED, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE, Flags, Floats, take_or
from ilsvrc_core.tasks.tracking.events import with_event_types
from ilsvrc_core.tasks.tracking.mot.error_types import ERROR_TYPES, LOCALIZATION, NOT_FOUND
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
    ]
    outcome = table.facets[OUTCOME].codes
    # The one class is 0, and 1 stands for nothing.
    gt_class = np.select(
        [np.isin(outcome, [TRUE_POSITIVE, MISSED]), outcome == FALSE_POSITIVE], [0, 1], NONE
    )
    predicted = np.where(gt_class == NONE, NONE, outcome == MISSED)
    table = table.extended(
        {
            ERROR_TYPE: Facet.of_categories("Error type", ERROR_TYPES, error_type),
            **confusion_facets(dataset.classes.names, gt_class, predicted),
            **slice_facets(slices),
        },
        {COST: (error_type != NONE) * 1.0},
        explainer=explainer_of_items(len(result.detections), explainer),
    )

    def gains(is_error: Flags) -> Floats:
        return np.array([is_error.sum() / max(matches.is_scored.sum(), 1)])

    impacts = []
    for code, each in enumerate(ERROR_TYPES):
        misses, gain = query(error_type=code, outcome=MISSED), gains(error_type == code)
        examples = misses if code == NOT_FOUND else misses.where(OUTCOME, FALSE_POSITIVE)
        explained = misses if code == LOCALIZATION else None
        impacts.append(ErrorImpact(each, examples, float(gain[0]), gain, explained))
    analysis = Analysis(
        table,
        impacts,
        gain_title="MOTA gain",
        slices=slices,
        analyse_above=(lambda at: analyse_mot(result.above(at)))
        if result.has_confidences
        else None,
    )
    analysis = with_event_types(analysis, events, gains(events.is_switch))
    of_events = analysis.error_types[len(impacts) :]
    return replace(analysis, error_types=[*of_events, *impacts])
