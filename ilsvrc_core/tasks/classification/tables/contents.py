"""Profiling what each column of a table contains, given the dataset's classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT, Classes
from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.files.npy import row_blocks
from ilsvrc_core.predictions.arrays import as_column
from ilsvrc_core.predictions.cells import as_array, values_per_row
from ilsvrc_core.predictions.columns import Column
from ilsvrc_core.predictions.raw_table import Lists, RawTable
from ilsvrc_core.support.arrays import Array, Flags, share
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.classification.tables.spellings import (
    classes_in_name,
    normalised_column,
    one_hot_numbers,
)

_SAMPLE_ROWS = 2000
_OF_RANKING = re.compile("top|rank|sort|ind|idx|guess", re.IGNORECASE)


class Content(Enum):
    """The type of most of a column's values."""

    CLASS_NAMES = auto()
    TEXT = auto()
    WHOLE_NUMBERS = auto()
    FRACTIONS = auto()
    """Numbers that are not all integers, such as probabilities or logits."""
    ARRAYS = auto()
    """Each row has a matrix, such as a mask."""
    NOTHING = auto()


@dataclass(frozen=True, eq=False)
class Profile:
    """One column of a table, with what its name and its content suggest about its role."""

    at: int
    """The column's index in the table."""
    name: str
    hint: Hint
    column: Column | Lists
    classes: Classes
    is_present: Flags | None = None
    """(rows,): True where a row is long enough to have this column. None if all rows are."""
    is_stated: bool = False
    """Whether the user gave the column's role with `--columns`."""

    def __len__(self) -> int:
        return len(self.column.values if isinstance(self.column, Column) else self.column)

    @lazy
    def width(self) -> int:
        """The number of values in one cell: 1, or the length of its list."""
        return 1 if isinstance(self.column, Column) else values_per_row(self.column)

    @lazy
    def first(self) -> Column:
        """The column itself or, if its cells are lists, a column of each list's first value."""
        if isinstance(self.column, Column):
            return self.column
        if self.column.ndim == 2:
            return as_column(None, np.concatenate([e[:, 0] for e in row_blocks(self.column)]))
        rows = (as_array(self.name, row).ravel() for row in np.asarray(self.column))
        return as_column(None, np.array([row[0] if len(row) else "" for row in rows], object))

    @lazy
    def is_filled(self) -> Flags:
        """(rows,): True where a row has a value in this column."""
        is_filled = ~self.first.is_empty
        return is_filled if self.is_present is None else is_filled & self.is_present

    @lazy
    def sample(self) -> Array:
        """The column's finite numbers in a sample of the rows, as a flat array."""
        if isinstance(self.column, Column):
            step = len(self) // _SAMPLE_ROWS + 1
            values = self.column.values[::step][self.is_filled[::step]]
        elif self.column.dtype.kind in "fiub":
            values = next(row_blocks(self.column))[:100].astype(np.float64).ravel()
        else:
            rows = [as_array(self.name, row).ravel() for row in np.asarray(self.column)[:100]]
            values = as_column(None, np.concatenate(rows)).values
        return values[np.isfinite(values)]

    @lazy
    def words(self) -> list[str]:
        """A sample of the column's words if it is mostly text, and otherwise an empty list."""
        if not isinstance(self.column, Column) and self.column.dtype.kind in "fiub":
            return []
        words, empty = self.first.words, int(self.first.is_empty.sum())
        if words is None or 2 * (len(words.rows) - empty) <= self.is_filled.sum():
            return []
        return [word for word in words.sample() if word.strip("?")]

    @lazy
    def content(self) -> Content:
        """The type of most of the column's values."""
        if not isinstance(self.column, Column):
            is_nested = self.column.dtype == object and np.ndim(np.asarray(self.column)[0]) > 1
            if self.column.ndim > 2 or is_nested:
                return Content.ARRAYS
        if self.words:
            is_class = ~np.isnan([self.classes.id_of(word) for word in self.words])
            return Content.CLASS_NAMES if share(is_class) > 0.5 else Content.TEXT
        if not len(self.sample):
            return Content.NOTHING
        # Confident probabilities are mostly 0 and 1 once they are rounded.
        is_fraction = self.sample % 1 != 0
        is_within_unit = self.sample.min() >= 0 and self.sample.max() <= 1
        has_fractions = is_fraction.any() if is_within_unit else share(is_fraction) > 0.1
        return Content.FRACTIONS if has_fractions else Content.WHOLE_NUMBERS

    @property
    def is_called_id(self) -> bool:
        """Whether the column's name says that it identifies the image."""
        return self.hint is Hint.IMAGE or self.name.lower() == "id"

    @property
    def is_numeric(self) -> bool:
        """Whether the column holds integers or fractional numbers."""
        return self.content in (Content.WHOLE_NUMBERS, Content.FRACTIONS)

    @lazy
    def could_be_labels(self) -> bool:
        """Whether most values are class names, or integers in the range of the class numbers."""
        if self.content is not Content.WHOLE_NUMBERS:
            return self.content is Content.CLASS_NAMES
        return share(are_in_range(self.sample, self.classes)) > 0.5

    @lazy
    def distinct(self) -> int:
        """The number of distinct values, counting only the first value of each row."""
        numbers, words = self.first.values[self.is_filled], self.first.words
        return len(np.unique(numbers[~np.isnan(numbers)])) + (words.distinct if words else 0)


def are_in_range(numbers: Array, classes: Classes) -> Flags:
    """Flag the `numbers` from 0 to the highest class number that any numbering would use."""
    highest = max(len(classes), int(classes.ids[-1]), 1)
    highest = highest if classes.imagenet_index is None else IMAGENET_CLASS_COUNT
    return (numbers >= 0) & (numbers <= highest)


def profiles_of(table: RawTable, classes: Classes) -> list[Profile]:
    """Describe each non-empty column of `table` by its name and the type of its values."""
    widths, profiles = table.cells.widths, []
    shortest = np.inf if widths is None else widths.min()
    for at, (name, column) in enumerate(zip(table.names, table.cells.columns, strict=True)):
        if column is not None:
            is_present = None if widths is None or shortest > at else widths > at
            normalised = normalised_column(name, column, classes)
            profile = Profile(at, name, hint_of(name), normalised, classes, is_present)
            # A class may be called "true" or "loss", and give its name to its column of scores.
            is_unclear = profile.hint in (Hint.MEASURE, Hint.GROUND_TRUTH)
            around = is_unclear and next((each for each, _ in classes_in_name(name, classes)), None)
            if np.isfinite(classes.id_of(name)) and profile.content is Content.FRACTIONS:
                profile = replace(profile, hint=Hint.NOTHING)
            elif around and hint_of("".join(around)) is Hint.SCORE and profile.is_numeric:
                profile = replace(profile, hint=Hint.SCORE)
            profiles += when(len(profile), [profile])
    return [_with_one_hot_as_numbers(each, profiles) for each in profiles]


def _with_one_hot_as_numbers(column: Profile, columns: Sequence[Profile]) -> Profile:
    """Convert one-hot ground truth, as Keras stores it, to class numbers.

    One-hot predictions are left as class scores.
    """
    if isinstance(column.column, Column) or column.hint is Hint.SCORE:
        return column
    others = [e for e in columns if e is not column and e.content is not Content.TEXT]
    if column.width == 2:
        # A ranking of two classes also looks like 0 1 or 1 0.
        if _OF_RANKING.search(column.name) or any(are_falling([each]) for each in others):
            return column
    elif not others or column.hint is Hint.PREDICTION:
        return column
    numbers = one_hot_numbers(column.column, len(column.classes))
    return replace(column, column=numbers) if numbers else column


def first_rows(columns: Sequence[Profile]) -> Array:
    """Return the first 200 rows as a (rows, values) array, leaving out any with NaN or infinity.

    `columns` is either several numeric columns, or one column that holds a matrix.
    """
    only = columns[0].column
    if isinstance(only, Column):
        rows = np.stack([each.first.values[:200] for each in columns], axis=1)
    else:
        rows = next(row_blocks(only))[:200]
    return rows[np.isfinite(rows).all(axis=1)].astype(np.float64)


def are_falling(columns: Sequence[Profile]) -> bool:
    """Whether each row's values are in descending order, like the scores of a ranking."""
    only = columns[0].column
    is_matrix = not isinstance(only, Column) and only.ndim == 2 and only.dtype.kind == "f"
    if not is_matrix and (len(columns) == 1 or not isinstance(only, Column)):
        return False
    return bool((np.diff(first_rows(columns), axis=1) <= 0).all())


def width_of(columns: Sequence[Profile]) -> int:
    """Return the total number of values per row in `columns`, whose cells may hold lists."""
    return sum(each.width for each in columns)
