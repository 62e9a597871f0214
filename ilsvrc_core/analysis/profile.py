"""Distributions of predictions, to compare with those of a valid file or of the ground truth."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, Floats, Ints

_MOST_SEGMENTS = 160
SIDE_EDGES = 2.0 ** np.arange(2, 11.1, 0.5)
"""The histogram edges for the square root of box area, in pixels. Outliers go in the end bins."""
CONFIDENCE_BINS = 20


class Sample(NamedTuple):
    """Predictions or ground-truth objects, as columns of shape (rows,)."""

    image: Ints
    label: Ints
    boxes: Boxes | None = None
    confidence: Floats | None = None


class Profile(NamedTuple):
    """How rows are distributed along the image list, and over classes, box sizes and confidences.

    `class_shares`, `sides` and `confidences` are histograms that each sum to 1.
    """

    name: str
    image_count: int
    rows_along: Floats
    """(segments,): the mean number of rows per image in each equal segment of the image list."""
    empty_along: Floats
    """(segments,): the share of each segment's images that have no row."""
    class_shares: Floats
    sides: Floats | None
    confidences: Floats | None
    confidence_range: tuple[float, float]

    @classmethod
    def of(cls, name: str, sample: Sample, dataset: Dataset) -> "Profile":
        """Compute the profile of a sample whose images and labels refer to `dataset`."""
        count = len(dataset.images)
        rows = np.bincount(sample.image, minlength=count)
        segment = np.arange(count) * min(_MOST_SEGMENTS, count) // count
        along, empty = (np.bincount(segment, e) / np.bincount(segment) for e in (rows, rows == 0))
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
