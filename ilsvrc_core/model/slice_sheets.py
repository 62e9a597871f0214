"""How the items of each value of a slice fared, in amounts and in rates."""

from ilsvrc_core.model.ledger import OUTCOME, Ledger, Query
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.model.score_sheets import with_outcome_counts
from ilsvrc_core.model.sheet import COUNT, Column, FilledColumn, Sheet
from ilsvrc_core.support.arrays import Ints, ratio


def slice_sheet(ledger: Ledger, key: str, column_key: str, selection: Query) -> Sheet:
    """Every outcome; or, if the selection asks for one kind of item, the share of that kind."""
    facet, wanted = ledger.facets[key], selection.without(key)
    names: FilledColumn = Column(column_key, facet.title), facet.values
    counts = ledger.tabulate(key, OUTCOME, wanted.scope)
    if wanted == wanted.scope:
        sheet = Sheet.from_columns(column_key, facet.title, [names, *_rates(ledger, counts)])
        return with_outcome_counts(sheet, ledger, key, wanted, counts)

    chosen, whole = ledger.tabulate(key, OUTCOME, wanted).sum(axis=1), counts.sum(axis=1)
    columns = [
        names,
        (Column("rate", "Rate", ".1%", is_score=True), ratio(chosen, whole).tolist()),
        (Column("selected", "Selected", COUNT), chosen.tolist()),
        (Column("all", f"All {ledger.unit}s", ","), whole.tolist()),
    ]
    return Sheet.from_columns(
        column_key, facet.title, columns, lambda row, _: wanted.where(key, row)
    )


def _rates(ledger: Ledger, counts: Ints) -> list[FilledColumn]:
    """Precision and recall where things can be missed, and else the share that is right."""
    outcome = ledger.facets[OUTCOME]
    right, nearly, false, missed = (
        counts[:, [tone is wanted for tone in outcome.tones]].sum(axis=1)
        for wanted in (Tone.CORRECT, Tone.NEARLY, Tone.FALSE, Tone.MISSED)
    )
    if Tone.MISSED not in outcome.tones:
        return [
            (Column("accuracy", "Accuracy", ".1%"), ratio(right, right + nearly + false).tolist())
        ]
    return [
        (Column("precision", "Precision", ".1%"), ratio(right, right + false).tolist()),
        (Column("recall", "Recall", ".1%"), ratio(right, right + missed).tolist()),
    ]
