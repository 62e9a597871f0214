"""Reordering a table's columns into the official field order, based on its header."""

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
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.wording import listed, when

_MIN_SHARE_IN_SEQUENCE = 0.9
_MORE_THAN_VIDEO_CLASSES = 60


def arranged(table: PredictionColumns, renamed: Mapping[str, str]) -> PredictionColumns:
    """Drop pandas' row numbers and, if the header is clear, select and reorder the columns.

    `renamed` maps a column's name to a standard one, where its role is known from something other
    than its name, such as `--columns`.
    """
    header = table.saved.dialect.header
    if _begins_with_row_numbers(table):
        table = table.with_row_numbers_set_aside()
        header = header[1:] if len(header) > table.usual_width else header
    named = prediction_fields([renamed.get(name, name) for name in header])
    order = [at for at, _ in named or ()]
    holds = {what for _, what in named or ()}
    # A text field holds one value, so it cannot be a whole box or mask.
    if (
        not named
        or max(order) >= len(table.columns)
        or "label" not in holds
        or holds & {"box", "mask"}
    ):
        return table
    # A header with fewer names than fields, such as Kaggle's, does not describe the other fields.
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
            saved=replace(table.saved, rearrangement=f"the predictions are in fields {fields}"),
        )
    return with_corners(with_chosen_columns(table, header, named), header)


def with_chosen_columns(
    table: PredictionColumns, header: Sequence[str], read: Fields
) -> PredictionColumns:
    """Record the columns that were read, in case the user meant others.

    `read` has the index in `header` and the role of each of them. Also record the label column as
    ambiguous if its name does not identify it as predictions.
    """
    used = dict.fromkeys(header[at] for at, _ in read)
    choice = columns_decision(list(used), [name for name in header if name and name not in used])
    labels = [header[at] for at, what in read if what == "label"]
    is_ambiguous = bool(labels) and hint_of(labels[0]) is not Hint.PREDICTION
    return replace(
        table,
        saved=replace(table.saved, decisions=(choice,)),
        ambiguous_column=labels[0] if is_ambiguous else "",
    )


def columns_decision(read: Sequence[str], ignored: Sequence[str], gt: str = "") -> Decision:
    """Name the read, ignored and ground-truth columns. If all were read, there was no choice."""
    others = when(gt, f"; ground truth: {gt}") + when(
        ignored, f"; ignored: {listed(ignored, most=8)}"
    )
    basis = Basis.ASSUMED if others else Basis.FORMAT
    return Decision(Topic.COLUMNS, listed(read, most=12) + others, basis, "--columns")


def _begins_with_row_numbers(table: PredictionColumns) -> bool:
    if len(table.columns) < 2 or table.is_mostly_words(0):
        return False
    if table.saved.dialect.index_column:
        return True
    rows, width = table.sample_rows, table.usual_width
    if (
        len(table) < 3
        or width in (1, 7)
        or share(table.column(0)[rows] == rows) < _MIN_SHARE_IN_SEQUENCE
    ):
        return False
    if width != 8:
        return True
    # Video rows with one box per frame also count up from 0. Their next fields are a class and a
    # track id, which seldom change, whereas row numbers are followed by an image index and a class.
    changes_often = share(table.column(2)[rows][1:] != table.column(2)[rows][:-1]) > 0.5
    return changes_often or len(np.unique(table.column(1)[rows])) > _MORE_THAN_VIDEO_CLASSES


def with_corners(table: PredictionColumns, header: Sequence[str]) -> PredictionColumns:
    """Convert every box to corners if `header` names its columns as x, y, width and height.

    x and y are the box's top-left corner, unless `header` names them as its centre.
    """
    if ColumnName.XMIN not in table.names or not gives_sizes(header):
        return table
    columns = list(table.columns)
    for first in (at for at, each in enumerate(table.columns) if each.name is ColumnName.XMIN):
        x, y, width, height = (side.values for side in columns[first : first + 4])
        with np.errstate(all="ignore"):
            if gives_centres(header):
                x, y = x - width / 2, y - height / 2
            for at, side in enumerate((x, y, x + width, y + height), first):
                columns[at] = replace(columns[at], values=without_binary_noise(side))
    changes = filter(None, (table.saved.rearrangement, "the boxes are given by width and height"))
    corner = "centre x, centre y, width, height" if gives_centres(header) else "x y width height"
    decisions = (*table.saved.decisions, Decision(Topic.BOX_FORMAT, corner, Basis.ASSUMED))
    saved = replace(table.saved, rearrangement=" and ".join(changes), decisions=decisions)
    return replace(table, columns=columns, saved=saved)
