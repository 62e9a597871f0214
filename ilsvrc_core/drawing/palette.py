"""The colours of overlays, shared by the window, saved images and the report."""

from enum import Enum
from functools import cache

import numpy as np

from ilsvrc_core.support.arrays import Array

Colour = tuple[int, int, int, int]
"""Red, green, blue and alpha, each from 0 to 255."""

WHITE: Colour = 255, 255, 255, 255
INK: Colour = 16, 19, 24, 255
"""The colour of text on a bright label."""
SHADE: Colour = 15, 17, 21, 205
"""The background colour of bright text."""
BLANK = "#23272f"
"""The colour that is drawn in place of a missing image."""


@cache
def rgba(code: str, alpha: int = 255) -> Colour:
    """Convert a "#rrggbb" code to an RGBA colour."""
    red, green, blue = bytes.fromhex(code[1:])
    return red, green, blue, alpha


def faded(colour: Colour, opacity: float) -> Colour:
    """The colour with its alpha multiplied by `opacity`, from 0 to 1."""
    red, green, blue, alpha = colour
    return red, green, blue, round(alpha * opacity)


class Tone(Enum):
    """The colour of each kind of outcome.

    Based on Okabe and Ito's colour-blind-safe palette, brightened to stand out on photographs.
    """

    CORRECT = "#1fd1a0"
    NEARLY = "#56b4e9"
    WRONG = "#ff6a3d"
    MISSED = "#f5e04a"
    IGNORED = "#a8adb5"
    UNSCORED = "#ff5fd0"
    SWITCH = "#c77dff"
    FRAGMENT = "#4dabff"


# No green, orange or yellow, which would be mistaken for outcome colours.
_TRACK_COLOURS = (
    *("#6fb3ff", "#ff8ad8", "#ffffff", "#b79bff", "#5fe3f5"),
    *("#d9b99b", "#e86bff", "#9fb0cf", "#ffc4d0", "#7f8cff"),
)


def track_colour(track: int, *, is_gt: bool) -> str:
    """Return a track's "#rrggbb" colour. Ground-truth and predicted tracks with one id differ."""
    return _TRACK_COLOURS[(track + 5 * is_gt) % len(_TRACK_COLOURS)]


@cache
def mask_colours() -> Array:
    """Return the RGB colour of each segmentation mask value, as (256, 3) uint8.

    Each colour is chosen to be as far as possible from all earlier ones. Low class ids, which are
    the most common, thus get the most distinct colours.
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
