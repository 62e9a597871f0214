"""The flexible rival for classes: any mapping of the file's class numbers to classes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.diagnosis.convention import Aspect, Convention, Family
from ilsvrc_core.diagnosis.evidence import Evidence, ambiguity
from ilsvrc_core.diagnosis.parameters import ADVANTAGE, TRACE_SHARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, Hypothesis, Selector
from ilsvrc_core.support.arrays import (
    NONE,
    Array,
    Flags,
    Ints,
    best_of_groups,
    positions_among,
    renumber,
    share,
)
from ilsvrc_core.support.wording import counted, listed, when

_EXAMPLES = 3

Relabel = Callable[[Any, Callable[[Array], Array], Dataset], Any]
"""Returns a task's rows after a function was applied to their class numbers."""


def _relabel_column(rows: Any, mapped: Callable[[Array], Array], _: Dataset) -> Any:
    return replace(rows, label=mapped(rows.label))


def class_mapping(id_of_number: Mapping[int, int], relabel: Relabel) -> Convention:
    """Return the convention in which some class numbers mean other ids. The rest are unchanged."""
    numbers, ids = np.array(sorted(id_of_number.items())).T

    pairs = [f"{number} for {id_}" for number, id_ in zip(numbers, ids, strict=True)]

    def mapped(labels: Array) -> Array:
        place = positions_among(numbers, labels)
        return np.where(place == NONE, labels, ids[place])

    def needs(_: object, dataset: Dataset) -> str:
        unknown = ids[dataset.classes.positions(ids) == NONE]
        return f"The dataset has no class with the id {unknown[0]}." if len(unknown) else ""

    return Convention(
        "class-mapping",
        Aspect.LABEL,
        f"Class numbers stand for other class ids: {listed(pairs, most=8)}.",
        lambda rows, dataset: relabel(rows, mapped, dataset),
        ",".join(f"{number}:{id_}" for number, id_ in zip(numbers, ids, strict=True)),
        needs,
    )


def class_mappings(relabel: Relabel = _relabel_column) -> Family:
    """Return the family of all class mappings, with an `--assume` parameter such as "3:7,7:3"."""

    def build(value: str) -> Convention:
        pairs = [each.strip().split(":") for each in value.split(",")]
        is_valid = all(len(e) == 2 and all(n.isdecimal() and len(n) < 16 for n in e) for e in pairs)
        if not is_valid or len({int(number) for number, _ in pairs}) < len(pairs):
            raise ValueError(value)
        return class_mapping({int(number): int(id_) for number, id_ in pairs}, relabel)

    return Family(build, "3:7,7:3", ", with each number and the class id that it means")


def chance_accuracy(predicted: Ints, gt: Ints) -> float:
    """Return the accuracy of these class positions on random images of `gt`. NONE is no class."""
    class_count = int(max(predicted.max(initial=0), gt.max(initial=0))) + 1
    said, meant = (np.bincount(e[e != NONE], minlength=class_count) for e in (predicted, gt))
    return float(said @ meant) / max(len(predicted) * len(gt), 1)


def accuracy_of_best_mapping(numbers: Array, gt: Ints) -> float:
    """Return the accuracy if each class number means the class that it most often meets."""
    (said, _), counts = np.unique([renumber(numbers), gt], axis=1, return_counts=True)
    return float(counts[best_of_groups(said, counts)].sum() / len(gt))


def label_agreement(predicted: Ints, gt: Ints, unit: Ints, unit_count: int) -> Agreement:
    """Return the share of correct labels in each unit. All are (rows,), with class positions."""
    chance, unknown = chance_accuracy(predicted, gt), share(predicted == NONE)
    # A model errs alike on all the objects of one class in an image or video.
    subjects = len(np.unique(unit * (int(gt.max()) + 1) + gt)) if len(gt) > unit_count else 0
    trials = max(subjects / unit_count, 1) ** 0.5
    return Agreement.of_rows(predicted == gt, unit, unit_count, chance, unknown, trials)


def find_class_mapping(
    numbers: Array,
    accepted: Ints,
    gt: Ints,
    unit: Ints,
    dataset: Dataset,
    row_count: int,
    relabel: Relabel = _relabel_column,
) -> Evidence | None:
    """Return an ambiguity if some mapping of the class numbers beats the accepted numbering.

    Each row is an object or an image with its class number as written, the class position that
    this has in the `accepted` numbering, the ground-truth position `gt`, and its image or video,
    `unit`. `row_count` is the number of rows in the whole file, which the finding reports.
    """
    is_number = (numbers >= 0) & (numbers < 2**53) & (numbers == np.floor(numbers))
    if not is_number.any():
        return None
    gt, unit = gt[is_number], renumber(unit[is_number])
    distinct, first, number = np.unique(numbers[is_number], return_index=True, return_inverse=True)
    as_accepted, unit_count = accepted[is_number][first], int(unit.max()) + 1

    def fit(is_training: Flags) -> Ints:
        rows = is_training[unit]
        return _best_mapping(number[rows], gt[rows], as_accepted, len(dataset.classes))

    def measure(mapping: Ints) -> Agreement:
        # Unknown numbers are no evidence for this rival, which can always make them valid.
        return replace(label_agreement(mapping[number], gt, unit, unit_count), invalid_share=0)

    rival = Selector(measure, unit_count).winning_rival(as_accepted, [Hypothesis(fit, USUAL)])
    merged = _find_merged_ranges(as_accepted[number], gt, unit, dataset, row_count)
    # Overlapping ranges cannot be mapped apart, though a mapping may still gain a little.
    if rival is None or (merged and rival.agreement.mean < ADVANTAGE * measure(as_accepted).mean):
        return merged
    classes, mapping = dataset.classes, rival.reading
    as_written = classes.positions(distinct)
    moved = np.flatnonzero((mapping != as_written) & (mapping != NONE))
    if not len(moved):
        return None
    support = np.bincount(number, mapping[number] == gt)
    shown = np.sort(moved[np.argsort(-support[moved], kind="stable")[:_EXAMPLES]])
    examples = [
        f"{classes.names[mapping[each]]}, predicted as "
        + (
            f"the id {distinct[each]:.0f}"
            if as_written[each] == NONE
            else classes.names[as_written[each]]
        )
        for each in shown
    ]
    unplaced = [f"{each:.0f}" for each in distinct[support == 0]]
    caveat = when(
        len(unplaced) > TRACE_SHARE * len(distinct),
        f"The fitted mapping is incomplete. It leaves {counted(len(unplaced), 'number')} unchanged "
        f"for lack of examples: {listed(unplaced, most=12)}.",
    )
    sentences = [
        f"The predictions of {counted(len(moved), 'class', 'classes')} fit another class"
        f"{when(len(moved) > len(shown), ', for example')}: {'; '.join(examples)}.",
        f"A mapping of the classes gets {rival.agreement.mean:.0%} of the labels right on images "
        f"that it was not fitted to, against {measure(as_written).mean:.0%} without it.",
        caveat,
        when(
            classes.has_wnids and not dataset.has_official_ids,
            "If the numbers are ILSVRC ids, add an ILSVRC devkit as data.",
        ),
    ]
    ids = classes.ids[mapping[moved]].tolist()
    convention = class_mapping(dict(zip(map(int, distinct[moved]), ids, strict=True)), relabel)
    # A valid model may take all of one class for a similar one, which the dataset hardly has.
    is_look_alike = len(moved) == 1 and as_written[moved[0]] != NONE
    code = "class-order-unknown" if rival.is_proven and not is_look_alike else "suspect-class-order"
    found = ambiguity(code, " ".join(filter(None, sentences)), row_count, [(convention,)])
    return found + Evidence(agrees_with_gt=True, caveats=when(caveat, ((convention.name, caveat),)))


def _find_merged_ranges(
    predicted: Ints, gt: Ints, unit: Ints, dataset: Dataset, row_count: int
) -> Evidence | None:
    """Return a warning if the classes that are never predicted get the ids of another range.

    No mapping of the numbers can undo this, so here it is the ground truth that is mapped. It takes
    several classes with one offset, since a model takes any class that it lacks for a similar one.
    """
    class_count, unit_count = len(dataset.classes), int(unit.max()) + 1
    is_unused = np.bincount(predicted[predicted != NONE], minlength=class_count) == 0
    rows = np.flatnonzero(is_unused[gt] & (predicted != NONE))
    if len(np.unique(gt[rows])) < 2:
        return None
    usual_accuracy = share((predicted == gt)[~is_unused[gt]])
    predicted, gt, unit = predicted[rows], gt[rows], unit[rows]

    def fit(is_training: Flags) -> int:
        steps = (predicted - gt + class_count)[is_training[unit]]
        return int(np.bincount(steps, minlength=1).argmax()) - class_count

    selector = Selector[int](
        lambda step: label_agreement(predicted, (gt + step).clip(0), unit, unit_count), unit_count
    )
    rival = selector.winning_rival(0, [Hypothesis(fit, USUAL)])
    merged = np.unique(gt[predicted - gt == rival.reading]) if rival else gt[:0]
    if not rival or len(merged) < 2 or ADVANTAGE * rival.agreement.mean < usual_accuracy:
        return None
    names = dataset.classes.names
    examples = [
        f"{names[e]} is predicted as {names[e + rival.reading]}" for e in merged[:_EXAMPLES]
    ]
    message = (
        f"{len(merged):,} classes are never predicted, and get the class that is "
        f"{counted(abs(rival.reading), 'place')} {'later' if rival.reading > 0 else 'earlier'} in "
        f"the list. For example, {listed(examples)}. Two ranges of class ids may overlap."
    )
    return ambiguity("suspect-class-order", message, row_count) + Evidence(agrees_with_gt=True)


def _best_mapping(number: Ints, gt: Ints, as_accepted: Ints, class_count: int) -> Ints:
    """Return a class position for each number, by greedy assignment on the confusion counts.

    `number` and `gt` are (rows,). A number keeps its class in `as_accepted` unless the rows speak
    clearly for another one.
    """
    cells, counts = np.unique(number.astype(np.int64) * class_count + gt, return_counts=True)
    said, meant = np.divmod(cells, class_count)
    is_right = as_accepted[number] == gt
    right = np.bincount(number, is_right, len(as_accepted))
    # In a file that is mostly right, a rare class needs more than one example to move.
    claim = ADVANTAGE * right + 2 * share(is_right)
    class_claim = np.zeros(class_count + 1)
    class_claim[as_accepted] = claim
    # A weak model may predict one class for two. That is no reason to move it to the larger one.
    gt_counts = np.bincount(gt, minlength=class_count + 1)
    own_recall = right / np.maximum(gt_counts[as_accepted], 1)
    is_better = (counts > claim[said]) & (counts > ADVANTAGE * own_recall[said] * gt_counts[meant])
    moves = np.flatnonzero(is_better & (counts > class_claim[meant]))
    mapping, placed, taken = as_accepted.copy(), set(), set()
    for cell in moves[np.argsort(-counts[moves], kind="stable")].tolist():
        if said[cell] not in placed and meant[cell] not in taken:
            mapping[said[cell]] = meant[cell]
            placed.add(said[cell])
            taken.add(meant[cell])
    return mapping
