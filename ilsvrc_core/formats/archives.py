"""Tar and zip archives as stores. No member is ever unpacked to disk."""

import lzma
import posixpath
import tarfile
import threading
import weakref
import zipfile
import zlib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ilsvrc_core import limits
from ilsvrc_core.cache import Arrays, cached, pack_texts, unpack_texts
from ilsvrc_core.errors import InspectorError, reason
from ilsvrc_core.formats.store import Disk, Entry, Listing, Store
from ilsvrc_core.progress import report

_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError, OverflowError),
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
)
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_TAR_SUFFIXES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


@contextmanager
def _naming_damage(source: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InspectorError(f"{source} is damaged or cut off: {reason(error)}.") from error


class Archive(Store):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._stamp = on_disk(path).stamp
        with _naming_damage(path):
            names, self._sizes = self._open()
        # Names are only ever keys, so `..` and absolute names lead nowhere.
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

    @abstractmethod
    def _open(self) -> tuple[list[str], list[int]]:
        """The names and sizes of the files, in the archive's order."""

    @abstractmethod
    def _read(self, member: int, size: int) -> bytes: ...

    def listing(self, folder: str) -> Listing:
        return self._listings.get(folder) or Listing([], [])

    def read(self, name: str, limit: limits.Limit, most: int = -1) -> bytes:
        member, source = self._member[name], self.describe(name)
        size = self._sizes[member]
        limit.enforce(size, source)
        with self._lock, _naming_damage(source):
            return self._read(member, size if most < 0 else min(size, most))

    def stamp(self, folder: str, files: Sequence[str]) -> bytes:
        return self._stamp + "/".join([folder, *files]).encode(errors="surrogateescape")

    def describe(self, name: str) -> str:
        return f"{name} in {self._path}" if name else str(self._path)

    def position(self, name: str) -> int:
        return self._member[name]


class Tar(Archive):
    def _open(self) -> tuple[list[str], list[int]]:
        self._tar = tarfile.open(self._path)  # noqa: SIM115 (open for as long as the store lives)
        weakref.finalize(self, self._tar.close)
        index = cached("tar", [self._stamp], self._index)
        self._offsets = index["offsets"]
        return unpack_texts(index["names"]), index["sizes"].tolist()

    def _index(self) -> Arrays:
        names = []
        extents: list[tuple[int, int]] = []
        places: dict[str, int] = {}
        seen = 0
        while member := self._tar.next():
            seen += 1
            limits.MEMBERS.enforce(seen, self._path)
            limits.TEXT_BYTES.enforce(member.size, f"{member.name} in {self._path}")
            if seen % 200 == 0:
                report(f"Listing {self._path.name}")
                self._tar.members.clear()  # type: ignore[attr-defined]
            if member.isfile() or (member.islnk() and member.linkname in places):
                own = member.offset_data, member.size
                names.append(member.name)
                extents.append(extents[places[member.linkname]] if member.islnk() else own)
                places[member.name] = len(extents) - 1
        offsets, sizes = np.array(extents, np.int64).reshape(-1, 2).T
        return {"names": pack_texts(names), "offsets": offsets, "sizes": sizes}

    def _read(self, member: int, size: int) -> bytes:
        self._tar.fileobj.seek(int(self._offsets[member]))
        return self._tar.fileobj.read(size)


class Zip(Archive):
    def _open(self) -> tuple[list[str], list[int]]:
        limits.MEMBERS.enforce(self._declared_members(), self._path)
        self._zip = zipfile.ZipFile(self._path)
        weakref.finalize(self, self._zip.close)
        self._infos = [info for info in self._zip.infolist() if not info.filename.endswith("/")]
        limits.MEMBERS.enforce(len(self._infos), self._path)
        return [info.filename for info in self._infos], [info.file_size for info in self._infos]

    def _declared_members(self) -> int:
        """From the ZIP64 end record, because `ZipFile` would first list them all."""
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - 98))
            record = file.read()
        return int.from_bytes(record[32:40], "little") if record.startswith(b"PK\x06\x06") else 0

    def _read(self, member: int, size: int) -> bytes:
        with self._zip.open(self._infos[member]) as file:
            return file.read(size)


def on_disk(path: Path) -> Entry:
    return Entry(Disk(), path.resolve().as_posix())


def archive_type(path: Path) -> type[Archive] | None:
    if not path.is_file():
        return None
    if path.name.lower().endswith(_TAR_SUFFIXES):
        return Tar
    try:
        with path.open("rb") as file:
            head = file.read(4096)
    except OSError as error:
        raise InspectorError(f"{path} could not be read: {reason(error)}.") from error
    if head.startswith(_ZIP_MAGIC):
        return Zip
    # A browser renames a second download to x.tar(1).gz.
    with suppress(zlib.error):
        head = zlib.decompressobj(wbits=31).decompress(head, 512)
    return Tar if head[257:262] == b"ustar" and b"\0" in head else None


def open_entry(path: Path) -> Entry:
    """The top of an archive, or else the folder or file itself."""
    if not path.exists():
        raise InspectorError(f"{path} does not exist.")
    archive = archive_type(path)
    return Entry(archive(path), "") if archive else on_disk(path)
