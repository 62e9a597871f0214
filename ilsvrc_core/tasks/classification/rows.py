"""The rows of a classification or localization file."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.predictions.columns import BinaryScore
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

TOP_K = 5
FIELDS_WITH_BOX = 5
"""The number of fields in a localization prediction: label, xmin, ymin, xmax, ymax."""

GT_REF = 0
"""The id of the mark that draws the ground-truth class or the first ground-truth box.

Predictions have the ids 1 to 5, and further ground-truth boxes count on from 6.
"""


@dataclass(frozen=True, eq=False)
class RankedLabels(Columns):
    """Up to five predicted labels for each image, best first."""

    label: Array
    """(rows, 5): class ids as written, or class indices once validated. Padded after `count`."""
    count: Ints
    """(rows,): the number of predicted labels in each row."""
    line: Ints
    boxes: Boxes | None = None
    """The predicted boxes, if any. Each coordinate array is (rows, 5)."""
    confidence: Floats | None = None
    """(rows, 5): each label's probability or other score, or -inf if it has none."""
    outside: Ints | None = None
    """(rows, 5), once validated: the ImageNet index of a label outside the dataset, else NONE."""
    in_order: bool = True
    """Whether each row's image follows from its position in the file, and not from a name."""
    is_numbered: bool = False
    """Whether each row identifies its image by a number."""
    answers: int = 0
    """The highest image index plus 1. For rows in list order, it is the number of lines."""
    first_column: int = 0
    """The column of the top-1 label: 1 after a column of image names, and otherwise 0."""
    has_kaggle_numbers: bool = False
    """Whether the file had line numbers of Kaggle's class list, which were read as class ids."""
    positive: int = 1
    """The position of the positive one of two classes. scikit-learn's is the second."""
    binary_score: BinaryScore | None = None
    """The score that `confidence` was computed from, if the file has one for two classes."""

    @property
    def given(self) -> Flags:
        """(rows, 5): True for a predicted label, False for padding."""
        return np.arange(self.label.shape[1]) < self.count[:, None]

    @property
    def is_known(self) -> Flags:
        """(rows, 5), once validated: whether a label is a class of the dataset or of ImageNet."""
        return (self.label != NONE) | (self.outside is not None and self.outside != NONE)

    def reordered(self, places: Ints) -> Self:
        """Return the rows with their labels reordered by the (rows, 5) indices `places`."""
        moved = np.arange(len(self))[:, None], places
        return replace(
            self,
            label=self.label[moved],
            outside=None if self.outside is None else self.outside[moved],
            boxes=self.boxes and self.boxes.take(moved),
            confidence=None if self.confidence is None else self.confidence[moved],
        )

    def image_positions(self, images: ImageList) -> Ints:
        """Return each unvalidated row's image index, or NONE past the end of the image list."""
        return np.where(self.image < len(images), self.image, NONE)
