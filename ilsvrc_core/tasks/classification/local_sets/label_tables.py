"""What a dataset that is a table of labels says about the columns of a table of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.parts import OWN_COLUMNS, TABLE_LAYOUT
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.diagnosis.parameters import BULK
from ilsvrc_core.predictions.columns import Column, Words
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.arrays import NONE, share


def with_own_roles(
    table: RawTable, dataset: Dataset, stated: Mapping[int, Role]
) -> Mapping[int, Role]:
    """Add the roles of the columns that the dataset was made from, if `table` has its header."""
    if not dataset.has(OWN_COLUMNS) or (own := dataset.load(OWN_COLUMNS)).header != table.names:
        return stated
    taken = set(stated.values()) - {Role.IGNORE}
    return {**{at: role for at, role in own.roles.items() if role not in taken}, **stated}


def ids_as_names(ids: Column, dataset_root: DatasetRoot) -> Column:
    """Turn a column of numbers into image names, if a label table names its images by them."""
    datasets: Sequence[Dataset] = dataset_root.datasets
    if ids.words is not None or not datasets[0].has(TABLE_LAYOUT):
        return ids
    name_of = {
        number: name
        for each in [version.dataset for version in dataset_root.versions] or datasets
        for number, name in zip(each.images.name_numbers.tolist(), each.images.keys, strict=True)
        if number != NONE
    }
    numbers = ids.values.tolist()
    if share(np.array([each in name_of for each in numbers])) < BULK:
        return ids
    names = [name_of.get(each, f"{each:.15g}") for each in numbers]
    return replace(ids, values=np.full(len(names), np.nan), words=Words.of(names))
