"""Which rows and which column of a table are the ground truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import zero_one_loss

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.support.errors import AmbiguousError
from tests.support.label_tables import Model, save

M = Model.of(3, 120)
SPLITS = np.repeat(["train", "val", "test"], [80, 24, 16])
VIEW = np.array(["CC", "MLO"])[np.arange(120) % 2]


def assert_error(evaluation, expected):
    assert not evaluation.findings
    assert evaluation.metrics["top1_error"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "images",
    [{}, {"file": M.files}, {"id": np.arange(120) + 500}, {"id": np.r_[:80, :24, :16]}],
    ids=["none", "files", "ids", "ids in each split"],
)
@pytest.mark.parametrize("split", ["train", "val", "test", "all", None])
def test_the_splits_of_a_table_with_its_own_ground_truth(tmp_path, images, split):
    table = save(tmp_path / "out.csv", {**images, "target": M.gt, "pred": M.top1, "split": SPLITS})
    rows = slice(None) if split in ("all", None) else split == SPLITS
    assert_error(evaluate(table, split=split), M.error(rows))


def test_rows_with_one_id_are_examples_of_their_own():
    table = pd.DataFrame({"id": np.arange(120) // 3, "target": M.gt, "pred": M.top1})
    assert_error(evaluate(table), M.error())


def test_minus_one_is_a_class_if_it_is_predicted():
    assert_error(evaluate(pd.DataFrame({"target": M.gt - 1, "pred": M.top1 - 1})), M.error())


def test_rows_without_a_label_are_reported_once(tmp_path):
    labels = {"id": M.files, "label": np.where(np.arange(120) < 9, -1, M.gt)}
    predictions = pd.DataFrame({"id": M.files, "pred": M.top1})
    evaluation = evaluate(save(tmp_path / "labels.csv", labels), predictions)
    assert [each.code for each in evaluation.findings] == ["ground-truth-fault"]
    assert evaluation.metrics["top1_error"] == pytest.approx(M.error(slice(9, None)))


@pytest.mark.parametrize("other", ["category", "view", "label"])
def test_any_column_of_labels_can_be_the_ground_truth(tmp_path, other):
    labels = save(tmp_path / "labels.csv", {"id": M.files, "grade": M.gt, other: VIEW})
    for name, truth in (("grade", None), ("pred_grade", None), ("pred", "grade")):
        predictions = save(tmp_path / f"{name}.csv", {"id": M.files, name: M.top1})
        assert_error(evaluate(labels, predictions, truth=truth), M.error())
    guessed = np.where(np.arange(120) % 7, VIEW, "CC")
    views = pd.DataFrame({"id": M.files, "pred": guessed})
    assert_error(evaluate(labels, views, truth=other), zero_one_loss(VIEW, guessed))
    if other == "label":
        # A copied property does not say what was predicted.
        assert_error(evaluate(labels, views.assign(grade=M.gt)), zero_one_loss(VIEW, guessed))
    else:
        with pytest.raises(AmbiguousError, match="--truth grade"):
            evaluate(labels, pd.DataFrame({"id": M.files, "pred": M.top1}))


def test_a_column_and_a_split_can_both_be_chosen(tmp_path):
    columns = {"id": M.files, "grade": M.gt, "label": VIEW, "split": SPLITS}
    predictions = pd.DataFrame({"id": M.files, "pred": M.top1})[SPLITS == "test"]
    evaluation = evaluate(save(tmp_path / "labels.csv", columns), predictions, truth="grade")
    assert_error(evaluation, M.error(SPLITS == "test"))


def test_one_fold_is_told_how_to_be_scored(tmp_path, ilsvrc):
    labels = save(tmp_path / "labels.csv", {"id": M.files, "label": M.gt})
    fold = save(tmp_path / "fold.csv", {"id": M.files[::5], "pred": M.top1[::5]})
    assert "--only covered" in evaluate(labels, fold).findings[0].message
    assert "no confidences to threshold in fold.csv" in ilsvrc("threshold", labels, fold)[1]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"target": M.gt / 2, "pred": M.top1 / 2}, "target cannot be the ground truth"),
        ({"target": M.gt, "pred": M.gt + M.logits[:, 0]}, "pred has one fractional number"),
    ],
)
@pytest.mark.parametrize("stated", [None, "truth=target", "truth=target,score=pred"])
def test_fractions_are_refused_with_the_reason(columns, message, stated):
    with pytest.raises(InspectorError, match=message) as refusal:
        evaluate(pd.DataFrame(columns), columns=stated)
    assert "--columns" not in str(refusal.value)
