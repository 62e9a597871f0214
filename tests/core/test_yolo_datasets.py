"""The layouts of YOLO datasets, and the faults of their ground truth."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate, open_devkit
from tests.support.drawing import put_image
from tests.support.findings import finding
from tests.support.teams import NAMES, Scenes, coco_aps, put

SCENES = Scenes.generate(count=12)
EXPECTED = pytest.approx(SCENES.reference(), abs=1e-9)
FIRST = SCENES.objects[0][0]


def scored(dataset, **options):
    return evaluate(dataset, SCENES.records(), protocol="coco", **options)


def listing(prefix):
    return "".join(f"{prefix}{stem}.png\n" for stem in SCENES.sizes)


CLASSES = f"names: {NAMES}\n"
LINES = "\n".join(NAMES) + "\n"
LAYOUTS = {
    "roboflow": ("valid/images", "valid/labels", {"data.yaml": f"val: ../valid/images\n{CLASSES}"}),
    "stale path": (
        *("images/val", "labels/val"),
        {"d.yml": f"path: /content/set\nval: images/val\ndownload: exit 1\n{CLASSES}"},
    ),
    "relative path": (
        *("datasets/bugs/images/val", "datasets/bugs/labels/val"),
        {"bugs.yaml": f"path: bugs\nval: [images/val]\ntest:\n{CLASSES}"},
    ),
    "another machine's": (
        *("images/val", "labels/val"),
        {"data.yaml": f"\ufeffval: C:\\Users\\me\\set\\images\\val\r\n{CLASSES}"},
    ),
    "list": (
        *("images", "labels"),
        {"data.yaml": f"val: val.txt\n{CLASSES}", "val.txt": listing("/old/set/images/")},
    ),
    "darknet": (
        *("obj", "obj"),
        {
            "obj.data": "classes = 3\nvalid = data/test.txt\nnames = data/obj.names\n",
            "obj.names": LINES,
            "test.txt": listing("data/obj/"),
        },
    ),
    "labelImg": (".", ".", {"classes.txt": LINES}),
    "Label Studio": (
        *("images", "labels"),
        {"classes.txt": LINES, "notes.json": '{"categories": [{"id": 0}], "info": {}}'},
    ),
    "Roboflow's Darknet": ("valid", "valid", {"valid/_darknet.labels": LINES}),
    "a list in the labels": ("images/val", "labels/val", {"labels/val/classes.txt": LINES}),
    "CVAT": ("images", "labels", {"data.yaml": f"Validation: /srv/test/set/images\n{CLASSES}"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("archive", ["", "zip", "gztar"])
def test_layouts(tmp_path, layout, archive):
    images, labels, files = LAYOUTS[layout]
    root = tmp_path / "set"
    SCENES.put_images(root / images)
    SCENES.put_labels(root / labels)
    for name, text in files.items():
        put(root / name, text)
    evaluation = scored(shutil.make_archive(root, archive, root) if archive else root)
    assert (coco_aps(evaluation), evaluation.findings) == (EXPECTED, [])
    assert list(evaluation.dataset.classes.names) == NAMES


def test_the_split_is_the_one_that_has_the_images(tmp_path):
    root, other = tmp_path / "set", Scenes.generate("other_{}", 5)
    for split, scenes in (("val", other), ("test", SCENES)):
        scenes.put_images(root / "images" / split)
        scenes.put_labels(root / "labels" / split)
    file = put(root / "data.yaml", f"val: images/val\ntest: images/test\n{CLASSES}")
    assert (scored(file).split, coco_aps(scored(file))) == ("test", EXPECTED)
    assert not scored(file, split="val").ready


def test_images_may_be_given_as_data(tmp_path):
    root = SCENES.yolo(tmp_path / "set")
    (root / "images").rename(tmp_path / "elsewhere")
    with pytest.raises(InspectorError, match="not found at images/val"):
        scored(root)
    assert coco_aps(scored(root, data=tmp_path / "elsewhere")) == EXPECTED


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("3 0.5 0.5 0.1 0.1", "the class 3 is not one of 0..2"),
        ("0.5 0.5 0.5 0.1 0.1", "the class 0.5 is not"),
        ("0 120 80 30 30", "outside 0..1"),
        ("0 0.5 0.5 -0.005 0.1", "negative"),
        ("0 0.5 0.5 0.1 0.1 0.9", "6 fields"),
        ("ant 0.5 0.5 0.1 0.1", "text in place of a number"),
    ],
)
def test_an_invalid_file_is_reported_and_its_image_left_out(tmp_path, line, reason):
    root = SCENES.yolo(tmp_path / "set")
    put(root / f"labels/val/{FIRST}.txt", f"0 0.5 0.5 0.1 0.1\n\n{line}")
    evaluation = scored(root)
    message = finding(evaluation, "ground-truth-fault").message
    assert f"val/{FIRST}.txt, line 3: " in message and reason in message
    assert coco_aps(evaluation) == pytest.approx(SCENES.without([FIRST]).reference())
    assert evaluation.ready


def test_a_damaged_image_is_left_out(tmp_path):
    root = SCENES.yolo(tmp_path / "set")
    put(root / f"images/val/{FIRST}.png", "not an image")
    evaluation = evaluate(root, SCENES.yolo_labels(tmp_path), protocol="coco")
    assert f"{FIRST}.png is damaged" in finding(evaluation, "ground-truth-fault").message
    assert coco_aps(evaluation) == pytest.approx(SCENES.without([FIRST]).reference())


def test_identical_rows_count_once(tmp_path):
    file = SCENES.yolo(tmp_path / "set") / f"labels/val/{FIRST}.txt"
    put(file, file.read_text() * 2)
    assert coco_aps(scored(tmp_path / "set")) == EXPECTED


def test_keypoints_are_not_polygons(tmp_path):
    root = SCENES.yolo(tmp_path / "set")
    for file in (root / "labels/val").iterdir():
        put(file, file.read_text().replace("\n", " 0.5 0.5 2 0 0 0\n"))
    put(root / "data.yaml", f"val: images/val\nkpt_shape: [2, 3]\n{CLASSES}")
    assert coco_aps(scored(root)) == EXPECTED
    run = SCENES.yolo_labels(tmp_path)
    for file in run.iterdir():
        put(file, re.sub(r"( \S+\n)", r" 0.5 0.5 0.9 0.1 0.1 0.2\1", file.read_text()))
    assert coco_aps(evaluate(root, run, protocol="coco")) == EXPECTED


@pytest.mark.parametrize("orientation", range(1, 9))
def test_sizes_and_pixels_follow_exif(tmp_path, orientation):
    upright = np.zeros((40, 80, 3), np.uint8)
    upright[:20, :40] = 255
    # The stored pixels that each orientation turns into `upright`, from EXIF's definition.
    turned = upright.swapaxes(0, 1)
    stored = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    stored += [turned, turned[::-1], turned[::-1, ::-1], turned[:, ::-1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    put(tmp_path / "classes.txt", "ant")
    put(tmp_path / "a.txt", "0 0.25 0.25 0.5 0.5")
    Image.fromarray(stored[orientation - 1]).save(tmp_path / "a.jpg", exif=exif)
    records = [{"image_id": "a", "category_id": 1, "bbox": [0, 0, 40, 20], "score": 0.9}]
    evaluation = evaluate(tmp_path, records)
    assert evaluation.metrics["map50_95"] == pytest.approx(0.995)
    assert np.array_equal(evaluation.dataset.image_files.read(0) > 128, upright > 128)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("nc: 3", ["class_0", "class_1", "class_2"]),
        ("names: {2: c, 0: no, 1: '07'}", ["no", "07", "c"]),
        ("names: [a, a, b]", ["a (0)", "a (1)", "b"]),
    ],
)
def test_class_names(tmp_path, text, names):
    put(SCENES.yolo(tmp_path) / "data.yaml", f"val: images/val\n{text}")
    assert list(open_devkit(tmp_path).datasets[0].classes.names) == names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("names: [a, b\nnc: 2", "line 3: invalid YAML"),
        ("names: {1: a, 2: b}", "count up from 0"),
        ("nc: 5\nnames: [a, b]", "nc is 5, but names has 2"),
        ("names: !!python/object/apply:os.getcwd []", "names must list"),
    ],
)
def test_an_invalid_description_is_explained(tmp_path, text, message):
    put(SCENES.yolo(tmp_path) / "data.yaml", f"val: images/val\n{text}")
    with pytest.raises(InspectorError, match=message):
        open_devkit(tmp_path)


def test_class_folders_with_such_files_stay_class_folders(tmp_path):
    for name in ("val/ant/1.png", "val/bee/2.png"):
        put_image(tmp_path / name)
    put(tmp_path / "classes.txt", "ant\nbee")
    put(tmp_path / "val.csv.txt", "notes")
    assert open_devkit(tmp_path).title == "ImageFolder dataset"
    put(tmp_path / "data.yaml", "val: val\nnames: [ant, bee]")
    assert open_devkit(tmp_path).title == "ImageFolder dataset"


def test_a_stray_description_does_not_hide_another_dataset(tmp_path):
    SCENES.coco(tmp_path / "coco")
    put(tmp_path / "coco.yaml", f"path: coco\nval: val\n{CLASSES}")
    assert open_devkit(tmp_path).title == "COCO dataset"


def test_a_missing_split_is_not_replaced_by_another(tmp_path):
    SCENES.put_images(tmp_path / "images/train")
    SCENES.put_labels(tmp_path / "labels/train")
    put(tmp_path / "data.yaml", f"train: images/train\nval: holdout/images\n{CLASSES}")
    assert open_devkit(tmp_path).split_names() == ["train"]


def test_images_in_subfolders_are_named_from_the_split(tmp_path):
    root, stems = tmp_path / "set", list(SCENES.sizes)
    for folder, others in (("day", stems[5:]), ("dusk", stems[:5])):
        SCENES.without(others).put_images(root / "images/val" / folder)
        SCENES.without(others).put_labels(root / "labels/val" / folder)
    evaluation = scored(put(root / "data.yaml", f"val: images/val\n{CLASSES}"))
    assert (evaluation.dataset.images.names[0], coco_aps(evaluation)) == (
        "day/img_001.png",
        EXPECTED,
    )


def test_label_files_are_never_written_to(tmp_path, ilsvrc):
    root = SCENES.yolo(tmp_path / "set")
    target, run = root / f"labels/val/{FIRST}.txt", SCENES.results_json(tmp_path)
    before = target.read_bytes()
    status, _ = ilsvrc("fix", root / "data.yaml", run, "-o", target, "--force")
    assert (status, target.read_bytes()) == (2, before)
