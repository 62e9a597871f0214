"""Damage that no convention covers: what the flexible rivals find, and what they leave alone."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.drawing import put_image
from tests.support.findings import codes, finding


@pytest.fixture(scope="module")
def sized(box_kit):
    return box_kit.open(with_sizes=True)


@pytest.fixture
def rows(box_kit):
    return box_kit.rows("val")


def with_boxes(rows, boxes):
    return np.column_stack([rows[:, :3], boxes])


def by_image(rows, low, high):
    """Return a random number for each row, which is the same within an image."""
    return np.random.default_rng(0).uniform(low, high, (1000, 1))[rows[:, 0].astype(int)]


def sides(rows):
    return np.tile(rows[:, 5:] - rows[:, 3:5], 2)


BOX_DAMAGE = {
    "too far down": lambda rows, _: rows[:, 3:] + sides(rows) * [0, 0.15, 0, 0.15],
    "1.30 times their object's width": lambda rows, _: (
        rows[:, 3:] + sides(rows) * [-0.15, 0, 0.15, 0]
    ),
    "mirrored top to bottom": lambda rows, sizes: np.column_stack(
        [rows[:, 3], sizes[:, 1] - rows[:, 6], rows[:, 5], sizes[:, 1] - rows[:, 4]]
    ),
    "of the image": lambda rows, sizes: rows[:, 3:] + 60 * (sizes[:, :1] < sizes[:, 1:]),
    "their class": lambda rows, _: rows[:, 3:] + 50 * (rows[:, 1:2] % 3 == 0),
    "an offset of their own": lambda rows, _: rows[:, 3:] * by_image(rows, 0.7, 1.3),
    "stop at one limit": lambda rows, _: rows[:, 3:].clip(0, [290, 290, 300, 300]),
}


@pytest.mark.parametrize("words", BOX_DAMAGE)
def test_a_systematic_error_is_described_and_not_converted(box_kit, sized, write, rows, words):
    boxes = BOX_DAMAGE[words](rows, box_kit.sizes_of(rows, "val"))
    evaluation = evaluate(sized, write(with_boxes(rows, boxes)))
    (found,) = [each for each in evaluation.findings if each.code in ("boxes-misfit", "box-bias")]
    assert (words in found.message, evaluation.converted) == (True, False), found.message


@pytest.mark.parametrize("spread", [0.03, 0.1, 0.25])
def test_noise_is_no_systematic_error(sized, write, rows, spread):
    noise = np.random.default_rng(0).normal(0, spread, (len(rows), 4)) * sides(rows)
    corners = np.sort((rows[:, 3:] + noise).reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    evaluation = evaluate(sized, write(with_boxes(rows, corners)))
    found = {each.code for each in evaluation.findings}
    assert found <= {"negative-coordinate", "box-outside-image"}


def test_a_conversion_that_leaves_an_error_gives_no_score_and_no_copy(sized, write, rows):
    moved = rows[:, 3:5] + 0.2 * sides(rows)[:, :2]
    evaluation = evaluate(sized, write(with_boxes(rows, np.hstack([moved, sides(rows)[:, :2]]))))
    assert (codes(evaluation), evaluation.converted) == ({"boxes-misfit"}, False)
    assert plan_repair(evaluation).obstacle


@pytest.mark.parametrize("is_clipped", [False, True])
def test_a_centre_crop_is_undone_unless_it_has_cut_the_boxes(
    box_kit, sized, write, rows, is_clipped
):
    sizes = box_kit.sizes_of(rows, "val")
    zoom = 256 / sizes.min(axis=1, keepdims=True)
    boxes = rows[:, 3:] * zoom - np.tile(sizes * zoom - 224, 2) / 2
    evaluation = evaluate(
        sized, write(with_boxes(rows, boxes.clip(0, 224) if is_clipped else boxes))
    )
    if is_clipped:
        assert (evaluation.ready, evaluation.converted) == (False, False)
    else:
        assert [each.name for each in evaluation.conventions] == ["centre-crop=256x224"]
        assert evaluation.metrics == pytest.approx(evaluate(sized, write(rows)).metrics)


def shrunk(sizes):
    return np.minimum(480 / sizes.max(axis=1, keepdims=True), 1)


RARE_RESIZINGS = {
    "shrunk-to-fit=480": lambda sizes: (shrunk(sizes), 0),
    "shrunk-letterbox=480": lambda sizes: (shrunk(sizes), (480 - sizes * shrunk(sizes)) / 2),
    "stride-stretch=256": lambda sizes: (
        np.ceil((256 * sizes / sizes.max(axis=1, keepdims=True)).round() / 32) * 32 / sizes,
        0,
    ),
}


@pytest.mark.parametrize("name", RARE_RESIZINGS)
def test_a_rare_resizing_is_not_taken_for_a_usual_one(box_kit, sized, write, rows, name):
    sizes = box_kit.sizes_of(rows, "val")
    zoom, shift = (np.tile(np.broadcast_to(e, sizes.shape), 2) for e in RARE_RESIZINGS[name](sizes))
    evaluation = evaluate(sized, write(with_boxes(rows, rows[:, 3:] * zoom + shift)))
    assert [each.name for each in evaluation.conventions] == [name]
    assert evaluation.metrics == pytest.approx(evaluate(sized, write(rows)).metrics)


@pytest.mark.parametrize("damage", ["fractions", "halved", "index"])
def test_a_file_whose_first_images_are_right_is_not_converted(box_kit, sized, write, rows, damage):
    damaged = {
        "fractions": with_boxes(rows, rows[:, 3:] / np.tile(box_kit.sizes_of(rows, "val"), 2)),
        "halved": with_boxes(rows, rows[:, 3:] / 2),
        "index": rows - [1, 0, 0, 0, 0, 0, 0],
    }[damage]
    is_early = rows[:, :1] < np.quantile(rows[:, 0], 0.06)
    evaluation = evaluate(sized, write(np.where(is_early, rows, damaged)))
    assert (evaluation.ready, evaluation.converted) == (False, False)


def test_half_of_a_mapping_gives_no_copy(sized, write, rows):
    first, second = np.argsort(-np.bincount(rows[:, 1].astype(int)))[:2]
    rows[:, 1] = np.select([rows[:, 1] == first, rows[:, 1] == second], [second, first], rows[:, 1])
    evaluation = evaluate(sized, write(rows), assume=f"class-mapping={first}:{second}")
    assert f"lacks {second}:{first}" in finding(evaluation, "incomplete-mapping").message
    assert plan_repair(evaluation).obstacle


def test_a_fitted_class_mapping_is_offered_and_applied_on_request(sized, write, copy_of, rows):
    first, second, third = np.argsort(-np.bincount(rows[:, 1].astype(int)))[:3]
    mapping, rotated = np.arange(61), rows.copy()
    mapping[[first, second, third]] = second, third, first
    rotated[:, 1] = mapping[rows[:, 1].astype(int)]
    path = write(rotated)
    evaluation = evaluate(sized, path)
    found = finding(evaluation, "class-order-unknown")
    assert ("of 3 classes" in found.message, evaluation.converted) == (True, False)
    assert "without the mapping" in found.message
    for assume in ("class-mapping", found.candidates[0].assume):
        assert np.array_equal(np.loadtxt(copy_of(evaluate(sized, path, assume=assume)).path), rows)


@pytest.mark.parametrize("value", ["", "=3", "=3:4,3:5", "=a:b"])
def test_a_class_mapping_that_makes_no_sense_is_explained(sized, write, rows, value):
    with pytest.raises(InspectorError, match="like class-mapping=3:7,7:3"):
        evaluate(sized, write(rows), assume=f"class-mapping{value}")


def test_two_ranges_of_ids_that_overlap(sized, write, rows):
    rows[:, 1] = np.where(rows[:, 1] > 40, rows[:, 1] - 40, rows[:, 1])
    evaluation = evaluate(sized, write(rows))
    assert "40 places earlier" in finding(evaluation, "suspect-class-order").message


def test_boxes_that_belong_to_a_later_image(sized, write, rows):
    rows = rows[rows[:, 0] > 5] - [5, 0, 0, 0, 0, 0, 0]
    assert "5 places later" in finding(evaluate(sized, write(rows)), "accuracy-collapse").message


def test_labels_that_were_shuffled_within_batches(kit, write):
    order = np.random.default_rng(0).permuted(np.arange(600).reshape(-1, 8), axis=1).ravel()
    labels = kit.rows("cls")
    evaluation = evaluate(kit.root, write([labels[at] for at in order]))
    assert "up to 8 places away" in finding(evaluation, "accuracy-collapse").message


def test_one_fault_is_one_finding(sized, write, rows):
    from_zero = rows - [0, 1, 0, 0, 0, 0, 0]
    evaluation = evaluate(
        sized, write(with_boxes(from_zero, np.hstack([rows[:, 3:5], sides(rows)[:, :2]])))
    )
    assert [each["code"] for each in evaluation.to_json()["findings"]] == [
        "ids-from-zero",
        "width-height",
    ]


@pytest.fixture
def two_folders(tmp_path):
    """Return a dataset of two classes, with the second three times as large, and its labels."""
    labels = np.repeat([0, 1], [30, 90])
    for at, label in enumerate(labels):
        put_image(tmp_path / f"set/{('ant', 'bee')[label]}/{at:03d}.png", (4, 4))
    return tmp_path / "set", labels


def test_two_swapped_classes(two_folders):
    root, labels = two_folders
    logits = np.eye(2)[1 - labels] * 3 + np.random.default_rng(0).normal(size=(120, 2))
    assert codes(evaluate(root, logits)) & {"class-order-unknown"}


def test_swapped_classes_of_similar_size_are_not_taken_for_reversed_rows(tmp_path):
    labels = np.repeat([0, 1], [100, 90])
    for at, label in enumerate(labels):
        put_image(tmp_path / f"set/{('ant', 'bee')[label]}/{at:03d}.png", (4, 4))
    logits = np.eye(2)[1 - labels] * 3 + np.random.default_rng(0).normal(size=(190, 2))
    evaluation = evaluate(tmp_path / "set", logits)
    offered = [each.assume for each in finding(evaluation, "class-order-unknown").candidates]
    assert offered == [("class-mapping=0:1,1:0",), ("reversed-order",)]
    assert not evaluation.converted


def test_rows_that_go_wrong_inside_a_class(two_folders):
    root, labels = two_folders
    predicted = np.where(np.arange(120) < 80, labels, 0)
    logits = np.eye(2)[predicted] * 9 + np.random.default_rng(0).normal(size=(120, 2))
    assert codes(evaluate(root, logits), "warning") == {"accuracy-collapse"}


def test_a_model_that_favours_the_smaller_class_is_only_weak(two_folders):
    root, labels = two_folders
    logits = np.eye(2)[labels] + [2, 0] + np.random.default_rng(0).normal(size=(120, 2))
    assert evaluate(root, logits).findings == []


def test_logits_of_which_one_column_is_never_negative(two_folders, tmp_path):
    root, labels = two_folders
    logits = np.eye(2)[labels] * 4 + [0, 2] + np.random.default_rng(0).uniform(-1.5, 1.5, (120, 2))
    np.save(tmp_path / "logits.npy", logits)
    expected = np.mean(logits.argmax(axis=1) != labels)
    assert evaluate(root, tmp_path / "logits.npy").metrics["top1_error"] == pytest.approx(expected)
