"""The causes of a result's failures, in terms that are the same for every task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED, ErrorType, Facet, json_key
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    EVERYTHING,
    GT_CLASS,
    OUTCOME,
    PREDICTED,
    OutcomeTable,
    Query,
)
from ilsvrc_core.analysis.slice_tables import slice_table
from ilsvrc_core.analysis.table import COUNT, Column, FilledColumn, Table
from ilsvrc_core.datasets.attributes import OWN_SLICE, Attribute
from ilsvrc_core.datasets.hierarchy import Hierarchy
from ilsvrc_core.support.arrays import Floats, Ints
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import finite_or_none

# The keys of the columns of `Analysis.error_type_table`.
NAME = "name"
AMOUNT = "amount"
GAIN = "gain"
EXPLAINS = "explains"
MEANING = "meaning"

_MOST_PAIRS = 500
_MOST_PAIRS_IN_JSON = 20


@dataclass(frozen=True, eq=False)
class ErrorImpact:
    """What one cause of failure does to a result: its examples, and its oracle gain."""

    error_type: ErrorType
    examples: Query
    gain: float
    """The oracle gain: how much the score would rise if this cause alone were put right."""
    class_gains: Floats
    """(classes,): the same for each class's score."""
    explained: Query | None = None
    """The missed truths that this cause's false predictions account for."""


class Slice(NamedTuple):
    """A property of the truth, such as object size, by which outcomes are broken down."""

    key: str
    """The facet's key in the ledger, and the slice's in JSON."""
    column_key: str
    """The key of the column that names each row of the slice's sheet."""
    facet: Facet


def slice_facets(slices: Sequence[Slice]) -> dict[str, Facet]:
    """The slices' facets by key, to extend a ledger with."""
    return {each.key: each.facet for each in slices}


@dataclass(frozen=True, eq=False)
class Analysis:
    """A result's ledger with a cause for each failure, and the tables that count them."""

    outcome_table: OutcomeTable
    """It has the facets CAUSE, TRUE, PREDICTED and those of `slices`, and the measure COST."""
    error_types: Sequence[ErrorImpact]
    gain_title: str
    gain_pattern: str
    slices: Sequence[Slice] = ()
    hierarchy: Hierarchy | None = None
    hint: str = ""
    """What more could be said with more data."""
    analyse_above: "Callable[[float], Analysis] | None" = None
    """Analyses the same result under a confidence cut. None where there are no confidences."""
    selection: Query = EVERYTHING
    """What the tables obey. Each leaves out the terms that it breaks down itself."""
    _latest_above: "dict[float, Analysis]" = field(default_factory=dict, init=False)

    def above(self, min_confidence: float) -> "Analysis":
        """The analysis without the predictions below a confidence, as `Result.above` counts."""
        if self.analyse_above is None or min_confidence == -np.inf:
            return self
        cut = self._latest_above.get(min_confidence) or self.analyse_above(min_confidence)
        self._latest_above.clear()
        self._latest_above[min_confidence] = cut
        return cut

    def within(self, selection: Query) -> "Analysis":
        """The analysis whose tables obey a selection."""
        return self if selection == self.selection else replace(self, selection=selection)

    def sliced_by(self, attributes: Sequence[Attribute]) -> "Analysis":
        """With a slice for each of the user's own attributes, before the others."""
        if not attributes:
            return self
        slices = [
            Slice(
                e.key, "value", Facet.of_names(e.name, e.values, e.codes[self.outcome_table.image])
            )
            for e in attributes
        ]
        analyse = self.analyse_above
        return replace(
            self,
            outcome_table=self.outcome_table.extended(slice_facets(slices)),
            slices=[*slices, *self.slices],
            analyse_above=analyse and (lambda cut: analyse(cut).sliced_by(attributes)),
        )

    def prepare(self) -> None:
        """Do the counting now, so that a window need not wait for it."""
        _ = self.error_type_table, self.class_table, self.pair_table, self.slice_tables, self.totals
        _ = self.outcome_counts, self.hierarchy and self.hierarchy.roots

    @lazy
    def _any_class(self) -> Query:
        return self.selection.scope.without(CLASS)

    @lazy
    def outcome_counts(self) -> Ints:
        """(classes, outcomes): the amount of each outcome in each class."""
        return self.outcome_table.tabulate(CLASS, OUTCOME, self._any_class)

    @lazy
    def _class_counts(self) -> list[Ints]:
        """For each cause, (classes + 1,): the amount of its examples."""
        return [
            self.outcome_table.amounts_by_class(self._any_class & each.examples)
            for each in self.error_types
        ]

    @lazy
    def _explained_counts(self) -> list[Ints | None]:
        """For each cause that can explain misses, (classes + 1,): how many it explains."""
        return [
            None
            if each.explained is None
            else self.outcome_table.amounts_by_class(self._any_class & each.explained)
            for each in self.error_types
        ]

    @lazy
    def confusion(self) -> Ints:
        """(classes + 1, classes + 1): amounts by true and predicted class. The last is nothing."""
        return self.outcome_table.tabulate(
            GT_CLASS, PREDICTED, self.selection.without(GT_CLASS, PREDICTED)
        )

    @lazy
    def gt_totals(self) -> Ints:
        """(classes + 1,): the amount of each true class, of which a confusion is a share."""
        return self.outcome_table.tabulate(GT_CLASS, PREDICTED, self._any_class).sum(axis=1)

    @property
    def has_gains(self) -> bool:
        """Whether they are known for the selection: over all classes or one, but not in a slice."""
        return not self._any_class.terms and len(self.selection.codes(CLASS)) <= 1

    @property
    def _amount_title(self) -> str:
        return "Count" if self.outcome_table.pixels is None else "Pixels"

    @lazy
    def error_type_table(self) -> Table:
        """Each cause's amount, oracle gain and meaning."""
        labels = list(self.selection.codes(CLASS))

        def total(by_class: Ints | None) -> int | None:
            return (
                None if by_class is None else int((by_class[labels] if labels else by_class).sum())
            )

        def link(row: int, key: str) -> Query | None:
            impact = self.error_types[row]
            examples = impact.explained if key == EXPLAINS else impact.examples
            return examples and self.selection.scope & examples

        gains = [
            (float(each.class_gains[labels[0]]) if labels else each.gain)
            if self.has_gains
            else None
            for each in self.error_types
        ]
        columns: list[FilledColumn] = [
            (Column(NAME, "Cause"), [each.error_type.title for each in self.error_types]),
            (Column(AMOUNT, self._amount_title, COUNT), list(map(total, self._class_counts))),
            (Column(GAIN, self.gain_title, self.gain_pattern), gains),
        ]
        if any(each.explained for each in self.error_types):
            explained = list(map(total, self._explained_counts))
            columns.append((Column(EXPLAINS, "Misses explained", COUNT), explained))
        meanings = [each.error_type.description for each in self.error_types]
        columns.append((Column(MEANING, "Meaning"), meanings))
        return Table.from_columns("causes", "Causes", columns, link)

    @lazy
    def class_table(self) -> Table:
        """A row for each class, with a column for the amount of each cause."""
        columns: list[FilledColumn] = [
            (Column(CLASS, "Class"), self.outcome_table.facets[CLASS].values)
        ]
        for impact, counts in zip(self.error_types, self._class_counts, strict=True):
            columns.append(
                (
                    Column(impact.error_type.key, impact.error_type.title, COUNT),
                    counts[:-1].tolist(),
                )
            )
        examples = {each.error_type.key: each.examples for each in self.error_types}

        def link(row: int, key: str) -> Query:
            return (self._any_class & examples.get(key, EVERYTHING)).where(CLASS, row)

        return Table.from_columns("causes_by_class", "Causes by class", columns, link)

    @lazy
    def pair_table(self) -> Table:
        """The pairs of a true and another predicted class, the most confused first."""
        between_classes = self.confusion[:-1, :-1].copy()
        np.fill_diagonal(between_classes, 0)
        true, predicted = np.nonzero(between_classes)
        order = np.argsort(-between_classes[true, predicted], kind="stable")[:_MOST_PAIRS]
        true, predicted = true[order], predicted[order]
        names = self.outcome_table.facets[CLASS].values
        amount_key = "count" if self.outcome_table.pixels is None else "pixels"
        amounts = between_classes[true, predicted].tolist()
        columns: list[FilledColumn] = [
            (Column("truth", "Truth"), [names[label] for label in true.tolist()]),
            (Column("predicted", "Predicted"), [names[label] for label in predicted.tolist()]),
            (Column(amount_key, self._amount_title, COUNT), amounts),
            (Column("rate", "Of that truth", ".1%"), (amounts / self.gt_totals[true]).tolist()),
        ]

        def link(row: int, key: str) -> Query:
            return self.selection.where(GT_CLASS, true[row]).where(PREDICTED, predicted[row])

        return Table.from_columns("most_confused_pairs", "Most confused pairs", columns, link)

    @lazy
    def slice_tables(self) -> list[Table]:
        """For each slice and each of its values, amounts and rates."""
        return [slice_table(self.outcome_table, *each[:2], self.selection) for each in self.slices]

    @lazy
    def totals(self) -> dict[str, int]:
        """The amount of each outcome, by its key."""
        amounts = self.outcome_table.outcome_totals.tolist()
        return dict(zip(self.outcome_table.facets[OUTCOME].keys, amounts, strict=True))

    def to_json(self) -> dict[str, Any]:
        """What `ilsvrc failures --json` adds: counts, causes, confused pairs and slices."""
        counts = {json_key(key): n for key, n in self.totals.items() if key != NOT_SCORED.key}
        error_types = [
            {
                "cause": impact.error_type.key,
                "count": int(amounts.sum()),
                "gain": finite_or_none(impact.gain),
                **({} if explained is None else {"explains": int(explained.sum())}),
                "class_counts": amounts[:-1].tolist(),
                "class_gains": list(map(finite_or_none, impact.class_gains)),
            }
            for impact, amounts, explained in zip(
                self.error_types, self._class_counts, self._explained_counts, strict=True
            )
        ]
        slices = sorted(
            zip(self.slices, self.slice_tables, strict=True),
            # The user's own come last, and so win a name that one of ours has too.
            key=lambda pair: pair[0].key.startswith(OWN_SLICE),
        )
        return {
            "min_confidence": finite_or_none(self.outcome_table.min_confidence),
            "counts": counts,
            "causes": error_types,
            "confused": self.pair_table.records()[:_MOST_PAIRS_IN_JSON],
            "slices": {e.key.removeprefix(OWN_SLICE): table.records() for e, table in slices},
        }
