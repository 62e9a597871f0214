"""A difference is called real only as often as its test allows."""

import numpy as np
import pytest
from scipy.stats import binomtest

from ilsvrc_core import evaluate
from tests.support import kits
from tests.support.equal_runs import classifier_runs, detector_runs, share_fooled
from tests.support.findings import compared
from tests.support.tables import class_folders


@pytest.mark.parametrize(("fixed", "broken"), [(4, 0), (5, 0), (6, 0), (9, 2), (30, 16), (3, 12)])
def test_classifiers_are_compared_by_mcnemars_exact_test(tmp_path, fixed, broken):
    dataset, paths, gt, _ = class_folders(tmp_path, 4, 1000)
    old, new = gt.copy(), gt.copy()
    old[:fixed], new[500 : 500 + broken] = 1, 3
    runs = [evaluate(dataset, {"images": paths, "pred": each}) for each in (old, new)]
    comparison = compared(runs)
    change = comparison.difference(0, 1).to_json()
    expected = binomtest(fixed, fixed + broken).pvalue
    assert (change["p_value"], change["real"]) == (pytest.approx(expected), expected <= 0.05)
    assert (change["low"] > 0 or change["high"] < 0) == change["real"]
    assert ("too few to tell" in change["message"]) == change["too_few"] == (fixed + broken < 6)
    bounds = binomtest(fixed, 1000).proportion_ci()
    assert comparison.intervals[0][1:] == pytest.approx(tuple(bounds))


@pytest.mark.parametrize(
    ("simulate", "sizes"),
    [
        (classifier_runs, (400, 100, 12)),
        (classifier_runs, (400, 100, 90)),
        (detector_runs, (100, 8, 10)),
    ],
)
def test_equally_good_runs_are_seldom_called_different(tmp_path, simulate, sizes):
    random = np.random.default_rng(0)
    runs = list(simulate(tmp_path, random, *sizes))
    # The runs of one pool recur in many groups, so these shares are rough. See the benchmark.
    assert share_fooled(runs, random, 2, 500) < 0.08
    assert share_fooled(runs, random, 20, 50) < 0.1


@pytest.mark.parametrize("factor", [1, 0.999])
def test_four_more_boxes_in_many_images_are_too_few_to_tell(tmp_path, write, factor):
    gt = {f"image_{n}": [(1, 0, 0, 50, 50)] for n in range(240)}
    root = kits.write_task(tmp_path / "kit", "det", gt, 1)
    old = [(n + 1, 1, 1 - n / 400, 0, 0, 50, 50) for n in range(200)]
    new = [(n + 1, 1, factor * (1 - n / 400), 0, 0, 50, 50) for n in range(204)]
    runs = [evaluate(root, write(rows, f"{len(rows)}.txt")) for rows in (old, new)]
    assert (
        "about 4 of 240 images, which is too few to tell" in compared(runs).difference(0, 1).words
    )


def test_rare_classes_that_do_not_change_hide_no_clear_gain(tmp_path, write):
    gt = {f"image_{n}": [(1 + max(n - 197, 0), 0, 0, 50, 50)] for n in range(200)}
    root = kits.write_task(tmp_path / "kit", "det", gt, 3)
    rows = [(n + 1, own[0][0], 1 - n / 400, 0, 0, 50, 50) for n, own in enumerate(gt.values())]
    runs = [evaluate(root, write(rows[start:], f"{start}.txt")) for start in (100, 0)]
    change = compared(runs).difference(0, 1).overall
    # A third of the standard error of a share of a half, among 198.
    assert change.high - change.value == pytest.approx(1.97 * 0.5 / 198**0.5 / 3, rel=0.02)
    assert change.is_real


def test_only_the_videos_that_are_scored_count(tmp_path, write):
    gt = {f"video_{n // 40}/{n % 40:06d}": [(1, 0, 0, 50, 50, 0)] for n in range(800)}
    root = kits.write_task(tmp_path / "kit", "vid", gt, 1)
    rows = [(n + 1, 1, 1 - n / 99, 0, 0, 50, 50) for n in range(40)]
    runs = [evaluate(root, write(rows[:n], f"{n}.txt"), only=["video_0"]) for n in (10, 40)]
    comparison = compared(runs)
    change = comparison.difference(0, 1).to_json()
    assert "differ on 1 of 1 video, which is too few to tell" in change["message"]
    assert (change["real"], change["low"], comparison.tied_with_best) == (False, None, [True, True])
    assert comparison.to_json(0)["entries"][0]["interval"] == [None, None]


def test_one_label_an_image_is_compared_with_five_by_top1(kit, write, ilsvrc):
    five, one = kit.rows("cls", 0.6), [row[:1] for row in kit.rows("cls", 0.7, 1)]
    files = write(five, "five.txt"), write(one, "one.txt")
    alone = [evaluate(kit.root, each) for each in files]
    assert [each.summary.headline_metric[:5] for each in alone] == ["Top-5", "Top-1"]
    answer = ilsvrc("compare", kit.root, *files, "--json")[1]
    errors = [each.metrics["top1_error"] for each in alone]
    assert (answer["differences"][0]["metric"], answer["best"]) == ("top1_error", np.argmin(errors))
    assert answer["differences"][0]["difference"] == pytest.approx(errors[1] - errors[0])
    by_top1 = evaluate(kit.root, write([row[:1] for row in five])).classes
    assert answer["entries"][0]["classes"] == by_top1
