"""A disk cache of parsed ground truth. Files are keyed by source and may be deleted at any time."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from ilsvrc_core.support.arrays import Array
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.output import whole_file
from ilsvrc_core.version import __version__

Arrays = dict[str, Array]

_LIFETIME_SECONDS = 90 * 24 * 3600
_REVISION = 3
"""Increase this when the cached content changes within a version, to invalidate old files."""


def cache_folder() -> Path:
    """Return the folder in ILSVRC_INSPECTOR_CACHE, or else the user's default cache folder."""
    chosen = os.environ.get("ILSVRC_INSPECTOR_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("ilsvrc-inspector", False)


def cached(kind: str, sources: Iterable[bytes], build: Callable[[], Arrays]) -> Arrays:
    """Return the cached result of `build`, or call it and cache the result.

    `sources` are fingerprints of the inputs, such as `Entry.stamp`, and make up the cache key.
    `kind` is the prefix of the cache file's name. Failures to read or write the cache are ignored.
    """
    key = hashlib.sha256(f"{__version__} {_REVISION}".encode())
    for source in sources:
        key.update(source)
        key.update(b"\0")
    path = cache_folder() / f"{kind}-{key.hexdigest()[:32]}.npz"
    # A damaged cache file can raise many exception types, including checksum errors.
    with suppress(Exception), path.open("rb") as file, np.load(file) as stored:
        return {name: stored[name] for name in unpack_texts(stored["contents"])}
    arrays = build()
    with suppress(OSError, InspectorError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as draft:
            np.savez(draft, contents=pack_texts(arrays), **arrays)  # type: ignore[arg-type]
        for other in path.parent.glob(f"{kind}-*.npz"):
            if other.stat().st_mtime < time.time() - _LIFETIME_SECONDS:
                other.unlink()
    return arrays


def pack_texts(texts: Iterable[str]) -> Array:
    """Pack strings into a uint8 array, which loads much faster than a NumPy string array."""
    joined = "".join(f"{text}\0" for text in texts)
    return np.frombuffer(joined.encode(errors="surrogateescape"), np.uint8)


def unpack_texts(packed: Array) -> list[str]:
    """Return the strings that `pack_texts` packed."""
    return packed.tobytes().decode(errors="surrogateescape").split("\0")[:-1]
