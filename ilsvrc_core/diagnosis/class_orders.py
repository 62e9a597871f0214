"""Other ways to number the classes, and detecting them with and without ground truth."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Chain, Convention, cost_of
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.parameters import MOSTLY, STRAY_SHARE
from ilsvrc_core.diagnosis.selector import Agreement, Answer, Selection, Selector, fixed
from ilsvrc_core.support.arrays import NONE, Array, Ints, share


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
        if is_new and share(positions[given] == NONE) < MOSTLY:
            numberings.append(((convention,), positions))
    return numberings


def infer_class_order_without_gt(
    numberings: list[tuple[Chain, Ints]],
    measure: Callable[[Ints], Agreement],
    measured: str,
    misfits: Callable[[Chain], int],
    label_count: int,
) -> Evidence:
    """Choose among the results of `label_numberings` by a heuristic, without ground truth.

    `measure` says how plausible class positions are, and `measured` describes it. `misfits` counts
    the labels that are not a class under a numbering, out of the `label_count` of the whole file.
    """
    agreements = {chain: measure(positions) for chain, positions in numberings}
    misfit_counts = {chain: misfits(chain) for chain in agreements}
    # Numberings that differ by one look alike, so the range of the numbers decides between them.
    in_range = [c for c in agreements if misfit_counts[c] <= min(misfit_counts.values()) + 1]
    selector = Selector(agreements.__getitem__, len(agreements[()].values), has_gt=False)
    selection = selector.select((), [fixed(each, cost_of(each)) for each in agreements if each])
    leaders = [each.reading for each in (selection.best, *selection.close)]
    leaders = [each for each in leaders if each in in_range and selection.answer is not Answer.NONE]
    if len(leaders) == 1:
        return Evidence(leaders[0], settled=frozenset({Aspect.LABEL}), verified=(measured,))
    unverified = Evidence(unverified=("the class order",))
    if not leaders and () in in_range and misfit_counts[()] <= STRAY_SHARE * label_count:
        return unverified
    if not leaders and len(in_range) == 1 and in_range[0] and not misfit_counts[in_range[0]]:
        return unverified + Evidence(in_range[0])
    return unverified + unclear_order(leaders or in_range, label_count)


def suspected_order(selection: Selection[Chain], count: int) -> Evidence | None:
    """Return a warning if another numbering or order fits better, on too few labels to prove it."""
    if (suspected := selection.suspected) is None:
        return None
    message = (
        f"{selection.default.agreement.mean:.0%} of the sampled labels are correct as written, "
        f"and {suspected.agreement.mean:.0%} in another convention. They are too few to be sure."
    )
    relabels = any(each.aspect is Aspect.LABEL for each in suspected.reading)
    code = "suspect-class-order" if relabels else "accuracy-collapse"
    return ambiguity(code, message, count, [suspected.reading]) + Evidence(agrees_with_gt=True)


def unclear_order(chains: list[Chain], count: int) -> Evidence:
    """Report an ambiguity for `count` labels whose numbering is unknown and not the dataset's."""
    message = (
        "The class numbers are not the dataset's ids, and their order could not be determined."
    )
    return ambiguity("class-order-unclear", message, count, filter(None, chains))
