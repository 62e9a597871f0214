"""Deciding whether 255 in ground-truth masks is the foreground of binary masks."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.mask_coding import MOST_CLASSES
from ilsvrc_core.files.masks import MID_GREY, WHITE
from ilsvrc_core.formats.mask_folders.survey import Survey
from ilsvrc_core.support.errors import InspectorError

_NOISE = 16
"""The most by which compression moves a black or a white pixel."""
_NEARLY_WHITE = range(WHITE - _NOISE, WHITE)
_LEAST_INNER_SHARE = 0.1
"""A class forms regions, so some of its pixels are inside one. Smoothing only leaves thin lines."""
_FEWEST_SMOOTHED_GREYS = 3
_MOST_GREY_CLASSES = 32


class Binary(NamedTuple):
    """Whether masks are binary, with white as the foreground."""

    is_binary: bool = False
    smoothing: str = ""
    """A message on the stray greys, if the masks have any and so must be thresholded."""


def binary_reading(found: Survey, ignored: Collection[int], *, scores_white: bool) -> Binary:
    """Say whether the masks are binary. Raise InspectorError if their values cannot be trusted.

    `ignored` has the values that the user ignores, and `scores_white` is `--ignore none`.
    """
    may_be_binary = not found.colours and WHITE not in ignored and found.values[-1:] == [WHITE]
    greys = [each for each in found.values if each not in (0, WHITE)]
    if may_be_binary and not greys:
        return Binary(is_binary=True)
    greys = [each for each in greys if each not in ignored]
    if may_be_binary and greys and _are_smoothed(greys, found):
        share = found.pixels[greys].sum() / found.pixels.sum()
        message = (
            f"The masks are black and white, but {share:.2%} of their pixels are grey, such as "
            f"{greys[-1]} in {found.file_with[greys[-1]].name}. Values from {MID_GREY} are read "
            "as the foreground. If the greys are classes, list them with --classes."
        )
        return Binary(is_binary=True, smoothing=message)
    _refuse_smoothed_classes(found, ignored)
    if may_be_binary and greys == [1] and not found.has_one_beside_white:
        if scores_white:
            return Binary(is_binary=True)
        raise InspectorError(
            f"The ground-truth mask {found.file_with[WHITE]} has the value 255, and "
            f"{found.file_with[1].name} has 1, but no mask has both. If both are the foreground, "
            "use --ignore none. If 255 marks unlabelled pixels, use --ignore 255."
        )
    if may_be_binary and greys and not scores_white and _may_be_strays(greys, found):
        raise InspectorError(
            f"The ground-truth mask {found.file_with[greys[-1]]} has the value {greys[-1]}, which "
            "occurs only in thin lines or specks, so the masks may be black and white with stray "
            "greys. If so, threshold them. If the greys are classes, use --ignore 255 where 255 "
            "marks unlabelled pixels, or --ignore none where it is a class too."
        )
    return Binary()


def _forms_regions(value: int, found: Survey) -> bool:
    return bool(found.inner_pixels[value] >= _LEAST_INNER_SHARE * found.pixels[value])


def _are_smoothed(greys: list[int], found: Survey) -> bool:
    """Whether these values are what compression or interpolation makes of black and white."""
    if any(_forms_regions(each, found) for each in greys if each not in _NEARLY_WHITE):
        return False
    in_between = found.pixels[_NOISE + 1 : _NEARLY_WHITE.start].sum()
    is_gradual = len(greys) >= _FEWEST_SMOOTHED_GREYS and greys[-1] >= MID_GREY
    return (is_gradual or greys[-1] in _NEARLY_WHITE) and 2 * in_between < found.pixels.sum()


def _may_be_strays(greys: list[int], found: Survey) -> bool:
    """Whether these values are thin and rare beside the white regions. A class can be so too."""
    is_rare = found.pixels[greys].sum() < found.pixels[WHITE] and _forms_regions(WHITE, found)
    return is_rare and not any(_forms_regions(each, found) for each in greys)


def _refuse_smoothed_classes(found: Survey, ignored: Collection[int]) -> None:
    """Raise InspectorError for smoothed masks of several classes, which no threshold repairs."""
    if found.most_varied is None:
        return
    file, distinct = found.most_varied
    nearly_white = np.isin(distinct & WHITE, _NEARLY_WHITE).sum()
    is_blurred = len(distinct) > _MOST_GREY_CLASSES and nearly_white >= _FEWEST_SMOOTHED_GREYS
    specks = [e for e in _NEARLY_WHITE if e not in ignored and not _forms_regions(e, found)]
    if is_blurred or len(distinct) > MOST_CLASSES:
        seen = f"{file} has {len(distinct):,} different values"
    elif specks and found.pixels[WHITE]:
        seen = f"{found.file_with[specks[-1]]} has specks of the value {specks[-1]}"
    else:
        return
    raise InspectorError(
        f"The ground-truth mask {seen}, so its edges were probably smoothed. Resize masks by "
        "nearest neighbour, and never save them as JPEG. If the values are all classes, list "
        "them with --classes."
    )
