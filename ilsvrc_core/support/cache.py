"""Parsed truth, kept between runs. Entries are keyed by their sources and may vanish any time."""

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
_REVISION = 1
"""Raised when what is cached changes between two versions, so that no old entry is read."""


def cache_folder() -> Path:
    """The user's cache folder for this program, or the one that ILSVRC_INSPECTOR_CACHE names."""
    chosen = os.environ.get("ILSVRC_INSPECTOR_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("ilsvrc-inspector", False)


def cached(kind: str, sources: Iterable[bytes], build: Callable[[], Arrays]) -> Arrays:
    """What `build` returned the last time that `sources` were the same, or else a new result.

    `kind` begins the entry's file name. A cache that cannot be read or written is done without.
    """
    key = hashlib.sha256(f"{__version__} {_REVISION}".encode())
    for source in sources:
        key.update(source)
        key.update(b"\0")
    path = cache_folder() / f"{kind}-{key.hexdigest()[:32]}.npz"
    # Damage shows as many kinds of error, the archive's checksums among them.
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
    """Strings as bytes, which load far faster than NumPy's own string arrays."""
    joined = "".join(f"{text}\0" for text in texts)
    return np.frombuffer(joined.encode(errors="surrogateescape"), np.uint8)


def unpack_texts(packed: Array) -> list[str]:
    """The strings that `pack_texts` packed."""
    return packed.tobytes().decode(errors="surrogateescape").split("\0")[:-1]
