"""Files that are read and checked in several blocks give what plain loops would."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.support.arrays import RunningCount

ROWS = 150_000


def lines_by_code(evaluation):
    return {each.code: each.lines.tolist() for each in evaluation.findings}


def test_faults_are_found_in_every_block_and_nowhere_else(demo, tmp_path):
    # Lines get shorter towards the end, where the columns that record faults are first needed.
    lines = [
        f"{1 + row % 40} 1 {row / ROWS:.{30 if row < 9000 else 7}f} 10 10 50 50"
        for row in range(ROWS)
    ]
    faults = {
        "inverted-box": ("1 1 0.{} 50 10 10 50", [65_536, 65_537]),
        "negative-coordinate": ("1 1 0.{} -5 10 50 50", [1, 131_073]),
        "box-outside-image": ("1 1 0.{} 10 10 9000 50", [131_072, ROWS]),
        "decimal-id": ("1.0 1 0.{} 11 10 50 50", [80_000]),
    }
    for text, numbers in faults.values():
        for number in numbers:
            lines[number - 1] = text.format(number)
    (path := tmp_path / "run.txt").write_text("\n".join(lines) + "\n")
    found = lines_by_code(evaluate(demo / "ILSVRC", path, task="det", split="val"))
    assert {code: found.get(code) for code in faults} == {k: v[1] for k, v in faults.items()}


def test_the_least_confident_detections_beyond_the_limit_are_reported(tmp_path):
    images = [{"id": image, "width": 99, "height": 99} for image in range(1, 1001)]
    box = {"category_id": 1, "bbox": [10, 10, 40, 40]}
    objects = [box | {"id": e["id"], "image_id": e["id"], "area": 1600} for e in images]
    gt = {"images": images, "categories": [{"id": 1, "name": "cat"}], "annotations": objects}
    records = [box | {"image_id": 1 + row % 1000, "score": 1 - row / ROWS} for row in range(70_000)]
    records += [box | {"image_id": 1000, "score": 0.5 - row / ROWS} for row in range(32)]
    for name, content in (("gt.json", gt), ("run.json", records)):
        (tmp_path / name).write_text(json.dumps(content))
    found = lines_by_code(evaluate(tmp_path / "gt.json", tmp_path / "run.json"))
    assert found["over-100-rows"] == [70_031, 70_032]


def test_row_groups_of_a_parquet_file_are_one_table(tmp_path):
    names = [f"é{row}" if row % 2 else f"{row}.jpg" for row in range(60)]
    labels = ["cat", "dog", "owl"] * 20
    rows = (f"{name},{label}" for name, label in zip(names, labels, strict=True))
    (tmp_path / "labels.csv").write_text("\n".join(["image,label", *rows]), "utf-8")
    run = {"image": names, "prediction": labels[:45] + ["cat"] * 15, "confidence": [0.75] * 60}
    pyarrow.parquet.write_table(pa.table(run), tmp_path / "run.parquet", row_group_size=7)
    evaluation = evaluate(tmp_path / "labels.csv", tmp_path / "run.parquet")
    assert evaluation.metrics["top1_error"] == pytest.approx(10 / 60)


@pytest.mark.parametrize("length", [0, 1, 63, 64, 65, 1000])
def test_a_running_count_is_a_cumulative_sum(length):
    flags = np.random.default_rng(length).random(length) < 0.6
    assert RunningCount(flags).before(np.arange(length + 1)).tolist() == [0, *np.cumsum(flags)]
