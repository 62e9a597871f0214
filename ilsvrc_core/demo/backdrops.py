"""Draws the demo's background landscapes. Lengths are percentages of the image height."""

from dataclasses import dataclass
from math import sin
from random import Random

from PIL import Image

from ilsvrc_core.demo.catalogue import PARSING_IDS
from ilsvrc_core.demo.pen import Colour, Pen, glow, mix, shade

HORIZON = 52
_OVERSAMPLING = 2


@dataclass(frozen=True)
class Light:
    """A time of day: the sky's colours from the top down, and the tint of the landscape."""

    sky: tuple[str, str, str]
    sun_height: float
    tint: str
    tint_share: float
    night: bool = False


DAY = Light(("#4a9fe3", "#93d0f2", "#e4f5f6"), 13, "#ffffff", 0)
MORNING = Light(("#58aee0", "#b4e2ee", "#fff0c9"), 22, "#ffe9a8", 0.06)
DAWN = Light(("#8f9fe0", "#e9bfd9", "#ffe3cf"), 30, "#d99ac0", 0.16)
SUNSET = Light(("#6a5aa8", "#ee8f8f", "#ffd58a"), 33, "#a8508f", 0.2)
NIGHT = Light(("#1b2452", "#38478a", "#8582bd"), 15, "#232a66", 0.5, night=True)
LIGHTS = DAY, MORNING, SUNSET, DAY, DAWN, MORNING, NIGHT


@dataclass(frozen=True)
class Setting:
    """A kind of landscape: a skyline with horizontal bands of ground or water in front of it."""

    skyline: str
    bands: tuple[tuple[str, float], ...]
    """The surface and the top y of each band, from far to near."""
    footing: dict[str, tuple[float, float]]
    """For each habitat, the range of y in which its objects can stand."""


MEADOW = Setting("hills", (("grass", 58),), {"land": (72, 96)})
LAKE = Setting("mountains", (("water", 52), ("grass", 79)), {"water": (61, 74), "land": (87, 96)})
COAST = Setting("headland", (("water", 52), ("sand", 79)), {"water": (60, 73), "land": (87, 96)})
LANE = Setting(
    "hills", (("grass", 56), ("road", 67), ("grass", 84)), {"road": (72, 82), "land": (92, 97)}
)
TOWN = Setting(
    "city", (("grass", 55), ("road", 66), ("grass", 85)), {"road": (72, 83), "land": (93, 97)}
)
VALLEY = Setting(
    "mountains",
    (("water", 52), ("grass", 67), ("road", 72), ("grass", 85)),
    {"water": (59, 64), "road": (77, 83), "land": (94, 97)},
)
SETTINGS = MEADOW, LAKE, COAST, LANE, TOWN, VALLEY

_GREENS = ("#a5d468", "#5aab57"), ("#bad672", "#6cab54"), ("#93d07f", "#469f69")
_LEAVES = "#3f9459", "#2f8060", "#62ab4f", "#3f9459", "#e6a23c"


def paint_backdrop(
    size: tuple[int, int], setting: Setting, light: Light, rng: Random, labelled: bool
) -> tuple[Image.Image, Image.Image | None]:
    """Return a landscape of `size` (width, height) and, if `labelled`, its segmentation mask."""
    large = size[0] * _OVERSAMPLING, size[1] * _OVERSAMPLING
    labels = Image.new("L", large) if labelled else None
    pen = Pen(Image.new("RGB", large), large[1] / 100, labels)
    painter = _Painter(pen, 100 * size[0] / size[1], light, rng)
    painter.sky()
    pen.tint = light.tint, light.tint_share
    getattr(painter, setting.skyline)()
    bottoms = [top for _, top in setting.bands[1:]] + [100]
    for (surface, top), bottom in zip(setting.bands, bottoms, strict=True):
        pen.label = PARSING_IDS[surface]
        getattr(painter, surface)(top, bottom)
    return pen.image.reduce(_OVERSAMPLING), labels and labels.resize(size, Image.Resampling.NEAREST)


class _Painter:
    def __init__(self, pen: Pen, width: float, light: Light, rng: Random) -> None:
        self.pen, self.width, self.light, self.rng = pen, width, light, rng
        self.between = rng.uniform
        self.sun_x = width * rng.uniform(0.15, 0.85)
        self.greens = rng.choice(_GREENS)

    def sky(self) -> None:
        pen, light = self.pen, self.light
        pen.label = PARSING_IDS["sky"]
        pen.gradient((*light.sky, light.sky[-1]), 0, HORIZON * 1.3)
        for x, y in self._scatter(50 * light.night, 0, 40):
            pen.oval("#e9e9ff", x, y, self.between(0.1, 0.28))
        centre = self.sun_x * pen.scale, light.sun_height * pen.scale
        glow(pen.image, "#fff6d8", centre, (17 * pen.scale,) * 2, 0.25 if light.night else 0.55)
        pen.oval("#fffbe6", self.sun_x, light.sun_height, 4.6)
        for x in self._spread(3):
            cloud = pen.at(x, self.between(11, 33), self.between(0.6, 1.2), pen.label)
            colour = mix(light.sky[1], "#fff", 0.15 if light.night else 0.8 - light.tint_share)
            cloud.rect(colour, -12, -4, 25, 4, 2)
            for across, radius in ((-5.5, 3.6), (0, 5.2), (6, 3.4)):
                cloud.oval(colour, across, -radius - 0.3, radius)

    def mountains(self) -> None:
        for haze, low, high in ((0.6, 0.8, 1.25), (0.25, 0.5, 0.95)):
            rock = self._hazy("#5d73a8", haze)
            for x in self._spread(4):
                peak = self.pen.at(x, HORIZON + 1, self.between(low, high), PARSING_IDS["mountain"])
                peak.fill(rock, "-34 0 -15 -14 -11 -15 0 -27 9 -18 13 -17 34 0")
                peak.fill(shade(rock, 0.13), "0 -27 9 -18 13 -17 34 0 8 0 2 -9 4 -15")
                snow = "0 -27 7 -20 3.5 -20.8 1.5 -18 -1.5 -21 -4 -18.5 -6.4 -20"
                peak.fill(self._hazy("#fff", haze), snow)
        self.pen.label = PARSING_IDS["hill"]
        self._ridge(self._hazy("#3f8f73", 0.25), HORIZON - 2.5, 2, HORIZON + 1)
        for x in self._spread(14):
            self._tree(x, HORIZON, self.between(0.25, 0.45), pine=True)

    def hills(self) -> None:
        self.pen.label = PARSING_IDS["hill"]
        for top, colour, haze in (
            (41, "#5d8fb0", 0.55),
            (47, "#4f9f86", 0.4),
            (53, "#6db562", 0.2),
        ):
            self._ridge(self._hazy(colour, haze), top, 4, 66)

    def city(self) -> None:
        lamp = "#ffe08a" if self.light.night else self.light.sky[2]
        for haze, tallest in ((0.68, 32), (0.3, 25)):
            for x in self._spread(11):
                wall = self.rng.choice(("#6379ad", "#7e8fbf", "#c98f86", "#5d93a8"))
                block = self.pen.at(x, 58, 1, PARSING_IDS["skyscraper"])
                columns, height = self.rng.randint(3, 4), self.between(13, tallest)
                block.rect(self._hazy(wall, haze), -5, -height, columns * 2.5 + 1.2, height)
                block.tint = lamp, 0
                for cell in range(columns * int(height / 3.2) if haze < 0.5 else 0):
                    if self.rng.random() < 0.7:
                        row, column = divmod(cell, columns)
                        block.rect(lamp, column * 2.5 - 3.8, 1.6 + row * 3.2 - height, 1.2, 1.6)

    def headland(self) -> None:
        x = self.width * self.rng.choice((0.14, 0.86))
        tower = self.pen.at(x, HORIZON - 6, 1, PARSING_IDS["tower"])
        tower.fill("#fff8ee", "-3 0 -1.8 -16 1.8 -16 3 0")
        tower.fill("#e0524f", "-2.7 -4 -2.5 -7 2.5 -7 2.7 -4")
        tower.fill("#e0524f", "-2.25 -10 -2 -13 2 -13 2.25 -10")
        tower.rect("#ffd867", -1.4, -19, 2.8, 3)
        tower.rect("#47415e", -2.6, -16.5, 5.2, 0.8)
        tower.fill("#e0524f", "-2.4 -19 0 -21.5 2.4 -19")
        cape = self.pen.at(x, HORIZON + 1, 1, PARSING_IDS["hill"])
        cape.fill(self._hazy("#5d8fb0", 0.55), "-60 0 C-35 -2 -30 -11 -12 -7 C20 -12 35 -3 60 0")
        cape.fill(self._hazy("#4f9f70", 0.15), "-32 0 C-18 -2 -14 -8.5 0 -8.5 C14 -8.5 20 -2 32 0")

    def water(self, top: float, bottom: float) -> None:
        far = mix("#6cc0ee", self.light.sky[1], 0.55)
        self.pen.gradient((far, mix("#2488c2", self.light.sky[0], 0.3)), top, bottom + 3)
        for number, (x, y) in enumerate(self._scatter(36, top + 1, bottom)):
            glint = number % 3 == 0
            x = self.sun_x + self.between(-6, 3) if glint else x
            colour = mix(far, "#fff8e0", 0.75 if glint else 0.15)
            self.pen.rect(colour, x, y, self.between(2, 4 + (y - top) / 4), 0.35)

    def sand(self, top: float, bottom: float) -> None:
        for drop, colour in ((-1, "#eefaf8"), (0.6, "#e2c694"), (3, "#f4dcaa"), (13, "#f7e4b9")):
            self._ridge(colour, top + drop, 1.1, bottom)
        for x, y in self._scatter(22, top + 6, bottom):
            self.pen.oval("#d9b98a", x, y, self.between(0.3, 0.8), 0.3)

    def road(self, top: float, bottom: float) -> None:
        self.pen.gradient(("#7b8098", "#5f647d"), top, bottom + 2)
        self.pen.rect("#dcd9d5", 0, top, self.width, 0.8)
        for x in range(-self.rng.randrange(9), int(self.width), 14):
            self.pen.rect("#f7efd5", x, (top + bottom) / 2, 7, 0.7)

    def grass(self, top: float, bottom: float) -> None:
        for step in range(4):
            y = top + (bottom - top) * step / 4
            colour = mix(*self.greens, min(1, (y - HORIZON) / 44))
            self._ridge(colour, y, min(1.8, (bottom - top) / 22), bottom + 1)
        if top < 60:
            self._village(top + 3)
        for x, y in self._scatter(34 * (bottom == 100), max(top + 3, 72), bottom):
            tuft = self.pen.at(x, y, y / 100, self.pen.label)
            tuft.fill(shade(self.greens[1], 0.14), "-1 0 -1.6 -2 -.4 -.8 0 -2.7 .5 -.8 1.6 -2 1 0")
            if self.rng.random() < 0.45:
                tuft.oval(self.rng.choice(("#fff", "#ffe27a", "#ffb3c2")), 0, -2.7, 0.75)
                tuft.oval("#f2a93b", 0, -2.7, 0.28)

    def _village(self, y: float) -> None:
        places = self._spread(7)
        house = self.pen.at(places.pop(self.rng.randrange(1, 6)), y, 1, PARSING_IDS["fence"])
        house.rect("#fff6e8", 5, -2, 17, 0.6)
        for post in range(8, 23, 2):
            house.rect("#fff6e8", post, -3, 0.7, 3)
        house.label = PARSING_IDS["house"]
        house.rect("#fff1dc", -6, -7, 12, 7)
        house.rect("#9c5a4c", 2.5, -13, 1.6, 3)
        house.fill(
            self.rng.choice(("#d65f4c", "#5b6a94")), "-7.5 -6.5 -4.5 -11.5 4.5 -11.5 7.5 -6.5"
        )
        house.rect("#9c5a4c", -1.1, -4.5, 2.2, 4.5)
        for x in (-4.7, 2.5):
            house.rect("#ffd867" if self.light.night else "#8fc3e0", x, -5, 2.2, 2.2)
        for x in self.rng.sample(places, 5):
            self._tree(x, y + self.between(0, 3), self.between(0.7, 1.2), self.rng.random() < 0.35)

    def _tree(self, x: float, y: float, zoom: float, pine: bool) -> None:
        tree = self.pen.at(x, y, zoom, PARSING_IDS["tree"])
        leaves = "#2c7a63" if pine else self.rng.choice(_LEAVES)
        tree.rect("#7a5543", -0.6, -6, 1.2, 6)
        if pine:
            half = [(0, -18), (3, -12), (1.8, -12), (4.2, -7), (2.8, -7), (5.2, -2), (0, -2)]
            tree.fill(shade(leaves, 0.15), half)
            tree.fill(leaves, [(-across, down) for across, down in half])
            return
        for across, down, radius, dark in (
            (3, -7.5, 3.7, 0.15),
            (-3, -8, 3.9, 0),
            (0, -11.5, 4.6, 0),
        ):
            tree.oval(shade(leaves, dark), across, down, radius)
        tree.oval(mix(leaves, "#f4ffb8", 0.2), -1.2, -12.6, 2.4)

    def _ridge(self, colour: Colour, top: float, swell: float, bottom: float) -> None:
        phase, pace = self.between(0, 7), self.between(0.035, 0.06)
        crest = [
            (x, top + swell * (0.75 * sin(x * pace + phase) + 0.25 * sin(x * pace * 2.3)))
            for x in range(0, int(self.width) + 3, 2)
        ]
        self.pen.fill(colour, [*crest, (self.width + 3, bottom), (0, bottom)])

    def _hazy(self, colour: Colour, share: float) -> Colour:
        return mix(colour, mix(self.light.sky[1], self.light.sky[2], 0.6), share)

    def _spread(self, count: int) -> list[float]:
        return [self.width * (slot + self.between(0.1, 0.9)) / count for slot in range(count)]

    def _scatter(self, count: int, top: float, bottom: float) -> list[tuple[float, float]]:
        return [(self.between(0, self.width), self.between(top, bottom)) for _ in range(count)]
