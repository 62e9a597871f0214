"""Chooses among a dataset's annotation files or split folders, by the predictions' images."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import ImageList, key_of
from ilsvrc_core.datasets.root import DatasetRoot, Version
from ilsvrc_core.files.splits import usual_split_name
from ilsvrc_core.predictions.columns import ColumnName, PredictionColumns
from ilsvrc_core.support.arrays import NONE, Array
from ilsvrc_core.support.decisions import Basis
from ilsvrc_core.support.errors import AmbiguousError, InspectorError
from ilsvrc_core.support.wording import listed, when
from ilsvrc_core.workflows.gt_columns import gt_columns, with_gt_column

_FITTING_SHARE = 0.9


def with_split(dataset_root: DatasetRoot, name: str) -> DatasetRoot:
    """Return the dataset with the split of this name open, or raise InspectorError."""
    if versions := _versions_of_split(dataset_root.versions, name):
        first = dataset_root.with_version(versions[0])
        return replace(first, versions=versions)
    if any(each.split == name for each in dataset_root.datasets):
        return dataset_root
    if datasets := [each for each in dataset_root.other_splits() if each.split == name]:
        return replace(dataset_root, datasets=datasets)
    names = listed(dataset_root.split_names(), most=12)
    where = dataset_root.versions[0].name if len(dataset_root.versions) == 1 else dataset_root.path
    raise InspectorError(f"{where} has no split called {name!r}. It has {names}.")


def _versions_of_split(versions: Sequence[Version], name: str) -> list[Version]:
    """Return the annotation files or folders of a split. Names go first: reading is slow."""
    is_mentioned = re.compile(rf"(?<![a-z\d]){re.escape(name)}(?![a-z\d])", re.IGNORECASE).search
    usual = [each for each in versions if not each.is_last_resort]
    return (
        [each for each in versions if each.name.split("/")[0] == name]
        or [each for each in versions if usual_split_name(each.name) == name]
        or [each for each in versions if is_mentioned(each.name)]
        or [each for each in usual or versions if each.dataset.split == name]
        # "val" also stands for whichever split is there to be scored.
        or [each for each in usual if name == "val" and _is_held_out(each.dataset)]
    )


def _is_held_out(dataset: Dataset) -> bool:
    return dataset.has_public_gt and dataset.split != "train"


def narrowed(
    dataset_root: DatasetRoot, predictions: PredictionColumns
) -> tuple[DatasetRoot, Basis]:
    """Keep the ground truth that lists the predictions' images, or raise AmbiguousError.

    Also return the basis of that choice.
    """
    for benchmark in (each for each in BENCHMARKS if dataset_root.splits(each.kind)):
        if narrow := benchmark.load_recogniser().narrow:
            return narrow(dataset_root, predictions)
    if len(dataset_root.versions) < 2:
        return dataset_root, Basis.FORMAT
    sample, likeliest = _images_of(predictions), None
    paths: list[str] = sample.tolist() if sample is not None and sample.dtype == object else []
    for version in when(len(paths), list(dataset_root.versions)):
        if all(version.name in path.replace("\\", "/").split("/")[:-1] for path in paths):
            return dataset_root.with_version(version), Basis.EVIDENCE
    for is_last_resort in (False, True):
        versions = [each for each in dataset_root.versions if each.is_last_resort == is_last_resort]
        fits = {each: _fit(sample, len(predictions), each.dataset.images) for each in versions}
        best = max((share for share, _ in fits.values()), default=0)
        fitting = [each for each in versions if fits[each][0] >= _FITTING_SHARE * best > 0]
        if best >= _FITTING_SHARE:
            version = _best_covered(fitting, [fits[each][1] for each in fitting])
            return dataset_root.with_version(version), Basis.EVIDENCE
        likeliest = likeliest or next(iter(fitting or versions), None)
    return dataset_root.with_version(likeliest or dataset_root.versions[0]), Basis.ASSUMED


def gt_names(dataset_root: DatasetRoot) -> list[str]:
    """Return the values that `--truth` can take."""
    columns = gt_columns(dataset_root)
    names = [each.name for each in dataset_root.versions]
    return list(dict.fromkeys([*names, *when(len(columns) > 1, columns)]))


def with_named_version(dataset_root: DatasetRoot, name: str) -> DatasetRoot:
    """Return the dataset with only the ground truth whose column or name matches `name`."""
    if name in gt_columns(dataset_root):
        return with_gt_column(dataset_root, name)
    names = gt_names(dataset_root)
    found = [e for e in dataset_root.versions if e.name == name] or [
        e for e in dataset_root.versions if name in e.name
    ]
    if len(found) != 1:
        if not names:
            raise InspectorError(
                f"{dataset_root.path} has only one ground truth, so it cannot be chosen by name."
            )
        raise InspectorError(
            f"The ground truth in {dataset_root.path} must be one of {listed(names, 'or', 20)}."
        )
    return dataset_root.with_version(found[0])


def _images_of(predictions: PredictionColumns) -> Array | None:
    """Return the predictions' distinct image ids or names, or None if rows are in list order."""
    if (words := predictions.words_in(0)) and predictions.is_mostly_words(0):
        return np.array(words.texts.unique().to_pylist(), object)
    return np.unique(predictions.column(0)) if ColumnName.IMAGE in predictions.names else None


def _fit(named: Array | None, row_count: int, images: ImageList) -> tuple[float, float]:
    """Return the share of predicted images that are in `images`, and of `images` predicted.

    `named` has the predictions' distinct image ids or names, or is None if rows are in list order.
    """
    if named is None:
        return (float(row_count == len(images)),) * 2
    if images.text_ids and named.dtype != object:
        named = np.array([f"{each:.15g}" for each in named.tolist()], object)
    if named.dtype == object:
        found = sum(
            images.position_of(e) != NONE or (key_of(e, 2) == key_of(e) and images.has_base_name(e))
            for e in named
        )
    else:
        found = int((images.positions(named) != NONE).sum())
    return found / len(named), found / len(images)


def _best_covered(versions: list[Version], coverage: list[float]) -> Version:
    """Return the only version that fits or is almost fully covered, or raise AmbiguousError.

    `coverage` is, for each version of the ground truth, the share of its images with predictions.
    """
    covered = [each for each, share in zip(versions, coverage, strict=True) if share > 0.8]
    if len(versions) == 1 or (len(covered) == 1 and max(coverage) >= 0.95):
        return (covered or versions)[0]
    names = tuple(each.name for each in covered or versions)
    names = names if len(names) > 1 else tuple(each.name for each in versions)
    raise AmbiguousError(f"The images fit {listed(names)} equally well.", "truth", names)
