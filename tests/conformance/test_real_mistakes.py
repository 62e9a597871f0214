"""Real models' files, and the small inputs that stand for each kind of mistake."""

import numpy as np
import pytest

from ilsvrc_core import evaluate, open_devkit
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES, VIDEO_FRAMES
from ilsvrc_core.datasets.parts import BLACKLIST, GT_LABELS
from ilsvrc_core.workflows.neighbours import Distance, Neighbours
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding, lines_of


@pytest.fixture(scope="module")
def dataset_root(data):
    return open_devkit(data / "ILSVRC")


def test_pytorch_files_are_explained_repaired_and_compared(data, ilsvrc, tmp_path):
    _, answer = ilsvrc("check", data / "ILSVRC", data / "submissions/ResNet50.csv", "--json")
    assert answer["findings"][0]["message"] == (
        "The labels follow sorted-WNID order, as PyTorch models do. Top-1 accuracy is 0.1% as "
        "written, and 76.1% after conversion."
    )
    for name, reassessed in (("ResNet50", 0.829579), ("ViT", 0.839870)):
        assert (
            ilsvrc("fix", data / "ILSVRC", data / f"submissions/{name}.csv", "-o", tmp_path / name)[
                0
            ]
            == 0
        )
        _, answer = ilsvrc(
            "score", data / "ILSVRC", tmp_path / name, "--extra", "--data", data / "extra", "--json"
        )
        assert answer["extra"]["real_accuracy"] == pytest.approx(reassessed, abs=1e-6)
    _, answer = ilsvrc(
        "compare", data / "ILSVRC", tmp_path / "ResNet50", tmp_path / "ViT", "--json"
    )
    assert [1 - each["metrics"]["top1_error"] for each in answer["entries"]] == pytest.approx(
        [0.76130, 0.78006]
    )
    assert answer["differences"][0]["real"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("1 159 111 108 441 193 0.88", "confidence-column"),
        ("1 159 120 105 447 197 0.88", "confidence-column"),
        ("0 159 0.88 120 105 447 197", "index-from-zero"),
        ("ILSVRC2012_val_00000001 159 0.88 120 105 447 197", "image-names"),
        ("1 159 0.88 111 108 330 85", "width-height"),
        ("1 159 0.88 0.1 0.2 0.5 0.9", "unit-coordinates"),
        ("1 n01726692 0.88 120 105 447 197", "class-names"),
        ("3 134 nan 84 80 495 265", "not-finite"),
    ],
)
def test_single_det_lines(dataset_root, write, line, code):
    assert code in codes(evaluate(dataset_root, write([line]), task="det"))


@pytest.mark.parametrize(("label", "code"), [(278, "sorted-wnid"), (279, "sorted-wnid-from-one")])
def test_kit_fox(dataset_root, write, label, code):
    dataset = dataset_root.with_gt(LABELLED_IMAGES)
    fox = dataset.images.keys[int(dataset.load(GT_LABELS).argmin())]
    assert code in codes(evaluate(dataset_root, write([(fox, label)])))


def test_name_of_two_classes_is_refused(dataset_root, write):
    assert lines_of(
        evaluate(dataset_root, write(["sea_snake", "crane", "n02119789"])), "ambiguous-class"
    ) == [2]


def test_predictions_for_images_one_three_and_four(dataset_root, write):
    labels = dataset_root.with_gt(LABELLED_IMAGES).load(GT_LABELS) + 1
    assert (
        lines_of(
            evaluate(dataset_root, write([[labels[image]] for image in (0, 2, 3)])), "lines-shifted"
        )[0]
        == 2
    )


def test_48238_lines(data, dataset_root, write):
    blacklisted = set(dataset_root.with_gt(LABELLED_IMAGES).load(BLACKLIST).image)
    lines = (data / "submissions/loc.txt").read_text().splitlines()
    evaluation = evaluate(
        dataset_root, write([line for image, line in enumerate(lines) if image not in blacklisted])
    )
    assert (codes(evaluation), finding(evaluation, "blacklist-skipped").count) == (
        {"blacklist-skipped"},
        48_238,
    )


@pytest.mark.parametrize("name", ["vid-ties.txt", "vid-model.txt"])
def test_frames_numbered_per_video(data, dataset_root, write, name):
    images = dataset_root.with_gt(VIDEO_FRAMES).images
    rows = [line.split() for line in (data / "submissions" / name).read_text().splitlines()]
    evaluation = evaluate(
        dataset_root, write([[images.frame_number(int(row[0]) - 1) + 1, *row[1:]] for row in rows])
    )
    assert (evaluation.task, codes(evaluation)) == ("vid", {"frames-per-snippet"})


@pytest.mark.parametrize(("shift", "code"), [(0, "sorted-wnid"), (1, "sorted-wnid-from-one")])
def test_class_order_without_labels(data, dataset_root, write, tmp_path, shift, code):
    rows = np.loadtxt(data / "submissions/resnet50-top5-first1000.txt", int, usecols=range(1, 6))
    evaluation = evaluate(dataset_root, write(np.tile(rows + shift, (100, 1)).tolist()))
    assert (evaluation.split, [each.code for each in evaluation.conventions]) == ("test", [code])
    copy = plan_repair(evaluation).save(tmp_path / "copy.txt")
    assert [each.code for each in copy.findings] == ["repeated-stretch"]
    assert any("class order" in fact for fact in copy.to_json()["verified"])


@pytest.mark.parametrize(
    "name",
    [
        "ILSVRC/devkit/evaluation/demo.val.pred.det.txt",
        "submissions/det-ties.txt",
        "submissions/loc.txt",
        "submissions/cls.txt",
    ],
)
def test_valid_files_raise_no_alarm_without_labels(data, dataset_root, write, name):
    lines = (data / name).read_text().splitlines()
    # The test lists are twice as long.
    again = [f"{40_153 - int(line.split()[0])} {line.partition(' ')[2]}" for line in lines]
    evaluation = evaluate(
        dataset_root, write(lines + (again if "det" in name else lines)), split="test"
    )
    assert (evaluation.ready, "suspect-axes" in codes(evaluation, "warning")) == (True, False)


@pytest.mark.parametrize(
    ("code", "rewrite"),
    [
        ("ids-from-zero", lambda i, c, s, a, b, x, y: (i, c - 1, s, a, b, x, y)),
        ("width-height", lambda i, c, s, a, b, x, y: (i, c, s, a, b, x - a, y - b)),
        (
            "centre-size",
            lambda i, c, s, a, b, x, y: (i, c, s, (a + x) / 2, (b + y) / 2, x - a, y - b),
        ),
        ("y-before-x", lambda i, c, s, a, b, x, y: (i, c, s, b, a, y, x)),
    ],
)
@pytest.mark.parametrize("split", ["val", "test"])
def test_det_demo_under_each_convention(data, dataset_root, write, code, rewrite, split):
    columns = np.loadtxt(data / "ILSVRC/devkit/evaluation/demo.val.pred.det.txt").T
    rows = [
        f"{i:.0f} {c:.0f} " + " ".join(map(str, rest))
        for i, c, *rest in np.transpose(rewrite(*columns)).tolist()
    ]
    evaluation = evaluate(dataset_root, write(rows), split=split)
    if split == "val":
        assert [each.code for each in evaluation.conventions] == [code]
        assert plan_repair(evaluation).result.metrics["map"] == pytest.approx(
            0.5900608141381712, abs=1e-9
        )
    else:
        assert {code, "suspect-axes" * (code == "y-before-x")} & {
            each.code for each in evaluation.findings
        }


def test_real_features_find_the_same_kind_of_thing(data, dataset_root):
    dataset = dataset_root.with_gt(LABELLED_IMAGES)
    neighbours = Neighbours.load(data / "extra/features.txt.gz", dataset.images)
    nearest = [neighbours.nearest(image, Distance.RAW, 1)[0][0] for image in neighbours.images]
    assert len(nearest) == 163
    assert (
        np.mean(dataset.load(GT_LABELS)[nearest] == dataset.load(GT_LABELS)[neighbours.images])
        > 0.05
    )


@pytest.mark.parametrize("name", ["vid-ties.txt", "vid-model.txt"])
@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_shift_of_one_frame(data, dataset_root, write, name, shift):
    rows = [line.split() for line in (data / "submissions" / name).read_text().splitlines()]
    evaluation = evaluate(
        dataset_root,
        write([[int(row[0]) + shift, *row[1:]] for row in rows if 1 < int(row[0]) < 176_126]),
    )
    assert (evaluation.ready, "frames-shifted" in codes(evaluation, "warning")) == (
        True,
        shift != 0,
    )


def test_filler_labels_are_an_error_and_filler_boxes_a_warning(dataset_root, write):
    labels = dataset_root.with_gt(LABELLED_IMAGES).load(GT_LABELS) + 1
    assert codes(evaluate(dataset_root, write("1 2 3 4 5\n" * 100_000))) == {"placeholders"}
    one_box = evaluate(dataset_root, write([(label, 10, 10, 200, 200) for label in labels]))
    assert (one_box.ready, "filler-boxes" in codes(one_box, "warning")) == (True, True)


def test_one_prediction_in_fractions_of_the_image(data, write):
    dataset_root = open_devkit(data / "ILSVRC", [data / "extra"])
    rows = np.loadtxt(data / "submissions/loc.txt", int, usecols=range(5))
    fractions = rows[:, 1:] / np.tile(dataset_root.with_gt(LABELLED_IMAGES).sizes, 2)
    evaluation = evaluate(
        dataset_root,
        write([[label, *box] for label, box in zip(rows[:, 0], fractions, strict=True)]),
    )
    assert plan_repair(evaluation).result.metrics["loc_top1_error"] == pytest.approx(
        0.351900990920022, abs=1e-9
    )
