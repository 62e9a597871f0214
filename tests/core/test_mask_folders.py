"""Folders of segmentation masks: their layouts, encodings, class lists and numberings."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.workflows.repair import plan_repair
from ilsvrc_core.workflows.request import Request
from tests.support.findings import codes, finding
from tests.support.mask_folders import (
    COLOURS,
    NAMES,
    generate,
    mapped,
    photographs,
    reference,
    save,
    with_border,
    with_palette,
)
from tests.support.teams import Scenes

PLAIN, PREDICTED = generate()
GT = with_border(PLAIN)
EXPECTED = pytest.approx(reference(GT, PREDICTED), abs=1e-12)
LABEL_IDS = np.uint8([7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33])
COLOUR_LINES = [f"{n},{r},{g},{b}" for n, (r, g, b) in zip([*NAMES, "Void"], COLOURS, strict=True)]


@pytest.fixture
def run(tmp_path):
    return save(tmp_path / "run", "{}.png", PREDICTED)


def plain(tmp_path, gt=GT):
    return save(tmp_path / "set", "masks/{}.png", gt)


def decision(evaluation, what):
    found = next(each for each in evaluation.interpretation if each.what == what)
    return found.choice, found.basis


def names(evaluation):
    return [each["name"] for each in evaluation.classes]


LAYOUTS = [
    ("masks/{}.png", "images/{}.jpg"),
    ("masks/{}_mask.png", "images/{}.png"),
    ("mask/{}.bmp", "image/{}.jpg"),
    ("labels/{}.tif", "images/{}.tif"),
    ("val/masks/{}.png", "val/images/{}.jpg"),
    ("masks/val/{}.png", "images/val/{}.jpg"),
    ("ann_dir/val/{}.png", "img_dir/val/{}.jpg"),
    ("annotations/validation/{}.png", "images/validation/{}.jpg"),
    ("valid/{}_mask.png", "valid/{}.jpg"),
    ("test/{}_mask.png", "test/{}.png"),
    ("{}_mask.png", "{}.jpg"),
    ("val_labels/{}_L.png", "val/{}.png"),
    ("valannot/{}.png", "val/{}.png"),
    ("LabeledApproved_full/{}_L.png", "701_StillsRaw_full/{}.png"),
    ("VOC2012/SegmentationClass/{}.png", "VOC2012/JPEGImages/{}.jpg"),
    ("masks/day/{}.png", "images/day/{}.jpg"),
    ("segmentation/masks/{}.png", "segmentation/images/{}.jpg"),
    ("annotations/trimaps/{}.png", "images/{}.jpg"),
    ("lesions/{}.png", "scans/{}.jpg"),
]


@pytest.mark.parametrize("form", ["folder", "no images", "zip", "gztar"])
@pytest.mark.parametrize(("masks", "images"), LAYOUTS)
def test_every_layout_scores_alike(tmp_path, run, masks, images, form):
    root = save(tmp_path / "set", masks, GT)
    if form != "no images":
        save(root, images, photographs(GT))
    if form in ("zip", "gztar"):
        root = shutil.make_archive(tmp_path / "packed", form, tmp_path, "set")
    evaluation = evaluate(root, run)
    assert (evaluation.task, evaluation.findings, evaluation.metrics) == ("parsing", [], EXPECTED)
    assert evaluation.summary.verdict == "Ready"
    files = evaluation.dataset.image_files.files
    found = [files.file(at) for at in range(len(GT))]
    if form == "no images":
        assert not any(found)
    else:
        assert all(e.path.endswith(images.format(n)) for e, n in zip(found, GT, strict=True))


@pytest.mark.parametrize("opened", ["truth_v2", "masks", "masks/val"])
def test_just_the_masks_may_be_opened(tmp_path, run, opened):
    save(tmp_path / "set" / opened, "{}.png", GT)
    save(tmp_path / "set", "images/val/{}.jpg", photographs(GT))
    (tmp_path / "set" / opened / "class_dict.csv").write_text("\n".join(COLOUR_LINES))
    evaluation = evaluate(tmp_path / "set" / opened, run)
    assert names(evaluation) == NAMES
    assert evaluation.metrics == EXPECTED
    assert evaluation.dataset.image_files.present.all()


def test_the_split_is_the_one_with_the_predicted_images(tmp_path, run):
    others = {f"other_{name}": mask for name, mask in PLAIN.items()}
    root = save(save(tmp_path / "set", "test/masks/{}.png", GT), "val/masks/{}.png", others)
    save(root, "train/masks/{}.png", PLAIN)
    evaluation = evaluate(root, run)
    assert (evaluation.split, evaluation.metrics) == ("test", EXPECTED)
    assert evaluate(root, run, split="train").metrics == pytest.approx(reference(PLAIN, PREDICTED))


def test_frames_with_one_name_are_told_apart_by_their_folders(tmp_path):
    def nested(masks):
        return {f"clip{at // 3}/{at % 3}": mask for at, mask in enumerate(masks.values())}

    run = save(tmp_path / "run", "{}.png", nested(PREDICTED))
    evaluation = evaluate(plain(tmp_path, nested(GT)), run)
    assert (evaluation.findings, evaluation.metrics) == ([], EXPECTED)


def test_a_class_that_is_called_mask_is_still_a_class(tmp_path):
    root = save(save(tmp_path, "mask/{}.png", GT), "no_mask/other_{}.png", GT)
    assert open_devkit(root).title == "ImageFolder dataset"


GREY = {
    "16-bit": lambda mask: np.where(mask == 255, 65535, mask.astype(np.uint16)).astype(np.uint16),
    "palette": lambda mask: with_palette(mask, np.resize(COLOURS, (256, 3))),
    "rgb": lambda mask: np.dstack([mask] * 3),
    "grey and alpha": lambda mask: Image.fromarray(mask).convert("LA"),
}


@pytest.mark.parametrize("store", GREY.values(), ids=GREY)
def test_values_may_be_stored_in_any_mode(tmp_path, run, store):
    stored = save(tmp_path / "stored", "{}_pred.png", mapped(PREDICTED, store))
    root = plain(tmp_path, mapped(GT, store))
    assert evaluate(root, run).metrics == evaluate(root, stored).metrics == EXPECTED


def test_ids_may_exceed_a_byte(tmp_path):
    ids = np.uint16([100, 200, 7100, 10000])
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, ids.take))
    root = plain(tmp_path, mapped(PLAIN, ids.take))
    evaluation = evaluate(root, run)
    assert [each["id"] for each in evaluation.classes] == ids.tolist()
    copy = plan_repair(evaluate(root, {"masks": list(PREDICTED.values())})).save(tmp_path / "a.zip")
    assert evaluation.metrics == copy.metrics == pytest.approx(reference(PLAIN, PREDICTED))
    assert len(evaluation.analysis.outcome_table.image) and evaluation.result.scene(0).marks


def coloured(mask):
    return COLOURS[np.minimum(mask, 4)]


def quantised(mask):
    return with_palette(3 - mask, COLOURS[3::-1])


@pytest.mark.parametrize("store", [np.asarray, coloured, quantised])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("class_dict.csv", ["name,r,g,b", *COLOUR_LINES]),
        (
            "class_dict.csv",
            [
                "name;b;g;r",
                *(
                    f"{e[: e.index(',')]};{b};{g};{r}"
                    for e, (r, g, b) in zip(COLOUR_LINES, COLOURS, strict=True)
                ),
            ],
        ),
        (
            "label_colors.txt",
            [" ".join(e.split(",")[1:]) + "\t" + e.split(",")[0] for e in COLOUR_LINES],
        ),
        (
            "labelmap.txt",
            ["# label:color_rgb:parts", *(e.replace(",", ":", 1) + "::" for e in COLOUR_LINES)],
        ),
        ("classes.json", [json.dumps(dict(zip([*NAMES, "Void"], COLOURS.tolist(), strict=True)))]),
    ],
)
def test_a_colour_table_translates_both_sides(tmp_path, store, name, lines):
    root = save(tmp_path / "set", "val_labels/{}_L.png", mapped(GT, coloured))
    (root / name).write_text("\n".join(lines))
    evaluation = evaluate(root, save(tmp_path / "run", "{}.png", mapped(PREDICTED, store)))
    assert (names(evaluation), evaluation.findings, evaluation.metrics) == (NAMES, [], EXPECTED)
    marks = evaluation.result.scene(0).marks
    assert {e.name: list(e.swatch) for e in marks} == dict(
        zip(NAMES, COLOURS.tolist(), strict=False)
    )


def test_colours_without_a_table_are_classes(tmp_path):
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, coloured))
    evaluation = evaluate(plain(tmp_path, mapped(PLAIN, coloured)), run)
    assert evaluation.metrics == pytest.approx(reference(PLAIN, PREDICTED))
    assert "#c81e1e" in names(evaluation)


def test_the_ground_truths_palette_colours_the_classes_and_reads_colours(tmp_path):
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, coloured))
    evaluation = evaluate(plain(tmp_path, mapped(PLAIN, with_palette)), run)
    assert evaluation.metrics == pytest.approx(reference(PLAIN, PREDICTED))
    assert all(
        list(e.swatch) == COLOURS[e.label].tolist() for e in evaluation.result.scene(0).marks
    )


@pytest.mark.parametrize("has_list", [False, True])
@pytest.mark.parametrize(("in_gt", "in_run"), [(1, 1), (1, 255), (255, 1), (255, 255)])
def test_binary_masks(tmp_path, in_gt, in_run, has_list):
    gt, predicted = generate(class_count=2)
    root = plain(tmp_path, mapped(gt, lambda mask: mask * np.uint8(in_gt)))
    if has_list:
        (root / "classes.txt").write_text("background\ncrack\n")
    run = save(tmp_path / "run", "{}.png", mapped(predicted, lambda mask: mask * np.uint8(in_run)))
    evaluation = evaluate(root, run)
    assert (evaluation.findings, evaluation.metrics) == (
        [],
        pytest.approx(reference(gt, predicted)),
    )


def test_white_is_a_class_among_spread_greys(tmp_path):
    greys = np.uint8([0, 85, 170, 255])
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, greys.take))
    evaluation = evaluate(plain(tmp_path, mapped(PLAIN, greys.take)), run)
    assert evaluation.metrics == pytest.approx(reference(PLAIN, PREDICTED))
    assert decision(evaluation, "ignored values") == ("none", "assumed")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffsky\r\nroad\r\n\r\ntree\r\ncar"),
        ("a.csv", "Pixel Value, Class\n0, sky\n1, road\n2, tree\n3, car\n"),
        ("a.csv", 'Our classes\n\nname;id\n"car";3\n"sky";0\n"road";1\n"tree";2\n;\n'),
        ("a.txt", "0: sky\n1: road\n2: tree\n3: car\n255: void"),
        ("a.txt", "__ignore__\nsky\nroad\ntree\ncar"),
        ("a.json", json.dumps({"id2label": dict(enumerate(NAMES))})),
        ("a.csv", ",id,name,note\n0,3,car,a\n1,0,sky,\n2,1.0,road,b\n3,2,tree,c"),
        ("a.yaml", "names: [sky, road, tree, car]"),
    ],
)
def test_class_lists(tmp_path, run, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    evaluation = evaluate(plain(tmp_path), run, classes=tmp_path / name)
    assert (names(evaluation), evaluation.metrics) == (NAMES, EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no classes"),
        ("0,sky\n1,road\nx\n3,car", "line 3"),
        ("id,name\nN/A,sky\n1,road\n2,tree\n3,car", "line 2"),
        ("0,sky\n1,road\n1,tree", "the value 1 twice"),
        ("a,0,0,0\nb,300,0,0\nc,1,1,1", "line 2"),
        ("a,0,0,9\nb,0,0,9\nc,1,1,1", "same colour"),
        ("sky\nroad\ntree", r"img_0\.png contains the value 3, but the dataset has classes 0 to 2"),
    ],
)
def test_a_bad_class_list_is_explained(tmp_path, run, text, message):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InspectorError, match=message):
        evaluate(plain(tmp_path), run, classes=tmp_path / "a.txt")


def test_any_value_or_class_may_be_ignored(tmp_path, run, ilsvrc):
    root = plain(tmp_path)
    (root / "classes.txt").write_text("\n".join(NAMES))
    expected = pytest.approx(reference(GT, PREDICTED, ignored=(2, 255)))
    assert evaluate(open_devkit(root), run, ignore=2).metrics == expected
    assert ilsvrc("score", root, run, "--ignore", "tree", "--json")[1]["metrics"] == expected
    with pytest.raises(InspectorError, match="'bus' cannot be ignored"):
        evaluate(root, run, ignore="bus")


def test_other_datasets_refuse_the_options_for_masks(kit):
    with pytest.raises(InspectorError, match="are for folders of segmentation masks"):
        open_devkit(kit.root, ignore=0)


def numberings():
    gt, predicted = generate(class_count=19)
    from_one = with_border(mapped(PLAIN, lambda mask: mask + 1), 0)
    label_ids = with_border(mapped(gt, LABEL_IDS.take), 4)
    scores = reference(with_border(gt), predicted)
    yield "reduce-zero-label", from_one, PREDICTED, EXPECTED
    yield "masks-from-one", GT, mapped(PREDICTED, lambda mask: mask + 1), EXPECTED
    yield "train-ids", label_ids, predicted, pytest.approx(scores)
    yield "label-ids", with_border(gt), mapped(predicted, LABEL_IDS.take), pytest.approx(scores)
    spread = mapped(PLAIN, lambda mask: mask * np.uint8(60))
    yield "class-positions", spread, PREDICTED, pytest.approx(reference(PLAIN, PREDICTED))


@pytest.mark.parametrize(("name", "gt", "predicted", "expected"), list(numberings()))
def test_a_numbering_is_recognised_and_may_be_stated(tmp_path, name, gt, predicted, expected):
    root, run = plain(tmp_path, gt), save(tmp_path / "run", "{}.png", predicted)
    found, stated = evaluate(root, run), evaluate(root, run, assume=name)
    assert (found.findings, found.metrics, stated.metrics) == ([], expected, expected)
    choice, basis = decision(found, "class numbering")
    assert (basis, decision(stated, "class numbering")) == ("evidence", (choice, "stated"))
    assert "assumption-refuted" in codes(evaluate(root, run, assume="class-ids"))
    copy = plan_repair(found).save(tmp_path / "copy.zip")
    assert (copy.findings, copy.metrics) == ([], expected)
    wrong = found.analysis.outcome_table
    assert wrong.amount(wrong.select(found.result.failures)) == pytest.approx(
        (1 - found.metrics["pixel_accuracy"]) * found.result.areas.labelled.sum()
    )


def test_a_numbering_and_a_flip_are_both_undone(tmp_path):
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, lambda mask: mask[:, ::-1] + 1))
    evaluation = evaluate(plain(tmp_path), run, assume="masks-from-one")
    assert (codes(evaluation), evaluation.metrics) == ({"masks-flipped"}, EXPECTED)


@pytest.mark.parametrize("seed", range(10))
def test_a_model_without_skill_is_not_renumbered(tmp_path, seed):
    _, unrelated = generate(seed=seed + 1)
    evaluation = evaluate(plain(tmp_path), {"masks": list(unrelated.values())})
    assert evaluation.metrics == pytest.approx(reference(GT, unrelated))


def test_swapped_classes_are_not_taken_for_a_shift(tmp_path):
    swapped = mapped(PREDICTED, np.uint8([1, 0, 3, 2]).take)
    root, run = plain(tmp_path), save(tmp_path / "run", "{}.png", swapped)
    (candidate,) = evaluate(root, run).findings[0].candidates
    assert evaluate(root, run, assume=candidate.assume).metrics == EXPECTED


def test_binary_masks_in_memory_with_the_background_ignored(tmp_path):
    gt, predicted = generate(class_count=2)
    root = plain(tmp_path, mapped(gt, lambda mask: mask * np.uint8(255)))
    evaluation = evaluate(root, {"masks": [each > 0 for each in predicted.values()]}, ignore=0)
    assert evaluation.metrics == pytest.approx(reference(gt, predicted, ignored=(0,)))


def test_zero_is_ignored_only_on_request_if_the_ids_are_the_same(tmp_path, ilsvrc):
    root = plain(tmp_path, with_border(mapped(PLAIN, lambda mask: mask + 1), 0))
    run = save(tmp_path / "run", "{}.png", mapped(PREDICTED, lambda mask: mask + 1))
    assert [each.code for each in evaluate(root, run).findings] == ["zero-never-predicted"]
    reduced = save(tmp_path / "reduced", "{}.png", PREDICTED)
    assert "Only one of" in "".join(map(str, ilsvrc("compare", root, run, reduced)))
    (root / "classes.txt").write_text("\n".join(NAMES))
    for each in (run, reduced):
        evaluation = evaluate(root, each, ignore=0)
        assert (names(evaluation), evaluation.findings, evaluation.metrics) == (NAMES, [], EXPECTED)


def test_faults_of_the_predictions_name_their_files(tmp_path):
    masks = PREDICTED | {
        "img_1": coloured(PREDICTED["img_1"]),
        "img_2": with_border(PREDICTED, 9)["img_2"],
    }
    evaluation = evaluate(plain(tmp_path), save(tmp_path / "run", "{}.png", masks))
    assert {e.code: list(e.files) for e in evaluation.findings} == {
        "mask-colour": ["img_1.png"],
        "mask-unlisted": ["img_2.png"],
    }
    assert "such as 9" in finding(evaluation, "mask-unlisted").message
    assert "upload" not in evaluation.summary.as_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:60]), "is damaged"),
        (lambda path: Image.fromarray(GT["img_4"]).save(path, "JPEG"), "is a JPEG file"),
        (lambda path: Image.linear_gradient("L").save(path), "has 256 different values"),
    ],
)
def test_a_fault_in_the_ground_truth_names_its_file(tmp_path, run, damage, message):
    damage(plain(tmp_path) / "masks/img_4.png")
    with pytest.raises(InspectorError, match=rf"masks.img_4\.png {message}"):
        evaluate(tmp_path / "set", run)


def test_masks_that_are_all_jpeg_are_refused_by_name(tmp_path):
    save(save(tmp_path, "masks/{}.jpg", GT), "images/{}.jpg", photographs(GT))
    with pytest.raises(InspectorError, match=r"masks.img_0\.jpg is a JPEG file"):
        open_devkit(tmp_path)


def test_a_listed_image_without_a_mask_is_the_datasets_fault(tmp_path, run):
    root = plain(tmp_path)
    (root / "val.txt").write_text(
        "\n".join([*(f"images/{e}.jpg masks/{e}.png" for e in GT), "lost"])
    )
    with pytest.raises(
        InspectorError, match=r"val\.txt lists 1 image without a mask in masks: lost"
    ):
        evaluate(root, run).require_score()


def test_a_voc_tree_serves_boxes_and_masks(tmp_path, run):
    scenes = Scenes.generate(count=3)
    root, boxes = scenes.voc(tmp_path / "voc"), scenes.text_by_class(tmp_path / "boxes")
    before = evaluate(root, boxes).metrics
    save(root, "SegmentationClass/{}.png", GT | {"extra": GT["img_0"]})
    (root / "ImageSets/Segmentation").mkdir()
    (root / "ImageSets/Segmentation/val.txt").write_text("\n".join(GT))
    both = open_devkit(root)
    for options in ({}, {"split": "val"}):
        assert evaluate(both, boxes, **options).metrics == before
        assert evaluate(both, run, **options).metrics == EXPECTED
    assert [each.title for each in both.summaries()][-1] == "Masks: Semantic segmentation"


@pytest.mark.parametrize("pattern", ["{}.png", "masks/{}.png", "{}_mask.png", "val/labels/{}.png"])
def test_dropped_predictions_are_not_a_new_dataset(tmp_path, pattern):
    root = save(plain(tmp_path), "images/{}.jpg", photographs(GT))
    run = save(tmp_path / "run", pattern, PREDICTED)
    expected = Request(root, (run,))
    assert Request(root).with_dropped([run]) == expected
    assert Request().with_dropped([root, run]) == Request().with_dropped([run, root]) == expected
    assert expected.with_dropped([root]) == Request(root)


def test_dropped_photographs_are_the_images(tmp_path):
    root, images = plain(tmp_path), save(tmp_path / "photos", "{}.png", photographs(GT))
    assert Request(root).with_dropped([images]) == Request(root, data=(images,))


@pytest.mark.parametrize("command", ["check", "score", "failures", "compare", "report", "fix"])
def test_every_command_runs(tmp_path, run, ilsvrc, command):
    more = {
        "score": ["--extra"],
        "failures": ["--class", "0", "--csv", tmp_path / "a.csv", "--pictures", tmp_path / "out"],
        "compare": [save(tmp_path / "perfect", "{}.png", PLAIN)],
        "report": ["-o", tmp_path / "a.html"],
        "fix": ["-o", tmp_path / "a.zip"],
    }
    status, text, *_ = ilsvrc(command, plain(tmp_path), run, *more.get(command, ()))
    assert (status, "upload" in text) == (0, False)
