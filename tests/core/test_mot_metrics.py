"""AMOTA against its definition, and small cases of CLEAR MOT."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics import amota
from ilsvrc_core.metrics.clear import ClearMatches
from ilsvrc_core.metrics.frame_pairs import FramePairs, TrackedBoxes
from ilsvrc_core.metrics.hota import hota_matches
from ilsvrc_core.metrics.mot import MotSums
from ilsvrc_core.metrics.overlap import iou

FRAMES = 12
VIDEO_OF = np.repeat([0, 1], FRAMES)


def frame_pairs(detections, gt):
    return FramePairs.of(*(TrackedBoxes.of(each, VIDEO_OF, 2) for each in (gt, detections)))


def clear_mot(detections, gt):
    frames = frame_pairs(detections, gt)
    return MotSums.of(frames, ClearMatches.of(frames), hota_matches(frames), 4).combined()


def average_mot(detections, gt):
    return amota.average_mot(frame_pairs(detections, gt), detections.confidence, 2)


def columns(predicted, gt_rows):
    """Rows are (frame, label, track, left, confidence), of boxes 100 pixels square."""

    def split(rows):
        frame, label, track, left, confidence = np.reshape(rows, (-1, 5)).T * 1.0
        boxes = Boxes(left, left * 0, left + 99, left * 0 + 99)
        return frame.astype(int), label.astype(int), track.astype(int), boxes, confidence

    frame, label, track, boxes, confidence = split(predicted)
    detections = Objects(frame, label, confidence, boxes, np.arange(len(frame)), track)
    frame, label, track, boxes, _ = split(sorted(gt_rows, key=lambda row: row[0]))
    return detections, Objects.ground_truth(frame, label, boxes, track=track)


def score(metric, predicted, gt_rows):
    return metric(*columns(predicted, gt_rows))


def still(frames, track, left=0, confidence=1, label=0):
    return [(frame, label, track, left, confidence) for frame in frames]


def crowd(random, tracks):
    rows = []
    for first in 0, FRAMES:
        for track in range(tracks):
            label, start, presence = random.random() < 0.2, *random.uniform([0, 0.2], [120, 1.3])
            left = start + np.cumsum(random.normal(0, 12, FRAMES))
            for frame in np.flatnonzero(random.random(FRAMES) < presence):
                rows.append((first + frame, label, track, left[frame], random.random()))
    return random.permutation(rows).tolist()


def identities(rows):
    return VIDEO_OF[rows.image] * 100 + rows.track


def plain_matches(detections, gt):
    """CLEAR's matches of one class, as (predicted track, IoU, whether it is a switch)."""
    matches, last, previous = [], {}, {}
    for frame in sorted(set(gt.image) & set(detections.image)):
        frame_gt, found = gt.take(gt.image == frame), detections.take(detections.image == frame)
        objects, tracks = identities(frame_gt), identities(found)
        overlap = iou(frame_gt.boxes.take(np.s_[:, None]), found.boxes)
        is_kept = np.array([previous.get(each, -1) for each in objects])[:, None] == tracks
        cells = zip(
            *linear_sum_assignment(-(overlap + 1000 * is_kept) * (overlap >= 0.5)), strict=True
        )
        cells = [cell for cell in cells if overlap[cell] >= 0.5]
        previous = {objects[row]: tracks[column] for row, column in cells}
        for row, column in cells:
            is_switch = last.get(objects[row], tracks[column]) != tracks[column]
            matches.append((tracks[column], overlap[row, column], is_switch))
        last |= previous
    return np.reshape(matches, (-1, 3)).T


def averages_of_one_class(detections, gt):
    """The definition in full, which matches every level afresh."""
    track = identities(detections)
    mean = {each: detections.confidence[track == each].mean() for each in track}
    matched, _, is_switch = plain_matches(detections, gt)
    falling = sorted(map(mean.get, matched[is_switch == 0]), reverse=True)
    recalls = [count / len(gt) for count in range(1, len(falling) + 1)]

    accuracy, distance = np.zeros(40), np.ones(40)
    for place, level in enumerate(np.linspace(0.1, 1, 40).round(12)):
        if level <= max(recalls, default=0):
            threshold = np.interp(level, recalls, falling)
            kept = np.array([mean[each] >= threshold for each in track])
            _, overlap, is_switch = plain_matches(detections.take(kept), gt)
            recall = (is_switch == 0).sum() / len(gt)
            errors = len(gt) + kept.sum() - 2 * len(overlap) + is_switch.sum()
            excess = errors - (1 - recall) * len(gt)
            accuracy[place] = max(0, 1 - excess / (recall * len(gt)))
            distance[place] = 1 - overlap.mean()
    return accuracy.mean(), distance.mean()


@pytest.mark.parametrize("seed", range(5))
def test_averages_agree_with_scoring_every_class_and_level_in_full(seed):
    random = np.random.default_rng(seed)
    detections, gt = columns(crowd(random, 7), crowd(random, 5))
    by_class = [
        averages_of_one_class(*(rows.take(rows.label == label) for rows in (detections, gt)))
        for label in set(gt.label)
    ]
    expected = dict(zip(("amota", "amotp"), np.mean(by_class, axis=0), strict=True))
    assert expected["amota"] > 0
    assert average_mot(detections, gt) == pytest.approx(expected)


def test_a_rare_class_counts_as_much_as_a_common_one():
    common, rare = still(range(12), 0), still([0], 1, left=500, label=1)
    assert score(average_mot, common, common + rare) == pytest.approx({"amota": 0.5, "amotp": 0.5})


def test_a_class_without_ground_truth_is_left_out_of_the_averages():
    gt = still(range(12), 0)
    assert score(average_mot, gt + still(range(12), 1, label=1), gt)["amota"] == 1


def test_accuracy_goes_by_the_recall_that_was_measured():
    # Every level keeps both tracks, and so has 10 true and 2 false positives.
    gt = still(range(10), 0)
    assert score(average_mot, gt + still(range(2), 1, 500), gt)["amota"] == pytest.approx(0.8)


def test_a_switch_adds_nothing_to_the_recall():
    # Nine of ten boxes are true positives, and 35 levels are at most 0.9.
    halves = still(range(5), 1) + still(range(5, 10), 2)
    assert score(average_mot, halves, still(range(10), 0))["amota"] == pytest.approx(35 / 40)


def test_a_match_survives_frames_without_predictions_and_a_closer_rival():
    scores = score(clear_mot, still([0, 3], 1, left=25) + still([3], 2), still(range(4), 0))
    assert (scores["switches"], scores["false_positives"], scores["motp"]) == (0, 1, 0.6)


def test_track_ids_start_afresh_in_each_video():
    last, first = FRAMES - 1, FRAMES
    scores = score(clear_mot, still([last], 1) + still([first], 2), still([last, first], 0))
    assert (scores["switches"], scores["idf1"], scores["mostly_tracked"]) == (0, 1, 2)


@pytest.mark.parametrize(
    ("frames", "verdict"),
    [(1, "mostly_lost"), (2, "partly_tracked"), (8, "partly_tracked"), (9, "mostly_tracked")],
)
def test_share_of_a_life_that_is_tracked(frames, verdict):
    assert score(clear_mot, still(range(frames), 0), still(range(10), 0))[verdict] == 1


def test_a_perfect_tracker_averages_one():
    rows = still(range(10), 0)
    assert score(average_mot, rows, rows) == pytest.approx({"amota": 1, "amotp": 0})


def test_unreached_levels_take_the_worst_values():
    # The 14th level is exactly 0.4.
    scores = score(average_mot, still(range(4), 0, left=25), still(range(10), 0))
    assert scores == pytest.approx({"amota": 14 / 40, "amotp": (14 * 0.4 + 26) / 40})


def test_tracks_of_one_confidence_tie_whatever_their_length():
    gt = still(range(3), 0, confidence=0.1)
    assert score(average_mot, gt + still(range(10), 1, 500, 0.1), gt)["amota"] == 0


def test_no_detections():
    scores = score(clear_mot, [], still(range(3), 0))
    assert (scores["mota"], scores["idf1"], scores["misses"], scores["mostly_lost"]) == (0, 0, 3, 1)
    assert scores["motp"] == scores["hota"] == 0
    assert score(average_mot, [], still(range(3), 0)) == {"amota": 0, "amotp": 1}


@pytest.mark.parametrize("predicted", [[], still(range(3), 0)])
def test_no_ground_truth(predicted):
    scores = score(clear_mot, predicted, []) | score(average_mot, predicted, [])
    assert scores["false_positives"] == len(predicted)
    assert np.isnan([scores[name] for name in ("amota", "amotp")]).all()
