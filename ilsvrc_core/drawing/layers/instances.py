"""Instance masks, filled and outlined by outcome. A pair in focus shows where its pixels differ."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.layers.boxes import (
    mark_labels,
    marks_on_tile,
    outline_strokes,
    stressed_marks,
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
"""The colours of the pixels that only the prediction has, and that only the truth has."""

_FILL = {True: 70, False: 55}
_STRONG_FILL = 165


class Instance(NamedTuple):
    """One decoded mask, cut down to its tight box."""

    mark: Mark
    left: int
    top: int
    pixels: Flags
    outlines: list[Floats]

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and columns in the whole image."""
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)


@dataclass(frozen=True, eq=False)
class InstanceLayer(Layer):
    """The masks of one image, the largest first, so that none hides a smaller one."""

    instances: Sequence[Instance]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, marks: Sequence[Mark], mask_of: Callable[[Mark], Flags]) -> "InstanceLayer":
        """Decode the marks' masks. It is done with the scene, so that no repaint has to."""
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
        """The `mark_id` of the smallest shown mask that has this pixel, or NONE."""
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
        stressed = stressed_marks(boxes, options)
        if options.is_tile:
            stressed = marks_on_tile([each.mark for each in shown], stressed, options)
            shown = [each for each in shown if each.mark.mark_id in stressed]
        chosen = next((e for e in shown if e.mark.mark_id == options.selected), None)
        partner = chosen and next((e for e in shown if e.mark.mark_id == chosen.mark.partner), None)
        if chosen and partner and partner.mark.tone is not Tone.IGNORED:
            gt, predicted = (chosen, partner) if chosen.mark.is_gt else (partner, chosen)
            key = self, gt.mark.mark_id, predicted.mark.mark_id
            yield Raster(transform.target, partial(self._difference, gt, predicted), key)
            yield _key_to_difference(view, gt, predicted, self._both(gt, predicted))
        else:
            filled = [each for each in shown if each.mark.mark_id in stressed]
            fill_key = self, *(each.mark.mark_id for each in filled)
            yield Raster(transform.target, partial(self._filled, filled), fill_key)
        for instance in sorted(shown, key=lambda each: each.mark.mark_id in stressed):
            is_stressed = instance.mark.mark_id in stressed
            if is_stressed or instance.mark.is_gt:
                strokes = outline_strokes(instance.mark, options, is_stressed, len(shown))
                for outline in instance.outlines:
                    points = transform.points(outline)
                    yield from (Polyline(points, stroke) for stroke in strokes)
        yield from mark_labels(boxes, stressed, options)

    def _filled(self, instances: Sequence[Instance]) -> IndexedPixels:
        indices, fills = np.zeros(self.shape, np.uint8), [(Tone.IGNORED, True)]
        # The truth lies on top, so that a missed object shows through false masks.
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

    def _both(self, gt: Instance, predicted: Instance) -> Array:
        """Each pixel: 1 in the truth alone, 2 in the prediction alone, and 3 in both."""
        indices = np.zeros(self.shape, np.uint8)
        indices[gt.window] += gt.pixels
        indices[predicted.window] += predicted.pixels * np.uint8(2)
        return indices

    def _difference(self, gt: Instance, predicted: Instance) -> IndexedPixels:
        differing = [rgba(tone.value, _STRONG_FILL) for tone in (MISSING, EXTRA)]
        shared = rgba(Tone.CORRECT.value, _FILL[True])
        return IndexedPixels(self._both(gt, predicted), [CLEAR, *differing, shared])


def _key_to_difference(view: View, gt: Instance, predicted: Instance, both: Array) -> TextPanel:
    shared = np.count_nonzero(both[gt.window] == 3)
    missing, extra = (np.count_nonzero(each.pixels) - shared for each in (gt, predicted))
    rows = (
        (shared, "shared", Tone.CORRECT),
        (extra, "extra", EXTRA),
        (missing, "missing", MISSING),
    )
    return corner_card(view, [(f"{n:,} px {what}", rgba(tone.value)) for n, what, tone in rows])
