"""Finds the files that a YOLO dataset names, although it has usually been moved since."""

import posixpath
import re
from collections.abc import Sequence

from ilsvrc_core.files.splits import is_split_name
from ilsvrc_core.files.store import Entry

_ROOT = re.compile("/|[A-Za-z]:/")
_LAST_IMAGES = re.compile(r"(.*(?:^|/))(?:images|JPEGImages)(?=/|$)")


def exists(entry: Entry) -> bool:
    """Whether the path is a file, or a folder that is not empty."""
    return bool(entry.files or entry.folders or entry.is_file)


def joined(base: Entry, written: str) -> Entry:
    """Return the path `written`, relative to `base` unless it is absolute."""
    written = written.replace("\\", "/")
    whole = written if _ROOT.match(written) else posixpath.join(base.path, written)
    # A drive is set aside, since `normpath` would let `..` remove it.
    drive = whole[:2] if whole[1:3] == ":/" else ""
    path = drive + posixpath.normpath(whole.removeprefix(drive))
    return Entry(base.store, "" if path == "." else path)


def places_for(written: str, bases: Sequence[Entry]) -> list[Entry]:
    """Return where a path may be: as written, and then without more and more leading folders.

    Those folders are another machine's, or Roboflow's `../`. A path is not shortened to a mere
    `images` if that could be another split's folder.
    """
    places = [joined(base, written) for base in bases]
    parts = [each for each in written.replace("\\", "/").split("/") if each not in ("", ".")]
    for first in range(1, len(parts)):
        shorter = [joined(base, "/".join(parts[first:])) for base in bases]
        if first == len(parts) - 1:
            is_split = is_split_name(parts[first - 1])
            shorter = [e for e in shorter if not is_split and not _has_split_folders(e)]
        places += shorter
    return list(dict.fromkeys(places))


def _has_split_folders(folder: Entry) -> bool:
    return any(is_split_name(each.name) for each in folder.folders)


def located(written: str, bases: Sequence[Entry]) -> Entry | None:
    """Return the first of `places_for` that exists, or None."""
    return next(filter(exists, places_for(written, bases)), None) if written else None


def label_folder_of(images: Entry) -> Entry:
    """Return the folder with the labels of the images in a folder. It may be the same folder."""
    labels = Entry(images.store, _LAST_IMAGES.sub(r"\1labels", images.path, count=1))
    return labels if labels.files else images
