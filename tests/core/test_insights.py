"""Insights name a planted weakness, give its real cost, and select exactly their examples."""

import numpy as np
import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.demo import CASES
from tests.benchmarks.insights import planting
from tests.support import label_tables
from tests.support.coco import pycocotools_scores, save_json

VALID_CASES = {case.name: case for case in CASES if case.name != "faulty"}


def options_for(select):
    for key, value in select.items():
        has_option = key in ("cause", "outcome", "class")
        yield from [f"--{key}", value] if has_option else ["--where", f"{key}={value}"]


@pytest.mark.parametrize("name", VALID_CASES)
def test_select_gives_as_many_examples_as_the_count(demo, ilsvrc, name):
    case = VALID_CASES[name]
    files = demo / case.dataset_root, demo / case.prediction_paths[1]
    insights = ilsvrc("failures", *files, "--json")[1]["insights"]
    assert 1 <= len(insights) <= 5
    assert insights[0]["gain"] == max(each["gain"] for each in insights)
    for each in insights:
        selected = ilsvrc("failures", *files, *options_for(each["select"]), "--json")[1]
        assert selected["selected"] == each["count"] > 0
    assert [each.text for each in evaluate(*files).insights] == [e["text"] for e in insights]
    printed = " ".join(ilsvrc("failures", *files)[1].split())
    assert printed.index(insights[0]["text"]) < printed.index("Error types")


@pytest.mark.parametrize(
    ("task", "weakness"),
    [
        ("coco", "edge"),
        ("coco", "offset"),
        ("coco", "dark"),
        ("coco", "false-at-night"),
        ("voc", "confused-pair"),
        ("cls-few", "night"),
        ("cls-many", "blurred"),
        ("masks", "class"),
        ("mot", "occluded"),
        ("mot", "identity-switches"),
    ],
)
def test_a_planted_weakness_is_found_and_explains_the_regression(tmp_path, task, weakness):
    world = planting.make_world(tmp_path, task, seed=1)
    planted = planting.plant(world, weakness, cost=0.12)
    assert planted.rank(planting.insights(world, planted.path)) in (1, 2, 3)
    first, *_ = planting.changes(world, world.predictions(), planted.path)
    assert planted.is_named_by(first)
    assert first["gain"] == pytest.approx(-planted.cost, rel=0.25)


@pytest.mark.parametrize("task", planting.TASKS)
def test_uniform_errors_give_no_slice(tmp_path, task):
    world = planting.make_world(tmp_path, task, seed=2)
    found = planting.insights(world, world.predictions())
    assert not any(map(planting.is_slice_finding, found))


@pytest.fixture
def scenes():
    """COCO ground truth with a small and a large object in each image, and perfect results."""
    random, annotations = np.random.default_rng(0), []
    for image in range(1, 121):
        for box in ([20, 20, 25, 25], [100, 100, 120, 120]):
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image, "category_id": 1 + image % 3}
                | {"bbox": box, "area": box[2] * box[3], "iscrowd": 0}
            )
    gt = {
        "images": [
            {"id": e, "file_name": f"{e}.jpg", "width": 640, "height": 480} for e in range(1, 121)
        ],
        "categories": [{"id": e, "name": f"class {e}"} for e in (1, 2, 3)],
        "annotations": annotations,
    }
    keys = "image_id", "category_id", "bbox"
    return gt, [{k: e[k] for k in keys} | {"score": random.uniform(0.5, 1)} for e in annotations]


def with_strays(results):
    return results + [e | {"bbox": [400, 300, 60, 60]} for e in results[::5]]


def without_some_small(results):
    return [e for e in results if e["bbox"][2] > 25 or e["image_id"] % 4 == 0]


def shifted(results):
    return [e | {"bbox": [e["bbox"][0] + 0.18 * e["bbox"][2], *e["bbox"][1:]]} for e in results]


@pytest.mark.parametrize(
    ("damage", "title"),
    [
        (with_strays, "False positives on the background"),
        (without_some_small, "Small objects"),
        (shifted, "A systematic box offset"),
    ],
)
def test_the_gain_is_what_pycocotools_loses(tmp_path, scenes, damage, title):
    gt, perfect = scenes
    before, after = (pycocotools_scores(gt, e, "bbox")[0][0] for e in (perfect, damage(perfect)))
    files = save_json(tmp_path / "gt.json", gt), save_json(tmp_path / "run.json", damage(perfect))
    first = evaluate(*files, as_written=True).insights[0]
    assert first.title == title
    assert first.gain == pytest.approx(before - after, abs=1e-6)


def test_a_perfect_model_and_an_empty_one_are_no_trouble(tmp_path, scenes, ilsvrc):
    gt, perfect = scenes
    gt_path = save_json(tmp_path / "gt.json", gt)
    insights = evaluate(gt_path, perfect).insights
    assert not insights
    assert insights.lead.startswith("Nothing stands out")
    (only,) = evaluate(gt_path, perfect[:1]).insights
    assert only.title == "Missed objects"


def table_of(path, gt, predicted, **more):
    names = [f"{at}.jpg" for at in range(len(gt))]
    return label_tables.save(path, {"image": names, "true": gt, "predicted": predicted, **more})


def test_a_class_with_three_images_is_no_finding(tmp_path):
    gt = ["cat"] * 200 + ["dog"] * 200 + ["yak"] * 3
    path = table_of(tmp_path / "run.csv", gt, [*gt[:400], "cat", "cat", "cat"])
    assert not evaluate(path).insights


def test_a_hard_class_that_only_churns_explains_no_change(tmp_path, ilsvrc):
    random = np.random.default_rng(0)
    gt = np.repeat(["cat", "dog", "owl", "yak"], 1000)

    def run(name, error):
        is_wrong = random.random(len(gt)) < error + 0.4 * (gt == "yak")
        wrong = np.roll(gt, 1000)[np.arange(len(gt)) - 1000 * random.integers(3, size=len(gt))]
        return table_of(tmp_path / name, gt, np.where(is_wrong, wrong, gt))

    _, compared = ilsvrc("compare", run("old.csv", 0.05), run("new.csv", 0.09), "--json")
    (change,) = compared["differences"]
    assert change["real"]
    assert change["insights"] == []


def rescored(results):
    random = np.random.default_rng(1)
    return [each | {"score": random.random()} for each in results]


@pytest.fixture
def explain(tmp_path, scenes, ilsvrc):
    def explain(old, new, *options):
        named = {"gt": scenes[0], "old": old, "new": new}
        files = (save_json(tmp_path / f"{name}.json", content) for name, content in named.items())
        return ilsvrc("compare", *files, "--as-written", *options, "--json")[1]["differences"][0]

    return explain


@pytest.mark.parametrize("options", [(), ("--iou", 0.9)])
@pytest.mark.parametrize(("damage", "cause"), [(shifted, "offset"), (rescored, "ranking")])
def test_a_change_to_every_prediction_blames_no_slice(scenes, explain, damage, cause, options):
    old = scenes[1] + [e | {"bbox": [400, 300, 60, 60], "score": e["score"] / 3} for e in scenes[1]]
    change = explain(old, damage(old), *options)
    (only,) = change["insights"]
    assert cause in only["text"]
    assert only["gain"] == pytest.approx(change["difference"], rel=0.1)


def test_cutting_the_end_off_a_ranking_gains_nothing(scenes, explain):
    old = with_strays(scenes[1])
    change = explain(old, [each for each in old if each["score"] > 0.7])
    (only,) = change["insights"]
    assert only["select"] == {"cause": "plainly-missed"}
    assert only["gain"] == pytest.approx(change["difference"], rel=0.1)


def test_runs_on_different_images_share_no_change(scenes, explain):
    change = explain(scenes[1], scenes[1][:100], "--only", "covered")
    assert (change["insights"], change["fixed"], change["broken"]) == ([], 0, 0)


def test_a_selected_class_is_compared_with_the_others(tmp_path, scenes, ilsvrc):
    gt, perfect = scenes
    confused = [e | {"category_id": 2} if e["category_id"] == 1 else e for e in perfect[:160]]
    files = (
        save_json(tmp_path / n, e)
        for n, e in (("gt.json", gt), ("a.json", confused + perfect[160:]))
    )
    first, *_ = ilsvrc("failures", *files, "--as-written", "--class", 1, "--json")[1]["insights"]
    assert first["select"] == {"class": "class 1", "true": "class 1", "predicted": "class 2"}
