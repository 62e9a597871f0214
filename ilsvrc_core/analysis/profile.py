"""What a file's rows look like without any truth, to set beside a sound file or the truth."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, Floats, Ints

_MOST_STRETCHES = 160
SIDE_EDGES = 2.0 ** np.arange(2, 11.1, 0.5)
"""In pixels, of a square as large as the box. Those beyond either end count at that end."""
CONFIDENCE_BINS = 20


class Sample(NamedTuple):
    """Predictions or true objects, as columns of shape (rows,)."""

    image: Ints
    label: Ints
    boxes: Boxes | None = None
    confidence: Floats | None = None


class Profile(NamedTuple):
    """Four distributions. Each of the last three sums to 1."""

    name: str
    image_count: int
    rows_along: Floats
    """(stretches,): rows per image in each equal stretch of the list."""
    empty_along: Floats
    """(stretches,): the share of its images that have no row."""
    class_shares: Floats
    sides: Floats | None
    confidences: Floats | None
    confidence_range: tuple[float, float]

    @classmethod
    def of(cls, name: str, sample: Sample, dataset: Dataset) -> "Profile":
        """Count a sample of the data set's images and classes."""
        count = len(dataset.images)
        rows = np.bincount(sample.image, minlength=count)
        stretch = np.arange(count) * min(_MOST_STRETCHES, count) // count
        along, empty = (np.bincount(stretch, e) / np.bincount(stretch) for e in (rows, rows == 0))
        labels = np.bincount(sample.label[sample.label != NONE], minlength=len(dataset.classes))

        sides, confidences, span = None, None, (0.0, 1.0)
        if sample.boxes is not None:
            with np.errstate(all="ignore"):
                side = np.sqrt(np.abs(sample.boxes.area)).clip(SIDE_EDGES[0], SIDE_EDGES[-1])
            sides = _shares(np.histogram(side, SIDE_EDGES)[0])
        if sample.confidence is not None:
            known = sample.confidence[np.isfinite(sample.confidence)].clip(-1e30, 1e30)
            span = float(known.min(initial=0)), float(known.max(initial=1))
            confidences = _shares(np.histogram(known, CONFIDENCE_BINS, span)[0])
        return cls(name, count, along, empty, _shares(labels), sides, confidences, span)


def _shares(counts: Ints) -> Floats:
    return counts / max(int(counts.sum()), 1)
