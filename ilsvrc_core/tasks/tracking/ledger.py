"""The ledger of a track result: every predicted track, and then every true one that was missed."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.boxes import corners_among
from ilsvrc_core.model.facets import Facet, outcome_facet
from ilsvrc_core.model.ledger import CLASS, CONFIDENCE, IOU, OUTCOME, Ledger, snippet_facet
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.tasks.detection.matches import CORRECT, FALSE, MISSED, OUTCOMES
from ilsvrc_core.tasks.tracking.matches import TrackMatches, middle_rows


def track_ledger(matches: TrackMatches, dataset: Dataset) -> Ledger:
    """One item for each predicted and each missed track, shown at its switch or midway."""
    detections, truth, missed = matches.detections, matches.truth, matches.missed

    rows = middle_rows(matches.predicted, detections.image)
    rows[list(matches.switches)] = [each.row for each in matches.switches.values()]
    true_rows = middle_rows(matches.true, truth.image)[missed]
    image = np.append(detections.image[rows], truth.image[true_rows])
    label = np.append(matches.predicted.label, matches.true.label[missed])
    outcome = np.append(
        np.where(matches.claimed == NONE, FALSE, CORRECT), np.full(len(missed), MISSED)
    )
    # Scenes number their marks by detection, and then by true box.
    mark_id = np.append(rows, len(detections) + true_rows)
    return Ledger(
        noun="track",
        spans_frames=True,
        image=image,
        mark_id=mark_id,
        facets={
            CLASS: Facet.of_names("Class", dataset.classes.names, label),
            OUTCOME: outcome_facet(OUTCOMES, outcome),
            **snippet_facet(dataset.images, image),
        },
        measures={
            CONFIDENCE: np.append(matches.confidence, np.full(len(missed), np.nan)),
            IOU: np.append(matches.predicted_overlap, matches.true_overlap[missed]),
        },
        line=np.append(detections.line[rows], np.zeros(len(missed), np.int32)),
        boxes=lambda items: corners_among(detections, truth, mark_id[items]),
    )
