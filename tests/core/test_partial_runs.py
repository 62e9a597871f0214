"""`--only` scores a part of the list as if the rest were not there."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.datasets.parts import GT_BOXES, GT_TRACKS
from tests.support.findings import compared


@pytest.mark.parametrize("task", ["det", "vid", "track"])
def test_a_perfect_run_on_a_part_is_perfect_there(demo, task):
    whole = evaluate(demo / "ILSVRC", demo / f"submissions/{task}.txt")
    images, gt = (
        whole.dataset.images,
        whole.dataset.load(GT_BOXES if task == "det" else GT_TRACKS),
    )
    unit = images.videos.of_image if images.videos else np.arange(len(images))
    gt = gt.where(unit[gt.image] <= unit.max() // 3)
    part = {
        "images": images.indices[gt.image],
        "labels": gt.label + 1,
        "scores": np.linspace(0.9, 0.1, len(gt)),
        "boxes": np.transpose(gt.boxes),
        **({"tracks": gt.track} if task == "track" else {}),
    }
    plain, only = (evaluate(whole.dataset_root, part, task=task, only=e) for e in (None, "covered"))
    assert plain.metrics["map"] < only.metrics["map"] == pytest.approx(1)
    assert [each.code for each in only.findings] == [each.code for each in plain.findings]
    assert only.analysis.totals["missed"] == 0
    assert only.to_json()["full_set"] is False
    assert "(on " in only.summary.headline


def test_listed_images_that_have_no_rows_count_as_missed(demo):
    rows = np.loadtxt(demo / "submissions/det.txt")
    evaluation = evaluate(demo / "ILSVRC", rows[rows[:, 0] > 10], only=range(1, 11))
    gt = evaluation.dataset.load(GT_BOXES)
    assert evaluation.metrics["map"] == 0
    assert 0 < evaluation.analysis.totals["missed"] <= np.count_nonzero(gt.image < 10)


def test_videos_are_listed_by_name(demo, write, ilsvrc):
    path = demo / "submissions/vid.txt"
    whole = evaluate(demo / "ILSVRC", path)
    listing = write(whole.dataset.images.videos.names[1:2], "only.txt")
    answer = ilsvrc("score", demo / "ILSVRC", path, "--only", listing, "--json")[1]
    assert answer["metrics"]["map"] == pytest.approx(whole.result.video_scores()[1])
    with pytest.raises(InspectorError, match="'nowhere', which is not in the dataset"):
        evaluate(whole.dataset_root, path, only=["nowhere"])


def test_one_mask_scores_as_it_does_alone(demo):
    root, path = demo / "ADEChallengeData2016", demo / "submissions/parsing.zip"
    whole = evaluate(root, path)
    only = evaluate(root, path, only=whole.dataset.images.keys[2:3])
    assert only.metrics["pixel_accuracy"] == whole.result.image_scores()[0].values[2]


def test_runs_compare_only_on_the_same_images(demo):
    labels = np.loadtxt(demo / "submissions/cls.txt", int)
    first, same, fewer = (
        evaluate(demo / "ILSVRC", rows) for rows in (labels[:40], labels[:40, ::-1], labels[:30])
    )
    assert compared([first, same]).ranks == [1, 1]
    assert compared([first, fewer]).ranks == [1, None]
    on_thirty = evaluate(first.dataset_root, labels, only=range(1, 31))
    assert (on_thirty.metrics, on_thirty.provisional) == (fewer.metrics, False)
    assert compared([on_thirty, fewer]).ranks == [1, 1]
