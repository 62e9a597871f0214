"""Other ways to number the classes, and detecting them with and without ground truth."""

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
    """A class numbering: the number `first + i` means the class at `positions(dataset)[i]`."""

    code: str
    statement: str
    first: int
    positions: Callable[[Dataset], Ints | None]
    """Returns the class positions in this order, or None if the dataset cannot be numbered so."""

    def ids(self, numbers: Array, dataset: Dataset) -> Ints:
        """Return the dataset's class id for each number, or NONE if the number is not a class."""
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
        """Return this numbering as a convention. `numbers` returns rows' labels as written."""

        def convert(rows: Any, dataset: Dataset) -> Any:
            return replace(rows, label=self.ids(numbers(rows, dataset), dataset))

        def needs(_: object, dataset: Dataset) -> str:
            lacking = self.positions(dataset) is None
            return "This class numbering does not apply to this dataset." if lacking else ""

        return Convention(self.code, Aspect.LABEL, self.statement, convert, needs=needs)


def as_listed(dataset: Dataset) -> Ints:
    """Return the class positions in the order of the dataset's own class list."""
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
        "ids-from-zero", "Class ids count from 0, but the dataset's ids count from 1.", 0, as_listed
    ),
    ClassOrder(
        "ids-from-one", "Class ids count from 1, but the dataset's ids count from 0.", 1, as_listed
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
    """Return the sample's class positions as written, and under each convention that may apply.

    `given` flags the labels to consider. If several conventions give the same positions, only the
    first is returned.
    """
    numberings: list[tuple[Chain, Ints]] = [((), dataset.classes.positions(sample.label))]
    for convention in conventions:
        positions = dataset.classes.positions(convention.convert(sample, dataset).label)
        is_new = not any(np.array_equal(positions[given], seen[given]) for _, seen in numberings)
        if is_new and share(positions[given] == NONE) < 0.5:
            numberings.append(((convention,), positions))
    return numberings


def detect_unknown_class_order(
    predicted: Ints, gt: Ints, dataset: Dataset, row_count: int
) -> Evidence:
    """Report an ambiguity if the predicted classes are an unknown permutation of the right ones.

    `predicted` and `gt` hold the class positions of independent objects, shape (objects,).
    """
    class_count = len(dataset.classes)
    predicted, gt = predicted[predicted != NONE], gt[predicted != NONE]
    cells, counts = np.unique(predicted.astype(np.int64) * class_count + gt, return_counts=True)
    commonest = best_of_groups(cells // class_count, counts)
    said, meant = np.divmod(cells[commonest], class_count)
    together = counts[commonest]
    said_counts = np.bincount(predicted, minlength=class_count)
    gt_shares = np.bincount(gt, minlength=class_count) / max(len(gt), 1)
    right = np.bincount(predicted[predicted == gt], minlength=class_count)
    # Correct for multiple tests: any class may be the most frequent one by chance.
    needed = math.log(class_count) + 4
    # If many labels are correct as written, a class that is never correct needs more examples.
    least = 3 if right.sum() < len(gt) / 10 else 8
    moved = [
        cell
        for cell in np.flatnonzero((together >= least) & (together > 10 * right[said]))
        if minus_log_p(together[cell], said_counts[said[cell]], gt_shares[meant[cell]]) > needed
    ]
    # Count distinct targets: a model that knows few classes predicts each for only one look-alike.
    distinct = len(np.unique(meant[moved]))
    fewest = max(_FEWEST_MOVED_CLASSES, len(said) / 20)
    if distinct < fewest or together[moved].sum() < right.sum() / 10:
        return Evidence()
    example, names = max(moved, key=together.__getitem__), dataset.classes.names
    message = (
        "The labels agree with the ground truth, but in an unknown numbering: at least "
        f"{counted(distinct, 'class', 'classes')} are predicted as another class. The most "
        f"frequent case is {names[meant[example]]}, predicted as {names[said[example]]}."
    )
    if not dataset.has_official_ids:
        message += " If the numbers are ILSVRC ids, add an ILSVRC devkit as data."
    return ambiguity("class-order-unknown", message, row_count)


def infer_class_order_without_gt(
    numberings: list[tuple[Chain, Ints]],
    plausibility: Callable[[Ints], float],
    margin: float,
    fact: str,
    misfits: Callable[[Chain], int],
    label_count: int,
) -> Evidence:
    """Choose among the results of `label_numberings` by a heuristic, without ground truth.

    `plausibility` scores class positions, and is 0 if they are uninformative. The winner must lead
    by the fraction `margin`, and `fact` is then reported as verified. `misfits` counts the labels
    that are not a class under a numbering, out of the `label_count` labels of the whole file.
    """
    merits = {chain: plausibility(positions) for chain, positions in numberings}
    misfit_counts = {chain: misfits(chain) for chain in merits}
    # Numberings that differ by one look alike, so the range of the numbers decides between them.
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


def unclear_order(chains: list[Chain], count: int) -> Evidence:
    """Report an ambiguity for `count` labels whose numbering is unknown and not the dataset's."""
    message = (
        "The class numbers are not the dataset's ids, and their order could not be determined."
    )
    return ambiguity("class-order-unclear", message, count, filter(None, chains))
