"""The tables that every result has: its scores by class, and by video or image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilsvrc_core.analysis.facets import json_key
from ilsvrc_core.analysis.outcome_table import (
    CLASS,
    EVERYTHING,
    IMAGE,
    OUTCOME,
    VIDEO,
    OutcomeTable,
    Query,
)
from ilsvrc_core.analysis.result import Result
from ilsvrc_core.analysis.table import COUNT, Column, FilledColumn, Table
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.support.arrays import Ints

# The keys of the tables, and of the columns that other code looks up.
CLASSES = "classes"
VIDEOS = "snippets"
IMAGES = "images"
ID = "id"
SCORE = "score"
COVERAGE = "coverage"
_SIZE = "size"


def with_outcome_counts(
    table: Table, outcome_table: OutcomeTable, facet: str, scope: Query, counts: Ints | None = None
) -> Table:
    """Add a column of counts for each outcome that occurs. Its cells link to their examples.

    `table` must have a row for each value of the facet whose key is `facet`. Only the items that
    match `scope` count. `counts` is (values, outcomes), if the caller has already computed them.
    """
    scope = scope.without(facet)
    counts = outcome_table.tabulate(facet, OUTCOME, scope) if counts is None else counts
    outcomes = outcome_table.facets[OUTCOME].outcomes
    key_suffix, title_suffix = ("", "") if outcome_table.pixels is None else ("_px", " px")
    present = np.flatnonzero(outcome_table.outcome_totals).tolist()
    outcome_of_key = {json_key(outcomes[code].key) + key_suffix: code for code in present}
    columns = [
        Column(
            key,
            (outcomes[code].plural or outcomes[code].title) + title_suffix,
            COUNT,
            is_minor=outcomes[code].tone is Tone.IGNORED,
            short_title=outcomes[code].short_title,
        )
        for key, code in outcome_of_key.items()
    ]
    amounts = counts[:, present].tolist()
    rows = [(*row, *more) for row, more in zip(table.rows, amounts, strict=True)]

    def link(row: int, key: str) -> Query:
        return scope.where(facet, row).where(OUTCOME, outcome_of_key.get(key))

    return Table(table.key, table.title, [*table.columns, *columns], rows, link)


def _score_column(result: Result, scores: Sequence[float]) -> FilledColumn:
    title, pattern = result.class_score_title, result.class_score_pattern
    return Column(SCORE, title, pattern, is_score=True), scores


def class_table(result: Result) -> Table:
    """Return a table of each class's id, name and score, without building the outcome table."""
    classes = result.dataset.classes
    columns: list[FilledColumn] = [
        (Column(ID, "Id", "d"), classes.ids.tolist()),
        (Column("name", "Class"), classes.names),
    ]
    if result.metrics:
        columns.append(_score_column(result, result.class_scores.tolist()))
        # A challenge's table has only its official score.
        columns += [] if result.dataset.has_server else result.class_metrics()
    return Table.from_columns(CLASSES, "Classes", columns)


def video_table(result: Result, *, with_counts: bool = True) -> Table | None:
    """Return a table of each video's frame count, coverage and score, or None without videos.

    Coverage is the share of a video's frames that have predictions. Without `with_counts`, metrics
    that count an outcome are left out, for a caller that adds the outcomes' own columns.
    """
    videos = result.dataset.images.videos
    if videos is None:
        return None
    covered = np.bincount(videos.of_image[result.covered()], minlength=len(videos.names))
    columns: list[FilledColumn] = [
        (Column("name", "Video"), videos.names),
        (Column("frames", "Frames", ","), videos.lengths.tolist()),
        (Column(COVERAGE, "Covered", ".0%"), (covered / videos.lengths).tolist()),
    ]
    if (scores := result.video_scores()) is not None:
        columns.append(_score_column(result, scores.tolist()))
    columns += [each for each in result.video_metrics() if with_counts or not each[0].is_count]
    return Table.from_columns(VIDEOS, "Videos", columns)


def _image_table(result: Result) -> Table | None:
    if not (scores := result.image_scores()):
        return None
    columns: list[FilledColumn] = [(Column("name", "Image"), result.dataset.images.keys)]
    for score in scores:
        columns.append(
            (Column(score.key, score.title, ".1%", is_score=True), score.values.tolist())
        )
    return Table.from_columns(IMAGES, "Images", columns)


def breakdowns(result: Result) -> dict[str, list[dict[str, Any]]]:
    """Return the scores by video or image, as records for JSON."""
    tables = video_table(result), _image_table(result)
    return {table.key: table.records() for table in tables if table}


def score_tables(
    result: Result, outcome_table: OutcomeTable | None = None, scope: Query = EVERYTHING
) -> list[Table]:
    """Return tables of scores and outcome counts by class, and by video or image if available.

    Pass the `outcome_table` of a confidence threshold, or a `scope`, to change the counts. The
    scores stay the same.
    """
    outcome_table = result.outcome_table if outcome_table is None else outcome_table
    by_facet = {
        CLASS: class_table(result),
        VIDEO: video_table(result, with_counts=False),
        IMAGE: _image_table(result),
    }
    return [
        with_outcome_counts(table, outcome_table, facet, scope)
        for facet, table in by_facet.items()
        if table
    ]


def with_class_sizes(table: Table, outcome_table: OutcomeTable, scope: Query) -> Table:
    """Add each class's amount of ground truth to a table by class, after the class's name."""
    scope, outcomes = scope.without(CLASS), outcome_table.gt_outcomes
    sizes = outcome_table.tabulate(CLASS, OUTCOME, scope)[:, outcomes].sum(axis=1).tolist()
    column = Column(_SIZE, f"{outcome_table.unit.capitalize()}s", COUNT)
    rows = [(*row[:2], size, *row[2:]) for row, size in zip(table.rows, sizes, strict=True)]

    def link(row: int, key: str) -> Query | None:
        of_class = scope.where(CLASS, row)
        return of_class.where(OUTCOME, outcomes) if key == _SIZE else table.link(row, key)

    columns = [*table.columns[:2], column, *table.columns[2:]]
    return Table(table.key, table.title, columns, rows, link)
