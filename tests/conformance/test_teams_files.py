"""The inputs in cases/tables and cases/files, with the values that mistakes.md gives for them."""

import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from tests.support.findings import codes
from tests.support.tide import counts_and_gains, tide_by_hotcoco

ZIP = "detections_test-dev2017_mine_results.zip"


@pytest.mark.parametrize(
    ("dataset", "file", "error"),
    [
        ("tables/truth-scored/set", "headerless.csv", 0.19),
        ("tables/truth-scored/set", "label_cat_dog.csv", 0.19),
        ("tables/truth-scored/set", "label_prob.csv", 0.19),
        ("tables/truth-scored/set", "label_result.csv", 0.19),
        ("tables/header-lost/set", "sep-line.csv", 0.125),
        ("tables/header-lost/set", "title-rows.csv", 0.125),
        ("tables/path-column-ignored/val", "preds.csv", 4 / 36),
        ("tables/class-columns-ignored/val", "preds.csv", 17 / 48),
        ("tables/sigmoid-output/val", "preds.csv", 4 / 40),
        ("tables/sigmoid-output/val", "preds.npy", 4 / 40),
        ("tables/rows-eaten-as-header/set", "p.csv", 0.1),
        ("files/zip-names/u8.zip", "uni2.npz", 0.05),
    ],
)
def test_tables_have_their_top1_error(cases, dataset, file, error):
    evaluation = evaluate(cases / dataset, (cases / dataset).with_name(file))
    assert (evaluation.summary.verdict, evaluation.metrics["top1_error"]) == (
        "Ready",
        pytest.approx(error),
    )


def test_columns_of_class_scores_are_ranked(cases):
    folder = cases / "tables/class-columns-ignored"
    assert evaluate(folder / "val", folder / "preds.csv").metrics["top5_error"] == 0
    folder = cases / "tables/narrow-tables"
    array, *tables = (evaluate(folder / "s10", each) for each in sorted(folder.glob("10*"))[::-1])
    assert [each.classes for each in tables] == [array.classes] * 2


def test_classes_are_scored_and_compared_as_the_headline_is(cases, data, ilsvrc):
    folder = cases / "tables/top5-on-few-classes"
    answer = ilsvrc("compare", folder / "set", folder / "good.npz", folder / "bad.npz", "--json")[1]
    scores = [each["score"] for each in answer["entries"][1]["classes"]]
    assert scores == pytest.approx([0.63, 0.60, 0.43], abs=0.005)
    assert all(each["difference"] < -0.2 for each in answer["differences"][0]["classes"])
    files = (data / "submissions" / name for name in ("cls.txt", "ViT.csv"))
    (change,) = ilsvrc("compare", data / "ILSVRC", *files, "--json")[1]["differences"]
    assert change["difference"] == pytest.approx(0.76130 - 0.78006)
    assert "ViT.csv is better than cls.txt" in change["message"]


@pytest.mark.parametrize(
    ("folder", "gt", "results", "ap", "found"),
    [
        ("big-image-ids", "ann.json", "res.json", 0.252, set()),
        ("padded-string-ids", "truth.json", "results.json", 0.7619, {"id-form"}),
        ("string-ids-in-annotations", "truth.json", "results.json", 0.7619, {"ground-truth-fault"}),
        ("coco-truth-refused", "multi-gt.json.gz", "base.json", 0.370, None),
        ("coco-truth-refused", "longinfo-gt.json", "base.json", 0.370, None),
        ("coco-truth-refused", "gtscore-gt.json", "base.json", 0.370, None),
        ("float32-edge", "truth.json", "results.json", None, set()),
        ("truth-sizes-swapped", "truth.json", "results.json", None, {"ground-truth-fault"}),
        ("all-crowd", "truth.json", "results.json", None, {"ground-truth-fault"}),
        ("testdev-zip", "coco", f"good/{ZIP}", None, set()),
        ("testdev-zip", "coco", f"nested/{ZIP}", None, {"zip-layout"}),
        ("testdev-zip", "coco", "bbox.json", None, {"not-zipped"}),
    ],
)
def test_coco_files(cases, folder, gt, results, ap, found):
    evaluation = evaluate(cases / "files" / folder / gt, cases / "files" / folder / results)
    assert ap is None or evaluation.metrics["coco_ap"] == pytest.approx(ap, abs=5e-4)
    assert found is None or {each.code for each in evaluation.findings} == found


@pytest.mark.parametrize("name", ["caption", "segm-firstbox", "segm-nullbox", "segm-strsize"])
def test_what_crashes_pycocotools_is_repaired(cases, copy_of, name):
    folder = cases / "files/coco-ready-but-crashes"
    evaluation = evaluate(folder / "base-gt.json", folder / f"{name}.json")
    copy = copy_of(evaluation)
    assert (codes(evaluation), copy.ready) == ({"stops-pycocotools"}, True)
    assert copy.metrics == pytest.approx(evaluation.metrics)


def test_datasets_of_other_shapes(cases, data):
    files = cases / "files"
    with pytest.raises(InspectorError, match="damaged"):
        open_devkit(files / "cut-tar/cut.tar")
    assert open_devkit(data / "segmentation/VOCdevkit").title == "Segmentation dataset"
    folder = files / "nested-folders"
    assert len(evaluate(folder / "nest", folder / "nest.npy").classes) == 4
    assert ".ipynb_checkpoints" in str(evaluate(folder / "ckpt", folder / "ckpt.npy"))
    folder = files / "relation-truth-one-file"
    assert evaluate(folder / "gt.json", folder / "prediction.json").metrics["map"] == 1


def test_detr_has_tides_gains_and_only_confident_suspects(data, ilsvrc):
    folder = data / "coco/tiny-val2017"
    files = folder / "annotations/instances_val2017.json", folder / "detr-resnet-50-bbox.json"
    answer = ilsvrc("failures", *files, "--json")[1]
    assert counts_and_gains(answer) == tide_by_hotcoco(*files, "bbox")
    assert answer["causes"][2]["gain"] == pytest.approx(0.0045, abs=5e-5)
    sheep = next(each for each in answer["confused"] if each["truth"] == "sheep")
    assert sheep["rate"] == sheep["count"] / 13
    suspects = ilsvrc("suspects", *files, "--json")[1]["suspects"]
    best_f1 = ilsvrc("threshold", *files, "--json")[1]["best_f1"]
    assert 0 < len(suspects) <= best_f1["false"]
    assert min(each["confidence"] for each in suspects) >= best_f1["confidence"]
