"""Ids and class names that look like numbers or like column names are read as they are written."""

import json

import numpy as np
import pandas as pd
import pytest

from ilsvrc_core import evaluate

COUNTED = [str(number) for number in range(1, 40)]
PHOTOS = [f"photo{number}.jpg" for number in range(40)]
ANIMALS = ["cat", "dog", "fox"]
CASES = {
    "letters first": (["17b", *COUNTED], ANIMALS),
    "a word first": (["extra", *COUNTED], ["0", "1"]),
    "letters last": ([*COUNTED, "ext_1"], ["0", "2", "1"]),
    "padded among words": ([f"{n:06d}" if n % 3 else f"x{n}" for n in range(40)], ANIMALS),
    "like score columns": ([f"p{number}" for number in range(40)], ANIMALS),
    "like numbered columns": ([a + b for a in "abcd" for b in "qrstuvwxyz"], ["0", "1"]),
    "with a point": ([f"{n // 20}.{n % 20 + 1}" for n in range(40)], ANIMALS),
    "with an exponent": ([f"{n // 10}e{n % 10}" for n in range(40)], ANIMALS),
    "classes with an exponent": (PHOTOS, ["2e", "3e1", "x"]),
    "an open-ended class": (["17b", *COUNTED], ["2", "3+", "0", "1"]),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("ids", "classes"), CASES.values(), ids=CASES)
def test_every_row_is_scored_under_its_own_name(tmp_path, ids, classes, suffix):
    gt = np.resize(classes, len(ids))
    # The first row is among the wrong ones, so that losing it would change the score.
    predicted = np.where(np.arange(len(ids)) % 5 == 0, np.roll(gt, -1), gt)
    table = pd.DataFrame({"image_id": ids, "y_true": gt, "y_pred": predicted})

    def saved(name, rows):
        getattr(rows, f"to_{suffix}")(path := tmp_path / f"{name}.{suffix}", index=False)
        return path

    labels = saved("labels", table[["image_id", "y_true"]])
    run = saved("run", table[["image_id", "y_pred"]][::-1])
    for evaluation in (evaluate(saved("both", table)), evaluate(labels, run)):
        assert evaluation.metrics["top1_error"] == pytest.approx(0.2)
        assert not evaluation.findings


ROWS = ["cat,dog", "dog,dog", "cat,cat", "dog,cat", "cat,cat"]
HEADER = "id,y_true,y_pred"


def numbered(pattern):
    return [f"{pattern.format(number)},{row}" for number, row in enumerate(ROWS, 1)]


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *numbered("{}")[:2], HEADER, *numbered("{}")[2:]],
        [HEADER, *numbered("{}"), "Total,5,5"],
        [HEADER, *numbered("{}.jpg"), "mean,0.4,0.6"],
        [HEADER, "int64,object,object", *numbered("{}.jpg")],
        [HEADER, "Nr,Wahr,Vorhersage", *numbered("{}")],
        [HEADER, "-,-,-", *numbered("p{}")],
        [each.replace(",", " ") for each in (HEADER, "- - -", *numbered("{}"))],
        [HEADER, "P1,owl,bat", *numbered("P{}")[1:]],
        ["y_true,y_pred", "s,s", "m,s", "m,m", "s,m", "s,s"],
        ["y_true,y_pred", "-,-", "+,-", "-,+", "+,+", "-,-"],
        [",a,b", ",y_true,y_pred", "image_id,,", *numbered("p{}")],
        [HEADER, *numbered("#A{}"), "# checked, twice, today"],
    ],
    ids=lambda lines: " ".join(lines[1:2] + lines[-1:]),
)
def test_only_the_rows_of_images_are_scored(tmp_path, lines):
    (path := tmp_path / "table.csv").write_text("\n".join(lines) + "\n")
    assert evaluate(path).metrics["top1_error"] == pytest.approx(2 / 5)


@pytest.mark.parametrize("header", ["class,name", "class_id,class_name", "extra,name"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_names_of_boxes_classes_win_over_a_models_own_numbers(tmp_path, header, suffix):
    names = ["person", "car", "person"]
    images = [{"id": n, "file_name": f"a{n}.jpg", "width": 200, "height": 200} for n in (1, 2, 3)]
    categories = [{"id": 0, "name": "car"}, {"id": 1, "name": "person"}]
    objects = [
        {"id": n, "image_id": n, "category_id": n % 2, "bbox": [10, 20, 60, 80], "area": 4800}
        for n in (1, 2, 3)
    ]
    gt = {"images": images, "categories": categories, "annotations": objects}
    (tmp_path / "gt.json").write_text(json.dumps(gt))
    rows = [[f"a{n}.jpg", 10, 20, 70, 100, n / 4, 1 - n % 2, names[n - 1]] for n in (1, 2, 3)]
    table = pd.DataFrame(rows, columns=f"image,xmin,ymin,xmax,ymax,confidence,{header}".split(","))
    getattr(table, f"to_{suffix}")(path := tmp_path / f"run.{suffix}", index=False)
    assert evaluate(tmp_path / "gt.json", path).metrics["coco_ap"] == pytest.approx(1)
