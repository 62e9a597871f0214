"""Reading detections from a folder of text files: one for each image, or one for each class."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ilsvrc_core.data.fractions import BOX_NUMBERS, FractionShapes
from ilsvrc_core.files.fields import as_arrow, texts_as_arrow
from ilsvrc_core.files.label_rows import LabelRows, read_label_rows
from ilsvrc_core.files.store import Disk, Entry
from ilsvrc_core.predictions.coco_results import is_coco
from ilsvrc_core.predictions.columns import (
    BOX_ROW_NAMES,
    Column,
    Container,
    JoinedFiles,
    Origin,
    Places,
    PredictionColumns,
    SavedFormat,
    Words,
)
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Flags, Floats, Ints, share
from ilsvrc_core.support.decisions import Basis, Decision, Topic
from ilsvrc_core.support.errors import InspectorError, UnreadableError, as_unreadable
from ilsvrc_core.support.wording import counted

RESULTS_FILE = "predictions.json"
"""What Ultralytics saves in a run's folder, beside `labels/`."""

_OF_A_CLASS = re.compile(r"comp\d+_(?:.+_)?det_(?:trainval|train|val|test|[^_]+)\d*_(.+)\.txt")
_WHOLE_NUMBER = re.compile(r"\d+(\.0*)?|\d\.\d+e\+\d+")
_NOT_OF_AN_IMAGE = ("classes.txt", "labels.txt")
_SAMPLE_FILES = 20
_LARGEST_FRACTION = 1.5
_FIELDS_OF_A_PIXEL_ROW = 6


class LabelFolder(NamedTuple):
    """A folder whose text files together are one run's detections."""

    folder: Entry
    files: list[str]
    has_fractions: bool
    """True for YOLO's rows, and False for a name, a confidence and four corners in pixels."""


def results_file_in(folder: Entry) -> str:
    """Return the name of a run's results, such as YOLOv5's best_predictions.json, or ""."""
    names = [each for each in folder.visible_files if each.endswith(RESULTS_FILE)]
    name = RESULTS_FILE if RESULTS_FILE in names else names[0] if len(names) == 1 else ""
    with suppress(InspectorError):
        if name and is_coco((folder / name).read(limits.TEXT_BYTES, 1 << 20)):
            return name
    return ""


def find_label_folder(top: Entry) -> LabelFolder | None:
    """Return `top`, or the folder in it, that has a text file for each image or class.

    A run's folder that also has its results as JSON is read from those, and gives None.
    """
    while not (found := _as_label_folder(top / "labels") or _as_label_folder(top)):
        # An archive, or VOC's results/VOC2007/Main, wraps the files in folders.
        if len(top.folders) != 1 or top.visible_files:
            return None
        (top,) = top.folders
    return None if isinstance(top.store, Disk) and results_file_in(top) else found


def _as_label_folder(folder: Entry) -> LabelFolder | None:
    names = [e for e in folder.visible_files if e.endswith(".txt") and e not in _NOT_OF_AN_IMAGE]
    if of_classes := list(filter(_OF_A_CLASS.fullmatch, names)):
        return LabelFolder(folder, of_classes, has_fractions=False)
    # Only the first line of a file is looked at, since a folder of whole runs may be huge.
    step = len(names) // _SAMPLE_FILES + 1
    heads = (_first_numbers(folder / name) for name in names[::step])
    kinds = [_kind_of_row(*each) for each in heads if each]
    if not kinds and names and folder.name == "labels":
        kinds = ["fractions"]
    for kind in ("fractions", "pixels"):
        if 2 * kinds.count(kind) > len(kinds):
            return LabelFolder(folder, names, kind == "fractions")
    return None


def _first_numbers(file: Entry) -> tuple[str, list[float]] | None:
    """Split a file's first row into the numbers that it ends with, and the text before them."""
    try:
        text = file.read(most=1 << 14).decode("utf-8-sig", "ignore").replace("\0", "")
    except InspectorError:
        return "", []
    row = next((e for e in map(str.strip, text.splitlines()) if e and e[0] != "#"), "")
    if not row:
        return None
    is_decimal_comma = "." not in row and bool(re.search(r"[\s;]\d+,\d", row))
    first, *rest = re.split(r"[\s,;]+", row.replace(",", ".") if is_decimal_comma else row)
    numbers: list[float] = []
    for field in reversed(rest):
        try:
            numbers.insert(0, float(field))
        except ValueError:
            break
    return " ".join([first, *rest[: len(rest) - len(numbers)]]), numbers


def _kind_of_row(first: str, numbers: list[float]) -> str:
    """Tell a detection of one image from a row of a whole run, such as five labels."""
    are_small = all(abs(each) <= _LARGEST_FRACTION for each in numbers[:BOX_NUMBERS])
    has_decimals = any(each % 1 for each in numbers)
    if len(numbers) >= BOX_NUMBERS and are_small and has_decimals:
        return "fractions" if _WHOLE_NUMBER.fullmatch(first) else ""
    if len(numbers) != _FIELDS_OF_A_PIXEL_ROW - 1 or max(numbers) <= _LARGEST_FRACTION:
        return ""
    has_confidence = any(0 < each < 1 for each in (numbers[0], numbers[-1]))
    is_class_name = not re.search(r"\d|\.", first)
    # An image's name followed by a class is a row of a whole run.
    if " " in first and re.search(r"\d|\.", first.split()[0]):
        return ""
    return "pixels" if has_confidence or is_class_name else ""


def read_label_folder(path: Path, found: LabelFolder, keypoint_fields: int) -> PredictionColumns:
    """Read the files of `found`, which lies at `path` or inside it, as one row for each line.

    `keypoint_fields` is the number of fields that follow each box in a dataset of poses.
    """
    with as_unreadable():
        rows = read_label_rows([found[:2]], with_names=not found.has_fractions)
    if not len(rows):
        raise UnreadableError(f"{found.folder} has no predictions: its text files are all empty.")
    classes = [each[1] for each in map(_OF_A_CLASS.fullmatch, found.files) if each]
    of_files = texts_as_arrow(classes or (name[: -len(".txt")] for name in found.files))
    by_file = _words(of_files.take(as_arrow(rows.file)))
    shapes = None
    if found.has_fractions:
        shapes, confidence, is_whole, fields = _fraction_fields(rows, found.folder, keypoint_fields)
        ids, numbers = [by_file, Column(rows.field(0))], [confidence, *shapes.extents()]
    else:
        is_whole = rows.width >= _FIELDS_OF_A_PIXEL_ROW
        fields = f"{'image' if classes else 'class'} confidence xmin ymin xmax ymax"
        numbers = [rows.field(rows.width + place) for place in range(1 - _FIELDS_OF_A_PIXEL_ROW, 0)]
        are_numbered = not np.isnan(rows.field(0)[is_whole & ~np.isnan(numbers[0])]).any()
        label = Column(rows.field(0)) if are_numbered else _words(rows.names)
        ids = [_words(rows.names), by_file] if classes else [by_file, label]
    first_bad = int(is_whole.argmin())
    columns = zip([*ids, *map(Column, numbers)], BOX_ROW_NAMES, strict=True)
    return PredictionColumns(
        Origin(path.name, path, files=JoinedFiles(found.files, rows.file, rows.line)),
        [replace(column, name=name) for column, name in columns],
        np.where(is_whole, len(BOX_ROW_NAMES), 0).astype(np.uint8),
        Places("line", np.arange(1, len(rows) + 1, dtype=np.int32)),
        SavedFormat(
            container=Container("model-output", "a folder of text files"),
            row_fields=f"the fields `{fields}`",
            first_fault=f"has {counted(int(rows.width[first_bad]), 'field')}",
            decisions=_decisions(fields, shapes),
        ),
        fractions=shapes,
    )


def _words(texts: Any) -> Column:
    return Column(np.full(len(texts), np.nan), words=Words(np.arange(len(texts)), texts))


def _fraction_fields(
    rows: LabelRows, folder: Entry, keypoint_fields: int
) -> tuple[FractionShapes, Floats, Flags, str]:
    """Return YOLO's shapes and confidences, which rows are complete, and the fields' names."""
    last = rows.field(rows.width - 1)
    # A tracker adds each box's track id, which is not scored.
    has_track_ids = bool(((rows.width <= BOX_NUMBERS + 3) & (last % 1 == 0) & (last > 1)).any())
    has_track_ids &= share(last % 1 == 0) > 0.5
    is_tracked = has_track_ids & (last % 1 == 0) & (rows.width > BOX_NUMBERS + 1)
    width = rows.width - is_tracked
    length: Ints = width - 2 - keypoint_fields * (width > BOX_NUMBERS + 2)
    is_whole = (length % 2 == 0) & (length >= BOX_NUMBERS)
    is_whole &= length == BOX_NUMBERS if keypoint_fields else True
    if share(is_whole) < 0.5:
        raise UnreadableError(
            f"The rows in {folder} have no confidences, so they cannot be ranked for AP. If they "
            "are predictions, save them again with save_conf=True."
        )
    length = np.where(is_whole, length, BOX_NUMBERS)
    shapes = FractionShapes(rows.values, rows.start + 1, length)
    if (length > BOX_NUMBERS).any():
        # A row that is broken is not scored, and must not make the others count as mixed.
        shapes = shapes._replace(
            start=np.where(is_whole, shapes.start, shapes.start[is_whole.argmax()]),
            length=np.where(is_whole, length, length[is_whole.argmax()]),
        )
        return shapes, rows.field(width - 1), is_whole, "class x1 y1 x2 y2 ... confidence"
    return shapes, rows.field(width - 1), is_whole, "class cx cy w h confidence"


def _decisions(fields: str, shapes: FractionShapes | None) -> tuple[Decision, ...]:
    columns = Decision(Topic.COLUMNS, fields, Basis.FORMAT if shapes else Basis.ASSUMED)
    if shapes is None:
        return (columns,)
    form = "the extent of each polygon" if shapes.are_polygons else "centre and size"
    return (
        columns,
        Decision(Topic.CLASSES, "positions in the class list, from 0", Basis.ASSUMED),
        Decision(Topic.BOX_FORMAT, form, Basis.FORMAT),
        Decision(Topic.BOX_SCALE, "fractions of the image", Basis.FORMAT),
    )
