"""Validating predicted instance masks."""

import numpy as np

from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, Flags, Ints, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.validation.findings import Finding, RowFlagger

_ENOUGH_MASKS = 10


def has_other_size(masks: RunLengths, image: Ints, dataset: Dataset) -> Flags:
    """(masks,): which differ from their image, where that is listed and its size is known."""
    width, height = (side.take(image) for side in dataset.sizes.T)
    return (image != NONE) & (width > 0) & ((masks.width != width) | (masks.height != height))


def check_masks(masks: RunLengths, image: Ints, dataset: Dataset, flagger: RowFlagger) -> Flags:
    """(rows,): which masks can be scored."""
    is_damaged = masks.area == DAMAGED
    if is_damaged.any():
        is_printed = masks.rles([is_damaged.argmax()])[0]["counts"].startswith(b"b'")
        hint = when(is_printed, " The first begins with b', as str() writes bytes.")
        message = "(has|have) a segmentation that is no mask, or whose runs do not fill its size."
        flagger.flag("run-lengths", is_damaged, message + hint)
    misfit = has_other_size(masks, image, dataset) & ~is_damaged
    if misfit.any():
        row = misfit.argmax()
        found, wanted = (masks.width[row], masks.height[row]), dataset.sizes[image[row]]
        sizes = "{} x {} for {} x {}".format(*found, *wanted)
        message = f"(has|have) a mask that is not of its image's size, such as {sizes}."
        flagger.flag("instance-size", misfit, message)
    size = masks.height.astype(np.int64) * masks.width
    # Run lengths begin with background, so a first run of 0 means that the corner is set.
    has_corner = masks.text.take(masks.start, mode="clip") == ord("0") if len(masks.text) else False
    for is_broken, least, what in (
        (masks.area == 0, 0.5, "have no pixel"),
        ((masks.area == size) & (len(masks) > 2), 0.5, "fill their image"),
        (
            has_corner & (masks.area > 0.7 * size) & (len(masks) >= _ENOUGH_MASKS),
            0.8,
            "look inverted",
        ),
    ):
        if share(is_broken) > (least if len(masks) >= _ENOUGH_MASKS else 0.99):
            message = f"Of the masks {share(is_broken):.0%} {what}, so they outline no object."
            flagger.findings.append(Finding("ruined-masks", message, int(is_broken.sum())))
            break
    return ~is_damaged & ~misfit
