import shutil
from pathlib import Path

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.datasets.image_list import natural_order
from ilsvrc_core.datasets.kinds import LABELLED_IMAGES
from ilsvrc_core.support.errors import AmbiguousError
from tests.support.findings import codes, decided
from tests.support.kits import put
from tests.support.projects import blank_images

CLASSES = ["Tiger cat", "bullet_train", "class10", "class2", "test_tube", "train"]


def predicted_labels(paths, classes=CLASSES):
    """Return a predicted label for each path. Every third label is wrong."""
    gt = [classes.index(path.split("/")[0]) for path in paths]
    return [(each + (place % 3 == 0)) % len(classes) for place, each in enumerate(gt)]


@pytest.fixture
def repeated(tmp_path):
    paths = [f"{name}/art_{number}.jpg" for name in CLASSES for number in range(9)]
    return blank_images(tmp_path / "set", paths), paths


@pytest.mark.parametrize("packing", ["", "zip", "gztar"])
def test_any_folder_of_class_folders_is_a_dataset(tmp_path, write, copy_of, packing):
    files = [
        "it's a (1).jpg",
        "0.01_digital clock _ x.png",
        "b.bmp",
        "b.webp",
        "deeper/c.JPEG",
        "d.tif",
    ]
    paths = [f"{name}/{file}" for name in CLASSES for file in files]
    root = blank_images(
        tmp_path / "set", [f"{split}/{path}" for path in paths for split in ("train", "val")]
    )
    dataset = shutil.make_archive(tmp_path / "packed", packing, root) if packing else root
    rows = [f"{path},{label}" for path, label in zip(paths, predicted_labels(paths), strict=True)]
    found = evaluate(dataset, write(rows[::-1], "predictions.csv"))
    assert (found.ready, found.metrics["top1_error"]) == (True, pytest.approx(1 / 3))
    assert "upload" not in found.summary.verdict
    assert [each["name"] for each in found.classes] == CLASSES
    assert {found.dataset.image_files.read(image).shape for image in range(6)} == {(6, 8, 3)}
    assert copy_of(found).metrics == found.metrics
    spaced = [
        f"val/{path} {label}" for path, label in zip(paths, predicted_labels(paths), strict=True)
    ]
    assert evaluate(dataset, write(spaced)).metrics == found.metrics


def test_repeated_base_names_are_matched_by_order_only_if_the_ground_truth_confirms_it(repeated):
    root, paths = repeated
    names, labels = [path.split("/")[1] for path in paths], np.array(predicted_labels(paths))
    matched = evaluate(root, {"images": names, "labels": labels})
    assert (matched.ready, matched.metrics["top1_error"]) == (True, pytest.approx(1 / 3))
    assert "and then folder by folder" in decided(matched)["image matching"][0]
    for order in (
        np.random.default_rng(0).permutation(54),
        np.roll(np.arange(54), 27),
        np.arange(9, 54),
    ):
        mixed = evaluate(root, {"images": np.array(names)[order], "labels": labels[order]})
        assert "ambiguous-image" in codes(mixed)


def test_columns_count_the_folders_as_the_ground_truth_shows(repeated):
    root, paths = repeated
    for classes, rule in (
        (CLASSES, "sorted as text"),
        (sorted(CLASSES, key=natural_order), "natural order"),
    ):
        logits = np.eye(6)[predicted_labels(paths, classes)] * 4 + np.linspace(0, 1, 6)
        found = evaluate(root, logits)
        assert (found.ready, found.metrics["top1_error"]) == (True, pytest.approx(1 / 3))
        assert rule in decided(found)["class numbering"][0]


def test_labels_from_one_are_still_a_mistake(repeated):
    root, paths = repeated
    found = evaluate(root, {"images": paths, "labels": np.array(predicted_labels(paths)) + 1})
    assert (found.summary.verdict[:9], found.converted) == ("Not ready", True)
    assert found.metrics["top1_error"] == pytest.approx(1 / 3)


def test_numbered_folders_go_by_number_or_by_text(tmp_path):
    numbers = [str(each) for each in range(12)]
    paths = sorted(f"{name}/{name}-{file}.png" for name in numbers for file in range(3))
    root = blank_images(tmp_path / "digits", paths)
    for classes in (numbers, sorted(numbers)):
        found = evaluate(root, {"images": paths, "labels": predicted_labels(paths, classes)})
        assert (found.ready, found.metrics["top1_error"]) == (True, pytest.approx(1 / 3))
    assert found.classes[10]["name"] == "10"


def test_a_predicted_label_outside_a_subset_of_imagenet_is_wrong_and_named(tmp_path, copy_of):
    root = blank_images(tmp_path / "set", ["n01440764/a.jpg", "n01484850/b.jpg", "n01491361/c.jpg"])
    for labels in (
        [[0, 1], [1, 2], [3, 900]],
        [["tench", "goldfish"], ["goldfish", "n01484850"], ["tiger shark", "hen"]],
    ):
        found = evaluate(root, {"images": ["a.jpg", "b.jpg", "c.jpg"], "labels": labels})
        assert found.ready
        assert found.metrics == {"top1_error": pytest.approx(1 / 3), "top5_error": 0}
        assert found.result.scene(1).marks[1].name == "goldfish (not in dataset)"
        assert copy_of(found).metrics == found.metrics


def test_the_names_tell_a_test_folder_from_the_validation_folder(tmp_path):
    paths = {e: [f"{name}/{e}{name}.jpg" for name in CLASSES] for e in ("val", "test")}
    root = blank_images(
        tmp_path / "set", [f"{split}/{path}" for split, own in paths.items() for path in own]
    )
    for split, own in paths.items():
        found = evaluate(root, {"images": own, "labels": range(6)})
        assert (found.ready, found.metrics["top1_error"]) == (True, 0)
        assert decided(found)["ground truth"] == (split, "evidence")
    with pytest.raises(AmbiguousError, match="--truth"):
        evaluate(root, np.eye(6))


@pytest.fixture
def pets(tmp_path):
    """A dataset whose files are named by numbers, in another order than the image list."""
    paths = [
        f"{name}/{3 * number + at}.jpg"
        for at, name in enumerate(["ant", "cat", "dog"])
        for number in range(20)
    ]
    return blank_images(tmp_path / "pets/val", paths).parent, paths


def test_rows_may_give_the_number_that_is_a_files_name(pets, write):
    rows = [
        f"{Path(path).stem},{path[:3]}" for path in sorted(pets[1], key=lambda e: int(Path(e).stem))
    ]
    found = evaluate(pets[0], write(["id,pred", *rows], "a.csv"))
    assert (found.summary.verdict, found.summary.headline_metric) == ("Ready", "Top-1 error 0.000%")


@pytest.mark.parametrize("header", ["filename,dog,ant,cat", "filename,prob_dog,prob_ant,prob_cat"])
def test_a_few_columns_may_be_named_for_their_classes(pets, write, header):
    rows = [
        ",".join([e, *("0.8" if name in e else "0.1" for name in ("dog", "ant", "cat"))])
        for e in pets[1]
    ]
    found = evaluate(pets[0], write([header, *rows], "a.csv"))
    assert (found.ready, found.metrics["top1_error"]) == (True, 0)


def test_a_class_that_only_training_has_keeps_its_column(pets):
    root, paths = pets
    logits = np.eye(4)[[["ant", "bee", "cat", "dog"].index(path[:3]) for path in paths]] * 0.9
    with pytest.raises(InspectorError, match="empty folder"):
        evaluate(root, logits, names=paths)
    blank_images(root / "train", [f"{name}/a.jpg" for name in ("ant", "bee", "cat", "dog")])
    assert evaluate(root, logits, names=paths).metrics["top1_error"] == 0


def test_a_weak_model_of_few_classes_is_ready_but_surplus_rows_are_not(pets):
    gt = np.repeat(np.arange(3), 20)
    logits = np.random.default_rng(0).normal(size=(60, 3)) + 0.3 * np.eye(3)[gt]
    assert evaluate(pets[0], logits).ready
    assert "extra-lines" in codes(evaluate(pets[0], np.append(gt, [0, 1, 2])))


def test_paths_in_caffes_list_may_hold_spaces(tmp_path):
    put(tmp_path / "kit/synsets.txt", ["n01440764", "n01443537"])
    put(tmp_path / "kit/val.txt", ["my fish/tench.jpg 0", "my fish/gold fish.jpg 1"])
    images = open_devkit(tmp_path / "kit").any_split(LABELLED_IMAGES).images
    assert list(images.keys) == ["tench", "gold fish"]
