"""Validating a tracker's rows against the sequences of a MOTChallenge dataset."""

import numpy as np

from ilsvrc_core.datasets.image_list import Videos
from ilsvrc_core.diagnosis.parameters import CLIP_FRAMES, STRAY_SHARE
from ilsvrc_core.files import mot_rows as fields
from ilsvrc_core.formats.mot.dataset import MotDataset
from ilsvrc_core.formats.mot.rows import MotObjects, WrittenTracks
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.tracks import number_tracks
from ilsvrc_core.support.arrays import NONE, Flags, Floats, in_any, is_repeat, is_whole_from
from ilsvrc_core.tasks.tracking.unlinked import unlinked_tracks
from ilsvrc_core.validation.findings import Finding, Findings, RowFlagger, file_finding

_ID_LIMIT = 2**31


def validate_mot(written: WrittenTracks, dataset: MotDataset, findings: Findings) -> MotObjects:
    """Return the rows that can be scored: in a frame of their video, with an id of their own."""
    videos = dataset.images.videos
    assert videos is not None
    image, track = written.image_positions(videos), written.track
    flagger, is_outside = RowFlagger(findings, written.line, image), image == NONE
    message = _frame_range_message(written, is_outside, videos)
    flagger.flag("frame-range", is_outside, message, fields.FRAME)
    is_bad_id = ~is_whole_from(track, 0)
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
    findings += _low_coverage(written, dataset)
    rows = MotObjects.of(written.where(is_valid & ~is_twice), videos)
    findings += unlinked_tracks(number_tracks(rows, videos.of_image))
    return rows


def stops_early(written: WrittenTracks, dataset: MotDataset) -> bool:
    """Whether the rows end far before the ground truth does, in every sequence that has rows."""
    last = _last_frames(written, dataset)
    ends = dataset.last_gt_frames[last > 0]
    left = ends - last[last > 0]
    return bool(len(left) and (left > np.maximum(STRAY_SHARE * ends, CLIP_FRAMES)).all())


def _last_frames(written: WrittenTracks, dataset: MotDataset) -> Floats:
    last = np.zeros(len(dataset.sequence_names))
    np.maximum.at(last, written.video, written.image)
    return last


def _low_coverage(written: WrittenTracks, dataset: MotDataset) -> list[Finding]:
    if not stops_early(written, dataset):
        return []
    last, names = _last_frames(written, dataset), dataset.sequence_names
    videos = np.flatnonzero(last)
    message = (
        f"The tracks stop far before the end of every sequence, such as at frame "
        f"{last[videos[0]]:,.0f} of {dataset.last_gt_frames[videos[0]]:,} in {names[videos[0]]}. "
        "The later objects count as missed. If the tracker ran on half of each sequence, put that "
        "half's ground truth, such as gt_val_half.txt, beside gt.txt and choose it with --truth."
    )
    return [Finding("low-coverage", message, len(videos), files=[names[e] for e in videos])]


def _frame_range_message(written: WrittenTracks, is_outside: Flags, videos: Videos) -> str:
    if not is_outside.any():
        return ""
    row = is_outside.argmax()
    name, length = videos.names[written.video[row]], videos.lengths[written.video[row]]
    return (
        f"(has|have) a frame that the sequence lacks, such as frame {written.image[row]:g} of "
        f"{name}, which has frames 1 to {length:,}. TrackEval would stop."
    )
