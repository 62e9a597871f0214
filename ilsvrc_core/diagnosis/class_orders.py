"""Other ways to number the classes, and telling them with and without truth."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.statistics import minus_log_p
from ilsvrc_core.support.arrays import NONE, Array, Ints, best_of_groups, share
from ilsvrc_core.support.wording import counted

_FEWEST_MOVED_CLASSES = 5
_STRAY_SHARE = 0.2
_LEAST_PLAUSIBLE = 0.1


def _labels(rows: Any, _: Dataset) -> Array:
    return rows.label


@dataclass(frozen=True)
class ClassOrder:
    """A numbering in which `first` stands for the class at `positions(dataset)[0]`, and so on."""

    code: str
    statement: str
    first: int
    positions: Callable[[Dataset], Ints | None]
    """None where the kit cannot have this numbering."""

    def ids(self, numbers: Array, dataset: Dataset) -> Ints:
        """The kit's id for each number, and NONE for a number that stands for no class."""
        positions = self.positions(dataset)
        if positions is None:
            return np.full(numbers.shape, NONE, np.int32)
        place = numbers - self.first
        is_listed = (place >= 0) & (place < len(positions)) & (place == np.floor(place))
        position = positions[np.where(is_listed, place, 0).astype(np.intp)]
        is_class = is_listed & (position != NONE)
        others = np.where(dataset.classes.outside_index(numbers) != NONE, numbers, NONE)
        return np.where(is_class, dataset.classes.ids[position], others).astype(np.int32)

    def convention(self, numbers: Callable[[Any, Dataset], Array] = _labels) -> Convention:
        """`numbers` gives the labels of some rows as their file has them."""

        def convert(rows: Any, dataset: Dataset) -> Any:
            return replace(rows, label=self.ids(numbers(rows, dataset), dataset))

        def needs(_: object, dataset: Dataset) -> str:
            lacking = self.positions(dataset) is None
            return "This kit does not have that numbering of its classes." if lacking else ""

        return Convention(self.code, Aspect.LABEL, self.statement, convert, needs=needs)


def as_listed(dataset: Dataset) -> Ints:
    """The classes in the order of the kit's own list."""
    return np.arange(len(dataset.classes))


def _by_wnid(dataset: Dataset) -> Ints | None:
    return dataset.classes.sorted_by_key if dataset.classes.has_wnids else None


def _by_id_as_text(dataset: Dataset) -> Ints:
    return np.argsort(dataset.classes.ids.astype(str))


def _by_wnid_index_as_text(dataset: Dataset) -> Ints | None:
    by_wnid = _by_wnid(dataset)
    return None if by_wnid is None else by_wnid[np.argsort(as_listed(dataset).astype(str))]


CLASS_ORDERS = (
    ClassOrder(
        "sorted-wnid", "The labels follow sorted-WNID order, as PyTorch models do.", 0, _by_wnid
    ),
    ClassOrder(
        "sorted-wnid-from-one",
        "The labels follow sorted-WNID order plus one, as models with a background class do.",
        1,
        _by_wnid,
    ),
    ClassOrder(
        "ids-from-zero", "Class ids count from 0, but the devkit's count from 1.", 0, as_listed
    ),
    ClassOrder(
        "ids-from-one", "Class ids count from 1, but the devkit's count from 0.", 1, as_listed
    ),
    ClassOrder(
        "ids-sorted-as-text",
        "The labels follow class folders sorted as text, with 10 before 2.",
        0,
        _by_id_as_text,
    ),
    ClassOrder(
        "sorted-wnid-then-text",
        "The labels follow folders that are numbered in sorted-WNID order, and then sorted as "
        "text, with 10 before 2.",
        0,
        _by_wnid_index_as_text,
    ),
)


def label_numberings(
    sample: Any, given: Array, conventions: Iterable[Convention], dataset: Dataset
) -> list[tuple[Chain, Ints]]:
    """The sample's class positions as written, and under each convention that could suit it.

    `given` flags the labels that count. Of conventions that give the same positions, the first
    stands for all.
    """
    readings: list[tuple[Chain, Ints]] = [((), dataset.classes.positions(sample.label))]
    for convention in conventions:
        positions = dataset.classes.positions(convention.convert(sample, dataset).label)
        is_new = not any(np.array_equal(positions[given], seen[given]) for _, seen in readings)
        if is_new and share(positions[given] == NONE) < 0.5:
            readings.append(((convention,), positions))
    return readings


def detect_unknown_class_order(
    predicted: Ints, true: Ints, dataset: Dataset, row_count: int
) -> Evidence:
    """Whether the predicted classes stand for other classes, by a mapping that nobody has named.

    The arrays hold the predicted and the true class position of independent objects.
    """
    class_count = len(dataset.classes)
    predicted, true = predicted[predicted != NONE], true[predicted != NONE]
    cells, counts = np.unique(predicted.astype(np.int64) * class_count + true, return_counts=True)
    commonest = best_of_groups(cells // class_count, counts)
    said, meant = np.divmod(cells[commonest], class_count)
    together = counts[commonest]
    said_counts = np.bincount(predicted, minlength=class_count)
    gt_shares = np.bincount(true, minlength=class_count) / max(len(true), 1)
    right = np.bincount(predicted[predicted == true], minlength=class_count)
    # Any of the classes may be the commonest by luck.
    needed = math.log(class_count) + 4
    # Where much is right as it stands, a class that never is has to be seen more often.
    least = 3 if right.sum() < len(true) / 10 else 8
    moved = [
        cell
        for cell in np.flatnonzero((together >= least) & (together > 10 * right[said]))
        if minus_log_p(together[cell], said_counts[said[cell]], gt_shares[meant[cell]]) > needed
    ]
    # A model of a few classes takes each for one look-alike, and never for the same one as another.
    distinct = len(np.unique(meant[moved]))
    fewest = max(_FEWEST_MOVED_CLASSES, len(said) / 20)
    if distinct < fewest or together[moved].sum() < right.sum() / 10:
        return Evidence()
    example, names = max(moved, key=together.__getitem__), dataset.classes.names
    message = (
        f"The labels follow the truth, but in a numbering that is not known: at least "
        f"{counted(distinct, 'class', 'classes')} stand for another. For one, "
        f"{names[said[example]]} is mostly given for {names[meant[example]]}."
    )
    if not dataset.has_official_ids:
        message += " If the numbers are ILSVRC ids, add an ILSVRC devkit as data."
    return ambiguity("class-order-unknown", message, row_count)


def infer_class_order_without_gt(
    readings: list[tuple[Chain, Ints]],
    plausibility: Callable[[Ints], float],
    margin: float,
    fact: str,
    misfits: Callable[[Chain], int],
    label_count: int,
) -> Evidence:
    """Choose among `label_numberings` without truth.

    `plausibility` is 0 for positions that say nothing, and a reading has to lead by the share
    `margin`. `fact` says what it has shown. `misfits` counts the labels of the whole file that are
    no class under a reading, out of `label_count`.
    """
    merits = {chain: plausibility(positions) for chain, positions in readings}
    misfit_counts = {chain: misfits(chain) for chain in merits}
    # Readings that differ by one look alike, and the range of the numbers decides between them.
    in_range = [c for c in merits if misfit_counts[c] <= min(misfit_counts.values()) + 1]
    best = max(in_range, key=merits.__getitem__)
    leaders = [chain for chain in in_range if merits[chain] >= (1 - margin) * merits[best]]
    is_plausible = merits[best] >= max(_LEAST_PLAUSIBLE, 0.8 * max(merits.values()))
    if is_plausible and leaders == [best] and (not best or merits[best] >= 2.5 * merits[()]):
        return Evidence(best, settled=frozenset({Aspect.LABEL}), verified=(fact,))
    unverified = Evidence(unverified=("the class order",))
    if () in in_range and misfit_counts[()] <= _STRAY_SHARE * label_count:
        return unverified
    if len(in_range) == 1 and best and not misfit_counts[best]:
        return unverified + Evidence(best)
    return unverified + unclear_order(leaders if is_plausible else in_range, label_count)


def unclear_order(readings: list[Chain], count: int) -> Evidence:
    """The doubt about labels that are not the kit's ids, where nothing shows what they are."""
    message = "The class numbers are not the devkit's, and nothing shows which order they follow."
    return ambiguity("class-order-unclear", message, count, filter(None, readings))
