"""Voluminal IoU (vIoU) between predicted and ground-truth tracks, as VidVRD defines it."""

from collections.abc import Sequence

import numpy as np

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.vidvrd import OBJECT_TRACKS, GroundTruthRelations
from ilsvrc_core.support.arrays import Flags, Floats, Ints, expand_ranges, starts_of
from ilsvrc_core.tasks.relations.rows import Relations, videos_of

MIN_VIOU = 0.5


class Overlaps:
    """Compares the predictions `rows`, all of one video, with that video's ground-truth relations.

    Results have shape (predictions, ground-truth relations).
    """

    def __init__(
        self, predicted: Relations, rows: Ints, gt: GroundTruthRelations, dataset: Dataset
    ) -> None:
        video, self._tracks = predicted.video[rows[0]], dataset.load(OBJECT_TRACKS)
        self._frame_count = int(videos_of(dataset).lengths[video])
        self.gt_rows = np.arange(*np.searchsorted(gt.video, [video, video + 1]))
        self._gt = gt.take(self.gt_rows)
        self._predicted, self._rows = predicted, rows
        self._begin = predicted.begin[rows, None]
        self._first = np.maximum(self._begin, self._gt.begin)
        self._end = np.maximum(np.minimum(predicted.end[rows, None], self._gt.end), self._first)
        self._size = dataset.sizes[predicted.image[rows[0]]]

    @property
    def share_frames(self) -> Flags:
        """Whether each prediction shares at least one frame with each ground-truth relation."""
        return self._end > self._first

    def of(self, role: int, gt_roles: Sequence[int]) -> list[tuple[Floats, Floats]]:
        """Compare the predicted tracks of `role` with the ground-truth tracks of `gt_roles`.

        A role is SUBJECT or OBJECT. Return a pair for each of `gt_roles`: the vIoU of the whole
        tracks, and the vIoU within the frames that they share.
        """
        lengths = self._predicted.tracks.length[self._rows, role]
        boxes = Boxes(*self._predicted.boxes(self._rows, role, self._size))
        frame = expand_ranges(self._begin[:, 0], lengths)[1].clip(0, self._frame_count - 1)
        starts = starts_of(lengths)[:, None]
        # A track that is too short has no boxes for the last frames.
        low, high = (
            starts + (each - self._begin).clip(0, lengths[:, None])
            for each in (self._first, self._end)
        )
        # Each row is summed separately, so an extreme box affects no other row and ties stay exact.
        with np.errstate(all="ignore"):
            area = boxes.area
            volume, shared_volume = (
                _sums(area, starts, starts + lengths[:, None]),
                _sums(area, low, high),
            )
            vious = []
            for gt_role in gt_roles:
                tracks = (self._gt.subject_track, self._gt.object_track)[gt_role]
                shared, gt_volume, gt_shared = np.zeros((3, *low.shape))
                for track in np.unique(tracks).tolist():
                    has_track, gt_boxes = tracks == track, self._gt_boxes(track)
                    spans = self._first[:, has_track], self._end[:, has_track]
                    shared[:, has_track] = _sums(
                        _intersection(boxes, gt_boxes.take(frame)),
                        low[:, has_track],
                        high[:, has_track],
                    )
                    cumulative_area = np.append(0, np.cumsum(np.nan_to_num(gt_boxes.area)))
                    gt_volume[:, has_track] = (
                        cumulative_area[self._gt.end[has_track]]
                        - cumulative_area[self._gt.begin[has_track]]
                    )
                    first, end = (cumulative_area.take(each, mode="clip") for each in spans)
                    gt_shared[:, has_track] = end - first
                unions = volume + gt_volume - shared, shared_volume + gt_shared - shared
                whole, in_shared = (
                    np.where(shared > 0, np.nan_to_num(shared / e), 0) for e in unions
                )
                vious.append((whole, in_shared))
        return vious

    def _gt_boxes(self, track: int) -> Boxes:
        start = self._tracks.start[track]
        return Boxes(*self._tracks.boxes[:, start : start + self._frame_count])


def _intersection(first: Boxes, second: Boxes) -> Floats:
    """Return the intersection area of each pair of boxes, or 0 where a box is NaN."""
    width = np.minimum(first.xmax, second.xmax) - np.maximum(first.xmin, second.xmin) + 1
    height = np.minimum(first.ymax, second.ymax) - np.maximum(first.ymin, second.ymin) + 1
    return np.fmax(width, 0) * np.fmax(height, 0)


def _sums(values: Floats, low: Ints, high: Ints) -> Floats:
    """Return `values[low:high].sum()` for each pair of bounds, in the shape of `low` and `high`."""
    # Relations of one video mostly share their spans, so each distinct one is summed once.
    spans, which = np.unique(low.astype(np.int64) * (len(values) + 1) + high, return_inverse=True)
    bounds = np.column_stack(np.divmod(spans, len(values) + 1))
    sums = np.add.reduceat(np.append(values, 0), bounds.ravel())[::2] if len(spans) else values[:0]
    return np.where(bounds[:, 1] > bounds[:, 0], sums, 0)[which].reshape(low.shape)
