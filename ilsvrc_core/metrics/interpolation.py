"""The rules that turn a precision-recall curve into average precision (AP).

All of them read the precision envelope, which is a step function of recall with one step for each
true positive. Ultralytics' linear interpolation is no exception: between two true positives its
envelope is flat, so only its two ends and the weights of its samples are special.
"""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.support.arrays import Array, Floats, Ints


def envelope(precision: Array) -> Array:
    """Return the interpolated precision: the maximum at or after each point of the last axis."""
    return np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]


@dataclass(frozen=True)
class Interpolation:
    """One rule for AP. Without `recalls` it is the area under the precision envelope."""

    description: str
    """What the rule does, in words that can follow a protocol's name."""
    recalls: tuple[float, ...] = ()
    """The evenly spaced recalls, from 0 to 1, at which the envelope is sampled."""
    is_trapezoid: bool = False
    """Whether the samples are integrated, not averaged. A sample exactly on a step then takes the
    lower side, so a perfect class scores 0.995 with 101 samples."""
    slopes_to_zero: bool = False
    """Whether the curve runs straight from its last point to precision 0 at recall 1, instead of
    dropping to 0 at once. This credits recall that was never reached. It needs `is_trapezoid`."""

    @property
    def weights(self) -> Floats:
        """(recalls,): each sample's share of AP."""
        weights = np.ones(len(self.recalls))
        if self.is_trapezoid:
            weights[[0, -1]] = 0.5
        return weights / weights.sum()

    def average_precision(self, ranks: Array, positives: int, ranked_count: int) -> float:
        """Return one class's AP, or NaN if it has no ground-truth objects (`positives` is 0).

        `ranks` says where the true positives stand, rising from 1, among `ranked_count` detections.
        """
        if not positives:
            return float("nan")
        best = envelope(np.arange(1, len(ranks) + 1) / ranks)
        if not self.recalls:
            return float(best.sum() / positives)
        # A recall that is never reached has the precision 0.
        samples = np.append(best, 0).take(self.sampled_hits(positives), mode="clip")
        return float(self.integral(samples) + self.slope_area(len(ranks), positives, ranked_count))

    def sampled_hits(self, positives: int) -> Ints:
        """Return (recalls,): the index of the true positive whose precision each sample takes."""
        steps = np.arange(1, positives + 1) / positives
        return np.searchsorted(steps, self.recalls, "right" if self.is_trapezoid else "left")

    def integral(self, samples: Floats) -> Floats:
        """Return the AP of precisions sampled at `recalls`, which run along the last axis."""
        return np.asarray(samples @ self.weights if self.is_trapezoid else samples.mean(axis=-1))

    def weight_up_to(self, recall: Floats) -> Floats:
        """Return the total weight of the samples that a curve covers if it ends at each recall."""
        covered = np.searchsorted(self.recalls, recall, "left" if self.is_trapezoid else "right")
        return np.where(recall > 0, np.append(0, np.cumsum(self.weights))[covered], 0)

    def slope_area(
        self, found: Ints | int, positives: Ints | int, ranked_count: Ints | int
    ) -> Floats | float:
        """Return what `slopes_to_zero` adds to AP. The three counts have one shape.

        They count the true positives, the ground-truth objects and all ranked detections.
        """
        if not self.slopes_to_zero:
            return 0.0
        recall = np.expand_dims(found / np.maximum(positives, 1), -1)
        recalls = np.array(self.recalls)
        height = (1 - recalls) / np.where(recall < 1, 1 - recall, 1) * (recalls >= recall)
        return self.integral(height) * found / np.maximum(ranked_count, 1)


# The rounding of these recalls decides exact ties, so each is computed as its evaluator does.
_ELEVEN = tuple(step * 0.1 for step in range(11))
_HUNDRED_AND_ONE = tuple(np.linspace(0, 1, 101).tolist())

AREA = Interpolation("takes the exact area under the precision-recall curve")
ELEVEN_POINTS = Interpolation("averages the precision at 11 recalls", _ELEVEN)
HUNDRED_AND_ONE_POINTS = Interpolation("averages the precision at 101 recalls", _HUNDRED_AND_ONE)
TRAPEZOID = Interpolation(
    "integrates over 101 recalls and ends at precision 0, so a perfect class scores 0.995",
    _HUNDRED_AND_ONE,
    is_trapezoid=True,
)
SLOPING_TRAPEZOID = Interpolation(
    "extends the curve in a straight line to recall 1, which credits recall never reached",
    _HUNDRED_AND_ONE,
    is_trapezoid=True,
    slopes_to_zero=True,
)
