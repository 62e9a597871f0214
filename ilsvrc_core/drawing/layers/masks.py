"""Segmentation masks: the ground truth, the prediction, their errors, or a wipe between the two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ilsvrc_core.drawing.labels import LABEL_HEIGHT, Label, centred_anchor, fixed_label, label_width
from ilsvrc_core.drawing.layers.regions import CLEAR, large_regions, outlines_of, stripes
from ilsvrc_core.drawing.palette import INK, SHADE, WHITE, Colour, Tone, faded, rgba
from ilsvrc_core.drawing.scene import Layer
from ilsvrc_core.drawing.shapes import Disc, IndexedPixels, Polyline, Raster, Rect, Shape, Stroke
from ilsvrc_core.drawing.view import MaskView, View
from ilsvrc_core.support.arrays import NONE, Array

NO_CLASS = 255
"""Stands for an ignored pixel in the ground truth, and for a prediction that is not a class."""

_NO_CLASS_COLOUR: Colour = 70, 74, 82, 255
_DIM_COLOUR: Colour = 15, 17, 21, 170
_WRONG: Colour = 255, 60, 20, 255
# The palette index of dimmed pixels. No class has this position.
_DIMMED = 254
_MARGIN = 8
_FAINT = 110
_MOST_NAMES = 12
_LONGEST_NAME = 24
_MOST_OUTLINE_POINTS = 5000
_SHORTEST_OUTLINE = 24


@dataclass(frozen=True, eq=False)
class MaskLayer(Layer):
    """Draws a ground-truth and a predicted mask, each (height, width) uint8, or None if absent.

    A pixel is a position in `names`, or NO_CLASS. Ignored pixels are drawn hatched.
    """

    gt: Array | None
    predicted: Array | None
    names: Sequence[str]
    colours: Array
    """(classes, 3): each class's RGB colour."""
    _outlines: dict[bool, list[Array]] = field(default_factory=dict, init=False)
    _regions: dict[MaskView, list[tuple[int, float, float]]] = field(
        default_factory=dict, init=False
    )

    def describe(self, x: int, y: int) -> str:
        """Return a text that names the ground-truth class and the predicted class of a pixel."""
        parts = []
        if self.gt is not None:
            value = int(self.gt[y, x])
            parts.append(f"Ground truth: {'ignored' if value == NO_CLASS else self.name(value)}")
        if self.predicted is not None:
            parts.append(f"Predicted: {self.name(int(self.predicted[y, x]))}")
        return "  ·  ".join(parts)

    def class_at(self, x: int, y: int, shown: MaskView) -> int:
        """The `mark_id` of the class that is shown at a pixel, or NONE."""
        values = self.gt if shown is MaskView.GT else self.predicted
        return NONE if values is None or values[y, x] == NO_CLASS else int(values[y, x])

    def name(self, value: int) -> str:
        """The name of the class that a pixel's value stands for."""
        return "no class" if value == NO_CLASS else self.names[value]

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        shown, visible = view.options.masks, view.transform.visible
        if shown is MaskView.MARKED and self.gt is None:
            shown = MaskView.PREDICTION
        if self.predicted is None and self.gt is not None:
            shown = MaskView.GT
        if shown is MaskView.WIPE:
            yield from self._wipe(view)
            return
        yield from self._rasters(view, shown)
        if not view.options.is_export and not view.options.is_tile:
            yield from self._lines_and_names(view, shown)
            left, top = visible.left + _MARGIN, visible.top + _MARGIN
            yield fixed_label(view, left, top, shown.value, SHADE, WHITE)

    def _lines_and_names(self, view: View, shown: MaskView) -> Iterator[Shape | Label]:
        is_gt, options = shown is MaskView.GT, view.options
        values = self.gt if is_gt else self.predicted
        if values is None:
            return
        if options.outlines and shown is not MaskView.ERRORS:
            if is_gt not in self._outlines:
                self._outlines[is_gt] = _borders(values)
            for outline in self._outlines[is_gt]:
                yield Polyline(view.transform.points(outline), Stroke(faded(WHITE, 0.8), 1))
        if not options.labels:
            return
        if shown not in self._regions:
            # Views that show errors split regions by (predicted, ground-truth) class pair.
            other = self.gt if shown in (MaskView.MARKED, MaskView.ERRORS) else None
            pairs = values.astype(np.uint16) << 8 | (values if other is None else other)
            self._regions[shown] = large_regions(pairs)
        for pair, x, y in self._regions[shown][:_MOST_NAMES]:
            value, gt_value = divmod(pair, 256)
            is_wrong = value != gt_value
            is_dimmed = options.isolated not in (NONE, value, gt_value)
            is_shown = is_wrong or shown is not MaskView.ERRORS
            if gt_value != NO_CLASS and not is_dimmed and is_shown:
                text = self.name(value)[:_LONGEST_NAME]
                if is_wrong:
                    text = f"{self.name(gt_value)[:_LONGEST_NAME]}, predicted as {text}"
                fill, ink = (rgba(Tone.WRONG.value), INK) if is_wrong else (SHADE, WHITE)
                across, down = view.transform.point(x, y)
                anchor = centred_anchor(view, text, across, down + LABEL_HEIGHT / 2)
                yield Label(text, fill, ink, anchor)

    def _wipe(self, view: View) -> Iterator[Shape]:
        visible = view.transform.visible
        split = visible.left + visible.width * view.options.wipe
        yield from self._rasters(view, MaskView.GT, visible._replace(right=split))
        yield from self._rasters(view, MaskView.PREDICTION, visible._replace(left=split))
        image_area = view.transform.target.clamped(visible)
        yield Polyline([(split, image_area.top), (split, image_area.bottom)], Stroke(WHITE))
        yield Disc((split, visible.top + visible.height / 2), 8, Stroke(INK, 1.5), WHITE)
        for title, left in (
            (MaskView.GT.value, split - _MARGIN - label_width(view, MaskView.GT.value)),
            (MaskView.PREDICTION.value, split + _MARGIN),
        ):
            yield fixed_label(view, left, visible.top + _MARGIN, title, SHADE, WHITE)

    def _rasters(self, view: View, shown: MaskView, clip: Rect | None = None) -> Iterator[Raster]:
        values = self.gt if shown is MaskView.GT else self.predicted
        if values is None:
            return
        options, area = view.options, view.transform.target
        errors_against = self.gt if shown is MaskView.ERRORS else None
        colours = partial(_coloured, values, errors_against, options.isolated, self.colours)
        if shown is MaskView.MARKED and self.gt is not None:
            colours = partial(_marked, values, self.gt, options.isolated, self.colours)
        yield Raster(area, colours, (self, shown, options.isolated), options.opacity, clip)
        if self.gt is not None:
            yield Raster(area, partial(_hatched, self.gt), (self, "ignored"), clip=clip)


def _palette(colours: Array, alpha: int, no_class: Colour) -> list[Colour]:
    classes = [(red, green, blue, alpha) for red, green, blue in colours.tolist()]
    return [*classes, *[CLEAR] * (_DIMMED - len(classes)), _DIM_COLOUR, no_class]


def _coloured(values: Array, gt: Array | None, isolated: int, colours: Array) -> IndexedPixels:
    """Colour each pixel by its class, and dim all but the `isolated` class, if there is one.

    If `gt` is given, only wrong pixels stay undimmed: all of them, or those whose predicted or
    ground-truth class is the isolated one.
    """
    is_dimmed = np.zeros(values.shape, bool) if isolated == NONE else values != isolated
    if gt is not None:
        is_dimmed &= gt != isolated
        is_dimmed |= (values == gt) | (gt == NO_CLASS)
    indices = np.where(is_dimmed, np.uint8(_DIMMED), values)
    return IndexedPixels(indices, _palette(colours, 255, _NO_CLASS_COLOUR))


def _marked(values: Array, gt: Array, isolated: int, colours: Array) -> IndexedPixels:
    """Colour correct pixels faintly by class, and all wrong pixels in the error colour."""
    # No correct pixel is NO_CLASS, so that index can stand for wrong pixels.
    is_ignored = gt == NO_CLASS
    indices = np.where((values == gt) | is_ignored, values, np.uint8(NO_CLASS))
    indices[is_ignored & (values == NO_CLASS)] = _DIMMED
    if isolated != NONE:
        indices[(values != isolated) & (gt != isolated)] = _DIMMED
    return IndexedPixels(indices, _palette(colours, _FAINT, _WRONG))


def _hatched(gt: Array) -> IndexedPixels:
    """Diagonal stripes over the ignored pixels."""
    indices = (gt == NO_CLASS) * (np.uint8(1) + stripes(gt.shape))
    return IndexedPixels(indices, [CLEAR, (40, 43, 50, 200), (150, 155, 165, 220)])


def _borders(values: Array) -> list[Array]:
    """Return the class outlines, longest first, up to a point count that is fast to draw."""
    present = np.flatnonzero(np.bincount(values[::4, ::4].ravel()))
    lines = [line for each in present for line in outlines_of(values == each, _SHORTEST_OUTLINE)]
    lines.sort(key=lambda line: -np.ptp(line, axis=0).sum())
    return lines[: np.searchsorted(np.cumsum(list(map(len, lines))), _MOST_OUTLINE_POINTS) + 1]
