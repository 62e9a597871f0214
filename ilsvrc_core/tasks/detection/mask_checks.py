"""Validating predicted instance masks."""

import numpy as np

from ilsvrc_core.data.run_lengths import DAMAGED, RunLengths
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, Flags, Ints, share
from ilsvrc_core.support.wording import when
from ilsvrc_core.validation.findings import Finding, RowFlagger

_ENOUGH_MASKS = 10


def has_other_size(masks: RunLengths, image: Ints, dataset: Dataset) -> Flags:
    """Flag the masks whose size differs from their image's, where the image's size is known."""
    width, height = (side.take(image) for side in dataset.sizes.T)
    return (image != NONE) & (width > 0) & ((masks.width != width) | (masks.height != height))


def check_masks(masks: RunLengths, image: Ints, dataset: Dataset, flagger: RowFlagger) -> Flags:
    """Report invalid and broken masks, and return (rows,): whether each can be scored."""
    is_damaged = masks.area == DAMAGED
    if is_damaged.any():
        is_printed = masks.rles([is_damaged.argmax()])[0]["counts"].startswith(b"b'")
        hint = when(
            is_printed, " The first begins with b', which happens when str() is called on bytes."
        )
        message = (
            "(has|have) a segmentation that is not a mask, or whose run lengths do not add up to "
            "its size."
        )
        flagger.flag("run-lengths", is_damaged, message + hint)
    is_wrong_size = has_other_size(masks, image, dataset) & ~is_damaged
    if is_wrong_size.any():
        row = is_wrong_size.argmax()
        found, wanted = (masks.width[row], masks.height[row]), dataset.sizes[image[row]]
        sizes = "{} x {} instead of {} x {}".format(*found, *wanted)
        message = f"(has|have) a mask whose size differs from its image's, such as {sizes}."
        flagger.flag("instance-size", is_wrong_size, message)
    size = masks.height.astype(np.int64) * masks.width
    # Run lengths begin with background, so a first run of 0 means that the corner is set.
    has_corner = masks.text.take(masks.start, mode="clip") == ord("0") if len(masks.text) else False
    for is_broken, min_share, what in (
        (masks.area == 0, 0.5, "are empty"),
        ((masks.area == size) & (len(masks) > 2), 0.5, "fill their whole image"),
        (
            has_corner & (masks.area > 0.7 * size) & (len(masks) >= _ENOUGH_MASKS),
            0.8,
            "look inverted",
        ),
    ):
        if share(is_broken) > (min_share if len(masks) >= _ENOUGH_MASKS else 0.99):
            message = f"{share(is_broken):.0%} of the masks {what}, so they do not outline objects."
            flagger.findings.append(Finding("ruined-masks", message, int(is_broken.sum())))
            break
    return ~is_damaged & ~is_wrong_size
