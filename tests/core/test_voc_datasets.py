"""The layouts of Pascal VOC datasets, their difficult objects and their faults."""

import shutil

import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from tests.support.drawing import put_image
from tests.support.findings import codes, finding
from tests.support.teams import Scenes, coco_aps, put, xml_of

SCENES = Scenes.generate(count=12)
EXPECTED = pytest.approx(SCENES.reference(), abs=1e-9)


def scored(dataset, **options):
    return evaluate(dataset, SCENES.records(), protocol="coco", **options)


@pytest.mark.parametrize(
    ("xml", "images", "opened"),
    [
        ("annotations", "images", "."),
        ("annotations", "images", "annotations"),
        ("valid", "valid", "."),
        ("test/xml", "test/img", "."),
    ],
)
def test_layouts_without_a_list(tmp_path, xml, images, opened):
    SCENES.put_xml(tmp_path / xml)
    SCENES.put_images(tmp_path / images)
    evaluation = scored(tmp_path / opened)
    assert (coco_aps(evaluation), evaluation.findings) == (EXPECTED, [])
    assert evaluation.dataset.image_files.present.all()


@pytest.mark.parametrize(("year", "protocol"), [("2007", "voc07"), ("2012", "voc12")])
def test_a_devkit_is_scored_by_its_own_year(tmp_path, year, protocol):
    SCENES.voc(tmp_path / f"set/VOCdevkit/VOC{year}")
    for dataset in (tmp_path / "set", shutil.make_archive(tmp_path / "v", "tar", tmp_path / "set")):
        evaluation = evaluate(dataset, SCENES.records())
        assert (evaluation.protocol, evaluation.summary.caveat) == (protocol, "")


def test_class_folders_beside_xml_stay_class_folders(tmp_path):
    SCENES.put_xml(tmp_path / "annotations")
    for name in ("val/ant/img_001.png", "val/bee/img_002.png"):
        put_image(tmp_path / name)
    assert open_devkit(tmp_path).title == "ImageFolder dataset"


def test_only_the_listed_images_are_scored(tmp_path):
    root, stems = SCENES.voc(tmp_path / "set"), list(SCENES.sizes)
    put(root / "ImageSets/Main/val.txt", "\r\n".join(stems[:6]))
    put(root / "ImageSets/Main/test.txt", "\n".join(stems[6:]))
    later = SCENES.without(stems[:6])
    evaluation = evaluate(root, later.text_by_class(tmp_path / "run", 1), protocol="coco")
    assert (evaluation.split, coco_aps(evaluation)) == ("test", pytest.approx(later.reference()))
    assert "unknown-image" in codes(scored(root, split="test"))


def test_a_difficult_object_is_ignored_however_often_it_is_found(tmp_path):
    part = "<part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>"
    objects = [("cat", 1, 1, 20, 20, part), ("cat", 51, 51, 70, 70, "<difficult>1</difficult>")]
    put(tmp_path / "set/a.xml", xml_of((100, 100), objects))
    put(tmp_path / "run/a.txt", "cat .9 51 51 70 70\ncat .8 51 51 70 70\ncat .7 1 1 20 20\n")
    evaluation = evaluate(tmp_path / "set", tmp_path / "run")
    assert evaluation.metrics == {"map": 1}
    marks = evaluation.result.scene(0).marks
    assert [each.outcome for each in marks if each.is_gt] == ["Found", "Ignored"]
    assert marks[0].box == (0, 0, 19, 19)
    assert "difficult" in marks[1].reason


def test_an_image_without_xml_is_not_scored(tmp_path):
    root = SCENES.labelimg(tmp_path / "set")
    stem = SCENES.detections[0][0]
    (root / f"{stem}.xml").unlink()
    evaluation = scored(root)
    assert coco_aps(evaluation) == pytest.approx(SCENES.without([stem]).reference())
    assert evaluation.ready
    assert any("1 image without an XML file is not scored" in each for each in evaluation.notes)


def test_a_class_without_objects_is_no_error(tmp_path):
    run = SCENES.text_by_class(tmp_path / "run", 1)
    put(run / "comp4_det_val_moth.txt", "img_001 0.99 5 5 50 50")
    root = SCENES.labelimg(tmp_path / "set")
    evaluation = evaluate(root, run, protocol="coco")
    assert (evaluation.findings, coco_aps(evaluation)) == ([], EXPECTED)
    (run / "comp4_det_val_bee.txt").rename(run / "comp4_det_val_honeybee.txt")
    assert "unknown-class" in codes(evaluate(root, run))


def test_classes_are_numbered_over_all_splits(tmp_path):
    no_ants = Scenes(
        SCENES.sizes, *([e for e in rows if e[1]] for rows in (SCENES.objects, SCENES.detections))
    )
    no_ants.labelimg(tmp_path / "set/valid")
    Scenes.generate("train_{}", 5).labelimg(tmp_path / "set/train")
    evaluation = evaluate(tmp_path / "set", no_ants.yolo_labels(tmp_path), protocol="coco")
    assert (evaluation.findings, coco_aps(evaluation)) == ([], pytest.approx(no_ants.reference()))


def test_a_class_that_is_named_by_a_number(tmp_path):
    put(tmp_path / "set/a.xml", xml_of((99, 99), [("0", 1, 1, 20, 20), ("1", 51, 51, 70, 70)]))
    put(tmp_path / "run/comp4_det_val_0.txt", "a 0.9 1 1 20 20")
    put(tmp_path / "run/comp4_det_val_1.txt", "a 0.9 51 51 70 70")
    assert evaluate(tmp_path / "set", tmp_path / "run").metrics == {"map": 1}


def test_a_class_list_gives_the_order(tmp_path):
    root = SCENES.labelimg(tmp_path / "set")
    put(root / "classes.txt", "__background__\nbee\nant\nmoth\n")
    names = evaluate(root, SCENES.table(tmp_path, 1)).dataset.classes.names
    assert list(names) == ["bee", "ant", "moth", "traffic light"]


@pytest.mark.parametrize(
    ("corners", "words"), [((60, 9, 20, 30), "swapped"), ((9, 9, 300, 30), "outside")]
)
def test_a_faulty_box_is_reported_with_its_line(tmp_path, corners, words):
    put(tmp_path / "a.xml", xml_of((100, 100), [("cat", 1, 1, 20, 20), ("cat", *corners)]))
    put_image(tmp_path / "a.png", (100, 100))
    records = [{"image_id": "a", "category_id": 1, "bbox": [0, 0, 20, 20], "score": 0.9}]
    message = finding(evaluate(tmp_path, records), "ground-truth-fault").message
    assert "a.xml, line 3" in message and words in message


def test_an_unreadable_object_is_an_error_with_its_line(tmp_path):
    put(tmp_path / "a.xml", xml_of((100, 100), [("cat", 1, 1, 20, 20), ("cat", 1, "x", 9, 9)]))
    with pytest.raises(InspectorError, match=r"a\.xml is not a valid annotation in line 3"):
        scored(tmp_path)
