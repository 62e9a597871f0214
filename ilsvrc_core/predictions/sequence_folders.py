"""Recognising a tracker's output: a folder with one `<sequence>.txt` for each video."""

import re

from ilsvrc_core.files.mot_rows import BOX, CLASS, MOST_FIELDS, first_row
from ilsvrc_core.files.store import Entry

_OFFICIAL_NAME = re.compile(r"(MOT\d\d-\d\d(-\w+)?|dancetrack\d{4})\.txt")
_SAMPLE_FILES = 3


def is_tracker_folder(folder: Entry) -> bool:
    """Whether a folder is one run of a tracker. TrackEval keeps the files in a subfolder `data`."""
    return _has_sequence_files(folder) or _has_sequence_files(folder / "data")


def _has_sequence_files(folder: Entry) -> bool:
    names = [each for each in folder.visible_files if each.endswith(".txt")]
    if any(map(_OFFICIAL_NAME.fullmatch, names)):
        return True
    return any(_is_tracker_row(*first_row(folder / name)) for name in names[:_SAMPLE_FILES])


def _is_tracker_row(numbers: list[float], has_commas: bool) -> bool:
    """Tell a tracker's row from ten labels, or from two labels with their boxes."""
    if len(numbers) not in (MOST_FIELDS - 1, MOST_FIELDS):
        return False
    has_pixels = any(each % 1 and each > 1 for each in numbers[BOX])
    return min(numbers[CLASS:]) == max(numbers[CLASS:]) == -1 or (has_commas and has_pixels)
