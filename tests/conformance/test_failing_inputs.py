"""The inputs in ../shared/cases. tests/core/test_verdicts_*.py test generated equivalents."""

import shutil

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding


@pytest.fixture(scope="module")
def dataset_root(data):
    return open_devkit(data / "ILSVRC")


@pytest.fixture
def evaluated(cases, dataset_root):
    def evaluated(name, root=dataset_root, **options):
        path = cases / name
        if path.is_dir():
            root = path / "kit" if (path / "kit").is_dir() else root
            path = next(iter([*path.glob("entry.*"), path / "masks"]))
        return evaluate(root, path, **options)

    return evaluated


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("test-shard-lost.txt.gz", "lost-shard", "indices 1 to 10,038"),
        ("test-cut50.txt.gz", "lost-shard", "indices 20,077 to 40,152"),
        ("test-cut54.txt.gz", "lost-shard", "indices 21,701 to 40,152"),
        ("test-zero-boxes.txt.gz", "ruined-boxes", "no width or height"),
        ("index-per-snippet", "index-per-snippet", "count videos, not frames"),
        ("unit-boxes", "unit-coordinates", "needs the sizes"),
        ("square-input-512", "boxes-misfit", "only at another scale"),
    ],
)
def test_refused_with_only_the_finding_that_explains_it(evaluated, name, code, words):
    evaluation = evaluated(name)
    assert (codes(evaluation), evaluation.summary.assurance[0]) == ({code}, [])
    assert words in finding(evaluation, code).message
    assert plan_repair(evaluation).obstacle.overcome_by is None


def test_kaggle_file_that_is_mostly_empty(evaluated, data):
    assert codes(evaluated("kaggle-90pct-empty.csv.gz", data / "kaggle")) == {"placeholders"}


def test_labels_alone_are_not_a_kaggle_file(evaluated):
    assert "only labels with boxes" in plan_repair(evaluated("kaggle-labels-only")).obstacle.reason


@pytest.mark.parametrize("name", ["test-xxyy.txt.gz", "test-percent-last.txt.gz"])
def test_columns_of_a_test_file_are_restored(evaluated, cases, copy_of, name):
    copy, clean = (
        np.loadtxt(copy_of(evaluated(name)).path),
        np.loadtxt(cases / "test-good.txt.gz"),
    )
    copy[:, 2] /= 100 if "percent" in name else 1
    assert copy == pytest.approx(clean)


@pytest.mark.parametrize(
    ("name", "order"), [("corners-swapped", [5, 6, 3, 4]), ("x-swapped", [5, 4, 3, 6])]
)
def test_swapped_corners_are_swapped_back(evaluated, copy_of, name, order):
    evaluation = evaluated(name)
    assert codes(evaluation) == {"corner-order"}
    restored = np.loadtxt(evaluation.path)[:, [0, 1, 2, *order]]
    assert np.array_equal(np.loadtxt(copy_of(evaluation).path), restored)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("val-xxyy.txt.gz", "map", 0.9995),
        ("coco-corners.json.gz", "map", 0.9995),
        ("rank-order", "top1_error", 0),
        ("sorted-wnid-then-text", "top1_error", 0),
        ("unsorted-top5", "top1_error", 0),
        ("cardigan-case", "top1_error", 0),
    ],
)
def test_copy_has_the_models_score(evaluated, copy_of, name, key, value):
    copy = copy_of(evaluated(name))
    assert (copy.ready, copy.metrics[key]) == (True, pytest.approx(value, abs=1e-4))


def test_coco_width_loses_no_pixel(evaluated, cases, copy_of):
    assert (
        copy_of(evaluated("coco-width")).path.read_text()
        == (cases / "coco-width/want.txt").read_text()
    )


def test_square_input_is_rescaled_with_its_sizes(evaluated, cases, copy_of):
    copy = copy_of(evaluated("square-input-512", data=[cases / "square-input-512/image_sizes.txt"]))
    assert (copy.ready, copy.metrics["loc_top1_error"]) == (True, 0)


def test_like_never_overrules_the_heuristics_on_the_file_itself(evaluated, cases):
    for name, like in (("pytorch", "good"), ("good", "plus1")):
        evaluation = evaluated(f"like-test-{name}.txt.gz", like=cases / f"like-val-{like}.txt.gz")
        assert (evaluation.ready, evaluation.conventions) == (name == "good", ())
        assert finding(evaluation, "like-conflict")
        assert plan_repair(evaluation).obstacle


def test_one_class_detector(evaluated):
    evaluation = evaluated("accordion-only.txt.gz")
    assert (evaluation.task, evaluation.findings, evaluation.classes[0]["score"]) == ("det", [], 1)


def test_ten_labels_on_places(evaluated, copy_of):
    evaluation = evaluated("places-top10")
    assert codes(evaluation) == {"too-many-guesses"}
    assert copy_of(evaluation).path.read_text().startswith("test/00000001.jpg 19 85 60 37 75\n")


def test_bare_names_that_fit_both_splits(evaluated, data):
    with pytest.raises(InspectorError, match="--split val or --split test"):
        evaluated("miniplaces-test-bare.txt.gz", data / "miniplaces")


def test_frames_per_video_need_a_list(evaluated, data, copy_of, tmp_path):
    root = shutil.copytree(
        data / "ILSVRC/devkit/data", tmp_path / "kit/data", copy_function=shutil.copyfile
    )
    root.chmod(0o755)
    assert (
        "VID_val_videos.txt" in plan_repair(evaluated("frames-per-snippet", root)).obstacle.reason
    )
    copy = copy_of(
        evaluated("frames-per-snippet", root, data=[data / "variants/VID_val_videos.txt"])
    )
    gt = copy.dataset.load(GT_BOXES)
    hundredth = [copy.dataset.images.frame_number(image) % 100 == 0 for image in gt.image]
    # One row fits the end of one video as well as the start of the next, from the same footage.
    assert np.count_nonzero(copy.parsed.written.image != gt.image[hundredth] + 1) <= 1


def test_transposed_masks(evaluated, data, copy_of):
    copy = copy_of(evaluated("masks-transposed.zip", data / "ADEChallengeData2016"))
    assert (copy.findings, copy.metrics["score"]) == ([], pytest.approx(0.507, abs=1e-3))


def test_full_ade20k_is_blamed_on_the_ground_truth(evaluated):
    with pytest.raises(
        InspectorError, match="ground truth has the colour masks of the full ADE20K"
    ):
        evaluated("full-ade-seg-truth")


@pytest.mark.parametrize("is_given", [False, True])
def test_sample_ground_truth_of_the_parsing_devkit(evaluated, cases, is_given):
    given = [cases / "parsing-sample/kit/sampleData/annotations"] * is_given
    assert evaluated("parsing-sample", data=given).metrics["pixel_accuracy"] == 1


def test_real_top_five_from_argpartition(data, dataset_root, write):
    labels, scores = (
        np.load(data / f"outputs/densenet121-top5-{e}.npy") for e in ("labels", "scores")
    )
    rows = [
        [*map(int, image_labels), *(f"{s:.9f}" for s in image_scores)]
        for image_labels, image_scores in zip(labels, scores, strict=True)
    ]
    evaluation = evaluate(dataset_root, write(rows))
    assert 1 - plan_repair(evaluation).result.metrics["top1_error"] == pytest.approx(0.72092)


def test_sea_snakes_stay_sea_snakes_between_kaggle_and_ilsvrc(data, dataset_root, write, copy_of):
    lines = (data / "kaggle/LOC_synset_mapping.txt").read_text().splitlines()
    number = {line.split()[0]: at for at, line in enumerate(lines, 1)}
    solution = (data / "kaggle/LOC_val_solution.csv").read_text().replace(",", " ").splitlines()[1:]
    rows = [f"{n},{number[w]} {a} {b} {c} {d}" for n, w, a, b, c, d, *_ in map(str.split, solution)]
    path = write(["ImageId,PredictionString", *rows], "perfect.csv")
    for root in (data / "kaggle", dataset_root):
        evaluation = evaluate(root, path)
        assert (evaluation.ready, evaluation.metrics["loc_top1_error"]) == (True, 0)
    assert copy_of(evaluation).path.read_text().startswith("490 ")
