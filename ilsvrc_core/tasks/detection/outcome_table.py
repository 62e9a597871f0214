"""The outcome table of detections: every detection, then every missed ground-truth object."""

import numpy as np

from ilsvrc_core.analysis.facets import Facet, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    IOU,
    OUTCOME,
    OutcomeTable,
    video_facet,
)
from ilsvrc_core.data.objects import corners_among
from ilsvrc_core.metrics.scoring import MISSED
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.detection.matches import OUTCOMES, Matches


def detection_outcome_table(matches: Matches) -> OutcomeTable:
    """Build the table: one item for each detection, then one for each of `matches.missed`."""
    detections, gt, missed = matches.detections, matches.gt, matches.missed
    dataset = matches.dataset
    image = np.append(detections.image, gt.image[missed])
    label = np.append(detections.label, gt.label[missed])
    outcome = np.append(matches.outcome, np.full(len(missed), MISSED, np.int8))
    facets = {
        CLASS: Facet.of_names("Class", dataset.classes.names, label),
        OUTCOME: outcome_facet(OUTCOMES, outcome),
        **video_facet(dataset.images, image),
    }
    confidence = np.append(detections.confidence, np.full(len(missed), np.nan))
    overlap = np.full(len(image), np.nan)
    hits = np.flatnonzero(matches.matched_gt != NONE)
    overlap[hits] = matches.measure()(hits, matches.matched_gt[hits])
    # Scenes number their marks by detection, and then by ground-truth object.
    mark_id = np.concatenate([np.arange(len(detections)), len(detections) + missed], dtype=np.int32)

    return OutcomeTable(
        noun="object",
        image=image,
        mark_id=mark_id,
        facets=facets,
        measures={CONFIDENCE: confidence, IOU: overlap},
        line=np.append(detections.line, np.zeros(len(missed), np.int32)),
        boxes=lambda items: corners_among(detections, gt, mark_id[items]),
    )
