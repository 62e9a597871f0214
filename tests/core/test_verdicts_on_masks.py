"""Masks that are turned, padded or constant, and ground truth that is not the challenge's."""

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.files.images import resize_mask
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding
from tests.support.kits import write_masks, write_parsing_kit

GT = {
    f"scene_{n}": np.random.default_rng(n)
    .integers(1, 20, (4, 4 + n % 3), np.uint8)
    .repeat(8, 0)
    .repeat(8, 1)
    for n in range(9)
}


@pytest.fixture
def scenes(tmp_path):
    root = write_parsing_kit(tmp_path / "kit", GT)
    (root / "images/testing").mkdir(parents=True)
    for name, mask in GT.items():
        Image.new("L", mask.shape[::-1]).save(root / f"images/testing/other_{name}.jpg")
    return root


@pytest.fixture
def judge(scenes, tmp_path):
    def judge(change, prefix="", **options):
        masks = {prefix + name: np.ascontiguousarray(change(mask)) for name, mask in GT.items()}
        return evaluate(scenes, write_masks(tmp_path / f"{prefix}masks.zip", masks), **options)

    return judge


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (np.transpose, ["masks-transposed"]),
        (lambda mask: mask.T[::2, ::2] - 1, ["masks-transposed", "masks-from-zero", "mask-size"]),
        (lambda mask: mask.reshape(mask.shape[::-1]), ["masks-reshaped"]),
        (np.fliplr, ["masks-flipped=left-right"]),
        (np.rot90, ["masks-rotated=270"]),
        (
            lambda m: np.pad(m, [(0, 64 - m.shape[0]), (0, 64 - m.shape[1])]),
            ["masks-padded=unscaled"],
        ),
    ],
)
def test_masks_are_put_right_and_not_stretched(judge, copy_of, change, names):
    evaluation = judge(change)
    assert [each.name for each in evaluation.conventions] == names
    copy = copy_of(evaluation)
    assert (copy.findings, copy.metrics["pixel_accuracy"]) == ([], 1)


def test_transposed_test_masks_wait_for_the_user(judge, copy_of):
    evaluation = judge(np.transpose, "other_")
    assert finding(evaluation, "masks-unclear").candidates[0].assume == ("masks-transposed",)
    assert plan_repair(evaluation).obstacle
    copy = copy_of(judge(np.transpose, "other_", assume="masks-transposed"))
    assert copy.findings == []
    assert np.array_equal(copy.parsed.written.pixels(1), GT["scene_1"])


@pytest.mark.parametrize("prefix", ["", "other_"])
@pytest.mark.parametrize("value", [0, 7])
def test_constant_masks_are_an_error(judge, prefix, value):
    evaluation = judge(lambda mask: np.full_like(mask, value), prefix)
    assert (codes(evaluation), evaluation.conventions) == ({"constant-masks"}, ())


@pytest.mark.parametrize("suffix", ["_seg", ""])
def test_colour_ground_truth_is_not_blamed_on_the_predictions(tmp_path, suffix):
    mask = GT["scene_0"]
    root = write_parsing_kit(tmp_path / "kit", {f"ADE_val_00000001{suffix}": np.dstack([mask] * 3)})
    with pytest.raises(InspectorError, match="colour masks of the full ADE20K"):
        evaluate(root, write_masks(tmp_path / "masks", {"ADE_val_00000001": mask}))


def test_sample_masks_of_the_devkit_are_its_ground_truth(tmp_path):
    root = write_parsing_kit(tmp_path / "kit", {})
    samples = write_masks(root / "sampleData/annotations", GT)
    for data in ([], [samples]):
        evaluation = evaluate(root, write_masks(tmp_path / "masks", GT), data=data)
        assert evaluation.metrics["pixel_accuracy"] == 1


def test_blank_masks_among_valid_ones_are_lost_work(scenes, tmp_path):
    for prefix, expected in (("", "some-constant-masks"), ("other_", "constant-masks")):
        masks = {prefix + name: mask * (name < "scene_5") for name, mask in GT.items()}
        evaluation = evaluate(scenes, write_masks(tmp_path / f"{prefix}masks", masks))
        assert [(each.code, each.count) for each in evaluation.findings] == [(expected, 4)]


def test_centre_crops_are_not_stretched(judge):
    evaluation = judge(lambda mask: mask[:, (mask.shape[1] - 32) // 2 :][:, :32])
    assert "only the centre" in plan_repair(evaluation).obstacle.reason


def test_the_measured_agreement_is_reported(judge):
    measured = "100% of the pixels in 9 sampled masks agree with the ground truth"
    assert measured in judge(np.copy).to_json()["verified"]


def test_a_class_mapping_is_shown_and_applied_only_on_request(judge, copy_of):
    table = np.append(0, np.roll(np.arange(1, 20), 7)).astype(np.uint8)
    evaluation = judge(table.take)
    assert (codes(evaluation), evaluation.conventions) == ({"class-order-unknown"}, ())
    assert plan_repair(evaluation).obstacle
    copy = copy_of(judge(table.take, assume="class-mapping"))
    assert (copy.findings, copy.metrics["pixel_accuracy"]) == ([], 1)


def test_shifted_masks_are_not_ready(judge):
    evaluation = judge(lambda mask: np.roll(mask, 4, axis=0))
    assert "from -12% to 88% of its height" in finding(evaluation, "masks-unclear").message
    assert plan_repair(evaluation).obstacle


def test_random_masks_score_at_chance(judge):
    random = np.random.default_rng(0)
    evaluation = judge(lambda mask: random.integers(1, 20, mask.shape, np.uint8))
    assert (codes(evaluation, "warning"), evaluation.conventions) == ({"chance-score"}, ())


def test_masks_of_a_still_scene_are_not_at_chance(tmp_path):
    gt = {f"frame_{n}": GT["scene_0"] for n in range(40)}
    root = write_parsing_kit(tmp_path / "still", gt)
    random = np.random.default_rng(0)
    masks = {name: mask * (random.random(mask.shape) < 0.6) for name, mask in gt.items()}
    assert evaluate(root, write_masks(tmp_path / "masks", masks)).findings == []


def test_square_test_masks_may_be_crops_and_wait_for_the_user(judge, copy_of):
    def stretched(mask):
        return resize_mask(mask, (64, 64))

    evaluation = judge(stretched, "other_")
    assert finding(evaluation, "masks-unclear").candidates[0].assume == ("mask-size",)
    assert plan_repair(evaluation).obstacle
    copy = copy_of(judge(stretched, "other_", assume="mask-size"))
    assert np.array_equal(copy.parsed.written.pixels(1), GT["scene_1"])


def test_test_masks_are_compared_with_the_classes_of_the_validation_masks(judge):
    assert judge(np.copy, "other_").findings == []
    assert codes(judge(lambda mask: mask + 100, "other_"), "warning") == {"suspect-class-order"}
