"""Predictions as columns, before the task is known.

The source may be a text file, JSON, an archive of masks or arrays in memory. A column has a name if
the source gives one. In the official text formats, only its position says what it holds.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ilsvrc_core.data.fractions import FractionShapes
from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.files.dialect import Dialect
from ilsvrc_core.files.fields import as_arrow, as_numpy, computed, texts_as_arrow
from ilsvrc_core.files.npy import StoredArray
from ilsvrc_core.predictions.line_reader import LineReader
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats, Ints, renumber
from ilsvrc_core.support.decisions import Decision
from ilsvrc_core.support.lazy import lazy

EMPTY_CELL = "?"
"""The placeholder for an empty cell, so that later cells keep their positions."""


@dataclass(frozen=True, eq=False)
class Words:
    """The non-numeric cells of a column, with their row indices."""

    rows: Ints
    texts: Any
    """An Arrow array of strings."""

    @classmethod
    def of(cls, texts: Sequence[str], rows: Ints | None = None) -> "Words":
        """Build from strings and their row indices, which default to 0, 1, 2 and so on.

        Characters that UTF-8 cannot encode, which a file name may contain, become "?".
        """
        return cls(np.arange(len(texts)) if rows is None else rows, texts_as_arrow(texts))

    @classmethod
    def joined(cls, parts: Sequence["Words"]) -> "Words":
        """Concatenate the words of consecutive blocks. Their row indices are kept unchanged."""
        texts = pa.concat_arrays([each.texts.cast(pa.large_string()) for each in parts])
        return cls(np.concatenate([each.rows for each in parts]), texts)

    @lazy
    def _encoded(self) -> Any:
        return self.texts.dictionary_encode()

    def in_row_order(self) -> "Words":
        """Return the words sorted by their rows."""
        order = np.argsort(self.rows)
        return Words(self.rows[order], self.texts.take(as_arrow(order)))

    def where(self, keep: Flags) -> "Words":
        """Return the words that the (words,) mask `keep` selects."""
        places = np.flatnonzero(keep)
        return Words(self.rows[places], self.texts.take(as_arrow(places)))

    @property
    def distinct(self) -> int:
        """The number of distinct words in the column."""
        return len(self._encoded.dictionary)

    @property
    def codes(self) -> Ints:
        """(words,): an integer code from 0 for each word. Equal words have equal codes."""
        return as_numpy(self._encoded.indices, np.int32)

    def translate(self, meaning: Callable[[str], float]) -> Floats:
        """(words,): map each word to a number, calling `meaning` once per distinct word."""
        vocabulary = self._encoded.dictionary
        # Convert in slices, since Python strings need several times the memory of Arrow's.
        slices = (vocabulary[at : at + 10_000] for at in range(0, len(vocabulary), 10_000))
        words = chain.from_iterable(each.to_pylist() for each in slices)
        return np.fromiter(map(meaning, words), np.float64, len(vocabulary))[self.codes]

    def might_end_in_digit(self) -> Flags:
        """(words,): false for each word that surely does not end in a digit of any script."""
        texts = computed("cast", self.texts, as_type=pa.large_string())
        _, offsets, content = texts.buffers()
        ends = np.frombuffer(offsets, np.int64)[texts.offset + 1 :][: len(texts)]
        # An empty word reads another's byte, which can only flag it needlessly.
        last = np.frombuffer(content or b" ", np.uint8)[ends - 1]
        is_ascii = last < 128
        return ((last >= ord("0")) & (last <= ord("9"))) | ~is_ascii

    def sample(self, most: int = 200) -> list[str]:
        """Return up to `most` words, evenly spaced over the column."""
        places = np.linspace(0, len(self.rows) - 1, min(most, len(self.rows))).astype(int)
        return [self.texts[int(place)].as_py() for place in places]


class ColumnName(StrEnum):
    """What a column of predictions holds, in the order of the fields of a row with one box."""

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
    """One column of the predictions, with one value per row."""

    values: Array
    """(rows,): numbers, with NaN for a word and 0 past the end of a row. Masks are objects."""
    name: ColumnName | None = None
    words: Words | None = None
    field: int = NONE
    """The column's field index in a text line, from 0. NONE if the source was not text."""
    source_texts: Words | None = None
    """The cells as first read, if text such as 007 was parsed as numbers. See `RawTable.texts`."""

    def as_written(self) -> Array:
        """(rows,): the numbers, or every cell as text if the column has any words."""
        if self.words is None:
            return self.values
        texts = (
            np.char.mod("%.15g", self.values).astype(object)
            if len(self.words.rows) < len(self.values)
            else np.empty(len(self.values), object)
        )
        texts[self.words.rows] = self.words.texts.to_pylist()
        return texts

    def translated(self, meaning: Callable[[str], float], otherwise: Any) -> Array:
        """(rows,): `meaning(word)` where a cell is a word, and `otherwise` where it is a number.

        `otherwise` is a scalar or a (rows,) array, and decides the type of the result.
        """
        values = np.full(len(self.values), otherwise)
        if self.words:
            values[self.words.rows] = self.words.translate(meaning)
        return values

    @lazy
    def codes(self) -> Ints:
        """(rows,): an integer code from 0 for each cell. Equal cells have equal codes."""
        values = np.nan_to_num(self.values.astype(np.float64), posinf=0, neginf=0)
        codes = renumber(values)
        if self.words:
            codes[self.words.rows] = len(codes) + self.words.codes
        return renumber(codes)

    @lazy
    def is_empty(self) -> Flags:
        """(rows,): True where the cell is empty."""
        return self.translated(EMPTY_CELL.__eq__, False)


@dataclass(frozen=True, eq=False)
class Places:
    """The location of each row in its source, so that a finding can point to it."""

    noun: str
    """The word for one row in messages, such as "line", "record" or "file"."""
    numbers: Ints
    """(rows,): each row's number, from 1. Lines are numbered as in a text editor."""
    names: Sequence[str] = ()
    """Each row's path, where rows are files."""


@dataclass(frozen=True, eq=False)
class BinaryScore:
    """The one score that a classifier of two classes gives each row."""

    title: str
    """The column's name in messages."""
    values: Floats
    """(rows,): the scores as they are written."""

    def take(self, which: Any) -> "BinaryScore":
        """Return the scores of the rows that a NumPy index selects."""
        return replace(self, values=self.values[which])


@dataclass(frozen=True, eq=False)
class ClassScores:
    """A score for every class in every row: logits, probabilities or their logarithms."""

    values: Array | StoredArray
    """(rows, classes). A large array stays in its file until a task ranks the classes."""
    column_names: Sequence[str] = ()
    """The class name of each score column. Empty if the file does not name them."""
    binary: BinaryScore | None = None
    """The score that `values` was computed from, if any. Its class has the second column."""
    top1: Ints | None = None
    """(rows,), for two classes: the column of each predicted label, if the file gives labels."""


@dataclass(frozen=True, eq=False)
class InstanceColumns:
    """The parts of COCO results other than image, label, score and corners."""

    box_area: Floats | None
    """(rows,): width times height as written, not from corners. None if there are no boxes."""
    masks: RunLengths | None
    polygons: Mapping[int, Any] = field(default_factory=dict)
    """The polygons given instead of RLE masks, by row. Rasterising them needs the image size."""
    plain_runs: Sequence[int] = ()
    """The rows whose RLE counts are uncompressed, that is, a list of numbers."""
    quoted_ids: Sequence[str] = ()
    """The keys, out of image_id and category_id, whose values are text in most records."""
    stops_loading: str = ""
    """A sentence on why pycocotools' `loadRes` would fail although the file is readable, or ""."""
    file_names: Words | None = None


class GroundTruthColumn(NamedTuple):
    """A ground-truth column in a predictions table. It is used only as a check, not scored."""

    title: str
    """The column's name in messages."""
    column: Column


class Container(NamedTuple):
    """A file format that the challenge's evaluation servers do not accept."""

    code: str
    """The code of the finding that reports this format, such as "coco-json"."""
    title: str


@dataclass(frozen=True, eq=False)
class SavedFormat:
    """Details of how the predictions were saved that an evaluation server may reject.

    The defaults describe a file without any such problem.
    """

    dialect: Dialect = field(default_factory=Dialect)
    container: Container | None = None
    decimal: Ints | None = None
    """(rows,): bit masks. Bit k is set if field k is written with a decimal point or exponent."""
    comments: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    """The numbers of the lines that have a comment."""
    is_terminated: bool = True
    """Whether the last line ends with a line break."""
    row_numbers: Array | None = None
    """(rows,): the values of a column of row numbers that was removed, if there was one."""
    rearrangement: str = ""
    """A clause for a finding, on how the columns were reordered or converted. Empty if not."""
    decisions: tuple[Decision, ...] = ()
    """Which columns were read, and what a header says about the boxes."""
    roles: Mapping[int, str] = field(default_factory=dict)
    """For a classifier's table: the role of each column that was used, by the column's index."""
    has_ids_looked_up: bool = False
    """Whether the file's ids were replaced by names from an annotation file."""
    first_fault: str = ""
    """What is wrong with the first unreadable record, such as "has no 'score'"."""
    row_fields: str = ""
    """The fields that a row should have, as a phrase, if they are not the official ones."""
    other_files: Sequence[str] = ()
    """The files in the archive or folder that are not predictions."""
    zip_member: str = ""
    """The path of the file that was read, if it lies in a zip."""
    repeated_files: Collection[str] = ()
    """The names that an archive holds more than once."""


class JoinedFiles(NamedTuple):
    """Where each row came from, if many files were read as one whose lines count from 1."""

    names: Sequence[str]
    file: Ints
    """(rows,): a position in `names`."""
    line: Ints
    """(rows,): the line number in that file."""


@dataclass(frozen=True, eq=False)
class Origin:
    """The source that predictions were read from."""

    name: str
    path: Path | None = None
    """None for arrays in memory."""
    lines: LineReader | None = None
    """Re-reads lines or records for excerpts. Only text and JSON files have one."""
    companions: Sequence[Path] = ()
    """The separate files of image names and scores that were read with the predictions."""
    files: JoinedFiles | None = None


@dataclass(frozen=True, eq=False)
class PredictionColumns:
    """Predictions as columns of equal length. A short row uses only the first columns."""

    origin: Origin
    columns: Sequence[Column]
    width: Ints
    """(rows,): how many fields each row has."""
    places: Places | None = None
    saved: SavedFormat = field(default_factory=SavedFormat)
    class_scores: ClassScores | None = None
    """A score for every class in every row. If set, `columns` holds at most the image column."""
    instances: InstanceColumns | None = None
    fractions: FractionShapes | None = None
    """YOLO's shapes. If set, the corners are fractions of the image, and labels are positions."""
    task_content: Any = None
    """The parsed content of a task-specific format, which only that task can interpret."""
    unnamed_images: int = 0
    """The number of images, if the detections came as one list per image without image names.

    The image column then only numbers the lists from 1. For all other predictions this is 0.
    """
    gt_column: GroundTruthColumn | None = None
    ambiguous_column: str = ""
    """The name or number of the label column if it might be ground truth, and otherwise ""."""
    has_losses: bool = False
    """Whether the table has a column that is computed from ground truth, such as "loss"."""
    stated: Mapping[str, str] = field(default_factory=dict)
    """The parameter of each `--assume` name by its code, for a reader that applies some itself."""

    def __len__(self) -> int:
        return len(self.width)

    @lazy
    def line(self) -> Ints:
        """(rows,): each row's line, record or file number, or else its row number, from 1."""
        return self.places.numbers if self.places else np.arange(1, len(self) + 1, dtype=np.int32)

    @property
    def place_noun(self) -> str:
        """The word for one row in messages: "line", "record", "file" or "row"."""
        return self.places.noun if self.places else "row"

    @property
    def names(self) -> set[ColumnName]:
        """The names of the columns that have one."""
        return {column.name for column in self.columns if column.name}

    def named(self, name: ColumnName) -> Column:
        """Return the first column with this name, which must be in `names`."""
        return next(column for column in self.columns if column.name is name)

    def position(self, name: ColumnName, otherwise: int) -> int:
        """Return the index of the first column with this name, or `otherwise` if there is none."""
        names = [column.name for column in self.columns]
        return names.index(name) if name in names else otherwise

    @lazy
    def usual_width(self) -> int:
        """The most common number of fields in a row."""
        counts = np.bincount(self.width[self.sample_rows])
        return int(counts.argmax()) if len(counts) else len(self.columns)

    @lazy
    def sample_rows(self) -> Ints:
        """The indices of up to 20,000 evenly spaced rows."""
        return np.linspace(0, len(self) - 1, min(len(self), 20_000)).astype(np.intp)

    @lazy
    def _samples(self) -> dict[int, Array]:
        return {}

    def sampled(self, column: int) -> Array:
        """Return the finite values of the column at this index, in an even sample of the rows."""
        if column not in self._samples:
            values = self.column(column)[self.sample_rows][self.width[self.sample_rows] > column]
            self._samples[column] = values[np.isfinite(values)]
        return self._samples[column]

    @property
    def has_masks(self) -> bool:
        """Whether the rows have instance masks, as run lengths or as polygons."""
        if self.fractions:
            return self.fractions.are_polygons
        return self.instances is not None and self.instances.masks is not None

    @property
    def has_only_masks(self) -> bool:
        """Whether the rows are instance masks without boxes. Their corners are then all 0."""
        return self.instances is not None and self.instances.box_area is None

    @property
    def ends_short(self) -> bool:
        """Whether the last line looks truncated: it has too few fields and no line break."""
        return not self.saved.is_terminated and bool(self.width[-1] < self.usual_width)

    def column(self, column: int) -> Array:
        """(rows,): the values of the column at this index. All 0 past the last column."""
        return self.columns[column].values if column < len(self.columns) else np.zeros(len(self))

    def words_in(self, column: int) -> Words | None:
        """Return a column's non-numeric cells, or None if it has none."""
        return self.columns[column].words if column < len(self.columns) else None

    def is_word(self, column: int) -> Flags:
        """(rows,): True where a column's cell is not a number."""
        flags = np.zeros(len(self), bool)
        if words := self.words_in(column):
            flags[words.rows] = True
        return flags

    def is_mostly_words(self, column: int) -> bool:
        """Whether more than half of a column's cells are not numbers."""
        words = self.words_in(column)
        return words is not None and len(words.rows) > len(self) / 2

    def leading_names(self) -> list[str]:
        """Return a sample of the first column's words, or [] if it holds mostly numbers."""
        words = self.words_in(0)
        return words.sample() if words and self.is_mostly_words(0) else []

    def is_decimal(self, column: int) -> Flags:
        """(rows,): True where a column's number was written with a decimal point or exponent."""
        field = self.columns[column].field if column < len(self.columns) else NONE
        if self.saved.decimal is None or not 0 <= field < 8 * self.saved.decimal.itemsize:
            return np.zeros(len(self), bool)
        return (self.saved.decimal & (1 << field)) != 0

    def without(self, column: int) -> "PredictionColumns":
        """Return a copy without the column at this index."""
        columns = [each for at, each in enumerate(self.columns) if at != column]
        return replace(self, width=self.width - (self.width > column), columns=columns)

    def with_row_numbers_set_aside(self) -> "PredictionColumns":
        """Return a copy with the first column, of row numbers, moved to `saved.row_numbers`."""
        return replace(self.without(0), saved=replace(self.saved, row_numbers=self.column(0)))
