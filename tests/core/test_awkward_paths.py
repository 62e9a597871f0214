"""Links, loops and names that are not UTF-8."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from ilsvrc_core import InspectorError, evaluate
from ilsvrc_core.files.unheld_file import UnheldFile
from tests.support import kits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's links and names")

LATIN_1 = os.fsdecode(b"r\xe9sultat")


@pytest.fixture
def small(tmp_path, write):
    """A dataset that the test may change, and valid predictions for it."""
    root = kits.write_task(tmp_path / "kit", "det", {"val_1": [(1, 10, 10, 60, 60)]}, 1)
    return root, write(["1 1 0.9 10 10 60 60"])


def loop(path):
    path.symlink_to(path.name)
    return path


@pytest.mark.parametrize("command", ["fix", "report"])
def test_another_name_of_an_input_is_never_written(small, ilsvrc, tmp_path, command):
    (tmp_path / "alias.txt").hardlink_to(small[1])
    status, printed = ilsvrc(command, *small, "-o", tmp_path / "alias.txt", "--force")
    assert (status, "would replace the input" in printed) == (2, True)


def test_link_in_the_devkit_is_never_replaced(small, ilsvrc, tmp_path):
    link = small[0] / "devkit/data/map_det.txt"
    link.symlink_to(link.rename(tmp_path / "stored.txt"))
    status, printed = ilsvrc("fix", *small, "-o", link, "--force")
    assert (status, "is inside the input" in printed, link.is_symlink()) == (2, True, True)


def test_devkit_is_recognised_under_another_name(small, ilsvrc, tmp_path):
    (tmp_path / "alias").symlink_to(small[0] / "devkit")
    assert "is inside the input" in ilsvrc("fix", *small, "-o", tmp_path / "alias/new.txt")[1]
    assert ilsvrc("fix", *small, "-o", small[0] / "../beside.txt")[0] == 0


@pytest.mark.parametrize("folder", [".", "kit", "kit/devkit/data", "kit/Annotations/DET/val"])
def test_link_loop_near_the_devkit_is_passed_over(small, ilsvrc, tmp_path, folder):
    loop(tmp_path / folder / "loop")
    assert ilsvrc("score", *small, "--json")[1]["metrics"]["map"] == 1


@pytest.mark.parametrize("name", ["loop", "loop/inside", "long" * 100])
@pytest.mark.parametrize(
    "call",
    [
        "info BAD",
        "score DATASET BAD",
        "score DATASET PREDICTIONS --data BAD",
        "check DATASET PREDICTIONS --like BAD",
        "fix DATASET PREDICTIONS -o BAD",
        "report DATASET PREDICTIONS -o BAD",
        "failures DATASET PREDICTIONS --csv BAD",
        "failures DATASET PREDICTIONS --pictures BAD",
    ],
)
def test_impossible_path_is_named(small, ilsvrc, tmp_path, call, name):
    loop(tmp_path / "loop")
    paths = {"DATASET": small[0], "PREDICTIONS": small[1], "BAD": tmp_path / name}
    status, printed = ilsvrc(*(paths.get(word, word) for word in call.split()))
    assert (status, str(paths["BAD"]) in printed) == (2, True)


@pytest.mark.parametrize("task", ["det", "parsing"])
@pytest.mark.parametrize(
    "call",
    [
        "info DATASET",
        "check DATASET PREDICTIONS",
        "score DATASET PREDICTIONS --format latex",
        "score DATASET PREDICTIONS --json",
        "compare DATASET PREDICTIONS PREDICTIONS",
        "fix DATASET PREDICTIONS -o OUT",
        "report DATASET PREDICTIONS PREDICTIONS -o OUT",
        "failures DATASET PREDICTIONS --csv OUT",
        "failures DATASET PREDICTIONS --pictures OUT",
    ],
)
def test_latin_1_names_work_in_every_command(small, ilsvrc, tmp_path, task, call):
    folder = tmp_path / LATIN_1
    if task == "det":
        root = shutil.copytree(small[0], folder / f"{LATIN_1}-kit")
        predictions = kits.put(
            folder / f"{LATIN_1}.txt", ["1 1 0.9 10 10 60 60", "1 1 0.5 1 1 9 9"]
        )
    else:
        mask = np.arange(64, dtype=np.uint8).reshape(8, 8) % 3 + 1
        root = kits.write_parsing_kit(folder / f"{LATIN_1}-kit", {LATIN_1: mask})
        predictions = kits.write_masks(folder / LATIN_1, {LATIN_1: np.minimum(mask, 2)})
    paths = {"DATASET": root, "PREDICTIONS": predictions, "OUT": folder / f"{LATIN_1}-out"}
    status, printed = ilsvrc(*(paths.get(word, word) for word in call.split()))
    if call.startswith("fix") and task == "parsing":
        # A zip's names are Unicode, so it cannot hold this dataset's mask.
        assert (status, "could not be written" in printed) == (2, True)
    else:
        assert (status, paths["OUT"].exists()) == (0, "OUT" in call), printed


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="It lists the open files in /proc.")
@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_an_evaluated_archive_is_not_held_open_and_its_replacement_is_noticed(
    demo, tmp_path, archive_format
):
    shutil.unpack_archive(demo / "submissions/parsing.zip", tmp_path / "masks")
    predictions = Path(
        shutil.make_archive(tmp_path / "predictions", archive_format, tmp_path / "masks")
    )
    evaluation = evaluate(demo / "ADEChallengeData2016", predictions)
    assert predictions not in [each.resolve() for each in Path("/proc/self/fd").iterdir()]

    file = UnheldFile(predictions)
    Path(shutil.copy(predictions, tmp_path / "later")).replace(predictions)
    with pytest.raises(InspectorError, match="changed while it was being read"):
        file.read(1)
    assert evaluate(evaluation.dataset_root, predictions).metrics == evaluation.metrics
