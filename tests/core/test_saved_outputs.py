"""One simulated classifier's results, saved in the ways that frameworks and scripts save them."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.support.errors import UnclearColumnsError

TWO, THREE = ["cat", "dog"], ["bird", "cat", "dog"]
SEVEN = ["ant", "bee", *THREE, "fox", "owl"]
DIGITS = sorted(map(str, range(12)))


def simulated(root, classes):
    """Folders of images that are named by numbers, and a model that is right on most."""
    random = np.random.default_rng(len(classes))
    gt = np.repeat(range(len(classes)), 20)
    numbers = random.permutation(len(gt))
    paths = sorted(f"{classes[label]}/{n}.jpg" for label, n in zip(gt, numbers, strict=True))
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch()
    one_hot = np.eye(len(classes))
    odds = np.exp(1.5 * random.normal(size=(len(gt), len(classes))) + 3 * one_hot[gt])
    probs = odds / odds.sum(axis=1, keepdims=True)
    ranking = np.argsort(-probs, axis=1)
    return SimpleNamespace(
        root=root, paths=np.array(paths), classes=np.array(classes), gt=gt, probs=probs,
        ranking=ranking, best=ranking[:, 0], one_hot=one_hot, random=random,
        names=np.array(classes)[ranking], sorted_probs=np.sort(probs, axis=1)[:, ::-1],
    )  # fmt: skip


def table(run, **columns):
    return pd.DataFrame({"file": run.paths, **columns})


def by_class(run, values, pattern="{}"):
    return {pattern.format(name): values[:, at] for at, name in enumerate(run.classes)}


def melted(run):
    wide = table(run, **by_class(run, run.probs))
    return wide.melt("file", var_name="class", value_name="probability")


def likely_rows(run):
    """Each image's best label, and as many of the next two as are wrong."""
    rows = [
        (path, run.classes[label], run.probs[at, label])
        for at, path in enumerate(run.paths)
        for place, label in enumerate(run.ranking[at, :3])
        if not place or label != run.gt[at]
    ]
    return pd.DataFrame(rows, columns=["file", "label", "score"])


def ranked_rows(run):
    columns = {"file": np.repeat(run.paths, 5), "rank": np.tile(range(1, 6), len(run.paths))}
    return pd.DataFrame(columns | {"pred": run.names[:, :5].ravel()}).sample(frac=1, random_state=0)


def in_own_order(run, key, spelled):
    order = run.random.permutation(len(run.classes))
    return {
        key: spelled(run.classes[order].tolist()),
        "files": run.paths,
        "probs": run.probs[:, order],
    }


def full_ranking(run):
    names = {f"class_{at + 1}": each for at, each in enumerate(run.names.T)}
    return table(run, **names, **{f"prob_{at + 1}": e for at, e in enumerate(run.sorted_probs.T)})


def pipeline(run, spelled):
    rows = zip(run.ranking[:, :5], run.sorted_probs, strict=True)
    return [[{"label": spelled(e), "score": p} for e, p in zip(*row, strict=False)] for row in rows]


def beside_test_rows(run):
    parts = (("test", run.gt), ("val", run.best))
    return pd.concat(
        pd.DataFrame({"path": [f"{split}/{e}" for e in run.paths], "pred": run.classes[labels]})
        for split, labels in parts
    )


# The classes, how many labels an image gets, and what is saved.
FORMATS = {
    "one-hot y_true": (SEVEN, 5, lambda r: {"y_true": r.one_hot[r.gt], "y_pred": r.probs}),
    "one-hot y_test": (TWO, 5, lambda r: {"y_test": r.one_hot[r.gt], "y_pred": r.probs}),
    "one-hot cells": (
        SEVEN, 5, lambda r: table(r, label=r.one_hot[r.gt].tolist(), pred=r.probs.tolist())
    ),
    "one-hot columns": (
        DIGITS, 5,
        lambda r: table(
            r, **by_class(r, r.one_hot[r.gt].astype(int)), **by_class(r, r.probs, "{}_pred")
        ),
    ),
    "one-hot columns of two": (
        ["0", "1"], 5,
        lambda r: table(r, true_0=1 - r.gt, true_1=r.gt, **by_class(r, r.probs, "pred_{}")),
    ),
    "melted of two": (TWO, 5, melted),
    "one-hot predictions": (
        ["0", "1"], 5, lambda r: table(r, **by_class(r, r.one_hot[r.best].astype(int)))
    ),
    "scores by digit": (
        DIGITS, 5,
        lambda r: {
            path: dict(zip(r.classes, row, strict=True))
            for path, row in zip(r.paths, r.probs, strict=True)
        },
    ),
    "pipeline of digits": (list("12345"), 5, lambda r: pipeline(r, r.classes.__getitem__)),
    "LABEL_n of two": (TWO, 5, lambda r: pipeline(r, "LABEL_{}".format)),
    "LABEL_n of seven": (SEVEN, 5, lambda r: pipeline(r, "LABEL_{}".format)),
    "printed tensors": (SEVEN, 1, lambda r: table(r, pred=[f"tensor({e})" for e in r.best])),
    "label and top2": (SEVEN, 2, lambda r: table(r, label=r.names[:, 0], top2=r.names[:, 1])),
    "pred and runner-up": (SEVEN, 2, lambda r: table(r, pred=r.best, second_guess=r.ranking[:, 1])),
    "full ranking of two": (TWO, 5, full_ranking),
    "full ranking of three": (THREE, 5, full_ranking),
    "melted": (SEVEN, 5, melted),
    "melted and sorted": (SEVEN, 5, lambda r: melted(r).sort_values("probability")),
    "only the likely labels": (SEVEN, 1, likely_rows),
    "shuffled likely labels": (SEVEN, 1, lambda r: likely_rows(r).sample(frac=1, random_state=0)),
    "ranks and indices": (
        SEVEN, 5, lambda r: ranked_rows(r).replace({"pred": {e: at for at, e in enumerate(SEVEN)}})
    ),
    "melted cosines": (SEVEN, 5, lambda r: melted(r).rename(columns={"probability": "cosine"})),
    "melted with pred": (SEVEN, 5, lambda r: melted(r).assign(pred=np.tile(r.names[:, 0], 7))),
    "percentages": (
        SEVEN, 5, lambda r: melted(r).assign(probability=[f"{e:.4%}" for e in r.probs.T.ravel()])
    ),
    "rounded scores of two": (TWO, 1, lambda r: {"y_true": r.gt, "y_pred": r.probs.round()}),
    "one-hot columns beside labels": (
        THREE, 1, lambda r: table(r, **by_class(r, r.one_hot[r.gt].astype(int)), net=r.best)
    ),
    "runner-up of two": (["0", "1"], 2, lambda r: table(r, label=r.best, second_label=1 - r.best)),
    "class called incorrect": (
        ["correct", "incorrect"], 5, lambda r: table(r, label=r.gt, prob_incorrect=r.probs[:, 1])
    ),
    "pred_mask": (["mask", "no_mask"], 1, lambda r: table(r, pred_mask=1 - r.best)),
    "id2label in a config": (
        SEVEN, 5, lambda r: in_own_order(r, "config", lambda e: {"id2label": dict(enumerate(e))})
    ),
    "label2id from 1, as text": (
        SEVEN, 1,
        lambda r: {
            "label2id": {name: str(7 - at) for at, name in enumerate(SEVEN)},
            "results": [{"file": e, "pred": 7 - r.best[at]} for at, e in enumerate(r.paths)],
        },
    ),
    "classes beside a mapping": (
        SEVEN, 5,
        lambda r: {
            "classes": SEVEN[::-1], "predictions": dict(zip(r.paths, r.probs[:, ::-1], strict=True))
        },
    ),
    "shuffled ranks": (SEVEN, 5, ranked_rows),
    "list of digit classes": (DIGITS, 5, lambda r: in_own_order(r, "class_names", list)),
    "list of padded digits": (["00", "01", "02"], 5, lambda r: in_own_order(r, "vocab", list)),
    "class_to_idx": (
        SEVEN, 5,
        lambda r: in_own_order(r, "class_to_idx", lambda names: {e: names.index(e) for e in names}),
    ),
    "id2label": (SEVEN, 5, lambda r: in_own_order(r, "id2label", lambda e: dict(enumerate(e)))),
    "is_cat": (TWO, 1, lambda r: table(r, is_cat=r.best == 0)),
    "is_0": (["0", "1"], 1, lambda r: table(r, is_0=r.best == 0)),
    "signs": (TWO, 1, lambda r: table(r, y=2 * r.gt - 1, pred=2 * r.best - 1)),
    "own numbers beside digit names": (
        DIGITS, 1, lambda r: table(r, pred=(5 * r.best + 3) % 12, pred_name=r.names[:, 0])
    ),
    "is_cat as ground truth": (TWO, 5, lambda r: table(r, is_cat=r.gt == 0, prob=r.probs[:, 0])),
    "not_cat": (TWO, 1, lambda r: table(r, not_cat=(r.best != 0) * 1)),
    "label and confidence": (
        TWO, 1,
        lambda r: {e: [r.best[at], r.sorted_probs[at, 0]] for at, e in enumerate(r.paths)},
    ),
    "p_0 of the first class": (TWO, 5, lambda r: table(r, p_0=r.probs[:, 0])),
    "p_0 beside a flag for it": (
        ["0", "1"], 5, lambda r: table(r, label=1 - r.gt, p_0=r.probs[:, 0])
    ),
    "the only output": (TWO, 5, lambda r: table(r, prob_0=r.probs[:, 1])),
    "bytes": (
        list("12345"), 5, lambda r: table(r, **by_class(r, (r.probs * 255).round().astype(int)))
    ),
    "two splits": (THREE, 1, beside_test_rows),
}  # fmt: skip


def saved(content, folder):
    if isinstance(content, pd.DataFrame):
        content.to_csv(folder / "run.csv", index=False)
        return folder / "run.csv"
    (folder / "run.json").write_text(json.dumps(content, default=lambda each: each.tolist()))
    return folder / "run.json"


@pytest.mark.parametrize("file_format", FORMATS)
def test_each_format_gives_the_models_errors(tmp_path, file_format):
    classes, places, content = FORMATS[file_format]
    run = simulated(tmp_path / "val", classes)
    hits = run.ranking[:, :places] == run.gt[:, None]
    expected = {"top1_error": 1 - hits[:, 0].mean(), "top5_error": 1 - hits.any(axis=1).mean()}
    evaluation = evaluate(run.root, saved(content(run), tmp_path))
    assert evaluation.metrics == pytest.approx(expected)
    assert evaluation.ready


def test_pandas_index_is_not_taken_for_numbers_in_names(tmp_path):
    run = simulated(tmp_path / "val", ["0", "1"])
    pd.DataFrame(run.probs).to_csv(tmp_path / "run.csv")
    error = evaluate(run.root, tmp_path / "run.csv").metrics["top1_error"]
    assert error == pytest.approx(np.mean(run.best != run.gt))


def test_shuffled_rows_with_only_pandas_index_get_no_score(tmp_path):
    run = simulated(tmp_path / "val", SEVEN)
    pd.DataFrame({"pred": run.best}).sample(frac=1, random_state=0).to_csv(tmp_path / "run.csv")
    with pytest.raises(InspectorError, match="out of sequence"):
        evaluate(run.root, tmp_path / "run.csv")


def test_a_stray_line_does_not_spoil_a_long_table(tmp_path):
    run = simulated(tmp_path / "val", THREE)
    file = saved(melted(run), tmp_path)
    file.write_text(file.read_text() + "Rows,,60\n")
    evaluation = evaluate(run.root, file)
    assert evaluation.metrics["top1_error"] == pytest.approx(np.mean(run.best != run.gt))
    assert not evaluation.ready


def test_two_runs_in_one_long_table_get_no_score(tmp_path):
    run = simulated(tmp_path / "val", THREE)
    with pytest.raises(InspectorError, match="several runs"):
        evaluate(run.root, pd.concat([melted(run), melted(run)]))
    with pytest.raises(UnclearColumnsError):
        evaluate(run.root, melted(run).assign(prob_vit=run.random.random(180)))


def test_one_hot_ground_truth_checks_the_order_of_the_rows(tmp_path):
    run = simulated(tmp_path / "val", SEVEN)
    order = run.random.permutation(len(run.gt))
    with pytest.raises(InspectorError, match="not in the dataset's order"):
        evaluate(run.root, {"y_true": run.one_hot[run.gt][order], "y_pred": run.probs[order]})


def test_a_first_row_of_0_and_1_beside_a_date_is_not_a_header(tmp_path):
    run = simulated(tmp_path / "val", TWO)
    best = np.append(1, run.best[1:])
    rows = pd.DataFrame({"day": ["2026-04-30", *["2026-05-01"] * 39]})
    file = saved(rows.assign(pred=best, label=run.gt), tmp_path)
    assert evaluate(run.root, file).metrics["top1_error"] == np.mean(best != run.gt)


@pytest.mark.parametrize(
    ("classes", "name"), [(["0", "1"], "has_0"), (["False", "True"], "is_False")]
)
def test_a_flag_that_may_mean_either_class_is_asked_about(tmp_path, classes, name):
    run = simulated(tmp_path / "val", classes)
    with pytest.raises(UnclearColumnsError, match="the opposite"):
        evaluate(run.root, saved(table(run, **{name: run.best == 0}), tmp_path))


def test_numbers_that_lie_apart_in_a_row_are_not_a_ranking(tmp_path):
    run = simulated(tmp_path / "val", [f"kind {number:03d}" for number in range(100)])
    loss = run.random.uniform(0, 3, 2000)
    milliseconds = (run.best + run.random.integers(1, 99, 2000)) % 100
    rows = zip(run.best, run.sorted_probs[:, 0], run.paths, loss, milliseconds, strict=True)
    pd.DataFrame(rows).to_csv(tmp_path / "run.csv", index=False, header=False)
    with pytest.raises(UnclearColumnsError):
        evaluate(run.root, tmp_path / "run.csv")


def test_a_transposed_table_is_refused(tmp_path):
    run = simulated(tmp_path / "val", ["mask", "no_mask"])
    table(run, **by_class(run, run.probs)).set_index("file").T.to_csv(tmp_path / "run.csv")
    with pytest.raises(InspectorError, match="Transpose"):
        evaluate(run.root, tmp_path / "run.csv")


def test_labels_that_may_list_the_classes_are_asked_about(tmp_path):
    paths = [f"{name}/{name}.jpg" for name in SEVEN]
    for path in paths:
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).touch()
    probs = 0.05 + 0.65 * np.eye(7)[[6, 5, 4, 3, 2, 0, 1]]
    with pytest.raises(UnclearColumnsError, match="rename it to 'classes'"):
        evaluate(tmp_path, {"labels": SEVEN[::-1], "files": paths, "probs": probs})


def test_paths_of_another_split_get_a_warning(tmp_path):
    run = simulated(tmp_path / "val", THREE)
    for split, codes in (("test", ["other-images"]), ("validation", [])):
        rows = pd.DataFrame({"path": [f"/data/{split}/{e}" for e in run.paths], "pred": run.best})
        assert [each.code for each in evaluate(run.root, rows).findings] == codes


def test_labels_at_chance_beside_a_model_are_asked_about(tmp_path):
    run = simulated(tmp_path / "val", SEVEN)
    file = saved(table(run, predict_gpu=np.arange(140) % 7, answer=run.best), tmp_path)
    with pytest.raises(UnclearColumnsError):
        evaluate(run.root, file)


def test_two_columns_of_one_table_are_compared(tmp_path, ilsvrc):
    run = simulated(tmp_path / "val", SEVEN)
    worse = np.where(np.arange(140) % 2, run.best, run.ranking[:, 1])
    file = saved(table(run, old=worse, new=run.best), tmp_path)
    options = ["--columns", "label=old", "--columns", "label=new", "--json"]
    runs = ilsvrc("compare", run.root, file, file, *options)[1]["entries"]
    errors = [each["metrics"]["top1_error"] for each in runs]
    assert errors == pytest.approx([np.mean(each != run.gt) for each in (worse, run.best)])
    assert ilsvrc("compare", run.root, file, file, file, *options)[0] == 2
