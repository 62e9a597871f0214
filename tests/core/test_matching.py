"""Pairing and greedy matching, on shapes that are not boxes."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilsvrc_core.data.boxes import Boxes
from ilsvrc_core.data.objects import Objects
from ilsvrc_core.metrics.error_types import BoxError, classify_box_errors
from ilsvrc_core.metrics.matching import GreedyMatcher, match_detections
from ilsvrc_core.metrics.pairing import Pairing, Pairs
from ilsvrc_core.metrics.protocols import COCO
from ilsvrc_core.metrics.scoring import Scorer


def interval_overlap(predicted, gt, crowd=None):
    """The IoU of (start, end) intervals. Against a crowd it is over the prediction's length."""
    predicted, gt = (np.array(each, float).reshape(-1, 2) for each in (predicted, gt))

    def overlap(rows, gt_rows):
        (start, end), (gt_start, gt_end) = predicted[rows].T, gt[gt_rows].T
        shared = np.maximum(np.minimum(end, gt_end) - np.maximum(start, gt_start), 0)
        union = (end - start) + (gt_end - gt_start) - shared
        return shared / (union if crowd is None else np.where(crowd[gt_rows], end - start, union))

    return overlap


def match_one_by_one(ranked, keys, gt_keys, overlap, threshold, ties, ignored, crowd):
    matches, taken = [], set()
    for row in ranked:
        choices = [
            (not ignored[gt_row], value, gt_row if ties == "last" else -gt_row, gt_row)
            for gt_row, key in enumerate(gt_keys)
            if key == keys[row] and gt_row not in taken
            if (value := overlap(row, gt_row)) >= threshold[gt_row]
        ]
        if choices:
            gt_row = max(choices)[-1]
            matches.append((row, gt_row))
            if not crowd[gt_row]:
                taken.add(gt_row)
    return matches


# Few keys and short whole intervals make rivals and ties common.
KEYS = st.integers(0, 1)
INTERVALS = st.builds(lambda at, length: (at, at + length), st.integers(0, 3), st.integers(1, 4))
THRESHOLDS = st.sampled_from([0.25, 0.5, np.inf])


@settings(max_examples=300)
@given(
    st.lists(st.tuples(KEYS, INTERVALS, st.integers(0, 9)), min_size=1, max_size=14),
    st.lists(st.tuples(KEYS, INTERVALS, THRESHOLDS, st.booleans(), st.booleans()), min_size=1),
    st.sampled_from(["first", "last"]),
)
def test_intervals_match_as_they_would_one_by_one(predictions, gt, ties):
    keys, intervals, confidence = map(np.array, zip(*predictions, strict=True))
    gt_keys, gt_intervals, threshold, ignored, crowd = map(np.array, zip(*gt, strict=True))
    overlap = interval_overlap(intervals, gt_intervals, crowd)
    ranked = np.argsort(-confidence, kind="stable")

    matcher = GreedyMatcher(len(gt), ties=ties, ignored=ignored, reusable=crowd)
    matches = matcher.match(Pairing(gt_keys, overlap, threshold), keys[ranked], ranked)

    assert list(zip(matches.prediction, matches.gt, strict=True)) == match_one_by_one(
        ranked, keys, gt_keys, overlap, threshold, ties, ignored, crowd
    )
    assert matches.overlap.tolist() == overlap(matches.prediction, matches.gt).tolist()


def test_without_ground_truth_there_are_no_pairs():
    pairing = Pairing(np.empty(0, int), interval_overlap([(0, 1)], []), 0.5)
    assert len(Pairs.joined(pairing.batches(np.array([0])))) == 0


def test_a_crowded_image_is_matched_in_bounded_memory():
    count, gt_count = 20_000, 500
    overlap = interval_overlap([(0, 10)] * count, [(0, 10 + each) for each in range(gt_count)])
    pairing = Pairing(np.zeros(gt_count, int), overlap, 0.01)
    tracemalloc.start()
    matches = GreedyMatcher(gt_count).match(pairing, np.zeros(count, int), np.arange(count))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matches.prediction.tolist() == matches.gt.tolist() == list(range(gt_count))
    # The overlaps of all ten million pairs would alone take 80 MB.
    assert peak < 20e6


def rows_without_shapes(count, gt_count):
    """Return ranked detections and ground truth of one image and class, with NaN for boxes."""
    zeros, gt_zeros = np.zeros(count, int), np.zeros(gt_count, int)
    boxes, gt_boxes = (Boxes(*np.full((4, each), np.nan)) for each in (count, gt_count))
    detections = Objects(zeros, zeros, -np.arange(count, dtype=float), boxes, zeros)
    return detections, Objects.ground_truth(gt_zeros, gt_zeros, gt_boxes)


def test_detections_are_matched_and_explained_by_the_measure_given():
    detections, gt = rows_without_shapes(4, 1)
    overlap = interval_overlap([(0, 6), (0, 9), (0, 10), (20, 30)], [(0, 10)])
    threshold = np.array([0.75])
    matched = match_detections(
        detections, gt, threshold, 1, overlap, lambda: GreedyMatcher(len(gt))
    )
    assert matched.tolist() == [-1, 0, -1, -1]
    errors = classify_box_errors(detections, gt, np.zeros(4, bool), overlap, threshold)
    assert errors.error_type[[0, 2, 3]].tolist() == [
        BoxError.LOCALIZATION,
        BoxError.DUPLICATE,
        BoxError.BACKGROUND,
    ]


@pytest.mark.parametrize(("is_crowd", "ap"), [(True, 1), (False, 51 / 101 / 3)])
def test_a_crowd_excuses_every_detection_on_it_and_need_not_be_found(is_crowd, ap):
    detections, gt = rows_without_shapes(3, 2)
    crowd = np.array([False, is_crowd])
    overlap = interval_overlap([(20, 25), (40, 45), (0, 10)], [(0, 10), (0, 100)], crowd)
    protocol = replace(COCO, box_overlap=lambda *_: overlap)
    detections = replace(detections, written_area=np.array([5.0, 5, 10]))
    gt = replace(gt, written_area=np.array([10.0, 100]), crowd=crowd)
    metrics, _ = Scorer(detections, gt, protocol, 1, detections.image).scores()
    assert metrics["coco_ap"] == pytest.approx(ap)
