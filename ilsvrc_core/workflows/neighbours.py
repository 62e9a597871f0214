"""Exact nearest neighbours among a team's own image features."""

from enum import Enum
from pathlib import Path

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.files.features import read_features
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import report

# Above the rounding error of a float32 dot product of unit vectors.
_ROUNDING = 1e-4


class Distance(Enum):
    """How features are compared. Euclidean ones are between unit vectors. Values are titles."""

    RAW = "Euclidean, raw"
    RELU = "Euclidean, ReLU"
    SIGNS = "Hamming, signs"


class Neighbours:
    """Searches `values` of shape (rows, dimensions). `images` is (rows,): each row's image."""

    def __init__(self, images: Ints, values: Array) -> None:
        self.images = images
        report("Preparing features")
        self._matrices = {Distance.RAW: values, Distance.RELU: np.maximum(values, 0)}
        self._norms = {
            distance: np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
            for distance, matrix in self._matrices.items()
        }
        self._signs = np.packbits(values > 0, axis=1)

    @classmethod
    def load(cls, path: Path, images: ImageList) -> "Neighbours":
        """Read a file of features, and join its rows to the images by name or else by order."""
        ids, values = read_features(path)
        if ids is None:
            if len(values) != len(images):
                raise InspectorError(
                    f"{path} has {len(values):,} rows, but needs one for each of the "
                    f"{len(images):,} listed images, in order."
                )
            return cls(np.arange(len(images)), values)
        keys = (key_of(id_, max(images.key_depths, default=1)) for id_ in ids)
        positions = np.array([images.position_of_key.get(key, NONE) for key in keys])
        listed = positions != NONE
        if not listed.any():
            raise InspectorError(
                f"{path} names none of the listed images: its first is {ids[0][:60]}."
            )
        return cls(positions[listed], values if listed.all() else values[listed])

    def nearest(self, image: int, distance: Distance, count: int = 24) -> tuple[Ints, Floats]:
        """Up to `count` other images and their distances, rising; empty if it has no features."""
        own = np.flatnonzero(self.images == image)
        rows = np.flatnonzero(self.images != image)
        if not len(own) or not len(rows):
            return rows[:0], np.empty(0)
        if distance is Distance.SIGNS:
            distances = np.bitwise_count(self._signs ^ self._signs[own[0]]).sum(axis=1)[rows]
        else:
            matrix, norms = self._matrices[distance], self._norms[distance]
            scale = 1 / np.where(norms > 0, norms, 1)
            unit = matrix[own[0]] * scale[own[0]]
            # One fast pass in float32 finds the few that could be nearest. Those are then exact.
            # It is the squared distance less a constant: |a|² - 2 a·b, where |a| is 1 or 0.
            cosine = (matrix @ unit.astype(np.float32)) * scale
            rough = (np.where(norms > 0, 1, 0) - 2 * cosine)[rows]
            last = min(count, len(rows)) - 1
            rows = rows[rough <= np.partition(rough, last)[last] + _ROUNDING]
            parts = np.array_split(rows, len(rows) // 1000 + 1)
            distances = np.hstack(
                [np.linalg.norm(matrix[p] * scale[p, None] - unit, axis=1) for p in parts]
            )
        order = np.argsort(distances, kind="stable")[:count]
        return self.images[rows[order]], distances[order].astype(np.float64)
