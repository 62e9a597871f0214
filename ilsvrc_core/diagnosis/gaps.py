"""Finding blocks and periodic patterns of images without predictions that are not due to chance.

`covered` flags the images that have predictions, and `expected` those for which the model has
something to predict. Both have the shape (images,), in the order of the image list.
"""

import math
from typing import NamedTuple

import numpy as np

from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.diagnosis.parameters import COLLAPSE, CONVINCING, LIKELY, SAMPLE_ROWS, STRAY_SHARE
from ilsvrc_core.diagnosis.statistics import spread_sample
from ilsvrc_core.support.arrays import Flags, Ints, share

MOST_SHARDS = 64
"""The most GPUs among which a list is usually divided."""
_SHORT_PERIODS = (*range(2, MOST_SHARDS + 1), 75, 90, 100, 120)
"""Images that are dealt out to GPUs in turn, and steps of a few seconds at usual frame rates."""
_PERIODS = (*_SHORT_PERIODS, 80, 96, 128, 160, 192, 200, 256, 384, 400, 512, 1024, 2048)
"""The longer periods arise when whole batches are dealt out in turn."""


class Gap(NamedTuple):
    """Images that seem to be lost: one block, or `lost_per_period` of every `period`."""

    is_lost: Flags
    period: int = 0
    lost_per_period: int = 0
    noun: str = "image"
    """What the block or the period counts: "image", "frame" or "video"."""


def find_gap(
    covered: Flags, expected: Flags | None = None, *, with_blocks: bool = True
) -> Gap | None:
    """Return the block or the periodic gap that explains the most empty images, or None."""
    expected = np.ones_like(covered) if expected is None else expected
    gaps = [_empty_period(covered, np.arange(len(covered)), _PERIODS)]
    if with_blocks:
        gaps.insert(0, empty_block(covered, expected) or _large_block(covered, expected))
    found = [each for each in gaps if each and expected[each.is_lost].any()]
    return max(found, key=lambda each: each.is_lost.sum(), default=None)


def find_gap_in_videos(
    covered: Flags, expected: Flags, videos: Videos, *, with_blocks: bool
) -> Gap | None:
    """Return the frames that seem to be lost, or None.

    A model tends to detect or miss an object for a whole video, so blocks count videos as trials.
    """
    video, position = videos.of_image, np.arange(len(covered))
    has_rows, has_objects = (np.bincount(video, each) > 0 for each in (covered, expected))
    in_use = has_rows[video]
    # A detector that leaves out frames may count them within each video, or along the list.
    for number in (position - videos.starts[video], position):
        if gap := _empty_period(covered[in_use], number[in_use], _SHORT_PERIODS):
            is_lost = np.zeros_like(covered)
            is_lost[in_use] = gap.is_lost
            if expected[is_lost].any():
                return gap._replace(is_lost=is_lost, noun="frame")
    gap = find_gap(has_rows, has_objects, with_blocks=with_blocks)
    if gap and gap.period:
        return gap._replace(is_lost=gap.is_lost[video], noun="video")
    # A long recording may be split into several videos, so a few empty ones in a row are natural.
    if gap and share(gap.is_lost[video]) >= 1 / MOST_SHARDS:
        return Gap(gap.is_lost[video], noun="frame")
    gap = _large_block(covered, expected) if with_blocks else None
    return gap and gap._replace(noun="frame")


def empty_stretches(covered: Flags) -> tuple[Ints, Ints]:
    """Return the starts and exclusive ends of the runs of False in `covered`, longest first."""
    edges = np.flatnonzero(np.diff(covered, prepend=True, append=True))
    starts, ends = edges[::2], edges[1::2]
    order = np.argsort(starts - ends, kind="stable")
    return starts[order], ends[order]


def stretch_minus_log_p(covered: Flags, start: int, end: int) -> float:
    """Return -log p that a run as long as `start:end` is uncovered anywhere by chance.

    This is a hypergeometric test within the surroundings of the run, because the rate of coverage
    may drift along the list.
    """
    length = end - start
    around = covered[max(start - COLLAPSE * length, 0) : end + COLLAPSE * length]
    count = int(around.sum())
    in_run = _log_choose(len(around), count) - _log_choose(len(around) - length, count)
    return in_run - math.log(np.count_nonzero(covered) + 1)


def empty_block(
    covered: Flags, expected: Flags | None = None, needed: float = CONVINCING
) -> Gap | None:
    """Return the empty block with the most `expected` images, if its -log p reaches `needed`."""
    expected = np.ones_like(covered) if expected is None else expected
    starts, ends = empty_stretches(covered)
    if not len(starts):
        return None
    before = np.append(0, np.cumsum(expected))
    best = (before[ends] - before[starts]).argmax()
    if stretch_minus_log_p(covered[expected], before[starts[best]], before[ends[best]]) < needed:
        return None
    position = np.arange(len(covered))
    return Gap((position >= starts[best]) & (position < ends[best]))


def _large_block(covered: Flags, expected: Flags) -> Gap | None:
    """Return a large empty block in a list that is otherwise covered. It needs less evidence."""
    gap = empty_block(covered, expected, LIKELY)
    if gap is None or share(gap.is_lost[expected]) < STRAY_SHARE:
        return None
    return gap if share(~covered[expected & ~gap.is_lost]) < STRAY_SHARE else None


def _empty_period(covered: Flags, number: Ints, periods: tuple[int, ...]) -> Gap | None:
    """Return the most significant periodic gap in `covered`, or None if chance explains them all.

    `number` is each position's sequence number, such as its frame, in which the period is sought.
    """
    filled = number[covered]
    if not 0 < len(filled) < len(number):
        return None
    some, span = filled[spread_sample(len(filled), SAMPLE_ROWS)], np.ptp(np.flatnonzero(covered))
    found, highest = None, CONVINCING + math.log(len(periods))
    for length in periods:
        # A pattern must repeat. Most periods are ruled out by a few rows.
        if length > span or 2 * length > len(number):
            continue
        if np.bincount(some % length, minlength=length).all():
            continue
        is_never = np.bincount(filled % length, minlength=length) == 0
        if not is_never.any():
            continue
        # A lost batch is one consecutive run, which chance can produce in far fewer ways.
        starts, ends = empty_stretches(~is_never)
        is_batch = (np.arange(length) >= starts[0]) & (np.arange(length) < ends[0])
        for residues, log_ways in (
            (is_never, _log_choose(length, is_never.sum())),
            (is_batch, 2 * math.log(length)),
        ):
            is_lost = residues[number % length]
            minus_log_p = -len(filled) * math.log1p(-is_lost.mean()) - log_ways
            if minus_log_p > highest:
                found, highest = Gap(is_lost, length, int(residues.sum())), minus_log_p
    return found


def _log_choose(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)
