"""A table of figures, ready for the terminal, the window, the report or a file."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.support.wording import format_value

COUNT = ",d"
"""The pattern of a column of counts, which open the examples that they count."""
THRESHOLD_PATTERN = ".15g"
"""That of a confidence cut, which must keep the same predictions when it is typed again."""


class Column(NamedTuple):
    """One column of a sheet: how code finds it, and how people see it."""

    key: str
    """Unique in its sheet. JSON and links use it, so it stays when the title changes."""
    title: str
    pattern: str = ""
    """A number's format. Text has none."""
    is_score: bool = False
    """A fraction that may be drawn as a bar."""
    is_minor: bool = False
    """It gives way on a screen that is too narrow. Exports always have it."""
    short_title: str = ""
    """For such a screen."""
    is_gain: bool = False
    """A difference that is above 0 for the better, and is coloured by that."""

    @property
    def is_count(self) -> bool:
        """Whether the column's numbers are counts, which can link to their examples."""
        return self.pattern == COUNT

    def tone_of(self, value: Any) -> str:
        """For a gain that is not 0, "better" or "worse"; else nothing."""
        if not self.is_gain or is_gap(value) or not value:
            return ""
        return "better" if value > 0 else "worse"

    def text(self, value: Any) -> str:
        """A cell's value as it is shown."""
        if self.pattern and not isinstance(value, str):
            return format_value(value, self.pattern)
        return str(value)


FilledColumn = tuple[Column, Sequence[Any]]
"""A column with its cells, one for each row."""

Link = Callable[[int, str], Query | None]
"""From a row's number and a column's key to the examples that the cell counts, if any."""


def _no_link(row: int, key: str) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Table:
    """A table of unformatted values. Each row has one for each column, in the columns' order."""

    key: str
    """Names the table in code, and the file that it is saved to."""
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    link: Link = _no_link

    @classmethod
    def from_columns(
        cls, key: str, title: str, filled: Sequence[FilledColumn], link: Link = _no_link
    ) -> "Table":
        """A sheet of columns whose cells are equal in number."""
        rows = list(zip(*(cells for _, cells in filled), strict=True))
        return cls(key, title, [column for column, _ in filled], rows, link)

    @property
    def keys(self) -> list[str]:
        """The columns' keys, from left to right."""
        return [column.key for column in self.columns]

    def cells(self, key: str) -> list[Any]:
        """The values of one column, from top to bottom."""
        position = self.keys.index(key)
        return [row[position] for row in self.rows]

    def record(self, row: int) -> dict[str, Any]:
        """A row's values by column key, with None for a gap."""
        values = (None if is_gap(value) else value for value in self.rows[row])
        return dict(zip(self.keys, values, strict=True))

    def records(self) -> list[dict[str, Any]]:
        """Every row as a record, for JSON."""
        return [self.record(row) for row in range(len(self.rows))]

    def texts(self, row: int) -> list[str]:
        """A row's cells as they are shown, from left to right."""
        return [
            column.text(value) for column, value in zip(self.columns, self.rows[row], strict=True)
        ]

    def order(self, key: str, *, falling: bool = False) -> list[int]:
        """Row numbers sorted by a column, with its gaps last either way."""
        values = self.cells(key)
        gaps = [row for row, value in enumerate(values) if is_gap(value)]
        filled = [row for row, value in enumerate(values) if not is_gap(value)]
        is_text = not self.columns[self.keys.index(key)].pattern
        if is_text:
            values = [str(value).casefold() for value in values]
        return sorted(filled, key=lambda row: values[row], reverse=falling) + gaps

    def narrowed(self) -> "Table":
        """The same rows for a narrow place."""
        columns = [
            (each._replace(title=each.short_title or each.title), self.cells(each.key))
            for each in self.columns
            if not each.is_minor
        ]
        return Table.from_columns(self.key, self.title, columns, self.link)

    def take(self, rows: Sequence[int], title: str = "") -> "Table":
        """These rows in this order, with their links, and under another title if one is given."""
        return Table(
            self.key,
            title or self.title,
            self.columns,
            [self.rows[row] for row in rows],
            lambda row, key: self.link(rows[row], key),
        )


EMPTY_TABLE = Table("", "", [], [])


def is_gap(value: Any) -> bool:
    """Whether a cell has no value: it is None or NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))
