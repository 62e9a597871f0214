"""Divides the change between two runs among confusions, slices and error types.

Each part claims entries of the `ChangeTable` that no earlier part has, so no loss counts twice.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ilsvrc_core.analysis.insights.box_offset import LOCALIZATION, Offset
from ilsvrc_core.analysis.insights.change_table import ChangeTable, Kind
from ilsvrc_core.analysis.insights.insight import LEAST_GAIN
from ilsvrc_core.analysis.insights.observations import Observations
from ilsvrc_core.analysis.insights.run_errors import RunErrors
from ilsvrc_core.analysis.insights.slice_tests import (
    confused_pairs,
    false_positive_slices,
    loose_slices,
    missed_slices,
)
from ilsvrc_core.analysis.insights.statistics import rise_evidence
from ilsvrc_core.analysis.outcome_table import CLASS, EVERYTHING, GT_CLASS, PREDICTED, Query
from ilsvrc_core.support.arrays import NONE, Flags

WORSE, BETTER = 1, -1
_LEVEL_OF_A_KNOWN_PART = 0.1
"""For a slice that has already stood out, or an error type with much of a significant change."""
_LEAST_MAIN_SHARE = 0.1
_LEVEL_OF_ERROR_TYPES = 0.04
_LEAST_RISE_IN_DISORDER = 0.15
_MOST_INDIRECT = 0.6
"""Indirect effects change a part by at most this share of it."""


@dataclass
class Part:
    """The entries that one slice, confusion or error type accounts for."""

    direction: int
    """WORSE or BETTER."""
    where: Query
    error_type: int
    """The position in `RunErrors.error_types`, or NONE for a slice or a confusion."""
    entries: Flags
    kinds: set[Kind] = field(default_factory=set)
    """How a slice stood out: by the objects FOUND, by their FIT, or by its false ITEMs."""
    loss: float = 0.0
    """How much the headline metric got worse by it."""


def parts_of_change(
    old: RunErrors, new: RunErrors, table: ChangeTable, loss: float, *, is_real: bool
) -> list[Part]:
    """Return the parts that changed beyond chance, the largest first.

    `loss` is the whole fall, and `is_real` says whether that is significant.
    """
    is_free, parts = np.ones(len(table), bool), dict[tuple[int, Query, int], Part]()

    def claim(part: Part, level: float) -> None:
        part.entries &= is_free
        if not _is_real(table, part, level):
            return
        is_free[part.entries] = False
        same = parts.setdefault((part.direction, part.where, part.error_type), part)
        same.entries, same.kinds = same.entries | part.entries, same.kinds | part.kinds

    # A cause that acts on all predictions comes first, or its worst slice would get the blame.
    runs = (WORSE, old, new), (BETTER, new, old)
    for direction, better, worse in runs:
        if direction * loss > 0 and _is_reranked(better, worse):
            entries = table.kind != Kind.FOUND
            part = Part(direction, EVERYTHING, NONE, entries, {Kind.RANK})
            part.loss = loss - float(table.loss[~entries].sum())
            return [part]
        if added_offset(better, worse):
            code = [each.key for each in new.error_types].index(LOCALIZATION)
            claim(
                Part(direction, EVERYTHING, code, table.error_type == code), _LEVEL_OF_A_KNOWN_PART
            )
    for direction, better, worse in runs:
        for where, kind, entries in _slices(better.observed, worse.observed, table, new.loose_type):
            claim(Part(direction, where, NONE, entries, {kind}), _LEVEL_OF_A_KNOWN_PART)
    named = [code for code, each in enumerate(new.error_types) if each.plural]
    for code in named:
        for direction in (WORSE, BETTER):
            part = Part(direction, EVERYTHING, code, table.error_type == code)
            share = table.loss[part.entries & is_free].sum() / loss if is_real and loss else 0
            is_main = share >= _LEAST_MAIN_SHARE
            claim(
                part,
                _LEVEL_OF_A_KNOWN_PART if is_main else _LEVEL_OF_ERROR_TYPES / (2 * len(named)),
            )

    for part in parts.values():
        part.loss = float(table.loss[part.entries].sum())
    if new.quality is not None:
        is_direct = ~is_free | (table.kind <= Kind.FIT)
        _share_out(loss - float(table.loss[is_direct].sum()), list(parts.values()))
    large = (each for each in parts.values() if each.direction * each.loss >= LEAST_GAIN)
    return sorted(large, key=lambda each: -abs(each.loss))


def added_offset(better: RunErrors, worse: RunErrors) -> Offset | None:
    """Return the worse run's box offset, unless the better run has much of it too."""
    before = better.offset.iou_rise if better.offset else 0
    return worse.offset if worse.offset and worse.offset.iou_rise >= 2 * before else None


def _is_reranked(better: RunErrors, worse: RunErrors) -> bool:
    """Return whether a run has the same matches and as many false positives, in a worse order."""
    return bool(
        worse.disorder - better.disorder >= _LEAST_RISE_IN_DISORDER
        and worse.false_count <= 1.1 * better.false_count
        and np.mean(worse.is_found == better.is_found) >= 0.95
    )


def _slices(
    better: Observations, worse: Observations, table: ChangeTable, loose_type: int
) -> Iterator[tuple[Query, Kind, Flags]]:
    """Yield each slice that is worse in one run, how it is, and the entries that it would claim."""
    groupings, has_object = worse.groupings, table.objects != NONE
    for pair in confused_pairs(worse, better):
        is_of_class = groupings.contains(Query().where(CLASS, pair.codes(GT_CLASS)))[table.objects]
        yield (
            pair,
            Kind.FOUND,
            has_object & is_of_class & (table.predicted == pair.codes(PREDICTED)[0]),
        )
    for where in missed_slices(worse, better):
        inside = has_object & groupings.contains(where)[table.objects]
        yield where, Kind.FOUND, inside & (table.kind != Kind.FIT)
    for where in loose_slices(worse, better):
        inside = has_object & groupings.contains(where)[table.objects]
        yield where, Kind.FIT, inside & (table.error_type == loose_type)
    for where, *_ in false_positive_slices(worse, better):
        inside = groupings.contains_predictions(where, table.image, table.label)
        yield where, Kind.ITEM, ~has_object & inside


def _is_real(table: ChangeTable, part: Part, level: float) -> bool:
    """Return whether a part's entries changed in its direction, by both measures of their size."""
    rows = np.flatnonzero(part.entries)
    return part.direction * table.loss[rows].sum() > 0 and all(
        rise_evidence(part.direction * size[rows], table.cluster[rows]) >= -math.log(level)
        for size in (table.size, table.size_by_old)
    )


def _share_out(indirect: float, parts: list[Part]) -> None:
    """Add to the parts what they caused elsewhere, such as lower precision at other matches."""
    total = sum(abs(each.loss) for each in parts)
    share = min(max(indirect / total, -_MOST_INDIRECT), _MOST_INDIRECT) if total else 0
    for each in parts:
        each.loss += share * abs(each.loss)
