"""A copy that is called ready must be right, above all where no ground truth can check it."""

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.findings import codes, compared, lines_of

EVERY_OPTION = list(RepairOption)


@pytest.fixture
def cls_rows(kit):
    return kit.rows("cls") + kit.rows("cls", seed=1)


def test_log_line_that_starts_with_a_number(kit, write, cls_rows, tmp_path):
    evaluation = evaluate(kit.root, write([*cls_rows[:10], "12 images done", *cls_rows[10:]]))
    plan_repair(evaluation, options=EVERY_OPTION).save(tmp_path / "copy.txt")
    assert np.loadtxt(tmp_path / "copy.txt").tolist() == cls_rows


@pytest.mark.parametrize(
    "damage",
    [
        lambda rows: rows[:10] + rows[11:],
        lambda rows: [[0, 1, 2, 3, 4], *rows],
        lambda rows: [*rows[:9], "", *rows[9:-1]],
    ],
)
def test_test_file_of_the_wrong_length_is_neither_filled_nor_trimmed(kit, write, cls_rows, damage):
    repair = plan_repair(evaluate(kit.root, write(damage(cls_rows))), options=EVERY_OPTION)
    assert "not clear where lines are missing or extra" in repair.obstacle.reason


def test_shuffled_pandas_rows_are_not_repaired(kit, write, cls_rows):
    lines = [",".join(map(str, [place, *row])) for place, row in enumerate(cls_rows)]
    with pytest.raises(InspectorError, match="out of sequence"):
        evaluate(kit.root, write([",0,1,2,3,4", *reversed(lines)]))
    lines = [",".join(map(str, [place, *row])) for place, row in enumerate(kit.rows("loc"))]
    header = ",".join(["", *map(str, range(25))])
    evaluation = evaluate(kit.root, write([header, *reversed(lines)]))
    assert "order of the images is unclear" in plan_repair(evaluation).obstacle.reason


@pytest.mark.parametrize(("header", "label_count"), [(["id label"], 1), ([], 4), ([], 5)])
def test_numbered_images_in_any_order(kit, write, header, label_count):
    rows = [row[:label_count] for row in kit.rows("cls")]
    numbered = evaluate(
        kit.root,
        write([*header, *reversed([[n, *row] for n, row in enumerate(rows, 1)])], "numbered.txt"),
    )
    assert (numbered.task, numbered.metrics) == ("cls", evaluate(kit.root, write(rows)).metrics)
    assert "index-column" in codes(numbered)


def test_header_that_names_widths_is_believed(kit, write):
    rows = kit.rows("det")
    sized = [[*row[:5], row[5] - row[3], row[6] - row[4]] for row in rows]
    evaluation = evaluate(kit.root, write(["image class score x y w h", *sized]), split="test")
    assert np.column_stack(plan_repair(evaluation).draft.rows.boxes).tolist() == [
        row[3:] for row in rows
    ]


def test_one_track_with_frames_from_zero_keeps_its_frame_column(kit, write):
    rows = [[row[0] - 1, *row[1:]] for row in kit.rows("track", 1) if row[2] == 1]
    evaluation = evaluate(kit.root, write(rows))
    assert (evaluation.task, "index-from-zero" in codes(evaluation)) == ("track", True)


def test_fillers_and_random_corners_are_not_taken_for_sizes(kit, write):
    rows = kit.rows("loc") * 2
    assert evaluate(kit.root, write([[*row[:21], 0, 0, -1, -1] for row in rows])).ready
    corners = np.random.default_rng(0).integers(0, 500, (len(rows), 4)).tolist()
    random = write([[row[0], *box] for row, box in zip(rows, corners, strict=True)])
    evaluation = evaluate(kit.root, random, task="loc")
    assert ("ruined-boxes" in codes(evaluation), evaluation.conventions) == (True, ())


def test_one_stray_zero_does_not_shift_a_test_file(kit, write):
    rows = [[index, 1 + index % 60, 1 / index, 10, 10, 90, 90] for index in range(1, 600)]
    assert codes(evaluate(kit.root, write([*rows, [0, *rows[0][1:]]]))) == {"index-range"}


def test_nothing_is_verified_by_a_file_that_is_mostly_wrong(kit, write, cls_rows):
    hopeless = write(kit.rows("cls", 0), "val.txt")
    assert "conventions" in evaluate(kit.root, hopeless).to_json()["unverified"][0]
    with pytest.raises(InspectorError, match="Too few of its predictions are correct"):
        evaluate(kit.root, write(cls_rows), like=hopeless)


def test_placeholders_alone_are_no_repair(kit, write):
    repair = plan_repair(evaluate(kit.root, write(["nan"] * 600)), options=EVERY_OPTION)
    assert "nothing to write" in repair.obstacle.reason


def test_tracks_become_detections_whatever_their_ids(kit, write, tmp_path):
    rows = [[*row[:2], 0, *row[3:]] for row in kit.rows("vid")]
    copy = plan_repair(evaluate(kit.root, write(rows, "tracks.txt")), "vid2016").save(
        tmp_path / "copy"
    )
    assert copy.metrics == evaluate(kit.root, write(kit.rows("vid"))).metrics


def test_frames_are_shifted_only_on_request(kit, write):
    late = [[row[0] + 1, *row[1:]] for row in kit.rows("vid")[:-2]]
    evaluation = evaluate(kit.root, write(late))
    assert plan_repair(evaluation).draft.rows.image[0] == 1
    assert plan_repair(evaluation, options=[RepairOption.CONVERT_WARNINGS]).draft.rows.image[0] == 0


def test_last_line_that_alone_is_short_was_truncated(kit, write):
    text = write(kit.rows("cls")).read_text()
    assert lines_of(evaluate(kit.root, write(text[: text.rindex(" ")])), "cut-off") == [600]


def test_run_that_skips_images_is_not_ranked(kit, write):
    few = write([[objects[0][0]] for objects in kit.gt["clsloc"].values()][:5], "few.txt")
    comparison = compared([evaluate(kit.root, each) for each in (write(kit.rows("cls")), few)])
    assert (comparison.ranks, comparison.difference(0, 1).overall.is_real) == ([1, None], False)


def test_notes_data_and_folders_are_never_written_over(kit, write, ilsvrc, tmp_path):
    path, sizes = write(kit.rows("det")), write("image_1,5,5\n", "data/image_sizes.txt")
    notes = write("{}", "notes.json")
    assert ilsvrc("report", kit.root, path, "--notes", notes, "-o", notes, "--force")[0] == 2
    for output in (sizes, sizes.parent, tmp_path / "text.zip"):
        assert (
            ilsvrc("fix", kit.root, path, "--data", sizes.parent, "-o", output, "--force")[0] == 2
        )
    assert (notes.read_text(), sizes.read_text()) == ("{}", "image_1,5,5\n")


def test_ids_from_zero_in_an_unknown_order_are_not_repaired(kit, write, cls_rows):
    evaluation = evaluate(kit.root, write([[label - 1 for label in row] for row in cls_rows]))
    assert (
        "their order could not be determined"
        in plan_repair(evaluation, options=EVERY_OPTION).obstacle.reason
    )


def test_labels_worst_first_are_a_warning_that_can_be_converted(kit, write):
    rows = kit.rows("cls")
    evaluation = evaluate(kit.root, write([row[::-1] for row in rows], "reversed.txt"))
    assert (evaluation.ready, codes(evaluation, "warning")) == (True, {"worst-first"})
    assert (
        plan_repair(evaluation, options=EVERY_OPTION).result.metrics
        == evaluate(kit.root, write(rows)).metrics
    )
