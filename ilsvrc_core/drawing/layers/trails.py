"""Trails: the paths that tracks took up to the current frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.drawing.palette import INK, rgba, track_colour
from ilsvrc_core.drawing.scene import Layer
from ilsvrc_core.drawing.shapes import Disc, Point, Polyline, Shape, Stroke
from ilsvrc_core.drawing.view import View
from ilsvrc_core.support.wording import when


@dataclass(frozen=True)
class Trail:
    """The centres of one track's latest boxes, oldest first, in the scene's coordinates."""

    track: int
    is_gt: bool
    points: Sequence[Point]


@dataclass(frozen=True)
class TrailLayer(Layer):
    """Draws each trail as a line in its track's colour, ending in a dot."""

    trails: Sequence[Trail]

    def shapes(self, view: View) -> Iterator[Shape]:
        for trail in when(not view.options.is_tile, list(self.trails)):
            if view.options.shows(trail.is_gt):
                colour = rgba(track_colour(trail.track, is_gt=trail.is_gt))
                points = [view.transform.point(x, y) for x, y in trail.points]
                is_dashed = not trail.is_gt and not view.options.is_export
                yield Polyline(points, Stroke(colour, 2, is_dashed))
                yield Disc(points[-1], 3, Stroke(INK, 1), colour)
