"""The Places365 and MiniPlaces dataset formats."""

import re

import numpy as np

from ilsvrc_core.datasets.classes import Classes, labels_of_ids, numbered_in_order
from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.lists import GAP, NAME, WHOLE, read_keyed_records, read_records
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    is_mini = "categories_places365.txt" not in folder.files
    file = folder / ("categories.txt" if is_mini else "categories_places365.txt")
    records = read_records(file, rf"(/[^\s,;]+){GAP}{WHOLE}", "/a/airfield 0")
    order = numbered_in_order(file, [id_ for _, id_ in records], 0)
    paths = [records[row][0] for row in order]
    names = [re.sub(r"^/(./)?", "", path).replace("_", " ") for path in paths]
    classes = Classes(names, paths, np.arange(len(paths)))
    datasets = [PlacesDataset(split, classes, sources, is_mini=is_mini) for split in SPLITS]
    return Contents("MiniPlaces devkit" if is_mini else "Places365 devkit", datasets)


class PlacesDataset(Dataset):
    """A split of Places365 or MiniPlaces. One list gives its image names and zero-based labels."""

    form = ServerFormat.PLACES

    def __init__(self, split: str, classes: Classes, sources: Sources, *, is_mini: bool) -> None:
        if is_mini:
            size, self._stem, self._name = 10_000, f"{split}/%08d.jpg", f"{split}.txt"
        else:
            size = 36_500 if split == "val" else 328_500
            self._stem, self._name = f"Places365_{split}_%08d.jpg", f"places365_{split}.txt"
        super().__init__(LABELLED_IMAGES, split, classes, sources, size)
        self._list = sources.find(re.escape(self._name))

    @lazy
    def _records(self) -> list[tuple[str, ...]]:
        if not self._list:
            raise MissingGroundTruthError(f"The devkit has no {self._name}.")
        label = GAP + WHOLE if self.split == "val" else f"(?:{GAP}.*)?"
        return read_keyed_records(self._list, NAME + label, f"{self._stem % 1} 71")

    def _own_readers(self) -> Readers:
        return {GT_LABELS: self._read_labels}

    def _read_images(self, notes: Notes) -> ImageList:
        if self._list:
            return ImageList.of([record[0] for record in self._records])
        return ImageList.of([self._stem % number for number in range(1, self.full_size + 1)])

    def _read_labels(self, notes: Notes) -> Ints:
        ids = [int(label) for _, label in self._records]
        assert self._list is not None
        return labels_of_ids(self._list, ids, self.classes, "labels")

    def gt_sources(self) -> list[Fact]:
        return [availability(self._list, "Ground-truth labels", f"No {self._name}")]


FORMAT = DatasetFormat("Places (categories_places365.txt)", _read_contents)
