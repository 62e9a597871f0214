"""Slices, thresholds, shortlists, suspects and corrections."""

import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.analysis.mistakes import group_mistakes
from ilsvrc_core.analysis.outcome_table import query
from ilsvrc_core.analysis.table import THRESHOLD_PATTERN
from ilsvrc_core.cli.main import main
from ilsvrc_core.datasets.attributes import read_attributes
from ilsvrc_core.metrics.thresholds import Sweep
from ilsvrc_core.workflows.corrections import Corrected, propose
from ilsvrc_core.workflows.review import Correction, Note, Notebook, Subject
from ilsvrc_core.workflows.runs import runs_in
from tests.support import kits
from tests.support.coco import save_json


@pytest.fixture
def det(kit, write):
    return write(kit.rows("det", 0.6))


@pytest.mark.parametrize("task", ["cls", "loc", "det", "vid", "track"])
def test_a_slice_scores_as_its_images_alone(kit, write, tmp_path, task):
    predictions = write(kit.rows(task, 0.6))
    images = evaluate(kit.root, predictions).dataset.images
    names = images.videos.names if images.videos else images.keys
    table = tmp_path / "own.csv"
    table.write_text(
        "id;part\n" + "".join(f"{name};{'ab'[at % 2]}\n" for at, name in enumerate(names))
    )
    records = evaluate(kit.root, predictions, slices=table).to_json()["slices"]["part"]
    for record, own in zip(records, (names[::2], names[1::2]), strict=True):
        alone = evaluate(kit.root, predictions, only=own).metrics
        assert {key: record[key] for key in alone} == pytest.approx(alone)


def test_numbers_become_ranges_and_slices_select_failures(kit, det, tmp_path, ilsvrc):
    table = tmp_path / "own.csv"
    rows = (
        f"{at},{key}.JPEG,{at / 10},{at % 2 or ''},{key}\n" for at, key in enumerate(kit.gt["det"])
    )
    table.write_text("\ufeff,file,blur,class,hash\n" + "".join(rows), "utf-8")
    _, answer = ilsvrc(
        "failures", kit.root, det, "--slices", table, "--where", "blur=0 to 5.9", "--json"
    )
    blur = answer["slices"]["blur"]
    assert [each["images"] for each in blur] == [60] * 5
    assert answer["selected"] == blur[0]["false"] + blur[0]["missed"]
    assert [(e["value"], e["images"]) for e in answer["slices"]["class"]] == [("1", 150)]
    assert "hash is not used: it has over 200 values" in answer["notes"][-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,a\nnobody,x\n", "No row of .* names an image of the dataset"),
        ("image,a\n1,x\n1,y\n", "on both lines 2 and 3"),
        ("1,x\n2,y\n", "has no header"),
        ("image,a\n1,x,y\n", "Line 2 .* more cells"),
        ("image\n1\n", "needs a header"),
        ("image,a,a\n1,x,y\n", "lists a twice"),
    ],
)
def test_a_bad_table_of_slices_names_its_fault(kit, det, tmp_path, text, message):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(InspectorError, match=message):
        evaluate(kit.root, det, slices=tmp_path / "own.csv")


@given(seed=st.integers(0, 1000))
def test_thresholds_agree_with_counting_at_every_confidence(kit, tmp_path_factory, seed):
    rows = np.array(kit.rows("det", 0.6, seed), float)
    rows[:, 2] = rows[:, 2].round(1)
    predictions = tmp_path_factory.mktemp("thresholds") / "predictions.txt"
    np.savetxt(predictions, rows, "%g")
    evaluation = evaluate(kit.root, predictions)
    counts = {
        threshold: evaluation.result.above(threshold).outcome_table.outcome_totals[:3]
        for threshold in np.unique(rows[:, 2])
    }
    sweep = evaluation.thresholds.overall
    assert all(sweep.at(threshold)[1:] == tuple(own) for threshold, own in counts.items())
    assert sweep.best_f1().f1 == max(2 * c / (2 * c + f + m) for c, f, m in counts.values())
    found = [c for c, f, _ in counts.values() if c and c / (c + f) >= 0.5]
    point = sweep.for_precision(0.5)
    assert (point.correct if point else None) == max(found, default=None)


def test_threshold_command(kit, det, write, ilsvrc):
    _, best = ilsvrc("threshold", kit.root, det, "--json")
    extra = ilsvrc("score", kit.root, det, "--extra", "--json")[1]["extra"]
    point = best["threshold"]
    assert (extra["best_f1"], extra["best_f1_confidence"]) == (point["f1"], point["confidence"])
    assert point["false_per_image"] == point["false"] / 300
    assert sum(each["correct"] for each in best["class_thresholds"]) == point["correct"]
    assert (
        ilsvrc("threshold", kit.root, det, "--at", point["confidence"], "--json")[1]["threshold"]
        == point
    )
    assert (
        ilsvrc("threshold", kit.root, det, "--recall", "20%", "--json")[1]["threshold"]["recall"]
        >= 0.2
    )
    status, answer = ilsvrc("threshold", kit.root, det, "--recall", "1", "--json")
    assert (status, answer["threshold"]) == (2, None)
    assert ilsvrc("threshold", kit.root, write(kit.rows("cls"), "cls.txt"))[0] == 2


def test_a_shortlist_keeps_its_order_and_its_bad_files(kit, write, tmp_path, ilsvrc):
    for epoch, skill in ((1, 0.3), (2, 0.9), (10, 0.9)):
        write(kit.rows("cls", skill, epoch), f"run/{epoch}/pred.txt")
    write(kit.rows("det"), "run/3/pred.txt")
    status, answer = ilsvrc("compare", kit.root, tmp_path / "run", "--json")
    weak, _, other_task, _ = runs = answer["entries"]
    assert [each["tied_with_best"] for each in runs] == [False, True, False, True]
    assert (status, "is for the det task" in other_task["error"]) == (1, True)
    assert weak["interval"][0] < weak["metrics"]["top5_error"] < weak["interval"][1]
    # Errors fall from the first run, which is a gain for the others.
    assert [(e["from"], e["to"], e["difference"] < 0) for e in answer["differences"]] == [
        (0, 1, True),
        (0, 3, True),
    ]
    assert weak["gain"]["high"] < 0
    _, picked = ilsvrc("compare", kit.root, tmp_path / "run", "--baseline", "1/pred.txt", "--json")
    assert picked["entries"][1]["gain"]["difference"] == -answer["differences"][0]["difference"]


@pytest.fixture
def small(tmp_path):
    gt = {f"image_{n}": [(1, 0, 0, 50, 50), (2, 100, 100, 150, 150)] for n in range(4)}
    return kits.write_task(tmp_path / "small", "det", gt, 3)


WRONG_CLASS, UNANNOTATED, MISPLACED = (
    (1, 3, 0.9, 0, 0, 50, 50),
    (2, 1, 0.8, 200, 0, 250, 50),
    (3, 2, 0.7, 125, 100, 175, 150),
)


def test_suspects_are_where_most_runs_disagree_with_the_ground_truth(small, write, ilsvrc):
    first = write([WRONG_CLASS, UNANNOTATED, MISPLACED, (4, 3, 0.99, 300, 0, 350, 50)], "a.txt")
    second = write([(1, 3, 0.5, 1, 1, 50, 50), (2, 1, 0.95, 202, 0, 250, 50), MISPLACED], "b.txt")
    suspects = ilsvrc("suspects", small, first, second, "--json")[1]["suspects"]
    assert [(e["image"], e["suspicion"], e["confidence"], e["agreeing"]) for e in suspects] == [
        ("image_1", "missing-box", 0.8, 2),
        ("image_2", "misplaced-box", 0.7, 2),
        ("image_0", "wrong-label", 0.5, 2),
    ]


def test_corrections_score_as_a_dataset_that_has_them(small, write, tmp_path, ilsvrc):
    predictions = write([WRONG_CLASS, UNANNOTATED, MISPLACED, (4, 1, 0.6, 0, 0, 50, 50)])
    evaluation = evaluate(small, predictions)
    proposals = [propose(evaluation, evaluation.result.scene(row), row) for row in range(4)]
    assert proposals.pop() is None
    last = evaluation.result.scene(3).marks[1]
    proposals.append((Subject.of(evaluation.dataset, 3, last), Correction("")))
    notes = [Note(subject, correction=right) for subject, right in proposals]
    # A teammate who adds the same box does not add a second one.
    Notebook().save(*notes, Note(proposals[1][0], author="other", correction=proposals[1][1]))

    one, two = (1, 0, 0, 50, 50), (2, 100, 100, 150, 150)
    gt = [
        [(3, *one[1:]), two],
        [one, two, (1, *UNANNOTATED[3:])],
        [one, (2, *MISPLACED[3:])],
        [one],
    ]
    fixed = kits.write_task(
        tmp_path / "fixed", "det", {f"image_{n}": e for n, e in enumerate(gt)}, 3
    )
    _, answer = ilsvrc("corrections", small, predictions, "--json")
    assert answer["metrics"] == evaluation.metrics
    assert (
        answer["corrected"]["metrics"] == evaluate(fixed, predictions).metrics != evaluation.metrics
    )
    table = csv.DictReader(
        io.StringIO(ilsvrc("corrections", small, predictions, "--format", "csv")[1])
    )
    assert sorted(each["change"] for each in table) == ["add", "change", "change", "remove"]


@pytest.mark.parametrize(
    ("dataset_name", "predictions", "key", "best"),
    [("ILSVRC", "cls.txt", "top1_error", 0), ("coco", "coco-box.json", "coco_ap50", 0.9)],
)
def test_accepting_every_prediction_leaves_few_errors(demo, dataset_name, predictions, key, best):
    evaluation = evaluate(demo / dataset_name, demo / "submissions" / predictions)
    outcome_table = evaluation.result.outcome_table
    places = zip(outcome_table.image.tolist(), outcome_table.mark_id.tolist(), strict=True)
    proposals = (
        propose(evaluation, evaluation.result.scene(image), mark) for image, mark in places
    )
    notes = [Note(subject, correction=right) for subject, right in filter(None, proposals)]
    corrected = Corrected.of(evaluation, notes).metrics[key]
    assert corrected == pytest.approx(best, abs=0.1 * bool(best))
    assert corrected != evaluation.metrics[key]


def test_a_mistake_in_consecutive_frames_is_shown_once(tmp_path, write):
    gt = {f"clip/{n:06d}": [(1, 0, 0, 50, 50)] for n in range(10)}
    root = kits.write_task(tmp_path / "clips", "vid", gt, 2)
    rows = [(n + 1, 1, 0.9, *((0, 0, 50, 50) if n == 4 else (30, 0, 80, 50))) for n in range(10)]
    evaluation = evaluate(root, write(rows), task="vid")
    outcome_table, videos = evaluation.analysis.outcome_table, evaluation.dataset.images.videos
    failures = outcome_table.select(evaluation.result.failures)
    for items in (failures, failures[::-1]):
        shown, frames = group_mistakes(outcome_table, items, videos)
        assert (len(items), sorted(frames), outcome_table.line[shown].all()) == (18, [4, 5], True)
    missed = outcome_table.select(query(outcome=2))
    assert group_mistakes(outcome_table, missed, videos).frames.tolist() == [4, 5]


def test_a_threshold_keeps_the_same_predictions_when_typed_as_shown():
    random = np.random.default_rng(0)
    sweep = Sweep(random.random(3000) ** 0.2, random.random(3000), 4000)
    for precision in (0.6, 0.7, 0.8):
        point = sweep.for_precision(precision)
        shown = f"{point.confidence:{THRESHOLD_PATTERN}}"
        assert len(shown) <= 10
        assert sweep.at(float(shown)) == point
        assert point.precision >= precision


@pytest.mark.parametrize("command", ["compare", "suspects"])
def test_logs_and_plots_beside_checkpoints_take_no_part(demo, tmp_path, capsys, command):
    for run, name in (("a", "det"), ("b", "det-baseline")):
        kits.put(tmp_path / f"runs/{run}/log.csv", ["epoch,loss", "1,3", "2,2", "3,1"])
        shutil.copy(demo / f"submissions/{name}.txt", tmp_path / f"runs/{run}/pred.txt")
    (tmp_path / "runs/loss.png").touch()
    assert main([command, str(demo / "ILSVRC"), str(tmp_path / "runs"), "--json"]) == 1
    answer = json.loads(capsys.readouterr().out)
    bad = answer.get("left_out") or [each for each in answer["entries"] if "error" in each]
    assert [Path(each["file"]).name for each in bad] == ["log.csv"] * 2


def test_a_folder_of_masks_with_a_text_in_it_is_one_run(demo, tmp_path):
    shutil.unpack_archive(demo / "submissions/parsing.zip", tmp_path / "run/pred")
    kits.put(tmp_path / "run/readme.txt", ["Our best."])
    assert runs_in(tmp_path / "run") == [tmp_path / "run"]


@pytest.mark.parametrize(
    ("pattern", "first"), [('"{:,}"', "100 to 900"), ("1700000{:04d}", "1.7e+10 to")]
)
def test_ranges_of_a_slice_are_in_order_and_distinct(demo, tmp_path, pattern, first):
    images = evaluate(demo / "ILSVRC", demo / "submissions/det.txt").dataset.images
    rows = (f"{key},{pattern.format(100 * n)}" for n, key in enumerate(images.keys, 1))
    path = kits.put(tmp_path / "slices.csv", ["Our attributes", "", "image,lux", *rows])
    (attribute,) = read_attributes(path, images).columns
    assert len(set(attribute.values)) == 5
    assert attribute.values[0].startswith(first)
    assert attribute.codes.tolist() == sorted(attribute.codes.tolist())


def test_a_correction_of_a_box_that_is_not_there_does_not_count(demo):
    evaluation = evaluate(demo / "ILSVRC", demo / "submissions/det.txt")
    gt = next(each for each in evaluation.result.scene(0).marks if each.is_gt)
    subject = Subject.of(evaluation.dataset, 0, gt)
    real, stray = (
        Note(each, correction=Correction(""))
        for each in (subject, replace(subject, box=(1, 1, 3, 3)))
    )
    assert Corrected.of(evaluation, [real, stray]).notes == [real]


def test_an_added_box_takes_nothing_from_other_annotations(tmp_path):
    box = {"image_id": 1, "category_id": 1, "bbox": [60, 60, 30, 30]}
    gt = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 100, "height": 100}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [box | {"id": 0, "bbox": [0, 0, 30, 30], "iscrowd": 1}],
    }
    files = (
        save_json(tmp_path / "gt.json", gt),
        save_json(tmp_path / "r.json", [box | {"score": 1}]),
    )
    evaluation = evaluate(*files, as_written=True)
    added = Note(Subject.of(evaluation.dataset, 0), correction=Correction("cat", (60, 60, 89, 89)))
    corrected = Corrected.of(evaluation, [added])
    assert corrected.metrics["coco_ap"] == pytest.approx(1)
