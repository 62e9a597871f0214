"""How likely boxes are at any scale, by histograms of the validation ground truth."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.objects import PlacedBoxes
from ilsvrc_core.diagnosis.box_layouts import Layout
from ilsvrc_core.diagnosis.parameters import (
    LIKELY,
    MARGIN,
    POOL_ROWS,
    SHORTLIST_ROWS,
    STRAY_SHARE,
)
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Floats, Ints

# The edges of the bins, in units of how far most boxes reach. The outer bins hold all the rest.
_STARTS = np.array([-2, -0.15, -0.03, 0.03, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.4, 4])
_SIZES = np.array([0, 0.04, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8, 1.05, 1.4, 4])
_SIZE_COUNT = len(_SIZES) - 1

USUAL_BOX = 0.5
"""The plausibility of a box that is as likely as the average one in the ground truth."""


def _binned(boxes: Boxes) -> tuple[Ints, Ints, Floats]:
    """Return the bins of the starts and sizes, (2, ..., rows), and the log of each axis's reach."""
    start, end = np.nan_to_num(np.reshape(boxes, (2, 2, *np.shape(boxes.xmin))))
    reach = np.quantile(end, 1 - MARGIN, axis=-1, keepdims=True).clip(1e-9)
    return (
        np.searchsorted(_STARTS[1:-1], start / reach),
        np.searchsorted(_SIZES[1:-1], (end - start) / reach),
        np.log(reach),
    )


def _random_boxes() -> Boxes:
    """Return boxes of all sizes anywhere in a unit square, which any model may predict."""
    random = np.random.default_rng(0)
    sides = np.square(random.random(4000)) * random.lognormal(0, 0.4, (2, 4000))
    starts = random.random(sides.shape) * (1 - sides.clip(0, 1))
    return Boxes(*starts, *(starts + sides).clip(0, 1))


def _shares(boxes: Boxes) -> tuple[Floats, Floats]:
    """Return the boxes' shares by start and size along an axis, and by width and height."""
    start, size, _ = _binned(boxes)
    along, across = np.zeros((len(_STARTS) - 1, _SIZE_COUNT)), np.zeros((_SIZE_COUNT,) * 2)
    np.add.at(along, (start, size), 1)
    np.add.at(across, (size, size[::-1]), 1)
    # No cell is empty, since a valid model predicts some odd boxes too.
    along, across = (each + each.sum() / each.size / 50 for each in (along, across))
    return along / along.sum(), across / across.sum()


class BoxDensity:
    """A probability density of boxes, which treats x and y alike."""

    def __init__(self, gt: PlacedBoxes | None) -> None:
        along, across = _shares(_random_boxes())
        if gt is not None:
            weight = len(gt) / (len(gt) + SHORTLIST_ROWS) * (1 - STRAY_SHARE)
            of_gt = _shares(gt.boxes.take(spread_sample(len(gt), POOL_ROWS // 4)))
            along, across = (
                weight * own + (1 - weight) * any_
                for own, any_ in zip(of_gt, (along, across), strict=True)
            )
        self._along = np.log(along / np.outer(np.diff(_STARTS), np.diff(_SIZES)))
        # Wide boxes tend to be tall too.
        self._together = np.log(across / np.outer(across.sum(axis=1), across.sum(axis=0)))
        self._typical = float(2 * (along * self._along).sum() + (across * self._together).sum())

    def log_likelihoods(self, rows: PlacedBoxes, layouts: Sequence[Layout]) -> Floats:
        """Return (layouts, rows): how likely each row's five numbers are, with 0 for a usual row.

        Each layout has its own scale, so one that spreads the boxes further pays for that.
        """
        boxes = Boxes(*np.array([each.boxes(rows) for each in layouts]).swapaxes(0, 1))
        start, size, log_reach = _binned(boxes)
        fit = self._along[start, size].sum(axis=0) + self._together[size[0], size[1]]
        spans = np.log(np.ptp([rows.confidence, *rows.boxes], axis=1).clip(1e-3))
        spread = 2 * log_reach.sum(axis=0) + spans[[e.confidence_at for e in layouts], None]
        is_near = abs(np.array(boxes)).max(axis=0) < _SIZES[-1] * np.exp(log_reach.max(axis=0))
        is_near &= np.ptp(log_reach, axis=0) < np.log(_SIZES[-1] ** 2)
        is_valid = ~is_inverted(boxes) & is_near
        total = np.where(is_valid, fit - spread, -np.inf)
        best = np.median(total, axis=1).argmax()
        return np.nan_to_num(total + spread[best] - self._typical, nan=-np.inf).clip(
            -LIKELY, LIKELY
        )

    @staticmethod
    def plausibility(log_likelihoods: Floats) -> Floats:
        """Map log likelihoods to the range 0..1, in which an impossible box has 0."""
        return USUAL_BOX * (1 + log_likelihoods / LIKELY)
