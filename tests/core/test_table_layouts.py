"""Whatever the layout of a classifier's table, it gives the right score or a question."""

import numpy as np
import pytest

from ilsvrc_core import evaluate
from ilsvrc_core.support.errors import AmbiguousError, UnclearColumnsError
from tests.support.tables import class_folders, random_layout


def outcome_of(dataset, file, layout):
    """Either "right" or "asked". Any other score fails, and so does one after the answer."""
    answers = {}
    for _ in range(3):
        try:
            evaluation = evaluate(dataset, file, **answers)
            break
        except UnclearColumnsError:
            answers["columns"] = layout.columns
        except AmbiguousError as question:
            # A few images may not show that one score is the second class's.
            assert question.choices[1].startswith("score-class=")
            answers["assume"] = question.choices[1]
    outcome = "asked" if answers else "right"
    expected = {"top1_error": layout.top1_error, "top5_error": layout.top5_error}
    assert evaluation.metrics == pytest.approx(expected), (outcome, layout.text[:400])
    assert evaluation.ready, (outcome, layout.text[:400])
    return outcome


@pytest.mark.parametrize(
    ("class_count", "image_count", "layout_count"),
    [(2, 12, 80), (2, 60, 150), (3, 45, 120), (5, 50, 100), (7, 56, 60), (10, 60, 60),
     (28, 84, 40), (100, 200, 20), (1000, 1000, 6)],
)  # fmt: skip
def test_every_layout_gives_the_right_score_or_a_question(
    tmp_path, write, class_count, image_count, layout_count
):
    dataset, *labelled = class_folders(tmp_path / "val", class_count, image_count)
    outcomes = []
    for seed in range(layout_count):
        layout = random_layout(np.random.default_rng([class_count, seed]), *labelled)
        outcomes.append(outcome_of(dataset, write(layout.text, "table.csv"), layout))
    # Asking about every table would pass too.
    assert outcomes.count("right") > 0.6 * layout_count
