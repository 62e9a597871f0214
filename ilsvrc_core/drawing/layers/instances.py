"""Instance masks coloured by outcome. A selected one is compared with its closest mask."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.layers.boxes import (
    highlighted_marks,
    mark_labels,
    marks_on_tile,
    outline_strokes,
)
from ilsvrc_core.drawing.layers.ranking import corner_card
from ilsvrc_core.drawing.layers.regions import CLEAR, outlines_of, stripes
from ilsvrc_core.drawing.palette import Tone, rgba
from ilsvrc_core.drawing.scene import Layer, Mark
from ilsvrc_core.drawing.shapes import IndexedPixels, Polyline, Raster, Shape, TextPanel
from ilsvrc_core.drawing.view import View, ViewOptions
from ilsvrc_core.support.arrays import NONE, Array, Flags, Floats
from ilsvrc_core.support.progress import report_again
from ilsvrc_core.support.wording import when

EXTRA, MISSING = Tone.WRONG, Tone.MISSED
"""The colours of pixels that are only in the prediction, and only in the ground truth."""

_FILL = {True: 70, False: 55}
_STRONG_FILL = 165


class Instance(NamedTuple):
    """One decoded instance mask, cropped to its bounding box."""

    mark: Mark
    left: int
    top: int
    pixels: Flags
    outlines: list[Floats]

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of the whole image that the cropped mask covers."""
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


@dataclass(frozen=True, eq=False)
class InstanceLayer(Layer):
    """Draws the instance masks of one image, largest first, so that none hides a smaller one."""

    instances: Sequence[Instance]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, marks: Sequence[Mark], mask_of: Callable[[Mark], Flags]) -> "InstanceLayer":
        """Build the layer, decoding every mark's mask once so that repaints need not decode."""
        instances, shape = [], (1, 1)
        for mark in marks:
            report_again()
            whole = mask_of(mark)
            rows, columns = (np.flatnonzero(whole.any(axis=axis)) for axis in (1, 0))
            if len(rows):
                top, left, shape = int(rows[0]), int(columns[0]), whole.shape
                pixels = whole[top : rows[-1] + 1, left : columns[-1] + 1].copy()
                tight = replace(mark, box=(left, top, int(columns[-1]), int(rows[-1])))
                outlines = [each + np.array([left, top]) for each in outlines_of(pixels)]
                instances.append(Instance(tight, left, top, pixels, outlines))
        return cls(sorted(instances, key=lambda each: -np.count_nonzero(each.pixels)), shape)

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """Return the `mark_id` of the smallest shown mask that contains a point, or NONE."""
        for mark, left, top, pixels, _ in reversed(self.instances):
            row, column = math.floor(y) - top, math.floor(x) - left
            is_inside = 0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1]
            if is_inside and options.shows(mark.is_gt) and pixels[row, column]:
                return mark.mark_id
        return NONE

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        options, transform = view.options, view.transform
        shown = [each for each in self.instances if options.shows(each.mark.is_gt)]
        boxes = [(e.mark, transform.box(e.mark.box)) for e in shown if e.mark.box]
        highlighted = highlighted_marks(boxes, options)
        if options.is_tile:
            highlighted = marks_on_tile([each.mark for each in shown], highlighted, options)
            shown = [each for each in shown if each.mark.mark_id in highlighted]
        chosen = next((e for e in shown if e.mark.mark_id == options.selected), None)
        partner = chosen and next((e for e in shown if e.mark.mark_id == chosen.mark.partner), None)
        if chosen and partner and partner.mark.tone is not Tone.IGNORED:
            gt, predicted = (chosen, partner) if chosen.mark.is_gt else (partner, chosen)
            key = self, gt.mark.mark_id, predicted.mark.mark_id
            yield Raster(transform.target, partial(self._difference, gt, predicted), key)
            yield _difference_legend(view, gt, predicted, self._overlap_codes(gt, predicted))
        else:
            filled = [each for each in shown if each.mark.mark_id in highlighted]
            fill_key = self, *(each.mark.mark_id for each in filled)
            yield Raster(transform.target, partial(self._filled, filled), fill_key)
        for instance in sorted(shown, key=lambda each: each.mark.mark_id in highlighted):
            is_highlighted = instance.mark.mark_id in highlighted
            if is_highlighted or instance.mark.is_gt:
                strokes = outline_strokes(instance.mark, options, is_highlighted, len(shown))
                for outline in instance.outlines:
                    points = transform.points(outline)
                    yield from (Polyline(points, stroke) for stroke in strokes)
        yield from mark_labels(boxes, highlighted, options)

    def _filled(self, instances: Sequence[Instance]) -> IndexedPixels:
        indices, fills = np.zeros(self.shape, np.uint8), [(Tone.IGNORED, True)]
        # The ground truth is drawn on top, so that false positives do not hide a missed object.
        for each in sorted(
            instances, key=lambda e: (e.mark.tone is not Tone.IGNORED, e.mark.is_gt)
        ):
            fill = each.mark.tone, each.mark.is_gt
            fills += when(fill not in fills, [fill])
            is_crowd = fill == (Tone.IGNORED, True)
            pixels = each.pixels & stripes(self.shape)[each.window] if is_crowd else each.pixels
            indices[each.window][pixels] = fills.index(fill) + 1
        colours = [rgba(tone.value, _FILL[is_gt]) for tone, is_gt in fills]
        return IndexedPixels(indices, [CLEAR, rgba(Tone.IGNORED.value, _STRONG_FILL), *colours[1:]])

    def _overlap_codes(self, gt: Instance, predicted: Instance) -> Array:
        """Return (height, width) codes: 1 for ground truth only, 2 for prediction only, 3 both."""
        indices = np.zeros(self.shape, np.uint8)
        indices[gt.window] += gt.pixels
        indices[predicted.window] += predicted.pixels * np.uint8(2)
        return indices

    def _difference(self, gt: Instance, predicted: Instance) -> IndexedPixels:
        differing = [rgba(tone.value, _STRONG_FILL) for tone in (MISSING, EXTRA)]
        shared = rgba(Tone.CORRECT.value, _FILL[True])
        return IndexedPixels(self._overlap_codes(gt, predicted), [CLEAR, *differing, shared])


def _difference_legend(view: View, gt: Instance, predicted: Instance, codes: Array) -> TextPanel:
    shared = np.count_nonzero(codes[gt.window] == 3)
    missing, extra = (np.count_nonzero(each.pixels) - shared for each in (gt, predicted))
    rows = (
        (shared, "shared", Tone.CORRECT),
        (extra, "extra", EXTRA),
        (missing, "missing", MISSING),
    )
    return corner_card(view, [(f"{n:,} px {what}", rgba(tone.value)) for n, what, tone in rows])
