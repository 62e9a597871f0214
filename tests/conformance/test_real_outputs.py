"""Real output of timm, transformers and NumPy gets the metrics that their authors' code gives."""

import pytest

from ilsvrc_core import evaluate, open_devkit
from tests.support.findings import compared


@pytest.fixture(scope="module")
def dataset_root(data):
    return open_devkit(data / "ILSVRC")


@pytest.mark.parametrize(
    ("name", "first", "in_five"),
    [
        ("resnet50-logits.npz", 130, 157),
        ("resnet50-top5.csv", 130, 157),
        ("resnet50-by-name.json", 130, 157),
        ("resnet50-records.json", 130, 157),
        ("resnet18-logits.npy", 118, 149),
        ("timm-top5-index.csv", 118, 149),
        ("timm-top5-index.json", 118, 149),
        ("timm-top5-index-split.json", 118, 149),
    ],
)
def test_the_163_images(data, dataset_root, name, first, in_five):
    names = data / "outputs/resnet18-logits-names.txt" if name.endswith(".npy") else None
    evaluation = evaluate(dataset_root, data / "outputs" / name, names=names)
    assert evaluation.result.in_counts() == f"{first} of 163 top-1 correct, {in_five} in the top 5"


def labels_and_confidences(evaluation, image):
    marks = [each for each in evaluation.result.scene(image).marks if not each.is_gt]
    return [each.label for each in marks], [each.confidence for each in marks]


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("timm-top5-separate-names.csv", "timm-top5-index.json"),
        ("timm-topk0-logit.csv", "timm-top5-index.json"),
        ("hf-image-classification.json", "resnet50-logits.npz"),
    ],
)
def test_twelve_images_are_predicted_as_in_the_whole_run(data, dataset_root, name, twin):
    short, whole = (evaluate(dataset_root, data / "outputs" / each) for each in (name, twin))
    for image in range(12):
        assert (
            labels_and_confidences(short, image)[0][0] == labels_and_confidences(whole, image)[0][0]
        )
        assert labels_and_confidences(short, image)[1] == pytest.approx(
            labels_and_confidences(whole, image)[1], abs=0.02
        )


def test_a_description_of_two_classes_is_reported_as_ambiguous(data, dataset_root):
    named, numbered = (
        evaluate(dataset_root, data / "outputs" / each)
        for each in ("timm-default.csv", "timm-top5-index.csv")
    )
    (finding,) = [each for each in named.findings if each.code == "ambiguous-class"]
    assert (finding.count, "'crane'" in finding.message) == (2, True)
    assert len(named.result.covered()) == 161
    for image in named.result.covered():
        assert (
            labels_and_confidences(named, image)[0]
            == labels_and_confidences(numbered, image)[0][:1]
        )


def test_unsorted_labels_in_class_folder_order(data, dataset_root):
    labels, scores = (
        data / f"outputs/densenet121-top5-{each}.npy" for each in ("labels", "scores")
    )
    errors = evaluate(dataset_root, labels, scores=scores).metrics
    assert errors == pytest.approx({"top1_error": 1 - 0.72092, "top5_error": 1 - 0.90698})
    assert "first-guess-not-best" in [each.code for each in evaluate(dataset_root, labels).findings]


def test_models_rank_by_their_converted_scores(data, ilsvrc):
    files = (data / "submissions" / name for name in ("ResNet50.csv", "ViT.csv"))
    status, answer = ilsvrc("compare", data / "ILSVRC", *files, "--json")
    assert (status, [run["rank"] for run in answer["entries"]]) == (1, [2, 1])


def test_only_a_comparison_as_written_asks_for_a_repair(data, dataset_root):
    for as_written in (False, True):
        runs = [
            evaluate(dataset_root, data / "outputs" / name, as_written=as_written)
            for name in ("resnet50-top5.csv", "timm-top5-index.json")
        ]
        words = compared(runs).difference(0, 1).words
        assert ("As written:" in words) == as_written


def test_a_run_on_a_few_videos_is_offered_its_own_score(data, ilsvrc):
    arguments = "score", data / "ILSVRC", data / "submissions/vid-model.txt"
    score = ilsvrc(*arguments, "--only", "covered", "--json")[1]["metrics"]["map"]
    printed = " ".join(ilsvrc(*arguments)[1].split())
    assert f"cover 23 of 555 videos. On those alone: mAP {score:.3f}" in printed
    assert score > 0.4
