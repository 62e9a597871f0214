"""The description of what to draw and list for one image, and of a video's timeline."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np

from ilsvrc_core.data.boxes import Corners
from ilsvrc_core.drawing.labels import Label
from ilsvrc_core.drawing.palette import Tone
from ilsvrc_core.drawing.shapes import Shape
from ilsvrc_core.drawing.view import View, ViewOptions
from ilsvrc_core.support.arrays import NONE, Array, Floats, Ints
from ilsvrc_core.support.wording import counted

# The size of a blank frame, used when neither the annotation nor the image gives one.
USUAL_BLANK_SIZE, LONGEST_BLANK_SIDE = (500, 375), 4000


class IdentityEvent(NamedTuple):
    """An identity switch or a fragmentation: a match, and the same object's match before it."""

    is_switch: bool
    image: int
    image_before: int
    gt_track: int
    track: int
    track_before: int
    frames: int
    """What it costs. For a switch, the frames under the old or the new id, whichever are fewer.

    For a fragmentation, the frames in which the object was missed.
    """
    overlap: float
    frame: int
    frame_before: int
    """The numbers that the two images have in their video."""

    @property
    def kind(self) -> str:
        """The name of this kind of event."""
        return "Identity switch" if self.is_switch else "Fragmentation"

    @property
    def tone(self) -> Tone:
        """The colour of this kind of event."""
        return Tone.SWITCH if self.is_switch else Tone.FRAGMENT

    @property
    def title(self) -> str:
        """A label for the box, such as "id 3 → 7"."""
        return f"id {self.track_before} → {self.track}" if self.is_switch else "found again"

    @property
    def summary(self) -> str:
        """What happened and what it costs, in a few words."""
        frames = counted(self.frames, "frame")
        return f"{self.title}, costs {frames}" if self.is_switch else f"Lost for {frames}"

    @property
    def description(self) -> str:
        """What happened, in a sentence."""
        then = f"is not annotated until frame {self.frame}"
        if self.is_switch:
            then = f"has id {self.track} in frame {self.frame}"
        elif self.frames:
            missed = counted(self.frames, "frame")
            then = f"is missed in {missed} before id {self.track} finds it in frame {self.frame}"
        return (
            f"{self.kind}: object #{self.gt_track} has id {self.track_before} in frame "
            f"{self.frame_before}, and {then}."
        )

    def is_shown_on(self, mark: "Mark") -> bool:
        """Whether a mark is this switch's prediction, or this fragmentation's ground truth."""
        return mark.event == self and mark.is_gt != self.is_switch

    def involves(self, mark: "Mark") -> bool:
        """Whether a mark, in any frame of the video, is the object or one of the two tracks."""
        return mark.track in ((self.gt_track,) if mark.is_gt else (self.track, self.track_before))


@dataclass(frozen=True)
class Mark:
    """One item of a scene: a ground-truth or predicted object or label, or a class in a mask."""

    mark_id: int
    """An id that is unique within the scene. Outcome tables and selections refer to it."""
    is_gt: bool
    label: int
    name: str
    outcome: str
    tone: Tone
    reason: str
    box: Corners | None = None
    confidence: float = math.nan
    overlap: float = math.nan
    """The IoU with the `partner` mark."""
    threshold: float = math.nan
    """The IoU threshold for a match."""
    track: int = NONE
    rank: int = 0
    partner: int = NONE
    """The `mark_id` of the mark that this one was compared with, or NONE."""
    swatch: tuple[int, int, int] | None = None
    """The RGB colour of the class in a segmentation mask."""
    event: IdentityEvent | None = None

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
        """The confidence as text, or "". Ranked labels use percentages, as low ranks are tiny."""
        if math.isnan(self.confidence):
            return ""
        if not self.rank or not 0 <= self.confidence <= 1:
            return f"{self.confidence:.2f}"
        if self.confidence < 1e-4:
            return "<0.01%"
        return f"{self.confidence:.2%}" if self.confidence < 0.01 else f"{self.confidence:.1%}"


class Layer(Protocol):
    """One kind of overlay on an image, such as boxes or masks. Any module may implement it."""

    def shapes(self, view: View) -> Iterable[Shape | Label]:
        """Return the shapes to draw, from back to front, in output pixels.

        This is called for every repaint, so leave expensive work to `Raster.pixels`.
        """

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """Return the `mark_id` of the mark at a point in scene coordinates, or NONE."""
        return NONE


@dataclass(frozen=True, eq=False)
class Scene:
    """The marks to list for one image, and the layers to draw over it."""

    image: int
    size: tuple[int, int] | None
    """The (width, height) that coordinates refer to, if it is known without reading the image."""
    marks: Sequence[Mark]
    layers: Sequence[Layer]
    note: str = ""

    def mark_at(self, x: float, y: float, options: ViewOptions) -> int:
        """Return the `mark_id` at a point, from the topmost layer that has one, or NONE."""
        found = (layer.mark_at(x, y, options) for layer in reversed(self.layers))
        return next((each for each in found if each != NONE), NONE)

    def with_layers(self, layers: Sequence[Layer]) -> "Scene":
        """Return the scene with `layers` added on top."""
        return replace(self, layers=[*self.layers, *layers]) if layers else self

    def mark(self, mark_id: int) -> Mark | None:
        """The mark with this id, if the scene has it."""
        return next((each for each in self.marks if each.mark_id == mark_id), None)

    def frame_size(self, image_data: Array | None) -> tuple[int, int]:
        """Return the (width, height) that coordinates refer to.

        `image_data` has shape (height, width, 3). If there is neither a `size` nor an image, return
        the size of a blank frame that contains the boxes.
        """
        if self.size:
            return self.size
        if image_data is not None:
            return image_data.shape[1], image_data.shape[0]
        boxes = [mark.box for mark in self.marks if mark.box]
        width = max([USUAL_BLANK_SIZE[0], *(xmax + 1 for _, _, xmax, _ in boxes)])
        height = max([USUAL_BLANK_SIZE[1], *(ymax + 1 for _, _, _, ymax in boxes)])
        return round(min(width, LONGEST_BLANK_SIDE)), round(min(height, LONGEST_BLANK_SIDE))

    def drawn_size(self, image_data: Array | None) -> tuple[int, int]:
        """Return the (width, height) whose aspect ratio is drawn: the image's, if there is one.

        The overlay is scaled from `frame_size` to this size, separately on each axis.
        """
        return (
            self.frame_size(None)
            if image_data is None
            else (image_data.shape[1], image_data.shape[0])
        )

    def shape_warning(self, image_data: Array | None) -> str:
        """Return a warning if the annotation and the image differ in aspect ratio, or else ""."""
        annotated, drawn = self.frame_size(image_data), self.drawn_size(image_data)
        if not _aspect_ratios_differ(annotated, drawn):
            return ""
        return (
            f"The annotation ({annotated[0]} × {annotated[1]}) and the image ({drawn[0]} × "
            f"{drawn[1]}) have different aspect ratios. The overlay is stretched to fit."
        )


def _aspect_ratios_differ(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether two (width, height) sizes differ in aspect ratio by more than rounding explains.

    The tolerance is one pixel on the short side of the smaller size.
    """
    return abs(first[0] * second[1] - first[1] * second[0]) > max(*first, *second)


@dataclass(frozen=True, eq=False)
class Lane:
    """One row of a timeline: the outcome of a track, or of a class, in each frame."""

    title: str
    colour: str
    """The track's colour, if the lane shows a track."""
    states: Ints
    """(frames,): an index into `Timeline.tones`, or NONE."""
    is_gt: bool = True
    track: int = NONE
    mark_id: int = NONE
    """The id of the lane's mark, if that id is the same in every frame."""

    @property
    def error_frames(self) -> int:
        """The number of frames in which it is wrong or missed."""
        return int(np.count_nonzero(self.states >= Timeline.tones.index(Tone.WRONG)))

    def has(self, mark: Mark) -> bool:
        """Whether a mark, from any frame, belongs to this lane."""
        is_of_track = self.track != NONE and (mark.track, mark.is_gt) == (
            self.track,
            self.is_gt,
        )
        return is_of_track or mark.mark_id == self.mark_id


@dataclass(frozen=True, eq=False)
class Timeline:
    """The outcomes in a video, frame by frame."""

    images: Ints
    """(frames,): each frame's position in the dataset."""
    counts: Ints
    """(tones, frames): how many boxes have each outcome."""
    lanes: Sequence[Lane] = field(default_factory=list)
    """Those with errors come first."""
    pixel_error: Floats | None = None
    """(frames,): the fraction of wrong pixels, or NaN. Segmentation uses it instead of `counts`."""
    noun: str = "boxes"
    events: Sequence[IdentityEvent] = ()
    """The video's identity switches and fragmentations, in order of time."""
    tones = (Tone.CORRECT, Tone.UNSCORED, Tone.WRONG, Tone.MISSED)

    @property
    def errors(self) -> Ints:
        """(frames,): false positives plus missed boxes, or the pixel error in steps of 5%."""
        if self.pixel_error is not None:
            return (np.nan_to_num(self.pixel_error) * 20).astype(np.int32)
        fp, missed = (self.counts[self.tones.index(each)] for each in (Tone.WRONG, Tone.MISSED))
        return fp + missed


def errors_first(groups: Iterable[Sequence[Lane]]) -> list[Lane]:
    """Join groups of lanes that belong together, those with most frames in error first."""
    ordered = sorted(groups, key=lambda group: -sum(lane.error_frames for lane in group))
    return [lane for group in ordered for lane in group]
