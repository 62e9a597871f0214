"""Grouping the items of an outcome table that are the same mistake, so that it is shown once."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    OutcomeTable,
)
from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.support.arrays import (
    NONE,
    Ints,
    first_of_runs,
    inverse_of,
    renumber,
    stable_order,
    take_or,
)


class Mistakes(NamedTuple):
    """Groups of items, as columns of shape (groups,)."""

    items: Ints
    """The item that represents each group."""
    frames: Ints
    """The number of frames that each group lasts."""


def group_mistakes(outcome_table: OutcomeTable, items: Ints, videos: Videos | None) -> Mistakes:
    """Group each miss with the false positive that explains it, and repeated errors in video.

    A repeated error is the same error in consecutive frames. `items` are in display order, and each
    group takes the position of its first item.
    """
    if outcome_table.explainer is not None:
        items = _with_misses_joined(items, outcome_table.explainer[items], len(outcome_table))
    if videos is None or outcome_table.spans_frames or not len(items):
        return Mistakes(items, np.ones(len(items), np.int8))
    streak = _streak_ids(outcome_table, items, videos)
    first = np.full(streak.max() + 1, len(items))
    np.minimum.at(first, streak, np.arange(len(items)))
    first.sort()
    return Mistakes(items[first], np.bincount(streak)[streak[first]])


def _with_misses_joined(items: Ints, explainer: Ints, item_count: int) -> Ints:
    """Drop each miss whose false positive is among `items`, which then takes the earlier place.

    `explainer` is (items,): the false positive that explains each item, or NONE. `item_count` is
    the length of the whole outcome table.
    """
    explainer_place = take_or(inverse_of(items, item_count), explainer, NONE)
    joined = np.flatnonzero(explainer_place != NONE)
    earliest = np.arange(len(items), dtype=np.int32)
    np.minimum.at(earliest, explainer_place[joined], joined)
    shown = np.full(len(items), NONE, np.int32)
    stays = explainer_place == NONE
    shown[earliest[stays]] = items[stays]
    return shown[shown != NONE]


def _streak_ids(outcome_table: OutcomeTable, items: Ints, videos: Videos) -> Ints:
    """Return (items,): a group number, shared by the same error in consecutive frames."""
    image = outcome_table.image[items].astype(np.int64)
    kind = videos.of_image[image].astype(np.int64)
    for key in (CLASS, OUTCOME, ERROR_TYPE, GT_CLASS, PREDICTED):
        if facet := outcome_table.facets.get(key):
            kind = kind * (len(facet.values) + 1) + facet.codes[items] + 1
    if outcome_table.track is not None:
        track = renumber(outcome_table.track[items])
        kind = renumber(kind).astype(np.int64) * (track.max() + 1) + track
    # Each event is a mistake of its own.
    kind = np.where(outcome_table.is_event[items], -1 - items, kind)
    # Leave a gap between kinds, so that the last frame of one never joins the first of the next.
    span = len(videos.of_image) + 1
    place = renumber(kind).astype(np.int64) * span + image

    # Several errors of one kind in the same frame go into separate streaks.
    order = stable_order(place)
    starts = np.maximum.accumulate(np.where(first_of_runs(place[order]), np.arange(len(order)), 0))
    place[order] += (np.arange(len(order)) - starts) * (place.max() + span)
    order = stable_order(place)
    streak = np.empty(len(items), np.intp)
    streak[order] = np.cumsum(np.diff(place[order], prepend=place[order[0]]) > 1)
    return streak
