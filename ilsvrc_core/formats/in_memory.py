"""Datasets whose ground truth a program gave as arrays or as a COCO dictionary."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.datasets.dataset import Dataset, ServerFormat
from ilsvrc_core.datasets.file_index import FileIndex
from ilsvrc_core.datasets.image_files import ImageFiles
from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.parts import HIERARCHY, SIZES, Notes, Part, Readers
from ilsvrc_core.datasets.sources import Sources
from ilsvrc_core.files.archives import on_disk
from ilsvrc_core.files.coco_annotations import parse_masks, parse_objects
from ilsvrc_core.formats.coco.dataset import CocoDataset
from ilsvrc_core.formats.label_tables.images import find_images
from ilsvrc_core.support.cache import Arrays
from ilsvrc_core.support.errors import InspectorError, ParseError, reason
from ilsvrc_core.support.lazy import lazy

NAME = "the ground truth"
"""What stands for a file's name in messages."""


def images_from_zero(names: Sequence[str]) -> ImageList:
    """List images with the indices 0, 1, 2 and so on. A name that repeats is another image."""
    distinct, seen = ImageList.of(list(dict.fromkeys(names))), Counter[str]()
    key_of, keys = dict(zip(distinct.names, distinct.keys, strict=True)), []
    for key in map(key_of.__getitem__, names):
        seen[key] += 1
        keys.append(key if seen[key] == 1 else f"{key} ({seen[key]})")
    return ImageList(names, keys, np.arange(len(names)))


def _found_files(dataset: Dataset) -> FileIndex:
    """Find the images by their paths from the current folder, or in the extra data."""
    return find_images([on_disk(Path())], [], dataset)


class DatasetInMemory(Dataset):
    """Labels or segmentation masks. `parts` has the value of each part, such as GT_LABELS."""

    has_official_ids = infers_numbering = False

    def __init__(
        self,
        kind: Kind,
        images: ImageList,
        classes: Classes,
        sources: Sources,
        parts: dict[Part[Any], Any],
    ) -> None:
        super().__init__(kind, "val", classes, sources)
        self._images = images
        self._parts = {SIZES: np.zeros((len(images), 2), np.int32), HIERARCHY: None} | parts

    def _read_images(self, notes: Notes) -> ImageList:
        return self._images

    def _own_readers(self) -> Readers:
        return {part: lambda _, part=part: self._parts[part] for part in self._parts}  # type: ignore[misc]

    @lazy
    def image_files(self) -> ImageFiles:
        """The files that were found for the images' names."""
        return ImageFiles(_found_files(self), {}, {})


class CocoInMemory(CocoDataset):
    """What `json.load` gives for a COCO annotation file."""

    form = ServerFormat.NO_SERVER

    def __init__(self, document: dict[str, Any], sources: Sources) -> None:
        self.document = document
        super().__init__(on_disk(Path()) / NAME, sources)
        self.split, self.has_public_gt = "val", True

    def _parsed(self) -> Arrays:
        try:
            parsed = parse_objects(self.document)
        except ParseError as error:
            raise InspectorError(f"The ground truth is not valid: {reason(error)}.") from error
        return parsed | {"written_objects": parsed["written_objects"].clip(0)}

    def _parsed_masks(self) -> RunLengths:
        return RunLengths(**parse_masks(self.document))

    def _files(self, *suffixes: str) -> FileIndex:
        is_for_images = suffixes == self.image_suffixes
        return _found_files(self) if is_for_images else FileIndex(self.images, [])
