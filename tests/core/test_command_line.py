import csv
import os
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.demo import CASES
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


def test_help_names_every_task(ilsvrc):
    _, printed = ilsvrc("score", "--help")
    assert ", ".join(dict.fromkeys(task.name for task in BENCHMARKS)) in " ".join(printed.split())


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
    assert {row["cause"] for row in rows} == {"poor-box"}
    assert [row["confidence"] for row in rows] == sorted(
        (row["confidence"] for row in rows), reverse=True
    )
    assert "one of" in ilsvrc("failures", *arguments, "--where", "size=enormous")[1]


class DemoResults(NamedTuple):
    """The recorded results of the demo's runs. The conformance tests verify the scoring rules."""

    key: str
    good: float
    weak: float
    extra: dict
    error_types: dict


def box_error_types(*counts):
    names = "poor-box", "wrong-class", "class-and-box", "duplicate", "background", "plainly-missed"
    return dict(zip(names, counts, strict=True))


# The error types whose titles are not their keys written as words.
ERROR_TYPE_TITLES = {
    "not-guessed": "Not predicted",
    "found-late": "Ranked lower",
    "wrong-label": "Classification",
    "wrong-class": "Classification",
    "poor-box": "Localization",
    "poor-mask": "Localization",
    "poor-track": "Localization",
    "poor-duration": "Wrong duration",
    "class-and-box": "Both",
    "class-and-mask": "Both",
    "plainly-missed": "Missed",
}

DEMO_RESULTS = {
    "cls": DemoResults(
        "top5_error",
        0.0833,
        0.2,
        {"hierarchical_error": 0.2},
        {
            "ranked-second": 7,
            "ranked-fourth": 3,
            "not-guessed": 5,
            "near-confusion": 8,
            "far-confusion": 7,
        },
    ),
    "loc": DemoResults(
        "loc_top5_error",
        0.2241,
        0.3448,
        {"hierarchical_error": 0.2},
        {"wrong-label": 5, "poor-box": 8, "found-late": 8},
    ),
    "det": DemoResults(
        "map", 0.7177, 0.5126, {"coco_ap": 0.6065}, box_error_types(11, 11, 13, 11, 21, 21)
    ),
    "vid": DemoResults(
        "map", 0.7758, 0.5106, {"coco_ap": 0.6506}, box_error_types(35, 24, 34, 26, 59, 53)
    ),
    "track": DemoResults(
        "map",
        0.8056,
        0.5926,
        {"mota": 0.8385},
        {"fragmented": 1, "missed": 1, "identity-switch": 3},
    ),
    "coco-box": DemoResults(
        "coco_ap",
        0.7359,
        0.5404,
        {"images": 24},
        {
            "poor-box": 2,
            "wrong-class": 7,
            "class-and-box": 2,
            "duplicate": 4,
            "background": 9,
            "plainly-missed": 5,
        },
    ),
    "coco-mask": DemoResults(
        "coco_ap",
        0.6664,
        0.4781,
        {"images": 24},
        {
            "poor-mask": 2,
            "wrong-class": 8,
            "class-and-mask": 1,
            "duplicate": 4,
            "background": 9,
            "plainly-missed": 4,
        },
    ),
    "relation": DemoResults(
        "map",
        0.6057,
        0.2499,
        {"zero_shot_precision_1": 1},
        {
            "wrong-subject-or-object": 2,
            "reversed-pair": 5,
            "poor-track": 3,
            "poor-duration": 2,
            "duplicate": 2,
            "missed": 5,
        },
    ),
    "parsing": DemoResults(
        "score",
        0.8304,
        0.7513,
        {"mean_iou_present": 0.7252},
        {"boundary": 141_493, "interior": 172_978},
    ),
}


@pytest.mark.parametrize("task", [task.name for task in BENCHMARKS])
def test_every_command_runs_for_every_task(demo, ilsvrc, tmp_path, task):
    case = next(each for each in CASES if each.name == task)
    root, good, weak = (demo / name for name in (case.dataset_root, *case.prediction_paths))
    expected = DEMO_RESULTS[task]

    def run(*arguments):
        status, answer = ilsvrc(*arguments)
        assert status == 0, answer
        return answer

    # The demo is drawn by Pillow, whose versions may differ in a few pixels.
    scored = run("score", root, good, "--extra", "--json")
    score = scored["metrics"][expected.key]
    assert score == pytest.approx(expected.good, abs=1e-3)
    assert {key: scored["extra"][key] for key in expected.extra} == pytest.approx(
        expected.extra, abs=1e-3
    )
    as_percent = task in ("cls", "loc")
    printed = run("score", root, good, "--extra", "--all")
    assert (
        format(score, ".3%" if as_percent else ".6f") in printed,
        "not official" in printed,
    ) == (True, True)

    table = list(
        csv.reader(run("score", root, good, "--format", "csv").split("\n\n")[0].splitlines())
    )
    assert [
        (int(id_), name, float(score) if score else None) for id_, name, score, *_ in table[1:]
    ] == [(each["id"], each["name"], each["score"]) for each in scored["classes"]]
    assert f"| {table[1][0]} | {table[1][1]} |" in run("score", root, good, "--format", "markdown")

    error_types = run("failures", root, good, "--json")["causes"]
    counts = {each["cause"]: each["count"] for each in error_types if each["count"]}
    assert counts == pytest.approx(expected.error_types, rel=0.01)
    printed = run("failures", root, good, "--all")
    assert "Error types by class" in printed
    for error_type, count in counts.items():
        title = ERROR_TYPE_TITLES.get(error_type, error_type.replace("-", " ").capitalize())
        assert re.search(rf"^{title} +{count:,} ", printed, re.MULTILINE)

    compared = run("compare", root, good, weak, "--json")
    (change,) = compared["differences"]
    assert [each["rank"] for each in compared["entries"]] == [1, 2]
    assert change["difference"] == pytest.approx(expected.weak - expected.good, abs=2e-3)
    assert change["low"] <= change["difference"] <= change["high"]
    assert change["message"] in " ".join(run("compare", root, good, weak).split())

    run("report", root, good, weak, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    headline = re.search(r'<div class="headline">\s*<b>([\d.]+)', page)[1]
    assert float(headline) / (100 if as_percent else 1) == pytest.approx(score, abs=5e-4)
    assert change["message"] in page

    assert "Ready to upload" in run("fix", root, good, "-o", tmp_path / f"copy{good.suffix}")
    assert (
        run("check", root, tmp_path / f"copy{good.suffix}", "--json")["classes"]
        == run("score", root, good, "--json")["classes"]
    )
