"""What label maps and instance masks are both drawn with."""

import numpy as np

from ilsvrc_core.model.palette import Colour
from ilsvrc_core.support.arrays import Array, Flags

CLEAR: Colour = 0, 0, 0, 0


def stripes(shape: tuple[int, ...]) -> Flags:
    """(height, width): diagonal stripes, which mark what is ignored."""
    height, width = shape
    period = max(width // 80, 4)
    # Each row is the one above, shifted by a pixel.
    is_stripe = np.arange(height + width - 1) % period < period / 3
    return np.lib.stride_tricks.sliding_window_view(is_stripe, width)


def outlines_of(pixels: Flags, least_length: int = 0) -> list[Array]:
    """Each border of a region as a closed line of (points, 2), without the pixels' stairs."""
    import cv2

    borders, _ = cv2.findContours(
        np.ascontiguousarray(pixels).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    lines = (
        cv2.approxPolyDP(each, 0.9, True)[:, 0] for each in borders if len(each) > least_length
    )
    # A border runs through the middles of its pixels.
    return [np.vstack([line, line[:1]], dtype=np.float64) + 0.5 for line in lines]
