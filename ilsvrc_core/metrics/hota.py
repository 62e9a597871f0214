"""The sums behind HOTA (Luiten et al., 2021), as TrackEval computes them."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.frame_pairs import EPSILON, FramePairs
from ilsvrc_core.metrics.pairing import Pairs, pair_keys
from ilsvrc_core.support.arrays import Array, Floats, Ints, renumber

ALPHAS = 0.05 + 0.05 * np.arange(19)
"""The IoU thresholds over which HOTA is averaged."""


class HotaSums(NamedTuple):
    """Sums over the true positives of each sequence, as (sequences, alphas)."""

    matches: Floats
    association: Floats
    """The sum of each match's association score, which is the IoU of its two tracks in time."""
    overlap: Floats


def hota_matches(frames: FramePairs) -> Pairs:
    """Assign each frame once, by IoU times how well two tracks align, and return the matches."""
    gt, predicted, pairs = frames.gt, frames.predicted, frames.pairs
    overlap, track_pair = pairs.overlap, renumber(frames.track_keys(pairs))
    # These describe each pair of tracks that ever overlap.
    lengths = np.zeros(track_pair.max(initial=-1) + 1, np.int64)
    lengths[track_pair] = (
        gt.track_lengths[gt.track[pairs.gt]]
        + predicted.track_lengths[predicted.track[pairs.prediction]]
    )
    around = sum(np.bincount(side, overlap)[side] for side in (pairs.gt, pairs.prediction))
    together = np.bincount(track_pair, overlap / (around - overlap))
    alignment = together / (lengths - together)
    return pairs.where(frames.assign(pairs, alignment[track_pair] * overlap))


def hota_sums(frames: FramePairs, pairs: Pairs, sequence_count: int) -> HotaSums:
    """Sum `pairs`, the result of `hota_matches`, over each sequence."""
    gt, predicted, reached = frames.gt, frames.predicted, alphas_reached(pairs.overlap)
    tracks = gt.track[pairs.gt], predicted.track[pairs.prediction]
    track_pair, matches, scores = association_by_alpha(
        *tracks, reached, gt.track_lengths, predicted.track_lengths
    )
    sequence, of_track_pair = gt.sequence[pairs.gt], np.zeros(len(matches), np.intp)
    of_track_pair[track_pair] = sequence
    association = np.zeros((sequence_count, len(ALPHAS)))
    np.add.at(association, of_track_pair, matches * scores)
    return HotaSums(
        _by_alpha(sequence, sequence_count, reached),
        association,
        _by_alpha(sequence, sequence_count, reached, pairs.overlap),
    )


def alphas_reached(overlap: Floats) -> Ints:
    """Return the number of ALPHAS that each IoU reaches."""
    return np.searchsorted(ALPHAS - EPSILON, overlap, "right")


def association_by_alpha(
    gt_track: Ints, track: Ints, reached: Ints, gt_lengths: Ints, lengths: Ints
) -> tuple[Ints, Array, Floats]:
    """Return each match's pair of tracks, and each pair's matches and association score.

    The first three parameters are (matches,), and the others count the boxes of each track. The
    matches and scores are (pairs of tracks, alphas).
    """
    track_pair = renumber(pair_keys(gt_track, track, len(lengths)))
    both = np.zeros(track_pair.max(initial=-1) + 1, np.int64)
    both[track_pair] = gt_lengths[gt_track] + lengths[track]
    matches = _by_alpha(track_pair, len(both), reached)
    return track_pair, matches, matches / (both[:, None] - matches)


def _by_alpha(group: Ints, group_count: int, reached: Ints, values: Floats | None = None) -> Array:
    """Count the matches, or sum their `values`, as (groups, alphas).

    `reached` is (matches,): the number of alphas that each match's IoU reaches.
    """
    width = len(ALPHAS) + 1
    table = np.bincount(group * width + reached, values, group_count * width).reshape(-1, width)
    return np.cumsum(table[:, :0:-1], axis=1)[:, ::-1]
