"""The boxes of MOTChallenge's files: as written, and as objects that can be scored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.support.arrays import NONE, Flags, Floats, Ints
from ilsvrc_core.support.columns import Columns

FIRST_PIXEL = 1


@dataclass(frozen=True, eq=False)
class WrittenTracks(Columns):
    """Rows as their files give them. `image` is the frame's number within its video."""

    video: Ints
    track: Floats
    box: Floats
    """(rows, 4): left, top, width and height."""
    confidence: Floats
    line: Ints
    videos_with_file: tuple[int, ...] = ()
    """An empty file says that nothing was tracked, and a missing one says nothing."""

    def image_positions(self, videos: Videos) -> Ints:
        """Return each row's position in the image list, or NONE if its video lacks the frame."""
        frame = self.image
        exists = (frame >= 1) & (frame <= videos.lengths[self.video]) & (frame == np.floor(frame))
        return np.where(exists, videos.starts[self.video] + frame - 1, NONE).astype(np.int32)

    @property
    def boxes(self) -> Boxes:
        """The boxes with inclusive corners that count from 0."""
        return _edges(self.box).moved(-FIRST_PIXEL).grown(-1)


@dataclass(frozen=True, eq=False, kw_only=True)
class MotObjects(Objects):
    """Validated boxes, sorted by frame. Within a frame they keep the order of their file."""

    box: Floats
    """(rows, 4): left, top, width and height as written, since converting them would round."""
    videos_with_file: tuple[int, ...] = ()
    is_flagged: Flags | None = None
    """In the ground truth: whether the seventh field says that the box counts."""
    mot_class: Floats | None = None
    """In the ground truth: the eighth field, which is the class from MOT16 on."""

    @classmethod
    def of(cls, rows: WrittenTracks, videos: Videos, **columns: Any) -> Self:
        """Build objects from rows that have valid frames and ids."""
        image = rows.image_positions(videos)
        objects = cls(
            image,
            np.zeros(len(rows), np.int32),
            rows.confidence,
            rows.boxes,
            rows.line,
            rows.track.astype(np.int32),
            box=rows.box,
            videos_with_file=rows.videos_with_file,
            **columns,
        )
        return objects.take(np.argsort(image, kind="stable"))

    @property
    def edges(self) -> Boxes:
        """The boxes as TrackEval has them: in the file's coordinates, with left + width as xmax."""
        return _edges(self.box)


def _edges(box: Floats) -> Boxes:
    left, top, width, height = box.T.copy()
    with np.errstate(over="ignore"):
        return Boxes(left, top, left + width, top + height)
