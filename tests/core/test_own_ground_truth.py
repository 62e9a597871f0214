"""A table of predictions with a ground-truth column needs no dataset."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import zero_one_loss

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.support.errors import UnclearColumnsError
from ilsvrc_core.workflows.review import Correction, Note, Notebook, Subject
from tests.support.label_tables import NAMES, Model, save
from tests.support.projects import blank_images
from tests.support.tables import class_folders, random_layout

M = Model.of()
GT, TOP1 = NAMES[M.gt], NAMES[M.top1]
LAYOUTS = {
    "names": {"path": M.files, "label": GT, "pred": TOP1},
    "no images": {"y_true": M.gt, "y_pred": M.top1},
    "from one": {"id": np.arange(90)[::-1], "target": M.gt + 1, "prediction": M.top1 + 1},
    "codes": {"id": np.arange(90) + 10**15, "target": M.gt + 10**9, "pred": M.top1 + 10**9},
    "class called name": {"name": GT, "target": M.gt, "pred": M.top1},
    "label is predicted": {"id": M.ids, "target": GT, "label": TOP1},
    "names and numbers": {"file": M.files, "label": GT, "pred": M.top1},
    "both": {"true_name": GT, "true_id": M.gt, "pred_name": TOP1, "pred_id": M.top1},
    "scores": {"file": M.files, "label": GT, **M.by_class(M.probabilities, "prob_")},
    "bare scores": {"file": M.files, "label": GT, **M.by_class(M.probabilities)},
    "numbered scores": {"label": M.gt, **{f"logit_{e}": M.logits[:, e] for e in range(3)}},
    "lists": {"labels": M.gt, "logits": M.logits.tolist()},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_and_data_frames_open_by_themselves(tmp_path, layout):
    shuffled = pd.DataFrame(LAYOUTS[layout]).sample(frac=1, random_state=0)
    files = [save(tmp_path / e, shuffled, index=True) for e in ("out.csv", "out.parquet")]
    for table in (shuffled, *files, save(tmp_path / "plain.csv", LAYOUTS[layout])):
        evaluation = evaluate(table)
        assert evaluation.summary.verdict == "Ready", evaluation.findings
        assert evaluation.metrics["top1_error"] == pytest.approx(M.error())


@pytest.mark.parametrize("seed", range(60))
def test_any_layout_is_scored_correctly_or_asked_about(tmp_path, write, seed):
    random = np.random.default_rng(seed)
    _, paths, gt, classes = class_folders(tmp_path / "val", (2, 3, 10)[seed % 3], 60)
    saved = random_layout(random, paths, gt, classes)
    try:
        evaluation = evaluate(write(saved.text, "out.csv"))
    except InspectorError:
        if "truth=" not in saved.columns:
            return
        evaluation = evaluate(tmp_path / "out.csv", columns=saved.columns)
    assert evaluation.metrics["top1_error"] == pytest.approx(saved.top1_error)


@pytest.mark.parametrize(
    "columns",
    [
        {"file": M.files, "label": TOP1, "prob": M.probabilities.max(axis=1)},
        {"file": M.files, "label": TOP1, **M.by_class(M.probabilities)},
        {"file": M.files, "label": TOP1, "pred_id": M.top1},
        {"file": M.files, "gold": GT, "vit": TOP1},
    ],
)
def test_a_column_that_may_not_be_ground_truth_is_asked_about(columns):
    with pytest.raises(UnclearColumnsError, match="truth="):
        evaluate(pd.DataFrame(columns))


@pytest.mark.parametrize("seed", range(30))
def test_a_model_that_guesses_is_scored_as_written(seed):
    random = np.random.default_rng(seed)
    gt, top1 = random.integers((2, 3, 12)[seed % 3], size=(2, (8, 40)[seed % 2])) + (seed % 5 == 0)
    for spelled in (np.asarray, np.append(NAMES, "yak").__getitem__):
        evaluation = evaluate({"y_true": spelled(gt), "y_pred": spelled(top1)})
        assert evaluation.metrics["top1_error"] == pytest.approx(zero_one_loss(gt, top1))


def test_stated_columns_and_no_ground_truth(tmp_path, ilsvrc):
    table = save(tmp_path / "out.csv", {"a": M.files, "b": GT, "c": TOP1}, header=False)
    document = ilsvrc("score", table, "--columns", "truth=2,label=3", "--json")[1]
    assert document["metrics"]["top1_error"] == pytest.approx(M.error())
    for path in (save(table, {"file": M.files, "pred": TOP1}), tmp_path):
        status, text = ilsvrc("score", path)
        assert status == 2 and "Give a dataset" in text
    with pytest.raises(InspectorError):
        evaluate(pd.DataFrame({"file": M.files, "target": GT, "score": M.probabilities[:, 0]}))


@pytest.mark.parametrize(
    "layout", ["names", "no images", "both", "scores", "numbered scores", "lists"]
)
def test_a_class_without_ground_truth_is_a_mistake_of_the_model(layout):
    rows = M.gt != 2
    evaluation = evaluate(pd.DataFrame(LAYOUTS[layout])[rows])
    assert evaluation.ready and len(evaluation.classes) == 3
    assert evaluation.metrics["top1_error"] == pytest.approx(M.error(rows))


@pytest.mark.parametrize("has_dataset", [False, True])
def test_every_command(tmp_path, ilsvrc, has_dataset):
    paths = [f"images/{each}" for each in M.files]
    blank_images(tmp_path / "set", paths)
    other = M._replace(logits=M.logits + Model.of(seed=1).logits / 2)
    runs = [
        save(
            tmp_path / f"runs/{name}.csv",
            {"path": paths, "label": GT, **each.by_class(each.probabilities)},
        )
        for name, each in (("a", M), ("b", other))
    ]
    first = ["--data", tmp_path / "set"]
    if has_dataset:
        first = [save(tmp_path / "set/labels.csv", {"path": paths, "label": GT})]
    out = tmp_path / "out"
    out.mkdir()
    for command, *rest in (
        ("check", runs[0]),
        ("score", "--extra", runs[0]),
        ("fix", runs[0], "-o", out / "copy.csv"),
        ("score", out / "copy.csv"),
        ("failures", runs[0], "--pictures", out / "pictures"),
        ("threshold", runs[0]),
        ("corrections", runs[0]),
        ("suspects", *runs),
        ("compare", tmp_path / "runs"),
        ("report", *runs, "-o", out / "report.html"),
    ):
        status, text = ilsvrc(command, *first, *rest)
        assert status == 0 and "upload" not in text and "official" not in text, text
    page = (out / "report.html").read_text("utf-8")
    assert "Macro F1" in page and "Precision" in page and "upload" not in page.lower()
    entries = ilsvrc("compare", *first, *runs, "--json")[1]["entries"]
    errors = [each["metrics"]["top1_error"] for each in entries]
    assert errors == pytest.approx([M.error(), other.error()])
    copy = ilsvrc("score", *first, out / "copy.csv", "--json")[1]
    assert copy["metrics"]["top1_error"] == pytest.approx(M.error())


@pytest.mark.parametrize("has_images", [False, True])
def test_a_correction_applies_to_other_runs_on_the_same_images(tmp_path, ilsvrc, has_images):
    blank_images(tmp_path, M.files if has_images else [])
    first, second = (save(tmp_path / name, LAYOUTS["names"]) for name in ("a.csv", "b.csv"))
    dataset, wrong = evaluate(first).dataset, int(np.flatnonzero(M.gt != M.top1)[0])
    assert dataset.image_files.present.all() == has_images
    Notebook().save(Note(Subject.of(dataset, wrong)).edited(correction=Correction(TOP1[wrong])))
    corrected = GT.copy()
    corrected[wrong] = TOP1[wrong]
    metrics = ilsvrc("corrections", second, "--json")[1]["corrected"]["metrics"]
    assert metrics["top1_error"] == pytest.approx(zero_one_loss(corrected, TOP1))
