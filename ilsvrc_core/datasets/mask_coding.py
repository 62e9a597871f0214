"""What the values and colours in a dataset's segmentation masks stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.files.masks import (
    MID_GREY,
    VALUE_COUNT,
    WHITE,
    ColourMaskError,
    ColourTable,
    read_mask,
)
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import listed, when

MOST_CLASSES = 254
"""Masks are drawn with a palette of 256 colours, of which two are not classes."""

_INVALID = -2


@dataclass(frozen=True, eq=False)
class MaskCoding:
    """A mask's value is a class id, or is ignored. Any other value is invalid."""

    classes: Classes
    ignored: tuple[int, ...]
    """The values of the ground-truth pixels that are not scored, in ascending order."""
    ignored_basis: Basis = Basis.FORMAT
    colour_table: ColourTable | None = None
    """Translates masks in colour. It is None where masks must have one channel."""
    class_colours: Array | None = None
    """(classes, 3): the dataset's own RGB colour of each class, if it has any."""
    is_binary: bool = False
    """True if the ground truth has white in place of the value 1."""
    smoothing: str = ""
    """A message on the stray greys in binary ground truth. If it has any, it is thresholded."""
    is_read_by_colour: bool = False
    """True if the ground truth's palettes differ, so that their indices are not classes."""
    is_listed: bool = True
    """False if the classes are made up from the masks, so that a model may know more of them."""
    unseen_ids: tuple[int, ...] = ()
    """The made-up ids that no mask has. They only fill the gaps between the others."""
    categories: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The class ids in each group of classes, if the dataset also scores such groups."""
    advice_on_colours: str = ""
    """A sentence on what to do about ground truth with unknown colours."""
    advice_on_values: str = ""

    @lazy
    def class_of_value(self) -> Ints:
        """(values,): each value's class position, NONE if it is ignored, or less if invalid."""
        table = np.full(VALUE_COUNT, _INVALID, np.int16)
        table[self.classes.ids] = np.arange(len(self.classes))
        table[list(self.ignored)] = NONE
        if self.is_binary:
            table[WHITE] = table[1]
        if self.smoothing:
            greys = np.setdiff1d(np.arange(WHITE), self.ignored)
            table[greys] = np.where(greys < MID_GREY, table[0], table[WHITE])
        return table

    @property
    def ignored_in_words(self) -> str:
        """The ignored values as text, such as "0..6, 9 and 255", or "none"."""
        values = np.array(self.ignored, int)
        runs = np.split(values, np.flatnonzero(np.diff(values) > 1) + 1) if len(values) else []
        parts = [[f"{e[0]}..{e[-1]}"] if len(e) > 2 else list(map(str, e)) for e in runs]
        return listed([each for part in parts for each in part], most=12) or "none"

    def read_gt(self, file: Entry) -> Array:
        """Read the values of a ground-truth mask, (height, width)."""
        try:
            return read_mask(file, self.colour_table, by_colour=self.is_read_by_colour)
        except ColourMaskError as error:
            raise InspectorError(f"{error} {self.advice_on_colours}") from None

    def gt_classes(self, values: Array, file: Entry) -> Ints:
        """Return the class position of each value in a ground-truth mask, or NONE if it is ignored.

        Raises InspectorError, which names `file`, for an invalid value.
        """
        positions = self.class_of_value[values]
        if (positions == _INVALID).any():
            ignored = when(self.ignored, f", and ignores {self.ignored_in_words}")
            raise InspectorError(
                f"The ground-truth mask {file} contains the value "
                f"{values[positions == _INVALID].max()}, but the dataset has classes "
                f"{self.ids_in_words}{ignored}. {self.advice_on_values}".strip()
            )
        return positions

    @property
    def ids_in_words(self) -> str:
        """The class ids as text, such as "0 to 20" or "0, 128 and 255"."""
        ids = self.classes.ids.tolist()
        is_range = len(ids) > 2 and ids[-1] - ids[0] == len(ids) - 1
        return f"{ids[0]} to {ids[-1]}" if is_range else listed(list(map(str, ids)), most=20)
