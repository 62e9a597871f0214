"""Reads YOLO's ground truth, and finds the label files that Ultralytics would refuse."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from ilsvrc_core.data.boxes import Boxes, is_inverted
from ilsvrc_core.data.fractions import BOX_NUMBERS, FractionShapes
from ilsvrc_core.files.label_rows import LabelRows, read_label_rows
from ilsvrc_core.formats.yolo.listing import ImageGroup, label_file_of
from ilsvrc_core.support.arrays import Flags, Ints, digests, in_any, is_repeat, starts_of

# Ultralytics allows for this much rounding.
LOWEST, HIGHEST = -0.01, 1.01


class Labels(NamedTuple):
    """The objects in a split's valid label files, sorted by image. Arrays are (objects,)."""

    image: Ints
    label: Ints
    shapes: FractionShapes
    extents: Boxes
    faults: dict[int, str]
    """For each image whose file is invalid, a phrase with the file, the line and the reason."""


def read_labels(groups: Sequence[ImageGroup], class_count: int, *, has_keypoints: bool) -> Labels:
    """Read the label file of each image that has one. Identical rows count once."""
    names = [list(map(label_file_of, each.names)) for each in groups]
    present = [
        list(map(set(each.labels.files).__contains__, files))
        for each, files in zip(groups, names, strict=True)
    ]
    folders = [
        (each.labels, list(compress(files, flags)))
        for each, files, flags in zip(groups, names, present, strict=True)
    ]
    rows = read_label_rows(folders)
    image = np.flatnonzero(np.concatenate(present)).astype(np.int32)[rows.file]
    shapes, is_whole = shapes_in(rows, has_keypoints=has_keypoints)
    label, extents = rows.field(0), shapes.extents()

    faults: dict[int, str] = {}
    first_files = starts_of(np.array([len(files) for _, files in folders]))
    for is_faulty, fault in _faults(rows, shapes, extents, is_whole, class_count):
        for row in np.flatnonzero(is_faulty).tolist():
            if int(image[row]) not in faults:
                group = int(np.searchsorted(first_files, rows.file[row], "right")) - 1
                folder, files = folders[group]
                file = f"{folder.name}/{files[rows.file[row] - first_files[group]]}"
                text = fault.format(label=label[row], width=rows.width[row])
                faults[int(image[row])] = f"{file}, line {rows.line[row]}: {text}"
    is_duplicate = is_repeat(digests([image, label, *extents]))
    kept = np.flatnonzero(~is_duplicate & ~np.isin(image, list(faults)))
    classes = label[kept].astype(np.int32)
    return Labels(image[kept], classes, shapes.take(kept), extents.take(kept), faults)


def shapes_in(rows: LabelRows, *, has_keypoints: bool) -> tuple[FractionShapes, Flags]:
    """Return each row's box or polygon, and whether the row has the numbers for one."""
    length = np.minimum(rows.width - 1, BOX_NUMBERS) if has_keypoints else rows.width - 1
    is_whole = (length >= BOX_NUMBERS) & (length % 2 == 0)
    length = np.where(is_whole, length, BOX_NUMBERS)
    return FractionShapes(rows.values, rows.start + 1, length), is_whole


def _faults(
    rows: LabelRows, shapes: FractionShapes, extents: Boxes, is_whole: Flags, class_count: int
) -> list[tuple[Flags, str]]:
    """Flag the rows that have each kind of fault, with a phrase for it."""
    label, is_box = rows.field(0), shapes.length == BOX_NUMBERS
    # A box is judged by its centre and size, so it may reach past the image's edge.
    numbers = [np.where(is_box, rows.field(1 + at), side) for at, side in enumerate(extents)]
    is_outside = np.any([(each < LOWEST) | (each > HIGHEST) for each in numbers], axis=0)
    has_polygons = np.bincount(rows.file, ~is_box) > 0
    return [
        (~is_whole, "it has {width} fields, but a box has 5, and a polygon 7, 9 or more"),
        (in_any(np.isnan([label, *numbers]).T), "it has text in place of a number"),
        (
            (label < 0) | (label >= class_count) | (label != np.floor(label)),
            f"the class {{label:g}} is not one of 0..{class_count - 1}",
        ),
        (is_outside, "a coordinate is outside 0..1"),
        (is_inverted(extents), "the width or height is negative"),
        (is_box & has_polygons[rows.file], "it has a box, but other lines have polygons"),
    ]
