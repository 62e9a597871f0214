"""Draws a display list with Pillow."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import assert_never

from PIL import Image, ImageDraw, ImageFont

from ilsvrc_core.drawing.palette import faded
from ilsvrc_core.drawing.shapes import (
    DASH,
    DASH_GAP,
    Disc,
    Font,
    Point,
    Polyline,
    Raster,
    Rect,
    Rectangle,
    Shape,
    Stroke,
    TextPanel,
)
from ilsvrc_core.support.resources import resource


class PillowBackend:
    """Measures text for a display list, and draws the list onto an RGB image in place."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        # In this mode, colours with alpha are blended with the image.
        self._draw = ImageDraw.Draw(image, "RGBA")
        self._font = font_of = cache(_load_font)
        # A cached method would make a reference cycle, which would keep the image in memory.
        self.text_width = cache(lambda text, font: font_of(font).getlength(text))
        """Returns the width in pixels of one line of text in a `Font`."""

    def draw(self, shapes: Iterable[Shape]) -> None:
        """Draw the shapes in their order."""
        for shape in shapes:
            match shape:
                case Rectangle():
                    self._rectangle(shape)
                case Polyline():
                    self._polyline(shape.points, shape.stroke)
                case Disc():
                    self._disc(shape)
                case Raster():
                    self._raster(shape)
                case TextPanel():
                    self._panel(shape)
                case _:
                    assert_never(shape)

    def _rectangle(self, shape: Rectangle) -> None:
        area, stroke = shape.area, shape.stroke
        if shape.fill:
            self._draw.rectangle(_pixels_of(area), shape.fill)
        if stroke and stroke.is_dashed:
            left, top, right, bottom = area
            corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
            self._polyline(corners, stroke)
        elif stroke:
            outer = _pixels_of(area.grown(stroke.width / 2))
            self._draw.rectangle(outer, None, stroke.colour, round(stroke.width))

    def _polyline(self, points: Sequence[Point], stroke: Stroke) -> None:
        half = stroke.width / 2
        for (x0, y0), (x1, y1) in _dashes(points) if stroke.is_dashed else pairwise(points):
            # Pillow offsets a line of even width depending on its direction, but not a rectangle.
            if y0 == y1:
                band = Rect(min(x0, x1), y0 - half, max(x0, x1), y0 + half)
            elif x0 == x1:
                band = Rect(x0 - half, min(y0, y1), x0 + half, max(y0, y1))
            else:
                self._draw.line((x0, y0, x1, y1), stroke.colour, round(stroke.width))
                continue
            self._draw.rectangle(_pixels_of(band), stroke.colour)

    def _disc(self, disc: Disc) -> None:
        area = Rect(*disc.centre, *disc.centre).grown(disc.radius + disc.stroke.width / 2)
        self._draw.ellipse(
            _pixels_of(area), disc.fill, disc.stroke.colour, round(disc.stroke.width)
        )

    def _raster(self, raster: Raster) -> None:
        area, bounds = raster.area, Rect(0, 0, *self._image.size)
        part = area.clamped(raster.clip.clamped(bounds) if raster.clip else bounds)
        left, top, right, bottom = map(round, part)
        if left == right or top == bottom:
            return
        indices, palette = raster.pixels()
        source = Image.fromarray(indices.astype("uint8", copy=False))
        across, down = source.width / area.width, source.height / area.height
        within_source = (
            (part.left - area.left) * across,
            (part.top - area.top) * down,
            min((part.right - area.left) * across, source.width),
            min((part.bottom - area.top) * down, source.height),
        )
        scaled = source.resize(
            (right - left, bottom - top), Image.Resampling.NEAREST, within_source
        )
        scaled.putpalette(b"".join(bytes(faded(each, raster.opacity)) for each in palette), "RGBA")
        coloured = scaled.convert("RGBA")
        self._image.paste(coloured, (left, top), coloured)

    def _panel(self, panel: TextPanel) -> None:
        self._draw.rounded_rectangle(_pixels_of(panel.area), panel.radius, panel.fill)
        for area, text, colour in panel.lines:
            start = round(area.left), round(area.top + area.height / 2)
            self._draw.text(start, text, colour, self._font(panel.font), "lm")


def _load_font(font: Font) -> ImageFont.FreeTypeFont:
    path = resource(f"fonts/Inter-{'SemiBold' if font.is_bold else 'Regular'}.otf")
    return ImageFont.truetype(path, font.size)


def _pixels_of(area: Rect) -> tuple[int, int, int, int]:
    """Convert an area to Pillow's inclusive pixel corners, covering at least one pixel."""
    left, top, right, bottom = (math.floor(edge + 0.5) for edge in area)
    return left, top, max(right - 1, left), max(bottom - 1, top)


def _dashes(points: Sequence[Point]) -> Iterator[tuple[Point, Point]]:
    """Yield the end points of each dash along a path. The pattern continues around corners."""
    period, travelled = DASH + DASH_GAP, 0.0
    for (x0, y0), (x1, y1) in pairwise(points):
        if not (length := math.hypot(x1 - x0, y1 - y0)):
            continue
        across, down = (x1 - x0) / length, (y1 - y0) / length
        dash = -(travelled % period)
        while dash < length:
            start, end = max(dash, 0), min(dash + DASH, length)
            if start < end:
                yield (x0 + across * start, y0 + down * start), (x0 + across * end, y0 + down * end)
            dash += period
        travelled += length
