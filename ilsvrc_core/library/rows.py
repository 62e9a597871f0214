"""The table that results give to programs."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, overload

import numpy as np

from ilsvrc_core.analysis.table import Table, is_gap
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.frames import data_frame
from ilsvrc_core.support.wording import counted

_ROWS_SHOWN = 10


class Rows:
    """A table. It has a length, and gives a row as a dictionary and a column as an array.

    Example:
        >>> rows = evaluate([0, 1, 1], [0, 1, 0]).failures()
        >>> len(rows), rows[0]["index"], rows["outcome"].tolist()
        (1, 2, ['wrong'])
    """

    def __init__(self, columns: Mapping[str, Array]) -> None:
        self._columns = dict(columns)

    @classmethod
    def _of_table(cls, table: Table) -> "Rows":
        def column(cells: Sequence[Any], *, is_text: bool) -> Array:
            if is_text or any(isinstance(each, str) for each in cells):
                return np.array(cells, object)
            return np.array([np.nan if each is None else each for each in cells])

        return cls(
            {e.key: column(table.cells(e.key), is_text=not e.pattern) for e in table.columns}
        )

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    @overload
    def __getitem__(self, which: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, which: str) -> Array: ...
    @overload
    def __getitem__(self, which: slice | Array) -> "Rows": ...

    def __getitem__(self, which: Any) -> Any:
        if isinstance(which, str):
            return self._columns[which]
        if not isinstance(which, int | np.integer):
            return Rows({name: values[which] for name, values in self._columns.items()})
        cells = ((name, values.item(which)) for name, values in self._columns.items())
        return {name: None if is_gap(cell) else cell for name, cell in cells}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[row] for row in range(len(self)))

    def to_pandas(self) -> Any:
        """Return a pandas DataFrame.

        Example:
            >>> evaluate([0, 1, 1], [0, 1, 0]).class_table().to_pandas()["score"].tolist()
            [1.0, 0.5]
        """
        return data_frame(self._columns, self.columns)

    def _first_texts(self) -> list[list[str]]:
        def text(cell: Any) -> str:
            return "" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell)

        return [self.columns, *([*map(text, row.values())] for row in self[:_ROWS_SHOWN])]

    def __repr__(self) -> str:
        texts = self._first_texts()
        widths = [max(map(len, each)) for each in zip(*texts, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)
        return "\n".join([*lines, f"({counted(len(self), 'row')})"])

    def _repr_html_(self) -> str:
        header, *rows = ([escape(cell) for cell in row] for row in self._first_texts())
        lines = [f"<tr><th>{'</th><th>'.join(header)}</th></tr>"]
        lines += [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
        return f"<table>{''.join(lines)}</table><p>{counted(len(self), 'row')}</p>"
