"""Find the image files that a table names, by path, by file name or by an id without a suffix."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.file_index import FileIndex, FilesByFolder
from ilsvrc_core.datasets.image_list import key_of
from ilsvrc_core.datasets.sources import ANY, with_suffixes
from ilsvrc_core.files.images import IMAGE_SUFFIXES
from ilsvrc_core.files.splits import is_split_name, usual_split_name
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.support.lazy import lazy

# A table may lie anywhere, such as in the home folder, so the search around it is bounded.
_DEEPEST, _MOST_FOLDERS = 4, 5000

_Location = tuple[int, int]
"""A file's folder, as a position among the searched folders, and its position in that folder."""


@dataclass(frozen=True, eq=False)
class _FoundFiles(FileIndex):
    found: Sequence[_Location] = ()

    @lazy
    def _locations(self) -> tuple[Ints, Ints]:
        folder_of, file_of = np.array(self.found, np.int32).T
        return folder_of, file_of


def find_images(bases: Sequence[Entry], around: Sequence[Entry], dataset: Dataset) -> FileIndex:
    """Find each image's file: by its path from one of `bases`, or else by its name.

    Names are looked for in the folders below `around`, and in the dataset's sources.
    """
    paths = [name.replace("\\", "/") for name in dataset.images.names]
    named = (_joined(base, e) for e in set(map(posixpath.dirname, paths)) for base in bases)
    # A bare name may occur in the folder of each split, so only a whole path ends the search.
    index = _index(dataset, paths, listed := [(each, each.files) for each in named])
    if index.present.all() and all("/" in path for path in paths):
        return index
    nearby = islice(chain.from_iterable(e.walk(depth=_DEEPEST) for e in around), _MOST_FOLDERS)
    listed += [(each, each.files) for each in nearby]
    return _index(dataset, paths, [*listed, *dataset.sources.folders(ANY, ANY)])


def _joined(base: Entry, path: str) -> Entry:
    is_absolute = path[:1] == "/" or path[1:2] == ":"
    whole = path if is_absolute and isinstance(base.store, Disk) else (base / path).path
    return Entry(base.store, posixpath.normpath(whole) if whole else "")


def _stem(name: str) -> str:
    """Return a file's name without its suffix, and without the zeros that pad a number."""
    stem = key_of(name)
    return stem.lstrip("0") if stem.isdecimal() else stem


def _index(
    dataset: Dataset, paths: Sequence[str], searched: Iterable[tuple[Entry, list[str]]]
) -> FileIndex:
    distinct = {(str(folder), len(files)): (folder, files) for folder, files in searched}
    folders = with_suffixes(distinct.values(), IMAGE_SUFFIXES)
    wanted, namesakes = set(map(_stem, paths)), defaultdict(list)
    for number, (_, files) in enumerate(folders):
        for at, stem in enumerate(map(_stem, files)):
            if stem in wanted:
                namesakes[stem].append((number, at))
    coverage = Counter(number for each in namesakes.values() for number, _ in each)
    splits = [_split_of(folder) for folder, _ in folders]
    own_split = usual_split_name(dataset.split)

    def best_file(path: str) -> _Location:
        # Validation images often lie among the training images, but test images are apart.
        candidates = [
            (_shared_parts(path, folders, each), each) for each in namesakes.get(_stem(path), ())
        ]
        ranked = (
            (shared, splits[at[0]] == own_split, coverage[at[0]], -at[0], at)
            for shared, at in candidates
            if splits[at[0]] != "test" or own_split != "train" or shared[0] > 1
        )
        return max(ranked, default=[(NONE, NONE)])[-1]

    return _FoundFiles(dataset.images, folders, found=list(map(best_file, paths)))


def _split_of(folder: Entry) -> str:
    """Return the split that a folder or its parent is named for, or ""."""
    names = reversed(folder.path.split("/")[-2:])
    return usual_split_name(next(filter(is_split_name, names), ""))


def _shared_parts(path: str, folders: FilesByFolder, location: _Location) -> tuple[int, bool]:
    """Return how many parts at the end of `path` a file shares, and if its name is the same."""
    folder, files = folders[location[0]]
    *parents, name = path.split("/")
    shared = posixpath.commonprefix([parents[::-1], folder.path.split("/")[::-1]])
    return len(shared) + 1, files[location[1]] == name
