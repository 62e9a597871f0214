"""CLEAR MOT and IDF1 on two MOTChallenge sequences, and AMOTA on real VID tracks."""

import numpy as np
import pytest

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.mot import clear_mot

NAMES = [
    *("mota", "motp", "idf1", "false_positives", "misses", "switches"),
    *("mostly_tracked", "partly_tracked", "mostly_lost"),
]
EXPECTED = {
    "TUD-Campus": (0.526, 0.723, 0.558, 13, 150, 7, 1, 6, 1),
    "TUD-Stadtmitte": (0.564, 0.654, 0.645, 45, 452, 7, 5, 4, 1),
}


def read(path):
    frame, track, x, y, width, height = np.loadtxt(path, delimiter=",", usecols=range(6)).T
    boxes = Boxes(x, y, x + width - 1, y + height - 1)
    return frame.astype(int) - 1, np.zeros(len(frame), int), boxes, track.astype(int)


@pytest.mark.parametrize("sequence", EXPECTED)
def test_published_metrics(data, sequence):
    folder = data / "extra" / "mot-tud" / sequence
    *columns, gt_track = read(folder / "gt.txt")
    gt = Objects.ground_truth(*columns, track=gt_track)
    frame, label, boxes, track = read(folder / "test.txt")
    detections = Objects(frame, label, np.ones(len(frame)), boxes, np.arange(len(frame)), track)
    scores = clear_mot(detections, gt, np.zeros(gt.image.max() + 1, int), 1)
    assert scores == pytest.approx(dict(zip(NAMES, EXPECTED[sequence], strict=True)), abs=5e-4)


def test_amota_is_the_mean_over_classes(data, ilsvrc):
    files = data / "vid-tracks.tar.gz", data / "submissions/track-model.txt"
    _, answer = ilsvrc("score", *files, "--extra", "--json")
    # A port of nuScenes' formula gives about 0.625, and pooling the classes 0.769. The devkit also
    # leaves switches out when it sets the thresholds, as we do, which takes off 0.004.
    assert answer["extra"]["amota"] == pytest.approx(0.625, abs=0.005)
