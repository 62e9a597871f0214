"""Well-formed files that score near zero: diagnosis, and repair."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ilsvrc_core import InspectorError, evaluate, open_devkit
from ilsvrc_core.formats.output import RepairOption
from ilsvrc_core.workflows.repair import plan_repair
from tests.support import kits
from tests.support.findings import codes, finding

LABELS = {
    "sorted-wnid": lambda label, order: order.index(label),
    "sorted-wnid-from-one": lambda label, order: order.index(label) + 1,
    "ids-from-zero": lambda label, order: label - 1,
    "ids-sorted-as-text": lambda label, order: sorted(order, key=str).index(label),
}
SCALES = {"unit-coordinates": 1, "input-coordinates": 224}
SHAPES = {
    "width-height": lambda a, b, c, d: [a, b, c - a, d - b],
    "centre-size": lambda a, b, c, d: [(a + c) / 2, (b + d) / 2, c - a, d - b],
}


def with_mistakes(kit, task, rows, mistakes):
    word = {"cls": "clsloc", "loc": "clsloc", "det": "det"}.get(task, "vid")
    order, names = sorted(range(1, kit.CLASSES[word] + 1), key=kits.wnid), list(kit.gt[word])

    def label(value):
        return next((LABELS[each](value, order) for each in mistakes if each in LABELS), value)

    def box(corners, index):
        for scale in SCALES.keys() & mistakes:
            corners = (
                np.array(corners) * SCALES[scale] / np.tile(kit.sizes[names[index % len(names)]], 2)
            ).tolist()
        for shape in SHAPES.keys() & mistakes:
            corners = SHAPES[shape](*corners)
        return [corners[side] for side in ((1, 0, 3, 2) if "y-before-x" in mistakes else range(4))]

    if task == "cls":
        return [list(map(label, row)) for row in rows]
    if task == "loc":
        return [
            [f for at in range(0, 25, 5) for f in (label(row[at]), *box(row[at + 1 : at + 5], i))]
            for i, row in enumerate(rows)
        ]
    changed_rows = []
    for index, value, *track, confidence, a, b, c, d in rows:
        corners = box([a, b, c, d], index - 1)
        numbers = (
            [*corners, confidence] if "confidence-column" in mistakes else [confidence, *corners]
        )
        changed_rows.append(
            [index - ("index-from-zero" in mistakes), label(value), *track, *numbers]
        )
    return changed_rows


def named(evaluation):
    return {each.code for each in evaluation.conventions}


@pytest.fixture(scope="module")
def dataset_root(kit):
    return open_devkit(kit.root)


@st.composite
def mistaken_files(draw):
    task = draw(st.sampled_from(["cls", "loc", "det", "det", "vid", "track"]))
    # With fewer than ten classes, sorting ids as text is the same as counting from 0.
    aspects = [list(LABELS)[: 3 if task in ("vid", "track") else 4]]
    aspects += [list(SCALES), list(SHAPES), ["y-before-x"]] * (task != "cls")
    aspects += [["confidence-column"], ["index-from-zero"]] * (task not in ("cls", "loc"))
    mistakes = {draw(st.sampled_from([None, None, *options])) for options in aspects} - {None}
    return task, mistakes, draw(st.sampled_from([0.2, 0.9])), draw(st.integers(0, 99))


@given(mistaken_files())
@settings(max_examples=120)
def test_repair_restores_the_score(kit, dataset_root, write, tmp_path, case):
    task, mistakes, skill, seed = case
    rows = kit.rows(task, skill, seed)
    clean = evaluate(dataset_root, write(rows))
    assert (clean.ready, named(clean)) == (True, set())
    mistaken = evaluate(
        dataset_root, write(with_mistakes(kit, task, rows, mistakes), "mistaken.txt")
    )
    assert (mistaken.task, named(mistaken), mistaken.ready) == (
        task,
        mistakes,
        not mistakes,
    )
    copy = plan_repair(mistaken).save(tmp_path / "copy.txt", force=True)
    assert copy.ready
    assert copy.metrics == pytest.approx(clean.metrics, abs=1e-9)


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
@pytest.mark.parametrize("seed", range(4))
def test_merely_bad_model_gets_no_diagnosis(kit, dataset_root, write, task, seed):
    evaluation = evaluate(dataset_root, write(kit.rows(task, 0.01 * (seed % 2), seed)), task=task)
    assert (evaluation.ready, named(evaluation)) == (True, set())


def test_the_finding_gives_the_score_as_written_and_converted(kit, dataset_root, write):
    evaluation = evaluate(
        dataset_root, write(with_mistakes(kit, "cls", kit.rows("cls"), {"sorted-wnid-from-one"}))
    )
    assert evaluation.as_written["top1_error"] > 0.98
    written, converted = (
        1 - evaluation.as_written["top1_error"],
        1 - evaluate(dataset_root, write(kit.rows("cls"))).metrics["top1_error"],
    )
    assert (
        f"is {written:.1%} as written, and {converted:.1%} after conversion."
        in evaluation.findings[0].message
    )


@pytest.mark.parametrize(
    "order",
    [(1, 0, 2, 3, 4, 5, 6), (0, 2, 1, 3, 4, 5, 6), (0, 3, 4, 5, 6, 1, 2), (0, 3, 4, 5, 6, 2, 1)],
)
def test_class_in_another_column(kit, dataset_root, write, order):
    rows = kit.rows("det")
    mistaken = evaluate(
        dataset_root,
        write([[row[place] for place in order] for row in rows], "moved.txt"),
        task="det",
    )
    assert "label-column" in codes(mistaken)
    assert plan_repair(mistaken).result.metrics == evaluate(dataset_root, write(rows)).metrics


def test_rescaling_without_sizes_says_what_is_needed(kit, write, tmp_path):
    root = kits.write_task(
        tmp_path / "kit", "det", kit.gt["det"], 60, sizes=dict.fromkeys(kit.sizes, (0, 0))
    )
    mistaken = evaluate(
        root, write(with_mistakes(kit, "det", kit.rows("det"), {"unit-coordinates"}))
    )
    assert "needs the sizes" in finding(mistaken, "unit-coordinates").message
    with pytest.raises(InspectorError, match="needs the sizes"):
        plan_repair(mistaken).save(tmp_path / "copy.txt")


def test_frames_numbered_per_video(kit, dataset_root, write):
    rows, names = kit.rows("vid"), list(kit.gt["vid"])
    restarting = [[int(names[row[0] - 1][-6:]) + 1, *row[1:]] for row in rows]
    in_order = evaluate(dataset_root, write(restarting, "restarting.txt"))
    assert codes(in_order) == {"frames-per-snippet"}
    assert plan_repair(in_order).result.metrics == evaluate(dataset_root, write(rows)).metrics
    shuffled = evaluate(dataset_root, write(sorted(restarting, key=lambda row: row[3])))
    assert "export the predictions again" in finding(shuffled, "frames-per-snippet").message


def test_one_frame_late_is_a_warning(kit, dataset_root, write):
    last = len(kit.gt["vid"])
    evaluation = evaluate(
        dataset_root, write([[row[0] + 1, *row[1:]] for row in kit.rows("vid") if row[0] < last])
    )
    assert evaluation.ready
    assert "previous frame" in finding(evaluation, "frames-shifted").message


def test_lost_line_is_located(kit, dataset_root, write):
    rows = kit.rows("cls")
    evaluation = evaluate(dataset_root, write(rows[:249] + rows[250:]))
    assert codes(evaluation) == {"missing-lines", "lines-shifted"}
    assert abs(finding(evaluation, "lines-shifted").lines[0] - 250) <= 3
    assert (
        "accuracy drops to"
        in plan_repair(evaluation, options=[RepairOption.FILL_MISSING]).obstacle.reason
    )


def test_lines_out_of_order_are_located(kit, dataset_root, write):
    rows = kit.rows("cls")
    evaluation = evaluate(dataset_root, write(rows[:400] + rows[:399:-1]))
    assert abs(finding(evaluation, "accuracy-collapse").lines[0] - 401) <= 3


def test_blacklisted_images_still_need_lines(kit, dataset_root, write, tmp_path):
    rows = kit.rows("loc")
    evaluation = evaluate(
        dataset_root,
        write([row for i, row in enumerate(rows, 1) if i not in kit.BLACKLISTED], "short.txt"),
    )
    assert "still need lines" in finding(evaluation, "blacklist-skipped").message
    copy = plan_repair(evaluation, options=[RepairOption.FILL_MISSING]).save(tmp_path / "copy.txt")
    assert copy.ready
    assert (
        copy.metrics["loc_top5_error"]
        == evaluate(dataset_root, write(rows)).metrics["loc_top5_error"]
    )


def test_lines_in_class_folder_order(kit, dataset_root, write):
    rows = with_mistakes(kit, "cls", kit.rows("cls"), {"sorted-wnid"})
    folders = [kits.wnid(objects[0][0]) for objects in kit.gt["clsloc"].values()]
    evaluation = evaluate(
        dataset_root,
        write([rows[place] for place in np.argsort(folders, kind="stable")], "by-folder.txt"),
    )
    assert named(evaluation) == {"class-folder-order", "sorted-wnid"}
    assert (
        plan_repair(evaluation).result.metrics
        == evaluate(dataset_root, write(kit.rows("cls"))).metrics
    )


def test_det_ids_in_a_video_file(demo, write):
    ids = {
        word: [
            line.split()[0]
            for line in (demo / f"ILSVRC/devkit/data/map_{word}.txt").read_text().splitlines()
        ]
        for word in ("det", "vid")
    }
    rows = [line.split() for line in (demo / "submissions/vid.txt").read_text().splitlines()]
    with_det_ids = [
        [row[0], ids["det"].index(ids["vid"][int(row[1]) - 1]) + 1, *row[2:]] for row in rows
    ]
    assert named(evaluate(demo / "ILSVRC", write(with_det_ids))) == {"det-ids"}


def twice_as_long(kit, task):
    second = kit.rows(task, seed=1)
    return kit.rows(task) + (
        [[row[0] + 300, *row[1:]] for row in second] if task == "det" else second
    )


@pytest.mark.parametrize(
    "mistake",
    [
        None,
        "width-height",
        "centre-size",
        "unit-coordinates",
        "confidence-column",
        "sorted-wnid",
        "ids-from-zero",
    ],
)
def test_det_without_labels(kit, dataset_root, write, mistake):
    evaluation = evaluate(
        dataset_root, write(with_mistakes(kit, "det", twice_as_long(kit, "det"), {mistake}))
    )
    assert (evaluation.split, named(evaluation)) == ("test", {mistake} - {None})


def test_like_carries_over_what_no_test_file_could_show(kit, dataset_root, write, tmp_path):
    mistakes, rows = {"sorted-wnid-from-one", "y-before-x"}, twice_as_long(kit, "loc")
    val = write(with_mistakes(kit, "loc", kit.rows("loc"), mistakes), "val.txt")
    evaluation = evaluate(dataset_root, write(with_mistakes(kit, "loc", rows, mistakes)), like=val)
    assert codes(evaluation) == mistakes
    plan_repair(evaluation).save(tmp_path / "copy.txt")
    assert np.array_equal(np.loadtxt(tmp_path / "copy.txt"), rows)
