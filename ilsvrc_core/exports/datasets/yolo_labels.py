"""The lines of YOLO's label files, changed or new."""

import re
from collections.abc import Sequence

import numpy as np

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.data.fractions import BOX_NUMBERS, in_pixels
from ilsvrc_core.datasets.gt_edits import BoxChange
from ilsvrc_core.datasets.parts import GT_BOXES, GT_INSTANCE_MASKS
from ilsvrc_core.files.label_rows import read_label_rows
from ilsvrc_core.files.store import Entry
from ilsvrc_core.formats.yolo.dataset import YoloDataset
from ilsvrc_core.formats.yolo.labels import HIGHEST, LOWEST, shapes_in
from ilsvrc_core.support.arrays import NONE, Floats, Ints

_CLASS = re.compile(rb"\d[\d.eE+]*")


def as_fractions(box: Corners, size: Ints) -> Floats:
    """Return left, top, right and bottom as fractions of an image's (width, height)."""
    return (np.array(box) + np.array([0, 0, 1, 1])) / np.tile(size, 2)


def _centre_and_size(sides: Floats) -> Floats:
    return np.append((sides[:2] + sides[2:]) / 2, sides[2:] - sides[:2])


def needs_clipping(sides: Floats, *, is_polygon: bool = False) -> bool:
    """Return whether Ultralytics would refuse a file that has a box with these fractions."""
    numbers = sides if is_polygon else _centre_and_size(sides)
    is_inverted = bool((sides[2:] < sides[:2]).any())
    return is_inverted or numbers.min() < LOWEST or numbers.max() > HIGHEST


def _clipped(sides: Floats, *, is_polygon: bool = False) -> Floats:
    if not needs_clipping(sides, is_polygon=is_polygon):
        return sides
    return np.sort(sides.clip(0, 1).reshape(2, 2), axis=0).ravel()


def _line(label: int, numbers: Floats) -> str:
    # Six decimals, as is usual, would move the corners enough to change some matches.
    texts = (np.format_float_positional(each, 12, trim="-") for each in numbers + 0.0)
    return " ".join([str(label), *texts])


def box_line(label: int, sides: Floats, keypoints: Sequence[float] = ()) -> str:
    """Return the line of a box, whose `sides` are fractions."""
    return _line(label, np.append(_centre_and_size(_clipped(sides)), keypoints))


def _polygon_line(label: int, sides: Floats, points: Floats) -> str:
    """Return the line of a polygon of (points, 2), stretched to have these sides."""
    sides, low, extent = (
        _clipped(sides, is_polygon=True),
        points.min(axis=0),
        np.ptp(points, axis=0),
    )
    unit = (points - low) / extent if extent.all() else np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    return _line(label, (sides[:2] + unit * (sides[2:] - sides[:2])).ravel())


def patched_labels(dataset: YoloDataset, file: Entry, changes: Sequence[BoxChange]) -> bytes:
    """Return one image's label file with its changes. Other lines keep their bytes."""
    content, size = file.read() if file.is_file else b"", dataset.sizes[changes[0].image]
    lines = content.splitlines(keepends=True)
    ending = b"\r\n" if b"\r\n" in content else b"\n"
    for change in (each for each in changes if each.row != NONE):
        for at, numbers in _lines_of(dataset, file, change):
            line_end = lines[at][len(lines[at].rstrip(b"\r\n")) :]
            if change.label == NONE:
                lines[at] = b""
            elif change.box is None:
                lines[at] = _CLASS.sub(b"%d" % change.label, lines[at], 1)
            else:
                sides = as_fractions(change.box, size)
                if len(numbers) > BOX_NUMBERS and not dataset.keypoint_fields:
                    text = _polygon_line(change.label, sides, numbers.reshape(-1, 2))
                else:
                    text = box_line(change.label, sides, numbers[BOX_NUMBERS:].tolist())
                lines[at] = text.encode() + line_end
    patched = b"".join(lines)
    # A file must not mix boxes and polygons.
    has_polygons = dataset.has(GT_INSTANCE_MASKS) or (
        not dataset.keypoint_fields and any(len(e.split()) > 1 + BOX_NUMBERS for e in lines)
    )
    for change in (each for each in changes if each.row == NONE):
        assert change.box is not None
        sides = as_fractions(change.box, size)
        if has_polygons:
            text = _polygon_line(change.label, sides, np.zeros((1, 2)))
        else:
            text = box_line(change.label, sides, [0] * dataset.keypoint_fields)
        is_open = patched and not patched.endswith((b"\n", b"\r"))
        patched += (ending if is_open else b"") + text.encode() + ending
    return patched


def _lines_of(dataset: YoloDataset, file: Entry, change: BoxChange) -> list[tuple[int, Floats]]:
    """Return the index and the numbers of each line of an object. Repeated lines are one object."""
    gt, rows = dataset.load(GT_BOXES), read_label_rows([(file.parent, [file.name])])
    shapes, _ = shapes_in(rows, has_keypoints=bool(dataset.keypoint_fields))
    boxes = in_pixels(shapes.extents(), dataset.sizes[[change.image]]).grown(-1)
    is_same = (np.column_stack(boxes) == gt.boxes.corners(change.row)).all(axis=1)
    return [
        (int(rows.line[row]) - 1, rows.values[rows.start[row] :][1 : rows.width[row]])
        for row in np.flatnonzero(is_same & (rows.field(0) == gt.label[change.row]))
    ]
