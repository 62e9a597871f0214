"""A command imports only the tasks and formats that it uses."""

import subprocess
import sys

import pytest

from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.demo import CASES
from ilsvrc_core.formats import FORMATS

SCRIPT = """
import sys
from ilsvrc_core.cli.main import main
main(["score", *sys.argv[1:], "--json"])
print(*sys.modules)
"""


@pytest.mark.parametrize(
    ("name", "used", "unused"),
    [
        ("det", "tasks.detection.task", ["tasks.classification.task", "formats.coco.dataset"]),
        ("cls", "tasks.classification.task", ["tasks.detection.task", "formats.vidvrd"]),
        ("coco-box", "formats.coco.results", ["formats.ilsvrc.boxes", "formats.places"]),
    ],
)
def test_score_imports_only_its_own_task_and_format(demo, name, used, unused):
    (case,) = [each for each in CASES if each.name == name]
    files = demo / case.dataset_root, demo / case.prediction_paths[0]
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, *files], text=True)
    modules = {each.removeprefix("ilsvrc_core.") for each in printed.splitlines()[-1].split()}
    never = ["tasks.tracking.task", "tasks.relations.task", "tasks.segmentation.task"]
    never += ["drawing.scene", "analysis.error_analysis", "analysis.protocol_gap"]
    assert used in modules and modules.isdisjoint([*unused, *never])


def test_every_name_in_the_lists_of_benchmarks_and_formats_can_be_imported():
    assert [each.load_task().name for each in BENCHMARKS] == [each.name for each in BENCHMARKS]
    assert all(callable(each.load_recogniser().fit) for each in BENCHMARKS)
    assert all(callable(each.load().read) for each in FORMATS)
