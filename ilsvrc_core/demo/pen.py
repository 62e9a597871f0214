"""Drawing primitives. Pillow does not anti-alias, so the demo draws large and then downscales."""

import re
from collections.abc import Sequence
from copy import copy
from functools import cache, lru_cache
from math import comb

from PIL import Image, ImageColor, ImageDraw

Rgb = tuple[int, int, int]
Colour = str | Rgb
Point = tuple[float, float]
Outline = str | Sequence[Point]
"""Points, or an SVG path of absolute L, Q and C segments without its opening M."""

_CURVE_STEPS = 12


@lru_cache(maxsize=4096)
def mix(first: Colour, second: Colour, share: float) -> Rgb:
    """Interpolate linearly from the first colour (`share` 0) to the second (`share` 1)."""
    start, end = (ImageColor.getrgb(c) if isinstance(c, str) else c for c in (first, second))
    red, green, blue = (round(start[i] + (end[i] - start[i]) * share) for i in range(3))
    return red, green, blue


def shade(colour: Colour, share: float = 0.2) -> Rgb:
    """Darken a colour as if it were in shadow. `share`, from 0 to 1, is the strength."""
    return mix(colour, "#241f47", share)


@cache
def _trace(path: str) -> list[Point]:
    points: list[complex] = []
    for command, text in re.findall(r"([LQC]?)([^LQC]+)", path):
        numbers = [float(number) for number in text.split()]
        controls = list(map(complex, numbers[::2], numbers[1::2]))
        if command in ("", "L"):
            points += controls
            continue
        order, controls = len(controls), [points[-1], *controls]
        for step in range(1, _CURVE_STEPS + 1):
            t = step / _CURVE_STEPS
            weights = (comb(order, i) * t**i * (1 - t) ** (order - i) for i in range(order + 1))
            points.append(sum(w * control for w, control in zip(weights, controls, strict=True)))
    return [(point.real, point.imag) for point in points]


@cache
def _falloff(strength: float) -> Image.Image:
    levels = [round(255 * strength * max(0, 1 - (far / 178) ** 2) ** 2) for far in range(256)]
    return Image.radial_gradient("L").point(levels).reduce(4)


def glow(image: Image.Image, colour: Colour, centre: Point, radii: Point, strength: float) -> None:
    """Paint a soft ellipse of light or shadow. `centre` and `radii` are in pixels."""
    size = round(2 * radii[0]) + 1, round(2 * radii[1]) + 1
    mask = _falloff(strength).resize(size, Image.Resampling.BILINEAR)
    image.paste(colour, (round(centre[0] - radii[0]), round(centre[1] - radii[1])), mask)


class Pen:
    """Draws in scaled units. Given a segmentation mask, it also paints `label` into the mask."""

    def __init__(self, image: Image.Image, scale: float, labels: Image.Image | None = None) -> None:
        self.image = image
        self.scale = scale
        self.origin: Point = (0, 0)
        self.label = 0
        self.tint: tuple[Colour, float] = ("#000", 0)
        self._draw = ImageDraw.Draw(image)
        self._labels = ImageDraw.Draw(labels) if labels else None

    def at(self, x: float, y: float, zoom: float, label: int) -> "Pen":
        """Return a copy of the pen for drawing one object, with its origin at (x, y)."""
        pen = copy(self)
        pen.scale, pen.label = self.scale * zoom, label
        pen.origin = self._pixels([(x, y)])[0]
        return pen

    def fill(self, colour: Colour, outline: Outline) -> None:
        """Fill a closed outline."""
        self._paint("polygon", colour, self._pixels(outline))

    def line(self, colour: Colour, width: float, outline: Outline) -> None:
        """Stroke an outline, with round ends and corners."""
        points = _trace(outline) if isinstance(outline, str) else outline
        self._paint("line", colour, self._pixels(points), width=max(1, round(width * self.scale)))
        for x, y in points:
            self.oval(colour, x, y, width / 2 - min(width / 2, 0.5 / self.scale))

    def oval(self, colour: Colour, x: float, y: float, rx: float, ry: float = 0) -> None:
        """Fill an ellipse with this centre and these radii, or a circle without `ry`."""
        ry = ry or rx
        self._paint("ellipse", colour, self._pixels([(x - rx, y - ry), (x + rx, y + ry)]))

    def ring(self, colour: Colour, x: float, y: float, radius: float, width: float) -> None:
        """Stroke a circle about this centre. The segmentation mask is not changed."""
        corners = self._pixels([(x - radius, y - radius), (x + radius, y + radius)])
        self._draw.ellipse(corners, None, mix(colour, *self.tint), round(width * self.scale) or 1)

    def rect(self, colour: Colour, x: float, y: float, w: float, h: float, r: float = 0) -> None:
        """Fill a rectangle from its top left, with corners rounded by the radius `r`."""
        corners = self._pixels([(x, y), (x + w, y + h)])
        self._paint("rounded_rectangle", colour, corners, radius=int(r * self.scale))

    def gradient(self, stops: Sequence[Colour], top: float, bottom: float) -> None:
        """Fill the whole width from `top` to `bottom` with a vertical colour gradient."""
        steps = 32 * (len(stops) - 1)
        for step in range(steps):
            colour = mix(stops[step // 32], stops[step // 32 + 1], step % 32 / 32)
            y = top + (bottom - top) * step / steps
            self.rect(colour, 0, y, self.image.width / self.scale, (bottom - top) / steps)

    def _pixels(self, outline: Outline) -> list[Point]:
        points = _trace(outline) if isinstance(outline, str) else outline
        left, top = self.origin
        return [(left + x * self.scale, top + y * self.scale) for x, y in points]

    def _paint(self, shape: str, colour: Colour, points: list[Point], **options: int) -> None:
        getattr(self._draw, shape)(points, fill=mix(colour, *self.tint), **options)
        if self._labels:
            getattr(self._labels, shape)(points, fill=self.label, **options)
