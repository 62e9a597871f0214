"""Tiny ImageNet, as downloaded or with its validation images regrouped into class folders."""

import re

from ilsvrc_core.datasets.classes import Classes, read_wnid_words
from ilsvrc_core.datasets.dataset import SPLITS, Dataset, Fact, ServerFormat, availability
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.datasets.parts import GT_LABELS, Notes, Readers
from ilsvrc_core.datasets.root import Contents, DatasetFormat
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.lists import GAP, NAME, WNID, read_keyed_records
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.class_folders import class_roots
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.errors import InspectorError, MissingGroundTruthError
from ilsvrc_core.support.lazy import lazy

_SPLIT_SIZE = 10_000


def _read_contents(folder: Entry, sources: Sources) -> Contents:
    wnids = [wnid for (wnid,) in read_keyed_records(folder / "wnids.txt", WNID, "n02124075")]
    words = read_wnid_words(folder / "words.txt") if "words.txt" in folder.files else {}
    classes = Classes.from_synonyms([words.get(wnid, wnid) for wnid in wnids], wnids)
    return Contents("Tiny ImageNet", [TinyDataset(split, classes, sources) for split in SPLITS])


class TinyDataset(Dataset):
    """A split of Tiny ImageNet, whose classes are known only by their WNIDs."""

    form = ServerFormat.TINY
    has_official_ids = False

    def __init__(self, split: str, classes: Classes, sources: Sources) -> None:
        super().__init__(LABELLED_IMAGES, split, classes, sources, _SPLIT_SIZE)

    @lazy
    def _wnid_of(self) -> dict[str, str]:
        if self.split == "test":
            return {}
        if file := self.sources.find(r"val_annotations\.txt", "val"):
            pattern = f"{NAME}{GAP}{WNID}(?:{GAP}.*)?"
            records = read_keyed_records(file, pattern, "val_0.JPEG n03444034 0 32 44 62")
            if unknown := {wnid for _, wnid in records} - set(self.classes.keys):
                raise InspectorError(f"{file} names {min(unknown)}, which is not in wnids.txt.")
            return {record[0]: record[1] for record in records}
        # Regrouping scripts often delete the annotations, but the class folders give the labels.
        found: dict[str, str] = {}
        for folder, files in self.sources.folders("val"):
            wnid = folder.parent.name if folder.name == "images" else folder.name
            if wnid in self.classes.position_of_key:
                found |= {file: wnid for file in files if file.startswith("val_")}
        return {name: found[name] for name in sorted(found, key=lambda name: (len(name), name))}

    def _own_readers(self) -> Readers:
        return {GT_LABELS: self._read_labels}

    def _read_images(self, notes: Notes) -> ImageList:
        if self._wnid_of:
            return ImageList.of(list(self._wnid_of))
        return ImageList.numbered(f"{self.split}_%d", _SPLIT_SIZE, ".JPEG", first=0)

    def _read_labels(self, notes: Notes) -> Ints:
        if not self._wnid_of:
            raise MissingGroundTruthError(
                "The dataset has neither val_annotations.txt nor class folders."
            )
        return self.classes.positions_of_keys(self._wnid_of.values())

    def gt_sources(self) -> list[Fact]:
        return [availability(self._wnid_of, "Ground-truth labels", "No val_annotations.txt")]


def _is_tiny(folder: Entry) -> bool:
    """Recognise Tiny ImageNet. Other datasets have a wnids.txt too, but other image names."""
    if "wnids.txt" not in folder.files:
        return False
    roots = [each for each in class_roots(folder) if "train" not in each.name]
    if "val_annotations.txt" in (folder / "val").files or not roots:
        return True
    files = (file for each in roots[0].walk() for file in each.files)
    return bool(re.fullmatch(r"val_\d+\.JPEG", next((f for f in files if ".JPEG" in f), "")))


FORMAT = DatasetFormat("Tiny ImageNet (wnids.txt)", _read_contents, _is_tiny)
