"""The ways to narrow or widen a selection, each with the number of items that it has."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ilsvrc_core.analysis.error_analysis import Analysis
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    ERROR_TYPE,
    OUTCOME,
    VIDEO,
    OutcomeTable,
    Query,
)


class Choice(NamedTuple):
    """One value of a facet."""

    facet: str
    code: int
    title: str
    amount: int
    """Its items or pixels, among those that the rest of the selection keeps."""

    def is_in(self, selection: Query) -> bool:
        """Return whether a selection has this choice."""
        return self.code in selection.codes(self.facet)

    def toggled(self, selection: Query) -> Query:
        """Return a selection with this choice added, or removed if it has it."""
        codes = sorted({*selection.codes(self.facet)} ^ {self.code})
        return selection.where(self.facet, codes or None)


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
        facet, chosen = table.facets[key], selection.codes(key)
        with_any = shown(selection.where(key, range(len(facet.values))))
        amounts = table.tabulate(key, OUTCOME, with_any.without(key)).sum(axis=1)
        # Names have no order of their own, and may be too many to read.
        is_sorted = key in (CLASS, VIDEO)
        order = np.argsort(-amounts, kind="stable").tolist() if is_sorted else range(len(amounts))
        choices = [
            Choice(key, code, facet.values[code], int(amounts[code]))
            for code in order
            if amounts[code] or code in chosen
        ]
        is_constant = len(facet.values) == 1 and not chosen
        return ChoiceGroup(facet.title, [] if is_constant else choices, is_minor)

    groups = [
        *(of_facet(key) for key in (OUTCOME, ERROR_TYPE, CLASS, VIDEO) if key in table.facets),
        *(of_facet(e.key, is_minor=e.is_minor) for e in (analysis.slices if analysis else ())),
    ]
    return [each for each in groups if each.choices]
