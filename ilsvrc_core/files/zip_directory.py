"""Open a zip with only some of its members listed.

`ZipFile` creates an object for every record of the central directory, which takes gigabytes for the
two million files of Kaggle's ImageNet zip. So the directory is filtered first, and `ZipFile` is
given a file that ends in the shorter directory. PKWARE's APPNOTE.TXT defines the records.
"""

import io
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from ilsvrc_core.support import limits
from ilsvrc_core.support.cache import Arrays

# The signature, and the lengths of the name, extra field and comment that follow.
_MEMBER = struct.Struct("<4s24x3H12x")
# The signature, and the directory's count of members, size and offset.
_END = struct.Struct("<4s6xH2I2x")
# The signature, its own size, and two versions; then the count twice, the size and the offset.
_END_64 = struct.Struct("<4sQ2H8x4Q")
# The signature, the offset of the ZIP64 end record, and the number of disks.
_LOCATOR = struct.Struct("<4s4xQI")
_MEMBER_MARK, _END_MARK = b"PK\x01\x02", b"PK\x05\x06"
_END_64_MARK, _LOCATOR_MARK = b"PK\x06\x06", b"PK\x06\x07"
_LONGEST_COMMENT = 0xFFFF


class Directory(NamedTuple):
    """The offset and size of a zip's central directory, in bytes."""

    start: int
    size: int
    stated_start: int
    """The offset that the zip declares. It excludes prepended data, such as a self-extractor."""


def find_directory(path: Path) -> Directory:
    """Locate the directory from the zip's end, and refuse one that declares too many members."""
    zip64_size = _END_64.size + _LOCATOR.size
    with path.open("rb") as file:
        length = file.seek(0, io.SEEK_END)
        ending_start = file.seek(max(0, length - zip64_size - _END.size - _LONGEST_COMMENT))
        ending = file.read()
    end = ending.rfind(_END_MARK, 0, max(0, len(ending) - _END.size + len(_END_MARK)))
    if end < 0:
        raise BadZipFile("its list of members is missing")
    _, count, size, offset = _END.unpack_from(ending, end)
    if end >= zip64_size and ending.startswith(_END_64_MARK, end - zip64_size):
        end -= zip64_size
        *_, count, size, offset = _END_64.unpack_from(ending, end)
    limits.MEMBERS.enforce(count, path)
    start = ending_start + end - size
    if not 0 <= offset <= start:
        raise BadZipFile("its list of members has an invalid offset")
    return Directory(start, size, offset)


def member_records(path: Path, directory: Directory) -> Iterator[tuple[str, bytes]]:
    """Yield each member's name and raw directory record. Only the name's ASCII part is reliable."""
    with path.open("rb") as file:
        file.seek(directory.start)
        left = directory.size
        while left > 0:
            fixed = file.read(_MEMBER.size)
            if len(fixed) < _MEMBER.size or not fixed.startswith(_MEMBER_MARK):
                raise BadZipFile("its list of members is broken")
            _, name_length, extra_length, comment_length = _MEMBER.unpack(fixed)
            rest = file.read(name_length + extra_length + comment_length)
            left -= len(fixed) + len(rest)
            yield rest[:name_length].decode("latin-1"), fixed + rest


def filtered_directory(directory: Directory, records: Iterable[bytes]) -> Arrays:
    """Build a zip's central directory from raw member `records`, as arrays that can be cached.

    `start` is the directory's offset in the file, and `tail` holds the bytes to put there instead.
    """
    tail, count = bytearray(), 0
    for record in records:
        tail += record
        count += 1
    tail += _end_records(count, len(tail), directory.stated_start)
    return {"start": np.array(directory.start), "tail": np.frombuffer(tail, np.uint8)}


def _end_records(count: int, size: int, offset: int) -> bytes:
    """Return the end-of-directory records in the ZIP64 format, which supports any size."""
    rest_of_record, version = _END_64.size - 12, 45
    return (
        _END_64.pack(_END_64_MARK, rest_of_record, version, version, count, count, size, offset)
        + _LOCATOR.pack(_LOCATOR_MARK, offset + size, 1)
        + _END.pack(_END_MARK, 0xFFFF, 0xFFFFFFFF, 0xFFFFFFFF)
    )
