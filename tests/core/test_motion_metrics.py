import numpy as np
import pytest

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.motion import SPEEDS, box_motion, map_by_motion, speed_of
from ilsvrc_core.metrics.overlap import iou
from ilsvrc_core.metrics.protocols import ILSVRC
from ilsvrc_core.metrics.scoring import Scorer

SLOW, MEDIUM, FAST = 0.95, 0.8, 0.3


def split(rows):
    """Rows are (frame, label, left, value), of boxes 100 pixels square."""
    frame, label, left, value = np.reshape(rows, (-1, 4)).T * 1.0
    boxes = Boxes(left, left * 0, left + 99, left * 0 + 99)
    return frame.astype(int), label.astype(int), boxes, value


def tracked(rows):
    frame, label, boxes, track = split(rows)
    return Objects.ground_truth(frame, label, boxes, track=track.astype(int))


def score(predicted, gt_rows):
    frame, label, boxes, confidence = split(predicted)
    detections = Objects(frame, label, confidence, boxes, np.arange(len(frame)))
    *columns, motion = split(gt_rows)
    gt = Objects.ground_truth(*columns)
    matched_gt = Scorer(detections, gt, ILSVRC, 2, frame).match(0.5).matched_gt
    return map_by_motion(detections, gt, matched_gt, motion, 2)


def test_motion_reaches_ten_frames_each_way():
    gt = tracked([(0, 0, 0, 7), (10, 0, 25, 7), (11, 0, 25, 7), (22, 0, 25, 7)])
    assert box_motion(gt, np.zeros(23, int)) == pytest.approx([0.6, 0.8, 1, np.nan], nan_ok=True)


def test_motion_keeps_to_its_track_and_video():
    random = np.random.default_rng(0)
    video_of = np.repeat([0, 1], 30)
    rows = [(frame, 0, random.uniform(0, 150), track) for frame in range(60) for track in range(3)]
    gt = tracked(rows).take(random.random(180) < 0.8)
    apart = abs(gt.image[:, None] - gt.image)
    identity = video_of[gt.image] * 10 + gt.track
    near = (identity[:, None] == identity) & (apart >= 1) & (apart <= 10)
    expected = iou(gt.boxes.take(np.s_[:, None]), gt.boxes).mean(axis=1, where=near)
    assert box_motion(gt, video_of) == pytest.approx(expected)


def test_the_borders_are_medium():
    speeds = [SPEEDS[each] for each in speed_of(np.array([0.91, 0.9, 0.7, 0.69, np.nan]))]
    assert speeds == ["slow", "medium", "medium", "fast", "fast"]


@pytest.mark.parametrize(
    ("frame", "left", "against_slow", "against_fast"),
    [
        pytest.param(0, 60, 1, 0, id="nearest a slow box"),
        pytest.param(0, 260, 0, 1, id="nearest a fast box"),
        pytest.param(0, 900, 3 / 4, 2 / 4, id="touching nothing in a mixed frame"),
        pytest.param(1, 900, 0, 1, id="touching nothing in a fast frame"),
        pytest.param(2, 900, 1 / 5, 3 / 5, id="in an empty frame"),
    ],
)
def test_weight_of_a_false_positive(frame, left, against_slow, against_fast):
    gt_rows = [(0, 0, 0, SLOW), (0, 0, 200, FAST), (0, 0, 400, FAST), (0, 1, 600, MEDIUM)]
    gt_rows.append((1, 0, 0, FAST))
    perfect = [(*row[:3], 0.5) for row in gt_rows]
    assert score([*perfect, (frame, 0, left, 0.9)], gt_rows) == pytest.approx(
        {"map_slow": 1 / (1 + against_slow), "map_medium": 1, "map_fast": 3 / (3 + against_fast)}
    )


def test_a_box_of_another_class_can_excuse_a_false_positive():
    scores = score([(0, 0, 200, 0.9), (0, 0, 0, 0.5)], [(0, 0, 0, SLOW), (0, 1, 200, FAST)])
    assert (scores["map_slow"], scores["map_fast"]) == (1, 0)
    assert np.isnan(scores["map_medium"])


def test_empty_input():
    assert len(box_motion(tracked([]), np.zeros(1, int))) == 0
    assert score([], [(0, 0, 0, SLOW)])["map_slow"] == 0
    for predicted in [], [(0, 0, 0, 1)]:
        assert np.isnan(list(score(predicted, []).values())).all()
