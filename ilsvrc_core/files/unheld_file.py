"""Read a file in many pieces without keeping it open.

On Windows an open file cannot be replaced, so an archive that is open in the window would block the
model's next export.
"""

import io
import os
from pathlib import Path
from typing import Any

from ilsvrc_core.support.errors import InspectorError


def identity_of(state: os.stat_result) -> tuple[int, int, int]:
    """Return the size, modification time and inode, which reveal a changed or replaced file."""
    return state.st_size, state.st_mtime_ns, state.st_ino


def changed_error(path: Path) -> InspectorError:
    """Return the error for a file that changed after it was opened."""
    return InspectorError(f"{path} changed while it was being read. Open it again.")


class UnheldFile(io.RawIOBase):
    """A read-only file that is reopened for each read.

    If `start` is given, the bytes of `tail` appear in place of everything from that offset on.
    """

    def __init__(self, path: Path, start: int | None = None, tail: Any = b"") -> None:
        with io.FileIO(path) as file:
            self._path, self._identity = path.absolute(), identity_of(os.fstat(file.fileno()))
        self._start, self._tail = self._identity[0] if start is None else start, tail
        self._position = 0

    def readable(self) -> bool:
        """Always true."""
        return True

    def seekable(self) -> bool:
        """Always true."""
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        """Move to an offset from the start, position or end, and return the new position."""
        origin = (0, self._position, self._start + len(self._tail))[whence]
        if origin + offset < 0:
            raise OSError("an archive member has a negative offset")
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        """Fill `buffer` from the file or the bytes that replace its end. Return the count read."""
        if self._position < self._start:
            try:
                file = io.FileIO(self._path)
            except FileNotFoundError as error:
                raise changed_error(self._path) from error
            with file:
                if identity_of(os.fstat(file.fileno())) != self._identity:
                    raise changed_error(self._path)
                file.seek(self._position)
                count = file.readinto(memoryview(buffer)[: self._start - self._position]) or 0
        else:
            part = self._tail[self._position - self._start :][: len(buffer)]
            count = len(part)
            buffer[:count] = part
        self._position += count
        return count

    def buffered(self) -> io.BufferedReader:
        """Wrap this file in a buffered reader, so that it is reopened less often."""
        return io.BufferedReader(self, 1 << 16)
