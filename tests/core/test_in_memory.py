"""Ground truth in memory, the `Evaluator`, and what their results offer to programs."""

import doctest
import json
import pickle
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, jaccard_score, roc_auc_score, top_k_accuracy_score

import ilsvrc_core
from ilsvrc_core import Evaluator, InspectorError, compare, evaluate
from ilsvrc_core.library.window_arguments import window_arguments
from tests.support.label_tables import NAMES, Model
from tests.support.teams import Scenes, coco_aps, put

SCENES = Scenes.generate(count=60)


class Tensor:
    """Has what the core uses of a PyTorch tensor."""

    def __init__(self, values):
        self._values = np.asarray(values)
        self.shape, self.dtype = self._values.shape, self._values.dtype

    def __len__(self):
        return len(self._values)

    def detach(self):
        return self

    def cpu(self):
        return self._values


def boxes(scenes=SCENES):
    def of(stem, rows, keys):
        own = [each[1:] for each in rows if each[0] == stem]
        return {key: Tensor([each[at] for each in own]) for at, key in enumerate(keys)}

    return (
        [of(each, scenes.objects, ["labels", "boxes"]) for each in scenes.sizes],
        [of(each, scenes.detections, ["labels", "boxes", "scores"]) for each in scenes.sizes],
    )


def masks(classes=4):
    random = np.random.default_rng(0)
    gt = random.integers(classes, size=(30, 6, 8)).repeat(6, axis=1).repeat(5, axis=2)
    predicted = np.roll(gt, 2, axis=2)
    gt[:, :3] = 255
    return gt, predicted


def labels(classes=12):
    model = Model.of(classes, 240)
    return model.gt, model.logits


CASES = {"labels": labels, "two classes": lambda: labels(2), "boxes": boxes, "masks": masks}


@pytest.mark.parametrize(
    "form",
    [
        lambda gt, logits: (gt, logits),
        lambda gt, logits: (Tensor(gt), Tensor(logits)),
        lambda gt, logits: (gt.tolist(), logits.argmax(axis=1).tolist()),
        lambda gt, logits: (gt + 1, logits),
        lambda gt, logits: (gt * 10.0, logits.argmax(axis=1) * 10.0),
        lambda gt, logits: (np.eye(logits.shape[1])[gt], logits),
        lambda gt, logits: (pd.Series(NAMES[gt]), logits),
        lambda gt, logits: (NAMES[gt], NAMES[logits.argmax(axis=1)]),
        lambda gt, logits: (gt, np.argsort(-logits)[:, : 5 if logits.shape[1] > 2 else 1]),
        lambda gt, logits: (gt, logits == logits.max(axis=1, keepdims=True)),
        lambda gt, logits: (gt, {"logits": logits}),
    ],
)
@pytest.mark.parametrize("classes", [2, 3, 12])
def test_labels(form, classes):
    gt, logits = labels(classes)
    evaluation = evaluate(*form(gt, logits))
    assert 1 - evaluation.metrics["top1_error"] == pytest.approx(
        accuracy_score(gt, logits.argmax(1))
    )
    assert evaluation.ready and not evaluation.provisional


@pytest.mark.parametrize("classes", [2, 3, 12])
def test_a_bad_model_gets_its_own_score(classes):
    gt, logits = labels(classes)
    for bad in (np.roll(logits, 1, axis=1), np.roll(logits, 1, axis=0), -logits, logits[::-1]):
        for predictions in (bad, bad.argmax(axis=1), np.zeros(len(gt), int), gt):
            top1 = predictions.argmax(axis=1) if predictions.ndim == 2 else predictions
            error = evaluate(gt, predictions).metrics["top1_error"]
            assert 1 - error == pytest.approx(accuracy_score(gt, top1))


def test_bad_boxes_and_masks_get_their_own_score():
    shifted = [(stem, (label + 1) % 3, *rest) for stem, label, *rest in SCENES.detections]
    scenes = Scenes(SCENES.sizes, SCENES.objects, shifted)
    assert coco_aps(evaluate(*boxes(scenes))) == pytest.approx(scenes.reference())
    gt, predicted = masks()
    for bad in (predicted + 1, predicted[:, ::-1], predicted * 0):
        expected = jaccard_score(gt[gt != 255], bad[gt != 255], average="macro")
        assert evaluate(gt, bad).metrics["mean_iou"] == pytest.approx(expected)


def test_tied_scores_go_to_the_first_class():
    assert evaluate([0, 1, 0, 1], [0.5, 0.9, 0.1, 0.5]).metrics["top1_error"] == 0.25
    assert evaluate([0, 1, 2, 1], np.zeros((4, 3))).metrics["top1_error"] == 0.75


def test_scores_give_top5_and_extra_metrics(tmp_path):
    gt, logits = labels()
    np.save(tmp_path / "logits.npy", logits)
    for predictions in (logits, tmp_path / "logits.npy"):
        top5 = 1 - evaluate(gt, predictions).metrics["top5_error"]
        assert top5 == pytest.approx(top_k_accuracy_score(gt, logits, k=5))
    model = Model.of(2)
    evaluation = evaluate(model.gt, model.probabilities[:, 1])
    assert evaluation.extra_metrics["roc_auc"] == pytest.approx(
        roc_auc_score(model.gt, model.probabilities[:, 1])
    )


def test_ignored_labels_and_classes_without_images():
    gt, logits = labels()
    is_scored = (gt != 11) & (gt != 3)
    evaluation = evaluate(np.where(is_scored, gt, -100), logits, classes=NAMES)
    expected = accuracy_score(gt[is_scored], logits[is_scored].argmax(axis=1))
    assert 1 - evaluation.metrics["top1_error"] == pytest.approx(expected)
    assert evaluation.class_table()["name"].tolist() == NAMES.tolist()
    wrong = np.flatnonzero(is_scored & (logits.argmax(axis=1) != gt))
    assert set(evaluation.failures()["index"]) <= set(wrong)


def test_boxes_are_scored_as_pycocotools_does():
    assert coco_aps(evaluate(*boxes())) == pytest.approx(SCENES.reference(), abs=1e-12)


@pytest.mark.parametrize("name", ["detr-resnet-50-bbox.json", "synthetic-segm-seed1.json"])
def test_a_coco_dictionary(name, data):
    root = data / "coco/tiny-val2017"
    document = json.loads(next((root / "annotations").glob("*.json")).read_text())
    expected = evaluate(root, root / name).metrics
    for predictions in (root / name, json.loads((root / name).read_text())):
        evaluation = evaluate(document, predictions, data=root / "val2017")
        assert evaluation.metrics == expected
    assert evaluation.dataset.image_files.present.all()


def test_instance_masks():
    def with_masks(image):
        corners = image["boxes"].cpu().reshape(-1, 4).round().astype(int)
        stack = np.zeros((len(corners), 1, 200, 200), np.float32)
        for mask, (left, top, right, bottom) in zip(stack, corners, strict=True):
            mask[0, top:bottom, left:right] = 0.9
        return image | {"masks": stack, "boxes": corners}

    gt, predicted = ([*map(with_masks, each)] for each in boxes())
    by_masks = evaluate(gt, predicted, task="coco-mask")
    assert by_masks.task == "coco-mask"
    assert coco_aps(by_masks) == pytest.approx(coco_aps(evaluate(gt, predicted)))


def test_a_detector_that_finds_nothing_scores_zero():
    gt, _ = boxes()
    evaluation = evaluate(gt, [{"boxes": [], "labels": [], "scores": []}] * len(gt))
    assert evaluation.metrics["coco_ap"] == 0
    assert len(evaluation.failures()) == len(SCENES.objects)
    assert evaluation._repr_html_()


@pytest.mark.parametrize(
    "form",
    [
        lambda gt, predicted: (gt, predicted),
        lambda gt, predicted: (
            Tensor(gt[:, None]),
            Tensor(np.eye(4)[predicted].transpose(0, 3, 1, 2)),
        ),
        lambda gt, predicted: ([*np.where(gt == 255, -100, gt)], [*predicted.astype(np.float32)]),
    ],
)
def test_masks(form):
    gt, predicted = masks()
    expected = jaccard_score(gt[gt != 255], predicted[gt != 255], average="macro")
    assert evaluate(*form(gt, predicted)).metrics["mean_iou"] == pytest.approx(expected)


@pytest.mark.parametrize(("white", "predicted_white"), [(1, 1), (255, 1), (255, 255)])
def test_binary_masks(white, predicted_white):
    gt, predicted = (each[:, 3:] for each in masks(2))
    expected = jaccard_score(gt.ravel(), predicted.ravel(), average="macro")
    evaluation = evaluate(gt * white, predicted * predicted_white)
    assert evaluation.metrics["mean_iou"] == pytest.approx(expected)


@pytest.mark.parametrize("case", CASES)
def test_batched_and_merged_results_equal_one_call(case, tmp_path):
    gt, predicted = CASES[case]()
    parts = [Evaluator(), Evaluator(), Evaluator()]
    for start in range(0, len(gt), 7):
        parts[start > 12].update(predicted[start : start + 7], gt[start : start + 7])
    merged = Evaluator().merge(*(pickle.loads(pickle.dumps(each)) for each in parts)).compute()
    whole = evaluate(gt, predicted)
    assert (merged.to_json()["metrics"], merged.classes) == (
        whole.to_json()["metrics"],
        whole.classes,
    )
    assert merged.extra_metrics == whole.extra_metrics
    assert len(merged.failures()) > 0 and "What to fix first" in merged._repr_html_()
    assert merged.report(tmp_path / "report.html").stat().st_size > 1000


def test_ignored_pixels_beside_one_class_are_no_foreground():
    predicted = np.zeros((2, 8, 8), int)
    gt = np.where(np.arange(8) < 2, -100, predicted)
    evaluator = Evaluator()
    evaluator.update(predicted, gt)
    assert (
        evaluate(gt, predicted).metrics["mean_iou"] == evaluator.compute().metrics["mean_iou"] == 1
    )


def test_difficult_objects_are_those_of_pascal_voc(tmp_path):
    root, (gt, predicted) = SCENES.voc(tmp_path / "voc"), boxes()
    for file in (root / "Annotations").iterdir():
        file.write_text(
            file.read_text().replace("</object>", "<difficult>1</difficult></object>", 1)
        )
    gt = [each | {"difficult": np.arange(len(each["labels"])) == 0} for each in gt]
    expected = evaluate(root, SCENES.table(tmp_path, first_pixel=1)).metrics["map"]
    assert evaluate(gt, predicted, protocol="voc12").metrics["map"] == pytest.approx(expected)


def test_what_does_not_belong_together_is_refused():
    with pytest.raises(InspectorError, match="different ground truth"):
        compare([evaluate([0, 1, 1], [0, 1, 0]), evaluate([1, 0, 0], [0, 1, 0])])
    with pytest.raises(InspectorError, match="differ in classes"):
        Evaluator(classes=["a", "b"]).merge(Evaluator(classes=["b", "a"]))
    with pytest.raises(InspectorError, match="does not apply"):
        evaluate(*boxes(), ignore=2)


def test_showing_masks_never_writes_to_their_images(tmp_path):
    (tmp_path / "shown").mkdir()
    image = put(tmp_path / "a.png", "a photograph")
    gt, predicted = (each[:3] for each in masks())
    evaluation = evaluate(gt, predicted, names=[image, image, f"{tmp_path}/shown/../a.png"])
    window_arguments({"run": evaluation}, tmp_path / "shown")
    assert image.read_text() == "a photograph"


def test_an_evaluator_keeps_little_and_nothing_of_the_callers():
    gt, predicted = (each.repeat(8, axis=1).repeat(8, axis=2) for each in masks())
    of_masks, of_labels = Evaluator(), Evaluator()
    of_masks.update(predicted, gt)
    assert len(pickle.dumps(of_masks)) < gt.size / 20
    with pytest.raises(InspectorError, match="only counts"):
        of_masks.compute().draw(0)
    logits = np.random.default_rng(0).normal(size=(50, 1000))
    answers = logits.argmax(axis=1)
    of_labels.update(logits, answers)
    assert len(pickle.dumps(of_labels)) < logits.nbytes / 20
    logits[:], answers[:] = 0, 1
    assert of_labels.compute().metrics["top1_error"] == 0


@pytest.mark.parametrize(
    ("gt", "predictions", "words"),
    [
        ([0, 1, 2], [0, 1], "3 images"),
        ([0.5, 1], [0, 1], "whole numbers"),
        ([[1, 1, 0]], [[0.2, 0.3, 0.5]], "exactly one"),
        (["a", "b"], np.eye(3)[:2], "scores for 3 classes"),
        (
            [{"boxes": [[5, 5, 2, 9]], "labels": [1]}],
            [{"boxes": [], "labels": [], "scores": []}],
            "corners",
        ),
        ([{"boxes": [[1, 1, 2, 9]], "labels": [1, 2]}], [], "2 labels"),
        ([{"boxes": [[1, 1, 2, 9]], "labels": [1]}], [{"boxes": [], "labels": []}], "scores"),
        (np.zeros((2, 4, 4), int), np.full((2, 4, 4), 0.3), "Threshold"),
        ({"categories": []}, [], "no images"),
        ([0, 1], [[np.nan, 0.2], [0.1, 0.9]], "NaN"),
        ([0, 1], [[1, 0], [0, 1]], "one-hot"),
        (3, [1], "must be a path"),
    ],
)
def test_bad_input_names_its_cause(gt, predictions, words):
    with pytest.raises(InspectorError, match=words):
        evaluate(gt, predictions)


@pytest.mark.parametrize(
    ("dataset", "run"),
    [
        ("coco", "coco-box.json"),
        ("ILSVRC", "cls.txt"),
        ("ILSVRC", "track.txt"),
        ("ADEChallengeData2016", "parsing.zip"),
    ],
)
def test_failures_are_the_rows_of_the_csv(dataset, run, demo, ilsvrc, tmp_path):
    paths = demo / dataset, demo / "submissions" / run
    ilsvrc("failures", *paths, "--csv", tmp_path / "failures.csv")
    rows, expected = evaluate(*paths).failures(), pd.read_csv(tmp_path / "failures.csv", dtype=str)
    assert (len(rows), rows.columns) == (len(expected), list(expected.columns))
    for name, column in rows.to_pandas().items():
        if column.dtype.kind in "if":
            assert np.allclose(column, expected[name].astype(float), equal_nan=True, atol=1e-6)
        else:
            assert column.fillna("").tolist() == expected[name].fillna("").tolist()
    assert pd.DataFrame(rows).shape == expected.shape


def test_an_insight_leads_to_its_examples_and_a_threshold_is_the_commands(demo, ilsvrc):
    paths = demo / "coco", demo / "submissions/coco-box-baseline.json"
    evaluation = evaluate(*paths)
    insight = evaluation.insights[0]
    assert 0 < len(evaluation.failures(insight)) <= insight.count
    assert evaluation.insights.to_pandas()["gain"][0] == insight.gain
    chosen, answer = (
        evaluation.threshold(recall=0.5),
        ilsvrc("threshold", *paths, "--recall=.5", "--json")[1],
    )
    assert list(chosen.pop("classes")) == answer["class_thresholds"]
    assert chosen == answer["threshold"]


def test_compare_is_the_command(demo, ilsvrc, tmp_path):
    runs = [demo / f"submissions/{each}.json" for each in ("coco-box", "coco-box-baseline")]
    assert (
        compare(demo / "coco", runs).to_json()
        == ilsvrc("compare", demo / "coco", *runs, "--json")[1]
    )
    gt, good = boxes()
    bad = [each | {"boxes": each["boxes"].cpu() + 6} for each in good]
    comparison = compare(gt, {"<old>": good, "new": bad})
    assert comparison.insights[0].gain < 0 and "&lt;old&gt;" in comparison._repr_html_()
    assert "&lt;old&gt;" in comparison.report(tmp_path / "runs.html").read_text()
    again = compare([evaluate(gt, good), evaluate(gt, bad)])
    assert again.insights.to_json() == comparison.insights.to_json()


@pytest.mark.parametrize("case", [*CASES, "a frame", "a dataset and arrays"])
def test_the_window_is_given_the_same_run(case, demo, ilsvrc, tmp_path):
    if case in CASES:
        evaluation = evaluate(*CASES[case](), **({"classes": NAMES} if case == "labels" else {}))
    elif case == "a frame":
        gt, logits = labels(3)
        evaluation = evaluate(
            pd.DataFrame({"y_true": NAMES[gt], "y_pred": NAMES[logits.argmax(1)]})
        )
    else:
        evaluation = evaluate(
            demo / "class-folders", dict(np.load(demo / "submissions/logits.npz"))
        )
    arguments = window_arguments({"run": evaluation}, tmp_path)
    answer = ilsvrc("score", "--json", *arguments)[1]
    assert (answer["metrics"], answer["classes"]) == (
        evaluation.to_json()["metrics"],
        evaluation.classes,
    )


def test_no_heavy_library_is_imported():
    program = (
        "import sys, ilsvrc_core as core; e = core.Evaluator(); e.update([[.2, .3, .5]], [1]);"
        "e.compute().failures(); e.compute()._repr_html_(); core.compare;"
        "assert not {'PySide6', 'torch', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("name", [e for e in ilsvrc_core.__all__ if e[:2] not in ("__", "In")])
def test_the_examples_in_the_docstrings(name, demo, tmp_path):
    public = getattr(ilsvrc_core, name)
    known = {each: getattr(ilsvrc_core, each) for each in ilsvrc_core.__all__}
    tests = doctest.DocTestFinder().find(
        public,
        module=import_module(public.__module__),
        globs=known | {"demo": demo, "folder": tmp_path},
    )
    runner = doctest.DocTestRunner()
    assert sum(runner.run(each).failed for each in tests) == 0 < runner.tries
