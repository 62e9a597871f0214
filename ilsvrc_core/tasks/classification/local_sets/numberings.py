"""The ways in which a model may number the classes of a dataset that prescribes no numbering."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.datasets.classes import IMAGENET_CLASS_COUNT
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.datasets.parts import FOLDER_NAMES, ILSVRC_CLASSES, OWN_COLUMNS, TABLE_LAYOUT
from ilsvrc_core.support.arrays import NONE, Array, Ints, positions_among, take_or
from ilsvrc_core.support.decisions import CLASS_ORDER

# A numbering has an entry for every number, so folders that are named by dates cannot be one.
_LARGEST_CLASS_NUMBER = 1_000_000


class Numbering(NamedTuple):
    """A mapping from the class numbers in a file to the dataset's class ids."""

    name: str
    """The value that `--assume class-order=` takes, or "" if the user cannot state it."""
    title: str
    ids: Ints
    """The class id for each number from 0, or NONE."""

    def of(self, numbers: Array) -> Array:
        """Map class numbers to class ids. An unmapped number is NONE, or kept if above all ids."""
        ids = take_or(self.ids, positions_among(np.arange(len(self.ids)), numbers), NONE)
        return np.where(ids != NONE, ids, np.where(numbers > self.ids.max(), numbers, NONE))


def numberings(dataset: Dataset, *, are_columns: bool) -> list[Numbering]:
    """Return the common class numberings, most likely first.

    `are_columns` means that the numbers index score columns, which cover only the dataset's
    classes.
    """
    classes, folders = dataset.classes, dataset.load(FOLDER_NAMES)
    noun = "labels" if dataset.has(TABLE_LAYOUT) else "folders"

    def by_folders(name: str, how: str, order: Callable[[str], Any]) -> Numbering:
        places = sorted(range(len(folders)), key=lambda at: order(folders[at]))
        return Numbering(name, f"{noun} {how}, from 0", classes.ids[places])

    found = [
        by_folders("text", "sorted as text", str),
        by_folders("natural", "in natural order", natural_order),
        by_folders("any-case", "sorted as text in any case", str.casefold),
    ]
    # A table's numbers are sorted as numbers, but ImageFolder sorts its folders' as text.
    is_listed = dataset.has(TABLE_LAYOUT) or not folders[0].isdecimal()
    if is_listed and not np.array_equal(classes.ids, found[0].ids):
        found.insert(0, Numbering("listed", "the dataset's class list, from 0", classes.ids))
    if dataset.has(TABLE_LAYOUT) and not folders[0].isdecimal():
        as_met = classes.ids[dataset.load(TABLE_LAYOUT).classes_as_met]
        found.append(Numbering("first-seen", "labels in the order of first use, from 0", as_met))
    numbered = {int(e): id_ for e, id_ in zip(folders, classes.ids, strict=True) if e.isdecimal()}
    if numbered and max(numbered) < _LARGEST_CLASS_NUMBER and not are_columns:
        by_name = np.full(max(numbered) + 1, NONE)
        by_name[list(numbered)] = list(numbered.values())
        found.insert(0, Numbering("folder-names", f"the {noun}' own numbers", by_name))
        if dataset.has(OWN_COLUMNS):
            # One table numbers its ground truth and its predictions alike.
            return found[:1]
    if classes.imagenet_index is not None:
        is_whole = len(classes) == IMAGENET_CLASS_COUNT
        if is_whole or not are_columns:
            comes_first = is_whole or (classes.has_wnids and bool(numbered))
            title = "ImageNet's sorted WNIDs, from 0"
            imagenet = Numbering("imagenet", title, classes.ids_by_imagenet_index)
            found.insert(0 if comes_first else len(found), imagenet)
        if (official := dataset.load(ILSVRC_CLASSES)) and not are_columns:
            ids = np.nan_to_num([NONE, *map(classes.id_of, official.keys)], nan=NONE)
            found.append(Numbering("ilsvrc", "ILSVRC's class ids", ids.astype(np.int32)))
    return found


def numbering_of_ids(dataset: Dataset) -> list[str]:
    """Return the `--assume` name, if there is one, of the numbering by the dataset's class ids."""
    ids, known = dataset.classes.ids, numberings(dataset, are_columns=False)
    return [f"{CLASS_ORDER}={e.name}" for e in known if np.array_equal(e.of(ids), ids)][:1]
