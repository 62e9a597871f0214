"""Instance masks in COCO's compressed run lengths. pycocotools defines their pixels.

A mask's pixels are counted down its columns, in runs that begin with background. Each run is a
number in groups of five bits, one character each, and from the fourth on it is written as its
difference from the run two before.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.progress import report

Rle = dict[str, Any]
"""One mask as pycocotools takes it: `size` is height and width, and `counts` the characters."""

DAMAGED = -1
"""The area of a mask whose runs are no runs, or do not fill its size."""

_FIRST_CHARACTER, _CONTINUES, _LONGEST_NUMBER = 48, 32, 7
_SIGNED = bytes(code % 16 + 240 * (code >= 16) for code in range(256))
# pycocotools draws an outline step by step, so a wild point would exhaust memory.
_FARTHEST_POINT = 100_000


@dataclass(frozen=True, eq=False)
class RunLengths:
    """Many masks. The arrays are (masks,), but for `text`, which they all share."""

    text: Array
    """uint8."""
    start: Ints
    end: Ints
    height: Ints
    width: Ints
    area: Ints
    """In pixels, or DAMAGED. pycocotools must never see a damaged mask: it would crash."""

    def __len__(self) -> int:
        return len(self.start)

    @classmethod
    def of_text(cls, text: Array, bounds: Ints, height: Ints, width: Ints) -> "RunLengths":
        """From the masks' characters, end to end. `bounds` is (masks + 1,), and starts at 0."""
        area = _areas(text, bounds, height.astype(np.int64) * width)
        area[(height <= 0) | (width <= 0)] = DAMAGED
        return cls(text, bounds[:-1], bounds[1:], height, width, area)

    @classmethod
    def of(cls, masks: Iterable[Rle]) -> "RunLengths":
        """From masks whose `counts` are bytes."""
        masks = list(masks)
        text = np.frombuffer(b"".join(each["counts"] for each in masks), np.uint8)
        bounds = np.cumsum([0, *(len(each["counts"]) for each in masks)])
        sizes = np.array([each["size"] for each in masks], np.int32).reshape(-1, 2)
        return cls.of_text(text, bounds, sizes[:, 0], sizes[:, 1])

    def take(self, which: Any) -> "RunLengths":
        """The masks that any NumPy index selects."""
        columns = self.start, self.end, self.height, self.width, self.area
        return RunLengths(self.text, *(column[which] for column in columns))

    def replaced(self, rows: Ints, masks: "RunLengths") -> "RunLengths":
        """The same with other masks in these rows."""

        def merged(ours: Ints, theirs: Ints) -> Ints:
            column = ours.copy()
            column[rows] = theirs
            return column

        return RunLengths(
            np.append(self.text, masks.text),
            merged(self.start, masks.start + len(self.text)),
            merged(self.end, masks.end + len(self.text)),
            merged(self.height, masks.height),
            merged(self.width, masks.width),
            merged(self.area, masks.area),
        )

    def rles(self, rows: Any = slice(None)) -> list[Rle]:
        """Those of these rows, for pycocotools."""
        text, columns = self.text.data, (self.start, self.end, self.height, self.width)
        return [
            {"size": (height, width), "counts": bytes(text[start:end])}
            for start, end, height, width in zip(*(e[rows].tolist() for e in columns), strict=True)
        ]

    def pixels(self, row: int) -> Flags:
        """(height, width): one mask, decoded."""
        # pycocotools' own decoder makes NumPy 2 warn, and a library must not silence that.
        values, _, _ = _numbers(
            self.text[self.start[row] : self.end[row]],
            np.array([0, self.end[row] - self.start[row]]),
        )
        for chain in (values[1::2], values[2::2]):
            np.cumsum(chain, out=chain)
        flags = np.repeat(np.arange(len(values)) % 2 == 1, values)
        return flags.reshape(self.width[row], self.height[row]).T

    def tight_boxes(self) -> Floats:
        """(masks, 4): x, y, width and height. They are 0 for an empty or damaged mask."""
        boxes, sound = np.zeros((len(self), 4)), np.flatnonzero(self.area > 0)
        for start in range(0, len(sound), 5000):
            report("Measuring masks", start / len(sound))
            rows = sound[start : start + 5000]
            boxes[rows] = coco_mask.toBbox(self.rles(rows))
        return boxes


NO_MASK: Rle = {"size": (0, 0), "counts": b""}
"""Stands for a mask that is lacking or cannot be read. It counts as damaged."""


def encoded(pixels: Array) -> Rle:
    """A (height, width) array of flags as run lengths."""
    return coco_mask.encode(np.asfortranarray(pixels, np.uint8))


def rectangle(x: float, y: float, width: float, height: float) -> list[list[float]]:
    """A box as the polygon that pycocotools scores in place of a mask."""
    left, top, right, bottom = np.clip([x, y, x + width, y + height], -1, _FARTHEST_POINT).tolist()
    return [[left, top, left, bottom, right, bottom, right, top]]


def as_rle(segmentation: Any, height: int = 0, width: int = 0) -> Rle:
    """Any of COCO's three forms, or NO_MASK if it is none. Only polygons need the image's size."""
    try:
        if isinstance(segmentation, Mapping):
            (height, width), counts = map(int, segmentation["size"]), segmentation["counts"]
        if min(height, width) <= 0 or height * width > limits.PIXELS.most:
            return NO_MASK
        if not isinstance(segmentation, Mapping):
            return _of_polygons(segmentation, height, width)
        if isinstance(counts, str | bytes):
            text = counts.encode() if isinstance(counts, str) else counts
            return {"size": (height, width), "counts": text}
        runs = np.array(counts, np.int64)
        if runs.ndim != 1 or runs.min() < 0 or runs.max() > height * width:
            return NO_MASK
        return coco_mask.frPyObjects({"size": (height, width), "counts": runs}, height, width)
    except (KeyError, TypeError, ValueError, OverflowError):
        return NO_MASK


def _of_polygons(polygons: Any, height: int, width: int) -> Rle:
    # With under three points, pycocotools would take the numbers for a box, or stop.
    outlines = [np.array(each, np.float64) for each in polygons if len(each) >= 6]
    if not all(each.ndim == 1 and np.abs(each).max() <= _FARTHEST_POINT for each in outlines):
        return NO_MASK
    if not outlines:
        return (
            as_rle({"size": (height, width), "counts": [height * width]}) if polygons else NO_MASK
        )
    parts = coco_mask.frPyObjects(outlines, height, width)
    return parts[0] if len(parts) == 1 else coco_mask.merge(parts)


def _areas(text: Array, bounds: Ints, pixel_counts: Ints) -> Ints:
    """(masks,): each one's pixels, or DAMAGED. pycocotools itself checks nothing."""
    area = np.full(len(pixel_counts), DAMAGED, np.int32)
    filled = np.flatnonzero(np.diff(bounds))
    # Blocks that fit the CPU's cache are several times faster.
    for rows in np.split(filled, np.flatnonzero(np.diff(bounds[filled] >> 18)) + 1):
        if len(rows):
            own = np.append(bounds[rows], bounds[rows[-1] + 1])
            values, first, is_sound = _numbers(text[own[0] : own[-1]], own - own[0])
            background, foreground = _run_totals(values, first)
            is_sound &= background + foreground == pixel_counts[rows]
            is_sound &= pixel_counts[rows] <= limits.PIXELS.most
            area[rows[is_sound]] = foreground[is_sound]
    return area


def _numbers(text: Array, bounds: Ints) -> tuple[Ints, Ints, Flags]:
    """The written numbers, the bounds of each mask's among them, and whose characters are sound.

    The numbers have 32 bits and wrap around, as pycocotools' runs do.
    """
    code = text - np.uint8(_FIRST_CHARACTER)
    is_last = code < _CONTINUES
    is_sound = is_last[bounds[1:] - 1] & (np.maximum.reduceat(code, bounds[:-1]) < 2 * _CONTINUES)
    # So that damage cannot run on into the next mask.
    is_last[bounds[1:] - 1] = True
    code[bounds[1:] - 1] &= _CONTINUES - 1
    # The last group has the highest bits, with the sign. NumPy would pick them out more slowly.
    last_groups = code.tobytes().translate(_SIGNED, bytes(range(_CONTINUES, 256)))
    values = np.frombuffer(last_groups, np.int8).astype(np.int32)
    earlier = np.flatnonzero(~is_last)
    first = bounds - np.searchsorted(earlier, bounds)
    number = earlier - np.arange(len(earlier))
    # From the group before each number's last, back to its first.
    going_on = np.flatnonzero(is_last.take(earlier + 1))
    earlier, number = earlier.take(going_on), number.take(going_on)
    for _ in range(_LONGEST_NUMBER - 1):
        if not len(number):
            break
        values[number] = values.take(number) * 32 + (code.take(earlier) & 31)
        going_on = np.flatnonzero(~is_last.take(earlier - 1))
        earlier, number = earlier.take(going_on) - 1, number.take(going_on)
    is_sound[np.searchsorted(bounds, earlier, "right") - 1] = False
    return values, first, is_sound


def _run_totals(values: Ints, first: Ints) -> tuple[Ints, Ints]:
    """(masks,) each: the pixels of background and of foreground. A negative run counts as huge."""
    leading = values[first[:-1]].view(np.uint32)
    values[first[:-1]] = 0
    totals = np.zeros((2, len(leading)), np.int64)
    # Every other number continues a sum of differences, which starts afresh with each mask.
    for parity, total in enumerate(totals):
        bounds, runs = (first - parity + 1) // 2, values[parity::2].copy()
        filled = np.flatnonzero(np.diff(bounds))
        starts = bounds[filled]
        runs[starts[1:]] -= np.add.reduceat(runs, starts, dtype=np.int32)[:-1]
        np.cumsum(runs, out=runs)
        total[filled] = np.add.reduceat(runs.view(np.uint32), starts, dtype=np.int64)
    starts_odd = first[:-1] % 2 == 1
    background, foreground = np.where(starts_odd, totals[::-1], totals)
    return leading + background, foreground
