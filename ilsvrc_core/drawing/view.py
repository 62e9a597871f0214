"""What a layer needs to build its shapes: the transform, the view options and text widths."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.shapes import Font, Point, Rect
from ilsvrc_core.support.arrays import NONE, Floats

# Points are clamped to this many pixels outside the view, because long dashed lines are slow.
_FAR = 200

TextWidth = Callable[[str, Font], float]
"""A function that returns the width in pixels of one line of text, as a back end draws it."""


class MaskView(Enum):
    """How segmentation masks are shown. The values are the titles that the user sees."""

    MARKED = "Errors marked"
    """The predicted mask, faint where it is correct and in the error colour where it is wrong."""
    PREDICTION = "Prediction"
    GT = "Ground truth"
    ERRORS = "Errors only"
    SIDE_BY_SIDE = "Side by side"
    """The window shows this as two views, one of GT and one of PREDICTION."""
    WIPE = "Wipe"


@dataclass(frozen=True)
class ViewOptions:
    """Which parts of a scene to show, and which to highlight."""

    gt: bool = True
    predictions: bool = True
    labels: bool = True
    masks: MaskView = MaskView.MARKED
    opacity: float = 0.6
    """The opacity of masks, from 0 to 1."""
    outlines: bool = True
    """Whether the borders between a mask's classes are drawn."""
    wipe: float = 0.5
    """The position of the divider between ground truth and prediction, as a fraction of width."""
    label: int = NONE
    """The class to highlight, or NONE. Boxes of other classes are faded."""
    highlighted_ids: frozenset[int] = frozenset()
    """The `mark_id`s of the marks to highlight. If there are any, they override `label`."""
    hovered: int = NONE
    """The `mark_id` of the mark under the pointer."""
    selected: int = NONE
    """The `mark_id` of the selected mark."""
    is_export: bool = False
    """Whether the output is a JPEG, which has no legend and blurs faint lines and coloured text.

    Nothing is faded, labels are filled with their colour, and crowded images show fewer boxes.
    """

    is_tile: bool = False
    """Whether the output is a thumbnail, which shows no text and only the highlighted marks."""

    def shows(self, is_gt: bool) -> bool:
        """Whether the ground truth (if `is_gt`) or the predictions (if not) are shown."""
        return self.gt if is_gt else self.predictions

    @property
    def focus(self) -> set[int]:
        """The `mark_id`s of the hovered and the selected mark."""
        return {self.hovered, self.selected} - {NONE}

    @property
    def isolated(self) -> int:
        """The only class to show in a segmentation mask, counted from 0, or NONE to show all."""
        if self.is_export:
            return NONE
        return self.selected if self.hovered == NONE else self.hovered


@dataclass(frozen=True)
class Transform:
    """Maps scene coordinates to output pixels, with a separate scale for each axis."""

    frame_size: tuple[float, float]
    """The width and height of the frame, in the scene's coordinates."""
    target: Rect
    """Where the frame lies in the output. When zoomed in, it extends beyond `visible`."""
    visible: Rect
    """The whole area of the output, in pixels."""

    @cached_property
    def _scale(self) -> tuple[float, float]:
        return self.target.width / self.frame_size[0], self.target.height / self.frame_size[1]

    @cached_property
    def _reach(self) -> Rect:
        return self.visible.grown(_FAR)

    def point(self, x: float, y: float) -> Point:
        """Map a scene point to output pixels, clamping it if it is far outside the view."""
        (across, down), (left, top, right, bottom) = self._scale, self._reach
        return (
            min(max(self.target.left + x * across, left), right),
            min(max(self.target.top + y * down, top), bottom),
        )

    def points(self, points: Floats) -> list[Point]:
        """Map scene points of shape (points, 2) to output pixels, clamping those far outside."""
        placed = points * self._scale + self.target[:2]
        return np.clip(placed, self._reach[:2], self._reach[2:]).tolist()

    def box(self, corners: Corners) -> Rect:
        """Map a box to output pixels. Corners are inclusive, so its last pixel is fully covered."""
        left, top = self.point(corners[0], corners[1])
        right, bottom = self.point(corners[2] + 1, corners[3] + 1)
        return Rect(min(left, right), min(top, bottom), max(left, right), max(top, bottom))


@dataclass(frozen=True)
class View:
    """Everything apart from the scene that decides what is drawn."""

    transform: Transform
    options: ViewOptions
    text_width: TextWidth
