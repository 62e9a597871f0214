"""Putting a table's columns in the official order, going by its header."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.files.headers import (
    Fields,
    Hint,
    gives_centres,
    gives_sizes,
    hint_of,
    prediction_fields,
)
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import share, without_binary_noise
from ilsvrc_core.support.wording import listed, when

_BULK = 0.9
_MORE_THAN_VIDEO_CLASSES = 60


def arranged(table: PredictionColumns, renamed: Mapping[str, str]) -> PredictionColumns:
    """Without pandas' row numbers, and with just the columns that a clear header names.

    `renamed` gives the usual name for any column whose role is known from more than its own.
    """
    header = table.saved.dialect.header
    if _begins_with_row_numbers(table):
        table = table.with_row_numbers_set_aside()
        header = header[1:] if len(header) > table.usual_width else header
    named = prediction_fields([renamed.get(name, name) for name in header])
    order = [at for at, _ in named or ()]
    holds = {what for _, what in named or ()}
    # A field of text holds one value, so it is no whole box or mask.
    if (
        not named
        or max(order) >= len(table.columns)
        or "label" not in holds
        or holds & {"box", "mask"}
    ):
        return table
    # A header that names fewer fields than there are, such as Kaggle's, says nothing of the rest.
    if table.usual_width > len(header) and not table.words_in(len(header) - 1):
        return table
    columns = [replace(table.columns[at], name=ColumnName(name)) for at, name in named]
    if order == list(range(len(header))):
        table = replace(table, columns=[*columns, *table.columns[len(columns) :]])
    else:
        fields = ", ".join(str(column.field + 1) for column in columns)
        table = replace(
            table,
            width=np.searchsorted(sorted(order), table.width).astype(np.uint8),
            columns=columns,
            saved=replace(table.saved, rearrangement=f"the predictions are fields {fields}"),
        )
    table = with_columns_named(table, header, named)
    if ColumnName.XMIN in table.names and gives_sizes(header):
        return with_corners(table, len(order) - 4, is_centred=gives_centres(header))
    return table


def with_columns_named(
    table: PredictionColumns, header: Sequence[str], read: Fields
) -> PredictionColumns:
    """With a sentence on the columns that were read, since another might have been meant."""
    used = dict.fromkeys(header[at] for at, _ in read)
    said = columns_in_words(list(used), [name for name in header if name and name not in used])
    labels = [header[at] for at, what in read if what == "label"]
    is_doubted = bool(labels) and hint_of(labels[0]) is not Hint.PREDICTION
    return replace(
        table,
        saved=replace(table.saved, choice_of_columns=said),
        ambiguous_column=labels[0] if is_doubted else "",
    )


def columns_in_words(read: Sequence[str], ignored: Sequence[str], gt: str = "") -> str:
    """Which columns were read and which were not. Empty if all were."""
    others = when(gt, f" Ground truth: {gt}.") + when(
        ignored, f" Ignored: {listed(ignored, most=8)}."
    )
    return when(others, f"Read: {listed(read, most=12)}.{others}")


def _begins_with_row_numbers(table: PredictionColumns) -> bool:
    if len(table.columns) < 2 or table.is_mostly_words(0):
        return False
    if table.saved.dialect.index_column:
        return True
    rows, width = table.sample_rows, table.usual_width
    if len(table) < 3 or width in (1, 7) or share(table.column(0)[rows] == rows) < _BULK:
        return False
    if width != 8:
        return True
    # One box a frame, with frames from 0, counts up too. A class and a track id then follow, which
    # seldom change, and not an index and a class.
    changes_often = share(table.column(2)[rows][1:] != table.column(2)[rows][:-1]) > 0.5
    return changes_often or len(np.unique(table.column(1)[rows])) > _MORE_THAN_VIDEO_CLASSES


def with_corners(table: PredictionColumns, first: int, *, is_centred: bool) -> PredictionColumns:
    """With the four columns from `first` turned from x, y, width and height into corners."""
    sides = table.columns[first : first + 4]
    x, y, width, height = (side.values for side in sides)
    with np.errstate(all="ignore"):
        if is_centred:
            x, y = x - width / 2, y - height / 2
        corners = map(without_binary_noise, (x, y, x + width, y + height))
        sides = [replace(side, values=each) for side, each in zip(sides, corners, strict=True)]
    changes = filter(None, (table.saved.rearrangement, "boxes give their width and height"))
    saved = replace(table.saved, rearrangement=" and ".join(changes))
    return replace(table, columns=[*table.columns[:first], *sides], saved=saved)
