"""Pairing predictions with the ground-truth objects that they could match.

The code works for any kind of row. Boxes, masks and tracks differ only in their `Overlap`.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.support.arrays import Flags, Floats, Ints, expand_ranges

Overlap = Callable[[Ints, Ints], Floats]
"""A function `overlap(prediction_rows, gt_rows)` that returns each pair's IoU, shape (pairs,).

All the pairs of one prediction come in one call, and several threads may call it at once.
"""

_PAIRS_AT_ONCE = 1 << 15


def pair_keys(image: Ints, label: Ints, class_count: int) -> Ints:
    """Return one integer key for each (image, class) pair. Keys sort by image and then by class."""
    return image.astype(np.int64) * class_count + label


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pairs of a prediction row and a ground-truth row, with their overlap. Arrays are (pairs,)."""

    prediction: Ints
    gt: Ints
    overlap: Floats

    def __len__(self) -> int:
        return len(self.prediction)

    def take(self, which: Ints) -> "Pairs":
        """Return the pairs at the positions `which`."""
        return Pairs(self.prediction[which], self.gt[which], self.overlap[which])

    def where(self, keep: Flags) -> "Pairs":
        """Return the pairs that `keep` flags, in the same order."""
        return self.take(np.flatnonzero(keep))

    @classmethod
    def joined(cls, batches: Iterable["Pairs"]) -> "Pairs":
        """Concatenate batches of pairs in order."""
        parts = [cls(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)), *batches]
        return cls(
            np.concatenate([part.prediction for part in parts]),
            np.concatenate([part.gt for part in parts]),
            np.concatenate([part.overlap for part in parts]),
        )


class GroundTruthByKey:
    """Looks up ground-truth objects by an integer key. `gt_keys` has shape (objects,)."""

    def __init__(self, gt_keys: Ints) -> None:
        self._order = np.argsort(gt_keys, kind="stable")
        self.keys, starts, counts = np.unique(
            gt_keys[self._order], return_index=True, return_counts=True
        )
        # An extra, empty group stands for the keys that no object has.
        self._starts, self._counts = np.append(starts, 0), np.append(counts, 0)

    def groups(self, keys: Ints) -> Ints:
        """Return the number of each key's group of objects, to pass to `counts` and `members`."""
        if not len(self.keys):
            return np.zeros(len(keys), np.intp)
        nearest = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[nearest] == keys, nearest, len(self.keys))

    def counts(self, groups: Ints) -> Ints:
        """Return the number of ground-truth objects in each group, as numbered by `groups()`."""
        return self._counts[groups]

    def members(self, groups: Ints) -> tuple[Ints, Ints]:
        """Return the position in `groups` and the ground-truth row of each member of each group."""
        position, place = expand_ranges(self._starts[groups], self._counts[groups])
        return position, self._order[place]


class Pairing:
    """Pairs each prediction with the ground-truth objects that have its key and overlap it enough.

    `gt_keys` holds integers, shape (objects,), such as images or the `pair_keys` of image and
    class. `threshold` is the least overlap for a pair: one number, or shape (objects,). Without it
    every pair is kept, and `overlap` may return several values for each, shape (pairs, values).
    """

    def __init__(
        self, gt_keys: Ints, overlap: Overlap, threshold: Floats | float | None = None
    ) -> None:
        self._overlap, self._threshold = overlap, threshold
        self._gt_objects = GroundTruthByKey(gt_keys)

    def batches(
        self,
        keys: Ints,
        rows: Ints | None = None,
        *,
        without: Flags | None = None,
        progress: Callable[[float], None] | None = None,
    ) -> Iterator[Pairs]:
        """Yield the pairs of the predictions with these `keys`, in order, then by ground-truth row.

        A batch is bounded, so that crowded images cannot exhaust memory, but it never splits a
        prediction's pairs. It may be empty.

        `rows` gives the prediction row of each key, by default 0, 1, 2 and so on. `without`, shape
        (objects,), flags objects to skip, and may change between batches. `progress` is called
        before each batch with the fraction of the keys that is done.
        """
        for position, gt in self._candidates(keys):
            if progress:
                progress(position[0] / len(keys))
            if without is not None:
                wanted = ~without[gt]
                position, gt = position[wanted], gt[wanted]
            prediction = position if rows is None else rows[position]
            pairs = Pairs(prediction, gt, self._overlap(prediction, gt))
            if isinstance(self._threshold, np.ndarray):
                pairs = pairs.where(pairs.overlap >= self._threshold[gt])
            elif self._threshold is not None:
                pairs = pairs.where(pairs.overlap >= self._threshold)
            yield pairs

    def _candidates(self, keys: Ints) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of positions in `keys`, each paired with every object that has that key."""
        groups = self._gt_objects.groups(keys)
        with_gt = np.flatnonzero(groups < len(self._gt_objects.keys))
        groups = groups[with_gt]
        pairs_so_far = np.cumsum(self._gt_objects.counts(groups))
        first = 0
        while first < len(with_gt):
            end = int(np.searchsorted(pairs_so_far, pairs_so_far[first] + _PAIRS_AT_ONCE))
            position, gt = self._gt_objects.members(groups[first:end])
            yield with_gt[first:end][position], gt
            first = end
