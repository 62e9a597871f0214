"""The dataset format: a table of labels, or a folder with one table or a table for each split."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.root import Contents, DatasetFormat, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats import TABLE_FILE
from ilsvrc_core.formats.label_tables.columns import Field
from ilsvrc_core.formats.label_tables.dataset import LabelRows, TableDataset
from ilsvrc_core.formats.label_tables.images import find_images
from ilsvrc_core.formats.label_tables.labels import classes_of, labels_in
from ilsvrc_core.formats.label_tables.reading import LabelTable, NoLabelTableError, read_label_table
from ilsvrc_core.formats.label_tables.splits import TableSplit, splits_of
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.wording import when

TITLE = "label table"

_NAMED_AS_PREDICTIONS = re.compile(r"pred|submi|result|output|score|prob|logit|oof|epoch|run")
_NAMED_AS_GT = re.compile(r"label|truth|annot|meta|_classes|(?<![a-z])(gt|train(ing)?)(?![a-z])")


def is_named_as_gt(name: str) -> bool:
    """Return whether a table's file name, such as labels.csv, says that it is ground truth."""
    return bool(_NAMED_AS_GT.search(name.lower())) and not _is_named_as_predictions(name)


def _is_named_as_predictions(name: str) -> bool:
    return bool(_NAMED_AS_PREDICTIONS.search(name.lower()))


def table_files(top: Entry) -> list[Entry]:
    """Return the tables in a folder and in its split folders that could be ground truth."""
    folders = [top, *(each for each in top.folders if is_split_name(each.name))]
    files = [each / name for each in folders for name in each.visible_files]
    tables = (each for each in files if re.fullmatch(TABLE_FILE, each.name))
    return [each for each in tables if not _is_named_as_predictions(each.name)]


def _split_of(file: Entry) -> str:
    folder = file.parent.name
    return usual_split_name(file.name) or when(is_split_name(folder), usual_split_name(folder))


def _tables_in(top: Entry) -> list[LabelTable]:
    """Read the tables of labels. Raise the error of one that is named as such, if none is left."""
    if top.is_file:
        return [read_label_table(top)]
    files = table_files(top)
    named = [each for each in files if is_named_as_gt(each.name) or _split_of(each)]
    tables, errors = [], []
    for file in named or files:
        try:
            table = read_label_table(file)
            is_run = table.has_predictions or (table.has_one_score and not named)
            tables += when(not is_run or is_named_as_gt(file.name), [table])
        except InspectorError as error:
            # A test list has no labels, but a damaged split must not be passed over.
            if named and not isinstance(error, NoLabelTableError):
                raise
            errors += when(is_named_as_gt(file.name), [error])
    if errors and not tables:
        raise errors[0]
    return [each for each in tables if each.has_named_labels] or tables


def _is_recognised(top: Entry) -> bool:
    """A table that is given, or is named as ground truth, counts even if reading it will fail."""
    if top.is_file:
        return bool(re.fullmatch(TABLE_FILE, top.name))
    return any(is_named_as_gt(each.name) for each in table_files(top)) or bool(_tables_in(top))


def _read_contents(top: Entry, sources: Sources) -> Contents:
    tables = _tables_in(top)
    versions = [
        version
        for table in tables
        for rows in table.choices
        for version in _versions(table, rows, tables, top, sources)
    ]
    if not versions:
        raise InspectorError(f"No table in {top} gives any image a label.")
    return Contents(TITLE, versions=versions)


def _classes(table: LabelTable, rows: LabelRows, tables: Sequence[LabelTable]) -> Classes:
    """A model has the classes that it was trained on, even those that this split lacks."""
    splits = [each for each in tables if _split_of(each.file) and _split_of(table.file)]
    siblings = (e.labels for each in splits for e in each.choices)
    return classes_of([rows.labels, *(e for e in siblings if e.title == rows.labels.title)])


def _versions(
    table: LabelTable, rows: LabelRows, tables: Sequence[LabelTable], top: Entry, sources: Sources
) -> Iterator[Version]:
    """Yield a version of the ground truth for each split of a table that has labels."""
    folder, classes = table.file.parent, _classes(table, rows, tables)
    find_files = partial(find_images, [folder, folder.parent], [folder])
    file_name = table.file.path.removeprefix(top.path).lstrip("/") or table.file.name

    def version(split: TableSplit, rows: LabelRows, classes: Classes) -> Version:
        # The name has only what tells this version from the others.
        parts = (
            split.written,
            when(len(tables) > 1, file_name),
            when(table.choices != [rows], rows.labels.title),
        )
        return Version(
            "/".join(filter(None, parts)) or file_name,
            partial(TableDataset, rows, split.rows, split.name, classes, sources, find_files),
            split.is_last_resort,
            rows.labels.title,
        )

    def with_labels(split: TableSplit, field: Field) -> Version:
        other = replace(rows, labels=labels_in(field))
        return version(split, other, classes_of([other.labels]))

    for split in splits_of(table.splits, rows.labels, _split_of(table.file)):
        others = {each.name: partial(with_labels, split, each) for each in table.other_labels}
        yield replace(version(split, rows, classes), other_columns=others)


FORMAT = DatasetFormat(
    "a label table (a CSV or Parquet file of images and their labels)",
    _read_contents,
    _is_recognised,
    may_be_data=True,
    reads_training=True,
)
