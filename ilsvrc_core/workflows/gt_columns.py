"""Chooses among a label table's columns, by `--truth` or by the predictions' own column names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.files.headers import Hint, hint_of
from ilsvrc_core.predictions.raw_table import PANDAS_INDEX_NAMES


def gt_columns(dataset_root: DatasetRoot) -> list[str]:
    """Return the names of the columns that could be the ground truth. Other formats have none."""
    names = (name for e in dataset_root.versions for name in (e.column, *e.other_columns))
    return list(dict.fromkeys(filter(None, names)))


def with_gt_column(dataset_root: DatasetRoot, name: str) -> DatasetRoot:
    """Return the dataset with all its splits labelled by `name`, which is one of `gt_columns`."""
    found = [
        each if each.column == name else each.other_columns[name]()
        for each in dataset_root.versions
        if name in (each.column, *each.other_columns)
    ]
    versions = list({each.name: each for each in found}.values())
    return replace(dataset_root.with_version(versions[0]), versions=versions)


def predicted_column(columns: Sequence[str], header: Sequence[str]) -> str | None:
    """Return the one of `columns` that predictions with this `header` are named for, or None."""
    header = [each for each in header if each not in PANDAS_INDEX_NAMES]
    # Beside other columns, one of the same name may be a copied property, such as a patient's sex.
    if len(header) > 2:
        header = [each for each in header if hint_of(each) in (Hint.PREDICTION, Hint.SCORE)]
    found = [
        column
        for column in columns
        if any(re.search(rf"(?<![^\W_]){re.escape(column)}(?![^\W_])", e, re.I) for e in header)
    ]
    exact = [each for each in found if each in header] or found
    return exact[0] if len(exact) == 1 else None
