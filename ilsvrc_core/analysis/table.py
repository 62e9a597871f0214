"""A table of values that can be shown in the terminal, the window or the report, or saved."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ilsvrc_core.analysis.outcome_table import Query
from ilsvrc_core.support.wording import format_value

COUNT = ",d"
"""The number format that marks a column of counts, whose cells link to their examples."""
THRESHOLD_PATTERN = ".15g"
"""The number format of a confidence threshold, exact enough to keep the same rows if retyped."""


class Column(NamedTuple):
    """The key, title and display options of one column of a table."""

    key: str
    """The stable name that JSON and links use. It is unique within the table."""
    title: str
    pattern: str = ""
    """The format specification for numbers. Empty for a text column."""
    is_score: bool = False
    """Whether the values are fractions that may be drawn as bars."""
    is_minor: bool = False
    """Whether the column is hidden when space is short. Exports always include it."""
    short_title: str = ""
    """The title to use when space is short."""
    is_gain: bool = False
    """Whether the values are differences, coloured as better above 0 and as worse below 0."""

    @property
    def is_count(self) -> bool:
        """Whether the column's numbers are counts, which can link to their examples."""
        return self.pattern == COUNT

    def tone_of(self, value: Any) -> str:
        """Return "better" or "worse" for a non-zero value in a gain column, or else ""."""
        if not self.is_gain or is_gap(value) or not value:
            return ""
        return "better" if value > 0 else "worse"

    def text(self, value: Any) -> str:
        """Format a cell's value for display."""
        if self.pattern and not isinstance(value, str):
            return format_value(value, self.pattern)
        return str(value)


FilledColumn = tuple[Column, Sequence[Any]]
"""A column with its cells, one for each row."""

Link = Callable[[int, str], Query | None]
"""Maps a row number and a column key to the query for that cell's examples, or to None."""


def _no_link(row: int, key: str) -> None:
    return None


@dataclass(frozen=True, eq=False)
class Table:
    """A table of unformatted values. Each row has one for each column, in the columns' order."""

    key: str
    """The table's name in code, and the name of the file that it is saved to."""
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    link: Link = _no_link

    @classmethod
    def from_columns(
        cls, key: str, title: str, filled: Sequence[FilledColumn], link: Link = _no_link
    ) -> "Table":
        """Build a table from columns that all have the same number of cells."""
        rows = list(zip(*(cells for _, cells in filled), strict=True))
        return cls(key, title, [column for column, _ in filled], rows, link)

    @property
    def keys(self) -> list[str]:
        """The columns' keys, from left to right."""
        return [column.key for column in self.columns]

    def cells(self, key: str) -> list[Any]:
        """Return the values of one column, from top to bottom."""
        position = self.keys.index(key)
        return [row[position] for row in self.rows]

    def record(self, row: int) -> dict[str, Any]:
        """Return a row's values by column key, with None for a missing value."""
        values = (None if is_gap(value) else value for value in self.rows[row])
        return dict(zip(self.keys, values, strict=True))

    def records(self) -> list[dict[str, Any]]:
        """Return every row as a dictionary by column key, for JSON."""
        return [self.record(row) for row in range(len(self.rows))]

    def texts(self, row: int) -> list[str]:
        """Return a row's cells formatted for display, from left to right."""
        return [
            column.text(value) for column, value in zip(self.columns, self.rows[row], strict=True)
        ]

    def order(self, key: str, *, falling: bool = False) -> list[int]:
        """Return the row numbers sorted by a column. Missing values always come last."""
        values = self.cells(key)
        gaps = [row for row, value in enumerate(values) if is_gap(value)]
        filled = [row for row, value in enumerate(values) if not is_gap(value)]
        is_text = not self.columns[self.keys.index(key)].pattern
        if is_text:
            values = [str(value).casefold() for value in values]
        return sorted(filled, key=lambda row: values[row], reverse=falling) + gaps

    def narrowed(self) -> "Table":
        """Return the table with short titles and without minor columns, for a narrow display."""
        columns = [
            (each._replace(title=each.short_title or each.title), self.cells(each.key))
            for each in self.columns
            if not each.is_minor
        ]
        return Table.from_columns(self.key, self.title, columns, self.link)

    def without_zero_columns(self) -> "Table":
        """Return the table without the columns of counts that are 0 in every row."""
        columns = [(each, self.cells(each.key)) for each in self.columns]
        kept = [(each, cells) for each, cells in columns if not each.is_count or any(cells)]
        return Table.from_columns(self.key, self.title, kept, self.link)

    def take(self, rows: Sequence[int], title: str = "") -> "Table":
        """Return a table of these rows in this order, with their links and an optional title."""
        return Table(
            self.key,
            title or self.title,
            self.columns,
            [self.rows[row] for row in rows],
            lambda row, key: self.link(rows[row], key),
        )


EMPTY_TABLE = Table("", "", [], [])


def is_gap(value: Any) -> bool:
    """Return whether a cell's value is missing: None or NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))
