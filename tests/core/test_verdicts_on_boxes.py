"""Boxes that are written another way, or broken: the verdict, and what a repair may do."""

import json

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding

SPLITS = pytest.mark.parametrize("split", ["val", "test"])


@pytest.fixture(scope="module")
def dataset_root(box_kit):
    return box_kit.open()


@pytest.fixture(scope="module")
def sized(box_kit):
    return box_kit.open(with_sizes=True)


def with_boxes(rows, boxes):
    return np.column_stack([rows[:, :3], boxes])


def is_refused(evaluation):
    obstacle = plan_repair(evaluation, options=list(RepairOption)).obstacle
    return not evaluation.ready and obstacle is not None


@SPLITS
def test_valid_file_is_ready_and_says_what_was_tested(box_kit, dataset_root, write, split):
    answer = evaluate(dataset_root, write(box_kit.rows(split))).to_json()
    assert (answer["split"], answer["findings"]) == (split, [])
    is_fit_verified = any("confident boxes fit" in fact for fact in answer["verified"])
    assert (is_fit_verified, bool(answer["unverified"])) == (split == "val", split == "test")


@SPLITS
@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ([0, 1, 2, 5, 6, 3, 4], {"corner-order"}),
        ([0, 1, 2, 5, 4, 3, 6], {"corner-order"}),
        ([0, 1, 2, 3, 5, 4, 6], {"corner-order"}),
        ([0, 1, 2, 4, 3, 6, 5], {"y-before-x"}),
        ([0, 1, 3, 4, 2, 5, 6], {"confidence-column"}),
        ([0, 1, 4, 6, 3, 5, 2], {"confidence-column", "corner-order"}),
        ([3, 4, 5, 6, 2, 1, 0], {"label-column", "confidence-column"}),
    ],
)
def test_any_order_of_the_columns_is_restored(
    box_kit, dataset_root, write, copy_of, split, order, expected
):
    rows = box_kit.rows(split)
    evaluation = evaluate(dataset_root, write(rows[:, order]))
    assert (evaluation.split, {each.code for each in evaluation.conventions}) == (split, expected)
    assert evaluation.summary.assurance[0] == []
    assert np.array_equal(np.loadtxt(copy_of(evaluation).path), rows)


@SPLITS
def test_percent_last_is_not_taken_for_a_height(box_kit, dataset_root, write, copy_of, split):
    rows = box_kit.rows(split) * [1, 1, 100, 1, 1, 1, 1]
    evaluation = evaluate(dataset_root, write(rows[:, [0, 1, 3, 4, 5, 6, 2]]))
    assert codes(evaluation) == {"confidence-column"}
    assert np.loadtxt(copy_of(evaluation).path) == pytest.approx(rows)


@SPLITS
def test_coco_bbox_that_holds_corners(box_kit, dataset_root, write, copy_of, split):
    rows = box_kit.rows(split)
    records = [
        {"image_id": int(image), "category_id": int(label), "score": score, "bbox": corners}
        for image, label, score, *corners in rows.tolist()
    ]
    evaluation = evaluate(dataset_root, write(json.dumps(records), "results.json"))
    assert codes(evaluation) == {"coco-json", "corners-as-sizes"}
    assert np.loadtxt(copy_of(evaluation).path) == pytest.approx(rows)


RESIZINGS = {
    "input-coordinates=512": lambda sizes: (512 / sizes, 0),
    "input-coordinates=437": lambda sizes: (437 / sizes, 0),
    "input-coordinates=640x480": lambda sizes: ((640, 480) / sizes, 0),
    "longer-side=1024": lambda sizes: (1024 / sizes.max(1, keepdims=True), 0),
    "shorter-side=600": lambda sizes: (600 / sizes.min(1, keepdims=True), 0),
    "letterbox=416": lambda sizes: (
        416 / sizes.max(1, keepdims=True),
        208 * (1 - sizes / sizes.max(1, keepdims=True)),
    ),
    "stride-letterbox=416": lambda sizes: (
        416 / sizes.max(1, keepdims=True),
        -(416 * sizes / sizes.max(1, keepdims=True)).round() % 32 // 2,
    ),
    "scaled-coordinates=0.5": lambda sizes: (0.5, 0),
}


def resized(box_kit, split, name):
    rows = box_kit.rows(split)
    sizes = box_kit.sizes_of(rows, split)
    zoom, padding = (np.tile(np.broadcast_to(e, sizes.shape), 2) for e in RESIZINGS[name](sizes))
    return with_boxes(rows, rows[:, 3:] * zoom + padding)


@SPLITS
@pytest.mark.parametrize("name", RESIZINGS)
def test_any_resizing_is_named_and_undone(box_kit, sized, write, copy_of, split, name):
    path, code = write(resized(box_kit, split, name)), name.partition("=")[0]
    evaluation = evaluate(sized, path)
    if split == "test":
        # Box edges alone can only suggest a scale.
        suggested = [each.assume for each in finding(evaluation, "boxes-unclear").candidates]
        assert ((name,) in suggested, is_refused(evaluation)) == (True, True)
        evaluation = evaluate(sized, path, assume=code)
    assert codes(evaluation) == {code}
    assert np.loadtxt(copy_of(evaluation).path) == pytest.approx(box_kit.rows(split), rel=0.006)


@pytest.mark.parametrize("name", RESIZINGS)
def test_only_one_factor_is_undone_without_sizes(box_kit, dataset_root, write, copy_of, name):
    evaluation = evaluate(dataset_root, write(resized(box_kit, "val", name)))
    if name.startswith("scaled"):
        assert np.loadtxt(copy_of(evaluation).path) == pytest.approx(box_kit.rows("val"))
    else:
        assert is_refused(evaluation)


def test_one_factor_without_ground_truth_or_sizes_waits_for_the_user(
    box_kit, dataset_root, write, copy_of
):
    path = write(resized(box_kit, "test", "scaled-coordinates=0.5"))
    evaluation = evaluate(dataset_root, path)
    (candidate,) = finding(evaluation, "boxes-unclear").candidates
    assert (candidate.assume, is_refused(evaluation)) == (("scaled-coordinates=0.5",), True)
    copy = copy_of(evaluate(dataset_root, path, assume="scaled-coordinates"))
    assert np.loadtxt(copy.path) == pytest.approx(box_kit.rows("test"))


def test_fix_is_offered_only_where_it_will_work(box_kit, write, ilsvrc):
    rows = box_kit.rows("val")
    path = write(with_boxes(rows, rows[:, 3:] / np.tile(box_kit.sizes_of(rows, "val"), 2)))
    _, printed = ilsvrc("check", box_kit.root / "kit", path)
    assert "`ilsvrc fix` cannot write a copy. Rescaling needs the sizes" in printed
    _, printed = ilsvrc("check", box_kit.root / "kit", path, "--data", box_kit.root / "sizes")
    assert "`ilsvrc fix` writes a corrected copy." in printed
    _, printed = ilsvrc(
        "check",
        box_kit.root / "kit",
        write(path.read_text() + "done\n"),
        "--data",
        box_kit.root / "sizes",
    )
    assert "`ilsvrc fix --drop-bad-rows` writes" in printed


@pytest.mark.parametrize(
    "change",
    [
        lambda boxes, sizes: boxes + 70,
        lambda boxes, sizes: np.column_stack(
            [sizes[:, 0] - boxes[:, 2], boxes[:, 1], sizes[:, 0] - boxes[:, 0], boxes[:, 3]]
        ),
        lambda boxes, sizes: boxes * 2 + 150,
    ],
    ids=["offset", "mirrored", "scaled and offset"],
)
def test_systematic_shift_that_no_convention_covers_is_an_error(box_kit, sized, write, change):
    rows = box_kit.rows("val")
    evaluation = evaluate(
        sized, write(with_boxes(rows, change(rows[:, 3:], box_kit.sizes_of(rows, "val"))))
    )
    assert (codes(evaluation), evaluation.conventions) == ({"boxes-misfit"}, ())
    assert is_refused(evaluation)


def test_slight_systematic_shift_is_a_warning_and_not_verified(box_kit, dataset_root, write):
    rows = box_kit.rows("val")
    evaluation = evaluate(dataset_root, write(with_boxes(rows, rows[:, 3:] + [0, 0, 12, 12])))
    assert (evaluation.ready, codes(evaluation, "warning")) == (True, {"box-bias"})
    assert not any("confident boxes fit" in fact for fact in evaluation.summary.assurance[0])


@SPLITS
def test_shards_that_are_written_differently_are_not_converted(box_kit, dataset_root, write, split):
    rows = box_kit.rows(split)
    rows[len(rows) // 4 :, 5:] -= rows[len(rows) // 4 :, 3:5]
    assert is_refused(evaluate(dataset_root, write(rows)))


@SPLITS
def test_empty_boxes_are_an_error(box_kit, dataset_root, write, split):
    evaluation = evaluate(dataset_root, write(box_kit.rows(split) * [1, 1, 1, 0, 0, 0, 0]))
    assert (codes(evaluation), is_refused(evaluation)) == ({"ruined-boxes"}, True)


def test_reversed_confidence_is_a_warning(box_kit, dataset_root, write):
    right = box_kit.rows("val") * [1, 1, 0.5, 1, 1, 1, 1]
    wrong = np.column_stack([right[:, :2], right[:, 2] + 0.5, right[::-1, 3:]])
    evaluation = evaluate(dataset_root, write(np.vstack([right, wrong])))
    assert (evaluation.ready, "confidence-reversed" in codes(evaluation, "warning")) == (True, True)


def test_row_of_units_is_one_bad_line(box_kit, dataset_root, write):
    lines = [",".join(f"{value:g}" for value in row) for row in box_kit.rows("val")]
    for header in ("image,class,score,xmin,ymin,xmax,ymax", "a,b,c,d,e,f,g"):
        evaluation = evaluate(dataset_root, write([header, ",,-,-,-,-,-", *lines], "units.csv"))
        bad = [
            each.lines.tolist()
            for each in evaluation.findings
            if each.code not in ("header", "separator")
        ]
        assert (evaluation.split, bad) == ("val", [[2]])


def test_ground_truth_refutes_a_wrong_assumption(box_kit, dataset_root, write):
    evaluation = evaluate(dataset_root, write(box_kit.rows("val")), assume=["width-height"])
    assert (codes(evaluation), is_refused(evaluation)) == ({"assumption-refuted"}, True)


@pytest.mark.parametrize(
    ("assume", "words"),
    [
        (["upside-down"], "that these predictions can have. Choose centre-crop"),
        (["letterbox"], "like letterbox=512"),
        (["letterbox=-3"], "like letterbox=512"),
        (["corner-order=x,y"], "like corner-order=xmin,xmax,ymin,ymax"),
        (["width-height", "centre-size"], "cannot both be assumed"),
    ],
)
def test_assumption_that_makes_no_sense_is_explained(box_kit, dataset_root, write, assume, words):
    with pytest.raises(InspectorError, match=words):
        evaluate(dataset_root, write(box_kit.rows("test")), assume=assume)


def test_like_carries_over_a_fitted_scale(box_kit, dataset_root, write, copy_of):
    val, test = (write(resized(box_kit, s, "scaled-coordinates=0.5"), s) for s in ("val", "test"))
    copy = copy_of(evaluate(dataset_root, test, like=val))
    assert np.loadtxt(copy.path) == pytest.approx(box_kit.rows("test"))
    valid = evaluate(dataset_root, write(box_kit.rows("test")), like=val)
    assert (valid.conventions, codes(valid, "warning")) == ((), {"like-conflict"})


def test_like_with_another_resizing_is_a_conflict(box_kit, sized, write):
    val = write(resized(box_kit, "val", "letterbox=416"), "val.txt")
    test = write(resized(box_kit, "test", "input-coordinates=437"))
    evaluation = evaluate(sized, test, like=val)
    assert (finding(evaluation, "like-conflict").severity, is_refused(evaluation)) == (
        "warning",
        True,
    )


def test_fractions_of_a_padded_input_are_not_those_of_the_image(box_kit, sized, write, copy_of):
    rows = resized(box_kit, "test", "longer-side=1024")
    path = write(with_boxes(rows, rows[:, 3:] / 1024))
    (candidate,) = finding(evaluate(sized, path), "boxes-unclear").candidates
    evaluation = evaluate(sized, path, assume=candidate.assume)
    assert np.loadtxt(copy_of(evaluation).path) == pytest.approx(box_kit.rows("test"))
