"""The conventions that masks may follow: classes from 0, another size, orientation or padding."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_mapping import class_mappings
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family, families_of
from ilsvrc_core.files.images import Size, image_window
from ilsvrc_core.files.masks import VALUE_COUNT
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.tasks.segmentation.reading import recounted
from ilsvrc_core.tasks.segmentation.rows import Adjustment, Masks


def relabelled(masks: Masks, mapped: Callable[[Array], Array], _: Dataset) -> Masks:
    """Return the masks after `mapped` was applied to the value of each pixel."""
    return masks.relabelled(np.minimum(mapped(np.arange(VALUE_COUNT)), VALUE_COUNT - 1))


MASKS_FROM_ZERO = Convention(
    "masks-from-zero",
    Aspect.LABEL,
    "The masks number classes from 0, but the ground truth numbers them from 1.",
    lambda masks, dataset: relabelled(masks, lambda values: values + 1, dataset),
)
MASKS_RESIZED = Convention(
    "mask-size",
    Aspect.SCALE,
    "Masks do not have the same size as their images.",
    lambda masks, _: replace(masks, has_wrong_size=np.zeros_like(masks.has_wrong_size)),
)


def _cropping(padding: str) -> Adjustment:
    def crop(mask: Array, size: Size) -> Array:
        return mask[image_window(mask.shape, size, padding)]

    return crop


def _rotating(quarters: int) -> Adjustment:
    return lambda mask, _: np.rot90(mask, quarters)


def _reshaped(mask: Array, _: Size) -> Array:
    return mask.reshape(mask.shape[::-1])


def _adjusting(code: str, value: str, statement: str, adjust: Adjustment) -> Convention:
    def convert(masks: Masks, dataset: Dataset) -> Masks:
        return recounted(masks, adjust, dataset, with_boundaries=masks.boundary_counts is not None)

    return Convention(code, Aspect.IMAGE, statement, convert, value)


_PADDED = "Masks include the padding of the model's input. The image "
ADJUSTMENTS: dict[Convention, Adjustment] = {
    _adjusting(*each): each[-1]
    for each in (
        (
            "masks-transposed",
            "",
            "Masks are transposed: rows and columns are swapped.",
            lambda m, _: m.T,
        ),
        (
            "masks-flipped",
            "left-right",
            "Masks are mirrored, left to right.",
            lambda m, _: m[:, ::-1],
        ),
        ("masks-reshaped", "", "Masks were reshaped with height and width swapped.", _reshaped),
        ("masks-flipped", "up-down", "Masks are mirrored, top to bottom.", lambda m, _: m[::-1]),
        ("masks-rotated", "90", "Masks are rotated 90 degrees clockwise.", _rotating(1)),
        ("masks-rotated", "180", "Masks are rotated 180 degrees.", _rotating(2)),
        ("masks-rotated", "270", "Masks are rotated 90 degrees anticlockwise.", _rotating(3)),
        (
            "masks-padded",
            "top-left",
            f"{_PADDED}is resized and at the top left.",
            _cropping("top-left"),
        ),
        ("masks-padded", "centred", f"{_PADDED}is resized and centred.", _cropping("centred")),
        ("masks-padded", "unscaled", f"{_PADDED}is at the top left.", _cropping("unscaled")),
    )
}
"""Maps each convention about mask geometry to the function that undoes it for one mask."""


MASK_FAMILIES: dict[str, Family] = {
    **families_of(MASKS_FROM_ZERO, MASKS_RESIZED, *ADJUSTMENTS),
    "class-mapping": class_mappings(relabelled),
}
