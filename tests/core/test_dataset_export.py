"""`ilsvrc export`: the copy has the corrections and nothing else, and the source is untouched."""

import contextlib
import gzip
import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.exports.datasets.plan import plan_export
from ilsvrc_core.exports.datasets.splits import splits_to_export
from ilsvrc_core.support.progress import watching
from ilsvrc_core.workflows.review import Notebook
from tests.support.label_tables import NAMES, Model, save
from tests.support.reviewing import (
    contents,
    correct_boxes,
    correct_labels,
    corrected_metrics,
    differing,
)
from tests.support.teams import Scenes, coco_aps, put, put_image

SCENES = Scenes.generate("{:05d}", 24)
ONE_OF_EACH = {"relabelled": 1, "redrawn": 1, "added": 1, "removed": 1}


@pytest.fixture
def export(ilsvrc, tmp_path):
    def export(dataset, *options, name="copy"):
        status, answer = ilsvrc("export", dataset, "-o", tmp_path / name, "--json", *options)
        assert status == 0, answer
        return tmp_path / name, answer

    return export


def assert_corrected(evaluation, copy, **options):
    """The copy gives the corrected score, which is not the old one, and needs no correction."""
    again, expected = evaluate(copy, evaluation.path, **options), corrected_metrics(evaluation)
    assert again.metrics == pytest.approx(expected, abs=1e-12, nan_ok=True)
    assert expected != evaluation.metrics
    assert corrected_metrics(again) is None


@pytest.mark.parametrize("layout", ["coco", "yolo", "voc", "labelimg"])
def test_only_the_corrected_boxes_change(layout, tmp_path, export):
    root = getattr(SCENES, layout)(tmp_path / "set")
    put(root / "README.md", "Our own words\r\n")
    evaluation, before = evaluate(root, SCENES.table(tmp_path)), contents(root)
    images = correct_boxes(evaluation)
    copy, answer = export(root)
    assert (answer["changes"], answer["stale"]) == (ONE_OF_EACH, [])
    assert contents(root) == before
    stems = ["instances_val"] if layout == "coco" else [f"{each + 1:05d}" for each in images]
    assert [each.rpartition("/")[2].partition(".")[0] for each in differing(root, copy)] == stems
    assert_corrected(evaluation, copy)
    image = next(copy.rglob("*.png"))
    assert image.samefile(root / image.relative_to(copy))
    assert not (copy / "README.md").samefile(root / "README.md")
    assert export(copy, name="again")[1]["corrections"] == 0


def test_coco_keeps_ids_fields_order_and_polygons(data, export):
    root = data / "coco/tiny-val2017"
    evaluation = evaluate(root, root / "detr-resnet-50-bbox.json")
    correct_boxes(evaluation)
    copy, answer = export(root)
    (name,) = differing(root, copy)
    old, new = (json.loads((each / name).read_text()) for each in (root, copy))
    assert {**old, "annotations": []} == {**new, "annotations": []}
    *kept, added = new["annotations"]
    ids = [each["id"] for each in old["annotations"]]
    assert [e["id"] for e in kept] == [e for e in ids if e in {each["id"] for each in kept}]
    assert len(kept) == len(ids) - 1 and added["id"] > max(ids)
    by_id = {each["id"]: each for each in old["annotations"]}
    changed = [{key for key in e if e[key] != by_id[e["id"]][key]} for e in kept]
    assert sorted(map(sorted, filter(None, changed))) == [["area", "bbox"], ["category_id"]]
    assert any("mask of a redrawn box" in each for each in answer["notes"])
    with contextlib.redirect_stdout(io.StringIO()):
        gt = COCO(copy / name)
        reference = COCOeval(gt, gt.loadRes(str(evaluation.path)), "bbox")
        reference.evaluate(), reference.accumulate(), reference.summarize()
    assert list(corrected_metrics(evaluation).values()) == pytest.approx(reference.stats.tolist())
    assert evaluate(copy, root / "synthetic-segm-seed1.json").metrics


@pytest.mark.parametrize(
    ("dataset", "predictions", "extra"),
    [
        ("yolo/coco50", "yolo/runs/val/predictions.json", ""),
        ("yolo/coco50-seg", "yolo/runs/val/predictions.json", "yolo/coco50/images"),
        ("voc/VOCdevkit", "voc/detection-results", ""),
    ],
)
def test_real_datasets(dataset, predictions, extra, data, export):
    extra = [data / extra] if extra else []
    evaluation = evaluate(data / dataset, data / predictions, data=extra)
    correct_boxes(evaluation)
    copy, _ = export(data / dataset, *(f"--data={each}" for each in extra))
    assert_corrected(evaluation, copy)


@pytest.mark.parametrize(
    "settings",
    [
        "path: {root}\nval: images/val  # ours\n",
        "val:\n  - {root}/images/val\ntest: null\n",
        "val: ../images/val\n",
        "path: {root}\nval: lists/val.txt\n",
    ],
)
@pytest.mark.parametrize("opened", ["", "data.yaml"])
def test_a_yolo_copy_leads_to_its_own_files(settings, opened, tmp_path, export):
    root = SCENES.yolo(tmp_path / "set")
    put(root / "data.yaml", settings.format(root=root.as_posix()) + "names: [ant, bee, cat]\n")
    put(root / "lists/val.txt", "".join(f"{root}/images/val/{e}.png\n" for e in SCENES.sizes))
    evaluation = evaluate(root / opened, SCENES.results_json(tmp_path, first_class=0))
    correct_boxes(evaluation)
    copy, _ = export(root / opened)
    assert str(root) not in (copy / "data.yaml").read_text()
    assert_corrected(evaluation, copy)


def test_repeated_yolo_lines_are_one_object(tmp_path, export):
    root = SCENES.yolo(tmp_path / "set")
    for file in (root / "labels/val").iterdir():
        file.write_bytes((file.read_bytes() * 2).replace(b"\n", b"\r\n").rstrip())
    evaluation = evaluate(root, SCENES.table(tmp_path))
    correct_boxes(evaluation)
    assert_corrected(evaluation, export(root)[0])


@pytest.mark.parametrize(
    ("task", "correct"),
    [
        ("det", correct_boxes),
        ("vid", correct_boxes),
        ("cls", correct_labels),
        ("loc", correct_labels),
    ],
)
def test_a_devkit(task, correct, demo, export):
    evaluation = evaluate(demo / "ILSVRC", demo / f"submissions/{task}.txt")
    images = correct(evaluation)
    copy, _ = export(demo / "ILSVRC")
    assert_corrected(evaluation, copy)
    assert len([e for e in differing(demo / "ILSVRC", copy) if e.endswith(".xml")]) == len(images)


@pytest.mark.parametrize("source", ["coco", "yolo", "voc"])
@pytest.mark.parametrize("target", ["coco", "yolo", "voc"])
def test_conversions_keep_the_boxes(source, target, tmp_path, export):
    copy, _ = export(getattr(SCENES, source)(tmp_path / "set"), "--to", target)
    results = SCENES.table(tmp_path, first_pixel=int(target == "voc"))
    assert coco_aps(evaluate(copy, results, protocol="coco")) == pytest.approx(SCENES.reference())


def test_a_conversion_says_what_is_lost(data, export):
    notes = " ".join(export(data / "coco/tiny-val2017", "--to", "yolo")[1]["notes"])
    assert all(
        each in notes for each in ("crowds", "masks", "other numbers", "coco with --protocol")
    )


@pytest.mark.parametrize("layout", ["coco", "yolo", "voc"])
def test_a_selection_is_a_dataset(layout, tmp_path, export):
    root, stems = getattr(SCENES, layout)(tmp_path / "set"), list(SCENES.sizes)
    copy, answer = export(root, "--only", put(tmp_path / "only.txt", "\n".join(stems[5:15])))
    part = SCENES.without(stems[:5] + stems[15:])
    results = part.table(tmp_path, first_pixel=int(layout == "voc"))
    assert answer["images"] == 10
    assert coco_aps(evaluate(copy, results, protocol="coco")) == pytest.approx(part.reference())


def test_stale_corrections_are_listed(tmp_path, export):
    root = SCENES.yolo(tmp_path / "set")
    images = correct_boxes(evaluate(root, SCENES.table(tmp_path)))
    (root / f"labels/val/{images[0] + 1:05d}.txt").write_text("")
    answer = export(root)[1]
    assert [each["image"] for each in answer["stale"]] == [f"{images[0] + 1:05d}"]
    assert answer["corrections"] == 3


def test_archives_and_single_files(tmp_path, export):
    root = SCENES.coco(tmp_path / "set")
    evaluation = evaluate(root, SCENES.table(tmp_path))
    correct_boxes(evaluation)
    packed = shutil.make_archive(tmp_path / "packed", "zip", root)
    assert_corrected(evaluation, export(packed)[0])
    assert_corrected(evaluation, export(root, name="only.json")[0])
    file = root / "annotations/instances_val.json"
    put(root / "annotations/unrelated.bin", "x")
    (zipped := file.with_suffix(".json.gz")).write_bytes(gzip.compress(file.read_bytes()))
    copy, answer = export(zipped, name="of-a-file")
    assert_corrected(evaluation, copy)
    assert answer["files"] == 1 + len(SCENES.sizes)


MODEL = Model.of()
LABEL_COLUMNS = {
    "names": {"label": NAMES[MODEL.gt]},
    "both": {"label": MODEL.gt * 1.0, "class_name": NAMES[MODEL.gt]},
    "one-hot": MODEL.by_class(np.eye(3, dtype=int)[MODEL.gt]),
}


def classifier_output(folder):
    return save(folder / "predictions.csv", {"image": MODEL.files, "pred": NAMES[MODEL.top1]})


@pytest.mark.parametrize("labels", LABEL_COLUMNS)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("labels.csv", {}),
        (
            "labels.csv",
            {"sep": ";", "quoting": 1, "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        ),
        ("labels.parquet", {}),
    ],
)
def test_a_table_changes_only_in_its_labels(labels, name, options, tmp_path, export):
    remarks = [f'seen, "twice";\non day {each}' for each in range(len(MODEL.gt))]
    columns = {"image": MODEL.files, "remark": remarks, **LABEL_COLUMNS[labels]}
    table = save(tmp_path / "set" / name, columns, **options)
    evaluation = evaluate(table, classifier_output(tmp_path))
    images = correct_labels(evaluation)
    copy = export(table, name=name)[0]
    assert_corrected(evaluation, copy)
    new_gt = MODEL.gt.copy()
    new_gt[images] = (new_gt[images] + 1) % 3
    like = [list(MODEL.gt).index(each) for each in new_gt]
    expected = columns | {key: values[like] for key, values in LABEL_COLUMNS[labels].items()}
    expected = save(tmp_path / "expected" / name, expected, **options)
    if name.endswith(".csv"):
        assert copy.read_bytes() == expected.read_bytes()
    else:
        assert pd.read_parquet(copy).equals(pd.read_parquet(expected))


@pytest.fixture
def folders(tmp_path):
    for number, (name, label) in enumerate(zip(MODEL.files, MODEL.gt, strict=True)):
        put_image(tmp_path / "set/val" / NAMES[label] / name, (8, 8 + number))
    return tmp_path / "set"


@pytest.mark.parametrize("target", ["folders", "csv"])
def test_class_folders(target, folders, tmp_path, export):
    evaluation = evaluate(folders, classifier_output(tmp_path))
    correct_labels(evaluation)
    copy, _ = export(folders, "--to", target)
    assert_corrected(evaluation, copy)
    assert_corrected(evaluation, export(copy, "--to", "folders", name="back")[0])


def test_the_splits_of_a_table(folders, tmp_path, export):
    splits = np.where(np.arange(len(MODEL.gt)) < 30, "val", "train")
    table = save(
        folders / "labels.csv", {"image": MODEL.files, "label": NAMES[MODEL.gt], "split": splits}
    )
    copy, answer = export(table, "--to", "folders")
    assert (answer["images"], len(list(copy.glob("val/*/*.png")))) == (len(splits), 30)
    assert set(pd.read_csv(export(table, "--split=val", name="val.csv")[0])["split"]) == {"val"}


def test_rows_in_the_old_order_can_still_be_scored(folders, tmp_path, export):
    order = np.lexsort((MODEL.files, MODEL.gt))
    np.save(tmp_path / "logits.npy", MODEL.logits[order])
    evaluation = evaluate(folders, tmp_path / "logits.npy")
    correct_labels(evaluation)
    copy, _ = export(folders)
    assert_corrected(evaluation, copy, names=copy / "val_old_order.txt")


def test_a_moved_image_does_not_replace_its_namesake(tmp_path, export):
    for number, name in enumerate(("ant/1.png", "ant/2.png", "bee/1.png", "bee/2.png")):
        put_image(tmp_path / "set" / name, (8, 8 + number))
    correct_labels(evaluate(tmp_path / "set", {"labels": ["ant", "ant", "bee", "ant"]}), 1)
    copy, _ = export(tmp_path / "set")
    assert contents(copy)["bee/1_2.png"] == (tmp_path / "set/ant/1.png").read_bytes()
    assert contents(copy)["bee/1.png"] == (tmp_path / "set/bee/1.png").read_bytes()


def test_nothing_of_the_users_is_replaced(tmp_path, ilsvrc, export):
    root = SCENES.yolo(tmp_path / "set")
    SCENES.yolo(tmp_path / "mine")
    copy, before = export(root)[0], contents(tmp_path)
    for target, *force in (
        [copy],
        *([e, "--force"] for e in (root, root / "new", tmp_path, tmp_path / "mine")),
    ):
        assert ilsvrc("export", root, "-o", target, *force)[0] == 2
    assert ilsvrc("export", root, "-o", copy, "--force")[0] == 0
    assert ilsvrc("export", root)[1].startswith("This is a preview")
    assert contents(tmp_path) == before


def test_a_cancelled_export_leaves_nothing(tmp_path):
    root = open_devkit(SCENES.yolo(tmp_path / "set"))
    plan = plan_export(root, splits_to_export(root), Notebook())

    def cancel(_, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watching(cancel):
        plan.save(tmp_path / "copy")
    assert [each.name for each in tmp_path.iterdir()] == ["set"]


def test_an_archive_cannot_write_outside_the_copy(tmp_path):
    packed = shutil.make_archive(tmp_path / "packed", "zip", SCENES.coco(tmp_path / "set"))
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("val/../../../escaped.txt", "x")
    root = open_devkit(packed)
    (tmp_path / "deep").mkdir()
    with contextlib.suppress(InspectorError):
        plan_export(root, splits_to_export(root), Notebook()).save(tmp_path / "deep/copy")
    assert all(
        each.is_relative_to(tmp_path / "deep/copy") for each in tmp_path.rglob("escaped.txt")
    )


def test_formats_that_cannot_hold_a_dataset_are_refused(demo, ilsvrc):
    for dataset, *options, words in (
        ("coco", "--to", "csv", "has boxes"),
        ("class-folders", "--to", "yolo", "has labels"),
        ("ADEChallengeData2016", "Only labels and boxes"),
    ):
        status, text = ilsvrc("export", demo / dataset, *options)
        assert status == 2 and words in text
