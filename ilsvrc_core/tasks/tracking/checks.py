"""Validating predicted tracks."""

import numpy as np

from ilsvrc_core.data.objects import Objects, WrittenBoxes
from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.formats.box_format import BoxFormat
from ilsvrc_core.metrics.pairing import pair_keys
from ilsvrc_core.metrics.tracks import number_tracks
from ilsvrc_core.support.arrays import Flags, Ints, best_of_groups, is_repeat
from ilsvrc_core.support.progress import report
from ilsvrc_core.tasks.detection.checks import (
    rounded_confidences,
    validate_boxes,
    with_valid_track_ids,
)
from ilsvrc_core.tasks.tracking.unlinked import unlinked_tracks
from ilsvrc_core.validation.findings import Findings, RowFlagger


def validate_tracks(
    written: WrittenBoxes, dataset: Dataset, findings: Findings, box_format: BoxFormat
) -> Objects:
    """Return the rows that can be scored: one class per track, and one box in each frame."""
    rows = validate_boxes(written, dataset, findings, box_format)
    videos = dataset.images.videos
    assert videos is not None

    def without(code: str, bad: Flags, message: str, column: int) -> Objects:
        RowFlagger(findings, rows.line, rows.image).flag(code, bad, message, column)
        return rows.where(~bad)

    rows = with_valid_track_ids(rows, 0, findings)
    report("Checking tracks")
    track = number_tracks(rows, videos.of_image)
    other_class = rows.label != _commonest_class(track, rows.label, len(dataset.classes))[track]
    rows = without(
        "track-classes",
        other_class,
        "(has|have) a class that differs from the most common class of the track.",
        1,
    )
    report("Checking tracks")
    frames = pair_keys(track[~other_class], rows.image, len(dataset.images))
    message = (
        "(repeats|repeat) a frame of a track. The official evaluation code would count the frame "
        "twice."
    )
    rows = without("track-frame-twice", is_repeat(frames), message, 0)
    findings += unlinked_tracks(track)
    findings += rounded_confidences(rows)
    return rows


def _commonest_class(track: Ints, label: Ints, class_count: int) -> Ints:
    """Return (tracks,): each track's most common class. `track` and `label` are (boxes,)."""
    pairs, counts = np.unique(pair_keys(track, label, class_count), return_counts=True)
    return pairs[best_of_groups(pairs // class_count, counts)] % class_count
