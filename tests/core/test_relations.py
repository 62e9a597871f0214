import copy
import gzip
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.formats.output import RepairOption
from tests.support.coco import save_json
from tests.support.drawing import put_image
from tests.support.findings import codes, lines_of
from tests.support.relations import generate, plain_scores, respelled, with_boxes

FIRST, SECOND = "ILSVRC2015_train_00000001", "ILSVRC2015_train_00000002"


@pytest.fixture
def world(tmp_path):
    return generate(tmp_path / "kit", videos=6)


@pytest.fixture
def run(world, tmp_path):
    def run(results, **options):
        path = save_json(
            tmp_path / "predictions.json", {"version": "VERSION 1.0", "results": results}
        )
        return evaluate(tmp_path / "kit", path, **options)

    return run


@given(
    seed=st.integers(0, 10**6), noise=st.sampled_from([0, 4, 14]), copies=st.sampled_from([1, 6])
)
def test_metrics_are_those_of_a_plain_implementation(tmp_path_factory, seed, noise, copies):
    root = tmp_path_factory.mktemp("relations")
    gt, results = generate(root, seed, noise=noise)
    results = {name: rows * copies for name, rows in results.items() if name != SECOND}
    results[FIRST][0] = results[FIRST][0] | {"triplet": ["cat", "nap", "mat"]}
    results[FIRST][1] = results[FIRST][1] | {"sub_traj": results[FIRST][1]["sub_traj"] * 2}
    wanted, by_video = plain_scores(gt, results)
    found = evaluate(
        root, save_json(root / "predictions.json", {"results": results}), as_written=True
    )
    assert found.metrics == pytest.approx(wanted, abs=1e-12)
    scored = {e["name"]: e["score"] for e in found.to_json()["snippets"] if e["score"] is not None}
    assert scored == pytest.approx(by_video, abs=1e-12)
    assert evaluate(root, {"results": results}, as_written=True).metrics == found.metrics


def moved(begin, end):
    return lambda row: {"duration": [row["duration"][0] + begin, row["duration"][1] + end]}


@pytest.mark.parametrize(
    ("names", "change"),
    [
        (["inclusive-ends"], moved(0, -1)),
        (
            ["tracks-exchanged"],
            lambda r: r | {"sub_traj": r["obj_traj"], "obj_traj": r["sub_traj"]},
        ),
        (["frames-from-one"], moved(1, 1)),
        (["inclusive-ends", "frames-from-one"], moved(1, 0)),
        (["width-height"], with_boxes(lambda x, y, u, v: [x, y, u - x, v - y])),
        (["unit-coordinates"], with_boxes(lambda x, y, u, v: [x / 640, y / 480, u / 640, v / 480])),
        (
            ["width-height", "unit-coordinates"],
            with_boxes(lambda x, y, u, v: [x / 640, y / 480, (u - x) / 640, (v - y) / 480]),
        ),
    ],
)
def test_a_convention_is_named_and_undone(world, run, copy_of, names, change):
    valid = run(world[1])
    assert (valid.ready, valid.conventions) == (True, ())
    converted = run(respelled(world[1], change))
    assert ([each.code for each in converted.conventions], converted.ready) == (
        names,
        False,
    )
    assert converted.metrics == pytest.approx(valid.metrics)
    copy = copy_of(converted)
    assert copy.ready
    written = json.loads(copy.path.read_text())["results"]
    assert plain_scores(world[0], written)[0] == pytest.approx(valid.metrics)


@pytest.mark.parametrize("scale", [0.5, 0.6, 0.7])
def test_scaled_boxes_are_not_taken_for_another_layout(world, run, scale):
    found = run(respelled(world[1], with_boxes(lambda *box: [scale * each for each in box])))
    assert found.conventions == ()
    assert not any("vIoU" in each for each in found.to_json()["verified"])


def test_each_fault_names_its_video_and_position(world, run, copy_of):
    results = copy.deepcopy(world[1]) | {"elsewhere": world[1][FIRST][:1]}
    rows = results[FIRST]
    rows[0]["triplet"][1] = "juggle"
    rows[1] |= moved(100, 100)(rows[1])
    rows[2]["obj_traj"].pop()
    rows[3]["sub_traj"][1][2] = float("nan")
    del rows[4]["score"]
    rows[5]["sub_traj"][0].pop()
    del results[SECOND]
    found = run(results)
    assert {each.code: list(each.files) for each in found.findings} == {
        "unknown-name": [f"{FIRST}, record 1"],
        "duration-range": [f"{FIRST}, record 2"],
        "track-length": [f"{FIRST}, record 3"],
        "not-finite": [f"{FIRST}, record 4"],
        "bad-record": [f"{FIRST}, record 5", f"{FIRST}, record 6"],
        "unknown-video": ["elsewhere, record 1"],
        "low-coverage": [SECOND],
    }
    assert found.provisional
    (line,) = lines_of(found, "unknown-name")
    assert "juggle" in found.origin.lines.read([line])[line]
    assert copy_of(found, None, [RepairOption.DROP_BAD_ROWS]).ready


def test_a_file_is_read_however_it_is_laid_out(world, run, write, tmp_path):
    results = {
        name: [e | {"extra": {"a": []}} for e in rows * 9] for name, rows in world[1].items()
    }
    wanted = run(results).metrics
    text = json.dumps(
        {"external_data": {"used": False}, "results": {"empty": []} | results, "version": "1"},
        indent=2,
    )
    assert len(text) > 2**20
    assert (
        evaluate(tmp_path / "kit", write(gzip.compress(text.encode()), "a.json.gz")).metrics
        == wanted
    )
    bare = evaluate(tmp_path / "kit", write(json.dumps(results), "bare.json"))
    assert (codes(bare), bare.metrics) == ({"no-results-key"}, wanted)
    for end in range(len(text) - 60, len(text) // 2, -len(text) // 11):
        assert codes(evaluate(tmp_path / "kit", write(text[:end], "truncated.json"))) == {"cut-off"}
    with pytest.raises(InspectorError, match="each video needs its own list"):
        evaluate(tmp_path / "kit", write(json.dumps(results[FIRST]), "list.json"))


def test_reading_reports_progress_and_can_be_cancelled(world, run):
    def cancel(stage, fraction):
        if stage == "Reading predictions.json" and fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(world[1], progress=cancel)


def test_each_error_type_is_reported_with_its_reason_and_gain(tmp_path):
    generate(tmp_path, videos=2, seed=3)
    file = tmp_path / f"test/{FIRST}.json"
    video = json.loads(file.read_text())
    video["subject/objects"][0]["category"], video["subject/objects"][1]["category"] = "dog", "ball"
    video["relation_instances"] = [
        {"subject_tid": 0, "object_tid": 2, "predicate": "chase", "begin_fid": 0, "end_fid": 24}
    ]
    save_json(file, video)
    dog, ball = (
        [list(frame[tid]["bbox"].values()) for frame in video["trajectories"]] for tid in (0, 1)
    )
    correct = {
        "triplet": ["dog", "chase", "ball"],
        "score": 0.5,
        "duration": [0, 24],
        "sub_traj": dog,
        "obj_traj": ball,
    }
    narrow = [[x, y, x + (u - x + 1) * 0.41 - 1, v] for x, y, u, v in dog]
    for error_type, change, reason in (
        (
            "wrong-predicate",
            {"triplet": ["dog", "bite", "ball"]},
            "the ground truth is dog chase ball",
        ),
        (
            "wrong-subject-or-object",
            {"triplet": ["fox", "chase", "ball"]},
            "the ground truth is dog",
        ),
        (
            "reversed-pair",
            {"triplet": ["ball", "chase", "dog"], "sub_traj": ball, "obj_traj": dog},
            "The tracks match when swapped",
        ),
        ("poor-track", {"sub_traj": narrow}, "The subject's vIoU is 0.41; a match needs 0.50."),
        (
            "poor-duration",
            {"duration": [0, 6], "sub_traj": dog[:6], "obj_traj": ball[:6]},
            "0 to 5",
        ),
    ):
        found = evaluate(tmp_path, {FIRST: [correct | change]}, only=[FIRST])
        error_types = {e["cause"]: e for e in found.analysis.to_json()["causes"] if e["count"]}
        assert (
            list(error_types),
            error_types[error_type]["explains"],
            error_types[error_type]["gain"],
        ) == ([error_type], 1, 1)
        assert all(reason in mark.reason for mark in found.result.scene(24).marks)
    twice = evaluate(tmp_path, {FIRST: [correct, correct]}, only=[FIRST]).analysis.to_json()
    assert [e["cause"] for e in twice["causes"] if e["count"]] == ["duplicate"]


def test_zero_shot_uses_the_training_annotations(world, run, tmp_path):
    assert not run(world[1]).unofficial_metrics[0].metric_values
    seen, _ = generate(tmp_path / "other", seed=9, videos=2)
    (tmp_path / "other/test").rename(tmp_path / "kit/train")
    triplets = [
        {tuple(e["triplet"]) for rows in each.values() for e in rows} for each in (world[0], seen)
    ]
    unseen = (
        {
            name: [e for e in rows if tuple(e["triplet"]) in triplets[0] - triplets[1]]
            for name, rows in each.items()
        }
        for each in world
    )
    metric_values = run(world[1], split="test").unofficial_metrics[0].metric_values
    assert {e.key.removeprefix("zero_shot_"): e.value for e in metric_values} == pytest.approx(
        plain_scores(*unseen)[0]
    )


def test_frames_come_from_vids_training_folders_in_an_archive(world, tmp_path):
    put_image(tmp_path / f"vid/Data/VID/train/ILSVRC2015_VID_train_0000/{FIRST}/000003.JPEG")
    frames = shutil.make_archive(tmp_path / "vid", "tar", tmp_path / "vid")
    packed = shutil.make_archive(tmp_path / "packed", "zip", tmp_path / "kit")
    dataset = evaluate(packed, world[1], data=frames).dataset
    assert np.flatnonzero(dataset.image_files.present).tolist() == [27]
    assert dataset.image_files.frame_rate(FIRST) == 25


def test_other_keys_and_braces_in_texts_change_nothing(world, run, tmp_path):
    noted = {video: [{"note": 'a"}{'} | e for e in records] for video, records in world[1].items()}
    path = save_json(tmp_path / "noted.json", {"config": [{"lr": 1}], "results": noted})
    evaluation = evaluate(tmp_path / "kit", path)
    assert (evaluation.ready, evaluation.metrics) == (True, run(world[1]).metrics)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.replace(f'], "{SECOND}"', f'] "{SECOND}"'),
        lambda text: text.replace('"results": {', '"results": {,'),
        lambda text: text[:-1] + ", " + text[1:],
        lambda text: text[:-1] + ', "gpu": True}',
    ],
)
def test_what_the_evaluator_could_not_load_alike_is_refused(world, tmp_path, damage):
    (tmp_path / "predictions.json").write_text(damage(json.dumps({"results": world[1]})))
    with pytest.raises(InspectorError, match="not a valid JSON file"):
        evaluate(tmp_path / "kit", tmp_path / "predictions.json")


def test_deeply_nested_ground_truth_file_is_refused(tmp_path):
    path = tmp_path / "gt.json"
    path.write_text('{"video": [{"triplet": [], "sub_traj": ' + "[" * 100_000)
    with pytest.raises(InspectorError, match="not a valid VidVRD ground-truth file"):
        evaluate(path, {"results": {}})
