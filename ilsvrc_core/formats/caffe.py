"""Caffe's ImageNet format: synset_words.txt, and val.txt with each image's sorted-WNID index."""

import numpy as np

from ilsvrc_core.datasets.classes import (
    IMAGENET_CLASS_COUNT,
    Classes,
    classes_of_wnids,
    labels_of_ids,
    read_wnid_words,
)
from ilsvrc_core.datasets.dataset import Dataset, Fact
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS, ILSVRC_CLASSES, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.lists import GAP, PATH, WHOLE, WNID, read_keyed_records, read_records
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.ilsvrc import devkit as ilsvrc
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.lazy import lazy

_CLASS_LISTS = ("synset_words.txt", "synsets.txt")


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    if _CLASS_LISTS[0] in folder.files:
        words = read_wnid_words(folder / _CLASS_LISTS[0])
    else:
        words = {w: "" for (w,) in read_records(folder / _CLASS_LISTS[1], WNID, "n01440764")}
    classes = classes_of_wnids(list(words), words, np.arange(len(words)))
    return Contents("Caffe dataset", [CaffeDataset(classes, sources, folder / "val.txt")])


class CaffeDataset(Dataset):
    """The images listed in Caffe's val.txt, in that file's order."""

    has_official_ids = False

    def __init__(self, classes: Classes, sources: Sources, file: Entry) -> None:
        full_size = 50_000 if len(classes) == IMAGENET_CLASS_COUNT else 0
        super().__init__(LABELLED_IMAGES, "val", classes, sources, full_size)
        self._file = file

    @lazy
    def _records(self) -> list[tuple[str, ...]]:
        return read_keyed_records(self._file, PATH + GAP + WHOLE, "ILSVRC2012_val_00000001.JPEG 65")

    def _own_readers(self) -> Readers:
        return {
            GT_LABELS: self._read_labels,
            ILSVRC_CLASSES: lambda _: ilsvrc.classes_among(self.sources),
        }

    def _read_images(self, notes: Notes) -> ImageList:
        notes.append(
            f"The labels in {self._file.name} are lines of the class list, counted from 0."
        )
        return ImageList.of([name for name, _ in self._records])

    def _read_labels(self, notes: Notes) -> Ints:
        ids = [int(label) for _, label in self._records]
        return labels_of_ids(self._file, ids, self.classes, "labels")

    def gt_sources(self) -> list[Fact]:
        return [("Ground-truth labels", True)]


FORMAT = DatasetFormat(
    "Caffe (synset_words.txt and val.txt)",
    _read_contents,
    lambda folder: any(name in folder.files for name in _CLASS_LISTS),
)
