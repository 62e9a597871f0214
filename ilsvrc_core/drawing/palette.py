"""The colours of overlays, shared by the window, saved pictures and the report."""

from enum import Enum
from functools import cache

import numpy as np

from ilsvrc_core.support.arrays import Array

Colour = tuple[int, int, int, int]
"""Red, green, blue and alpha, each from 0 to 255."""

WHITE: Colour = 255, 255, 255, 255
INK: Colour = 16, 19, 24, 255
"""For letters on a bright label."""
SHADE: Colour = 15, 17, 21, 205
"""Behind bright letters."""
BLANK = "#23272f"
"""In place of a missing picture."""


@cache
def rgba(code: str, alpha: int = 255) -> Colour:
    """The colour that is written "#rrggbb"."""
    red, green, blue = bytes.fromhex(code[1:])
    return red, green, blue, alpha


def faded(colour: Colour, opacity: float) -> Colour:
    """The colour with its alpha multiplied by `opacity`, from 0 to 1."""
    red, green, blue, alpha = colour
    return red, green, blue, round(alpha * opacity)


class Tone(Enum):
    """The colour of each kind of outcome.

    After Okabe and Ito's colour-blind-safe set, brightened to stand out on photographs.
    """

    CORRECT = "#1fd1a0"
    NEARLY = "#56b4e9"
    WRONG = "#ff6a3d"
    MISSED = "#f5e04a"
    IGNORED = "#a8adb5"
    UNSCORED = "#ff5fd0"


# No green, orange or yellow, which would read as outcomes.
_TRACK_COLOURS = (
    *("#6fb3ff", "#ff8ad8", "#ffffff", "#b79bff", "#5fe3f5"),
    *("#d9b99b", "#e86bff", "#9fb0cf", "#ffc4d0", "#7f8cff"),
)


def track_colour(track: int, *, is_gt: bool) -> str:
    """A track's colour as "#rrggbb". A true and a predicted track of one number differ in it."""
    return _TRACK_COLOURS[(track + 5 * is_gt) % len(_TRACK_COLOURS)]


@cache
def mask_colours() -> Array:
    """The RGB colour of each mask value: (256, 3) uint8.

    Each is the furthest from all before it, because low ids are the commonest.
    """
    grid = np.stack(np.meshgrid(*[np.linspace(25, 245, 12)] * 3), axis=-1).reshape(-1, 3)
    chroma = np.ptp(grid, axis=1)
    candidates = grid[(chroma > 50) & (chroma < 205) & (grid.mean(axis=1) > 80)]
    chosen = [np.array([70, 74, 82]), np.array([90, 160, 240])]
    nearest = np.full(len(candidates), np.inf)
    while len(chosen) < 256:
        nearest = np.minimum(nearest, np.square(candidates - chosen[-1]) @ [3, 4, 2])
        chosen.append(candidates[nearest.argmax()])
    return np.array(chosen, np.uint8)
