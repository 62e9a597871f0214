"""Validating a tracker's rows against the sequences of a MOTChallenge dataset."""

import numpy as np

from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.files import mot_rows as fields
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.rows import MotObjects, WrittenTracks
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.tracks import number_tracks
from ilsvrc_core.support.arrays import NONE, Flags, in_any, is_repeat
from ilsvrc_core.support.wording import when
from ilsvrc_core.tasks.tracking.unlinked import unlinked_tracks
from ilsvrc_core.validation.findings import Findings, RowFlagger, file_finding

_ID_LIMIT = 2**31


def validate_mot(written: WrittenTracks, dataset: MotDataset, findings: Findings) -> MotObjects:
    """Return the rows that can be scored: in a frame of their video, with an id of their own."""
    videos = dataset.images.videos
    assert videos is not None
    image, track = written.image_positions(videos), written.track
    flagger, is_outside = RowFlagger(findings, written.line, image), image == NONE
    message = _frame_range_message(written, is_outside, videos, dataset.unmeasured)
    flagger.flag("frame-range", is_outside, message, fields.FRAME)
    is_bad_id = (track < 0) | (track >= _ID_LIMIT) | (track % 1 != 0)
    message = (
        f"(has|have) a track id that is not a whole number from 0 to {_ID_LIMIT - 1:,}. TrackEval "
        "would stop, or merge it with another id."
    )
    flagger.flag("track-id", is_bad_id, message, fields.TRACK)
    is_valid, is_twice = ~is_outside & ~is_bad_id, np.zeros(len(written), bool)
    ids = track[is_valid].astype(np.int64)
    is_twice[is_valid] = is_repeat(pair_keys(ids, image[is_valid], len(dataset.images)))
    message = "(repeats|repeat) a track id in one frame. TrackEval would stop."
    flagger.flag("track-frame-twice", is_twice, message, fields.TRACK)
    message = "(has|have) a width or height that is not positive. Such a box matches no object."
    flagger.flag("empty-box", in_any(written.box[:, 2:] <= 0), message, fields.WIDTH, 2)

    missing = [
        f"{e}.txt" for at, e in enumerate(videos.names) if at not in written.videos_with_file
    ]
    message = (
        f"The predictions lack {{files}} of the {len(videos.names):,} that the {dataset.split} "
        "split needs. TrackEval would stop."
    )
    findings += file_finding("missing-sequences", message, missing)
    rows = MotObjects.of(written.where(is_valid & ~is_twice), videos)
    findings += unlinked_tracks(number_tracks(rows, videos.of_image))
    return rows


def _frame_range_message(
    written: WrittenTracks, is_outside: Flags, videos: Videos, unmeasured: list[str]
) -> str:
    if not is_outside.any():
        return ""
    row = is_outside.argmax()
    name, length = videos.names[written.video[row]], videos.lengths[written.video[row]]
    return (
        f"(has|have) a frame that the sequence lacks, such as frame {written.image[row]:g} of "
        f"{name}, which has frames 1 to {length:,}. TrackEval would stop."
    ) + when(
        name in unmeasured and written.image[row] > length,
        " If it is longer than its ground truth, add a seqinfo.ini with its seqLength.",
    )
