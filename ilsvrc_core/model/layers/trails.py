"""The paths that tracks took to the frame on show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ilsvrc_core.model.palette import INK, rgba, track_colour
from ilsvrc_core.model.scene import Layer
from ilsvrc_core.model.shapes import Disc, Point, Polyline, Shape, Stroke
from ilsvrc_core.model.view import View
from ilsvrc_core.support.wording import when


@dataclass(frozen=True)
class Trail:
    """The centres of one track's latest boxes, oldest first, in the scene's coordinates."""

    track: int
    is_truth: bool
    points: Sequence[Point]


@dataclass(frozen=True)
class TrailLayer(Layer):
    """A line in each track's colour, which ends in a dot."""

    trails: Sequence[Trail]

    def shapes(self, view: View) -> Iterator[Shape]:
        for trail in when(not view.options.is_tile, list(self.trails)):
            if view.options.shows(trail.is_truth):
                colour = rgba(track_colour(trail.track, is_truth=trail.is_truth))
                points = [view.transform.point(x, y) for x, y in trail.points]
                is_dashed = not trail.is_truth and not view.options.is_export
                yield Polyline(points, Stroke(colour, 2, is_dashed))
                yield Disc(points[-1], 3, Stroke(INK, 1), colour)
