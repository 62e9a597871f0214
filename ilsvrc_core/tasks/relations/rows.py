"""Predicted relations, each with the track of its subject and of its object."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ilsvrc_core.data.objects import Boxes, Corners
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.vidvrd import Spans
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.support.arrays import Array, Floats, Ints, first_of_runs, without_binary_noise

SUBJECT, OBJECT = ROLES = range(2)

BoxAdjustment = Callable[[Floats, Ints], Sequence[Floats]]
"""From written boxes, (4, boxes), and their video's width and height, to corners."""


@dataclass(frozen=True, eq=False)
class BoxTracks:
    """The rows' boxes, which stay in the blocks in which they were read, since they are many."""

    blocks: Sequence[Array]
    """Each is (boxes, 4)."""
    block: Ints
    """(rows,)."""
    start: Ints
    """(rows, roles): where each track begins in its block."""
    length: Ints
    """(rows, roles)."""

    def take(self, which: Any) -> "BoxTracks":
        """Those of the rows that any NumPy index selects."""
        return BoxTracks(self.blocks, self.block[which], self.start[which], self.length[which])

    def exchanged(self) -> "BoxTracks":
        """With the subjects' for the objects'."""
        return replace(self, start=self.start[:, ::-1], length=self.length[:, ::-1])


@dataclass(frozen=True, eq=False)
class Relations(Spans):
    """In file order. Past the kit's own, `objects` and `predicates` go on with unknown names."""

    confidence: Floats
    line: Ints
    place: Ints
    """Where each stands in its video's list, from 1."""
    tracks: BoxTracks
    objects: Sequence[str]
    predicates: Sequence[str]
    other_keys: Mapping[str, Any]
    """What the file holds beside its results."""
    adjustments: tuple[BoxAdjustment, ...] = ()
    """The conventions of boxes, which are undone whenever some are read."""

    def boxes(self, rows: Ints, role: int, size: Ints) -> Floats:
        """(4, boxes): the tracks of these rows, end to end. `size` is their video's."""
        tracks = self.tracks
        columns = tracks.block[rows], tracks.start[rows, role], tracks.length[rows, role]
        parts = [
            tracks.blocks[b][s : s + n]
            for b, s, n in zip(*(e.tolist() for e in columns), strict=True)
        ]
        return self._adjusted(np.concatenate([np.empty((0, 4)), *parts]).T, size)

    def box(self, row: int, role: int, frame: int, size: Ints) -> Corners | None:
        """The corners of one row's subject or object in a frame of its video, if it has any."""
        step = frame - self.begin[row]
        if not 0 <= step < self.tracks.length[row, role]:
            return None
        written = self.tracks.blocks[self.tracks.block[row]][self.tracks.start[row, role] + step]
        return Boxes(*self._adjusted(written[:, None], size)).corners(0)

    def first_boxes(self, dataset: Dataset) -> Boxes:
        """The first box of each row's subject or object, in turn."""
        sizes = dataset.sizes[self.image]
        boxes = (self.box(row, row % 2, self.begin[row], sizes[row]) for row in range(len(self)))
        return Boxes.from_rows(list(filter(None, boxes)))

    def _adjusted(self, written: Array, size: Ints) -> Floats:
        corners = np.ascontiguousarray(written, np.float64)
        with np.errstate(all="ignore"):
            for adjust in self.adjustments:
                corners = without_binary_noise(np.array(adjust(corners, size)))
        return corners

    def title(self, spans: Spans, row: int) -> str:
        """The triplet of one of these rows, or of a true relation, in words."""
        subject, object_ = (self.objects[each[row]] for each in (spans.subject, spans.object))
        return f"{subject} {self.predicates[spans.label[row]]} {object_}"

    def triplet_keys(self, spans: Spans) -> Ints:
        """One number for the video and triplet of each of these rows, or of true relations."""
        key = pair_keys(
            pair_keys(spans.video, spans.subject, len(self.objects)),
            spans.object,
            len(self.objects),
        )
        return pair_keys(key, spans.label, len(self.predicates))

    def batches(self, rows: Ints, most_boxes: int = 1 << 16) -> list[Ints]:
        """These rows by video, in parts of one video that are small enough for the CPU's cache."""
        rows = rows[np.argsort(self.video[rows], kind="stable")]
        # A row also costs as much as some boxes, when it is set against every true relation.
        part = np.cumsum(self.tracks.length[rows].max(axis=1, initial=0) + 50) // most_boxes
        starts = np.flatnonzero(first_of_runs(part) | first_of_runs(self.video[rows]))
        return np.split(rows, starts)[1:]
