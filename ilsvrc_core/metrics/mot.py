"""HOTA, CLEAR MOT and IDF1, as TrackEval computes and combines them.

Each sequence gives sums, and every metric is a ratio of such sums. So a metric of one sequence, of
all, or of a resample differs only in which sums are added.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.assignment import greatest_total
from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.frame_pairs import FramePairs
from ilsvrc_core.metrics.hota import hota_sums
from ilsvrc_core.metrics.overlap import DEFAULT_IOU
from ilsvrc_core.metrics.pairing import Pairs
from ilsvrc_core.support.arrays import Array, Floats, Ints, first_of_runs

_MOSTLY_TRACKED, _MOSTLY_LOST = 0.8, 0.2


class MotSums(NamedTuple):
    """The sums behind the metrics. Each is (sequences,), and those of HOTA (sequences, alphas)."""

    gt_boxes: Array
    predicted_boxes: Array
    matches: Array
    overlap: Array
    switches: Array
    fragmentations: Array
    mostly_tracked: Array
    partly_tracked: Array
    mostly_lost: Array
    identity_matches: Array
    hota_matches: Array
    hota_association: Array
    hota_overlap: Array

    @classmethod
    def of(
        cls, frames: FramePairs, clear: ClearMatches, hota: Pairs, sequence_count: int
    ) -> "MotSums":
        """Sum over each sequence. `clear` and `hota` are those metrics' matches of `frames`."""
        gt = frames.gt

        def total(sequence: Ints, values: Array | None = None) -> Array:
            return np.bincount(sequence, values, sequence_count)

        of_match = gt.sequence[clear.pairs.gt]
        of_track = np.zeros(len(gt.track_lengths), np.intp)
        of_track[gt.track] = gt.sequence
        tracks = np.flatnonzero(gt.track_lengths)
        found = np.bincount(gt.track[clear.pairs.gt], minlength=len(of_track))
        tracked, of_track = found[tracks] / gt.track_lengths[tracks], of_track[tracks]
        is_mostly_tracked, is_mostly_lost = tracked > _MOSTLY_TRACKED, tracked < _MOSTLY_LOST
        return cls(
            total(gt.sequence),
            total(frames.predicted.sequence),
            total(of_match),
            total(of_match, clear.pairs.overlap),
            total(of_match[clear.is_switch]),
            total(of_match[clear.is_fragmentation]),
            total(of_track[is_mostly_tracked]),
            total(of_track[~is_mostly_tracked & ~is_mostly_lost]),
            total(of_track[is_mostly_lost]),
            _identity_matches(frames, sequence_count),
            *hota_sums(frames, hota, sequence_count),
        )

    def added(self, draws: Array) -> "MotSums":
        """Return the sums of groups. `draws` is (sequences, groups): how often each one counts."""
        return MotSums(*(draws.T.astype(np.int64) @ each for each in self))

    def combined(self) -> dict[str, float]:
        """Return the metrics of all sequences together. Counts are integers."""
        total = self.added(np.ones((len(self.gt_boxes), 1)))
        return {key: values.item() for key, values in total.metrics().items()}

    def metrics(self) -> dict[str, Array]:
        """Return each metric by its key, as (sequences,)."""
        boxes, found = self.gt_boxes + self.predicted_boxes, self.hota_matches
        false_positives = self.predicted_boxes - self.matches
        detection = _share(found, boxes[:, None] - found)
        association = _share(self.hota_association, found)
        return {
            "hota": np.sqrt(detection * association).mean(axis=1),
            "deta": detection.mean(axis=1),
            "assa": association.mean(axis=1),
            "loca": np.where(found, _share(self.hota_overlap, found), 1).mean(axis=1),
            "mota": _share(self.matches - false_positives - self.switches, self.gt_boxes),
            "motp": _share(self.overlap, self.matches),
            "idf1": _share(2 * self.identity_matches, boxes),
            "false_positives": false_positives,
            "misses": self.gt_boxes - self.matches,
            "switches": self.switches,
            "fragmentations": self.fragmentations,
            "mostly_tracked": self.mostly_tracked,
            "partly_tracked": self.partly_tracked,
            "mostly_lost": self.mostly_lost,
        }


def _share(part: Array, whole: Array) -> Floats:
    """Divide by a count. Like TrackEval, divide by 1 where the count is 0."""
    return part / np.maximum(whole, 1)


def _identity_matches(frames: FramePairs, sequence_count: int) -> Ints:
    """Return IDTP (Ristani et al., 2016): the boxes that match if whole tracks are assigned."""
    pairs = frames.pairs.where(frames.pairs.overlap >= DEFAULT_IOU)
    _, first, counts = np.unique(frames.track_keys(pairs), return_index=True, return_counts=True)
    pairs = pairs.take(first)
    gt_track, track = frames.gt.track[pairs.gt], frames.predicted.track[pairs.prediction]
    sequence, totals = frames.gt.sequence[pairs.gt], np.zeros(sequence_count, np.int64)
    for start, end in pairwise([*np.flatnonzero(first_of_runs(sequence)), len(pairs)]):
        part = slice(start, end)
        totals[sequence[start]] = greatest_total(gt_track[part], track[part], counts[part])
    return totals
