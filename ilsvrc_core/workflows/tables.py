"""Tells a table of labels, which is a dataset, from a table of predictions."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ilsvrc_core.datasets.parts import TABLE_LAYOUT
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.archives import archive_type, on_disk, open_entry
from ilsvrc_core.files.npy import is_numpy
from ilsvrc_core.formats import TABLE_FILE
from ilsvrc_core.formats.label_tables.files import is_named_as_gt, table_files
from ilsvrc_core.formats.label_tables.own_gt import NoGroundTruthError
from ilsvrc_core.formats.label_tables.predictions import open_own_gt
from ilsvrc_core.formats.label_tables.reading import LabelTable, read_label_table
from ilsvrc_core.formats.opening import dataset_format_of, open_devkit
from ilsvrc_core.support.errors import InspectorError, UnclearColumnsError


def is_table(path: Path) -> bool:
    """Return whether a path is a CSV or Parquet file."""
    return bool(re.fullmatch(TABLE_FILE, path.name)) and path.is_file()


def stands_for_itself(path: Path, columns: str = "", others: Sequence[Path] = ()) -> bool:
    """Return whether a path in the place of the dataset is a run with its own ground truth.

    `columns` is the `--columns` value that would apply to it, and `others` are the paths after it.
    """
    if is_table(path):
        with suppress(InspectorError):
            table = read_label_table(on_disk(path))
            # Without predictions of its own, it is a run only if the next run is just like it.
            may_be_run = (table.has_one_score or "truth=" in columns) and not is_named_as_gt(
                path.name
            )
            if not table.has_predictions and not (may_be_run and _is_like(table, others[:1])):
                return False
    elif not is_numpy(path) and (path.is_dir() or archive_type(path) or dataset_format_of(path)):
        return False
    try:
        open_own_gt([(path, columns)])
    except InspectorError as error:
        return isinstance(error, UnclearColumnsError) and not is_named_as_gt(path.name)
    return True


def _is_like(table: LabelTable, others: Sequence[Path]) -> bool:
    header = table.choices[0].table.names
    with suppress(InspectorError):
        return all(read_label_table(on_disk(e)).choices[0].table.names == header for e in others)
    return False


def own_dataset(paths: Sequence[Path], columns: Sequence[str], data: Sequence[Path]) -> DatasetRoot:
    """Return the dataset in the ground-truth column of the first run that has one.

    `columns` has the `--columns` value of each path. Raise NoGroundTruthError if no run has one.
    """
    runs, errors = list(zip(paths, columns, strict=True)), []
    for first, (path, _) in enumerate(runs):
        try:
            return open_own_gt([*runs[first:], *runs[:first]], data)
        except UnclearColumnsError as error:
            error.path = path
            raise
        except NoGroundTruthError as error:
            errors.append(error)
    raise errors[0]


def is_new_table_dataset(path: Path, dataset: Path | None) -> bool:
    """Return whether a dropped table, or folder with tables, is a dataset other than `dataset`.

    Predictions can have the very same columns, so it must be named as ground truth or, as a folder,
    hold its images. It must not list the images of `dataset`.
    """
    with suppress(InspectorError):
        files = [on_disk(path)] if is_table(path) else table_files(open_entry(path))
        is_named = any(is_named_as_gt(each.name) for each in files)
        if is_table(path) and (not is_named or read_label_table(files[0]).has_predictions):
            return False
        opened = open_devkit(path)
        has_images = not is_table(path) and _images_found(opened) > 0
        is_known = dataset and dataset != path and _is_listed(opened, dataset, has_images)
        return (is_named or has_images) and not is_known
    return False


def _is_listed(opened: DatasetRoot, dataset: Path, has_images: bool) -> bool:
    """Return whether the dataset at `dataset` lists the images of `opened`."""
    other, names = open_devkit(dataset), opened.datasets[0].images.names[:100]
    # Two projects often use the same names, each for its own images.
    if has_images and _images_found(other):
        return False
    splits = [each.dataset for each in other.versions] or other.datasets
    return any(2 * sum(map(e.images.has_base_name, names)) > len(names) for e in splits)


def has_missing_images(path: Path, table: Path) -> bool:
    """Return whether a folder or archive has the images that a table names and does not find."""

    def opened(data: Sequence[Path]) -> DatasetRoot:
        return open_own_gt([(table, "")], data) if is_run else open_devkit(table, data)

    with suppress(InspectorError):
        is_run = stands_for_itself(table)
        dataset = (alone := opened([])).datasets[0]
        if dataset.has(TABLE_LAYOUT):
            return _images_found(opened([path])) - _images_found(alone) > len(dataset.images) / 2
    return False


def _images_found(dataset_root: DatasetRoot) -> int:
    return int(dataset_root.datasets[0].image_files.present.sum())
