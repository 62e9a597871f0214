"""Ids and class names that look like numbers or like column names are read as they are written."""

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
