"""Tables of the outcome counts and rates for each value of a slice."""

from ilsvrc_core.analysis.outcome_table import OUTCOME, OutcomeTable, Query
from ilsvrc_core.analysis.score_tables import with_outcome_counts
from ilsvrc_core.analysis.table import COUNT, Column, FilledColumn, Table
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import Ints, ratio


def slice_table(outcome_table: OutcomeTable, key: str, column_key: str, selection: Query) -> Table:
    """Return a table with a row for each value of the slice whose facet is `key`.

    `column_key` is the key of the table and of its first column, which names the values.

    The table counts every outcome. If `selection` asks for one kind of item, such as an error
    type, it has the share of that kind instead.
    """
    facet, wanted = outcome_table.facets[key], selection.without(key)
    names: FilledColumn = Column(column_key, facet.title), facet.values
    counts = outcome_table.tabulate(key, OUTCOME, wanted.scope)
    if wanted == wanted.scope:
        table = Table.from_columns(column_key, facet.title, [names, *_rates(outcome_table, counts)])
        return with_outcome_counts(table, outcome_table, key, wanted, counts)

    chosen = outcome_table.tabulate(key, OUTCOME, wanted).sum(axis=1)
    whole = counts[:, [not e.is_event for e in outcome_table.facets[OUTCOME].outcomes]].sum(axis=1)
    columns = [
        names,
        (Column("rate", "Rate", ".1%", is_score=True), ratio(chosen, whole).tolist()),
        (Column("selected", "Selected", COUNT), chosen.tolist()),
        (Column("all", f"All {outcome_table.unit}s", ","), whole.tolist()),
    ]
    return Table.from_columns(
        column_key, facet.title, columns, lambda row, _: wanted.where(key, row)
    )


def _rates(outcome_table: OutcomeTable, counts: Ints) -> list[FilledColumn]:
    """Return precision and recall columns if the task has misses, or else an accuracy column."""
    outcome = outcome_table.facets[OUTCOME]
    correct, nearly, wrong, missed = (
        counts[:, [tone is wanted for tone in outcome.tones]].sum(axis=1)
        for wanted in (Tone.CORRECT, Tone.NEARLY, Tone.WRONG, Tone.MISSED)
    )
    if Tone.MISSED not in outcome.tones:
        return [
            (
                Column("accuracy", "Accuracy", ".1%"),
                ratio(correct, correct + nearly + wrong).tolist(),
            )
        ]
    return [
        (Column("precision", "Precision", ".1%"), ratio(correct, correct + wrong).tolist()),
        (Column("recall", "Recall", ".1%"), ratio(correct, correct + missed).tolist()),
    ]
