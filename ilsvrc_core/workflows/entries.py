"""Many entries, taken one at a time, so that memory does not grow with their rows."""

import gc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.formats.archives import on_disk
from ilsvrc_core.submissions.mask_files import is_mask_file
from ilsvrc_core.support.errors import InspectorError
from ilsvrc_core.support.progress import leading
from ilsvrc_core.support.wording import when

Kept = TypeVar("Kept")

_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".jsonl", ".npy", ".npz", ".gz", ".zip")


class BadEntry(NamedTuple):
    """A file that cannot take part, and why."""

    path: Path
    error: InspectorError

    def to_json(self) -> dict[str, str]:
        """The file and its error."""
        return {"file": str(self.path), "error": str(self.error)}


def entries_in(path: Path) -> list[Path]:
    """The submissions in a folder of checkpoints or its subfolders, in natural order.

    A file, or a folder of masks, is one entry itself.
    """
    if not path.is_dir():
        return [path]
    found: list[Path] = []
    for folder in on_disk(path).walk(lambda name: not name.startswith("."), depth=3):
        if any(map(is_mask_file, folder.files)) and not found:
            return [path]
        names = [e for e in folder.files if e.lower().endswith(_SUFFIXES) and not e.startswith(".")]
        found += [Path(str(folder / name)) for name in names]
    return sorted(found, key=lambda each: natural_order(str(each))) or [path]


def keep_of_each(paths: Sequence[Path], keep: Callable[[Path], Kept]) -> list[Kept | BadEntry]:
    """`keep` evaluates a file and takes what is wanted of it. Its rows are then let go."""
    kept: list[Kept | BadEntry] = []
    for number, path in enumerate(paths, 1):
        try:
            with leading(when(len(paths) > 1, f"Entry {number} of {len(paths)}: ")):
                kept.append(keep(path))
        except InspectorError as error:
            # Its traceback would hold on to the rows.
            error.__cause__ = error.__context__ = None
            kept.append(BadEntry(path, error.with_traceback(None)))
        # Results hold their arrays in cycles.
        gc.collect()
    return kept


def without_bad(kept: Sequence[Kept | BadEntry]) -> tuple[list[Kept], list[BadEntry]]:
    """The good entries and the bad. If none is good, this raises the first error."""
    bad = [each for each in kept if isinstance(each, BadEntry)]
    if len(bad) == len(kept):
        raise bad[0].error
    return [each for each in kept if not isinstance(each, BadEntry)], bad
