"""Comparing a column of classes with the ground truth, or with another such column.

The column may number the classes in any order, so each comparison tries several numberings.
"""

import math
from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.class_orders import CLASS_ORDERS
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints, best_of_groups, renumber, share
from ilsvrc_core.tasks.classification.local_sets.numberings import numberings

_FEWEST_REPEATS = 10


def class_numberings(column: Column, dataset: Dataset) -> list[Ints]:
    """Return the classes in `column` under each common class numbering, the dataset's own first.

    Each result is (rows,): an index into the dataset's classes, or NONE for an unknown class.
    """
    numbers = np.nan_to_num(column.values.astype(np.float64), nan=NONE, posinf=NONE, neginf=NONE)
    words = column.words
    candidates: list[Array] = [numbers]
    if words is None or len(words.rows) < len(numbers):
        candidates += [order.ids(numbers, dataset) for order in CLASS_ORDERS]
        if not dataset.has_server:
            usual = numberings(dataset, are_columns=False)
            candidates += [each.of(numbers - first) for each in usual for first in (0, 1)]
    if words is not None:
        named = np.nan_to_num(words.translate(dataset.classes.id_of), nan=NONE)
        candidates = [each.astype(np.float64) for each in candidates]
        for each in candidates:
            each[words.rows] = named
    return [dataset.classes.positions(each) for each in candidates]


def agreeing_rows(column: Column, classes: Ints, dataset: Dataset) -> tuple[Flags, bool]:
    """Return a (rows,) mask of where `column` agrees with `classes`, and whether it is reliable.

    `classes` holds class positions. Numbers in an unknown order agree if they map one-to-one to the
    classes, which is reliable only if most classes occur several times.
    """
    is_known = classes != NONE
    masks = ((each == classes) & is_known for each in class_numberings(column, dataset))
    best = max(masks, key=np.count_nonzero)
    if column.words is not None or best[is_known].all():
        return best, True
    mapped = _under_commonest_mapping(np.nan_to_num(column.values, nan=NONE), classes)
    if _has_enough_repeats(classes[is_known]):
        return max(best, mapped, key=np.count_nonzero), True
    return (best, True) if share(best[is_known]) > 0.5 else (mapped, False)


def _has_enough_repeats(values: Array) -> bool:
    return len(values) - len(np.unique(values)) >= max(_FEWEST_REPEATS, len(values) / 2)


def _under_commonest_mapping(numbers: Array, classes: Ints) -> Flags:
    """(rows,): True where a row's number and class are each other's most frequent partner."""
    number, count = renumber(numbers), int(classes.max()) + 2
    pairs, pair_of_row, rows = np.unique(
        number.astype(np.int64) * count + classes + 1, return_inverse=True, return_counts=True
    )
    votes = np.zeros(len(pairs), np.int8)
    for side in np.divmod(pairs, count):
        votes[best_of_groups(side, rows)] += 1
    return votes[pair_of_row] == 2


def equals(column: Column, classes: Ints, dataset: Dataset) -> bool:
    """Whether `column` reliably gives the (rows,) class indices `classes`, ignoring NONE rows."""
    is_known = classes != NONE
    agrees, is_trusted = agreeing_rows(column, classes, dataset)
    return is_trusted and bool(is_known.any() and agrees[is_known].all())


def give_same_classes(first: Column, second: Column, dataset: Dataset) -> bool:
    """Whether two columns give the same class in every row, such as by number and by name."""
    if first.words is not None or second.words is not None:
        names, other = (first, second) if first.words is not None else (second, first)
        return equals(other, class_numberings(names, dataset)[0], dataset)
    if np.ptp(np.nan_to_num(first.values - second.values)) == 0:
        return True
    codes = renumber(np.nan_to_num(second.values))
    # With two classes, a ranking's second column is just its first column renumbered.
    is_reliable = _has_enough_repeats(codes) and len(dataset.classes) > 2
    return is_reliable and bool(_under_commonest_mapping(first.values, codes).all())


def beats_chance(column: Column, gt_labels: Sequence[Ints], dataset: Dataset, tries: int) -> bool:
    """Whether a column matches the ground truth more often than chance, at p <= 1 / `tries`.

    It is enough that this holds for one common class numbering and one array of `gt_labels`, which
    has one (rows,) array per candidate image order.
    """
    class_count = len(dataset.classes)
    candidates = class_numberings(column, dataset)
    fewest_unknown = min(share(each == NONE) for each in candidates)
    for predicted in (each for each in candidates if share(each == NONE) < fewest_unknown + 0.1):
        for gt in gt_labels:
            predictions, targets = predicted[gt != NONE], gt[gt != NONE]
            counts = (
                np.bincount(e + 1, minlength=class_count + 1)[1:] for e in (predictions, targets)
            )
            chance = float(np.dot(*counts)) / max(len(targets), 1) ** 2
            if minus_log_p(int((predictions == targets).sum()), len(targets), chance) >= math.log(
                tries
            ):
                return True
    return False
