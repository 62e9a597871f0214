"""Which ground truth, rules and frames a tracker is scored on, against TrackEval."""

import shutil

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.support.errors import AmbiguousError
from tests.support import mot
from tests.support.drawing import put_image
from tests.support.teams import put
from tests.support.trackeval_reference import reference_scores

FRAMES = 120
PARTS = {"gt.txt": (0, FRAMES), "gt_train_half.txt": (0, 61), "gt_val_half.txt": (61, FRAMES)}


def between(rows, start, end):
    rows = rows[(rows[:, 0] > start) & (rows[:, 0] <= end)]
    rows[:, 0] -= start
    return rows


def rewrite(files, change):
    for file in files:
        put(file, mot.text_of(change(np.loadtxt(file, delimiter=","))))


def write_halves(folder, start, end):
    """Return ByteTrack's layout, a run on these frames, and TrackEval's scores on just those."""
    split, run = mot.write_benchmark(folder, frames=FRAMES, change=lambda e: between(e, start, end))
    for name in mot.NAMES:
        gt = np.loadtxt(split / name / "gt/gt.txt", delimiter=",")
        mot.write_sequence(folder / "part" / name, between(gt, start, end), end - start)
        for file, frames in PARTS.items():
            put(split / name / "gt" / file, mot.text_of(between(gt, *frames)))
    return split, run, reference_scores(folder / "part", run)


def assert_ready_with(evaluation, expected):
    assert evaluation.findings == []
    mot.assert_scores(mot.scores_of(evaluation), expected)


@pytest.mark.parametrize("name", PARTS)
def test_the_half_that_a_run_covers_and_fits_is_chosen(tmp_path, name):
    split, run, expected = write_halves(tmp_path, *PARTS[name])
    put_image(split / mot.NAMES[0] / f"img1/{PARTS[name][0] + 2:06d}.jpg")
    for truth, basis in [(None, "evidence"), (name, "stated")]:
        evaluation = evaluate(split.parent, run, truth=truth, split=truth and "train")
        assert_ready_with(evaluation, expected)
        read = {each.what: (each.choice, each.basis) for each in evaluation.interpretation}
        assert read["ground truth"] == (f"train/{name}", basis)
        assert np.flatnonzero(evaluation.dataset.image_files.present).tolist() == [1]


@pytest.mark.parametrize("removed", [["gt.txt"], ["gt.txt", "seqinfo.ini"]])
def test_the_halves_need_no_whole(tmp_path, removed):
    split, run, expected = write_halves(tmp_path, *PARTS["gt_val_half.txt"])
    for file in [file for name in removed for file in split.rglob(name)]:
        file.unlink()
    assert_ready_with(evaluate(split, run), expected)
    sequence = split / mot.NAMES[0]
    for dataset in (sequence, sequence / "gt", sequence / "gt/gt_val_half.txt"):
        assert_ready_with(evaluate(dataset, run), {"COMBINED_SEQ": expected[sequence.name]})


def test_a_run_that_covers_no_ground_truth_is_asked_about(tmp_path):
    split, run, _ = write_halves(tmp_path, 0, 30)
    with pytest.raises(AmbiguousError, match=r"--truth train/gt\.txt or --truth train/gt_train"):
        evaluate(split, run)
    whole = evaluate(split, run, truth="gt.txt")
    assert [each.code for each in whole.findings] == ["low-coverage"]
    mot.assert_scores(mot.scores_of(whole), reference_scores(split, run))


def test_every_command_runs_on_a_half(tmp_path, ilsvrc):
    split, run, _ = write_halves(tmp_path, *PARTS["gt_val_half.txt"])
    _, test_run = mot.write_benchmark(tmp_path / "other", ["MOT17-01-SDP"], "test")
    shutil.copytree(tmp_path / "other/MOT/test", split.parent / "test")
    assert evaluate(split.parent, test_run, like=run).split == "test"
    assert "gt_val_half.txt" in ilsvrc("info", split.parent)[1]
    assert ilsvrc("fix", split.parent, run, "-o", tmp_path / "copy.zip")[0] == 0
    assert ilsvrc("report", split, run, tmp_path / "copy.zip", "-o", tmp_path / "r.html")[0] == 0
    _, whole, _ = write_halves(tmp_path / "whole", *PARTS["gt.txt"])
    assert "Use --truth" in " ".join(ilsvrc("compare", split, run, whole)[1].split())


@pytest.mark.parametrize(("folder", "in_seqinfo"), [("a", "MOT20-01"), ("mot20-01", "a")])
def test_mot20_is_recognised_by_either_name(tmp_path, folder, in_seqinfo):
    files = mot.write_benchmark(tmp_path, [folder], classes=(1, 6))
    info = files[0] / folder / "seqinfo.ini"
    put(info, info.read_text().replace(f"name={folder}", f"name={in_seqinfo}"))
    assert_ready_with(evaluate(*files), reference_scores(*files, "MOT20"))


@pytest.mark.parametrize(
    ("labels", "benchmark"),
    [("car\nperson\n", "MOT15"), ("pedestrian\nperson_on_vehicle", "MOT17")],
)
def test_labels_say_whether_the_classes_are_mot17s(tmp_path, ilsvrc, labels, benchmark):
    files = mot.write_benchmark(tmp_path, ["video"], classes=(1, 2))
    rewrite(files[0].rglob("gt.txt"), lambda rows: np.where(np.arange(9) == 6, 1, rows))
    put(files[0] / "video/gt/labels.txt", labels)
    assert_ready_with(evaluate(*files), reference_scores(*files, benchmark))
    assert ("labels.txt" in ilsvrc("score", *files)[1]) == (benchmark == "MOT15")
    assert_ready_with(evaluate(*files, protocol="mot17"), reference_scores(*files))


def test_class_0_is_scored_under_mot15(tmp_path, ilsvrc):
    files = mot.write_benchmark(tmp_path)
    expected = ilsvrc("failures", *files, "--json")[1]
    rewrite(files[0].rglob("gt.txt"), lambda rows: np.where(np.arange(9) == 7, 0, rows))
    with pytest.raises(InspectorError, match="--protocol mot15"):
        evaluate(*files)
    assert_ready_with(evaluate(*files, protocol="mot15"), reference_scores(*files, "MOT15"))
    answer = ilsvrc("failures", *files, "--protocol", "mot15", "--json")[1]
    assert (answer["counts"], answer["classes"]) == (expected["counts"], expected["classes"])


@pytest.mark.parametrize("first", [0, 1])
def test_the_fit_alone_shows_frames_from_zero(tmp_path, first):
    gt, _ = mot.sequence(0, people=30)
    tracked = gt[(gt[:, 0] > 2) & (gt[:, 0] < 40), :7]
    tracked[:, 2:6] += np.random.default_rng(0).normal(0, 1, (len(tracked), 4))
    split, run = tmp_path / "train", tmp_path / "run"
    mot.write_sequence(split / "s", gt, 40)
    put(run / "s.txt", mot.text_of(tracked))
    expected = reference_scores(split, run)
    tracked[:, 0] += first - 1
    put(run / "s.txt", mot.text_of(tracked))
    evaluation = evaluate(split, run)
    assert [each.code for each in evaluation.findings] == ["frames-from-zero"][first:]
    mot.assert_scores(mot.scores_of(evaluation), expected)


@pytest.mark.parametrize("first", [0, 1])
def test_rows_past_the_ground_truth_of_an_unknown_length_are_false(tmp_path, ilsvrc, first):
    split, run = mot.write_benchmark(tmp_path)
    rewrite(split.rglob("gt.txt"), lambda rows: between(rows, 0, 30))
    expected = reference_scores(split, run)
    for info in split.rglob("seqinfo.ini"):
        info.unlink()
    rewrite(run.iterdir(), lambda rows: rows + (np.arange(10) == 0) * (first - 1))
    evaluation = evaluate(split, run)
    assert [each.code for each in evaluation.findings] == ["frames-from-zero"][first:]
    mot.assert_scores(mot.scores_of(evaluation), expected)
    assert len(evaluation.dataset.images) == 80
    assert ilsvrc("fix", split, run, "-o", tmp_path / "copy.zip")[0] == 0
    _, shorter = mot.write_benchmark(tmp_path / "short", change=lambda rows: between(rows, 0, 35))
    assert "seqinfo.ini" in ilsvrc("compare", split, tmp_path / "copy.zip", shorter)[1]


def test_switches_that_are_asked_for_come_first_with_their_cost(tmp_path, ilsvrc):
    files = mot.write_benchmark(tmp_path)
    printed = ilsvrc("failures", *files, "--outcome", "switch")[1]
    assert printed.index("worst first") < printed.index("Error types")
    table = evaluate(*files).analysis.outcome_table
    event = table.event(int(table.is_event.argmax()))
    assert f"costs {event.frames} frame" in event.summary
