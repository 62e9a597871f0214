"""Scores against a plain implementation, on inputs full of ties and near misses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilsvrc_core import evaluate
from tests.support import kits, reference

corner = st.sampled_from([0, 2, 5, 10])
side = st.sampled_from([1, 4, 9, 19, 29, 39, 59])
gt_box = st.builds(lambda x, y, w, h: (x, y, x + w, y + h), corner, corner, side, side)
any_box = st.one_of(gt_box, gt_box, st.tuples(*[st.integers(-5, 40)] * 4))
label = st.integers(1, 3)
confidence = st.sampled_from([-2.0, 0.25, 0.5, 0.5, 0.75, 3.0])


def class_scores(evaluation):
    return [each["score"] for each in evaluation.classes]


@given(
    gt=st.lists(st.lists(st.tuples(label, gt_box), max_size=5), min_size=3, max_size=3),
    rows=st.lists(
        st.tuples(st.integers(1, 3), label, confidence, any_box), min_size=1, max_size=30
    ),
    blacklist=st.sets(st.tuples(st.integers(1, 3), label), max_size=2),
)
def test_detection(tmp_path_factory, write, gt, rows, blacklist):
    gt = [[(each, *box) for each, box in objects] for objects in gt]
    rows = [(*row[:3], *row[3]) for row in rows]
    named = {f"image_{index}": objects for index, objects in enumerate(gt)}
    lines = [f"{index} {kits.wnid(each)}" for index, each in blacklist]
    root = kits.write_task(tmp_path_factory.mktemp("kit"), "det", named, 3, lines)
    expected = reference.detection_scores(gt, rows, 3, blacklist)
    evaluation = evaluate(root, write(rows), as_written=True)
    assert class_scores(evaluation) == pytest.approx(expected, abs=1e-12)


def test_crowd_that_spans_several_batches(tmp_path, write):
    random = np.random.default_rng(0)
    boxes = np.hstack(
        [random.integers(0, 30, (900, 2)), random.integers(60, 90, (900, 2))]
    ).tolist()
    gt = [(1, *box) for box in boxes[:400]]
    rows = [(1, 1, round(random.random(), 2), *box) for box in boxes[400:]]
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": gt}, 1)
    expected = reference.detection_scores([gt], rows, 1)
    assert class_scores(evaluate(root, write(rows))) == pytest.approx(expected, abs=1e-12)


tracks = st.dictionaries(
    st.tuples(st.integers(0, 1), st.integers(0, 3)),
    st.tuples(
        st.integers(1, 2),
        confidence,
        st.dictionaries(
            st.integers(0, 3),
            st.sampled_from([(0, 0, 39, 39), (0, 0, 39, 19), (30, 30, 60, 60)]),
            min_size=1,
        ),
    ),
    min_size=1,
)


@given(gt_tracks=tracks, predicted=tracks)
def test_tracking(tmp_path_factory, write, gt_tracks, predicted):
    # The later video is listed first: ties go by name, not by place.
    names = [f"video_{1 - video}/{frame:06d}" for video in range(2) for frame in range(4)]
    gt = [[] for _ in names]
    for (video, track), (each, _, frames) in gt_tracks.items():
        for frame, box in frames.items():
            gt[4 * video + frame].append((each, *box, track))
    rows = [
        (4 * video + frame + 1, each, track, score, *box)
        for (video, track), (each, score, frames) in predicted.items()
        for frame, box in frames.items()
    ]
    root = kits.write_task(
        tmp_path_factory.mktemp("kit"), "vid", dict(zip(names, gt, strict=True)), 2
    )
    # Random rows can look as if their frames were numbered within each video, and be converted.
    evaluation = evaluate(root, write(rows), as_written=True)
    for needed in (25, 50, 75):
        scores = reference.track_scores(gt, [name[:7] for name in names], rows, 2, needed / 100)
        expected = np.mean([score for score in scores if score is not None])
        assert evaluation.metrics[f"map_{needed}"] == pytest.approx(expected, abs=1e-12)


@given(
    st.lists(
        st.tuples(
            label,
            st.lists(gt_box, min_size=1, max_size=3),
            st.lists(st.tuples(label, any_box), min_size=1, max_size=7),
        ),
        min_size=3,
        max_size=8,
    )
)
def test_classification_and_localization(tmp_path_factory, write, images):
    gt = [[(each, *box) for box in boxes] for each, boxes, _ in images]
    predictions = [[(each, *box) for each, box in ranked] for _, _, ranked in images]
    named = {f"image_{index}": objects for index, objects in enumerate(gt)}
    root = kits.write_task(tmp_path_factory.mktemp("kit"), "clsloc", named, 3, [2])
    expected = reference.top_k_errors(gt, predictions, {2})
    located = evaluate(root, write([sum(ranked, ()) for ranked in predictions]), task="loc")
    assert located.metrics == pytest.approx(expected)
    labelled = evaluate(root, write([[box[0] for box in each] for each in predictions]), task="cls")
    assert labelled.metrics == pytest.approx(
        {key: expected[key] for key in ("top1_error", "top5_error")}
    )


@pytest.mark.parametrize("seed", range(4))
def test_parsing(tmp_path, seed):
    random = np.random.default_rng(seed)
    gt, predictions = (
        [random.choice(np.uint8([0, 1, 2, 150]), (n, 7)) for n in (3, 5)] for _ in range(2)
    )
    root = kits.write_parsing_kit(tmp_path / "kit", dict(zip("ab", gt, strict=True)))
    masks = kits.write_masks(tmp_path / "masks.zip", dict(zip("ab", predictions, strict=True)))
    assert evaluate(root, masks).metrics == pytest.approx(reference.parsing_scores(gt, predictions))


def test_list_indices_need_not_be_consecutive(tmp_path, write):
    gt = {"image_a1": [(1, 0, 0, 50, 50)], "image_b1": [(1, 60, 60, 99, 99)]}
    root = kits.write_task(tmp_path / "kit", "det", gt, 1)
    kits.put(root / "ImageSets/DET/val.txt", ["image_a1 40", "image_b1 7"])
    # The tie goes to the lower index, which is a false positive.
    rows = [(40, 1, 0.5, 0, 0, 50, 50), (7, 1, 0.5, 0, 0, 50, 50)]
    assert evaluate(root, write(rows)).metrics["map"] == 0.25


def test_class_without_ground_truth_is_left_out_and_said_so(tmp_path, write):
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": [(1, 0, 0, 50, 50)]}, 2)
    evaluation = evaluate(root, write([(1, 1, 0.5, 0, 0, 50, 50), (1, 2, 0.9, 0, 0, 50, 50)]))
    assert class_scores(evaluation) == [1, None]
    assert evaluation.metrics["map"] == 1
    assert "1 class has no ground truth here, and so no score" in " ".join(evaluation.notes)
    assert "not the full validation set" in " ".join(evaluation.notes)
