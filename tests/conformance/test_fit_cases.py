"""Files that the best of the known conventions does not explain. The scores are pycocotools'."""

import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, finding

DETR_AP = 0.370
ROUTINE = {"negative-coordinate", "box-outside-image", "over-100-rows"}


@pytest.fixture
def detr(data, cases):
    return lambda name: evaluate(data / "coco/tiny-val2017", cases / f"fit/{name}.json.gz")


@pytest.fixture
def small(cases):
    def small(name, **options):
        folder = cases / "fit" / name
        return evaluate(folder / "truth.json", folder / "results.json", **options)

    return small


def all_codes(evaluation):
    return {each.code for each in evaluation.findings} - ROUTINE


@pytest.mark.parametrize(
    ("name", "convention"),
    [("detr_rect_letterbox_416", "stride-letterbox=416"), ("detr_centre_crop", "centre-crop=512")],
)
def test_the_copy_has_the_undamaged_score(detr, copy_of, name, convention):
    evaluation = detr(f"wrong-box-repair/{name}")
    assert [each.name for each in evaluation.conventions] == [convention]
    assert copy_of(evaluation).metrics["coco_ap"] == pytest.approx(DETR_AP, abs=0.001)


def test_boxes_scaled_by_a_padded_batch_get_no_copy(detr):
    evaluation = detr("wrong-box-repair/detr_scaled_by_padded_batch")
    assert (codes(evaluation), evaluation.converted) == ({"boxes-misfit"}, False)
    assert plan_repair(evaluation).obstacle


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("detr_y_from_bottom", "boxes-misfit", "mirrored top to bottom"),
        ("detr_shifted", "box-bias", "too far right"),
        ("detr_cat_mapped_twice", "class-order-unknown", "bird, predicted as cat"),
    ],
)
def test_the_finding_shows_what_was_found(detr, name, code, words):
    evaluation = detr(f"false-verified/{name}")
    assert (all_codes(evaluation), words in finding(evaluation, code).message) == ({code}, True)


def test_an_incomplete_mapping_gives_a_provisional_score_and_no_copy(data, cases):
    path = cases / "fit/false-verified/detr_cat_mapped_twice.json.gz"
    evaluation = evaluate(data / "coco/tiny-val2017", path, assume="class-mapping")
    assert ("incomplete-mapping" in all_codes(evaluation), evaluation.provisional) == (True, True)
    assert plan_repair(evaluation).obstacle


def test_real_predictions_beat_every_rival(data):
    root = data / "coco/tiny-val2017"
    assert all_codes(evaluate(root, root / "detr-resnet-50-bbox.json")) == set()


def test_rotated_columns_are_mapped_only_on_request(cases):
    files = cases / "fit/false-verified/set", cases / "fit/false-verified/6_columns_rotated.npz"
    evaluation = evaluate(*files)
    assert (codes(evaluation), evaluation.converted) == ({"class-order-unknown"}, False)
    assert evaluate(*files, assume="class-mapping").metrics["top1_error"] == pytest.approx(0.05)
    # A wrong mapping is refuted, and the one on offer is still that of the file's own numbers.
    wrong = evaluate(*files, assume="class-mapping=0:1,1:0")
    assert codes(wrong) == {"assumption-refuted", "class-order-unknown"}
    offered = (finding(each, "class-order-unknown").candidates for each in (wrong, evaluation))
    assert len(set(offered)) == 1


def test_four_permuted_classes(small):
    assert codes(small("few-classes-permuted")) == {"class-order-unknown"}
    mapped = small("few-classes-permuted", assume="class-mapping")
    assert mapped.metrics["coco_ap"] == pytest.approx(0.7684, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "code", "score"),
    [("truth-renumbered", "coco-ids", 0.8037), ("roboflow-from-zero", "ids-from-zero", 0.7619)],
)
def test_known_numberings_are_converted(small, name, code, score):
    evaluation = small(name)
    assert ([each.code for each in evaluation.conventions], evaluation.converted) == ([code], True)
    assert evaluation.metrics["coco_ap"] == pytest.approx(score, abs=1e-4)


@pytest.mark.parametrize(
    "files",
    [
        ("fit/false-chance/ann.json", "fit/false-chance/res.json"),
        ("tables/top5-on-few-classes/set", "tables/top5-on-few-classes/bad.npz"),
    ],
)
def test_models_with_skill_are_not_at_chance(cases, files):
    assert all_codes(evaluate(*(cases / each for each in files))) == set()
