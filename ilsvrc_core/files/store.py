"""Files in a folder, a tar or a zip, behind one interface. Archives are read in place."""

import errno
import os
from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from ilsvrc_core.support import limits
from ilsvrc_core.support.errors import read_error

_NO_FOLDER_TO_LIST = (errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EPERM, errno.ELOOP)
_FOR_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_SMALL_FILE_BYTES = 1 << 16


class Listing(NamedTuple):
    """The names of the subfolders and files in one folder."""

    folders: list[str]
    files: list[str]


class Store(ABC):
    """A tree of files, on disk or in an archive. Names inside it are separated by `/`."""

    repeated: frozenset[str] = frozenset()
    """The paths that occur more than once in an archive."""

    @abstractmethod
    def listing(self, folder: str) -> Listing:
        """Return a folder's sorted contents, which are empty if the folder does not exist."""

    @abstractmethod
    def read(self, name: str, limit: limits.Limit, most: int = -1) -> bytes:
        """Read a file, or its first `most` bytes. Raise LimitError if its size exceeds `limit`."""

    def read_each(self, folder: str, files: Sequence[str], at_once: int) -> Iterator[list[bytes]]:
        """Read small files of one folder in their given order, and yield `at_once` at a time."""
        paths = [f"{folder}/{name}" if folder else name for name in files]
        in_archive = sorted(paths, key=self.position)
        read = {path: self.read(path, limits.WHOLE_FILE_BYTES) for path in in_archive}
        for start in range(0, len(paths), at_once):
            yield [read[path] for path in paths[start : start + at_once]]

    @abstractmethod
    def stamp(self, folder: str, files: Sequence[str]) -> bytes:
        """Return a fingerprint that changes whenever one of these files changes."""

    @abstractmethod
    def describe(self, name: str) -> str:
        """Return a path as it is shown in messages, such as "val/a.xml in dataset.tar"."""

    def parent(self, name: str) -> str:
        """Return the path of the parent folder."""
        return name.rpartition("/")[0]

    def position(self, name: str) -> int:
        """Return a file's index in its archive. Compressed archives read fastest in this order."""
        return 0


class Disk(Store):
    """The file system. Each folder is listed once, so later changes to it are not seen."""

    def __init__(self) -> None:
        self._listings: dict[str, Listing] = {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            found = Listing([], [])
            try:
                with os.scandir(folder) as children:
                    for child in children:
                        (found.folders if _is_folder(child) else found.files).append(child.name)
            except OSError as error:
                # Windows has its own errors for listing a file.
                if error.errno not in _NO_FOLDER_TO_LIST and not os.path.isfile(folder):  # noqa: PTH113
                    raise read_error(folder, error) from error
            self._listings[folder] = Listing(sorted(found.folders), sorted(found.files))
        return self._listings[folder]

    def read(self, name: str, limit: limits.Limit, most: int = -1) -> bytes:
        try:
            with open(name, "rb", buffering=0) as file:  # noqa: PTH123 (Path is slow in bulk)
                limit.enforce(os.fstat(file.fileno()).st_size, name)
                return file.read(most)
        except OSError as error:
            raise read_error(name, error) from error

    def read_each(self, folder: str, files: Sequence[str], at_once: int) -> Iterator[list[bytes]]:
        def read(name: str) -> bytes:
            # A file object, and asking for the size, would double the time for a small file.
            path = f"{folder}/{name}"
            try:
                handle = os.open(path, _FOR_READING)
                try:
                    content = os.read(handle, _SMALL_FILE_BYTES)
                finally:
                    os.close(handle)
            except OSError as error:
                raise read_error(path, error) from error
            is_whole = len(content) < _SMALL_FILE_BYTES
            return content if is_whole else self.read(path, limits.WHOLE_FILE_BYTES)

        for start in range(0, len(files), at_once):
            yield list(map(read, files[start : start + at_once]))

    def stamp(self, folder: str, files: Sequence[str]) -> bytes:
        try:
            states = _states(folder, files)
        except OSError as error:
            raise read_error(f"{error.filename} in {folder}", error) from error
        facts = array("q")
        for fact in ("st_size", "st_mtime_ns", "st_ctime_ns"):
            facts.extend(map(attrgetter(fact), states))
        return "/".join([folder, *files]).encode(errors="surrogateescape") + facts.tobytes()

    def describe(self, name: str) -> str:
        return str(Path(name))

    def parent(self, name: str) -> str:
        # A root keeps its slash: "D:" alone is the current folder of that drive.
        return Path(name).parent.as_posix()


def _is_folder(child: os.DirEntry[str]) -> bool:
    """Treat a broken link as a file, so that reading it gives an error with its name."""
    try:
        return child.is_dir()
    except OSError:
        return False


def _states(folder: str, files: Sequence[str]) -> list[os.stat_result]:
    if len(files) < 2 or os.stat not in os.supports_dir_fd:
        return [os.stat(f"{folder}/{file}") for file in files]  # noqa: PTH116
    # A folder handle is much faster than resolving the whole path for each file.
    handle = os.open(folder, os.O_RDONLY)
    try:
        return [os.stat(file, dir_fd=handle) for file in files]
    finally:
        os.close(handle)


@dataclass(frozen=True)
class Entry:
    """A path to a file or folder, on disk or inside an archive, similar to `pathlib.Path`."""

    store: Store
    path: str

    def __truediv__(self, child: str) -> "Entry":
        return Entry(self.store, f"{self.path.rstrip('/')}/{child}" if self.path else child)

    def __str__(self) -> str:
        return self.store.describe(self.path)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Entry":
        """The parent folder."""
        return Entry(self.store, self.store.parent(self.path))

    @property
    def files(self) -> list[str]:
        """The sorted names of the files in this folder."""
        return self.store.listing(self.path).files

    @property
    def visible_files(self) -> list[str]:
        """The sorted names of the files in this folder, without those that start with a dot."""
        return [name for name in self.files if name[:1] != "."]

    @property
    def folders(self) -> list["Entry"]:
        """The subfolders, without hidden ones and those that macOS adds to archives."""
        names = self.store.listing(self.path).folders
        return [self / name for name in names if not name.startswith((".", "__MACOSX"))]

    @property
    def is_file(self) -> bool:
        """Whether the path exists and is not a folder. An archive's root counts as a folder."""
        return bool(self.path) and self.name in self.parent.files

    @property
    def stamp(self) -> bytes:
        """A fingerprint for cache keys, which changes whenever this file changes."""
        return self.store.stamp(self.parent.path, [self.name])

    def read(self, limit: limits.Limit = limits.WHOLE_FILE_BYTES, most: int = -1) -> bytes:
        """Read the file, or its first `most` bytes. Raise LimitError if it exceeds `limit`."""
        return self.store.read(self.path, limit, most)

    def read_each(self, files: Sequence[str], at_once: int) -> Iterator[list[bytes]]:
        """Read these small files of the folder, and yield their contents `at_once` at a time."""
        return self.store.read_each(self.path, files, at_once)

    def walk(self, enter: Callable[[str], object] = bool, depth: int = 6) -> Iterator["Entry"]:
        """Yield this folder and `depth` levels of subfolders, whose names `enter` may refuse."""
        yield self
        if depth:
            for folder in self.folders:
                if enter(folder.name):
                    yield from folder.walk(enter, depth - 1)
