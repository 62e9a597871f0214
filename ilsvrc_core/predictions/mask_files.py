"""Reading a folder or archive of masks as predictions, with one row per PNG file."""

from pathlib import Path

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.predictions.columns import (
    Column,
    ColumnName,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
    Words,
)
from ilsvrc_core.predictions.masks import StoredMask
from ilsvrc_core.support.errors import UnreadableError


def is_mask_file(name: str) -> bool:
    """Whether a file is treated as a segmentation mask: it is a PNG and is not hidden."""
    return name.lower().endswith(".png") and not name.rpartition("/")[2].startswith(".")


def read_mask_files(path: Path, top: Entry) -> PredictionColumns:
    """List the PNG masks in `top`, the opened folder or archive at `path`, without decoding any."""
    files = mask_files(top)
    names = sorted(filter(is_mask_file, files), key=lambda name: (name.count("/"), name))
    if not names:
        raise UnreadableError(
            f"{top} contains no PNG files, no text file of boxes for each image or class, and no "
            "COCO results. For predictions in one file, give the path of that file."
        )
    masks = np.array([StoredMask(files[name]) for name in names], object)
    return PredictionColumns(
        Origin(path.name, path),
        [
            Column(np.full(len(names), np.nan), ColumnName.IMAGE, Words.of(names)),
            Column(masks, ColumnName.MASK),
        ],
        np.full(len(names), 2, np.uint8),
        Places("file", np.arange(1, len(names) + 1, dtype=np.int32), names),
        SavedFormat(
            other_files=[name for name in files if not is_mask_file(name)] + macos_folders(top),
            repeated_files=top.store.repeated,
        ),
    )


def macos_folders(top: Entry) -> list[str]:
    """List macOS's metadata folder, if `top` has one. A walk skips it, but it would be uploaded."""
    return [f"{name}/" for name in top.store.listing(top.path).folders if name == "__MACOSX"]


def mask_files(top: Entry) -> dict[str, Entry]:
    """Return every file in a folder or archive, keyed by its relative path."""
    return {
        (folder / name).path.removeprefix(top.path).lstrip("/"): folder / name
        for folder in top.walk(bool)
        for name in folder.files
    }
