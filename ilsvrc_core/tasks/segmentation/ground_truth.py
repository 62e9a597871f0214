"""Reading ground-truth masks as class positions, and the colours in which classes are drawn."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.mask_coding import MaskCoding
from ilsvrc_core.datasets.parts import GT_MASKS, MASK_CODING
from ilsvrc_core.drawing.palette import mask_colours
from ilsvrc_core.files.masks import by_runs
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Array, Ints
from ilsvrc_core.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class GroundTruthMasks:
    """A dataset's masks. The class positions in `unscored` are ignored too."""

    files: FileIndex
    coding: MaskCoding
    unscored: Collection[int] = ()

    @classmethod
    def of(cls, dataset: Dataset, unscored: Collection[int] = ()) -> "GroundTruthMasks":
        """Return a dataset's masks, or raise MissingGroundTruthError."""
        return cls(dataset.load(GT_MASKS), dataset.load(MASK_CODING), unscored)

    def values(self, image: int) -> Array:
        """Read the values in an image's mask, (height, width)."""
        return self.coding.read_gt(self._file(image))

    def classes_of(self, values: Array, image: int) -> Ints:
        """Return the class position of some of an image's `values`, or NONE where it is ignored."""
        return without(self.unscored, self.coding.gt_classes(values, self._file(image)))

    def classes(self, image: int) -> Ints:
        """Read each pixel's class position, (height, width), or NONE where it is ignored."""
        return by_runs(self.values(image), lambda values: self.classes_of(values, image))

    def class_bytes(self, values: Array, image: int) -> Array:
        """Return the class positions of a mask's `values` as uint8, with 255 for NONE."""
        if values.dtype != np.uint8:
            return by_runs(values, lambda each: self.classes_of(each, image).astype(np.uint8))
        import cv2

        # An invalid value is reported by `classes_of`, once the pixels are counted.
        return cv2.LUT(values, self._class_of_byte)

    @lazy
    def _class_of_byte(self) -> Array:
        return without(self.unscored, self.coding.class_of_value[:256]).astype(np.uint8)

    def _file(self, image: int) -> Entry:
        file = self.files.file(image)
        assert file is not None
        return file


def without(unscored: Collection[int], positions: Ints) -> Ints:
    """Return class positions, with NONE in place of those in `unscored`."""
    return np.where(np.isin(positions, list(unscored)), NONE, positions) if unscored else positions


def class_colours(dataset: Dataset) -> Array:
    """Return (classes, 3): the dataset's own RGB colours, or else colours that differ clearly."""
    own = dataset.load(MASK_CODING).class_colours
    return mask_colours()[1 : len(dataset.classes) + 1] if own is None else own
