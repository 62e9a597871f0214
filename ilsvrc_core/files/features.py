"""Read image features from a .npy matrix or from the text format of YFCC100M-HNfc6."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pyarrow as pa

from ilsvrc_core.files.fields import as_numpy
from ilsvrc_core.files.text import TextFile
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError, reason
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

# The optional hash is 32 hexadecimal digits (MD5), or any other field that is not a number.
_ID_AND_HASH = re.compile(
    r"(\S+)\s+(?:(?:[0-9a-f]{32}|(?!(?:[-+.\de]+|nan|-?inf)\s)\S+)\s+)?", re.IGNORECASE
)


def read_features(path: Path) -> tuple[list[str] | None, Array]:
    """Return the image id of each row (None for .npy) and the (images, dimensions) features."""
    if path.suffix.lower() == ".npz":
        raise InspectorError(
            f"{path} is an .npz file, which may contain several arrays. "
            "Save the features as one .npy file with numpy.save."
        )
    try:
        ids, values = (
            (None, _read_matrix(path)) if path.suffix.lower() == ".npy" else _read_text(path)
        )
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InspectorError(f"{path} cannot be read as features: {reason(error)}.") from error
    if not np.isfinite([values.min(), values.max()]).all():
        raise InspectorError(f"{path} contains NaN or infinite values.")
    return ids, values


def _read_matrix(path: Path) -> Array:
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except (TokenError, SyntaxError, TypeError, OverflowError) as error:
        raise ValueError("its header is damaged") from error
    if stored.ndim < 2 or stored.dtype.kind not in "fiub" or not stored.size:
        raise ValueError("it is not a matrix of numbers with a row for each image")
    with np.errstate(over="ignore"):
        return np.array(stored, np.float32, order="C").reshape(len(stored), -1)


def _blocks(path: Path) -> Iterator[bytes]:
    if not zipfile.is_zipfile(path):
        for block in TextFile(path).blocks():
            report(f"Reading {path.name}", block.done)
            yield block.text
        return
    with zipfile.ZipFile(path) as archive:
        members = [each for each in archive.infolist() if "__MACOSX" not in each.filename]
        limits.TEXT_BYTES.enforce(sum(each.file_size for each in members), path)
        for member in members:
            with io.BufferedReader(archive.open(member)) as file:  # type: ignore[type-var]
                while text := file.read(1 << 20):
                    report(f"Reading {path.name}")
                    rest = file.readline(limits.LINE_BYTES.most + 1)
                    limits.LINE_BYTES.enforce(len(rest), path)
                    yield text + rest


def _parse(block: bytes) -> tuple[list[str], Array]:
    import pyarrow.compute as pc

    lines = [line.strip() for line in block.decode("utf-8-sig").splitlines() if line.strip()]
    heads = [found for found in map(_ID_AND_HASH.match, lines) if found]
    if len(heads) < len(lines):
        raise ValueError("each line must have an image id, an optional hash and the feature values")
    rows = [(head[1], head.string[head.end() :]) for head in heads]
    fields = pc.ascii_split_whitespace(pa.array([row[1] for row in rows], pa.string()))
    if len(pc.unique(fields.value_lengths())) > 1:
        raise ValueError("its lines have different numbers of values")
    values = as_numpy(fields.flatten().cast(pa.float32()), np.float32)
    return [row[0] for row in rows], values.reshape(len(rows), -1 if rows else 0)


def _read_text(path: Path) -> tuple[list[str], Array]:
    parts = [part for part in thread_map(_parse, _blocks(path)) if part[0]]
    if len({values.shape[1] for _, values in parts}) != 1:
        raise ValueError("its lines have different numbers of values" if parts else "it is empty")
    return [id_ for ids, _ in parts for id_ in ids], np.vstack([values for _, values in parts])
