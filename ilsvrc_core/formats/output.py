"""What a corrected copy is made of: its form, the options asked for, and its draft."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.columns import Columns

Rows = TypeVar("Rows", bound=Columns)


class RepairOption(Enum):
    """What a repair does only when asked. The values are the command's options."""

    DROP_BAD_ROWS = "drop-bad-rows"
    FILL_MISSING = "fill-missing"
    CONVERT_WARNINGS = "convert-warnings"


class Obstacle(NamedTuple):
    """Why a copy cannot be written, and the option that would allow it, if there is one."""

    reason: str
    overcome_by: RepairOption | None = None


@dataclass(frozen=True)
class OutputFormat(Generic[Rows]):
    """A form in which a server takes a task's rows."""

    name: str
    """As `--to` takes it."""
    title: str
    suffix: str
    write: Callable[[Rows, Dataset, Path], None]
    preview: Callable[[Rows, Dataset, int], dict[int, str]] = lambda rows, dataset, most: {}
    """The text of the first few rows, by the line that each came from, if the form has lines."""
    stem: str = ""
    """The name that the server wants, if it has a rule, with {} for the model's."""
    leaves: Collection[str] = ()
    """The codes of findings on a file's form that this form does not fix."""
    in_list_order: bool = False
    """Only its place tells a row's image."""
    task: str | None = None
    """The task whose file this is, if that may not be the original's."""
    for_that_task: Callable[[Any], Any] = lambda written: written
    """Written rows, as that other task would have read them."""


class CopyRequest(NamedTuple, Generic[Rows]):
    """How a copy is to be written."""

    form: OutputFormat[Rows]
    options: Collection[RepairOption]
    is_in_step: bool
    """The truth has shown that the rows belong to the images that they are read for."""


@dataclass(frozen=True, eq=False)
class Draft(Generic[Rows]):
    """The rows of a copy, with what their task had to do to them."""

    rows: Rows
    answers: Rows
    """The same without placeholders."""
    changes: Sequence[str] = ()
    offers: Sequence[RepairOption] = ()
    """The options that would make a difference."""
    obstacles: Sequence[Obstacle] = ()
