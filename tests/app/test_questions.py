"""What the window asks where it cannot know, and what it does with the answer."""

import numpy as np
import pandas as pd

from app.widgets.columns_dialog import ColumnsDialog
from ilsvrc_core.demo import CASES
from tests.support.tables import class_folders


def test_unclear_columns_are_asked_about_over_a_preview(launch, tmp_path):
    _, paths, truth, _ = class_folders(tmp_path / "val", 3, 60)
    old, new = (np.where(np.arange(60) % every, truth, (truth + 1) % 3) for every in (4, 5))
    table = pd.DataFrame({"file": paths, "<b>gold": truth, "old": old, "new": new})
    table.to_csv(tmp_path / "both.csv", index=False)
    user = launch(tmp_path / "val", tmp_path / "both.csv")
    dialog = user.window.findChild(ColumnsDialog)
    suggested = [box.currentText() for box in dialog.roles.values()]
    assert suggested == ["Image", "Ground truth", "Ignore", "Predicted label"]
    assert user.workspace.evaluation is None
    user.choose(dialog.roles[3], "Ignore")
    assert not dialog.confirm.isEnabled()
    user.choose(dialog.roles[2], "Predicted label")
    user.click(dialog.confirm)
    assert user.window.header.score.text() == "Top-1 error 25.000%"
    user.menu("File", "Reload")
    assert user.window.header.score.text() == "Top-1 error 25.000%"


def test_choosing_b_as_a_swaps_the_two(launch, demo):
    case = next(each for each in CASES if each.name == "det")
    files = [demo / name for name in case.submissions]
    user = launch(demo / case.devkit, *files)
    page = user.go("Compare")
    name = page.second.currentText()
    for box in (page.first, page.second):
        user.choose(box, name)
        assert box.currentText() == name
        assert {page.difference.old_name, page.difference.new_name} == {e.name for e in files}
