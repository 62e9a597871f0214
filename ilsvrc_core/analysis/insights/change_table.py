"""The difference between two runs' headline metrics, as many small entries that can be added up."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from ilsvrc_core.analysis.insights.run_errors import RunErrors
from ilsvrc_core.analysis.outcome_table import CLASS
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints, ratio
from ilsvrc_core.support.columns import Columns


class Kind(IntEnum):
    """What an entry stands for."""

    FOUND = 0
    """An object that only one of the runs finds."""
    FIT = 1
    """A change in how well the match of an object fits it."""
    RANK = 2
    """A change in the precision at a match, beyond that of the average match."""
    ITEM = 3
    """A false positive, an identity switch or a wrong region, of either run."""


@dataclass(frozen=True, eq=False)
class ChangeTable(Columns):
    """Entries whose losses are positive where the new run is worse."""

    kind: Ints
    objects: Ints
    """The scored object that each entry belongs to, or NONE."""
    row: Ints
    """For an ITEM, its row in the `RunErrors.items` of its run: the new one's if `size` is >= 0."""
    cluster: Ints
    label: Ints
    predicted: Ints
    error_type: Ints
    loss: Floats
    """The entry's part in the fall of the headline metric."""
    size: Floats
    """The change without its weight in the metric, for testing whether it is real."""
    size_by_old: Floats
    """The same, but with both runs' confidences ranked among the old run's matches.

    A false positive that both runs have then cancels out, whatever happened to the matches.
    """

    @classmethod
    def between(cls, old: RunErrors, new: RunErrors) -> "ChangeTable":
        """List the entries of two runs that are scored on the same objects."""
        parts = [_item_entries(old, old, new, -1), _item_entries(new, old, new, 1)]
        if old.quality is not None and new.quality is not None:
            parts += _object_entries(old, new, old.quality, new.quality)
        names = (field.name for field in fields(cls))
        return cls(**{name: np.concatenate([getattr(e, name) for e in parts]) for name in names})


def _item_entries(run: RunErrors, old: RunErrors, new: RunErrors, sign: int) -> ChangeTable:
    items = run.items
    loss, size, size_by_old = items.loss.astype(np.float64), items.size, items.size
    if run.confidence is not None:
        # A false positive counts by the matches that it outranks. One that the other run lacks is
        # left out, since its own entry already has its low precision.
        in_both = old.is_found & new.is_found
        shared = run.outranked(items, in_both)
        loss *= shared / np.maximum(run.outranked(items, run.is_found), 1)
        size, size_by_old = (
            e / max(in_both.sum(), 1) for e in (shared, old.outranked(items, in_both))
        )
    return ChangeTable(
        items.image,
        np.full(len(items), Kind.ITEM, np.int8),
        items.objects,
        np.arange(len(items)),
        items.cluster,
        items.label,
        items.predicted,
        items.error_type,
        sign * loss,
        # The tiny part keeps the sign of an item that outranks no match.
        sign * (size + 1e-12),
        sign * size_by_old,
    )


def _object_entries(
    old: RunErrors, new: RunErrors, old_quality: Array, new_quality: Array
) -> list[ChangeTable]:
    """Split each object's fall in credit, which is its quality times its fit, into those two."""
    objects, fall = new.observed.objects, old.credit.astype(np.float64) - new.credit
    in_both = old.is_found & new.is_found
    old_fit, new_fit = (
        np.nan_to_num(ratio(*each))
        for each in ((old.credit, old_quality), (new.credit, new_quality))
    )
    by_fit = np.where(in_both, (old_quality + new_quality) / 2 * (old_fit - new_fit), 0)
    by_rank = np.where(in_both, fall - by_fit, 0)
    by_rank -= in_both * np.nan_to_num(ratio(objects.weight @ by_rank, objects.weight @ in_both))
    is_fault_of_new = ~new.is_found & (old.is_found | (fall > 0))
    error_type = np.where(is_fault_of_new, new.error_type, old.error_type)
    predicted = np.where(is_fault_of_new, new.predicted, old.predicted)
    # The fit is tested by the IoU itself, since the credit also moves with the ranking.
    old_iou, new_iou = (each.observed.objects.iou for each in (old, new))
    iou_fall = by_fit if old_iou is None or new_iou is None else np.nan_to_num(old_iou - new_iou)
    label, none = new.observed.groupings[CLASS].codes, np.full(len(objects), NONE)

    def entries(
        kind: Kind, falls: Floats, size: Floats, cause: Ints, confused: Ints
    ) -> ChangeTable:
        rows = np.flatnonzero(np.abs(falls) + np.abs(size) > 1e-6)
        every = np.arange(len(objects))
        columns = every, none, objects.cluster, label, confused, cause, objects.weight * falls
        table = ChangeTable(objects.image, np.full(len(every), kind, np.int8), *columns, size, size)
        return table.take(rows)

    by_found = np.where(in_both, 0, fall)
    return [
        entries(Kind.FOUND, by_found, by_found, error_type, predicted),
        entries(Kind.FIT, by_fit, iou_fall, np.full(len(objects), new.loose_type), none),
        entries(Kind.RANK, by_rank, by_rank, none, none),
    ]
