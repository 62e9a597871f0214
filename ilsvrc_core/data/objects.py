"""Ground-truth and predicted objects, as NumPy columns with one row for each object.

Predictions pass through three types. `WrittenBoxes` is what a file says. `PlacedBoxes` has its ids
looked up in the dataset. `Objects` is validated, and is also the type of the ground truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, cast

import numpy as np

from ilsvrc_core.data.boxes import Boxes, corners_of
from ilsvrc_core.data.run_lengths import RunLengths
from ilsvrc_core.support.arrays import Array, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns
from ilsvrc_core.support.lazy import lazy


class _IdList(Protocol):
    def positions(self, ids: Array, /) -> Ints: ...


@dataclass(frozen=True, eq=False)
class BoxColumns(Columns):
    """The columns that every table of boxes has. Each has the shape (rows,)."""

    label: Array
    confidence: Floats
    """The model's score for each prediction. It is NaN in the ground truth."""
    boxes: Boxes
    line: Ints
    """Each row's line or record number in its file, from 1, or 0 where that is not known."""
    track: Array | None = None
    """Track ids, which are unique only within one video."""
    masks: RunLengths | None = None
    written_area: Floats | None = None
    """Width times height, if the file gave those. Computing it from corners would round."""
    has_own_boxes: bool = True
    """False if the file gave only masks, so that `boxes` are the tight boxes around them."""
    has_inclusive_corners: bool = True
    """False while xmax is x + width, as read from COCO's format. It is True once validated."""
    first_pixel: int = 0
    """1 while the pixels are counted from 1, as in Pascal VOC. It is 0 once validated."""
    place_noun: str = "line"
    """What `line` counts in messages: "line", "record" or "row"."""

    def in_field_order(self) -> list[Array]:
        """Return the columns as in ILSVRC's text files: image, class, any track, score and box."""
        track = [] if self.track is None else [self.track]
        return [self.image, self.label, *track, self.confidence, *self.boxes]


@dataclass(frozen=True, eq=False)
class Objects(BoxColumns):
    """Ground-truth objects or validated predictions, ready for any scoring protocol.

    `image` and `label` are positions from 0 in the dataset's lists of images and classes.
    The ground truth is sorted by image, and predictions keep the order of their file.
    """

    crowd: Flags | None = None
    """Whether each object is a crowd region (COCO's iscrowd), which is never required."""
    difficult: Flags | None = None
    """Whether each object is marked as difficult, as in Pascal VOC. It need not be found."""
    occluded: Flags | None = None
    annotated_area: Floats | None = None
    """The `area` field of COCO's annotations, in square pixels."""
    has_id_zero: Flags | None = None
    """Whether each annotation has the id 0, which pycocotools never credits as a match."""
    written_boxes: Boxes | None = None
    """The boxes with x + width as xmax, kept only if making them inclusive has rounded any."""

    @classmethod
    def ground_truth(cls, image: Ints, label: Ints, boxes: Boxes, **optional: Any) -> "Objects":
        """Build ground-truth objects. `optional` holds any of the columns that have defaults."""
        unknown = np.broadcast_to(np.nan, len(image)), np.broadcast_to(np.int32(0), len(image))
        return cls(image, label, unknown[0], boxes, unknown[1], **optional)

    @classmethod
    def none(cls) -> "Objects":
        """Return no objects, to stand in for the ground truth of a split that has none."""
        empty = np.empty(0, np.int32)
        return cls.ground_truth(empty, empty, Boxes.from_rows([]), masks=RunLengths.of([]))

    def with_inclusive_corners(self) -> Self:
        """Return the objects with inclusive corners. Readers of x + width must call this."""
        if self.has_inclusive_corners:
            return self
        written = _kept_if_rounded(self.boxes) if self.has_own_boxes else None
        boxes = self.boxes.grown(-1)
        return replace(self, boxes=boxes, written_boxes=written, has_inclusive_corners=True)

    @lazy
    def is_crowd(self) -> Flags:
        """Whether each object is a crowd region. All are False if the format has no crowds."""
        return np.zeros(len(self), bool) if self.crowd is None else self.crowd

    @lazy
    def is_difficult(self) -> Flags:
        """Whether each object is difficult. All are False if the format has no such mark."""
        return np.zeros(len(self), bool) if self.difficult is None else self.difficult

    @lazy
    def is_optional(self) -> Flags:
        """Whether each object need not be found, as it is a crowd region or is difficult."""
        return self.is_crowd | self.is_difficult

    @property
    def box_area(self) -> Floats:
        """The area of each object's box, in square pixels."""
        return self.boxes.area if self.written_area is None else self.written_area

    @property
    def area(self) -> Floats:
        """The area in square pixels that makes an object small, medium or large.

        As in pycocotools, an annotated area comes first, then a box, and then the mask.
        """
        if self.annotated_area is not None:
            return self.annotated_area
        if self.has_own_boxes or self.masks is None:
            return self.box_area
        return self.masks.area.astype(np.float64)

    def rows_of(self, image: int) -> range:
        """Return the rows of one image. The objects must be sorted by image."""
        # With another dtype, NumPy would convert the whole column to search it.
        start, end = np.searchsorted(self.image, np.array([image, image + 1], self.image.dtype))
        return range(start, end)


@dataclass(frozen=True, eq=False)
class PlacedBoxes(BoxColumns):
    """Boxes with their file's own four numbers, but positions (or NONE) for images and classes."""

    def as_objects(self) -> Objects:
        """Return these rows as objects, with inclusive corners that count from 0."""
        rows = self
        if self.first_pixel:
            rows = replace(self, boxes=self.boxes.moved(-self.first_pixel), first_pixel=0)
        return Objects(**vars(rows)).with_inclusive_corners()


@dataclass(frozen=True, eq=False)
class WrittenBoxes(BoxColumns):
    """Predictions as their file gives them: its image ids, class ids and four numbers for a box."""

    def image_positions(self, images: _IdList) -> Ints:
        """Return the position of each row's image id in a list of images, or NONE."""
        return images.positions(self.image)

    def placed(self, images: _IdList, classes: _IdList) -> PlacedBoxes:
        """Return the rows with each id replaced by its position in the dataset, or by NONE."""
        return self.placed_at(images.positions(self.image), classes.positions(self.label))

    def placed_at(self, image: Ints, label: Ints) -> PlacedBoxes:
        """Return the rows with the positions `image` and `label` in place of their ids."""
        return PlacedBoxes(**vars(replace(self, image=image, label=label)))

    def with_masks(self, masks: RunLengths) -> Self:
        """Return the rows with `masks`. Rows without their own boxes get the masks' boxes."""
        boxes = self.boxes if self.has_own_boxes else cast(Boxes, _TightBoxes(masks))
        return replace(self, masks=masks, boxes=boxes)


def _kept_if_rounded(written: Boxes) -> Boxes | None:
    """Return the boxes if subtracting 1 would round any xmax or ymax, and otherwise None."""
    tiny = np.concatenate([end[end < 0.5] for end in (written.xmax, written.ymax)])
    return written if (tiny - 1 + 1 != tiny).any() else None


def corners_among(predictions: Objects, gt: Objects, rows: Ints) -> Floats:
    """Return corners as (rows, 4), where `rows` numbers the predictions and then the objects."""
    corners, is_gt = np.empty((len(rows), 4)), rows >= len(predictions)
    corners[~is_gt] = corners_of(predictions.boxes, rows[~is_gt])
    corners[is_gt] = corners_of(gt.boxes, rows[is_gt] - len(predictions))
    return corners


class _TightBoxes(Sequence[Floats]):
    """Stands in for the `Boxes` around masks, as x, y, x + width and y + height, until used.

    Measuring a mask means decoding it, and scoring masks needs the boxes of only a sample.
    """

    def __init__(self, masks: RunLengths, growth: int = 0) -> None:
        self._masks, self._growth = masks, growth

    @lazy
    def _measured(self) -> Boxes:
        x, y, width, height = self._masks.tight_boxes().T.copy()
        return Boxes(x, y, x + width, y + height).grown(self._growth)

    def take(self, which: Any) -> "Boxes | _TightBoxes":
        if "_measured" in vars(self):
            return self._measured.take(which)
        return _TightBoxes(self._masks.take(which), self._growth)

    def grown(self, pixels: int) -> "_TightBoxes":
        return _TightBoxes(self._masks, self._growth + pixels)

    def __len__(self) -> int:
        return len(Boxes._fields)

    def __getitem__(self, side: Any) -> Any:
        return self._measured[side]

    def __getattr__(self, name: str) -> Any:
        if not hasattr(Boxes, name):
            raise AttributeError(name)
        return getattr(self._measured, name)
