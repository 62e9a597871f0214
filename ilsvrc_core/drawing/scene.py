"""What there is to draw and to list for one image."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from ilsvrc_core.data.objects import Corners
from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.shapes import Shape
from ilsvrc_core.drawing.view import View, ViewOptions
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints

# Of a blank frame, where neither an annotation nor a picture gives the size.
_USUAL_WIDTH, _USUAL_HEIGHT, _LONGEST_BLANK_SIDE = 500, 375, 4000


@dataclass(frozen=True)
class Mark:
    """A true or predicted object, a guess, or a class of a label map."""

    mark_id: int
    """Tells it from the scene's other marks. Ledgers and selections refer to it by this."""
    is_gt: bool
    label: int
    name: str
    outcome: str
    tone: Tone
    reason: str
    box: Corners | None = None
    confidence: float = math.nan
    overlap: float = math.nan
    """Its IoU with its partner."""
    threshold: float = math.nan
    """The IoU that a match needed."""
    track: int = NONE
    rank: int = 0
    partner: int = NONE
    """The `mark_id` of the mark that this one was measured against."""
    swatch: tuple[int, int, int] | None = None
    """The RGB colour of its class in a label map."""

    @property
    def title(self) -> str:
        """The class name, with the rank before it and the track id after it, if any."""
        rank = f"{self.rank}. " if self.rank else ""
        return rank + self.name + (f" #{self.track}" if self.track != NONE else "")

    @property
    def caption(self) -> str:
        """The title, and the confidence if there is one."""
        return f"{self.title} {self.confidence_text}".rstrip()

    @property
    def confidence_text(self) -> str:
        """The confidence, or nothing. A guess's is a percentage, since later ones are tiny."""
        if math.isnan(self.confidence):
            return ""
        if not self.rank or not 0 <= self.confidence <= 1:
            return f"{self.confidence:.2f}"
        if self.confidence < 1e-4:
            return "<0.01%"
        return f"{self.confidence:.2%}" if self.confidence < 0.01 else f"{self.confidence:.1%}"


class Layer(Protocol):
    """One kind of thing drawn over a picture. A subclass may live anywhere."""

    def shapes(self, view: View) -> Iterable[Shape | Label]:
        """What to draw, from back to front, in pixels of the output.

        It is called for every repaint: leave costly work to a `Raster`'s `pixels`.
        """

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """The `mark_id` of what the pointer is on at a point of the scene, or NONE."""
        return NONE


@dataclass(frozen=True, eq=False)
class Scene:
    """One image's marks, to list, and its layers, to draw over the picture."""

    image: int
    size: tuple[int, int] | None
    """Of the frame that coordinates refer to, where it is known apart from the picture."""
    marks: Sequence[Mark]
    layers: Sequence[Layer]
    note: str = ""

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """The `mark_id` of what the topmost layer has at a point, or NONE."""
        found = (layer.mark_at(x, y, options) for layer in reversed(self.layers))
        return next((each for each in found if each != NONE), NONE)

    def with_layers(self, layers: Sequence[Layer]) -> "Scene":
        """With more layers on top."""
        return replace(self, layers=[*self.layers, *layers]) if layers else self

    def mark(self, mark_id: int) -> Mark | None:
        """The mark with this id, if the scene has it."""
        return next((each for each in self.marks if each.mark_id == mark_id), None)

    def frame_size(self, image_data: Array | None) -> tuple[int, int]:
        """The width and height that coordinates refer to. `image_data` is (height, width, 3).

        Without a size or a picture, it is that of a frame which holds the boxes.
        """
        if self.size:
            return self.size
        if image_data is not None:
            return image_data.shape[1], image_data.shape[0]
        boxes = [mark.box for mark in self.marks if mark.box]
        width = max([_USUAL_WIDTH, *(xmax + 1 for _, _, xmax, _ in boxes)])
        height = max([_USUAL_HEIGHT, *(ymax + 1 for _, _, _, ymax in boxes)])
        return round(min(width, _LONGEST_BLANK_SIDE)), round(min(height, _LONGEST_BLANK_SIDE))

    def drawn_size(self, image_data: Array | None) -> tuple[int, int]:
        """The width and height whose shape a drawing keeps: the picture's, if there is one.

        The overlay is scaled to it from `frame_size`, on each axis apart.
        """
        return (
            self.frame_size(None)
            if image_data is None
            else (image_data.shape[1], image_data.shape[0])
        )

    def shape_warning(self, image_data: Array | None) -> str:
        """What to say where the annotation's aspect ratio is not the picture's; else nothing."""
        annotated, drawn = self.frame_size(image_data), self.drawn_size(image_data)
        if not shapes_differ(annotated, drawn):
            return ""
        return (
            f"The annotation ({annotated[0]} × {annotated[1]}) and the picture ({drawn[0]} × "
            f"{drawn[1]}) disagree in shape. The overlay is stretched."
        )


def shapes_differ(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether two (width, height) differ in aspect ratio by more than resizing rounds off.

    That is a pixel of the smaller one's short side.
    """
    return abs(first[0] * second[1] - first[1] * second[0]) > max(*first, *second)


@dataclass(frozen=True, eq=False)
class Lane:
    """One row of a timeline: the outcome of a track, or of a class, in each frame."""

    title: str
    colour: str
    """Its track's, if it is one."""
    states: Ints
    """For each frame, a place in `Timeline.tones`, or NONE."""
    is_gt: bool = True
    track: int = NONE
    mark_id: int = NONE
    """That of its mark, if that is the same in every frame."""

    def has(self, mark: Mark) -> bool:
        """Whether a mark of some frame belongs to this lane."""
        is_of_track = self.track != NONE and (mark.track, mark.is_gt) == (
            self.track,
            self.is_gt,
        )
        return is_of_track or mark.mark_id == self.mark_id


@dataclass(frozen=True, eq=False)
class Timeline:
    """The outcomes of a snippet, frame by frame."""

    images: Ints
    """(frames,): each frame's position in the data set."""
    counts: Ints
    """(tones, frames): how many boxes have each outcome."""
    lanes: Sequence[Lane] = field(default_factory=list)
    pixel_error: Floats | None = None
    """(frames,): of label maps, the share of wrong pixels, or NaN. It stands in for `counts`."""
    noun: str = "boxes"
    tones = (Tone.CORRECT, Tone.UNSCORED, Tone.WRONG, Tone.MISSED)

    @property
    def errors(self) -> Ints:
        """(frames,): the number of false and missed boxes, or whole twentieths of wrong pixels."""
        if self.pixel_error is not None:
            return (np.nan_to_num(self.pixel_error) * 20).astype(np.int32)
        false, missed = (self.counts[self.tones.index(each)] for each in (Tone.WRONG, Tone.MISSED))
        return false + missed
