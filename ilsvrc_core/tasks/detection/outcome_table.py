"""The outcome table of detections: every detection, then every missed ground-truth object."""

import numpy as np

from ilsvrc_core.analysis.outcome_table import OutcomeTable, predictions_then_misses
from ilsvrc_core.data.objects import corners_among
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.detection.matches import OUTCOMES, Matches


def detection_outcome_table(matches: Matches) -> OutcomeTable:
    """Build the table: one item for each detection, then one for each of `matches.missed`."""
    detections, gt, missed = matches.detections, matches.gt, matches.missed
    overlap = np.full(len(detections) + len(missed), np.nan)
    hits = np.flatnonzero(matches.matched_gt != NONE)
    overlap[hits] = matches.measure()(hits, matches.matched_gt[hits])
    # Scenes number their marks by detection, and then by ground-truth object.
    mark_id = np.concatenate([np.arange(len(detections)), len(detections) + missed], dtype=np.int32)

    return predictions_then_misses(
        matches.dataset,
        OUTCOMES,
        noun="object",
        outcome=matches.outcome,
        confidence=detections.confidence,
        line=detections.line,
        image=np.append(detections.image, gt.image[missed]),
        label=np.append(detections.label, gt.label[missed]),
        overlap=overlap,
        mark_id=mark_id,
        boxes=lambda items: corners_among(detections, gt, mark_id[items]),
    )
