"""Telling from its content whether a path is a dataset, extra data for one, or predictions."""

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import Path

from ilsvrc_core.datasets.sources import is_data_file
from ilsvrc_core.files.archives import archive_type, on_disk, open_entry
from ilsvrc_core.files.npy import is_numpy, is_pickle
from ilsvrc_core.formats import LABEL_TABLES, UNNAMED_MASKS
from ilsvrc_core.formats.opening import dataset_format_of, names_images_of
from ilsvrc_core.predictions.label_folders import find_label_folder, results_file_in
from ilsvrc_core.predictions.mask_files import is_mask_file
from ilsvrc_core.predictions.opening import zipped_results
from ilsvrc_core.predictions.sequence_folders import is_tracker_folder
from ilsvrc_core.workflows.dropped_masks import has_images_of, predicted_masks_among
from ilsvrc_core.workflows.runs import runs_in
from ilsvrc_core.workflows.tables import has_missing_images, is_new_table_dataset, is_table


class PathKind(Enum):
    """What a file, folder or archive is to be opened as."""

    DATASET = auto()
    DATA = auto()
    """Images or annotations that are kept apart from the dataset."""
    PREDICTIONS = auto()


def kinds_of_paths(
    paths: Sequence[Path], open_dataset: Path | None, open_runs: Sequence[Path] = ()
) -> list[PathKind]:
    """Return the kind of each path, given what is open. Reading archives is slow."""
    kinds = [_kind_of(path, open_dataset) for path in paths]
    # Some kinds depend on the dataset: folders of frames or masks look like class folders, and
    # an annotation file may only be meant to map image ids to names.
    dataset = paths[kinds.index(PathKind.DATASET)] if PathKind.DATASET in kinds else open_dataset
    undecided = [path for path, kind in zip(paths, kinds, strict=True) if kind is None]
    masks = predicted_masks_among(undecided, dataset)
    table = dataset or next(filter(is_table, [*paths, *open_runs]), None)

    def settled(path: Path, kind: PathKind | None) -> PathKind:
        if path in masks:
            return PathKind.PREDICTIONS
        if kind is PathKind.PREDICTIONS and dataset and has_images_of(dataset, path):
            return PathKind.DATA
        # A folder of images looks like masks or like class folders, unless a table names them.
        could_be_images = kind is not PathKind.DATA and (path.is_dir() or archive_type(path))
        if could_be_images and table and table != path and has_missing_images(path, table):
            # Class folders are a better ground truth than a run's own column.
            return PathKind.DATASET if kind is None and dataset is None else PathKind.DATA
        return kind or _kind_beside(dataset, path)

    return list(map(settled, paths, kinds))


def _kind_of(path: Path, open_dataset: Path | None) -> PathKind | None:
    """Return a path's kind, or None if it could be either a dataset or extra data for one."""
    if is_numpy(path) or is_pickle(path):
        return PathKind.PREDICTIONS
    dataset_format = dataset_format_of(path)
    # A run's folder may have images and subfolders, and so look like class folders.
    if (not dataset_format or dataset_format.may_be_data) and _holds_runs_of_boxes(path):
        return PathKind.PREDICTIONS
    if dataset_format is LABEL_TABLES.load():
        if is_new_table_dataset(path, open_dataset):
            return PathKind.DATASET
    elif dataset_format and dataset_format is not UNNAMED_MASKS.load():
        return None if dataset_format.may_be_data else PathKind.DATASET
    if not path.is_dir() and not archive_type(path):
        return PathKind.DATA if is_data_file(path.name) else PathKind.PREDICTIONS
    return _kind_by_files(path)


def _holds_runs_of_boxes(path: Path) -> bool:
    """Whether a path is one run's folder of detections, or a folder of such folders."""
    if not path.is_dir():
        if not archive_type(path):
            return False
        top = open_entry(path)
        return bool(find_label_folder(top)) or any(map(is_tracker_folder, top.walk(depth=2)))
    return all(
        run.name == results_file_in(run.parent)
        or results_file_in(run)
        or find_label_folder(run)
        or is_tracker_folder(run)
        for run in map(on_disk, runs_in(path))
    )


def _kind_by_files(path: Path) -> PathKind:
    top = open_entry(path, skip_training=True)
    if archive_type(path) and zipped_results(top):
        return PathKind.PREDICTIONS
    for folder in top.walk(lambda name: "train" not in name, depth=4):
        if any(map(is_data_file, folder.files)):
            return PathKind.DATA
        if any(map(is_mask_file, folder.files)):
            return PathKind.PREDICTIONS
    # The files in a folder of runs mostly share one suffix, unlike those of a damaged dataset.
    suffixes = Counter(each.suffix for each in runs_in(path))
    has_runs = any(count > 1 and count > 0.7 * suffixes.total() for count in suffixes.values())
    return PathKind.PREDICTIONS if has_runs and not (path / "data").is_dir() else PathKind.DATASET


def _kind_beside(dataset: Path | None, path: Path) -> PathKind:
    """A path is a new dataset, unless it has or lists the images of `dataset`."""
    if dataset is None or not names_images_of(path, dataset):
        return PathKind.DATASET
    return _kind_by_files(path) if path.is_dir() or archive_type(path) else PathKind.DATA
