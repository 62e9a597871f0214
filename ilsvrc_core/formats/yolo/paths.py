"""Finds the files that a YOLO dataset names, although it has usually been moved since."""

import posixpath
import re
from collections.abc import Sequence

from ilsvrc_core.files.splits import is_split_name
from ilsvrc_core.files.store import Entry

_LAST_IMAGES = re.compile(r"(.*(?:^|/))(?:images|JPEGImages)(?=/|$)")


def exists(entry: Entry) -> bool:
    """Whether the path is a file, or a folder that is not empty."""
    return bool(entry.files or entry.folders or entry.is_file)


def joined(base: Entry, written: str) -> Entry:
    """Return the path `written`, relative to `base` unless it is absolute."""
    written = written.replace("\\", "/")
    is_absolute = re.match("/|[A-Za-z]:/", written)
    path = posixpath.normpath(written if is_absolute else posixpath.join(base.path, written))
    return Entry(base.store, "" if path == "." else path)


def places_for(written: str, bases: Sequence[Entry]) -> list[Entry]:
    """Return where a path may be: as written, and then without more and more leading folders.

    Those folders are another machine's, or Roboflow's `../`. A split's folder is not left out of
    `test/images`, since the rest could be another split's.
    """
    places = [joined(base, written) for base in bases]
    parts = [each for each in written.replace("\\", "/").split("/") if each not in ("", ".")]
    for first in range(1, len(parts)):
        if first >= len(parts) - 1 and is_split_name(parts[first - 1]):
            break
        places += [joined(base, "/".join(parts[first:])) for base in bases]
    return list(dict.fromkeys(places))


def located(written: str, bases: Sequence[Entry]) -> Entry | None:
    """Return the first of `places_for` that exists, or None."""
    return next(filter(exists, places_for(written, bases)), None) if written else None


def label_folder_of(images: Entry) -> Entry:
    """Return the folder with the labels of the images in a folder. It may be the same folder."""
    labels = Entry(images.store, _LAST_IMAGES.sub(r"\1labels", images.path, count=1))
    return labels if labels.files else images
