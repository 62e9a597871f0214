"""The precision and recall that Ultralytics prints: class means at the best smoothed F1."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.metrics.precision import Curve

_CONFIDENCES = np.linspace(0, 1, 1000)
_WINDOW = 101


def at_best_smoothed_f1(curves: Sequence[Curve]) -> tuple[float, float]:
    """Return the mean precision and recall of `curves`, one for each class with ground truth."""
    if not curves:
        return np.nan, np.nan
    precision, recall = np.zeros((2, len(curves), len(_CONFIDENCES)))
    for row, curve in enumerate(curves):
        if len(curve.confidence):
            # Confidences fall along a curve, and `interp` needs them to rise.
            precision[row] = np.interp(-_CONFIDENCES, -curve.confidence, curve.precision, left=1)
            recall[row] = np.interp(-_CONFIDENCES, -curve.confidence, curve.recall, left=0)
    f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
    padded = np.pad(f1, _WINDOW // 2, mode="edge")
    best = np.convolve(padded, np.ones(_WINDOW) / _WINDOW, mode="valid").argmax()
    return float(precision[:, best].mean()), float(recall[:, best].mean())
