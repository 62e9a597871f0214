"""A table of images and labels is a dataset."""

import shutil

import numpy as np
import pandas as pd
import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.support.errors import AmbiguousError
from tests.support.label_tables import NAMES, Model, save
from tests.support.projects import blank_images, project

M = Model.of()
ONE_HOT = np.eye(3, dtype=int)[M.gt]
EXTRA = {"age": np.arange(90) % 7, "sex": ["f", "m"] * 45, "blur": np.linspace(0, 1, 90)}
LAYOUTS = {
    "names": ({"filename": M.files, "label": NAMES[M.gt]}, {}),
    "kaggle": ({"id_code": M.ids, "diagnosis": M.gt}, {}),
    "breed": ({"id": M.ids, "breed": NAMES[M.gt]}, {}),
    "extra": ({**EXTRA, "image_name": M.ids, "target": M.gt}, {"index": True}),
    "both": ({"path": M.files, "class_name": NAMES[M.gt], "class_id": M.gt}, {}),
    "one-hot": ({"image_id": M.ids, **M.by_class(ONE_HOT)}, {}),
    "one-hot floats": ({"image": M.ids, **M.by_class(1.0 * ONE_HOT)}, {}),
    "floats": ({"image": M.files, "label": 1.0 * M.gt}, {}),
    "no header": ({"a": M.files, "b": NAMES[M.gt]}, {"header": False}),
    "excel": (
        {"Datei": M.files, "Art": NAMES[M.gt]},
        {"sep": ";", "encoding": "utf-8-sig", "lineterminator": "\r\n"},
    ),
}


def error_of(*arguments, **options):
    evaluation = evaluate(*arguments, **options)
    assert evaluation.ready and not evaluation.provisional, evaluation.findings
    return pytest.approx(evaluation.metrics["top1_error"])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_scores_named_rows_and_rows_in_the_tables_order(tmp_path, layout):
    columns, options = LAYOUTS[layout]
    table = save(tmp_path / "set/train.csv", columns, **options)
    named = save(tmp_path / "out.csv", {"id": M.ids[::-1], "pred": M.top1[::-1]})
    for dataset in (table, table.parent):
        assert error_of(dataset, named) == M.error()
        assert error_of(dataset, M.logits) == M.error()


def test_parquet_and_archives(tmp_path):
    columns = {"image": M.files, "label": pd.Categorical(NAMES[M.gt])}
    for name in ("labels.parquet", "train.csv"):
        folder = save(tmp_path / name[:5] / name, columns).parent
        blank_images(folder / "train", M.files)
        for dataset in (folder, shutil.make_archive(folder, "zip", folder)):
            assert error_of(dataset, M.logits) == M.error()
            assert evaluate(dataset, M.logits).dataset.image_files.read(3).shape == (6, 8, 3)


def test_rows_and_classes_in_other_usual_orders(tmp_path):
    table = save(tmp_path / "labels.csv", LAYOUTS["names"][0])
    assert error_of(table, M.logits[np.argsort(M.files)]) == M.error()
    first_seen = pd.unique(M.gt)
    assert list(first_seen) != [0, 1, 2]
    assert error_of(table, M.logits[:, first_seen]) == M.error()


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_are_sorted_as_numbers(tmp_path, first):
    model = Model.of(12, 120)
    table = save(tmp_path / "labels.csv", {"image": model.ids, "label": model.gt + first})
    assert error_of(table, model.logits) == model.error()
    assert error_of(table, {"image": model.ids, "pred": model.top1 + first}) == model.error()


@pytest.mark.parametrize("ids", [np.arange(90), np.arange(90)[::-1] * 7 + 100])
def test_ids_that_are_numbers(tmp_path, ids):
    padded = [f"{each:05d}" for each in ids]
    table = save(tmp_path / "labels.csv", {"id": padded, "label": M.gt})
    blank_images(tmp_path / "images", [f"{each}.jpg" for each in padded])
    for written in (ids, padded, [f"{each}.jpg" for each in padded]):
        for step in (1, -1):
            out = save(tmp_path / "out.csv", {"id": written[::step], "pred": M.top1[::step]})
            assert error_of(table, out) == M.error()
    assert evaluate(table, out).dataset.image_files.present.all()


@pytest.mark.parametrize("as_files", [False, True])
def test_splits_are_found_by_the_predictions(tmp_path, as_files):
    split = np.array(["train"] * 40 + ["valid"] * 30 + ["test"] * 20)
    frame = pd.DataFrame({"id": np.arange(90) * 3 + 5, "label": M.gt, "split": split})
    if as_files:
        for name, rows in frame.groupby("split"):
            save(tmp_path / f"set/{name}.csv", rows.drop(columns="split"))
        save(tmp_path / "set/sample_submission.csv", frame[["id"]].assign(label=0))
    else:
        save(tmp_path / "set/data.csv", frame)
        assert error_of(tmp_path / "set", M.logits) == M.error()
    for name, usual in (("train", "train"), ("valid", "val"), ("test", "test")):
        rows = split == name
        named = {"id": frame.id[rows].to_numpy(), "pred": M.top1[rows]}
        for predictions in (named, M.logits[rows]):
            assert evaluate(tmp_path / "set", predictions).split == usual
            assert error_of(tmp_path / "set", predictions) == M.error(rows)
            assert error_of(tmp_path / "set", predictions, split=usual) == M.error(rows)


def test_a_test_list_without_labels_is_no_split(tmp_path):
    save(tmp_path / "train.csv", LAYOUTS["kaggle"][0])
    save(tmp_path / "test.csv", {"id_code": ["a1", "b2", "c3"]})
    assert error_of(tmp_path, M.logits) == M.error()


def test_unclear_label_columns_are_asked_about(tmp_path):
    table = save(tmp_path / "meta.csv", {"image_id": M.ids, "sex": EXTRA["sex"], "dx": NAMES[M.gt]})
    predictions = {"image_id": M.ids, "pred": NAMES[M.top1]}
    with pytest.raises(AmbiguousError, match="--truth sex or --truth dx"):
        evaluate(table, predictions)
    assert error_of(table, predictions, truth="dx") == M.error()


def test_images_are_found_beside_below_and_elsewhere(tmp_path):
    def files(table, **options):
        found = open_devkit(table, **options).datasets[0].image_files.files
        return [each and str(each) for each in map(found.file, range(2))]

    table = save(tmp_path / "set/train.csv", {"id": ["a1", "b2"], "label": ["x", "y"]})
    blank_images(tmp_path / "set/test", ["a1.jpg", "b2.jpg"])
    assert files(table) == [None, None]
    elsewhere = blank_images(tmp_path / "elsewhere", ["a1.png", "b2.png"])
    assert files(table, data=elsewhere) == [str(elsewhere / e) for e in ("a1.png", "b2.png")]
    below = blank_images(tmp_path / "set/train_images", ["a1.jpg", "b2.jpg"])
    assert files(table) == files(table.parent) == [str(below / e) for e in ("a1.jpg", "b2.jpg")]
    paths = ["day/1.jpg", "night\\2.jpg"]
    table = save(tmp_path / "other/labels.csv", {"path": paths, "label": ["x", "y"]})
    blank_images(table.parent / "raw", [f"{e}/{n}.jpg" for e in ("day", "night") for n in "12"])
    assert files(table) == [str(table.parent / "raw" / e) for e in ("day/1.jpg", "night/2.jpg")]


def test_faults_have_their_lines_and_shift_no_row(tmp_path):
    files, labels = M.files, NAMES[M.gt].tolist()
    labels[4] = ""
    files[20] = files[other := int(np.flatnonzero(M.gt != M.gt[20])[0])]
    table = save(tmp_path / "labels.csv", {"file": files, "label": labels})
    kept = np.setdiff1d(np.arange(90), [4, 20, other])
    for predictions in (M.logits, {"file": M.files, "pred": NAMES[M.top1]}):
        assert error_of(table, predictions) == M.error(kept)
        findings = evaluate(table, predictions).findings
        empty, twice = (each.message for each in findings if each.code == "ground-truth-fault")
        assert "line 6 of labels.csv" in empty
        assert f"lines {other + 2} and 22 of labels.csv" in twice


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"image,label\n", "labels.csv"),
        (b"image,label\na.jpg,\nb.jpg,\n", "cannot be the labels"),
        (b"image,label\na.jpg,0.5\nb.jpg,0.7\n", "cannot be the labels"),
        (b"image,label\na.jpg,caf\xe9\n", "UTF-8"),
        (b"image,label\na.jpg,x\na.jpg,y\n", "exactly one label"),
        (b"image,class,xmin,ymin,xmax,ymax\na.jpg,x,1,2,3,4\n", "boxes"),
        (b"image,a,b,c\n1.jpg,1,1,0\n2.jpg,0,1,1\n3.jpg,0,0,0\n", "several labels"),
    ],
)
def test_a_table_that_is_no_dataset_says_why(write, content, cause):
    table = write(content, "set/labels.csv")
    for dataset in (table, table.parent):
        with pytest.raises(InspectorError, match=cause):
            evaluate(dataset, M.logits)


def test_a_slip_in_one_cell_is_reported(tmp_path):
    labels = NAMES[M.gt].tolist()
    labels[0] = labels[0].upper()
    flags = {name: ["", *each[1:]] for name, each in M.by_class(ONE_HOT).items()}
    for columns, kept in (({"label": labels}, slice(None)), (flags, slice(1, None))):
        table = save(tmp_path / "labels.csv", {"file": M.files, **columns})
        assert error_of(table, M.logits) == M.error(kept)
        assert "line 2 of labels.csv" in evaluate(table, M.logits).findings[0].message


def test_an_annotators_score_does_not_make_a_table_a_run(tmp_path, ilsvrc):
    table = save(tmp_path / "set/val.csv", LAYOUTS["names"][0] | {"confidence": EXTRA["blur"]})
    runs = [save(tmp_path / e, {"file": M.files, "pred": M.top1}) for e in ("a.csv", "b.csv")]
    for dataset in (table, table.parent):
        assert len(ilsvrc("compare", dataset, *runs, "--json")[1]["entries"]) == 2


def test_class_folders_with_a_stray_table_stay_class_folders(tmp_path):
    root, _ = project(tmp_path / "set/images", 0)
    for folder in (root, root.parent):
        save(folder / "labels.csv", LAYOUTS["names"][0])
        assert open_devkit(folder).title == "ImageFolder dataset"


def test_the_shared_case(cases):
    folder = cases / "tables/csv-truth"
    for dataset in (folder / "set", folder / "set/labels.csv"):
        assert error_of(dataset, folder / "preds.csv") == 3 / 12
        assert evaluate(dataset, folder / "preds.csv").dataset.image_files.present.all()
