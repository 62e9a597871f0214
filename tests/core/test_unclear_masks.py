"""Masks whose values could be misread: each gets the right score, a provisional one, or none."""

import io

import numpy as np
import pytest
from PIL import Image

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding
from tests.support.mask_folders import (
    COLOURS,
    NAMES,
    generate,
    mapped,
    reference,
    save,
    with_border,
    with_palette,
)

GT, PREDICTED = generate()
BINARY_GT, BINARY_PREDICTED = generate(class_count=2)
BRATS_IDS = np.uint8([0, 1, 2, 4])


def white(mask):
    return mask * np.uint8(255)


def expected(gt=GT, predicted=PREDICTED, **options):
    return pytest.approx(reference(gt, predicted, **options))


@pytest.fixture
def score(tmp_path):
    def evaluated(gt, predicted, listed="", masks="masks/{}.png", run="{}.png", **options):
        root = save(tmp_path / "set", masks, gt)
        if listed:
            (root / "classes.txt").write_text(listed)
        return evaluate(root, save(tmp_path / "run", run, predicted), **options)

    return evaluated


def with_speck(mask, value=254):
    mask = mask.copy()
    mask[2, 2] = value
    return mask


def once_jpeg(mask):
    file = io.BytesIO()
    Image.fromarray(mask).save(file, "JPEG", quality=90)
    return np.array(Image.open(file))


def interpolated(mask):
    return np.array(Image.fromarray(mask[::2, ::2]).resize(mask.shape[::-1], Image.BILINEAR))


@pytest.mark.parametrize("listed", ["", "background\ncrack"])
@pytest.mark.parametrize("smooth", [with_speck, once_jpeg, interpolated])
def test_binary_ground_truth_with_stray_greys_is_thresholded(score, smooth, listed):
    gt = mapped(mapped(BINARY_GT, white), smooth)
    evaluation = score(gt, mapped(BINARY_PREDICTED, white), listed)
    assert evaluation.metrics == expected(mapped(gt, lambda mask: mask // 128), BINARY_PREDICTED)
    assert [each.code for each in evaluation.findings] == ["ground-truth-fault"]
    assert ".png" in finding(evaluation, "ground-truth-fault").message


def test_specks_that_may_be_a_class_stop_the_score(score):
    gt = mapped(mapped(BINARY_GT, white), lambda mask: with_speck(mask, 1))
    with pytest.raises(InspectorError, match=r"img_0\.png has the value 1.*--ignore 255"):
        score(gt, BINARY_PREDICTED)
    assert score(gt, BINARY_PREDICTED, ignore=255).metrics == expected(gt, BINARY_PREDICTED)


def test_several_classes_are_never_thresholded(score):
    with pytest.raises(InspectorError, match=r"img_0\.png has specks of the value 254"):
        score(mapped(with_border(GT), with_speck), PREDICTED)


def test_a_small_class_beside_ignored_pixels_is_a_class(score):
    gt = with_border(mapped(GT, np.zeros_like) | {"img_3": BINARY_GT["img_3"]})
    assert score(gt, BINARY_PREDICTED).metrics == expected(gt, BINARY_PREDICTED)


def test_a_mix_of_one_and_white_must_be_settled(score):
    gt = mapped(BINARY_GT, white) | {"img_2": BINARY_GT["img_2"]}
    with pytest.raises(InspectorError, match=r"img_2\.png has 1.*--ignore none"):
        score(gt, BINARY_PREDICTED)
    both = score(gt, BINARY_PREDICTED, ignore="none")
    assert both.metrics == expected(BINARY_GT, BINARY_PREDICTED)
    assert score(gt, BINARY_PREDICTED, ignore=255).metrics == expected(gt, BINARY_PREDICTED)


@pytest.mark.parametrize("listed", ["crack", "0,crack", "1,crack"])
@pytest.mark.parametrize("store", [white, np.asarray])
def test_a_single_name_is_the_foreground(score, listed, store):
    evaluation = score(mapped(BINARY_GT, store), mapped(BINARY_PREDICTED, store), listed)
    assert [each["name"] for each in evaluation.classes] == ["background", "crack"]
    assert evaluation.metrics == expected(BINARY_GT, BINARY_PREDICTED)


@pytest.mark.parametrize("options", [{}, {"assume": "class-positions"}])
def test_positions_skip_the_gaps_in_unlisted_ids(score, options, tmp_path):
    evaluation = score(mapped(GT, BRATS_IDS.take), PREDICTED, **options)
    assert (evaluation.findings, evaluation.metrics) == ([], expected())
    assert plan_repair(evaluation).save(tmp_path / "copy.zip").metrics == expected()


def test_a_value_in_a_gap_that_fits_nothing_must_be_settled(score):
    gt = mapped(GT, BRATS_IDS.take)
    predicted = {
        name: np.where(mask == 3, 0, with_border(PREDICTED, 3)[name]) for name, mask in GT.items()
    }
    with pytest.raises(InspectorError, match="lacks the value 3"):
        score(gt, predicted)
    assert score(gt, predicted, assume="class-ids").metrics == expected(gt, predicted)
    assert score(gt, predicted, assume="class-positions").metrics == expected(GT, predicted)


@pytest.mark.parametrize("listed", ["", "\n".join("abcdefghijk")])
@pytest.mark.parametrize(("folder", "ignored"), [("valannot", [11]), ("masks", [])])
def test_eleven_is_void_only_in_camvids_folders(score, folder, ignored, listed):
    gt, predicted = generate(class_count=11)
    gt = with_border(gt, 11)
    evaluation = score(gt, predicted, listed if ignored else "", masks=folder + "/{}.png")
    assert evaluation.metrics == expected(gt, predicted, ignored=ignored)


@pytest.mark.parametrize(("in_gt", "in_run"), [(0, 0), (1, 0), (0, 1)])
def test_predicted_classes_after_the_last_true_one(score, in_gt, in_run):
    gt = with_border(mapped(GT, lambda mask: mask + in_gt), 0 if in_gt else 255)
    predicted = mapped(PREDICTED, lambda mask: np.where(np.arange(48) < 6, 5, mask).astype("u1"))
    saved = mapped(predicted, lambda mask: mask + in_run)
    right = reference(with_border(GT), predicted)
    evaluation = score(gt, saved)
    assert (codes(evaluation), evaluation.provisional) == ({"mask-unlisted"}, True)
    assert evaluation.metrics["pixel_accuracy"] == pytest.approx(right["pixel_accuracy"])
    complete = score(gt, saved, "\n".join("abcdefg"))
    assert (complete.provisional, complete.metrics) == (False, pytest.approx(right))


@pytest.mark.parametrize("soft_share", [0.05, 1])
def test_probability_maps_have_no_final_score(score, soft_share):
    rng = np.random.default_rng(0)

    def probabilities(mask):
        soft = mask * 128 + rng.integers(128, size=mask.shape, dtype=np.uint8)
        return np.where(rng.random(mask.shape) < soft_share, soft, white(mask))

    evaluation = score(mapped(BINARY_GT, white), mapped(BINARY_PREDICTED, probabilities))
    assert "Threshold" in finding(evaluation, "mask-probabilities").remedy
    assert evaluation.provisional


def test_a_black_and_white_palette_is_read_by_colour(score):
    def white_first(mask):
        return with_palette(1 - mask, [[255] * 3, [0] * 3])

    for in_gt, in_run in ((white_first, white), (white, white_first), (white_first, white_first)):
        evaluation = score(mapped(BINARY_GT, in_gt), mapped(BINARY_PREDICTED, in_run))
        assert evaluation.metrics == expected(BINARY_GT, BINARY_PREDICTED)


def test_palettes_that_differ_are_read_as_the_class_list_says(score):
    # The unused last entry is in no colour table, as when an encoder pads the palette.
    gt = {
        name: with_palette((mask + at) % 4, [*np.roll(COLOURS[:4], at, axis=0), [9, 9, 9]])
        for at, (name, mask) in enumerate(GT.items())
    }
    with pytest.raises(InspectorError, match=r"different palettes.*--classes"):
        score(gt, PREDICTED)
    colours = "\n".join(f"{n},{r},{g},{b}" for n, (r, g, b) in zip(NAMES, COLOURS, strict=False))
    assert score(gt, PREDICTED, colours).metrics == expected()
    indices = "\n".join(f"{at},{name}" for at, name in enumerate(NAMES))
    by_index = mapped(gt, np.asarray)
    assert score(gt, by_index, indices).metrics == expected(by_index, by_index)


@pytest.mark.parametrize("run", ["pred_{}.png", "Output-{}_mask.png"])
def test_a_file_may_have_words_before_its_images_name(score, run):
    evaluation = score(GT, PREDICTED, run=run)
    assert (evaluation.findings, evaluation.metrics) == ([], expected())


def test_a_predicted_foreground_of_255_is_not_called_ignored(score):
    evaluation = score(BINARY_GT, mapped(BINARY_PREDICTED, white))
    assert "255" not in "".join(e.choice for e in evaluation.interpretation if "ignored" in e.what)


def test_a_class_that_is_only_predicted_is_a_false_positive(score):
    marks = score(BINARY_GT, PREDICTED, "\n".join(NAMES), assume="class-ids").result.scene(0).marks
    assert {each.outcome for each in marks if not each.is_gt} == {"False positive"}


def test_a_stray_copy_does_not_hide_the_other_masks(tmp_path):
    name = next(iter(GT))
    save(tmp_path, "masks/{}.png", GT)
    save(tmp_path, "masks/{}_mask.png", {name: GT[name]})
    with pytest.raises(InspectorError, match="both ground-truth masks of one image"):
        evaluate(tmp_path, save(tmp_path / "run", "{}.png", PREDICTED))


def test_class_folders_with_masks_beside_them_serve_both_tasks(tmp_path):
    root = tmp_path / "set"
    for defect in ("crack", "hole"):
        save(root, f"test/{defect}/{{}}.jpg", mapped(BINARY_GT, white))
        save(root, f"ground_truth/{defect}/{{}}_mask.png", mapped(BINARY_GT, white))
        save(tmp_path / "run", f"{defect}/{{}}.png", BINARY_GT)
    logits = np.repeat([[2.5, -1.5], [-1.5, 2.5]], len(BINARY_GT), axis=0)
    assert evaluate(root, logits).metrics["top1_error"] == 0
    assert evaluate(root, tmp_path / "run").metrics["mean_iou"] == 1
    assert any("only for masks" in note for note in evaluate(root, logits, ignore=0).notes)
    assert not any("only for" in e for e in evaluate(root, tmp_path / "run", ignore="none").notes)
