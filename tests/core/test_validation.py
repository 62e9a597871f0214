import pytest

from ilsvrc_core import InspectorError, evaluate
from tests.support.findings import codes, finding, lines_of


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
def test_valid_file_has_no_finding_and_its_task_is_inferred(kit, write, task):
    evaluation = evaluate(kit.root, write(kit.rows(task)))
    assert (evaluation.task, evaluation.split, evaluation.findings) == (task, "val", [])
    assert not evaluation.provisional


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
@pytest.mark.parametrize(
    "stray",
    ["99999 999 0.5 1 2 3 4", "Epoch 3 done", "1 2 3 4 5 6 7 8 9 10", "500 5 7 0.5 1 2 3 4"],
)
def test_one_stray_line_changes_neither_task_nor_split(kit, write, task, stray):
    evaluation = evaluate(kit.root, write([stray, *kit.rows(task)]))
    assert (evaluation.task, evaluation.split) == (task, "val")


def test_every_fault_of_a_det_file_in_one_pass(kit, write):
    rows = kit.rows("det")
    faults = {
        "field-count": "1 2 0.5 10 10 50",
        "not-a-number": "1 2 0.5 10 ten 50 50",
        "not-finite": "3 13 nan 84 80 495 265",
        "index-range": "301 2 0.5 10 10 50 50",
        "label-range": "1 61 0.5 10 10 50 50",
        "inverted-box": "1 2 0.5 50 10 10 50",
        "negative-coordinate": "1 2 0.5 -4 10 50 50",
        "box-outside-image": "1 2 0.5 10 10 900 50",
        "repeated-row": rows[0],
    }
    evaluation = evaluate(kit.root, write([*rows[:10], "", *faults.values(), *rows[10:]]))
    assert {each.code: each.lines.tolist() for each in evaluation.findings} == {
        code: [line] for line, code in enumerate(faults, 12)
    }
    assert (evaluation.ready, evaluation.provisional) == (False, True)
    assert evaluation.metrics["map"] > 0.5


@pytest.mark.parametrize("value", ["1.2.3", "0x1F", "-", "1e", "#N/A", "١"])  # noqa: RUF001
def test_near_numbers_are_not_numbers(kit, write, value):
    rows = kit.rows("det")
    rows[20][0] = value
    assert lines_of(evaluate(kit.root, write(rows)), "not-a-number") == [21]


@pytest.mark.parametrize("value", ["inf", "-Infinity", "1e999", "NaN"])
def test_values_that_are_not_finite(kit, write, value):
    rows = kit.rows("det")
    rows[20][4] = value
    assert lines_of(evaluate(kit.root, write(rows)), "not-finite") == [21]


def test_huge_finite_values_are_scored_without_noise(kit, write):
    evaluation = evaluate(
        kit.root, write([*kit.rows("det"), "1 1 1e308 -1e308 -1e308 1e308 1e308"])
    )
    assert evaluation.ready
    assert evaluation.analysis.totals["false"] > 0


def test_line_numbers_hold_across_blocks(kit, write):
    rows = kit.rows("det") * 90
    rows[45_000], rows[100] = "1 2 three 4 5 6 7", ""
    evaluation = evaluate(kit.root, write(rows))
    assert lines_of(evaluation, "not-a-number") == [45_001]
    assert evaluation.parsed.origin.lines.read([45_001, 101]) == {
        101: "",
        45_001: "1 2 three 4 5 6 7",
    }


def test_truncated_last_line(kit, write):
    text = write(kit.rows("det")).read_text()
    evaluation = evaluate(kit.root, write(text + "300 4 0.5 10"))
    assert lines_of(evaluation, "cut-off") == [text.count("\n") + 1]


def test_rounded_confidences(kit, write):
    evaluation = evaluate(kit.root, write([[*row[:2], 0.9, *row[3:]] for row in kit.rows("det")]))
    assert evaluation.ready
    assert "all 0.9" in finding(evaluation, "rounded-confidence").message


def test_faults_of_a_cls_file(kit, write):
    rows = kit.rows("cls")
    rows[1], rows[2], rows[3], rows[4] = [1, 2, 3, 4, 5, 6], [7, 7], [401], ["x", 2]
    evaluation = evaluate(kit.root, write(rows))
    assert [
        lines_of(evaluation, code)
        for code in ("too-many-guesses", "repeated-label", "label-range", "not-a-number")
    ] == [[2], [3], [4], [5]]


def test_one_label_with_several_boxes_is_fair(kit, write):
    rows = kit.rows("loc")
    rows[0], rows[1] = [1, 0, 0, 9, 9, 1, 5, 5, 30, 30], [1, 0, 0, 9, 9] * 2
    assert lines_of(evaluate(kit.root, write(rows)), "repeated-label") == [2]


def test_short_file_is_scored_on_what_it_covers(kit, write):
    evaluation = evaluate(
        kit.root, write([[objects[0][0]] for objects in kit.gt["clsloc"].values()][:100])
    )
    assert codes(evaluation) == {"missing-lines"}
    assert finding(evaluation, "missing-lines").count == 500
    assert (evaluation.metrics["top1_error"], evaluation.provisional) == (0, True)


def test_log_line_does_not_put_later_lines_out_of_step(kit, write):
    rows = kit.rows("cls")
    clean = evaluate(kit.root, write(rows)).metrics
    evaluation = evaluate(kit.root, write([*rows[:50], "Loading next batch", *rows[50:]]))
    assert (lines_of(evaluation, "not-a-number"), evaluation.metrics) == ([51], clean)


def test_track_faults(kit, write):
    rows = kit.rows("track")
    other_class = rows[4][1] % 8 + 1
    rows[4][1], rows[7][2] = other_class, -1
    evaluation = evaluate(kit.root, write([*rows, [*rows[0][:3], 0.5, 1, 1, 9, 9]]))
    assert [
        lines_of(evaluation, code) for code in ("track-classes", "track-id", "track-frame-twice")
    ] == [[5], [8], [len(rows) + 1]]


def test_both_vid_formats_score_alike_and_name_their_server(kit, write):
    rows = kit.rows("vid")
    new = evaluate(kit.root, write(rows))
    old = evaluate(kit.root, write([row[:2] + row[3:] for row in rows]))
    assert (old.task, old.ready, old.metrics) == ("vid", True, new.metrics)
    assert "2015 evaluation server" in " ".join(old.notes)
    rows[3][2] = 5
    assert lines_of(evaluate(kit.root, write(rows)), "stray-track-id") == [4]


def test_video_coverage(kit, write):
    evaluation = evaluate(kit.root, write(kit.rows("vid")[:20]))
    assert finding(evaluation, "low-coverage").count == 11
    assert [each["coverage"] for each in evaluation.to_json()["snippets"][:2]] == [0.5, 0]


def test_test_split_is_validated_but_has_no_score(kit, write):
    rows = kit.rows("cls") + kit.rows("cls", seed=1)
    evaluation = evaluate(kit.root, write(rows))
    assert (evaluation.split, evaluation.ready, evaluation.metrics) == ("test", True, {})
    assert "the class order" in evaluation.to_json()["unverified"]
    rows[999] = [0]
    assert lines_of(evaluate(kit.root, write(rows)), "label-range") == [1000]


def test_wrong_split_and_task_say_which_fits(kit, write):
    assert (
        "fit the test split"
        in finding(
            evaluate(kit.root, write(kit.rows("cls") * 2), split="val"), "wrong-split"
        ).message
    )
    assert (
        "(loc)"
        in finding(evaluate(kit.root, write(kit.rows("loc")), task="det"), "wrong-task").message
    )


def test_loc_with_one_box_is_distinguished_from_five_labels(kit, write):
    assert evaluate(kit.root, write([row[:5] for row in kit.rows("loc")])).task == "loc"
    assert (
        evaluate(kit.root, write([[row[0], 1, 2, 3, 4] for row in kit.rows("cls")])).task == "cls"
    )
    assert (
        evaluate(kit.root, write([[row[0], 0, 0, 1, 1] for row in kit.rows("cls")])).task == "loc"
    )


def test_content_that_fits_two_tasks_is_asked_about(kit, write):
    with pytest.raises(InspectorError, match="--task det or --task vid"):
        evaluate(kit.root, write(["250 7 0.5 1 1 9 9"]))
