"""The outcome table of tracks: every predicted track, then every missed ground-truth track."""

import numpy as np

from ilsvrc_core.analysis.outcome_table import (
    OutcomeTable,
    predictions_then_misses,
)
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, TRUE_POSITIVE
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.detection.matches import OUTCOMES
from ilsvrc_core.tasks.tracking.matches import TrackMatches, middle_rows


def track_outcome_table(matches: TrackMatches, dataset: Dataset) -> OutcomeTable:
    """Build the outcome table of tracks.

    A track is shown where it first switches to another object, or else in its middle frame.
    """
    detections, gt, missed = matches.detections, matches.gt, matches.missed

    rows = middle_rows(matches.predicted, detections.image)
    rows[list(matches.switches)] = [each.row for each in matches.switches.values()]
    gt_rows = middle_rows(matches.gt_tracks, gt.image)[missed]
    # Scenes number their marks by detection, and then by ground-truth box.
    mark_id = np.append(rows, len(detections) + gt_rows)
    return predictions_then_misses(
        dataset,
        OUTCOMES,
        noun="track",
        spans_frames=True,
        outcome=np.where(matches.matched_gt == NONE, FALSE_POSITIVE, TRUE_POSITIVE),
        confidence=matches.confidence,
        line=detections.line[rows],
        image=np.append(detections.image[rows], gt.image[gt_rows]),
        label=np.append(matches.predicted.label, matches.gt_tracks.label[missed]),
        overlap=np.append(matches.predicted_overlap, matches.gt_overlap[missed]),
        mark_id=mark_id,
    )
