"""Precision, recall, F1, balanced accuracy and ROC AUC equal scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from tests.support.label_tables import NAMES, Model, save

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")


@pytest.mark.parametrize("class_count", [2, 3, 12])
def test_class_metrics(tmp_path, ilsvrc, class_count):
    model = Model.of(class_count, 300)
    gt, top1 = model.gt[:170].copy(), model.top1[:170].copy()
    if class_count > 3:
        gt[gt == 4], top1[top1 == 7] = 0, 1
    table = save(tmp_path / "out.csv", {"target": NAMES[gt], "pred": NAMES[top1]})
    document = ilsvrc("score", table, "--extra", "--json")[1]
    expected = metrics.precision_recall_fscore_support(gt, top1, zero_division=np.nan)
    for key, values in zip(("precision", "recall", "f1"), expected, strict=False):
        found = np.array([each[key] for each in document["classes"]], float)
        np.testing.assert_allclose(found, values, atol=1e-12)
    extra = document["extra"]
    assert extra["macro_f1"] == pytest.approx(metrics.f1_score(gt, top1, average="macro"))
    assert extra["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(gt, top1))
    assert "roc_auc" not in extra


M = Model.of(2, 400)
MARGIN = M.logits[:, 1].astype(float) - M.logits[:, 0]
P = M.probabilities[:, 1]
ROUNDED = P.round(1)


@pytest.mark.parametrize(
    ("columns", "score"),
    [
        ({"prob": P}, P),
        ({"prob": ROUNDED}, ROUNDED),
        ({"prob_ant": 1 - P}, P),
        ({"logit": 6 * MARGIN}, MARGIN),
        ({"logits": list(5 * M.logits)}, MARGIN),
        (M.by_class(M.probabilities), P),
        ({"pred": NAMES[M.top1], "confidence": M.probabilities.max(axis=1)}, P),
    ],
)
def test_roc(tmp_path, ilsvrc, columns, score):
    table = save(tmp_path / "out.parquet", {"target": NAMES[M.gt], **columns})
    extra = ilsvrc("score", table, "--extra", "--assume=positive-class=bee", "--json")[1]["extra"]
    assert extra["roc_auc"] == pytest.approx(metrics.roc_auc_score(M.gt, score), abs=1e-12)
    false_rate, true_rate, _ = metrics.roc_curve(M.gt, score)
    best = (true_rate - false_rate).max()
    assert extra["roc_sensitivity"] + extra["roc_specificity"] - 1 == pytest.approx(best)
    if score is not MARGIN:
        recall = metrics.recall_score(M.gt, score >= extra["roc_threshold"])
        assert extra["roc_sensitivity"] == pytest.approx(recall)


def test_threshold_of_two_classes(tmp_path, ilsvrc):
    table = save(tmp_path / "out.csv", {"target": M.gt, "prob": P})
    point = ilsvrc("threshold", table, "--at", "0.3", "--json")[1]["threshold"]
    expected = metrics.precision_recall_fscore_support(M.gt, P >= 0.3, average="binary")
    assert [point[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected[:3])


def test_threshold_withholds_unsure_predictions(tmp_path, ilsvrc):
    model = Model.of()
    confidence = model.probabilities.max(axis=1)
    table = save(tmp_path / "out.csv", {"target": model.gt, "pred": model.top1, "conf": confidence})
    point = ilsvrc("threshold", table, "--at", "0.7", "--json")[1]["threshold"]
    kept = np.where(confidence >= 0.7, model.top1, -1)
    expected = metrics.precision_recall_fscore_support(
        model.gt, kept, labels=[0, 1, 2], average="micro"
    )
    assert [point[key] for key in ("precision", "recall", "f1")] == pytest.approx(expected[:3])
