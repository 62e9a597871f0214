"""Identity switches and fragmentations: a halo around the box, and a label with the ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.palette import INK, rgba
from ilsvrc_core.drawing.scene import Layer, Mark
from ilsvrc_core.drawing.shapes import Rectangle, Shape, Stroke
from ilsvrc_core.drawing.view import View

_MOST_DRAWN = 12
"""More would hide the frame. Switches come first, and the others still have their colour."""


@dataclass(frozen=True)
class EventLayer(Layer):
    """Makes the marks that stand for an event stand out, even in a crowd."""

    marks: Sequence[Mark]

    def shapes(self, view: View) -> Iterator[Shape | Label]:
        options = view.options
        chosen = options.focus or options.highlighted_ids
        switched = {e.event.gt_track for e in self.marks if e.event and e.event.is_switch}

        def is_drawn(mark: Mark) -> bool:
            # One label is enough for a match that is both.
            is_second = mark.is_gt and mark.track in switched and mark.mark_id not in options.focus
            is_faded = chosen and chosen.isdisjoint((mark.mark_id, mark.partner))
            return options.shows(mark.is_gt) and not is_second and not is_faded

        own = (e for e in self.marks if e.event and e.event.is_shown_on(e) and is_drawn(e))
        for mark in sorted(own, key=lambda each: each.is_gt)[:_MOST_DRAWN]:
            assert mark.event and mark.box
            area, colour = view.transform.box(mark.box), mark.tone.value
            yield Rectangle(area.grown(4), Stroke(rgba(colour, 110), 6))
            if options.labels:
                yield Label(mark.event.title, rgba(colour), INK, area.grown(6), mark.is_gt, True)
