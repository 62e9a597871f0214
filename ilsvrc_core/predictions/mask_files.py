"""A folder or archive of masks as a submission, with a row for each PNG file."""

from pathlib import Path

import numpy as np

from ilsvrc_core.files.store import Entry
from ilsvrc_core.predictions.columns import (
    Column,
    ColumnName,
    Origin,
    Places,
    PredictionColumns,
    SavedForm,
    Words,
)
from ilsvrc_core.predictions.masks import StoredMask
from ilsvrc_core.support.errors import UnreadableError


def is_mask_file(name: str) -> bool:
    """Whether a file of this name is taken for a label map."""
    return name.lower().endswith(".png") and not name.rpartition("/")[2].startswith(".")


def read_mask_files(path: Path, top: Entry) -> PredictionColumns:
    """The masks are only listed. Their task decodes each when it needs it."""
    files = mask_files(top)
    names = sorted(filter(is_mask_file, files), key=lambda name: (name.count("/"), name))
    if not names:
        raise UnreadableError(
            f"{top} holds no PNG files, and is no zip of one JSON file. Masks must be PNGs, and a "
            "text submission is given as the file itself."
        )
    # The walk passes over hidden folders, but they would be uploaded.
    hidden = [f"{name}/" for name in top.store.listing(top.path).folders if name == "__MACOSX"]
    # Arrow takes only valid text, and a name may hold any bytes.
    words = Words.of([name.encode(errors="replace").decode() for name in names])
    masks = np.array([StoredMask(files[name]) for name in names], object)
    return PredictionColumns(
        Origin(path.name, path),
        [
            Column(np.full(len(names), np.nan), ColumnName.IMAGE, words),
            Column(masks, ColumnName.MASK),
        ],
        np.full(len(names), 2, np.uint8),
        Places("file", np.arange(1, len(names) + 1, dtype=np.int32), names),
        SavedForm(
            other_files=[name for name in files if not is_mask_file(name)] + hidden,
            repeated_files=top.store.repeated,
        ),
    )


def mask_files(top: Entry) -> dict[str, Entry]:
    """Every file in a folder or archive, by its path inside it."""
    return {
        (folder / name).path.removeprefix(top.path).lstrip("/"): folder / name
        for folder in top.walk(bool)
        for name in folder.files
    }
