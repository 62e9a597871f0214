"""Predicted relations, each with the track of its subject and of its object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.data.boxes import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.formats.vidvrd import Spans
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Array, Floats, Ints, first_of_runs, without_binary_noise

SUBJECT, OBJECT = ROLES = range(2)
"""A role says which of a relation's two tracks is meant."""

_BOXES_AT_ONCE = 1 << 16

BoxAdjustment = Callable[[Floats, Ints], Sequence[Floats]]
"""Converts written boxes, shape (4, boxes), to corners, given the video's width and height."""


@dataclass(frozen=True, eq=False)
class BoxTracks:
    """The predicted tracks. Boxes stay in the blocks that were read, to avoid a large copy."""

    blocks: Sequence[Array]
    """Arrays of shape (boxes, 4)."""
    block: Ints
    """(rows,): the index of the block that contains each prediction's tracks."""
    start: Ints
    """(rows, roles): where each track begins in its block."""
    length: Ints
    """(rows, roles): the number of boxes in each track."""

    def take(self, which: Any) -> "BoxTracks":
        """Return the tracks of the rows that the NumPy index `which` selects."""
        return BoxTracks(self.blocks, self.block[which], self.start[which], self.length[which])

    def exchanged(self) -> "BoxTracks":
        """Return a copy with the subject and object tracks swapped."""
        return replace(self, start=self.start[:, ::-1], length=self.length[:, ::-1])


@dataclass(frozen=True, eq=False)
class Relations(Spans):
    """Predicted relations, in file order.

    `objects` and `predicates` list the dataset's names first, and then the file's unknown names.
    """

    confidence: Floats
    line: Ints
    place: Ints
    """(rows,): each record's position in its video's list, counted from 1."""
    tracks: BoxTracks
    objects: Sequence[str]
    predicates: Sequence[str]
    other_keys: Mapping[str, Any]
    """The file's top-level JSON keys other than "results", with their values."""
    adjustments: tuple[BoxAdjustment, ...] = ()
    """The conversions that undo box conventions. They are applied whenever boxes are read."""

    def boxes(self, rows: Ints, role: int, size: Ints) -> Floats:
        """Concatenate the subject's or object's tracks of `rows`, as corners of shape (4, boxes).

        `role` is SUBJECT or OBJECT, and `size` is the video's (width, height).
        """
        tracks = self.tracks
        columns = tracks.block[rows], tracks.start[rows, role], tracks.length[rows, role]
        parts = [
            tracks.blocks[b][s : s + n]
            for b, s, n in zip(*(e.tolist() for e in columns), strict=True)
        ]
        return self._adjusted(np.concatenate([np.empty((0, 4)), *parts]).T, size)

    def box(self, row: int, role: int, frame: int, size: Ints) -> Corners | None:
        """Return a row's subject or object box in a frame, or None if the track has none there."""
        step = frame - self.begin[row]
        if not 0 <= step < self.tracks.length[row, role]:
            return None
        written = self.tracks.blocks[self.tracks.block[row]][self.tracks.start[row, role] + step]
        return Boxes(*self._adjusted(written[:, None], size)).corners(0)

    def first_boxes(self, dataset: Dataset) -> Boxes:
        """Return one first-frame box per row: the subject for even rows, the object for odd."""
        sizes = dataset.sizes[self.image]
        boxes = (self.box(row, row % 2, self.begin[row], sizes[row]) for row in range(len(self)))
        return Boxes.from_rows(list(filter(None, boxes)))

    def _adjusted(self, written: Array, size: Ints) -> Floats:
        corners = np.ascontiguousarray(written, np.float64)
        with np.errstate(all="ignore"):
            for adjust in self.adjustments:
                corners = without_binary_noise(np.array(adjust(corners, size)))
        return corners

    def triplet(self, spans: Spans, row: int) -> tuple[str, str, str]:
        """Name the subject, predicate and object of a row of `spans`, predicted or ground truth."""
        subject, object_ = self.objects[spans.subject[row]], self.objects[spans.object[row]]
        return subject, self.predicates[spans.label[row]], object_

    def triplet_keys(self, spans: Spans) -> Ints:
        """Encode the video and triplet of each of `spans` (predicted or ground truth) as an int."""
        key = pair_keys(
            pair_keys(spans.video, spans.subject, len(self.objects)),
            spans.object,
            len(self.objects),
        )
        return pair_keys(key, spans.label, len(self.predicates))

    def batches(self, rows: Ints) -> list[Ints]:
        """Split `rows` into batches that each lie in one video and fit in the CPU cache."""
        rows = rows[np.argsort(self.video[rows], kind="stable")]
        # Comparing a row with every ground-truth relation costs about as much as 50 more boxes.
        part = np.cumsum(self.tracks.length[rows].max(axis=1, initial=0) + 50) // _BOXES_AT_ONCE
        starts = np.flatnonzero(first_of_runs(part) | first_of_runs(self.video[rows]))
        return np.split(rows, starts)[1:]


def videos_of(dataset: Dataset) -> Videos:
    """Return the videos of a dataset of relations, which never has still images."""
    assert dataset.images.videos is not None
    return dataset.images.videos


def image_of_frame(spans: Spans, frame: Ints, dataset: Dataset) -> Ints:
    """Return (spans,): the image position of `frame`, which is clamped to each span's video."""
    return spans.image + frame.clip(0, videos_of(dataset).lengths[spans.video] - 1)
