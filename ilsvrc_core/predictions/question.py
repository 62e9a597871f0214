"""Building the error that asks the user for the roles of a table's columns."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np

from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.columns import EMPTY_CELL, Column
from ilsvrc_core.predictions.raw_table import RawTable, TableColumn
from ilsvrc_core.predictions.roles import Role, option_name
from ilsvrc_core.support.errors import TablePreview, UnclearColumnsError

_ROWS = 8
_LONGEST_CELL = 60


def question(table: RawTable, reason: str, likeliest: Mapping[int, Role]) -> UnclearColumnsError:
    """Build the error that asks for column roles. `likeliest` suggests a role by column index."""
    columns = [_first_cells(each) for each in table.cells.columns]
    row_count = max(map(len, columns), default=0)
    rows = [[e[row] if row < len(e) else "" for e in columns] for row in range(row_count)]
    roles = [str(likeliest.get(at, Role.IGNORE)) for at in range(len(columns))]
    example = _as_option(table, likeliest)
    return UnclearColumnsError(
        f"{table.source.name}: {reason}" if table.source.path else reason,
        example or "image=1,label=2",
        TablePreview(list(table.names), rows, roles),
    )


def _as_option(table: RawTable, roles: Mapping[int, Role]) -> str:
    """Format roles as a `--columns` value, using a range for adjacent columns with one role."""
    parts = []
    for role, group in groupby(range(len(table.names)), roles.get):
        first, *more = group
        if role:
            parts.append(
                f"{role}={f'{first + 1}-{more[-1] + 1}' if more else option_name(table, first)}"
            )
    return ",".join(parts)


def _first_cells(column: TableColumn) -> list[str]:
    if column is None or not (isinstance(column, Column) or len(column)):
        return []
    first = column.as_written() if isinstance(column, Column) else next(row_blocks(column))
    texts = (
        f"{cell:.6g}" if isinstance(cell, float | np.floating) else " ".join(str(cell).split())
        for cell in first[:_ROWS]
    )
    return ["" if text == EMPTY_CELL else text[:_LONGEST_CELL] for text in texts]
