"""The ledger of a parsing result. Its items are regions, and its amounts are pixels.

A region is all of an image's pixels that have one true and one predicted value.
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

RIGHT, WRONG, UNLABELLED, UNSCORED = range(4)
OUTCOMES = (
    Outcome("right", "Right", Tone.CORRECT),
    Outcome("wrong", "Wrong", Tone.WRONG),
    Outcome("ignored", "Ignored", Tone.IGNORED),
    NOT_SCORED,
)

RegionReader = Callable[[int, int, int], Flags]
"""From an image, a true and a predicted mask value to the region's pixels, (height, width)."""


@dataclass(frozen=True)
class _Region:
    """Reads a region when called. Unlike a closure it compares by value, as caches need."""

    read: RegionReader
    image: int
    true: int
    predicted: int

    def __call__(self) -> Flags:
        return self.read(self.image, self.true, self.predicted)


def region_outcome_table(
    counts: PixelCounts, dataset: Dataset, read_region: RegionReader, *, has_gt: bool
) -> OutcomeTable:
    """One item for each row of `counts`, under its true class, or else its predicted one."""
    names = dataset.classes.names
    # A mask's value is its class's position plus 1, so 0 for unlabelled becomes NONE.
    true = counts.true.astype(np.int32) - 1
    predicted = np.where(counts.predicted <= len(names), counts.predicted - 1, NONE)
    label = np.where(true == NONE, predicted, true)
    outcome = np.select([true == NONE, true == predicted], [UNLABELLED, RIGHT], default=WRONG)
    labelled_pixels = max(int(counts.pixels[true != NONE].sum()), 1)
    cost = np.where(outcome == WRONG, counts.pixels / labelled_pixels, 0)
    if not has_gt:
        outcome[:] = UNSCORED
    nothing = len(names)

    def region(item: int) -> _Region:
        return _Region(read_region, counts.image[item], counts.true[item], counts.predicted[item])

    return OutcomeTable(
        noun="region",
        image=counts.image,
        mark_id=label,
        facets={
            CLASS: Facet.of_names("Class", names, label),
            IMAGE: Facet.of_names("Image", dataset.images.keys, counts.image),
            OUTCOME: outcome_facet(OUTCOMES, outcome),
            **video_facet(dataset.images, counts.image),
            **confusion_facets(names, true, np.where(predicted == NONE, nothing, predicted)),
        },
        measures={COST: cost},
        pixels=counts.pixels,
        region=region,
    )
