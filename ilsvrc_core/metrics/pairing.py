"""Pairing predictions with the truths that they could match, under any measure of overlap.

Nothing here knows what a row is. Boxes, masks and tracks differ only in their `Overlap`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.support.arrays import Flags, Floats, Ints, expand_ranges

Overlap = Callable[[Ints, Ints], Floats]
"""A measure: `overlap(prediction_rows, gt_rows)` gives each pair's IoU. All are (pairs,).

A prediction's pairs come together in one call, and several threads may call at once.
"""

_PAIRS_AT_ONCE = 1 << 15


def pair_keys(image: Ints, label: Ints, class_count: int) -> Ints:
    """(rows,): one number for each (image, class) pair, which sorts by image and then by class."""
    return image.astype(np.int64) * class_count + label


@dataclass(frozen=True, eq=False)
class Pairs:
    """Rows of predictions and of truths, with their overlap. Each array is (pairs,)."""

    prediction: Ints
    gt: Ints
    overlap: Floats

    def __len__(self) -> int:
        return len(self.prediction)

    def take(self, which: Ints) -> "Pairs":
        """The pairs at these positions."""
        return Pairs(self.prediction[which], self.gt[which], self.overlap[which])

    def where(self, keep: Flags) -> "Pairs":
        """The pairs that `keep` flags, in the same order."""
        return self.take(np.flatnonzero(keep))

    @classmethod
    def joined(cls, batches: Iterator["Pairs"]) -> "Pairs":
        """All the batches as one, in their order."""
        parts = [cls(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0)), *batches]
        return cls(
            np.concatenate([part.prediction for part in parts]),
            np.concatenate([part.gt for part in parts]),
            np.concatenate([part.overlap for part in parts]),
        )


class GroundTruthByKey:
    """Finds the truths that have a key. `gt_keys` is (truths,), of integers."""

    def __init__(self, gt_keys: Ints) -> None:
        self._order = np.argsort(gt_keys, kind="stable")
        self.keys, starts, counts = np.unique(
            gt_keys[self._order], return_index=True, return_counts=True
        )
        # One more group, without truths, takes the keys that no truth has.
        self._starts, self._counts = np.append(starts, 0), np.append(counts, 0)

    def groups(self, keys: Ints) -> Ints:
        """(rows,): each key's group of truths, to be given to `counts` and `members`."""
        if not len(self.keys):
            return np.zeros(len(keys), np.intp)
        nearest = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return np.where(self.keys[nearest] == keys, nearest, len(self.keys))

    def counts(self, groups: Ints) -> Ints:
        """(rows,): how many truths each group has."""
        return self._counts[groups]

    def members(self, groups: Ints) -> tuple[Ints, Ints]:
        """Each position in `groups` with each of that group's truths. Both are (pairs,)."""
        position, place = expand_ranges(self._starts[groups], self._counts[groups])
        return position, self._order[place]


class Pairing:
    """Pairs each prediction with the truths that have its key and that it overlaps enough.

    `gt_keys` is (truths,): integers, such as an image or the `pair_keys` of image and class.
    `threshold` is the least overlap that makes a pair: one for all, or (truths,). Without one,
    every pair is kept, and `overlap` may return several values for each, as (pairs, values).
    """

    def __init__(
        self, gt_keys: Ints, overlap: Overlap, threshold: Floats | float | None = None
    ) -> None:
        self.gt_count = len(gt_keys)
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
        """The pairs of the predictions with these `keys`: in that order, and then by rising truth.

        A batch is bounded, so that crowded images cannot exhaust memory, but it never divides a
        prediction's pairs. It may be empty.

        `rows` says which prediction each key belongs to, if not 0, 1, 2 and so on. `without` is
        (truths,), and flags those not to be measured; it may change between batches. `progress`
        is told the share of the keys that is done, before each batch.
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
        """Batches of positions in `keys`, each with every truth that has that key."""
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
