"""The outcome table of classification or localization, with one row for each image."""

import numpy as np

from ilsvrc_core.analysis.facets import Category, Facet, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    CONFIDENCE,
    IOU,
    OUTCOME,
    PROBABILITY,
    OutcomeTable,
)
from ilsvrc_core.data.boxes import corners_of
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.calibration import BIN_COUNT, confidence_bins
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.tasks.classification.matches import ORDINALS, OUTCOMES, LabelMatches
from ilsvrc_core.tasks.classification.rows import GT_REF
from ilsvrc_core.tasks.classification.scoring import label_hits

RANK = "rank"

_RANKS = (
    *(Category(key, key.capitalize()) for key in ORDINALS),
    Category("not-guessed", "Not predicted"),
)
_BINS = [
    Category(f"bin-{place + 1}", f"{place / BIN_COUNT:.0%} to {(place + 1) / BIN_COUNT:.0%} sure")
    for place in range(BIN_COUNT)
]


def classification_outcome_table(matches: LabelMatches, dataset: Dataset) -> OutcomeTable:
    """Build the table of each image's outcome, from which all counts and galleries are taken.

    An image's class is its ground-truth label, or without ground truth its top-1 prediction.
    """
    gt_label, localization = matches.gt_label, matches.localization
    label = matches.top1 if gt_label is None else gt_label
    measures = {}
    if localization and gt_label is not None:
        is_gt_class = label_hits(matches.ranked_labels, gt_label)
        overlaps = np.where(is_gt_class, localization.overlaps, np.nan)
        # Unlike nanmax, fmax does not warn of a row that is all NaN.
        measures[IOU] = matches.by_image(np.fmax.reduce(overlaps, axis=1), np.nan)

    facets = {
        CLASS: Facet.of_names("Class", dataset.classes.names, label),
        OUTCOME: outcome_facet(OUTCOMES, matches.outcome),
        RANK: Facet.of_categories("Ground-truth rank", _RANKS, matches.label_rank),
    }
    if (confidence := matches.top1_confidence) is not None:
        measures[CONFIDENCE] = confidence
        if matches.has_probability.any():
            bins = np.where(
                matches.has_probability, confidence_bins(np.nan_to_num(confidence)), NONE
            )
            facets[PROBABILITY] = Facet.of_categories("Top-1 probability", _BINS, bins)

    def first_gt_boxes(images: Ints) -> Floats:
        if not localization or not len(localization.gt):
            return corners_of(None, images)
        gt = localization.gt
        rows = np.searchsorted(gt.image, images.astype(gt.image.dtype)).clip(max=len(gt) - 1)
        sides = corners_of(gt.boxes, rows)
        return np.where((gt.image[rows] == images)[:, None], sides, np.nan)

    return OutcomeTable(
        noun="image",
        is_of_images=True,
        image=np.arange(len(dataset.images)),
        mark_id=np.full(len(dataset.images), GT_REF, np.int8),
        facets=facets,
        measures=measures,
        line=matches.by_image(matches.ranked_labels.line, 0),
        boxes=first_gt_boxes,
    )
