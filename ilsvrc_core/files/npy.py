"""Read NumPy's .npy and .npz files lazily: headers on opening, and values on demand."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import UnreadableError, reason

_BLOCK_BYTES = 2 << 20
_ZIP_MAGIC, _ZIP_NAME_LENGTH, _ZIP_NAME = b"PK\3\4", slice(26, 28), 30
_PICKLE_MAGIC = tuple(bytes([0x80, protocol]) for protocol in (2, 3, 4, 5))
_DAMAGE_ERRORS = (
    *(OSError, EOFError, ValueError, TypeError, OverflowError, SyntaxError, TokenError),
    *(RuntimeError, zipfile.BadZipFile, zlib.error),
)
_SAVE_INSTEAD = 'numpy.savez("output.npz", scores=scores, images=numpy.array(names, dtype=str))'


def _head_and_first_member(path: Path) -> tuple[bytes, bytes]:
    """Return a file's first bytes and, for a zip, the name of its first member."""
    try:
        if not path.is_file():
            return b"", b""
        with path.open("rb") as file:
            head = file.read(1024)
    except OSError:
        # The next reader that tries the file will report the error.
        return b"", b""
    length = int.from_bytes(head[_ZIP_NAME_LENGTH], "little") if head.startswith(_ZIP_MAGIC) else 0
    return head, head[_ZIP_NAME : _ZIP_NAME + length]


def first_bytes(path: Path) -> bytes:
    """Return the start of a file, which shows its type. It is empty if it cannot be read."""
    return _head_and_first_member(path)[0]


def is_numpy(path: Path) -> bool:
    """Return whether a file's content is .npy or .npz, regardless of its name."""
    head, member = _head_and_first_member(path)
    return head.startswith(npy.MAGIC_PREFIX) or member.endswith(b".npy")


def is_pickle(path: Path) -> bool:
    """Return whether a file is a pickle, or a zipped pickle as written by `torch.save`."""
    head, member = _head_and_first_member(path)
    return head.startswith(_PICKLE_MAGIC) or member.endswith(b"/data.pkl")


def pickle_refusal(what: object) -> UnreadableError:
    """Return the error that rejects a pickle and shows how to save the arrays as .npz."""
    return UnreadableError(
        f"{what} is a pickle. Pickles are never loaded, because they can run arbitrary code. "
        f"Save the arrays instead: {_SAVE_INSTEAD}"
    )


def widened(values: Array) -> Array:
    """Convert float types that NumPy lacks to float32, and return other arrays unchanged.

    JAX's bfloat16 is the upper half of a float32, and NumPy saves it as two raw bytes.
    """
    if values.dtype.kind != "V" or values.dtype.names:
        return values
    if values.dtype.name.startswith(("bfloat", "float")):
        return values.astype(np.float32)
    if values.dtype.itemsize != 2:
        raise UnreadableError("An array has a type that NumPy does not know. Save it as float32.")
    return (values.view("<u2").astype(np.uint32) << 16).view(np.float32)


class StoredArray:
    """An array in a file. `numpy.asarray` reads all of it, and `row_blocks` reads it in blocks."""

    def __init__(self, name: str, opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self._name, self._opened = name, opened
        with _reporting_damage(name), opened() as file:
            is_first_version = npy.read_magic(file) == (1, 0)
            read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
            self.shape, self._is_fortran_order, self._stored_type = read(file)
            self._offset = file.tell()
            if min(self.shape, default=0) < 0:
                raise ValueError("its shape is negative")
        self.dtype = widened(np.empty(0, self._stored_type)).dtype
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self._stored_type.itemsize
        limits.ROWS.enforce(self.shape[0] if self.shape else 1, name)
        limits.ARRAY_BYTES.enforce(self.nbytes, name)
        if self.ndim > 2:
            limits.PIXELS.enforce(math.prod(self.shape[-2:]), name)

    def __len__(self) -> int:
        return self.shape[0]

    @contextmanager
    def _values(self) -> Iterator[IO[bytes]]:
        if self.dtype.hasobject:
            raise pickle_refusal(f"{self._name}, an array of Python objects,")
        with _reporting_damage(self._name), self._opened() as file:
            file.seek(self._offset)
            yield file

    def _read(self, file: Any, shape: tuple[int, ...]) -> Array:
        values = np.empty(math.prod(shape), self._stored_type)
        if values.nbytes and file.readinto(values.view(np.uint8)) < values.nbytes:
            raise EOFError("it has fewer values than its header says")
        return widened(values).reshape(shape, order="F" if self._is_fortran_order else "C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        with self._values() as file:
            return self._read(file, self.shape)

    def row_blocks(self) -> Iterator[Array]:
        """Yield the rows a few megabytes at a time. A Fortran-order array is read whole first."""
        if self._is_fortran_order:
            yield from row_blocks(np.asarray(self))
            return
        step = _rows_at_once(self)
        with self._values() as file:
            for start in range(0, len(self), step):
                yield self._read(file, (min(step, len(self) - start), *self.shape[1:]))


def _rows_at_once(array: Array | StoredArray) -> int:
    return max(_BLOCK_BYTES * len(array) // max(array.nbytes, 1), 1)


def row_blocks(array: Array | StoredArray) -> Iterator[Array]:
    """Yield the rows of an array, in memory or in a file, in blocks that fit the CPU cache."""
    if isinstance(array, StoredArray):
        return array.row_blocks()
    step = _rows_at_once(array)
    return (array[start : start + step] for start in range(0, len(array), step))


@contextmanager
def _reporting_damage(name: object) -> Iterator[None]:
    try:
        yield
    except _DAMAGE_ERRORS as error:
        raise UnreadableError(f"{name} is damaged or truncated: {reason(error)}.") from error


def open_numpy(path: Path) -> StoredArray | dict[str, StoredArray]:
    """Open the array of a .npy file, or the arrays of an .npz file by key."""
    if first_bytes(path).startswith(npy.MAGIC_PREFIX):
        return StoredArray(str(path), lambda: path.open("rb"))
    with _reporting_damage(path):
        # The ZipFile closes itself when the last of its arrays is garbage-collected.
        archive = zipfile.ZipFile(path)
    arrays = {
        name.removesuffix(".npy"): StoredArray(f"{name} in {path}", partial(archive.open, name))
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    limits.ARRAY_BYTES.enforce(sum(each.nbytes for each in arrays.values()), path)
    return arrays
