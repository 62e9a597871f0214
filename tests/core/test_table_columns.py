"""The role of a column comes from its content as well as its name."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from ilsvrc_core import InspectorError, evaluate
from tests.support.classifier import Model
from tests.support.findings import codes, finding
from tests.support.tables import class_folders


@pytest.fixture
def folders(tmp_path):
    """Sixty images of three classes, and labels of which every fifth is wrong."""
    dataset, paths, gt, classes = class_folders(tmp_path / "val", 3, 60)
    predicted = np.where(np.arange(60) % 5, gt, (gt + 1) % 3)
    return dataset, paths, gt, predicted, classes


def error_of(*arguments, **options):
    return evaluate(*arguments, **options).metrics["top1_error"]


def test_the_ground_truth_alone_is_warned_of_and_not_written_unasked(demo, tmp_path, ilsvrc):
    model, file, copy = Model(demo), tmp_path / "out.csv", tmp_path / "copy.txt"
    pd.DataFrame({"file": model.names, "label": model.wnids[model.true], "p": 0.9}).to_csv(file)
    assert (
        "--columns label=label"
        in finding(evaluate(model.kit, file), "same-as-ground-truth").message
    )
    assert (ilsvrc("fix", demo / "ILSVRC", file, "-o", copy)[0], copy.exists()) == (1, False)
    assert ilsvrc("fix", demo / "ILSVRC", file, "-o", copy, "--columns", "label=label")[0] == 0
    official = evaluate(model.kit, copy)
    assert (official.metrics["top1_error"], codes(official, "warning")) == (0, {"unused-guesses"})


@pytest.mark.parametrize("beside", [{"loss": 0.4}, {"correct": 1}, {"prob": 0.6}])
def test_a_ground_truth_that_is_one_correction_behind_is_warned_of(folders, beside):
    dataset, paths, gt, _, _ = folders
    table = pd.DataFrame({"file": paths, "label": np.where(np.arange(60), gt, 1), **beside})
    assert "59 of 60 rows" in finding(evaluate(dataset, table), "same-as-ground-truth").message
    assert evaluate(dataset, table[["file", "label"]].assign(prob=0.97)).summary.verdict == "Ready"


def test_a_perfect_model_that_says_so_has_no_warning(folders):
    dataset, paths, gt, _, _ = folders
    evaluation = evaluate(dataset, {"filename": paths, "label": gt, "pred": gt})
    assert (evaluation.summary.verdict, evaluation.metrics["top1_error"]) == ("Ready", 0)


def test_two_models_in_one_table_are_asked_about(folders, tmp_path, ilsvrc):
    _, paths, gt, predicted, _ = folders
    other = np.where(np.arange(60) % 4, gt, (gt + 2) % 3)
    file = tmp_path / "both.csv"
    pd.DataFrame({"file": paths, "pred_old": other, "pred_new": predicted}).to_csv(
        file, index=False
    )
    status, answer = ilsvrc("score", tmp_path / "val", file, "--json")
    assert (status, "metrics" in answer) == (2, False)
    assert "pred_old or pred_new" in answer["error"]
    assert "--columns image=file,label=pred_new" in answer["error"]
    for option, error in (("label=pred_old", 0.25), ("image=1,label=3", 0.2)):
        answer = ilsvrc("score", tmp_path / "val", file, "--columns", option, "--json")[1]
        assert answer["metrics"]["top1_error"] == error
    assert error_of(tmp_path / "val", file, columns={"label": 2}) == 0.25


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("guess=pred", "ROLE=NAME"),
        ("label=result", "no such column"),
        ("label=9", "from 1 to 2"),
        ("label=pred,truth=pred", "two roles"),
        ("ignore=pred", "leaves no column"),
        ("image=1,image=2", "only one column"),
    ],
)
def test_a_wrong_option_is_named(folders, option, message):
    dataset, paths, _, predicted, _ = folders
    with pytest.raises(InspectorError, match=message):
        evaluate(dataset, {"file": paths, "pred": predicted}, columns=option)


def test_the_ground_truth_column_shows_how_classes_are_numbered(folders):
    dataset, paths, gt, predicted, _ = folders
    number = np.array([2, 0, 1])
    labels = {"file": paths, "target": number[gt], "pred": number[predicted]}
    scores = {"file": paths, "target": number[gt], "logits": np.eye(3)[number[predicted]] * 2.5}
    from_one = {"file": paths, "target": gt + 1, "pred": predicted + 1}
    for table in (labels, scores, from_one):
        evaluation = evaluate(dataset, table)
        assert (evaluation.summary.verdict, evaluation.metrics["top1_error"]) == ("Ready", 0.2)


def test_the_ground_truth_column_checks_the_join(folders):
    dataset, paths, gt, predicted, _ = folders
    order = np.random.default_rng(0).permutation(60)
    with pytest.raises(InspectorError, match="not in the dataset's order"):
        evaluate(dataset, {"target": gt[order], "pred": predicted[order]})
    stale = np.where(np.arange(60) == 7, 2, gt)
    evaluation = evaluate(dataset, {"file": paths, "label": stale, "pred": predicted})
    assert finding(evaluation, "ground-truth-differs").lines.tolist() == [8]
    assert evaluation.metrics["top1_error"] == 0.2


def test_rows_are_not_joined_by_order_beside_names_of_other_images(folders):
    dataset, _, _, predicted, _ = folders
    with pytest.raises(InspectorError, match="not the names of the dataset's images"):
        evaluate(dataset, {"uuid": [f"a{n}f" for n in range(60)], "pred": predicted})


def test_a_label_settles_a_tie_of_rounded_scores(folders):
    dataset, paths, _, predicted, _ = folders
    scores = np.eye(3)[predicted] * 0.7 + 0.1
    scores[41] = 0.1, 0.45, 0.45
    columns = {f"prob_{at}": each for at, each in enumerate(scores.T)}
    assert error_of(dataset, pd.DataFrame({"file": paths, "pred": predicted, **columns})) == 0.2


def test_a_list_of_classes_names_the_columns(folders, tmp_path):
    dataset, paths, _, predicted, classes = folders
    order = [1, 2, 0]
    scores, names = np.eye(3)[predicted][:, order] * 3.5, np.array(classes)[order]
    np.savez(tmp_path / "scores.npz", images=paths, scores=scores, classes=names)
    np.savez(tmp_path / "labels.npz", images=paths, preds=scores.argmax(axis=1), classes=names)
    assert [error_of(dataset, tmp_path / f"{e}.npz") for e in ("scores", "labels")] == [0.2, 0.2]


def test_a_second_label_is_kept(folders, write):
    dataset, paths, gt, predicted, _ = folders
    second = np.where(predicted == gt, (gt + 1) % 3, gt)
    rows = map("{},{},{}".format, paths, predicted, second)
    metrics = evaluate(dataset, write(["image,label,label2", *rows], "a.csv")).metrics
    assert metrics == {"top1_error": 0.2, "top5_error": 0}


def test_bfloat16_is_read(folders, tmp_path):
    dataset, _, _, predicted, _ = folders
    logits = (np.eye(3)[predicted] * 4 - 1.5).astype(np.float32)
    # NumPy saves a type that it does not know as raw bytes.
    halves = (logits.view(np.uint32) >> 16).astype(np.uint16).view("V2")
    np.save(tmp_path / "jax.npy", halves)
    assert error_of(dataset, tmp_path / "jax.npy") == error_of(dataset, halves) == 0.2


def test_logits_are_logits_in_every_row(folders, tmp_path, ilsvrc):
    _, _, gt, _, _ = folders
    logits = np.random.default_rng(0).normal(0.4, 0.3, (60, 3)) + np.eye(3)[gt] * 0.4
    assert ((logits >= 0) & (logits <= 1)).all(axis=1).sum() > 10
    errors = []
    for scores in (logits, softmax(logits, axis=1)):
        np.save(tmp_path / "scores.npy", scores)
        answer = ilsvrc("score", tmp_path / "val", tmp_path / "scores.npy", "--extra", "--json")[1]
        errors.append(answer["extra"]["ece"])
    assert errors[0] == pytest.approx(errors[1])


@pytest.mark.parametrize("name", ["prob", "logit", "percent", "p_ant", "pred"])
def test_one_score_for_two_classes(tmp_path, name):
    dataset, paths, gt, _ = class_folders(tmp_path, 2, 40)
    second = np.where(np.arange(40) % 4, gt, 1 - gt) * 0.6 + 0.2
    # A tie goes to the first class.
    second[1] = 0.5
    formats = {"logit": np.log(second / (1 - second)), "percent": 100.25 * second - 0.125}
    values = formats.get(name, 1 - second if name == "p_ant" else second)
    values[1] += 0.01 * (name == "p_ant")
    assert error_of(dataset, {"file": paths, "label": gt, name: values}) == 0.25


def test_the_column_names_that_pandas_makes_up_are_not_a_row(folders, tmp_path):
    dataset, _, _, predicted, _ = folders
    for columns in ([predicted], [predicted, (predicted + 1) % 3]):
        for header in (True, False):
            pd.DataFrame(np.transpose(columns)).to_csv(
                tmp_path / "a.csv", index=False, header=header
            )
            evaluation = evaluate(dataset, tmp_path / "a.csv")
            assert (evaluation.ready, evaluation.metrics["top1_error"]) == (True, 0.2)


def test_a_table_of_boxes_finds_its_images_and_takes_roles(kit, write):
    rows, names = kit.rows("det"), list(kit.gt["det"])
    lines = [",".join(map(str, [f"val/{names[row[0] - 1]}.JPEG", *row[1:]])) for row in rows]
    expected = evaluate(kit.root, write(rows)).metrics
    found = write(["Run 7, final", "source,class,score,x1,y1,x2,y2", *lines], "found.csv")
    stated = write(["source,kind,sureness,x1,y1,x2,y2", *lines], "stated.csv")
    assert evaluate(kit.root, found).metrics == expected
    assert evaluate(kit.root, stated, columns="label=kind,score=sureness").metrics == expected


def test_a_dataset_of_the_wrong_type_is_named():
    with pytest.raises(InspectorError, match="This is of type int"):
        evaluate(3, [1, 2, 3])
