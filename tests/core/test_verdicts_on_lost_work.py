"""Lost shards, unfinished runs, placeholders and scores at chance."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.repair import plan_repair
from tests.support import kits
from tests.support.findings import codes, finding


@pytest.fixture(scope="module")
def dataset_root(box_kit):
    return box_kit.open()


@pytest.mark.parametrize("split", ["val", "test"])
@pytest.mark.parametrize(
    ("is_lost", "words"),
    [
        (lambda index: index <= 150, "indices 1 to 150"),
        (lambda index: (index > 300) & (index <= 360), "indices 301 to 360"),
        (lambda index: index % 4 == 2, "1 of every 4 images (indices 2, 6, 10, 14"),
        (lambda index: index % 7 != 0, "6 of every 7 images"),
        (lambda index: (index - 1) // 16 % 4 == 1, "16 of every 64 images"),
    ],
)
def test_gap_is_an_error_on_test_and_a_warning_on_val(
    box_kit, dataset_root, write, split, is_lost, words
):
    rows = box_kit.rows(split)
    evaluation = evaluate(dataset_root, write(rows[~is_lost(rows[:, 0])]))
    (gap,) = evaluation.findings
    assert (evaluation.split, evaluation.ready) == (split, split == "val")
    assert words in gap.message
    assert not any("completeness" in fact for fact in evaluation.summary.assurance[0])


@pytest.mark.parametrize("kept", [0.03, 0.3, 0.9])
def test_sparse_test_file_is_not_a_lost_shard(box_kit, dataset_root, write, kept):
    rows = box_kit.rows("test")
    assert evaluate(dataset_root, write(rows[rows[:, 2] < kept])).ready


@pytest.mark.parametrize("last", [300, 560, 640])
def test_test_run_that_died_is_not_read_as_val(box_kit, dataset_root, write, last):
    rows = box_kit.rows("test")
    evaluation = evaluate(dataset_root, write(rows[rows[:, 0] <= last]))
    assert (evaluation.split, codes(evaluation)) == ("test", {"lost-shard"})
    assert (
        f"indices {last + 1} to 1,200"
        in plan_repair(evaluation, options=list(RepairOption)).obstacle.reason
    )


def test_unfinished_run_that_could_be_either_split_is_asked_about(box_kit, dataset_root, write):
    rows = box_kit.rows("test")
    rows[:, 1] = np.random.default_rng(0).integers(1, 61, len(rows))
    with pytest.raises(InspectorError, match="--split val or --split test"):
        evaluate(dataset_root, write(rows[rows[:, 0] <= 300]))


def video_rows(frames, classes=8):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 200, (len(frames), 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 200, (len(frames), 1))])
    return np.column_stack(
        [frames, frames % classes + 1, frames * 0 - 1, random.random(len(frames)), boxes]
    )


def test_video_test_file(kit, write):
    frames = np.arange(1, 1501)
    assert evaluate(kit.root, write(video_rows(frames))).findings == []
    fifth = evaluate(kit.root, write(video_rows(frames[::5])))
    assert "4 of every 5 frames" in finding(fifth, "lost-shard").message
    assert codes(evaluate(kit.root, write(video_rows(frames[400:])))) == {"lost-shard"}
    # The list is grouped by class, so a detector of one class has nothing to say of most of it.
    assert evaluate(kit.root, write(video_rows(frames[900:1200], classes=1))).ready


def test_copy_that_is_mostly_filled_in_is_not_ready(kit, write, copy_of):
    named = [[name, *row] for name, row in zip(kit.gt["clsloc"], kit.rows("cls"), strict=True)]
    for count, expected in ((30, {"placeholders"}), (500, set())):
        copy = copy_of(evaluate(kit.root, write(named[:count])), None, [RepairOption.FILL_MISSING])
        assert codes(copy) == expected
    assert finding(copy, "some-placeholders").count == 100


def test_preview_scores_the_predictions_and_reports_no_filling_unasked(kit, write):
    named = [[name, *row] for name, row in zip(kit.gt["clsloc"], kit.rows("cls"), strict=True)]
    evaluation = evaluate(kit.root, write(named[::4]))
    unasked, asked = (
        plan_repair(evaluation, options=each) for each in ([], [RepairOption.FILL_MISSING])
    )
    assert unasked.result.metrics == asked.result.metrics == evaluation.metrics
    assert ["Filled" in " ".join(each.changes) for each in (unasked, asked)] == [False, True]


def test_score_at_chance_is_legal_and_the_verdict_says_so(kit, write):
    evaluation = evaluate(kit.root, write(kit.rows("cls", 0)))
    assert (evaluation.ready, evaluation.summary.verdict) == (True, "Ready, but scores at chance")
    assert evaluation.summary.assurance[0] == ["the format, ranges and completeness"]


def test_one_label_leaves_four_unused(kit, write):
    evaluation = evaluate(kit.root, write([row[:1] for row in kit.rows("cls")]))
    assert evaluation.ready
    assert "leaves 4 of the five unused" in finding(evaluation, "unused-guesses").message


def test_one_class_file_is_distinguished_from_video_by_the_ground_truth(kit, write):
    perfect = kit.rows("det", 1)
    label = max(range(1, 9), key=[row[1] for row in perfect].count)
    rows = [[row[0], label, 1, *row[3:]] for row in perfect if row[1] == label]
    noise = [[index, label, index / 1e4, 20, 30, 200 + index % 50, 220] for index in range(1, 301)]
    evaluation = evaluate(kit.root, write(rows + noise))
    assert (evaluation.task, evaluation.ready) == ("det", True)
    assert evaluation.classes[label - 1]["score"] == 1


def test_indices_that_count_videos(kit, write):
    names = list(kit.gt["vid"])
    firsts = [row for row in kit.rows("vid", 1) if names[row[0] - 1].endswith("/000000")]
    evaluation = evaluate(
        kit.root, write([[int(names[row[0] - 1][-9:-7]) + 1, *row[1:]] for row in firsts])
    )
    assert codes(evaluation) == {"index-per-snippet"}
    assert "export the predictions again" in plan_repair(evaluation).obstacle.reason


def test_frames_per_video_need_a_list_of_videos(write, copy_of, tmp_path):
    random = np.random.default_rng(0)
    objects = [(s % 8 + 1, *(random.integers(0, 200, 2).tolist()), 400, 300) for s in range(40)]
    gt = {f"video_{s:02d}/{f:06d}": [objects[s]] for s in range(40) for f in range(10)}
    kits.put(
        tmp_path / "kit/devkit/data/map_vid.txt", (f"{kits.wnid(n)} {n} thing" for n in range(1, 9))
    )
    kits.write_box_cache(tmp_path / "kit", "vid", gt)
    # One video has no rows, so the order alone does not tell which is which.
    kept = [
        (at, name, *own[0]) for at, (name, own) in enumerate(gt.items(), 1) if "_07" not in name
    ]
    path = write([[int(name[-6:]), label, at / 1000, *box] for at, name, label, *box in kept])
    unlisted = evaluate(tmp_path / "kit", path)
    assert "list of videos" in plan_repair(unlisted, options=list(RepairOption)).obstacle.reason
    listing = write(
        [f"val/video_{s:02d} {10 * s + 1} 0 10" for s in range(40)], "VID_val_videos.txt"
    )
    copy = copy_of(evaluate(tmp_path / "kit", path, data=[listing]))
    assert copy.parsed.written.image.tolist() == [at for at, *_ in kept]


def test_test_lines_that_are_filler_or_repeat_a_shard(kit, write):
    rows = kit.rows("cls") + kit.rows("cls", seed=1)
    filled = evaluate(kit.root, write(rows[:-70] + [[1, 2, 3, 4, 5]] * 70))
    assert "images from 1,131 to 1,200" in finding(filled, "placeholders").message
    repeated = evaluate(kit.root, write(rows[:300] * 2 + rows[600:]))
    assert "Lines 301 to 600 repeat" in finding(repeated, "repeated-stretch").message


def test_new_track_id_on_every_row(kit, write):
    rows = [[*row[:2], number, *row[3:]] for number, row in enumerate(kit.rows("track"))]
    assert codes(evaluate(kit.root, write(rows)), "warning") == {"unlinked-tracks"}


@pytest.mark.parametrize("factor", [0, 1 / 500])
def test_shard_of_empty_or_unit_boxes_on_test(box_kit, dataset_root, write, factor):
    rows = box_kit.rows("test")
    rows[-len(rows) // 3 :, 3:] *= factor
    assert (
        "do not all follow the same convention"
        in finding(evaluate(dataset_root, write(rows)), "boxes-misfit").message
    )


def test_a_short_list_that_is_half_done_is_not_called_complete(demo, tmp_path):
    lines = (demo / "submissions/det.txt").read_text().splitlines()
    path = kits.put(tmp_path / "half.txt", (e for e in lines if int(e.split()[0]) <= 30))
    found = evaluate(demo / "ILSVRC", path, task="det")
    assert [each.code for each in found.findings] == ["low-coverage"]
    assert "completeness" not in " ".join(found.to_json()["verified"])


def test_a_file_that_ends_inside_its_last_number_is_truncated(demo, tmp_path):
    path = tmp_path / "truncated.txt"
    path.write_text((demo / "submissions/det.txt").read_text() + "48 1 0.5 100 120 200 2")
    found = evaluate(demo / "ILSVRC", path)
    assert (found.ready, [each.code for each in found.findings]) == (False, ["cut-off"])


def test_a_loc_file_that_ends_inside_its_last_number_is_truncated(demo, tmp_path):
    path = tmp_path / "truncated.txt"
    path.write_text((demo / "submissions/loc.txt").read_text().rpartition(" ")[0] + " 0")
    found = evaluate(demo / "ILSVRC", path)
    assert not found.ready and "cut-off" in [each.code for each in found.findings]


@pytest.mark.parametrize(
    "is_kept",
    [lambda rows: rows[:, 2] > np.quantile(rows[:, 2], 0.9), lambda rows: rows[:, 1] == rows[0, 1]],
    ids=["sparse", "one class"],
)
def test_a_detector_with_few_detections_is_complete(box_kit, dataset_root, write, is_kept):
    rows = box_kit.rows("val")
    evaluation = evaluate(dataset_root, write(rows[is_kept(rows)]), task="det", split="val")
    assert "low-coverage" not in codes(evaluation, "warning")


def test_a_random_subset_is_recognised_and_can_be_scored_alone(box_kit, dataset_root, write):
    rows = box_kit.rows("val")
    is_run = np.random.default_rng(0).random(int(rows[:, 0].max()) + 1) < 0.3
    evaluation = evaluate(dataset_root, write(rows[is_run[rows[:, 0].astype(int)]]))
    assert "may have run on a subset" in finding(evaluation, "low-coverage").message
    assert evaluation.coverage is not None


def test_a_video_in_which_nothing_was_found_is_no_gap(kit, write):
    names = list(kit.gt["vid"])
    missed = names[len(names) // 2].partition("/")[0]
    rows = [row for row in kit.rows("vid") if not names[row[0] - 1].startswith(missed)]
    assert "low-coverage" not in codes(evaluate(kit.root, write(rows)), "warning")
