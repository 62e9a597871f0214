"""Drawing helpers that segmentation masks and instance masks share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.drawing.palette import Colour
from ilsvrc_core.drawing.scene import Layer
from ilsvrc_core.drawing.shapes import IndexedPixels, Raster
from ilsvrc_core.drawing.view import View
from ilsvrc_core.support.arrays import Array, Flags

CLEAR: Colour = 0, 0, 0, 0


def stripes(shape: tuple[int, ...]) -> Flags:
    """Return a (height, width) boolean pattern of diagonal stripes, to mark ignored regions."""
    height, width = shape
    period = max(width // 80, 4)
    # Each row is the one above, shifted by a pixel.
    is_stripe = np.arange(height + width - 1) % period < period / 3
    return np.lib.stride_tricks.sliding_window_view(is_stripe, width)


def large_regions(values: Array, least_share: float = 0.012) -> list[tuple[int, float, float]]:
    """Return (value, x, y) for each value that covers at least `least_share` of a 2-D array.

    The largest region comes first. (x, y) is the point of the region furthest from its border.
    """
    import cv2

    step = max(max(values.shape) // 96, 1)
    small = np.ascontiguousarray(values[step // 2 :: step, step // 2 :: step])
    present, counts = np.unique(small, return_counts=True)
    regions = []
    for place in np.argsort(-counts)[: np.count_nonzero(counts >= least_share * small.size)]:
        inside = np.pad(small == present[place], 1).view(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(inside, cv2.DIST_L2, 3))[3]
        regions.append((int(present[place]), (x - 0.5) * step, (y - 0.5) * step))
    return regions


def outlines_of(pixels: Flags, least_length: int = 0) -> list[Array]:
    """Return each contour of a binary mask as a simplified, closed polyline of shape (points, 2).

    Contours of at most `least_length` pixels are left out.
    """
    import cv2

    borders, _ = cv2.findContours(
        np.ascontiguousarray(pixels).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    lines = (
        cv2.approxPolyDP(each, 0.9, True)[:, 0] for each in borders if len(each) > least_length
    )
    # Add 0.5, because a contour runs through the centres of its pixels.
    return [np.vstack([line, line[:1]], dtype=np.float64) + 0.5 for line in lines]


@dataclass(frozen=True, eq=False)
class RasterLayer(Layer):
    """Draws a palette image stretched over the whole image."""

    pixels: IndexedPixels

    def shapes(self, view: View) -> Iterator[Raster]:
        yield Raster(view.transform.target, lambda: self.pixels, self)
