"""Instance masks in COCO's compressed run-length encoding (RLE), as defined by pycocotools."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pycocotools import mask as coco_mask

from ilsvrc_core.data.run_characters import Runs, decoded
from ilsvrc_core.support import limits
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints, batches_by_size
from ilsvrc_core.support.parallel import thread_map
from ilsvrc_core.support.progress import report

Rle = dict[str, Any]
"""One mask in pycocotools' format: `size` is (height, width) and `counts` is the RLE string."""

DAMAGED = -1
"""The area given to a mask whose RLE is invalid or does not add up to height * width."""

CHARACTERS_AT_ONCE = 1 << 20
"""RLE characters to decode per batch. More overflow the CPU cache, and fewer need more calls."""

# pycocotools traces an outline step by step, so a very distant point would exhaust memory.
_FARTHEST_POINT = 100_000


class _Spans(NamedTuple):
    """The foreground runs (spans) of several masks.

    Pixels are numbered in column-major order, and the numbering continues from mask to mask.
    """

    edges: Ints
    """(2 * spans,): the first pixel of each span, and the one after its last."""
    bounds: Ints
    """(masks + 1,): the index in `edges` at which each mask's spans start."""
    origin: Ints
    """(masks,): the number of each mask's first pixel."""


@dataclass(frozen=True, eq=False)
class RunLengths:
    """A collection of RLE masks. Mask i is `text[start[i]:end[i]]`. Other arrays are (masks,)."""

    text: Array
    """The concatenated RLE strings, as uint8."""
    start: Ints
    end: Ints
    height: Ints
    width: Ints
    area: Ints
    """The area in pixels, or DAMAGED. Never pass a damaged mask to pycocotools: it would crash."""
    margin_before: Ints
    margin_after: Ints
    """How many pixels at the start and at the end are surely background, in column-major order."""

    def __len__(self) -> int:
        return len(self.start)

    @classmethod
    def of_text(cls, text: Array, bounds: Ints, height: Ints, width: Ints) -> "RunLengths":
        """Build from concatenated RLE strings. `bounds` holds (masks + 1,) offsets from 0."""
        area, *margins = _measured(text, bounds, height.astype(np.int64) * width)
        area[(height <= 0) | (width <= 0)] = DAMAGED
        return cls(text, bounds[:-1], bounds[1:], height, width, area, *margins)

    @classmethod
    def of(cls, masks: Iterable[Rle]) -> "RunLengths":
        """Build from pycocotools RLE dictionaries whose `counts` are bytes."""
        masks = list(masks)
        text = np.frombuffer(b"".join(each["counts"] for each in masks), np.uint8)
        bounds = np.cumsum([0, *(len(each["counts"]) for each in masks)])
        sizes = np.array([each["size"] for each in masks], np.int32).reshape(-1, 2)
        return cls.of_text(text, bounds, sizes[:, 0], sizes[:, 1])

    def columns(self, text_before: int = 0) -> dict[str, Ints]:
        """Return the (masks,) arrays by name, as they would be after `text_before` more bytes."""
        columns = {name: each for name, each in vars(self).items() if name != "text"}
        if text_before:
            columns |= {e: columns[e].astype(np.int64) + text_before for e in ("start", "end")}
        return columns

    def take(self, which: Any) -> "RunLengths":
        """Return the masks selected by any NumPy index."""
        return RunLengths(self.text, **{name: e[which] for name, e in self.columns().items()})

    def replaced(self, rows: Ints, masks: "RunLengths") -> "RunLengths":
        """Return a copy in which the masks in `rows` are replaced by `masks`."""
        columns = {name: each.copy() for name, each in self.columns().items()}
        for name, replacement in masks.columns(len(self.text)).items():
            columns[name][rows] = replacement
        return RunLengths(np.append(self.text, masks.text), **columns)

    def rles(self, rows: Any = slice(None)) -> list[Rle]:
        """Return the masks in `rows` as pycocotools RLE dictionaries."""
        text, columns = self.text.data, (self.start, self.end, self.height, self.width)
        return [
            {"size": (height, width), "counts": bytes(text[start:end])}
            for start, end, height, width in zip(*(e[rows].tolist() for e in columns), strict=True)
        ]

    def pixels(self, row: int) -> Flags:
        """Decode one mask into a (height, width) boolean array."""
        # pycocotools' own decoder makes NumPy 2 warn, and a library must not silence that.
        lengths = self.runs(np.array([row])).lengths
        flags = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
        return flags.reshape(self.width[row], self.height[row]).T

    def runs(self, rows: Ints) -> Runs:
        """Decode the masks in `rows`, which must not be damaged."""
        text, start, end = self.text.data, self.start[rows], self.end[rows]
        joined = b"".join(map(text.__getitem__, map(slice, start.tolist(), end.tolist())))
        return decoded(np.frombuffer(joined, np.uint8), np.append(0, np.cumsum(end - start)))

    def tight_boxes(self) -> Floats:
        """Return (masks, 4) bounding boxes as x, y, w, h. An empty or damaged mask gives zeros."""
        boxes, valid = np.zeros((len(self), 4)), np.flatnonzero(self.area > 0)

        def measure(part: slice) -> None:
            report("Computing the boxes of masks", part.start / len(valid))
            rows = valid[part]
            boxes[rows] = _boxes_around(_spans(self.runs(rows)), self.height[rows])

        sizes = self.end[valid] - self.start[valid]
        list(thread_map(measure, batches_by_size(sizes, CHARACTERS_AT_ONCE)))
        return boxes


def _spans(runs: Runs) -> _Spans:
    ends = np.cumsum(runs.lengths.astype(np.int64))
    origin = np.append(0, ends[runs.bounds[1:-1] - 1])
    edges, bounds = _without(ends, runs.bounds, runs.bounds[1:][runs.ends_in_background] - 1)
    # Some encoders write runs of length zero.
    if len(empty := 2 * np.flatnonzero(edges[::2] == edges[1::2])):
        edges, bounds = _without(edges, bounds, np.union1d(empty, empty + 1))
    return _Spans(edges, bounds, origin)


def _without(edges: Ints, bounds: Ints, places: Ints) -> tuple[Ints, Ints]:
    """Delete the edges at the sorted indices `places`. Return the new edges and mask bounds."""
    return np.delete(edges, places), bounds - np.searchsorted(places, bounds)


def _boxes_around(spans: _Spans, height: Ints) -> Ints:
    """Return (masks, 4) bounding boxes as x, y, w, h. Every mask must have a span."""
    first, counts = spans.bounds[:-1] // 2, np.diff(spans.bounds) // 2
    pixel = (spans.edges[::2] - np.repeat(spans.origin, counts)).astype(np.int32)
    row = pixel % np.repeat(height, counts)
    top = np.minimum.reduceat(row, first)
    bottom = np.maximum.reduceat(row + (spans.edges[1::2] - spans.edges[::2]), first)
    # A span that runs on into the next column touches both the last row and the first.
    top, bottom = np.where(bottom > height, 0, top), np.minimum(bottom, height)
    left = pixel[first] // height
    right = (spans.edges[spans.bounds[1:] - 1] - 1 - spans.origin) // height + 1
    return np.column_stack([left, top, right - left, bottom - top])


NO_MASK: Rle = {"size": (0, 0), "counts": b""}
"""The placeholder for a missing or unreadable mask. It counts as damaged."""


def encoded(pixels: Array) -> Rle:
    """Encode a (height, width) boolean mask as compressed RLE."""
    return coco_mask.encode(np.asfortranarray(pixels, np.uint8))


def rectangle(x: float, y: float, width: float, height: float) -> list[list[float]]:
    """Convert a box to the polygon that pycocotools scores when a result has no mask."""
    left, top, right, bottom = np.clip([x, y, x + width, y + height], -1, _FARTHEST_POINT).tolist()
    return [[left, top, left, bottom, right, bottom, right, top]]


def as_rle(segmentation: Any, height: int = 0, width: int = 0) -> Rle:
    """Convert COCO polygons, uncompressed RLE or compressed RLE to compressed RLE.

    Returns NO_MASK for anything else. Only polygons need the image's `height` and `width`.
    """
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
    # With fewer than three points, pycocotools would treat the numbers as a box, or fail.
    outlines = [np.array(each, np.float64) for each in polygons if len(each) >= 6]
    if not all(each.ndim == 1 and np.abs(each).max() <= _FARTHEST_POINT for each in outlines):
        return NO_MASK
    if not outlines:
        return (
            as_rle({"size": (height, width), "counts": [height * width]}) if polygons else NO_MASK
        )
    parts = coco_mask.frPyObjects(outlines, height, width)
    return parts[0] if len(parts) == 1 else coco_mask.merge(parts)


def _measured(text: Array, bounds: Ints, pixel_counts: Ints) -> Ints:
    """Return (3, masks): the area or DAMAGED, and both margins. pycocotools validates no RLE."""
    measures = np.full((3, len(pixel_counts)), DAMAGED, np.int32)
    filled = np.flatnonzero(np.diff(bounds))
    for part in batches_by_size(np.diff(bounds)[filled], CHARACTERS_AT_ONCE):
        rows = filled[part]
        offsets = np.append(bounds[rows], bounds[rows[-1] + 1])
        runs = decoded(text[offsets[0] : offsets[-1]], offsets - offsets[0])
        background, foreground = runs.totals(runs.lengths)
        is_valid = runs.is_valid & (background + foreground == pixel_counts[rows])
        is_valid &= pixel_counts[rows] <= limits.PIXELS.most
        measures[:, rows] = np.where(is_valid, [foreground, *runs.margins()], DAMAGED)
    return measures


def masks_of_polygons(polygons: Sequence[Any], sizes: Ints) -> RunLengths:
    """Rasterise COCO polygons. `sizes` is (polygons, 2): the width and height of each image."""

    def draw(row: int) -> Rle:
        if row % 1000 == 0:
            report("Drawing masks", row / len(sizes))
        width, height = sizes[row].tolist()
        return as_rle(polygons[row], height, width)

    return RunLengths.of(map(draw, range(len(sizes))))
