"""The decisions about how a file was read, in Python, JSON, the terminal and the report."""

import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.demo import CASES
from tests.support.findings import decided
from tests.support.projects import blank_images


@pytest.fixture
def from_zero(kit):
    return [[label - 1 for label in row] for row in kit.rows("cls")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_result_lists_its_decisions(demo, ilsvrc, case):
    _, answer = ilsvrc("check", demo / case.dataset_root, demo / case.prediction_paths[0], "--json")
    decisions = answer["interpretation"]
    assert [each["what"] for each in decisions[:2]] == ["task", "split"]
    assert len({each["what"] for each in decisions}) == len(decisions) > 3
    for each in decisions:
        assert list(each) == ["what", "choice", "basis", "option"]
        assert each["choice"] and each["option"].startswith("--")
        assert each["basis"] in ("format", "stated", "evidence", "assumed")
    assert {"verified", "unverified"} <= set(answer)


def test_the_basis_follows_who_decided(kit, write, from_zero):
    val, test = write(from_zero, "val.txt"), write(from_zero * 2, "test.txt")

    def numbering(file, **options):
        return decided(evaluate(kit.root, file, **options))["class numbering"]

    assert numbering(val) == ("class ids from 0", "evidence")
    assert numbering(val, as_written=True) == ("the dataset's class ids", "stated")
    assert numbering(test, assume="ids-from-zero") == ("class ids from 0", "stated")
    assert numbering(test, like=val) == ("class ids from 0", "stated")


def test_nothing_is_evidence_without_a_test(kit, write):
    val, test = write(kit.rows("cls"), "val.txt"), write(kit.rows("cls") * 2, "test.txt")
    bases = [
        decided(evaluate(kit.root, file, **options))["image matching"][1]
        for file, options in ((val, {}), (test, {}), (test, {"like": val}))
    ]
    assert bases == ["evidence", "assumed", "stated"]


def test_options_are_stated(tmp_path, write):
    paths = [f"{name}/{name}{number}.jpg" for name in ("cat", "dog") for number in range(9)]
    root = blank_images(
        tmp_path / "set", [f"{e}/{path}" for e in ("val", "test") for path in paths]
    )
    table = write(["file,pred,note", *(f"val/{path},{path[:3]},x" for path in paths)], "a.csv")
    topics = "task", "split", "ground truth", "columns"
    inferred = decided(evaluate(root, table))
    assert [inferred[each][1] for each in topics] == ["format", "evidence", "evidence", "assumed"]
    assert inferred["columns"][0] == "file and pred; ignored: note"
    assert inferred["class numbering"] == ("the file's own names", "format")
    stated = decided(evaluate(root, table, task="cls", truth="val", columns="label=pred"))
    assert {stated[each][1] for each in topics} == {"stated"}


def test_terminal_prints_only_what_was_inferred_or_assumed(kit, write, ilsvrc, from_zero):
    _, printed = ilsvrc("check", kit.root, write(from_zero), "--split", "val")
    assert "Class numbering  class ids from 0  (evidence; --assume)" in printed
    assert not any(word in printed for word in ("Verified", "--split", "--task"))


def test_report_lists_the_decisions_as_plain_text(tmp_path, write, ilsvrc):
    paths = [f"{name}/{name}{number}.jpg" for name in ("cat", "dog") for number in range(3)]
    table = write(["file,pred,<i>note", *(f"{path},{path[:3]},x" for path in paths)], "a.csv")
    ilsvrc("report", blank_images(tmp_path / "set", paths), table, "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "How this was read" in html and "ignored: &lt;i&gt;note" in html
    assert "Verified" not in html
