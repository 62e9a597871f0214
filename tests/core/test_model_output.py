"""A classifier's output scores the same however it is saved, and is converted for scoring."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from tests.support.classifier import Model
from tests.support.findings import decided


@pytest.fixture(scope="module")
def model(demo):
    return Model(demo)


def dump(path, content):
    path.write_text(json.dumps(content))


SAVED = {
    "logits.npy": lambda m, p: np.save(p, m.logits),
    "by-column.npy": lambda m, p: np.save(p, np.asfortranarray(m.logits)),
    "big-endian.npy": lambda m, p: np.save(p, m.logits.astype(">f8")),
    "probabilities.npy": lambda m, p: np.save(p, m.probabilities),
    "log-probabilities.npy": lambda m, p: np.save(p, np.log(m.probabilities)),
    "percent.npy": lambda m, p: np.save(p, 100 * m.probabilities),
    "unnamed.npz": lambda m, p: np.savez(p, m.logits),
    "with-gt.npz": lambda m, p: np.savez_compressed(p, logits=m.logits, labels=m.true),
    "trainer.npz": lambda m, p: np.savez(p, predictions=m.logits, label_ids=m.true),
    "reversed.npz": lambda m, p: np.savez(p, scores=m.logits[::-1], paths=m.names[::-1]),
    "topk.npz": lambda m, p: np.savez(
        p, values=m.top_probabilities[:, ::-1], indices=m.top[:, ::-1]
    ),
    "top-all.npz": lambda m, p: np.savez(
        p, probs=np.sort(m.probabilities), classes=np.argsort(m.probabilities)
    ),
    "cells.csv": lambda m, p: m.frame.to_csv(p, index=False),
    "cells-numbered.tsv": lambda m, p: m.frame.to_csv(p, sep="\t"),
    "wide.csv": lambda m, p: m.wide_frame.to_csv(p, index=False),
    "logit-cells.csv": lambda m, p: pd.DataFrame({"path": m.names, "logit": list(m.logits)}).to_csv(
        p
    ),
    "by-class.csv": lambda m, p: (
        pd.DataFrame(m.logits, m.names).add_prefix("logit_").to_csv(p, index_label="image")
    ),
    "long.csv": lambda m, p: (
        m.frame.explode(["index", "prob"]).rename(columns={"index": "label"}).to_csv(p, index=False)
    ),
    "sizes.csv": lambda m, p: m.wide_frame.assign(width=500, height=375, pred=m.top[:, 0]).to_csv(
        p
    ),
    "gt-first.csv": lambda m, p: (
        m.frame.rename(columns={"index": "top5_indices"})
        .assign(label=m.true)
        .iloc[:, ::-1]
        .to_csv(p)
    ),
    "beside-top1.npz": lambda m, p: np.savez(
        p, labels=m.true, top1=m.top[:, 0], top5=m.top, top5_prob=m.top_probabilities
    ),
    "beside-best.npz": lambda m, p: np.savez(
        p, preds=m.top[:, 0], confidence=m.top_probabilities[:, 0], val_logits=m.logits
    ),
    "index-of-names.json": lambda m, p: m.frame.set_index("filename")[::-1].to_json(p),
    "index-split.json": lambda m, p: m.frame.set_index("filename")[::-1].to_json(p, orient="split"),
    "index-of-names.csv": lambda m, p: (
        m.frame.set_index("filename").rename_axis(None)[::-1].to_csv(p)
    ),
    "nested.json": lambda m, p: dump(
        p,
        {
            "model": "m",
            "results": [
                {
                    "image": name,
                    "predictions": ranked_labels,
                    "ground_truth": {"label": 3},
                    "label": 3,
                }
                for name, ranked_labels in zip(m.names, m.pipeline, strict=True)
            ],
        },
    ),
    "score-by-class.json": lambda m, p: dump(
        p,
        {
            name: {e["label"]: e["score"] for e in row}
            for name, row in zip(m.names, m.pipeline, strict=True)
        },
    ),
    "pairs.json": lambda m, p: dump(
        p,
        {
            name: [list(e.values()) for e in row]
            for name, row in zip(m.names, m.pipeline, strict=True)
        },
    ),
    "records.json": lambda m, p: m.frame.to_json(p, orient="records"),
    "lines.jsonl": lambda m, p: m.frame.to_json(p, orient="records", lines=True),
    "split.json": lambda m, p: m.frame.to_json(p, orient="split"),
    "columns.json": lambda m, p: m.frame.to_json(p),
    "by-name.json": lambda m, p: m.frame.set_index("filename").to_json(p, orient="index"),
    "logits-by-name.json": lambda m, p: dump(p, dict(zip(m.names, m.logits.tolist(), strict=True))),
    "matrix.json": lambda m, p: dump(p, m.logits.tolist()),
    "pipeline.json": lambda m, p: dump(p, m.pipeline),
    "pipeline-by-name.json": lambda m, p: dump(p, dict(zip(m.names, m.pipeline, strict=True))),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_format_gives_the_score_the_probabilities_and_a_submission(
    model, name, tmp_path, copy_of
):
    SAVED[name](model, tmp_path / name)
    evaluation = evaluate(model.kit, tmp_path / name)
    assert evaluation.metrics == pytest.approx(model.metrics)
    assert (evaluation.summary.verdict, evaluation.provisional) == (
        "Do not upload: model output",
        False,
    )
    shown = [mark.confidence for mark in evaluation.result.scene(3).marks if not mark.is_gt]
    assert shown == pytest.approx(model.top_probabilities[3], abs=1e-5)
    copy = copy_of(evaluation)
    assert (copy.ready, copy.converted, copy.metrics) == (True, False, evaluation.metrics)


def test_frames_and_pipelines_in_memory(model):
    for content in (
        model.frame,
        model.wide_frame,
        model.pipeline,
        model.frame.set_index("filename"),
    ):
        assert evaluate(model.kit, content).metrics == pytest.approx(model.metrics)


@pytest.mark.parametrize(
    "name", ["top1_pred", "pred_name", "model_prediction", "y_hat", "argmax", "output", "guess"]
)
def test_the_ground_truth_beside_a_prediction_is_never_scored(model, name, tmp_path):
    frame = pd.DataFrame({"filename": model.names, "label": model.true, name: model.top[:, 0]})
    frame.to_csv(tmp_path / "out.csv", index=False)
    for source in (frame, tmp_path / "out.csv"):
        evaluation = evaluate(model.kit, source)
        assert evaluation.metrics["top1_error"] == pytest.approx(model.metrics["top1_error"])
        assert decided(evaluation)["columns"][0] == f"filename and {name}; ground truth: label"


def test_a_background_class_is_never_predicted(model):
    logits = np.column_stack([np.full(len(model.logits), 9.5), model.logits])
    assert evaluate(model.kit, logits).metrics == pytest.approx(model.metrics)


@given(st.integers(0, 10_000))
def test_ranking_is_that_of_a_stable_sort(model, seed):
    logits = np.random.default_rng(seed).integers(-3, 4, model.logits.shape) + 0.5
    logits[logits < -2] = -np.inf
    result = evaluate(model.kit, {"scores": logits}, assume="ids-from-zero").result
    shown = [mark.label for mark in result.scene(0).marks if not mark.is_gt]
    assert shown == np.argsort(-logits[0], kind="stable")[:5].tolist()


def test_converted_is_marked_and_as_written_is_one_switch(model, tmp_path, ilsvrc):
    np.save(path := tmp_path / "logits.npy", model.logits)
    status, answer = ilsvrc("score", model.kit.path, path, "--json")
    assert (status, answer["converted"], answer["conversions"]) == (1, True, ["sorted-wnid"])
    status, plain = ilsvrc("score", model.kit.path, path, "--json", "--as-written")
    assert (status, plain["converted"], plain["findings"]) == (1, False, answer["findings"])
    assert plain["metrics"] == answer["as_written"] != answer["metrics"]
    for command in ("score", "failures"):
        assert (
            "The scores are of converted predictions. The labels follow"
            in ilsvrc(command, model.kit.path, path)[1]
        )
    ilsvrc("report", model.kit.path, path, "-o", report := tmp_path / "report.html")
    assert "Top-5 error (converted)" in report.read_text()
    assert "Accuracy against probability" in report.read_text()


def test_a_ready_file_is_scored_as_written(model, write):
    ids = model.kit.with_gt(LABELLED_IMAGES).classes.sorted_by_key[model.top] + 1
    evaluation = evaluate(model.kit, write(ids[:, ::-1].tolist()))
    assert [each.code for each in evaluation.findings] == ["worst-first"]
    assert (evaluation.ready, evaluation.converted) == (True, False)
    assert evaluation.metrics["top1_error"] > 0.9


def test_format_errors_are_one_fact_but_keep_their_codes(model, tmp_path, ilsvrc):
    model.wide_frame.to_csv(path := tmp_path / "wide.csv")
    codes = {
        each["code"] for each in ilsvrc("check", model.kit.path, path, "--json")[1]["findings"]
    }
    assert codes >= {"header", "separator", "index-column", "image-names"}
    printed = ilsvrc("check", model.kit.path, path)[1]
    assert "[model-output]" in printed
    assert "[header]" not in printed
    assert "`ilsvrc fix` writes the submission file." in printed


def test_columns_of_an_unproven_order_are_never_written(model, copy_of):
    # No class 0, so every number is also a class id of the dataset.
    logits = np.random.default_rng(1).normal(size=model.logits.shape)
    logits[:, 0] = -9
    evaluation = evaluate(model.kit, logits, split="val")
    assert (evaluation.ready, evaluation.provisional) == (False, True)
    with pytest.raises(InspectorError, match=r"cannot be checked\. State it with --assume"):
        copy_of(evaluation)


def test_rows_that_were_never_filled_in_are_left_out(model):
    logits = model.logits.copy()
    logits[-20:], logits[4, 2] = 0, np.nan
    evaluation = evaluate(model.kit, logits)
    (finding,) = [each for each in evaluation.findings if each.code == "unusable-scores"]
    assert (finding.count, finding.lines[0], evaluation.provisional) == (21, 5, True)
    assert f" of {len(logits) - 21} top-1 correct" in evaluation.result.in_counts()


def test_calibration_is_that_of_a_plain_loop(model, tmp_path, ilsvrc):
    confidence, correct = model.top_probabilities[:, 0], model.top[:, 0] == model.true
    expected = 0
    for low in np.arange(15) / 15:
        if (inside := (confidence > low) & (confidence <= low + 1 / 15)).any():
            expected += inside.mean() * abs(confidence[inside].mean() - correct[inside].mean())
    np.save(path := tmp_path / "logits.npy", model.logits)
    answer = ilsvrc("score", model.kit.path, path, "--extra", "--json")[1]
    assert answer["extra"]["ece"] == pytest.approx(expected, abs=1e-6)
    ilsvrc("failures", model.kit.path, path, "--sort", "confidence", "--csv", tmp_path / "f.csv")
    listed = pd.read_csv(tmp_path / "f.csv")["confidence"]
    assert listed.tolist() == pytest.approx(sorted(confidence[~correct], reverse=True), abs=1e-5)


def test_scores_that_are_not_probabilities_rank_but_give_no_ece(model):
    logits = np.take_along_axis(model.logits, model.top, axis=1)
    evaluation = evaluate(model.kit, model.top[:, ::-1], scores=logits[:, ::-1])
    assert evaluation.metrics == pytest.approx(model.metrics)
    assert evaluation.result.reliability() is None


def test_names_and_scores_are_kept_apart(model, write, tmp_path, ilsvrc):
    some = np.arange(len(model.names))[::-2]
    np.save(labels := tmp_path / "labels.npy", model.top[some, ::-1])
    np.save(scores := tmp_path / "scores.npy", model.top_probabilities[some, ::-1])
    names = write([f"val/{model.names[each]}" for each in some], "names.txt")
    arguments = model.kit.path, labels, "--scores", scores, "--names", names
    answer = ilsvrc("score", *arguments, "--json")[1]
    assert answer["metrics"]["top1_error"] == np.mean(model.top[some, 0] != model.true[some])
    assert ilsvrc("fix", *arguments, "--fill-missing", "--force", "-o", names)[0] == 2
    with pytest.raises(InspectorError, match=f"3 names for the {len(some)} rows"):
        evaluate(model.kit, labels, names=model.names[:3])
    with pytest.raises(InspectorError, match="must have the labels' shape"):
        evaluate(model.kit, labels, scores=np.ones((3, 5)))


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_a_pickle_is_named_and_never_loaded(model, tmp_path):
    planted = Planted(tmp_path / "loaded")
    (tmp_path / "out.pkl").write_bytes(pickle.dumps(planted))
    with zipfile.ZipFile(tmp_path / "out.pt", "w") as archive:
        archive.writestr("out/data.pkl", pickle.dumps(planted))
    np.save(tmp_path / "out.npy", np.array([planted]))
    np.savez(tmp_path / "out.npz", logits=model.logits, names=np.array([planted]))
    for suffix in ("pkl", "pt", "npy", "npz"):
        with pytest.raises(InspectorError, match=r"is a pickle.*numpy\.savez"):
            evaluate(model.kit, tmp_path / f"out.{suffix}")
    assert not planted.path.exists()


@pytest.mark.parametrize(
    ("shape", "kind", "reason"),
    [
        ((200_000_000, 7), "<f4", "100 million rows"),
        ((5_000_000, 1000), "<f4", "8 GB of arrays"),
        ((2, 20_000, 20_000), "|u1", "100 megapixels"),
        ((50, 12), "<f4", "damaged or truncated"),
    ],
)
def test_an_array_is_refused_from_its_header(model, tmp_path, shape, kind, reason):
    with (tmp_path / "big.npy").open("wb") as file:
        npy.write_array_header_1_0(file, {"descr": kind, "fortran_order": False, "shape": shape})
    with pytest.raises(InspectorError, match=reason):
        evaluate(model.kit, tmp_path / "big.npy")


def test_lists_that_were_printed_short_are_refused(model, write):
    with pytest.raises(InspectorError, match=r"some values were printed as '\.\.\.'"):
        evaluate(model.kit, write(f"file,logits\n{model.names[0]},[0.1 0.2 ... 0.3]\n", "a.csv"))


def test_the_result_prints_well_and_text_stays_text(model, tmp_path):
    np.save(path := tmp_path / "a&b.npy", model.logits)
    evaluation = evaluate(model.kit, path)
    assert f"Top-1 error  {model.metrics['top1_error']:.3%} (converted)" in repr(evaluation)
    assert "a&amp;b.npy" in evaluation._repr_html_()


def test_a_stack_of_masks_follows_the_list(demo, tmp_path, copy_of):
    expected = evaluate(demo / "ADEChallengeData2016", demo / "submissions/parsing.zip")
    masks = expected.result.masks
    np.save(path := tmp_path / "masks.npy", [masks.pixels(row) for row in range(len(masks))])
    evaluation = evaluate(expected.dataset_root, path)
    assert (evaluation.is_model_output, evaluation.metrics) == (True, expected.metrics)
    assert copy_of(evaluation).ready
