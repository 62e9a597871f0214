"""Error analysis for every task: error types, confusions and slices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.analysis.facets import NOT_SCORED, ErrorType, Facet, Group, json_key
from ilsvrc_core.analysis.oracle import Oracle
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
from ilsvrc_core.datasets.attributes import ATTRIBUTE_PREFIX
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
    """One error type's examples in a result, and how much fixing them would raise the score."""

    error_type: ErrorType
    examples: Query
    gain: float
    """The oracle gain: how much the score would rise if only this error type were fixed."""
    class_gains: Floats
    """(classes,): the oracle gain of each class's score."""
    explained: Query | None = None
    """Selects the missed ground truth that this error type's false positives explain."""


class Slice(NamedTuple):
    """A ground-truth property, such as object size, by which outcomes are broken down."""

    key: str
    """The facet's key in the outcome table, and the slice's key in JSON."""
    column_key: str
    """The key of the column that names each row of the slice's table."""
    facet: Facet
    groups: Sequence[Group] = ()
    """The facet's values, with their words for insights."""
    is_of_images: bool = False
    """Whether it is a property of the image, and not of the object."""
    image_codes: Ints | None = None
    """(images,): each image's group, if that says nothing about how many objects it has."""
    is_minor: bool = False
    """Whether its table is left out where space is short."""

    @classmethod
    def of(
        cls, key: str, column_key: str, title: str, groups: Sequence[Group], codes: Ints
    ) -> "Slice":
        """Build a slice with fixed groups. `codes` is (items,), of positions in `groups`."""
        return cls(key, column_key, Facet.of_categories(title, groups, codes), groups)


def slice_facets(slices: Sequence[Slice]) -> dict[str, Facet]:
    """Return the slices' facets by key, for `OutcomeTable.extended`."""
    return {each.key: each.facet for each in slices}


@dataclass(frozen=True, eq=False)
class Analysis:
    """A result's outcome table with each failure's error type, and the tables that count them.

    An "amount" is a number of items, or of pixels if the outcome table counts pixels.
    """

    outcome_table: OutcomeTable
    """Has the facets ERROR_TYPE, GT_CLASS, PREDICTED and those of `slices`, and measure COST."""
    error_types: Sequence[ErrorImpact]
    gain_title: str
    """The heading of the oracle gains, such as "AP gain"."""
    gain_pattern: str = "+.3f"
    """The number format of the oracle gains."""
    slices: Sequence[Slice] = ()
    oracle: Oracle | None = None
    """Computes the gain from fixing any of the failures. Insights need it."""
    hierarchy: Hierarchy | None = None
    hint: str = ""
    """Tells the user which additional data would allow more analysis."""
    analyse_above: "Callable[[float], Analysis] | None" = None
    """Analyses the same result at a confidence threshold. None if there are no confidences."""
    selection: Query = EVERYTHING
    """The filter on the tables. A table by class, for example, ignores its term on the class."""
    _latest_above: "dict[float, Analysis]" = field(default_factory=dict, init=False)

    def above(self, min_confidence: float) -> "Analysis":
        """Return the analysis without the predictions below a confidence, like `Result.above`."""
        if self.analyse_above is None or min_confidence == -np.inf:
            return self
        above = self._latest_above.get(min_confidence) or self.analyse_above(min_confidence)
        self._latest_above.clear()
        self._latest_above[min_confidence] = above
        return above

    def within(self, selection: Query) -> "Analysis":
        """Return the analysis with its tables filtered by `selection`."""
        return self if selection == self.selection else replace(self, selection=selection)

    def sliced_by(self, of_images: Sequence[Slice]) -> "Analysis":
        """Return the analysis with more slices, whose facets have a code for each image."""
        # Two threads may both have measured the images.
        if not (of_images := [e for e in of_images if e.key not in self.outcome_table.facets]):
            return self
        image, analyse = self.outcome_table.image, self.analyse_above
        added = [e._replace(facet=replace(e.facet, codes=e.facet.codes[image])) for e in of_images]
        return replace(
            self,
            outcome_table=self.outcome_table.extended(slice_facets(added)),
            slices=sorted([*added, *self.slices], key=lambda each: each.is_minor),
            analyse_above=analyse and (lambda threshold: analyse(threshold).sliced_by(of_images)),
        )

    def prepare(self) -> None:
        """Compute and cache the tables, so that the window does not have to wait for them."""
        _ = self.error_type_table, self.failing_class_table, self.pair_table, self.slice_tables
        _ = self.totals, self.outcome_counts, self.hierarchy and self.hierarchy.roots

    @lazy
    def _any_class(self) -> Query:
        """The terms of `selection` on where to look, such as a slice, except the class."""
        return self.selection.scope.without(CLASS)

    @lazy
    def outcome_counts(self) -> Ints:
        """(classes, outcomes): the items or pixels with each outcome, in the selected slices."""
        return self.outcome_table.tabulate(CLASS, OUTCOME, self._any_class)

    @lazy
    def _class_counts(self) -> list[Ints]:
        """For each error type, its items or pixels by class. The last entry is for no class."""
        return [
            self.outcome_table.amounts_by_class(self._any_class & each.examples)
            for each in self.error_types
        ]

    @lazy
    def _explained_counts(self) -> list[Ints | None]:
        """For each error type, (classes + 1,): the misses due to its false positives, or None."""
        return [
            None
            if each.explained is None
            else self.outcome_table.amounts_by_class(self._any_class & each.explained)
            for each in self.error_types
        ]

    @lazy
    def confusion(self) -> Ints:
        """(classes + 1, classes + 1): amounts by ground-truth class (rows) and predicted class.

        The last row and column stand for "nothing": false positives and misses.
        """
        return self.outcome_table.tabulate(
            GT_CLASS, PREDICTED, self.selection.without(GT_CLASS, PREDICTED)
        )

    @lazy
    def gt_totals(self) -> Ints:
        """(classes + 1,): the amount of each ground-truth class, to normalise confusions."""
        return self.outcome_table.tabulate(GT_CLASS, PREDICTED, self._any_class).sum(axis=1)

    def _selected_gain(self, impact: ErrorImpact) -> float | None:
        """Return the gain from fixing an error type within the selected classes and slices.

        If one class is selected, that is the gain in its own score.
        """
        labels = self.selection.codes(CLASS)
        scope = self._any_class if len(labels) == 1 else self.selection.scope
        gain, class_gains = impact.gain, impact.class_gains
        if scope.terms and not math.isnan(gain):
            if self.oracle is None:
                return None
            items = self.outcome_table.select(scope & impact.examples)
            gain, class_gains = self.oracle.table_gains(items)
        return float(class_gains[labels[0]]) if len(labels) == 1 else gain

    @property
    def _amount_title(self) -> str:
        return "Count" if self.outcome_table.pixels is None else "Pixels"

    @lazy
    def error_type_table(self) -> Table:
        """A table of each error type's amount, oracle gain and meaning."""
        labels = list(self.selection.codes(CLASS))

        def total(by_class: Ints | None) -> int | None:
            return (
                None if by_class is None else int((by_class[labels] if labels else by_class).sum())
            )

        def link(row: int, key: str) -> Query | None:
            impact = self.error_types[row]
            examples = impact.explained if key == EXPLAINS else impact.examples
            return examples and self.selection.scope & examples

        gains = list(map(self._selected_gain, self.error_types))
        columns: list[FilledColumn] = [
            (Column(NAME, "Error type"), [each.error_type.title for each in self.error_types]),
            (Column(AMOUNT, self._amount_title, COUNT), list(map(total, self._class_counts))),
            (Column(GAIN, self.gain_title, self.gain_pattern), gains),
        ]
        if any(each.explained for each in self.error_types):
            explained = list(map(total, self._explained_counts))
            columns.append((Column(EXPLAINS, "Misses explained", COUNT), explained))
        meanings = [each.error_type.description for each in self.error_types]
        columns.append((Column(MEANING, "Meaning"), meanings))
        return Table.from_columns("causes", "Error types", columns, link)

    @lazy
    def class_table(self) -> Table:
        """A table with a row for each class and a column for the amount of each error type."""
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

        return Table.from_columns("causes_by_class", "Error types by class", columns, link)

    @lazy
    def failing_class_table(self) -> Table:
        """`class_table` without its rows and columns of zeros, and with most errors first."""
        totals = np.sum([each[:-1] for each in self._class_counts], axis=0)
        order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        return self.class_table.take(order.tolist()).without_zero_columns()

    @lazy
    def pair_table(self) -> Table:
        """A table of pairs of a ground-truth class and another predicted class, commonest first."""
        between_classes = self.confusion[:-1, :-1].copy()
        np.fill_diagonal(between_classes, 0)
        gt, predicted = np.nonzero(between_classes)
        order = np.argsort(-between_classes[gt, predicted], kind="stable")[:_MOST_PAIRS]
        gt, predicted = gt[order], predicted[order]
        names = self.outcome_table.facets[CLASS].values
        amount_key = "count" if self.outcome_table.pixels is None else "pixels"
        amounts = between_classes[gt, predicted].tolist()
        columns: list[FilledColumn] = [
            (Column("truth", "Ground truth"), [names[label] for label in gt.tolist()]),
            (Column("predicted", "Predicted"), [names[label] for label in predicted.tolist()]),
            (Column(amount_key, self._amount_title, COUNT), amounts),
            (Column("rate", "Share of class", ".1%"), (amounts / self.gt_totals[gt]).tolist()),
        ]

        def link(row: int, key: str) -> Query:
            return self.selection.where(GT_CLASS, gt[row]).where(PREDICTED, predicted[row])

        return Table.from_columns("most_confused_pairs", "Most confused pairs", columns, link)

    @lazy
    def slice_tables(self) -> list[Table]:
        """One table for each slice, with the amounts and rates of each of its values."""
        return [
            slice_table(self.outcome_table, each.key, each.column_key, self.selection)
            for each in self.slices
        ]

    @lazy
    def totals(self) -> dict[str, int]:
        """The number of items or pixels with each outcome, by its key. `selection` is ignored."""
        amounts = self.outcome_table.outcome_totals.tolist()
        return dict(zip(self.outcome_table.facets[OUTCOME].keys, amounts, strict=True))

    def to_json(self) -> dict[str, Any]:
        """Return what `ilsvrc failures --json` adds: counts, error types, confusions and slices."""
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
            # The user's slices come last, so they replace a built-in slice of the same name.
            key=lambda pair: pair[0].key.startswith(ATTRIBUTE_PREFIX),
        )
        return {
            "min_confidence": finite_or_none(self.outcome_table.min_confidence),
            "counts": counts,
            "causes": error_types,
            "confused": self.pair_table.records()[:_MOST_PAIRS_IN_JSON],
            "slices": {
                e.key.removeprefix(ATTRIBUTE_PREFIX): table.records() for e, table in slices
            },
        }
