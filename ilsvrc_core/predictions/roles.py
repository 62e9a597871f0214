"""Parsing the column roles given with `--columns`, and building predictions from roles."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from ilsvrc_core.predictions.arranging import columns_decision
from ilsvrc_core.predictions.arrays import from_arrays, of_columns
from ilsvrc_core.predictions.cells import side_by_side
from ilsvrc_core.predictions.columns import (
    ClassScores,
    Column,
    ColumnName,
    GroundTruthColumn,
    PredictionColumns,
)
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import listed, when


class Role(StrEnum):
    """What a column holds, as `--columns` names it."""

    IMAGE = "image"
    LABEL = "label"
    """A predicted label. Several label columns form a ranking, best first."""
    SCORE = "score"
    """The confidence of a predicted label or, if there are no labels, the score of a class."""
    GT = "truth"
    IGNORE = "ignore"


ColumnsOption = str | Mapping[str, str | int | Iterable[str | int]]
"""The `--columns` value, such as "image=path,label=result", or a mapping. Numbers start at 1."""

ASK = "?"
"""The `--columns` value that raises the question about the roles, even if they are clear."""

_ROLE = re.compile(rf"(?:^|,)\s*({'|'.join(Role)})\s*=")
_NUMBERS = re.compile(r"#?(\d{1,9})(?:-(\d{1,9}))?")
_USAGE = f"--columns takes comma-separated ROLE=NAME pairs. ROLE is {listed(list(Role), 'or')}."


def stated_roles(option: ColumnsOption | None, table: RawTable) -> dict[int, Role]:
    """Parse the `--columns` value `option` into a role by column index, in the order given."""
    stated: dict[int, Role] = {}
    for role, name in _pairs(option or {}):
        for at in _positions(name, table):
            if stated.setdefault(at, role) is not role:
                raise InspectorError(f"--columns gives the column {name} two roles.")
    for role in (Role.IMAGE, Role.GT):
        if list(stated.values()).count(role) > 1:
            raise InspectorError(f"--columns can give only one column the role {role}.")
    return stated


def _pairs(option: ColumnsOption) -> list[tuple[Role, str]]:
    if isinstance(option, str):
        # A name may itself hold a comma, as the descriptions of ImageNet's classes do.
        before, *parts = _ROLE.split(option)
        if before or not parts:
            raise InspectorError(_USAGE)
        return [(Role(r), name.strip()) for r, name in zip(parts[::2], parts[1::2], strict=True)]
    if not isinstance(option, Mapping) or not set(option) <= set(Role):
        raise InspectorError(_USAGE)
    return [
        (Role(role), each if isinstance(each, str) else f"#{each}")
        for role, names in option.items()
        for each in ([names] if isinstance(names, str | int) else names)
    ]


def _positions(name: str, table: RawTable) -> Sequence[int]:
    """Return the column indices for a name, a number or a range.

    Names take precedence over numbers, so "#2" selects the second column if another is named "2".
    """
    for spelling in (str, str.casefold):
        if found := [at for at, e in enumerate(table.names) if e and spelling(e) == spelling(name)]:
            if len(found) > 1:
                raise InspectorError(
                    f"Several columns are called {name}. Give the column's number instead."
                )
            return found
    if numbers := _NUMBERS.fullmatch(name):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if 1 <= first <= last <= len(table.names):
            return range(first - 1, last)
    if "=" in name:
        raise InspectorError(_USAGE)
    names = when(any(table.names), f", or one of the names {listed(table.names, 'or', 12)}")
    raise InspectorError(
        f"--columns names {name!r}, but {table.source.name} has no such column. "
        f"Give a number from 1 to {len(table.names)}{names}."
    )


def option_name(table: RawTable, at: int) -> str:
    """Return how `--columns` can name column `at`: by name if simple and unique, or by number."""
    name = table.names[at]
    if re.fullmatch(r"[\w.-]+", name) and table.names.count(name) == 1:
        return name
    return f"#{at + 1}" if str(at + 1) in table.names else str(at + 1)


def column_title(table: RawTable, at: int) -> str:
    """Return the name of the column at index `at` for messages, or "column N" if it has none."""
    return table.names[at] or f"column {at + 1}"


@dataclass(frozen=True, eq=False)
class Roles:
    """The roles of the columns of a classifier's table. Columns are given by index, from 0."""

    image: int | None = None
    labels: Sequence[int] = ()
    """The columns of predicted labels, best first."""
    scores: Sequence[int] = ()
    """One confidence column per label, or the columns that `class_scores` was made from."""
    class_scores: ClassScores | None = None
    gt: int | None = None
    has_ambiguous_labels: bool = False
    """Whether neither the header nor the user identifies the labels as predictions."""
    has_losses: bool = False
    """Whether a column is computed from the ground truth, which may then be in the table too."""


def predictions_of(table: RawTable, roles: Roles, columns: Sequence[object]) -> PredictionColumns:
    """Build predictions in the official field order from a table and its columns' roles.

    `columns` has the values to use for each column of `table`. They may differ from the table's own
    cells, such as where class numbers were replaced by class names.
    """
    cells = table.cells
    image = None if roles.image is None else columns[roles.image]
    leading = [replace(image, name=ColumnName.IMAGE)] if isinstance(image, Column) else []
    labels, scores = ([columns[at] for at in each] for each in (roles.labels, roles.scores))
    single = [each for each in (*labels, *scores) if isinstance(each, Column)]
    with table.source.explaining():
        if roles.class_scores:
            rows = from_arrays({"scores": roles.class_scores.values})
            rows = _with_leading(leading, replace(rows, class_scores=roles.class_scores))
        elif len(single) == len(labels) + len(scores):
            rows = _of_single_values(leading, single[: len(labels)], single[len(labels) :], table)
        else:
            lists = {"labels": labels, "scores": scores}
            given = {key: _as_lists(key, each) for key, each in lists.items() if each}
            rows = _with_leading(leading, from_arrays(given))
    is_text_format = cells.origin is not None and bool(single) and not roles.class_scores
    if not is_text_format:
        rows = table.source.marked(rows)
    if cells.origin:
        saved = (
            cells.saved if is_text_format else replace(cells.saved, container=rows.saved.container)
        )
        rows = replace(rows, origin=cells.origin, places=cells.places, saved=saved)
    if roles.gt is not None and isinstance(column := columns[roles.gt], Column):
        rows = replace(rows, gt_column=GroundTruthColumn(column_title(table, roles.gt), column))
    return _with_roles(rows, table, roles, is_text_format=is_text_format)


def _as_lists(key: str, columns: list[object]) -> object:
    return side_by_side(key, [e.as_written() if isinstance(e, Column) else e for e in columns])


def _with_leading(leading: list[Column], rows: PredictionColumns) -> PredictionColumns:
    return replace(rows, columns=[*leading, *rows.columns], width=rows.width + len(leading))


def _of_single_values(
    leading: list[Column], labels: list[Column], scores: list[Column], table: RawTable
) -> PredictionColumns:
    """Put each label and its score after the `leading` columns. A row ends at its last label."""
    cells, columns = table.cells, list(leading)
    count: Ints = np.zeros(len(labels[0].values), np.intp)
    for place, label in enumerate(labels):
        columns.append(replace(label, name=ColumnName.LABEL))
        columns += [replace(each, name=ColumnName.SCORE) for each in scores[place : place + 1]]
        is_given = ~label.is_empty & (cells.widths is None or cells.widths > label.field)
        # In memory, NaN pads a short list.
        is_given &= ~np.isnan(label.values) | (label.words is not None or not place)
        count[is_given] = place + 1
    width = len(leading) + count * (2 if scores else 1)
    if cells.widths is not None and any(table.names):
        # In a row that is too long or truncated, the cells may not line up with the header.
        is_misshapen = cells.widths > len(cells.saved.dialect.header)
        is_misshapen[-1] |= not cells.saved.is_terminated and cells.widths[-1] < len(table.names)
        width[is_misshapen] = len(leading)
    return of_columns(columns, width.clip(max=255))


def _with_roles(
    rows: PredictionColumns, table: RawTable, roles: Roles, *, is_text_format: bool
) -> PredictionColumns:
    """Record in `rows` which columns of `table` were read, and whether any moved or is unclear."""
    read = [at for at in (roles.image, *roles.labels, *roles.scores) if at is not None]
    widths, usual_width = table.cells.widths, len(table.names)
    if widths is not None and not any(table.names):
        usual_width = min(int(np.bincount(widths).argmax()), usual_width)
    unread = sorted(set(range(usual_width)) - {*read, roles.gt})
    choice = columns_decision(
        [column_title(table, at) for at in read],
        # If there is a header, an unnamed column holds only row numbers.
        [column_title(table, at) for at in unread if table.names[at] or not any(table.names)],
        "" if roles.gt is None else column_title(table, roles.gt),
    )
    is_moved = read != list(range(len(read))) or len(read) < usual_width
    fields = listed([str(at + 1) for at in read], most=12)
    moved = when(is_text_format and is_moved, f"the predictions are in fields {fields}")
    used = dict.fromkeys(roles.labels, Role.LABEL) | dict.fromkeys(roles.scores, Role.SCORE)
    single = (roles.image, Role.IMAGE), (roles.gt, Role.GT)
    used |= {at: role for at, role in single if at is not None}
    saved = replace(rows.saved, decisions=(choice,), roles=used, rearrangement=moved)
    ambiguous = option_name(table, roles.labels[0]) if roles.has_ambiguous_labels else ""
    return replace(rows, saved=saved, ambiguous_column=ambiguous, has_losses=roles.has_losses)
