"""Reading ids and numbers from columns of predictions, and checking the file's format."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.classes import SHARED_NAME
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Flags
from ilsvrc_core.support.wording import counted
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

KAGGLE_HEADER = ("ImageId", "PredictionString")

_ENOUGH_ROWS = 20
_SEPARATOR_NAMES = {b",": "commas", b";": "semicolons", b"|": "vertical bars"}


def format_findings(table: PredictionColumns, *, is_kaggle: bool = False) -> Findings:
    """Return the format errors that change no score, but that an evaluation server would reject."""
    dialect, findings = table.saved.dialect, Findings(table.place_noun)
    refusal = "The evaluation server would reject this format."

    def add(code: str, message: str, lines: Array) -> None:
        findings.append(Finding(code, f"{message} {refusal}", max(len(lines), 1), lines))

    if container := table.saved.container:
        add(container.code, f"This is {container.title}.", table.line[:0])
    if dialect.has_bom:
        add("byte-order-mark", "The file begins with a byte-order mark.", np.array([1]))
    titles = np.array(dialect.title_lines, np.int32)
    if is_kaggle:
        if dialect.header != KAGGLE_HEADER or len(titles) != 1:
            add("header", f"The file must have one header line: {','.join(KAGGLE_HEADER)}.", titles)
        if dialect.separator != b",":
            add("separator", "There is no comma after the image name.", table.line)
        elif (lines := table.origin.lines) and "".join(lines.read(table.line[:1]).values()).count(
            ","
        ) > 1:
            add("separator", "The numbers are separated by commas instead of spaces.", table.line)
    else:
        if len(titles):
            add("header", f"The data comes after {counted(len(titles), 'line')} of text.", titles)
        if dialect.separator:
            separators = _SEPARATOR_NAMES[dialect.separator]
            add("separator", f"Fields are separated by {separators}.", table.line)
        elif dialect.decimal_comma or dialect.wrapped:
            used = "a decimal comma" if dialect.decimal_comma else "quotes or brackets"
            add("separator", f"Values are written with {used}.", table.line)
    if len(table.saved.comments):
        add(
            "comment",
            f"There is a # comment on {counted(len(table.saved.comments), 'line')}.",
            table.saved.comments,
        )
    if table.saved.rearrangement:
        message = f"The columns differ from the official format: {table.saved.rearrangement}."
        add("extra-column", message, table.line)
    if table.saved.row_numbers is not None:
        add("index-column", "Each line begins with a row number.", table.line)
    return findings


def fields_of(table: PredictionColumns) -> list[int]:
    """Return the field of a line that each column came from, so that findings can mark it."""
    return [column.field for column in table.columns]


class FieldChecker:
    """Reads the columns of predictions, and records the first error of each kind in each row."""

    def __init__(self, table: PredictionColumns, dataset: Dataset) -> None:
        self._table = table
        self._dataset = dataset
        self._faults: dict[str, Array] = {}

    def _note(self, code: str, flags: Flags, column: int) -> None:
        if flags.any():
            first = self._faults.setdefault(code, np.full(len(flags), NONE, np.int8))
            first[flags & (first == NONE)] = column

    def number(self, column: int, used: Flags) -> Array:
        """Return a column as (rows,), and record text, NaN and infinity in the `used` rows."""
        values = self._table.column(column)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            is_word = self._table.is_word(column)
            self._note("not-a-number", used & is_word, column)
            self._note("not-finite", used & ~is_word & ~np.isfinite(values), column)
        return values

    def whole(self, column: int, used: Flags) -> Array:
        """Return a column of ids as (rows,), and record ids like 1.0, which servers reject."""
        values = self.number(column, used)
        if self._table.saved.decimal is not None:
            self._note(
                "decimal-id",
                used & self._table.is_decimal(column) & (values == np.floor(values)),
                column,
            )
        return values

    def image(self, column: int, used: Flags) -> Array:
        """Return a column of image indices as (rows,), looking up any image names."""
        words = self._table.words_in(column)
        if words is None:
            return self.whole(column, used)
        return self._looked_up(
            column, used, words.translate(self._dataset.images.index_of), "image"
        )

    def label(self, column: int, used: Flags) -> Array:
        """Return a column of class ids as (rows,), looking up any WNIDs or class names."""
        words = self._table.words_in(column)
        if words is None:
            return self.whole(column, used)
        return self._looked_up(column, used, words.translate(self._dataset.classes.id_of), "class")

    def _looked_up(self, column: int, used: Flags, ids: Array, what: str) -> Array:
        is_word = self._table.is_word(column)
        self.whole(column, used & ~is_word)
        values = self._table.column(column).astype(np.float64)
        values[is_word] = ids
        is_word &= used
        names_are_usual = is_word.sum() > used.sum() / 2
        unknown = f"unknown-{what}" if names_are_usual else "not-a-number"
        self._note(unknown, is_word & np.isnan(values), column)
        self._note("ambiguous-class", is_word & (values == SHARED_NAME), column)
        self._note(f"{what}-names", is_word & np.isfinite(values), column)
        return values

    @property
    def unreadable_rows(self) -> Flags:
        """(rows,): whether each row has an error that makes it unreadable."""
        unreadable_rows = np.zeros(len(self._table), bool)
        for code, _, is_fatal in _FIELD_FAULTS:
            if is_fatal and code in self._faults:
                unreadable_rows |= self._faults[code] != NONE
        return unreadable_rows

    def report(self, flagger: RowFlagger, *, expected: Sequence[str] = ()) -> None:
        """Add a finding for each kind of error that was recorded, except the `expected` codes."""
        for code, message, _ in _FIELD_FAULTS:
            is_looked_up = self._table.saved.has_ids_looked_up and code.endswith("-names")
            if code in self._faults and code not in expected and not is_looked_up:
                columns = self._faults[code]
                flagger.flag(code, columns != NONE, message + self._example(code, columns), columns)

    def _example(self, code: str, columns: Array) -> str:
        row = int((columns != NONE).argmax())
        words = self._table.words_in(columns[row])
        if words is None or code not in _QUOTES_THE_WORD:
            return ""
        word = words.texts[int(np.searchsorted(words.rows, row))].as_py()
        if code == "unknown-image" and key_of(word) in map(key_of, self._dataset.images.names):
            return f" The first is {word[:40]!r}, which is the name of several images."
        return " The first is an empty cell." if word == "?" else f" The first is {word[:40]!r}."


_QUOTES_THE_WORD = ("not-a-number", "unknown-image", "unknown-class", "ambiguous-class")
# Each kind's finding code, its message, and whether it makes the row unreadable.
_FIELD_FAULTS = (
    ("not-a-number", "(has|have) text where a number is expected.", True),
    ("not-finite", "(contains|contain) NaN or infinity.", True),
    ("unknown-image", "(names|name) an image that is not in the image list.", True),
    ("unknown-class", "(names|name) a class that is not in the dataset.", True),
    ("ambiguous-class", "(uses|use) a name that several classes share.", True),
    (
        "decimal-id",
        "(has|have) an id written like 1.0, which the evaluation server would reject.",
        False,
    ),
    (
        "image-names",
        "(gives|give) the image by name, which the evaluation server would reject.",
        False,
    ),
    (
        "class-names",
        "(gives|give) the class by name or WNID, which the evaluation server would reject.",
        False,
    ),
)


def ends_inside_last_number(table: PredictionColumns, is_upside_down: Flags) -> bool:
    """Return whether the file seems to be truncated inside the `ymax` of its last line.

    The evidence is that the last line has no line ending, and is the only one of many with ymax <
    ymin. `is_upside_down` is (rows,) and flags the rows with ymax < ymin.
    """
    if table.saved.is_terminated or table.instances or len(table) <= _ENOUGH_ROWS:
        return False
    return bool(is_upside_down[-1] and not is_upside_down[:-1].any())


def flag_field_count(
    table: PredictionColumns,
    flagger: RowFlagger,
    wrong: Flags,
    expected: str,
    *,
    is_truncated: bool = False,
) -> None:
    """Add findings for the `wrong` rows, which lack the `expected` fields, and for truncation.

    `is_truncated` says that the last line is truncated although it has all its fields.
    """
    if table.instances and not table.saved.row_fields:
        _flag_records(table, flagger, wrong)
        return
    wrong = wrong.copy()
    if not wrong.any():
        return
    if wrong[-1] and (table.ends_short or is_truncated):
        wrong[-1] = False
        message = f"The file ends in the middle of line {table.line[-1]:,} and may be incomplete."
        flagger.findings.append(Finding("cut-off", message, lines=table.line[-1:]))
    fault = table.saved.first_fault or f"has {counted(table.width[wrong.argmax()], 'field')}"
    message = f"(does|do) not have {table.saved.row_fields or expected}. The first of them {fault}."
    flagger.flag("field-count", wrong, message)


def _flag_records(table: PredictionColumns, flagger: RowFlagger, wrong: Flags) -> None:
    message = f"(is|are) malformed. The first one {table.saved.first_fault}."
    flagger.flag("bad-record", wrong, message)
    if not table.saved.is_terminated:
        message = f"The list ends abruptly after record {len(table):,} and may be incomplete."
        flagger.findings.append(Finding("cut-off", message))
