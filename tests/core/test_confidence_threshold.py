"""Under a confidence threshold, counts, selections and scenes describe the same objects."""

import csv
from collections import Counter

import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.metrics.scoring import MISSED
from tests.support import kits

BOX = 10, 10, 109, 109


def kept_rows(rows, task, threshold, kit):
    if task != "track":
        return [row for row in rows if row[-5] >= threshold]
    video_of = [name.partition("/")[0] for name in kit.gt["vid"]]
    confidences = {}
    for index, _, track, confidence, *_ in rows:
        confidences.setdefault((video_of[index - 1], track), []).append(confidence)
    means = {track: sum(each) / len(each) for track, each in confidences.items()}
    return [row for row in rows if means[video_of[row[0] - 1], row[2]] >= threshold]


@pytest.mark.parametrize("task", ["det", "vid", "track"])
def test_a_threshold_counts_like_a_file_without_the_rows_below_it(kit, write, ilsvrc, task):
    rows = kit.rows(task, 0.6)
    arguments = "failures", "--task", task, "--json", kit.root
    _, whole = ilsvrc(*arguments, write(rows))
    _, filtered = ilsvrc(*arguments, write(rows), "--min-confidence", 0.5)
    _, shortened = ilsvrc(*arguments, write(kept_rows(rows, task, 0.5, kit)))
    for key in ("counts", "causes", "confused", "slices", "selected"):
        assert filtered[key] == shortened[key], key
    assert filtered["counts"]["missed"] > whole["counts"]["missed"]
    assert filtered["metrics"] == whole["metrics"]
    assert (filtered["min_confidence"], whole["min_confidence"]) == (0.5, None)


@pytest.mark.parametrize("task", ["det", "vid", "track"])
def test_a_threshold_above_every_prediction_misses_everything(kit, write, ilsvrc, task):
    arguments = "failures", kit.root, write(kit.rows(task)), "--json"
    whole, filtered = ilsvrc(*arguments)[1]["counts"], ilsvrc(*arguments, "--min-confidence", 2)[1]
    assert (
        filtered["selected"] == filtered["counts"]["missed"] == whole["correct"] + whole["missed"]
    )


@pytest.mark.parametrize("task", ["det", "vid"])
def test_each_item_is_a_mark_of_the_scene_under_the_same_threshold(kit, write, task):
    evaluation = evaluate(kit.root, write(kit.rows(task, 0.6)))
    outcome_table = evaluation.analysis.above(0.5).outcome_table
    drawn = {
        (image, mark.mark_id, mark.box, mark.tone)
        for image in range(len(evaluation.dataset.images))
        for mark in evaluation.result.scene(image, 0.5).marks
        if not mark.is_gt or mark.outcome == "Missed"
    }
    assert drawn == {
        (
            outcome_table.image[item],
            outcome_table.mark_id[item],
            outcome_table.box(item),
            outcome_table.tone(item),
        )
        for item in range(len(outcome_table))
    }


def test_a_track_is_filtered_whole_in_the_outcome_table_the_scene_and_the_timeline(tmp_path, write):
    gt = {f"clip_1/{frame:06d}": [(1, *BOX, 0)] for frame in range(4)}
    rows = [(n + 1, 1, 7, confidence, *BOX) for n, confidence in enumerate((0.9, 0.9, 0.1, 0.1))]
    result = evaluate(kits.write_task(tmp_path / "kit", "vid", gt, 1), write(rows)).result
    for threshold, missed, outcomes, reason in (
        (0.4, 0, {"Found": 4, "True positive": 4}, "The whole track is found"),
        (0.6, 1, {"Missed": 4}, "The whole track is missed"),
    ):
        marks = [mark for frame in range(4) for mark in result.scene(frame, threshold).marks]
        assert len(result.above(threshold).outcome_table.select(query(outcome=MISSED))) == missed
        assert Counter(mark.outcome for mark in marks) == outcomes
        assert reason in marks[0].reason
        assert result.timeline(0, threshold).errors.tolist() == [missed] * 4


def test_export_lists_the_box_whose_match_is_below_the_threshold(tmp_path, write, ilsvrc):
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": [(1, *BOX)]}, 1)
    path, table = write([(1, 1, 0.3, 11, 11, 110, 110)]), tmp_path / "missed.csv"
    _, printed = ilsvrc("failures", root, path, "--min-confidence", 0.5, "--csv", table)
    (row,) = csv.DictReader(table.read_text().splitlines())
    assert (row["outcome"], row["xmin"]) == ("missed", "10")
    assert "\nmAP 1.000\n" in printed
    assert "\n1 missed at confidence threshold 0.5." in printed


@pytest.mark.parametrize(
    ("task", "threshold", "message"),
    [("cls", 0.5, "no confidence"), ("det", "nan", "finite number")],
)
def test_a_threshold_that_means_nothing_is_refused(kit, write, ilsvrc, task, threshold, message):
    status, printed = ilsvrc(
        "failures", kit.root, write(kit.rows(task)), "--min-confidence", threshold
    )
    assert (status, message in printed) == (2, True)
