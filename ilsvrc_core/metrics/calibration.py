"""Calibration: how well a classifier's confidence matches its accuracy."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.support.arrays import Flags, Floats, Ints, ratio

BIN_COUNT = 15


def confidence_bins(confidence: Floats) -> Ints:
    """Return each probability's bin, from 0. Bins are equally wide and include their upper edge."""
    return np.clip(np.ceil(confidence * BIN_COUNT) - 1, 0, BIN_COUNT - 1).astype(np.int8)


class Reliability(NamedTuple):
    """A reliability diagram of top-1 predictions. Arrays are (bins,), with NaN for empty means."""

    counts: Ints
    confidence: Floats
    """The mean confidence in each bin."""
    accuracy: Floats

    @classmethod
    def of(cls, confidence: Floats, is_right: Flags) -> "Reliability":
        """Build the diagram from each top-1 prediction's probability and whether it is correct."""
        bins = confidence_bins(confidence)
        counts = np.bincount(bins, minlength=BIN_COUNT)
        sums = (np.bincount(bins, each, BIN_COUNT) for each in (confidence, is_right))
        return cls(counts, *(ratio(each, counts) for each in sums))

    @property
    def expected_error(self) -> float:
        """The expected calibration error (ECE): the count-weighted mean gap over the bins."""
        gaps = self.counts * np.abs(self.confidence - self.accuracy)
        return float(np.nansum(gaps) / self.counts.sum())
