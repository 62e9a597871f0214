"""The timeline of a video: its outcomes, frame by frame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ilsvrc_core.data.objects import Objects
from ilsvrc_core.drawing.palette import Tone, track_colour
from ilsvrc_core.drawing.scene import Lane, Timeline, errors_first
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, TRUE_POSITIVE, UNSCORED
from ilsvrc_core.support.arrays import NONE, Flags, Ints, starts_of
from ilsvrc_core.tasks.detection.matches import Matches

MOST_LANES = 60

_TRUE_POSITIVE, _UNSCORED, _FALSE_POSITIVE, _MISSED = (
    Timeline.tones.index(tone) for tone in (Tone.CORRECT, Tone.UNSCORED, Tone.WRONG, Tone.MISSED)
)


def build_timeline(matches: Matches, images: Ints, min_confidence: float) -> Timeline:
    """Build the timeline of the detections from `min_confidence` up. See `timeline_of_boxes`."""
    rows = _within(matches.detections.image, images)
    rows = rows[matches.detections.confidence[rows] >= min_confidence]
    predicted, gt_rows = matches.detections.take(rows), _within(matches.gt.image, images)
    return timeline_of_boxes(
        images,
        matches.dataset.classes.names,
        predicted if matches.has_tracks else replace(predicted, track=None),
        matches.outcome[rows],
        matches.gt.take(gt_rows),
        matches.found(gt_rows, min_confidence),
    )


def timeline_of_boxes(
    images: Ints,
    names: Sequence[str],
    predicted: Objects,
    outcome: Ints,
    gt: Objects,
    is_found: Flags,
    most_lanes: int = MOST_LANES,
) -> Timeline:
    """Build a timeline with a lane for each of the worst tracks, or for each class without ids.

    `images` holds the positions of one video's frames, in ascending order, and boxes in other
    frames are left out. `outcome` belongs to `predicted`, and `is_found` to `gt`.
    """
    rows, gt_rows = _within(predicted.image, images), _within(gt.image, images)
    predicted, outcome, gt = predicted.take(rows), outcome[rows], gt.take(gt_rows)
    states = np.select(
        [outcome == TRUE_POSITIVE, outcome == FALSE_POSITIVE, outcome == UNSCORED],
        [_TRUE_POSITIVE, _FALSE_POSITIVE, _UNSCORED],
        NONE,
    )
    gt_states = np.where(is_found[gt_rows], _TRUE_POSITIVE, _MISSED)

    counts = np.zeros((len(Timeline.tones), len(images)), np.int32)
    frame, gt_frame = (np.searchsorted(images, each.image) for each in (predicted, gt))
    np.add.at(counts, (states[states != NONE], frame[states != NONE]), 1)
    np.add.at(counts[_MISSED], gt_frame[gt_states == _MISSED], 1)

    def lanes(boxes: Objects, frame: Ints, state: Ints, *, is_gt: bool) -> list[Lane]:
        side = "GT" if is_gt else "Predicted"
        key = boxes.label if boxes.track is None else boxes.track
        values, lengths = np.unique(key, return_counts=True)
        order, starts, found = np.argsort(key, kind="stable"), starts_of(lengths), []
        errors = np.bincount(np.searchsorted(values, key), state >= _FALSE_POSITIVE, len(values))
        for each in np.sort(np.lexsort((-lengths, -errors))[:most_lanes]):
            worst = np.full(len(images), NONE, np.int8)
            in_lane = order[starts[each] : starts[each] + lengths[each]]
            np.maximum.at(worst, frame[in_lane], state[in_lane])
            title, number = f"{side} {names[boxes.label[in_lane[0]]]}", int(values[each])
            colour = track_colour(number, is_gt=is_gt)
            found.append(
                Lane(title, "", worst, is_gt)
                if boxes.track is None
                else Lane(f"{title} #{number}", colour, worst, is_gt, track=number)
            )
        return found

    both = lanes(gt, gt_frame, gt_states, is_gt=True) + lanes(predicted, frame, states, is_gt=False)
    return Timeline(images, counts, errors_first([each] for each in both))


def _within(image: Ints, images: Ints) -> Ints:
    """Return the rows whose `image` is one of `images`, which ascend."""
    rows = np.flatnonzero((image >= images[0]) & (image <= images[-1]))
    return rows[np.isin(image[rows], images)]
