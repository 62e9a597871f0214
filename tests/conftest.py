import itertools
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from ilsvrc_core import open_devkit
from ilsvrc_core.benchmarks import BENCHMARKS
from ilsvrc_core.cli.main import main
from ilsvrc_core.datasets.kinds import DETECTION_IMAGES
from ilsvrc_core.datasets.parts import GT_BOXES
from ilsvrc_core.demo import demo_folder
from ilsvrc_core.validation.catalogue import CATALOGUE
from ilsvrc_core.workflows.repair import plan_repair
from tests.support.boxes import BoxKit, as_lines
from tests.support.kits import Kit
from tests.support.tagging import TAGGING

os.environ["QT_QPA_PLATFORM"] = "offscreen"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    if not SHARED_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared/data is missing")
    return SHARED_DATA


@pytest.fixture(scope="session")
def cases(data):
    return data.parent / "cases"


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["ILSVRC_INSPECTOR_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ILSVRC_INSPECTOR_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def demo(_own_cache):
    return demo_folder()


@pytest.fixture(scope="session")
def kit(tmp_path_factory):
    """A generated devkit with every ILSVRC task. Tests must not change it."""
    return Kit.generate(tmp_path_factory.mktemp("kit"))


@pytest.fixture(scope="session")
def box_kit(tmp_path_factory):
    return BoxKit.generate(tmp_path_factory.mktemp("boxes"))


@pytest.fixture
def copy_of(tmp_path):
    """A function that saves an evaluation's fixed copy and returns the copy's evaluation."""

    def copy_of(evaluation, *arguments):
        repair = plan_repair(evaluation, *arguments)
        return repair.save(tmp_path / f"copy{repair.form.suffix}", force=True)

    return copy_of


@pytest.fixture
def write(tmp_path):
    def write(content, name="submission.txt"):
        content = as_lines(content) if isinstance(content, np.ndarray) else content
        if isinstance(content, list):
            content = "".join(
                (row if isinstance(row, str) else " ".join(map(str, row))) + "\n" for row in content
            )
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def ilsvrc(capsys):
    """A function that runs `ilsvrc` and returns its exit status and its JSON or printed text."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        return status, json.loads(
            printed.out
        ) if "--json" in arguments else printed.out + printed.err

    return run


@pytest.fixture
def tags(demo, write):
    """Register the toy tagging task, and yield a file with 30 correct and 10 wrong tags."""
    kinds_before = set(CATALOGUE)
    BENCHMARKS.append(TAGGING)
    val = open_devkit(demo / "ILSVRC").with_gt(DETECTION_IMAGES)
    gt = val.load(GT_BOXES)
    right = sorted(set(zip(gt.image.tolist(), gt.label.tolist(), strict=True)))
    pairs = itertools.product(range(len(val.images)), range(len(val.classes)))
    wrong = [pair for pair in pairs if pair not in right]
    rows = [(val.images.indices[i], "has", val.classes.ids[c]) for i, c in right[:30] + wrong[:10]]
    yield write(rows, "tags.txt")
    BENCHMARKS.pop()
    for code in set(CATALOGUE) - kinds_before:
        del CATALOGUE[code]
