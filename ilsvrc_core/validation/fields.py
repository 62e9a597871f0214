"""Reading ids and numbers from a submission's columns, and the faults in how it was saved."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.classes import SHARED_NAME
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array, Flags
from ilsvrc_core.support.wording import counted
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger

KAGGLE_HEADER = ("ImageId", "PredictionString")

_ENOUGH_ROWS = 20
_SEPARATOR_NAMES = {b",": "commas", b";": "semicolons", b"|": "bars"}


def format_findings(table: PredictionColumns, *, is_kaggle: bool = False) -> Findings:
    """Ways of saving that change no score, but that the server would not take."""
    dialect, findings = table.saved.dialect, Findings(table.place_noun)
    refusal = "The server would not take this form."

    def add(code: str, message: str, lines: Array) -> None:
        findings.append(Finding(code, f"{message} {refusal}", max(len(lines), 1), lines))

    if container := table.saved.container:
        add(container.code, f"This is {container.title}.", table.line[:0])
    if dialect.has_bom:
        add("byte-order-mark", "The file begins with a byte-order mark.", np.array([1]))
    titles = np.array(dialect.title_lines, np.int32)
    if is_kaggle:
        if dialect.header != KAGGLE_HEADER or len(titles) != 1:
            add("header", f"The file must begin with {','.join(KAGGLE_HEADER)} alone.", titles)
        if dialect.separator != b",":
            add("separator", "No comma follows the image's name.", table.line)
        elif (lines := table.origin.lines) and "".join(lines.read(table.line[:1]).values()).count(
            ","
        ) > 1:
            add("separator", "Commas stand between the numbers too.", table.line)
    else:
        if len(titles):
            add("header", f"The rows follow {counted(len(titles), 'line')} of text.", titles)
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
        add("extra-column", f"Going by the header, {table.saved.rearrangement}.", table.line)
    if table.saved.row_numbers is not None:
        add("index-column", "Each line begins with its number.", table.line)
    return findings


def fields_of(table: PredictionColumns) -> list[int]:
    """The field of a line that each column came from, for marking a finding's field."""
    return [column.field for column in table.columns]


class FieldChecker:
    """Reads a table's columns, noting the first fault of each kind in each row."""

    def __init__(self, table: PredictionColumns, dataset: Dataset) -> None:
        self._table = table
        self._dataset = dataset
        self._faults: dict[str, Array] = {}

    def _note(self, code: str, flags: Flags, column: int) -> None:
        if flags.any():
            first = self._faults.setdefault(code, np.full(len(flags), NONE, np.int8))
            first[flags & (first == NONE)] = column

    def number(self, column: int, used: Flags) -> Array:
        """(rows,): a column of finite numbers. Only the `used` rows can be at fault."""
        values = self._table.column(column)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            is_word = self._table.is_word(column)
            self._note("not-a-number", used & is_word, column)
            self._note("not-finite", used & ~is_word & ~np.isfinite(values), column)
        return values

    def whole(self, column: int, used: Flags) -> Array:
        """(rows,): a column of ids, which a server wants without a decimal point."""
        values = self.number(column, used)
        if self._table.saved.decimal is not None:
            self._note(
                "decimal-id",
                used & self._table.is_decimal(column) & (values == np.floor(values)),
                column,
            )
        return values

    def image(self, column: int, used: Flags) -> Array:
        """Indices, also where the file gives names."""
        words = self._table.words_in(column)
        if words is None:
            return self.whole(column, used)
        return self._looked_up(
            column, used, words.translate(self._dataset.images.index_of), "image"
        )

    def label(self, column: int, used: Flags) -> Array:
        """Ids, also where the file gives WNIDs or names."""
        words = self._table.words_in(column)
        if words is None:
            return self.whole(column, used)
        return self._looked_up(column, used, words.translate(self._dataset.classes.id_of), "class")

    def _looked_up(self, column: int, used: Flags, meanings: Array, what: str) -> Array:
        is_word = self._table.is_word(column)
        self.whole(column, used & ~is_word)
        values = self._table.column(column).astype(np.float64)
        values[is_word] = meanings
        is_word &= used
        names_are_usual = is_word.sum() > used.sum() / 2
        unknown = f"unknown-{what}" if names_are_usual else "not-a-number"
        self._note(unknown, is_word & np.isnan(values), column)
        self._note("ambiguous-class", is_word & (values == SHARED_NAME), column)
        self._note(f"{what}-names", is_word & np.isfinite(values), column)
        return values

    @property
    def spoiled(self) -> Flags:
        """The rows that cannot be read."""
        spoiled = np.zeros(len(self._table), bool)
        for code, _, spoils in _FIELD_FAULTS:
            if spoils and code in self._faults:
                spoiled |= self._faults[code] != NONE
        return spoiled

    def report(self, flagger: RowFlagger, *, expected: Sequence[str] = ()) -> None:
        """Add the findings, except the `expected` kinds."""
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
        return " The first is an empty cell." if word == "?" else f" The first is {word[:40]!r}."


_QUOTES_THE_WORD = ("not-a-number", "unknown-image", "unknown-class", "ambiguous-class")
_FIELD_FAULTS = (
    ("not-a-number", "(has|have) text where a number belongs.", True),
    ("not-finite", "(holds|hold) NaN or infinity.", True),
    ("unknown-image", "(names|name) an image that is not in the list.", True),
    ("unknown-class", "(names|name) a class that the devkit does not have.", True),
    ("ambiguous-class", "(uses|use) a name that several classes share.", True),
    ("decimal-id", "(has|have) an id written like 1.0, which the server would not take.", False),
    ("image-names", "(gives|give) the image by name, which the server would not take.", False),
    (
        "class-names",
        "(gives|give) the class by name or WNID, which the server would not take.",
        False,
    ),
)


def ends_inside_last_number(table: PredictionColumns, is_upside_down: Flags) -> bool:
    """A last line without its end, whose `ymax` alone of many is too small, has lost digits."""
    if table.saved.is_terminated or table.instances or len(table) <= _ENOUGH_ROWS:
        return False
    return bool(is_upside_down[-1] and not is_upside_down[:-1].any())


def flag_field_count(
    table: PredictionColumns,
    flagger: RowFlagger,
    wrong: Flags,
    expected: str,
    *,
    is_cut: bool = False,
) -> None:
    """Report the `wrong` rows, which lack the `expected` fields, and a cut-off last line.

    `is_cut` says that the last line is cut off although it has all its fields.
    """
    if table.instances:
        _flag_records(table, flagger, wrong)
        return
    wrong = wrong.copy()
    if wrong[-1] and (table.ends_short or is_cut):
        wrong[-1] = False
        message = f"The file ends in the middle of line {table.line[-1]:,}, and may lack more."
        flagger.findings.append(Finding("cut-off", message, lines=table.line[-1:]))
    found = f" The first of them has {counted(table.width[wrong.argmax()], 'field')}."
    flagger.flag("field-count", wrong, f"(does|do) not have {expected}.{found}")


def _flag_records(table: PredictionColumns, flagger: RowFlagger, wrong: Flags) -> None:
    message = f"(is|are) not like the others. The first {table.saved.first_fault}."
    flagger.flag("bad-record", wrong, message)
    if not table.saved.is_terminated:
        message = f"The list breaks off after record {len(table):,}, and may lack more."
        flagger.findings.append(Finding("cut-off", message))
