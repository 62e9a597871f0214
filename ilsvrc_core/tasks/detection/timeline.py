"""The timeline of a video: its outcomes, frame by frame."""

import numpy as np

from ilsvrc_core.drawing.palette import Tone, track_colour
from ilsvrc_core.drawing.scene import Lane, Timeline
from ilsvrc_core.metrics.scoring import FALSE_POSITIVE, TRUE_POSITIVE, UNSCORED
from ilsvrc_core.support.arrays import NONE, Ints
from ilsvrc_core.tasks.detection.matches import Matches

MOST_LANES = 60

_TRUE_POSITIVE, _UNSCORED, _FALSE_POSITIVE, _MISSED = (
    Timeline.tones.index(tone) for tone in (Tone.CORRECT, Tone.UNSCORED, Tone.WRONG, Tone.MISSED)
)


def build_timeline(matches: Matches, images: Ints, min_confidence: float) -> Timeline:
    """Build a timeline with a lane for each track, or for each class without track ids.

    `images` holds the positions of one video's frames, in ascending order.
    """
    names = matches.dataset.classes.names

    def within(image: Ints) -> Ints:
        rows = np.flatnonzero((image >= images[0]) & (image <= images[-1]))
        return rows[np.isin(image[rows], images)]

    rows = within(matches.detections.image)
    rows = rows[matches.detections.confidence[rows] >= min_confidence]
    outcome = matches.outcome[rows]
    states = np.select(
        [outcome == TRUE_POSITIVE, outcome == FALSE_POSITIVE, outcome == UNSCORED],
        [_TRUE_POSITIVE, _FALSE_POSITIVE, _UNSCORED],
        NONE,
    )
    predicted = matches.detections.take(rows)
    gt_rows = within(matches.gt.image)
    gt = matches.gt.take(gt_rows)
    gt_states = np.where(matches.found(gt_rows, min_confidence), _TRUE_POSITIVE, _MISSED)

    counts = np.zeros((len(Timeline.tones), len(images)), np.int32)
    frame, gt_frame = (np.searchsorted(images, each.image) for each in (predicted, gt))
    np.add.at(counts, (states[states != NONE], frame[states != NONE]), 1)
    np.add.at(counts[_MISSED], gt_frame[gt_states == _MISSED], 1)

    def lanes(
        label: Ints, track: Ints | None, frame: Ints, state: Ints, *, is_gt: bool
    ) -> list[Lane]:
        side = "GT" if is_gt else "Predicted"
        key = label if track is None else track
        values, first, lengths = np.unique(key, return_index=True, return_counts=True)
        found = []
        for each in np.sort(np.argsort(-lengths, kind="stable")[:MOST_LANES]):
            worst = np.full(len(images), NONE, np.int8)
            in_lane = key == values[each]
            np.maximum.at(worst, frame[in_lane], state[in_lane])
            title, number = f"{side} {names[label[first[each]]]}", int(values[each])
            colour = track_colour(number, is_gt=is_gt)
            found.append(
                Lane(title, "", worst, is_gt)
                if track is None
                else Lane(f"{title} #{number}", colour, worst, is_gt, track=number)
            )
        return found

    predicted_tracks = predicted.track if matches.has_tracks else None
    return Timeline(
        images,
        counts,
        lanes(gt.label, gt.track, gt_frame, gt_states, is_gt=True)
        + lanes(predicted.label, predicted_tracks, frame, states, is_gt=False),
    )
