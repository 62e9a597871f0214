"""A task is one module and one line: every command works for one that the product never met."""

import numpy as np
from PIL import Image

from tests.support.tagging import DOT_COLOUR


def test_it_is_inferred_from_content_and_scored(demo, tags, ilsvrc):
    status, answer = ilsvrc("score", demo / "ILSVRC", tags, "--json")
    assert (status, answer["task"], answer["metrics"]) == (0, "tags", {"precision": 0.75})
    assert "Precision" in ilsvrc("score", demo / "ILSVRC", tags, "--task", "tags")[1]


def test_other_tasks_keep_their_files(demo, tags, ilsvrc):
    _, answer = ilsvrc("check", demo / "ILSVRC", demo / "submissions/det.txt", "--json")
    assert (answer["task"], answer["ready"]) == ("det", True)


def test_its_own_finding_is_reported_and_repaired(demo, tags, write, ilsvrc, tmp_path):
    damaged = write(tags.read_text() + "1 has 999\n")
    status, answer = ilsvrc("check", demo / "ILSVRC", damaged, "--json")
    assert (status, [(e["code"], e["lines"]) for e in answer["findings"]]) == (
        1,
        [("stray-tag", [41])],
    )
    copy = tmp_path / "copy.txt"
    assert ilsvrc("fix", demo / "ILSVRC", damaged, "-o", copy, "--drop-bad-rows")[0] == 0
    assert copy.read_text() == tags.read_text()


def test_its_failures_are_counted_and_drawn(demo, tags, ilsvrc, tmp_path):
    folder = tmp_path / "images"
    _, answer = ilsvrc("failures", demo / "ILSVRC", tags, "--json", "--pictures", folder)
    assert answer["counts"] == {"right": 30, "wrong": 10}
    assert [(e["cause"], e["count"], e["gain"]) for e in answer["causes"]] == [("absent", 10, 0.25)]
    pixels = np.array(Image.open(min(folder.iterdir())).convert("RGB"), int)
    assert np.abs(pixels[120, 120] - DOT_COLOUR[:3]).max() < 20


def test_it_is_compared_and_reported(demo, tags, write, ilsvrc, tmp_path):
    better = write(tags.read_text().splitlines()[:30], "better.txt")
    _, answer = ilsvrc("compare", demo / "ILSVRC", tags, better, "--json")
    assert [run["rank"] for run in answer["entries"]] == [2, 1]
    report = tmp_path / "report.html"
    assert ilsvrc("report", demo / "ILSVRC", tags, better, "-o", report)[0] == 0
    assert "The image has no object of this class." in report.read_text()
