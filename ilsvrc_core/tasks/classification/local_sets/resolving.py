"""Giving each row its image and class ids, as the user states or as the ground truth shows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Flags, Ints
from ilsvrc_core.support.decisions import BY_NAMES, CLASS_ORDER, Alternative, Basis, Decision, Topic
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed
from ilsvrc_core.tasks.classification.local_sets.gt_column import fit_gt_column
from ilsvrc_core.tasks.classification.local_sets.named_rows import NamedRows, flag_names
from ilsvrc_core.tasks.classification.local_sets.numberings import (
    Numbering,
    numberings,
)
from ilsvrc_core.tasks.classification.local_sets.row_orders import (
    IMAGE_ORDER,
    RowOrder,
    orders_of_unnamed_rows,
)
from ilsvrc_core.tasks.classification.local_sets.selecting import LabelSelector, TestedLabels
from ilsvrc_core.validation.findings import Finding, Findings

Order = TypeVar("Order", RowOrder, Numbering)


class ResolvedRows(NamedTuple):
    """Each row's image index and class ids, with the decisions that gave them."""

    image: Ints
    label: Array
    in_order: bool
    decisions: list[Decision]


class _Selected(NamedTuple):
    candidates: list[TestedLabels]
    """The best reading, and then those that are not ruled out."""
    stated: Mapping[str, str]
    """The orders that the user stated and that the ground truth does not refute, by code."""
    findings: list[Finding]


def resolve_rows(
    table: PredictionColumns,
    places: tuple[Ints, bool] | None,
    label: Array,
    is_number: Flags,
    dataset: Dataset,
    findings: Findings,
    *,
    are_columns: bool,
    known: Sequence[Numbering] = (),
) -> ResolvedRows:
    """Infer each row's image and class ids, or raise AmbiguousError if that is not possible.

    `places` is None if the rows have names. Otherwise it holds their (rows,) image indices under
    the image list's order, and whether these come from row order alone. `label` is (rows, labels),
    and `is_number` flags the labels that are not class ids yet. `are_columns` means that those are
    indices of score columns. `known` replaces the usual numberings.
    """
    if has_numbers := bool(is_number.any()):
        numbers = np.where(is_number, label, np.nan)
        known = known or numberings(dataset, are_columns=are_columns)
    else:
        numbers, known = label, [Numbering("", BY_NAMES, np.arange(dataset.classes.ids[-1] + 1))]
    selector = LabelSelector(numbers, dataset, has_numbers and not are_columns)

    def select(orders: Sequence[RowOrder]) -> _Selected:
        return _select(table, selector, orders, known, are_columns=are_columns)

    def ids_under(numbering: Numbering) -> Array:
        return np.where(is_number, numbering.of(numbers), label)

    if places is not None:
        orders = orders_of_unnamed_rows(table, places[0], dataset, findings, in_order=places[1])
        selected = select(orders)
    else:
        named = NamedRows.of(table.columns[0], dataset)
        is_shared, by_names = named.group != NONE, [RowOrder("", BY_NAMES, named.image)]
        orders = (list(named.joins(dataset)) if is_shared.any() else []) or by_names
        selected = select(orders)
        best = selected.candidates[0].reading
        top1 = dataset.classes.positions(ids_under(best.numbering)[:, 0])
        is_unproven = orders is not by_names and IMAGE_ORDER not in selected.stated
        if is_unproven and not named.beats_chance(best.order.image, top1, dataset):
            orders, selected = by_names, select(by_names)
        flag_names(table, selected.candidates[0].reading.order.image, is_shared, dataset, findings)

    readings = [each.reading for each in selected.candidates]
    _ask_if_several([each.order for each in readings], IMAGE_ORDER, "The order of the rows")
    _ask_if_several([each.numbering for each in readings], CLASS_ORDER, "The class numbering")
    findings += selected.findings
    order, numbering = readings[0][:2]
    decisions = [
        _decision(Topic.IMAGES, IMAGE_ORDER, order, orders, selected.stated),
        _decision(Topic.CLASSES, CLASS_ORDER, numbering, known, selected.stated),
    ]
    in_order = places is not None and places[1] and order.image is places[0]
    return ResolvedRows(order.image, ids_under(numbering), in_order, decisions)


def _select(
    table: PredictionColumns,
    selector: LabelSelector,
    orders: Sequence[RowOrder],
    known: Sequence[Numbering],
    *,
    are_columns: bool,
) -> _Selected:
    """Select among the readings that the user allows, unless the ground truth refutes them."""

    def among(orders: Sequence[RowOrder], known: Sequence[Numbering]) -> list[TestedLabels]:
        if table.gt_column is None:
            return selector.select(orders, known)
        order, numbering = fit_gt_column(table.gt_column, orders, known, selector.dataset)
        orders = [order] if order else orders
        if numbering is None or not known[0].name:
            return selector.select(orders, known)
        if are_columns and numbering.ids[0] == NONE:
            # Labels may count from 1, but columns count from 0.
            numbering = numbering._replace(ids=numbering.ids[1:])
        return selector.select(orders, [numbering, *known], is_prescribed=True)

    inferred = among(orders, known)
    stated = {
        code: table.stated[code]
        for code, choices in ((IMAGE_ORDER, orders), (CLASS_ORDER, known))
        if code in table.stated and choices[0].name
    }
    if not stated:
        return _Selected(inferred, {}, [])
    allowed_orders = _allowed(orders, IMAGE_ORDER, stated)
    if CLASS_ORDER in stated:
        allowed = selector.select(allowed_orders, _allowed(known, CLASS_ORDER, stated))
    else:
        allowed = among(allowed_orders, known)
    if not selector.refutes(inferred[0], allowed[0]):
        return _Selected(allowed, stated, [])
    names, best = listed([f"{code}={name}" for code, name in stated.items()]), inferred[0]
    message = (
        f"The ground truth contradicts the assumption {names}. It gives a top-1 accuracy of "
        f"{allowed[0].agreement.mean:.1%}. The accuracy is {best.agreement.mean:.1%} if images are "
        f"matched by “{best.reading.order.title}” and classes by “{best.reading.numbering.title}”."
    )
    return _Selected([best], {}, [Finding("assumption-refuted", message)])


def _allowed(choices: Sequence[Order], code: str, stated: Mapping[str, str]) -> list[Order]:
    """Return the one of `choices` that the user stated under `code`, or else all of them."""
    allowed = [each for each in choices if each.name == stated.get(code, each.name)]
    if not allowed:
        names = listed([f"{code}={each.name}" for each in choices], "or", len(choices))
        raise InspectorError(
            f"The assumption '{code}={stated[code]}' does not apply to these predictions. "
            f"Choose {names}."
        )
    return allowed


def _alternatives(choices: Sequence[Order], code: str) -> tuple[Alternative, ...]:
    found = (Alternative(f"{code}={e.name}", e.title, group=code) for e in choices if e.name)
    return tuple(dict.fromkeys(found))


def _ask_if_several(choices: Sequence[Order], code: str, subject: str) -> None:
    if len(alternatives := _alternatives(choices, code)) > 1:
        names, titles, *_ = zip(*alternatives, strict=True)
        reason = (
            f"{subject} could be {listed([f'“{each}”' for each in titles], 'or')}. These give "
            "different scores, and the ground truth does not show which is right."
        )
        raise AmbiguousError(reason, "assume", names, titles)


def _decision(
    topic: Topic, code: str, chosen: Order, choices: Sequence[Order], stated: Mapping[str, str]
) -> Decision:
    """Describe a choice. The default one counts as assumed, until the diagnosis confirms it."""
    basis = Basis.EVIDENCE
    if code in stated:
        basis = Basis.STATED
    elif chosen.name == choices[0].name:
        basis = Basis.ASSUMED if chosen.name else Basis.FORMAT
    return Decision(topic, chosen.title, basis, alternatives=_alternatives(choices, code))
