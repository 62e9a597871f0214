"""Every format of predicted boxes on every format of dataset, against pycocotools."""

import json
import shutil

import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.path_kinds import PathKind, kinds_of_paths
from ilsvrc_core.workflows.runs import runs_in
from tests.support.drawing import put_image
from tests.support.findings import codes, decided, finding
from tests.support.teams import Scenes, coco_aps, put

SCENES = Scenes.generate()
EXPECTED = pytest.approx(SCENES.reference(), abs=1e-9)


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teams")
    return {
        each: getattr(SCENES, each)(folder / each) for each in ("yolo", "voc", "labelimg", "coco")
    }


@pytest.fixture
def yolo(datasets):
    return datasets["yolo"]


def scored(dataset, predictions, **options):
    return evaluate(dataset, predictions, protocol="coco", **options)


@pytest.mark.parametrize("dataset", ["yolo", "voc", "labelimg", "coco"])
@pytest.mark.parametrize(
    "form", ["yolo_labels", "results_json", "text_by_image", "text_by_class", "table"]
)
def test_any_predictions_on_any_dataset(datasets, tmp_path, dataset, form):
    has_corners = form.startswith(("text", "table"))
    options = {"first_pixel": 1} if has_corners and dataset in ("voc", "labelimg") else {}
    evaluation = scored(datasets[dataset], getattr(SCENES, form)(tmp_path / "run", **options))
    assert coco_aps(evaluation) == EXPECTED
    if dataset != "coco":
        assert (evaluation.findings, evaluation.summary.verdict) == ([], "Ready")


@pytest.mark.parametrize("stem", ["{:06d}", "{}", "2007_{:06d}", "a.b_jpg.rf.{}", "my photo ({})"])
@pytest.mark.parametrize("first_class", [0, 1])
def test_json_names_images_by_their_stems(tmp_path, stem, first_class):
    scenes = Scenes.generate(stem)
    path = scenes.results_json(tmp_path, first_class=first_class)
    evaluation = scored(scenes.yolo(tmp_path / "set"), path)
    assert (coco_aps(evaluation), evaluation.findings) == (EXPECTED, [])
    choice = f"positions in the class list, from {first_class}"
    assert decided(evaluation)["class numbering"] == (choice, "evidence")


def test_numbered_and_named_images_in_one_file(tmp_path):
    scenes = Scenes.generate("{:03d}").renamed({"007": "seven", "020": "x20"})
    evaluation = scored(scenes.yolo(tmp_path / "set"), scenes.results_json(tmp_path))
    assert (coco_aps(evaluation), evaluation.findings) == (EXPECTED, [])


@pytest.mark.parametrize("first_class", [0, 1])
def test_a_numbering_is_found_although_the_range_fits_both(yolo, first_class):
    only_bees = Scenes(SCENES.sizes, SCENES.objects, [e for e in SCENES.detections if e[1] == 1])
    evaluation = scored(yolo, only_bees.records(first_class))
    assert coco_aps(evaluation) == pytest.approx(only_bees.reference())


def test_a_numbering_can_be_stated(yolo):
    stated = scored(yolo, SCENES.records(0), assume="class-order=from-zero")
    assert decided(stated)["class numbering"][1] == "stated"
    assert not scored(yolo, SCENES.records(0), assume="class-order=from-one").ready
    with pytest.raises(InspectorError, match="class-order=from-zero"):
        scored(yolo, SCENES.records(0), assume="class-order=coco")


def test_image_ids_are_positions_only_if_the_ground_truth_agrees(yolo):
    assert coco_aps(scored(yolo, SCENES.records(id_of=SCENES.position_of))) == EXPECTED
    mixed = scored(yolo, SCENES.records(id_of=lambda stem: SCENES.position_of(stem) * 7 % 41))
    assert "unknown-image" in codes(mixed)


def test_file_names_decide_between_images_with_one_number(tmp_path):
    stems = dict(zip(SCENES.sizes, ["1", "001", *map(str, range(2, 40))], strict=True))
    scenes = SCENES.renamed(stems)
    root, records = scenes.yolo(tmp_path), scenes.records()
    assert "unknown-image" in codes(scored(root, records))
    named = [
        e | {"file_name": f"{s[0]}.png"} for e, s in zip(records, scenes.detections, strict=True)
    ]
    assert coco_aps(scored(root, put(tmp_path / "p.json", json.dumps(named)))) == EXPECTED


def test_positions_are_told_from_the_numbers_in_names(tmp_path):
    scenes = Scenes.generate("{:03d}")
    records = scenes.records(id_of=lambda stem: int(stem) - 1)
    evaluation = scored(scenes.yolo(tmp_path), records)
    assert (evaluation.findings, coco_aps(evaluation)) == ([], EXPECTED)


def test_a_run_is_its_folder_or_an_archive_of_it(yolo, tmp_path):
    run = SCENES.yolo_labels(tmp_path / "predict").parent
    for name in ("img_001.jpg", "BoxF1_curve.png", "crops/ant/a.jpg", "crops/bee/b.jpg"):
        put_image(run / name)
    archive = shutil.make_archive(tmp_path / "run", "zip", tmp_path, "predict")
    assert [coco_aps(scored(yolo, each)) for each in (run, archive)] == [EXPECTED] * 2
    paths = [yolo, run, run / "labels", tmp_path / "run.zip"]
    assert kinds_of_paths(paths, None) == [PathKind.DATASET] + [PathKind.PREDICTIONS] * 3


def test_a_folder_of_runs_is_compared(yolo, tmp_path, ilsvrc):
    SCENES.yolo_labels(tmp_path / "runs/predict")
    SCENES.yolo_labels(tmp_path / "runs/val")
    SCENES.results_json(tmp_path / "runs/val")
    put(tmp_path / "runs/val/results.csv", "epoch,metrics/mAP50(B)\n1,0.5\n")
    put_image(tmp_path / "runs/val/confusion_matrix.png")
    status, answer = ilsvrc("compare", yolo, tmp_path / "runs", "--protocol", "coco", "--json")
    found = [each["metrics"]["coco_ap"] for each in answer["entries"]]
    assert (status, found) == (0, pytest.approx([SCENES.reference()[0]] * 2))
    assert kinds_of_paths([tmp_path / "runs"], yolo) == [PathKind.PREDICTIONS]


@pytest.mark.parametrize("row", ["img_001 ant 0.9 25 20 75 60", "0.1 0.2 0.3 0.2 0.2", "1 2 3 4 5"])
def test_files_of_whole_runs_are_not_one_run(tmp_path, row):
    files = [put(tmp_path / name, row) for name in ("e1.txt", "e2.txt")]
    assert runs_in(tmp_path) == files


def test_results_beside_labels_are_runs_too(tmp_path):
    SCENES.yolo_labels(tmp_path)
    other = put(tmp_path / "other.json", json.dumps(SCENES.records()))
    assert runs_in(tmp_path) == [tmp_path, other]


def rewritten(folder, change):
    for file in folder.iterdir():
        lines = [change(line.split()) for line in file.read_text().splitlines()]
        file.write_bytes("".join(lines).encode())
    return folder


SAVED = {
    "CRLF": lambda row: " ".join(row) + "\r\n",
    "CR": lambda row: " ".join(row) + "\r",
    "tabs and blank lines": lambda row: "\t".join(row) + " \n\n",
    "commas": lambda row: ",".join(row) + "\n",
    "decimal commas": lambda row: " ".join(row).replace(".", ",") + "\n",
    "numpy.savetxt": lambda row: " ".join(f"{float(each):.18e}" for each in row) + "\n",
    "track ids": lambda row: " ".join([*row, "17"]) + "\n",
    "confidence second": lambda row: " ".join([row[0], row[5], *row[1:5]]) + "\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_labels_as_people_save_them(yolo, tmp_path, how):
    evaluation = scored(yolo, rewritten(SCENES.yolo_labels(tmp_path), SAVED[how]))
    assert (coco_aps(evaluation), evaluation.findings) == (EXPECTED, [])


@pytest.mark.parametrize("ending", [[], ["17"]])
def test_labels_without_confidences_need_save_conf(yolo, tmp_path, ilsvrc, ending):
    labels = rewritten(SCENES.yolo_labels(tmp_path), lambda row: " ".join(row[:5] + ending) + "\n")
    status, printed = ilsvrc("score", yolo, labels)
    assert (status, "save_conf" in printed) == (1, True)


def test_a_bad_row_is_reported_with_its_own_file_and_line(yolo, tmp_path):
    labels = SCENES.yolo_labels(tmp_path)
    put(labels / "img_020.txt", "\n0 0.5 0.5 0.1 0.1 0.9\n1 0.5 0.5\n7 0.5 0.5 0.1 0.1 0.9")
    put(labels / "stranger.txt", "0 0.5 0.5 0.1 0.1 0.9")
    evaluation = scored(yolo, labels)
    assert {each.code: each.places() for each in evaluation.findings} == {
        "field-count": "img_020.txt, line 3",
        "label-range": "img_020.txt, line 4",
        "unknown-image": "stranger.txt, line 1",
    }
    assert "class cx cy w h confidence" in finding(evaluation, "field-count").message
    assert evaluation.provisional
    marks = evaluation.result.scene(19).marks
    assert [each.reason.endswith("Line 2.") for each in marks if not each.is_gt] == [True]


def test_a_mistaken_convention_is_still_found_and_fixed(datasets, tmp_path, copy_of):
    records = SCENES.records()
    for each in records:
        x, y, width, height = each["bbox"]
        each["bbox"] = [x, y, x + width, y + height]
    path = put(tmp_path / "corners.json", json.dumps(records))
    for dataset in (datasets["yolo"], datasets["voc"]):
        evaluation = scored(dataset, path)
        assert (codes(evaluation), coco_aps(evaluation)) == ({"corners-as-sizes"}, EXPECTED)
        copy = copy_of(evaluation)
        assert (copy.findings, coco_aps(copy)) == ([], EXPECTED)


def test_labels_become_an_upload_for_coco(datasets, tmp_path, copy_of):
    evaluation = evaluate(datasets["coco"], SCENES.yolo_labels(tmp_path))
    copy = copy_of(evaluation)
    assert (evaluation.ready, copy.ready, coco_aps(copy)) == (False, True, EXPECTED)


@pytest.mark.parametrize("dataset", ["yolo", "voc"])
@pytest.mark.parametrize(
    "command", ["check", "score", "failures", "threshold", "suspects", "report"]
)
def test_every_command_works_and_none_speaks_of_uploading(
    datasets, tmp_path, ilsvrc, dataset, command
):
    extra = {"report": ["-o", tmp_path / "report.html"], "score": ["--extra"]}.get(command, [])
    status, printed = ilsvrc(command, datasets[dataset], SCENES.yolo_labels(tmp_path), *extra)
    printed += "".join(each.read_text("utf-8") for each in tmp_path.glob("*.html"))
    assert (status, "upload" in printed.lower()) == (0, False)
