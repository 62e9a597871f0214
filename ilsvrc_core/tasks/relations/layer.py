"""Relations drawn over a frame: an arrow from the subject to the object."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.labels import Label, centred_anchor
from ilsvrc_core.drawing.palette import INK, SHADE, WHITE, Colour, Tone, rgba
from ilsvrc_core.drawing.scene import Layer, Mark
from ilsvrc_core.drawing.shapes import Disc, Polyline, Rect, Rectangle, Shape, Stroke
from ilsvrc_core.drawing.view import View
from ilsvrc_core.support.arrays import NONE
from ilsvrc_core.support.wording import when

_EDGE: Colour = 0, 0, 0, 130
_MAX_PAIRS = 4
_CONFIDENT_PREDICTIONS = 3
_ARROW_HEAD, _SIDESTEP = 11, 9
_UNPLACED = Rect(0, 0, 0, 0)
"""The anchor of an arrow's label, until `_arrow` moves the label onto the arrow."""


class Relation(NamedTuple):
    """A relation as drawn in one frame: its mark, its triplet and its two boxes."""

    mark: Mark
    words: tuple[str, str, str]
    subject: Corners | None
    object: Corners | None


@dataclass(frozen=True)
class RelationLayer(Layer):
    """Draws a frame's relations. Only the hovered or selected one is drawn in full.

    Dozens of relations share a few objects, so the overview draws each object once. With few
    subject-object pairs, each pair has an arrow that counts its relations. With many pairs, the
    count is in each subject's label.
    """

    links: Sequence[Relation]
    objects: Sequence[tuple[str, Corners]]
    """The name and box of each ground-truth object in the frame."""

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        options, by_id = view.options, {each.mark.mark_id: each for each in self.links}
        focus = by_id.get(options.hovered) or by_id.get(options.selected)
        if focus is None:
            overview = self._overview(view)
            yield from overview if options.labels else _without_labels(overview)
            return
        partner = by_id.get(focus.mark.partner)
        if partner and options.shows(partner.mark.is_gt):
            # The partner is named in the mark's reason. Its labels would hide the focused ones.
            yield from _without_labels(_relation_shapes(view, partner, is_focus=False))
        yield from _relation_shapes(view, focus, is_focus=True)

    def _overview(self, view: View) -> Iterator[Shape | Label]:
        options, transform = view.options, view.transform
        links = [each for each in self.links if options.label in (NONE, each.mark.label)]
        if options.predictions:
            for link in [e for e in links if not e.mark.is_gt][:_CONFIDENT_PREDICTIONS]:
                for box in filter(None, (link.subject, link.object)):
                    yield Rectangle(
                        transform.box(box), Stroke(rgba(link.mark.tone.value), 1.5, True)
                    )
        if not options.gt:
            return
        gt_links = [each for each in links if each.mark.is_gt]
        pairs = defaultdict(list)
        for link in gt_links:
            if link.subject and link.object:
                pairs[link.subject, link.object].append(link)
        is_crowded = len(pairs) > _MAX_PAIRS
        for name, box in self.objects:
            relations = [each for each in gt_links if is_crowded and each.subject == box]
            count, colour = _matched_count(relations) if relations else ("", WHITE)
            area, text = transform.box(box), name + when(relations, f": {count}")
            yield from (Rectangle(area, each) for each in Stroke(colour).edged(_EDGE))
            yield Label(text, colour, INK, area)
        for (subject, object_), relations in when(not is_crowded, list(pairs.items())):
            count, colour = _matched_count(relations)
            text = relations[0].words[1] if len(relations) == 1 else f"{count} found"
            yield from _arrow(
                view, subject, object_, Stroke(colour), Label(text, SHADE, colour, _UNPLACED)
            )


def _without_labels(shapes: Iterator[Shape | Label]) -> Iterator[Shape]:
    return (each for each in shapes if not isinstance(each, Label))


def _matched_count(gt_links: Sequence[Relation]) -> tuple[str, Colour]:
    """Count the matched relations, as in "3 of 9". The colour shows whether all are matched."""
    found = sum(each.mark.tone is Tone.CORRECT for each in gt_links)
    tone = Tone.CORRECT if found == len(gt_links) else Tone.MISSED
    return f"{found} of {len(gt_links)}", rgba(tone.value)


def _relation_shapes(view: View, link: Relation, *, is_focus: bool) -> Iterator[Shape | Label]:
    """Yield a relation's two labelled boxes, and an arrow labelled with its predicate."""
    mark, (subject, predicate, object_) = link.mark, link.words
    colour = rgba(mark.tone.value)
    stroke = Stroke(colour, 3 if is_focus else 2, not mark.is_gt)
    fill, ink = (colour, INK) if mark.is_gt else (SHADE, colour)
    for name, box in ((subject, link.subject), (object_, link.object)):
        if box:
            area = view.transform.box(box)
            yield from (Rectangle(area, each) for each in stroke.edged(_EDGE))
            yield Label(name[:48], fill, ink, area, box is link.object, is_required=True)
    if link.subject and link.object:
        text = f"{predicate[:40]} {mark.confidence_text}".rstrip()
        label = Label(text, fill, ink, _UNPLACED, mark.is_gt, is_required=True)
        yield from _arrow(view, link.subject, link.object, stroke, label)


def _arrow(
    view: View, subject: Corners, object_: Corners, stroke: Stroke, label: Label
) -> Iterator[Shape | Label]:
    """Yield a labelled arrow, shifted to its right so that the reverse arrow runs beside it."""
    start, end = (
        complex(*view.transform.point((a + c) / 2, (b + d) / 2))
        for a, b, c, d in (subject, object_)
    )
    along = (end - start) / abs(end - start) if end != start else 1
    start, end = (each + along * 1j * _SIDESTEP for each in (start, end))
    head = [end - _ARROW_HEAD * along * (1 + 0.45j), end, end - _ARROW_HEAD * along * (1 - 0.45j)]
    for points, style in (([start, end], stroke), (head, stroke._replace(is_dashed=False))):
        line = [(each.real, each.imag) for each in points]
        yield from (Polyline(line, each) for each in style.edged(_EDGE))
    yield Disc((start.real, start.imag), 3.5, Stroke(INK, 1), stroke.colour)
    at = start + (end - start) * 0.4
    yield label._replace(anchor=centred_anchor(view, label.text, at.real, at.imag))
