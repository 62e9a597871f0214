"""The keywords that `evaluate`, `compare` and `Evaluator` take, and what a call was given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from ilsvrc_core.datasets.root import DatasetRoot
from ilsvrc_core.formats.opening import AnyPath
from ilsvrc_core.predictions.companions import Names
from ilsvrc_core.predictions.roles import ColumnsOption
from ilsvrc_core.support.progress import Progress
from ilsvrc_core.workflows.evaluation import Evaluation

if TYPE_CHECKING:
    from ilsvrc_core.library.memory.kind import MemoryKind


class Options(TypedDict, total=False):
    """`ilsvrc_core.evaluate` describes these."""

    task: str | None
    split: str | None
    data: AnyPath | Iterable[AnyPath]
    like: Any
    assume: str | Iterable[str]
    columns: ColumnsOption | None
    names: Names | None
    scores: Any
    only: Names | None
    as_written: bool
    truth: str | None
    protocol: str | None
    iou: float | None
    max_detections: int | None
    slices: AnyPath | None
    classes: AnyPath | Sequence[str] | Mapping[int, str] | None
    ignore: int | str | Sequence[int | str] | None
    progress: Progress | None


def check_keywords(options: Mapping[str, Any]) -> None:
    """Raise TypeError for an unknown keyword, as Python does for a plain signature."""
    for key in options.keys() - Options.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {key!r}")


class Inputs(NamedTuple):
    """What one run is evaluated from. The window is opened on the same."""

    dataset: AnyPath | DatasetRoot | None
    """None if the predictions have their own ground truth."""
    predictions: Any
    options: Mapping[str, Any]
    memory: "MemoryKind[Any, Any] | None" = None
    """The kind of the ground truth, if it is in memory."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluated(Evaluation):
    """An evaluation that remembers its inputs."""

    inputs: Inputs = field(kw_only=True)
