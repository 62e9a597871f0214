"""The conventions that predicted instance masks may follow: resized, padded or transposed."""

from collections.abc import Callable
from itertools import starmap

import numpy as np

from ilsvrc_core.data.objects import WrittenBoxes
from ilsvrc_core.data.run_lengths import DAMAGED, Rle, RunLengths, encoded
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Convention, families_of
from ilsvrc_core.files.images import Size, image_window, resize_mask
from ilsvrc_core.support.arrays import NONE, Flags
from ilsvrc_core.support.progress import report

MaskTransform = Callable[[Flags, Size], Flags]
"""A function from a mask as written and its image's (width, height) to the intended mask."""


def _mask_convention(code: str, value: str, statement: str, transform: MaskTransform) -> Convention:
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
            return encoded(transform(masks.pixels(row), (width, height)))

        transformed = RunLengths.of(starmap(converted, enumerate(valid)))
        return rows.with_masks(masks.replaced(valid, transformed))

    return Convention(code, Aspect.MASK_SHAPE, statement, convert, value)


def _resized(padding: str) -> MaskTransform:
    def transform(mask: Flags, size: Size) -> Flags:
        shown = mask[image_window(mask.shape, size, padding)] if padding else mask
        # Transposed, since run lengths go down the columns.
        return resize_mask(shown.T, size[::-1]).T

    return transform


_INPUT = "The masks have the size of the model's input, in which the image is "
MASK_RESIZINGS = tuple(
    _mask_convention("instances-resized", value, f"{_INPUT}{how}.", _resized(padding))
    for value, padding, how in (
        ("stretched", "", "resized"),
        ("top-left", "top-left", "resized and at the top left"),
        ("centred", "centred", "resized and centred"),
        ("unscaled", "unscaled", "at the top left, not resized"),
    )
)
MASK_TRANSPOSITIONS = (
    _mask_convention(
        "instances-transposed",
        "",
        "The masks are transposed: rows and columns are swapped.",
        lambda m, _: m.T,
    ),
    _mask_convention(
        "size-swapped",
        "",
        "Each mask's size gives the width before the height.",
        lambda mask, _: mask.T.reshape(mask.shape).T,
    ),
)


MASK_FAMILIES = families_of(*MASK_TRANSPOSITIONS, *MASK_RESIZINGS)
