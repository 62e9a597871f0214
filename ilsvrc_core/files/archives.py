"""Read tar and zip archives in place. No member is ever extracted to disk."""

import lzma
import os
import posixpath
import tarfile
import threading
import zipfile
import zlib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from ilsvrc_core.files.splits import is_training_file
from ilsvrc_core.files.store import Disk, Entry, Listing, Store
from ilsvrc_core.files.unheld_file import UnheldFile
from ilsvrc_core.files.zip_directory import filtered_directory, find_directory, member_records
from ilsvrc_core.support import limits
from ilsvrc_core.support.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.support.errors import InspectorError, read_error, reason
from ilsvrc_core.support.progress import report

Member = TypeVar("Member")

_MEMBERS_PER_REPORT = 200
_DAMAGE_ERRORS = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_UTF8_FLAG = 1 << 11
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


@contextmanager
def _reporting_damage(source: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE_ERRORS as error:
        raise InspectorError(f"{source} is damaged or truncated: {reason(error)}.") from error


class Archive(Store):
    """A store whose files are an archive's members. See `open_entry` for `skip_training`."""

    def __init__(self, path: Path, *, skip_training: bool = False) -> None:
        self._path, self._skip_training = path, skip_training
        self._lock = threading.Lock()
        self._stamp = on_disk(path).stamp
        names, self._sizes = self._open()
        # Names are used only as dictionary keys, so `..` and absolute paths are harmless.
        names = [posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/") for name in names]
        self._member = {name: member for member, name in enumerate(names)}
        self.repeated = frozenset(n for member, n in enumerate(names) if self._member[n] != member)
        self._listings: defaultdict[str, Listing] = defaultdict(lambda: Listing([], []))
        for name in sorted(self._member):
            folder, _, file = name.rpartition("/")
            is_new = folder not in self._listings
            self._listings[folder].files.append(file)
            while is_new and folder:
                folder, _, child = folder.rpartition("/")
                is_new = folder not in self._listings
                self._listings[folder].folders.append(child)

    def _is_wanted(self, name: str) -> bool:
        return not (self._skip_training and is_training_file(name.replace("\\", "/")))

    def _with_progress(self, members: Iterator[Member]) -> Iterator[Member]:
        """Yield the members, reporting progress and enforcing the limit on their number."""

        # Guard only the reads, so that a cancellation is not reported as a damaged archive.
        def guarded() -> Iterator[Member]:
            with _reporting_damage(self._path):
                yield from members

        for seen, member in enumerate(guarded()):
            if seen % _MEMBERS_PER_REPORT == 0:
                limits.MEMBERS.enforce(seen + 1, self._path)
                report(f"Listing {self._path.name}")
            yield member

    @abstractmethod
    def _open(self) -> tuple[list[str], list[int]]:
        """Open the archive and return its files' names and sizes in bytes, in archive order."""

    @abstractmethod
    def _read(self, member: int, size: int) -> bytes:
        """Return the first `size` bytes of the member with this index."""

    def listing(self, folder: str) -> Listing:
        return self._listings.get(folder) or Listing([], [])

    def read(self, name: str, limit: limits.Limit, most: int = -1) -> bytes:
        member, source = self._member[name], self.describe(name)
        size = self._sizes[member]
        limit.enforce(size, source)
        with self._lock, _reporting_damage(source):
            return self._read(member, size if most < 0 else min(size, most))

    def stamp(self, folder: str, files: Sequence[str]) -> bytes:
        return self._stamp + "/".join([folder, *files]).encode(errors="surrogateescape")

    def describe(self, name: str) -> str:
        return f"{name} in {self._path}" if name else str(self._path)

    def position(self, name: str) -> int:
        return self._member[name]


class _StrictHeader(tarfile.TarInfo):
    """A tar header that raises an error if it is missing or broken.

    `tarfile` would treat that as the end of the archive, but a real end is a block of zeros.
    """

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if tar.offset and not isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise tarfile.ReadError("the end-of-archive marker is missing") from error
            raise


class Tar(Archive):
    """A plain or compressed tar. Its member list is cached, as listing reads the whole archive."""

    def _open(self) -> tuple[list[str], list[int]]:
        with _reporting_damage(self._path):
            self._tar = tarfile.open(fileobj=UnheldFile(self._path).buffered())  # noqa: SIM115
        index = cached("tar", [self._stamp, bytes([self._skip_training])], self._index)
        self._offsets = index["offsets"]
        return unpack_texts(index["names"]), index["sizes"].tolist()

    def _index(self) -> Arrays:
        names, extents, skipped_targets = self._list_files(set())
        if skipped_targets:
            # A file that is identical to a training file may be stored as a hard link to it.
            names, extents, _ = self._list_files(skipped_targets)
        offsets, sizes = np.array(extents, np.int64).reshape(-1, 2).T
        return {"names": pack_texts(names), "offsets": offsets, "sizes": sizes}

    def _list_files(self, also: set[str]) -> tuple[list[str], list[tuple[int, int]], set[str]]:
        """List the tar's files, without the skipped training files that `also` does not name.

        Returns their names, their (offset, size) pairs in bytes, and the names of the skipped
        training files that hard links point to.
        """
        names, extents, skipped_targets = [], [], set()
        extent_of: dict[str, tuple[int, int]] = {}
        for member in self._with_progress(self._members()):
            if not self._is_wanted(member.name) and member.name not in also:
                continue
            limits.TEXT_BYTES.enforce(member.size, f"{member.name} in {self._path}")
            if member.isfile() or (member.islnk() and member.linkname in extent_of):
                extent = member.offset_data, member.size
                extent_of[member.name] = extent_of[member.linkname] if member.islnk() else extent
                names.append(member.name)
                extents.append(extent_of[member.name])
            elif member.islnk() and not self._is_wanted(member.linkname):
                skipped_targets.add(member.linkname)
        return names, extents, skipped_targets

    def _members(self) -> Iterator[tarfile.TarInfo]:
        with tarfile.open(self._path, tarinfo=_StrictHeader) as tar:
            while member := tar.next():
                # `TarFile` would keep every header that it has read.
                tar.members.clear()  # type: ignore[attr-defined]
                yield member

    def _read(self, member: int, size: int) -> bytes:
        self._tar.fileobj.seek(int(self._offsets[member]))
        return self._tar.fileobj.read(size)


class Zip(Archive):
    """A zip archive. Skipped training files are removed from its directory before it is parsed."""

    def _open(self) -> tuple[list[str], list[int]]:
        # Only a dataset's zip is large enough, and opened often enough, to be worth caching.
        directory = (
            cached("zip", [self._stamp], self._filtered_directory)
            if self._skip_training
            else self._filtered_directory()
        )
        with _reporting_damage(self._path):
            filtered = UnheldFile(self._path, int(directory["start"]), directory["tail"].data)
            self._zip = zipfile.ZipFile(filtered.buffered())
        self._infos = [info for info in self._zip.infolist() if not info.filename.endswith("/")]
        return list(map(_name_of, self._infos)), [info.file_size for info in self._infos]

    def member_name(self, name: str) -> str:
        """Return the name that `zipfile` uses for a file, given its normalised name."""
        return self._infos[self._member[name]].filename

    def _filtered_directory(self) -> Arrays:
        with _reporting_damage(self._path):
            directory = find_directory(self._path)
        members = self._with_progress(member_records(self._path, directory))
        wanted = (record for name, record in members if self._is_wanted(name))
        return filtered_directory(directory, wanted)

    def _read(self, member: int, size: int) -> bytes:
        with self._zip.open(self._infos[member]) as file:
            return file.read(size)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Return a member's name, decoded as UTF-8 if possible.

    Info-ZIP and macOS write UTF-8 without setting the UTF-8 flag, so `zipfile` assumes cp437.
    """
    if not member.filename.isascii() and not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def on_disk(path: Path) -> Entry:
    """Return the `Entry` for a path on disk, with links resolved. An archive is not opened."""
    # Unlike `Path.resolve`, this does not raise on a loop of links.
    return Entry(Disk(), Path(os.path.realpath(path)).as_posix())


def archive_type(path: Path) -> type[Archive] | None:
    """Return `Tar` or `Zip` based on a file's name and first bytes, or None for other paths."""
    if not path.is_file():
        return None
    if path.name.lower().endswith(_TAR_SUFFIXES):
        return Tar
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise read_error(path, error) from error
    if head.startswith(_ZIP_MAGIC):
        return Zip
    # A browser renames a second download to x.tar(1).gz.
    with suppress(zlib.error):
        head = zlib.decompressobj(wbits=31).decompress(head, 512)
    # A tar header contains this magic string and zero padding. A text file has no zero bytes.
    return Tar if head[257:262] == b"ustar" and b"\0" in head else None


def open_entry(path: Path, *, skip_training: bool = False) -> Entry:
    """Return the root folder of an archive, or the path itself if it is not an archive.

    With `skip_training`, an archive's training images, videos and annotations are hidden.
    """
    try:
        path.stat()
    except FileNotFoundError as error:
        raise InspectorError(f"{path} does not exist.") from error
    except OSError as error:
        raise read_error(path, error) from error
    archive = archive_type(path)
    return Entry(archive(path, skip_training=skip_training), "") if archive else on_disk(path)
