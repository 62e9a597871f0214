"""Group images by their brightness, contrast, blur and resolution, measured from reduced decodes.

Each group, such as "dark", has a range of cut points at which its word is true. The cut is put in
the clearest gap between the images in that range, or at its strict end if there is no gap.
"""

import math
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.attributes import Attribute
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints
from ilsvrc_core.support.cache import Arrays, cached
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

_SIDE = 224
"""Larger images are reduced to the area of this square, a usual size for a model's input."""
_BATCH = 32
"""Neighbouring frames go to one thread, which can then read them without seeking."""
_CANDIDATE_CUTS = 25
_NEAR = 0.05
"""The width of the Gaussian kernel that counts the images near a cut, as a log ratio."""
_CLEAR_GAP = 0.1
"""A cut is in a gap if the images near it are fewer than this share of its smaller side."""


class _Measures(NamedTuple):
    """The measures of one image. All but the first two are unchanged by darkening it."""

    highlights: float
    """The 95th percentile of the grey levels, from 0 to 255."""
    median: float
    contrast: float
    """Michelson's contrast of the 1st and 99th percentiles, from 0 to 1."""
    deviation: float
    """The standard deviation over the 99th percentile. It is 0.5 for half black and half white."""
    sharpness: float
    """The RMS of second differences over that of first differences. It is NaN without edges."""
    side: float
    """The square root of the full image's area, in pixels."""


class _TooManyImagesError(Exception):
    """There is no cached result, and measuring would take too long."""


def measure_images(files: ImageFiles, most: float = math.inf) -> list[Attribute] | None:
    """Return the attributes brightness, contrast, blur and resolution, where the images differ.

    Missing and damaged images have the code NONE. The result is None if more than `most` images
    are present and their measures are not in the cache.
    """

    def build() -> Arrays:
        if files.present.sum() > most:
            raise _TooManyImagesError
        images = files.in_reading_order()
        measures = np.full((len(files.present), len(_Measures._fields)), np.nan, np.float32)
        batches = [images[start : start + _BATCH] for start in range(0, len(images), _BATCH)]
        for done, rows in enumerate(thread_map(partial(_measure_batch, files), batches)):
            report("Measuring brightness, contrast and blur", done / len(batches))
            measures[batches[done]] = rows
        return {"measures": measures}

    if not files.present.any():
        return []
    try:
        return _grouped(cached("measures", files.stamps(), build)["measures"])
    except _TooManyImagesError:
        return None


def _measure_batch(files: ImageFiles, images: Ints) -> Floats:
    rows = np.full((len(images), len(_Measures._fields)), np.nan)
    for row, image in zip(rows, images.tolist(), strict=True):
        # A damaged image does not affect the score, and the viewer says what is wrong with it.
        with suppress(InspectorError):
            grey, size = files.read_grey(image, _SIDE * 3 // 4)
            row[:] = _measure(grey, math.sqrt(math.prod(size)))
    return rows


def _measure(grey: Array, side: float) -> _Measures:
    import cv2

    if (zoom := _SIDE / math.sqrt(grey.size)) < 1:
        size = [math.ceil(each * zoom) for each in grey.shape[::-1]]
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    shares = np.cumsum(cv2.calcHist([grey], [0], None, [256], [0, 256])) / grey.size
    black, median, highlights, white = np.searchsorted(shares, [0.01, 0.5, 0.95, 0.99]).tolist()
    first = second = 0.0
    for axis in ((1, 0), (0, 1)):
        first += cv2.norm(cv2.Sobel(grey, cv2.CV_16S, *axis), cv2.NORM_L2SQR)
        second += cv2.norm(cv2.Sobel(grey, cv2.CV_16S, 2 * axis[0], 2 * axis[1]), cv2.NORM_L2SQR)
    return _Measures(
        highlights,
        median,
        contrast=(white - black) / (white + black) if white else math.nan,
        deviation=cv2.meanStdDev(grey)[1].item() / white if white else math.nan,
        sharpness=math.sqrt(second / first) if first else math.nan,
        side=side,
    )


def _grouped(measures: Floats) -> list[Attribute]:
    """Turn (images, measures) into attributes. Leave out any that has only one group."""
    highlights, median, contrast, deviation, sharpness, side = measures.T
    if np.isnan(side).all():
        return []
    # The upper quartile is still a usual size if half of the images were made smaller.
    side = side / np.nanquantile(side, 0.75, method="higher")
    dark, bright = _beyond(highlights, 60, 120), _beyond(median, 210, 170)
    low, high = _beyond(contrast, 0.2, 0.55), _beyond(deviation, 0.38, 0.33)
    blurred = _beyond(sharpness, 0.45, 0.7)
    small, large = _beyond(side, 0.5, 0.7), _beyond(side, 2, 1.4)
    attributes = [
        _attribute("brightness", ["dark", "normal", "bright"], median, dark, bright),
        _attribute("contrast", ["low", "normal", "high"], contrast, low, high),
        _attribute("blur", ["blurred", "sharp"], sharpness, blurred),
        _attribute("resolution", ["low", "medium", "high"], side, small, large),
    ]
    return [each for each in attributes if len(np.unique(each.codes[each.codes != NONE])) > 1]


def _beyond(values: Floats, strict: float, lenient: float) -> Flags:
    """Flag the values on the strict side of a cut, which lies between `strict` and `lenient`."""
    logs = np.log(values[values > 0])
    cut, least = strict, _CLEAR_GAP
    for candidate in np.geomspace(strict, lenient, _CANDIDATE_CUTS):
        distances = (logs - np.log(candidate)) / _NEAR
        smaller_side = min((distances < 0).sum(), (distances > 0).sum())
        # The added 0.5 keeps one stray image from moving the cut.
        near = 0.5 + np.exp(-0.5 * distances**2).sum()
        if near < least * smaller_side:
            cut, least = candidate, near / smaller_side
    return values < cut if strict < lenient else values > cut


def _attribute(
    name: str, values: list[str], measure: Floats, is_low: Flags, is_high: Flags | bool = False
) -> Attribute:
    codes = np.where(np.isnan(measure), NONE, np.where(is_low, 0, 1 + np.asarray(is_high)))
    return Attribute(name, values, codes.astype(np.int16))
