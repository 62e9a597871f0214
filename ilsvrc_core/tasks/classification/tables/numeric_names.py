"""Names of images and classes that only look like numbers, such as 17 beside 17b, or 3e1."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.predictions.columns import EMPTY_CELL, Column, Words
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.support.arrays import NONE, share
from ilsvrc_core.tasks.classification.tables.contents import Profile


def with_names_as_written(column: Profile, table: RawTable, datasets: Sequence[Dataset]) -> Profile:
    """Read a whole column as text, if its cells are the dataset's names though some are numbers.

    A column of plain whole numbers is left as it is, since those may count rows or classes.
    """
    parsed = column.column
    if not isinstance(parsed, Column) or parsed.values.dtype.kind != "f":
        return column
    is_number = np.isfinite(parsed.values)
    has_words = parsed.words is not None and (~is_number & column.is_filled).any()
    if not is_number.any() or not (has_words or column.is_called_id):
        return column
    texts = Words.of(table.texts(column.at))
    numbers = texts.where(is_number).sample()
    words = [each for each in texts.where(~is_number).sample() if each != EMPTY_CELL]
    if not words and all(each.removesuffix(".0").isdecimal() for each in numbers):
        return column

    def are_names(is_name: Callable[[str], bool]) -> bool:
        return all(share(np.array([*map(is_name, e)])) > 0.5 for e in (numbers, words) if e)

    if not are_names(lambda text: not np.isnan(column.classes.id_of(text))) and not are_names(
        lambda text: any(each.images.position_of(text) != NONE for each in datasets)
    ):
        return column
    values = np.full(len(is_number), np.nan)
    return replace(column, column=replace(parsed, values=values, words=texts))
