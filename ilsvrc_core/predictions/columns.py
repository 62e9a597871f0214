"""A submission as columns, before any task is known.

Its source may be a text file, JSON, an archive of masks or arrays in memory. A column has a name
where the source gives one. In the organisers' text forms only its position says what it is.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.fields import as_arrow, as_numpy, texts_as_arrow
from ilsvrc_core.files.npy import StoredArray
from ilsvrc_core.predictions.line_reader import LineReader
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, renumber
from ilsvrc_core.support.lazy import lazy

EMPTY_CELL = "?"
"""The word that stands for an empty cell, so that later cells keep their places."""


@dataclass(frozen=True, eq=False)
class Words:
    """The fields of a column that are not numbers."""

    rows: Ints
    texts: Any
    """An Arrow array of strings."""

    @classmethod
    def of(cls, texts: Sequence[str], rows: Ints | None = None) -> "Words":
        """The words in these rows, or else in all."""
        return cls(np.arange(len(texts)) if rows is None else rows, texts_as_arrow(texts))

    @classmethod
    def joined(cls, parts: Sequence["Words"]) -> "Words":
        """Several in one, in their order."""
        texts = pa.concat_arrays([each.texts.cast(pa.large_string()) for each in parts])
        return cls(np.concatenate([each.rows for each in parts]), texts)

    @lazy
    def _encoded(self) -> Any:
        return self.texts.dictionary_encode()

    def where(self, keep: Flags) -> "Words":
        """Those that `keep` flags."""
        places = np.flatnonzero(keep)
        return Words(self.rows[places], self.texts.take(as_arrow(places)))

    @property
    def distinct(self) -> int:
        """How many different words there are."""
        return len(self._encoded.dictionary)

    @property
    def codes(self) -> Ints:
        """(words,): equal words have equal numbers, from 0."""
        return as_numpy(self._encoded.indices, np.int32)

    def translate(self, meaning: Callable[[str], float]) -> Floats:
        """Each word's meaning, asked once for each distinct word."""
        vocabulary = self._encoded.dictionary
        # In slices, since Python's strings take several times the room of Arrow's.
        slices = (vocabulary[at : at + 10_000] for at in range(0, len(vocabulary), 10_000))
        words = chain.from_iterable(each.to_pylist() for each in slices)
        return np.fromiter(map(meaning, words), np.float64, len(vocabulary))[self.codes]

    def sample(self, most: int = 200) -> list[str]:
        """Up to `most` words from all over the column."""
        places = np.linspace(0, len(self.rows) - 1, min(most, len(self.rows))).astype(int)
        return [self.texts[int(place)].as_py() for place in places]


class ColumnName(StrEnum):
    """What a column holds. A source that names its columns gives them in this order."""

    IMAGE = "image"
    LABEL = "label"
    TRACK = "track"
    SCORE = "score"
    XMIN = "xmin"
    YMIN = "ymin"
    XMAX = "xmax"
    YMAX = "ymax"
    MASK = "mask"


CORNER_NAMES = (ColumnName.XMIN, ColumnName.YMIN, ColumnName.XMAX, ColumnName.YMAX)
BOX_ROW_NAMES = (ColumnName.IMAGE, ColumnName.LABEL, ColumnName.SCORE, *CORNER_NAMES)


@dataclass(frozen=True, eq=False)
class Column:
    """One value for each row of a submission."""

    values: Array
    """(rows,): numbers, with NaN for a word and 0 past the end of a row. Masks are objects."""
    name: ColumnName | None = None
    words: Words | None = None
    field: int = NONE
    """Which field of a line it came from, from 0, if it came from text."""

    def as_written(self) -> Array:
        """(rows,): the numbers, or if it has any words, text throughout."""
        if self.words is None:
            return self.values
        texts = (
            np.char.mod("%.15g", self.values).astype(object)
            if len(self.words.rows) < len(self.values)
            else np.empty(len(self.values), object)
        )
        texts[self.words.rows] = self.words.texts.to_pylist()
        return texts

    @lazy
    def codes(self) -> Ints:
        """(rows,): equal cells have equal numbers, from 0."""
        values = np.nan_to_num(self.values.astype(np.float64), posinf=0, neginf=0)
        codes = renumber(values)
        if self.words:
            codes[self.words.rows] = len(codes) + self.words.codes
        return renumber(codes)

    @lazy
    def is_empty(self) -> Flags:
        """(rows,): where a cell was left empty."""
        is_empty = np.zeros(len(self.values), bool)
        if self.words:
            is_empty[self.words.rows] = self.words.translate(EMPTY_CELL.__eq__)
        return is_empty


@dataclass(frozen=True, eq=False)
class Places:
    """Where each row stands in its source, so that a finding can point at it."""

    noun: str
    """Such as "line", "record" or "file"."""
    numbers: Ints
    """(rows,), from 1. Lines are numbered as an editor does it."""
    names: Sequence[str] = ()
    """Each row's path, where rows are files."""


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A score for every class in every row: logits, probabilities or their logarithms."""

    values: Array | StoredArray
    """(rows, classes). A large one stays in its file until a task ranks it."""
    column_names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class InstanceColumns:
    """What COCO's results hold beyond the columns of a det row."""

    box_area: Floats | None
    """(rows,): width times height, to the last bit. None if the rows have no boxes."""
    masks: RunLengths | None
    polygons: Mapping[int, Any] = field(default_factory=dict)
    """By row, those that stand in place of a mask. Drawing them needs the image's size."""
    plain_runs: Sequence[int] = ()
    """The rows whose runs were written as a list of numbers."""
    quoted_ids: Sequence[str] = ()
    """The keys whose ids are text in most records."""
    stops_loading: str = ""
    """What pycocotools' `loadRes` would stop at, as a sentence, though every record can be read."""


class GroundTruthColumn(NamedTuple):
    """A table's own copy of the ground truth. It is never scored, and serves only as a check."""

    title: str
    """What a message calls it."""
    column: Column


class Container(NamedTuple):
    """A format that the challenge's servers do not take."""

    code: str
    """That of its finding."""
    title: str


@dataclass(frozen=True, eq=False)
class SavedForm:
    """How a submission was saved, as far as a server may object. The defaults are faultless."""

    dialect: Dialect = field(default_factory=Dialect)
    container: Container | None = None
    decimal: Ints | None = None
    """(rows,): bit k is set where field k has a point or an exponent."""
    comments: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """The lines that have one."""
    is_terminated: bool = True
    """The last line has its line end."""
    row_numbers: Array | None = None
    """A column of them that was set aside."""
    rearrangement: str = ""
    """What was done to the columns because the header said so."""
    choice_of_columns: str = ""
    """A sentence on which columns were read, if others were not."""
    has_ids_looked_up: bool = False
    """Its names stand for ids, which an annotation file gave the key to."""
    first_fault: str = ""
    """What is wrong with the first record that has no fields, as in "has no 'score'"."""
    other_files: Sequence[str] = ()
    """What an archive or folder holds besides the predictions."""
    zip_member: str = ""
    """The path of the file that was read, if it lies in a zip."""
    repeated_files: Collection[str] = ()
    """The names that an archive holds more than once."""


@dataclass(frozen=True, eq=False)
class Origin:
    """What a submission was read from."""

    name: str
    path: Path | None = None
    """None for arrays in memory."""
    lines: LineReader | None = None
    """Of a text or JSON file."""
    companions: Sequence[Path] = ()
    """The files of names and scores that were read with it."""


@dataclass(frozen=True, eq=False)
class PredictionColumns:
    """Columns of equal length. A row may be short, and then ends before the last of them."""

    origin: Origin
    columns: Sequence[Column]
    width: Ints
    """(rows,): how many fields each row has."""
    places: Places | None = None
    saved: SavedForm = field(default_factory=SavedForm)
    class_scores: ClassScores | None = None
    """With these, the columns hold at most the images."""
    instances: InstanceColumns | None = None
    own_content: Any = None
    """Of a format that only one task has, and that only this task can read."""
    unnamed_images: int = 0
    """How many lists of rows it came as, if the images' column only counts those from 1."""
    gt_column: GroundTruthColumn | None = None
    ambiguous_column: str = ""
    """The name or number of the scored column, if nothing says that it holds predictions."""
    has_losses: bool = False
    """It has a column such as loss or correct, as a table of the ground truth would."""

    def __len__(self) -> int:
        return len(self.width)

    @lazy
    def line(self) -> Ints:
        """(rows,): the number of each row's place. Without places, rows just count from 1."""
        return self.places.numbers if self.places else np.arange(1, len(self) + 1, dtype=np.int32)

    @property
    def place_noun(self) -> str:
        """What `line` counts."""
        return self.places.noun if self.places else "row"

    @property
    def names(self) -> set[ColumnName]:
        """The names that its columns have."""
        return {column.name for column in self.columns if column.name}

    def named(self, name: ColumnName) -> Column:
        """The first column with this name, which must be among `names`."""
        return next(column for column in self.columns if column.name is name)

    def position(self, name: ColumnName, otherwise: int) -> int:
        """Where the first column with this name stands, or `otherwise` if none has it."""
        names = [column.name for column in self.columns]
        return names.index(name) if name in names else otherwise

    @lazy
    def usual_width(self) -> int:
        """How many fields most rows have."""
        return int(np.bincount(self.width[self.sample_rows]).argmax())

    @lazy
    def sample_rows(self) -> Ints:
        """Rows from all over, enough to tell what the bulk is like."""
        return np.linspace(0, len(self) - 1, min(len(self), 20_000)).astype(np.intp)

    @lazy
    def _samples(self) -> dict[int, Array]:
        return {}

    def sampled(self, column: int) -> Array:
        """The finite numbers that a column has in the `sample_rows`."""
        if column not in self._samples:
            values = self.column(column)[self.sample_rows][self.width[self.sample_rows] > column]
            self._samples[column] = values[np.isfinite(values)]
        return self._samples[column]

    @property
    def has_only_masks(self) -> bool:
        """Whether its rows are instance masks without boxes. Their corners are then all 0."""
        return self.instances is not None and self.instances.box_area is None

    @property
    def ends_short(self) -> bool:
        """Whether the last line looks cut off."""
        return not self.saved.is_terminated and bool(self.width[-1] < self.usual_width)

    def column(self, column: int) -> Array:
        """(rows,): a column's values by its position. Past the last column they are all 0."""
        return self.columns[column].values if column < len(self.columns) else np.zeros(len(self))

    def words_in(self, column: int) -> Words | None:
        """A column's fields that are not numbers, if it has any."""
        return self.columns[column].words if column < len(self.columns) else None

    def is_word(self, column: int) -> Flags:
        """(rows,): where a column has a word."""
        flags = np.zeros(len(self), bool)
        if words := self.words_in(column):
            flags[words.rows] = True
        return flags

    def is_mostly_words(self, column: int) -> bool:
        """Whether a column holds names, and not numbers with a few stray words."""
        words = self.words_in(column)
        return words is not None and len(words.rows) > len(self) / 2

    def leading_names(self) -> list[str]:
        """A sample of the names that rows begin with. Empty if they begin with numbers."""
        words = self.words_in(0)
        return words.sample() if words and self.is_mostly_words(0) else []

    def is_decimal(self, column: int) -> Flags:
        """(rows,): where a column's number was written with a point or an exponent."""
        field = self.columns[column].field if column < len(self.columns) else NONE
        if self.saved.decimal is None or not 0 <= field < 8 * self.saved.decimal.itemsize:
            return np.zeros(len(self), bool)
        return (self.saved.decimal & (1 << field)) != 0

    def without(self, column: int) -> "PredictionColumns":
        """The same with a column left out, and the later ones moved up."""
        columns = [each for at, each in enumerate(self.columns) if at != column]
        return replace(self, width=self.width - (self.width > column), columns=columns)

    def with_row_numbers_set_aside(self) -> "PredictionColumns":
        """The same without its first column, which only numbers the rows or images."""
        return replace(self.without(0), saved=replace(self.saved, row_numbers=self.column(0)))
