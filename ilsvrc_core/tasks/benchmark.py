"""The type of a benchmark's declaration, and the test that tells which benchmark a file is for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pkgutil import resolve_name
from typing import Any

from ilsvrc_core.datasets.kinds import Kind
from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.predictions.columns import PredictionColumns
from ilsvrc_core.predictions.opening import AnyPredictions
from ilsvrc_core.predictions.raw_table import RawTable
from ilsvrc_core.predictions.roles import Role
from ilsvrc_core.support.decisions import Basis


class Fit(IntEnum):
    """How well a file's columns suit a benchmark. Among equals, the ground truth decides."""

    IMPOSSIBLE = 0
    """The benchmark's task cannot even read the file."""
    UNLIKELY = 1
    ON_REQUEST = 2
    """The file is for another benchmark, but may be scored as this one on purpose."""
    POSSIBLE = 3
    LIKELY = 4


Arrange = Callable[
    [RawTable, DatasetRoot, Mapping[int, Role], Sequence[str], Callable[[], bool]],
    PredictionColumns | None,
]


@dataclass(frozen=True)
class Recogniser:
    """Tells whether predictions are for a benchmark. It is quick to import, unlike a task."""

    fit: Callable[[PredictionColumns, DatasetRoot], Fit]
    """Judges by the bulk of the rows, so that one stray row does not change the answer."""
    best_fit: Fit = Fit.LIKELY
    """The most that `fit` ever returns, so that `fit` is skipped if another benchmark beats it."""
    open_own: Callable[[AnyPredictions], PredictionColumns | None] | None = None
    """Opens a path or an object if it has a format that only this benchmark has.

    What does not fit into columns goes into `PredictionColumns.task_content`.
    """
    open_all: Callable[[AnyPredictions, DatasetRoot], PredictionColumns] | None = None
    """Like `open_own`, but opens everything that is given for the benchmark's kind of dataset."""
    narrow: Callable[[DatasetRoot, PredictionColumns], tuple[DatasetRoot, Basis]] | None = None
    """Keeps the ground truth that the predictions are for, where image names cannot tell that."""
    arrange: Arrange | None = None
    """Gives a table's columns their roles by content, or returns None for another task's table.

    Its arguments are the table, the dataset, the user's roles by column, any image names from a
    separate file, and a function that says whether the header suits no other benchmark as well.
    """


@dataclass(frozen=True)
class Benchmark:
    """A declaration that joins a kind of dataset, a task, a file format and a protocol.

    Code is named as "module:attribute", so that it is imported only when it is used. A leading
    dot stands for ilsvrc_core.
    """

    name: str
    """The name that `--task` takes."""
    title: str
    kind: Kind
    task: str
    """The subclass of `Task` that validates, scores and analyses the predictions."""
    recogniser: str
    protocol: str
    """The name of the official scoring rules, unless the dataset has its own."""
    format: str = ""
    """For a task of boxes, the `BoxFormat` that the evaluation server takes."""
    other_name: str | None = None
    """Another benchmark's name, which means this one on a dataset of this kind."""
    won_by_classes: bool = False
    """Whether the challenge ranks runs by the number of classes that they win, not by the mean."""

    def load_recogniser(self) -> Recogniser:
        """Import the test of whether a file is for this benchmark."""
        return _load(self.recogniser)

    def load_task(self, protocol: str = "") -> Any:
        """Import the benchmark's `Task`, and set it up. `protocol` is the dataset's own, if any."""
        return _load(self.task)(replace(self, protocol=protocol or self.protocol))

    def load_format(self) -> Any:
        """Import the benchmark's `BoxFormat`."""
        return _load(self.format)


def _load(name: str) -> Any:
    return resolve_name(f"ilsvrc_core{name}" if name.startswith(".") else name)
