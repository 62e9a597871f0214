"""Exact nearest-neighbour search among image features that the user supplies."""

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
    """A distance between features. Euclidean ones use L2-normalised vectors. Values are titles."""

    RAW = "Euclidean, raw"
    RELU = "Euclidean, ReLU"
    SIGNS = "Hamming, signs"


class Neighbours:
    """A search index. `values` is (rows, dimensions); `images` is (rows,): each row's image."""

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
                    f"{len(images):,} images of the dataset, in order."
                )
            return cls(np.arange(len(images)), values)
        keys = (key_of(id_, max(images.key_depths, default=1)) for id_ in ids)
        positions = np.array([images.position_of_key.get(key, NONE) for key in keys])
        listed = positions != NONE
        if not listed.any():
            raise InspectorError(
                f"No image name in {path} is in the dataset. Its first name is {ids[0][:60]}."
            )
        return cls(positions[listed], values if listed.all() else values[listed])

    def nearest(self, image: int, distance: Distance, count: int = 24) -> tuple[Ints, Floats]:
        """Return up to `count` other images and their distances, nearest first.

        Both arrays are empty if `image` has no features.
        """
        query_rows = np.flatnonzero(self.images == image)
        rows = np.flatnonzero(self.images != image)
        if not len(query_rows) or not len(rows):
            return rows[:0], np.empty(0)
        if distance is Distance.SIGNS:
            distances = np.bitwise_count(self._signs ^ self._signs[query_rows[0]]).sum(axis=1)[rows]
        else:
            matrix, norms = self._matrices[distance], self._norms[distance]
            scale = 1 / np.where(norms > 0, norms, 1)
            unit = matrix[query_rows[0]] * scale[query_rows[0]]
            # A fast float32 pass finds the candidates, whose distances are then computed exactly.
            # `rough` is the squared distance minus a constant: |a|² - 2 a·b, where |a| is 1 or 0.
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
