"""The sums behind HOTA (Luiten et al., 2021), as TrackEval computes them."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.metrics.frame_pairs import EPSILON, FramePairs
from ilsvrc_core.support.arrays import Array, Floats, Ints, renumber

ALPHAS = 0.05 + 0.05 * np.arange(19)
"""The IoU thresholds over which HOTA is averaged."""


class HotaSums(NamedTuple):
    """Sums over the true positives of each sequence, as (sequences, alphas)."""

    matches: Floats
    association: Floats
    """The sum of each match's association score, which is the IoU of its two tracks in time."""
    overlap: Floats


def hota_sums(frames: FramePairs, sequence_count: int) -> HotaSums:
    """Assign each frame once, by IoU times how well two tracks align, and sum the matches."""
    gt, predicted, pairs = frames.gt, frames.predicted, frames.pairs
    overlap, track_pair = pairs.overlap, renumber(frames.track_keys(pairs))
    # These describe each pair of tracks that ever overlap.
    lengths, sequence = np.zeros((2, track_pair.max(initial=-1) + 1), np.int64)
    lengths[track_pair] = (
        gt.track_lengths[gt.track[pairs.gt]]
        + predicted.track_lengths[predicted.track[pairs.prediction]]
    )
    sequence[track_pair] = gt.sequence[pairs.gt]

    around = sum(np.bincount(side, overlap)[side] for side in (pairs.gt, pairs.prediction))
    together = np.bincount(track_pair, overlap / (around - overlap))
    alignment = together / (lengths - together)
    is_match = frames.assign(pairs, alignment[track_pair] * overlap)

    overlap, track_pair = overlap[is_match], track_pair[is_match]
    reached = np.searchsorted(ALPHAS - EPSILON, overlap, "right")
    matched, place = np.unique(track_pair, return_inverse=True)
    matches = _by_alpha(place, len(matched), reached)
    association = np.zeros((sequence_count, len(ALPHAS)))
    np.add.at(association, sequence[matched], matches**2 / (lengths[matched, None] - matches))
    return HotaSums(
        _by_alpha(sequence[track_pair], sequence_count, reached),
        association,
        _by_alpha(sequence[track_pair], sequence_count, reached, overlap),
    )


def _by_alpha(group: Ints, group_count: int, reached: Ints, values: Floats | None = None) -> Array:
    """Count the matches, or sum their `values`, as (groups, alphas).

    `reached` is (matches,): the number of alphas that each match's IoU reaches.
    """
    width = len(ALPHAS) + 1
    table = np.bincount(group * width + reached, values, group_count * width).reshape(-1, width)
    return np.cumsum(table[:, :0:-1], axis=1)[:, ::-1]
