"""A classifier's table that has a row for each predicted label, turned into one for each image."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilsvrc_core.submissions.arrays import as_column, from_arrays
from ilsvrc_core.submissions.submission import Column, ColumnName, Submission
from ilsvrc_core.support.arrays import Ints, first_of_runs, is_repeat, renumber, share

_ONE_LABEL = [ColumnName.IMAGE, ColumnName.LABEL]


def with_labels_gathered(table: Submission, is_image: Callable[[str], bool]) -> Submission:
    """The same table unless it is in long form, with a score or a rank for each label.

    `is_image` tells whether a name is that of exactly one image.
    """
    names = [each.name for each in table.columns]
    has_scores = names == [*_ONE_LABEL, ColumnName.SCORE]
    is_ranked = names == _ONE_LABEL and table.ranks is not None
    is_damaged = table.width != len(names)
    if not (has_scores or is_ranked) or share(is_damaged) > 0.1:
        return table
    first = table.columns[0]
    if first.words and first.words.distinct > len(table) / 2:
        return table
    image, label = (_codes(each) for each in table.columns[:2])
    # Such a row stays on its own, to be reported.
    image = renumber(np.where(is_damaged, len(table) + np.arange(len(table)), image))
    image_count = int(image.max()) + 1
    # Two runs in one table often give an image the same label twice.
    repeats = share(is_repeat(image.astype(np.int64) * (int(label.max()) + 1) + label))
    if image_count > len(table) / 2 or repeats > 0.02:
        return table
    # A base name that several class folders have repeats too.
    if first.words and not any(map(is_image, first.words.sample(20))):
        return table
    return _gathered(table, image)


def _codes(column: Column) -> Ints:
    """(rows,): equal cells have equal numbers, from 0."""
    values = np.nan_to_num(column.values.astype(np.float64))
    if column.words:
        values[column.words.rows] = values.max() + 1 + column.words.codes
    return renumber(values)


def _gathered(table: Submission, image: Ints) -> Submission:
    first_rows = np.unique(image, return_index=True)[1]
    ranks = np.zeros(len(table)) if table.ranks is None else table.ranks
    order = np.lexsort((ranks, first_rows[image]))
    starts, first_rows = np.flatnonzero(first_of_runs(image[order])), np.sort(first_rows)
    images, *others = (each.as_written() for each in table.columns)
    others = [each.astype(str) if each.dtype == object else each for each in others]
    keys = ("labels", "scores")
    lists = {key: np.split(e[order], starts[1:]) for key, e in zip(keys, others, strict=False)}
    gathered = from_arrays({"images": images[first_rows], **lists})
    places = table.places and replace(table.places, numbers=table.line[first_rows])
    saved = replace(
        table.saved, decimal=None, row_numbers=None, rearrangement="each guess has its own row"
    )
    if truth := table.true_column:
        truth = truth._replace(column=as_column(None, truth.column.as_written()[first_rows]))
    width = np.where(table.width[first_rows] == len(table.columns), gathered.width, 1)
    return replace(
        table,
        columns=gathered.columns,
        width=width.astype(gathered.width.dtype),
        places=places,
        saved=saved,
        true_column=truth,
        ranks=None,
    )
