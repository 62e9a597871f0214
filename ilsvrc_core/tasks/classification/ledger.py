"""The ledger of a cls or loc result: one item for each listed image."""

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.metrics.boxes import corners_of
from ilsvrc_core.metrics.calibration import BIN_COUNT, confidence_bins
from ilsvrc_core.model.facets import Category, Facet, outcome_facet
from ilsvrc_core.model.ledger import CLASS, CONFIDENCE, IOU, OUTCOME, PROBABILITY, Ledger
from ilsvrc_core.support.arrays import NONE, Floats, Ints
from ilsvrc_core.tasks.classification.matches import ORDINALS, OUTCOMES, GuessMatches
from ilsvrc_core.tasks.classification.scene import TRUTH_REF
from ilsvrc_core.tasks.classification.scoring import label_hits

RANK = "rank"

_RANKS = (
    *(Category(key, key.capitalize()) for key in ORDINALS),
    Category("not-guessed", "Not guessed"),
)
_BINS = [
    Category(f"bin-{place + 1}", f"{place / BIN_COUNT:.0%} to {(place + 1) / BIN_COUNT:.0%} sure")
    for place in range(BIN_COUNT)
]


def guess_ledger(matches: GuessMatches, dataset: Dataset) -> Ledger:
    """Every image under its true class; or, without truth, under its first guess."""
    true_label, localization = matches.true_label, matches.localization
    label = matches.first_guess if true_label is None else true_label
    measures = {}
    if localization and true_label is not None:
        is_true_class = label_hits(matches.guesses, true_label)
        overlaps = np.where(is_true_class, localization.overlaps, np.nan)
        # Unlike nanmax, fmax does not warn of a row that is all NaN.
        measures[IOU] = matches.by_image(np.fmax.reduce(overlaps, axis=1), np.nan)

    facets = {
        CLASS: Facet.of_names("Class", dataset.classes.names, label),
        OUTCOME: outcome_facet(OUTCOMES, matches.outcome),
        RANK: Facet.of_categories("True label's rank", _RANKS, matches.label_rank),
    }
    if (confidence := matches.first_confidence) is not None:
        measures[CONFIDENCE] = confidence
        if matches.has_probability.any():
            bins = np.where(
                matches.has_probability, confidence_bins(np.nan_to_num(confidence)), NONE
            )
            facets[PROBABILITY] = Facet.of_categories("First guess's probability", _BINS, bins)

    def first_true_boxes(images: Ints) -> Floats:
        if not localization or not len(localization.truth):
            return corners_of(None, images)
        truth = localization.truth
        rows = np.searchsorted(truth.image, images.astype(truth.image.dtype)).clip(
            max=len(truth) - 1
        )
        sides = corners_of(truth.boxes, rows)
        return np.where((truth.image[rows] == images)[:, None], sides, np.nan)

    return Ledger(
        noun="image",
        is_of_images=True,
        image=np.arange(len(dataset.images)),
        mark_id=np.full(len(dataset.images), TRUTH_REF, np.int8),
        facets=facets,
        measures=measures,
        line=matches.by_image(matches.guesses.line, 0),
        boxes=first_true_boxes,
    )
