"""Which file each listed image has."""

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Flags, Ints, expand_ranges
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report


@dataclass(frozen=True, eq=False)
class FileIndex:
    """The file of one kind that each listed image has, if any."""

    images: ImageList
    folders: list[tuple[Entry, list[str]]]
    """With the names of the candidate files in each."""
    official: Collection[Entry] = ()
    """The folders that stand where the organisers put them. They win over all others."""

    is_the_list: bool = False
    """The folders' files, in their order, are the listed images themselves."""

    @lazy
    def _places(self) -> tuple[Ints, Ints]:
        """(images,) each: the position in `folders`, and among that folder's files, or NONE."""
        if self.is_the_list:
            counts = np.array([len(files) for _, files in self.folders])
            return expand_ranges(np.zeros_like(counts), counts)
        folder_of, file_of = (np.full(len(self.images), NONE, np.int32) for _ in range(2))
        found = [self._positions(folder, files) for folder, files in self.folders]
        # Both of an image's XML files may be at hand. The folder that covers more is this task's.
        merits = [
            (folder in self.official, int((each != NONE).sum()))
            for (folder, _), each in zip(self.folders, found, strict=True)
        ]
        # The best folder comes last, and so overwrites the others.
        for number in sorted(range(len(found)), key=merits.__getitem__):
            listed = np.flatnonzero(found[number] != NONE)
            folder_of[found[number][listed]] = number
            file_of[found[number][listed]] = listed
        return folder_of, file_of

    def _positions(self, folder: Entry, files: list[str]) -> Ints:
        """(files,): the image that each file of a folder belongs to, or NONE."""
        position_of = self.images.position_of_key.get
        parents = folder.path.split("/")
        positions = np.full(len(files), NONE, np.int32)
        # As in `ImageList.position_of`, the longest key that fits a file wins.
        for depth in self.images.key_depths:
            folders_in_key = parents[max(len(parents) - (depth - 1), 0) :]
            prefix = "".join(f"{name}/" for name in folders_in_key)
            stems = (prefix + file.rpartition(".")[0] for file in files)
            found = [position_of(unicodedata.normalize("NFC", stem), NONE) for stem in stems]
            positions = np.where(positions == NONE, np.array(found, np.int32), positions)
        return positions

    @lazy
    def present(self) -> Flags:
        """(images,): which have a file."""
        return self._places[0] != NONE

    def file(self, image: int) -> Entry | None:
        """The file of the image at this position, if it has one."""
        folder_of, file_of = self._places
        if folder_of[image] == NONE:
            return None
        folder, files = self.folders[folder_of[image]]
        return folder / files[file_of[image]]

    def in_reading_order(self, wanted: Flags) -> tuple[Ints, list[Entry]]:
        """The wanted images that have a file, and their files, in the order fastest to read.

        `wanted` is (images,).
        """
        images = np.flatnonzero(wanted).tolist()
        pairs = [(image, file) for image in images if (file := self.file(image))]
        pairs.sort(key=lambda pair: pair[1].store.position(pair[1].path))
        return np.array([image for image, _ in pairs], np.intp), [file for _, file in pairs]

    def stamps(self) -> Iterator[bytes]:
        """Bytes that change whenever the list or any candidate file does, for a cache's key."""
        yield "\n".join(self.images.keys).encode(errors="surrogateescape")
        for number, (folder, files) in enumerate(self.folders):
            report("Looking for changed files", number / len(self.folders))
            yield folder.store.stamp(folder.path, files)
