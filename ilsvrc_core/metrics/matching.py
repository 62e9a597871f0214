"""Greedy matching: from the most confident down, each prediction takes the best free object."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.pairing import Overlap, Pairing, Pairs, pair_keys
from ilsvrc_core.metrics.precision import ranked_rows
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Flags,
    Floats,
    Ints,
    first_of_runs,
    is_alone,
    stable_order,
)
from ilsvrc_core.support.parallel import in_parts, thread_map
from ilsvrc_core.support.progress import report

_STAGE = "Matching boxes"
_CANDIDATES_AT_ONCE = 1 << 15
_MOST_KEY_BITS = 24

Ties = Literal["first", "last"]


class GreedyMatcher:
    """One greedy matching against `gt_count` ground-truth objects. It remembers which are taken.

    Each prediction matches the free object that it overlaps most. The options differ by protocol:

    - `ties`: whether the first or the last object wins among equal overlaps. ILSVRC takes the
      first, and COCO the last.
    - `ignored`, shape (objects,): these are matched only by a prediction that has no other match.
    - `reusable`, shape (objects,): these can be matched many times, as crowds can.
    - `tries_next_best`: if False, as in Pascal VOC, a prediction whose best object is taken
      matches nothing.
    """

    def __init__(
        self,
        gt_count: int,
        *,
        ties: Ties = "first",
        ignored: Flags | None = None,
        reusable: Flags | None = None,
        tries_next_best: bool = True,
    ) -> None:
        self._ties, self._ignored, self._reusable = ties, ignored, reusable
        self._tries_next_best = tries_next_best
        self._taken = np.zeros(gt_count, bool)

    def match(
        self,
        pairing: Pairing,
        keys: Ints,
        rows: Ints,
        progress: Callable[[float], None] | None = None,
    ) -> Pairs:
        """Pair and match predictions in bounded memory. Return the matches in the order of `rows`.

        `rows` are the predictions, and `keys` holds the pairing key of each. Among those with one
        key, the most confident must come first.
        """
        skipped = self._taken if self._tries_next_best else None
        batches = pairing.batches(keys, rows, without=skipped, progress=progress)
        return Pairs.joined(self.assign(pairs) for pairs in batches if len(pairs))

    def assign(self, pairs: Pairs) -> Pairs:
        """Match greedily among `pairs`, and return the matched pairs in their original order.

        A prediction's pairs must lie together, sorted by ground-truth row, and after those of its
        more confident rivals. With `tries_next_best`, none of their objects may be taken yet.
        """
        undecided = self._in_order_of_preference(pairs)
        prediction, gt = pairs.prediction, pairs.gt[undecided]
        if not self._tries_next_best:
            best = np.flatnonzero(first_of_runs(prediction) & ~self._taken[gt])
            undecided, prediction, gt = undecided[best], prediction[best], gt[best]
        is_match = np.zeros(len(pairs), bool)
        first_to_want = np.empty(len(self._taken), np.intp)
        # Instead of one prediction at a time, each round settles all the predictions whose first
        # choice no more confident prediction can still take.
        while len(undecided):
            position = np.arange(len(undecided))
            first_to_want[gt] = len(undecided)
            np.minimum.at(first_to_want, gt, position)
            is_first_choice = first_of_runs(prediction)
            is_settled = is_first_choice & (first_to_want[gt] == position)
            if self._reusable is None:
                self._taken[gt[is_settled]] = True
            else:
                is_reusable = self._reusable[gt]
                self._taken[gt[is_settled & ~is_reusable]] = True
                is_settled |= is_first_choice & is_reusable
            is_match[undecided[is_settled]] = True
            which_prediction = np.cumsum(is_first_choice) - 1
            has_matched = is_settled[is_first_choice][which_prediction]
            left = np.flatnonzero(~has_matched & ~self._taken[gt])
            undecided, prediction, gt = undecided[left], prediction[left], gt[left]
        return pairs.where(is_match)

    def _in_order_of_preference(self, pairs: Pairs) -> Ints:
        """Return positions in `pairs` that keep the predictions' order, each one's best first."""
        order = np.arange(len(pairs))
        # Most predictions have a single pair, and need no sorting.
        with_choice = np.flatnonzero(~is_alone(pairs.prediction))
        rank = np.cumsum(first_of_runs(pairs.prediction[with_choice]))
        # The sort is stable, so the object that enters it first wins a tie.
        direction = 1 if self._ties == "first" else -1
        choices = with_choice[::direction]
        criteria: list[Array] = [-pairs.overlap[choices]]
        if self._ignored is not None:
            criteria.append(self._ignored[pairs.gt[choices]])
        # The last criterion of `lexsort` is the primary sort key.
        order[with_choice] = choices[np.lexsort([*criteria, rank[::direction]])]
        return order


def match_detections(
    detections: Objects,
    gt: Objects,
    threshold: Floats,
    class_count: int,
    overlap: Overlap,
    new_matcher: Callable[[], GreedyMatcher],
) -> Ints:
    """Return the row of the ground-truth object that each detection matches, or NONE.

    A match needs the same image and class. `threshold` is the least IoU for a match with each
    object, shape (objects,). `new_matcher` returns a matcher with the protocol's options. The
    result has shape (detections,). No pairs are kept, so memory stays bounded in crowded images.
    """
    matched_gt = np.full(len(detections), NONE, np.int32)
    if not len(detections) or not len(gt):
        return matched_gt
    pairing = Pairing(pair_keys(gt.image, gt.label, class_count), overlap, threshold)

    def keys_of(rows: Ints) -> Ints:
        return pair_keys(detections.image[rows], detections.label[rows], class_count)

    candidates = rows_with_gt(detections, gt, class_count)
    parts = _split_by_key(candidates, keys_of(candidates))

    def match_part(number: int) -> None:
        rows = ranked_rows(parts[number], detections.confidence, detections.image)
        # Only the order within a key matters, and rising keys are looked up much faster.
        rows = rows[stable_order(keys_of(rows))]
        matches = new_matcher().match(
            pairing, keys_of(rows), rows, lambda _: report(_STAGE, number / len(parts))
        )
        matched_gt[matches.prediction] = matches.gt

    list(thread_map(match_part, range(len(parts))))
    return matched_gt


def rows_with_gt(detections: Objects, gt: Objects, class_count: int) -> Ints:
    """Return the detections whose image has an object of their class. In large files, few do.

    With very many images and classes, some other detections are returned too.
    """
    image_count = int(max(detections.image.max(initial=0), gt.image.max(initial=0))) + 1
    low_bits = (1 << min((image_count * class_count).bit_length(), _MOST_KEY_BITS)) - 1
    has_gt = np.zeros(low_bits + 1, bool)
    has_gt[pair_keys(gt.image, gt.label, class_count) & low_bits] = True

    def flags(part: slice) -> Flags:
        report(_STAGE, 0)
        keys = pair_keys(detections.image[part], detections.label[part], class_count)
        return has_gt.take(keys & low_bits)

    return np.flatnonzero(in_parts(flags, len(detections)))


def _split_by_key(rows: Ints, keys: Ints) -> list[Ints]:
    """Split rows into parts that share no key, so do not compete, and that fit the CPU's cache."""
    part_count = len(rows) // _CANDIDATES_AT_ONCE + 1
    # Narrow keys get NumPy's radix sort.
    part = (keys * part_count // (keys.max(initial=0) + 1)).astype(np.uint16)
    ends = np.cumsum(np.bincount(part))
    return np.split(rows[np.argsort(part, kind="stable")], ends[:-1])
