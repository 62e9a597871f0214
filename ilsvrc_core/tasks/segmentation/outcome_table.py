"""The outcome table of a segmentation result. Each item is a region, weighted by its pixels.

A region is all the pixels of an image that share one ground-truth and one predicted value.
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
"""Maps (image, ground-truth value, predicted value) to a boolean mask, (height, width)."""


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

    An item's class is its ground-truth class or, for unlabelled pixels, its predicted class.
    """
    names = dataset.classes.names
    # A mask value is the class index plus 1, so 0 (unlabelled) becomes NONE.
    gt = counts.gt_value.astype(np.int32) - 1
    predicted = np.where(counts.predicted <= len(names), counts.predicted - 1, NONE)
    label = np.where(gt == NONE, predicted, gt)
    outcome = np.select([gt == NONE, gt == predicted], [UNLABELLED, CORRECT_PIXELS], default=WRONG)
    labelled_pixels = max(int(counts.pixels[gt != NONE].sum()), 1)
    cost = np.where(outcome == WRONG, counts.pixels / labelled_pixels, 0)
    if not has_gt:
        outcome[:] = UNSCORED
    nothing = len(names)

    def region(item: int) -> _Region:
        return _Region(
            read_region, counts.image[item], counts.gt_value[item], counts.predicted[item]
        )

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
