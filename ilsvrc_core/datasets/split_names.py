"""Telling a submission's split by the names of its images."""

import re
from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Split
from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.support.arrays import NONE, share

_SAYS_SPLIT = re.compile(r"(^|[_/])(val|test)[_/]")
_SAYS_TEST = re.compile(r"(^|[_/])test[_/]\d")


def share_listed(names: Sequence[str], dataset: Dataset) -> float:
    """The share of these names that are those of the data set's images."""
    return share(np.array([dataset.images.position_of(name) != NONE for name in names]))


def split_of_names(names: Sequence[str], kind: Kind, dataset_root: DatasetRoot) -> Split:
    """The split that most of these names belong to. Without names, or in doubt, it is val."""
    says_test = share(np.array([bool(_SAYS_TEST.search(name)) for name in names])) > 0.5
    in_val = share_listed(names, dataset_root.dataset(kind, "val")) > 0.5
    # MiniPlaces tells its splits apart only by their folders.
    if not names or (in_val and not says_test):
        return "val"
    test = dataset_root.datasets.get((kind, "test"))
    in_test = test is not None and share_listed(names, test) > 0.5
    return "test" if in_test or (says_test and not in_val) else "val"


def names_fit_both_splits(names: Sequence[str], kind: Kind, dataset_root: DatasetRoot) -> bool:
    """Whether both lists have these names, as MiniPlaces' have without their folders."""
    names = [name for name in names if not _SAYS_SPLIT.search(name)]
    datasets = [dataset_root.datasets.get((kind, split)) for split in SPLITS]
    return bool(names) and all(each and share_listed(names, each) > 0.5 for each in datasets)
