"""Infer the split that predictions are for from their image names."""

import re
from collections.abc import Sequence

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.arrays import NONE, share

_SAYS_SPLIT = re.compile(r"(^|[_/])(val|test)[_/]")
_SAYS_TEST = re.compile(r"(^|[_/])test[_/]\d")


def share_listed(names: Sequence[str], dataset: Dataset) -> float:
    """Return the fraction of these names that belong to images of the dataset."""
    return share(np.array([dataset.images.position_of(name) != NONE for name in names]))


def are_test_names(names: Sequence[str], val: Dataset, test: Dataset | None) -> bool:
    """Return whether most of these image names belong to the test split, and not to `val`."""
    says_test = share(np.array([bool(_SAYS_TEST.search(name)) for name in names])) > 0.5
    in_val = share_listed(names, val) > 0.5
    # MiniPlaces uses the same file names in each split, so only the folders differ.
    if not names or (in_val and not says_test):
        return False
    return (test is not None and share_listed(names, test) > 0.5) or (says_test and not in_val)


def names_fit_both_splits(names: Sequence[str], splits: Sequence[Dataset]) -> bool:
    """Return whether several splits list most of the image `names`, as in MiniPlaces."""
    names = [name for name in names if not _SAYS_SPLIT.search(name)]
    return bool(names) and sum(share_listed(names, each) > 0.5 for each in splits) > 1
