"""What a dataset that is a table of labels says about the columns of a table of predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import LEFT_OUT, OWN_COLUMNS
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.parameters import BULK
from ilsvrc_core.predictions.columns import Column, Words
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.arrays import share


def with_own_roles(
    table: RawTable, dataset: Dataset, stated: Mapping[int, Role]
) -> Mapping[int, Role]:
    """Add the roles of the columns that the dataset was made from, if `table` has its header."""
    if not dataset.has(OWN_COLUMNS) or (own := dataset.load(OWN_COLUMNS)).header != table.names:
        return stated
    taken = set(stated.values()) - {Role.IGNORE}
    return {**{at: role for at, role in own.roles.items() if role not in taken}, **stated}


def ids_as_names(ids: Column, dataset_root: DatasetRoot) -> Column:
    """Turn a column of numbers into image names, if the dataset names its images by them."""
    splits = [each.dataset for each in dataset_root.versions] or dataset_root.datasets
    return _as_names(ids, (key for e in splits for key in (*e.images.keys, *e.load(LEFT_OUT))))


def codes_as_names(codes: Column, classes: Classes) -> Column:
    """Turn a column of numbers into class names, if these are too large or negative to be ids."""
    largest = classes.keys[-1]
    are_names = largest.isdecimal() and int(largest) > max(classes.ids[-1], len(classes))
    are_names |= classes.keys[0].startswith("-")
    return _as_names(codes, classes.keys) if are_names else codes


def _as_names(column: Column, names: Iterable[str]) -> Column:
    name_of = {
        int(name): name for name in names if name.removeprefix("-").isdecimal() and len(name) < 19
    }
    numbers = column.values.tolist()
    if column.words or share(np.array([each in name_of for each in numbers])) < BULK:
        return column
    words = [name_of.get(each, f"{each:.17g}") for each in numbers]
    return replace(column, values=np.full(len(words), np.nan), words=Words.of(words))
