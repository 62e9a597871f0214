"""The ways to narrow or widen a selection, each with the number of items that it has."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import CLASS, OUTCOME, VIDEO, OutcomeTable, Query


class Choice(NamedTuple):
    """One value of a facet, or one error type."""

    title: str
    amount: int
    """Its items or pixels, among those that the rest of the selection keeps."""
    is_chosen: bool
    toggled: Query
    """The selection with this choice added, or removed if it is chosen."""


class ChoiceGroup(NamedTuple):
    """The choices of one facet. Those without items are left out, unless they are chosen."""

    title: str
    choices: list[Choice]
    is_minor: bool = False


def filter_choices(
    table: OutcomeTable,
    analysis: Analysis | None,
    selection: Query,
    shown: Callable[[Query], Query] = lambda selection: selection,
) -> list[ChoiceGroup]:
    """Return the outcomes, error types, classes, videos and slices. This is slow.

    `analysis` is that of `table`, if it is ready. `shown` gives the items that a page shows for a
    selection, such as only its failures.
    """

    def of_facet(key: str, *, is_minor: bool = False) -> ChoiceGroup:
        facet, chosen, others = table.facets[key], selection.codes(key), selection.without(key)
        amounts = table.tabulate(key, OUTCOME, others if key == OUTCOME else shown(others)).sum(1)
        # Names have no order of their own, and may be too many to read.
        is_sorted = key in (CLASS, VIDEO)
        order = np.argsort(-amounts, kind="stable").tolist() if is_sorted else range(len(amounts))
        choices = [
            Choice(
                facet.values[code],
                int(amounts[code]),
                code in chosen,
                selection.where(key, sorted({*chosen} ^ {code}) or None),
            )
            for code in order
            if amounts[code] or code in chosen
        ]
        is_constant = len(facet.values) == 1 and not chosen
        return ChoiceGroup(facet.title, [] if is_constant else choices, is_minor)

    groups = [
        of_facet(OUTCOME),
        ChoiceGroup("Error type", _error_types(analysis, selection) if analysis else []),
        *(of_facet(key) for key in (CLASS, VIDEO) if key in table.facets),
        *(of_facet(e.key, is_minor=e.is_minor) for e in (analysis.slices if analysis else ())),
    ]
    return [each for each in groups if each.choices]


def _error_types(analysis: Analysis, selection: Query) -> list[Choice]:
    table, scope, choices = analysis.outcome_table, selection.scope, []
    for impact in analysis.error_types:
        examples = scope & impact.examples
        is_chosen = selection & impact.examples == selection
        if (amount := table.amount(table.select(examples))) or is_chosen:
            toggled = scope if is_chosen else examples
            choices.append(Choice(impact.error_type.title, amount, is_chosen, toggled))
    return choices
