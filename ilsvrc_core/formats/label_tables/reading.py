"""Read a CSV or Parquet file of images and their labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ilsvrc_core.files.delimited import DatasetLookups, TableStart
from ilsvrc_core.files.headers import Hint, has_shape_columns, hint_of
from ilsvrc_core.files.parquet import read_parquet
from ilsvrc_core.files.store import Entry
from ilsvrc_core.files.text import EntryText
from ilsvrc_core.formats.label_tables.columns import (
    Field,
    fields_of,
    image_field,
    named_label_fields,
    one_hot_fields,
    splits_of_rows,
)
from ilsvrc_core.formats.label_tables.dataset import LabelRows
from ilsvrc_core.formats.label_tables.labels import Labels, labels_in, one_hot_labels
from ilsvrc_core.predictions.model_output import from_columns
from ilsvrc_core.predictions.raw_table import RawTable, Source
from ilsvrc_core.predictions.text_file import first_block
from ilsvrc_core.predictions.text_tables import open_text_table
from ilsvrc_core.support.errors import InspectorError, UnreadableError
from ilsvrc_core.support.wording import listed

_HEAD_BYTES = 1 << 16
_VAGUE_NAME = re.compile("categor", re.IGNORECASE)


def lookups_from(head: bytes) -> DatasetLookups:
    """Tell a table's rows from its header without a dataset, by the file's first bytes.

    The words below the first line of several cells stand in for the images' and classes' names.
    """
    lines = head[:_HEAD_BYTES].decode("utf-8-sig", "ignore").splitlines()
    rows = ({each.strip(' "') for each in re.split("[,;|\t]", line)} - {""} for line in lines)
    words = set().union(*[row for row in rows if len(row) > 1][1:])

    def is_name(word: str) -> bool:
        return word in words and (hint_of(word) is Hint.NOTHING or word[-3:].isdecimal())

    return DatasetLookups(is_name, lambda _: False)


class NoLabelTableError(InspectorError):
    """A table can be read, but does not give images their labels."""


@dataclass(frozen=True, eq=False)
class LabelTable:
    """A table of images and labels."""

    file: Entry
    choices: list[LabelRows]
    """Its rows under each column that could be the labels. There is usually one."""
    other_labels: list[Field]
    """The further columns that could be labels, but only if the user or the predictions say so."""
    splits: Sequence[str]
    """Each row's split. Empty if the table has no such column."""
    has_named_labels: bool
    """Whether the header says which column holds the labels."""
    has_predictions: bool
    has_one_score: bool
    """Whether it has a single column of scores, which may be a model's or an annotator's."""


def read_label_table(file: Entry) -> LabelTable:
    """Read a table, or raise NoLabelTableError if it has no column of images or of labels."""
    try:
        table = _open(file)
        fields = fields_of(table)
    except UnreadableError as error:
        # That error stands for faulty predictions, but this is the dataset.
        raise InspectorError(str(error)) from error
    image = image_field(fields)
    if image is None or not (any(table.names) or image.names_files):
        raise _refusal(file, "no column names the images. Call that column image or id")
    split, splits = splits_of_rows([each for each in fields if each is not image])
    others = [each for each in fields if each not in (image, split)]
    one_hot = one_hot_fields(others)
    if has_shape_columns([e.name for e in others if e not in one_hot]):
        raise _refusal(file, "it has boxes or masks, and a table can give only one label an image")
    named = named_label_fields([each for each in others if each not in one_hot])
    plausible = [e for e in others if e not in one_hot and _is_plausible(e)]
    if named:
        # A category may as well be a property of the image, such as its view.
        is_vague = all(_VAGUE_NAME.match(each.name) for each in named)
        rivals = [each for each in plausible if is_vague and each not in named]
        choices = _distinct_labels([*named, *rivals], others)
    else:
        choices = [one_hot_labels(one_hot)] if one_hot else _unnamed_labels(others, file)
    hints = list(map(hint_of, table.names))
    has_one_score = hints.count(Hint.SCORE) == sum(e.hint is Hint.SCORE for e in fields) == 1
    has_predictions = Hint.PREDICTION in hints or (Hint.SCORE in hints and not has_one_score)
    has_predictions |= bool(named) and _has_rival(named[0], others)
    rows = [LabelRows(table, image.texts, each, file) for each in choices]
    spare = [e for e in plausible if e.name and all(e.name != each.title for each in choices)]
    return LabelTable(
        file, rows, spare, splits, bool(named or one_hot), has_predictions, has_one_score
    )


def _is_plausible(field: Field) -> bool:
    """Whether a column could hold labels: it has several classes, of which some repeat."""
    hints = (Hint.NOTHING, Hint.IMAGE, Hint.LABEL, Hint.GROUND_TRUTH)
    return (
        field.hint in hints and field.could_be_labels and 1 < len(field.values) < len(field.labels)
    )


def _has_rival(gt: Field, fields: Sequence[Field]) -> bool:
    """Whether other columns look like a model's labels or class scores, whatever their names."""
    if any(each.has_fractions and each.name in gt.values for each in fields):
        return True
    # Any flag agrees with two classes in about half of the rows.
    least = 0.7 if gt.is_numeric and len(gt.values) == 2 else 0.4
    others = (each for each in fields if each.could_be_labels and not each.says_the_same_as(gt))
    return any(each.agreement_with(gt) > least for each in others)


def _open(file: Entry) -> RawTable:
    if file.name.lower().endswith(".parquet"):
        path = Path(str(file))
        return from_columns(read_parquet(path, file.read()), Source(path, "a Parquet file"))
    text = EntryText(file)
    known = lookups_from(head := first_block(text).text)
    start = TableStart.of(head, known)
    if start is None:
        raise _refusal(file, "it needs a column of images and one of labels")
    return open_text_table(text, start, known)


def _distinct_labels(named: Sequence[Field], fields: Sequence[Field]) -> list[Labels]:
    """Read each of the columns `named`, merging those that give the same classes."""
    twins = [e for e in fields if e.hint in (Hint.GROUND_TRUTH, Hint.LABEL) and e.could_be_labels]
    return [
        labels_in(field, twins)
        for at, field in enumerate(named)
        if not any(map(field.says_the_same_as, named[:at]))
    ]


def _unnamed_labels(fields: Sequence[Field], file: Entry) -> list[Labels]:
    """Read each column, such as "breed" or "diagnosis", that could hold the labels."""
    found = [e for e in fields if e.hint in (Hint.NOTHING, Hint.IMAGE) and e.could_be_labels]
    if len(found) > 1:
        found = list(filter(_is_plausible, found))
    if len(found) > 2 and all(each.values <= {"0", "1"} for each in found):
        raise _refusal(file, "many rows have several labels or none, and each image needs one")
    if not found:
        names = listed([each.name for each in fields if each.name], "or")
        cause = f"{names} cannot be the labels" if names else "it has no labels"
        raise _refusal(file, f"{cause}. They must be names or whole numbers in a column like label")
    return [labels_in(each) for each in found]


def _refusal(file: Entry, cause: str) -> NoLabelTableError:
    return NoLabelTableError(
        f"{file} is not a dataset: {cause}. Give the dataset first, and then the predictions."
    )
