"""What a layer is given to make its shapes: the transform, the options and the widths of text."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from ilsvrc_core.data.objects import Corners
from ilsvrc_core.drawing.shapes import Font, Point, Rect
from ilsvrc_core.support.arrays import NONE, Floats

# Pixels beyond the view: out of sight, yet near enough that dashing a line to there is quick.
_FAR = 200

TextWidth = Callable[[str, Font], float]
"""Gives the width in pixels of one line of text, as a back end will draw it."""


class MaskView(Enum):
    """Which label map is shown. The values are titles."""

    MARKED = "Errors marked"
    """The prediction, faint where it is right, and in the colour of errors where it is wrong."""
    PREDICTION = "Prediction"
    GT = "Truth"
    ERRORS = "Errors only"
    SIDE_BY_SIDE = "Side by side"
    """The window shows this as two views, one of TRUTH and one of PREDICTION."""
    WIPE = "Wipe"


@dataclass(frozen=True)
class ViewOptions:
    """What to show of a scene, and what to stress."""

    gt: bool = True
    predictions: bool = True
    labels: bool = True
    masks: MaskView = MaskView.MARKED
    opacity: float = 0.6
    """Of masks, from 0 to 1."""
    outlines: bool = True
    """Whether the borders between a mask's classes are drawn."""
    wipe: float = 0.5
    """Where the truth gives way to the prediction, as a share of the view's width."""
    label: int = NONE
    """The class in question. Boxes of others are faded."""
    in_question: frozenset[int] = frozenset()
    """If any, the `mark_id`s of the marks in question, which narrows `label` down."""
    hovered: int = NONE
    """The `mark_id` of the mark under the pointer."""
    selected: int = NONE
    """The `mark_id` of the selected mark."""
    is_export: bool = False
    """For a JPEG, which has no controls or legend, and smears faint lines and coloured letters.

    Nothing is faded, labels are filled with their colour, and crowds are thinned out.
    """

    is_tile: bool = False
    """For a thumbnail, which has room for no text, and for only the marks in question."""

    def shows(self, is_gt: bool) -> bool:
        """Whether the truth, or else the predictions, are switched on."""
        return self.gt if is_gt else self.predictions

    @property
    def focus(self) -> set[int]:
        """The `mark_id`s of the hovered and the selected mark."""
        return {self.hovered, self.selected} - {NONE}

    @property
    def isolated(self) -> int:
        """The one class that a label map shows, counted from 0, or NONE for all."""
        if self.is_export:
            return NONE
        return self.selected if self.hovered == NONE else self.hovered


@dataclass(frozen=True)
class Transform:
    """From a scene's coordinates to the pixels of the output, scaled on each axis apart."""

    frame_size: tuple[float, float]
    """The width and height of the frame, in the scene's coordinates."""
    target: Rect
    """Where the frame lies in the output. Under zoom it reaches beyond `visible`."""
    visible: Rect
    """The whole output."""

    @cached_property
    def _scale(self) -> tuple[float, float]:
        return self.target.width / self.frame_size[0], self.target.height / self.frame_size[1]

    @cached_property
    def _reach(self) -> Rect:
        return self.visible.grown(_FAR)

    def point(self, x: float, y: float) -> Point:
        """Where a point of the scene is drawn, brought near if it is far out of view."""
        (across, down), (left, top, right, bottom) = self._scale, self._reach
        return (
            min(max(self.target.left + x * across, left), right),
            min(max(self.target.top + y * down, top), bottom),
        )

    def points(self, points: Floats) -> list[Point]:
        """The same for many, given as (points, 2)."""
        placed = points * self._scale + self.target[:2]
        return np.clip(placed, self._reach[:2], self._reach[2:]).tolist()

    def box(self, corners: Corners) -> Rect:
        """Where a box is drawn. Corners are inclusive, so it covers the whole of its last pixel."""
        left, top = self.point(corners[0], corners[1])
        right, bottom = self.point(corners[2] + 1, corners[3] + 1)
        return Rect(min(left, right), min(top, bottom), max(left, right), max(top, bottom))


@dataclass(frozen=True)
class View:
    """Everything apart from the scene that decides what is drawn."""

    transform: Transform
    options: ViewOptions
    text_width: TextWidth
