"""A finding code has one meaning, whichever tasks are loaded."""

import pytest

from ilsvrc_core.benchmarks import BENCHMARKS, benchmark_named
from ilsvrc_core.tasks.detection.task import Detection
from ilsvrc_core.validation.catalogue import CATALOGUE


def test_a_task_cannot_give_a_code_another_meaning():
    for benchmark in BENCHMARKS:
        benchmark.load_task()
    kind = CATALOGUE["y-before-x"]

    class Clashing(Detection):
        finding_kinds = {"y-before-x": kind._replace(title="Other")}  # noqa: RUF012

    with pytest.raises(ValueError, match="y-before-x"):
        Clashing(benchmark_named("det"))
    assert CATALOGUE["y-before-x"] == kind
