"""Match the images of a list to their files: images, annotations or masks."""

import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.image_list import ImageList
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import NONE, Flags, Ints, expand_ranges
from ilsvrc_core.support.lazy import lazy
from ilsvrc_core.support.progress import report

FilesByFolder = list[tuple[Entry, list[str]]]
"""Folders, each with the names of some of its files."""


@dataclass(frozen=True, eq=False)
class FileIndex:
    """A lookup from each listed image to its file of one type, such as its XML file."""

    images: ImageList
    folders: FilesByFolder
    """The folders to search, each with the names of its candidate files."""
    official: Collection[Entry] = ()
    """The folders that are in the dataset's standard locations. They take priority over others."""

    matches_list_order: bool = False
    """True if the files in `folders` are exactly the listed images, in the same order."""
    allows_added_words: bool = False
    """True to look files up by `ImageList.position_of`, which is slower but may be lenient."""

    @lazy
    def _locations(self) -> tuple[Ints, Ints]:
        """Each image's position in `folders` and in that folder's files: two (images,), or NONE."""
        if self.matches_list_order:
            counts = np.array([len(files) for _, files in self.folders])
            return expand_ranges(np.zeros_like(counts), counts)
        folder_of, file_of = (np.full(len(self.images), NONE, np.int32) for _ in range(2))
        found = [self._positions(folder, files) for folder, files in self.folders]
        # An image may have XML files for two tasks. The folder that covers more images is taken to
        # belong to this task.
        priorities = [
            (folder in self.official, int((each != NONE).sum()))
            for (folder, _), each in zip(self.folders, found, strict=True)
        ]
        # The best folder comes last, and so overwrites the others.
        for number in sorted(range(len(found)), key=priorities.__getitem__):
            listed = np.flatnonzero(found[number] != NONE)
            folder_of[found[number][listed]] = number
            file_of[found[number][listed]] = listed
        return folder_of, file_of

    def _positions(self, folder: Entry, files: list[str]) -> Ints:
        """Return the position of the image that each file in a folder belongs to, or NONE."""
        if self.allows_added_words:
            return np.array(
                [self.images.position_of(f"{folder.path}/{e}") for e in files], np.int32
            )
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
        """(images,): True for each image that has a file."""
        return self._locations[0] != NONE

    def file(self, image: int) -> Entry | None:
        """Return the file of the image at this position, or None if it has no file."""
        folder_of, file_of = self._locations
        if folder_of[image] == NONE:
            return None
        folder, files = self.folders[folder_of[image]]
        return folder / files[file_of[image]]

    def in_reading_order(self, wanted: Flags) -> tuple[Ints, list[Entry]]:
        """Return the wanted images that have a file, and their files, in the fastest read order.

        `wanted` is a boolean mask of shape (images,).
        """
        images = np.flatnonzero(wanted).tolist()
        pairs = [(image, file) for image in images if (file := self.file(image))]
        pairs.sort(key=lambda pair: pair[1].store.position(pair[1].path))
        return np.array([image for image, _ in pairs], np.intp), [file for _, file in pairs]

    def stamps(self) -> Iterator[bytes]:
        """Yield bytes for a cache key, which change if the image list or a candidate file does."""
        yield "\n".join(self.images.keys).encode(errors="surrogateescape")
        for number, (folder, files) in enumerate(self.folders):
            report("Looking for changed files", number / len(self.folders))
            yield folder.store.stamp(folder.path, files)
