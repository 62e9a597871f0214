"""Chooses the splits and images that `ilsvrc export` copies."""

from typing import NamedTuple

import numpy as np

from ilsvrc_core.benchmarks import benchmark_named
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.companions import Names, read_names
from ilsvrc_core.support.arrays import Flags
from ilsvrc_core.support.errors import AmbiguousError
from ilsvrc_core.workflows.subset import Subset
from ilsvrc_core.workflows.versions import with_named_version, with_split


class Splits(NamedTuple):
    """What is copied of a dataset."""

    datasets: list[Dataset]
    kept: Flags | None = None
    """(images,): a selection from the only split, or None for all images."""
    is_whole: bool = False
    """Whether the files in the dataset's folder that belong to no split are copied too."""


def splits_to_export(
    dataset_root: DatasetRoot,
    task: str | None = None,
    split: str | None = None,
    truth: str | None = None,
    only: Names | None = None,
) -> Splits:
    """Return all splits, or those that these keywords of `evaluate` choose."""
    root = with_named_version(dataset_root, truth) if truth else dataset_root
    is_whole = not (task or split) and (not truth or bool(root.versions[0].column))
    if len(columns := tuple(dict.fromkeys(each.column for each in root.versions))) > 1:
        raise AmbiguousError("The table has several columns of labels.", "truth", columns)
    root = with_split(root, split) if split else root
    versions = sorted(root.versions, key=lambda each: each.is_last_resort)
    datasets = [each.dataset for each in versions] or [
        each for each in root.datasets if split in (None, each.split)
    ]
    if task:
        kind = benchmark_named(task, root).kind
        datasets = [each for each in datasets if each.kind == kind] or datasets
    if only is None:
        return Splits(datasets, None, is_whole)
    names = read_names(only)
    found = [sum(bool(len(each.images.named(name))) for name in names) for each in datasets]
    dataset = datasets[int(np.argmax(found))]
    return Splits([dataset], Subset.listed(dataset.images, names).kept)
