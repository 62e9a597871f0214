"""The types that `fix` uses to write a fixed copy of predictions: format, options and draft."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Generic, NamedTuple

from ilsvrc_core.datasets.dataset import Dataset
from ilsvrc_core.support.columns import Rows


class RepairOption(Enum):
    """A change that `fix` makes only on request. The values are its command-line options."""

    DROP_BAD_ROWS = "drop-bad-rows"
    FILL_MISSING = "fill-missing"
    CONVERT_WARNINGS = "convert-warnings"


class Obstacle(NamedTuple):
    """Why a copy cannot be written, and the option that would allow it, if there is one."""

    reason: str
    overcome_by: RepairOption | None = None


@dataclass(frozen=True)
class OutputFormat(Generic[Rows]):
    """A file format in which a task's predictions can be written for an evaluation server."""

    name: str
    """The value of `--to` that selects this format."""
    title: str
    suffix: str
    write: Callable[[Rows, Dataset, Path], None]
    preview: Callable[[Rows, Dataset, int], dict[int, str]] = lambda rows, dataset, most: {}
    """Returns the text of the first few rows by source line number. Empty for non-text formats."""
    stem: str = ""
    """The file name that the server requires, if any, with {} in place of the model's name."""
    leaves: Collection[str] = ()
    """The codes of the format findings that writing in this format does not fix."""
    in_list_order: bool = False
    """True if rows do not name their images, so they must follow the order of the image list."""
    assume: Callable[[Dataset], list[str]] = lambda dataset: []
    """Returns the `--assume` names that say how the file is written, where no server defines it."""
    task: str | None = None
    """The task that the written file is for, if it can differ from the original file's task."""
    for_that_task: Callable[[Any], Any] = lambda written: written
    """Converts parsed rows to the rows that the written file's task (`task`) would read."""


class CopyRequest(NamedTuple, Generic[Rows]):
    """The format and options with which to write a fixed copy."""

    form: OutputFormat[Rows]
    options: Collection[RepairOption]
    is_in_step: bool
    """True if the ground truth confirms that the rows are aligned with the right images."""


@dataclass(frozen=True, eq=False)
class Draft(Generic[Rows]):
    """The rows of a fixed copy before it is written, with the changes that were made to them."""

    rows: Rows
    answers: Rows
    """The rows without the placeholders that were added for missing images."""
    changes: Sequence[str] = ()
    offers: Sequence[RepairOption] = ()
    """The options that would change the copy if they were chosen."""
    obstacles: Sequence[Obstacle] = ()
