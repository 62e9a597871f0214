"""Make a dataset from the ground-truth column of tables of predictions."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path

from ilsvrc_core.datasets.parts import OWN_COLUMNS, OwnColumns, Readers
from ilsvrc_core.datasets.root import DatasetRoot, Version
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.archives import archive_type, on_disk, open_entry
from ilsvrc_core.files.headers import Hint, has_shape_columns
from ilsvrc_core.files.npy import is_numpy
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.formats.label_tables.columns import Field, fields_of, image_field, splits_of_rows
from ilsvrc_core.formats.label_tables.dataset import LabelRows, TableDataset
from ilsvrc_core.formats.label_tables.images import find_images
from ilsvrc_core.formats.label_tables.labels import Labels, classes_of, labels_in
from ilsvrc_core.formats.label_tables.model_classes import model_classes, predicted_fields
from ilsvrc_core.formats.label_tables.own_gt import NoGroundTruthError, gt_field, without_gt
from ilsvrc_core.formats.label_tables.reading import lookups_from
from ilsvrc_core.formats.label_tables.splits import TableSplit, splits_of
from ilsvrc_core.predictions.coco_results import is_coco
from ilsvrc_core.predictions.opening import AnyPredictions, open_saved
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import ASK, ColumnsOption, Role, stated_roles
from ilsvrc_core.support.errors import InspectorError

Run = tuple[AnyPredictions, ColumnsOption | None]
"""Predictions, with the `--columns` value for them."""


class _PredictionsDataset(TableDataset):
    own_columns: OwnColumns

    def _own_readers(self) -> Readers:
        return {**super()._own_readers(), OWN_COLUMNS: lambda _: self.own_columns}

    @property
    def _predicted_rows(self) -> Sequence[int]:
        # The table has the predictions of its other splits too.
        return range(len(self.rows.images))


def open_own_gt(runs: Sequence[Run], data: Iterable[Path] = ()) -> DatasetRoot:
    """Return the dataset in the first run's ground-truth column, with every run's classes.

    `data` has folders or archives of images. Raise NoGroundTruthError if there is no such column.
    """
    table, stated = _opened(*runs[0])
    fields = fields_of(table)
    gt = gt_field(table, fields, stated)
    free = [each for each in fields if each.at not in stated and each is not gt]
    split, splits = splits_of_rows([each for each in free if each.hint is not Hint.PREDICTION])
    image = next((e for e in fields if stated.get(e.at) is Role.IMAGE), None)
    found = image or image_field(free)
    image = image or (found if found and _names_one_image_each(found, splits) else None)
    twins = [
        each for each in free if each.hint is gt.hint is not Hint.NOTHING and each.could_be_labels
    ]
    labels = labels_in(
        gt, twins, has_minus_one=_predicts_minus_one(gt, predicted_fields(fields, stated))
    )
    # Numbers are the better check, since they also show how the model numbers its classes.
    checked = next((e for e in twins if e.name == labels.title), gt)
    roles = {checked.at: Role.GT} | {
        each.at: Role.IGNORE for each in free if each.is_row_index or each is split
    }
    if image:
        roles[image.at] = Role.IMAGE
    else:
        roles |= {each.at: Role.IGNORE for each in free if each is found or each.is_named_as_id}
    if len(roles) == len(table.names):
        raise NoGroundTruthError(
            f"There are no predictions beside the ground truth in {table.source.name}. "
            "Give the dataset and then the predictions."
        )

    known = [labels, *model_classes(table, fields, {**roles, **stated}, labels)]
    for run in runs[1:]:
        known += classes_of_run(run, labels)
    names = image.texts if image else [f"row {row}" for row in range(1, len(gt.labels) + 1)]
    path, data = table.source.path, tuple(data)
    # A script saves paths relative to where it runs, which is often above its output.
    bases = [Path(), *(path.absolute().parents[:3] if path else ())]
    rows, classes = LabelRows(table, names, labels), classes_of(known)
    sources = Sources([], list(map(open_entry, data)))
    find_files = partial(find_images, list(map(on_disk, bases)), [])

    def read(part: TableSplit) -> TableDataset:
        dataset = _PredictionsDataset(rows, part.rows, part.name, classes, sources, find_files)
        dataset.own_columns = OwnColumns(list(table.names), roles)
        return dataset

    parts = sorted(splits_of(splits, labels), key=lambda each: each.is_last_resort)
    versions = [Version(e.written, partial(read, e), e.is_last_resort) for e in parts if e.written]
    whole = TableSplit("", "val", list(range(len(names))))
    first = versions[0].dataset if versions else read(whole)
    path = path or Path(table.source.name)
    return DatasetRoot("table of predictions", path, data, [first], path, versions)


def _names_one_image_each(field: Field, splits: Sequence[str]) -> bool:
    """Whether a column identifies images, and not patients or rows that each split counts anew."""
    if len(set(zip(field.texts, splits, strict=False))) > len(set(field.texts)):
        return False
    return field.names_files or field.distinct_share > 0.9


def _predicts_minus_one(gt: Field, predicted: Sequence[Field]) -> bool:
    """Whether -1 is a class. If it marks the same rows in both columns, it is a placeholder."""
    return "-1" in gt.values and any(
        "-1" in each.values
        and any((a == "-1") != (b == "-1") for a, b in zip(gt.labels, each.labels, strict=True))
        for each in predicted
    )


def classes_of_run(run: Run, gt: Labels) -> list[Labels]:
    """Return the classes that a run's table shows its model to have, beyond those of `gt`."""
    # A run that cannot be read is reported when it is evaluated.
    with suppress(InspectorError):
        table, stated = _opened(*run)
        return model_classes(table, fields_of(table), stated, gt)
    return []


def _opened(
    source: AnyPredictions, columns: ColumnsOption | None
) -> tuple[RawTable, dict[int, Role]]:
    """Open a classifier's table, and parse its stated roles. Large files of boxes are not read."""
    head = b""
    if isinstance(source, str | PathLike):
        path = Path(source)
        is_archive = archive_type(path) and not is_numpy(path)
        if path.is_dir() or is_archive or is_coco(head := next(TextFile(path).chunks(), [b""])[0]):
            raise without_gt(str(path))
    table = open_saved(source, lookups_from(head))
    if not isinstance(table, RawTable):
        raise without_gt(table.origin.name)
    stated = {} if columns == ASK else stated_roles(columns, table)
    # A class may be called "mask", so only a box's several columns rule a table out.
    has_boxes = has_shape_columns([each for each in table.names if "mask" not in each.lower()])
    if has_boxes or (table.is_plain_text and Role.GT not in stated.values()):
        raise without_gt(table.source.name)
    return table, stated
