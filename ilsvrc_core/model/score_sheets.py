"""The tables that every result has: its scores by class, and by snippet or image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilsvrc_core.model.facets import json_key
from ilsvrc_core.model.ledger import CLASS, EVERYTHING, IMAGE, OUTCOME, SNIPPET, Ledger, Query
from ilsvrc_core.model.palette import Tone
from ilsvrc_core.model.result import Result
from ilsvrc_core.model.sheet import COUNT, Column, FilledColumn, Sheet
from ilsvrc_core.support.arrays import Ints

# The keys of the sheets, and of the columns that other code looks up.
CLASSES = "classes"
SNIPPETS = "snippets"
IMAGES = "images"
ID = "id"
SCORE = "score"
COVERAGE = "coverage"


def with_outcome_counts(
    sheet: Sheet, ledger: Ledger, facet: str, scope: Query, counts: Ints | None = None
) -> Sheet:
    """Add a linked column for each outcome that occurs, to a sheet with a row per facet value.

    `counts` are those within `scope`, if they are at hand.
    """
    scope = scope.without(facet)
    counts = ledger.tabulate(facet, OUTCOME, scope) if counts is None else counts
    outcomes = ledger.facets[OUTCOME]
    key_suffix, title_suffix = ("", "") if ledger.pixels is None else ("_px", " px")
    present = np.flatnonzero(ledger.outcome_totals).tolist()
    outcome_of_key = {json_key(outcomes.keys[code]) + key_suffix: code for code in present}
    columns = [
        Column(
            key,
            outcomes.values[code] + title_suffix,
            COUNT,
            is_minor=outcomes.tones[code] is Tone.IGNORED,
        )
        for key, code in outcome_of_key.items()
    ]
    amounts = counts[:, present].tolist()
    rows = [(*row, *more) for row, more in zip(sheet.rows, amounts, strict=True)]

    def link(row: int, key: str) -> Query:
        return scope.where(facet, row).where(OUTCOME, outcome_of_key.get(key))

    return Sheet(sheet.key, sheet.title, [*sheet.columns, *columns], rows, link)


def _score_column(result: Result, scores: Sequence[float]) -> FilledColumn:
    title, pattern = result.class_score_title, result.class_score_pattern
    return Column(SCORE, title, pattern, is_score=True), scores


def class_sheet(result: Result) -> Sheet:
    """Each class's id, name and score. It has no counts, so the ledger need not be built."""
    classes = result.dataset.classes
    columns: list[FilledColumn] = [
        (Column(ID, "Id", "d"), classes.ids.tolist()),
        (Column("name", "Class"), classes.names),
    ]
    if result.metrics:
        columns.append(_score_column(result, result.class_scores.tolist()))
    return Sheet.from_columns(CLASSES, "Classes", columns)


def snippet_sheet(result: Result) -> Sheet | None:
    """Each snippet's frames, the share of them that have rows, and its score; None if no video."""
    snippets = result.dataset.images.snippets
    if snippets is None:
        return None
    covered = np.bincount(snippets.of_image[result.covered()], minlength=len(snippets.names))
    columns: list[FilledColumn] = [
        (Column("name", "Snippet"), snippets.names),
        (Column("frames", "Frames", ","), snippets.lengths.tolist()),
        (Column(COVERAGE, "Covered", ".0%"), (covered / snippets.lengths).tolist()),
    ]
    if (scores := result.snippet_scores()) is not None:
        columns.append(_score_column(result, scores.tolist()))
    return Sheet.from_columns(SNIPPETS, "Snippets", columns)


def _image_sheet(result: Result) -> Sheet | None:
    if not (scores := result.image_scores()):
        return None
    columns: list[FilledColumn] = [(Column("name", "Image"), result.dataset.images.keys)]
    for score in scores:
        columns.append(
            (Column(score.key, score.title, ".1%", is_score=True), score.values.tolist())
        )
    return Sheet.from_columns(IMAGES, "Images", columns)


def breakdowns(result: Result) -> dict[str, list[dict[str, Any]]]:
    """The scores by snippet or image, for JSON."""
    sheets = snippet_sheet(result), _image_sheet(result)
    return {sheet.key: sheet.records() for sheet in sheets if sheet}


def score_sheets(
    result: Result, ledger: Ledger | None = None, scope: Query = EVERYTHING
) -> list[Sheet]:
    """Scores and outcome counts by class, and by snippet or image where the task has them.

    The `ledger` of a confidence cut, and a `scope`, change the counts and never the scores.
    """
    ledger = result.ledger if ledger is None else ledger
    by_facet = {
        CLASS: class_sheet(result),
        SNIPPET: snippet_sheet(result),
        IMAGE: _image_sheet(result),
    }
    return [
        with_outcome_counts(sheet, ledger, facet, scope)
        for facet, sheet in by_facet.items()
        if sheet
    ]
