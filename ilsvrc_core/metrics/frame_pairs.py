"""The boxes that overlap in each frame, and their one-to-one assignment, for tracking metrics.

A sequence is the boxes of one class in one video. Tracks and matches never leave their sequence.
"""

from dataclasses import dataclass, replace

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.assignment import dense_solver
from ilsvrc_core.metrics.pairing import Pairs, pair_keys
from ilsvrc_core.support.arrays import (
    Flags,
    Floats,
    Ints,
    batches_by_size,
    expand_ranges,
    first_of_runs,
    renumber,
)
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report

EPSILON = 2.0**-52
"""TrackEval lowers most IoU thresholds by this much, so that an equal IoU passes when rounded."""
STAGE = "Computing tracking metrics"

_PAIRS_AT_ONCE = 1 << 15
_FAR = 1 << 16
_KEPT_PAIR_BONUS = 1000
"""The weight that makes a pair from the previous frame outweigh any gain in IoU."""
_ROUNDS, _CLEAR_MARGIN = 3, 1e-9


@dataclass(frozen=True, eq=False)
class TrackedBoxes(Columns):
    """Boxes in order of sequence and time. `image` numbers the frames of all sequences."""

    row: Ints
    """Each box's row in the objects that it came from. Within a frame, these ascend."""
    sequence: Ints
    """The video's position times the number of classes, plus the class's position."""
    track: Ints
    """Each box's track, numbered over all sequences."""
    edges: Boxes
    """The boxes with x + width as xmax."""

    @classmethod
    def of(
        cls, objects: Objects, video_of: Ints, class_count: int, edges: Boxes | None = None
    ) -> "TrackedBoxes":
        """Arrange objects that have track ids. `video_of` is each frame's video, (images,)."""
        assert objects.track is not None
        sequence = pair_keys(video_of[objects.image], objects.label, class_count)
        frame, ids = pair_keys(sequence, objects.image, len(video_of)), renumber(objects.track)
        track = renumber(pair_keys(sequence, ids, int(ids.max(initial=0)) + 1))
        boxes = cls(frame, np.arange(len(frame)), sequence, track, edges or objects.boxes.grown(1))
        is_sorted = (frame[1:] >= frame[:-1]).all()
        return boxes if is_sorted else boxes.take(np.argsort(frame, kind="stable"))

    @lazy
    def track_lengths(self) -> Ints:
        """(tracks,): the number of boxes in each track, which is 0 if all were removed."""
        return np.bincount(self.track)


@dataclass(frozen=True, eq=False)
class FramePairs:
    """Ground-truth and predicted boxes, with every pair that overlaps in one frame."""

    gt: TrackedBoxes
    predicted: TrackedBoxes
    pairs: Pairs
    """Positions in `predicted` and `gt`, in the order of the predicted boxes."""

    @classmethod
    def of(cls, gt: TrackedBoxes, predicted: TrackedBoxes) -> "FramePairs":
        """Find the pairs whose IoU is above 0."""
        # In a crowd, few boxes share a column of pixels. Sorted from left to right, those that may
        # touch a predicted box form one range.
        order = np.argsort(lefts := _x_keys(gt, gt.edges.xmin), kind="stable")
        reach = np.maximum.accumulate(_x_keys(gt, gt.edges.xmax)[order])
        first = np.searchsorted(reach, _x_keys(predicted, predicted.edges.xmin))
        end = np.searchsorted(lefts[order], _x_keys(predicted, predicted.edges.xmax), "right")
        counts, batches = np.maximum(end - first, 0), []
        for part in batches_by_size(counts, _PAIRS_AT_ONCE):
            report("Matching boxes", part.start / len(counts))
            prediction, place = expand_ranges(first[part], counts[part])
            prediction, box = prediction + part.start, order[place]
            overlap = _iou(gt.edges.take(box), predicted.edges.take(prediction))
            batches.append(Pairs(prediction, box, overlap).where(overlap > 0))
        return cls(gt, predicted, Pairs.joined(batches))

    def among(self, keeps_gt: Flags, keeps_predicted: Flags) -> "FramePairs":
        """Return only the flagged boxes and their pairs. Tracks keep their numbers."""
        pairs = self.pairs.where(keeps_gt[self.pairs.gt] & keeps_predicted[self.pairs.prediction])
        pairs = replace(
            pairs,
            prediction=(np.cumsum(keeps_predicted) - 1)[pairs.prediction],
            gt=(np.cumsum(keeps_gt) - 1)[pairs.gt],
        )
        return FramePairs(self.gt.where(keeps_gt), self.predicted.where(keeps_predicted), pairs)

    def reaching(self, threshold: float) -> Pairs:
        """Return the pairs whose IoU reaches a threshold, allowing for rounding."""
        return self.pairs.where(self.pairs.overlap >= threshold - EPSILON)

    def track_keys(self, pairs: Pairs) -> Ints:
        """Return (pairs,): one number for each combination of two tracks."""
        tracks = self.gt.track[pairs.gt], self.predicted.track[pairs.prediction]
        return pair_keys(*tracks, len(self.predicted.track_lengths))

    def assign(self, pairs: Pairs, weight: Floats, previous: Ints | None = None) -> Flags:
        """Flag the `pairs` that give each frame the greatest total weight, one to one.

        `previous` is (pairs,): the same two tracks' pair in the frame before, or NONE. If it is
        given, two tracks that were assigned to each other there stay together.
        """
        # With equal weights, only a pair without any rival is evident.
        is_evident, undecided = _evident(pairs, weight if previous is None else np.ones(len(pairs)))
        # NONE picks the added element, which stays false.
        is_assigned = np.append(is_evident, False)
        frame = self.gt.image[pairs.gt]
        frames = frame[undecided][first_of_runs(frame[undecided])]
        if not len(frames):
            return is_evident
        (start, count), (top, height), (left, width) = (
            _ranges(each, frames) for each in (frame, self.gt.image, self.predicted.image)
        )
        # As in TrackEval, the solver gets all the boxes of a frame, since their order breaks ties.
        owner, members = expand_ranges(start, count)
        cells = np.empty(len(pairs), np.intp)
        cells[members] = (pairs.gt[members] - top[owner]) * width[owner]
        cells[members] += pairs.prediction[members] - left[owner]
        solve, columns = dense_solver(), (start, start + count, height, width)
        for done, (first, end, *shape) in enumerate(np.column_stack(columns).tolist(), 1):
            if not done % 1024:
                report(STAGE)
            matrix, own, weights = np.zeros(shape), cells[first:end], weight[first:end]
            if previous is not None:
                weights = weights + _KEPT_PAIR_BONUS * is_assigned[previous[first:end]]
            matrix.put(own, weights)
            matrix[solve(matrix, maximize=True)] = 0
            is_assigned[first:end] = matrix.take(own) == 0
        return is_assigned[:-1]


def _x_keys(boxes: TrackedBoxes, x: Floats) -> Ints:
    """Return integers that sort by frame, and then by the column of pixels that `x` is in."""
    return boxes.image * (2 * _FAR) + np.floor(x.clip(1 - _FAR, _FAR - 1)).astype(np.int64)


def _iou(first: Boxes, second: Boxes) -> Floats:
    """Return the IoU of boxes with x + width as xmax, rounded as in TrackEval, or 0."""
    with np.errstate(all="ignore"):
        width = np.minimum(first.xmax, second.xmax) - np.maximum(first.xmin, second.xmin)
        height = np.minimum(first.ymax, second.ymax) - np.maximum(first.ymin, second.ymin)
        area, other_area = ((e.xmax - e.xmin) * (e.ymax - e.ymin) for e in (first, second))
        shared = width * height
        touches = (width > 0) & (height > 0) & (np.minimum(area, other_area) > EPSILON)
        return np.where(touches, shared / (area + other_area - shared), 0.0)


def _ranges(keys: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """Return where each of `wanted` starts in the sorted `keys`, and how often it occurs."""
    start = np.searchsorted(keys, wanted)
    return start, np.searchsorted(keys, wanted, "right") - start


def _evident(pairs: Pairs, weight: Floats) -> tuple[Flags, Ints]:
    """Flag the pairs that every best assignment has, and list those that are still undecided.

    A pair is in every best assignment if it outweighs all that share a box with it. That settles
    most frames at once, so that the solver need not visit them one by one.
    """
    is_evident, undecided = np.zeros(len(pairs), bool), np.arange(len(pairs))
    for _ in range(_ROUNDS):
        sides, own = (pairs.gt[undecided], pairs.prediction[undecided]), weight[undecided]
        rivals = sum(np.bincount(side, own)[side] - own for side in sides)
        wins = own > rivals + _CLEAR_MARGIN
        is_evident[undecided[wins]] = True
        undecided = undecided[sum(np.bincount(side, wins)[side] for side in sides) == 0]
    return is_evident, undecided
