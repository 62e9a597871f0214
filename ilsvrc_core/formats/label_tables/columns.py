"""Find the columns of a table that name the images, and that hold the labels and the splits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np

from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.files.images import is_image_file
from ilsvrc_core.files.splits import is_split_name
from ilsvrc_core.predictions.columns import EMPTY_CELL, Column
from ilsvrc_core.predictions.raw_table import PANDAS_INDEX_NAMES, RawTable
from ilsvrc_core.support.arrays import share
from ilsvrc_core.support.lazy import lazy

# How R, pandas and spreadsheets write a missing value. "None" is a common class name.
_MISSING = frozenset((EMPTY_CELL, "", "NA", "N/A", "#N/A", "nan", "NaN", "null", "NULL"))
_WHOLE_NUMBER = re.compile(r"(-?\d{1,18})(?:[.,]0+)?", re.ASCII)
_NAMED_AS_ID = re.compile(r"id([\W_].*)?|.*(ima?ge?|file|photo|picture|sample).*", re.IGNORECASE)
_NAMED_AS_SPLIT = re.compile(r"(data_?)?(split|subset|partition)", re.IGNORECASE)
_SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Field:
    """A column with one value in each row, as it looks before any dataset is known."""

    table: RawTable
    at: int
    """The column's index in the table."""
    column: Column

    @property
    def name(self) -> str:
        """The column's name, or "" if it has none."""
        return self.table.names[self.at]

    @lazy
    def hint(self) -> Hint:
        """The role that the column's name suggests."""
        return hint_of(self.name)

    @lazy
    def texts(self) -> list[str]:
        """Each cell as it is written, or "" if its value is missing."""
        stripped = map(str.strip, self.table.texts(self.at))
        return ["" if text in _MISSING else text for text in stripped]

    @lazy
    def labels(self) -> list[str]:
        """Each cell as a label. A number has one spelling, so 3.0 and 03 are 3."""
        numbers = {text: _WHOLE_NUMBER.fullmatch(text) for text in set(self.texts)}
        label_of = {
            text: str(int(e[1])) if e else normalize("NFC", text) for text, e in numbers.items()
        }
        return [label_of[text] for text in self.texts]

    @lazy
    def values(self) -> set[str]:
        """The distinct labels."""
        return set(self.labels) - {""}

    @lazy
    def has_fractions(self) -> bool:
        """Whether the column holds numbers that are not all whole, such as probabilities."""
        numbers = self.column.values[np.isfinite(self.column.values)]
        return 2 * len(numbers) > len(self.column.values) and bool((numbers % 1).any())

    @lazy
    def is_numeric(self) -> bool:
        """Whether every label is a whole number."""
        return all(map(_WHOLE_NUMBER.fullmatch, self.values))

    @lazy
    def names_files(self) -> bool:
        """Whether most cells are the names of image files."""
        words = self.column.words
        return words is not None and share(np.array([*map(is_image_file, words.sample())])) > 0.5

    @lazy
    def distinct_share(self) -> float:
        """The number of distinct values, as a share of the rows."""
        return (int(self.column.codes.max()) + 1) / len(self.column.values)

    @property
    def is_row_index(self) -> bool:
        """Whether this is the unnamed first column of row numbers that pandas or R writes."""
        is_unnamed = self.at == 0 and self.name in PANDAS_INDEX_NAMES and any(self.table.names)
        return is_unnamed and self.column.words is None

    @property
    def is_named_as_id(self) -> bool:
        """Whether the column's name says that it identifies an image, a sample or the like."""
        is_free = self.hint in (Hint.INDEX, Hint.NOTHING) and not self.has_fractions
        return self.hint is Hint.IMAGE or (is_free and bool(_NAMED_AS_ID.fullmatch(self.name)))

    @property
    def could_be_labels(self) -> bool:
        """Whether the cells are words or whole numbers, and not file names or row numbers."""
        return not (self.has_fractions or self.names_files or self.is_row_index) and bool(
            self.values
        )

    def says_the_same_as(self, other: "Field") -> bool:
        """Whether two columns give the same class in every row, such as by number and by name."""
        pairs = {pair for pair in zip(self.labels, other.labels, strict=True) if all(pair)}
        return len(pairs) == len(dict(pairs)) == len({second for _, second in pairs})

    def agreement_with(self, other: "Field") -> float:
        """Return the share of rows in which two columns have the same label."""
        first = (np.array(each.labels[:_SAMPLE_ROWS]) for each in (self, other))
        return share(np.equal(*first))


def fields_of(table: RawTable) -> list[Field]:
    """Return the columns that have one value in each row. Shorter arrays are not columns."""
    columns = [(at, e) for at, e in enumerate(table.cells.columns) if isinstance(e, Column)]
    row_count = max((len(each.values) for _, each in columns), default=0)
    return [Field(table, at, each) for at, each in columns if len(each.values) == row_count > 0]


def image_field(fields: Sequence[Field]) -> Field | None:
    """Return the column that names the images, by its content and then its name, or None."""

    def merit(field: Field) -> int:
        if field.names_files:
            return 4 + (field.hint is Hint.IMAGE)
        if field.hint not in (Hint.IMAGE, Hint.INDEX, Hint.NOTHING):
            return 0
        # An id such as 12.3 may number a photo within its patient or site.
        if field.has_fractions and not _NAMED_AS_ID.fullmatch(field.name):
            return 0
        if field.distinct_share <= 0.5:
            return 0
        if field.is_named_as_id:
            return 2 + (field.hint is Hint.IMAGE)
        return int(field.distinct_share > 0.9 and not field.is_numeric)

    # Of a file name and a path, the path says more.
    best = max(fields, key=lambda e: (merit(e), _path_depth(e), e.distinct_share), default=None)
    return best if best and merit(best) else None


def _path_depth(field: Field) -> int:
    return len(re.findall(r"[/\\]", field.texts[0])) if field.names_files else 0


def named_label_fields(fields: Sequence[Field]) -> list[Field]:
    """Return the columns that are named as ground truth, or else those named like "label"."""
    for hint in (Hint.GROUND_TRUTH, Hint.LABEL):
        if found := [each for each in fields if each.hint is hint and each.could_be_labels]:
            return found
    return []


def one_hot_fields(fields: Sequence[Field]) -> list[Field]:
    """Return the columns of 0 and 1 of which most rows have exactly one 1, or []."""
    flags = [
        each
        for each in fields
        if each.name
        and not each.column.is_empty.all()
        and not each.has_fractions
        and share(np.isin(each.column.values, (0, 1)) | each.column.is_empty) > 0.9
    ]
    ones = sum((each.column.values == 1 for each in flags), np.zeros(1))
    return flags if len(flags) > 1 and share(ones == 1) > 0.9 else []


def splits_of_rows(fields: Sequence[Field]) -> tuple[Field | None, list[str]]:
    """Return the column that gives each row's split, and the splits' names. Or None and []."""
    for field in (each for each in fields if each.could_be_labels):
        if field.name.lower() in ("is_valid", "is_val"):
            return field, ["val" if e.lower() in ("true", "1") else "train" for e in field.labels]
        are_splits = field.hint is not Hint.LABEL and all(map(is_split_name, field.values))
        if are_splits or _NAMED_AS_SPLIT.fullmatch(field.name):
            return field, field.labels
    return None, []
