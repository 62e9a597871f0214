import zipfile

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding
from tests.support.kits import write_masks, write_parsing_kit

GT = {
    f"scene_{n}": np.kron(np.uint8([[1, 2, 3], [n + 4, 0, 1]]), np.ones((10, 10), np.uint8))
    for n in range(5)
}
FILLED = {name: np.maximum(mask, 1) for name, mask in GT.items()}


@pytest.fixture
def scenes(tmp_path):
    return write_parsing_kit(tmp_path / "kit", GT)


def with_palette(mask):
    image = Image.fromarray(mask).convert("P")
    image.putpalette(bytes(reversed(range(256))) * 3)
    return image


@pytest.mark.parametrize("store", [np.asarray, with_palette, lambda mask: mask.astype(np.uint16)])
@pytest.mark.parametrize("name", ["masks", "masks.zip"])
def test_masks_are_read_by_index(scenes, tmp_path, store, name):
    evaluation = evaluate(
        scenes, write_masks(tmp_path / name, {n: store(mask) for n, mask in FILLED.items()})
    )
    assert (evaluation.findings, evaluation.metrics["pixel_accuracy"]) == ([], 1)
    assert evaluation.metrics["mean_iou"] == pytest.approx(8 / 150)
    assert evaluation.to_json()["images"][0] == {
        "name": "scene_0",
        "pixel_accuracy": 1,
        "mean_iou": 1,
    }


@pytest.mark.parametrize("store", [np.asarray, with_palette, lambda mask: mask.astype(np.uint16)])
def test_a_copy_has_grey_masks_and_keeps_the_bytes_of_those_that_were(scenes, tmp_path, store):
    folder = write_masks(tmp_path / "masks", {n: store(mask) for n, mask in FILLED.items()})
    plan_repair(evaluate(scenes, folder)).save(tmp_path / "copy.zip")
    with zipfile.ZipFile(tmp_path / "copy.zip") as copy:
        image = Image.open(copy.open("scene_0.png"))
        assert image.mode == "L" and np.array_equal(image, FILLED["scene_0"])
        is_same = copy.read("scene_0.png") == (folder / "scene_0.png").read_bytes()
    assert is_same == (store is np.asarray)


def test_grey_masks_of_another_size_are_resized_in_the_copy(scenes, tmp_path):
    doubled = {name: mask.repeat(2, axis=0).repeat(2, axis=1) for name, mask in FILLED.items()}
    repair = plan_repair(evaluate(scenes, write_masks(tmp_path / "masks", doubled)))
    copy = repair.save(tmp_path / "copy.zip")
    assert (copy.findings, copy.metrics["pixel_accuracy"]) == ([], 1)


def test_every_fault_lists_its_files(scenes, tmp_path):
    masks = {
        "scene_0": np.dstack([FILLED["scene_0"]] * 3),
        "scene_1": FILLED["scene_1"][::2, ::2],
        "scene_2": FILLED["scene_2"].astype(np.uint16) + 256,
        "other": FILLED["scene_2"],
        "again/scene_2": FILLED["scene_2"],
    }
    path = write_masks(tmp_path / "masks.zip", masks)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("out/scene_3.png", (tmp_path / "masks/other.png").read_bytes()[:60])
        archive.writestr("__MACOSX/._scene_3.png", b"")
    evaluation = evaluate(scenes, path)
    assert {each.code: list(each.files) for each in evaluation.findings} == {
        "mask-colour": ["scene_0.png"],
        "mask-size": ["scene_1.png"],
        "mask-range": ["scene_2.png"],
        "mask-damaged": ["out/scene_3.png"],
        "missing-images": ["scene_4.png"],
        "mask-extra": ["other.png"],
        "repeated-image": ["again/scene_2.png"],
        "mask-subfolder": ["out/scene_3.png"],
        "stray-files": ["__MACOSX/"],
    }
    assert "15 x 10 instead of 30 x 20" in finding(evaluation, "mask-size").message
    assert evaluation.provisional


def test_masks_from_zero_resized_and_nested_become_a_flat_zip(scenes, tmp_path):
    masks = {f"out/{name}": mask[::5, ::5] - 1 for name, mask in FILLED.items()}
    evaluation = evaluate(scenes, write_masks(tmp_path / "masks", masks))
    assert codes(evaluation) == {"masks-from-zero", "mask-size"}
    copy = plan_repair(evaluation).save(tmp_path / "upload.zip")
    assert (copy.findings, copy.metrics["pixel_accuracy"]) == ([], 1)
    with zipfile.ZipFile(copy.path) as archive:
        assert archive.namelist() == [f"{name}.png" for name in GT]


def test_ground_truth_all_three_and_prediction_all_two(tmp_path):
    root = write_parsing_kit(tmp_path / "kit", {"a": np.full((4, 4), 3, np.uint8)})
    evaluation = evaluate(
        root, write_masks(tmp_path / "masks", {"a": np.full((4, 4), 2, np.uint8)})
    )
    assert (
        "0.0% as written, and 100.0% after conversion"
        in finding(evaluation, "masks-from-zero").message
    )


def test_test_masks_are_sized_by_their_images(scenes, tmp_path):
    (scenes / "images/testing").mkdir(parents=True)
    for name in ("a", "b"):
        Image.new("RGB", (30, 20)).save(scenes / f"images/testing/{name}.jpg")
    mask = FILLED["scene_0"]
    valid = evaluate(scenes, write_masks(tmp_path / "valid.zip", {"a": mask, "b": mask}))
    assert (valid.split, valid.findings, valid.metrics) == ("test", [], {})
    broken = evaluate(
        scenes, write_masks(tmp_path / "broken.zip", {"a": mask - 1, "b": mask[::2, ::2] - 1})
    )
    assert codes(broken) == {"mask-size", "masks-from-zero"}


@pytest.mark.parametrize(
    "place", ["kit/results/validation", "kit/results/annotations/validation", "own"]
)
def test_predicted_masks_are_never_taken_for_the_ground_truth(scenes, tmp_path, place):
    predicted = write_masks(
        tmp_path / place, {name: np.full_like(mask, 99) for name, mask in GT.items()}
    )
    Image.new("RGB", (9, 9)).save(predicted / "ADE_val_00000001_overlay.jpg")
    assert evaluate(scenes, predicted, data=[predicted]).metrics["pixel_accuracy"] == 0
