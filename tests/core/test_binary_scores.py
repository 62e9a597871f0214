"""One score for two classes: its class, its scale, and labels that were cut from it."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.support.errors import AmbiguousError, UnclearColumnsError
from tests.support.label_tables import save

RANDOM = np.random.default_rng(0)
IDS = [f"{each}.jpg" for each in range(300)]
Y = (RANDOM.random(300) < 0.2).astype(int)
LOGIT = 2.5 * Y - 1.7 + RANDOM.normal(size=300)
P = expit(LOGIT)
NAMES = np.array(["normal", "defect"])


def scores_of(ilsvrc, *arguments):
    status, document = ilsvrc("score", *arguments, "--extra", "--json")
    assert (status, document["findings"]) == (0, [])
    return document


def assert_scores(document, predicted, score):
    accuracy, extra = 1 - document["metrics"]["top1_error"], document["extra"]
    assert accuracy == pytest.approx(metrics.accuracy_score(Y, predicted))
    assert extra["macro_f1"] == pytest.approx(metrics.f1_score(Y, predicted, average="macro"))
    assert extra["roc_auc"] == pytest.approx(metrics.roc_auc_score(Y, score))


def decision(document, what):
    return next((e["choice"], e["basis"]) for e in document["interpretation"] if e["what"] == what)


@pytest.mark.parametrize("score", [P, 0.45 * P, 0.3 + 0.7 * P], ids=["usual", "low", "high"])
@pytest.mark.parametrize("names", [NAMES, NAMES[::-1]])
@pytest.mark.parametrize("has_dataset", [False, True])
def test_the_ground_truth_shows_the_class(tmp_path, ilsvrc, score, names, has_dataset):
    labels = {"id": IDS, "target": names[Y]}
    files = [save(tmp_path / "labels.csv", labels)] if has_dataset else []
    files.append(save(tmp_path / "out.csv", ({"id": IDS} if files else labels) | {"prob": score}))
    document = scores_of(ilsvrc, *files)
    assert_scores(document, score > 0.5, score)
    choice = f"prob is the score of class {names[1]}"
    assert decision(document, "class numbering") == (choice, "evidence")


@pytest.mark.parametrize("name", ["score-class=defect", "class-mapping=0:1,1:0"])
def test_the_class_can_be_stated(tmp_path, ilsvrc, name):
    table = save(tmp_path / "out.csv", {"target": NAMES[Y], "prob": P})
    document = scores_of(ilsvrc, table, "--assume", name)
    assert_scores(document, P > 0.5, P)
    assert decision(document, "class numbering")[1] == "stated"
    refuted = evaluate(table, assume="score-class=normal")
    assert [each.code for each in refuted.findings] == ["assumption-refuted"]
    with pytest.raises(InspectorError, match="score-class=defect or score-class=normal"):
        evaluate(table, assume="score-class=cat")


def test_a_score_without_skill_is_asked_about_unless_the_class_is_customary():
    noise = np.random.default_rng(1).random(300)
    table = pd.DataFrame({"target": NAMES[Y], "prob": noise})
    with pytest.raises(AmbiguousError, match="score-class=defect"):
        evaluate(table)
    error = pytest.approx(metrics.zero_one_loss(Y, noise > 0.5))
    assert evaluate(table, assume="score-class=defect").metrics["top1_error"] == error
    assert evaluate(table.assign(target=Y)).metrics["top1_error"] == error


def test_a_score_of_class_0_gets_a_warning_unless_it_is_named_so():
    for name, codes in (("prob", ["score-of-negative-class"]), ("prob_0", [])):
        evaluation = evaluate(pd.DataFrame({"target": Y, name: 1 - P}))
        assert [each.code for each in evaluation.findings] == codes
        assert evaluation.metrics["top1_error"] == pytest.approx(metrics.zero_one_loss(Y, P > 0.5))


@pytest.mark.parametrize("cut", [0.3, 0.48, 0.7])
@pytest.mark.parametrize(
    ("spelled", "scores", "options"),
    [
        (np.arange(2), {"y_prob": P}, ()),
        (np.arange(2), {"y_prob": P}, ("--columns", "truth=y_true,label=y_pred,score=y_prob")),
        (np.arange(2), {"prob_0": 1 - P, "prob_1": P}, ()),
        (NAMES, {"logit": LOGIT}, ()),
        (NAMES, {"score": 1 - P}, ()),
    ],
)
def test_labels_from_any_threshold(tmp_path, ilsvrc, cut, spelled, scores, options):
    predicted = (cut < P).astype(int)
    columns = {"y_true": spelled[Y], "y_pred": spelled[predicted], **scores}
    document = scores_of(ilsvrc, save(tmp_path / "out.csv", columns), *options)
    assert_scores(document, predicted, P)
    confidence = np.where(predicted, P, 1 - P)
    gaps = np.bincount(np.ceil(15 * confidence).astype(int), confidence - (predicted == Y))
    assert document["extra"]["ece"] == pytest.approx(np.abs(gaps).sum() / len(Y))


@pytest.mark.parametrize(("options", "positive"), [((), 1), (("positive-class=normal",), 0)])
@pytest.mark.parametrize("scale", ["prob", "logit"])
def test_the_threshold_is_for_the_positive_class(tmp_path, ilsvrc, options, positive, scale):
    written = {"prob": P, "logit": LOGIT}[scale]
    table = save(tmp_path / "out.csv", {"target": NAMES[Y], scale: written})
    document = ilsvrc("threshold", table, *(f"--assume={e}" for e in options), "--json")[1]
    precision, recall, _ = metrics.precision_recall_curve(positive == Y, P if positive else 1 - P)
    best_f1 = (2 * precision * recall / (precision + recall).clip(1e-12)).max()
    assert document["threshold"]["f1"] == pytest.approx(best_f1)
    own = document["written_threshold"]
    assert (own is None) == (scale == "prob" and positive == 1)
    if own:
        kept = written >= own["value"] if own["is_minimum"] else written <= own["value"]
        assert metrics.f1_score(positive == Y, kept) == pytest.approx(best_f1)


def test_each_threshold_names_its_criterion_and_scale(tmp_path, ilsvrc):
    table = save(tmp_path / "out.csv", {"target": Y, "logit": LOGIT})
    assert "Youden's J" in ilsvrc("score", table, "--extra")[1]
    printed = ilsvrc("threshold", table)[1]
    assert "for the best F1" in printed
    assert "logit is at least" in printed


def test_log_probabilities(tmp_path, ilsvrc):
    table = save(tmp_path / "out.csv", {"target": Y, "pred": np.log(P)})
    assert_scores(scores_of(ilsvrc, table), P > 0.5, P)
    table = save(tmp_path / "few.csv", {"target": Y, "pred": np.log(0.6 * P)})
    with pytest.raises(AmbiguousError, match="score-scale=logit"):
        evaluate(table)
    document = scores_of(ilsvrc, table, "--assume", "score-scale=log-probability")
    assert_scores(document, 0.6 * P > 0.5, P)


def test_the_probabilities_of_two_models_are_asked_about():
    other = expit(LOGIT + np.random.default_rng(1).normal(size=300))
    with pytest.raises(UnclearColumnsError, match="pred_0 or pred_1"):
        evaluate(pd.DataFrame({"target": Y, "pred_0": P, "pred_1": other}))


def test_a_model_that_never_predicts_the_rare_class_is_measured_by_auc(tmp_path, ilsvrc):
    table = save(tmp_path / "out.csv", {"target": Y, "pred": 0 * Y, "prob": 0.4 * P})
    printed = ilsvrc("score", table)[1]
    assert f"ROC AUC of {metrics.roc_auc_score(Y, P):.3f}" in printed
    assert "too few" not in printed
