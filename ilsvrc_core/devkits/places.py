"""Places365 and MiniPlaces."""

import re

import numpy as np

from ilsvrc_core.columns import Ints
from ilsvrc_core.devkits.classes import Classes, numbered_in_order
from ilsvrc_core.devkits.dataset import SPLITS, Dataset, Form, Kind, Split
from ilsvrc_core.devkits.devkit import Contents
from ilsvrc_core.devkits.image_list import ImageList, require_distinct
from ilsvrc_core.devkits.sources import Sources
from ilsvrc_core.errors import InspectorError, MissingTruthError
from ilsvrc_core.formats.lists import GAP, NAME, WHOLE, read_records
from ilsvrc_core.formats.store import Entry
from ilsvrc_core.lazy import lazy

MARKER = re.compile(r"categories(_places365)?\.txt")


def open_layout(folder: Entry, sources: Sources) -> Contents:
    is_mini = "categories_places365.txt" not in folder.files
    file = folder / ("categories.txt" if is_mini else "categories_places365.txt")
    records = read_records(file, rf"(/[^\s,;]+){GAP}{WHOLE}", "/a/airfield 0")
    order = numbered_in_order(file, [id_ for _, id_ in records], 0)
    paths = [records[row][0] for row in order]
    names = [re.sub(r"^/(./)?", "", path).replace("_", " ") for path in paths]
    classes = Classes(names, paths, first_id=0)
    datasets = [PlacesDataset(split, classes, sources, is_mini=is_mini) for split in SPLITS]
    return Contents("MiniPlaces devkit" if is_mini else "Places365 devkit", datasets)


class PlacesDataset(Dataset):
    form = Form.PLACES
    has_boxes = False

    def __init__(self, split: Split, classes: Classes, sources: Sources, *, is_mini: bool) -> None:
        if is_mini:
            size, self._stem, self._name = 10_000, f"{split}/%08d.jpg", f"{split}.txt"
        else:
            size = 36_500 if split == "val" else 328_500
            self._stem, self._name = f"Places365_{split}_%08d.jpg", f"places365_{split}.txt"
        super().__init__(Kind.LABELLED, split, classes, sources, size)
        self._list = sources.find(re.escape(self._name))

    @lazy
    def _records(self) -> list[tuple[str, ...]]:
        if not self._list:
            raise MissingTruthError(f"The devkit has no {self._name}.")
        label = GAP + WHOLE if self.split == "val" else f"(?:{GAP}.*)?"
        records = read_records(self._list, NAME + label, f"{self._stem % 1} 71")
        require_distinct(self._list, [record[0] for record in records])
        return records

    def _read_images(self) -> ImageList:
        if self._list:
            return ImageList.of([record[0] for record in self._records])
        return ImageList.of([self._stem % number for number in range(1, self.full_size + 1)])

    def _read_labels(self) -> Ints:
        labels = np.array([int(label) for _, label in self._records], np.int32)
        if labels.max() > self.classes.last_id:
            raise InspectorError(f"{self._list} holds labels outside 0..{self.classes.last_id}.")
        return labels

    def truth_sources(self) -> list[tuple[str, bool]]:
        return [("True labels" if self._list else f"No {self._name}", bool(self._list))]
