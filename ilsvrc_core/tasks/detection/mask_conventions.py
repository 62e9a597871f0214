"""The conventions that COCO results may follow. Those of ids and boxes are detection's."""

from collections.abc import Callable
from itertools import starmap

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.data.run_lengths import DAMAGED, Rle, RunLengths, encoded
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Convention, without_parameter
from ilsvrc_core.files.images import Size, image_window, resize_mask
from ilsvrc_core.support.arrays import NONE, Flags
from ilsvrc_core.support.progress import report

Redrawing = Callable[[Flags, Size], Flags]
"""From a written mask, and its image's width and height, to the mask that was meant."""


def _redrawing(code: str, value: str, statement: str, redraw: Redrawing) -> Convention:
    def convert(rows: WrittenBoxes, dataset: Dataset) -> WrittenBoxes:
        if (masks := rows.masks) is None:
            return rows
        image = rows.image_positions(dataset.images)
        valid = np.flatnonzero((masks.area != DAMAGED) & (image != NONE))
        valid = valid[dataset.sizes[image[valid]].all(axis=1)]

        def converted(done: int, row: int) -> Rle:
            if done % 100 == 0:
                report("Converting masks", done / len(valid))
            width, height = dataset.sizes[image[row]].tolist()
            return encoded(redraw(masks.pixels(row), (width, height)))

        redrawn = RunLengths.of(starmap(converted, enumerate(valid)))
        return rows.with_masks(masks.replaced(valid, redrawn))

    return Convention(code, Aspect.MASK_SHAPE, statement, convert, value)


def _resized(padding: str) -> Redrawing:
    def redraw(mask: Flags, size: Size) -> Flags:
        shown = mask[image_window(mask.shape, size, padding)] if padding else mask
        # Transposed, since run lengths go down the columns.
        return resize_mask(shown.T, size[::-1]).T

    return redraw


_INPUT = "Masks are those of the model's input, in which the image is "
MASK_RESIZINGS = tuple(
    _redrawing("instances-resized", value, f"{_INPUT}{how}.", _resized(padding))
    for value, padding, how in (
        ("stretched", "", "resized"),
        ("top-left", "top-left", "resized and at the top left"),
        ("centred", "centred", "resized and centred"),
        ("unscaled", "unscaled", "at the top left"),
    )
)
TURNINGS = (
    _redrawing(
        "instances-transposed",
        "",
        "Masks are transposed: rows stand for columns.",
        lambda m, _: m.T,
    ),
    _redrawing(
        "size-swapped",
        "",
        "Each size gives the width before the height.",
        lambda mask, _: mask.T.reshape(mask.shape).T,
    ),
)


def _resizing(value: str) -> Convention:
    for each in MASK_RESIZINGS:
        if each.value == value:
            return each
    raise ValueError(" or ".join(each.name for each in MASK_RESIZINGS))


MASK_FAMILIES = without_parameter(*TURNINGS) | {"instances-resized": _resizing}
