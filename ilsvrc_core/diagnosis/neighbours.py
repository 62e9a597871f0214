"""The flexible rival for the order of rows: predictions that fit a nearby image instead."""

from collections.abc import Callable

import numpy as np

from ilsvrc_core.diagnosis.parameters import RARE
from ilsvrc_core.diagnosis.selector import Agreement, Selector, fixed
from ilsvrc_core.support.arrays import Floats

# Batches and the lags of a data loader are this many images long, or fewer.
WINDOWS = (2, 8, 32, 128)


def window_of_misplaced_rows(
    as_written: Floats, nearby: Callable[[int], Floats], elsewhere: Callable[[int], Floats]
) -> int | None:
    """Return the number of places within which many rows fit another image than their own.

    All arrays are (images,). `as_written` is each image's agreement. `nearby(window)` is its best
    agreement with any image that many places away or fewer, and `elsewhere(window)` is the same
    around another image, as a control. The result is None if nearby images fit no better.
    """

    def measure(values: Floats) -> Agreement:
        return Agreement(np.maximum(as_written, values), float(as_written.mean()))

    selector = Selector(measure, len(as_written))
    leads = {
        window: rival.lead
        for window in WINDOWS
        if (rival := selector.winning_rival(elsewhere(window), [fixed(nearby(window), RARE)]))
    }
    return max(leads, key=leads.__getitem__, default=None)
