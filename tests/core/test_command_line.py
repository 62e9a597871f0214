import csv
import os
import subprocess
import sys

import pytest

from ilsvrc_core.cli.arguments import TASK_NAMES
from ilsvrc_core.tasks import TASKS
from tests.support.kits import put, wnid


def test_json_follows_the_contract(kit, write, ilsvrc):
    rows = kit.rows("det") + [[1, 2, n / 1000, 50, 10, 10, 50] for n in range(120)]
    status, answer = ilsvrc("score", kit.root, write(rows), "--json")
    assert (status, answer["task"], answer["split"], answer["ready"], answer["provisional"]) == (
        0,
        "det",
        "val",
        True,
        False,
    )
    (found,) = answer["findings"]
    assert (found["code"], found["severity"], found["count"], len(found["lines"])) == (
        "inverted-box",
        "warning",
        120,
        100,
    )
    assert list(answer["metrics"]) == ["map", "median_ap"]
    assert [each["id"] for each in answer["classes"]] == list(range(1, 61))


@pytest.mark.parametrize("command", ["check", "score"])
def test_exit_statuses(kit, write, ilsvrc, command, tmp_path):
    assert ilsvrc(command, kit.root, write(kit.rows("cls")))[0] == 0
    assert ilsvrc(command, kit.root, write(kit.rows("cls")[1:]))[0] == 1
    assert ilsvrc(command, kit.root, write(""))[0] == 1
    assert ilsvrc(command, kit.root, write(kit.rows("cls") * 2))[0] == (
        2 if command == "score" else 0
    )
    status, answer = ilsvrc(command, kit.root, tmp_path / "absent.txt", "--json")
    assert (status, "absent.txt does not exist" in answer["error"]) == (2, True)


def test_provisional_score_is_marked(kit, write, ilsvrc):
    _, printed = ilsvrc("score", kit.root, write([*kit.rows("det"), "1 1 nan 1 1 2 2"]))
    assert "provisional" in next(line for line in printed.splitlines() if line.startswith("mAP"))


def test_names_are_printed_as_text(tmp_path, write, ilsvrc):
    put(tmp_path / "kit/wnids.txt", [wnid(1)])
    put(tmp_path / "kit/words.txt", [f"{wnid(1)}\t[/bold]\x1b[2J"])
    put(tmp_path / "kit/val/val_annotations.txt", [f"val_0.JPEG\t{wnid(1)}"])
    assert "[/bold]?[2J" in ilsvrc("score", tmp_path / "kit", write([f"val_0.JPEG {wnid(1)}"]))[1]


def test_script_without_a_main_guard_works_and_never_imports_qt(demo, write):
    script = f"""
import sys, ilsvrc_core
from ilsvrc_core.cli.main import main
print("started")
ilsvrc_core.evaluate({str(demo / "ILSVRC")!r}, {str(demo / "submissions/cls.txt")!r}).analysis
main(["score", {str(demo / "ILSVRC")!r}, {str(demo / "submissions/det.txt")!r}])
assert "PySide6" not in sys.modules
"""
    path = write(script, "script.py")
    environment = {**os.environ, "ILSVRC_INSPECTOR_CACHE": str(path.parent / "cold")}
    done = subprocess.run(
        [sys.executable, path], capture_output=True, text=True, check=True, env=environment
    )
    assert done.stdout.count("started") == 1


def test_option_names_every_task():
    assert tuple(task.name for task in TASKS) == TASK_NAMES


def test_fix_keeps_order_and_precision(kit, write, ilsvrc, tmp_path):
    rows = [
        [row[0], row[1], 1 / (3 + place), *row[3:6], row[6] + 1e-12]
        for place, row in enumerate(reversed(kit.rows("det")))
    ]
    status, _ = ilsvrc(
        "fix",
        kit.root,
        write([",".join(map(str, row)) for row in rows]),
        "-o",
        tmp_path / "out.txt",
    )
    written = [
        list(map(float, line.split())) for line in (tmp_path / "out.txt").read_text().splitlines()
    ]
    assert (status, written) == (0, rows)


def test_fix_never_drops_a_row_unasked(kit, write, ilsvrc, tmp_path):
    rows, out = kit.rows("det"), tmp_path / "out.txt"
    path = write([*rows, "3 13 nan 84 80 495 265"])
    status, printed = ilsvrc("fix", kit.root, path, "-o", out)
    assert (status, "--drop-bad-rows" in printed, out.exists()) == (1, True, False)
    status, printed = ilsvrc("fix", kit.root, path, "-o", out, "--drop-bad-rows")
    assert (status, "Dropped: 1 line" in printed, len(out.read_text().splitlines())) == (
        0,
        True,
        len(rows),
    )


def test_dropping_a_cls_line_keeps_the_rest_in_step(kit, write, ilsvrc, tmp_path):
    rows = kit.rows("cls")
    rows[5], rows[6] = ["nan"], [999, 7]
    assert (
        ilsvrc("fix", kit.root, write(rows), "-o", tmp_path / "out.txt", "--drop-bad-rows")[0] == 0
    )
    assert (tmp_path / "out.txt").read_text().splitlines()[5:8] == [
        "1",
        "7",
        " ".join(map(str, rows[7])),
    ]


def test_outputs_replace_nothing_unasked_and_never_an_input(kit, write, ilsvrc):
    path, old = write(kit.rows("cls")), write("precious", "old.txt")
    assert (ilsvrc("fix", kit.root, path, "-o", old)[0], old.read_text()) == (2, "precious")
    assert ilsvrc("fix", kit.root, path, "-o", path, "--force")[0] == 2
    assert ilsvrc("fix", kit.root, path, "-o", kit.root / "copy.txt")[0] == 2
    assert (ilsvrc("fix", kit.root, path, "-o", old, "--force")[0], old.read_text()) == (
        0,
        path.read_text(),
    )


@pytest.mark.parametrize(
    ("task", "there", "back"), [("loc", "kaggle", "ilsvrc"), ("vid", "vid2015", "vid2016")]
)
def test_conversions_go_both_ways(kit, write, ilsvrc, tmp_path, task, there, back):
    rows = kit.rows(task)
    assert ilsvrc("fix", kit.root, write(rows), "-o", tmp_path / "there", "--to", there)[0] == 0
    assert (
        ilsvrc("fix", kit.root, tmp_path / "there", "-o", tmp_path / "back", "--to", back)[0] == 0
    )
    first = (tmp_path / "there").read_text().splitlines()[0]
    assert first == "ImageId,PredictionString" if task == "loc" else len(first.split()) == 7
    assert [
        list(map(float, line.split())) for line in (tmp_path / "back").read_text().splitlines()
    ] == rows


def test_failures_exports_exactly_the_selection(demo, ilsvrc, tmp_path):
    arguments = (
        demo / "ILSVRC",
        demo / "submissions/det.txt",
        "--cause",
        "poor-box",
        "--sort",
        "confidence",
    )
    _, answer = ilsvrc(
        "failures", *arguments, "--csv", tmp_path / "a.csv", "--pictures", tmp_path / "p", "--json"
    )
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert len(rows) == len(list((tmp_path / "p").iterdir())) == answer["causes"][0]["count"] > 0
    assert {row["cause"] for row in rows} == {"Poor box"}
    assert [row["confidence"] for row in rows] == sorted(
        (row["confidence"] for row in rows), reverse=True
    )
    assert "one of" in ilsvrc("failures", *arguments, "--where", "size=enormous")[1]


@pytest.mark.parametrize("task", TASK_NAMES)
def test_every_command_runs_for_every_task(demo, ilsvrc, tmp_path, task):
    root, suffix = (
        (demo / "ADEChallengeData2016", "zip") if task == "parsing" else (demo / "ILSVRC", "txt")
    )
    good, weak = (demo / f"submissions/{task}{variant}.{suffix}" for variant in ("", "-baseline"))
    for expected, arguments in {
        "not official": ("score", root, good, "--extra", "--all"),
        "| Id | Class |": ("score", root, good, "--format", "markdown"),
        "Causes by class": ("failures", root, good, "--all"),
        "95% interval": ("compare", root, good, weak),
        "Wrote": ("report", root, good, weak, "-o", tmp_path / "report.html"),
        "Ready to upload": ("fix", root, good, "-o", tmp_path / f"copy.{suffix}"),
    }.items():
        status, printed = ilsvrc(*arguments)
        assert (status, expected in printed) == (0, True), printed
