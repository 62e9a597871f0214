"""Boxes coloured by outcome: solid for the ground truth, dashed for predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest

from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.palette import INK, SHADE, Colour, Tone, faded, rgba, track_colour
from ilsvrc_core.drawing.scene import Layer, Mark
from ilsvrc_core.drawing.shapes import Rect, Rectangle, Shape, Stroke
from ilsvrc_core.drawing.view import View, ViewOptions
from ilsvrc_core.support.arrays import NONE

# With more boxes than this, predictions other than the most confident get thin, plain lines.
_CROWD = 40
_MOST_BOLD = 12
_FEW_LABELS, _MOST_LABELS = 6, 12
_MOST_ON_TILE = 8
_EXPORT_CROWD = 16
_MOST_EXPORT_LABELS = 8
_EDGE: Colour = 0, 0, 0, 110

_Placed = list[tuple[Mark, Rect]]


@dataclass(frozen=True)
class BoxLayer(Layer):
    """Draws the box of each mark that has one, labelled with the mark's caption."""

    marks: Sequence[Mark]

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """Return the `mark_id` of the smallest shown box that contains a point, or NONE."""
        around = []
        for mark in self.marks:
            if mark.box and options.shows(mark.is_gt):
                xmin, ymin, xmax, ymax = mark.box
                (left, right), (top, bottom) = sorted((xmin, xmax + 1)), sorted((ymin, ymax + 1))
                if left <= x <= right and top <= y <= bottom:
                    around.append(((right - left) * (bottom - top), mark.mark_id))
        return min(around, default=(0, NONE))[1]

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        options, transform = view.options, view.transform
        boxes = [
            (mark, transform.box(mark.box))
            for mark in self.marks
            if mark.box and options.shows(mark.is_gt)
        ]
        highlighted = highlighted_marks(boxes, options)
        if options.is_export:
            boxes = _for_export(boxes, highlighted, transform.visible)
        if options.is_tile:
            on_tile = marks_on_tile([mark for mark, _ in boxes], highlighted, options)
            boxes = [each for each in boxes if each[0].mark_id in on_tile]
            highlighted = on_tile
        bold = [mark.mark_id for mark, _ in boxes if not mark.is_gt][:_MOST_BOLD]

        # The most confident boxes are listed first. Draw them last, so that they are on top.
        for mark, area in sorted(boxes, key=lambda box: box[0].mark_id not in highlighted)[::-1]:
            crowd = 0 if mark.mark_id in bold or mark.mark_id in options.focus else len(boxes)
            if mark.mark_id in options.focus and not options.is_export:
                yield Rectangle(area, fill=rgba(mark.tone.value, 36))
            for stroke in outline_strokes(mark, options, mark.mark_id in highlighted, crowd):
                yield Rectangle(area, stroke)
        yield from mark_labels(boxes, highlighted, options)


def marks_on_tile(marks: Sequence[Mark], highlighted: set[int], options: ViewOptions) -> set[int]:
    """Return the ids of the marks to draw on a thumbnail.

    If a mark is hovered or selected, they are the `highlighted` marks, the top-1 prediction and any
    ranked label of that mark's class. Otherwise they are the highlighted ground truth and the most
    confident highlighted predictions.
    """
    if labels := {mark.label for mark in marks if mark.mark_id in options.focus}:
        ranked_labels = (e for e in marks if e.rank == 1 or (e.rank and e.label in labels))
        return highlighted | {each.mark_id for each in ranked_labels}
    candidates = [mark for mark in marks if mark.mark_id in highlighted]
    predicted = [mark.mark_id for mark in candidates if not mark.is_gt]
    return {mark.mark_id for mark in candidates if mark.is_gt} | set(predicted[:_MOST_ON_TILE])


def outline_strokes(
    mark: Mark, options: ViewOptions, is_highlighted: bool, mark_count: int
) -> tuple[Stroke, ...]:
    """Return the strokes of a mark's outline, back to front.

    `mark_count` is the number of marks that are shown. With many, the lines are thin and plain.
    """
    # An export fades nothing, so only the line width distinguishes the mark in focus.
    focus_width = 4 if options.is_export else 2 if options.is_tile else 3
    return _strokes(
        mark.tone,
        is_gt=mark.is_gt,
        focus_width=focus_width if mark.mark_id in options.focus else None,
        is_faded=not is_highlighted and not options.is_export,
        is_crowd=mark_count > _CROWD or (options.is_tile and not options.focus),
    )


def mark_labels(boxes: _Placed, highlighted: set[int], options: ViewOptions) -> Iterator[Label]:
    """Yield the caption labels of the highlighted marks, leaving some out in a crowded image."""
    has_focus = any(mark.mark_id in options.focus for mark, _ in boxes)
    if options.is_export and len(boxes) > _MOST_EXPORT_LABELS and not has_focus:
        return
    if not options.is_export or len(boxes) > _MOST_EXPORT_LABELS:
        boxes = [(mark, area) for mark, area in boxes if mark.mark_id in highlighted]
    is_crowded = len(boxes) > _FEW_LABELS and not options.is_export
    if is_crowded:
        # A matched ground-truth object needs no label, because its true positive has one.
        named = {mark.partner for mark, _ in boxes if not mark.is_gt and mark.tone is Tone.CORRECT}
        boxes = [(mark, area) for mark, area in boxes if mark.mark_id not in named]
        sides = ([e for e in boxes if e[0].is_gt == is_gt] for is_gt in (False, True))
        boxes = [each for pair in zip_longest(*sides) for each in pair if each]
    for mark, area in sorted(boxes, key=lambda box: box[0].mark_id not in highlighted)[
        :_MOST_LABELS
    ]:
        # An identity switch has a label of its own, with both ids.
        is_switch = mark.tone is Tone.SWITCH and not mark.is_gt and options.labels
        if (options.labels or mark.mark_id in options.focus) and not is_switch:
            label = _label(mark, area, options)
            yield (
                label._replace(text=f"#{mark.track}")
                if is_crowded and mark.track != NONE
                else label
            )


def highlighted_marks(boxes: _Placed, options: ViewOptions) -> set[int]:
    """Return the ids of the marks to highlight.

    They are the marks in `options.focus`, or else those in `options.highlighted_ids`, with their
    partners. If neither is shown, they are the marks of the class `options.label`, or all marks.
    """
    for chosen in (options.focus, options.highlighted_ids):
        if partners := {mark.partner for mark, _ in boxes if mark.mark_id in chosen}:
            return partners | chosen
    return {mark.mark_id for mark, _ in boxes if options.label in (NONE, mark.label)}


def _for_export(boxes: _Placed, highlighted: set[int], visible: Rect) -> _Placed:
    """Clip boxes to the image. If there are many, keep only ground truth and highlighted ones."""
    if len(boxes) > _EXPORT_CROWD:
        boxes = [(mark, area) for mark, area in boxes if mark.is_gt or mark.mark_id in highlighted]
    inside = visible.grown(-1)
    return [(mark, area.clamped(inside)) for mark, area in boxes]


@cache
def _strokes(
    tone: Tone, *, is_gt: bool, focus_width: int | None, is_faded: bool, is_crowd: bool
) -> tuple[Stroke, ...]:
    """Return the strokes of one box, back to front. Only a box in focus has a `focus_width`."""
    opacity, is_dashed = 0.4 if is_faded else 1, not is_gt
    width = focus_width or (1 if is_crowd and not is_gt else 2)
    line = Stroke(faded(rgba(tone.value), opacity), width, is_dashed, is_smooth=not is_crowd)
    return (line,) if is_crowd else line.edged(faded(_EDGE, opacity))


def _label(mark: Mark, area: Rect, options: ViewOptions) -> Label:
    if mark.track == NONE:
        colour = rgba(mark.tone.value)
    else:
        colour = rgba(track_colour(mark.track, is_gt=mark.is_gt))
    if options.is_export:
        text = f"GT: {mark.caption}" if mark.is_gt else mark.caption
        text, fill, ink = text[:80], colour, INK
    else:
        text = mark.caption[:48]
        fill, ink = (colour, INK) if mark.is_gt else (SHADE, colour)

    return Label(
        text,
        fill,
        ink,
        area,
        prefers_bottom=mark.is_gt,
        is_required=mark.mark_id in options.focus,
    )
