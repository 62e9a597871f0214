"""The shapes that Qt and Pillow draw. Lengths are in output pixels, and y points down."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ilsvrc_core.drawing.palette import Colour
from ilsvrc_core.support.arrays import Array

Point = tuple[float, float]
"""A point as (x, y)."""

DASH, DASH_GAP = 8, 5


class Rect(NamedTuple):
    """An axis-aligned rectangle, given by its edges."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def at(cls, left: float, top: float, width: float, height: float) -> "Rect":
        """The rectangle with this top left corner and size."""
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> float:
        """The distance from the left edge to the right edge."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The distance from the top edge to the bottom edge."""
        return self.bottom - self.top

    def overlaps(self, other: "Rect") -> bool:
        """Whether the two rectangles intersect. Touching edges do not count."""
        return (
            self.left < other.right
            and other.left < self.right
            and self.top < other.bottom
            and other.top < self.bottom
        )

    def grown(self, by: float) -> "Rect":
        """This rectangle with each edge moved outwards, or inwards if `by` is negative."""
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def clamped(self, bounds: "Rect") -> "Rect":
        """Clip the rectangle to `bounds`. One that is outside collapses onto the nearest edge."""
        return Rect(
            min(max(self.left, bounds.left), bounds.right),
            min(max(self.top, bounds.top), bounds.bottom),
            min(max(self.right, bounds.left), bounds.right),
            min(max(self.bottom, bounds.top), bounds.bottom),
        )


class Stroke(NamedTuple):
    """The style of a line, which is centred on its path."""

    colour: Colour
    width: float = 2
    is_dashed: bool = False
    is_smooth: bool = True
    """Whether to use antialiasing. Hundreds of lines are drawn much faster without it."""

    def edged(self, edge: Colour) -> tuple["Stroke", "Stroke"]:
        """Return a wider stroke of a dark colour and then this one, to show on a bright image."""
        return self._replace(colour=edge, width=self.width + 2), self


class Font(NamedTuple):
    """A size, in pixels, and a weight of the bundled typeface."""

    size: int
    is_bold: bool = False


class Rectangle(NamedTuple):
    """A filled or outlined rectangle."""

    area: Rect
    stroke: Stroke | None = None
    fill: Colour | None = None


class Disc(NamedTuple):
    """A filled circle with a solid outline."""

    centre: Point
    radius: float
    stroke: Stroke
    fill: Colour


class Polyline(NamedTuple):
    """Straight lines through points. Repeat the first point to close it."""

    points: Sequence[Point]
    stroke: Stroke


class IndexedPixels(NamedTuple):
    """An image as indices into a palette."""

    indices: Array
    """(height, width), uint8 or bool."""
    palette: Sequence[Colour]


class Raster(NamedTuple):
    """An image stretched over an area."""

    area: Rect
    pixels: Callable[[], IndexedPixels]
    """Returns the image. It is called only if the back end has not cached the image."""
    key: Hashable
    """The cache key. Within one scene, equal keys must mean equal pixels."""
    opacity: float = 1.0
    clip: Rect | None = None
    """If given, nothing is drawn outside this rectangle."""


class TextLine(NamedTuple):
    """One line of text, left-aligned and vertically centred in its area."""

    area: Rect
    text: str
    colour: Colour


class TextPanel(NamedTuple):
    """Lines of text on a filled rectangle whose corners are rounded by `radius`."""

    area: Rect
    fill: Colour
    radius: float
    font: Font
    lines: Sequence[TextLine]


Shape = Rectangle | Disc | Polyline | Raster | TextPanel
