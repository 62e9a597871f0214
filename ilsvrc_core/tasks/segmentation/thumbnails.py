"""Comparing thumbnails of predicted masks with the ground truth, also after a shift or scale."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.parameters import MOSTLY
from ilsvrc_core.diagnosis.selector import Agreement
from ilsvrc_core.diagnosis.statistics import scrambled
from ilsvrc_core.files.images import resize_mask
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, ratio, take_or
from ilsvrc_core.support.lazy import lazy

_SIDE = 64
"""The side of a thumbnail. Its pixels are a sample of the mask's, and show a shift of about 2%."""
TRIALS_PER_MASK = _SIDE
"""Two readings of a mask share the model's errors, so each pixel helps to tell them apart."""


def thumbnails(masks: list[Array]) -> Array:
    """Resize masks of any sizes to one array of shape (masks, side, side)."""
    return np.array([resize_mask(each, (_SIDE, _SIDE)) for each in masks])


class Window(NamedTuple):
    """The part of each image that its mask shows, in shares of the image's width and height."""

    start: Floats
    """(masks, 2) or (2,): the left and top edges. They are negative outside the image."""
    size: Floats
    is_centre_crop: bool = False

    @classmethod
    def centre_crop(cls, sizes: Ints, kept: float) -> "Window":
        """Return central squares of `kept` times the shorter side. `sizes` is (masks, 2)."""
        size = kept * sizes.min(axis=1, keepdims=True) / sizes
        return cls((1 - size) / 2, size, is_centre_crop=True)

    def lines(self) -> Ints:
        """Return (..., side): the mask's column or row for each of the image's, or else NONE."""
        place = ((np.arange(_SIDE) + 0.5) / _SIDE - self.start[..., None]) / self.size[..., None]
        return np.where((place >= 0) & (place < 1), place * _SIDE, NONE).astype(np.intp)

    def placed(self, predicted: Array) -> Array:
        """Move thumbnails into the window. The pixels outside it keep their values."""
        x, y = np.broadcast_to(self.lines(), (len(predicted), 2, _SIDE)).swapaxes(0, 1)
        x, y = x[:, None], y[..., None]
        moved = predicted[np.arange(len(predicted))[:, None, None], y, x]
        return np.where((x == NONE) | (y == NONE), predicted, moved)


WHOLE_IMAGE = Window(np.zeros(2), np.ones(2))


class GroundTruthThumbnails:
    """The ground truth of the sampled masks, given as class positions or NONE.

    Predictions are class ids, of the shape (masks, side, side).
    """

    def __init__(self, masks: list[Array], dataset: Dataset) -> None:
        gt = thumbnails(masks)
        # No predicted value equals NONE, so an ignored pixel is never correct.
        self._gt = take_or(dataset.classes.ids, gt, NONE).astype(np.int32)
        self._labelled = np.count_nonzero(self._gt != NONE, axis=(1, 2))
        self._class_count = len(dataset.classes)
        self._are_alike = (
            self._accuracy_elsewhere(np.where(gt == NONE, NONE - 1, self._gt)) > MOSTLY
        )
        self.runs = _SIDE + np.count_nonzero(np.diff(gt)) / len(gt)
        """The mean number of runs of one class along the rows of a thumbnail."""

    def agreement(self, predicted: Array) -> Agreement:
        """Return the pixel accuracy of each mask. Chance is that on the other sampled images."""
        # Where the images are alike, as in a video, a valid mask fits the others too. There,
        # chance is the accuracy of the same pixels at other places.
        if self._are_alike:
            moved = predicted.reshape(-1)[self._other_places].reshape(predicted.shape)
            chance = self._correct(moved).sum() / max(self._labelled.sum(), 1)
        else:
            chance = self._accuracy_elsewhere(predicted)
        accuracies = ratio(self._correct(predicted), self._labelled)
        return Agreement(
            accuracies, max(chance, 1 / self._class_count), trials_per_unit=TRIALS_PER_MASK
        )

    def _correct(self, predicted: Array) -> Ints:
        return np.count_nonzero(predicted == self._gt, axis=(1, 2))

    def _accuracy_elsewhere(self, predicted: Array) -> float:
        """Return the pixel accuracy of each mask against the ground truth of all the others."""
        on_all = sum(np.count_nonzero(each == self._gt) for each in predicted)
        pixels = self._labelled.sum() * (len(predicted) - 1)
        return float((on_all - self._correct(predicted).sum()) / max(pixels, 1))

    @lazy
    def _other_places(self) -> Ints:
        return scrambled(self._gt.size)

    def best_window(self, predicted: Array, is_training: Flags) -> Window:
        """Fit one window to the flagged masks, for x and for y separately."""
        # Each edge of the window may lie up to half of the image away from the image's edge.
        shifts = np.linspace(-0.5, 0.5, _SIDE // 2, endpoint=False)
        start, end = (each.ravel() for each in np.meshgrid(shifts, 1 - shifts))
        start, size = start[end > start], (end - start)[end > start]
        own = np.arange(_SIDE)
        lines = Window(start, size).lines()
        lines = np.where(lines == NONE, own, lines)
        best = []
        for axis in (2, 1):
            gt, said = (np.moveaxis(e[is_training], axis, 0) for e in (self._gt, predicted))
            gt, said = (np.ascontiguousarray(each, np.int16) for each in (gt, said))
            # The pixels that agree, for each line of the ground truth and each predicted line.
            equal = np.array([[np.count_nonzero(e) for e in line == said] for line in gt])
            best.append(equal[own, lines].sum(axis=1).argmax())
        return Window(start[best], size[best])
