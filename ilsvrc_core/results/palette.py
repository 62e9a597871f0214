"""The colours of overlays, shared by the window, saved pictures and the report."""

import colorsys
from enum import Enum
from functools import cache

import numpy as np

from ilsvrc_core.columns import Array


class Tone(Enum):
    """After Okabe and Ito's colour-blind-safe set, brightened to stand out on photographs."""

    CORRECT = "#1fd1a0"
    NEARLY = "#56b4e9"
    FALSE = "#ff6a3d"
    MISSED = "#f5e04a"
    IGNORED = "#a8adb5"
    UNSCORED = "#e08fc0"


def steady_colour(number: int) -> tuple[int, int, int]:
    """A colour for a track or class. Neighbouring numbers are far apart in hue."""
    saturation, value = (0.62, 0.8, 0.48)[number % 3], (0.98, 0.82)[number // 3 % 2]
    red, green, blue = colorsys.hsv_to_rgb((0.58 + number * 0.381966) % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


@cache
def mask_colours() -> Array:
    """(256, 3), by mask value."""
    return np.array([(70, 74, 82), *map(steady_colour, range(255))], np.uint8)
