"""MOTChallenge's layouts, scores, findings and commands, against TrackEval."""

import csv
import shutil
import zipfile

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from tests.support import mot
from tests.support.drawing import put_image
from tests.support.teams import put
from tests.support.trackeval_reference import reference_scores

EVERY_CLASS = (1, 1, 7, 1, 6, 1, 2, 1, 3, 1, 8, 12)
FIRST, SECOND = (f"{name}.txt" for name in mot.NAMES)


@pytest.fixture
def files(tmp_path):
    return mot.write_benchmark(tmp_path)


def codes(evaluation):
    return [each.code for each in evaluation.findings]


def edit(path, change):
    lines = path.read_text().splitlines()
    path.write_text("".join(f"{line}\n" for line in change(lines)), "utf-8")


def with_field(line, place, text):
    fields = line.split(",")
    fields[place] = text
    return ",".join(fields)


@pytest.mark.parametrize("benchmark", ["MOT17", "MOT20"])
@pytest.mark.parametrize("seed", range(6))
def test_scores_in_a_crowd_with_ties_and_distractors(tmp_path, benchmark, seed):
    names = [f"{benchmark}-0{number}" for number in range(3)]
    files = mot.write_benchmark(tmp_path, names, seed=seed, people=40, classes=EVERY_CLASS)
    evaluation = evaluate(*files)
    assert (evaluation.ready, evaluation.protocol) == (True, benchmark.lower())
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files, benchmark))


def test_mot15_has_world_coordinates_and_no_classes(files):
    for gt in files[0].rglob("gt.txt"):
        edit(gt, lambda lines: [with_field(e, 7, "7.25") + ",0" for e in lines])
    evaluation = evaluate(*files)
    assert evaluation.protocol == "mot15"
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files, "MOT15"))


def test_another_protocol_can_be_chosen(tmp_path):
    files = mot.write_benchmark(tmp_path, people=20, classes=EVERY_CLASS)
    ours = mot.scores_of(evaluate(*files, protocol="mot20"))
    mot.assert_scores(ours, reference_scores(*files, "MOT20"))
    with pytest.raises(InspectorError, match="mot15, mot17 or mot20"):
        evaluate(*files, protocol="coco")


@pytest.mark.parametrize("emptied", [f"run/{FIRST}", f"MOT/train/{mot.NAMES[0]}/gt/gt.txt"])
def test_an_empty_file_is_scored(files, tmp_path, emptied):
    put(tmp_path / emptied, "")
    evaluation = evaluate(*files)
    assert evaluation.ready
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files))


def test_boxes_that_are_never_linked(tmp_path):
    def unlinked(rows):
        rows[:, 1] = np.arange(len(rows))
        return rows

    files = mot.write_benchmark(tmp_path, change=unlinked)
    evaluation = evaluate(*files)
    assert codes(evaluation) == ["unlinked-tracks"]
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files))


def test_every_layout_gives_the_same_score(files, tmp_path):
    split, run = files
    for name in mot.NAMES:
        put_image(split / name / "img1/00000002.jpg")
    mot.write_benchmark(tmp_path / "other", ["MOT17-01-SDP"], "test")
    shutil.copytree(tmp_path / "other/MOT/test", split.parent / "test")
    expected = reference_scores(split, run)
    archive = shutil.make_archive(tmp_path / "MOT17", "zip", tmp_path, "MOT")
    zipped = shutil.make_archive(tmp_path / "run", "zip", run)
    shutil.copytree(run, tmp_path / "tracker/data")
    arrays = {e.stem: np.loadtxt(e, delimiter=",") for e in run.iterdir()}
    for pair in [(split.parent, tmp_path / "tracker"), (archive, zipped), (split, arrays)]:
        evaluation = evaluate(*pair)
        assert (evaluation.split, evaluation.findings) == ("train", [])
        assert np.flatnonzero(evaluation.dataset.image_files.present).tolist() == [1, 41]
        mot.assert_scores(mot.scores_of(evaluation), expected)

    sequence = split / mot.NAMES[0]
    alone = shutil.copy(sequence / "gt/gt.txt", tmp_path / "other")
    result = shutil.copy(run / FIRST, tmp_path / "result.txt")
    for pair in [(sequence, run), (sequence / "gt/gt.txt", result), (alone, result)]:
        mot.assert_scores(mot.scores_of(evaluate(*pair)), {"COMBINED_SEQ": expected[sequence.name]})


def test_the_names_of_the_files_choose_the_split(tmp_path):
    mot.write_benchmark(tmp_path, ["dancetrack0001"], "train1")
    shutil.rmtree(tmp_path / "run")
    split, run = mot.write_benchmark(tmp_path, ["dancetrack0004"], "val")
    assert evaluate(split.parent, run).split == "val"
    assert codes(evaluate(split.parent, run, split="train")) == ["missing-sequences"]


def test_a_missing_sequence_is_named_and_the_others_are_scored(files):
    expected = reference_scores(*files)[mot.NAMES[0]]
    (files[1] / SECOND).unlink()
    evaluation = evaluate(*files)
    assert [(e.code, e.files) for e in evaluation.findings] == [("missing-sequences", [SECOND])]
    assert evaluation.provisional
    mot.assert_scores(mot.scores_of(evaluation), {"COMBINED_SEQ": expected})


def on_line_3(change):
    return lambda lines: [*lines[:2], change(lines[2]), *lines[3:]]


FORMS = {
    "header": (1, lambda lines: ["frame,id,x,y,w,h,conf,a,b,c", *lines]),
    "byte-order-mark": (1, lambda lines: ["\ufeff" + lines[0], *lines[1:]]),
    "blank-line": (3, on_line_3(lambda line: "\n" + line)),
    "comment": (3, on_line_3(lambda line: "# next\n" + line)),
    "not-commas": (3, on_line_3(lambda line: line.replace(",", " "))),
    "no-confidence": (1, lambda lines: [",".join(e.split(",")[:6]) for e in lines]),
    "ragged-rows": (None, on_line_3(lambda line: line[:-3])),
    "unused-fields": (3, on_line_3(lambda line: with_field(line, 7, "4.5"))),
}
BAD_ROWS = {
    "field-count": lambda line: "1,2,3",
    "not-a-number": lambda line: with_field(line, 3, "oops"),
    "not-finite": lambda line: with_field(line, 3, "nan"),
    "frame-range": lambda line: with_field(line, 0, "41"),
    "track-id": lambda line: with_field(line, 1, "-90000"),
    "tracker-class": lambda line: with_field(line, 7, "2"),
}


@pytest.mark.parametrize("code", FORMS)
def test_a_form_that_stops_trackeval_is_named_and_fixed(files, tmp_path, copy_of, code):
    expected, (line, change) = reference_scores(*files), FORMS[code]
    edit(files[1] / SECOND, change)
    with pytest.raises(Exception):  # noqa: B017 (TrackEval raises all kinds)
        reference_scores(*files)
    evaluation = evaluate(*files)
    (finding,) = evaluation.findings
    assert (finding.code, finding.files[0], evaluation.provisional) == (code, SECOND, False)
    assert line in (None, finding.lines[0])
    mot.assert_scores(mot.scores_of(evaluation), expected)
    assert copy_of(evaluation).ready
    shutil.unpack_archive(tmp_path / "copy.zip", tmp_path / "fixed")
    assert reference_scores(files[0], tmp_path / "fixed") == expected


@pytest.mark.parametrize("code", [*BAD_ROWS, "track-frame-twice"])
def test_a_row_that_stops_trackeval_is_named_and_left_out(files, code):
    expected = reference_scores(*files)
    edit(files[1] / SECOND, lambda e: [*e[:2], BAD_ROWS.get(code, str)(e[1]), *e[2:]])
    with pytest.raises(Exception):  # noqa: B017
        reference_scores(*files)
    evaluation = evaluate(*files)
    (finding,) = evaluation.findings
    assert (finding.code, finding.places()) == (code, f"{SECOND}, line 3")
    assert evaluation.provisional
    mot.assert_scores(mot.scores_of(evaluation), expected)


@pytest.mark.parametrize("separator", [" ", "\t", ", ", ";"])
def test_what_trackeval_accepts_is_ready(files, separator):
    edit(files[1] / FIRST, lambda e: [line.replace(",", separator) + "\r" for line in e])
    evaluation = evaluate(*files)
    assert evaluation.findings == []
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files))


@pytest.mark.parametrize(
    ("place", "text", "fault"),
    [(7, "14", "class"), (0, "41", "after the last"), (2, "x", "text"), (1, "-1", "track id")],
)
def test_unusable_ground_truth_is_named_with_its_line(files, ilsvrc, place, text, fault):
    gt = files[0] / mot.NAMES[1] / "gt/gt.txt"
    edit(gt, on_line_3(lambda line: with_field(line, place, text)))
    status, printed = ilsvrc("score", *files)
    assert status == 2 and f"line 3 of {gt}" in printed and fault in printed


def from_zero(rows):
    rows[:, 0] -= 1
    return rows


def as_corners(rows):
    rows[:, 4:6] += rows[:, 2:4]
    return rows


CONVENTIONS = [
    (from_zero, {"frames-from-zero"}),
    (as_corners, {"corners-as-sizes"}),
    (lambda rows: from_zero(as_corners(rows)), {"frames-from-zero", "corners-as-sizes"}),
]


@pytest.mark.parametrize(("change", "found"), CONVENTIONS)
def test_a_convention_is_found_and_converted(files, tmp_path, copy_of, change, found):
    evaluation = evaluate(*mot.write_benchmark(tmp_path / "odd", change=change))
    assert (set(codes(evaluation)), evaluation.converted) == (found, True)
    mot.assert_scores(mot.scores_of(evaluation), reference_scores(*files))
    bases = {each.what: each.basis for each in evaluation.interpretation}
    assert bases["frame numbering"] == bases["box format"] == "evidence"
    copy = copy_of(evaluation)
    assert (copy.findings, copy.metrics) == ([], evaluation.metrics)


@pytest.mark.parametrize(("change", "found"), [(None, set()), *CONVENTIONS])
def test_a_test_split_is_checked_without_a_score(tmp_path, change, found):
    evaluation = evaluate(*mot.write_benchmark(tmp_path, split="test", change=change))
    assert (set(codes(evaluation)), evaluation.metrics) == (found, {})


def test_a_false_assumption_is_refuted(files):
    assert "assumption-refuted" in codes(evaluate(*files, assume="frames-from-zero"))


def test_another_video_scores_at_chance(files, tmp_path):
    _, other = mot.write_benchmark(tmp_path / "other", seed=9, people=30)
    assert codes(evaluate(files[0], other)) == ["chance-score"]


@pytest.mark.parametrize(("name", "inside"), [("MOT20-04", ""), ("dancetrack0003", "tracker/")])
def test_fix_writes_the_zip_that_the_server_takes(tmp_path, ilsvrc, name, inside):
    split, run = mot.write_benchmark(tmp_path, [name], "test")
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, "run")
    assert codes(evaluate(split, nested)) == ["sequence-folder"]
    assert ilsvrc("score", split, run)[0] == 2
    assert ilsvrc("fix", split, nested, "-o", tmp_path / "upload.zip")[0] == 0
    with zipfile.ZipFile(tmp_path / "upload.zip") as archive:
        assert archive.namelist() == [f"{inside}{name}.txt"]
        lines = archive.read(f"{inside}{name}.txt").decode().splitlines()
    assert sorted(lines) == sorted((run / f"{name}.txt").read_text().splitlines())


def test_failures_counts_what_trackeval_counts_at_any_threshold(tmp_path, ilsvrc):
    files = mot.write_benchmark(tmp_path, people=30, classes=EVERY_CLASS)
    _, answer = ilsvrc("failures", *files, "--min-confidence", 0.3, "--json")
    for path in files[1].iterdir():
        edit(path, lambda lines: [e for e in lines if float(e.split(",")[6]) >= 0.3])
    theirs = reference_scores(*files)["COMBINED_SEQ"]
    keys = {"false": "false_positives", "missed": "misses", "switch": "switches"}
    keys["fragmentation"] = "fragmentations"
    assert {e: answer["counts"][e] for e in keys} == {e: theirs[key] for e, key in keys.items()}
    assert len(answer["events"]) == theirs["switches"] + theirs["fragmentations"]


def test_switches_are_listed_worst_first_with_both_ids(tmp_path, ilsvrc):
    ids = {1: 7, 2: 7, 3: 7, 4: 7, 7: 8, 8: 8, 9: 8, 10: 9}
    gt = [[frame, 3, 10, 10, 40, 90, 1, 1, 1] for frame in range(1, 11)]
    rows = [[frame, track, 10, 10, 40, 90, 1] for frame, track in ids.items()]
    rows += [[frame, 50, 300, 10, 40, 90, 1] for frame in (5, 6)]
    files = put(tmp_path / "s/gt.txt", mot.text_of(gt)), put(tmp_path / "r.txt", mot.text_of(rows))
    _, answer = ilsvrc("failures", *files, "--json")
    assert [list(each.values()) for each in answer["events"]] == [
        ["switch", "s", 7, 3, 7, 8, 4, 3],
        ["fragmentation", "s", 7, 3, 7, 8, 4, 2],
        ["switch", "s", 10, 3, 8, 9, 9, 1],
    ]
    ilsvrc("failures", *files, "--outcome", "switch", "--csv", tmp_path / "switches.csv")
    records = csv.DictReader((tmp_path / "switches.csv").read_text().splitlines())
    listed = [(e["image"], e["track_before"], e["track"], e["line"]) for e in records]
    assert listed == [("s/000007", "7", "8", "5"), ("s/000010", "8", "9", "8")]


def test_copies_of_one_video_are_not_more_evidence(tmp_path, ilsvrc):
    def compared(names):
        folder = tmp_path / names[-1]
        split, run = mot.write_benchmark(folder, names)
        _, worse = mot.write_benchmark(folder / "worse", names, change=lambda rows: rows[::2])
        run.rename(folder / "worse/best")
        shutil.rmtree(folder / "worse/MOT")
        answer = ilsvrc("compare", split, worse.parent, "--json")[1]
        assert [each["rank"] for each in answer["entries"]] == [1, 2]
        return answer["differences"][0]["real"], answer["entries"][0]["interval"]

    real, (low, high) = compared([f"MOT20-0{number}" for number in range(9)])
    assert real and 0 < low < high < 1
    copies = [f"MOT17-0{n}-{e}" for n in range(3) for e in ("DPM", "FRCNN", "SDP")]
    assert compared(copies) == (False, [None, None])


def test_every_command_runs(files, tmp_path, ilsvrc):
    only = put(tmp_path / "only.txt", mot.NAMES[1])
    _, answer = ilsvrc("score", *files, "--only", only, "--json")
    expected = reference_scores(*files)[mot.NAMES[1]]["hota"]
    assert answer["metrics"]["hota"] == pytest.approx(expected, abs=1e-9)
    for command in (["check"], ["score", "--extra", "--all"], ["failures"], ["threshold"]):
        assert ilsvrc(command[0], *files, *command[1:])[0] == 0
    assert ilsvrc("info", files[0])[0] == 0
    assert ilsvrc("failures", *files, "--pictures", tmp_path / "images", "--limit", 2)[0] == 0
    assert ilsvrc("report", *files, files[1], "-o", tmp_path / "report.html")[0] == 0
    assert "Identity switch" in (tmp_path / "report.html").read_text("utf-8")


def test_a_run_that_lacks_a_sequence_is_not_ranked(files, tmp_path, ilsvrc):
    part = shutil.copytree(files[1], tmp_path / "part")
    (part / FIRST).unlink()
    _, answer = ilsvrc("compare", *files, part, "--json")
    assert [each["rank"] for each in answer["entries"]] == [1, None]


def test_training_predictions_show_how_test_predictions_were_written(tmp_path):
    def late_start(rows):
        return from_zero(rows[rows[:, 0] > 2])

    _, run = mot.write_benchmark(tmp_path, change=from_zero)
    like = run.rename(tmp_path / "like")
    split, run = mot.write_benchmark(tmp_path, ["MOT17-01-SDP"], "test", change=late_start)
    assert codes(evaluate(split.parent, run)) == []
    assert codes(evaluate(split.parent, run, like=like)) == ["frames-from-zero"]


def test_identities_among_thousands_of_tracks(tmp_path):
    frames = range(1, 4401)
    gt = mot.text_of([frame, (frame + 1) // 2, 10, 10, 40, 90, 1, 1, 1] for frame in frames)
    rows = [[frame, frame // 2, 10, 10, 40, 90, 1] for frame in frames]
    assert evaluate(put(tmp_path / "gt.txt", gt), rows).metrics["idf1"] == 0.5
