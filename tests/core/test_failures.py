import numpy as np
import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.analysis.score_tables import score_tables
from ilsvrc_core.demo import CASES
from tests.support import kits


def error_types(evaluation):
    return {each["cause"]: each for each in evaluation.analysis.to_json()["causes"]}


def cell(place, height=99):
    return 200 * place, 0, 200 * place + 99, height


def test_each_false_positive_has_one_error_type(tmp_path, write):
    gt = {"image_1": [(1, *cell(place)) for place in range(5)] + [(2, *cell(5))]}
    rows = [
        (1, 1, 0.9, *cell(0)),
        (1, 1, 0.8, *cell(0, 90)),
        (1, 1, 0.7, *cell(1, 42)),
        (1, 2, 0.6, *cell(2)),
        (1, 2, 0.5, *cell(3, 30)),
        (1, 1, 0.95, *cell(9)),
    ]
    evaluation = evaluate(kits.write_task(tmp_path / "kit", "det", gt, 2), write(rows))
    found = error_types(evaluation)
    assert {key: (each["count"], each.get("explains")) for key, each in found.items()} == {
        "duplicate": (1, 0),
        "poor-box": (1, 1),
        "wrong-class": (1, 1),
        "class-and-box": (1, 0),
        "background": (1, 0),
        "inverted-box": (0, 0),
        "plainly-missed": (3, None),
    }
    assert found["background"]["class_gains"] == pytest.approx([0.1, 0])
    reasons = [mark.reason for mark in evaluation.result.scene(0).marks]
    assert "IoU 0.43 with the nearest thing bb1; a match needs 0.50. Line 3." in reasons

    rows[2] = (1, 1, 0.7, *cell(1))
    fixed = evaluate(tmp_path / "kit", write(rows)).metrics["map"]
    assert found["poor-box"]["gain"] == pytest.approx(fixed - evaluation.metrics["map"])


def test_track_error_types(tmp_path, write):
    gt = {
        f"clip_1/{frame:06d}": [(1, *cell(track), track) for track in range(5)]
        for frame in range(12)
    }
    rows = []
    for frame in range(12):
        rows += [(frame + 1, 1, frame // 4, 0.5, *cell(0))]
        rows += [(frame + 1, 1, 7, 0.5, *cell(1 if frame < 5 else 2 if frame < 9 else 9))]
        rows += [(frame + 1, 1, 8, 0.5, *cell(3, 99 if frame < 3 else 9))]
    found = error_types(evaluate(kits.write_task(tmp_path / "kit", "vid", gt, 1), write(rows)))
    assert {key: (each["count"], each.get("explains")) for key, each in found.items()} == {
        "fragmented": (3, 1),
        "switched": (1, 2),
        "drifted": (1, 1),
        "spurious": (0, 0),
        "inverted-box": (0, 0),
        "missed": (1, None),
        "identity-switch": (2, None),
        "fragmentation": (0, None),
    }


def test_loc_error_types(tmp_path, write):
    root = kits.write_task(
        tmp_path / "kit", "clsloc", {f"image_{n}": [(1, *cell(0))] for n in range(4)}, 2
    )
    found = error_types(
        evaluate(
            root, write([(1, *cell(0)), (2, *cell(0)), (1, *cell(1)), (1, *cell(2))]), task="loc"
        )
    )
    assert {key: (each["count"], each["gain"]) for key, each in found.items()} == {
        "wrong-label": (1, 0.25),
        "poor-box": (2, 0.5),
        "inverted-box": (0, 0),
        "found-late": (0, 0),
    }


@pytest.mark.parametrize("box", [(99, 0, 0, 99), (0, 99, 99, 0), (99, 99, 0, 0), (50.5, 0, 50, 99)])
def test_inverted_detection_has_its_own_error_type_and_no_size(tmp_path, write, box):
    root = kits.write_task(tmp_path / "kit", "det", {"image_1": [(1, *cell(0))]}, 1)
    evaluation = evaluate(root, write([(1, 1, 0.9, *box), (1, 1, 0.8, *cell(0))]))
    assert {
        key: each["gain"] for key, each in error_types(evaluation).items() if each["count"]
    } == {"inverted-box": 0.5}
    assert [each["false"] for each in evaluation.analysis.to_json()["slices"]["size"]] == [0, 0, 0]
    outcomes = [mark.outcome for mark in evaluation.result.scene(0).marks]
    assert outcomes == ["Found", "Inverted box", "True positive"]


def test_track_of_inverted_boxes_is_not_spurious(tmp_path, write):
    gt = {f"clip_1/{frame:06d}": [(1, *cell(0), 0)] for frame in range(4)}
    boxes = cell(0), (99, 0, 0, 99), cell(1)
    rows = [(n + 1, 1, track, 0.5, *box) for n in range(4) for track, box in enumerate(boxes)]
    found = error_types(evaluate(kits.write_task(tmp_path / "kit", "vid", gt, 1), write(rows)))
    assert (found["inverted-box"]["count"], found["spurious"]["count"]) == (1, 1)


def test_inverted_loc_box_is_not_a_localization_error(tmp_path, write):
    inverted = 99, 0, 0, 99
    rows = [
        (1, *inverted),
        (2, *cell(0), 1, *inverted),
        (1, *inverted, 1, *cell(1)),
        (2, *inverted),
        (1, *inverted, 1, *cell(0)),
    ]
    gt = {f"image_{n}": [(1, *cell(0))] for n in range(len(rows))}
    root = kits.write_task(tmp_path / "kit", "clsloc", gt, 2)
    evaluation = evaluate(root, write(rows), task="loc", as_written=True)
    assert {key: each["count"] for key, each in error_types(evaluation).items()} == {
        "inverted-box": 2,
        "poor-box": 1,
        "wrong-label": 1,
        "found-late": 1,
    }
    predicted_marks = evaluation.result.scene(2).marks[1:]
    assert [mark.outcome for mark in predicted_marks] == ["Inverted box", "Localization error"]


def test_parsing_boundary_against_interior(tmp_path, ilsvrc):
    gt = np.repeat(np.uint8([[1] * 20 + [2] * 20]), 10, axis=0)
    predicted = gt.copy()
    predicted[:, 18:20], predicted[0, :3] = 2, 7
    root = kits.write_parsing_kit(tmp_path / "kit", {"a": gt})
    evaluation = evaluate(root, kits.write_masks(tmp_path / "masks", {"a": predicted}))
    assert {key: each["count"] for key, each in error_types(evaluation).items()} == {
        "boundary": 20,
        "interior": 3,
    }
    assert evaluation.analysis.pair_table.rows == [
        ("stuff 1", "stuff 2", 20, 0.1),
        ("stuff 1", "stuff 7", 3, 0.015),
    ]
    # The command counts them while it first reads the masks, and Python in a second pass.
    _, document = ilsvrc("failures", root, tmp_path / "masks", "--json")
    assert [each["count"] for each in document["causes"]] == [20, 3]


@pytest.fixture(
    params=[case for case in CASES if case.name != "faulty"], ids=lambda case: case.name
)
def scored(request, demo):
    return evaluate(demo / request.param.dataset_root, demo / request.param.prediction_paths[0])


@pytest.mark.parametrize("narrowed", ["", "class", "error type", "slice"])
def test_every_count_opens_exactly_what_it_counts(scored, narrowed):
    analysis, outcome_table = scored.analysis, scored.analysis.outcome_table
    selection = {
        "": query(),
        "class": query(label=int(outcome_table.outcome_counts.sum(axis=1).argmax())),
        "error type": analysis.error_types[0].examples,
        "slice": query(crowd=[1, 2, 3]) if "crowd" in outcome_table.facets else query(),
    }[narrowed]
    analysis = analysis.within(selection)
    tables = [
        *score_tables(scored.result, outcome_table, selection.scope),
        analysis.error_type_table,
        analysis.class_table,
        analysis.pair_table,
        *analysis.slice_tables,
    ]
    checked = 0
    for table in tables:
        assert len(set(table.keys)) == len(table.columns), table.title
        for (row, column), value in np.ndenumerate(np.array(table.rows, object)):
            if table.columns[column].is_count and value is not None:
                examples = table.link(row, table.keys[column])
                assert outcome_table.amount(outcome_table.select(examples)) == value, table.title
                checked += value > 0
    assert checked > 10
    for (gt, predicted), count in np.ndenumerate(analysis.confusion):
        assert (
            outcome_table.amount(
                outcome_table.select(selection & query(true=gt, predicted=predicted))
            )
            == count
        )


def test_every_item_is_a_mark_of_its_scene(scored):
    outcome_table = scored.analysis.outcome_table
    for item in outcome_table.select(scored.result.failures):
        marks = {
            mark.mark_id: mark for mark in scored.result.scene(outcome_table.image[item]).marks
        }
        assert outcome_table.box(item) in (None, marks[outcome_table.mark_id[item]].box)


def test_overlay_names_the_error_type_that_was_counted(kit, write):
    evaluation = evaluate(kit.root, write(kit.rows("det", 0.5)))
    outcome_table = evaluation.analysis.outcome_table
    for item in outcome_table.select(query(outcome=1)):
        (mark,) = [
            each
            for each in evaluation.result.scene(outcome_table.image[item]).marks
            if each.mark_id == item
        ]
        assert mark.outcome == outcome_table.facets["cause"].value(item)


def test_video_is_sliced_by_occlusion_and_motion(kit, write):
    slices = evaluate(kit.root, write(kit.rows("vid", 1))).analysis.to_json()["slices"]
    assert [each["correct"] for each in slices["occlusion"]] == [372, 372]
    assert sum(each["correct"] for each in slices["motion"]) == 744


def test_eleven_point_and_plain_precision(tmp_path, write):
    root = kits.write_task(
        tmp_path / "kit", "det", {"image_1": [(1, *cell(0)), (1, 300, 0, 309, 9)]}, 1
    )
    evaluation = evaluate(root, write([(1, 1, 0.9, *cell(0)), (1, 1, 0.8, 300, 0, 309, 3)]))
    metric_values = {
        each.key: each.value
        for extra in evaluation.unofficial_metrics
        for each in extra.metric_values
    }
    assert (
        evaluation.metrics["map"],
        metric_values["plain_map"],
        metric_values["map_11_point"],
    ) == (
        1,
        0.5,
        pytest.approx(6 / 11),
    )
