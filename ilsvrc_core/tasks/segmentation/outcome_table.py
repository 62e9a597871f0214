"""The outcome table of a segmentation result. Each item is a region, weighted by its pixels.

A region is all the pixels of an image that share a ground-truth class and a predicted value.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED, Facet, Outcome, outcome_facet
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    COST,
    IMAGE,
    OUTCOME,
    OutcomeTable,
    confusion_facets,
    video_facet,
)
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import NONE, Flags
from ilsvrc_core.tasks.segmentation.rows import PixelCounts

CORRECT_PIXELS, WRONG, UNLABELLED, UNSCORED = range(4)
OUTCOMES = (
    Outcome("right", "Correct", Tone.CORRECT),
    Outcome("wrong", "Wrong", Tone.WRONG),
    Outcome("ignored", "Ignored", Tone.IGNORED),
    NOT_SCORED,
)

RegionReader = Callable[[int, int, int], Flags]
"""Maps (image, ground-truth class, predicted value) to a boolean mask, (height, width)."""


@dataclass(frozen=True)
class _Region:
    """Reads a region's pixels when called. Unlike a closure it compares by value, for caches."""

    read: RegionReader
    image: int
    gt: int
    predicted: int

    def __call__(self) -> Flags:
        return self.read(self.image, self.gt, self.predicted)


def region_outcome_table(
    counts: PixelCounts, dataset: Dataset, read_region: RegionReader, *, has_gt: bool
) -> OutcomeTable:
    """Build a table with one item per row of `counts`.

    An item's class is its ground-truth class or, for ignored pixels, its predicted class.
    """
    names, gt = dataset.classes.names, counts.gt.astype(np.int32)
    predicted = dataset.classes.positions(counts.predicted)
    label = np.where(gt == NONE, predicted, gt)
    outcome = np.select([gt == NONE, gt == predicted], [UNLABELLED, CORRECT_PIXELS], default=WRONG)
    labelled_pixels = max(int(counts.pixels[gt != NONE].sum()), 1)
    cost = np.where(outcome == WRONG, counts.pixels / labelled_pixels, 0)
    if not has_gt:
        outcome[:] = UNSCORED
    nothing = len(names)

    def region(item: int) -> _Region:
        return _Region(read_region, counts.image[item], counts.gt[item], counts.predicted[item])

    return OutcomeTable(
        noun="region",
        image=counts.image,
        mark_id=label,
        facets={
            CLASS: Facet.of_names("Class", names, label),
            IMAGE: Facet.of_names("Image", dataset.images.keys, counts.image),
            OUTCOME: outcome_facet(OUTCOMES, outcome),
            **video_facet(dataset.images, counts.image),
            **confusion_facets(names, gt, np.where(predicted == NONE, nothing, predicted)),
        },
        measures={COST: cost},
        pixels=counts.pixels,
        region=region,
    )
